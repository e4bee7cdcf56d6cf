"""One topic as plain data."""

from __future__ import annotations

import sys
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from hitopic._hierarchy import LABEL_WORDS, id_numbers, parent_id
from hitopic._inputs.texts import encodable
from hitopic._storage import migrations


class _DocumentFields(NamedTuple):
    row: int
    weight: float
    text: str | None = None


class Document(_DocumentFields):
    """One of a topic's most representative rows. It unpacks and compares as `(row, weight, text)`.

    Attributes
    ----------
    row_label : object
        What the page, the tables and the workbook call it: its label in the pandas index, if the input
        had one, and otherwise its position.
    row : int
        Its position in the `X` given to `get_topic_tree`, as `X.iloc` takes it.
    weight : float
        The topic's weight in that row, as `transform_levels` gives it.
    text : str or None
        Its text, if `documents` was given.
    """

    _row_label: Any = None

    def __new__(cls, row: int, weight: float, text: str | None = None, *, row_label: Any = None) -> Document:
        document = super().__new__(cls, row, weight, text)
        document._row_label = row_label
        return document

    @property
    def row_label(self) -> Any:
        return self.row if self._row_label is None else self._row_label

    def __repr__(self) -> str:
        return f"Document(row_label={self.row_label!r}, {super().__repr__().partition('(')[2]}"


@dataclass(frozen=True)
class Topic:
    """One node of a `TopicTree`.

    Attributes
    ----------
    id : str
        Its path from the top, such as "0.2.1": root 0, its child 2, that topic's child 1.
    label : str
        Its `name`, or else its first three words, without any whose weight is 0.
    name : str or None
        The name that you gave it, if any.
    level : int
        Its level in the model; 0 is the coarsest.
    index : int
        Its column in `transform_levels(X)[level]`.
    words : tuple of str
        Its keywords, best first.
    weights : tuple of float
        The score by which each keyword was ranked, in descending order.
    size : float
        The fraction of the training documents that are assigned to it, or its fraction of a tensor's total.
        A whole level sums to 1. Under `ByPassage` it is the fraction of the texts that mention it, and a
        level can sum to more.
    anchors : tuple of str
        Under `ByPassage`, the words and phrases that make a passage mention it, or one of its leaves. For
        APHTM alone, its anchor words, except those that occur in under three documents and are not keywords.
    documents : tuple of Document
        Its most representative rows, if `get_topic_tree` was given `X`.
    profiles : dict
        For a tensor, `profiles[mode][label]` is a distribution over each mode but the words: the part of
        the topic that comes from each author or month. An author who writes much has much of every topic.
    rates : dict
        For a tensor, `rates[mode][label]` is the topic's share of that author or month, so that volume
        does not decide. A parent's rate is the sum of its leaves' rates, and dropping a topic changes no
        other topic's. A label is left out if it has no data, or so little that the model gave it no
        mass. `TopicTree.volumes` says how much data a rate rests on.
    parent : Topic or None
        The topic above it.
    children : tuple of Topic
        The topics below it.
    """

    id: str
    label: str
    level: int
    index: int
    words: tuple[str, ...]
    weights: tuple[float, ...]
    size: float
    anchors: tuple[str, ...] = field(default=(), repr=False)
    documents: tuple[Document, ...] = field(default=(), repr=False)
    profiles: Mapping[str, Mapping[Any, float]] = field(default_factory=dict, repr=False, hash=False)
    rates: Mapping[str, Mapping[Any, float]] = field(default_factory=dict, repr=False, compare=False)
    name: str | None = field(default=None, init=False, repr=False)
    parent: Topic | None = field(default=None, init=False, repr=False, compare=False)
    children: tuple[Topic, ...] = field(default=(), init=False, repr=False, compare=False)
    # The model's `Hierarchy.stamp`; None in a tree that was built by hand or stored by version 1.
    _stamp: str | None = field(default=None, init=False, repr=False, compare=False)
    # This topic's entry of `Hierarchy.next_child`. Read it with `next_child`.
    _next_child: int = field(default=0, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        default = default_label(self.words, self.weights)
        vars(self).update(
            label=self.label or default, name=self.label if self.label not in ("", None, default) else None
        )

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), migrations.VERSION_KEY: migrations.VERSION}

    def __setstate__(self, stored: dict[str, Any]) -> None:
        vars(self).update(migrations.upgrade("Topic", stored))

    def __str__(self) -> str:
        return printable(describe(self))


def describe(topic: Topic) -> str:
    """Return a topic's line in the drawing of a tree."""
    name = "" if topic.name is None else f"{topic.label}: "
    return one_line(f"{topic.id} ({topic.size:.1%}) {name}{', '.join(topic.words)}")


def with_name(topic: Topic, name: str | None) -> Topic:
    """Return an unlinked copy with this name, which may well equal its first three words."""
    copy = replace(topic, label=name or "")
    vars(copy).update(name=name)
    return set_origin(copy, topic._stamp, next_child(topic))


def set_origin(topic: Topic, stamp: str | None, next_child: int) -> Topic:
    """Tell a new topic which model it is from, and the number of its next child there."""
    vars(topic).update(_stamp=stamp, _next_child=next_child)
    return topic


def next_child(topic: Topic) -> int:
    """Return the last number of the id that the topic's next child would get."""
    return max([topic._next_child, *(id_numbers(child.id)[-1] + 1 for child in topic.children)])


def ancestor_at(id: str, level: int) -> str:
    """Return "0.2" for "0.2.1" and level 1. An id at or above that level is returned as it is."""
    while len(id_numbers(id)) > level + 1:
        id = parent_id(id)
    return id


def default_label(words: Sequence[str], weights: Sequence[float]) -> str:
    """Join the first words. One with no weight only fills up the list, and is not true of the topic."""
    first = words[:LABEL_WORDS]
    return ", ".join([word for word, weight in zip(first, weights, strict=False) if weight > 0] or first)


def one_line(text: str) -> str:
    """Escape control characters, so that a word can neither break the drawing nor drive a terminal."""
    return "".join(ascii(c)[1:-1] if unicodedata.category(c) in ("Cc", "Cs", "Zl", "Zp") else c for c in text)


def printable(text: str) -> str:
    """Escape what standard output cannot encode, as when Windows redirects it to a cp1252 file."""
    return encodable(text, getattr(sys.stdout, "encoding", None) or "utf-8")
