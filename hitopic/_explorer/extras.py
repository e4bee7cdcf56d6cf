"""What the command knows about a report, beyond the tree and the table of texts."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hitopic.tree._topic import Topic

# A change is listed if its q-value is below this.
_LEVEL = 0.05


@dataclass(frozen=True)
class Extras:
    """Topics are given by their ids.

    Attributes
    ----------
    shown : sequence of str
        Columns of the table that are shown, searched and downloaded, but make no filter or chart.
    is_new : array-like of bool, or None
        For each row of the table, whether an update has brought it. The page calls those rows `new_name`.
    new_topics : sequence of str
        The leaves that the update has added.
    changes : DataFrame or None
        The result of `topic_changes` for `is_new`, at one level or several.
    accuracy : mapping
        The cross-validated precision and recall of a code's topic, and its number of coded texts.
    corrected : mapping
        The share of a code's topic and the ends of its interval, as corrected by `n_checked` texts.
    checked_in : str
        The file that those shares are of, unless they are of all rows.
    """

    shown: Sequence[str] = ()
    is_new: Any = None
    new_name: str = "the update"
    new_topics: Sequence[str] = ()
    changes: Any = None
    accuracy: Mapping[str, Sequence[float]] = field(default_factory=dict)
    corrected: Mapping[str, Sequence[float]] = field(default_factory=dict)
    n_checked: int = 0
    checked_in: str = ""


def extras_data(extras: Extras, topics: Sequence[Topic], rows: np.ndarray, n_rows: int) -> dict[str, Any]:
    """Return the extras in JSON types, for a page that has these `rows` of a table of `n_rows`."""
    keys = {topic.id: key for key, topic in enumerate(topics)}
    is_new = np.zeros(n_rows, dtype=bool) if extras.is_new is None else np.asarray(extras.is_new, dtype=bool)
    if is_new.shape != (n_rows,):
        raise ValueError(f"is_new has the shape {is_new.shape}, but documents has {n_rows} rows.")
    codes = [
        {
            "key": key,
            "accuracy": _known(extras.accuracy.get(id)),
            "corrected": _known(extras.corrected.get(id)),
        }
        for id, key in keys.items()
        if id in extras.accuracy or id in extras.corrected
    ]
    return {
        "isNew": is_new[rows].astype(int).tolist() if 0 < is_new.sum() < n_rows else None,
        "newName": extras.new_name,
        "newTopics": [keys[id] for id in extras.new_topics if id in keys],
        "changes": {} if extras.changes is None else _changes(extras.changes, keys),
        "codes": codes,
        "nChecked": int(extras.n_checked),
        "checkedIn": extras.checked_in,
    }


def _changes(table: Any, keys: Mapping[str, int]) -> dict[int, dict[str, Any]]:
    rows = (table if "topic" in table else table.reset_index()).itertuples()
    return {
        keys[row.topic]: {
            "shares": [row.share_old, row.share_new],
            "isClear": bool(row.q_value < _LEVEL),
            "words": list(row.words),
        }
        for row in rows
        if row.topic in keys
    }


def _known(numbers: Sequence[float] | None) -> list[float | None] | None:
    return None if numbers is None else [float(each) if math.isfinite(each) else None for each in numbers]
