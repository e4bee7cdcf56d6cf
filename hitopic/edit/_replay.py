"""Replaying a list of edits, or the file of them that the explorer writes."""

from __future__ import annotations

import os
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from hitopic._model.lineage import find_position
from hitopic._model.unwrap import unwrap
from hitopic._storage.json_files import read_json
from hitopic._storage.migrations import check_version
from hitopic._validation import is_integer, warn
from hitopic.edit._anchors import set_anchors, without_anchors
from hitopic.edit._carrying import Report, carry
from hitopic.edit._documents import OTHER_DOCUMENTS, Documents
from hitopic.edit._grow import grow, grown
from hitopic.edit._naming import rename_automatically
from hitopic.edit._passages import as_documents
from hitopic.edit._rearrange import drop, group, merge, move
from hitopic.edit._refile import add, refile
from hitopic.edit._regroup import regroup
from hitopic.edit._rename import rename
from hitopic.edit._split import split
from hitopic.edit._subject import Subject
from hitopic.edit._target import ModelTarget

_FORMAT = "hitopic edits"
# Each action's function, the fields that it needs, and those that it may have.
_ACTIONS: dict[str, tuple[Callable[..., Any], list[str], list[str]]] = {
    "rename": (rename, ["names"], []),
    "merge": (merge, ["topics"], []),
    "move": (move, ["topic", "parent"], []),
    "drop": (drop, ["topics"], []),
    "group": (group, ["topics"], ["name"]),
    "regroup": (regroup, ["n_topics"], []),
    "refile": (refile, ["topics"], ["follow"]),
    "recode": (refile, ["codes", "n_passages"], ["follow"]),
    "add": (add, ["name"], ["parent", "query"]),
    "split": (split, ["topic"], ["n_topics", "random_state"]),
    "set_anchors": (set_anchors, [], []),
    "grow": (grow, [], ["random_state"]),
}


def apply(model: Any, edits: Any, *, X: Any = None, documents: Any = None, embeddings: Any = None) -> Any:
    """Apply a list of edits in order: another model's `edits_`, or a file from the explorer.

    A file may have been made before other edits of the same fit. Its edits that the model already has are
    skipped. A warning lists those that clash with the model's, or whose topics or documents are gone, and
    the rest are applied.

    Parameters
    ----------
    model : fitted estimator, pipeline or search
    edits : list of dict, or path
        Each dict has an "action" and the arguments of that function, as in `edits_`. Its ids refer to the
        tree after the earlier edits. A file from the explorer must have been made for this fit.
    X : documents, optional
        What `model.transform` takes. `refile`, `add`, `split` and `grow` look for their documents in it, and
        raise an error if they are missing. If the edits used different batches, pass all of them, one after
        another. For a file from the explorer, pass the texts that it shows, or later ones.
    documents : sequence of str, optional
        The text of each row, if the edits are from the explorer and `X` is a matrix.
    embeddings : array-like of shape (n_documents, n_dimensions), optional
        The embeddings of `X`, if the original edits used embeddings.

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
    edited, report = apply_and_report(model, edits, X, documents, embeddings)
    if report.clashes:
        warn("\n- ".join(["These edits were not applied:", *report.clashes]))
    return edited


def apply_and_report(model: Any, edits: Any, X: Any, texts: Any, embeddings: Any) -> tuple[Any, Report]:
    """Do as `apply`, but return the clashes."""
    subject = Subject(model, "rename")
    edited = subject.result(subject.topics.curation)
    rows = None if X is None else as_documents(subject.found, X, embeddings)
    if isinstance(edits, str | os.PathLike):
        edits = _read(edits)
    if isinstance(file := edits, Mapping):
        edits = _edits_in(file)
    if not isinstance(edits, list | tuple):
        raise TypeError(f"edits must be a list of dicts, or the path of a file; got {edits!r:.80}.")
    for number, edit in enumerate(edits, 1):
        with _numbered(number, edits):
            _check(edit)
    if isinstance(file, Mapping):
        target = ModelTarget(edited, rows, texts, lambda model, edit: _apply_one(model, edit, rows, texts))
        history, is_from_page = target.history(), all(map(_is_from_page, edits))
        position = find_position(history, file if is_from_page else {**file, "edits": []})
        if position is not None and is_from_page:
            report = carry(history, position, file, target)
            return target.model, report
        if position is None or history["stamps"][position] != history["stamps"][-1]:
            raise ValueError(
                "These edits were made on another model: another fit, or a copy with edits that this one "
                "lacks. Apply them to the model whose tree the page showed."
            )
    for number, edit in enumerate(edits, 1):
        with _numbered(number, edits):
            edited = _apply_one(edited, edit, rows, texts)
    return edited, Report(len(edits), 0, [])


@contextmanager
def _numbered(number: int, edits: Sequence[Any]) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        raise ValueError(f"Edit {number} of {len(edits)} cannot be applied. {error}") from error


def _read(path: str | os.PathLike[str]) -> Any:
    try:
        return read_json(Path(path).read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is not a readable file of edits: {error}.") from error


def _edits_in(file: Mapping[str, Any]) -> Any:
    if file.get("format") != _FORMAT or "edits" not in file:
        raise ValueError(
            f'edits must be a list, or a file from the explorer, with "format": "{_FORMAT}" and "edits"; '
            f"got the format {file.get('format')!r:.60} and the keys {list(file)!r:.100}."
        )
    try:
        check_version(file.get("version"))
    except ValueError as error:
        raise ValueError(f"This is not a readable file of edits: {error}.") from error
    if not isinstance(file.get("names"), Mapping | None):
        raise ValueError(f'This is not a readable file of edits: its "names" are {file["names"]!r:.80}.')
    return file["edits"]


def _check(edit: Any) -> None:
    if not isinstance(edit, Mapping) or edit.get("action") not in list(_ACTIONS):
        raise ValueError(
            f'It must be a dict whose "action" is one of {", ".join(_ACTIONS)}; got {edit!r:.80}.'
        )
    if missing := [field for field in _ACTIONS[edit["action"]][1] if field not in edit]:
        raise ValueError(f"A {edit['action']} needs the field {missing[0]!r}.")
    if edit["action"] == "set_anchors" and not isinstance(edit.get("without", edit.get("anchors")), Mapping):
        raise ValueError('A set_anchors needs the field "anchors", with the words of each leaf.')
    rows, checksums = edit.get("rows", [0]), edit.get("checksums", [] if "rows" in edit else [0])
    is_paired = isinstance(rows, list) and isinstance(checksums, list) and len(rows) == len(checksums) > 0
    if not is_paired or not all(is_integer(number) and number >= 0 for number in rows + checksums):
        raise ValueError('Its "rows" must be a list of positions in X, with one of its "checksums" for each.')


def _is_from_page(edit: Mapping[str, Any]) -> bool:
    """Whether a page could have written this edit. Only those are carried forward."""
    action, topics = edit["action"], edit.get("topics", [""])
    if action in ("regroup", "grow", "recode") or edit.keys() & {"documents", "examples", "anchors"}:
        return False
    if not isinstance(topics, list) or not topics or not isinstance(edit.get("names", {}), Mapping):
        return False
    if action == "add":
        return "rows" in edit or "query" in edit
    return action != "refile" or len(edit.get("rows", ())) == len(topics)


def _apply_one(model: Any, edit: Mapping[str, Any], X: Documents | None, texts: Any) -> Any:
    action = edit["action"]
    function, needed, optional = _ACTIONS[action]
    if action == "rename" and edit.get("automatic"):
        curation = Subject(model, "rename").topics.curation
        own = curation.hierarchy.names.keys() - curation.automatically_named()
        names = {id: name for id, name in dict(edit["names"]).items() if id not in own}
        return rename_automatically(model, names, str(edit["automatic"]))
    arguments = {field: edit[field] for field in needed + optional if field in edit}
    if function is set_anchors:
        anchors = without_anchors(model, edit["without"]) if "without" in edit else edit["anchors"]
        return set_anchors(model, anchors, corpus=X)
    if function not in (refile, add, split, grow):
        return function(model, **arguments)
    if X is None:
        raise ValueError(f"A {action} needs the documents that it was made on. Pass them as X.")
    if action == "recode":
        given, lengths = _documents_of(model, edit, X), edit["n_passages"]
        # Other texts may have the same passages, so these are put together again.
        passages = replace(
            given["X"].X, rows=np.repeat(np.arange(len(lengths)), lengths), n_texts=len(lengths)
        )
        given["X"] = Documents(passages, given["X"].embeddings)
        return refile(model, topics=edit["codes"], follow=edit.get("follow", True), **given)
    if "rows" in edit:
        if function is add:
            # The page cannot tell which parent is similar, so it shows a new root.
            arguments.setdefault("parent", "")
        return function(model, X=_rows_of_page(model, edit, X, texts), corpus=X, **arguments)
    if function is grow and "added" in edit and not edit.get("events"):
        function = grown
    edited = function(model, **_documents_of(model, edit, X), **arguments)
    if (added := unwrap(edited).model.edits_[-1]["added"]) != edit.get("added", added):
        raise ValueError(f"It added {edit['added']} when it was made, but now adds {added}. Make it anew.")
    return edited


def _documents_of(model: Any, edit: Mapping[str, Any], X: Documents) -> dict[str, Documents]:
    """Return the arguments that hold the documents of an entry of `edits_`."""
    found, had_embeddings = unwrap(model), edit.get("embeddings")
    if had_embeddings and X.embeddings is None:
        raise ValueError("It was made with embeddings. Pass those of X as embeddings.")
    if had_embeddings is False and X.embeddings is not None:
        X = X.without_embeddings()
    whole = X.stretch(found, edit["documents"]) if "documents" in edit else None
    if edit["action"] in ("split", "grow") or edit.get("query") is not None:
        return {"X": whole or X}
    if "examples" not in edit:
        raise ValueError('It must say which documents it is about, by "rows" and "checksums".')
    return {"X": X.find(found, edit["examples"])} | ({"corpus": whole} if whole else {})


def _rows_of_page(model: Any, edit: Mapping[str, Any], X: Documents, texts: Any) -> Documents:
    """Return the rows that the explorer names by their positions, if their texts have its checksums."""
    found, rows, checksums = unwrap(model), edit["rows"], edit["checksums"]
    keys, texts = X.keys(found), X.raw_texts(found, texts)
    for row, checksum in zip(rows, checksums, strict=True):
        if row >= len(texts) or zlib.crc32(texts[row]) != checksum:
            raise ValueError(f"{OTHER_DOCUMENTS} Row {row} differs. Pass the page's texts, in their order.")
    told = {texts[row] for row in rows}
    if twins := [row for row in np.flatnonzero(np.isin(keys, keys[rows])) if texts[row] not in told]:
        warn(
            f"{len(twins)} more row(s), first row {twins[0]}, have the same word counts as a refiled "
            "document. The model cannot tell them apart, so they move too."
        )
    return X.take(found, np.array(rows))
