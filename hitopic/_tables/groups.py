"""The groups of rows that a table compares."""

from __future__ import annotations

from collections.abc import Mapping
from collections.abc import Set as AbstractSet
from typing import TYPE_CHECKING, Any

import numpy as np

from hitopic._inputs.columns import single_column
from hitopic._inputs.groups import read_labels
from hitopic._inputs.order import value_order
from hitopic._inputs.periods import CALENDAR_UNITS, every_period
from hitopic._validation import require

if TYPE_CHECKING:
    import pandas as pd


def group_codes(groups: Any) -> tuple[np.ndarray, pd.Index]:
    """Return the number of each row's group, and the groups in order."""
    pandas = require("pandas", extra="pandas")
    values = _as_series(groups).infer_objects()
    missing = np.flatnonzero(values.isna())
    if len(missing):
        raise ValueError(
            f"groups is missing for {len(missing)} row(s), first at position {missing[0]}. "
            "Drop those rows, or give them a group of their own with fillna."
        )
    if isinstance(values.dtype, pandas.CategoricalDtype):
        if not values.cat.ordered:
            categories = values.cat.categories
            values = values.cat.reorder_categories(categories[value_order(list(categories))])
        every = pandas.CategoricalIndex(values.cat.categories, dtype=values.dtype)
        return values.cat.codes.to_numpy(dtype=np.intp), every
    if isinstance(values.dtype, pandas.PeriodDtype) and len(values):
        every = pandas.PeriodIndex(every_period("groups", values.min(), values.max()))
        return every.get_indexer(values), every
    try:
        codes, names = values.factorize(sort=True)
    except TypeError as error:
        raise ValueError(f"groups must hold values of one kind, such as names or years ({error}).") from error
    order = value_order(list(names))
    return np.argsort(order)[codes], names[order]


def _as_series(groups: Any) -> pd.Series:
    pandas = require("pandas", extra="pandas")
    column = single_column("groups", groups)
    is_list = pandas.api.types.is_list_like(column) and not isinstance(column, Mapping | AbstractSet)
    if not is_list or getattr(column, "ndim", 1) != 1:
        raise ValueError(
            f"groups must hold one value for each row of X, such as a column of a table; got {groups!r:.80}."
        )
    if isinstance(column, np.ndarray) and column.dtype.kind == "M":
        unit = CALENDAR_UNITS.get(np.datetime_data(column.dtype)[0])
        column = pandas.DatetimeIndex(column).to_period(unit) if unit else column
    if isinstance(column, pandas.Index):
        return pandas.Series(column.to_flat_index())
    if isinstance(column, np.ndarray | pandas.Series | pandas.api.extensions.ExtensionArray):
        return pandas.Series(column)
    values, categories, is_ordered = read_labels("groups", column)
    return pandas.Series(values if categories is None else pandas.Categorical(values, categories, is_ordered))
