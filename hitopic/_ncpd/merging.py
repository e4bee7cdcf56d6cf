"""Joins the components of a CP model, knowing only their weights and each mode's Gram matrix."""

from collections.abc import Iterator, Sequence
from functools import reduce

import numpy as np
from scipy.cluster.hierarchy import linkage as link
from scipy.spatial.distance import squareform

from hitopic._clusters.finding.grouping import cheapest_pairs
from hitopic._compute.arrays import divide

# The power iteration only has to rank the merges and start the training.
_POWER_STEPS = 12


def rank_one_fit(weights: np.ndarray, grams: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fit one component to the sum of a group of components, by power iteration.

    Parameters
    ----------
    weights : ndarray of shape (..., size)
    grams : ndarray of shape (order, ..., size, size)
        Of unit factors.

    Returns
    -------
    weight : ndarray of shape (...)
    mixing : ndarray of shape (order, ..., size)
        In each mode, the fitted unit vector as a combination of the group's.
    """
    mixing = np.repeat(weights[None], len(grams), axis=0)
    cosines = np.einsum("...ij,...j->...i", grams, mixing)
    for _ in range(_POWER_STEPS):
        for mode, gram in enumerate(grams):
            mix = weights * np.prod(cosines[np.arange(len(grams)) != mode], axis=0)
            overlap = np.einsum("...ij,...j->...i", gram, mix)
            length = np.sqrt((mix * overlap).sum(-1, keepdims=True))
            mixing[mode], cosines[mode] = divide(mix, length), divide(overlap, length)
    return (weights * cosines.prod(0)).sum(-1), mixing


def fit_groups(weights: np.ndarray, grams: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each group's rank-one fit: weights, and mixing of shape (order, n_groups, rank)."""
    fitted = np.zeros(groups.max() + 1)
    mixing = np.zeros((len(grams), len(fitted), len(weights)))
    for group in range(len(fitted)):
        at = np.flatnonzero(groups == group)
        fit = rank_one_fit(weights[at], grams[:, at[:, None], at]) if len(at) > 1 else (weights[at[0]], 1)
        fitted[group], mixing[:, group, at] = fit
    return fitted, mixing


def cheapest_merges(weights: np.ndarray, grams: np.ndarray) -> Iterator[tuple[float, np.ndarray]]:
    """Join the two groups that one component replaces best, until one group is left.

    Yields the squared error of each replacement, and the group of every component after it.
    """
    rank = len(weights)
    groups, fitted = np.arange(rank), weights.copy()
    mixing = np.repeat(np.eye(rank)[None], len(grams), axis=0)
    costs, (a, b) = np.zeros((rank, rank)), np.triu_indices(rank, 1)
    costs[a, b] = costs[b, a] = _pair_costs(fitted[a], fitted[b], grams[:, a, b])

    def costs_of(group: int) -> np.ndarray:
        overlap = np.einsum("mij,mj->mi", mixing, np.einsum("mij,mj->mi", grams, mixing[:, group]))
        return _pair_costs(np.full(rank, fitted[group]), fitted, overlap)

    for kept, gone, cost in cheapest_pairs(rank, costs_of, costs):
        groups[groups == gone] = kept
        yield cost, np.unique(groups, return_inverse=True)[1]
        at = np.flatnonzero(groups == kept)
        fitted[kept], mixing[:, kept, at] = rank_one_fit(weights[at], grams[:, at[:, None], at])


def _pair_costs(first: np.ndarray, second: np.ndarray, cosines: np.ndarray) -> np.ndarray:
    """Return the squared error of the rank-one fit of each pair of components.

    This is `rank_one_fit` for groups of two, with the pairs along the last axis, where NumPy is fast.
    """
    weights = np.stack([first, second])
    fits = [weights + cosine * weights[::-1] for cosine in cosines]
    for _ in range(_POWER_STEPS):
        for mode, cosine in enumerate(cosines):
            mix = reduce(np.multiply, fits[:mode] + fits[mode + 1 :], weights)
            overlap = mix + cosine * mix[::-1]
            fits[mode] = divide(overlap, np.sqrt((mix * overlap).sum(0)))
    fitted = reduce(np.multiply, fits, weights).sum(0)
    return first**2 + second**2 + 2 * first * second * cosines.prod(0) - fitted**2


def ward_linkage(grams: np.ndarray) -> np.ndarray:
    """Return SciPy's table of Ward's merges of the unit profiles, laid end to end."""
    distances = squareform(np.sqrt(np.maximum(2 * (1 - grams).sum(0), 0)), checks=False)
    return link(distances, "ward") if len(distances) else np.zeros((0, 4))


def ward_merges(grams: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the groups after each of Ward's merges."""
    rank = grams.shape[1]
    groups = np.arange(rank)
    for step, pair in enumerate(ward_linkage(grams)[:, :2]):
        groups[np.isin(groups, pair)] = rank + step
        yield np.unique(groups, return_inverse=True)[1]


def nested_groups(
    weights: np.ndarray, grams: np.ndarray, sizes: Sequence[int], linkage: str
) -> list[np.ndarray]:
    """Return, for each number of groups in `sizes`, the group of every component."""
    merges = ward_merges(grams) if linkage == "ward" else (g for _, g in cheapest_merges(weights, grams))
    return cut_merges(merges, len(weights), sizes)


def cut_merges(merges: Iterator[np.ndarray], rank: int, sizes: Sequence[int]) -> list[np.ndarray]:
    """Return the groups of `rank` components at the moments when there are `sizes` of them."""
    found = {rank: np.arange(rank)}
    for size in range(rank - 1, min(sizes) - 1, -1):
        found[size] = next(merges)
    return [found[size] for size in sizes]
