"""Leaves as clusters of documents."""

from __future__ import annotations

from itertools import islice

import numpy as np
import torch
from torch import Tensor

from hitopic._clusters.finding.grouping import cheapest_pairs
from hitopic._clusters.finding.kmeans import (
    cluster_sums,
    clusters_of,
    find_centres,
    move_centres,
    nearest_centres,
)

_ROUNDS = 6
# Leaves are made by merging small k-means clusters, called pieces. There are this many pieces per leaf, but
# at most this many more pieces than leaves. With more, the leaves' sizes become uneven, and their weights are
# less useful as features for a classifier.
_PIECES_PER_LEAF, _MOST_SPARE_PIECES = 3, 48
# This fraction of the documents, those farthest from their centres, is clustered again, with this fraction of
# the pieces. That finds themes that are too rare to get one of the first centres.
_FAR_SHARE, _FAR_PIECES = 0.05, 0.25


def find_pieces(points: Tensor, n_pieces: int, generator: torch.Generator) -> np.ndarray:
    """Return each document's cluster by k-means, where rare themes get clusters too. Some may stay empty."""
    n_far = int(min(_FAR_PIECES * n_pieces, _FAR_SHARE * len(points) / 10))
    centres = find_centres(points, n_pieces - n_far, _ROUNDS - (n_far > 0), generator)
    if n_far:
        cosines = (points * centres[nearest_centres(points, centres)]).sum(dim=1)
        far = points[cosines.topk(int(_FAR_SHARE * len(points)), largest=False).indices]
        centres = torch.cat([centres, find_centres(far, n_far, _ROUNDS, generator)])
        centres = move_centres(points, centres, 1)
    return clusters_of(points, centres)


def find_leaves(points: Tensor, n_leaves: int, generator: torch.Generator) -> np.ndarray:
    """Cut the documents into more pieces than leaves, and join the closest.

    k-means alone tends to cut a large theme in half, and to give a small theme no leaf.
    """
    if n_leaves == 1 or not len(points):
        return np.zeros(len(points), dtype=int)
    n_pieces = min(_PIECES_PER_LEAF * n_leaves, n_leaves + _MOST_SPARE_PIECES)
    pieces = find_pieces(points, n_pieces, generator)
    sums = cluster_sums(points, pieces, n_pieces).cpu().numpy()
    sizes = np.bincount(pieces, minlength=n_pieces) + 1e-6
    centres = sums / np.linalg.norm(sums, axis=1, keepdims=True).clip(1e-12)
    alive = np.ones(n_pieces, dtype=bool)

    def costs_of(piece: int) -> np.ndarray:
        # This is Ward's cost, but with the square root of its size factor.
        return (1 - centres @ centres[piece]) * np.sqrt(sizes * sizes[piece] / (sizes + sizes[piece]))

    for kept, gone, _ in islice(cheapest_pairs(n_pieces, costs_of), n_pieces - n_leaves):
        sums[kept] += sums[gone]
        sizes[kept] += sizes[gone]
        alive[gone] = False
        centres[kept] = sums[kept] / max(np.linalg.norm(sums[kept]), 1e-12)
    return clusters_of(points, torch.as_tensor(centres[alive], device=points.device))
