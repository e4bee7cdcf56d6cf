"""Each topic's share of each group of documents."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils import check_random_state

from hitopic._compute.arrays import ratio
from hitopic._tables.compared import Compared
from hitopic._tables.groups import Groups, group_codes
from hitopic._tables.intervals import share_interval
from hitopic._validation import check_confidence, check_integer
from hitopic.tree import TopicTree

if TYPE_CHECKING:
    import pandas as pd


def topic_shares(
    estimator: Any,
    X: Any,
    groups: Any,
    *,
    level: int = 0,
    cluster: Any = None,
    confidence: float = 0.95,
    n_resamples: int = 1000,
    random_state: Any = 0,
    tree: TopicTree | None = None,
    embeddings: Any = None,
) -> pd.DataFrame:
    """Return each topic's share of each group or period, with a bootstrap interval.

    The shares are the mixture of topics that best explains the group's words, with each document
    counted once. Unlike a mean of `transform`, they do not depend on how long the documents are. The
    slices of a tensor count by their weights, unless the model learned from documents. The interval
    holds the model fixed. Rows with no known word are left out, also of `n_documents`, and so is one
    that is chiefly about a dropped topic.

    Parameters
    ----------
    estimator : fitted estimator, pipeline or search
        The topic model.
    X : array-like, sparse or sequence of str
        What `estimator.transform` takes.
    groups : array-like of shape (n_samples,), or a table or dict of such columns
        The group of each row, by position. A pandas categorical keeps its order and its unused
        categories. Periods, such as `dates.dt.to_period("M")` or NumPy's `datetime64[M]`, run from
        the first to the last with no gap. Other values are sorted; text that spells numbers or dates,
        by those. A Series with the index of `X` in another order is refused. With several columns,
        each combination that occurs is a group.
    level : int, default=0
        The level of the topics; 0 is the coarsest and -1 the finest.
    cluster : array-like of shape (n_samples,), optional
        The speech, author or other unit of each row. Whole units are then resampled, as they must be
        if the rows of one unit are alike.
    confidence : float, default=0.95
        The coverage that the intervals aim for.
    n_resamples : int, default=1000
        Number of bootstrap samples per group.
    random_state : int, RandomState or None, default=0
        Seeds the resampling.
    tree : TopicTree, optional
        A tree of this model whose labels to use, such as one from `relabel`.
    embeddings : array-like of shape (n_samples, n_dimensions), optional
        Those of `X`, for an APHTM that was fitted with embeddings. They help to tell the rows of
        dropped topics; the shares come from the words.

    Returns
    -------
    pandas.DataFrame
        One row a group and topic, with the columns `group`, `topic` (the id), `label`, `share`,
        `low`, `high` and `n_documents`. An empty group has NaN shares, and a group of one row or
        cluster has NaN for `low` and `high`. With several group columns, `group` holds tuples, and the
        columns also follow under their own names, with "group_" in front if a name is taken.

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
    n_resamples = check_integer("n_resamples", n_resamples, minimum=2)
    tail, random = (1 - check_confidence(confidence)) / 2, check_random_state(random_state)
    grouped = Groups(groups)
    clusters = None if cluster is None else group_codes(cluster, "cluster")[0]
    compared = Compared(estimator, X, level, tree, embeddings, cluster=cluster, **grouped.given)
    members = grouped.members(compared.counted, compared.rows_of_X("groups", len(grouped.codes)))
    units = np.arange(len(compared.weights[0]))
    if clusters is not None:
        units[compared.counted] = clusters[compared.rows_of_X("cluster", len(clusters))]
    share, low, high = np.hstack(
        [_estimate(compared.group_values(rows), units[rows], tail, n_resamples, random) for rows in members]
    )
    n_documents = np.repeat([len(rows) for rows in members], len(compared.ids))
    return grouped.table(
        compared.ids, compared.labels, share=share, low=low, high=high, n_documents=n_documents
    )


def _estimate(
    values: np.ndarray, units: np.ndarray, tail: float, n_resamples: int, random: np.random.RandomState
) -> np.ndarray:
    """Return the rows share, low and high for one group. `tail` is the chance to miss on each side."""
    share = ratio(values.sum(axis=0).clip(0), values.sum())
    distinct, units = np.unique(units, return_inverse=True)
    sums = np.zeros((len(distinct), len(share)))
    np.add.at(sums, units, values)
    # These rows are mixtures of topics, so their number sets no limit on the precision.
    return np.vstack(
        [share.clip(0, 1), share_interval(sums, np.inf, share.clip(0, 1), tail, n_resamples, random)]
    )
