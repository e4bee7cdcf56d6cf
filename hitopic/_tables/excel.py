"""A model's topics and documents as an Excel workbook."""

from __future__ import annotations

import os
import re
from collections import Counter
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from hitopic._compute.memo import remembering
from hitopic._inputs.columns import count_rows, rereadable
from hitopic._inputs.sample import sample_rows
from hitopic._model.functions import get_topic_tree
from hitopic._model.known_words import known_words
from hitopic._model.mentions import Mentions
from hitopic._model.unwrap import Unwrapped, unwrap
from hitopic._tables.documents import document_table
from hitopic._tables.labels import given_labels
from hitopic._tables.mentions import mention_table
from hitopic._tables.sheets import MAX_ROWS, PERCENT, Column, write_workbook
from hitopic._validation import require
from hitopic.tree import TopicTree

if TYPE_CHECKING:
    import pandas as pd

# These columns of `document_table` hold lists of ids.
_LISTS = re.compile(r"mentions_\d+")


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

    For a `ByPassage`, `n_documents` in "Topics" counts the texts that mention a topic, and a third sheet,
    "Mentions", has the table of `hitopic.mentions`, with the rows named as in "Documents".

    Parameters
    ----------
    model : fitted estimator, pipeline, ByPassage or search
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
    with remembering():
        table = document_table(model, X, metadata=metadata, tree=tree, min_fit=min_fit, embeddings=embeddings)
        sheets = make_sheets(model, tree, table, _mentions(unwrap(model), X, embeddings, min_fit), sample)
    write_workbook(path, sheets)


def _mentions(found: Unwrapped, X: Any, embeddings: Any, min_fit: float | None) -> Mentions | None:
    if found.by_passage is None:
        return None
    every = found.mentions(X, embeddings, fit=min_fit is not None)
    unknown = known_words(found, every.passages, len(every.passages)).unknown if min_fit else None
    return replace(every, assignment=every.assignment.with_min_fit(min_fit, unknown))


def make_sheets(
    model: Any, tree: TopicTree | None, table: pd.DataFrame, mentioned: Mentions | None, sample: Any
) -> dict[str, list[Column]]:
    """Return the sheets for a table from `document_table`. Only a ByPassage needs what is `mentioned`."""
    found, mentions = unwrap(model), None
    if found.by_passage is not None and mentioned is not None:
        mentions = mention_table(found, mentioned, given_labels(found, tree))
    n_mentions = 0 if mentions is None else np.bincount(mentions["row"], minlength=len(table))
    rows = _rows_to_write(len(table), sample, n_mentions)
    shown = table.iloc[rows] if len(rows) < len(table) else table
    sheets = {"Topics": _topic_columns(model, tree, table), "Documents": _document_columns(shown)}
    if mentions is not None:
        mentions = mentions[mentions["row"].isin(rows)]
        mentions = mentions.drop(columns="row").set_axis(table.index[mentions["row"]])
        sheets["Mentions"] = _document_columns(mentions[["topic", "label", "anchor", "start", "end", "text"]])
    if len(rows) < len(table):
        notes = [
            f'The sheet "Documents" holds a random sample of {len(rows):,} of {len(table):,} rows.',
            *['The sheet "Mentions" has the mentions of those rows.'] * (mentions is not None),
            'The counts in the sheet "Topics" are those of all rows.',
        ]
        sheets["About"] = [Column("note", notes)]
    return sheets


def _rows_to_write(n_rows: int, sample: Any, n_mentions: Any = 0) -> np.ndarray:
    loads = np.stack([np.ones(n_rows), np.zeros(n_rows) + n_mentions])
    size = f"{n_rows:,} rows" + f" with {loads[1].sum():,.0f} mentions" * bool(loads[1].any())
    return sample_rows(
        sample, loads, [MAX_ROWS] * 2, f"X has {size}, and a sheet of Excel holds {MAX_ROWS:,}."
    )


def _topic_columns(model: Any, tree: TopicTree | None, table: pd.DataFrame) -> list[Column]:
    found = unwrap(model)
    n_topics, has_passages = found.topics.hierarchy.n_topics, found.by_passage is not None
    whole = tree if tree is not None and len(tree) == sum(n_topics) else get_topic_tree(model)
    shown = [tree[topic.id] if tree is not None and topic.id in tree else topic for topic in whole]
    counts: Counter[str] = Counter()
    for level in range(len(n_topics)):
        own = table[f"mentions_{level}" if has_passages else f"topic_{level}"].tolist()
        counts.update(chain.from_iterable(own) if has_passages else own)
    return [
        Column("id", [topic.id for topic in whole]),
        Column("label", [topic.label for topic in shown]),
        Column("level", [topic.level for topic in whole]),
        Column("parent", [topic.parent.id if topic.parent else None for topic in whole]),
        Column("size", [topic.size for topic in shown], PERCENT),
        Column("n_documents", [counts[topic.id] for topic in whole]),
        Column("words", [", ".join(topic.words) for topic in shown]),
        *[Column("anchors", [", ".join(topic.anchors) for topic in shown])] * has_passages,
    ]


def _document_columns(table: pd.DataFrame) -> list[Column]:
    index = [
        Column("row" if name is None else str(name), table.index.get_level_values(level))
        for level, name in enumerate(table.index.names)
    ]
    columns = (
        Column(str(name), list(map("; ".join, values)) if _LISTS.fullmatch(str(name)) else values)
        for name, values in table.items()
    )
    return [*index, *columns]
