"""Each topic's share of each group of documents."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils import check_random_state

from hitopic._compute.corrected import corrected_mean, possible_shares
from hitopic._inputs.grouping import Groups
from hitopic._tables.compared import Compared
from hitopic._tables.intervals import share_interval
from hitopic._validation import check_confidence, check_integer
from hitopic.tree import TopicTree

if TYPE_CHECKING:
    import pandas as pd


def topic_shares(
    estimator: Any,
    X: Any,
    groups: Any = None,
    *,
    level: int = 0,
    count: str = "texts",
    checked: Any = None,
    cluster: Any = None,
    sample_weight: Any = None,
    confidence: float = 0.95,
    n_resamples: int = 1000,
    random_state: Any = 0,
    tree: TopicTree | None = None,
    embeddings: Any = None,
) -> pd.DataFrame:
    """Return each topic's share of each group or period, with a bootstrap interval.

    A share is the fraction of the group's documents that `predict_path` assigns to the topic. If `X` has both
    long and very short documents, shares are corrected for the errors in assigning the short ones. The slices
    of a tensor count by their weights, unless the model learned from documents. The intervals treat the model
    as fixed. Documents with no known word, or from a dropped topic, are left out.

    Under `ByPassage`, a share is the fraction of the group's texts that mention the topic, among those that
    mention any. Shares can then sum to more than 1, and a group that writes more has higher shares of all.

    If the model was fitted with `labels`, a code's share is still the model's count. Its interval is widened
    to hold each true share that could give that count, by the mistakes that cross-validation found in the
    coded rows. That assumes the same mistakes in every group. `checked` corrects the share itself, and needs
    no such assumption.

    Parameters
    ----------
    estimator : fitted estimator, pipeline or search
        The topic model.
    X : array-like, sparse or sequence of str
        What `estimator.transform` takes.
    groups : array-like of shape (n_samples,), or a table or dict of such columns, optional
        The group of each row, by position. A pandas categorical keeps its order and its unused
        categories. Periods, such as `dates.dt.to_period("M")` or NumPy's `datetime64[M]`, run from
        the first to the last with no gap. Other values are sorted, and numbers or dates that are written as
        text are sorted by value. A Series that has the index of `X` in another order is an error. With
        several columns, each combination that occurs is a group. By default, all rows are one group, "all".
    level : int, default=0
        The level of the topics; 0 means the roots and -1 the leaves.
    count : {"texts", "passages"}, default="texts"
        What is counted under `ByPassage`. Shares of passages do not rise with the length of the texts. Their
        intervals allow for similar passages within a text. For other models, each text is one passage.
    checked : array-like of shape (n_samples,), or a table of such columns, optional
        A person's codes for a random sample of the rows, in the form of `labels`: a code, a list of codes,
        `[]` if none applies, and None for a row that was not drawn. The topics with those names get shares
        and intervals that are corrected for the model's mistakes. Each group is corrected by its own checked
        rows, so draw enough from each; the groups may be sampled at different rates. A sample that is plainly
        not random, or that the model has learned from `labels` or `edit.refile`, is an error. The corrected
        shares also count the texts that the model cannot read, unless the sample has none of those.
    cluster : array-like of shape (n_samples,), optional
        The speech, author or other unit of each row. Pass it if the rows of one unit are similar. The
        bootstrap then resamples whole units.
    sample_weight : array-like of shape (n_samples,), optional
        How much each row counts, such as a survey's weights. Only their ratios matter.
    confidence : float, default=0.95
        The confidence level of the intervals.
    n_resamples : int, default=1000
        Number of bootstrap samples per group.
    random_state : int, RandomState or None, default=0
        The random seed for the bootstrap.
    tree : TopicTree, optional
        A tree of this model, such as one from `relabel`. The table then uses its labels.
    embeddings : array-like of shape (n_samples, n_dimensions), optional
        The embeddings of `X`, for a model that was fitted with embeddings.

    Returns
    -------
    pandas.DataFrame
        One row for each group and topic, with the columns `group`, `topic` (the id), `label`, `share`, `low`,
        `high`, `n_filed` (the number of the group's rows in the topic, without weighting or
        correction) and `n_documents` (the number of its rows that have a topic). An empty group has NaN
        shares, and a group with one row or cluster has NaN for `low` and `high`. With several group columns,
        `group` contains tuples. The table then also has those columns under their own names, with the prefix
        "group_" if a name is already used. With `checked`, the column `is_checked` says which shares are
        corrected.

    Examples
    --------
    >>> import hitopic
    >>> X = [[3, 2, 1, 0, 0, 0]] * 12 + [[0, 0, 0, 3, 2, 1]] * 8  # The word counts of 20 documents.
    >>> model = hitopic.APHTM(2, random_state=0).fit(X)
    >>> table = hitopic.topic_shares(model, X, ["vet"] * 12 + ["clerk"] * 8)
    >>> table.loc[table["share"] > 0.5, ["group", "topic"]].to_numpy().tolist()
    [['clerk', '1'], ['vet', '0']]
    """
    n_resamples = check_integer("n_resamples", n_resamples, minimum=2)
    tail, random = (1 - check_confidence(confidence)) / 2, check_random_state(random_state)
    grouped = None if groups is None else Groups(groups)
    beside = {"cluster": cluster, "sample_weight": sample_weight, **(grouped.given if grouped else {})}
    compared = Compared(estimator, X, level, tree, embeddings, count, **beside)
    grouped = grouped or Groups(["all"] * compared.n_given)
    weights, clusters = compared.row_weights(sample_weight), compared.row_clusters(cluster)
    group_rows = compared.rows_of_X("groups", len(grouped.codes))
    tally, has_topic, estimates, counts = compared.tally(), np.diff(compared.members.indptr) > 0, [], []
    for rows in grouped.members(compared.readable, group_rows[compared.readable]):
        share, rows = tally.shares(rows, weights[rows]), rows[has_topic[rows]]
        sums = tally.unit_sums(rows, weights[rows], _units(rows, clusters))
        estimates.append([share, *share_interval(sums, share, tail, n_resamples, random)])
        counts.append([compared.members[rows].sum(axis=0), np.full(len(share), len(rows))])
    # These are groups x (share, low, high) x topics.
    counted, added = np.array(estimates), {}
    results = np.array([_allow_for_mistakes(group, compared, tail) for group in counted])
    if checked is not None:
        sample = compared.checked_sample(checked)
        sample.check_random(grouped.codes, clusters, weights)
        is_checked = np.isin(compared.ids, sample.ids)
        for group, rows in enumerate(grouped.members(sample.rows, sample.rows)):
            found = corrected_mean(sample.codes.take(rows), weights[rows], _units(rows, clusters), confidence)
            results[group][:, is_checked] = (
                found if clusters is None else _no_surer(found, counted[group][:, is_checked])
            )
            counts[group][1][is_checked] = len(rows)
        added["is_checked"] = np.tile(is_checked, len(results))
    (share, low, high), (n_filed, n_documents) = np.hstack([*results]), np.hstack(counts).astype(np.int64)
    columns = {"share": share, "low": low, "high": high, "n_filed": n_filed, "n_documents": n_documents}
    return grouped.table(compared.ids, compared.labels, **columns, **added)


def _units(rows: np.ndarray, clusters: np.ndarray | None) -> np.ndarray:
    return np.unique(rows if clusters is None else clusters[rows], return_inverse=True)[1]


def _allow_for_mistakes(counted: np.ndarray, compared: Compared, tail: float) -> np.ndarray:
    """Return share, low and high, with each code's interval widened by its cross-validated mistakes."""
    coding, places, result = compared.topics.coding, compared.codes, counted.copy()
    if coding is not None and places:
        columns, at = list(places), list(places.values())
        right, given, found = coding.n_right[at], coding.n_given[at], coding.n_found[at]
        trial = np.array([right, given, found - right, coding.n_coded - given])
        result[1:, columns] = possible_shares(counted[:, columns], trial, tail)
    return result


def _no_surer(corrected: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """A checked sample cannot make up for too few clusters, whose effect the count's interval shows."""
    _, low, high = counted - counted[0] + corrected[0]
    return np.vstack([corrected[0], np.minimum(corrected[1], low), np.maximum(corrected[2], high)]).clip(0, 1)
