"""The table of documents and their topics."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from hitopic._inputs.columns import count_rows, rereadable, row_index
from hitopic._inputs.texts import texts_in
from hitopic._model.assignment import Assignment
from hitopic._model.known_words import known_words
from hitopic._model.unwrap import Unwrapped, unwrap
from hitopic._tables.labels import complete_labels, given_labels
from hitopic._validation import require
from hitopic.tensor import LabeledTensor
from hitopic.tree import TopicTree

if TYPE_CHECKING:
    import pandas as pd


def document_table(
    estimator: Any,
    X: Any,
    *,
    tree: TopicTree | None = None,
    min_fit: float | None = None,
    embeddings: Any = None,
) -> pd.DataFrame:
    """Return a table of documents with their paths through the tree.

    Parameters
    ----------
    estimator : fitted estimator, pipeline or search
        The topic model.
    X : array-like, sparse or sequence of str
        What `estimator.transform` takes.
    tree : TopicTree, optional
        A tree of this model whose labels to use, such as one from `relabel`.
    min_fit : float, optional
        A row whose `fit` is below this has missing topics. APHTM only.
    embeddings : array-like of shape (n_samples, n_dimensions), optional
        Those of `X`, for an APHTM that was fitted with embeddings.

    Returns
    -------
    pandas.DataFrame
        One row a sample, with the index of `X` if that is a pandas object. Each level `l` has the
        columns `topic_l` (the id that `predict_path` gives), `label_l` and `share_l` (that topic's
        part of the row's weight). All are missing for a row with no known word, or of a dropped
        topic. APHTM adds `fit`, its
        `score_samples`, which in a raw text also counts the words that the vocabulary lacks. Raw text
        adds `known_words`, the share of its tokens that the vocabulary has, and `text`. The samples of
        a `LabeledTensor` are its slices, whose labels are added.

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
    data = found.prepare(X, embeddings=embeddings)
    assignment = found.assign(data, embeddings, weights=True, fit=True)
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
        return pandas.DataFrame(table, index=index)
    except UnicodeEncodeError:  # Arrow's strings cannot hold half of a surrogate pair, as scraped text can.
        numbers = {name: float for name, values in table.items() if isinstance(values, np.ndarray)}
        return pandas.DataFrame(table, index=index, dtype=object).astype(numbers)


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
