"""Tells whether a fit that failed was given other columns than the model's.

A Pipeline fits its vectorizer first. If the model's fit then fails, the model is old and the vectorizer new.
The model is not told the words, so only the frequency of each column can show this.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse as sp

# A word that joins or leaves a sorted vocabulary moves the next ones. It shows as a run of columns that
# match their neighbours this many times better than themselves.
_RUN, _SHIFTS, _CLEARLY_BETTER = 16, (1, -1, 2, -2, 3, -3), 3
# After many such moves the frequencies are unrelated. That shows only if they vary more than by chance.
_LEAST_CORRELATION, _LEAST_VARIANCE = 0.5, 0.5


def has_other_columns(X: Any, document_frequency: np.ndarray) -> bool:
    """Whether `X` is a vectorizer's output that has the model's width, but words in other places."""
    is_matrix = sp.issparse(X) or (isinstance(X, np.ndarray) and X.dtype.kind in "biuf")
    if not is_matrix or X.shape[1:] != document_frequency.shape:
        return False
    # The square root of a count has a variance of 1/4 by chance, whatever its size.
    old, new = np.sqrt(document_frequency.clip(0), dtype=float), np.sqrt(np.ravel((X != 0).sum(axis=0)))
    if old.var() < _LEAST_VARIANCE or not new.any():
        return False
    if not new.var() or np.corrcoef(old, new)[0, 1] < _LEAST_CORRELATION:
        return True
    new *= np.linalg.norm(old) / np.linalg.norm(new)
    in_place, *moved = (
        np.convolve(abs(np.roll(old, by) - new), np.ones(_RUN), "valid") for by in (0, *_SHIFTS)
    )
    return bool(np.any(in_place > _CLEARLY_BETTER * np.min(moved, axis=0) + 1))
