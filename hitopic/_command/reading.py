"""From the user's files to rows of documents."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from hitopic._command import say, values
from hitopic._command.files import Tables, read_tables
from hitopic._command.repeats import repeated_rows
from hitopic._command.rows import Rows, Settings, free_name, long_cells_once
from hitopic._command.tables import Wanted, cell_text, columns_named
from hitopic._command.workbooks import Uncomputed
from hitopic._text.passages import Passages
from hitopic._validation import warn

_BLANK_LINE = re.compile(r"\n\s*\n")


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
        checked=find("checked", settings.checked),
        show=list(dict.fromkeys(str(find("show", name)) for name in settings.show)),
    )
    if settings.text in settings.columns or (settings.date and settings.date == settings.outcome):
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


def with_columns(settings: Settings, rows: Rows, checked: str | None, show: Sequence[str]) -> Settings:
    """Return the settings with the columns that `update` names for the first time."""

    def find(option: str, name: str) -> str:
        if found := columns_named(name, rows.cells.drop(columns=settings.text)):
            return found[0]
        problem = f"no column {name!r} (--{option}). To read a file again with new columns, pass --replace"
        raise _no_column("The folder", problem, rows.cells)

    return replace(
        settings,
        checked=find("checked", checked) if checked else settings.checked,
        show=list(dict.fromkeys([*settings.show, *(find("show", name) for name in show)])),
    )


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
    known = dict.fromkeys([*used, *settings.columns, *earlier])
    names = {name: name for name in known if name in table}
    for name in known:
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
        if Uncomputed in set(map(type, column.to_numpy())):
            row = next(row for row, cell in column.items() if isinstance(cell, Uncomputed))
            problem = (
                f"In row {row} of the column {name!r}, the formula {column[row]:.60} has no stored value. "
                "Open the workbook in Excel, and save it again."
            )
            if name in (settings.text, *settings.columns):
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
        cells[settings.text] = pd.Series(_paragraphs(cells[settings.text].tolist()), cells.index, object)
        cells = long_cells_once(cells.explode(settings.text).astype(object), settings)
    return Rows(cells, read.loc[cells.index], pd.Series(file, cells.index, object))


def _paragraphs(texts: list[str]) -> list[list[str]]:
    """Join the lines that only wrap. Then split at blank lines; or, if a text has none, at line breaks."""
    passages, pieces, done = Passages.cut(texts, "paragraphs"), [list[str]() for _ in texts], [0] * len(texts)
    for row, start, end, passage in zip(passages.rows, passages.starts, passages.ends, passages, strict=True):
        pieces[row] += [texts[row][done[row] : start], " ".join(map(str.strip, passage.split("\n")))]
        done[row] = end
    joined = ("".join([*own, text[end:]]) for own, text, end in zip(pieces, texts, done, strict=True))
    return [
        [part.strip() for part in (_BLANK_LINE.split(text) if _BLANK_LINE.search(text) else text.split("\n"))]
        for text in joined
    ]
