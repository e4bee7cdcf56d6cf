"""The documents that a model cannot tell apart, and that a refiling therefore moves together.

Those are equal texts, and texts with the same counts of known words, such as "Love it!" and "I love it".
Only the model knows the second kind, so `document_table` lists them in its table's `attrs`. A table that
has lost that entry still works; `edit.apply` then warns if more rows move than the page showed.

A second entry says whether the model can get new leaves, and which documents a query would leave in place.
"""

from __future__ import annotations

import hashlib
import json
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

ATTRIBUTE, EDITING = "hitopic_copies", "hitopic_editing"


def list_copies(texts: Sequence[str], keys: np.ndarray) -> str:
    """Return the sets of different texts that have one key, as digests in JSON."""
    _, groups, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    found: dict[int, set[str]] = {}
    for row in np.flatnonzero(sizes[groups] > 1).tolist():
        found.setdefault(groups[row], set()).add(texts[row])
    # pandas copies `attrs` in every operation, which costs nothing for one string.
    return json.dumps([sorted(map(_digest, own)) for own in found.values() if len(own) > 1])


def number_copies(texts: Sequence[str], listed: str) -> np.ndarray:
    """Return a number from 1 up that each row shares with its copies, or 0 for a row that has none."""
    first = {digest: own[0] for own in json.loads(listed) for digest in own}
    names = [first.get(digest, digest) for digest in map(_digest, texts)]
    repeated = (name for name, n_rows in Counter(names).items() if n_rows > 1)
    numbers = {name: number for number, name in enumerate(repeated, 1)}
    return np.array([numbers.get(name, 0) for name in names])


def describe_editing(
    pinned: Sequence[str], learns_leaves: bool, queries: list[tuple[str, str]] | None
) -> str:
    """Return the second entry. `pinned` has the texts that the user filed by hand.

    `queries` has each query with the id of its leaf. It is None if the model can have no query.
    """
    return json.dumps([sorted(set(map(_digest, pinned))), learns_leaves, queries])


def editing_data(texts: Sequence[str], ids: Sequence[str], described: str | None) -> dict[str, Any]:
    """Return that entry for a page with these texts and topics. Without it, `pinned` is None."""
    digests, can_add, queries = json.loads(described or "[[], true, []]")
    known = set(digests)
    pinned = [row for row, text in enumerate(texts) if known and _digest(text) in known]
    return {
        "pinned": pinned if described else None,
        "canAdd": can_add,
        "canQuery": can_add and queries is not None,
        "queries": [{"key": ids.index(id), "query": query} for id, query in queries or () if id in ids],
    }


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).hexdigest()
