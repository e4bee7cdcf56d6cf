"""Each topic's best documents: typical of it, and different from each other."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import normalize

from hitopic._compute.arrays import divide
from hitopic._compute.sparse import row_blocks, take_rows, with_values
from hitopic._hierarchy import Hierarchy
from hitopic._keywords import top_columns
from hitopic._leaves.samples import Samples

# Two documents that have more than this share of their words in common are near copies.
_NEAR_COPY = 0.8
# Rows that are compared with each other, for each one that is shown.
_CANDIDATES_PER_ROW = 20


def best_rows(
    hierarchy: Hierarchy, samples: Samples, weights: list[np.ndarray], filled: np.ndarray, n: int
) -> list[list[list[int]]]:
    """Return up to `n` rows for each topic of each level, among those where `filled` is true.

    A leaf takes the rows filed in it, and a parent takes its children's by their sizes. The slices of
    a tensor each span many topics, so they go by weight, as do the rows of a topic that has none filed.
    """
    levels: list[list[list[int]]] = [[[] for _ in ids] for ids in hierarchy.ids]
    if samples.are_documents:
        levels[-1] = _leaf_rows(samples.words, weights[-1], filled, n)
        for level in reversed(range(hierarchy.n_levels - 1)):
            for topic, rows in enumerate(levels[level]):
                children = np.flatnonzero(hierarchy.parents[level] == topic)
                rows += _take_by_size(
                    [levels[level + 1][c] for c in children], hierarchy.sizes[level + 1][children], n
                )
    for topics, level_weights in zip(levels, weights, strict=True):
        for rows, column in zip(topics, level_weights.T, strict=True):
            if not rows:
                rows += _heaviest(column * filled, n, skip_copies=samples.are_documents)
    return levels


def _heaviest(weights: np.ndarray, n: int, *, skip_copies: bool) -> list[int]:
    # Copies of a row have the same weight, up to rounding.
    rows = (
        np.unique(weights.astype(np.float32), return_index=True)[1]
        if skip_copies
        else np.arange(len(weights))
    )
    return [row for row in rows[top_columns(weights[rows][None], n)[0]].tolist() if weights[row] > 0]


def _leaf_rows(X: Any, weights: np.ndarray, filled: np.ndarray, n: int) -> list[list[int]]:
    """Rank each leaf's rows by its share of them, times their likeness to its other rows."""
    # Equal rows, and almost surely no others, have the same product with a random vector.
    probe = np.random.default_rng(0).random(X.shape[1])
    signatures = np.concatenate([block @ probe for _, block in row_blocks(X)])
    counted = np.zeros_like(filled)
    counted[np.unique(signatures, return_index=True)[1]] = True
    counted &= filled
    leaves = weights.argmax(axis=1)
    scores = divide(weights.max(axis=1), weights.sum(axis=1)) * _likeness(X, leaves, counted)
    ranked = np.argsort(-scores, kind="stable")
    ranked = ranked[counted[ranked]]
    candidates = (
        ranked[leaves[ranked] == leaf][: n * _CANDIDATES_PER_ROW] for leaf in range(weights.shape[1])
    )
    return [rows[_varied(take_rows(X, rows), n)].tolist() for rows in candidates]


def _likeness(X: Any, leaves: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """Return each counted row's sum of TF-IDF cosines with the counted rows of its leaf."""
    holding = sum(counted[rows] @ block.sign() for rows, block in row_blocks(X))
    idf = np.log((2 + counted.sum()) / (1 + holding))

    def entries() -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Yield the rows, columns and values of the unit TF-IDF vectors, a block at a time."""
        for rows, block in row_blocks(X):
            unit = normalize(with_values(block, np.log1p(block.data) * idf[block.indices])).tocoo()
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
