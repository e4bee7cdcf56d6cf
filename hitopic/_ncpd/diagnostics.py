"""The checks of one rank of a CP decomposition, for `metrics.compare_ranks`."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.preprocessing import normalize

from hitopic._compute.fibres import Fibres
from hitopic._ncpd.cp import CP
from hitopic._ncpd.holdout import HeldOut, stored_cells, zeroed
from hitopic._ncpd.losses import Loss
from hitopic._ncpd.ranks import blended_score
from hitopic._ncpd.search import Search, fit_cp
from hitopic._ncpd.unfolding import Unfolding

# The best fit is compared with this many fits of one start each.
_OTHER_STARTS = 3
# The most entries of a core tensor, and of the products that one block of fibres adds to it.
_LARGEST_CORE, _BLOCK_ENTRIES = 2**24, 2**22


def diagnose(data: Unfolding, loss: Loss, ranks: Sequence[int], mode: int, search: Search) -> list[dict]:
    """Return one row per rank. The positions of `mode` are divided at random into the two halves."""
    fibres, held_out = data.fibres, HeldOut(data.fibres, data.device, data.processes, search.seed)
    is_first = np.random.default_rng(search.seed).permutation(data.shape[mode]) % 2 == 0
    in_first = is_first[fibres.index[mode]][stored_cells(fibres)[0]]
    halves = [Unfolding(zeroed(fibres, mask), data.device, data.processes) for mask in (in_first, ~in_first)]

    def fit(part: Unfolding, rank: int, **changes: Any) -> CP:
        return fit_cp(part, loss.solver, rank, search._replace(**changes))

    rows, single = [], fit(held_out, 1, n_init=1) if held_out.can_score else None
    for rank in ranks:
        best = fit(data, rank)
        error, factors = loss.solver.error(data, best), _columns(best)
        others = (fit(data, rank, n_init=1, seed=search.seed + 1 + number) for number in range(_OTHER_STARTS))
        row = {
            "rank": rank,
            "error": error,
            "held_out_error": math.nan,
            "start_match": np.mean([factor_match(factors, _columns(other), rank) for other in others]),
            "half_match": math.nan,
            "core_consistency": core_consistency(fibres, best.weights.cpu().numpy(), factors, rank),
        }
        if single is not None:
            score = blended_score(held_out, loss, fit(held_out.damped(error), rank), single)
            row["held_out_error"] = math.sqrt(score.loss)
        if all(half.squared_norm > 0 for half in halves):
            first, second = (_columns(fit(half, rank)) for half in halves)
            del first[mode], second[mode]
            row["half_match"] = factor_match(first, second, rank)
        rows.append(row)
    return rows


def _columns(cp: CP) -> list[np.ndarray]:
    return [factor.T.double().cpu().numpy() for factor in cp.factors]


def factor_match(first: Sequence[np.ndarray], second: Sequence[np.ndarray], rank: int) -> float:
    """Pair the components one to one, and return the mean product of their cosines in all modes.

    Factors have one column per component. If a model has fewer than `rank`, the dead ones match nothing.
    """
    cosines = [normalize(a.T) @ normalize(b.T).T for a, b in zip(first, second, strict=True)]
    products = np.prod(cosines, axis=0)
    return float(products[linear_sum_assignment(products, maximize=True)].sum() / rank)


def core_consistency(data: Fibres, weights: np.ndarray, factors: Sequence[np.ndarray], rank: int) -> float:
    """Return Bro and Kiers's core consistency, which is 100 if the components need no interactions.

    It compares the least-squares Tucker core of these factors with the identity that a CP model assumes. The
    factors are scaled to unit columns, and as in TLViz the weights go with the first mode. It is NaN
    if a mode is too short to determine that core.
    """
    order, n_alive = len(factors), len(weights)
    if rank > min(data.shape) or rank**order > _LARGEST_CORE:
        return math.nan
    units, lengths = zip(*(normalize(factor, axis=0, return_norm=True) for factor in factors), strict=True)
    *leading, words = [units[0] * weights * np.prod(lengths, axis=0), *units[1:]]
    values = data.values
    if data.observed is not None:
        loadings = reduce(np.multiply, (factor[at] for factor, at in zip(leading, data.index, strict=True)))
        values = np.where(data.observed, values, loadings @ words.T)
    inverses, contracted = [np.linalg.pinv(factor).T for factor in leading], values @ np.linalg.pinv(words).T
    core = np.zeros((n_alive ** (order - 1), n_alive))
    step = max(1, _BLOCK_ENTRIES // len(core))
    for start in range(0, len(contracted), step):
        block = slice(start, start + step)
        rows = (inverse[at[block]] for inverse, at in zip(inverses, data.index, strict=True))
        core += (
            reduce(lambda a, b: (a[:, :, None] * b[:, None]).reshape(len(a), -1), rows).T @ contracted[block]
        )
    core = core.reshape((n_alive,) * order)
    core[np.diag_indices(n_alive, order)] -= 1
    # A dead component leaves a 0 where the identity has a 1.
    return float(100 * (n_alive - np.sum(core**2)) / rank)
