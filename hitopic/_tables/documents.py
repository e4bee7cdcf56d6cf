"""The table of documents and their topics."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from hitopic._clusters.hashes import row_keys
from hitopic._compute.sparse import row_blocks
from hitopic._explorer import copies, sources
from hitopic._explorer.documents import OWN_COLUMNS
from hitopic._inputs.columns import count_rows, rereadable, row_index, table_columns
from hitopic._inputs.grouping import as_series
from hitopic._inputs.texts import as_string, read_texts, texts_in
from hitopic._model.assignment import Assignment
from hitopic._model.known_words import known_words
from hitopic._model.unwrap import Unwrapped, unwrap
from hitopic._tables.labels import complete_labels, given_labels
from hitopic._text.vectorizer import QUERY_PREFIX, reads_queries
from hitopic._validation import require
from hitopic.tensor import LabeledTensor
from hitopic.tree import TopicTree

if TYPE_CHECKING:
    import pandas as pd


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
    data = found.prepare(X, embeddings=embeddings, **beside)
    samples = found.model._samples(data, embeddings)
    assignment = found.model._assign(samples, weights=True, fit=True)
    n_rows = len(assignment.leaves)
    known = known_words(found, X, n_rows)
    table = _path_columns(found, assignment.with_min_fit(min_fit, known.unknown), given)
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
    if "text" in frame and samples.are_documents:
        readable = np.flatnonzero(assignment.n_known)
        keys = np.concatenate([row_keys(block) for _, block in row_blocks(samples.words)])
        shown = [as_string(text) for text in frame["text"].iloc[readable]]
        frame.attrs[copies.ATTRIBUTE] = copies.list_copies(shown, keys[readable])
        pinned = [as_string(text) for text in frame["text"].iloc[np.flatnonzero(assignment.is_pinned)]]
        frame.attrs[copies.EDITING] = copies.describe_editing(
            pinned, found.topics.learns_leaves, _queries(found)
        )
    return frame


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


def _path_columns(found: Unwrapped, assignment: Assignment, given: dict[str, str]) -> dict[str, Any]:
    """Return the id, label and share at each level, which are missing where a row is not filed."""
    hierarchy, used = found.topics.hierarchy, np.unique(assignment.leaves[assignment.in_tree])
    labels = complete_labels(found, given, hierarchy.path_ids(used).flat)
    table: dict[str, Any] = {}
    for level, ids in enumerate(hierarchy.ids):
        # A row without a topic has the column -1, and so takes the last item.
        columns = assignment.columns(level)
        table[f"topic_{level}"] = np.array([*ids, None], dtype=object)[columns].tolist()
        table[f"label_{level}"] = np.array([*map(labels.get, ids), None], dtype=object)[columns].tolist()
        table[f"share_{level}"] = np.where(assignment.in_tree, assignment.shares[:, level], np.nan)
    return table
