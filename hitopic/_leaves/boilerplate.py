"""Footers, signatures and other sets of words that many otherwise unlike documents share."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import scipy.sparse as sp

from hitopic._compute.sparse import membership_matrix, row_of_each, select, take_rows
from hitopic._compute.weighting import idf, weigh

# Boilerplate is sought in this many random rows, and must be in this many of them.
_MOST_ROWS, _FEWEST_ROWS = 20_000, 10
# Each pair of MinHashes sorts the rows into buckets. The words that a bucket shares are a candidate.
_N_HASHES, _FEWEST_IN_BUCKET, _MOST_CANDIDATES = 12, 3, 500
# A row holds a set if it has this part of the set's weight, and a word belongs to a set if this part of
# those rows have it.
_NEARLY_ALL = 0.85
# The same, where a rough match is enough.
_MOST = 0.7
# A word in this share of the other rows is there by chance, and does not count toward a set's length.
_STOP_WORD_SHARE = 0.25
# An amount that removes a word whatever its value.
_EVERYTHING = 1e30
# Natural phrases also occur in part. For each row with half of a set, this many must hold the whole.
_WHOLE_PER_PART = 3
# A set with fewer words than this is taken for a name, unless this share of all rows hold it.
_FEWEST_WORDS, _COMMON_SHARE = 4, 0.1
# The median row has this many other words. Otherwise the set is a frequent text, and no addition to one.
_FEWEST_OTHER_WORDS = 2
# The mean cosine of those other words may exceed the corpus's by this times the square of the set's
# length, up to a limit. The longer a set is, the less likely it is to be a theme's phrase.
_LIKENESS_PER_WORD, _MOST_LIKENESS = 0.0004, 0.2
# Cosines in the corpus are measured on about this many rows.
_COMPARED_ROWS = 1000
# Rows have themes if their nearest neighbours are this much closer than after shuffling each word.
_THEME_GAIN = 1.07


@dataclass(frozen=True)
class Boilerplate:
    """Sets of words in CSR parts. Each word has the amount that the set adds to a row, and a weight.

    The weights of a set sum to 1. Rare words weigh more, because they say more about whether a row has it.
    """

    offsets: np.ndarray
    columns: np.ndarray
    amounts: np.ndarray
    weights: np.ndarray
    # For each set, whether it often makes up a whole row, as a stock answer does.
    is_text: np.ndarray

    @classmethod
    def learn(cls, X: Any, random: np.random.Generator) -> Boilerplate:
        """Find the sets in a documents x words matrix. Each is sought in what the earlier ones leave."""
        rows = take_rows(X, random.permutation(X.shape[0])[:_MOST_ROWS])
        frequency = np.bincount(rows.indices, minlength=rows.shape[1])
        rarity = idf(frequency.clip(1) - 1, rows.shape[0])
        none = cls(np.zeros(1, np.int64), np.zeros(0, np.int64), np.zeros(0), np.zeros(0), np.zeros(0, bool))
        found, by_word, sums = none, rows.tocsc(), rows.sum(axis=1)
        is_uncommon = (frequency >= _FEWEST_ROWS) & (frequency < _STOP_WORD_SHARE * rows.shape[0])
        uncommon = select(rows, is_uncommon[rows.indices])
        for words in _common_candidates(by_word, frequency) + _rare_candidates(uncommon, rarity, random):
            if new := _verified(rows, by_word, words, rarity):
                found = cls(
                    np.append(found.offsets, len(found.columns) + len(new.columns)),
                    np.append(found.columns, new.columns),
                    np.append(found.amounts, new.amounts),
                    np.append(found.weights, new.weights),
                    np.append(found.is_text, new.is_text),
                )
                rows = new.strip(rows)
                by_word = rows.tocsc()
        # If most rows are a set and random words, then the sets are the corpus's only themes.
        changed = rows[rows.sum(axis=1) != sums]
        is_most = 2 * changed.shape[0] > rows.shape[0]
        return none if is_most and not _has_themes(changed[:_COMPARED_ROWS], rarity, random) else found

    def strip(self, block: sp.csr_array) -> sp.csr_array:
        """Return the rows without the sets that they hold. A row that is only a stock answer stays whole."""
        if not len(self.columns):
            return block
        weights, amounts = (
            sp.csr_array((values, self.columns, self.offsets), (len(self.offsets) - 1, block.shape[1]))
            for values in (self.weights, self.amounts)
        )
        # The columns may come from a file, and the products below do not check their bounds.
        weights.check_format(full_check=True)
        parts = block.sign() @ weights.T
        holds = select(parts, parts.data >= _NEARLY_ALL).sign()
        rest = (block - holds @ amounts).maximum(0)
        stays = (rest.sum(axis=1) == 0) & (holds @ self.is_text > 0)
        return (rest + select(block, stays[row_of_each(block)])).astype(block.dtype).sorted_indices()


def _common_candidates(by_word: sp.csc_array, frequency: np.ndarray) -> list[np.ndarray]:
    """Return sets of common words that mostly occur together."""
    common = np.argsort(-frequency, kind="stable")[:_MOST_CANDIDATES]
    common = common[frequency[common] >= _COMMON_SHARE * by_word.shape[0]]
    holds = by_word[:, common].sign().astype(np.float32).toarray()
    together = holds.T @ holds >= _NEARLY_ALL * np.maximum.outer(frequency[common], frequency[common])
    return [common[members] for members in np.unique(together, axis=0) if members.sum() > 1]


def _rare_candidates(rows: sp.csr_array, rarity: np.ndarray, random: np.random.Generator) -> list[np.ndarray]:
    """Return sets of words that several rows share, those of the most pairs of rows first."""
    holds = rows[np.diff(rows.indptr) > 1].sign()
    if holds.shape[0] < _FEWEST_ROWS:
        return []
    ranks = (np.argsort(np.argsort(random.exponential(1 / rarity))) for _ in range(_N_HASHES))
    hashes = [np.minimum.reduceat(rank[holds.indices], holds.indptr[:-1]) for rank in ranks]
    promise: dict[tuple[int, ...], float] = {}
    for first, second in combinations(hashes, 2):
        _, buckets, sizes = np.unique(first * len(rarity) + second, return_inverse=True, return_counts=True)
        is_full = (sizes[buckets] >= _FEWEST_IN_BUCKET) & (first != second)
        shared = membership_matrix(np.where(is_full, buckets, -1), len(sizes)) @ holds
        shared = select(shared, shared.data >= _NEARLY_ALL * sizes[row_of_each(shared)]).sorted_indices()
        for bucket in np.flatnonzero(np.diff(shared.indptr) >= _FEWEST_WORDS):
            words = shared.indices[shared.indptr[bucket] : shared.indptr[bucket + 1]]
            promise[tuple(words)] = promise.get(tuple(words), 0) + sizes[bucket] ** 2
    return [np.array(words) for words in sorted(promise, key=promise.__getitem__)[::-1][:_MOST_CANDIDATES]]


def _verified(
    rows: sp.csr_array, by_word: sp.csc_array, words: np.ndarray, rarity: np.ndarray
) -> Boilerplate | None:
    """Return the set of which `words` are a rough copy, or None if it is no boilerplate."""
    near = rows[by_word[:, words].sign() @ rarity[words] >= _MOST * rarity[words].sum()]
    if near.shape[0] < _FEWEST_ROWS:
        return None
    in_near = np.bincount(near.indices, minlength=rows.shape[1])
    elsewhere = (np.diff(by_word.indptr) - in_near + 1) / (rows.shape[0] - near.shape[0] + 2)
    words = np.flatnonzero(1 - in_near / near.shape[0] <= (1 - _NEARLY_ALL) * (1 - elsewhere))
    elsewhere = elsewhere[words]
    length = np.sum(elsewhere < _STOP_WORD_SHARE)
    if length < (_FEWEST_WORDS if near.shape[0] < _COMMON_SHARE * rows.shape[0] else 2):
        return None
    weights = np.log(elsewhere) / np.log(elsewhere).sum()
    parts = by_word[:, words].sign() @ weights
    holders, n_partial = rows[parts >= _NEARLY_ALL], np.sum((parts >= 0.5) & (parts < _NEARLY_ALL))
    if holders.shape[0] < max(_FEWEST_ROWS, _WHOLE_PER_PART * n_partial):
        return None
    # Copied words keep their proportions from row to row, and the words of a theme do not.
    values = holders[:, words].toarray()
    ratios = values / values[:, [weights.argmax()]].clip(1e-12)
    if np.isclose(ratios, np.median(ratios, axis=0), rtol=0.01).mean(axis=0) @ weights < _MOST:
        return None
    sample = rows[:: rows.shape[0] // _COMPARED_ROWS + 1]
    others, corpus = (select(each, ~np.isin(each.indices, words)) for each in (holders, sample))
    n_others = np.diff(others.indptr)
    if np.median(n_others) < _FEWEST_OTHER_WORDS:
        return None
    excess = _mean_cosine(others, rarity) - _mean_cosine(corpus, rarity)
    if excess > min(_LIKENESS_PER_WORD * length**2, _MOST_LIKENESS):
        return None
    # A row's own use of a word stays in counts. It cannot be told apart in TF-IDF, so the whole word goes.
    amounts = np.floor(np.quantile(values, 0.1, axis=0)).clip(1) if (values % 1 == 0).all() else _EVERYTHING
    is_text = np.array([np.mean(n_others == 0) > _COMMON_SHARE])
    return Boilerplate(np.array([0, len(words)]), words, np.full(len(words), amounts), weights, is_text)


def _mean_cosine(rows: sp.csr_array, rarity: np.ndarray) -> float:
    """Return the mean over all pairs of different rows, in linear time."""
    units, n_rows = weigh(rows, rarity), rows.shape[0]
    return float(np.sum(units.sum(axis=0) ** 2) - np.sum(units.data**2)) / (n_rows * (n_rows - 1))


def _has_themes(rows: sp.csr_array, rarity: np.ndarray, random: np.random.Generator) -> bool:
    """Return whether the words of these rows occur together more than by chance."""

    def closeness(rows: sp.csr_array) -> float:
        units = weigh(rows, rarity)
        return np.triu((units @ units.T).toarray(), k=1).max(axis=1).mean()

    shuffled = rows.tocsc()
    for word in np.flatnonzero(np.diff(shuffled.indptr)):
        holders = shuffled.indices[shuffled.indptr[word] : shuffled.indptr[word + 1]]
        holders[:] = random.choice(rows.shape[0], len(holders), replace=False)
    return closeness(rows) > _THEME_GAIN * closeness(shuffled.tocsr())
