"""The documents that a user has filed by hand, which a model knows by their hashes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from sklearn.utils import murmurhash3_32

from hitopic._clusters.counts import LeafWordCounts
from hitopic._clusters.samples import NO_LEAF
from hitopic._compute.sparse import row_of_each

# Values are rounded to this many steps per unit of their logarithm, so float32 and float64 hash alike.
_STEPS = 64


@dataclass(frozen=True)
class Pins:
    """The examples of one `refile` or `add`.

    Attributes
    ----------
    keys : ndarray of uint64
        Their `row_keys`, sorted.
    parts : ndarray of int
        The part that each belongs to, counted from the first part of the edit.
    leads : ndarray
        For each of those parts, the score by which it must beat the best rival to take another document.
        With infinity, no document follows the examples.
    is_refile : bool
        Whether the parts joined leaves that existed before.
    moved : LeafWordCounts or None
        What the documents that moved add to the counts of every part, or take from them.
    """

    keys: np.ndarray
    parts: np.ndarray
    leads: np.ndarray
    is_refile: bool
    moved: LeafWordCounts | None

    def find(self, keys: np.ndarray) -> np.ndarray:
        """Return the part of each row with these keys, or `NO_LEAF` if it is not an example."""
        at = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        return np.where(self.keys[at] == keys, self.parts[at], NO_LEAF)


def row_keys(block: sp.csr_array) -> np.ndarray:
    """Return a 64-bit hash of each row's words and their proportions."""
    logs, starts = np.log(block.data), block.indptr[:-1]
    levels = np.rint(_STEPS * (logs - logs[starts[row_of_each(block)]])).astype(np.int32)
    high, low = (
        murmurhash3_32(murmurhash3_32(block.indices.astype(np.int32), seed) + levels, seed, positive=True)
        for seed in (1, 2)
    )
    sums = np.cumsum(high.astype(np.uint64) << np.uint64(32) | low)
    return np.diff(np.append(np.uint64(0), sums)[block.indptr])
