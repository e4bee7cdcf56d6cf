"""A column of metadata as the page holds it: its distinct values, and the groups that filter and chart it."""

from __future__ import annotations

import re
from contextlib import suppress
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from hitopic._inputs.numbers import number_ranges
from hitopic._inputs.order import is_series, label_order
from hitopic._inputs.periods import every_period, stray_dates
from hitopic._inputs.texts import as_string
from hitopic._validation import require

if TYPE_CHECKING:
    import pandas as pd

# A column with more different texts than this is free text, such as a title. So is one with more than a
# few, if most of them occur once.
_MOST_GROUPS, _FEW_GROUPS = 2000, 30
# More different numbers than this are put into about `_N_RANGES` ranges.
_MOST_NUMBERS, _N_RANGES = 12, 8
# Dates are counted by the shortest of these periods that gives no more bars than this.
_PERIODS, _MOST_PERIODS = ("D", "W", "M", "Q", "Y"), 80
_FIRST_YEAR, _LAST_YEAR = 1500, 2100
# JavaScript cannot hold a larger whole number, such as a tweet's id.
_FIRST_INEXACT = 2**53
# A name that fewer rows share may be someone's own words. The model's vocabulary has the same rule.
_FEWEST_ROWS, _RARE = 3, "(rare values)"
# Values that are longer than this on average are texts, however often they repeat.
_LONGEST_NAME = 80
# So many digits tell ranges apart, but give away nobody's phone number or salary.
_SAFE_DIGITS = 3


def encode_column(
    name: str, given: pd.Series, *, n_held: int, may_hold_text: bool, groups: list[Any] | None
) -> dict[str, Any] | None:
    """Describe a column whose first `n_held` rows can be read. `groups` are those of its table of shares.

    Row r has the value `values[codes[r]]`, or none if its code is -1. A value's group is
    `groups[groupOf[code]]`. `kind` is "number", "date", "group" or "text", and free text has no groups.
    The other rows keep only their group. Return None for free text that the page may not hold.
    """
    pandas, given = require("pandas", extra="pandas"), given.reset_index(drop=True)
    column = _typed(given)
    codes, distinct = column.factorize(sort=True)
    if not len(distinct):
        found: dict[str, Any] = {"kind": "text", "values": []}
    elif column.dtype.kind == "M":
        period = getattr(groups[0], "freq", None) if groups else None
        is_stray = distinct.isin(column[stray_dates(column.to_numpy())]) & (period is None)
        found = _dates(name, distinct, is_stray, period)
        codes, found = _as_written(given, codes, found)
    elif isinstance(column.dtype, pandas.PeriodDtype):
        found = {"kind": "group", "values": distinct.astype(str).tolist(), **_periods(name, distinct)}
    elif column.dtype.kind == "f":
        private = None if n_held == len(column) else distinct.to_numpy()[_is_private(codes, n_held)]
        found = _numbers(distinct.to_numpy(), column.dropna().to_numpy(), private, is_grouped=bool(groups))
    elif groups or len(distinct) <= min(_MOST_GROUPS, max(_FEW_GROUPS, (codes >= 0).sum() / 2)):
        if not groups and column.dtype == object:
            is_private = _is_private(codes, n_held if may_hold_text else 0)
            if not may_hold_text and (is_private.all() or np.mean([*map(len, distinct)]) > _LONGEST_NAME):
                return None
            codes, distinct = column.mask(column.isin(distinct[is_private]), _RARE).factorize(sort=True)
        found = _groups(name, column, [as_string(value) for value in distinct])
    elif may_hold_text:
        return free_text(name, column[:n_held])
    else:
        return None
    if n_held < len(column) and found["kind"] in ("number", "date"):
        codes, found = _groups_only(codes, found, n_held)
    return {"name": name, "codes": codes.tolist(), **found}


def free_text(name: str, column: pd.Series) -> dict[str, Any]:
    """Describe a column that is only shown and searched. An empty cell has no value."""
    cells = column.astype(object).where(column.notna(), "")
    codes, values = cells.map(
        lambda cell: group_label(cell) if isinstance(cell, float) else as_string(cell)
    ).factorize()
    return {
        "name": name,
        "kind": "text",
        "codes": codes.tolist(),
        "values": [value or None for value in values],
    }


def _is_private(codes: np.ndarray, n_held: int) -> np.ndarray:
    """Return for each value whether few rows have it, and none that can be read."""
    is_rare = np.bincount(codes + 1)[1:] < _FEWEST_ROWS
    return is_rare & ~np.isin(np.arange(len(is_rare)), codes[:n_held])


def _groups_only(codes: np.ndarray, found: dict[str, Any], n_held: int) -> tuple[np.ndarray, dict[str, Any]]:
    """Give each row that cannot be read a code that stands for its group, and has no value."""
    group_of = np.array(found["groupOf"], dtype=int)
    n_groups = max(len(found["groups"]), group_of.max() + 1)
    kept = np.setdiff1d(codes[:n_held], -1)
    new = np.append(np.searchsorted(kept, codes[:n_held]), len(kept) + group_of[codes[n_held:]])
    return np.where(codes < 0, -1, new), found | {
        "values": [found["values"][code] for code in kept] + [None] * n_groups,
        "groupOf": [*group_of[kept].tolist(), *range(n_groups)],
        "isCoarse": True,
    }


def _as_written(
    given: pd.Series, codes: np.ndarray, found: dict[str, Any]
) -> tuple[np.ndarray, dict[str, Any]]:
    """Show dates with the time and the zone that they came with. A column of plain days shows no time."""
    new, distinct = given.factorize(sort=given.dtype.kind == "M")
    values = [str(value) for value in distinct]
    if all(len(value) == len("2020-01-01") or value.endswith(" 00:00:00") for value in values):
        values = [value.removesuffix(" 00:00:00") for value in values]
    group_of = np.zeros(len(values), dtype=int)
    group_of[new[codes >= 0]] = np.array(found["groupOf"])[codes[codes >= 0]]
    return new, found | {"values": values, "groupOf": group_of.tolist()}


def group_label(value: Any) -> str:
    """Write a group's name. Whole numbers have no ".0", which a single missing value would give them."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def _typed(column: pd.Series) -> pd.Series:
    """Return floats, local times, periods, ordered categories, or else text."""
    pandas = require("pandas", extra="pandas")
    if isinstance(column.dtype, pandas.PeriodDtype) or getattr(column.dtype, "ordered", False):
        return column
    if column.dtype.kind == "M" and not isinstance(column.dtype, pandas.ArrowDtype):
        return column.dt.tz_localize(None)
    given = column.dropna().astype(object)
    kind = pandas.api.types.infer_dtype(given)
    if kind in ("integer", "floating", "mixed-integer-float", "decimal"):
        numbers = given.astype(float).reindex(column.index)
        if kind != "integer" or numbers.abs().max() < _FIRST_INEXACT:
            return numbers.where(np.isfinite(numbers))
    with suppress(ValueError, OverflowError):
        if kind == "period":
            return given.infer_objects().reindex(column.index)
        if kind == "string" and all(re.fullmatch(r"\d{4}-\d\d", text) for text in given):
            return pandas.to_datetime(given, format="%Y-%m").dt.to_period("M").reindex(column.index)
        is_iso = kind == "string" and all(re.match(r"\d{4}-\d\d-\d\d", text) for text in given)
        if is_iso or kind in ("datetime", "datetime64", "date"):
            local = given.astype(str).str.replace(r"(Z|[+-]\d\d:?\d\d)$", "", regex=True)
            return pandas.to_datetime(local, format="ISO8601").reindex(column.index)
    texts = [as_string(value) or None for value in given]
    return pandas.Series(texts, index=given.index, dtype=object).reindex(column.index)


def _groups(name: str, column: pd.Series, values: list[str]) -> dict[str, Any]:
    is_ordered = getattr(column.dtype, "ordered", False)
    # Among months or numbers that are written as text, the label for rare values would spoil the order.
    named = [value for value in values if value != _RARE]
    groups = named if is_ordered or not named else [named[at] for at in label_order(repr(name), named)]
    places = {group: at for at, group in enumerate(groups + [_RARE] * (len(values) - len(named)))}
    return {
        "kind": "group",
        "values": values,
        "groups": list(places),
        "groupOf": [places[value] for value in values],
        "isOrdered": is_ordered or (bool(named) and is_series(named)),
    }


def _periods(name: str, periods: pd.PeriodIndex) -> dict[str, Any]:
    groups = [str(period) for period in every_period(repr(name), periods.min(), periods.max())]
    return {"groups": groups, "groupOf": (periods.asi8 - periods.asi8.min()).tolist(), "isTime": True}


def _dates(name: str, every: pd.DatetimeIndex, is_stray: np.ndarray, period: Any) -> dict[str, Any]:
    """A stray date gets no period. It joins the rows without a date, whose group follows the last."""
    dates = every[~is_stray]
    # Dates that all start a month or a year stand for those periods.
    shortest = 4 if dates.is_year_start.all() else 2 if dates.is_month_start.all() else 0
    fitting = (p for p in _PERIODS[shortest:] if np.ptp(dates[[0, -1]].to_period(p).asi8) < _MOST_PERIODS)
    found = _periods(name, dates.to_period(period or next(fitting, "Y")))
    group_of = np.full(len(every), len(found["groups"]))
    group_of[~is_stray] = found["groupOf"]
    return found | {"kind": "date", "groupOf": group_of.tolist()}


def _numbers(
    distinct: np.ndarray, every: np.ndarray, private: np.ndarray | None, *, is_grouped: bool
) -> dict[str, Any]:
    """`private` has the values that no group may be named for. It is None if all rows can be read."""
    found = {"kind": "number", "values": distinct.tolist(), "isOrdered": True}
    if (distinct % 1 == 0).all() and distinct[0] >= _FIRST_YEAR and distinct[-1] <= _LAST_YEAR:
        years = [str(year) for year in range(int(distinct[0]), int(distinct[-1]) + 1)]
        return found | {"groups": years, "groupOf": (distinct - distinct[0]).tolist(), "isTime": True}
    is_safe = private is None or (_rounded(private) == private).all()
    if is_grouped or (is_safe and len(distinct) <= _MOST_NUMBERS):
        return found | {"groups": [*map(group_label, distinct.tolist())], "groupOf": [*range(len(distinct))]}
    # The ranges hold about equally many rows.
    ranges = number_ranges(every, _N_RANGES)
    edges = np.array([every[ranges == at].max() for at in range(max(ranges.max(), 1))])
    edges = edges if private is None else np.unique(_rounded(edges))
    used, group_of = np.unique(np.searchsorted(edges, distinct), return_inverse=True)
    if private is None:
        # Each is named by the values that it really has.
        ends = (np.unique(distinct[group_of == group][[0, -1]]) for group in range(len(used)))
        groups = [" to ".join(group_label(float(f"{end:.12g}")) for end in pair) for pair in ends]
    else:
        limits = list(map(group_label, edges.tolist()))
        between = [f"over {low} to {high}" for low, high in pairwise(limits)]
        groups = np.array([f"up to {limits[0]}", *between, f"over {limits[-1]}"])[used].tolist()
    return found | {"groups": groups, "groupOf": group_of.tolist(), "hasRanges": len(groups) < len(distinct)}


def _rounded(numbers: np.ndarray) -> np.ndarray:
    return np.array([float(f"{number:.{_SAFE_DIGITS}g}") for number in numbers])
