"""What should count for less in a corpus as it comes: repeated texts, boilerplate and stop words."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import scipy.sparse as sp

from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.sparse import select, with_values
from hitopic._compute.weighting import weigh

# Repeats and boilerplate are sought in this many random rows, which show any that is common enough to matter.
_COMPARED_ROWS = 1500
# Two rows are copies above this cosine.
_COPY_COSINE = 0.8
# A text with more copies than the first number is a repeat, of which the fit learns from the second.
_MOST_COPIES, _KEPT_COPIES = 30, 5
# Where most rows have many others alike, the themes have few words, and only exact copies are repeats.
_ALIKE_COSINE, _MOST_ALIKE, _EXACT_COSINE = 0.6, 0.8, 0.995
# Boilerplate is sought among this many of the commonest words.
_COMMON_WORDS = 1000
# Two words count as one by their correlation to this power, which only constant company comes near.
_SAMENESS_POWER = 4


def surplus_copies(
    sample: sp.csr_array, blocks: Iterable[sp.csr_array], rarity: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """Return the rows of `blocks` that repeat a text, exactly or nearly, beyond its first few copies.

    The texts are sought in `sample`, and `blocks` is read only if it has some.
    """
    if not sample.shape[0]:
        return np.zeros(0, dtype=int)
    sample = weigh(sample, rarity)
    drawn = sample[random.permutation(sample.shape[0])[:_COMPARED_ROWS]]
    cosines = sp.csr_array(drawn @ drawn.T)
    n_alike = np.diff(_above(cosines, _ALIKE_COSINE).indptr) - 1
    is_narrow = np.mean(n_alike * sample.shape[0] > _MOST_COPIES * drawn.shape[0] / 2) > _MOST_ALIKE
    least = _EXACT_COSINE if is_narrow else _COPY_COSINE
    pairs = sp.triu(_above(cosines, least), k=1).tocoo()
    texts = drawn[np.setdiff1d(pairs.row, pairs.col)]
    n_copies = np.bincount(_above(sample @ texts.T, least).indices, minlength=texts.shape[0])
    repeats = texts[n_copies > _MOST_COPIES]
    if not repeats.shape[0]:
        return np.zeros(0, dtype=int)
    by_text = sp.vstack([_above(weigh(block, rarity) @ repeats.T, least) for block in blocks], format="csc")
    groups = np.split(by_text.indices, by_text.indptr[1:-1])
    return np.unique(np.concatenate([random.permutation(rows)[_KEPT_COPIES:] for rows in groups]))


def _above(cosines: sp.csr_array, least: float) -> sp.csr_array:
    return select(cosines, cosines.data > least)


def redundancy(
    sample: sp.csr_array, support: np.ndarray, processes: ProcessGroup, random: np.random.Generator
) -> np.ndarray:
    """Return how many words always come with each word, itself included: 30 in a footer of 30 words."""
    common = np.argsort(-support, kind="stable")[:_COMMON_WORDS]
    n_rows = sample.shape[0] * _COMPARED_ROWS // sum(processes.gather(sample.shape[0])) + 1
    drawn = sample[random.permutation(sample.shape[0])[:n_rows]][:, common]
    present = with_values(drawn, np.ones(drawn.nnz, dtype=np.float32)).toarray()
    together = processes.total(present.T @ present) / sum(processes.gather(len(present)))
    share = together.diagonal()
    spread = np.sqrt(share * (1 - share)).clip(1e-6)
    correlation = ((together - np.outer(share, share)) / np.outer(spread, spread)).clip(0)
    counts = np.ones(len(support))
    counts[common] = (correlation**_SAMENESS_POWER).sum(axis=1).clip(1)
    return counts
