"""A topic tree as plain data: it prints, cuts, searches and serialises, and holds no model."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hitopic._explorer import render_frame, render_page
from hitopic._hierarchy import id_numbers, is_within, parent_id
from hitopic._storage import migrations
from hitopic._topics.records import from_record, to_record
from hitopic._topics.search import search_topics
from hitopic._topics.topic import Document, Topic, next_child, set_origin, with_name
from hitopic._validation import check_level, require

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["Document", "Topic", "TopicTree"]

_PAGE_TITLE = "Topic tree"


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

    Examples
    --------
    >>> import hitopic
    >>> from sklearn.feature_extraction.text import CountVectorizer
    >>> from sklearn.pipeline import make_pipeline
    >>> texts = ["cat dog pet"] * 12 + ["tax debt bank"] * 8
    >>> pipe = make_pipeline(CountVectorizer(), hitopic.APHTM(2, random_state=0)).fit(texts)
    >>> tree = hitopic.get_topic_tree(pipe, n_words=3).relabel({"1": "Money"})
    >>> [topic.name for topic in tree]
    [None, 'Money']
    >>> tree.search("debt")[0].id
    '1'
    """

    def __init__(self, topics: Iterable[Topic]) -> None:
        copies = sorted((with_name(topic, topic.name) for topic in topics), key=lambda t: id_numbers(t.id))
        if not copies:
            raise ValueError("A TopicTree needs at least one topic.")
        self._topics = {topic.id: topic for topic in copies}
        if len(self._topics) < len(copies):
            raise ValueError("Two topics of a TopicTree have the same id.")
        top, bottom = min(t.level for t in copies), max(t.level for t in copies)
        for topic in copies:
            if len(id_numbers(topic.id)) != topic.level + 1:
                raise ValueError(f"Topic {topic.id!r} cannot be at level {topic.level}.")
            if topic.level > top:
                parent = self._topics.get(parent_id(topic.id))
                if parent is None:
                    raise ValueError(f"Topic {topic.id!r} has no parent in the tree.")
                object.__setattr__(topic, "parent", parent)
                object.__setattr__(parent, "children", (*parent.children, topic))
        for topic in copies:
            set_origin(topic, topic._stamp, next_child(topic))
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
        return TopicTree(topic for topic in self if is_within(topic.id, top.id))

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
        renamed = {id: with_name(self[id], str(label) or None) for id, label in labels.items()}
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
        return search_topics(self, query)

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
        """Return `{"version": 2, "topics": [...]}` in JSON types, with the topics depth first."""
        return {"version": migrations.VERSION, "topics": [to_record(topic) for topic in self]}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> TopicTree:
        """Rebuild a tree from the result of `to_dict`, of this or any older version."""
        try:
            version = migrations.check_version(data["version"])
            return cls(from_record(record, version) for record in data["topics"])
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
