"""A topic tree as plain data: it prints, cuts, searches and serialises, and holds no model."""

from __future__ import annotations

import json
import math
import os
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from hitopic._explorer import render_frame, render_page
from hitopic._validation import check_level, require

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["Document", "Topic", "TopicTree"]

_JSON_VERSION = 1
# A topic with no name of its own is called by this many of its words.
_LABEL_WORDS = 3
_PAGE_TITLE = "Topic tree"


class Document(NamedTuple):
    """One of a topic's most representative rows.

    Attributes
    ----------
    row : int
        Its position in the `X` given to `get_topic_tree`.
    weight : float
        The topic's weight in that row, as `transform_levels` gives it.
    text : str or None
        Its text, if `documents` was given.
    """

    row: int
    weight: float
    text: str | None = None


@dataclass(frozen=True)
class Topic:
    """One node of a `TopicTree`.

    Attributes
    ----------
    id : str
        Its path from the top, such as "0.2.1": root 0, its child 2, that topic's child 1.
    label : str
        Its name: one that you gave it, or else its first three words.
    level : int
        Its level in the model; 0 is the coarsest.
    index : int
        Its column in `transform_levels(X)[level]`.
    words : tuple of str
        Its keywords, best first.
    weights : tuple of float
        The probability of each keyword in the topic.
    size : float
        Its share of the training data. A whole level sums to 1.
    anchors : tuple of str
        Its anchor words (APHTM only).
    documents : tuple of Document
        Its most representative rows, if `get_topic_tree` was given `X`.
    profiles : dict
        For a tensor, `profiles[mode][label]` is a distribution over each mode but the words.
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
    parent: Topic | None = field(default=None, init=False, repr=False, compare=False)
    children: tuple[Topic, ...] = field(default=(), init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        if not self.label:
            object.__setattr__(self, "label", _default_label(self.words))

    def __str__(self) -> str:
        name = "" if self.label == _default_label(self.words) else f"{self.label}: "
        return _one_line(f"{self.id} ({self.size:.1%}) {name}{', '.join(self.words)}")


class TopicTree:
    """Topics by level, linked from parent to child.

    Get one from `get_topic_tree`. `tree["0.2.1"]` finds a topic by id, iteration goes depth first,
    `print(tree)` draws it, and a notebook shows it as the page of `to_html`. A method that edits
    returns a new tree, in which every topic keeps its `id`, `level` and `index`.

    Parameters
    ----------
    topics : iterable of Topic
        They are copied, and linked by their ids.

    Attributes
    ----------
    levels : tuple of tuple of Topic
        The topics of each level in column order, coarsest level first. In a subtree, `levels[0]`
        holds its top topic.
    """

    def __init__(self, topics: Iterable[Topic]) -> None:
        copies = sorted((replace(topic) for topic in topics), key=_path)
        if not copies:
            raise ValueError("A TopicTree needs at least one topic.")
        self._topics = {topic.id: topic for topic in copies}
        if len(self._topics) < len(copies):
            raise ValueError("Two topics of a TopicTree have the same id.")
        top, bottom = min(t.level for t in copies), max(t.level for t in copies)
        for topic in copies:
            if len(_path(topic)) != topic.level + 1:
                raise ValueError(f"Topic {topic.id!r} cannot be at level {topic.level}.")
            if topic.level > top:
                parent = self._topics.get(topic.id.rpartition(".")[0])
                if parent is None:
                    raise ValueError(f"Topic {topic.id!r} has no parent in the tree.")
                object.__setattr__(topic, "parent", parent)
                object.__setattr__(parent, "children", (*parent.children, topic))
        self.levels: tuple[tuple[Topic, ...], ...] = tuple(
            tuple(sorted((t for t in copies if t.level == level), key=lambda t: t.index))
            for level in range(top, bottom + 1)
        )

    def __getitem__(self, id: str) -> Topic:
        if id not in self._topics:
            raise KeyError(f"No topic has the id {id!r}. Ids are strings such as {self.levels[-1][0].id!r}.")
        return self._topics[id]

    def __contains__(self, item: object) -> bool:
        return item in self._topics if isinstance(item, str) else item in self._topics.values()

    def __iter__(self) -> Iterator[Topic]:
        return iter(self._topics.values())

    def __len__(self) -> int:
        return len(self._topics)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TopicTree) and self._topics == other._topics

    def __repr__(self) -> str:
        return f"<TopicTree with {' > '.join(str(len(level)) for level in self.levels)} topics>"

    def __str__(self) -> str:
        def below(topic: Topic, indent: str) -> Iterator[str]:
            for child in topic.children:
                last = child is topic.children[-1]
                yield f"{indent}{'└─' if last else '├─'} {child}"
                yield from below(child, indent + ("   " if last else "│  "))

        return "\n".join(line for root in self.levels[0] for line in (str(root), *below(root, "")))

    def _repr_html_(self) -> str:
        return render_frame(self.to_dict(), _PAGE_TITLE)

    def subtree(self, id: str) -> TopicTree:
        """Return the topic `id` and everything below it."""
        top = self[id]
        return TopicTree(t for t in self if t is top or t.id.startswith(f"{id}."))

    def cut(self, level: int) -> TopicTree:
        """Return the tree down to and including `levels[level]`."""
        kept = self.levels[: check_level(level, len(self.levels)) + 1]
        return TopicTree(topic for topics in kept for topic in topics)

    def relabel(self, labels: Mapping[str, str]) -> TopicTree:
        """Return the tree with new labels, given as a mapping from id to label.

        An empty label restores the default, the topic's first three words.
        """
        if not hasattr(labels, "items"):
            raise TypeError(f"labels must map ids to labels, as {{'0': 'Trade'}} does; got {labels!r:.80}.")
        for id, label in labels.items():
            if not isinstance(label, str):
                raise TypeError(f"The label of topic {id!r} must be a string; got {label!r}.")
        renamed = {id: replace(self[id], label=str(label)) for id, label in labels.items()}
        return TopicTree(renamed.get(topic.id, topic) for topic in self)

    def search(self, query: str) -> list[Topic]:
        """Return the topics that match a query, best first.

        Spaces and commas separate terms. A term matches a label, keyword or anchor that contains it,
        whatever its case. Topics that match more terms come first; then whole words beat parts of
        words; then a label that you gave beats a keyword, and early keywords beat late ones. A tree
        knows only the `n_words` keywords that it was built with.
        """
        if not isinstance(query, str):
            raise TypeError(f"query must be a string, such as 'tax budget'; got {query!r:.80}.")
        terms = list(dict.fromkeys(_terms(_fold(query))))

        def strength(topic: Topic) -> tuple[int, int, float]:
            name = () if topic.label == _default_label(topic.words) else (topic.label,)
            words = [_fold(word) for word in (*name, *topic.words, *topic.anchors)]
            hits = [
                max(((term in _terms(word), 1 / rank) for rank, word in enumerate(words, 1) if term in word))
                for term in terms
                if any(term in word for word in words)
            ]
            return len(hits), sum(whole for whole, _ in hits), sum(early for _, early in hits)

        ranked = sorted(((strength(topic), topic) for topic in self), key=lambda pair: pair[0], reverse=True)
        return [topic for (n_terms, _, _), topic in ranked if n_terms]

    def to_frame(self) -> pd.DataFrame:
        """Return a pandas table with one row a topic, depth first, indexed by id."""
        rows = [
            {
                "id": t.id,
                "label": t.label,
                "level": t.level,
                "index": t.index,
                "parent": t.parent.id if t.parent else None,
                "size": t.size,
                "words": list(t.words),
                "weights": list(t.weights),
                "anchors": list(t.anchors),
            }
            for t in self
        ]
        return require("pandas", extra="pandas").DataFrame(rows).set_index("id")

    def to_dict(self) -> dict[str, Any]:
        """Return `{"version": 1, "topics": [...]}` in JSON types, with the topics depth first."""
        return {"version": _JSON_VERSION, "topics": [_to_record(topic) for topic in self]}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> TopicTree:
        """Rebuild a tree from the result of `to_dict`."""
        try:
            if data["version"] != _JSON_VERSION:
                raise ValueError(f"its version is {data['version']!r}; a newer one needs a newer hitopic")
            return cls(_from_record(record) for record in data["topics"])
        except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
            cause = f"the field {error} is missing" if isinstance(error, KeyError) else error
            raise ValueError(f"This is not a readable topic tree: {cause}") from error

    def to_json(self, path: str | os.PathLike[str] | None = None) -> str:
        """Return the tree as JSON, and also write it to `path` in UTF-8 if that is given."""
        text = json.dumps(self.to_dict(), ensure_ascii=False, indent=1)
        if path is not None:
            # backslashreplace turns a lone surrogate, which scraped text can hold, into its JSON escape.
            Path(path).write_bytes(text.encode("utf-8", "backslashreplace"))
        return text

    def to_html(self, path: str | os.PathLike[str], *, title: str = _PAGE_TITLE) -> None:
        """Write the explorer: one page that needs no network and no other file.

        The page holds the first 1,200 characters of each document that the tree carries.

        Parameters
        ----------
        path : str or path
            The file to write.
        title : str, default="Topic tree"
            The heading of the page.
        """
        Path(path).write_bytes(render_page(self.to_dict(), str(title)).encode("utf-8"))

    @classmethod
    def from_json(cls, source: str | os.PathLike[str]) -> TopicTree:
        """Read a tree from the text that `to_json` returns, or from the file that it wrote."""
        text = source.lstrip("\ufeff \t\r\n") if isinstance(source, str) else ""
        try:
            data = json.loads(text if text.startswith("{") else Path(source).read_bytes())
        except (ValueError, RecursionError) as error:
            raise ValueError(f"This is not a readable topic tree: its JSON is broken ({error})") from error
        return cls.from_dict(data)


def _path(topic: Topic) -> tuple[int, ...]:
    if not isinstance(topic.id, str) or not all(step.isdecimal() for step in topic.id.split(".")):
        raise ValueError(f"A topic's id must be a string such as '0.2.1'; got {topic.id!r}.")
    return tuple(int(step) for step in topic.id.split("."))


def _default_label(words: tuple[str, ...]) -> str:
    return ", ".join(words[:_LABEL_WORDS])


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _terms(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _one_line(text: str) -> str:
    """Escape control characters, so that a word can neither break the drawing nor drive a terminal."""
    return "".join(ascii(c)[1:-1] if unicodedata.category(c) in ("Cc", "Cs", "Zl", "Zp") else c for c in text)


def _to_record(topic: Topic) -> dict[str, Any]:
    return {
        "id": topic.id,
        "label": topic.label,
        "level": int(topic.level),
        "index": int(topic.index),
        "parent": topic.parent.id if topic.parent else None,
        "size": float(topic.size),
        "words": list(topic.words),
        "weights": [float(weight) for weight in topic.weights],
        "anchors": list(topic.anchors),
        "documents": [
            {"row": int(d.row), "weight": float(d.weight), "text": d.text} for d in topic.documents
        ],
        # Two lists, because the keys of a JSON object would turn years into strings.
        "profiles": {
            mode: {"labels": list(map(_json_label, profile)), "weights": list(map(float, profile.values()))}
            for mode, profile in topic.profiles.items()
        },
    }


def _json_label(label: Any) -> str | int | float | None:
    """Keep a number a number; a date, a period or any other label becomes its text."""
    if label is None or isinstance(label, bool):
        return label
    if isinstance(label, Integral):
        return int(label)
    return float(label) if isinstance(label, Real) and math.isfinite(label) else str(label)


def _finite(number: Any) -> float:
    if not math.isfinite(float(number)):
        raise ValueError(f"a size or weight is {number!r}")
    return float(number)


def _from_record(record: Mapping[str, Any]) -> Topic:
    words = [(str(w), _finite(p)) for w, p in zip(record["words"], record["weights"], strict=True)]
    return Topic(
        id=record["id"],
        label=str(record["label"]),
        level=int(record["level"]),
        index=int(record["index"]),
        words=tuple(word for word, _ in words),
        weights=tuple(weight for _, weight in words),
        size=_finite(record["size"]),
        anchors=tuple(map(str, record["anchors"])),
        documents=tuple(
            Document(int(d["row"]), _finite(d["weight"]), d["text"]) for d in record["documents"]
        ),
        profiles={
            mode: dict(zip(profile["labels"], map(_finite, profile["weights"]), strict=True))
            for mode, profile in record["profiles"].items()
        },
    )
