"""Reading a file as people save it, into a table in which every cell is a string."""

import csv
import gzip
import io
import json
import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from hitopic._command import say
from hitopic._inputs.columns import is_missing
from hitopic._inputs.texts import as_string, encodable

# The first wins a tie, so in a file of one column a comma needs no quotes.
_SEPARATORS = "\t,;|"
# The header is sought among this many of the first rows.
_HEADER_ROWS = 50
# The first bytes of gzip, of Parquet, and of the new and the old kind of workbook.
_GZIP, _PARQUET, _WORKBOOKS = b"\x1f\x8b", b"PAR1", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_QUOTED_CELL = re.compile(r'(?<![^\t\n])"(?:[^"]++|"")*+("(?![^\t\n]))?')
# The default limit of a cell is 131,072 characters, and a speech can be longer.
_LONGEST_CELL = 2**31 - 1


def read_table(path: Path, text: str | None, encoding: str | None) -> pd.DataFrame:
    """Return the rows that are not empty. `text` names the column of texts, by which the header is found.

    `attrs["is_typed"]` tells whether the file knew numbers from text, so that a point in one is decimal.
    """
    try:
        if path.is_dir():
            return _read_folder(path, encoding)
        data = path.read_bytes()
        data = gzip.decompress(data) if data.startswith(_GZIP) else data
        if data.startswith(_PARQUET):
            table = pd.read_parquet(io.BytesIO(data), dtype_backend="numpy_nullable")
            return _typed(table.reset_index() if any(table.index.names) else table)
        if data.startswith(_WORKBOOKS):
            return _read_workbook(data, text)
        content, suffix = _decode(data, encoding), Path(path.name.lower().removesuffix(".gz")).suffix
        if suffix in (".json", ".jsonl", ".ndjson") or content.lstrip().startswith('{"'):
            return _read_json(content)
        if suffix == ".txt" and text is None:
            return _table(["text"], ([line] for line in content.split("\n")))
        return _read_delimited(content, text)
    except (ValueError, LookupError, EOFError, zlib.error, gzip.BadGzipFile, CalamineError) as error:
        raise ValueError(f"Cannot read {path}: {error}") from error


def matching(name: str, columns: Sequence[str]) -> list[int]:
    """Return the positions of the columns with this name; if there are none, in any case and spacing."""
    exact = [at for at, column in enumerate(columns) if column == name]
    return exact or [at for at, column in enumerate(columns) if _plain(column) == _plain(name)]


def _plain(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def _decode(data: bytes, encoding: str | None) -> str:
    try:
        # `json` knows each kind of Unicode by its first bytes, and otherwise says UTF-8.
        content = data.decode(encoding or json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(
            f"line {line} is not in the encoding {error.encoding}. Pass the file's own, such as --encoding "
            "cp1252 (Windows, Western languages), gb18030 (Chinese) or cp932 (Japanese)."
        ) from error
    # Old programs end a file with Ctrl+Z.
    return content.lstrip("\ufeff").rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n")


def _read_folder(folder: Path, encoding: str | None) -> pd.DataFrame:
    rows = []
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder)
        is_text = path.name.lower().removesuffix(".gz").endswith((".txt", ".md")) and path.is_file()
        if is_text and not any(part.startswith(".") for part in name.parts):
            try:
                data = path.read_bytes()
                content = _decode(gzip.decompress(data) if data.startswith(_GZIP) else data, encoding)
            except ValueError as error:
                raise ValueError(f"in {name}, {error}") from error
            rows.append([encodable(name.as_posix()), encodable(name.parent.as_posix()), content])
    if not rows:
        raise ValueError("the folder holds no .txt or .md files.")
    return _table(["file", "folder", "text"], rows)


def _read_json(content: str) -> pd.DataFrame:
    is_list = content.lstrip().startswith("[")
    records: list[Any] = []
    for number, line in enumerate([content] if is_list else content.split("\n")):
        try:
            records += json.loads(line) if is_list else [json.loads(line)] if line.strip() else []
        except json.JSONDecodeError as error:
            raise ValueError(f"line {number + error.lineno} is not valid JSON ({error.msg}).") from error
    if not records:
        raise ValueError("it is empty.")
    if not all(isinstance(record, dict) for record in records):
        raise ValueError('each record must be a JSON object, such as {"text": "..."}.')
    return _typed(pd.DataFrame(records, dtype=object))


def _read_workbook(data: bytes, text: str | None) -> pd.DataFrame:
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheets = {name: book.get_sheet_by_name(name).to_python() for name in book.sheet_names}
    tops = {name: [list(map(_cell, row)) for row in rows[:_HEADER_ROWS]] for name, rows in sheets.items()}
    found = [name for name, rows in tops.items() if rows and (text is None or _has_column(rows, text))]
    name = found[0] if found else max(sheets, key=lambda name: len(sheets[name]))
    if len(found) > 1:
        say(f"hitopic: warning: Only the sheet {name!r} is read, and not {', '.join(map(repr, found[1:]))}.")
    at = _header_row(tops[name], text)
    return _typed(pd.DataFrame(sheets[name][at + 1 :], columns=tops[name][at], dtype=object))


def _read_delimited(content: str, text: str | None) -> pd.DataFrame:
    csv.field_size_limit(_LONGEST_CELL)
    lines = content.split("\n", _HEADER_ROWS)[:_HEADER_ROWS]
    tops = {mark: list(csv.reader(lines, delimiter=mark, skipinitialspace=True)) for mark in _SEPARATORS}

    def merit(mark: str) -> tuple[bool, int]:
        return _has_column(tops[mark], text), len(tops[mark][_header_row(tops[mark], text)])

    separator = max(_SEPARATORS, key=merit)
    # A TSV file often has no quoting. Then a cell can start with a quote that is not closed at its end.
    is_literal = separator == "\t" and not all(cell[1] for cell in _QUOTED_CELL.finditer(content))
    reader = csv.reader(
        io.StringIO(content),
        delimiter=separator,
        skipinitialspace=True,
        strict=True,
        quoting=csv.QUOTE_NONE if is_literal else csv.QUOTE_MINIMAL,
    )
    rows, ends = [], [0]
    try:
        for row in reader:
            rows.append(row)
            ends.append(reader.line_num)
    except csv.Error as error:
        raise ValueError(
            f"the row at line {ends[-1] + 1} has a stray or unclosed quote ({error}). "
            'Inside a quoted cell, a quote must be written twice, as "".'
        ) from error
    at = _header_row(rows[:_HEADER_ROWS], text)
    header, width = rows[at], len(rows[at])
    if width == 1:
        lines = content.split("\n")
        cells = (row if len(row) == 1 else [lines[end]] for row, end in zip(rows, ends, strict=False))
        return _table(header, list(cells)[at + 1 :])
    for row, end in zip(rows[at:], ends[at:], strict=False):
        if len(row) > width and "".join(row[width:]).strip() and (text is None or matching(text, header)):
            raise ValueError(
                f"line {end + 1} has {len(row)} cells, but the header has {width}. "
                f"A cell that holds {separator!r} must be in quotes."
            )
    return _table(header, (row[:width] + [""] * (width - len(row)) for row in rows[at + 1 :]))


def _has_column(rows: Sequence[Sequence[str]], text: str | None) -> bool:
    return text is not None and any(matching(text, row) for row in rows)


def _header_row(rows: Sequence[Sequence[str]], text: str | None) -> int:
    """Return the first row that holds the column of texts. A title above the table has fewer cells."""
    widths = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(widths):
        raise ValueError("it is empty.")
    usual = Counter(filter(None, widths)).most_common(1)[0][0]
    named = [at for at, row in enumerate(rows) if _has_column([row], text)]
    candidates = named or [at for at, width in enumerate(widths) if width]
    return next((at for at in candidates if widths[at] > usual / 2), candidates[0])


def _typed(table: pd.DataFrame) -> pd.DataFrame:
    rows = (list(map(_cell, row)) for row in table.itertuples(index=False, name=None))
    result = _table(list(map(str, table.columns)), rows)
    result.attrs["is_typed"] = True
    return result


def _cell(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if is_missing(value) else encodable(as_string(value))


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> pd.DataFrame:
    """Leave out empty rows, and copies of the header. Give every column a name of its own."""
    header, seen, names = [name.strip() for name in header], Counter[str](), []
    for at, name in enumerate(header, 1):
        seen[name] += 1
        names.append(f"column {at}" if not name else name if seen[name] == 1 else f"{name} ({seen[name]})")
    stripped = ([cell.strip() for cell in row] for row in rows)
    table = pd.DataFrame([row for row in stripped if any(row) and row != header], columns=names, dtype=object)
    return table.loc[:, [bool(name) or any(table.iloc[:, at]) for at, name in enumerate(header)]]
