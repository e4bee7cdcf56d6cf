"""The mean of a number in each topic, and how it differs from the mean of all other rows."""

from __future__ import annotations

import numpy as np
from scipy import stats

from hitopic._compute.arrays import divide

# A few ratings are often all equal, and would then seem exact. So each side's variance is estimated as if
# it also had this many rows that vary as all rows do.
_PRIOR_ROWS = 1


def mean_differences(
    values: np.ndarray, topics: np.ndarray, n_topics: int, units: np.ndarray | None, confidence: float
) -> dict[str, np.ndarray]:
    """Return `n_documents`, `mean`, `difference`, `low`, `high` and `p_value` for each topic.

    This is Welch's test. If `units` numbers each row's cluster, the variance is the jackknife (CR3).
    A topic gets no interval unless two or more rows or clusters lie inside it, and as many outside.
    """
    centre = values.mean()
    values = values - centre if np.ptp(values) else np.zeros(len(values))
    # In each of these arrays, the first row is for the inside of the topics and the second for the outside.
    n, sums, squares = (
        np.stack([inside := np.bincount(topics, values**power, n_topics), inside.sum() - inside])
        for power in range(3)
    )
    means = np.where(n > 0, divide(sums, n), np.nan)
    if units is None:
        parts = divide((squares - sums * means).clip(0), n * (n - 1))
        variance, n_units = parts.sum(axis=0), n
    else:
        each = [_cluster_variance(values, topics == topic, units) for topic in range(n_topics)]
        variance, parts, n_units = (np.array(column).T for column in zip(*each, strict=True))
    prior = _PRIOR_ROWS * divide((divide(np.full(n.shape, values.var()), n) - parts).clip(0), n_units + 1)
    parts, variance = parts + prior, variance + prior.sum(axis=0)
    # Satterthwaite's degrees of freedom.
    freedom = divide(parts.sum(axis=0) ** 2, divide(parts**2, n_units - 1 + _PRIOR_ROWS).sum(axis=0))
    student, difference = stats.t(np.maximum(freedom, 1)), means[0] - means[1]
    error = np.where(n_units.min(axis=0) > 1, np.sqrt(variance), np.nan)
    radius = student.isf((1 - confidence) / 2) * error
    return {
        "n_documents": n[0].astype(np.int64),
        "mean": means[0] + centre,
        "difference": difference,
        "low": difference - radius,
        "high": difference + radius,
        "p_value": 2 * student.sf(np.abs(difference) / np.where(error == 0, 1, error)),
    }


def _cluster_variance(
    values: np.ndarray, is_inside: np.ndarray, units: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """Return the variance of the difference, that of each side's mean, and each side's number of clusters.

    Clusters of unequal size count for fewer (Kish's formula).
    """
    moves, n_units = np.zeros((2, units.max() + 1)), np.zeros(2)
    for side, rows in enumerate((is_inside, ~is_inside)):
        if rows.any():
            own, their_units = values[rows], units[rows]
            sizes = np.bincount(their_units, minlength=moves.shape[1]) / len(own)
            residuals = np.bincount(their_units, own - own.mean(), moves.shape[1]) / len(own)
            moves[side], n_units[side] = divide(residuals, 1 - sizes), 1 / (sizes @ sizes)
    return ((moves[0] - moves[1]) ** 2).sum(), (moves**2).sum(axis=1), n_units
