"""Following topics through edits. The page's lineage.js is the twin of this module."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Set
from typing import Any, NamedTuple

from hitopic._hierarchy import id_numbers, is_within, parent_id
from hitopic.tree._history import History, hidden


class Event(NamedTuple):
    """The edit at a position gave a topic its "name" or its "parent", or a document its "home"."""

    position: int
    value: Any


class Lineage:
    """The topics of a history, as they are after some of its edits.

    A topic's key is the id that it was made with. Ids are never reused, so keys are unique.

    Attributes
    ----------
    ids : dict from key to id
        The topics that the tree has now.
    names : dict from key to name
    automatic : set of key
        The topics whose names are not the user's own.
    parts : dict from key to set of key
        For every topic that ever was: itself, and all that were merged into it.
    fates : dict from key to str
        The action that removed a topic, unless it was merged into another.
    events : dict from (kind, key or checksum) to list of Event
    entries : list of dict
        The edits so far, with keys in place of ids.
    """

    def __init__(self, history: History, position: int | None = None) -> None:
        self.ids = {id: id for id in history["ids"]}
        self.names: dict[str, Any] = dict(history["names"])
        self.automatic: set[str] = set()
        self.parts = {id: {id} for id in self.ids}
        self.fates: dict[str, str] = {}
        self.events: dict[tuple[str, Any], list[Event]] = defaultdict(list)
        self.entries: list[dict[str, Any]] = []
        self._keys, self._next_child = dict(self.ids), defaultdict(int, history["next_child"])
        self._heirs: dict[str, str] = {}
        self._joined: dict[str, set[str]] = {}
        for entry in history["entries"][:position]:
            self.record(entry)

    def key(self, id: Any) -> str:
        if not isinstance(id, str) or id not in self._keys:
            raise ValueError(f"This tree has no topic {id!r:.80}.")
        return self._keys[id]

    def heirs(self, key: str, among: Set[str] | None = None) -> list[str]:
        """Return a topic, the one that it was merged into, and so on while only these parts are joined."""
        if key not in self._heirs or (among is not None and not self._joined[key] <= among):
            return [key]
        return [key, *self.heirs(self._heirs[key], among)]

    def heir(self, key: str) -> str:
        return self.heirs(key)[-1]

    def within(self, key: str) -> set[str]:
        """Return the parts of a topic and of all below it."""
        top = self.ids[key]
        return {part for own, id in self.ids.items() if is_within(id, top) for part in self.parts[own]}

    def own_name(self, key: str) -> Any:
        return None if key in self.automatic else self.names.get(key)

    def record(self, entry: Mapping[str, Any], prefix: str = "") -> list[str]:
        """Follow an edit that says which "ids" it changed. Return the keys of the topics that it "added"."""
        action, added = entry["action"], [prefix + id for id in entry["added"]]
        topics = list(map(self.key, [entry["topic"]] if "topic" in entry else entry.get("topics", ())))
        if action == "rename":
            self._rename(entry)
        elif action == "merge":
            self._merge(topics)
        elif action in ("move", "group"):
            for key in topics:
                self._note("parent", key, added[-1] if added else self.key(entry["parent"]))
        if action in ("refile", "add"):
            for at, checksum in enumerate(entry.get("checksums", ())):
                self._note("home", checksum, added[-1] if added else topics[at])
        if entry.get("name") is not None:
            is_branch = action == "add" and (entry["parent"] == "" or entry.get("search") is not None)
            self.names |= dict.fromkeys(added if is_branch else added[-1:], entry["name"])
        self.parts |= {key: {key} for key in added}
        self._renumber(entry, dict(zip(added, entry["added"], strict=True)))
        self.entries.append({**entry, "topics": topics, "added": added})
        return added

    def outcome(self, edit: Mapping[str, Any]) -> dict[str, Any]:
        """Return an edit of a page with the "ids" that it changes, and those that it has "added"."""
        action, new = edit["action"], _Renumbering(self._keys, self._next_child)
        ids = [edit["topic"]] if "topic" in edit else edit.get("topics", [])
        parent = edit.get("parent") or ""
        levels = {len(id_numbers(self.ids[self.key(id)])) for id in ids}
        if action in ("merge", "group") and len(levels) != 1:
            raise ValueError("Its topics must be of one level.")
        if action == "merge":
            for other in ids[1:]:
                for child in sorted((id for id in self._keys if parent_id(id) == other), key=id_numbers):
                    new.adopt(ids[0], child)
                new.now[other] = None
        elif action == "move":
            if levels != {len(id_numbers(self.ids[self.key(parent)])) + 1}:
                raise ValueError("A parent must be one level above its child.")
            if parent != parent_id(ids[0]):
                new.adopt(parent, ids[0])
        elif action == "group":
            if levels == {1}:
                raise ValueError("Only topics below the roots can be grouped.")
            parent = new.branch("", levels.pop() - 1)
            for id in ids:
                new.adopt(parent, id)
        elif action == "add":
            new.branch(parent, max(len(id_numbers(id)) for id in self._keys))
        elif action == "split":
            new.added = [new.fresh(parent_id(ids[0])) for _ in range(edit.get("n_topics", 2))]
        if action in ("drop", "split"):
            new.now |= {id: None for id in self._keys if any(is_within(id, top) for top in ids)}
        return {"parent": "", **edit, "ids": new.changes(), "added": new.added}

    def _note(self, kind: str, subject: Any, value: Any) -> None:
        self.events[kind, subject].append(Event(len(self.entries), value))

    def _rename(self, entry: Mapping[str, Any]) -> None:
        for id, name in entry["names"].items():
            self.names[key := self.key(id)] = name
            if entry.get("automatic"):
                self.automatic.add(key)
            else:
                self.automatic.discard(key)
                self._note("name", key, name)

    def _merge(self, topics: list[str]) -> None:
        first, *others = topics
        if named := [key for key in topics if self.names.get(key) is not None]:
            source = min(named, key=self.automatic.__contains__)
            self.names[first] = self.names[source]
            (self.automatic.add if source in self.automatic else self.automatic.discard)(first)
        for other in others:
            self._heirs[other] = first
            self.parts[first] |= self.parts[other]
        self._joined |= {other: set(self.parts[first]) for other in others}

    def _renumber(self, entry: Mapping[str, Any], added: dict[str, str]) -> None:
        changed = {self.key(old): new for old, new in entry["ids"].items()}
        gone = {key for key, new in changed.items() if new is None or key in self._heirs}
        self.fates |= {key: entry["action"] for key in gone if key not in self._heirs}
        new = {key: id for key, id in (changed | added).items() if key not in gone}
        if changed or added:
            self.ids = {key: id for key, id in (self.ids | new).items() if key not in gone}
            self._keys = {id: key for key, id in self.ids.items()}
        for id in new.values():
            parent = self._keys.get(parent_id(id), "")
            self._next_child[parent] = max(self._next_child[parent], id_numbers(id)[-1] + 1)


class _Renumbering:
    """The ids of one edit while they are worked out, as `Draft` gives them."""

    def __init__(self, keys: Mapping[str, str], next_child: Mapping[str, int]) -> None:
        self.now: dict[str, str | None] = {id: id for id in keys}
        self.added: list[str] = []
        self._next_child = {id: next_child.get(key, 0) for id, key in {"": "", **keys}.items()}

    def fresh(self, parent: str) -> str:
        number = self._next_child.get(parent, 0)
        self._next_child[parent] = number + 1
        return f"{parent}.{number}" if parent else str(number)

    def branch(self, above: str, depth: int) -> str:
        while not above or len(id_numbers(above)) < depth:
            self.added.append(above := self.fresh(above))
        return above

    def adopt(self, parent: str, top: str) -> None:
        new = self.fresh(parent)
        self.now |= {id: new + id.removeprefix(top) for id in self.now if is_within(id, top)}

    def changes(self) -> dict[str, str | None]:
        """Return the ids that have changed, once the parents that have no child left are removed."""
        parents = set(map(parent_id, self.now))
        leaves = [new for old, new in self.now.items() if new and old not in parents] + self.added
        kept = {leaf.rsplit(".", up)[0] for leaf in leaves for up in range(len(id_numbers(leaf)))}
        now = {old: new if new in kept else None for old, new in self.now.items()}
        return {old: new for old, new in now.items() if new != old}


def find_position(history: History, file: Mapping[str, Any]) -> int | None:
    """Return the position that a file of edits was made at, or None if it is from another model."""
    stamps, stamp, n_entries = history["stamps"], file.get("model"), len(history["entries"])
    if stamp is None:
        return n_entries
    names = {id: hidden(str(name)) for id, name in (file.get("names") or {}).items()}
    first: Mapping[str, Any] = next(iter(file.get("edits", ())), {})
    renamed = {id: hidden(str(name or "")) for id, name in first.get("names", {}).items()}
    lineage, found = Lineage(history, 0), []
    for position, entry in enumerate([*history["entries"], None]):
        if stamps[position] in (stamp, None):
            # Naming keeps the stamp, so the page also writes the names that the model had.
            own = {
                id: name for key, id in lineage.ids.items() if (name := lineage.names.get(key)) is not None
            }
            n_differing = 0 if file.get("names") is None else len(own.items() ^ names.items())
            was_applied = entry is not None and bool(renamed) and entry.get("names") == renamed
            # An older file may have a stamp that is no longer known. A name for every topic tells as much.
            has_all_names = "position" not in file and not n_differing and len(names) == len(lineage.ids)
            if stamps[position] or has_all_names:
                found.append((-n_differing, position == file.get("position"), was_applied, position))
        if entry:
            lineage.record(entry)
    return max(found)[-1] if found else None
