"""The `History` of a fitted model."""

from __future__ import annotations

from hitopic._hierarchy import Hierarchy, id_numbers, make_stamp
from hitopic._model.curated import CuratedTopics
from hitopic._model.curation import Curation
from hitopic._model.lineage import Lineage
from hitopic._model.topics import FittedTopics
from hitopic.tree._history import History, checksum, fingerprint, summary

# Before 0.4, the stamp after any other edit also depended on arrays that are no longer kept in that form.
_REARRANGING = ("merge", "move", "drop", "group", "regroup")


def history_of(topics: FittedTopics) -> History:
    if isinstance(topics, CuratedTopics):
        fitted, curation = topics.fitted.hierarchy, topics.curation
    else:
        fitted, curation = topics.hierarchy, Curation.untouched(topics.hierarchy)
    known, entries = curation.text_checksums, []
    for edit in curation.log:
        examples = edit.get("examples", ())
        is_known = examples and all(str(example) in known for example in examples)
        checksums = {"checksums": [known[str(example)] for example in examples]} if is_known else {}
        entries.append(summary(edit | checksums))
    history = History(
        ids=[id for level in fitted.ids for id in level],
        names={id: checksum(name) for id, name in fitted.names.items()},
        next_child=dict(fitted.next_child),
        entries=entries,
        stamps=_stamps(fitted, curation),
        old_pages={},
        replaced_pages={},
    )
    # Only the states up to the first edit of this version can have had an older page.
    lineage = Lineage({**history, "names": fitted.names}, 0)  # type: ignore[typeddict-item]
    for position in range(len(entries) - len(curation.earlier_stamps) + 1):
        if position:
            lineage.record(curation.log[position - 1])
        if stamp := history["stamps"][position]:
            names = {
                id: lineage.names.get(lineage.key(id)) for id in sorted(lineage.ids.values(), key=id_numbers)
            }
            history["old_pages"][fingerprint(stamp, names)] = position
    return history


def _stamps(fitted: Hierarchy, curation: Curation) -> list[str | None]:
    """Return the stamp at each position. Those that were not stored are worked out from both ends."""
    stored = [*curation.earlier_stamps, curation.hierarchy.stamp]
    old = curation.log[: len(curation.log) - len(curation.earlier_stamps)]
    keeps = [not (edit["ids"] or edit["added"] or "examples" in edit) for edit in old]
    stamps: list[str | None] = [fitted.stamp]
    for edit, is_kept in zip(old, keeps, strict=True):
        can_compute = stamps[-1] and edit["action"] in _REARRANGING
        stamps.append(
            stamps[-1] if is_kept else make_stamp(stamps[-1], edit, [], []) if can_compute else None
        )
    stamps[-1] = stored[0]
    for position in reversed(range(len(old))):
        if keeps[position] and not stamps[position]:
            stamps[position] = stamps[position + 1]
    return [*stamps, *stored[1:]]
