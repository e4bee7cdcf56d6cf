"""The numbers and dates in a column of strings. Nothing that could mean two things is guessed."""

import re
import unicodedata
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

import pandas as pd
from dateutil import parser

from hitopic._validation import warn

_MISSING = {
    "",
    "-",
    "--",
    "–",
    "—",
    ".",
    "?",
    "na",
    "n/a",
    "#n/a",
    "n.a.",
    "nan",
    "nat",
    "null",
    "none",
    "\\n",
}
# A spreadsheet's error, such as #DIV/0!, is a missing value too.
_ERROR = re.compile(r"#[A-Z/0]+[!?]")
_TRUTH = {"true": "1", "yes": "1", "y": "1", "false": "0", "no": "0", "n": "0"}
_UNITS = re.compile(r"[\s'’%$€£¥₹]|\b(?:usd|eur|gbp|chf)\b")
# A number with each decimal mark. The other mark may stand between groups of digits.
_NUMBERS = {
    mark: re.compile(
        rf"[-+]?(?:[1-9]\d{{0,2}}(?:[{other}]\d\d)*(?:[{other}]\d{{3}})+|\d+|(?=[{mark}]\d))(?:[{mark}]\d*)?(?:e[-+]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
_WHOLE = re.compile(r"0|-?[1-9]\d{0,14}")
_ISO_TIME = re.compile(r"(?<=^\d{4}-\d\d-\d\d)[T ].*")
_DAY_OR_MONTH_FIRST = re.compile(r"(?:[^\W\d]+,? )?(\d\d?)([-/. ]) ?(\d\d?)\2 ?\d\d")
# Excel counts days from this one. Five digits reach from 1927 to 2173.
_EXCEL_START = datetime(1899, 12, 30)


def plain_numbers(column: pd.Series) -> pd.Series:
    """Return a column as numbers if that loses nothing, as it would for "007". Empty cells are missing."""
    cells = set(column) - {""}
    if cells and all(map(_is_plain_number, cells)):
        return pd.to_numeric(column.mask(column == "")).convert_dtypes()
    return column.mask(column == "")


def _is_plain_number(cell: str) -> bool:
    return bool(_WHOLE.fullmatch(cell) or (re.fullmatch(r"-?\d+\.\d+", cell) and repr(float(cell)) == cell))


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


def read_numbers(column: pd.Series, is_typed: bool) -> pd.Series:
    """Return numbers that have either decimal mark, and perhaps a currency. Yes and no are 1 and 0."""
    cells = {cell: _bare_number(cell) for cell in _filled(column)}
    marks = [mark for mark, pattern in _NUMBERS.items() if all(map(pattern.fullmatch, cells.values()))]
    if len(marks) == 2:
        # "1,234" is unclear. "1.234" is a decimal, unless it stands among numbers such as 950.
        has_hundreds = not is_typed and any(re.fullmatch(r"-?\d{3}", bare) for bare in cells.values())
        for cell, bare in cells.items():
            if "," in bare or ("." in bare and has_hundreds):
                raise _refusal(
                    column,
                    cell,
                    "may have a decimal mark or a thousands mark. Save the column without thousands marks, "
                    "or with another number of decimals",
                )
    mark = (
        marks[0]
        if marks
        else max(
            _NUMBERS, key=lambda mark: sum(bool(_NUMBERS[mark].fullmatch(bare)) for bare in cells.values())
        )
    )

    def number(cell: str) -> float:
        if not _NUMBERS[mark].fullmatch(cells[cell]):
            raise ValueError
        return float(cells[cell].replace("," if mark == "." else ".", "").replace(mark, "."))

    return _convert(column, number, "a number like the others").astype(float)


def _bare_number(cell: str) -> str:
    bare = _UNITS.sub("", unicodedata.normalize("NFKC", cell).lower()).replace("−", "-")
    # Accountants write a negative number as (5) or as 5-.
    return re.sub(r"^\((.+)\)$|^(.+)-$", r"-\1\2", _TRUTH.get(bare, bare))


def read_dates(column: pd.Series, order: str | None) -> pd.Series:
    """Return the day that each cell names. `order` is "dmy" or "mdy", or None to see it from the dates."""
    column = column.map(lambda cell: _ISO_TIME.sub("", cell))
    matches = [match for cell in _filled(column) if (match := _DAY_OR_MONTH_FIRST.match(cell))]
    if order is None and matches:
        day_first = next((match for match in matches if int(match[1]) > 12), None)
        month_first = next((match for match in matches if int(match[3]) > 12), None)
        unclear = next(
            (match for match in matches if int(match[1]) != int(match[3]) and match[2] != "."), None
        )
        if unclear and not day_first and not month_first:
            raise _refusal(
                column,
                unclear.string,
                "may have the day or the month first. Pass --date-order dmy or --date-order mdy",
            )
        order = "mdy" if month_first else "dmy"
    kind = f"a date in the order {order}" if matches else "a date, such as 2024-01-31"
    return pd.to_datetime(_convert(column, lambda cell: _day(cell, order == "dmy"), kind))


def _day(cell: str, is_day_first: bool) -> datetime:
    cell = re.sub("[年月년월] ?", "-", unicodedata.normalize("NFKC", cell)).replace("日", " ").strip("- 일")
    if re.fullmatch(r"\d{5}(?:[.,]\d+)?", cell):
        return _EXCEL_START + timedelta(days=int(cell[:5]))
    if re.fullmatch(r"\d{9,10}(?:\.\d+)?|1\d{12}", cell):  # Seconds or milliseconds since 1970.
        return datetime(1970, 1, 1) + timedelta(days=int(cell.partition(".")[0][:10]) // 86400)
    if re.fullmatch(r"(?:19|20)\d\d(?:0[1-9]|1[0-2])", cell):
        return datetime(int(cell[:4]), int(cell[4:]), 1)
    if re.fullmatch(r"\d{4}[- ]?Q[1-4]|Q[1-4][- ]?\d{4}", cell):
        return pd.Period(cell.replace(" ", "")).start_time
    match = _DAY_OR_MONTH_FIRST.match(cell)
    # dateutil would read "Jan-24" as a day. A spreadsheet means the year.
    cell = re.sub(r"^([^\W\d]+)[- ]'?(\d\d)$", r"1 \1 \2", cell)
    day = parser.parse(cell, default=datetime(1, 1, 1), dayfirst=bool(match and is_day_first), ignoretz=True)
    # dateutil swaps the day and the month where it must, and gives the default for a missing year.
    if (
        match and day.day != int(match[1 if is_day_first else 3])
    ) or not pd.Timestamp.min.year < day.year < pd.Timestamp.max.year:
        raise ValueError
    return datetime(day.year, day.month, day.day)


def _filled(column: pd.Series) -> list[str]:
    return [cell for cell in column.unique() if cell.lower() not in _MISSING and not _ERROR.fullmatch(cell)]


def _convert(column: pd.Series, read: Callable[[str], Any], kind: str) -> pd.Series:
    values = {}
    for cell in _filled(column):
        try:
            values[cell] = read(cell)
        except (ValueError, OverflowError) as error:
            raise _refusal(column, cell, f"is not {kind}. Correct or empty that cell") from error
    if not values:
        raise ValueError(f"The column {column.name!r} is empty in every row that has a text.")
    return column.map(values)


def _refusal(column: pd.Series, cell: str, problem: str) -> ValueError:
    return ValueError(
        f"In row {(column == cell).idxmax()} of the column {column.name!r}, {cell!r:.60} {problem}."
    )
