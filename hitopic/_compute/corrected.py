"""Shares and effects of true codes, from a model's codes for all rows and a person's for a random sample.

A share or an effect is a weighted sum of the rows' codes. For each code, the rows are divided into cells: by
stratum, such as the group, and by whether the model gave them the code. A cell's checked rows give its true
rate, and all its rows give its weight. No rate is borrowed from another cell, since the model may err more in
one group.

Errors are rare, so a normal interval would be too short. Each rate gets a binomial interval, and the
distances to their limits add up as squares (the method of variance estimates recovery, MOVER).
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, ndtr, stdtrit

from hitopic._compute.arrays import divide

# With this many events added to a count, beta quantiles are close to the mid-P limits. Jeffreys' limits add a
# half, and can cover under 90% where few events are expected.
_ADDED_EVENTS = 1 / 3
# A p-value is found by halving a range of normal deviates, from 0 to the first value, so many times.
_MOST_DEVIATE, _HALVINGS = 8.0, 30
# The true shares that are tried against a model's count. They lie closest together near 0 and 1.
_TRIED_SHARES = np.sin(np.linspace(0, np.pi / 2, 2001))[:, None] ** 2


class Checked(NamedTuple):
    """The codes of some rows.

    Attributes
    ----------
    assigned, truth : ndarray of bool, of shape (n_rows, n_codes)
        The model's codes, and the person's. Only the rows that are checked have the latter.
    is_checked : ndarray of bool
    trusted : ndarray of float
        The part of each row that the sample does not stand for, and that keeps the model's codes.
    """

    assigned: np.ndarray
    truth: np.ndarray
    is_checked: np.ndarray
    trusted: np.ndarray

    def take(self, rows: np.ndarray) -> Checked:
        return Checked(*(field[rows] for field in self))


class CorrectedSum:
    """The sum of each true code over some rows, which count by their `loads`.

    The loads of a stratum have one sign. `units` numbers each row's cluster, or else the rows themselves.
    `residuals` returns what the estimate leaves unexplained of a value for each row.
    """

    def __init__(
        self,
        codes: Checked,
        loads: np.ndarray,
        strata: np.ndarray,
        units: np.ndarray,
        residuals: Callable[[np.ndarray], np.ndarray],
        confidence: float,
    ) -> None:
        self.tail, sizes, rows = (1 - confidence) / 2, np.abs(loads), np.flatnonzero(codes.is_checked)
        signs, n_codes = np.sign(np.bincount(strata, loads)), codes.assigned.shape[1]
        self._signs, shape = signs.repeat(2), (n_codes, 2 * len(signs))
        self._rates, self._masses, self._sizes, totals = np.zeros((4, *shape))
        self._variances, observed, expected = np.zeros((3, n_codes))
        spread = loads * _leverage_factors(sizes, strata, units)
        for code, (assigned, truth) in enumerate(zip(codes.assigned.T, codes.truth[rows].T, strict=True)):
            cells = 2 * strata + assigned
            rates, n_checked, in_sample = _cell_rates(cells, rows, truth, sizes, shape[1])
            masses = np.bincount(cells, sizes * (1 - codes.trusted), shape[1])
            imputed = rates[cells] + codes.trusted * (assigned - rates[cells])
            # Other rows would have had other cells, and other checked rows other rates.
            of_rows = np.bincount(units, spread * residuals(imputed))
            errors = loads[rows] * (truth - rates[cells[rows]]) * divide(masses, in_sample)[cells[rows]]
            of_checks = np.bincount(units[rows], errors, len(of_rows))
            self._variances[code] = of_rows @ of_rows + 2 * np.maximum(of_rows @ of_checks, 0)
            observed[code], expected[code] = (
                of_checks @ of_checks,
                masses**2 @ divide(rates * (1 - rates), n_checked),
            )
            self._rates[code], self._masses[code], self._sizes[code] = rates, masses, n_checked
            totals[code] = np.bincount(cells, sizes * imputed, shape[1])
        by_stratum = totals[:, ::2] + totals[:, 1::2]
        if (codes.assigned.sum(axis=1) <= 1).all() and (codes.truth[rows].sum(axis=1) == 1).all():
            # Each row has one code, so the shares must sum to 1.
            by_stratum *= divide(np.bincount(strata, sizes), by_stratum.sum(axis=0))
        self.estimate = by_stratum @ signs
        self._freedom = max(_kish(np.bincount(units, loads**2)) - np.count_nonzero(signs), 1)
        # A rare code cannot show that its errors come in clusters, so all codes together are asked too.
        effects = np.maximum(divide(observed, expected), divide(observed.sum(), expected.sum())).clip(1)
        for stratum in range(len(signs)):
            own = rows[strata[rows] == stratum]
            inflation = _inflation(effects, sizes[own], units[own], self.tail)
            self._sizes[:, 2 * stratum : 2 * stratum + 2] /= inflation[:, None]

    def limits(self, tail: np.ndarray | float | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Return the ends of the interval. `tail` is the chance to miss on each side, for each code."""
        tail = np.broadcast_to(self.tail if tail is None else tail, len(self.estimate))
        low, high = rate_limits(self._rates, self._sizes, tail[:, None])
        below, above = self._masses * (self._rates - low), self._masses * (high - self._rates)
        down, up = np.where(self._signs > 0, [below, above], [above, below])
        of_rows = stdtrit(self._freedom, tail) ** 2 * self._variances
        return (
            self.estimate - np.sqrt(of_rows + (down**2).sum(axis=1)),
            self.estimate + np.sqrt(of_rows + (up**2).sum(axis=1)),
        )

    def p_value(self) -> np.ndarray:
        """Return 1 minus the confidence at which the interval just reaches 0."""
        deviate = np.zeros(len(self.estimate))
        for step in _MOST_DEVIATE / 2 ** np.arange(1, _HALVINGS):
            low, high = self.limits(ndtr(-deviate - step))
            deviate += step * ((low > 0) | (high < 0))
        return 2 * ndtr(-deviate)


def corrected_mean(codes: Checked, weights: np.ndarray, units: np.ndarray, confidence: float) -> np.ndarray:
    """Return the rows share, low and high for the true codes of one group. NaN if it has no weight."""
    if not weights.any():
        return np.full((3, codes.assigned.shape[1]), np.nan)
    loads, strata = weights / weights.sum(), np.zeros(len(weights), dtype=np.intp)
    total = CorrectedSum(codes, loads, strata, units, lambda values: values - loads @ values, confidence)
    return np.vstack([total.estimate, *total.limits()]).clip(0, 1).round(12)


def rate_limits(
    rates: np.ndarray, sizes: np.ndarray, tail: np.ndarray | float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the limits of binomial rates. Those of a sample without rows are 0 and 1."""

    def lowest(rate: np.ndarray) -> np.ndarray:
        events, others = rate * sizes + _ADDED_EVENTS, (1 - rate) * sizes + 1 - _ADDED_EVENTS
        return np.where(sizes > 0, np.minimum(rate, betaincinv(events, others, tail)), 0)

    return lowest(rates), 1 - lowest(1 - rates)


def possible_shares(counted: np.ndarray, trial: np.ndarray, tail: float) -> tuple[np.ndarray, np.ndarray]:
    """Widen the intervals of a model's counts to each true share that could have given them.

    `counted` has the rows share, low and high. `trial` has the rows of a cross-validation: the texts with
    the code that got it, those with the code, those without it that got it, and those without it. A true
    share `t` gives a count of `t * recall + (1 - t) * false alarms`, and both rates are uncertain.
    """
    (share, low, high), sizes = counted, trial[1::2]
    rates, mix = divide(trial[::2], sizes), np.stack([_TRIED_SHARES, 1 - _TRIED_SHARES])
    least, most = rate_limits(rates, sizes, tail)
    gap = (mix * rates[:, None]).sum(axis=0) - share
    down, up = (((mix * (limit - rates)[:, None]) ** 2).sum(axis=0) for limit in (least, most))
    is_too_high, is_too_low = (
        gap > np.sqrt(down + (high - share) ** 2),
        -gap > np.sqrt(up + (share - low) ** 2),
    )
    lowest, highest = (
        np.where(is_too_low, 1, _TRIED_SHARES).min(axis=0),
        (_TRIED_SHARES * ~is_too_high).max(axis=0),
    )
    return np.minimum(low, lowest), np.maximum(high, highest)


def _cell_rates(
    cells: np.ndarray, rows: np.ndarray, truth: np.ndarray, sizes: np.ndarray, n_cells: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each cell's true rate among the checked `rows`, their effective number, and their weight.

    A cell without a checked row keeps the model's answer.
    """
    n_all, total, squares = (np.bincount(cells, sizes**power, n_cells) for power in range(3))
    n_own, own, own_squares = (np.bincount(cells[rows], sizes[rows] ** power, n_cells) for power in range(3))
    rates = np.where(
        own > 0, divide(np.bincount(cells[rows], sizes[rows] * truth, n_cells), own), np.arange(n_cells) % 2
    )
    # The sample may lack the few rows of great weight, so the cell's own spread of weights counts too.
    return rates, np.minimum(divide(own**2, own_squares), n_own * divide(total**2, n_all * squares)), own


def _leverage_factors(sizes: np.ndarray, strata: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Return the factor by which each row's residual is too small, since its unit is part of the mean."""
    pairs = np.unique(units * (strata.max() + 1) + strata, return_inverse=True)[1]
    leverages = divide(np.bincount(pairs, sizes)[pairs], np.bincount(strata, sizes)[strata])
    return divide(np.ones(len(sizes)), np.sqrt((1 - leverages).clip(0)))


def _inflation(effects: np.ndarray, sizes: np.ndarray, units: np.ndarray, tail: float) -> np.ndarray:
    """Raise design effects that rest on few clusters, but not beyond one observation a cluster."""
    n_rows, n_units = _kish(sizes), _kish(np.bincount(units, sizes))
    if n_units >= n_rows:
        return effects
    most = np.maximum(effects, n_rows / n_units)
    if n_units < 2:
        return most
    few, many = (stdtrit(n - 1, tail) ** 2 * n / (n - 1) for n in (n_units, n_rows))
    return np.minimum(effects * few / many, most)


def _kish(weights: np.ndarray) -> float:
    """Return the effective number of things with these weights."""
    return float(divide(weights.sum() ** 2, weights @ weights))
