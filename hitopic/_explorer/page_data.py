"""All that the explorer shows, in JSON types. The page calls a topic's position in `topics` its key."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from hitopic._explorer.gaps import with_gaps
from hitopic._explorer.metadata import group_label
from hitopic._explorer.shares import Shares
from hitopic._hierarchy import id_numbers, root_number
from hitopic._inputs.order import is_series
from hitopic._inputs.texts import encodable
from hitopic._text import query
from hitopic.tree import _search as search
from hitopic.tree._history import fingerprint
from hitopic.tree._origin import Origin
from hitopic.tree._rates import FEWEST_COUNTED, mode_table, volumes_of
from hitopic.tree._topic import Topic, ancestor_at, next_child, with_name
from hitopic.tree._word_index import WordIndex

# Whole articles under every topic would make a page of many megabytes. At this length, five documents
# for each of 168 topics take 1 MB in any script.
_EXCERPT_BYTES = 1200
# Under `ByPassage` a parent has the anchors of all its leaves, which can be thousands.
_MOST_ANCHORS = 30
# The page rounds numbers to three digits. With so many more, rounding them here too changes none.
_DIGITS = 10


def page_data(topics: Sequence[Topic], origin: Origin | None, shares: Sequence[Shares]) -> dict[str, Any]:
    """Return the data of the page for a tree's topics, depth first."""
    keys = {topic.id: key for key, topic in enumerate(topics)}
    stamps = {topic._stamp for topic in topics}
    stamp = stamps.pop() if len(stamps) == 1 else None
    hidden = _leaves_below(topics, origin)
    texts: dict[str, int] = {}
    records = [_record(topic, keys, texts, origin) for topic in topics]
    by_passage = bool(origin and origin.by_passage)
    # The sizes of a model's levels need not add up. The page sums the leaves, also those below a cut.
    for topic, record in zip(topics, records, strict=True):
        if origin and not by_passage and topic.id in hidden and topic.id not in origin.leaves:
            record["size"] = sum(origin.leaves[leaf] for leaf in hidden[topic.id])
    tables = search.make_tables(topics, origin) + [_group_table(table, topics) for table in shares]
    model_names = origin.names if origin else {}
    return {
        "model": stamp,
        # The browser keeps edits under this, so they return only to a tree on which they mean the same.
        "fingerprint": fingerprint(stamp, {t.id: t.name if stamp else t.label for t in topics}),
        "canRestructure": _has_whole_branches(topics, origin, hidden),
        "byPassage": by_passage,
        "part": _part(topics, origin),
        "nextRoot": _next_root(topics, origin),
        "names": model_names if origin else None,
        "relabelled": {t.id: t.name for t in topics if t.name != model_names.get(t.id)},
        "topics": records,
        "texts": list(texts),
        "charts": _mode_charts(topics, origin) + [_chart("share", table, topics) for table in shares],
        "fewestDocuments": FEWEST_COUNTED,
        "search": {
            "points": search.POINTS,
            "separators": search.SEPARATORS,
            "unspaced": query.UNSPACED,
            "patterns": query.PATTERNS,
            "smallWords": search.SMALL_WORDS,
            "hasVocabulary": origin is not None,
            "tables": [_table(table, keys) for table in tables],
        },
    }


def _record(
    topic: Topic, keys: Mapping[str, int], texts: dict[str, int], origin: Origin | None
) -> dict[str, Any]:
    """Describe a topic, and add its documents to `texts`: a parent and its child often share them."""
    slices, noun = origin.slices if origin else {}, "Slice" if topic.profiles else "Row"
    return {
        "id": topic.id,
        "root": root_number(topic.id),
        "parent": keys[topic.parent.id] if topic.parent else None,
        "level": int(topic.level),
        "nextChild": next_child(topic),
        "name": topic.name,
        # A name from `relabel` is the user's own.
        "hasAutomaticName": bool(
            origin and topic.id in origin.automatically_named and topic.name == origin.names.get(topic.id)
        ),
        "defaultLabel": with_name(topic, None).label,
        "size": float(topic.size),
        "words": list(topic.words),
        "anchors": list(topic.anchors[: _MOST_ANCHORS if topic.children else None]),
        "documents": [
            {
                "title": slices.get(best.row, f"{noun} {best.row_label}"),
                "weight": _rounded([best.weight])[0],
                "text": None if best.text is None else texts.setdefault(_excerpt(best.text), len(texts)),
            }
            for best in topic.documents
        ],
    }


def _part(topics: Sequence[Topic], origin: Origin | None) -> list[Any]:
    """Tell a subtree or a cut from the whole tree. Edits follow only to pages of the same part."""
    ids, leaves = {topic.id for topic in topics}, origin.leaves if origin else {}
    bottom = max(topic.level for topic in topics)
    is_whole = all(ancestor_at(leaf, bottom) in ids for leaf in leaves)
    return [None if is_whole else topics[0].id, None if ids & leaves.keys() else bottom]


def _next_root(topics: Sequence[Topic], origin: Origin | None) -> int | None:
    """Return the number that a new root would get, or None if the page cannot make or show one."""
    roots = {root_number(topic.id) for topic in topics}
    if topics[0].level or (origin and roots != set(map(root_number, origin.leaves))):
        return None
    return origin.next_root if origin else max(roots) + 1


def _leaves_below(topics: Sequence[Topic], origin: Origin | None) -> dict[str, list[str]]:
    """Sort the model's leaves under the ids of the tree's last level."""
    bottom = max(topic.level for topic in topics)
    below: dict[str, list[str]] = {}
    for leaf in origin.leaves if origin else ():
        below.setdefault(ancestor_at(leaf, bottom), []).append(leaf)
    return below


def _has_whole_branches(topics: Sequence[Topic], origin: Origin | None, last_level: Iterable[str]) -> bool:
    """Whether each parent has all its children, as after `cut` and `subtree`.

    If some were taken out by hand, the page cannot know when an edit leaves a parent empty.
    """
    leaves = {topic.id for topic in topics if not topic.children}
    if origin is None:
        return len({len(id_numbers(id)) for id in leaves}) == 1
    tops = {topic.id for topic in topics if topic.parent is None}
    return leaves == {id for id in last_level if ancestor_at(id, topics[0].level) in tops}


def _mode_charts(topics: Sequence[Topic], origin: Origin | None) -> list[dict[str, Any]]:
    """Chart the rates over each mode of a tensor. A tree that has no rates shows its profiles."""
    charts, volumes = [], volumes_of(topics, origin)
    for mode in dict.fromkeys(mode for topic in topics for mode in topic.profiles):
        labels, values, amounts = mode_table(topics, mode, volumes.get(mode))
        if not labels:
            continue
        rows = {t.id: row[None] for t, row in zip(topics, values, strict=True) if mode in t.profiles}
        chart = _chart("rate" if mode in volumes else "profile", Shares(mode, labels, rows), topics)
        if mode in volumes:
            by_label = dict(zip(map(group_label, labels), _rounded(amounts), strict=True))
            chart["volumes"] = [by_label.get(label) for label in chart["labels"]]
            chart |= {"unit": volumes[mode].unit, "leastReliable": volumes[mode].least_reliable}
        # The positions of an array are drawn in order, but they need not be time.
        charts.append(chart | {"isUnlabeled": labels == list(range(len(labels)))})
    return charts


def _chart(kind: str, table: Shares, topics: Sequence[Topic]) -> dict[str, Any]:
    """`rows[key]` is None, or holds a topic's values and then any bounds and counts, as `Shares` does."""
    given = {group_label(group): at for at, group in enumerate(table.groups)}
    labels = with_gaps(list(given))
    places = [given.get(label, -1) for label in labels]
    padded = {id: np.pad(row, ((0, 0), (0, 1)), constant_values=np.nan) for id, row in table.rows.items()}
    return {
        "kind": kind,
        "title": table.title,
        "labels": labels,
        # Two columns show no trend.
        "isTime": len(labels) > 2 and is_series(labels),
        "rows": [list(map(_rounded, padded[t.id][:, places])) if t.id in padded else None for t in topics],
    }


def _group_table(shares: Shares, topics: Sequence[Topic]) -> search.Table:
    """Let the name of a group find the topics that it favours."""
    finest = max(len(id_numbers(id)) for id in shares.rows)
    ids = [id for id in shares.rows if len(id_numbers(id)) == finest]
    mass = np.nan_to_num([shares.rows[id][0] for id in ids])
    return search.index_table(shares.title, WordIndex.of(list(map(str, shares.groups)), ids, mass), topics)


def _table(table: search.Table, keys: Mapping[str, int]) -> dict[str, Any]:
    """Flatten the points of each word to [key, points, key, points, ...], which is the shortest."""
    words = {
        word: [number for id, amount in points.items() for number in (keys[id], amount)]
        for word, points in table.keys.items()
    }
    return {"title": table.title, "isShort": table.is_short, "words": words}


def _rounded(numbers: Iterable[float]) -> list[float | None]:
    return [float(f"{number:.{_DIGITS}g}") if math.isfinite(number) else None for number in numbers]


def _excerpt(text: str) -> str:
    encoded = encodable(text).encode()
    if len(encoded) <= _EXCERPT_BYTES:
        return text
    # The last word may be cut, so it goes. Text without spaces has no such word.
    return re.sub(r"\s+\S{0,40}$", "", encoded[:_EXCERPT_BYTES].decode(errors="ignore")) + " …"
