"""Chooses the number of topics of each level for `n_topics="auto"`.

The leaves are the fewest components that predict hidden cells as well as any number does. The levels above
lie where the cost of merging the leaves jumps.
"""

import math
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np

from hitopic._ncpd.cp import CP, cosines_between
from hitopic._ncpd.holdout import HeldOut, Score
from hitopic._ncpd.losses import Loss
from hitopic._ncpd.merging import cheapest_merges, ward_linkage
from hitopic._ncpd.search import Search, converge, fit_cp
from hitopic._ncpd.unfolding import Unfolding
from hitopic._validation import warn

# One model grows through these ranks, and then shrinks by one component at a time.
_RANKS = (3, 6, 10, 15, 22, 32, 48)
MOST_LEAVES, MOST_LEVELS = _RANKS[-1], 3
# Each direction ends after this many steps in a row that do not help.
_PATIENCE = 2
# The tolerance and the most sweeps: for every step, and for a second try of a smaller model that lost.
_ROUGH, _FINE = (1e-3, 40), (3e-4, 150)
# A larger model must predict better by this many standard errors. Against a single topic the bar is higher,
# so that noise is not taken for topics.
_STANDARD_ERRORS, _STANDARD_ERRORS_FOR_ANY = 1, 3
# A component that predicts less than this share of the data only makes up for a fit that has not converged.
_LEAST_GAIN = 1e-5
# A single topic gets no warning if it leaves less than this share of the entries' variance unexplained,
# or if its loss is only float32's rounding.
_UNEXPLAINED, _ROUNDING = 0.01, 1e-6
# A choice above this share of the largest rank may have been cut short by it.
_NEAR_THE_LIMIT = 0.9
# A level is worth having if merging beyond it costs this many times as much as the merge that made it.
_LEAST_JUMP = 2.0
# The least and the most children of a level's average topic. The most also limits the number of roots.
_FEWEST_CHILDREN, _MOST_CHILDREN = 1.5, 8


class _Candidate(NamedTuple):
    cp: CP
    # The relative loss on the seen cells, and the score on the hidden ones.
    seen_loss: float
    score: Score

    @property
    def rank(self) -> int:
        return len(self.cp.weights)


def fit_chosen_ranks(data: Unfolding, loss: Loss, linkage: str, search: Search) -> tuple[CP, tuple[int, ...]]:
    """Return the leaves, as a fit with these ranks gives them, and the number of topics per level."""
    rank = choose_rank(HeldOut(data.fibres, data.device, data.processes, search.seed), loss, search.seed)
    leaves = fit_cp(data, loss.solver, rank, **search._asdict())
    if rank > _NEAR_THE_LIMIT * MOST_LEAVES:
        warn(
            f'n_topics="auto" chose {rank} leaves, and it tries no more than {MOST_LEAVES}. X may hold more '
            "topics. Try larger ranks with hitopic.metrics.compare_ranks, or give n_topics numbers."
        )
    if len(leaves.weights) == 1 and not _is_one_topic(data, loss, leaves):
        warn(
            'n_topics="auto" found that no number of topics predicts X better than a single one, so X may be '
            "noise. The model has one topic. Check the data, add more of it, or give n_topics a number."
        )
    return leaves, data.processes.gather(level_sizes(_merge_costs(leaves, loss, linkage)))[0]


def choose_rank(data: HeldOut, loss: Loss, seed: int) -> int:
    """Return the smallest rank that predicts the hidden cells about as well as the best one."""
    if not data.can_score:
        return 1
    solver, rng = loss.solver, np.random.default_rng(seed)

    def fitted(cp: CP, effort: tuple[float, int] = _ROUGH) -> _Candidate:
        cp = solver.sweeps(data, cp, 2)
        error = solver.error(data, cp)
        error, cp = converge(data.damped(error), solver, error, cp, *effort)
        return _Candidate(cp, error**2, loss.score(data, cp))

    grown, peak = [fitted(solver.prune(data, solver.start(data, 1, rng, 1), 1))], 0
    for rank in _RANKS:
        grown.append(fitted(solver.refill(data, min(rank, data.max_rank), rng, grown[-1].cp)))
        if _is_better(data, grown[-1], grown[peak]):
            peak = len(grown) - 1
        elif len(grown) - peak > _PATIENCE:
            break

    # Merging down from too many components escapes the poor optima that growing ends in.
    tried, n_failures = grown[: peak + 2], 0
    while tried[-1].rank > 1 and n_failures < _PATIENCE:
        best, smaller = _best(tried), fitted(solver.merge(data, tried[-1].cp, tried[-1].rank - 1))
        if smaller.rank < best.rank and _is_better(data, best, smaller):
            smaller = fitted(smaller.cp, _FINE)
        tried.append(_best([smaller, *(other for other in grown if other.rank == smaller.rank)]))
        n_failures = n_failures + 1 if smaller.rank < best.rank and _is_better(data, best, tried[-1]) else 0
    best = _best(tried)
    if not any(_is_better(data, other, grown[0], _STANDARD_ERRORS_FOR_ANY) for other in tried):
        return 1
    return min(other.rank for other in tried if not _is_better(data, best, other))


def _best(candidates: list[_Candidate]) -> _Candidate:
    return min(candidates, key=lambda candidate: candidate.score.loss)


def _is_better(
    data: HeldOut, larger: _Candidate, smaller: _Candidate, n_errors: float = _STANDARD_ERRORS
) -> bool:
    """Whether the extra components of `larger` are worth having."""
    n_extra = max(larger.rank - smaller.rank, 1)
    # Any component lowers the seen loss by about its share of the degrees of freedom, even on noise.
    by_chance = n_extra * sum(data.shape) / math.prod(data.shape) * larger.seen_loss
    # The difference of two losses is linear in the entries, whose noise the residuals stand for.
    variance = data.total(((larger.score.slopes - smaller.score.slopes) * larger.score.residuals) ** 2)
    margin = max(n_errors * math.sqrt(variance), n_extra * _LEAST_GAIN)
    return (
        smaller.seen_loss - larger.seen_loss > by_chance and smaller.score.loss - larger.score.loss > margin
    )


def _is_one_topic(data: Unfolding, loss: Loss, topic: CP) -> bool:
    """Whether a single topic fits so well that the data are that topic, and not noise."""
    observed = data.fibres.observed
    n_missing = sum(data.processes.gather(0 if observed is None else int((~observed).sum())))
    # This share of the squared norm is variance around the mean entry.
    variance = (
        1 - float(data.marginals[0].sum()) ** 2 / (math.prod(data.shape) - n_missing) / data.squared_norm
    )
    return loss.solver.error(data, topic) ** 2 < _UNEXPLAINED * variance + _ROUNDING


def _merge_costs(leaves: CP, loss: Loss, linkage: str) -> np.ndarray:
    """Return the cost of each merge, from the leaves down to one group."""
    weights = leaves.weights.double().cpu().numpy()
    if linkage == "ward":
        return ward_linkage(cosines_between(leaves.factors).cpu().numpy())[:, 2] ** 2
    # The squared error of square roots is close to the Poisson loss.
    power = 0.5 if loss.needs_counts else 1
    grams = cosines_between([factor**power for factor in leaves.factors]).cpu().numpy()
    return np.array([cost for cost, _ in cheapest_merges(weights**power, grams)])


def level_sizes(costs: np.ndarray) -> tuple[int, ...]:
    """Return the sizes, coarsest first, with the coarse levels at the largest jumps in these costs."""
    n_leaves = len(costs) + 1
    # `logs[k]` belongs to the merge that leaves k + 1 groups.
    logs = np.log(np.maximum.accumulate(costs.clip(np.finfo(float).tiny)))[::-1]
    shapes = [
        (*coarse, n_leaves)
        for n_coarse in range(MOST_LEVELS)
        for coarse in combinations(range(2, n_leaves), n_coarse)
        if all(_FEWEST_CHILDREN <= b / a <= _MOST_CHILDREN for a, b in pairwise((1, *coarse, n_leaves)))
    ]

    def worth(shape: tuple[int, ...]) -> float:
        return sum(logs[size - 2] - logs[size - 1] - math.log(_LEAST_JUMP) for size in shape[:-1])

    return max(shapes, key=worth, default=(n_leaves,))
