"""From the user's files to rows of documents."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from hitopic._command import say, values
from hitopic._command.files import Tables, read_tables
from hitopic._command.repeats import repeated_rows
from hitopic._command.rows import Rows, Settings, free_name
from hitopic._command.tables import Wanted, cell_text, columns_named
from hitopic._command.workbooks import Uncomputed
from hitopic._validation import warn

_BLANK_LINE = re.compile(r"\n\s*\n")
# A title names at most this many files.
_MOST_NAMED = 3


def read_first(paths: Sequence[Path], settings: Settings) -> tuple[Rows, Settings]:
    """Return the documents of `fit`, and the settings with each column's name as the first file spells it."""
    settings = replace(settings, has_header=settings.text is not None)
    tables = _tables(paths, settings)
    file, table = tables[0]

    def find(option: str, name: str | None) -> str | None:
        if name is None:
            return None
        # Any of the files may have a column, but each needs the texts.
        for _, each in tables[: 1 if option == "text" else None]:
            if len(found := columns_named(name, each)) == 1:
                return found[0]
            if found:
                raise _no_column(
                    file, f"several columns {name!r} (--{option}): pass {found[-1]!r}, say", each
                )
        raise _no_column(file, f"no column {name!r} (--{option})", table)

    text = find("text", settings.text or table.attrs.get("text"))
    if text is None and len(table.columns) > 1:
        raise _no_column(file, "several columns, so pass --text COLUMN", table)
    settings = replace(
        settings,
        text=text or table.columns[0],
        by=list(dict.fromkeys(str(find("by", name)) for name in settings.by)),
        date=find("date", settings.date),
        outcome=find("outcome", settings.outcome),
        labels=find("labels", settings.labels),
    )
    used = [*settings.by, settings.date, settings.outcome, settings.labels]
    if settings.text in used or (settings.date and settings.date == settings.outcome):
        raise ValueError(
            "--text needs a column that no other option names, and --date another than --outcome."
        )
    rows = _joined(None, tables, settings)
    for name, column in rows.values.items():
        if column[rows.cells[settings.text] != ""].isna().all():
            raise ValueError(f"The column {name!r} is empty in every row that has a text.")
    return replace(rows, n_learned=rows.last), settings


def read_more(paths: Sequence[Path], settings: Settings, earlier: Rows | None) -> Rows:
    """Return the `earlier` rows, followed by those of the files that they lack."""
    return _joined(earlier, _tables(paths, settings), settings)


def title(rows: Rows) -> str:
    files = list(rows.files.unique())
    return ", ".join(files) if len(files) <= _MOST_NAMED else f"{files[0]} and {len(files) - 1} more files"


def _tables(paths: Sequence[Path], settings: Settings) -> Tables:
    wanted = Wanted(settings.text, settings.encoding, settings.has_header)
    return [table for path in paths for table in read_tables(path, wanted)]


def _no_column(file: str, problem: str, table: pd.DataFrame) -> ValueError:
    names = ", ".join(f"{name!r:.60}" for name in table.columns)
    return ValueError(f"{file} has {problem}. Its columns are: {names}.")


def _joined(rows: Rows | None, tables: Tables, settings: Settings) -> Rows:
    has_texts = False
    for file, table in tables:
        table = _renamed(file, table, settings, [] if rows is None else list(rows.cells))
        if not (table[settings.text] != "").any() and len(tables) > 1:
            warn(f"No row of {file} has a text in the column {settings.text!r}.")
        try:
            new = _documents(free_name(file, () if rows is None else set(rows.files)), table, settings)
        except ValueError as error:
            raise ValueError(f"{file}: {error}") from error
        has_texts |= bool((new.cells[settings.text] != "").any())
        if table.empty:
            continue
        if rows is None:
            rows = new
            continue
        repeats, changed = repeated_rows(rows, new, settings)
        known = f", since the other {len(repeats):,} were read before" * bool(repeats)
        say(f"Adding {len(table) - len(repeats):,} rows of {file}{known}")
        if changed:
            warn(
                f"Rows of {file} that were read before have other cells in {', '.join(map(repr, changed))}. "
                "The earlier cells are kept. To show only the new file's, run update with --replace."
            )
        if len(repeats) < len(table):
            rows = rows.followed_by(new[~new.files.index.isin(repeats)])
    if rows is None or not has_texts:
        raise ValueError(f"No row has a text in the column {settings.text!r}.")
    return rows


def _renamed(file: str, table: pd.DataFrame, settings: Settings, earlier: Sequence[str]) -> pd.DataFrame:
    """Give each column the name that the settings or the earlier rows have for it."""
    used = [
        name for name in dict.fromkeys([settings.text, *settings.by, settings.date, settings.outcome]) if name
    ]
    names = {name: name for name in (*used, *earlier) if name in table}
    for name in (*used, *earlier):
        found = [column for column in columns_named(name, table) if column not in names]
        if name == settings.text and not found and len(table.columns) == 1 and not settings.has_header:
            found = list(table.columns)
        if found and name not in names.values():
            names[found[0]] = name
    for name in used:
        if name == settings.text and name not in names.values():
            raise _no_column(file, f"no column {name!r}, which holds the texts", table)
        if name not in names.values():
            warn(f"{file} has no column {name!r}, so its rows are not compared by it.")
    return table.rename(columns=names)


def _documents(file: str, table: pd.DataFrame, settings: Settings) -> Rows:
    """Number the rows from 1, and read their numbers and dates. Paragraphs keep the number of their row."""
    table = table.set_axis(pd.RangeIndex(1, len(table) + 1))
    table.attrs.clear()
    for name, column in table.items():
        if row := next((row for row, cell in column.items() if isinstance(cell, Uncomputed)), None):
            problem = (
                f"In row {row} of the column {name!r}, the formula {column[row]:.60} has no stored value. "
                "Open the workbook in Excel, and save it again."
            )
            if name in (settings.text, *settings.by, settings.date, settings.outcome, settings.labels):
                raise ValueError(problem)
            warn(f"{file}: {problem}")
    cells = table.map(cell_text).astype(object)
    has_text, read = cells[settings.text] != "", pd.DataFrame(index=table.index)
    if settings.date in table:
        read[settings.date] = values.dates(
            table[settings.date], has_text, settings.date_order, settings.missing
        )
    if settings.outcome in table:
        column = table[settings.outcome]
        read[settings.outcome] = values.outcomes(column, has_text, settings.decimal, settings.missing)
    if settings.paragraphs:
        cells[settings.text] = cells[settings.text].map(_paragraphs)
        cells = cells.explode(settings.text)
    return Rows(cells, read.loc[cells.index], pd.Series(file, cells.index, object))


def _paragraphs(text: str) -> list[str]:
    """Split at blank lines; or, if the text has none, at line breaks."""
    return [
        part.strip() for part in (_BLANK_LINE.split(text) if _BLANK_LINE.search(text) else text.split("\n"))
    ]
