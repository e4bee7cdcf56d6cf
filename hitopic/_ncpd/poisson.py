"""The base CP decomposition of counts, by expectation maximisation with momentum.

Every row of a factor sums to 1, so a component's weight is its mass. Only nonzeros are read.
"""

import math

import numpy as np
import torch

from hitopic._ncpd.cp import CP, cosines_between, fibre_start, random_start
from hitopic._ncpd.cp import sweeps as least_squares
from hitopic._ncpd.merging import cheapest_merges, cut_merges
from hitopic._ncpd.unfolding import Unfolding

# A multiplicative step is cheaper than a sweep of least squares and gains less, so a sweep has several.
_STEPS_PER_SWEEP = 4
# A step first repeats this share of the last one, in logarithms, up to this factor either way.
_MOMENTUM, _LONGEST_LEAP = 0.9, 2.0
# A probability of 0 could never rise again, and products of smaller ones would leave float32's range.
_LEAST = 1e-10
# Sweeps of least squares that make a start.
_START_SWEEPS = 15
# A new component is mixed with this share of the data's marginals, since it cannot leave its zeros.
_BLUR = 0.3
# A component with less than this share of the counts is dead.
_DEAD = 1e-9


def expected_counts(data: Unfolding, masses: list[torch.Tensor]) -> list[torch.Tensor]:
    """One EM step. Divide every count among the components, and return their marginals in each mode.

    `masses` are such marginals, of shape (rank, length of the mode).
    """
    weights, factors = _normalised(masses)
    ratios = data.divided_by(weights, factors)
    contracted = ratios.contract_words(factors)
    return [
        ratios.mttkrp(mode, factors, contracted) * factor * weights[:, None]
        for mode, factor in enumerate(factors)
    ]


def sweeps(data: Unfolding, cp: CP, n: int) -> CP:
    masses = before = [factor * cp.weights[:, None] for factor in cp.factors]
    for _ in range(n * _STEPS_PER_SWEEP):
        ahead = [leap(now, then) for now, then in zip(masses, before, strict=True)]
        before, masses = masses, expected_counts(data, ahead)
    return _normalised(masses)


def leap(now: torch.Tensor, before: torch.Tensor) -> torch.Tensor:
    """Carry on in the direction of the last step."""
    tiny = torch.finfo(now.dtype).tiny
    return now * (now / before.clamp_min(tiny)).clamp_(1 / _LONGEST_LEAP, _LONGEST_LEAP).pow_(_MOMENTUM)


def relative_error(data: Unfolding, cp: CP) -> float:
    """Return the root of the Kullback-Leibler divergence per count. The model has the data's total."""
    return math.sqrt(max(float(data.processes.first(data.mean_log_ratio(*cp))), 0))


def start(data: Unfolding, rank: int, rng: np.random.Generator, number: int) -> CP:
    """Return the square of a least-squares fit to the roots of the counts, whose variances are about equal.

    It is cheaper than EM from random components, and shows sooner whether it will end well.
    """
    # Random components never die on a tensor of rank one, which a short fibre start detects.
    found = fibre_start(data, 2, rng)
    if len(found.weights) > 1:
        roots = data.square_root()
        weights, factors = least_squares(roots, random_start(roots, rank, rng), _START_SWEEPS)
        found = CP(weights, [factor.square() for factor in factors])
    return _blurred(data, found)


def prune(data: Unfolding, cp: CP, rank: int) -> CP:
    """Drop the dead components. No start has more than `rank`."""
    alive = data.processes.first(cp.weights) > _DEAD * data.marginals[0].sum()
    return CP(cp.weights[alive], [factor[alive] for factor in cp.factors])


def merge(data: Unfolding, cp: CP, rank: int) -> CP:
    """Add up components until `rank` are left, beginning with those whose square roots are most alike."""
    roots = [factor.sqrt() for factor in cp.factors]
    merges = cheapest_merges(cp.weights.double().sqrt().cpu().numpy(), cosines_between(roots).cpu().numpy())
    groups = data.processes.gather(cut_merges((g for _, g in merges), len(cp.weights), [rank])[0])[0]
    members = cp.weights * cp.weights.new_tensor(groups == np.arange(rank)[:, None])
    return _normalised([members @ factor for factor in cp.factors])


def refill(data: Unfolding, rank: int, rng: np.random.Generator, cp: CP) -> CP:
    fuller = fibre_start(data, rank, rng, kept=cp)
    return _blurred(data, fuller) if len(fuller.weights) > len(cp.weights) else cp


def _blurred(data: Unfolding, cp: CP) -> CP:
    """Return components of one mass, each leaning toward the data's marginals."""
    total, rank = data.marginals[0].sum(), len(cp.weights)
    factors = [
        (factor / factor.sum(1, keepdim=True)).lerp(marginal / total, _BLUR)
        for factor, marginal in zip(cp.factors, data.marginals, strict=True)
    ]
    return CP((total / rank).repeat(rank), factors)


def _normalised(masses: list[torch.Tensor]) -> CP:
    totals = [mass.sum(1, keepdim=True).clamp_min(_LEAST**2) for mass in masses]
    factors = [(mass / total).clamp_min_(_LEAST) for mass, total in zip(masses, totals, strict=True)]
    return CP(totals[-1][:, 0], factors)
