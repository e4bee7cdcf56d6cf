"""Which words several different texts share. Another word may be private, so no model may store it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from hitopic._compute.sparse import membership_matrix
from hitopic._text.passages import Passages

FEWEST_TEXTS = 3
# A text is a copy of another if that has this much of its weight, in at least this many words.
_COPIED_WEIGHT, _FEWEST_COPIED = 0.7, 4
# A word's weight is its IDF up to this limit, so only the words of over a tenth of the texts weigh less.
_MOST_WEIGHT = math.log(10)
# Texts with one long footer also have most words in common. So among the holders of a word that is in this
# many texts, a copy may have only this many words of its own, or this share of them.
_MANY_TEXTS, _MOST_OWN, _MOST_OWN_SHARE = 10, 3, 0.1
# A fit gives a topic to a text with over 30 copies, if they are a third of an average leaf. In a small
# corpus, a tenth of the texts are enough for one.
_MOST_COPIES, _FREQUENT_SHARE, _FEWEST_COPIES = 30, 0.1, 5
# Such a text keeps as many words as its topic has keywords, unless it has enough shared words to be found by.
_KEYWORDS, _ENOUGH_WORDS = 10, 3
# Fewer different texts than this may have too little in common to learn anything from.
_HANDFUL = 20
# Pairs of texts are compared in blocks of about this many words.
_BLOCK_WORDS = 2_000_000
_PARTS = "hitopic: rows with one label are parts of one text"


def as_parts(texts: Any) -> Any:
    """Return a pandas Series marked so that its rows of one label, such as paragraphs, count as one text."""
    marked = texts.copy()
    marked.attrs[_PARTS] = True
    return marked


def sources_of(X: Any) -> np.ndarray | None:
    """Return the number of each row's whole text, if X holds passages or `as_parts` marked it."""
    if isinstance(X, Passages):
        return X.rows
    attributes = getattr(X, "attrs", None)
    return X.index.factorize()[0] if isinstance(attributes, dict) and attributes.get(_PARTS) else None


def choose_words(counts: Any, is_content: np.ndarray, sources: np.ndarray | None) -> tuple[np.ndarray, bool]:
    """Return which columns a vocabulary keeps, and whether those are only the shared words.

    They are not if that would leave most of a handful of texts without a word.
    """
    holds = _binary(counts)
    n_rows = int(np.count_nonzero(holds @ is_content))
    for whole in (sources, None) if sources is not None else (None,):
        is_kept = shared_words(holds, is_content, whole)
        is_enough = 2 * np.count_nonzero(holds @ (is_kept & is_content)) >= max(n_rows, 1)
        if is_enough or len(_distinct(_pooled(holds, whole))) >= _HANDFUL:
            return is_kept, whole is sources
    return np.ones(len(is_content), dtype=bool), False


def shared_words(
    counts: Any, is_content: np.ndarray, sources: np.ndarray | None, is_known: Any = False
) -> np.ndarray:
    """Return the columns that are in three different texts, and the keywords of very frequent texts."""
    holds = _pooled(_binary(counts), sources)
    is_kept = in_different_texts(holds, holds, None) | is_known
    frequency, n_texts = holds.sum(axis=0), holds.shape[0]
    fewest = min(max(_MOST_COPIES + 1, n_texts**0.5 / 3), max(_FREQUENT_SHARE * n_texts, _FEWEST_COPIES))
    is_wanted = is_content & ~is_kept & (frequency >= fewest)
    n_shared, is_seen = holds @ (is_kept & is_content), np.zeros(len(is_kept), dtype=bool)
    for row in np.flatnonzero((holds @ is_wanted > 0) & (n_shared < _ENOUGH_WORDS)):
        own = holds.indices[holds.indptr[row] : holds.indptr[row + 1]]
        own = own[is_wanted[own]]
        room = max(_KEYWORDS - int(n_shared[row]) - np.count_nonzero(is_kept[own]), 0)
        is_kept[own[~is_seen[own]][:room]], is_seen[own] = True, True
    return is_kept


def in_different_texts(terms: Any, words: Any, sources: np.ndarray | None) -> np.ndarray:
    """Return which columns of `terms` are in three texts of which none is a copy or near copy of another.

    Both matrices have a row for each text. Texts are compared by their `words`.
    """
    terms, words = (_pooled(_binary(matrix), sources) for matrix in (terms, words))
    rows = _distinct(words)
    # The shortest text comes first, so all the texts that quote it are copies of it.
    rows = rows[np.argsort(np.diff(words.indptr)[rows], kind="stable")]
    texts, holders = _Texts(words[rows]), terms[rows].T.tocsr()
    columns = np.flatnonzero(np.diff(holders.indptr) >= FEWEST_TEXTS)
    found = holders.indptr[columns][:, None].astype(np.int64)
    for _ in range(FEWEST_TEXTS - 1):
        following = _next_different(texts, holders, columns, found)
        columns, found = columns[following >= 0], np.column_stack([found, following])[following >= 0]
    return np.isin(np.arange(terms.shape[1]), columns)


class _Texts:
    """Texts as sets of words."""

    def __init__(self, holds: sp.csr_array) -> None:
        self._holds, self._lengths = holds, np.diff(holds.indptr)
        self._weights = np.minimum(np.log((holds.shape[0] + 1) / holds.sum(axis=0).clip(1)), _MOST_WEIGHT)
        self._totals = holds @ self._weights

    def are_copies(self, shorter: np.ndarray, longer: np.ndarray, is_common: np.ndarray) -> np.ndarray:
        n_shared, weight = self._overlap(shorter, longer)
        n_own, n_added = self._lengths[shorter] - n_shared, self._lengths[longer] - n_shared
        is_quoted = (weight >= _COPIED_WEIGHT * self._totals[shorter]) & (n_shared >= _FEWEST_COPIED)
        is_close = n_own <= np.maximum(_MOST_OWN, _MOST_OWN_SHARE * self._lengths[shorter])
        # A text of a few words is a copy if one word was changed or added.
        return (is_quoted & (is_close | ~is_common)) | ((n_own <= 1) & (n_added <= 1) & (n_shared >= 2))

    def _overlap(self, first: np.ndarray, second: np.ndarray) -> Sequence[np.ndarray]:
        """Return the number and the weight of the words that each pair shares."""
        pairs, places = np.unique(first.astype(np.int64) * len(self._lengths) + second, return_inverse=True)
        first, second = np.divmod(pairs, len(self._lengths))
        blocks = np.cumsum(self._lengths[second]) // _BLOCK_WORDS
        result = np.zeros((2, len(pairs)))
        for block in np.split(np.arange(len(pairs)), np.flatnonzero(np.diff(blocks)) + 1):
            both = self._holds[first[block]] * self._holds[second[block]]
            result[:, block] = np.diff(both.indptr), both @ self._weights
        return list(result[:, places])


def _next_different(
    texts: _Texts, holders: sp.csr_array, columns: np.ndarray, found: np.ndarray
) -> np.ndarray:
    """Return each term's next holder that is a copy of none of those `found`, or -1.

    Holders are given as places in `holders.indices`. The first one tried is nearly always right.
    """
    starts, ends = found[:, -1] + 1, holders.indptr[columns + 1]
    is_common = np.diff(holders.indptr)[columns] >= _MANY_TEXTS
    result, width = np.full(len(columns), -1), 1
    while len(active := np.flatnonzero((result < 0) & (starts < ends))):
        terms, steps = np.nonzero(np.arange(width) < (ends - starts)[active, None])
        terms = active[terms]
        places, is_new = starts[terms] + steps, np.ones(len(terms), dtype=bool)
        for earlier in found.T:
            is_new &= ~texts.are_copies(
                holders.indices[earlier[terms]], holders.indices[places], is_common[terms]
            )
        settled, first = np.unique(terms[is_new], return_index=True)
        result[settled] = places[is_new][first]
        starts, width = starts + width, 2 * width
    return result


def _binary(counts: Any) -> sp.csr_array:
    holds = sp.csr_array(counts).astype(bool).astype(np.float32)
    holds.sort_indices()
    return holds


def _pooled(holds: sp.csr_array, sources: np.ndarray | None) -> sp.csr_array:
    return holds if sources is None else _binary(membership_matrix(sources, sources.max() + 1) @ holds)


def _distinct(holds: sp.csr_array) -> np.ndarray:
    """Return one row for each set of words, in an order that does not depend on that of the rows."""
    keys = holds @ np.random.default_rng(0).random(holds.shape[1])
    return np.unique(keys, return_index=True)[1]
