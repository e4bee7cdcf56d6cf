"""A table of shares, or a tensor's rates, as the arrays that plots draw."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from hitopic._hierarchy import id_numbers
from hitopic._inputs.groups import short_groups
from hitopic._inputs.order import as_dates, is_series, label_order
from hitopic._validation import check_choice
from hitopic.plot._profiles import ModeRates, profiled_topics
from hitopic.plot._style import NAME_LETTERS, check_ids, shorten
from hitopic.tree import TopicTree


class Shares(NamedTuple):
    """Arrays of topics x groups, and the names along both sides."""

    groups: list[Any]
    labels: dict[str, str]
    share: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def pick(self, topics: Any, n_default: int) -> Shares:
        """Keep `topics`, or else the largest ones in the order of the tree."""
        ids = list(self.labels)
        if topics is None:
            largest = np.argsort(-np.nansum(self.share, axis=1), kind="stable")[:n_default]
            topics = sorted((ids[row] for row in largest), key=id_numbers)
        rows = [ids.index(id) for id in check_ids(topics, ids)]
        labels = {ids[row]: self.labels[ids[row]] for row in rows}
        return Shares(self.groups, labels, self.share[rows], self.low[rows], self.high[rows])

    def in_order(self, *, is_time: bool) -> Shares:
        """Put groups that were sorted as text in the order of their dates or numbers."""
        order = label_order("the groups", self.groups, is_time=is_time)
        arrays = (values[:, order] for values in (self.share, self.low, self.high))
        return Shares([self.groups[column] for column in order], self.labels, *arrays)

    def like(self, other: Shares) -> Shares:
        """Return the topics and groups of `other`, with NaN where this lacks one."""
        rows, columns = _places(other.labels, self.labels), _places(other.groups, self.groups)
        padded = np.pad([self.share, self.low, self.high], ((0, 0), (0, 1), (0, 1)), constant_values=np.nan)
        return Shares(other.groups, other.labels, *padded[:, rows][:, :, columns])

    def names(self) -> list[str]:
        return [shorten(f"{id} {label}", NAME_LETTERS) for id, label in self.labels.items()]


def _places(keys: Iterable[Any], among: Iterable[Any]) -> list[int]:
    place = {key: at for at, key in enumerate(among)}
    return [place.get(key, -1) for key in keys]


def check_table(table: Any, source: str, keys: Sequence[str], others: Sequence[str]) -> None:
    """Refuse what is not a table from the function `source`, with one row for each value of its `keys`."""
    missing = [column for column in (*keys, *others) if column not in getattr(table, "columns", ())]
    if missing:
        raise ValueError(
            f"Expected a table from hitopic.{source}; this {type(table).__name__} lacks the "
            f"columns {missing}."
        )
    if table.empty or table.duplicated(keys).any():
        raise ValueError(f"The table must have at least one row, and only one for each {' and '.join(keys)}.")
    if "topic" in keys and not all(isinstance(id, str) for id in table["topic"]):
        raise ValueError("Topic ids must be strings. Read a saved table with dtype={'topic': str}.")


def from_table(table: Any) -> Shares:
    numbers = ["share", "low", "high"]
    check_table(table, "topic_shares", ["group", "topic"], ["label", *numbers])
    if all(isinstance(group, tuple) for group in table["group"]):
        table = table.assign(group=short_groups(list(table["group"])))
    # Sorting undoes any shuffling of numbers, periods and categories; plain names keep the table's order.
    column, groups = table["group"].factorize(sort=not all(isinstance(g, str) for g in table["group"]))
    row, ids = table["topic"].factorize()
    values = np.full((3, len(ids), len(groups)), np.nan)
    values[:, row, column] = table[numbers].to_numpy(dtype=float).T
    return Shares(list(groups), dict(zip(table["topic"], table["label"], strict=True)), *values)


def from_tree(tree: TopicTree, level: int, mode: str | None) -> tuple[Shares, ModeRates]:
    """Return the rates of a level's topics over time as `Shares`, and the mode with its volumes."""
    topics = profiled_topics(tree, level)
    profiles = topics[0].profiles
    if mode is None:
        timed = [name for name, profile in profiles.items() if is_series(profile)]
        if len(timed) != 1:
            raise ValueError(f"Pass mode to say which of {list(profiles)} holds time.")
        mode = timed[0]
    check_choice("mode", mode, list(profiles))
    rates = ModeRates.of(tree, topics, mode)
    if rates.volumes is None:
        raise ValueError(
            "This tree has no rates, because it is a part of a tree that was built by hand or stored in "
            "format 1 or 2. Get the tree from its model again, or plot the whole tree with topics=."
        )
    unknown = np.full(rates.values.shape, np.nan)
    # A tensor keeps timestamps as text, which would be spaced evenly.
    groups, labels = as_dates(rates.labels), {topic.id: topic.label for topic in topics}
    return Shares(groups, labels, rates.values, unknown, unknown), rates


def over_time(table: Any) -> tuple[Any, dict[str, Any]]:
    """Split a table by several columns into one for each name, such as a party, with only time as its group.

    The first result has every period once. A table by time alone is returned as it is, under the name "".
    """
    check_table(table, "topic_shares", ["group", "topic"], ["label", "share", "low", "high"])
    groups = list(table["group"])
    parts = list(zip(*groups, strict=True)) if all(isinstance(group, tuple) for group in groups) else []
    parts = [part for part in parts if len(set(part)) > 1]
    if len(parts) < 2:
        return table, {"": table}
    timed = [at for at, part in enumerate(parts) if is_series(set(part))]
    if not timed:
        raise ValueError("None of the table's group columns holds numbers or dates. Use shares_heatmap.")
    # If several columns could be time, take the one with the most different values.
    table = table.assign(group=parts.pop(max(timed, key=lambda at: len(set(parts[at])))))
    names = [" / ".join(map(str, name)) for name in zip(*parts, strict=True)]
    merged = table.groupby(["group", "topic", "label"], sort=False)[["share", "low", "high"]].mean()
    return merged.reset_index(), dict(iter(table.groupby(np.array(names), sort=False)))
