"""Which words a topic shows."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.special import logsumexp

# The weight of a word's corpus frequency at the root and at the leaves: broad words go on top.
_ROOT_FREQUENCY, _LEAF_FREQUENCY = 1.0, 0.4
# How much it costs a word that other topics of the level want it too.
_RIVALRY = 0.5
# What it costs a word that a coarser level already lists it among its first `_LISTED` words.
_REPEAT_PENALTY, _LISTED = 2.0, 10
# The share of the corpus distribution mixed into a profile, which keeps its zeros finite.
_SMOOTHING = 0.05


def top_columns(scores: np.ndarray, n: int) -> np.ndarray:
    """Return the columns of each row's `n` highest scores, best first; a tie goes to the lower column."""
    n = min(n, scores.shape[1])
    best = np.empty((len(scores), n), dtype=np.intp)
    for row, values in zip(best, scores, strict=True):
        candidates = np.flatnonzero(values >= np.partition(values, -n)[-n])
        row[:] = candidates[np.argsort(-values[candidates], kind="stable")[:n]]
    return best


def profile_logits(components: np.ndarray, frequency: np.ndarray) -> np.ndarray:
    """Return the log ratio of smoothed topic-word distributions to the corpus frequency."""
    return np.log(_SMOOTHING + (1 - _SMOOTHING) * components / np.where(frequency > 0, frequency, np.inf))


def distinct_words(logits: Sequence[np.ndarray], frequency: np.ndarray, n_words: int) -> list[np.ndarray]:
    """Rank words from the root down, so that each level says something new.

    `logits[l]` is topics x words, the log lift of a word in a topic. A word that the corpus lacks
    comes last.
    """
    log_frequency = np.log(frequency, where=frequency > 0, out=np.full(len(frequency), -np.inf))
    listed = np.zeros(len(frequency), dtype=bool)
    ranked = []
    for lift, broad in zip(logits, np.linspace(_ROOT_FREQUENCY, _LEAF_FREQUENCY, len(logits)), strict=True):
        bonus = broad * log_frequency - _RIVALRY * logsumexp(lift, axis=0) - _REPEAT_PENALTY * listed
        best = top_columns(lift + bonus, max(n_words, _LISTED))
        listed[best[:, :_LISTED]] = True
        ranked.append(best[:, :n_words])
    return ranked
