"""A table from `document_table`, as the page holds it.

Every row has its topic, its groups and its outcomes there, so that counts are always those of all rows. The
rows that also have their text and their other cells come first, and the page calls them held.
"""

from __future__ import annotations

import json
import re
import zlib
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from hitopic._explorer import copies, passages, sources
from hitopic._explorer.extras import Extras, extras_data
from hitopic._explorer.metadata import encode_column, free_text
from hitopic._explorer.passages import NO_TOPIC
from hitopic._explorer.shares import Shares, check_known, check_labels, topic_id
from hitopic._inputs.columns import column_values, table_columns
from hitopic._inputs.numbers import read_numbers
from hitopic._inputs.sample import sample_rows
from hitopic._inputs.texts import as_string, read_texts
from hitopic._validation import require, warn
from hitopic.tree._origin import Origin
from hitopic.tree._topic import Topic, ancestor_at

if TYPE_CHECKING:
    import pandas as pd

# The columns that `document_table` makes. All others are the user's metadata.
OWN_COLUMNS = re.compile(r"(topic|label|share|mentions)_\d+|fit|known_words|text")
# Past these limits, a phone or an old laptop takes many seconds to open the page.
MOST_TEXTS, MOST_MEGABYTES = 200_000, 50
# In place of the key of a topic outside this subtree.
_OUTSIDE = -2
_LOST_PASSAGES = (
    "documents was read from a file, joined to another table or given other texts, so it no longer knows its "
    "passages. The page counts all mentions, but cannot mark or refile them. To have that, pass the result "
    "of document_table(model, texts, metadata=...), whose rows you may filter and sort."
)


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
) -> tuple[dict[str, Any], list[str]]:
    """Return the rows in JSON types, by column, and the strings by which edits know what they assign.

    The options are those of `TopicTree.to_html`.
    """
    table, extras = _as_frame(documents), extras or Extras()
    depth = max(level for level in range(len(table.columns)) if f"topic_{level}" in table)
    texts = list(map(as_string, read_texts("text", table["text"]))) if "text" in table else [""] * len(table)
    mentioned, ids = _leaves(table, depth, topics, origin)
    key_of, is_whole = _keys(ids, topics, origin)
    keys = [[key_of[id] for id in own] for own in mentioned]
    main = np.array([max(own, default=NO_TOPIC) for own in keys])
    # The page of a subtree gives away no text of another branch.
    shown = np.arange(len(table)) if is_whole else np.flatnonzero(main >= 0)
    held = shown[_sample([texts[row] for row in shown], sample)]
    # The order of the other rows does not matter, and by topic they take the least room.
    rest = np.setdiff1d(shown if is_whole else np.flatnonzero(main != NO_TOPIC), held)
    rows = np.concatenate([held, rest[np.argsort(main[rest], kind="stable")]])
    names = [n for n in table if not OWN_COLUMNS.fullmatch(n) and not _repeats_the_text(table, n)]
    outcomes = [] if outcome is None else list(outcome) if isinstance(outcome, list | tuple) else [outcome]
    units = None if cluster is None else _units(table, names, cluster)[rows]
    for name in outcomes:
        table[str(name)] = read_numbers(f"The outcome {name!r}", _column(table, names, "outcome", name))
        if table[str(name)][main != NO_TOPIC].isna().all():
            raise ValueError("outcome is missing for every row that has a topic. Pass a column with numbers.")
    outcomes = list(map(str, outcomes))
    columns = _columns(table.iloc[rows], names, len(held), outcomes, extras.shown, topics, shares)
    labels = [" / ".join(map(str, at)) if isinstance(at, tuple) else str(at) for at in table.index[held]]
    left_out = [name for name in names if name not in columns]
    if "text" not in table and not all(re.fullmatch(r"[-\d.: /]*", label) for label in labels):
        labels, left_out = list(map(str, held)), [*left_out, "the row labels"]
    own = [texts[row] for row in held]
    editing = table.attrs.get(copies.EDITING) if "text" in table else None
    data, assigned = copies.editing_data(own, [topic.id for topic in topics], editing), own
    if f"mentions_{depth}" not in table:
        strength = _scores(table, f"share_{depth}") * _scores(table, "fit")
        data |= {
            "keys": main[rows].tolist(),
            "copies": copies.number_copies(texts, table.attrs.get(copies.ATTRIBUTE, "[]"))[rows].tolist(),
            "strengths": np.rint(1000 * strength[held]).astype(int).tolist(),
            "unreadable": np.flatnonzero(_scores(table, "known_words")[held] == 0).tolist(),
        }
    elif (
        "text" in table
        and (at := passages.locate(table.attrs.get(passages.ATTRIBUTE), texts, mentioned)) is not None
    ):
        found, public = table.attrs[passages.ATTRIBUTE].found, [topic.anchors for topic in topics]
        key_of_leaf = np.array([*_keys(found.ids, topics, origin)[0].values(), NO_TOPIC])
        more, assigned = passages.passages_data(found, at, rows, own, key_of_leaf, public)
        data |= more
    else:
        if "text" in table:
            warn(_LOST_PASSAGES)
        data, assigned = data | passages.topics_only([keys[row] for row in rows]), []
    return data | {
        "positions": held.tolist(),
        "labels": labels,
        "texts": own,
        "checksums": [zlib.crc32(text.encode(errors="surrogatepass")) for text in own],
        "hasTexts": "text" in table,
        "canRefile": "text" in table and bool(assigned) and depth == max(topic.level for topic in topics),
        "isSample": len(held) < len(shown),
        "columns": list(columns.values()),
        "leftOut": left_out,
        "outcomes": outcomes,
        "units": None if units is None else np.unique(units, return_inverse=True)[1].tolist(),
        **extras_data(extras, topics, rows, len(table)),
    }, assigned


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
) -> tuple[list[frozenset[str]], set[str]]:
    """Return the ids of the leaves that each row mentions, and all those ids."""
    if (name := f"mentions_{depth}") in table:
        mentioned = passages.read_mentions("documents", table[name].tolist())
    elif origin and origin.by_passage:
        raise ValueError(
            f"documents lacks the column {name}, with all the topics that each text mentions. Keep the "
            "columns of document_table, and pass it the ByPassage itself."
        )
    else:
        filed, found = table[f"topic_{depth}"].factorize()
        sets = [*(frozenset([topic_id("documents", value)]) for value in found.tolist()), frozenset()]
        mentioned = [sets[at] for at in filed.tolist()]
    check_known("documents", ids := set().union(*mentioned), topics, origin)
    if depth < (bottom := max(topic.level for topic in topics)):
        raise ValueError(f"documents lacks the column topic_{bottom}. Keep the columns of document_table.")
    if f"label_{depth}" in table:
        labels = dict(zip(table[f"topic_{depth}"].tolist(), table[f"label_{depth}"].tolist(), strict=True))
        check_labels("documents", "document_table", labels, topics, origin)
    return mentioned, ids


def _keys(
    ids: Collection[str], topics: Sequence[Topic], origin: Origin | None
) -> tuple[dict[str, int], bool]:
    """Return for each leaf the key of its finest topic in the page, and whether the page has every branch."""
    keys, bottom = {topic.id: key for key, topic in enumerate(topics)}, max(t.level for t in topics)
    of_leaf = {id: keys.get(ancestor_at(id, bottom), _OUTSIDE) for id in ids}
    return of_leaf, all(ancestor_at(id, bottom) in keys for id in (origin.leaves if origin else ids))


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
