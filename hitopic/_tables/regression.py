"""The regression of each topic's share on a design, with errors that allow for rare topics and clusters."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from hitopic._compute.arrays import divide
from hitopic._compute.significance import (
    Bins,
    conclude,
    likelihood_ratio,
    lopsidedness,
    make_bins,
    overdispersion,
)
from hitopic._compute.sparse import membership_matrix, with_values
from hitopic._tables.compared import Compared
from hitopic._tables.design import INTERCEPT, Design
from hitopic._validation import warn

# Differences between shares past this decimal are rounding, which a test could find significant.
_DECIMALS = 6
# Topics are regressed a few at a time, on arrays of about this many entries.
_BLOCK_ENTRIES = 2**22
# So are differences between the weights of rows past this decimal of the largest.
_WEIGHT_DECIMALS = 9
# If every unit is one row, the variances of rows and of units cannot be told apart. Only their sum matters.
_SINGULAR = 1e-12
# Two groups differ in length if the gap is this fraction of the mean length, and this many standard errors.
_LENGTH_GAP, _LENGTH_ERRORS = 0.2, 4


class Regression:
    """A design for some `rows` of a comparison. `weights` and `clusters` have a value for each of those.

    Attributes
    ----------
    design : Design
        Its basis is orthonormal for the rows times `roots`.
    roots : ndarray of shape (n_rows, 1)
        Weighted least squares is the plain kind on rows that are scaled by the roots of their weights.
    units : ndarray of int
        The number of each row's independent unit, which is its cluster or the row itself.
    terms : list of int
        The places of the design's terms, without the intercept.
    """

    def __init__(
        self, design: Design, rows: np.ndarray, weights: np.ndarray, clusters: np.ndarray | None
    ) -> None:
        self.rows, self.roots = rows, np.sqrt(weights[:, None])
        basis, triangle = np.linalg.qr(self.roots * design.basis)
        self.design = design._replace(basis=basis, to_effects=design.to_effects @ np.linalg.inv(triangle))
        self.units = np.unique(rows if clusters is None else clusters, return_inverse=True)[1]
        self.terms = [at for at, name in enumerate(design.terms) if name != INTERCEPT]

    def loads(self, at: int) -> np.ndarray:
        """Return the weight of each row in the sum that gives a term's effect."""
        weights = self.roots[:, 0] * (self.design.basis @ self.design.to_effects[at])
        return np.round(weights / np.abs(weights).max(), _WEIGHT_DECIMALS) * np.abs(weights).max()

    def residuals(self, values: np.ndarray) -> np.ndarray:
        """Return what the design does not explain of one value for each row."""
        roots, basis = self.roots[:, 0], self.design.basis
        return values - basis @ (basis.T @ (roots * values)) / roots

    def effects(
        self, values: Callable[[np.ndarray, np.ndarray], np.ndarray], n_topics: int, confidence: float
    ) -> np.ndarray:
        """Return effect, low, high and p-value, each as topics x terms. `values` is as in a `Tally`."""
        terms, jackknife = [self._term(at) for at in self.terms], _jackknife_weights(self.design, self.units)
        n_blocks = min(n_topics, n_topics * len(self.rows) // _BLOCK_ENTRIES + 1)
        blocks = (values(self.rows, topics) for topics in np.array_split(np.arange(n_topics), n_blocks))
        return np.hstack(
            [
                _regress(block, self.roots, self.design, self.units, jackknife, terms, confidence)
                for block in blocks
            ]
        )

    def warn_of_lengths(self, compared: Compared) -> None:
        """Warn if one category's texts are longer than another's, which raises all their shares."""
        if not compared.has_passages or compared.counts_passages:
            return
        lengths = np.bincount(compared.document_rows)[self.rows]
        mean, residuals = np.average(lengths, weights=self.roots[:, 0] ** 2), self.residuals(lengths)
        for at in filter(self.design.reference.__getitem__, self.terms):
            loads = self.loads(at)
            gap, error = loads @ lengths, np.linalg.norm(np.bincount(self.units, loads * residuals))
            if abs(gap) > max(_LENGTH_GAP * mean, _LENGTH_ERRORS * error):
                warn(
                    f"The texts of {self.design.terms[at]!r} have {abs(gap):.1f} "
                    f"{'more' if gap > 0 else 'fewer'} passages than those of {self.design.reference[at]!r} "
                    f"(the mean is {mean:.1f}), and longer texts mention every topic more often. Pass "
                    'count="passages" to compare how much of their writing is about each topic.'
                )
                return

    def _term(self, at: int) -> _Term:
        weights = self.loads(at)
        bins, loads = make_bins(weights), np.bincount(self.units, weights**2)
        basis = membership_matrix(bins.of_row) @ (self.design.basis / self.roots) / bins.sizes[:, None]
        return _Term(at, bins, basis, loads.sum() ** 2 / (loads @ loads))


class _Term(NamedTuple):
    """An effect is a weighted sum of the rows. `bins` holds those weights, and `basis` each bin's mean row.

    `n_units` is the effective number of rows or clusters that carry the weight (Kish's formula).
    """

    at: int
    bins: Bins
    basis: np.ndarray
    n_units: float


def _regress(
    values: np.ndarray,
    roots: np.ndarray,
    design: Design,
    units: np.ndarray,
    jackknife: np.ndarray,
    terms: list[_Term],
    confidence: float,
) -> np.ndarray:
    """Return effect, low, high and p-value, each as topics x terms."""
    values = values.round(_DECIMALS)
    shares = roots * values
    coefficients = design.basis.T @ shares
    effects = design.to_effects @ coefficients
    if INTERCEPT in design.terms:
        effects[:, np.ptp(values, axis=0) == 0] = 0
    residuals = shares - design.basis @ coefficients
    own, pooled = _jackknife_variance(residuals, jackknife, units), _pooled_variance(residuals, design, units)
    independent = np.outer((design.to_effects**2).sum(axis=1), (residuals**2).mean(axis=0))
    inflation = divide(pooled, independent).clip(1)
    # The jackknife sees no variation in a small group that happens to lack a topic. The pooled variance does.
    error = np.sqrt(np.maximum(own, (own + pooled) / 2))
    n_units, rarest = units.max() + 1, 1 / (2 * len(units))
    most_freedom = n_units - (len(design.terms) if n_units == len(units) else 1)
    n_rarer = np.minimum(values.sum(axis=0), (1 - values).sum(axis=0))
    mixing = (values * (1 - values)).sum(axis=0)
    results = []
    for at, bins, basis, n_carrying in terms:
        # Under the null hypothesis, a row's chance to be in a topic is that of the fit without this term.
        direction = design.to_effects[at]
        without = coefficients - np.outer(direction, effects[at]) / (direction @ direction)
        chances = (basis @ without).T.clip(rarest, 1 - rarest)
        ratio, fitted = likelihood_ratio(bins, chances, effects[at])
        # A slice is a mixture of topics, so it varies less than a document, which is in a topic or not.
        purity = (1 - mixing / ((chances * (1 - chances)) @ bins.sizes)).clip(10.0 ** (-2 * _DECIMALS), 1)
        scale, freedom = purity * inflation[at], (n_rarer / purity).clip(1, min(n_carrying, most_freedom))
        # The test gives way if the rows vary more than its own fit implies, or if clusters are alike.
        null, implied = ((each * (1 - each)) @ (bins.sizes * bins.values**2) for each in (chances, fitted))
        jump = lopsidedness(bins, chances)
        dispersion = overdispersion(own[at], implied, null, jump * effects[at], purity * null / freedom)
        # Corrections and other terms can put a small group below no event at all, which the ratio would take
        # for overwhelming evidence. No event at all gives twice the score statistic.
        statistic = np.minimum(ratio, 2 * effects[at] ** 2 / null) / np.maximum(scale, dispersion)
        found = conclude(effects[at], error[at], jump * scale, statistic, freedom, confidence)
        results.append([effects[at], *found])
    return np.transpose(results, (1, 2, 0))


def _jackknife_weights(design: Design, units: np.ndarray) -> np.ndarray:
    """Return rows x terms. Times a unit's residuals, it gives how the effects move without that unit."""
    weights, sizes, order = np.empty(design.basis.shape), np.bincount(units), np.argsort(units, kind="stable")
    alone, starts = sizes[units] == 1, sizes.cumsum() - sizes
    leverage = (design.basis[alone] ** 2).sum(axis=1, keepdims=True)
    weights[alone] = design.basis[alone] @ design.to_effects.T / (1 - leverage)
    for size in np.unique(sizes[sizes > 1]):
        rows = order[starts[sizes == size, None] + np.arange(size)]
        left, lengths, right = np.linalg.svd(design.basis[rows], full_matrices=False)
        weights[rows] = left * (lengths / (1 - lengths**2))[:, None] @ right @ design.to_effects.T
    return weights


def _jackknife_variance(residuals: np.ndarray, weights: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Return terms x topics, from how the effects move when one unit is left out (HC3, or CRV3)."""
    members = membership_matrix(units)
    if members.shape[0] == len(units):
        return weights.T**2 @ residuals**2
    variance = [
        ((with_values(members, own[members.indices]) @ residuals) ** 2).sum(axis=0) for own in weights.T
    ]
    return np.array(variance) * (1 - 1 / members.shape[0])


def _pooled_variance(residuals: np.ndarray, design: Design, units: np.ndarray) -> np.ndarray:
    """Return terms x topics, if all rows vary alike and so do all units (a random-intercept model).

    The two variances are those that would give the observed sums of squares, of rows and of units' totals.
    """
    members, sizes = sp.csr_array((np.ones(len(units)), (units, np.arange(len(units))))), np.bincount(units)
    totals = members @ design.basis
    lengths = (totals**2).sum(axis=1)
    both = len(units) - lengths.sum()
    between = sizes @ (sizes - 2 * lengths) + ((totals.T @ totals) ** 2).sum()
    expected = [[len(units) - len(design.terms), both], [both, between]]
    observed = [(values**2).sum(axis=0) for values in (residuals, members @ residuals)]
    variances = np.linalg.lstsq(expected, observed, rcond=_SINGULAR)[0]
    scales = [(design.to_effects**2).sum(axis=1), ((totals @ design.to_effects.T) ** 2).sum(axis=0)]
    return np.transpose(scales) @ variances
