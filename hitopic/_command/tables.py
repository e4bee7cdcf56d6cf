"""From the rows of a sheet or a file to a table: its header, and the rows that are no documents.

A cell is a string, or a number, truth value or date if the file knows those from text. An empty cell is "".
"""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import pandas as pd

from hitopic._command import say
from hitopic._inputs.columns import is_missing
from hitopic._inputs.missing import is_mark
from hitopic._inputs.texts import as_string, encodable

# The header is sought among this many of the first rows, and has at most this many rows itself.
TOP_ROWS, _MOST_HEADER_ROWS = 50, 3
# The words of which the name of a column of texts is usually made.
_NAME_WORDS = re.compile(
    r"(?:(?:text|texte|texto|testo|tekst|comment|commentaire|comentario|kommentar|review|answer|response"
    r"|feedback|verbatim|body|content|message|description|note|title|headline|abstract|summary|tweet|post"
    r"|sentence|document|query|question|complaint|reason|remark|suggestion|customer|user|open|free|full|ended"
    r"|column|value|x|v|q|antwort|réponse|respuesta|avis|отзыв|текст|评论|内容|文本|コメント|テキスト|ご意見)"
    r"s?(?![^\W\d])[\d .-]*)+"
)
# A survey asks about "you" or "us". An answer seldom does.
_QUESTION = re.compile(
    r"(?:wh|how|do you|any|is there|please).*\b(?:you|your|we|our|us)\b.*[?:]", re.IGNORECASE
)
_SURVEY_MARK = re.compile(r'\{"ImportId":.*|Open-Ended Response', re.DOTALL)
_VALUE = re.compile(r"\W{0,2}\d[\W\dTZ]*(?:[AP]M)?|true|false", re.IGNORECASE)
_TOTAL = re.compile(
    r"(?:.* )?(?:(?:sub-?)?tota(?:l|ls|le|al|ux)|sum|summe|suma|gesamt\w*|итого|всего|[合总總小][计計]|합계)"
    r"(?: général| general)?\W*"
)
_AVERAGE = re.compile(r"(?:overall )?(?:average|avg|mean|median|count|mittelwert|moyenne|promedio|平均)\W*")


@dataclass(frozen=True)
class Wanted:
    """What the user said about a file. `text` is the column of texts, by which the header is found."""

    text: str | None
    encoding: str | None = None
    # Whether the user named that column. If not, a file may have no header, and be a text a line.
    has_header: bool = True


def matching(name: str, columns: Sequence[str]) -> list[int]:
    """Return the positions of the columns with this name; if there are none, in any case and spacing."""
    exact = [at for at, column in enumerate(columns) if column == name]
    return exact or [at for at, column in enumerate(columns) if _plain(column) == _plain(name)]


def columns_named(name: str, table: pd.DataFrame) -> list[str]:
    """Return the columns that the user may mean. In a header of several rows, each row gives a name."""
    spellings = table.attrs.get("spellings", [])
    if found := matching(name, [spelling for spelling, _ in spellings]):
        return list(dict.fromkeys(spellings[at][1] for at in found))
    return [table.columns[at] for at in matching(name, list(table.columns))]


def cell_text(value: Any) -> str:
    if type(value) is str and value.isascii():
        return value
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if is_missing(value):
        return ""
    text = encodable(as_string(value))
    return text.removesuffix(" 00:00:00") if isinstance(value, datetime) else text


def has_column(rows: Sequence[Sequence[Any]], text: str | None) -> bool:
    return text is not None and any(matching(text, [*map(cell_text, row)]) for row in rows[:TOP_ROWS])


def header_row(rows: Sequence[Sequence[Any]], text: str | None) -> int:
    """Return the first row that holds the column of texts. A title above the table has fewer cells."""
    widths = [sum(bool(cell_text(cell).strip()) for cell in row) for row in rows[:TOP_ROWS]]
    if not any(widths):
        raise ValueError("it is empty.")
    usual = Counter(filter(None, widths)).most_common(1)[0][0]
    named = [at for at in range(len(widths)) if has_column([rows[at]], text)]
    candidates = named or [at for at, width in enumerate(widths) if width]
    return next((at for at in candidates if widths[at] > usual / 2), candidates[0])


def from_grid(name: str, grid: Sequence[Sequence[Any]], wanted: Wanted) -> pd.DataFrame:
    """Return the table in the rows of a file, and say what was taken as its header unless that is plain."""
    width = max(map(len, grid), default=0)
    numbered = [(at, row) for at, each in enumerate(grid, 1) if _is_filled(row := _tidy(each, width))]
    rows = [row for _, row in numbered]
    first = header_row(rows, wanted.text)
    used = [at for at in range(width) if any(row[at] != "" for row in rows[first:])]
    if len(used) == 1 and not wanted.has_header and not has_column(rows[:1], wanted.text):
        line = cell_text(rows[0][used[0]])
        if not _is_name(line, [row[used[0]] for row in rows[1:]]):
            say(f"{name} seems to have no header. If {line!r:.60} is one, pass it as --text.")
            return from_rows(name, [["text"]], ([row[used[0]]] for row in rows), wanted)
    last = first + 1
    # The user may have named a column by the second row of the header.
    if first and _continues(rows[first - 1], rows[first], rows[last : last + TOP_ROWS], wanted, is_sure=True):
        first -= 1
    while last < min(len(rows), first + _MOST_HEADER_ROWS) and _continues(
        rows[first], rows[last], rows[last + 1 : last + TOP_ROWS], wanted
    ):
        last += 1
    table = _from_tidy(name, [[*map(cell_text, row)] for row in rows[first:last]], rows[last:], wanted)
    if last > 1 or (len(used) == 1 and not wanted.has_header):
        start, end = numbered[first][0], numbered[last - 1][0]
        where = f"row {start}" if start == end else f"rows {start} to {end}"
        say(f"Took {where} of {name} as the header: {', '.join(f'{c!r:.40}' for c in table.columns):.300}")
    return table


def from_rows(
    name: str, header: Sequence[Sequence[str]], rows: Iterable[Sequence[Any]], wanted: Wanted
) -> pd.DataFrame:
    """Leave out empty rows, totals and copies of the header. Give every column a name of its own."""
    return _from_tidy(name, header, filter(_is_filled, (_tidy(row, len(header[0])) for row in rows)), wanted)


def _from_tidy(
    name: str, header: Sequence[Sequence[str]], rows: Iterable[list[Any]], wanted: Wanted
) -> pd.DataFrame:
    header, seen, names = [_tidy(row, len(row)) for row in header], Counter[str](), []
    titles = _titles(header)
    for at, title in enumerate(titles, 1):
        seen[title] += 1
        names.append(
            f"column {at}" if not title else title if seen[title] == 1 else f"{title} ({seen[title]})"
        )
    # In one column, a copy of the header may be an answer.
    copies = header if len(names) > 1 or _NAME_WORDS.fullmatch(_plain(names[0])) else []
    table = pd.DataFrame([row for row in rows if row not in copies], None, names, object)
    table = table.loc[:, [bool(title) or any(table.iloc[:, at] != "") for at, title in enumerate(titles)]]
    table.attrs["spellings"] = [
        (spelling, own) for row in (titles, *header) for spelling, own in zip(row, names, strict=True)
        if spelling and own in table and (row is titles or not matching(spelling, titles))
    ]  # fmt: skip
    if texts := columns_named(wanted.text, table) if wanted.text else []:
        totals = _totals(table, texts[0])
        if totals:
            cells = ", ".join(filter(None, map(cell_text, table.loc[totals[-1]])))
            say(f"Left out {len(totals):,} row(s) of totals in {name}, such as: {cells:.80}")
        table = table.drop(index=totals).reset_index(drop=True)
    return table


def _plain(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def _tidy(row: Sequence[Any], width: int) -> list[Any]:
    # A subclass of str, such as a formula, must keep its type.
    cells = [cell.strip() if type(cell) is str else "" if is_missing(cell) else cell for cell in row]
    return cells if len(row) == width else cells + [""] * (width - len(row))


def _is_filled(row: Sequence[Any]) -> bool:
    return row.count("") < len(row)


def _is_name(line: str, others: Sequence[Any]) -> bool:
    """Whether the first line of a single column is its name. In doubt it is not, so no answer is lost."""
    if _NAME_WORDS.fullmatch(_plain(line)) or re.fullmatch(r"[^\W_]+(?:_[^\W_]+)+", line):
        return True
    n_asking = sum(str(other).endswith("?") for other in others)
    return bool(_QUESTION.fullmatch(line)) and line not in others and n_asking < len(others) / 10


def _is_code(name: str) -> bool:
    return bool(re.match(r"Q\d", name))


def _continues(
    header: Sequence[Any],
    row: Sequence[Any],
    below: Sequence[Sequence[Any]],
    wanted: Wanted,
    is_sure: bool = False,
) -> bool:
    """Whether a row belongs to the header above it, as a survey's questions or a row of units do.

    With `is_sure`, the row is known to be a header, and the doubt is whether the one above is only a title.
    """
    names, cells = [*map(cell_text, header)], [*map(cell_text, row)]
    if any(_SURVEY_MARK.fullmatch(cell) for cell in cells):
        return True
    if is_sure:
        return all(name or not cell for name, cell in zip(names, cells, strict=True)) and len(names) > 1
    if names == cells or not below:
        return False
    if any(cell_text(cell).startswith('{"ImportId":') for cell in below[0]):
        return True
    n_words = 0
    for at, cell in enumerate(cells):
        later = [own for each in below if not is_mark(own := cell_text(each[at]))]
        if later and all(map(_VALUE.fullmatch, later)) and not is_mark(cell):
            if _VALUE.fullmatch(cell):
                return False
            n_words += 1
    text = next((cells[at] for at in matching(wanted.text or "", names)), None)
    pairs = [(name, cell) for name, cell in zip(names, cells, strict=True) if name and cell]
    repeats = len(names) > 1 and any(
        _plain(a).replace(" ", "") == _plain(b).replace(" ", "") for a, b in pairs
    )
    asks = [name for name, cell in pairs if _QUESTION.fullmatch(cell) or (_is_code(name) and "?" in cell)]
    is_survey = len(asks) == len(pairs) and bool(asks) and all(map(_is_code, asks))
    # A respondent may have typed a word for a number, but the header's row has more signs than that.
    has_unit = n_words > 0 and (text == "" or bool(asks) or _NAME_WORDS.fullmatch(_plain(text or "")))
    return bool(is_survey or has_unit or (repeats and (n_words or asks or text in names)) or n_words > 2)


def _titles(header: Sequence[Sequence[str]]) -> list[str]:
    """Return a name for each column. A name that spans several columns is joined with those below it."""
    top, below = header[0], header[1] if len(header) > 1 else [""] * len(header[0])
    titles, last = [], ""
    for at, (name, part) in enumerate(zip(top, below, strict=True)):
        last = name or last
        spans = not name or (at + 1 < len(top) and not top[at + 1] and below[at + 1])
        titles.append(" - ".join(filter(None, (last, part))) if part and spans else name)
    return titles


def _totals(table: pd.DataFrame, text: str) -> list[int]:
    """Return the rows that have only numbers and a label such as "Total", or the sums of the rows above."""
    found: list[int] = []
    position, end = table.columns.get_loc(text), max(len(table) - _MOST_HEADER_ROWS, 2)
    for at, *row in table[(table[text] == "") | (table.index >= end)].itertuples(name=None):
        is_near_end = at >= end
        cells = [cell for cell in map(cell_text, row) if not is_mark(cell)]
        words = [_plain(cell) for cell in cells if not _VALUE.fullmatch(cell) and not cell.startswith("=")]
        if len(words) > 1 or len(words) == len(cells) or any(len(word.split()) > 3 for word in words):
            continue
        above, label = table.iloc[: found[0] if found else at], "".join(words)
        # "Average" may be an answer, but then its row is like the others.
        is_label = _TOTAL.fullmatch(label) and (
            row[position] == "" or _TOTAL.fullmatch(label.split()[0]) or "grand" in label
        )
        if is_label or (is_near_end and _sums_up(above, row, bool(_AVERAGE.fullmatch(label)))):
            found.append(at)
    return found


def _sums_up(above: pd.DataFrame, row: Sequence[Any], may_be_mean: bool) -> bool:
    """Whether a cell is the sum of its column, or its mean."""
    for (_, column), cell in zip(above.items(), row, strict=True):
        with suppress(ValueError, TypeError):
            value, numbers = float(cell), [float(each) for each in column if not is_mark(str(each))]
            if len(numbers) < 5 or value in numbers:
                continue
            if value > 2 * max(numbers) and math.isclose(value, sum(numbers)):
                return True
            if may_be_mean and min(numbers) < value < max(numbers) and value % 1:
                return True
    return False
