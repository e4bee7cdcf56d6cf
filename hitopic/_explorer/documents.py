"""A table from `document_table`, as the page holds it.

Every row has its topic, its groups and its outcomes there, so that counts are always those of all rows. The
rows that also have their text and their other cells come first, and the page calls them held.
"""

from __future__ import annotations

import json
import re
import zlib
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from hitopic._explorer import copies, sources
from hitopic._explorer.extras import Extras, extras_data
from hitopic._explorer.metadata import encode_column, free_text
from hitopic._explorer.shares import Shares, check_known, check_labels, topic_id
from hitopic._inputs.columns import column_values, table_columns
from hitopic._inputs.numbers import read_numbers
from hitopic._inputs.sample import sample_rows
from hitopic._inputs.texts import as_string, read_texts
from hitopic._validation import require
from hitopic.tree._origin import Origin
from hitopic.tree._topic import Topic, ancestor_at

if TYPE_CHECKING:
    import pandas as pd

# The columns that `document_table` makes. All others are the user's metadata.
OWN_COLUMNS = re.compile(r"(topic|label|share)_\d+|fit|known_words|text")
# Past these limits, a phone or an old laptop takes many seconds to open the page.
MOST_TEXTS, MOST_MEGABYTES = 200_000, 50
# In place of a topic's key: a row without a topic, and a row of a topic outside this subtree.
_NO_TOPIC, _OUTSIDE = -1, -2


def documents_data(
    documents: Any,
    topics: Sequence[Topic],
    origin: Origin | None,
    shares: Sequence[Shares],
    *,
    outcome: Any = None,
    cluster: Any = None,
    sample: Any = None,
    extras: Extras | None = None,
) -> dict[str, Any]:
    """Return the rows in JSON types, by column. The options are those of `TopicTree.to_html`."""
    table, extras = _as_frame(documents), extras or Extras()
    depth = max(level for level in range(len(table.columns)) if f"topic_{level}" in table)
    texts = list(map(as_string, read_texts("text", table["text"]))) if "text" in table else [""] * len(table)
    filed, ids = _leaves(table, depth, topics, origin)
    keys, is_whole = _keys(filed, ids, topics, origin)
    # The page of a subtree gives away no text of another branch.
    shown = np.arange(len(table)) if is_whole else np.flatnonzero(keys >= 0)
    held = shown[_sample([texts[row] for row in shown], sample)]
    # The order of the other rows does not matter, and by topic they take the least room.
    rest = np.setdiff1d(shown if is_whole else np.flatnonzero(keys != _NO_TOPIC), held)
    rows = np.concatenate([held, rest[np.argsort(keys[rest], kind="stable")]])
    names = [n for n in table if not OWN_COLUMNS.fullmatch(n) and not _repeats_the_text(table, n)]
    outcomes = [] if outcome is None else list(outcome) if isinstance(outcome, list | tuple) else [outcome]
    units = None if cluster is None else _units(table, names, cluster)[rows]
    for name in outcomes:
        table[str(name)] = read_numbers(f"The outcome {name!r}", _column(table, names, "outcome", name))
        if table[str(name)][filed >= 0].isna().all():
            raise ValueError("outcome is missing for every row that has a topic. Pass a column with numbers.")
    outcomes = list(map(str, outcomes))
    columns = _columns(table.iloc[rows], names, len(held), outcomes, extras.shown, topics, shares)
    labels = [" / ".join(map(str, at)) if isinstance(at, tuple) else str(at) for at in table.index[held]]
    left_out = [name for name in names if name not in columns]
    if "text" not in table and not all(re.fullmatch(r"[-\d.: /]*", label) for label in labels):
        labels, left_out = list(map(str, held)), [*left_out, "the row labels"]
    strength = _scores(table, f"share_{depth}") * _scores(table, "fit")
    return {
        "keys": keys[rows].tolist(),
        "positions": held.tolist(),
        "labels": labels,
        "texts": [texts[row] for row in held],
        "checksums": [zlib.crc32(texts[row].encode(errors="surrogatepass")) for row in held],
        "copies": copies.number_copies(texts, table.attrs.get(copies.ATTRIBUTE, "[]"))[rows].tolist(),
        **copies.editing_data(
            [texts[row] for row in held],
            [topic.id for topic in topics],
            table.attrs.get(copies.EDITING) if "text" in table else None,
        ),
        "strengths": np.rint(1000 * strength[held]).astype(int).tolist(),
        "unreadable": np.flatnonzero(_scores(table, "known_words")[held] == 0).tolist(),
        "hasTexts": "text" in table,
        "canRefile": "text" in table and depth == max(topic.level for topic in topics),
        "isSample": len(held) < len(shown),
        "columns": list(columns.values()),
        "leftOut": left_out,
        "outcomes": outcomes,
        "units": None if units is None else np.unique(units, return_inverse=True)[1].tolist(),
        **extras_data(extras, topics, rows, len(table)),
    }


def _columns(
    table: pd.DataFrame,
    names: list[str],
    n_held: int,
    outcomes: list[str],
    shown: Sequence[str],
    topics: Sequence[Topic],
    shares: Sequence[Shares],
) -> dict[str, dict[str, Any]]:
    """Return by name the columns that the page may hold."""
    has_texts, groups = "text" in table, {each.title: each.groups for each in shares}
    hidden = json.loads(table.attrs.get(sources.ATTRIBUTE, "[]")) if not has_texts else []
    if has_texts and n_held < len(table):
        hidden = json.loads(sources.list_sources(table, names))
    # The page has the labels of a tensor's modes and of a table of shares anyway.
    known = {*groups, *(mode for topic in topics for mode in topic.profiles)}
    columns = {
        name: encode_column(
            name,
            table[name],
            n_held=len(table) if name in outcomes else n_held,
            may_hold_text=has_texts or name in known,
            groups=groups.get(name),
        )
        for name in names
        if name in outcomes or name not in (*hidden, *shown)
    }
    columns |= {
        name: free_text(name, table[name].iloc[:n_held])
        for name in names
        if has_texts and name in shown and name not in (*hidden, *outcomes)
    }
    return {name: column for name, column in columns.items() if column}


def _as_frame(documents: Any) -> pd.DataFrame:
    pandas = require("pandas", extra="pandas")
    columns = documents if isinstance(documents, Mapping) else table_columns("documents", documents)
    if columns is None or "topic_0" not in columns:
        got = f"a {type(documents).__name__}" if columns is None else f"the columns {list(columns)!r:.200}"
        raise ValueError(f"documents must be a table from hitopic.document_table(model, texts); got {got}.")
    if not isinstance(documents, pandas.DataFrame):
        values = {n: column_values(f"documents[{n!r}]", column, "values") for n, column in columns.items()}
        documents = pandas.DataFrame(values)
    if documents.empty:
        raise ValueError("documents has no rows. Leave it out, or pass a table with rows.")
    return documents.rename(columns=str)


def _leaves(
    table: pd.DataFrame, depth: int, topics: Sequence[Topic], origin: Origin | None
) -> tuple[np.ndarray, list[str]]:
    """Return each row's position in a list of the leaves' ids, or -1, and that list."""
    filed, found = table[f"topic_{depth}"].factorize()
    ids = [topic_id("documents", value) for value in found.tolist()]
    check_known("documents", set(ids), topics, origin)
    if depth < (bottom := max(topic.level for topic in topics)):
        raise ValueError(f"documents lacks the column topic_{bottom}. Keep the columns of document_table.")
    if f"label_{depth}" in table:
        labels = dict(zip(table[f"topic_{depth}"].tolist(), table[f"label_{depth}"].tolist(), strict=True))
        check_labels("documents", "document_table", labels, topics, origin)
    return filed, ids


def _keys(
    filed: np.ndarray, ids: list[str], topics: Sequence[Topic], origin: Origin | None
) -> tuple[np.ndarray, bool]:
    """Return the key of each row's finest topic in the page, and whether the page has every branch."""
    keys, bottom = {topic.id: key for key, topic in enumerate(topics)}, max(t.level for t in topics)
    of_leaf = np.array([*(keys.get(ancestor_at(id, bottom), _OUTSIDE) for id in ids), _NO_TOPIC])
    return of_leaf[filed], all(ancestor_at(id, bottom) in keys for id in (origin.leaves if origin else ids))


def _sample(texts: list[str], sample: Any) -> np.ndarray:
    megabytes = np.array([len(text.encode(errors="replace")) for text in texts]) / 1e6
    too_many = (
        f"documents has {len(texts):,} rows with {megabytes.sum():,.0f} MB of text, and a page holds "
        f"{MOST_TEXTS:,} texts and {MOST_MEGABYTES} MB."
    )
    return sample_rows(
        sample, np.array([np.ones(len(texts)), megabytes]), [MOST_TEXTS, MOST_MEGABYTES], too_many
    )


def _repeats_the_text(table: pd.DataFrame, name: str) -> bool:
    """Whether this is the column that the texts came from, as when a whole table is the metadata."""
    texts = table["text"].tolist() if "text" in table else None
    return table[name].dtype.kind in "OU" and read_texts(name, table[name]) == texts


def _scores(table: pd.DataFrame, name: str) -> np.ndarray:
    return np.nan_to_num(read_numbers(name, table[name])) if name in table else np.ones(len(table))


def _column(table: pd.DataFrame, names: list[str], argument: str, name: Any) -> pd.Series:
    if not isinstance(name, str | int) or str(name) not in names:
        raise ValueError(
            f"{argument} must be the name of a metadata column of documents, one of {names!r:.200}; got "
            f"{name!r:.80}. Add the column with document_table(..., metadata=)."
        )
    return table[str(name)]


def _units(table: pd.DataFrame, names: list[str], cluster: Any) -> np.ndarray:
    units = _column(table, names, "cluster", cluster).factorize()[0]
    if (units < 0).any():
        raise ValueError(f"The cluster {cluster!r} is missing for {(units < 0).sum()} row(s). Fill them in.")
    return units
