"""A table from `topic_shares`, checked against the tree that is to show it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from hitopic._hierarchy import id_numbers
from hitopic._inputs.columns import column_values, is_missing, table_columns
from hitopic._inputs.groups import short_groups
from hitopic._inputs.numbers import read_numbers
from hitopic._validation import is_integer
from hitopic.tree._origin import Origin
from hitopic.tree._topic import Topic, ancestor_at

_NUMBERS = ("share", "low", "high", "n_filed", "n_documents")
_REMEDY = "Make the table and the tree from one model, after its last edit, and keep all topics."
# Sums in single precision can pass 1 by this much.
_ROUNDING = 1e-4


class Shares(NamedTuple):
    """`rows[id]` has the shape (5, n_groups), with a row for each of `_NUMBERS` and NaN where unknown."""

    title: str
    groups: list[Any]
    rows: dict[str, np.ndarray]


def read_shares(shares: Any, topics: Sequence[Topic], origin: Origin | None) -> list[Shares]:
    """Read the argument `shares`: None, a table, or tables by title."""
    if shares is None:
        return []
    is_titled = isinstance(shares, Mapping) and not {"topic", "share"} <= set(shares)
    tables = shares if is_titled else {"group": shares}
    return [
        _read_table(f"shares[{title!r}]" if is_titled else "shares", str(title), table, topics, origin)
        for title, table in tables.items()
    ]


def _read_table(name: str, title: str, table: Any, topics: Sequence[Topic], origin: Origin | None) -> Shares:
    columns = _columns(name, table)
    ids = [topic_id(name, value) for value in columns["topic"]]
    _check_ids(name, set(ids), topics, origin)
    check_labels(name, "topic_shares", dict(zip(ids, columns.get("label", ()), strict=False)), topics, origin)
    groups = {group: at for at, group in enumerate(dict.fromkeys(columns["group"]))}
    if len(set(zip(ids, columns["group"], strict=True))) < len(ids):
        raise ValueError(
            f"{name} has several rows for one group and topic. To show several tables, pass them by "
            'title, as in {"party": by_party, "year": by_year}.'
        )
    numbers = np.array(
        [_numbers(name, column, columns.get(column, [None] * len(ids))) for column in _NUMBERS]
    )
    rows = {id: np.full((len(_NUMBERS), len(groups)), np.nan) for id in dict.fromkeys(ids)}
    for id, group, values in zip(ids, columns["group"], numbers.T, strict=True):
        rows[id][:, groups[group]] = values
    return Shares(
        title, short_groups(list(groups)), _for_tree(rows, topics, adds_up=not (origin and origin.by_passage))
    )


def _columns(name: str, table: Any) -> dict[str, list[Any]]:
    found = table if isinstance(table, Mapping) else table_columns(name, table)
    if found is None or not {"group", "topic", "share"} <= set(found):
        got = f"a {type(table).__name__}" if found is None else f"the columns {list(found)!r:.200}"
        raise ValueError(
            f"{name} must be a table from topic_shares, with the columns group, topic and share; got {got}."
        )
    wanted = [column for column in ("group", "topic", "label", *_NUMBERS) if column in found]
    columns = {column: column_values(f"{name}[{column!r}]", found[column], "values") for column in wanted}
    lengths = {column: len(values) for column, values in columns.items()}
    if len(set(lengths.values())) > 1 or not lengths["topic"]:
        raise ValueError(f"{name} must have rows, and as many in each column; got {lengths}.")
    if any(map(is_missing, columns["group"])):
        raise ValueError(f"{name} has rows without a group. Drop them, or give them one.")
    return columns


def topic_id(name: str, value: Any) -> str:
    """A root's id survives being read as a number. "0.10" does not."""
    if not isinstance(value, str) and not is_integer(value):
        raise ValueError(
            f"{name} must have ids such as '0.1' for its topics; got {value!r}. "
            "Read a CSV file with dtype=str for the columns of ids."
        )
    return str(value)


def _numbers(name: str, column: str, values: list[Any]) -> np.ndarray:
    numbers = read_numbers(f"{name}[{column!r}]", values)
    if not column.startswith("n_") and len(wrong := numbers[(numbers < 0) | (numbers > 1 + _ROUNDING)]):
        raise ValueError(f"{name} must have numbers from 0 to 1 in its column {column}; got {wrong[0]}.")
    return numbers


def check_known(name: str, ids: set[str], topics: Sequence[Topic], origin: Origin | None) -> set[str]:
    """Refuse ids that the tree's model lacks, and return all that it has."""
    leaves = origin.leaves if origin else ()
    known = {topic.id for topic in topics}
    known |= {ancestor_at(leaf, level) for leaf in leaves for level in range(len(id_numbers(leaf)))}
    if unknown := sorted(ids - known):
        raise ValueError(f"{name} has the topic {unknown[0]!r}, which the tree lacks. {_REMEDY}")
    return known


def _check_ids(name: str, ids: set[str], topics: Sequence[Topic], origin: Origin | None) -> None:
    """The table may hold topics that were cut from the tree, but must cover each level that it touches."""
    shown, known = {topic.id for topic in topics}, check_known(name, ids, topics, origin)
    bottom, levels = max(topic.level for topic in topics), {len(id_numbers(id)) - 1 for id in ids}
    if max(levels) < topics[0].level:
        raise ValueError(f"{name} has only topics above this subtree. Pass a finer level to topic_shares.")
    needed = {id for id in known if len(id_numbers(id)) - 1 in levels and ancestor_at(id, bottom) in shown}
    if missing := sorted(needed - ids):
        raise ValueError(f"{name} has no rows for the tree's topic {missing[0]!r}. {_REMEDY}")


def check_labels(
    name: str, source: str, labels: Mapping[str, Any], topics: Sequence[Topic], origin: Origin | None
) -> None:
    """Two models of the same sizes have much the same ids, so only the labels tell their tables apart."""
    for topic in topics:
        label = labels.get(topic.id)
        if not isinstance(label, str) or label in (topic.label, origin and origin.names.get(topic.id)):
            continue
        words = label.split(", ")
        if not set(words[: len(topic.words)]) <= set(topic.words):
            raise ValueError(
                f"{name} calls topic {topic.id!r} {label!r}, but the tree calls it {topic.label!r}. "
                f"If both come from one model, pass tree=tree to {source}."
            )


def _for_tree(
    rows: dict[str, np.ndarray], topics: Sequence[Topic], *, adds_up: bool
) -> dict[str, np.ndarray]:
    """Keep the tree's own topics, and add up those below a cut. Intervals and mentions do not add up."""
    kept = {topic.id: rows[topic.id] for topic in topics if topic.id in rows}
    bottom, finest = max(topic.level for topic in topics), max(len(id_numbers(id)) for id in rows)
    for topic in topics:
        if adds_up and topic.level == bottom and topic.id not in kept:
            below = [
                row
                for id, row in rows.items()
                if len(id_numbers(id)) == finest and ancestor_at(id, bottom) == topic.id
            ]
            if below:
                kept[topic.id] = np.sum(below, axis=0) * [[1], [np.nan], [np.nan], [1], [1]]
                kept[topic.id][-1] = below[0][-1]
    return kept
