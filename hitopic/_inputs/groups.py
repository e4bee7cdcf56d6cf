"""Groups and metadata: a label for each row, in whatever container the labels come."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from hitopic._inputs.columns import check_row_order, column_values, is_missing, single_column, table_columns
from hitopic._inputs.order import check_binned, label_order
from hitopic._inputs.periods import every_period, is_period


class Labels(NamedTuple):
    """One column of labels, with a value for each row."""

    values: list[Any]
    # The possible labels in their order, if the column's type lists them.
    categories: list[Any] | None
    # Whether that order has a meaning, so that a category without rows is a gap.
    is_ordered: bool


def read_labels(name: str, data: Any) -> Labels:
    column = single_column(name, data)
    if isinstance(column, set | frozenset):
        raise ValueError(f"{name} must be a flat sequence of labels; got a set, which has no order.")
    if hasattr(getattr(column, "dtype", None), "pyarrow_dtype"):  # A pandas column that Arrow backs.
        column = getattr(column, "array", column).__arrow_array__()
    if "pandas." in str(getattr(column, "type", getattr(column, "dtype", ""))):  # Periods or intervals.
        column = column.to_pandas()
    values = column_values(name, column, "labels")
    dtype: Any = getattr(column, "dtype", None)
    if hasattr(dtype, "categories") and hasattr(dtype, "ordered"):  # pandas, also outside a Series.
        return Labels(values, list(dtype.categories), bool(dtype.ordered))
    series = nw.from_native(column, series_only=True, pass_through=True)
    if isinstance(series, nw.Series) and isinstance(series.dtype, nw.Enum):
        return Labels(values, list(series.dtype.categories), True)
    if getattr(getattr(column, "type", None), "ordered", False):  # An ordered dictionary of Arrow.
        whole = column.combine_chunks() if hasattr(column, "chunks") else column
        return Labels(values, whole.dictionary.to_pylist(), True)
    return Labels(values, None, False)


def read_complete(name: str, data: Any, size: int, unit: str) -> Labels:
    """Return a label for each of `size` documents or positions, as `unit` calls them."""
    labels = read_labels(repr(name), data)
    if len(labels.values) != size:
        raise ValueError(f"{name!r} has {len(labels.values)} labels for {size} {unit}.")
    gaps = np.flatnonzero([is_missing(value) for value in labels.values])
    if len(gaps):
        raise ValueError(
            f"{name!r} is missing for {len(gaps)} of {size} {unit}, first at position {gaps[0]}. "
            'Drop those, or give them a label such as "unknown".'
        )
    return labels


def read_metadata(metadata: Any, counts: Any, n_documents: int) -> dict[str, Labels]:
    """Return each column of a table or a dict, which has one row for each row of `counts`."""
    columns = metadata if isinstance(metadata, Mapping) else table_columns("metadata", metadata)
    if not columns or len(set(map(str, columns))) < len(columns):
        raise ValueError(
            "metadata must be a DataFrame or a dict with one or more differently named columns, "
            'as in {"author": authors, "month": months}.'
        )
    check_row_order({"counts": counts, **{f"metadata[{name!r}]": data for name, data in columns.items()}})
    return {str(name): read_complete(name, data, n_documents, "documents") for name, data in columns.items()}


def distinct_labels(name: str, labels: Labels) -> list[Any]:
    """Return a column's labels in order, with any empty periods or ordered categories."""
    try:
        used = set(labels.values)
        if labels.categories is not None:
            bins = [label for label in labels.categories if labels.is_ordered or label in used]
        else:
            bins = sorted(used)
    except TypeError as error:
        raise ValueError(f"The labels of {name!r} must be of one kind that can be sorted: {error}") from error
    if labels.categories is None and is_period(bins[0]):
        if hasattr(bins[0], "freq") and (n_units := bins[0].freq.n) != 1:
            raise ValueError(
                f"The periods of {name!r} span {n_units} units and can overlap. Bin by pandas.cut."
            )
        return every_period(repr(name), bins[0], bins[-1])
    if labels.categories is None:
        check_binned(repr(name), bins, len(labels.values))
    return bins if labels.is_ordered else [bins[at] for at in label_order(repr(name), bins)]


def short_groups(groups: list[Any]) -> list[Any]:
    """Return combinations as they are shown: without the parts that all share, and the rest as one text.

    So the rows of one party, taken from a table by party and year, have plain years.
    """
    if not all(isinstance(group, tuple) for group in groups) or len(set(map(len, groups))) != 1:
        return groups
    columns = list(zip(*groups, strict=True))
    varying = [column for column in columns if len(set(column)) > 1] or columns
    if len(varying) == 1:
        return list(varying[0])
    return [" / ".join(map(str, parts)) for parts in zip(*varying, strict=True)]
