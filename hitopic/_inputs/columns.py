"""Columns and tables of any library: pandas, polars, Arrow, NumPy or plain Python."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.exceptions import DuplicateError


class CellError(ValueError):
    """A cell of a column cannot be read. The caller knows where it is, and what the user can do.

    `choices` are the ways to read it, if it could mean several things; and None if it is simply wrong.
    """

    def __init__(self, cell: str, problem: str, choices: tuple[str, ...] | None = None) -> None:
        super().__init__(f"{cell!r:.60} {problem}")
        self.cell, self.choices = cell, choices


def table_columns(name: str, data: Any) -> dict[Any, Any] | None:
    """Return the columns of a data frame by name, each in its own library's type; None for other data."""
    try:
        table = nw.from_native(data, pass_through=True)
    except DuplicateError as error:
        raise ValueError(f"{name} must have differently named columns. {error}") from error
    if hasattr(data, "column_names"):  # An Arrow table or record batch.
        return {column: _arrow_column(data, column) for column in data.column_names}
    if isinstance(table, nw.LazyFrame):
        table = table.collect()
    return {c.name: c.to_native() for c in table.iter_columns()} if isinstance(table, nw.DataFrame) else None


def _arrow_column(table: Any, name: str) -> Any:
    """Arrow stores pandas periods as integers, and only the table's schema may say what they are."""
    is_period = hasattr(table, "schema") and b"pandas.period" in (table.field(name).metadata or {}).values()
    return table.select([name]).to_pandas()[name].array if is_period else table[name]


def table_shape(data: Any) -> tuple[int, int] | None:
    """Return the numbers of rows and columns of a data frame, and None for other data."""
    return data.shape if hasattr(data, "columns") and len(getattr(data, "shape", ())) == 2 else None


def count_rows(data: Any) -> int | None:
    """Return the length of an array, a sparse matrix or a collection; None if it has none."""
    if shape := getattr(data, "shape", None):
        return shape[0]
    return len(data) if hasattr(data, "__len__") else None


def column_names(data: Any) -> Any:
    """Return the header of a data frame, and None for other data."""
    return data.column_names if nw.dependencies.is_pyarrow_table(data) else getattr(data, "columns", None)


def rereadable(data: Any) -> Any:
    """Return an iterator as a list and a lazy table as a table, so that either is computed once."""
    if isinstance(data, Iterator):
        return list(data)
    return data.collect() if nw.dependencies.is_polars_lazyframe(data) else data


def single_column(name: str, data: Any) -> Any:
    """Return the only column of a table or of a 2-D array. Anything else is returned as it is."""
    columns = table_columns(name, data)
    if columns is None:
        return data[:, 0] if isinstance(data, np.ndarray) and data.shape[1:] == (1,) else data
    if len(columns) != 1:
        raise ValueError(
            f"{name} must be one column, but is a table with the columns {list(columns)!r:.200}. "
            'Pass the column that you mean, as in table["name"].'
        )
    return next(iter(columns.values()))


def column_values(name: str, data: Any, what: str) -> list[Any]:
    """Return the items of one column by position. `what` names them in a message, as "texts" does."""
    column = single_column(name, data)
    if isinstance(column, Mapping):
        raise ValueError(
            f"{name} must be a flat sequence of {what}; got a {type(column).__name__}, which would be read "
            "by its keys. Pass its values(), or the entry that you mean."
        )
    if isinstance(column, str | bytes) or not (isinstance(column, Iterable) or hasattr(column, "__len__")):
        raise ValueError(f"{name} must be a flat sequence of {what}, such as a list; got {column!r:.80}.")
    if getattr(column, "ndim", 1) != 1:
        raise ValueError(f"{name} must be a flat sequence of {what}; got the shape {tuple(column.shape)}.")
    # Iterating over an Arrow array would give Arrow's own scalars.
    return column.to_pylist() if hasattr(column, "to_pylist") else list(column)


def is_missing(value: Any) -> bool:
    """Whether this is None, or the NaN, NaT or NA of any library."""
    try:
        return value is None or (not isinstance(value, np.ndarray) and bool(value != value))
    except TypeError:  # pandas.NA has no truth value.
        return True


def row_index(data: Any) -> Any:
    """Return the index of a pandas Series or DataFrame, and None for other data."""
    is_pandas = nw.dependencies.is_pandas_like_series(data) or nw.dependencies.is_pandas_like_dataframe(data)
    return data.index if is_pandas else None


def check_row_order(inputs: Mapping[str, Any]) -> None:
    """Refuse pandas objects, given by name, that have the same index in different orders.

    Rows are matched by position. Aligning instead would be as silently wrong for someone who
    shuffled a table and then gave one of its columns a fresh index.
    """
    indexed = [(name, index) for name, data in inputs.items() if (index := row_index(data)) is not None]
    for at, (name, index) in enumerate(indexed):
        for first, expected in indexed[:at]:
            check_same_order(name, index, first, expected)


def check_same_order(name: str, index: Any, first: str, expected: Any) -> None:
    """Refuse a pandas index that has the `expected` labels in another order. Either may be None."""
    if index is None or expected is None or len(index) != len(expected):
        return
    same = index.equals(expected) if hasattr(expected, "equals") else list(index) == list(expected)
    if not same and set(index) == set(expected):
        raise ValueError(
            f"{name} has the index of {first} in another order, and rows are matched by position. "
            "Put both in one order, with .loc[other.index]; or pass .to_numpy() if the positions "
            "are right as they are."
        )
