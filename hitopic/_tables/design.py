"""A formula and a table, as the checked design matrix of a regression."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import scipy.linalg

from hitopic._inputs.columns import table_columns
from hitopic._inputs.grouping import as_series, ordered_codes
from hitopic._inputs.order import as_dates
from hitopic._tables.formula import factor_columns, read_formula
from hitopic._validation import require

if TYPE_CHECKING:
    import pandas as pd

# The design is dense, and a regression's time grows as the square of its terms.
_MOST_TERMS = 500
# A unit column whose distance from the span of the others is below this is one of their sums.
_COLLINEAR = 1e-9
# A leverage within this of 1 is 1.
_ROUNDING = 1e-7
INTERCEPT = "Intercept"


class Design(NamedTuple):
    """Rows x terms as an orthonormal basis, in which even `year + I(year**2)` is well conditioned.

    The terms' effects are `to_effects` times the coefficients of `basis`. For each term, `reference` names
    the categories that it is compared with, and `at` the values of the columns that it interacts with.
    """

    terms: list[str]
    basis: np.ndarray
    to_effects: np.ndarray
    reference: list[str]
    at: list[str]

    def check_support(self, units: np.ndarray, names: Any, what: str) -> None:
        """Refuse a term that rests on one row or cluster, since nothing then says how much it varies."""
        for unit in np.flatnonzero(np.bincount(units, (self.basis**2).sum(axis=1)) > 1 - _ROUNDING):
            _, lengths, directions = np.linalg.svd(self.basis[units == unit], full_matrices=False)
            if lengths[0] > 1 - _ROUNDING:
                reliance = np.abs(self.to_effects @ directions[0]) / np.linalg.norm(self.to_effects, axis=1)
                reliance[np.array(self.terms) == INTERCEPT] = 0
                raise ValueError(
                    f"The term {self.terms[reliance.argmax()]!r} rests on {what} {names[unit]!r} alone, "
                    "so its error cannot be estimated. Join rare categories, drop their rows, or leave the "
                    "term out."
                )


def read_columns(data: Any) -> dict[Any, Any]:
    columns = dict(data) if isinstance(data, Mapping) else table_columns("data", data)
    if not columns:
        raise ValueError(f"data must be a table or a dict of columns; got {data!r:.80}.")
    return columns


def parse(formula: Any, columns: dict[Any, Any]) -> tuple[Any, pd.DataFrame]:
    """Return the parsed formula, and the columns that it names as a table in which none is missing."""
    pandas, parsed = require("pandas", extra="pandas"), read_formula(formula)
    named = {name for term in parsed for factor in term.factors for name in factor_columns(factor)}
    used = [name for name in columns if name in named]
    if not used:
        raise ValueError(f"formula {formula!r} names none of the columns of data, {list(columns)!r:.200}.")
    series = {name: as_series(columns[name], f"data[{name!r}]").infer_objects() for name in used}
    if len({len(values) for values in series.values()}) > 1:
        raise ValueError(f"The columns of data must be of one length; got {[*map(len, series.values())]}.")
    for name, values in series.items():
        if len(gaps := np.flatnonzero(values.isna())):
            raise ValueError(
                f"data[{name!r}] is missing for {len(gaps)} row(s), first at position {gaps[0]}. "
                "Drop those rows from X and data, or fill them."
            )
    return parsed, pandas.DataFrame({name: values.reset_index(drop=True) for name, values in series.items()})


def build_design(parsed: Any, table: pd.DataFrame) -> Design:
    formulaic = require("formulaic", extra="stats")
    factors = {factor: factor_columns(factor) for term in parsed for factor in term.factors}
    variables = {
        name: _as_variable(values, [factor.expr for factor in factors if name in factors[factor]])
        for name, values in table.reset_index(drop=True).items()
    }
    try:
        matrix = _evaluate(parsed, variables, output="sparse", na_action="raise")
    except (formulaic.errors.FormulaicError, ValueError) as error:
        raise ValueError(f"formula cannot be evaluated on data: {error}") from error
    terms = list(matrix.model_spec.column_names)
    if len(terms) > min(_MOST_TERMS, len(table) - 1) or not set(terms) - {INTERCEPT}:
        raise ValueError(
            f"formula gives {len(terms):,} term(s) for {len(table):,} rows with known words. It needs a "
            f"column that varies, fewer terms than rows, and at most {_MOST_TERMS}. Text gives a term for "
            "each of its values."
        )
    dense = matrix.toarray().astype(np.float64)
    if not (is_finite := np.isfinite(dense).all(axis=0)).all():
        raise ValueError(f"The term {terms[is_finite.argmin()]!r} of formula is infinite for some rows.")
    basis, triangle = np.linalg.qr(dense)
    if (is_spanned := np.abs(triangle.diagonal()) <= _COLLINEAR * np.linalg.norm(dense, axis=0)).any():
        raise ValueError(
            f"The term {terms[is_spanned.argmax()]!r} of formula follows from those before it, as a party "
            "does from its speakers, so their effects cannot be told apart. Leave one of them out."
        )
    inverse, spec = scipy.linalg.solve_triangular(triangle, np.eye(len(terms))), matrix.model_spec
    centring, centres = _centring(spec, variables, basis, inverse)
    return Design(terms, basis, np.linalg.solve(centring, inverse), *_describe(spec, centres))


def _evaluate(formula: Any, variables: dict[str, Any], **options: Any) -> Any:
    """Return the model matrix. The columns go in as context, since a table would strip their marks."""
    rows = require("pandas", extra="pandas").DataFrame(index=next(iter(variables.values())).index)
    return formula.get_model_matrix(rows, context={**variables, "Q": variables.__getitem__}, **options)


def _centring(
    spec: Any, variables: dict[str, Any], basis: np.ndarray, inverse: np.ndarray
) -> tuple[np.ndarray, dict[Any, str]]:
    """Return the map from the design to one in which the numbers that interact are 0 at their means.

    A party's effect in `party * year` is then the one in the mean year, and not in the year 0. The second
    result says, for each such factor, where the other effects are taken.
    """
    centring, centres = np.eye(len(inverse)), {}
    interacting = {factor for term in spec.terms if len(term.factors) > 1 for factor in term.factors}
    for factor in sorted(interacting - set(spec.factor_contrasts)):
        names = sorted(factor_columns(factor) & set(variables))
        means = {name: variables[name].mean() for name in names if variables[name].dtype.kind in "if"}
        alike = {f for f in spec.factors - set(spec.factor_contrasts) if factor_columns(f) & set(names)}
        moved = spec.subset([term for term in spec.terms if alike & set(term.factors)])
        held = variables | {name: 0 * variables[name] + mean for name, mean in means.items()}
        at_means = _evaluate(moved, held, na_action="ignore").toarray().astype(np.float64)
        inside, columns = basis.T @ at_means, spec.get_column_indices(moved.column_names)
        # If the formula lacks a lower term, as `party:year` does, centring would change the model.
        outside = np.linalg.norm(at_means - basis @ inside, axis=0)
        centres[factor] = f"{factor} = 0"
        if means and (outside <= _ROUNDING * np.linalg.norm(at_means, axis=0)).all():
            to_means = np.eye(len(inverse))
            to_means[:, columns] = inverse @ inside
            centring[:, columns] -= to_means @ centring[:, columns]
            centres[factor] = ", ".join(f"{name} = {mean:.6g}" for name, mean in means.items())
    return centring, centres


def _describe(spec: Any, centres: dict[Any, str]) -> tuple[list[str], list[str]]:
    """Return `Design.reference` and `Design.at`."""
    bases = {
        factor: state.contrasts.get_coefficient_row_names(state.levels)[0]
        for factor, state in spec.factor_contrasts.items()
    }
    places = centres | {factor: f"{factor} = {base}" for factor, base in bases.items()}
    reference, at = [], []
    for term, columns in spec.term_indices.items():
        own = set(term.factors)
        others = sorted({f for other in spec.terms if own < set(other.factors) for f in other.factors} - own)
        for name in (spec.column_names[column] for column in columns):
            reference.append(", ".join(str(bases[f]) for f in term.factors if f"{f.expr}[T." in name))
            at.append(", ".join(dict.fromkeys(places[factor] for factor in others)))
    return reference, at


def _as_variable(values: pd.Series, uses: list[str]) -> Any:
    """Return numbers or categories for a column that the factors `uses` read."""
    pandas, formulaic = require("pandas", extra="pandas"), require("formulaic", extra="stats")
    name, kind = f"data[{values.name!r}]", pandas.api.types.infer_dtype(values)
    if kind in ("datetime64", "datetime", "date", "timedelta64", "timedelta"):
        raise ValueError(
            f"{name} holds dates or times. Give the formula a number, such as dates.dt.year, "
            'or periods, such as dates.dt.to_period("M").'
        )
    if kind == "boolean":
        # It is a category as a term, and stays a boolean for `&` and `~`.
        return formulaic.FactorValues(values.astype(bool), kind="categorical", spans_intercept=True)
    if kind not in ("integer", "floating", "mixed-integer-float", "decimal"):
        codes, names = ordered_codes(values, name)
        is_period = isinstance(names, pandas.PeriodIndex)
        is_ordered = is_period or getattr(names, "ordered", False)
        levels = pandas.Categorical.from_codes(codes, list(names.astype(str) if is_period else names))
        return pandas.Series(pandas.Categorical(levels.remove_unused_categories(), ordered=is_ordered))
    is_slope = not all(use.startswith("C(") or re.search("[<>%]|//|==", use) for use in uses)
    if is_slope and len({getattr(value, "year", 0) for value in as_dates(values.unique())}) > 1:
        raise ValueError(
            f"{name} holds dates written as numbers, such as {values[0]}, which jump at each new year. "
            f"Write C({values.name}) for a level each, or give the formula a count of months or days."
        )
    # Products of integers overflow. Integers are kept for C(), which names its terms by them.
    is_label = {use[:2] for use in uses if use != values.name} == {"C("}
    return values.astype(np.int64 if kind == "integer" and is_label else np.float64)
