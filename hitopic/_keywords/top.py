"""The highest scores of each row, and lists of keywords with their scores."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np


def top_columns(scores: np.ndarray, n: int) -> np.ndarray:
    """Return the columns of each row's `n` highest scores, best first; a tie goes to the lower column."""
    n = min(n, scores.shape[1])
    best = np.empty((len(scores), n), dtype=np.intp)
    for row, values in zip(best, scores, strict=True):
        candidates = np.flatnonzero(values >= np.partition(values, -n)[-n])
        row[:] = candidates[np.argsort(-values[candidates], kind="stable")[:n]]
    return best


class Keywords(NamedTuple):
    """The word columns and the weights of each topic's keywords. Both are topics x words."""

    columns: np.ndarray
    weights: np.ndarray

    @classmethod
    def best(cls, scores: np.ndarray, n: int) -> Keywords:
        """Return the `n` words with the highest scores in each row."""
        columns = top_columns(scores, n)
        return cls(columns, np.take_along_axis(scores, columns, axis=1))

    @classmethod
    def in_order(cls, columns: np.ndarray, scores: np.ndarray, n: int) -> Keywords:
        """Return the first `n` words. One that was moved ahead of a better word gets that word's score."""
        weights = np.maximum.accumulate(scores.clip(0)[:, ::-1], axis=1)[:, ::-1]
        return cls(columns[:, :n], weights[:, :n].astype(np.float64))

    def without(self, hidden: list[int], n: int) -> Keywords:
        """Return the first `n` words that are not `hidden`."""
        kept = np.argsort(np.isin(self.columns, hidden), axis=1, kind="stable")[:, :n]
        return Keywords(*(np.take_along_axis(field, kept, axis=1) for field in self))
