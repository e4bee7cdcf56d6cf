"""Gives each word of the training documents to the leaf that it came from."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from hitopic._compute.arrays import divide
from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.sparse import proportions, row_of_each
from hitopic._leaves.counts import LeafWordCounts

# A document's words may come from this many of its strongest leaves, if they have this much of it.
_N_SOURCES, _LEAST_WEIGHT = 3, 0.03
_ROUNDS = 8
# A document is a mixture if that explains it better than its own leaf by this log-likelihood. Without
# the test, a leaf of filler would slowly take the common words of every document.
_LEAST_GAIN = 1.0
# Products of two such numbers are still normal in float32.
_TINY = 1e-18


class Sources(NamedTuple):
    """Each document's strongest leaves and their weights, strongest first; both are documents x leaves."""

    leaves: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, weights: np.ndarray) -> Sources:
        leaves = np.argsort(-weights, axis=1, kind="stable")[:, :_N_SOURCES].copy()
        strongest = np.take_along_axis(weights, leaves, axis=1)
        return cls(leaves, divide(strongest, strongest.sum(axis=1, keepdims=True)))


def attribute_words(
    presence: LeafWordCounts,
    X: sp.csr_array,
    sources: Sources,
    processes: ProcessGroup,
    stands_for: float = 1.0,
) -> LeafWordCounts:
    """Return `presence` with the words of mixed documents divided among their leaves, by EM.

    `presence` has counted each row of `X` wholly in its strongest leaf, `stands_for` times. Left so, a
    leaf would hold its documents' other themes too, and comparisons of groups would be exaggerated.
    """
    X, leaf_of_cell = proportions(X), row_of_each(presence.table())
    lengths, rows, observed = np.diff(X.indptr), row_of_each(X), X.data.astype(np.float32)
    # Sources x entries of X. One cell past the last stands for a word that the source cannot have.
    cells = _possible_cells(presence, leaf_of_cell, X, sources)
    mass, weights = presence.proportions, sources.weights.T.clip(_LEAST_WEIGHT).astype(np.float32)
    for _ in range(_ROUNDS):
        totals = np.bincount(leaf_of_cell, mass, len(presence.n_documents))
        probability = np.append(divide(mass, totals[leaf_of_cell]).clip(_TINY), 0).astype(np.float32)
        parts = probability.take(cells)
        alone = parts[0].copy()
        parts *= weights.repeat(lengths, axis=1)
        mixed = parts.sum(axis=0).clip(_TINY)
        gains = lengths * np.bincount(rows, observed * np.log(mixed / alone), len(lengths))
        parts *= observed / mixed
        weights[:, lengths > 0] = np.add.reduceat(parts, X.indptr[:-1][lengths > 0], axis=1).clip(_TINY)
        is_mixed = (gains > _LEAST_GAIN).repeat(lengths)
        parts *= is_mixed
        parts[0] += observed * ~is_mixed
        mass = processes.total(stands_for * np.bincount(cells.ravel(), parts.ravel(), len(probability))[:-1])
    return replace(presence, proportions=mass.astype(np.float32))


def _possible_cells(
    presence: LeafWordCounts, leaf_of_cell: np.ndarray, X: sp.csr_array, sources: Sources
) -> np.ndarray:
    """Return sources x entries: the cell of `presence` for each entry's word in each of its row's sources."""
    n_leaves, n_cells = len(presence.n_documents), len(leaf_of_cell)
    # The extra leaf has no word, and stands for a source that is too weak.
    lookup = np.full((n_leaves + 1, presence.n_words), n_cells, dtype=np.int32)
    lookup[leaf_of_cell, presence.columns] = np.arange(n_cells)
    leaves = np.where(sources.weights >= _LEAST_WEIGHT, sources.leaves, n_leaves).T
    return lookup.take((leaves * presence.n_words).repeat(np.diff(X.indptr), axis=1) + X.indices).astype(
        np.intp
    )
