"""The base nonnegative CP decomposition (Eq. 1 of the poster) under the squared loss, by HALS."""

import math
from collections.abc import Iterable, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
import torch

from hitopic._ncpd.merging import cheapest_merges, fit_groups
from hitopic._ncpd.unfolding import Unfolding

# A second pass over a factor's components costs little beside the product with the data.
_PASSES = 2
# Those passes run within blocks of at most this many components, which stay in the processor's cache.
_BLOCK = 40
# A random start has this share of extra components, which are merged away once they have settled.
# A fibre start has none: they would split off the overlaps that it is there to find.
_SURPLUS = 0.25
# A fibre start picks among this many nonzeros, in proportion to this power of their residual.
_CANDIDATES, _RESIDUAL_POWER = 2**16, 6
# In float32, a residual this small beside its entry is rounding, and so is a merge that moves the
# model by this share of the data's norm.
_ROUNDED_ENTRY, _ROUNDED_MERGE = 1e-5, 1e-6
# The least peak of a new component; its square is still a normal float32.
_LEAST_PEAK = 1e-15


class CP(NamedTuple):
    """Weights, and for each mode a factor with one unit row a component."""

    weights: torch.Tensor
    factors: list[torch.Tensor]


def hadamard(matrices: Iterable[torch.Tensor]) -> torch.Tensor:
    """Return the elementwise product."""
    return reduce(torch.mul, matrices)


def hals_update(factor: torch.Tensor, targets: torch.Tensor, gram: torch.Tensor) -> None:
    """Set each row of `factor` in turn to its best nonnegative value; `gram` has a unit diagonal.

    `targets` is overwritten.
    """
    if len(factor) > _BLOCK:
        # One matrix product takes the other half out of the targets, in place of a product for each row.
        halves = slice(len(factor) // 2), slice(len(factor) // 2, None)
        for own, other in (halves, halves[::-1]):
            rest = targets[own].addmm_(gram[own, other], factor[other], alpha=-1)
            hals_update(factor[own], rest, gram[own, own])
        return
    others = gram.clone().fill_diagonal_(0)
    steps, columns = list(zip(factor, targets, others, strict=True)), factor.T
    for _ in range(_PASSES):
        for row, target, overlap in steps:
            torch.clamp_min(torch.addmv(target, columns, overlap, alpha=-1), 0, out=row)


def sweep(data: Unfolding, cp: CP) -> CP:
    """Update every factor once, with two products by the data and no transfer to the host."""
    data = data.refilled(*cp)
    weights, factors = cp.weights, list(cp.factors)
    # Each mode needs the Gram matrices of the others only, so that of mode 0 waits for its update.
    grams = {mode: factor @ factor.T for mode, factor in enumerate(factors) if mode}
    contracted = data.contract_words(factors)
    for mode, old in enumerate(cp.factors):
        new = old * weights[:, None]
        gram = hadamard(grams[other] for other in range(len(factors)) if other != mode)
        hals_update(new, data.mttkrp(mode, factors, contracted), gram)
        weights = torch.linalg.vector_norm(new, dim=1)
        # A component that falls to zero keeps its direction, from which a later update can revive it.
        factors[mode] = torch.where(weights[:, None] > 0, new.div_(weights[:, None]), old, out=new)
        if mode < len(factors) - 1:
            grams[mode] = factors[mode] @ factors[mode].T
    return CP(weights, factors)


def relative_error(data: Unfolding, cp: CP) -> float:
    """Return the relative Frobenius error on the observed entries, read from the Gram matrices."""
    data, weights = data.refilled(*cp), cp.weights.double()
    model = weights @ hadamard(f @ f.T for f in map(torch.Tensor.double, cp.factors)) @ weights
    squared = data.filled_squared_norm() - 2 * weights @ data.inner_products(cp.factors) + model
    return math.sqrt(max(float(data.processes.first(squared)), 0) / data.squared_norm)


def random_start(data: Unfolding, rank: int, rng: np.random.Generator) -> CP:
    """Return random components, with the common weight that fits best."""
    draws = [
        torch.as_tensor(1 - rng.random((rank, size), np.float32), device=data.device) for size in data.shape
    ]
    factors = [draw / torch.linalg.vector_norm(draw, dim=1, keepdim=True) for draw in draws]
    weight = data.inner_products(factors).sum() / hadamard(f @ f.T for f in factors).sum()
    return CP(weight.float().repeat(rank), factors)


def fibre_start(data: Unfolding, rank: int, rng: np.random.Generator, kept: CP | None = None) -> CP:
    """Add components up to `rank`, each made of the residual's fibres through a badly fitted entry.

    It returns fewer if nothing is left to fit.
    """
    weights = torch.zeros(rank, dtype=torch.float32, device=data.device)
    factors = [weights.new_zeros(rank, size) for size in data.shape]
    cells, residual = data.sample(_CANDIDATES, rng)
    rounding = _ROUNDED_ENTRY * residual
    n_kept = 0 if kept is None else len(kept.weights)
    for k in range(rank):
        if kept is not None and k < n_kept:
            weights[k], rows = kept.weights[k], [factor[k] for factor in kept.factors]
        else:
            odds = (residual * (residual > rounding)).double().pow(_RESIDUAL_POWER).cumsum(0)
            drawn = torch.searchsorted(odds, odds[-1:] * (1 - rng.random()))
            drawn = data.processes.first(torch.where(odds[-1] > 0, drawn, -1))
            so_far = CP(weights[:k], [factor[:k] for factor in factors])
            if int(drawn) < 0:
                return so_far
            weights[k], rows = _cross(data, so_far, cells[:, int(drawn)].tolist())
        for factor, row in zip(factors, rows, strict=True):
            factor[k] = row
        at_cells = (row.index_select(0, at) for row, at in zip(rows, cells, strict=True))
        residual -= weights[k] * hadamard(at_cells)
    return CP(weights, factors)


def _cross(data: Unfolding, cp: CP, cell: list[int]) -> tuple[torch.Tensor, list[torch.Tensor]]:
    """Return the weight and unit rows of the component that matches the residual's fibres at a cell."""
    here = [factor[:, at] for factor, at in zip(cp.factors, cell, strict=True)]
    rows = []
    for mode, fibre in enumerate(data.fibres_through(cell)):
        fitted = hadamard([cp.weights, *here[:mode], *here[mode + 1 :]]) @ cp.factors[mode]
        row = (fibre - fitted).clamp_min(0)
        peak = row[cell[mode]] = row[cell[mode]].clamp_min(_LEAST_PEAK)
        rows.append(row / torch.linalg.vector_norm(row))
    return peak / hadamard(row[at] for row, at in zip(rows, cell, strict=True)), rows


def cosines_between(factors: Sequence[torch.Tensor]) -> torch.Tensor:
    """Return the float64 cosines between the components, of shape (order, rank, rank)."""
    units = (torch.nn.functional.normalize(factor.double(), dim=1) for factor in factors)
    return torch.stack([unit @ unit.T for unit in units])


def prune(data: Unfolding, cp: CP, rank: int) -> CP:
    """Merge components down to `rank`, and further while that costs nothing."""
    weights, grams = cp.weights.double().cpu().numpy(), cosines_between(cp.factors).cpu().numpy()
    groups = np.arange(len(weights))
    for cost, merged in cheapest_merges(weights, grams):
        if groups.max() < rank and cost > _ROUNDED_MERGE**2 * data.squared_norm:
            break
        groups = merged
    groups = data.processes.gather(groups)[0]
    fitted, mixing = (cp.weights.new_tensor(part) for part in fit_groups(weights, grams, groups))
    return CP(fitted, [mix @ factor for mix, factor in zip(mixing, cp.factors, strict=True)])


def sweeps(data: Unfolding, cp: CP, n: int) -> CP:
    for _ in range(n):
        cp = sweep(data, cp)
    return cp


def start(data: Unfolding, rank: int, rng: np.random.Generator, number: int) -> CP:
    """Return a random start for an even number, and a fibre start for an odd one."""
    # Random components never die on a tensor of rank one, which a short fibre start detects.
    found = fibre_start(data, rank if number % 2 else 2, rng)
    if number % 2 == 0 and len(found.weights) > 1:
        found = random_start(data, rank + math.ceil(_SURPLUS * rank), rng)
    return found
