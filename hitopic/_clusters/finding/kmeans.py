"""k-means on the unit sphere."""

from __future__ import annotations

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

# The number of points that are tried for each new centre, and of k-means rounds on weighted points.
_CANDIDATES, _WEIGHTED_ROUNDS = 6, 15
# The first centres are picked among this many points, or this many per cluster.
_SEEDING_POINTS, _SEEDING_PER_CLUSTER = 2000, 8
# Candidates are drawn in this many rounds, since one large product is quicker than many small ones. Above
# this many clusters, that would blur rare themes, so each centre has its own round.
_SEEDING_ROUNDS, _MANY_CLUSTERS = 32, 160
# The early rounds read only this many points per cluster, times the number of rounds that read all points.
_EARLY_PER_CLUSTER = 50
# Cosines are computed in blocks of this many, which stay in the processor's cache.
_BLOCK_ENTRIES = 2**19


def find_centres(
    points: Tensor, n_clusters: int, rounds: int, generator: torch.Generator, *, full_rounds: int = 2
) -> Tensor:
    """Return unit centres for unit points. Only the last `full_rounds` read all of them."""
    order = torch.randperm(len(points), generator=generator).to(points.device)
    drawn = points[order[: max(_SEEDING_POINTS, _SEEDING_PER_CLUSTER * n_clusters)]]
    centres = spread_centres(drawn, torch.ones_like(drawn[:, 0]), n_clusters, generator)
    early = points[order[: max(_SEEDING_POINTS, _EARLY_PER_CLUSTER * full_rounds * n_clusters)]]
    return move_centres(points, move_centres(early, centres, rounds - full_rounds), full_rounds)


def spherical_kmeans(
    points: Tensor, weights: Tensor, n_clusters: int, generator: torch.Generator, *, n_starts: int = 1
) -> Tensor:
    """Return the best centres of several starts, for unit points that have weights."""
    weights = weights / weights.sum()
    starts = (spread_centres(points, weights, n_clusters, generator) for _ in range(n_starts))
    results = [move_centres(points * weights[:, None], centres, _WEIGHTED_ROUNDS) for centres in starts]
    return max(results, key=lambda centres: float((points @ centres.T).amax(dim=1) @ weights))


def nearest_centres(points: Tensor, centres: Tensor) -> Tensor:
    """Return the number of each point's nearest centre."""
    found = []
    for block in points.split(math.ceil(_BLOCK_ENTRIES / len(centres))):
        cosines = block @ centres.T
        # NumPy finds a row's maximum several times faster than torch does on a CPU.
        found.append(torch.as_tensor(cosines.numpy().argmax(1)) if block.is_cpu else cosines.argmax(dim=1))
    return torch.cat(found)


def clusters_of(points: Tensor, centres: Tensor) -> np.ndarray:
    """Return `nearest_centres` as a NumPy array."""
    return nearest_centres(points, centres).cpu().numpy()


def cluster_sums(points: Tensor, clusters: np.ndarray | Tensor, n_clusters: int) -> Tensor:
    at = torch.as_tensor(clusters, device=points.device).long()
    return points.new_zeros(n_clusters, points.shape[1]).index_add_(0, at, points)


def move_centres(points: Tensor, centres: Tensor, rounds: int) -> Tensor:
    """Move each centre to the mean of its nearest points, `rounds` times."""
    for _ in range(rounds):
        sums = cluster_sums(points, nearest_centres(points, centres), len(centres))
        # Adding a tiny multiple of the old centre keeps an empty cluster where it was.
        centres = normalize(sums + 1e-9 * centres, dim=1)
    return centres


def spread_centres(points: Tensor, weights: Tensor, n_clusters: int, generator: torch.Generator) -> Tensor:
    """Pick centres by greedy k-means++: of a few distant points, take the one that lowers the cost most."""
    picked, distance = [], torch.full_like(weights, 2.0)
    draws = torch.rand(n_clusters, _CANDIDATES, generator=generator, dtype=points.dtype).to(points.device)
    for some in draws.split(1 if n_clusters > _MANY_CLUSTERS else math.ceil(n_clusters / _SEEDING_ROUNDS)):
        odds = (weights * distance.clamp_min(1e-6) ** 2).cumsum(dim=0)
        candidates = points[torch.searchsorted(odds, some * odds[-1]).clamp_max(len(points) - 1)]
        for own, distances in zip(candidates, 1 - candidates @ points.T, strict=True):
            trials = torch.minimum(distance, distances)
            best = int((trials @ weights).argmin())
            picked.append(own[best])
            distance = trials[best]
    return torch.stack(picked)
