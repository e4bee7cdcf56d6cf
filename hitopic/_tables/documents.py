"""The table of documents and their topics."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from hitopic._compute.arrays import ratio
from hitopic._pipeline import unwrap
from hitopic._tables.labels import topic_labels
from hitopic._validation import is_text, require
from hitopic.tree import TopicTree

if TYPE_CHECKING:
    import pandas as pd


def document_table(estimator: Any, X: Any, *, tree: TopicTree | None = None) -> pd.DataFrame:
    """Return a table of documents with their paths through the tree.

    Parameters
    ----------
    estimator : fitted estimator, pipeline or search
        The topic model.
    X : array-like, sparse or sequence of str
        What `estimator.transform` takes.
    tree : TopicTree, optional
        A tree of this model whose labels to use, such as one from `relabel`.

    Returns
    -------
    pandas.DataFrame
        One row a sample, with the index of `X` if that is a pandas object. Each level `l` has the
        columns `topic_l` (the id that `predict_path` gives), `label_l` and `share_l` (that topic's
        part of the row's weight; NaN for a row without weight). Raw text is kept as `text`.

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
    labels = topic_labels(found, tree)
    X = list(X) if isinstance(X, Iterator) else X
    levels = found.model.transform_levels(found.prepare(X))
    path = found.topics.hierarchy.path_columns(levels[-1].argmax(axis=1))
    table: dict[str, Any] = {}
    for level, (ids, weights, columns) in enumerate(
        zip(found.topics.hierarchy.ids, levels, path, strict=True)
    ):
        table[f"topic_{level}"] = [ids[column] for column in columns]
        table[f"label_{level}"] = [labels[id] for id in table[f"topic_{level}"]]
        table[f"share_{level}"] = ratio(weights[np.arange(len(weights)), columns], weights.sum(axis=1))
    if is_text(X) and getattr(X, "ndim", 1) == 1:
        table["text"] = list(X)
    return pandas.DataFrame(table, index=X.index if hasattr(X, "iloc") else None)
