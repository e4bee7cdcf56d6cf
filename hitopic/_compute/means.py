"""The mean of a number in each topic, and how it differs from the mean of all other rows."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse as sp

from hitopic._compute.arrays import divide
from hitopic._compute.significance import conclude, likelihood_ratio, lopsidedness, make_bins, overdispersion

# A few ratings are often all equal, and would then seem exact. So each side's variance is estimated as if
# it also had this many rows that vary as all rows do.
_PRIOR_ROWS = 1


def mean_differences(
    values: np.ndarray, members: Any, units: np.ndarray | None, confidence: float
) -> dict[str, np.ndarray]:
    """Return `n_documents`, `mean`, `difference`, `low`, `high` and `p_value` for each topic.

    `members` is a sparse matrix of rows x topics, with a 1 for each topic of a row.
    The standard error is Welch's or, if `units` numbers each row's cluster, the jackknife's (CR3).
    A topic gets no interval unless two or more rows or clusters lie inside it, and as many outside.
    """
    by_topic, centre, n_topics = sp.csr_array(members.T), values.mean(), members.shape[1]
    values = values - centre if np.ptp(values) else np.zeros(len(values))
    # In each of these arrays, the first row is for the inside of the topics and the second for the outside.
    n, sums, squares = (
        np.stack([inside := by_topic @ values**power, (values**power).sum() - inside]) for power in range(3)
    )
    means = np.where(n > 0, divide(sums, n), np.nan)
    if units is None:
        parts = divide((squares - sums * means).clip(0), n * (n - 1))
        variance, n_units, inflation = parts.sum(axis=0), n, np.ones(n_topics)
    else:
        variance, parts, n_units, inflation = _clustered(values, by_topic, units)
    prior = _PRIOR_ROWS * divide((divide(np.full(n.shape, values.var()), n) - parts).clip(0), n_units + 1)
    parts, prior = parts + prior, prior.sum(axis=0)
    # Satterthwaite's degrees of freedom.
    freedom = divide(parts.sum(axis=0) ** 2, divide(parts**2, n_units - 1 + _PRIOR_ROWS).sum(axis=0))
    difference, at, results = means[0] - means[1], n_units.min(axis=0) > 1, np.full((3, n_topics), np.nan)

    bins, sides = make_bins(values), n[:, at, None]
    chances = np.tile(sides[0] / len(values), len(bins.sizes))
    ratio, fitted = likelihood_ratio(bins, chances, sums[0, at])
    # The test gives way if the values vary more than its own fit implies, or if clusters are alike.
    parts = bins.sizes * np.stack([fitted, 1 - fitted]) / sides
    spreads = (parts * (bins.values - (parts @ bins.values)[..., None]) ** 2).sum(axis=2)
    implied, scale = (spreads / (n[:, at] - 1)).sum(axis=0), (1 / n[:, at]).sum(axis=0)
    jump, null = lopsidedness(bins, chances) * scale, values.var() * (1 / (n[:, at] - 1)).sum(axis=0)
    dispersion = overdispersion(variance[at], implied, null, jump * difference[at], prior[at])
    statistic, error = ratio / np.maximum(inflation[at], dispersion), np.sqrt(variance + prior)[at]
    freedom = freedom[at].clip(1)
    results[:, at] = conclude(difference[at], error, jump * inflation[at], statistic, freedom, confidence)
    found = {"n_documents": n[0].astype(np.int64), "mean": means[0] + centre, "difference": difference}
    return found | dict(zip(("low", "high", "p_value"), results, strict=True))


def _clustered(
    values: np.ndarray, by_topic: sp.csr_array, units: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return the variance of each difference and of its two means, each side's clusters, and the inflation.

    Clusters of unequal size count for fewer (Kish's formula). The inflation is the design effect that
    follows from how alike the values of a cluster are in all rows, which a topic's own rows may not show.
    """
    units, n_topics = np.unique(units, return_inverse=True)[1], by_topic.shape[0]
    all_sizes, all_sums = np.bincount(units), np.bincount(units, values)
    squares, n_within = values @ values, len(values) - len(all_sizes)
    within = (squares - all_sums @ (all_sums / all_sizes)) / max(n_within, 1)
    likeness = max(0, 1 - within * (len(values) - 1) / squares) if squares else 0
    variance, inflation = np.zeros(n_topics), np.ones(n_topics)
    parts, n_units = np.zeros((2, 2, n_topics))
    for topic, rows in enumerate(np.split(by_topic.indices, by_topic.indptr[1:-1])):
        if not 0 < len(rows) < len(values):
            continue
        sizes, sums = (np.bincount(units[rows], own, len(all_sizes)) for own in (None, values[rows]))
        sizes, sums = np.stack([sizes, all_sizes - sizes]), np.stack([sums, all_sums - sums])
        n = sizes.sum(axis=1, keepdims=True)
        shares = sizes / n
        moves = divide(sums - shares * sums.sum(axis=1, keepdims=True), n - sizes)
        variance[topic], parts[:, topic] = ((moves[0] - moves[1]) ** 2).sum(), (moves**2).sum(axis=1)
        n_units[:, topic] = 1 / (shares**2).sum(axis=1)
        inflation[topic] += likeness * max(0, ((shares[0] - shares[1]) ** 2).sum() / (1 / n).sum() - 1)
    return variance, parts, n_units, inflation
