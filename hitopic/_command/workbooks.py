"""Excel and OpenDocument workbooks, as a person sees them."""

import io
import re
from collections import defaultdict
from html import unescape
from typing import Any
from xml.etree import ElementTree
from zipfile import ZipFile

import pandas as pd
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from hitopic._command.tables import Wanted, cell_text, from_grid, has_column, header_row, matching
from hitopic._validation import warn

_FORMULA = re.compile(rb'<c [^>]*?r="([A-Z]+)(\d+)"([^>]*)>\s*<f[^>]*?(?:/>|>([^<]*)</f>)\s*(?:<v>([^<]*))?')
_HIDDEN_ROW = re.compile(rb'<row [^>]*hidden="(?:1|true)"[^>]*(?<!/)>')


class Uncomputed(str):
    """A formula whose value the workbook does not hold, because a program wrote it."""


def read_workbook(name: str, data: bytes, wanted: Wanted) -> list[tuple[str, pd.DataFrame]]:
    """Return the first sheet that has the column of texts, and any others with the same header."""
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    listed = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    visible = [each.name for each in listed if each.visible == SheetVisibleEnum.Visible]
    archive = ZipFile(io.BytesIO(data)) if data.startswith(b"PK") else None
    parts = archive.namelist() if archive else []
    # calamine knows the merged cells of every format but OpenDocument.
    has_merges = "content.xml" not in parts
    if archive and not has_merges and re.search(rb'rows-spanned="(?!1")', archive.read("content.xml")):
        warn(f"In {name}, a merged cell counts only for its first row. To fill the others, save it as .xlsx.")
    sheets = {each.name: book.get_sheet_by_name(each.name, load_merged_cells=has_merges) for each in listed}
    grids = {title: sheet.to_python(skip_empty_area=False) for title, sheet in sheets.items()}
    filled = {
        title: [row for row in grid if any(cell != "" for cell in row)] for title, grid in grids.items()
    }
    found = [title for title, rows in filled.items() if has_column(rows, wanted.text)]
    if found and not set(found) & set(visible):
        warn(f"In {name}, only the hidden sheet {found[0]!r} has the column {wanted.text!r}, so it is read.")
        found = found[:1]
    elif found or not wanted.has_header:
        found = [title for title in visible if title in found or (filled[title] and not found)]
    found = found or [max(visible or filled, key=lambda title: len(filled[title]))]
    headers = [{*map(cell_text, filled[t][header_row(filled[t], wanted.text)])} - {""} for t in found]
    read = [title for title, header in zip(found, headers, strict=True) if header == headers[0]]
    if others := [title for title in found if title not in read]:
        warn(
            f"In {name}, {', '.join(map(repr, others))} has other columns than the sheet {read[0]!r}, and is "
            "not read. To read a sheet, move it to the front or save it as a file of its own."
        )
    tables = []
    for title in read:
        label = name if len(read) == 1 else f"{name}: {title}"
        if archive and "xl/workbook.xml" in parts:
            _check_cells(label, grids[title], archive, title)
        if has_merges:
            _fill_merged(grids[title], sheets[title].merged_cell_ranges, wanted.text)
        tables.append((label, from_grid(label, grids[title], wanted)))
    return tables


def _fill_merged(grid: list[list[Any]], ranges: list[Any], text: str | None) -> None:
    """Give each row the value of a cell that spans it. But a text that spans rows is still one text."""
    first = header_row(grid, text)
    texts = matching(text, [*map(cell_text, grid[first])]) if text else range(len(grid[first]))
    for (top, left), (bottom, _) in ranges:
        if (
            first <= top < len(grid)
            and left < len(grid[top])
            and (left not in texts or (top == first and text))
        ):
            for row in grid[top + 1 : bottom + 1]:
                row[left] = grid[top][left]


def _check_cells(name: str, grid: list[list[Any]], archive: ZipFile, title: str) -> None:
    """Mark formulas without a value, and tell of hidden rows. calamine reports neither."""
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    sheet = next(each for each in book.findall(".//{*}sheet") if each.get("name") == title)
    link = next(value for key, value in sheet.items() if key.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
    content = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
    if n_hidden := len(_HIDDEN_ROW.findall(content)):
        warn(
            f"{name} has {n_hidden:,} hidden or filtered row(s), which are read too. To leave them out, "
            "delete them."
        )
    is_stale = any(each.get("fullCalcOnLoad") in ("1", "true") for each in book.findall("{*}calcPr"))
    columns = defaultdict(list)
    for letters, number, attributes, formula, value in _FORMULA.findall(content):
        column = sum(26**place * (letter - ord("A") + 1) for place, letter in enumerate(letters[::-1])) - 1
        columns[column].append((int(number) - 1, formula, value, b't="str"' in attributes))
    for column, cells in columns.items():
        # XlsxWriter stores 0 for every formula, and asks Excel to compute them when it opens the file.
        is_zeroed = is_stale and all(value in (b"", b"0") for _, _, value, _ in cells)
        for row, formula, value, is_text in cells:
            if is_zeroed or not (value or is_text):
                grid.extend([] for _ in range(row + 1 - len(grid)))
                grid[row].extend([""] * (column + 1 - len(grid[row])))
                grid[row][column] = Uncomputed(f"={unescape(formula.decode(errors='replace'))}")
