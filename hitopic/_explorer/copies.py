"""The documents that a model cannot tell apart, and that a refiling therefore moves together.

Those are equal texts, and texts with the same counts of known words, such as "Love it!" and "I love it".
Only the model knows the second kind, so `document_table` lists them in its table's `attrs`. A table that
has lost that entry still works; `edit.apply` then warns if more rows move than the page showed.
"""

from __future__ import annotations

import hashlib
import json
from collections import Counter
from collections.abc import Sequence

import numpy as np

ATTRIBUTE = "hitopic_copies"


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


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).hexdigest()
