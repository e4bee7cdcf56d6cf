"""The highest scores of each row."""

from __future__ import annotations

import numpy as np


def top_columns(scores: np.ndarray, n: int) -> np.ndarray:
    """Return the columns of each row's `n` highest scores, best first; a tie goes to the lower column."""
    n = min(n, scores.shape[1])
    best = np.empty((len(scores), n), dtype=np.intp)
    for row, values in zip(best, scores, strict=True):
        candidates = np.flatnonzero(values >= np.partition(values, -n)[-n])
        row[:] = candidates[np.argsort(-values[candidates], kind="stable")[:n]]
    return best
