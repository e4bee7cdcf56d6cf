"""What the company that a word keeps in passages says about it: its vector, and whether it has a subject."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn.functional import normalize

from hitopic._clusters.words.svd import embed_words
from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.sparse import membership_matrix, select, unit_rows

# The vector from a word's neighbours has this length, and that from its whole texts this one. The vector from
# its passages has the length 1.
_NEIGHBOURS_LENGTH, _TEXTS_LENGTH = 1.0, 0.4
# A pair that was seen this often counts half. The counts of contexts are raised to this power.
_HALF_TRUST, _CONTEXT_POWER = 2, 0.75
# A vector has one dimension for this many words, within these bounds. It must explain this much of its word.
_WORDS_PER_DIMENSION, _DIMENSIONS, _LEAST_EXPLAINED = 4, (6, 96), 0.02
# A word's companions are mixed with this many, and this many times as many, of the corpus's.
_PRIOR, _PRIOR_TIMES = 1000, 3
# Only texts with up to this many different words give pairs, since their number grows with the square.
_LONGEST_TEXT = 150


class Wording(NamedTuple):
    """What a matrix of counts does not say about passages.

    Attributes
    ----------
    texts : ndarray of int
        The text of each passage.
    is_content : ndarray of bool
        Whether each word can be a subject, unlike a stop word, a filler or a number.
    is_praise : ndarray of bool
        Whether it only says that something is good.
    neighbours : CSR matrix of shape (n_words, 4 * n_words)
        How often each word has another one or two places before it, and after it.
    """

    texts: np.ndarray
    is_content: np.ndarray
    is_praise: np.ndarray
    neighbours: sp.csr_array


def company_vectors(
    holds: sp.csr_array,
    texts: np.ndarray,
    neighbours: sp.csr_array,
    generator: torch.Generator,
    device: torch.device,
) -> Tensor:
    """Return unit word vectors. `holds` is passages x words, and `texts` has the text of each passage.

    Words in one passage are mostly on one subject, and words with the same neighbours can replace each other.
    """
    whole = (membership_matrix(texts) @ holds).sign()
    whole = whole[np.diff(whole.indptr) <= _LONGEST_TEXT]
    width = min(int(np.clip(holds.shape[1] // _WORDS_PER_DIMENSION, *_DIMENSIONS)), holds.shape[1])
    parts = [(holds.T @ holds, 1.0), (neighbours, _NEIGHBOURS_LENGTH), (whole.T @ whole, _TEXTS_LENGTH)]
    vectors = torch.cat(
        [length * _embedded(pairs, width, generator, device) for pairs, length in parts], dim=1
    )
    # Words that nothing is known about would all be alike. Random directions keep them apart.
    noise = torch.randn(vectors.shape, generator=generator, dtype=vectors.dtype, device="cpu").to(device)
    return normalize(torch.where(vectors.any(dim=1, keepdim=True), vectors, noise), dim=1)


def _embedded(pairs: sp.csr_array, width: int, generator: torch.Generator, device: torch.device) -> Tensor:
    """Return a unit vector for each row of a table of pairs, or zeros if the vectors explain little of it."""
    if not (table := _associations(pairs)).nnz:
        return torch.zeros(pairs.shape[0], width, dtype=torch.float32, device=device)
    vectors, explained = embed_words(sp.csr_array(table.T), ProcessGroup(), width, generator, device)
    return vectors * (explained > _LEAST_EXPLAINED)[:, None]


def topicality(holds: sp.csr_array, is_first: np.ndarray) -> np.ndarray:
    """Return how well a word's companions in one half of the passages predict those in the other half.

    It is their mean log lift, so it is near 0 for a word that suits any subject.
    """
    halves = [_without_diagonal(half.T @ half) for half in (holds[is_first], holds[~is_first])]
    totals = (halves[0] + halves[1]).sum(axis=1)
    usual, gains = (totals + 1) / (totals + 1).sum(), np.zeros(len(totals))
    for known, other in (halves, halves[::-1]):
        pairs, seen = other.tocoo(), known.sum(axis=1)
        if pairs.nnz:
            prior = (_PRIOR + _PRIOR_TIMES * seen)[pairs.row]
            lift = (known[pairs.row, pairs.col] / usual[pairs.col] + prior) / (seen[pairs.row] + prior)
            gains += np.bincount(pairs.row, pairs.data * np.log(lift), len(totals))
    return gains / (totals + 5)


def _associations(pairs: sp.csr_array) -> sp.csr_array:
    """Return unit rows of positive pointwise mutual information, lowered for pairs that are rare."""
    pairs, contexts = pairs.tocoo(), pairs.sum(axis=0) ** _CONTEXT_POWER
    lift = pairs.data * contexts.sum() / (pairs.sum(axis=1)[pairs.row] * contexts[pairs.col])
    values = np.log(lift) * pairs.data / (pairs.data + _HALF_TRUST)
    table = sp.csr_array((values, (pairs.row, pairs.col)), shape=pairs.shape)
    return unit_rows(select(table, table.data > 0))


def _without_diagonal(pairs: sp.csr_array) -> sp.csr_array:
    return sp.csr_array(pairs - sp.diags_array(pairs.diagonal()))
