"""Tables as the sheets of a workbook, in which text stays text.

XlsxWriter makes the workbook with its styles, widths and filters. The cells are spelled here, a column at a
time and each distinct value once, which is about ten times as fast as handing them to it one by one.
"""

from __future__ import annotations

import io
import math
import os
import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime, time, timedelta
from functools import cache
from itertools import islice
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from hitopic._inputs.columns import is_missing
from hitopic._inputs.texts import as_string, encodable
from hitopic._storage.atomic import write_bytes
from hitopic._validation import require

if TYPE_CHECKING:
    import pandas as pd

# Excel's limits: the rows of a sheet below its header, and the UTF-16 units of a cell.
MAX_ROWS, _MAX_CELL = 1_048_575, 32_767
# Excel keeps 15 digits, so a longer whole number, such as a tweet's id, is written as text.
_FIRST_INEXACT = 10**15
# Excel has no dates before 1900, and counts the days of that year wrongly. Such dates are written as text.
_FIRST_YEAR, _DAY_ZERO = 1901, datetime(1899, 12, 30)
# A column is as wide as the longest of its first cells, within these bounds in characters.
_SAMPLE_CELLS, _NARROWEST, _WIDEST = 200, 12, 80
_BLOCK_ROWS = 10_000
# "@" keeps a cell text even after somebody edits it. The header's style is no number format.
_TEXT, _HEADER, _EMPTY = "@", "bold", "<c/>"
PERCENT = "0.00%"
# Excel writes what XML cannot hold as "_x0000_", so the underscore of a text of that form is escaped too.
_SPECIAL = re.compile(r"[&<>\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9a-fA-F]{4})")
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}


class Column(NamedTuple):
    """`pattern` is the number format of its numbers."""

    name: str
    values: Sequence[Any] | np.ndarray | pd.Series | pd.Index
    pattern: str | None = None


def write_workbook(path: str | os.PathLike[str], sheets: Mapping[str, Sequence[Column]]) -> None:
    """Write each list of columns as a sheet with a header and filters."""
    speller, content = _Speller(), io.BytesIO()
    sheets = {title: [part for each in own for part in _within_limit(each)] for title, own in sheets.items()}
    cells = {
        f"xl/worksheets/sheet{number}.xml": [speller.column(column) for column in columns]
        for number, columns in enumerate(sheets.values(), 1)
    }
    empty = zipfile.ZipFile(_empty_workbook(sheets, list(speller.styles)))
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name in empty.namelist():
            if name not in cells:
                archive.writestr(name, empty.read(name))
                continue
            before, after = re.split(rb"(?<=<sheetData>).*(?=</sheetData>)", empty.read(name))
            # Some programs cannot open ZIP64, so it is only for a sheet that may need it.
            is_large = 4 * sum(sum(map(len, column)) for column in cells[name]) > zipfile.ZIP64_LIMIT
            with archive.open(name, "w", force_zip64=is_large) as sheet:
                sheet.write(before)
                sheet.writelines(_rows(cells.pop(name)))
                sheet.write(after)
    write_bytes(path, content.getvalue())


def _empty_workbook(sheets: Mapping[str, Sequence[Column]], patterns: list[str]) -> io.BytesIO:
    workbook = require("xlsxwriter", extra="excel").Workbook(content := io.BytesIO(), {"in_memory": True})
    styles = [workbook.add_format({"bold": 1} if own == _HEADER else {"num_format": own}) for own in patterns]
    for title, columns in sheets.items():
        sheet, corner = workbook.add_worksheet(title), (len(columns[0].values), len(columns) - 1)
        for at, column in enumerate(columns):
            shown = [cell for cell in islice(column.values, _SAMPLE_CELLS) if isinstance(cell, str | date)]
            longest = max(len(str(cell)) for cell in [column.name, *shown])
            sheet.set_column(at, at, min(max(longest + 3, _NARROWEST), _WIDEST))
        # These cells are replaced. They number the styles in this order, and give the sheet its extent.
        for at, style in enumerate(styles):
            sheet.write_blank(*divmod(at, len(columns)), None, style)
        if corner >= divmod(len(styles), len(columns)):
            sheet.write_blank(*corner, None, styles[0])
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, *corner)
    workbook.close()
    return content


def _rows(columns: list[list[str]]) -> Iterator[bytes]:
    rows = (f'<row r="{at}">{"".join(cells)}</row>' for at, cells in enumerate(zip(*columns, strict=True), 1))
    while block := "".join(islice(rows, _BLOCK_ROWS)):
        yield block.encode()


class _Speller:
    """Gives the XML of cells, and numbers the styles that they use."""

    def __init__(self) -> None:
        self.styles = {_HEADER: 1, _TEXT: 2}

    def column(self, column: Column) -> list[str]:
        values, header = column.values, self._text(encodable(column.name), _HEADER)
        if getattr(values, "dtype", np.dtype(object)).kind not in "fiuM":
            text = cache(lambda value: self._text(encodable(value)) if value else _EMPTY)
            cells = (text(own) if type(own) is str else self._cell(own, column.pattern) for own in values)
            return [header, *cells]
        codes, distinct = require("pandas", extra="pandas").Series(values).factorize()
        if distinct.dtype.kind == "f" and np.isfinite(distinct).all():
            start = f"<c{self._style(column.pattern)}><v>"
            spelled = [f"{start}{number!r}</v></c>" for number in distinct.tolist()]
        else:
            spelled = [self._cell(value, column.pattern) for value in distinct.tolist()]
        return [header, *np.array([*spelled, _EMPTY], dtype=object)[codes].tolist()]

    def _cell(self, value: Any, pattern: str | None) -> str:
        if type(value) is int and abs(value) < _FIRST_INEXACT:
            return f"<c{self._style(pattern)}><v>{value}</v></c>"
        if (cell := _storable(value)) is None:
            return _EMPTY
        if isinstance(cell, str):
            return self._text(cell)
        if isinstance(cell, date):
            clock = cell.time() if isinstance(cell, datetime) else time()
            pattern, cell = _date_pattern(cell), (datetime.combine(cell, clock) - _DAY_ZERO) / timedelta(1)
        return f"<c{self._style(pattern)}><v>{repr(cell).removesuffix('.0')}</v></c>"

    def _text(self, text: str, style: str = _TEXT) -> str:
        space = ' xml:space="preserve"' if text != text.strip() else ""
        escaped = _SPECIAL.sub(_escape, text)
        return f'<c s="{self.styles[style]}" t="inlineStr"><is><t{space}>{escaped}</t></is></c>'

    def _style(self, pattern: str | None) -> str:
        return f' s="{self.styles.setdefault(pattern, len(self.styles) + 1)}"' if pattern else ""


def _escape(found: re.Match[str]) -> str:
    return _ENTITIES.get(found[0]) or f"_x{ord(found[0]):04X}_"


def _date_pattern(value: date) -> str:
    """Return Excel's format for a date. Excel has no time zones, so the format shows the offset from UTC."""
    if not isinstance(value, datetime) or (value.time() == time() and value.tzinfo is None):
        return "yyyy-mm-dd"
    return "yyyy-mm-dd hh:mm:ss" + (f' "{value:%z}"' if value.tzinfo else "")


def _storable(value: Any) -> str | float | date | None:
    """Return a number or a date that Excel can hold, or else text; None for an empty cell."""
    if is_missing(value):
        return None
    if isinstance(value, date) and value.year >= _FIRST_YEAR:
        return value
    if isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value):
        return (
            str(value) if isinstance(value, Integral) and abs(int(value)) >= _FIRST_INEXACT else float(value)
        )
    return encodable(as_string(value)) or None


def _within_limit(column: Column) -> list[Column]:
    """Return the column, followed by "name_2", "name_3", ... for what its cells cannot hold."""
    values: Any = column.values
    if getattr(values, "dtype", np.dtype(object)).kind in "fiuM":
        return [column]
    cells = values.tolist() if hasattr(values, "tolist") else list(values)
    if set(map(type, cells)) - {str, int, float, type(None)}:
        cells = list(map(_storable, cells))
    # One character takes at most six units: half of a surrogate pair, written as an escape.
    is_long = (at for at, cell in enumerate(cells) if type(cell) is str and 6 * len(cell) > _MAX_CELL)
    parts = [column._replace(values=cells)]
    for row in list(is_long):
        for number, piece in enumerate(_pieces(encodable(cells[row]))):
            if number == len(parts):
                parts.append(Column(f"{column.name}_{number + 1}", [None] * len(cells)))
            parts[number].values[row] = piece  # type: ignore[index]
    return parts


def _pieces(text: str) -> Iterator[str]:
    """Cut a text into what one cell holds. An emoji counts twice, and is never cut in two."""
    while text:
        yield (head := text[:_MAX_CELL].encode("utf-16-le")[: 2 * _MAX_CELL].decode("utf-16-le", "ignore"))
        text = text[len(head) :]
