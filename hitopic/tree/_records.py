"""A topic in JSON types. People edit these by hand, so each field is honoured or refused by name."""

from __future__ import annotations

import json
import math
import zlib
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any, get_args, get_origin, get_type_hints

import cattrs

from hitopic._hierarchy import id_numbers, parent_id
from hitopic._storage import migrations
from hitopic.tree._topic import Document, Topic, next_child, set_origin, with_name

# The fields of a record that are read as `Topic` declares them.
_TYPES = get_type_hints(Topic)
_PLAIN_FIELDS = ("words", "weights", "level", "index", "size", "anchors", "documents", "profiles")


def to_record(topic: Topic) -> dict[str, Any]:
    return {
        "id": topic.id,
        "label": topic.label,
        "name": topic.name,
        "level": int(topic.level),
        "index": int(topic.index),
        "parent": topic.parent.id if topic.parent else None,
        "size": float(topic.size),
        "words": list(topic.words),
        "weights": [float(weight) for weight in topic.weights],
        "anchors": list(topic.anchors),
        "documents": [
            {
                "row_label": _json_label(d.row_label),
                "row": int(d.row),
                "weight": float(d.weight),
                "text": d.text,
            }
            for d in topic.documents
        ],
        "profiles": {mode: labeled_record(profile) for mode, profile in topic.profiles.items()},
        "rates": {mode: labeled_record(rates) for mode, rates in topic.rates.items()},
        "stamp": topic._stamp,
        "next_child": next_child(topic),
        # A name stands twice in the file. These tell which of the two was edited.
        "checksums": {"label": _checksum(topic.label), "name": _checksum(topic.name)},
    }


def labeled_record(weights: Mapping[Any, float]) -> dict[str, list[Any]]:
    """Return two lists, because the keys of a JSON object would turn years into strings."""
    return {"labels": list(map(_json_label, weights)), "weights": list(map(float, weights.values()))}


def from_labeled_record(record: Any) -> dict[Any, float]:
    labels, weights = _field(record, "labels", tuple[Any, ...]), _field(record, "weights", tuple[float, ...])
    _check_lengths("labels", labels, weights)
    # Labels that were edited to be equal are pooled, as a model pools them.
    pooled: dict[Any, float] = {}
    for label, weight in zip(labels, weights, strict=True):
        pooled[label] = pooled.get(label, 0.0) + weight
    return pooled


def from_records(records: Any, version: int) -> list[Topic]:
    """Return the unlinked topics of a tree's records."""
    if not isinstance(records, list | tuple):
        raise ValueError(f"its field 'topics' must be a list; got {records!r:.60}")
    topics = []
    for position, record in enumerate(records, 1):
        if not isinstance(record, Mapping) or "id" not in record:
            raise ValueError(f"entry {position} of 'topics' has no field 'id'")
        try:
            topics.append(_from_record(record, version))
        except ValueError as error:
            raise ValueError(f"in topic {record['id']!r}, {error}") from error
    top = min((topic.level for topic in topics), default=0)
    for topic, record in zip(topics, records, strict=True):
        _check_parent(topic, record, is_top=topic.level == top)
    return topics


def _from_record(stored: Mapping[str, Any], version: int) -> Topic:
    fields = {name: _field(stored, name, _TYPES[name]) for name in _PLAIN_FIELDS}
    record = migrations.upgrade("Topic", {**stored, migrations.VERSION_KEY: version})
    record = {"stamp": None, "next_child": 0, "rates": {}, **record}
    topic = Topic(id=record["id"], label="", rates=_field(record, "rates", _TYPES["rates"]), **fields)
    _check_rates(topic, record["rates"])
    _check_lengths("words", topic.words, topic.weights)
    if topic.level != (depth := len(id_numbers(topic.id)) - 1):
        raise ValueError(f"the field 'level' is {topic.level}, but that id is at level {depth}")
    set_origin(topic, _field(record, "stamp", str | None), _field(record, "next_child", int))
    return with_name(topic, _name(record, default=topic.label))


def _name(record: Mapping[str, Any], default: str) -> str | None:
    """Return the name that the edited one of `label` and `name` gives. `default` is the first words."""
    label, name = (_field(record, field, str | None) or None for field in ("label", "name"))
    if label == name:
        return name
    said = {"label": None if label == default else label, "name": name}
    if isinstance(checksums := record.get("checksums"), Mapping):
        edited = {said[field] for field in said if checksums.get(field) != _checksum(record[field])}
    else:
        edited = {value for value in said.values() if value is not None}
    if len(edited) > 1:
        raise ValueError(
            f"the field 'label' is {record['label']!r} but the field 'name' is {record['name']!r}. "
            "Edit only one of them, or make them equal."
        )
    return edited.pop() if edited else name


def _check_rates(topic: Topic, stored: Mapping[str, Any]) -> None:
    """Rates cannot be pooled as profiles are, and each belongs to a label of the profile."""
    for mode, rates in topic.rates.items():
        if (
            len(rates) < len(stored[mode]["labels"])
            or not rates.keys() <= topic.profiles.get(mode, {}).keys()
        ):
            raise ValueError(
                f"the labels of {mode!r} in the field 'rates' repeat, or are not those in 'profiles'. Edit "
                "them alike, or delete 'rates' from every topic, and they are worked out from 'profiles'."
            )


def _check_parent(topic: Topic, record: Mapping[str, Any], *, is_top: bool) -> None:
    expected = parent_id(topic.id) or None
    parent = record.get("parent", expected) or None
    if parent != expected and not (is_top and parent is None):
        raise ValueError(
            f"in topic {topic.id!r}, the field 'parent' is {parent!r}, but that id has "
            f"{f'the parent {expected!r}' if expected else 'no parent'}. To move a topic, use "
            "hitopic.edit.move on the model."
        )


def _field(record: Any, name: str, kind: Any) -> Any:
    if not isinstance(record, Mapping) or name not in record:
        raise ValueError(f"the field {name!r} is missing")
    try:
        return _converter.structure(record[name], kind)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"the field {name!r} is wrong: {error}") from error


def _check_lengths(name: str, items: tuple[Any, ...], weights: tuple[float, ...]) -> None:
    if len(items) != len(weights):
        raise ValueError(
            f"the field {name!r} has {len(items)} entries but 'weights' has {len(weights)}. "
            "Add or delete an entry in both."
        )


def _tuple(values: Any, kind: Any) -> tuple[Any, ...]:
    """Left to itself, cattrs would read a text as a list of letters."""
    if not isinstance(values, list | tuple):
        raise ValueError(f"{values!r:.60} is not a list")
    return tuple(_converter.structure(value, get_args(kind)[0]) for value in values)


def _text(value: Any, _: type) -> str:
    """A number serves too, since a year is easily typed without quotes."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise ValueError(f"{value!r:.60} is not a text")
    return str(value)


def _number(value: Any, kind: type) -> Any:
    if value is None or isinstance(value, bool) or not 0 <= float(value) < math.inf:
        raise ValueError(f"{value!r:.60} is not a number of 0 or more")
    if kind(float(value)) != float(value):
        raise ValueError(f"{value!r:.60} is not a whole number")
    return kind(float(value))


def _document(record: Any, _: type) -> Document:
    return Document(
        _field(record, "row", int),
        _field(record, "weight", float),
        _field(record, "text", str | None),
        row_label=record.get("row_label"),
    )


def _profiles(record: Any, _: type) -> dict[str, dict[Any, float]]:
    return {mode: _field(record, mode, dict[Any, float]) for mode in dict(record)}


def _json_label(label: Any) -> str | int | float | None:
    """Keep a number a number; a date, a period or any other label becomes its text."""
    if label is None or isinstance(label, bool):
        return label
    if isinstance(label, Integral):
        return int(label)
    return float(label) if isinstance(label, Real) and math.isfinite(label) else str(label)


def _checksum(text: Any) -> int:
    return zlib.crc32(json.dumps(text).encode())


_converter = cattrs.Converter(detailed_validation=False)
_converter.register_structure_hook_func(lambda kind: get_origin(kind) is tuple, _tuple)
_converter.register_structure_hook_func(lambda kind: kind == _TYPES["profiles"], _profiles)
_converter.register_structure_hook_func(
    lambda kind: kind == dict[Any, float], lambda record, _: from_labeled_record(record)
)
for _kind, _hook in {str: _text, int: _number, float: _number, Document: _document}.items():
    _converter.register_structure_hook(_kind, _hook)
