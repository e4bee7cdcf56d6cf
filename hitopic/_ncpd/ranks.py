"""Chooses the number of topics of each level for `n_topics="auto"`.

The leaves are the fewest components that predict hidden cells as well as any number does. The levels above
lie where the cost of merging the leaves jumps.
"""

import math
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np
import torch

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
# A merge counts as such a step if it costs this many times what a component gains on noise.
_ABOVE_NOISE = 1.5
# A component can be found a little before it helps to predict, and the final fit sees more cells than these
# fits do. So each component is credited with this share of its gain by chance.
_CREDIT = 0.3
# On thin data, such as short texts, even true topics predict badly until they are blended with the single
# topic. These are the shares of that topic which are tried.
_BLENDS = (0.1, 0.3, 0.5, 0.75)
# The tolerance and the most sweeps: for every step, and for a second try of a smaller model that lost.
_ROUGH, _FINE = (1e-3, 40), (3e-4, 150)
# A larger model must predict better by one standard error. To be more than noise, some model must beat a
# single topic by this many.
_STANDARD_ERRORS = 2.5
# A component that explains less than this share of the data only makes up for a fit that has not converged.
_LEAST_GAIN = 1e-5
# A single topic gets no warning if it leaves less than this share of the entries' variance unexplained,
# or if its loss is only float32's rounding.
_UNEXPLAINED, _ROUNDING = 0.01, 1e-6
# Beyond this many leaves, the last ones must stand out from the next by this factor. If they do not, the
# leaves that bring the last tenth of the gain over a single topic are left out.
_MANY_LEAVES, _ELBOW, _DISPENSABLE = 20, 3, 0.1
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

    @property
    def chance_gain(self) -> float:
        """How far a component lowers the seen loss even on noise: by its share of the degrees of freedom."""
        shape = [factor.shape[1] for factor in self.cp.factors]
        return self.seen_loss * sum(shape) / math.prod(shape)

    @property
    def loss(self) -> float:
        return self.score.loss - _CREDIT * self.rank * self.chance_gain


def fit_chosen_ranks(data: Unfolding, loss: Loss, linkage: str, search: Search) -> tuple[CP, tuple[int, ...]]:
    """Return the leaves, as a fit with these ranks gives them, and the number of topics per level."""
    rank = choose_rank(HeldOut(data.fibres, data.device, data.processes, search.seed), loss, search.seed)
    leaves = fit_cp(data, loss.solver, rank, search)
    if len(leaves.weights) == 1 and not _is_one_topic(data, loss, leaves):
        warn(
            'n_topics="auto" found that no number of topics predicts X better than a single one, so X may be '
            "noise. The model has one topic. Check the data, add more of it, or give n_topics a number. "
            'For short texts, try learn_from="documents".'
        )
    return leaves, data.processes.gather(level_sizes(_merge_costs(leaves, loss, linkage)))[0]


def choose_rank(data: HeldOut, loss: Loss, seed: int) -> int:
    """Return the smallest rank that predicts the hidden cells about as well as the best one."""
    if not data.can_score:
        return 1
    tried, peak = _grow(data, loss, np.random.default_rng(seed))
    single, n_failures = tried[0], 0
    # How far each component beyond the peak lowered the seen loss, which it did by fitting noise.
    at_peak = next(other for other in tried if other.rank == peak)
    on_noise = (at_peak.seen_loss - tried[-1].seen_loss) / max(tried[-1].rank - peak, 1)

    def merged(cp: CP) -> _Candidate:
        return _fitted(data, loss, loss.solver.merge(data, cp, len(cp.weights) - 1), single)

    def fails(smaller: _Candidate) -> bool:
        best = _best(tried)
        # A model that has lost only such components can predict worse by luck, so the search goes on.
        lost_more = smaller.seen_loss - best.seen_loss > _ABOVE_NOISE * on_noise * (best.rank - smaller.rank)
        return smaller.rank < min(best.rank, peak) and lost_more and _is_better(data, best, smaller)

    # Merging down from too many components escapes the poor optima that growing ends in.
    while tried[-1].rank > 1 and n_failures < _PATIENCE:
        smaller = merged(tried[-1].cp)
        smaller = _fitted(data, loss, smaller.cp, single, _FINE) if fails(smaller) else smaller
        tried.append(_best([smaller, *(other for other in tried if other.rank == smaller.rank)]))
        n_failures = n_failures + 1 if fails(tried[-1]) else 0
    # A single topic can fit sparse noise so closely that it predicts worse than a constant.
    plain = [single.score, loss.score(data, data.constant())]
    if not any(_is_more_than_noise(data, other.score, plain) for other in tried if other.rank > 1):
        return 1
    best = _best(tried)
    rank = min(other.rank for other in tried if not _is_better(data, best, other))
    if rank <= _MANY_LEAVES or best.seen_loss < _LEAST_GAIN or _is_elbow(rank, tried):
        return rank

    # Real data often has no last component, only ever smaller ones. Those that add little are left out.
    enough = best.loss + _DISPENSABLE * (single.loss - best.loss)
    while tried[-1].rank > 1 and tried[-1].loss <= enough:
        tried.append(merged(tried[-1].cp))
    rank = min(rank, *(other.rank for other in tried if other.loss <= enough))
    if peak == _RANKS[-1] and rank > _RANKS[-3]:
        warn(
            f'n_topics="auto" chose {rank} leaves, but X was still predicted better near '
            f"{MOST_LEAVES}, the most that it tries. For finer topics, give n_topics larger numbers."
        )
    return rank


def _grow(data: HeldOut, loss: Loss, rng: np.random.Generator) -> tuple[list[_Candidate], int]:
    """Return models of rising rank up to the first one after the best, and the rank of the best."""
    solver, peak = loss.solver, 0
    grown = [_fitted(data, loss, solver.prune(data, solver.start(data, 1, rng, 1), 1), None)]
    for rank in _RANKS:
        larger = solver.refill(data, min(rank, data.max_rank), rng, grown[-1].cp)
        grown.append(_fitted(data, loss, larger, grown[0]))
        if _is_better(data, grown[-1], grown[peak]):
            peak = len(grown) - 1
        if len(grown) - peak > _PATIENCE or grown[peak].seen_loss < _LEAST_GAIN:
            break
    return grown[: peak + 2], grown[peak].rank


def _fitted(
    data: HeldOut, loss: Loss, cp: CP, single: _Candidate | None, effort: tuple[float, int] = _ROUGH
) -> _Candidate:
    """Go on fitting a model, and score its best blend with the `single` topic."""
    # The first sweeps show how large the error is, and so how much damping the others need.
    cp = loss.solver.sweeps(data, cp, 2)
    error = loss.solver.error(data, cp)
    error, cp = converge(
        data.damped(error), loss.solver, error, cp, *effort, enough=math.sqrt(_LEAST_GAIN / 2)
    )
    score = loss.score(data, cp) if single is None else blended_score(data, loss, cp, single.cp)
    return _Candidate(cp, error**2, score)


def blended_score(data: HeldOut, loss: Loss, cp: CP, single: CP) -> Score:
    """Score a model on the hidden cells, in its best blend with the model of a `single` topic."""
    score = loss.score(data, cp)
    factors = [torch.cat(pair) for pair in zip(cp.factors, single.factors, strict=True)]
    for share in _BLENDS:
        blend = loss.score(data, CP(torch.cat([(1 - share) * cp.weights, share * single.weights]), factors))
        if blend.loss >= score.loss:
            break
        score = blend
    return score


def _best(candidates: list[_Candidate]) -> _Candidate:
    return min(candidates, key=lambda candidate: candidate.loss)


def _is_better(data: HeldOut, larger: _Candidate, smaller: _Candidate) -> bool:
    """Whether the extra components of `larger` are worth having."""
    n_extra = max(larger.rank - smaller.rank, 1)
    fits_better = smaller.seen_loss - larger.seen_loss > n_extra * max(larger.chance_gain, _LEAST_GAIN)
    margin = max(data.standard_error(larger.score, smaller.score), n_extra * _LEAST_GAIN)
    return fits_better and smaller.loss - larger.loss > margin


def _is_more_than_noise(data: HeldOut, score: Score, plain: list[Score]) -> bool:
    """Whether a model predicts the hidden cells clearly better than all these plain ones do."""
    return all(
        other.loss - score.loss > _STANDARD_ERRORS * data.standard_error(score, other) for other in plain
    )


def _is_elbow(rank: int, tried: list[_Candidate]) -> bool:
    """Whether the last components up to `rank` lower the seen loss far more than any later ones do."""
    seen = {candidate.rank: candidate.seen_loss for candidate in tried}
    gains = {other: (loss - seen[rank]) / (rank - other) for other, loss in seen.items() if other != rank}
    later = [gain for other, gain in gains.items() if other > rank]
    below = max(other for other in gains if other < rank - 1)
    return len(later) > _PATIENCE and gains[below] > _ELBOW * max(later)


def _is_one_topic(data: Unfolding, loss: Loss, topic: CP) -> bool:
    """Whether a single topic fits so well that the data are that topic, and not noise."""
    observed = data.fibres.observed
    n_missing = sum(data.processes.gather(0 if observed is None else int((~observed).sum())))
    n_cells = math.prod(data.shape) - n_missing
    # This share of the squared norm is variance around the mean entry.
    variance = 1 - float(data.marginals[0].sum()) ** 2 / n_cells / data.squared_norm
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
