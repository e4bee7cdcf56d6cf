"""The documents of a folder: the user's cells as they came, and beside them what hitopic read."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from hitopic._command.tables import cell_text
from hitopic._command.values import typed

# rows.parquet keeps under this key which of its columns are not the user's.
_OWN = "hitopic"
# A title names at most this many files.
_MOST_NAMED = 3
# A longer cell is not repeated for each paragraph of its row.
_LONGEST_REPEATED = 100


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
    decimal: str | None = None
    missing: list[str] = field(default_factory=list)
    seed: int = 0
    # Whether the first file was read with --text. A folder, or a file of a text a line, needs none.
    has_header: bool = True
    # What the model assigns: "text", or "passage" for a ByPassage.
    unit: str = "text"
    checked: str | None = None
    show: list[str] = field(default_factory=list)
    # The rows after this number came with the latest update, which added these leaves.
    n_earlier: int = 0
    new_topics: list[str] = field(default_factory=list)

    @property
    def noun(self) -> str:
        return "paragraphs" if self.paragraphs else "texts"

    @property
    def columns(self) -> list[str]:
        """The columns that the options name, apart from the texts."""
        names = (*self.by, self.date, self.outcome, self.labels, self.checked, *self.show)
        return [name for name in dict.fromkeys(names) if name]


@dataclass(frozen=True)
class Rows:
    """Each attribute has a line for each document. The index is the number of its row, from 1.

    Attributes
    ----------
    cells : DataFrame of str
        The user's columns. With --paragraphs, the column of texts holds the paragraph, and a long cell of
        another column stands only beside the first.
    values : DataFrame
        The dates and the numbers that were read from the columns of these names.
    files : Series of str
        The file that each row came from.
    n_learned : int
        The tree was fitted to the rows up to this number, or has grown from them.
    """

    cells: pd.DataFrame
    values: pd.DataFrame
    files: pd.Series
    n_learned: int = 0

    @property
    def last(self) -> int:
        return int(self.files.index[-1])

    @property
    def title(self) -> str:
        files = list(self.files.unique())
        return (
            ", ".join(files) if len(files) <= _MOST_NAMED else f"{files[0]} and {len(files) - 1} more files"
        )

    def __getitem__(self, is_kept: pd.Series) -> Rows:
        return Rows(self.cells[is_kept], self.values[is_kept], self.files[is_kept], self.n_learned)

    def renumbered(self, first: int) -> Rows:
        index = pd.Index(self.files.index.factorize()[0] + first)
        return Rows(*(part.set_axis(index) for part in (self.cells, self.values, self.files)))

    def followed_by(self, more: Rows) -> Rows:
        more = more.renumbered(self.last + 1)
        cells, values = pd.concat([self.cells, more.cells]), pd.concat([self.values, more.values])
        return Rows(cells.fillna(""), values, pd.concat([self.files, more.files]), self.n_learned)

    def table(self, text: str) -> pd.DataFrame:
        """Return the cells, then the values that differ from their cells, and last the file."""
        table = pd.DataFrame({name: own if name == text else typed(own) for name, own in self.cells.items()})
        read = {}
        for name, values in self.values.items():
            shown = table[name]
            is_alike = shown.dtype.kind.replace("i", "f") == values.dtype.kind
            is_same = is_alike and shown.astype(values.dtype).equals(values)
            read[name] = name if is_same else free_name(f"{name} (as read)", table.columns)
            table[read[name]] = shown if is_same else values
        file = free_name("source file", table.columns)
        table[file] = self.files
        table.attrs[_OWN] = {"values": read, "file": file, "n_learned": self.n_learned}
        return table

    def save(self, path: Path, text: str) -> None:
        table = self.table(text)
        # A column of Parquet has one type, so numbers among words stay text.
        for name, cells in self.cells.items():
            if table[name].dtype == object and name != text:
                table[name] = cells.mask(cells == "")
        table.to_parquet(path)

    @classmethod
    def load(cls, path: Path, settings: Settings) -> Rows:
        table = pd.read_parquet(path)
        # hitopic 0.3 stored the values in place of their cells, and the file only as the title.
        read = {name: name for name in (settings.date, settings.outcome) if name in table}
        own = table.attrs.pop(_OWN, {"values": read, "file": None, "n_learned": int(table.index[-1])})
        values = pd.DataFrame({name: table[column] for name, column in own["values"].items()}, table.index)
        if settings.outcome in values:
            values[settings.outcome] = values[settings.outcome].astype(float)
        files = table.pop(own["file"]) if own["file"] else pd.Series(settings.title, table.index)
        table = table.drop(columns=[column for name, column in own["values"].items() if column != name])
        cells = long_cells_once(table.astype(object).map(cell_text).astype(object), settings)
        return cls(cells, values, files, own["n_learned"])


def long_cells_once(cells: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """Empty the copies of long cells, with which the files would grow as the square of a row's length."""
    needed = (settings.text, *settings.by, settings.labels, settings.checked)
    is_later = cells.index.duplicated()
    for name in cells.columns.difference(list(filter(None, needed))) if is_later.any() else ():
        cells[name] = cells[name].mask(is_later & (cells[name].map(len) > _LONGEST_REPEATED), "")
    return cells


def free_name(name: str, taken: Collection[str]) -> str:
    """Return the name, with a number after it if it is taken."""
    names = (name, *(f"{name} ({number})" for number in range(2, len(taken) + 2)))
    return next(each for each in names if each not in taken)
