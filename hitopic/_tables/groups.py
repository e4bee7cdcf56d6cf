"""The groups of rows that a table compares."""

from __future__ import annotations

from collections.abc import Mapping
from collections.abc import Set as AbstractSet
from typing import TYPE_CHECKING, Any

import numpy as np

from hitopic._inputs.periods import CALENDAR_UNITS, every_period
from hitopic._validation import require

if TYPE_CHECKING:
    import pandas as pd


def group_codes(groups: Any) -> tuple[np.ndarray, pd.Index]:
    """Return the number of each row's group, and the groups in order."""
    pandas = require("pandas", extra="pandas")
    is_list = pandas.api.types.is_list_like(groups) and not isinstance(groups, Mapping | AbstractSet)
    if not is_list or getattr(groups, "ndim", 1) != 1:
        raise ValueError(
            f"groups must hold one value for each row of X, such as a column of a table; got {groups!r:.80}."
        )
    if isinstance(groups, np.ndarray) and groups.dtype.kind == "M":
        unit = CALENDAR_UNITS.get(np.datetime_data(groups.dtype)[0])
        groups = pandas.DatetimeIndex(groups).to_period(unit) if unit else groups
    values = pandas.Series(groups.to_flat_index() if isinstance(groups, pandas.Index) else groups)
    values = values.infer_objects()
    missing = np.flatnonzero(values.isna())
    if len(missing):
        raise ValueError(
            f"groups is missing for {len(missing)} row(s), first at position {missing[0]}. "
            "Drop those rows, or give them a group of their own with fillna."
        )
    if isinstance(values.dtype, pandas.CategoricalDtype):
        every = pandas.CategoricalIndex(values.cat.categories, dtype=values.dtype)
        return values.cat.codes.to_numpy(dtype=np.intp), every
    if isinstance(values.dtype, pandas.PeriodDtype) and len(values):
        every = pandas.PeriodIndex(every_period("groups", values.min(), values.max()))
        return every.get_indexer(values), every
    try:
        return values.factorize(sort=True)
    except TypeError as error:
        raise ValueError(f"groups must hold values of one kind, such as names or years ({error}).") from error
