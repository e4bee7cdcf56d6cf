"""Regressions of each topic's share on what is known about the documents."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy import stats

from hitopic._compute.arrays import divide
from hitopic._compute.significance import (
    Bins,
    conclude,
    likelihood_ratio,
    lopsidedness,
    make_bins,
    overdispersion,
)
from hitopic._compute.sparse import membership_matrix
from hitopic._tables.compared import Compared
from hitopic._tables.design import INTERCEPT, Design, build_design, parse, read_columns
from hitopic._tables.groups import group_codes
from hitopic._validation import check_confidence, require
from hitopic.tree import TopicTree

if TYPE_CHECKING:
    import pandas as pd

# Differences between shares past this decimal are rounding, which a test could find significant.
_DECIMALS = 6
# Topics are regressed a few at a time, on arrays of about this many entries.
_BLOCK_ENTRIES = 2**22
# So are differences between the weights of rows past this decimal of the largest.
_WEIGHT_DECIMALS = 9
# If every unit is one row, the variances of rows and of units cannot be told apart. Only their sum matters.
_SINGULAR = 1e-12


def topic_effects(
    model: Any,
    X: Any,
    formula: str,
    data: Any,
    *,
    level: int = 0,
    cluster: Any = None,
    sample_weight: Any = None,
    confidence: float = 0.95,
    tree: TopicTree | None = None,
    embeddings: Any = None,
) -> pd.DataFrame:
    """Estimate how each topic's share depends on other columns, by a formula such as `"party + year"`.

    For each topic, this regresses a 0/1 variable (whether a document is assigned to the topic) on the
    formula. As in `topic_shares`, the counts are corrected for very short rows, the model is treated as
    fixed, and rows that have no topic are left out. The standard errors are robust to unequal variances. This
    function needs the `stats` extra.

    Parameters
    ----------
    model : fitted estimator, pipeline or search
    X : array-like, sparse or sequence of str
        What `model.transform` takes.
    formula : str
        The right-hand side, in the language of `formulaic`: `"party * year"`, `"party + bs(year, df=4)"`,
        or `"C(party, Treatment('Republican'))"` to choose the reference. It is run as Python code.
    data : table or dict of columns
        A row for each row of `X`, by position. Text and periods are categories, of which the first is
        the reference.
    level : int, default=0
        The level of the topics; 0 means the roots and -1 the leaves.
    cluster : str or array-like of shape (n_samples,), optional
        The speech, author or other unit of each row, or the column of `data` that contains it. The standard
        errors then allow for similar rows within a unit.
    sample_weight : array-like of shape (n_samples,), optional
        As for `topic_shares`.
    confidence : float, default=0.95
        The confidence level of the intervals.
    tree : TopicTree, optional
        As for `topic_shares`.
    embeddings : array-like of shape (n_samples, n_dimensions), optional
        As for `topic_shares`.

    Returns
    -------
    pandas.DataFrame
        One row for each topic and each term except the intercept: `topic`, `label`, `term`, `effect`, `low`,
        `high`, `p_value` and `q_value`. An effect of 0.03 is three percentage points. `q_value` is Benjamini
        and Hochberg's false discovery rate among the topics, for that term. `reference` is the category that
        the term is compared with. If the term interacts with other columns, `at` gives the values of those
        columns at which the effect is measured: the mean of a numeric column, or the reference category.

    Examples
    --------
    >>> import hitopic
    >>> X = [[3, 2, 1, 0, 0, 0]] * 12 + [[0, 0, 0, 3, 2, 1]] * 8  # The word counts of 20 documents.
    >>> model = hitopic.APHTM(2, random_state=0).fit(X)
    >>> table = hitopic.topic_effects(model, X, "job", {"job": ["vet"] * 10 + ["clerk"] * 10})
    >>> table[["topic", "term", "effect"]].round(2).to_numpy().tolist()
    [['0', 'job[T.vet]', 0.8], ['1', 'job[T.vet]', -0.8]]
    """
    pandas = require("pandas", extra="pandas")
    confidence, columns = check_confidence(confidence), read_columns(data)
    parsed, table = parse(formula, columns)
    if isinstance(cluster, str):
        if cluster not in columns:
            raise ValueError(f"cluster={cluster!r} is not among the columns of data, {list(columns)!r:.200}.")
        cluster = columns[cluster]
    beside = {f"data[{name!r}]": columns[name] for name in table}
    compared = Compared(
        model, X, level, tree, embeddings, cluster=cluster, sample_weight=sample_weight, **beside
    )
    weights = compared.row_weights(sample_weight)
    rows = compared.counted[weights[compared.counted] > 0]
    design = build_design(parsed, table.iloc[compared.rows_of_X("data", len(table))[rows]])
    # Weighted least squares is the plain kind on rows that are scaled by the roots of their weights.
    roots = np.sqrt(weights[rows, None])
    basis, triangle = np.linalg.qr(roots * design.basis)
    design = design._replace(basis=basis, to_effects=design.to_effects @ np.linalg.inv(triangle))
    units = _units(design, compared, rows, cluster)
    terms = [_term(at, roots, design, units) for at, name in enumerate(design.terms) if name != INTERCEPT]
    tally, n_topics = compared.tally(), len(compared.ids)
    blocks = np.array_split(np.arange(n_topics), min(n_topics, n_topics * len(rows) // _BLOCK_ENTRIES + 1))
    effect, low, high, p_value = np.hstack(
        [_regress(tally.values(rows, topics), roots, design, units, terms, confidence) for topics in blocks]
    )
    return pandas.DataFrame(
        {
            "topic": np.repeat(compared.ids, len(terms)).tolist(),
            "label": [label for label in compared.labels for _ in terms],
            "term": [design.terms[term.at] for term in terms] * len(compared.ids),
            "effect": effect.ravel(),
            "low": low.ravel(),
            "high": high.ravel(),
            "p_value": p_value.ravel(),
            "q_value": stats.false_discovery_control(p_value, axis=0).ravel(),
            "reference": [design.reference[term.at] for term in terms] * len(compared.ids),
            "at": [design.at[term.at] for term in terms] * len(compared.ids),
        }
    )


def _units(design: Design, compared: Compared, rows: np.ndarray, cluster: Any) -> np.ndarray:
    """Return the number of each row's independent unit, which is its cluster or the row itself."""
    if cluster is None:
        units = np.arange(len(rows))
        design.check_support(units, rows.tolist(), "row")
        return units
    codes, names = group_codes(cluster, "cluster")
    used, units = np.unique(codes[compared.rows_of_X("cluster", len(codes))[rows]], return_inverse=True)
    design.check_support(units, names[used].tolist(), "the cluster")
    return units


class _Term(NamedTuple):
    """An effect is a weighted sum of the rows. `bins` holds those weights, and `basis` each bin's mean row.

    `n_units` is the effective number of rows or clusters that carry the weight (Kish's formula).
    """

    at: int
    bins: Bins
    basis: np.ndarray
    n_units: float


def _term(at: int, roots: np.ndarray, design: Design, units: np.ndarray) -> _Term:
    weights = roots[:, 0] * (design.basis @ design.to_effects[at])
    bins = make_bins(np.round(weights / np.abs(weights).max(), _WEIGHT_DECIMALS) * np.abs(weights).max())
    basis = membership_matrix(bins.of_row) @ (design.basis / roots) / bins.sizes[:, None]
    loads = np.bincount(units, weights**2)
    return _Term(at, bins, basis, loads.sum() ** 2 / (loads @ loads))


def _regress(
    values: np.ndarray,
    roots: np.ndarray,
    design: Design,
    units: np.ndarray,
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
    own, pooled = _jackknife_variance(residuals, design, units), _pooled_variance(residuals, design, units)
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


def _jackknife_variance(residuals: np.ndarray, design: Design, units: np.ndarray) -> np.ndarray:
    """Return terms x topics, from how the effects move when one unit is left out (HC3, or CRV3)."""
    weights, sizes = design.basis @ design.to_effects.T, np.bincount(units)
    alone = sizes[units] == 1
    leverage = (design.basis[alone] ** 2).sum(axis=1, keepdims=True)
    variance = (weights[alone] / (1 - leverage)).T ** 2 @ residuals[alone] ** 2
    if alone.all():
        return variance
    for rows in np.split(np.argsort(units), np.cumsum(sizes)[:-1]):
        if len(rows) > 1:
            left, lengths, right = np.linalg.svd(design.basis[rows], full_matrices=False)
            to_moves = design.to_effects @ right.T * (lengths / (1 - lengths**2))
            variance += (to_moves @ (left.T @ residuals[rows])) ** 2
    return variance * (1 - 1 / len(sizes))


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
