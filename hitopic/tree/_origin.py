"""What a tree keeps about its model, beside the topics. A cut or a subtree keeps all of it."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from typing import Any, NamedTuple

from hitopic.tree._history import History, read_history
from hitopic.tree._rates import Volumes
from hitopic.tree._records import from_labeled_record, labeled_record
from hitopic.tree._word_index import WordIndex


class Origin(NamedTuple):
    """The model as it was when the tree was made. Trees built by hand, or stored by version 1, have none.

    Attributes
    ----------
    leaves : dict from id to float
        The size of each of the model's leaves.
    names : dict from id to str
        The model's own names, which `relabel` does not change.
    vocabulary : WordIndex
    slices : dict from int to str
        For a tensor's model, the name of each slice or row that is some topic's document.
    next_root : int or None
        The number that a new root would get. Trees that were stored by version 2 do not know it.
    volumes : dict from mode to Volumes, or None
        How much data each label of a tensor has. Trees that were stored by version 2 do not know it.
    automatically_named : tuple of str
        The ids of those `names` that `name_topics` gave. In a merge, the user's own names win over them.
    history : History or None
        The model's earlier states. Trees that were stored before version 4 have none.
    by_passage : bool
        Whether a text can mention several topics, so that sizes do not add up.
    """

    leaves: dict[str, float]
    names: dict[str, str]
    vocabulary: WordIndex
    slices: dict[int, str]
    next_root: int | None = None
    volumes: dict[str, Volumes] | None = None
    automatically_named: tuple[str, ...] = ()
    history: History | None = None
    by_passage: bool = False

    def to_record(self) -> dict[str, Any]:
        return {
            "leaves": dict(self.leaves),
            "names": dict(self.names),
            "automatically_named": list(self.automatically_named),
            "history": copy.deepcopy(self.history),
            "by_passage": self.by_passage,
            "slices": {str(row): name for row, name in self.slices.items()},
            "next_root": self.next_root,
            "volumes": {
                mode: {"unit": unit, **labeled_record(amounts)}
                for mode, (amounts, unit) in (self.volumes or {}).items()
            },
            "vocabulary": self.vocabulary.to_record(),
        }

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Origin:
        try:
            return cls(
                {id: float(size) for id, size in record["leaves"].items()},
                {id: str(name) for id, name in record["names"].items()},
                WordIndex.from_record(record["vocabulary"]),
                {int(row): str(name) for row, name in record["slices"].items()},
                None if record.get("next_root") is None else int(record["next_root"]),
                {
                    mode: Volumes(from_labeled_record(each), each["unit"] and str(each["unit"]))
                    for mode, each in record.get("volumes", {}).items()
                },
                tuple(map(str, record.get("automatically_named", ()))),
                read_history(record["history"]) if record.get("history") else None,
                bool(record.get("by_passage")),
            )
        except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
            raise ValueError(
                f"its field 'model' is damaged ({error}). The tree opens without that field, "
                "and then searches only its keywords."
            ) from error
