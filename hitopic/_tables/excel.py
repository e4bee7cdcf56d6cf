"""A model's topics and documents as an Excel workbook."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

import numpy as np

from hitopic._inputs.columns import count_rows, rereadable
from hitopic._inputs.sample import sample_rows
from hitopic._model.functions import get_topic_tree
from hitopic._model.unwrap import unwrap
from hitopic._tables.documents import document_table
from hitopic._tables.sheets import MAX_ROWS, Column, write_workbook
from hitopic._validation import require
from hitopic.tree import TopicTree

if TYPE_CHECKING:
    import pandas as pd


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
    require("xlsxwriter", extra="excel")
    X = rereadable(X)
    _rows_to_write(count_rows(X) or 0, sample)
    table = document_table(model, X, metadata=metadata, tree=tree, min_fit=min_fit, embeddings=embeddings)
    write_workbook(path, make_sheets(model, tree, table, sample))


def make_sheets(
    model: Any, tree: TopicTree | None, table: pd.DataFrame, sample: Any
) -> dict[str, list[Column]]:
    """Return the sheets for a table from `document_table`."""
    rows = _rows_to_write(len(table), sample)
    shown = table.iloc[rows] if len(rows) < len(table) else table
    sheets = {"Topics": _topic_columns(model, tree, table), "Documents": _document_columns(shown)}
    if len(rows) < len(table):
        sample_note = f'The sheet "Documents" holds a random sample of {len(rows):,} of {len(table):,} rows.'
        sheets["About"] = [
            Column("note", [sample_note, 'The counts in the sheet "Topics" are those of all rows.'])
        ]
    return sheets


def _rows_to_write(n_rows: int, sample: Any) -> np.ndarray:
    too_many = f"X has {n_rows:,} rows, and a sheet of Excel holds {MAX_ROWS:,}."
    return sample_rows(sample, np.ones((1, n_rows)), [MAX_ROWS], too_many)


def _topic_columns(model: Any, tree: TopicTree | None, table: pd.DataFrame) -> list[Column]:
    n_topics = unwrap(model).topics.hierarchy.n_topics
    whole = tree if tree is not None and len(tree) == sum(n_topics) else get_topic_tree(model)
    shown = [tree[topic.id] if tree is not None and topic.id in tree else topic for topic in whole]
    filed = {
        id: n for level in range(len(n_topics)) for id, n in table[f"topic_{level}"].value_counts().items()
    }
    return [
        Column("id", [topic.id for topic in whole]),
        Column("label", [topic.label for topic in shown]),
        Column("level", [topic.level for topic in whole]),
        Column("parent", [topic.parent.id if topic.parent else None for topic in whole]),
        Column("size", [topic.size for topic in shown]),
        Column("n_documents", [filed.get(topic.id, 0) for topic in whole]),
        Column("words", [", ".join(topic.words) for topic in shown]),
    ]


def _document_columns(table: pd.DataFrame) -> list[Column]:
    index = [
        Column("row" if name is None else str(name), table.index.get_level_values(level))
        for level, name in enumerate(table.index.names)
    ]
    return [*index, *(Column(str(name), values) for name, values in table.items())]
