"""The correction of topic shares for very short rows, which are often filed under another topic.

Long rows are cut short and filed again. Where they go shows how a count of short rows is biased.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp

from hitopic._clusters.hashes import row_hashes
from hitopic._compute.arrays import distributions
from hitopic._compute.sparse import row_blocks, row_of_each, select, take_rows

# Rows with up to these numbers of distinct words form the classes of short rows.
_CLASS_LIMITS = np.array([2, 4, 7, 12])
# A row is long from the 80th percentile of the lengths, held within these bounds. A class is corrected
# only if its limit is at most this share of that length.
_LONG_QUANTILE, _LONG_BOUNDS, _SHORT_SHARE = 0.8, (12, 20), 0.6
# Fewer long rows than this number, or than this share of all rows, cannot stand for the others.
_FEWEST_LONG, _LEAST_LONG_SHARE = 100, 0.1
# Limits on the cut rows of a class: their number, the cuts of one row, and the nonzeros that are read.
_MOST_CUTS, _CUTS_PER_ROW, _MOST_NONZEROS = 12_000, 10, 1_500_000
# Each leaf also counts this many cuts that stayed in it, so that a leaf with few long rows is left alone.
_PRIOR_CUTS = 5.0
# This many cuts may pass both ways between two leaves by chance.
_CHANCE_CUTS = 2
# The ridge penalty, which trades a correction's variance against the bias that it leaves.
_RIDGE = 0.02


def correct_short_rows(
    words: Any, rows: np.ndarray, lengths: np.ndarray, leaves: np.ndarray, file: Callable[[Any], np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's number in a table of corrections, and that table, which has a column per leaf.

    A row counts 1 for its leaf, plus its row of the table. Each sums to 0, and row 0 is all zeros.
    `rows` are positions in `words`; `lengths` and `leaves` are theirs; `file` finds the leaves of others.
    """
    n_leaves = leaves.max(initial=0) + 1
    numbers, table = np.zeros(len(rows), dtype=np.intp), [np.zeros((1, n_leaves))]
    long_from = np.clip(np.quantile(lengths, _LONG_QUANTILE) if len(rows) else 0, *_LONG_BOUNDS)
    long, classes = np.flatnonzero(lengths >= long_from), np.searchsorted(_CLASS_LIMITS, lengths)
    short = np.intersect1d(classes, np.flatnonzero(_SHORT_SHARE * long_from >= _CLASS_LIMITS))
    if len(long) < max(_FEWEST_LONG, _LEAST_LONG_SHARE * len(rows)) or not len(short):
        return numbers, table[0]
    # In the order of their hashes, the rows give the same result however X is sorted.
    hashes = np.concatenate([row_hashes(block) for _, block in row_blocks(words, large=True)])
    long = long[np.argsort(hashes[rows[long]], kind="stable")]
    n_cuts = min(_MOST_CUTS, _CUTS_PER_ROW * len(long), int(_MOST_NONZEROS / lengths[long].mean()) + 1)
    drawn, random = np.tile(np.resize(long, n_cuts // 2 + 1), 2), np.random.default_rng(0)
    whole = take_rows(words, rows[drawn])
    for own in (classes == number for number in short):
        moved = file(_cut(whole, random.choice(np.sort(lengths[own]), len(drawn)), random))
        moves = _PRIOR_CUTS * np.eye(n_leaves) + _misfiled(leaves[drawn], moved, n_leaves)
        # The short rows may have themes that no long row has.
        prior = distributions(np.array([np.bincount(leaves[at], minlength=n_leaves) for at in (long, own)]))
        numbers[own] = sum(map(len, table)) + leaves[own]
        table.append(_inverse(distributions(moves), prior.mean(axis=0) + 1e-9))
    return numbers, np.vstack(table)


def _cut(block: sp.csr_array, lengths: np.ndarray, random: np.random.Generator) -> sp.csr_array:
    """Keep `lengths` distinct words of each row, drawn in proportion to their counts, once each."""
    rows, waits = row_of_each(block), random.exponential(size=block.nnz) / block.data
    places = np.empty(block.nnz, dtype=np.intp)
    places[np.argsort(rows + waits / (1 + waits))] = np.arange(block.nnz) - block.indptr[rows]
    return select(block, places < lengths[rows]).sign()


def _misfiled(leaves: np.ndarray, moved: np.ndarray, n_leaves: int) -> np.ndarray:
    """Count the cuts by their row's leaf and their own. The second half cuts the same rows as the first.

    If both cuts of a row often stray to the same leaf, rows mix themes. Cuts that pass both ways between
    two leaves then bias no count, so they are counted as if they had stayed.
    """
    moves = np.zeros((n_leaves, n_leaves))
    np.add.at(moves, (leaves[moved >= 0], moved[moved >= 0]), 1)
    n_repeated = np.sum((moved == np.roll(moved, len(moved) // 2)) & (moved >= 0) & (moved != leaves))
    by_chance = moves * distributions(moves)
    mixing = np.clip(n_repeated / (by_chance.sum() - by_chance.trace() + 1) - 1, 0, 1)
    both_ways = mixing * (np.minimum(moves, moves.T) - _CHANCE_CUTS).clip(0)
    return moves - both_ways + np.diag(both_ways.sum(axis=1))


def _inverse(moves: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Return the correction C for which `moves @ (I + C)` is nearest to I, by ridge regression."""
    weighted = moves.T * prior
    gram = weighted @ moves + _RIDGE * np.diag(prior @ moves)
    return np.linalg.solve(gram, weighted @ (np.eye(len(moves)) - moves))
