"""The two hashes by which a model knows a row of counts again. Stored models hold both."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils import murmurhash3_32

from hitopic._compute.sparse import row_blocks, row_of_each

# Values are rounded to this many steps per unit of their logarithm, so float32 and float64 hash alike.
_STEPS = 64


def row_hashes(block: sp.csr_array) -> np.ndarray:
    """Return a 32-bit hash of each row's set of words, which no weighting of the words changes."""
    keys = murmurhash3_32(block.indices.astype(np.int32), positive=True)
    return np.diff(np.append(np.uint32(0), np.cumsum(keys, dtype=np.uint32))[block.indptr])


def row_keys(block: sp.csr_array) -> np.ndarray:
    """Return a 64-bit hash of each row's words and proportions. The scorer treats equal ones alike."""
    logs, starts = np.log(block.data), block.indptr[:-1]
    levels = np.rint(_STEPS * (logs - logs[starts[row_of_each(block)]])).astype(np.int32)
    high, low = (
        murmurhash3_32(murmurhash3_32(block.indices.astype(np.int32), seed) + levels, seed, positive=True)
        for seed in (1, 2)
    )
    sums = np.cumsum(high.astype(np.uint64) << np.uint64(32) | low)
    return np.diff(np.append(np.uint64(0), sums)[block.indptr])


def all_keys(X: Any) -> np.ndarray:
    """Return the `row_keys` of a whole matrix, which is read in blocks."""
    return np.concatenate(
        [np.zeros(0, np.uint64), *(row_keys(rows) for _, rows in row_blocks(X, large=True))]
    )
