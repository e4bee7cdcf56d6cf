"""What hitopic reads from a column of cells. A cell that is unclear stops the run, with what to do."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime
from typing import Any

import numpy as np
import pandas as pd

from hitopic._command.tables import cell_text
from hitopic._inputs.columns import CellError
from hitopic._inputs.dates import read_dates
from hitopic._inputs.missing import is_mark, missing_code
from hitopic._inputs.numbers import as_numbers
from hitopic._validation import warn

# As a value of --missing, this says that no number is a code for a missing answer.
NO_CODES = "none"
# With more names than the first of these, or if most occur once, the page would draw no chart.
_MOST_GROUPS, _FEW_GROUPS = 1000, 30
_WHOLE = re.compile(r"0|-?[1-9]\d{0,14}")
_PLAIN_DATE = re.compile(r"(?:19|20)\d\d-\d\d-\d\d(?: \d\d:\d\d(?::\d\d)?)?")
_DTYPES = {
    frozenset([int]): "Int64",
    frozenset([float]): "Float64",
    frozenset([int, float]): "Float64",
    frozenset([datetime]): "datetime64[us]",
}
# Databases write these for no date.
_NO_DATE = re.compile(r"[0\W]+")


def outcomes(
    column: pd.Series, has_text: pd.Series, decimal: str | None, missing: Sequence[str]
) -> pd.Series:
    """Return numbers. In a row without a text, a cell that is none may be a note, and is passed over."""
    column = without(column, missing).map(lambda cell: cell_text(cell) if isinstance(cell, date) else cell)
    try:
        numbers = _leniently(column, has_text, lambda cells: as_numbers(cells, decimal))
    except CellError as error:
        words = [
            cell for cell in column.unique() if not is_mark(str(cell)) and not re.search(r"\d", str(cell))
        ]
        if len(words) > max(column.nunique() / 2, 1) and not error.choices:
            raise ValueError(
                f"The column {column.name!r} holds words, such as {words[0]!r:.60}, which is not a number. "
                "To compare the topics of each answer, pass the column as --by. For --outcome, put its "
                'number before each answer, as in "1 - Poor".'
            ) from error
        raise _refusal(column, error, "--decimal") from error
    if len(wrong := numbers.index[np.isinf(numbers)]):
        raise _refusal(column, CellError(cell_text(column[wrong[0]]), "is not a finite number"), "")
    check_codes(numbers, stops_in_doubt=NO_CODES not in missing)
    return numbers


def check_codes(numbers: pd.Series, stops_in_doubt: bool) -> None:
    """Refuse a number, such as -99 among ratings, that stands for no answer."""
    if (found := missing_code(numbers.to_numpy())) and (found.is_sure or stops_in_doubt):
        raise ValueError(
            f"In row {(numbers == float(found.code)).idxmax()} of the column {numbers.name!r}, {found.code} "
            f"stands among values from {found.others}, and looks like a code for no answer. To leave it out "
            f"of the means, pass --missing {found.code}."
            + ("" if found.is_sure else f" If it is a real value, pass --missing {NO_CODES}.")
        )


def dates(column: pd.Series, has_text: pd.Series, order: str | None, missing: Sequence[str]) -> pd.Series:
    """Return the time that each cell names. Rows without a text are treated as for `outcomes`."""

    def read(cells: Sequence[str]) -> list[Any]:
        texts = [cell for cell in dict.fromkeys(cells) if not is_mark(cell) and not _NO_DATE.fullmatch(cell)]
        times = dict(zip(texts, read_dates(texts, order), strict=True)) if texts else {}
        return list(map(times.get, cells))

    column = without(column, missing).map(cell_text).astype(object)
    try:
        return pd.to_datetime(_leniently(column, has_text, read))
    except CellError as error:
        raise _refusal(column, error, "--date-order") from error


def groups(column: pd.Series, missing: Sequence[str]) -> pd.Series:
    """Return the group of each row. Among names "NA" is one, but among numbers it is a missing value."""
    column = without(column, missing)
    cells = [cell for cell in column.unique() if not is_mark(cell)]
    if cells and all(re.fullmatch(r"-?(?:0|[1-9][\d.,]{0,14})|-?0[.,]\d+", cell) for cell in cells):
        with suppress(CellError):
            # "1.1" and "1.10" are two versions or sections.
            if len(set(as_numbers(cells))) == len({re.sub(r"[.,]0+$", "", cell) for cell in cells}):
                return pd.Series(as_numbers(column.tolist()), column.index)
    names = one_spelling(column).mask(column == "")
    if names.nunique() <= max(_FEW_GROUPS, min(_MOST_GROUPS, names.count() / 2)):
        return names
    common = names.value_counts().index[: _FEW_GROUPS - 1]
    return names.where(names.isin(common) | names.isna(), "(all others)")


def typed(column: pd.Series) -> pd.Series:
    """Return cells as numbers or dates if that loses nothing, as it would for "007". Words stay words."""
    values: dict[str, Any] = {}
    for cell in column.unique():
        values[cell] = _plain_value(cell)
        if values[cell] is None and re.search(r"\d", cell):
            return column.mask(column == "")
    own = {cell: (cell or None) if value is None else value for cell, value in values.items()}
    result = pd.Series([own[cell] for cell in column], column.index, object)
    kinds = {type(value) for value in own.values() if value is not None}
    return result.astype(_DTYPES.get(frozenset(kinds), object))


def _plain_value(cell: str) -> Any:
    if _WHOLE.fullmatch(cell):
        return int(cell)
    if re.fullmatch(r"-?\d+\.\d+", cell) and repr(float(cell)) == cell:
        return float(cell)
    with suppress(ValueError):
        return datetime.fromisoformat(cell) if _PLAIN_DATE.fullmatch(cell) else None
    return None


def without(column: pd.Series, missing: Sequence[str]) -> pd.Series:
    """Empty the cells that the user calls missing. For "-99", those include "-99.0" and "-99 = Refused"."""
    named = [
        rf"{re.escape(value)}(?:[.,]0+)?(?: ?[-=:.(] ?[^\W\d].*)?" for value in missing if value != NO_CODES
    ]
    pattern = re.compile("|".join(named), re.IGNORECASE)
    return column.map(lambda cell: "" if pattern.fullmatch(cell_text(cell)) else cell) if named else column


def _leniently(column: pd.Series, has_text: pd.Series, read: Any) -> pd.Series:
    """Read the whole column; or else without the cells that fail only in rows that have no text."""
    needed = set(column[has_text])
    notes = [cell for cell in set(column) - needed if isinstance(cell, str) and not re.search(r"\d", cell)]
    for cells in (column, column.mask(column.isin(notes), ""), column.where(column.isin(needed), "")):
        try:
            values = pd.Series(read(cells.tolist()), column.index, name=column.name)
        except CellError as error:
            failure = error
        else:
            return values
    raise failure


def one_spelling(column: pd.Series) -> pd.Series:
    """Give "North", "NORTH" and "north." the commonest of their spellings, so that they are one group."""
    usual: dict[str, str] = {}
    spelling = {
        cell: usual.setdefault(
            " ".join(unicodedata.normalize("NFKC", cell).casefold().split()).rstrip(".") or cell, cell
        )
        for cell in column.value_counts().index
    }
    if changed := [cell for cell, own in spelling.items() if cell != own]:
        warn(
            f"In the column {column.name!r}, {len(changed)} rarer spelling(s) get the usual one: "
            f"{changed[0]!r:.60} counts as {spelling[changed[0]]!r:.60}."
        )
    return column.map(spelling)


def _refusal(column: pd.Series, error: CellError, option: str) -> ValueError:
    row = (column.map(cell_text) == error.cell).idxmax()
    if error.choices is None:
        remedy = f' Correct that cell, or pass --missing "{error.cell:.60}" if it means no answer.'
    else:
        remedy = f" Pass {' or '.join(f'{option} {choice}' for choice in error.choices)}." * bool(
            error.choices
        )
    return ValueError(f"In row {row} of the column {column.name!r}, {error}.{remedy}")
