"""Each topic's share of each group of documents."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils import check_random_state

from hitopic._base import levels_of, rows_in_tree
from hitopic._compute.arrays import ratio
from hitopic._pipeline import unwrap
from hitopic._tables.groups import group_codes
from hitopic._tables.labels import complete_labels, given_labels
from hitopic._validation import check_integer, check_level, check_number, require
from hitopic.tree import TopicTree

if TYPE_CHECKING:
    import pandas as pd

# Resamples are drawn in blocks of at most this many rows in all (8 MB an array), or singly.
_BLOCK_ROWS = 1_000_000


def topic_shares(
    estimator: Any,
    X: Any,
    groups: Any,
    *,
    level: int = 0,
    confidence: float = 0.95,
    n_resamples: int = 1000,
    random_state: Any = 0,
    tree: TopicTree | None = None,
    embeddings: Any = None,
) -> pd.DataFrame:
    """Return each topic's share of each group or period, with a bootstrap interval.

    A share is the topic's weight summed over the group's rows, divided by the weight of all topics
    of the level. So each row counts once for APHTM, and by its mass for NeuralNCPD. The percentile
    interval resamples rows within the group and holds the model fixed. Rows with no known word are
    left out, also of `n_documents`, and so is one that is chiefly about a dropped topic.

    Parameters
    ----------
    estimator : fitted estimator, pipeline or search
        The topic model.
    X : array-like, sparse or sequence of str
        What `estimator.transform` takes.
    groups : array-like of shape (n_samples,)
        The group of each row, by position. A pandas categorical keeps its order and its unused
        categories. Periods, such as `dates.dt.to_period("M")` or NumPy's `datetime64[M]`, run from
        the first to the last with no gap. Other values are sorted; text that spells numbers or dates,
        by those. A Series with the index of `X` in another order is refused.
    level : int, default=0
        The level of the topics; 0 is the coarsest and -1 the finest.
    confidence : float, default=0.95
        The coverage that the intervals aim for.
    n_resamples : int, default=1000
        Number of bootstrap samples per group.
    random_state : int, RandomState or None, default=0
        Seeds the resampling.
    tree : TopicTree, optional
        A tree of this model whose labels to use, such as one from `relabel`.
    embeddings : array-like of shape (n_samples, n_dimensions), optional
        Those of `X`, for an APHTM that was fitted with embeddings.

    Returns
    -------
    pandas.DataFrame
        One row a group and topic, with the columns `group`, `topic` (the id), `label`, `share`,
        `low`, `high` and `n_documents`. An empty group has NaN shares, and a group of one row has
        NaN for `low` and `high`.

    Examples
    --------
    >>> import hitopic
    >>> from sklearn.feature_extraction.text import CountVectorizer
    >>> from sklearn.pipeline import make_pipeline
    >>> texts = ["cat dog pet"] * 12 + ["tax debt bank"] * 8
    >>> pipe = make_pipeline(CountVectorizer(), hitopic.APHTM(2, random_state=0)).fit(texts)
    >>> table = hitopic.topic_shares(pipe, texts, ["vet"] * 12 + ["clerk"] * 8)
    >>> table.loc[table["share"] > 0.5, ["group", "topic"]].to_numpy().tolist()
    [['clerk', '1'], ['vet', '0']]
    """
    pandas = require("pandas", extra="pandas")
    found = unwrap(estimator)
    level = check_level(level, found.topics.hierarchy.n_levels)
    n_resamples = check_integer("n_resamples", n_resamples, minimum=2)
    if check_number("confidence", confidence, positive=True) >= 1:
        raise ValueError(f"confidence must lie between 0 and 1, as 0.95 does; got {confidence!r}.")
    random = check_random_state(random_state)
    ids = found.topics.hierarchy.ids[level]
    labels = complete_labels(found, given_labels(found, tree), ids)
    codes, names = group_codes(groups)
    data = found.prepare(X, groups=groups, embeddings=embeddings)
    weights = levels_of(found.model, data, embeddings)[level]
    if len(codes) != len(weights):
        raise ValueError(f"groups has {len(codes)} values, but X has {len(weights)} rows.")
    counted = rows_in_tree(found.model, data, embeddings)
    codes, weights = codes[counted], weights[counted]

    sizes = np.bincount(codes, minlength=len(names))
    members = np.split(np.argsort(codes, kind="stable"), np.cumsum(sizes)[:-1])
    share, low, high = np.hstack(
        [_bootstrap(weights[rows].astype(np.float64), confidence, n_resamples, random) for rows in members]
    )
    return pandas.DataFrame(
        {
            "group": names.repeat(len(ids)),
            "topic": ids * len(names),
            "label": [labels[id] for id in ids] * len(names),
            "share": share,
            "low": low,
            "high": high,
            "n_documents": sizes.repeat(len(ids)),
        }
    )


def _bootstrap(
    weights: np.ndarray, confidence: float, n_resamples: int, random: np.random.RandomState
) -> np.ndarray:
    """Return the rows share, low and high for one group's weights."""
    n_topics = weights.shape[1]
    result = np.full((3, n_topics), np.nan)
    result[0] = ratio(weights.sum(axis=0), weights.sum())
    # A row without weight says nothing about the shares, and a resample of only such rows has none.
    weights = weights[weights.any(axis=1)]
    n_rows = len(weights)
    if n_rows < 2:
        return result
    sums = np.empty((n_resamples, n_topics))
    step = max(1, _BLOCK_ROWS // n_rows)
    for start in range(0, n_resamples, step):
        block = sums[start : start + step]
        draws = random.randint(n_rows, size=(len(block), n_rows))
        draws += n_rows * np.arange(len(block))[:, None]
        block[:] = np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape) @ weights
    tail = (1 - confidence) / 2
    result[1:] = np.quantile(sums / sums.sum(axis=1, keepdims=True), [tail, 1 - tail], axis=0)
    return result
