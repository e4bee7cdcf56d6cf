"""Footers, signatures and other sets of words that many otherwise unlike documents share."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import scipy.sparse as sp

from hitopic._clusters.hashes import row_hashes
from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.sparse import (
    MappedRows,
    membership_matrix,
    proportions,
    row_of_each,
    select,
    take_rows,
    with_values,
)
from hitopic._compute.weighting import idf, weigh

# Boilerplate is sought in a random sample of at most this size, which is read this many rows at a time.
_MOST_ROWS, _MOST_NONZEROS, _ROWS_PER_READ = 20_000, 1_000_000, 500
# A set must be in this many rows, so a stored set never reveals a rare text.
_FEWEST_ROWS = 10
# Each pair of MinHashes sorts the rows into buckets. The words that a bucket shares are a candidate.
_N_HASHES, _FEWEST_IN_BUCKET, _MOST_CANDIDATES = 12, 3, 500
# A row contains a set if it has the first fraction of the set's weight. A word belongs to a set if that
# fraction of those rows have it. The second fraction is used where a rough match is enough.
_NEARLY_ALL, _MOST = 0.85, 0.7
# A word in this share of the other rows is there by chance, and does not count toward a set's length.
_STOP_WORD_SHARE = 0.25
# An amount that removes a word whatever its value.
_EVERYTHING = 1e30
# Unlike boilerplate, a natural phrase often occurs only in part. So for each row that has about half of a
# set, this many rows must have the whole set.
_WHOLE_PER_PART = 3
# A set with fewer words than this is assumed to be a name, unless this fraction of all rows contain it.
_FEWEST_WORDS, _COMMON_SHARE = 4, 0.1
# The median row with the set must have this many other words. Otherwise the set is a frequent text in itself.
_FEWEST_OTHER_WORDS = 2
# The mean cosine of those other words may exceed the corpus's by this times the square of the set's
# length, up to a limit. The longer a set is, the less likely it is to be a theme's phrase.
_LIKENESS_PER_WORD, _MOST_LIKENESS = 0.0003, 0.2
# Cosines are measured on this many rows of the corpus, and on this many of those that hold a set.
_COMPARED_ROWS, _COMPARED_HOLDERS = 1000, 300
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
    def learn(cls, X: Any, processes: ProcessGroup) -> Boilerplate | None:
        """Find the sets in the documents of all processes, if there are any. The result needs no seed."""
        random = np.random.default_rng(0)
        sample = sp.vstack(processes.gather(_sample(X, processes, random)), format="csr")
        found = None if processes.rank else _search(sample[random.permutation(sample.shape[0])], random)
        return processes.gather(found)[0]

    @classmethod
    def of(cls, sets: list[_Set]) -> Boilerplate:
        columns, amounts, weights, is_text = zip(*sets, strict=True)
        offsets = np.cumsum([0, *map(len, columns)])
        return cls(offsets, np.hstack(columns), np.hstack(amounts), np.hstack(weights), np.array(is_text))

    def strip(self, block: sp.csr_array) -> sp.csr_array:
        """Return the rows without the sets that they hold. A row that is only a stock answer stays whole."""
        shape = len(self.is_text), block.shape[1]
        weights = sp.csr_array((self.weights, self.columns, self.offsets), shape)
        # The columns may come from a file, and the products below do not check their bounds.
        weights.check_format(full_check=True)
        # A few rows seldom hold a set even when taken together, which is much quicker to test.
        if (weights @ np.bincount(block.indices, minlength=shape[1]).astype(bool)).max() < _NEARLY_ALL:
            return block
        holds = _at_least(with_values(block, np.ones(block.nnz)) @ weights.T, _NEARLY_ALL)
        if not holds.nnz:
            return block
        rest = block - (holds @ with_values(weights, self.amounts)).sorted_indices()
        rest = select(rest, rest.data > 0)
        stays = (np.diff(rest.indptr) == 0) & (holds @ self.is_text > 0)
        return rest + select(block, stays[row_of_each(block)]) if stays.any() else rest


def stripped(X: Any, boilerplate: Boilerplate | None) -> Any:
    """Return a view of `X` that `take_rows` and `row_blocks` read without its boilerplate."""
    return X if boilerplate is None else MappedRows(X, boilerplate.strip)


# The columns, amounts, weights and `is_text` of one set.
_Set = tuple[np.ndarray, np.ndarray, np.ndarray, bool]


def _sample(X: Any, processes: ProcessGroup, random: np.random.Generator) -> sp.csr_array:
    """Return this process's part of the sample."""
    share = X.shape[0] / max(1, sum(processes.gather(X.shape[0])))
    rows = random.choice(X.shape[0], min(X.shape[0], round(share * _MOST_ROWS)), replace=False)
    blocks: list[sp.csr_array] = []
    for some in np.array_split(rows, len(rows) // _ROWS_PER_READ + 1):
        if sum(block.nnz for block in blocks) <= share * _MOST_NONZEROS:
            blocks.append(take_rows(X, some))
    return sp.vstack(blocks, format="csr")


def _search(sample: sp.csr_array, random: np.random.Generator) -> Boilerplate | None:
    """Find the common sets first, and then the rare ones in the rows without the common sets."""
    rows, found = sample, []
    rarity = idf(np.bincount(rows.indices, minlength=rows.shape[1]).clip(1) - 1, rows.shape[0])
    for find_candidates in (_common_candidates, lambda rows: _rare_candidates(rows, rarity, random)):
        candidates = find_candidates(rows) if rows.shape[0] >= _FEWEST_ROWS else rows[:0]
        while candidates.shape[0]:
            new, candidates = _verified(rows, candidates, rarity)
            rows = Boilerplate.of(new).strip(rows) if new else rows
            found += new
    # If most rows consist of a set and random words, the sets are the corpus's only themes, so they are kept.
    changed = rows[rows.sum(axis=1) != sample.sum(axis=1)]
    is_most = 2 * changed.shape[0] > rows.shape[0]
    if not found or (is_most and not _has_themes(changed[:_COMPARED_ROWS], rarity, random)):
        return None
    return Boilerplate.of(found)


def _at_least(matrix: sp.csr_array, least: Any) -> sp.csr_array:
    """Return ones where the stored entries reach `least`."""
    return select(with_values(matrix, np.ones(matrix.nnz)), matrix.data >= least)


def _common_candidates(rows: sp.csr_array) -> sp.csr_array:
    """Return sets x words, for common words that mostly occur together."""
    frequency = np.bincount(rows.indices, minlength=rows.shape[1])
    common = np.argsort(-frequency, kind="stable")[:_MOST_CANDIDATES]
    common = common[frequency[common] >= _COMMON_SHARE * rows.shape[0]]
    holds = rows[:, common].sign().astype(np.float32).toarray()
    together = holds.T @ holds >= _NEARLY_ALL * np.maximum.outer(frequency[common], frequency[common])
    sets = sp.csr_array(np.unique(together[together.sum(axis=1) > 1], axis=0))
    return sets @ membership_matrix(common, rows.shape[1]).T


def _rare_candidates(rows: sp.csr_array, rarity: np.ndarray, random: np.random.Generator) -> sp.csr_array:
    """Return sets x words, for words that several rows share. The most widely shared sets come first."""
    frequency = np.bincount(rows.indices)[rows.indices]
    holds = select(rows, (frequency >= _FEWEST_ROWS) & (frequency < _STOP_WORD_SHARE * rows.shape[0]))
    holds = holds[np.diff(holds.indptr) >= _FEWEST_WORDS].sign()
    # A row's hash is its first word in a random order that favours rare words.
    orders = (np.argsort(random.exponential(rarity**-3)) for _ in range(_N_HASHES))
    hashes = [at[np.minimum.reduceat(np.argsort(at)[holds.indices], holds.indptr[:-1])] for at in orders]
    all_sets, all_sizes = [], []
    for first, second in combinations(hashes, 2):
        _, buckets, sizes = np.unique(first * len(rarity) + second, return_inverse=True, return_counts=True)
        full = np.flatnonzero((sizes[buckets] >= _FEWEST_IN_BUCKET) & (first != second))
        _, buckets, sizes = np.unique(buckets[full], return_inverse=True, return_counts=True)
        shared = sp.csr_array((np.ones(len(full)), (buckets, full)), (len(sizes), len(first))) @ holds
        all_sets.append(select(shared, shared.data >= _NEARLY_ALL * np.repeat(sizes, np.diff(shared.indptr))))
        all_sizes.append(sizes)
    sets, sizes = sp.vstack(all_sets, format="csr"), np.hstack(all_sizes)
    long = np.flatnonzero(np.diff(sets.indptr) >= _FEWEST_WORDS)
    _, one_of_each, copies = np.unique(row_hashes(sets)[long], return_index=True, return_inverse=True)
    best = np.argsort(-np.bincount(copies, sizes[long] ** 2.0), kind="stable")[:_MOST_CANDIDATES]
    return sets[long[one_of_each[best]]]


def _verified(
    rows: sp.csr_array, candidates: sp.csr_array, rarity: np.ndarray
) -> tuple[list[_Set], sp.csr_array]:
    """Refine the candidates. Return the accepted sets, and the candidates to retry once those are removed."""
    n_rows, holds = rows.shape[0], rows.sign()
    by_word = holds.T.tocsr()
    # Each candidate is replaced by the words of nearly all the rows that are near it.
    near = _at_least(proportions(with_values(candidates, rarity[candidates.indices])) @ by_word, _MOST)
    near = near[np.sort(np.unique(row_hashes(near), return_index=True)[1])]
    near = near[np.diff(near.indptr) >= _FEWEST_ROWS]
    in_near, n_near = near @ holds, np.diff(near.indptr)
    of_entry = n_near[row_of_each(in_near)]
    elsewhere = (np.diff(by_word.indptr)[in_near.indices] - in_near.data + 1) / (n_rows - of_entry + 2)
    belongs = 1 - in_near.data / of_entry <= (1 - _NEARLY_ALL) * (1 - elsewhere)
    lengths = np.diff(select(in_near, belongs & (elsewhere < _STOP_WORD_SHARE)).indptr)
    is_long = lengths >= np.where(n_near < _COMMON_SHARE * n_rows, _FEWEST_WORDS, 2)
    sets = proportions(select(with_values(in_near, -np.log(elsewhere)), belongs)[is_long]).sorted_indices()

    parts = sets @ by_word
    holders = _at_least(parts, _NEARLY_ALL).sorted_indices()
    n_whole, n_half = np.diff(holders.indptr), np.diff(_at_least(parts, 0.5).indptr)
    is_whole = n_whole >= np.maximum(_FEWEST_ROWS, _WHOLE_PER_PART * (n_half - n_whole))
    sets, holders, lengths = sets[is_whole], holders[is_whole], lengths[is_long][is_whole]
    likeness = _excess_likeness(rows, sets, holders, rarity)
    passed = np.flatnonzero(likeness <= np.minimum(_LIKENESS_PER_WORD * lengths**2, _MOST_LIKENESS))

    overlap = ((sets @ sets.T) * (holders @ holders.T)).toarray() > 0
    found: dict[int, _Set] = {}
    waiting = []
    for at in passed.tolist():
        if overlap[at, list(found)].any():
            waiting.append(at)
        elif new := _as_copied(rows[holders[[at]].indices], sets[[at]]):
            found[at] = new
    return list(found.values()), sets[np.array(waiting, dtype=np.intp)]


def _excess_likeness(
    rows: sp.csr_array, sets: sp.csr_array, holders: sp.csr_array, rarity: np.ndarray
) -> np.ndarray:
    """Return the mean cosine among each set's rows, minus that of the corpus, ignoring the set's words."""
    places = np.arange(holders.nnz) - holders.indptr[row_of_each(holders)]
    holders = select(holders, places < _COMPARED_HOLDERS)
    owners, own_rows = row_of_each(holders), rows[holders.indices]
    others = weigh(own_rows - own_rows * sets.sign()[owners], rarity)
    within = _pair_products(others, membership_matrix(owners, sets.shape[0])).sum(axis=1)
    corpus = weigh(rows[:_COMPARED_ROWS], rarity)
    by_word = _pair_products(corpus, sp.csr_array(np.ones((1, corpus.shape[0])))).toarray()[0]
    return within - (by_word.sum() - sets.sign() @ by_word)


def _pair_products(rows: sp.csr_array, groups: sp.csr_array) -> sp.csr_array:
    """Return groups x words: the mean product over all pairs of different rows, in linear time."""
    sizes = np.diff(groups.indptr)[:, None]
    return ((groups @ rows) ** 2 - groups @ rows**2) / (sizes * (sizes - 1))


def _as_copied(holders: sp.csr_array, weights: sp.csr_array) -> _Set | None:
    """Return a set with its amounts, or None unless it was pasted into these rows beside other words."""
    values = holders[:, weights.indices].toarray()
    n_others = np.diff(holders.indptr) - np.count_nonzero(values, axis=1)
    # Copied words keep their proportions from row to row, and the words of a theme do not.
    ratios = values / values[:, [weights.data.argmax()]].clip(1e-12)
    steady = np.isclose(ratios, np.median(ratios, axis=0), rtol=0.01).mean(axis=0) @ weights.data
    if steady < _MOST or np.median(n_others) < _FEWEST_OTHER_WORDS:
        return None
    # From counts, only the pasted occurrences are subtracted. In TF-IDF they cannot be separated from the
    # row's own occurrences, so the word is removed completely.
    amounts = np.floor(np.quantile(values, 0.1, axis=0)).clip(1) if (values % 1 == 0).all() else _EVERYTHING
    is_text = bool(np.mean(n_others == 0) > _COMMON_SHARE)
    return weights.indices, np.full(weights.nnz, amounts), weights.data, is_text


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
