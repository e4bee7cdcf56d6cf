"""Replaying a list of edits, or the file of them that the explorer writes."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from hitopic._hierarchy import Hierarchy
from hitopic._model.unwrap import unwrap
from hitopic._storage.json_files import read_json
from hitopic._storage.migrations import check_version
from hitopic.edit._naming import rename_automatically
from hitopic.edit._rearrange import drop, merge, move
from hitopic.edit._rename import rename
from hitopic.edit._subject import Subject

_FORMAT = "hitopic edits"
# Each action's function, and the fields that are its arguments.
_ACTIONS: dict[str, tuple[Callable[..., Any], tuple[str, ...]]] = {
    "rename": (rename, ("names",)),
    "merge": (merge, ("topics",)),
    "move": (move, ("topic", "parent")),
    "drop": (drop, ("topics",)),
}


def apply(model: Any, edits: Any) -> Any:
    """Replay renames, merges, moves and drops, in order.

    Parameters
    ----------
    model : fitted estimator, pipeline or search
    edits : list of dict, or path
        Each dict has an "action" and that function's arguments, as those of `edits_` do. Its ids refer
        to the tree as the earlier edits left it. A file from the explorer must have been made for this model.

    Returns
    -------
    estimator or pipeline

    Examples
    --------
    >>> import hitopic
    >>> X = [[1, 2, 0, 0, 0, 0], [1, 0, 2, 0, 0, 0], [0, 0, 0, 1, 2, 0], [0, 0, 0, 1, 0, 2]] * 15
    >>> model = hitopic.APHTM((2, 4), random_state=0).fit(X)
    >>> edits = [{"action": "drop", "topics": ["0"]}, {"action": "rename", "names": {"1": "Kept"}}]
    >>> hitopic.get_topic_tree(hitopic.edit.apply(model, edits))["1"].name
    'Kept'
    """
    subject = Subject(model, "rename")
    if isinstance(edits, str | os.PathLike):
        edits = _read(edits)
    if isinstance(edits, Mapping):
        edits = _edits_for(edits, unwrap(model).topics.hierarchy)
    if not isinstance(edits, list | tuple):
        raise TypeError(f"edits must be a list of dicts, or the path of a file; got {edits!r:.80}.")
    edited = subject.result(subject.topics.curation)
    for number, edit in enumerate(edits, 1):
        try:
            edited = _apply_one(edited, edit)
        except (TypeError, ValueError) as error:
            raise ValueError(f"Edit {number} of {len(edits)} cannot be applied. {error}") from error
    return edited


def _read(path: str | os.PathLike[str]) -> Any:
    try:
        return read_json(Path(path).read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is not a readable file of edits: {error}.") from error


def _edits_for(file: Mapping[str, Any], hierarchy: Hierarchy) -> Any:
    if file.get("format") != _FORMAT or "edits" not in file:
        raise ValueError(
            f'edits must be a list, or a file from the explorer, with "format": "{_FORMAT}" and "edits"; '
            f"got the format {file.get('format')!r:.60} and the keys {list(file)!r:.100}."
        )
    try:
        check_version(file.get("version"))
    except ValueError as error:
        raise ValueError(f"This is not a readable file of edits: {error}.") from error
    # Naming keeps the stamp, so the page also writes the names that the model had.
    if file.get("model") not in (None, hierarchy.stamp) or file.get("names") not in (None, hierarchy.names):
        raise ValueError(
            "These edits were made on another model, or on this one before or after other edits. "
            "Apply them to the model whose tree the page showed."
        )
    return file["edits"]


def _apply_one(model: Any, edit: Any) -> Any:
    if not isinstance(edit, Mapping) or edit.get("action") not in list(_ACTIONS):
        raise ValueError(
            f'It must be a dict whose "action" is one of {", ".join(_ACTIONS)}; got {edit!r:.80}.'
        )
    function, fields = _ACTIONS[edit["action"]]
    if missing := [field for field in fields if field not in edit]:
        raise ValueError(f"A {edit['action']} needs the field {missing[0]!r}.")
    if edit["action"] == "rename" and edit.get("automatic"):
        return rename_automatically(model, edit["names"], str(edit["automatic"]))
    return function(model, *(edit[field] for field in fields))
