"""Confidence intervals for the topics' shares of one group of rows."""

import numpy as np
import scipy.sparse as sp
from scipy.special import ndtri, stdtrit

from hitopic._compute.arrays import divide
from hitopic._compute.sparse import membership_matrix
from hitopic._tables.tally import UnitSums

# More units than this are pooled at random before resampling. That changes an interval's width by about 2%.
_MOST_UNITS = 1000
# Resamples are drawn this many at a time, so that the draws take at most 8 MB.
_BLOCK_RESAMPLES = 1000


def share_interval(
    units: UnitSums, share: np.ndarray, tail: float, n_resamples: int, random: np.random.RandomState
) -> np.ndarray:
    """Return the rows low and high: Wilson's interval, on a sample size that a bootstrap estimates.

    Parameters
    ----------
    units : UnitSums
        The rows or clusters. Those without weight are left out; if fewer than two remain, the result is NaN.
        No interval is narrower than that of `n_rows` independent rows.
    share : ndarray of shape (n_topics,)
        The estimate, between 0 and 1.
    tail : float
        The chance to miss on each side.
    """
    sums, sizes, n_rows = sp.csr_array(units.sums, dtype=np.float64), units.sizes, units.n_rows
    if not (sizes > 0).all():
        sums, sizes = sums[sizes > 0], sizes[sizes > 0]
    n_units, n_topics = sums.shape
    if n_units < 2:
        return np.full((2, n_topics), np.nan)
    if n_topics == 1:
        return np.vstack([share, share])
    # Units of unequal size count for fewer (Kish).
    n_effective = max(2, sizes.sum() ** 2 / (sizes @ sizes))
    variance = _bootstrap_variance(sums, sizes, n_resamples, random) * n_effective / (n_effective - 1)
    binomial = share * (1 - share)
    # Each of these is 1 over a sample size. A few units can easily hide how much one topic varies, so the
    # estimate from all topics together is used too. Only a topic's own estimate needs Student's t.
    own, pooled = divide(variance, binomial), divide(variance.sum(keepdims=True), binomial.sum(keepdims=True))
    student = (stdtrit(n_effective - 1, tail) / stdtrit(max(n_rows, n_effective) - 1, tail)) ** 2
    inverse_size = np.maximum(own * student, (own + pooled) / 2) * (1 - 1 / max(n_rows, n_effective))
    low, high = _wilson(share, ndtri(tail) ** 2 * np.maximum(inverse_size, 1 / n_rows))
    # No resample shows a kind of unit that the sample missed, such as the one speaker in ten who uses a
    # topic. The exact binomial bound says how common that kind could be. It fades as units hold the topic.
    missed = (1 - tail ** (1 / n_units)) / (1 + _n_holders(sums, sizes))
    low, high = np.minimum(low, share * (1 - missed.max())), np.maximum(high, share + missed * (1 - share))
    return np.vstack([low, high]).clip(0, 1).round(12)


def _wilson(share: np.ndarray, spread: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return Wilson's score interval. `spread` is z squared over the sample size."""
    centre, radius = share + spread / 2, np.sqrt(spread * share * (1 - share) + spread**2 / 4)
    return (centre - radius) / (1 + spread), (centre + radius) / (1 + spread)


def _n_holders(sums: sp.csr_array, sizes: np.ndarray) -> np.ndarray:
    """Count the units that hold each topic.

    A unit counts only in part if it has less than an even share of the topic, as from wrongly assigned
    rows, or much less than other units have (Kish's formula).
    """
    n_topics = sums.shape[1]
    shares = (sums.data / np.repeat(sizes, np.diff(sums.indptr))).clip(0)
    total, squares, held = (
        np.bincount(sums.indices, values, n_topics)
        for values in (shares, shares**2, np.minimum(1, shares * n_topics))
    )
    return np.minimum(held, divide(total**2, squares))


def _bootstrap_variance(
    sums: sp.csr_array, sizes: np.ndarray, n_resamples: int, random: np.random.RandomState
) -> np.ndarray:
    """Return the variance of each topic's share over resamples of the units."""
    n_units, variance = sums.shape[0], np.zeros(sums.shape[1])
    if n_units > _MOST_UNITS:
        pools = random.permutation(n_units) % _MOST_UNITS
        sums, sizes, n_units = membership_matrix(pools) @ sums, np.bincount(pools, sizes), _MOST_UNITS
    present = np.unique(sums.indices)
    dense = np.column_stack([sums[:, present].toarray(), sizes])
    totals = np.empty((n_resamples, dense.shape[1]))
    for start in range(0, n_resamples, _BLOCK_RESAMPLES):
        block = totals[start : start + _BLOCK_RESAMPLES]
        draws = random.randint(n_units, size=(len(block), n_units)) + n_units * np.arange(len(block))[:, None]
        block[:] = np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape) @ dense
    variance[present] = (totals[:, :-1] / totals[:, -1:]).var(axis=0, ddof=1)
    return variance
