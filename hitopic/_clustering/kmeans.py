"""Weighted k-means on the unit sphere, with centres that can be held in place."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn.functional import normalize

# Points tried for each new centre, and rounds of k-means: training moves the centres further anyway.
_CANDIDATES, _ROUNDS = 6, 15


def spherical_kmeans(
    points: Tensor,
    weights: Tensor,
    n_clusters: int,
    generator: torch.Generator,
    *,
    fixed: Tensor | None = None,
    n_starts: int = 1,
) -> Tensor:
    """Return unit centres for unit points; the `fixed` centres come first and do not move."""
    fixed = points[:0] if fixed is None else fixed
    weights = weights / weights.sum()
    results = []
    for _ in range(n_starts):
        centres = spread_centres(points, weights, n_clusters, fixed, generator)
        centres = move_centres(points, weights, centres, _ROUNDS, n_fixed=len(fixed))
        results.append((float((points @ centres.T).amax(dim=1) @ weights), centres))
    return max(results, key=lambda result: result[0])[1]


def move_centres(
    points: Tensor, weights: Tensor, centres: Tensor, rounds: int, *, n_fixed: int = 0
) -> Tensor:
    """Move each centre but the first `n_fixed` to the mean of its nearest points, `rounds` times."""
    fixed, weighted = centres[:n_fixed], points * weights[:, None]
    for _ in range(rounds):
        cosines = points @ centres.T
        # NumPy finds a row's maximum several times faster than torch does on a CPU.
        nearest = torch.as_tensor(cosines.numpy().argmax(axis=1)) if cosines.is_cpu else cosines.argmax(dim=1)
        # A trace of the old centre keeps an empty cluster where it was.
        centres = normalize((1e-9 * centres).index_add_(0, nearest, weighted), dim=1)
        centres[:n_fixed] = fixed
    return centres


def spread_centres(
    points: Tensor, weights: Tensor, n_clusters: int, fixed: Tensor, generator: torch.Generator
) -> Tensor:
    """Greedy k-means++: of a few far points, take the one that helps most."""
    centres = list(fixed)
    distance = 1 - (points @ fixed.T).amax(dim=1) if centres else torch.full_like(weights, 2.0)
    draws = torch.rand(n_clusters, _CANDIDATES, generator=generator, dtype=points.dtype).to(points.device)
    for draw in draws[len(fixed) :]:
        odds = (weights * distance.clamp_min(1e-6) ** 2).cumsum(dim=0)
        candidates = points[torch.searchsorted(odds, draw * odds[-1]).clamp_max(len(points) - 1)]
        trials = torch.minimum(distance, 1 - candidates @ points.T)
        best = (trials @ weights).argmin()
        centres.append(candidates[best])
        distance = trials[best]
    return torch.stack(centres)
