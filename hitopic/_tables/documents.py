"""The table of documents and their topics."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from hitopic._clusters.hashes import row_keys
from hitopic._clusters.samples import NO_LEAF, Samples
from hitopic._compute.arrays import divide
from hitopic._compute.sparse import row_blocks
from hitopic._explorer import copies, passages, sources
from hitopic._explorer.documents import OWN_COLUMNS
from hitopic._inputs.columns import check_row_order, count_rows, rereadable, row_index, table_columns
from hitopic._inputs.grouping import as_series
from hitopic._inputs.texts import as_string, read_texts, texts_in
from hitopic._model.known_words import known_words
from hitopic._model.mentions import Mentions
from hitopic._model.unwrap import Unwrapped, unwrap
from hitopic._tables.labels import complete_labels, given_labels
from hitopic._text.vectorizer import QUERY_PREFIX, reads_queries
from hitopic._validation import require
from hitopic.tensor import LabeledTensor
from hitopic.tree import TopicTree

if TYPE_CHECKING:
    import pandas as pd


class _Parts(NamedTuple):
    """The table's own columns, and a function from its texts to what the explorer needs in its `attrs`."""

    columns: dict[str, Any]
    attrs: Callable[[list[str]], dict[str, str]]
    n_rows: int


def document_table(
    estimator: Any,
    X: Any,
    *,
    metadata: Any = None,
    tree: TopicTree | None = None,
    min_fit: float | None = None,
    embeddings: Any = None,
) -> pd.DataFrame:
    """Return a table with one row per document, and the topics that it is assigned to.

    Parameters
    ----------
    estimator : fitted estimator, pipeline or search
        The topic model.
    X : array-like, sparse or sequence of str
        What `estimator.transform` takes.
    metadata : table or dict of columns, optional
        Your own columns, with a row for each row of `X`, by position. They come last in the result. A name
        that the table already uses, such as "fit", gets the prefix "metadata_".
    tree : TopicTree, optional
        A tree of this model, such as one from `relabel`. The table then uses its labels.
    min_fit : float, optional
        A row whose fit score is below this gets no topic. The model must have `score_samples`.
    embeddings : array-like of shape (n_samples, n_dimensions), optional
        The embeddings of `X`, for a model that was fitted with embeddings.

    Returns
    -------
    pandas.DataFrame
        One row per sample, with the index of `X` if that is a pandas object. Each level `l` has the columns
        `topic_l` (the id from `predict_path`), `label_l` and `share_l` (that topic's fraction of the row's
        weight). They are missing if the row has no known word or its topic was dropped.

        A model with `score_samples` adds the column `fit`, the fit score. For raw texts, words outside the
        vocabulary lower that score, and the table also has `text` and `known_words` (the fraction of the
        text's tokens that are in the vocabulary). For a `LabeledTensor`, each row is a slice, and the table
        includes the slice's label.

        Under `ByPassage`, each row is a whole text, and `mentions_l` lists the ids of all the topics of level
        `l` that it mentions; count those with `table["mentions_0"].explode().value_counts()`. `topic_l` is
        its main topic, and `share_l` the part of its passages, by weight, that is assigned to that. `fit` and
        `known_words` are those of its main passage. `min_fit` applies to each passage, but not to its
        anchors. The table also carries the passages for `TopicTree.to_html`. They stay with it when you
        filter or sort its rows, but not when you save it or join it to another.

    Examples
    --------
    >>> import hitopic
    >>> from sklearn.feature_extraction.text import CountVectorizer
    >>> from sklearn.pipeline import make_pipeline
    >>> texts = ["cat dog pet"] * 12 + ["tax debt bank"] * 8
    >>> pipe = make_pipeline(CountVectorizer(), hitopic.APHTM(2, random_state=0)).fit(texts)
    >>> hitopic.document_table(pipe, ["my cat", "the bank"])["topic_0"].tolist()
    ['0', '1']
    """
    pandas = require("pandas", extra="pandas")
    found = unwrap(estimator)
    given = given_labels(found, tree)
    X = rereadable(X)
    own = _read_metadata(metadata)
    beside = {f"metadata[{name!r}]": column for name, column in own.items()}
    if found.by_passage is None:
        table, attrs, n_rows = _of_documents(found, X, embeddings, min_fit, given, beside)
    else:
        check_row_order({"X": X, **beside})
        table, attrs, n_rows = _of_texts(found, X, embeddings, min_fit, given)
    index = row_index(X) if count_rows(X) == n_rows else None
    try:
        frame = pandas.DataFrame(table, index=index)
    except UnicodeEncodeError:  # Arrow's strings cannot hold half of a surrogate pair, as scraped text can.
        numbers = {name: float for name, values in table.items() if isinstance(values, np.ndarray)}
        frame = pandas.DataFrame(table, index=index, dtype=object).astype(numbers)
    for name, column in own.items():
        _add_column(frame, name, column)
    if "text" in frame and (others := [name for name in frame if not OWN_COLUMNS.fullmatch(str(name))]):
        frame.attrs[sources.ATTRIBUTE] = sources.list_sources(frame, others)
    if "text" in frame:
        frame.attrs |= attrs([as_string(text) for text in frame["text"].tolist()])
    return frame


def _of_documents(
    found: Unwrapped,
    X: Any,
    embeddings: Any,
    min_fit: float | None,
    given: dict[str, str],
    beside: dict[str, Any],
) -> _Parts:
    data = found.prepare(X, embeddings=embeddings, **beside)
    samples = found.model._samples(data, embeddings)
    assignment = found.model._assign(samples, weights=True, fit=True)
    n_rows = len(assignment.leaves)
    known = known_words(found, X, n_rows)
    table = _path_columns(
        found, assignment.with_min_fit(min_fit, known.unknown).leaves, assignment.shares, given
    )
    if found.topics.fit_scale:
        table["fit"] = assignment.fit(known.unknown)
    texts = texts_in(X) if found.before else None
    # A step may cut documents into passages or pool them, and the rows are then no longer those of X.
    if texts is not None and len(texts) == n_rows:
        if known.shares is not None:
            table["known_words"] = known.shares
        table["text"] = texts
    if isinstance(data, LabeledTensor):
        mode, labels = next(iter(data.labels.items()))
        table.setdefault(mode, list(labels))

    def attrs(texts: list[str]) -> dict[str, str]:
        if not samples.are_documents:
            return {}
        readable, pinned = np.flatnonzero(assignment.n_known), np.flatnonzero(assignment.is_pinned)
        return {
            copies.ATTRIBUTE: copies.list_copies([texts[row] for row in readable], _keys(samples)[readable]),
            copies.EDITING: _editing(found, [texts[row] for row in pinned]),
        }

    return _Parts(table, attrs, n_rows)


def _of_texts(
    found: Unwrapped, X: Any, embeddings: Any, min_fit: float | None, given: dict[str, str]
) -> _Parts:
    """Describe each text of a `ByPassage` by its main passage, and list all that it mentions."""
    mentions = found.mentions(X, embeddings, fit=True)
    cut, hierarchy = mentions.passages, found.topics.hierarchy
    unknown = known_words(found, cut, len(cut)).unknown if min_fit else None
    mentions = replace(
        mentions, assignment=(assignment := mentions.assignment.with_min_fit(min_fit, unknown))
    )
    main, mass = mentions.main, mentions.mass * assignment.in_tree
    leaves = np.append(assignment.leaves, NO_LEAF)[main]
    is_main = np.equal(hierarchy.path_columns(assignment.leaves), hierarchy.path_columns(leaves[cut.rows]))
    totals = [np.bincount(cut.rows, mass * part, cut.n_texts) for part in (1, *is_main)]
    table = _path_columns(
        found, leaves, np.column_stack([divide(own, totals[0]) for own in totals[1:]]), given
    )
    for level, ids in enumerate(hierarchy.ids):
        pairs = mentions.by_text(level)
        flat = np.array(ids, dtype=object)[pairs.indices].tolist()
        table[f"mentions_{level}"] = mentioned = [
            flat[start:end] for start, end in pairwise(pairs.indptr.tolist())
        ]
    table |= _of_main_passages(found, mentions)
    table["text"] = read_texts("X", X)

    def attrs(texts: list[str]) -> dict[str, str]:
        held, own = mentions.held, mentions.anchors
        anchors = list(zip(own.words, own.leaves.tolist(), own.queries, strict=True))
        if mentions.further is not None:
            held = sp.hstack([held, mentions.further], format="csr")
            anchors += [("", leaf, "") for leaf in found.topics.leaf_of_cluster.tolist()]
        carried = passages.Found(
            rows={(text, frozenset(mentioned[row])): row for row, text in enumerate(texts)},
            ids=hierarchy.ids[-1],
            passages=cut,
            leaves=assignment.leaves,
            strengths=np.nan_to_num(assignment.fit()),
            keys=_keys(mentions.samples),
            is_readable=assignment.n_known > 0,
            is_pinned=np.broadcast_to(assignment.is_pinned, len(cut)),
            held=held,
            anchors=anchors,
        )
        return {passages.ATTRIBUTE: passages.Carrier.of(carried), copies.EDITING: _editing(found, [])}

    return _Parts(table, attrs, cut.n_texts)


def _of_main_passages(found: Unwrapped, mentions: Mentions) -> dict[str, np.ndarray]:
    """Return the columns `fit` and `known_words`, which are 0 for a text without a main passage."""
    has_main, every = mentions.main >= 0, mentions.assignment
    at = mentions.main[has_main]
    known = known_words(found, mentions.passages.take(at), len(at))
    own = {
        name: np.asarray(getattr(every, name))[at] for name in ("leaves", "matches", "lengths", "is_matched")
    }
    columns = {"fit": replace(every, **own).fit(known.unknown), "known_words": known.shares}
    rows = np.flatnonzero(has_main)
    return {
        name: np.bincount(rows, values, len(has_main))
        for name, values in columns.items()
        if values is not None
    }


def _keys(samples: Samples) -> np.ndarray:
    return np.concatenate(
        [np.zeros(0, np.uint64), *(row_keys(block) for _, block in row_blocks(samples.words))]
    )


def _editing(found: Unwrapped, pinned: list[str]) -> str:
    return copies.describe_editing(pinned, found.topics.learns_leaves, _queries(found))


def _queries(found: Unwrapped) -> list[tuple[str, str]] | None:
    """Return each query with the id of its leaf, or None if the pipeline can have no query."""
    if not reads_queries(found.before):
        return None
    topics, clusters = found.topics, found.topics.leaves.queries
    leaves = {column: topics.leaf_of_cluster[cluster] for column, cluster in clusters.items()}
    terms, ids = found.vocabulary() if leaves else [], topics.hierarchy.ids[-1]
    return [(ids[leaf], terms[at].removeprefix(QUERY_PREFIX)) for at, leaf in leaves.items() if leaf >= 0]


def _read_metadata(metadata: Any) -> Mapping[Any, Any]:
    if metadata is None or isinstance(metadata, Mapping):
        return metadata or {}
    is_named = hasattr(metadata, "dtype") and getattr(metadata, "name", None)
    columns = {metadata.name: metadata} if is_named else table_columns("metadata", metadata)
    if columns is None:
        raise ValueError(
            'metadata must be a table or a dict of columns, as in {"rating": ratings}; '
            f"got {metadata!r:.80}."
        )
    return columns


def _add_column(frame: pd.DataFrame, name: Any, column: Any) -> None:
    argument = f"metadata[{name!r}]"
    try:
        values = as_series(column, argument)
    except UnicodeEncodeError:
        values = require("pandas", extra="pandas").Series(list(column), dtype=object)
    if len(values) != len(frame):
        raise ValueError(f"{argument} has {len(values)} values, but X has {len(frame)} rows.")
    if name == "text" and name in frame and read_texts(argument, values) == frame[name].tolist():
        return
    # Beside a matrix of counts, the user's own column "text" serves as the texts.
    while name in frame or (name != "text" and OWN_COLUMNS.fullmatch(str(name))):
        name = f"metadata_{name}"
    frame[name] = values.set_axis(frame.index)


def _path_columns(
    found: Unwrapped, leaves: np.ndarray, shares: np.ndarray, given: dict[str, str]
) -> dict[str, Any]:
    """Return the id, label and share at each level, which are missing where a row has no topic."""
    hierarchy, in_tree = found.topics.hierarchy, leaves != NO_LEAF
    labels = complete_labels(found, given, hierarchy.path_ids(np.unique(leaves[in_tree])).flat)
    table: dict[str, Any] = {}
    for level, ids in enumerate(hierarchy.ids):
        # A row without a topic has the column -1, and so takes the last item.
        columns = np.where(in_tree, hierarchy.path_columns(leaves)[level], NO_LEAF)
        table[f"topic_{level}"] = np.array([*ids, None], dtype=object)[columns].tolist()
        table[f"label_{level}"] = np.array([*map(labels.get, ids), None], dtype=object)[columns].tolist()
        table[f"share_{level}"] = np.where(in_tree, shares[:, level], np.nan)
    return table
