"""CSV and its relatives."""

import csv
import io
import re

import pandas as pd

from hitopic._command.tables import TOP_ROWS, Wanted, from_grid, has_column, header_row

# The first wins a tie, so in a file of one column a comma needs no quotes.
_SEPARATORS = "\t,;|"
_QUOTED_CELL = re.compile(r'(?<![^\t\n])"(?:[^"]++|"")*+("(?![^\t\n]))?')
# The default limit of a cell is 131,072 characters, and a speech can be longer.
_LONGEST_CELL = 2**31 - 1


def read_delimited(name: str, content: str, wanted: Wanted) -> pd.DataFrame:
    csv.field_size_limit(_LONGEST_CELL)
    separator = _separator(content, wanted.text)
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
    at = header_row(rows, wanted.text)
    width = len(rows[at])
    if width == 1:
        lines = content.split("\n")
        rows = [row if len(row) == 1 else [lines[end]] for row, end in zip(rows, ends, strict=False)]
    for row, end in zip(rows[at:], ends[at:], strict=False):
        if "".join(row[width:]).strip() and (wanted.text is None or has_column([rows[at]], wanted.text)):
            raise ValueError(
                f"line {end + 1} has {len(row)} cells, but the header has {width}. "
                f"A cell that holds {separator!r} must be in quotes."
            )
    return from_grid(name, [row[:width] for row in rows], wanted)


def _separator(content: str, text: str | None) -> str:
    lines = content.split("\n", TOP_ROWS)[:TOP_ROWS]
    tops = {mark: list(csv.reader(lines, delimiter=mark, skipinitialspace=True)) for mark in _SEPARATORS}

    def merit(mark: str) -> tuple[bool, int]:
        rows = tops[mark]
        width, is_named = len(rows[header_row(rows, text)]), has_column(rows, text)
        # In sentences, the number of commas varies and a space follows each.
        is_uneven = len({len(row) for row in rows if row}) > 1
        is_prose = mark != "\t" and is_uneven and not re.search(rf"[^\d\s][{mark}]\S", "\n".join(lines))
        return is_named, 1 if is_prose and not is_named else width

    return max(_SEPARATORS, key=merit)
