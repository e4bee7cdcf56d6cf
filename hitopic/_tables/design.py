"""A formula and a table, as the checked design matrix of a regression."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import scipy.linalg

from hitopic._inputs.columns import table_columns
from hitopic._tables.groups import as_series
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

    The terms' effects are `to_effects` times the coefficients of `basis`.
    """

    terms: list[str]
    basis: np.ndarray
    to_effects: np.ndarray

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
    formulaic, pandas = require("formulaic", extra="stats"), require("pandas", extra="pandas")
    if not isinstance(formula, str) or formula.partition("~")[0].strip() not in ("", formula.strip()):
        raise ValueError(f'formula must be a right-hand side, such as "party + year"; got {formula!r}.')
    try:
        parsed = formulaic.Formula(formula.strip().removeprefix("~"))
    except (formulaic.errors.FormulaicError, SyntaxError) as error:
        raise ValueError(f"formula {formula!r} cannot be read: {error}") from error
    # The parser's own list misses the columns inside bs() and Q().
    used = [name for name in columns if re.search(rf"(?<!\w){re.escape(str(name))}(?!\w)", formula)]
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
    table = table.reset_index(drop=True).apply(_as_variable)
    try:
        matrix = parsed.get_model_matrix(table, context={}, output="sparse", na_action="raise")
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
    return Design(terms, basis, scipy.linalg.solve_triangular(triangle, np.eye(len(terms))))


def _as_variable(values: pd.Series) -> pd.Series:
    """Return numbers or categories. Periods are categories; a date has no unit, so it is refused."""
    pandas = require("pandas", extra="pandas")
    kind = pandas.api.types.infer_dtype(values)
    if kind in ("datetime64", "datetime", "date", "timedelta64", "timedelta"):
        raise ValueError(
            f"data[{values.name!r}] holds dates or times. Give the formula a number, such as dates.dt.year, "
            'or periods, such as dates.dt.to_period("M").'
        )
    if kind in ("integer", "floating", "mixed-integer-float", "decimal"):
        return values.astype(np.int64 if kind == "integer" else np.float64)
    return values.astype("category").cat.remove_unused_categories()
