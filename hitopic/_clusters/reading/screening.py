"""Finds the texts that a corpus repeats, which a fit learns from only a few times."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse as sp

from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.sparse import row_blocks, select
from hitopic._compute.weighting import weigh

# Repeats are sought in this many random rows, which show any that is common enough to matter.
_COMPARED_ROWS = 1500
# Two rows are copies above this cosine.
_COPY_COSINE = 0.8
# A text is a repeat if it has more than `_MOST_COPIES`. The fit then learns from only `_KEPT_COPIES` of them.
_MOST_COPIES, _KEPT_COPIES = 30, 5
# If most rows are similar to many others, the themes just have few words, so only exact copies are repeats.
_ALIKE_COSINE, _MOST_ALIKE, _EXACT_COSINE = 0.6, 0.8, 0.995


def number_copies(
    X: Any, sample: sp.csr_array, rarity: np.ndarray, processes: ProcessGroup, random: np.random.Generator
) -> np.ndarray:
    """Return the repeated text that each row is an exact or near copy of, or -1. The commonest text is 0.

    The texts are sought in `sample`, and `X` is read only if it has some.
    """
    found = processes.gather(_repeated_texts(sample, rarity, random))
    texts, least = sp.vstack([own for own, _ in found], format="csr"), min(cosine for _, cosine in found)
    numbers = np.full(X.shape[0], -1, dtype=np.int32)
    if not texts.shape[0]:
        return numbers
    for rows, block in row_blocks(X):
        # A copy of several texts goes to the first, since processes may have found the same text.
        copies = _above(weigh(block, rarity) @ texts.T, least).sorted_indices()
        numbers[rows] = np.where(np.diff(copies.indptr), np.append(copies.indices, 0)[copies.indptr[:-1]], -1)
    n_copies = processes.total(np.bincount(numbers[numbers >= 0], minlength=texts.shape[0]))
    ranks = np.where(n_copies > _MOST_COPIES, np.argsort(np.argsort(-n_copies, kind="stable")), -1)
    return np.append(ranks, -1)[numbers]


def surplus_copies(numbers: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Return all copies of each repeated text, except for a few random ones."""
    return beyond_first(numbers, _KEPT_COPIES, random)


def beyond_first(groups: np.ndarray, n: int, random: np.random.Generator) -> np.ndarray:
    """Return all members of each group, except for `n` random ones. A negative number means no group."""
    rows = random.permutation(np.flatnonzero(groups >= 0))
    rows = rows[np.argsort(groups[rows], kind="stable")]
    return rows[np.arange(len(rows)) - np.searchsorted(groups[rows], groups[rows]) >= n]


def _repeated_texts(
    sample: sp.csr_array, rarity: np.ndarray, random: np.random.Generator
) -> tuple[sp.csr_array, float]:
    """Return those texts as unit rows, and the cosine above which a row is a copy."""
    if not sample.shape[0]:
        return sample, _EXACT_COSINE
    sample = weigh(sample, rarity)
    drawn = sample[random.permutation(sample.shape[0])[:_COMPARED_ROWS]]
    cosines = sp.csr_array(drawn @ drawn.T)
    n_alike = np.diff(_above(cosines, _ALIKE_COSINE).indptr) - 1
    is_narrow = np.mean(n_alike * sample.shape[0] > _MOST_COPIES * drawn.shape[0] / 2) > _MOST_ALIKE
    least = _EXACT_COSINE if is_narrow else _COPY_COSINE
    pairs = sp.triu(_above(cosines, least), k=1).tocoo()
    texts = drawn[np.setdiff1d(pairs.row, pairs.col)]
    n_copies = np.bincount(_above(sample @ texts.T, least).indices, minlength=texts.shape[0])
    return texts[n_copies > _MOST_COPIES], least


def _above(cosines: sp.csr_array, least: float) -> sp.csr_array:
    return select(cosines, cosines.data > least)
