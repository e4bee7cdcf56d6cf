"""Chooses the number of topics of each level for `n_topics="auto"`."""

import math

from hitopic._ncpd.cp import CP
from hitopic._ncpd.losses import Loss
from hitopic._ncpd.search import Search, fit_cp
from hitopic._ncpd.unfolding import Unfolding

# The most leaves and levels that "auto" gives.
MOST_LEAVES, MOST_LEVELS = 32, 3


def fit_chosen_ranks(data: Unfolding, loss: Loss, search: Search) -> tuple[CP, tuple[int, ...]]:
    """Return the leaves and the number of topics per level."""
    best = fit_cp(data, loss.solver, 1, **search._asdict())
    gain = math.exp(-sum(data.shape) / math.prod(data.shape))
    for rank in range(2, MOST_LEAVES + 1):
        larger = fit_cp(data, loss.solver, rank, **search._asdict())
        if len(larger.weights) < rank or loss.solver.error(data, larger) >= gain * loss.solver.error(
            data, best
        ):
            break
        best = larger
    return best, (len(best.weights),)
