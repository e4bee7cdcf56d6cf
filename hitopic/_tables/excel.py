"""A model's topics and documents as an Excel workbook."""

from __future__ import annotations

import io
import math
import os
import traceback
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime, time
from functools import cache
from numbers import Integral, Real
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np

from hitopic._inputs.columns import count_rows, is_missing, rereadable
from hitopic._inputs.sample import sample_rows
from hitopic._inputs.texts import as_string, encodable
from hitopic._model.functions import get_topic_tree
from hitopic._model.unwrap import unwrap
from hitopic._storage.atomic import replacing
from hitopic._tables.documents import document_table
from hitopic._validation import require
from hitopic.tree import TopicTree

if TYPE_CHECKING:
    import pandas as pd

# Excel's limits: the rows of a sheet below its header, and the UTF-16 units of a cell.
_MAX_ROWS, _MAX_CELL = 1_048_575, 32_767
# Excel keeps 15 digits, so a longer whole number, such as a tweet's id, is written as text.
_FIRST_INEXACT = 10**15
# Excel has no dates before 1900, and counts the days of that year wrongly. Such dates are written as text.
_FIRST_YEAR = 1901
# A column is as wide as the longest of its first cells, within these bounds in characters.
_SAMPLE_CELLS, _NARROWEST, _WIDEST = 200, 12, 80

Column = tuple[str, Sequence[Any]]


def to_excel(
    model: Any,
    X: Any,
    path: str | os.PathLike[str],
    *,
    metadata: Any = None,
    sample: int | str | None = None,
    tree: TopicTree | None = None,
    min_fit: float | None = None,
    embeddings: Any = None,
) -> None:
    """Write a workbook with the sheets "Topics" and "Documents".

    Ids, labels and texts are stored as text, so none turns into a number or a formula. A text that is
    too long for one cell continues in more columns. A failed write does not damage an existing file.

    Parameters
    ----------
    model : fitted estimator, pipeline or search
        The topic model.
    X : array-like, sparse or sequence of str
        What `model.transform` takes.
    path : str or path
        The file to write. Excel expects the suffix ".xlsx"; none is added.
    sample : int or "auto", optional
        A sheet holds 1,048,575 rows. With "auto", it gets the largest random sample that fits. With a number,
        it gets at most that many rows. A sheet "About" then says that the rows are a sample. The counts still
        include all rows.
    metadata, tree, min_fit, embeddings : optional
        As for `document_table`, which also describes the columns of the sheet "Documents".

    Examples
    --------
    >>> import hitopic
    >>> from sklearn.feature_extraction.text import CountVectorizer
    >>> from sklearn.pipeline import make_pipeline
    >>> texts = ["cat dog pet"] * 12 + ["tax debt bank"] * 8
    >>> pipe = make_pipeline(CountVectorizer(), hitopic.APHTM(2, random_state=0)).fit(texts)
    >>> hitopic.to_excel(pipe, texts, "topics.xlsx")
    """
    xlsxwriter = require("xlsxwriter", extra="excel")
    X = rereadable(X)
    _rows_to_write(count_rows(X) or 0, sample)
    table = document_table(model, X, metadata=metadata, tree=tree, min_fit=min_fit, embeddings=embeddings)
    rows = _rows_to_write(len(table), sample)
    sheets = {"Topics": _topic_columns(model, tree, table), "Documents": _document_columns(table.iloc[rows])}
    if len(rows) < len(table):
        sample_note = f'The sheet "Documents" holds a random sample of {len(rows):,} of {len(table):,} rows.'
        sheets["About"] = [("note", [sample_note, 'The counts in the sheet "Topics" are those of all rows.'])]
    with replacing(path) as file, TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        # Rows go to a scratch file as they are written, which takes far less memory than keeping cells.
        # ZIP64 is used only if a sheet passes 2 GiB.
        options = {"constant_memory": True, "tmpdir": scratch, "use_zip64": True, "remove_timezone": True}
        workbook = xlsxwriter.Workbook(content := io.BytesIO(), options)
        try:
            for title, columns in sheets.items():
                _write_sheet(workbook, title, columns)
            workbook.close()
        except xlsxwriter.exceptions.FileCreateError as wrapped:
            _abandon(workbook, wrapped.args[0])
            raise wrapped.args[0] from None
        except BaseException as error:
            _abandon(workbook, error)
            raise
        file.write(content.getbuffer())


def _abandon(workbook: Any, error: BaseException) -> None:
    """Close what XlsxWriter leaves open after an error, since an open scratch file keeps its disk space."""
    for sheet in workbook.worksheets():
        for scratch_file in (sheet.row_data_fh, sheet.fh):
            with suppress(OSError):
                scratch_file.close()
    # The frames hold an unfinished zip archive, which must close before the buffer that it writes to.
    traceback.clear_frames(error.__traceback__)


def _rows_to_write(n_rows: int, sample: Any) -> np.ndarray:
    too_many = f"X has {n_rows:,} rows, and a sheet of Excel holds {_MAX_ROWS:,}."
    return sample_rows(sample, np.ones((1, n_rows)), [_MAX_ROWS], too_many)


def _topic_columns(model: Any, tree: TopicTree | None, table: pd.DataFrame) -> list[Column]:
    n_topics = unwrap(model).topics.hierarchy.n_topics
    whole = tree if tree is not None and len(tree) == sum(n_topics) else get_topic_tree(model)
    shown = [tree[topic.id] if tree is not None and topic.id in tree else topic for topic in whole]
    filed = Counter(id for level in range(len(n_topics)) for id in table[f"topic_{level}"])
    return [
        ("id", [topic.id for topic in whole]),
        ("label", [topic.label for topic in shown]),
        ("level", [topic.level for topic in whole]),
        ("parent", [topic.parent.id if topic.parent else None for topic in whole]),
        ("size", [topic.size for topic in shown]),
        ("n_documents", [filed[topic.id] for topic in whole]),
        ("words", [", ".join(topic.words) for topic in shown]),
    ]


def _document_columns(table: pd.DataFrame) -> list[Column]:
    index = [
        ("row" if name is None else str(name), table.index.get_level_values(level).tolist())
        for level, name in enumerate(table.index.names)
    ]
    return [*index, *((str(name), table[name].tolist()) for name in table.columns)]


def _write_sheet(workbook: Any, title: str, columns: Iterable[Column]) -> None:
    sheet = workbook.add_worksheet(title)
    # "@" keeps a cell text even after somebody edits it.
    as_text, bold = workbook.add_format({"num_format": "@"}), workbook.add_format({"bold": True})
    as_date = cache(lambda pattern: workbook.add_format({"num_format": pattern}))
    parts = [part for name, values in columns for part in _within_limit(name, list(map(_cell, values)))]
    for column, (_, cells) in enumerate(parts):
        shown = (str(cell) for cell in cells[:_SAMPLE_CELLS] if isinstance(cell, str | date))
        longest = max(map(len, shown), default=0)
        sheet.set_column(column, column, min(max(longest + 2, _NARROWEST), _WIDEST))
    for column, (name, _) in enumerate(parts):
        _write_text(sheet, 0, column, name, bold)
    for row, cells in enumerate(zip(*(cells for _, cells in parts), strict=True), start=1):
        for column, cell in enumerate(cells):
            if isinstance(cell, str):
                _write_text(sheet, row, column, cell, as_text)
            elif isinstance(cell, date):
                sheet.write_datetime(row, column, cell, as_date(_date_pattern(cell)))
            elif cell is not None:
                sheet.write_number(row, column, cell)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, len(parts[0][1]), len(parts) - 1)


def _write_text(sheet: Any, row: int, column: int, text: str, style: Any) -> None:
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter 3.2 would take this for its own markup of rich text. In pieces, it is escaped.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], style)
    else:
        sheet.write_string(row, column, text, style)


def _date_pattern(value: date) -> str:
    """Return Excel's format for a date. Excel has no time zones, so the format shows the offset from UTC."""
    if not isinstance(value, datetime) or (value.time() == time() and value.tzinfo is None):
        return "yyyy-mm-dd"
    return "yyyy-mm-dd hh:mm:ss" + (f' "{value:%z}"' if value.tzinfo else "")


def _cell(value: Any) -> str | float | date | None:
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


def _within_limit(name: str, cells: list[Any]) -> list[Column]:
    """Return the column, followed by "name_2", "name_3", ... for what its cells cannot hold."""
    parts: list[Column] = []
    while not parts or any(cells):
        heads = [_head(cell) if isinstance(cell, str) else cell for cell in cells]
        parts.append((f"{name}_{len(parts) + 1}" if parts else name, heads))
        cells = [
            cell[len(head) :] or None if isinstance(cell, str) else None
            for cell, head in zip(cells, heads, strict=True)
        ]
    return parts


def _head(text: str) -> str:
    """Return as much of the text as one cell holds. An emoji counts twice, and is never cut in two."""
    return text[:_MAX_CELL].encode("utf-16-le")[: 2 * _MAX_CELL].decode("utf-16-le", "ignore")
