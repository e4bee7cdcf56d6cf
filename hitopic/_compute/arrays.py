"""Small operations on arrays. The divisions are safe for rows of zeros."""

from typing import Any

import numpy as np


def divide(values: np.ndarray, totals: Any) -> np.ndarray:
    """Divide, with 0 / 0 = 0."""
    return values / np.where(totals > 0, totals, 1)


def distributions(rows: np.ndarray) -> np.ndarray:
    """Scale each row to sum to 1; an empty one becomes uniform."""
    totals = rows.sum(1, keepdims=True)
    return np.where(totals > 0, divide(rows, totals), 1 / rows.shape[1])


def ratio(part: np.ndarray, whole: Any) -> np.ndarray:
    """Divide, with NaN where the whole is zero."""
    return np.divide(part, whole, out=np.full(part.shape, np.nan), where=whole > 0)


def spread(array: np.ndarray, columns: np.ndarray | slice, n_words: int) -> np.ndarray:
    """Return an array with these rows at `columns` of a larger vocabulary, and zeros for the other words."""
    wide = np.zeros((n_words, *array.shape[1:]), dtype=array.dtype)
    wide[columns] = array
    return wide
