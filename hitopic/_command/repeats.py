"""Finds the rows of a new file that the folder already has.

Equal cells are not enough, since two people may both answer "Good" in different months. Nor are they needed,
since a later export may have changed a row's status. So the rows that can be told from all others decide
whether two files overlap, and which of their columns stay the same.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Hashable, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from hitopic._command.rows import Rows, Settings

# Two people hardly ever write the same text of this many bytes.
_LONG_TEXT = 30
# Columns tell rows apart, and one file holds another, if that is true of this share of the rows.
_NEARLY_ALL = 0.9
# Fewer rows than this can agree by chance.
_FEWEST = 5
# The same texts in this share of the smaller file show that it overlaps the other.
_LEAST_OVERLAP = 0.1
# An id is one word, and no date.
_ID = re.compile(r"(?!\d{4}-\d\d-\d\d$)[\w@-]+")


def repeated_rows(old: Rows, new: Rows, settings: Settings) -> tuple[list[int], list[str]]:
    """Return the numbers of the repeated rows of `new`, and the columns in which some of those differ."""
    text, everything, fresh = str(settings.text), _comparable(old, settings), _comparable(new, settings)
    files = old.files[~old.files.index.duplicated()]
    repeats: list[int] = []
    changed: dict[str, None] = {}
    parts = [part for _, part in everything.groupby(files, sort=False)]
    # An export may hold the end of one earlier file and the start of the next.
    for earlier in parts + [everything] * (len(parts) > 1):
        earlier, later = earlier[earlier.index.isin(files.index)], fresh.drop(index=repeats)
        shared = [name for name in later if name in earlier and earlier[name].ne("").any()]
        if text not in shared or later.empty:
            continue
        earlier, later = earlier[shared].copy(), later[shared].copy()
        if settings.date and settings.date in shared:
            _to_one_precision(earlier, later, settings.date)
        for name in {settings.date, settings.outcome} & set(shared):
            # hitopic 0.3 kept no values for the rows without a text.
            if earlier.loc[earlier[text] == "", name].eq("").all():
                later.loc[later[text] == "", name] = ""
        unsteady = _unsteady_columns(earlier, later, settings)
        pairs = _pairs(earlier.drop(columns=unsteady), later.drop(columns=unsteady), text)
        before, after = [row for row, _ in pairs], [row for _, row in pairs]
        differs = earlier.loc[before].to_numpy() != later.loc[after].to_numpy()
        # A column that differs in every row is only spelled or numbered in another way.
        changed |= dict.fromkeys(earlier.columns[differs.any(axis=0) & ~differs.all(axis=0)])
        repeats, files = repeats + after, files.drop(index=before)
    return repeats, list(changed)


def _comparable(rows: Rows, settings: Settings) -> pd.DataFrame:
    """Return a line for each row, without the differences that saving it in another format makes."""
    is_first = ~rows.cells.index.duplicated()
    table, texts = rows.cells[is_first].copy(), rows.cells[settings.text]
    table[settings.text] = texts.groupby(level=0).agg(" ".join) if settings.paragraphs else texts
    for name, values in rows.values[is_first].items():
        own = values.dt.strftime("%Y-%m-%d %H:%M") if name == settings.date else values.map(repr)
        table[name] = own.astype(object).where(values.notna(), "")
    return pd.DataFrame(
        {name: own.map({cell: _plain(cell) for cell in own.unique()}) for name, own in table.items()}
    )


def _plain(cell: str) -> str:
    text = " ".join(unicodedata.normalize("NFKC", cell).casefold().split()).rstrip(".")
    with suppress(ValueError):
        # A spreadsheet keeps 15 digits.
        return "" if text in ("na", "nan", "null") else f"{float(text.replace(',', '.')):.15g}"
    return text


def _to_one_precision(earlier: pd.DataFrame, later: pd.DataFrame, date: str) -> None:
    """Compare only the days if either file has no times."""
    if any(table[date].str.fullmatch(r"|.* 00:00").all() for table in (earlier, later)):
        for table in (earlier, later):
            table[date] = table[date].str.partition(" ")[0]


def _unsteady_columns(earlier: pd.DataFrame, later: pd.DataFrame, settings: Settings) -> list[str]:
    """Return the columns that differ between the rows that surely have the same text."""
    text = str(settings.text)
    first, second = (own.drop_duplicates(text, keep=False).set_index(text) for own in (earlier, later))
    texts = [each for each in first.index.intersection(second.index) if _is_long(each)]
    if len(texts) < max(_FEWEST - 2, _LEAST_OVERLAP * min(len(earlier), len(later))):
        return []
    differs = first.loc[texts] != second.loc[texts]
    ids = [name for name in first if _is_id(earlier[name]) and _is_id(later[name])]
    named = [name for name in first if name in (*settings.by, settings.date, settings.outcome)]
    # The same texts with other ids, dates or groups are from other people, unless an id says otherwise.
    if all(differs[name].any() for name in ids) and any(differs[name].mean() > 0.5 for name in ids + named):
        return []
    return [name for name in first if differs[name].any() and (name not in ids or differs[name].all())]


def _is_long(text: str) -> bool:
    return len(text.encode()) >= _LONG_TEXT


def _is_id(column: pd.Series) -> bool:
    """Whether each row has a name of its own here. A count of the rows from 0 or 1 is none."""
    is_count = any(column.tolist() == [*map(str, range(n, n + len(column)))] for n in (0, 1))
    return column.is_unique and all(map(_ID.fullmatch, column)) and not is_count


def _pairs(earlier: pd.DataFrame, later: pd.DataFrame, text: str) -> list[tuple[int, int]]:
    """Return the number of each repeated row in both tables. An earlier row stands for only one later row."""
    before, after = (list(table.itertuples(index=False, name=None)) for table in (earlier, later))
    others = earlier.drop(columns=text)
    is_varied = len(others.columns) > 0 and (~others.duplicated()).mean() >= _NEARLY_ALL
    # An id, or a time to the minute, names one row. A day does not.
    has_ids = len(others) >= _FEWEST and any(
        _is_id(column) or (is_varied and column.str.contains(r"\d:(?!00)\d\d").any())
        for _, column in others.items()
    )
    old: Sequence[int] = range(len(before))
    new: Sequence[int] = range(len(after))
    if not (has_ids or _holds(after, before) or _holds(before, after)):
        old, new = _overlap(before, after, list(earlier.columns).index(text), is_varied)
    waiting: dict[Hashable, list[int]] = {}
    for at in reversed(old):
        waiting.setdefault(before[at], []).append(at)
    return [
        (earlier.index[waiting[after[at]].pop()], later.index[at]) for at in new if waiting.get(after[at])
    ]


def _holds(whole: Sequence[Hashable], part: Sequence[Hashable]) -> bool:
    """Whether one file holds the other: nearly all of its rare rows, or else all rows in their order."""
    counts, available = Counter(part), Counter(whole)
    rare = [row in available for row, count in counts.items() if count == 1]
    if counts == available or (len(rare) >= _FEWEST and np.mean(rare) >= _NEARLY_ALL):
        return True
    numbers = {row: f"<{number}>" for number, row in enumerate(counts | available)}
    in_whole, in_part = ("".join(map(numbers.__getitem__, rows)) for rows in (whole, part))
    return in_part in in_whole if len(part) >= _FEWEST else len(part) > 1 and in_whole.startswith(in_part)


def _overlap(
    before: Sequence[tuple], after: Sequence[tuple], text: int, is_varied: bool
) -> tuple[Sequence[int], Sequence[int]]:
    """Return the stretch of each file that lies between the rare rows that both have.

    `is_varied` says that the other cells tell most rows apart, so that a short text is evidence too.
    """
    first, second = ({row: at for at, row in enumerate(rows)} for rows in (before, after))
    counts = Counter(before) + Counter(after)
    rare = [(at, second[row]) for row, at in first.items() if row in second and counts[row] == 2]
    long = [pair for pair in rare if _is_long(before[pair[0]][text])]
    sure = rare if is_varied and len(rare) >= _FEWEST else long
    (low, start), (high, end) = np.min(sure or [(0, 0)], axis=0), np.max(sure or [(0, 0)], axis=0)
    # A few rows that are scattered over both files say nothing of those between them.
    if len(sure) <= _LEAST_OVERLAP * min(high - low, end - start):
        return [at for at, _ in long], [at for _, at in long]
    while min(low, start) > 0 and before[low - 1] == after[start - 1]:
        low, start = low - 1, start - 1
    while high + 1 < len(before) and end + 1 < len(after) and before[high + 1] == after[end + 1]:
        high, end = high + 1, end + 1
    return range(low, high + 1), range(start, end + 1)
