"""The passages of a table from `ByPassage`: how the table carries them, and how the page holds them.

The table has one row for each text, and lists the topics that it mentions. Where it mentions them is in the
table's `attrs`, and is found again by the text, so the user may filter and sort the rows.
"""

from __future__ import annotations

import re
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from hitopic._compute.sparse import row_of_each
from hitopic._explorer.shares import topic_id
from hitopic._inputs.columns import is_missing
from hitopic._text.passages import Passages

ATTRIBUTE = "hitopic_passages"
NO_TOPIC = -1
_TWO_UNITS = re.compile("[\U00010000-\U0010ffff]")


@dataclass(frozen=True)
class Found:
    """What a model found in each passage. Leaves are positions in `ids`, or `NO_TOPIC`.

    Attributes
    ----------
    rows : dict
        The position of each text, by that text and the ids of the leaves that it mentions.
    keys : ndarray
        Passages that the model cannot tell apart have equal keys.
    held : CSR matrix of shape (n_passages, n_anchors)
    anchors : list of tuple
        The word of each anchor, its leaf, and a search that finds its forms. A further code that a
        passage carries counts as an anchor does, and has no word.
    """

    rows: dict[tuple[str, frozenset[str]], int]
    ids: Sequence[str]
    passages: Passages
    leaves: np.ndarray
    strengths: np.ndarray
    keys: np.ndarray
    is_readable: np.ndarray
    is_pinned: np.ndarray
    held: sp.csr_array
    anchors: list[tuple[str, int, str]]


class Carrier(str):
    """An entry of `attrs` that keeps `found` in memory only.

    pandas writes `attrs` into files, and a file of a few rows must not give away the words of all others.
    """

    found: Found

    @classmethod
    def of(cls, found: Found) -> Carrier:
        carrier = cls(uuid.uuid4().hex)
        carrier.found = found
        return carrier

    def __deepcopy__(self, memo: Any) -> Carrier:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)


def read_mentions(name: str, cells: Sequence[Any]) -> list[frozenset[str]]:
    """Read a column of lists of ids. A CSV file or a spreadsheet turns each list into a text."""

    def read(cell: Any) -> frozenset[str]:
        if isinstance(cell, str):
            return frozenset(re.findall(r"\d+(?:\.\d+)*", cell))
        if np.iterable(cell):
            return frozenset(id if isinstance(id, str) else topic_id(name, id) for id in cell)
        return frozenset(() if is_missing(cell) else [topic_id(name, cell)])

    return list(map(read, cells))


def locate(entry: Any, texts: Sequence[str], mentioned: Sequence[frozenset[str]]) -> np.ndarray | None:
    """Return the position of each row among the texts of a `Carrier`, or None if it lacks any."""
    if not isinstance(entry, Carrier):
        return None
    sources = np.array([entry.found.rows.get(row, -1) for row in zip(texts, mentioned, strict=True)])
    return sources if (sources >= 0).all() else None


def topics_only(keys: Sequence[Sequence[int]]) -> dict[str, Any]:
    """Return the page's passages for rows of which it knows only the topics' `keys`: one for each mention."""
    flat = [key for own in keys for key in sorted(set(own))]
    counts, zeros = [len(set(own)) for own in keys], [0] * len(flat)
    passages = {"counts": counts, "nHeld": zeros, "held": [], "anchors": [], "starts": []}
    return {"keys": flat, "copies": zeros, "strengths": [], "unreadable": [], "passages": passages}


def passages_data(
    found: Found,
    sources: np.ndarray,
    rows: np.ndarray,
    texts: Sequence[str],
    key_of_leaf: np.ndarray,
    public: Sequence[Sequence[str]],
) -> tuple[dict[str, Any], list[str]]:
    """Return the page's passages for these `rows` of the table, and the strings of those that can be read.

    The page holds `texts`, which are those of the first rows. `public` has the anchors that the tree shows
    for each key.
    """
    first = np.searchsorted(found.passages.rows, np.arange(found.passages.n_texts + 1))
    sizes = np.diff(first)[sources]
    row = np.repeat(np.arange(len(rows)), sizes[rows])
    at = first[sources[rows]][row] + np.arange(len(row)) - (np.cumsum(sizes[rows]) - sizes[rows])[row]
    shown, keys = at[row < len(texts)], key_of_leaf[found.leaves[at]]
    # A refiling moves the copies of a passage that can be read.
    _, same, n_same = np.unique(found.keys[at], return_inverse=True, return_counts=True)
    is_copy = (n_same[same] > 1) & np.isin(same, same[: len(shown)]) & found.is_readable[at]
    copies = np.where(is_copy, same + 1, 0)
    anchor_keys = key_of_leaf[[leaf for _, leaf, _ in found.anchors]]
    held, hidden = found.held[shown], found.held[at[len(shown) :]]
    # The anchors of a text would give away much of it, so the other rows keep only the topics of theirs.
    holder, mentioned = len(shown) + row_of_each(hidden), anchor_keys[hidden.indices]
    # A passage's own code goes when it is refiled, so that needs no entry beside the passage's.
    has_word = np.array([bool(word) for word, _, _ in found.anchors], dtype=bool)[hidden.indices]
    by_anchor = np.array([row[holder], mentioned, 0 * holder])[:, has_word | (mentioned != keys[holder])]
    entries = np.array([row, keys, copies])
    others = np.hstack([entries[:, len(shown) :], by_anchor])
    entries = np.hstack([entries[:, : len(shown)], _distinct(others)])
    is_held = np.bincount(held.indices, minlength=len(anchor_keys)) > 0
    anchors = [
        {"key": key}
        | ({"word": word, "query": query} if word and key >= 0 and (seen or word in public[key]) else {})
        for (word, _, query), key, seen in zip(found.anchors, anchor_keys.tolist(), is_held, strict=True)
    ]
    starts, ends = _in_utf16(
        texts, row[: len(shown)], found.passages.starts[shown], found.passages.ends[shown]
    )
    return {
        "keys": entries[1].tolist(),
        "copies": np.unique(np.append(0, entries[2]), return_inverse=True)[1][1:].tolist(),
        "strengths": np.rint(1000 * found.strengths[shown]).astype(int).tolist(),
        "unreadable": np.flatnonzero(~found.is_readable[shown]).tolist(),
        "pinned": np.flatnonzero(found.is_pinned[shown]).tolist(),
        "passages": {
            "counts": np.bincount(entries[0], minlength=len(rows)).tolist(),
            "positions": (np.cumsum(sizes) - sizes)[rows[: len(texts)]].tolist(),
            "starts": starts.tolist(),
            "lengths": (ends - starts).tolist(),
            "nHeld": np.pad(np.diff(held.indptr), (0, entries.shape[1] - len(shown))).tolist(),
            "held": held.indices.tolist(),
            "anchors": anchors,
        },
    }, found.passages.take(shown).texts


def _distinct(entries: np.ndarray) -> np.ndarray:
    """Sort columns of a row, a key and a set of copies, and keep one of each. Copies are all counted."""
    entries = entries[:, np.lexsort(entries[::-1])]
    is_first = np.diff(entries, prepend=-1).any(axis=0)
    return entries[:, (entries[2] > 0) | (is_first & (entries[1] != NO_TOPIC))]


def _in_utf16(texts: Sequence[str], rows: np.ndarray, *offsets: np.ndarray) -> np.ndarray:
    """Return the offsets as JavaScript counts them, for which an emoji is two characters."""
    counted, first = np.array(offsets), np.searchsorted(rows, np.arange(len(texts) + 1))
    for row, text in enumerate(texts):
        if not text.isascii() and (wide := [match.start() for match in _TWO_UNITS.finditer(text)]):
            own = counted[:, first[row] : first[row + 1]]
            own += np.searchsorted(wide, own)
    return counted
