"""From the user's files to one table of documents, and from its columns to groups and periods."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from hitopic._command import say
from hitopic._command.files import matching, read_table
from hitopic._command.values import one_spelling, plain_numbers, read_dates, read_numbers

# A chart shows at most this many groups or periods. A period should have this many documents on average.
_MOST_GROUPS, _MOST_PERIODS, _FEWEST_PER_PERIOD = 30, 60, 30
_RANGES = 5
_BLANK_LINE = re.compile(r"\n\s*\n")


@dataclass(frozen=True)
class Settings:
    """What `update` needs to read another file as `fit` read the first. Columns have that file's names."""

    title: str
    text: str | None
    by: list[str] = field(default_factory=list)
    date: str | None = None
    outcome: str | None = None
    labels: str | None = None
    paragraphs: bool = False
    embed: str | None = None
    encoding: str | None = None
    date_order: str | None = None
    seed: int = 0
    # Whether the first file was read without a header: a folder, or a text a line.
    has_header: bool = True


def read_first(path: Path, settings: Settings) -> tuple[pd.DataFrame, Settings]:
    """Return the documents of `fit`, and the settings with each column's name as the file spells it."""
    table = read_table(path, settings.text, settings.encoding)
    names = list(table.columns)

    def find(option: str, name: str | None) -> str | None:
        found = [] if name is None else matching(name, names)
        if found and f"{names[found[0]]} (2)" in names:  # `read_table` numbers the columns of one name.
            found *= 2
        if name is not None and len(found) != 1:
            raise _no_column(
                path, f"{'several columns' if found else 'no column'} {name!r} (--{option})", names
            )
        return names[found[0]] if found else None

    text = find("text", settings.text or ("text" if path.is_dir() else None))
    if text is None and len(names) > 1:
        raise _no_column(path, "several columns, so pass --text COLUMN", names)
    settings = replace(
        settings,
        text=text or names[0],
        by=list(dict.fromkeys(str(find("by", name)) for name in settings.by)),
        date=find("date", settings.date),
        outcome=find("outcome", settings.outcome),
        labels=find("labels", settings.labels),
        has_header=settings.text is not None,
    )
    used = [*settings.by, settings.date, settings.outcome, settings.labels]
    if settings.text in used or (settings.date and settings.date == settings.outcome):
        raise ValueError(
            "--text needs a column that no other option names, and --date another than --outcome."
        )
    return _documents([table], settings), settings


def read_more(paths: Sequence[Path], settings: Settings) -> pd.DataFrame:
    """Return the documents of `update`, with the first file's names for their columns."""
    tables = []
    for path in paths:
        table = read_table(path, settings.text if settings.has_header else None, settings.encoding)
        names = list(table.columns)
        for name in filter(
            None, dict.fromkeys([settings.text, *settings.by, settings.date, settings.outcome])
        ):
            if found := matching(name, names):
                table = table.rename(columns={names[found[0]]: name})
            elif name == settings.text:
                raise _no_column(path, f"no column {name!r}, which holds the texts", names)
            else:
                say(f"hitopic: warning: {path} has no column {name!r}, so its rows are not compared by it.")
        tables.append(table)
    return _documents(tables, settings)


def _no_column(path: Path, problem: str, names: Sequence[str]) -> ValueError:
    return ValueError(
        f"{path} has {problem}. Its columns are: {', '.join(f'{name!r:.60}' for name in names)}."
    )


def _documents(tables: Sequence[pd.DataFrame], settings: Settings) -> pd.DataFrame:
    """Number the rows from 1, and read their numbers and dates. Paragraphs keep the number of their row."""
    typed, start = [], 1
    for table in tables:
        table = table.set_axis(pd.RangeIndex(start, start + len(table)))
        start, has_text, columns = start + len(table), table[settings.text] != "", {}
        if not has_text.any():
            raise ValueError(f"No row has a text in the column {settings.text!r}.")
        for name, column in table.items():
            # A row without a text may be a total or a note, so its values are not read.
            if name == settings.date:
                columns[name] = read_dates(column.where(has_text, ""), settings.date_order)
            elif name == settings.outcome:
                columns[name] = read_numbers(column.where(has_text, ""), table.attrs.get("is_typed", False))
            else:
                columns[name] = column
        typed.append(pd.DataFrame(columns))
    rows = pd.concat(typed)
    for name in rows.columns.difference([settings.text, settings.date, settings.outcome], sort=False):
        column = rows[name].fillna("")
        rows[name] = plain_numbers(
            one_spelling(column) if name in (*settings.by, settings.labels) else column
        )
    if settings.paragraphs:
        rows = rows.assign(**{str(settings.text): rows[settings.text].map(_paragraphs)}).explode(
            settings.text
        )
    return rows


def _paragraphs(text: str) -> list[str]:
    """Split at blank lines; or, if the text has none, at line breaks."""
    return [
        part.strip() for part in (_BLANK_LINE.split(text) if _BLANK_LINE.search(text) else text.split("\n"))
    ]


def groups(column: pd.Series) -> pd.Series:
    """Return a column with few enough values to compare: ranges of numbers, or the commonest texts."""
    if column.nunique() <= _MOST_GROUPS:
        return column
    if pd.api.types.is_numeric_dtype(column):
        ranges = pd.qcut(column.astype(float), _RANGES, labels=False, duplicates="drop")
        bounds = column.groupby(ranges).agg(["min", "max"])
        names = {at: f"{low} to {high}" if low < high else f"{low}" for at, low, high in bounds.itertuples()}
        return ranges.map(names).astype(pd.CategoricalDtype(list(names.values()), ordered=True))
    common = column.value_counts().index[: _MOST_GROUPS - 1]
    return column.where(column.isin(common) | column.isna(), "(all others)")


def periods(dates: pd.Series) -> pd.Series:
    """Return the shortest periods that are few and full enough, and no shorter than the dates can tell."""
    known = dates.dropna()
    most = min(_MOST_PERIODS, max(len(known) // _FEWEST_PER_PERIOD, 4))
    units = ["D", "W", "M", "Q", "Y"]
    # Dates that all start a month, a quarter or a year stand for that whole period.
    exact = [at for at, unit in enumerate(units) if (known.dt.to_period(unit).dt.start_time == known).all()]
    for unit in units[exact[-1] :]:
        if (known.max().to_period(unit) - known.min().to_period(unit)).n < most:
            break
    return dates.dt.to_period(unit)
