"""A topic in JSON types."""

from __future__ import annotations

import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

from hitopic._storage import migrations
from hitopic._topics.topic import Document, Topic, next_child, set_origin, with_name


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
            {"row": int(d.row), "weight": float(d.weight), "text": d.text} for d in topic.documents
        ],
        # Two lists, because the keys of a JSON object would turn years into strings.
        "profiles": {
            mode: {"labels": list(map(_json_label, profile)), "weights": list(map(float, profile.values()))}
            for mode, profile in topic.profiles.items()
        },
        "stamp": topic._stamp,
        "next_child": next_child(topic),
    }


def _json_label(label: Any) -> str | int | float | None:
    """Keep a number a number; a date, a period or any other label becomes its text."""
    if label is None or isinstance(label, bool):
        return label
    if isinstance(label, Integral):
        return int(label)
    return float(label) if isinstance(label, Real) and math.isfinite(label) else str(label)


def _finite(number: Any) -> float:
    if not math.isfinite(float(number)):
        raise ValueError(f"a size or weight is {number!r}")
    return float(number)


def from_record(stored: Mapping[str, Any], version: int) -> Topic:
    record = migrations.upgrade("Topic", {**stored, migrations.VERSION_KEY: version})
    words = [(str(w), _finite(p)) for w, p in zip(record["words"], record["weights"], strict=True)]
    topic = Topic(
        id=record["id"],
        label=str(record["label"]),
        level=int(record["level"]),
        index=int(record["index"]),
        words=tuple(word for word, _ in words),
        weights=tuple(weight for _, weight in words),
        size=_finite(record["size"]),
        anchors=tuple(map(str, record["anchors"])),
        documents=tuple(
            Document(int(d["row"]), _finite(d["weight"]), d["text"]) for d in record["documents"]
        ),
        profiles={
            mode: dict(zip(profile["labels"], map(_finite, profile["weights"]), strict=True))
            for mode, profile in record["profiles"].items()
        },
    )
    set_origin(topic, record.get("stamp"), int(record.get("next_child", 0)))
    # The file shows a name twice, and either may have been edited.
    return with_name(topic, topic.name or record["name"])
