"""A tree while it is being edited."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hitopic._hierarchy import Hierarchy, id_numbers, is_within, make_stamp, parent_id
from hitopic._inputs.columns import column_values
from hitopic._model.curation import GONE, Curation
from hitopic.tree import Topic


class Draft:
    """A copy of a `Curation` that can be changed. A topic's parent is read off its id."""

    def __init__(self, curation: Curation) -> None:
        self._before, hierarchy = curation, curation.hierarchy
        self.ids = [list(level) for level in hierarchy.ids]
        self.names, self._next_child = dict(hierarchy.names), dict(hierarchy.next_child)
        self.sources = list(curation.sources)
        # What has become of each id that the edit began with; None for a topic that is gone.
        self._now: dict[str, str | None] = {id: id for level in self.ids for id in level}
        self._added: list[str] = []

    def find(self, topic: Any, argument: str) -> str:
        """Return the id of a topic that the user named."""
        id = topic.id if isinstance(topic, Topic) else topic
        if isinstance(topic, Topic) and topic._stamp not in (None, self._before.hierarchy.stamp):
            raise ValueError(
                f"{argument}: the Topic {id!r} is from another model's tree, or from before an edit. "
                "Get a new tree, or pass an id."
            )
        if isinstance(id, str) and id in self._now:
            return str(id)
        for edit in self._before.log:
            if isinstance(id, str) and id in edit["ids"]:
                fate = "removed it" if edit["ids"][id] is None else f"made it {edit['ids'][id]!r}"
                raise ValueError(
                    f"{argument}: no topic has the id {id!r} any more; an earlier {edit['action']} {fate}."
                )
        raise ValueError(
            f"{argument}: no topic has the id {id!r}. Ids are strings such as {self.ids[-1][0]!r}."
        )

    def find_all(self, topics: Any, argument: str) -> list[str]:
        """Return the ids of one or several topics, each once."""
        several = isinstance(topics, Iterable) and not isinstance(topics, str)
        given = column_values(argument, topics, "ids") if several else [topics]
        return list(dict.fromkeys(self.find(topic, argument) for topic in given))

    def children(self, id: str) -> list[str]:
        return sorted((own for level in self.ids for own in level if parent_id(own) == id), key=id_numbers)

    def add(self, parent: str) -> str:
        """Append a topic under `parent`, or a root under "", and return its id."""
        id = self._fresh_id(parent)
        self.ids[level_of(id)].append(id)
        self._added.append(id)
        return id

    def add_leaf(self, above: str) -> str:
        """Append a leaf below a topic of any level, or below "", with the new parents that it needs."""
        while above not in self.ids[-1]:
            above = self.add(above)
        self.add_up_above(above)
        return above

    def name_branch(self, name: str) -> None:
        """Give one name to a new leaf and to the parents that were made for it."""
        self.names |= dict.fromkeys(self._added, name)

    def add_clusters(self, leaves: Sequence[str | None]) -> None:
        """Say which leaf each new cluster is in. One that only describes another cluster is in none."""
        assert self.sources[-1] is not None
        columns = [GONE if leaf is None else self.ids[-1].index(leaf) for leaf in leaves]
        self.sources[-1] = np.append(self.sources[-1], columns).astype(np.intp)

    def reparent(self, id: str, parent: str) -> None:
        """Give a topic a new id under `parent`. All below it keep the rest of theirs."""
        new = self._fresh_id(parent)
        self._relabel(
            {old: new + old.removeprefix(id) for level in self.ids for old in level if is_within(old, id)}
        )

    def replace_upper_levels(self, n_roots: int, all_parents: list[np.ndarray]) -> None:
        """Put new levels above the leaves. `all_parents` is as in a `Hierarchy`."""
        leaves = self.ids[-1]
        self._now |= {id: None for level in self.ids[:-1] for id in level}
        self.ids, self.sources = [[] for _ in all_parents], [*(None for _ in all_parents), self.sources[-1]]
        above = [""] * n_roots
        for parents in all_parents:
            level = [self.add(parent) for parent in above]
            above = [level[parent] for parent in parents]
        self.ids.append(leaves)
        self._relabel({leaf: self._fresh_id(parent) for leaf, parent in zip(leaves, above, strict=True)})

    def remove(self, heirs: Mapping[str, str | None]) -> None:
        """Take topics out. The weight of each goes to its heir, or nowhere if that is None."""
        for level, ids in enumerate(self.ids):
            self.ids[level] = [id for id in ids if id not in heirs]
            if (columns := self.sources[level]) is not None:
                place: dict[str | None, int] = {id: column for column, id in enumerate(self.ids[level])}
                moved = np.array([place.get(heirs.get(id, id), GONE) for id in ids])
                self.sources[level] = np.where(columns == GONE, GONE, moved[columns])
        self._follow(heirs)

    def add_up_above(self, first: str, second: str = "") -> None:
        """Where the ancestors of two topics differ, make that level the sum of the level below it."""
        ours, theirs = id_numbers(first), id_numbers(second) if second else ()
        for level in range(level_of(first)):
            if ours[: level + 1] != theirs[: level + 1]:
                self.sources[level] = None

    def finish(self, edit: dict[str, Any], new_words: Iterable[str] = ()) -> Curation:
        """Remove the parents that have no child left, and log the edit."""
        for level in reversed(range(len(self.ids) - 1)):
            self.remove(dict.fromkeys(set(self.ids[level]) - set(map(parent_id, self.ids[level + 1]))))
        column = {id: at for level in self.ids for at, id in enumerate(level)}
        changed = {old: new for old, new in self._now.items() if new != old}
        edit = {**edit, "ids": changed, "added": self._added}
        stamp, words = self._before.hierarchy.stamp, [*self._before.new_words, *new_words]
        if edit["ids"] or edit["added"] or "examples" in edit:
            stamp = make_stamp(stamp, edit, words, [])
        hierarchy = Hierarchy(
            parents=[np.array([column[parent_id(id)] for id in level]) for level in self.ids[1:]],
            ids=self.ids,
            # `CuratedTopics` works these out.
            sizes=[np.zeros(len(level)) for level in self.ids],
            names={id: name for id, name in self.names.items() if id in column},
            next_child={id: number for id, number in self._next_child.items() if id in column or not id},
            stamp=stamp,
        )
        return replace(
            self._before,
            hierarchy=hierarchy,
            sources=self.sources,
            new_words=words,
            log=[*self._before.log, edit],
            earlier_stamps=[*self._before.earlier_stamps, self._before.hierarchy.stamp],
        )

    def _fresh_id(self, parent: str) -> str:
        number = self._next_child.get(parent, 0)
        self._next_child[parent] = number + 1
        return f"{parent}.{number}" if parent else str(number)

    def _relabel(self, new: Mapping[str, str]) -> None:
        self.ids = [[new.get(id, id) for id in level] for level in self.ids]
        self.names = {new.get(id, id): name for id, name in self.names.items()}
        self._next_child = {new.get(id, id): number for id, number in self._next_child.items()}
        self._follow(new)

    def _follow(self, new: Mapping[str, str | None]) -> None:
        self._now = {old: now and new.get(now, now) for old, now in self._now.items()}


def level_of(id: str) -> int:
    return len(id_numbers(id)) - 1
