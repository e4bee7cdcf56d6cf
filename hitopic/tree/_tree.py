"""The tree of topics."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hitopic._hierarchy import id_numbers, is_within, parent_id
from hitopic._inputs.texts import encodable
from hitopic._storage import migrations
from hitopic._storage.atomic import write_bytes
from hitopic._storage.json_files import read_json
from hitopic._validation import check_level, require
from hitopic.tree._origin import Origin
from hitopic.tree._rates import Volumes, derive_rates, volumes_of
from hitopic.tree._records import from_records, to_record
from hitopic.tree._search import Table, make_tables, search_topics
from hitopic.tree._topic import Topic, describe, next_child, printable, set_origin, with_name

if TYPE_CHECKING:
    import pandas as pd


_PAGE_TITLE = "Topic tree"
_BRANCHES, _ASCII_BRANCHES = "├└─│", "|`-|"


class TopicTree:
    """Topics by level, linked from parent to child.

    Get one from `get_topic_tree`. `tree["0.2.1"]` finds a topic by id, iteration goes depth first,
    `print(tree)` draws it, and a notebook shows it as the page of `to_html`. In the drawing, a topic and its
    only child share a line, as in "2 > 2.0", if they have the same name. A method that edits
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
    volumes : dict
        For a tensor, `volumes[mode][label]` is how much data an author or month has, and so how far its
        `Topic.rates` can be trusted. It is the number of documents, or for a tensor of counts that was
        not built from documents, the sum of its entries. If neither is known, it is a share of all data.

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

    _origin: Origin | None = None

    def __init__(self, topics: Iterable[Topic]) -> None:
        copies = sorted((with_name(topic, topic.name) for topic in topics), key=lambda t: id_numbers(t.id))
        if not copies:
            raise ValueError("A TopicTree needs at least one topic.")
        self._topics = {topic.id: topic for topic in copies}
        if len(self._topics) < len(copies):
            twice = next(topic.id for topic in copies if self._topics[topic.id] is not topic)
            raise ValueError(f"Two topics of a TopicTree have the same id, {twice!r}.")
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
        derive_rates(copies)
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
        return printable(self._drawing(_BRANCHES if printable(_BRANCHES) == _BRANCHES else _ASCII_BRANCHES))

    def _repr_html_(self) -> str:
        from hitopic._explorer.page import render_frame  # The explorer is built on this package.

        return render_frame(list(self), self._origin, _PAGE_TITLE, self._drawing(_BRANCHES))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_search_tables"}

    def __setstate__(self, stored: dict[str, Any]) -> None:
        vars(self).update(stored)
        derive_rates(list(self))

    @property
    def volumes(self) -> dict[str, dict[Any, float]]:
        return {mode: dict(volumes.amounts) for mode, volumes in self._volumes().items()}

    def _volumes(self) -> Mapping[str, Volumes]:
        return volumes_of(list(self), self._origin)

    def _drawing(self, characters: str) -> str:
        fork, corner, across, down = tuple(characters)

        def lines(topic: Topic, start: str, indent: str) -> Iterator[str]:
            chain = _chain(topic)
            yield start + "".join(f"{each.id} > " for each in chain[:-1]) + describe(chain[-1])
            for child in (children := chain[-1].children):
                branch, rest = (corner, " ") if child is children[-1] else (fork, down)
                yield from lines(child, f"{indent}{branch}{across} ", f"{indent}{rest}  ")

        return "\n".join(line for root in self.levels[0] for line in lines(root, "", ""))

    @classmethod
    def _of(cls, topics: Iterable[Topic], origin: Origin | None) -> TopicTree:
        tree = cls(topics)
        tree._origin = origin
        return tree

    @cached_property
    def _search_tables(self) -> list[Table]:
        return make_tables(list(self), self._origin)

    def subtree(self, id: str) -> TopicTree:
        """Return the topic `id` and everything below it."""
        top = self[id]
        return TopicTree._of((topic for topic in self if is_within(topic.id, top.id)), self._origin)

    def cut(self, level: int) -> TopicTree:
        """Return the tree down to and including `levels[level]`."""
        kept = self.levels[: check_level(level, len(self.levels)) + 1]
        return TopicTree._of((topic for topics in kept for topic in topics), self._origin)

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
        return TopicTree._of((renamed.get(topic.id, topic) for topic in self), self._origin)

    def search(self, query: str) -> list[Topic]:
        """Return the topics that match a query, best first.

        Spaces and commas separate terms; case, quotes and stray punctuation do not matter. A term
        matches a name, keyword or anchor that contains it. Any other word of three or more training
        documents, or label of a tensor's mode, finds up to three leaves that use it most. Text without
        spaces is split into the words that the tree knows. Beside other terms, small words such as "of"
        are left out, and a term of up to three letters must start a word.

        Topics that match more terms come first. Then whole words beat the starts of words, and those
        beat other parts. Then a name beats a keyword, an early keyword a late one, and any keyword
        another word. A tree that was built by hand has no vocabulary.
        """
        if not isinstance(query, str):
            raise TypeError(f"query must be a string, such as 'tax budget'; got {query!r:.80}.")
        return search_topics(list(self), self._search_tables, query)

    def to_frame(self) -> pd.DataFrame:
        """Return a pandas table with one row per topic, depth first, indexed by id."""
        columns = ["id", "label", "level", "index", "parent", "size", "words", "weights", "anchors"]
        table = require("pandas", extra="pandas").DataFrame(map(to_record, self), columns=columns)
        return table.set_index("id")

    def to_dict(self) -> dict[str, Any]:
        """Return `{"version": 3, "topics": [...], "model": ...}` in JSON types, with the topics depth first.

        "model" holds the vocabulary for `search`, and what the explorer needs to know of the model.
        """
        return {
            "version": migrations.VERSION,
            "topics": [to_record(topic) for topic in self],
            "model": self._origin and self._origin.to_record(),
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> TopicTree:
        """Rebuild a tree from the result of `to_dict`, of this or any older version."""
        try:
            if not isinstance(data, Mapping):
                raise ValueError(f"it is a {type(data).__name__}, not an object with 'version' and 'topics'")
            version = migrations.check_version(data["version"])
            topics = from_records(data["topics"], version)
            return cls._of(topics, Origin.from_record(data["model"]) if data.get("model") else None)
        except (KeyError, ValueError) as error:
            cause = f"the field {error} is missing" if isinstance(error, KeyError) else error
            raise ValueError(f"This is not a readable topic tree: {cause}") from error

    def to_json(self, path: str | os.PathLike[str] | None = None) -> str:
        """Return the tree as JSON, and also write it to `path` in UTF-8 if that is given."""
        text = encodable(json.dumps(self.to_dict(), ensure_ascii=False, indent=1))
        if path is not None:
            write_bytes(path, text.encode("utf-8"))
        return text

    @classmethod
    def from_json(cls, source: str | os.PathLike[str]) -> TopicTree:
        """Read a tree from the text that `to_json` returns, or from the file that it wrote."""
        text = source.lstrip("\ufeff \t\r\n") if isinstance(source, str) else ""
        try:
            data = read_json(text if text.startswith("{") else Path(source).read_bytes())
        except ValueError as error:
            raise ValueError(f"This is not a readable topic tree: {error}.") from error
        return cls.from_dict(data)

    def to_html(
        self,
        path: str | os.PathLike[str],
        *,
        title: str = _PAGE_TITLE,
        shares: Any = None,
        documents: Any = None,
        outcome: str | Sequence[str] | None = None,
        cluster: str | None = None,
        sample: int | str | None = None,
    ) -> None:
        """Write the explorer: one page, to read, search and edit the tree, that needs no network.

        The page holds the keywords and the words of three or more training documents. With `documents` it
        holds every text and all metadata of that table. If the table has no column `text`, the page holds no
        free text of any column. Without `documents`, it holds the first 1,200 bytes of each document that
        the tree carries.

        Parameters
        ----------
        path : str or path
            The file to write.
        title : str, default="Topic tree"
            The heading of the page.
        shares : table, or dict from title to table, optional
            A result of `topic_shares` for this tree's model, in pandas, polars or Arrow. The topics of
            its level, and all above them, then show their shares by group or period. A table whose title
            is a column of `documents` gives its intervals to that column's chart.
        documents : table, optional
            A result of `document_table` for this tree's model. The reader can then read, search and refile
            its rows, and filter them by their metadata. Under `ByPassage`, the page counts the texts that
            mention each topic, marks their passages, and lets the reader remove a wrong anchor.
        outcome : str or list of str, optional
            A numeric column of `documents`, such as a rating. The page shows which topics go with its low
            and high values, with the intervals of `topic_outcomes`.
        cluster : str, optional
            A column of `documents` with each row's product, author or other unit. The page's intervals
            and findings then allow for similar rows within a unit.
        sample : int or "auto", optional
            A page holds up to 200,000 texts and 50 MB of text. With "auto" it holds as large a random sample
            as fits, and with a number at most so many texts. Its counts are still those of all rows.
            The other rows keep only their topics, their outcomes and the groups that the charts count, and
            which of the sample's texts or passages they have the same known words as. Anchors cannot be
            removed in the page of a sample.
        """
        from hitopic._explorer.page import write_page  # The explorer is built on this package.

        options = {"outcome": outcome, "cluster": cluster, "sample": sample}
        write_page(self, path, str(title), shares=shares, documents=documents, **options)


def _chain(topic: Topic) -> list[Topic]:
    """Return a topic and the single children below it that repeat its name."""
    chain = [topic]
    while topic.name and [child.name for child in chain[-1].children] == [topic.name]:
        chain += chain[-1].children
    return chain
