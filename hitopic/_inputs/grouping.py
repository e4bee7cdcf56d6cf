"""The groups of rows that a table compares."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from collections.abc import Set as AbstractSet
from typing import TYPE_CHECKING, Any

import numpy as np

from hitopic._inputs.columns import row_index, single_column, table_columns
from hitopic._inputs.groups import read_labels
from hitopic._inputs.order import check_binned, label_order
from hitopic._inputs.periods import CALENDAR_UNITS, every_period
from hitopic._validation import require

if TYPE_CHECKING:
    import pandas as pd

# Empty periods multiply the groups of the other columns. More than this come from a wrong column.
_MOST_GROUPS = 1_000_000
# A group's name with more words than this is a document.
_MOST_WORDS = 15


class Groups:
    """The argument `groups`: one column, or several whose combinations are the groups.

    Attributes
    ----------
    codes : ndarray of int
        The number of each row's group.
    names : pandas.Index
        The groups in order; a MultiIndex if there are several columns.
    given : dict
        The columns as they came, by the names that messages use.
    """

    def __init__(self, groups: Any) -> None:
        pandas = require("pandas", extra="pandas")
        if isinstance(groups, list | tuple) and groups and all(row_index(g) is not None for g in groups):
            names = [getattr(column, "name", None) for column in groups]
            is_named = None not in names and len(set(names)) == len(names)
            groups = dict(zip(names if is_named else range(len(names)), groups, strict=True))
        is_table = isinstance(groups, Mapping) and all(map(pandas.api.types.is_list_like, groups.values()))
        columns = groups if is_table else table_columns("groups", groups)
        if not columns or len(columns) == 1:
            self.given = {"groups": next(iter(columns.values())) if columns else groups}
            self.codes, self.names = _group_column(self.given["groups"], "groups")
            self._columns: list[Any] = []
            return
        self.given, self._columns = {f"groups[{name!r}]": data for name, data in columns.items()}, [*columns]
        codes, levels = zip(*(_group_column(data, name) for name, data in self.given.items()), strict=True)
        if len({len(column) for column in codes}) > 1:
            raise ValueError(f"The columns of groups must be of one length; got {[len(c) for c in codes]}.")
        self.codes, self.names = _combinations(codes, levels)

    def members(self, items: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
        """Return the `items` of each group. Each has the group of its row in `rows`."""
        sizes = np.bincount(self.codes[rows], minlength=len(self.names))
        return np.split(items[np.argsort(self.codes[rows], kind="stable")], np.cumsum(sizes)[:-1])

    def table(self, ids: list[str], labels: list[str], **values: Any) -> pd.DataFrame:
        """Return a row for each group and topic. Several group columns follow as columns of their own."""
        names, n_groups = self.names.repeat(len(ids)), len(self.names)
        table = {"group": names.to_flat_index(), "topic": ids * n_groups, "label": labels * n_groups} | values
        for at, name in enumerate(self._columns):
            while name in table:
                name = f"group_{name}"
            table[name] = names.get_level_values(at)
        return require("pandas", extra="pandas").DataFrame(table)


def _combinations(codes: Sequence[np.ndarray], levels: Sequence[pd.Index]) -> tuple[np.ndarray, pd.Index]:
    """Return the combinations that occur, each with every period or ordered category."""
    pandas = require("pandas", extra="pandas")
    rows = pandas.DataFrame(dict(enumerate(codes)))
    is_whole = [isinstance(level, pandas.PeriodIndex) or getattr(level, "ordered", False) for level in levels]
    every = rows.assign(**{"": 0}).drop(columns=np.flatnonzero(is_whole)).drop_duplicates()
    for at in np.flatnonzero(is_whole).tolist():
        if len(every) * len(levels[at]) > _MOST_GROUPS:
            raise ValueError(
                f"groups makes over {_MOST_GROUPS:,} groups. Use fewer columns or longer periods."
            )
        every = every.merge(pandas.DataFrame({at: range(len(levels[at]))}), how="cross")
    order = pandas.MultiIndex.from_frame(every[rows.columns]).sort_values()
    names = [level[order.get_level_values(at)] for at, level in enumerate(levels)]
    return order.get_indexer(pandas.MultiIndex.from_frame(rows)), pandas.MultiIndex.from_arrays(names)


def _group_column(groups: Any, name: str) -> tuple[np.ndarray, pd.Index]:
    """Return `ordered_codes`, but refuse timestamps and documents, which make a group of every row."""
    codes, names = ordered_codes(groups, name)
    if not hasattr(names, "categories"):
        check_binned(name, names, len(codes))
    if len(names) > max(2, len(codes) / 2) and np.median([str(n).count(" ") for n in names]) >= _MOST_WORDS:
        raise ValueError(f"{name} holds long texts, such as {names[0]!r:.80}. Pass the texts first, as X.")
    return codes, names


def ordered_codes(groups: Any, name: str) -> tuple[np.ndarray, pd.Index]:
    """Return `group_codes`, with text in the order of the numbers or dates that it spells."""
    codes, names = group_codes(groups, name)
    if getattr(names, "ordered", False):
        return codes, names
    order = label_order(name, list(names))
    names = names[order].reorder_categories(names[order]) if hasattr(names, "categories") else names[order]
    return np.argsort(order)[codes], names


def group_codes(groups: Any, name: str) -> tuple[np.ndarray, pd.Index]:
    """Return the number of each row's group in one column, and the groups."""
    pandas = require("pandas", extra="pandas")
    values = as_series(groups, name).infer_objects()
    missing = np.flatnonzero(values.isna())
    if len(missing):
        raise ValueError(
            f"{name} is missing for {len(missing)} row(s), first at position {missing[0]}. "
            "Drop those rows, or give them a group of their own with fillna."
        )
    if isinstance(values.dtype, pandas.CategoricalDtype):
        every = pandas.CategoricalIndex(values.cat.categories, dtype=values.dtype)
        return values.cat.codes.to_numpy(dtype=np.intp), every
    if isinstance(values.dtype, pandas.PeriodDtype) and len(values):
        every = pandas.PeriodIndex(every_period(name, values.min(), values.max()))
        return every.get_indexer(values), every
    try:
        return values.factorize(sort=True)
    except TypeError as error:
        raise ValueError(f"{name} must hold values of one kind, such as names or years ({error}).") from error


def as_series(groups: Any, name: str) -> pd.Series:
    pandas = require("pandas", extra="pandas")
    column = single_column(name, groups)
    is_list = pandas.api.types.is_list_like(column) and not isinstance(column, Mapping | AbstractSet)
    if not is_list or getattr(column, "ndim", 1) != 1:
        raise ValueError(
            f"{name} must hold one value for each row of X, such as a column of a table; got {groups!r:.80}."
        )
    if isinstance(column, np.ndarray) and column.dtype.kind == "M":
        unit = CALENDAR_UNITS.get(np.datetime_data(column.dtype)[0])
        column = pandas.DatetimeIndex(column).to_period(unit) if unit else column
    if isinstance(column, np.ndarray | pandas.Series | pandas.Index | pandas.api.extensions.ExtensionArray):
        column = pandas.Series(column.to_flat_index() if isinstance(column, pandas.Index) else column)
        if not isinstance(column.dtype, pandas.ArrowDtype):
            return column
    values, categories, is_ordered = read_labels(name, column)
    return pandas.Series(values if categories is None else pandas.Categorical(values, categories, is_ordered))
