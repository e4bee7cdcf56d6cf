"""Carrying edits from an earlier state of a fit to the present one. The page's carry.js is the twin of this.

Two lines of edits start at that state: "theirs" is the file's, and "ours" is the model's. An edit of theirs
that ours has too is skipped. One that would undo an edit of ours which its author had not seen is a clash,
and so is one whose topic is gone. Every other edit is made, with the ids that its topics have now.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from hitopic._model.lineage import Event, Lineage
from hitopic.tree._history import History, hidden, summary

Edit = Mapping[str, Any]
_FATES = {"drop": "was dropped", "split": "was split", "regroup": "was replaced"}


class ClashError(Exception):
    """Says why an edit is not made."""


class Target(Protocol):
    """The model that gets the edits."""

    def make(self, edit: Edit) -> Edit:
        """Make an edit and return its `summary`, or raise ClashError."""

    def find(self, rows: Sequence[int], checksums: Sequence[int]) -> list[int | None]:
        """Return the row that each of these documents has now, if any."""

    def name(self, id: str) -> str | None: ...

    def anchors(self, id: str) -> list[str]: ...


class Report(NamedTuple):
    """How many edits were made and how many the model had, and a sentence for each clash."""

    n_made: int
    n_skipped: int
    clashes: list[str]


def carry(history: History, position: int, file: Edit, target: Target) -> Report:
    """Make those edits of a file that can be made. Raise ValueError if the file contradicts itself."""
    carrier, n_made, n_skipped = _Carrier(history, position, file.get("names"), target), 0, 0
    for number, edit in enumerate(file["edits"], 1):
        n_entries, n_clashes = len(carrier.ours.entries), len(carrier.clashes)
        try:
            carrier.take(edit)
        except (TypeError, ValueError) as error:
            raise ValueError(f"Edit {number} of {len(file['edits'])} cannot be applied. {error}") from error
        is_made = len(carrier.ours.entries) > n_entries
        n_made += is_made
        n_skipped += not is_made and len(carrier.clashes) == n_clashes
    return Report(n_made, n_skipped, carrier.clashes)


class _Carrier:
    def __init__(self, history: History, position: int, names: Edit | None, target: Target) -> None:
        self.ours, self.theirs = Lineage(history), Lineage(history, position)
        self.clashes: list[str] = []
        self._position, self._target = position, target
        # Our key for each topic that their edits made, and our positions that those edits account for.
        self._ours_of: dict[str, str] = {}
        self._matched: set[int] = set()
        # For each name, parent or home, the position from which on their edits do not know of ours.
        self._seen: dict[tuple[str, Any], int] = {}
        self._labels = {key: (names or {}).get(id) for key, id in self.theirs.ids.items()}
        if names is not None:
            self.theirs.names = {key: hidden(name) for key, name in self._labels.items()}

    def take(self, edit: Edit) -> None:
        entry, added = self.theirs.outcome(summary(edit)), None
        try:
            added = getattr(self, f"_{edit['action']}")(edit, entry)
        except ClashError as clash:
            self._list(self._describe(edit), clash)
        if edit["action"] == "rename":
            self._labels |= {self.theirs.key(id): name for id, name in edit["names"].items()}
        keys = self.theirs.record(entry, "new ")
        self._ours_of |= dict(zip(keys[::-1], (added or [])[::-1], strict=False))
        self._labels |= dict.fromkeys(keys if edit["action"] == "add" else keys[-1:], edit.get("name"))

    def _rename(self, edit: Edit, entry: Edit) -> None:
        names: dict[str, Any] = {}
        for id, name in edit["names"].items():
            try:
                if edit.get("automatic"):
                    now = self.ours.ids.get(key := self._key(id))
                    names |= {now: name} if now and self.ours.names.get(key) is None else {}
                elif key := self._to_rename(id, entry["names"][id]):
                    names[self.ours.ids[key]] = name
            except ClashError as clash:
                self._list(self._describe({"action": "rename", "names": {id: name}}), clash)
        if names:
            self._make(edit, names=names)

    def _to_rename(self, id: str, name: int | None) -> str:
        if self._has("name", self._same(id), lambda value: value == name):
            return ""
        key, believed = self._find(id, whole=True), self.theirs.names.get(self.theirs.key(id))
        # A merge may have given it a name too.
        if self._unseen("name", key) or self.ours.own_name(key) not in (None, believed, name):
            other = self._target.name(self.ours.ids[key])
            is_named = self.ours.own_name(key) is not None
            raise ClashError(f"another edit has named it “{other}”" if is_named else "its name was cleared")
        return key

    def _merge(self, edit: Edit, entry: Edit) -> None:
        if len({self.ours.heir(self._key(id)) for id in edit["topics"]}) == 1:
            return
        keys = list(dict.fromkeys(map(self._find, edit["topics"])))
        self._keep_names([key for key in keys if self.ours.own_name(key) is not None][1:])
        self._make(edit, topics=[self.ours.ids[key] for key in keys])

    def _move(self, edit: Edit, entry: Edit) -> None:
        parent, heirs = self.ours.heir(self._key(edit["parent"])), self._same(edit["topic"])
        if not self._has("parent", heirs, lambda value: self.ours.heir(value) == parent):
            topic = self._to_move(edit["topic"])
            self._make(edit, topic=topic, parent=self.ours.ids[self._find(edit["parent"])])

    def _to_move(self, id: str) -> str:
        if self._unseen("parent", key := self._find(id, whole=True)):
            raise ClashError(f"another edit has moved {self._called(id)}")
        return self.ours.ids[key]

    def _group(self, edit: Edit, entry: Edit) -> list[str]:
        members = {self.ours.heir(self._key(id)) for id in edit["topics"]}
        made = self._match(entry, lambda own: set(map(self.ours.heir, own["topics"])) == members)
        return made or self._make(edit, topics=list(dict.fromkeys(map(self._to_move, edit["topics"]))))

    def _drop(self, edit: Edit, entry: Edit) -> None:
        ids = [id for id in edit["topics"] if self.ours.fates.get(self.ours.heir(self._key(id))) != "drop"]
        for id in ids:
            inside = self.ours.within(self._find(id, whole=True))
            placed = (self._unseen(kind, subject) for kind, subject in self.ours.events if kind != "name")
            is_filled = any(event.value in inside for events in placed for event in events)
            if is_filled or inside - self._translated(self.theirs.within(self.theirs.key(id))):
                raise ClashError("another edit has put more into it")
            self._keep_names(sorted(inside & self.ours.ids.keys()))
        if ids:
            self._make(edit, topics=list(dict.fromkeys(self.ours.ids[self._find(id)] for id in ids)))

    def _keep_names(self, keys: Iterable[str]) -> None:
        for key in keys:
            if self._unseen("name", key) and self.ours.own_name(key) is not None:
                name = self._target.name(self.ours.ids[key])
                raise ClashError(f"the name “{name}”, which another edit gave, would be lost")

    def _refile(self, edit: Edit, entry: Edit) -> None:
        leaves, places = {}, []
        for id in dict.fromkeys(edit["topics"]):
            leaf = self.ours.heir(self._key(id))
            own = [at for at, topic in enumerate(edit["topics"]) if topic == id]
            if todo := self._unfiled(edit, own, leaf):
                try:
                    leaves[id] = self.ours.ids[self._find(id)]
                    places += todo
                except ClashError as clash:
                    self._list(self._describe({"action": "refile", "topics": [id] * len(todo)}), clash)
        if rows := self._documents(edit, sorted(places)):
            topics, checksums = [leaves[edit["topics"][at]] for at in rows], edit["checksums"]
            self._make(
                edit, rows=list(rows.values()), topics=topics, checksums=[checksums[at] for at in rows]
            )

    def _unfiled(self, edit: Edit, places: list[int], leaf: str) -> list[int]:
        # Copies of a text have one checksum.
        checksums = dict.fromkeys(edit["checksums"][at] for at in places)
        done = {each for each in checksums if self._has("home", [each], lambda v: self.ours.heir(v) == leaf)}
        return [at for at in places if edit["checksums"][at] not in done]

    def _documents(self, edit: Edit, places: Sequence[int]) -> dict[int, int]:
        """Return the present row of the documents at these places in an edit, and list the others."""
        free = [at for at in places if not self._unseen("home", edit["checksums"][at])]
        asked = ([edit[field][at] for at in free] for field in ("rows", "checksums"))
        found = self._target.find(*asked) if free else []
        rows = {at: row for at, row in zip(free, found, strict=True) if row is not None}
        for n, cause in [
            (len(places) - len(free), "another edit has refiled"),
            (len(free) - len(rows), "the texts here lack"),
        ]:
            if n:
                self._list(self._describe(edit), f"{cause} {_count(n, 'document')} of these")
        return rows

    def _add(self, edit: Edit, entry: Edit) -> list[str] | None:
        checksums = set(edit.get("checksums", ()))
        if made := self._match(entry, lambda own: not checksums or checksums & set(own.get("checksums", ()))):
            return made
        changes: dict[str, Any] = {}
        if edit.get("parent"):
            changes["parent"] = self.ours.ids[self._find(edit["parent"])]
        if checksums:
            if not (rows := self._documents(edit, range(len(edit["rows"])))):
                return None
            changes |= {"rows": list(rows.values()), "checksums": [edit["checksums"][at] for at in rows]}
        return self._make(edit, **changes)

    def _split(self, edit: Edit, entry: Edit) -> list[str]:
        heirs, n_topics = self._same(edit["topic"]), len(entry["added"])
        made = self._match(entry, lambda own: own["topics"][0] in heirs and len(own["added"]) == n_topics)
        return made or self._make(edit, topic=self.ours.ids[self._find(edit["topic"], whole=True)])

    def _set_anchors(self, edit: Edit, entry: Edit) -> None:
        """A page only removes anchors, so two such edits never clash. An anchor follows a split."""
        without: dict[str, list[str]] = {}
        for id, words in edit["without"].items():
            for now in self._leaves_of(self._key(id)):
                if gone := [word for word in words if word in self._target.anchors(now)]:
                    without[now] = [*without.get(now, ()), *gone]
        if without:
            self._make(edit, without=without)

    def _leaves_of(self, key: str) -> list[str]:
        """Return the ids of the leaves that a leaf has become by our merges and splits."""
        if (heir := self.ours.heir(key)) in self.ours.ids:
            return [self.ours.ids[heir]]
        splits = (own for own in self.ours.entries if own["action"] == "split" and own["topics"] == [heir])
        return [id for split in splits for part in split["added"] for id in self._leaves_of(part)]

    def _key(self, id: str) -> str:
        key = self.theirs.key(id)
        return self._ours_of.get(key, key)

    def _translated(self, keys: Iterable[str]) -> set[str]:
        return {self._ours_of.get(key, key) for key in keys}

    def _same(self, id: str) -> list[str]:
        """Return our key for their id, and those that it went into by merges which they made too."""
        return self.ours.heirs(self._key(id), self._translated(self.theirs.parts[self.theirs.key(id)]))

    def _find(self, id: str, *, whole: bool = False) -> str:
        """Return our key for their id. If the edit is about the `whole` topic, it must be no other one."""
        if (key := self._key(id)) not in self.ours.parts:
            raise ClashError(f"{self._called(id)} was not made")
        if (heir := self.ours.heir(key)) not in self.ours.ids:
            raise ClashError(f"{self._called(id)} {_FATES.get(self.ours.fates[heir], 'was left empty')}")
        if whole and heir not in self._same(id):
            now = self.ours.ids[heir]
            raise ClashError(f"{self._called(id)} was merged into {_called(now, self._target.name(now))}")
        return heir

    def _unseen(self, kind: str, subject: Any) -> list[Event]:
        first = self._seen.get((kind, subject), self._position)
        return [event for event in self.ours.events.get((kind, subject), ()) if event.position >= first]

    def _has(self, kind: str, subjects: Iterable[Any], is_same: Callable[[Any], bool]) -> bool:
        """Whether our edits have set this value too."""
        for subject in subjects:
            events = self._unseen(kind, subject)
            # After another value, it is no sign that their later edits know of that one.
            if events and is_same(events[0].value):
                self._seen[kind, subject] = events[0].position + 1
            if any(is_same(event.value) for event in events):
                return True
        return False

    def _match(self, entry: Edit, is_same: Callable[[Edit], Any]) -> list[str] | None:
        """Return the topics that our edits have added in the same way, if they have."""
        for position, own in enumerate(self.ours.entries[self._position :], self._position):
            is_alike = all(own.get(field) == entry.get(field) for field in ("action", "name", "search"))
            if is_alike and position not in self._matched and is_same(own):
                return self._account_for(position)
        return None

    def _make(self, edit: Edit, **changes: Any) -> list[str]:
        plain = {field: value for field, value in edit.items() if field not in ("ids", "added")}
        self.ours.record(self._target.make(plain | changes))
        return self._account_for(len(self.ours.entries) - 1)

    def _account_for(self, position: int) -> list[str]:
        self._matched.add(position)
        for subject, events in self.ours.events.items():
            if any(event.position == position for event in events):
                self._seen[subject] = max(self._seen.get(subject, 0), position + 1)
        return self.ours.entries[position]["added"]

    def _list(self, edit: str, cause: Any) -> None:
        self.clashes.append(f"{edit}: {str(cause).removesuffix('.')}.")

    def _called(self, id: str) -> str:
        """Return their id with their name for the topic, or else with ours."""
        now = self.ours.ids.get(self._key(id))
        return _called(id, self._labels.get(self.theirs.key(id)) or (now and self._target.name(now)))

    def _describe(self, edit: Edit) -> str:
        action = edit["action"]
        ids = [edit["topic"]] if "topic" in edit else edit.get("topics") or edit.get("names", ())
        topics = [self._called(id) for id in dict.fromkeys(ids)]
        listed = ", ".join(topics)
        if action == "rename":
            name = edit["names"][next(iter(ids))]
            return f"Rename {listed} to “{name}”" if name else f"Clear the name of {listed}"
        if action == "merge":
            return f"Merge {', '.join(topics[1:])} into {topics[0]}"
        if action == "move":
            return f"Move {listed} under {self._called(edit['parent'])}"
        if action == "refile":
            return f"Refile {_count(len(ids), 'document')} under {listed}"
        if action == "set_anchors":
            return f"Remove anchors of {', '.join(map(self._called, edit['without']))}"
        if action == "add":
            return f"Add the topic “{edit['name']}”"
        return f"{action.title()} {listed}" + (f" as “{edit['name']}”" if edit.get("name") else "")


def _called(id: str, name: str | None) -> str:
    return f"{id} “{name}”" if name else id


def _count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"
