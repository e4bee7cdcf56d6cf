"""Each topic's best documents: typical of it, and different from each other."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import normalize

from hitopic._clusters.hashes import all_keys
from hitopic._compute.sparse import row_blocks, take_rows, with_values
from hitopic._compute.weighting import idf
from hitopic._keywords import top_columns
from hitopic._model.assignment import Assignment

# Two documents that have more than this share of their words in common are near copies.
_NEAR_COPY = 0.8
# Rows that are compared with each other, for each one that is shown.
_CANDIDATES_PER_ROW = 20


def best_documents(words: Any, assignment: Assignment, n: int) -> list[list[list[int]]]:
    """Return up to `n` of the rows that are filed in each topic of each level.

    A parent takes its children's rows in proportion to their sizes.
    """
    hierarchy = assignment.topics.hierarchy
    levels = [_leaf_rows(words, assignment, n)]
    for parents, sizes in zip(hierarchy.parents[::-1], hierarchy.sizes[::-1], strict=False):
        families = (np.flatnonzero(parents == topic) for topic in range(parents.max() + 1))
        levels.insert(0, [_take_by_size([levels[0][c] for c in own], sizes[own], n) for own in families])
    return levels


def best_slices(weights: np.ndarray, n: int) -> list[list[int]]:
    """Return up to `n` slices for each topic. A slice spans many topics, so they go by weight."""
    heaviest = top_columns(weights.T, n).tolist()
    return [[row for row in rows if weights[row, topic] > 0] for topic, rows in enumerate(heaviest)]


def _leaf_rows(X: Any, assignment: Assignment, n: int) -> list[list[int]]:
    """Rank each leaf's rows by its share of them, times their likeness to its other rows."""
    signatures = all_keys(X)
    counted, leaves = np.zeros(len(signatures), dtype=bool), assignment.leaves.clip(0)
    counted[np.unique(signatures, return_index=True)[1]] = True
    counted &= assignment.in_tree
    scores = assignment.shares[:, -1] * _likeness(X, leaves, counted)
    ranked = np.argsort(-scores, kind="stable")
    ranked = ranked[counted[ranked]]
    n_leaves = assignment.topics.hierarchy.n_topics[-1]
    candidates = (ranked[leaves[ranked] == leaf][: n * _CANDIDATES_PER_ROW] for leaf in range(n_leaves))
    return [rows[_varied(take_rows(X, rows), n)].tolist() for rows in candidates]


def _likeness(X: Any, leaves: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """Return each counted row's sum of TF-IDF cosines with the counted rows of its leaf."""
    n_holding = sum(counted[rows] @ block.sign() for rows, block in row_blocks(X))
    rarity = idf(n_holding, counted.sum() + 1)

    def entries() -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Yield the rows, columns and values of the unit TF-IDF vectors, a block at a time."""
        for rows, block in row_blocks(X):
            unit = normalize(with_values(block, np.log1p(block.data) * rarity[block.indices])).tocoo()
            at = rows.start + unit.row
            yield at, unit.col, (unit.data * counted[at]).astype(np.float32)

    sums, likeness = np.zeros((leaves.max() + 1, X.shape[1]), dtype=np.float32), np.zeros(len(leaves))
    for rows, columns, values in entries():
        np.add.at(sums, (leaves[rows], columns), values)
    for rows, columns, values in entries():
        likeness += np.bincount(rows, values * sums[leaves[rows], columns], minlength=len(leaves))
    return likeness


def _varied(counts: sp.csr_array, n: int) -> list[int]:
    """Return the first `n` positions, where a near copy of an earlier row comes after all others."""
    holds, lengths = counts.sign(), np.diff(counts.indptr)
    chosen: list[int] = []
    is_copy = np.zeros(len(lengths), dtype=bool)
    while len(chosen) < n and not is_copy.all():
        chosen.append(row := int(is_copy.argmin()))
        is_copy |= holds @ holds[[row]].toarray()[0] > _NEAR_COPY * np.sqrt(lengths[row] * lengths)
    return list(dict.fromkeys([*chosen, *range(len(lengths))]))[:n]


def _take_by_size(lists: list[list[int]], sizes: np.ndarray, n: int) -> list[int]:
    """Interleave the lists in proportion to their sizes, by Sainte-Laguë's rule for seats."""
    claims = [
        (-size / (2 * place + 1), place, row)
        for rows, size in zip(lists, sizes, strict=True)
        for place, row in enumerate(rows)
    ]
    return [row for *_, row in sorted(claims)[:n]]
