"""The two losses. All that differs between them is in this table."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch

from hitopic._compute.fibres import Fibres
from hitopic._ncpd import cp, poisson, poisson_projection, projection
from hitopic._ncpd.holdout import HeldOut, Score
from hitopic._ncpd.pooling import likeliest_merges
from hitopic._ncpd.search import Solver

Merges = Callable[[np.ndarray, Sequence[np.ndarray]], Iterator[np.ndarray]]


class Loss(NamedTuple):
    solver: Solver
    # (slices, the profiles of the other modes, device): slices x topics.
    project: Callable[[Fibres, Sequence[np.ndarray], torch.device], np.ndarray]
    # The `score` of some slices; see `projection.held_out_gain`.
    held_out_gain: Callable[..., float]
    # Whether it is a likelihood of plain counts, which no weighting may change.
    needs_counts: bool
    # How to join the leaves, if the best parent is their sum. Otherwise the levels above are trained.
    merges: Merges | None
    # How well a model predicts the cells that its fit did not see.
    score: Callable[[HeldOut, cp.CP], Score]


LOSSES = {
    "squared": Loss(
        Solver(cp.start, cp.sweeps, cp.relative_error, cp.prune, cp.fibre_start, cp.prune),
        projection.project,
        projection.held_out_gain,
        needs_counts=False,
        merges=None,
        score=HeldOut.squared_score,
    ),
    "poisson": Loss(
        Solver(
            poisson.start,
            poisson.sweeps,
            poisson.relative_error,
            poisson.prune,
            poisson.refill,
            poisson.merge,
        ),
        poisson_projection.project,
        poisson_projection.held_out_gain,
        needs_counts=True,
        merges=likeliest_merges,
        score=HeldOut.poisson_score,
    ),
}
