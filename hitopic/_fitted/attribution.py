"""Gives each word of the training documents to the leaf that it came from."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from hitopic._compute.arrays import divide
from hitopic._compute.distributed import Team
from hitopic._compute.sparse import proportions, row_of_each
from hitopic._keywords import Presence

# A document's words may come from this many of its strongest leaves, if they have this much of it.
_N_SOURCES, _LEAST_WEIGHT = 4, 0.03
_ROUNDS = 8
# A document is a mixture if that explains it better than its own leaf by this log-likelihood. Without
# the test, a leaf of filler would slowly take the common words of every document.
_LEAST_GAIN = 1.0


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
    presence: Presence, X: sp.csr_array, sources: Sources, team: Team, stands_for: float = 1.0
) -> Presence:
    """Return `presence` with the words of mixed documents divided among their leaves, by EM.

    `presence` has counted each row of `X` wholly in its strongest leaf, `stands_for` times. Left so, a
    leaf would hold its documents' other themes too, and comparisons of groups would be exaggerated.
    """
    leaf_of_cell = row_of_each(presence.table())
    X, rows, n_distinct = proportions(X), row_of_each(X), np.diff(X.indptr)
    entries, ranks, cells = _possible_cells(presence, leaf_of_cell, X, sources)
    links = rows[entries] * sources.leaves.shape[1] + ranks
    mass, weights = presence.proportions.astype(np.float64), sources.weights.clip(_LEAST_WEIGHT).ravel()
    for _ in range(_ROUNDS):
        probability = divide(mass, np.bincount(leaf_of_cell, mass)[leaf_of_cell]).clip(1e-300)[cells]
        parts = probability * weights[links]
        mixed = np.bincount(entries, parts, X.nnz).clip(1e-300)
        # Every entry has a cell in its document's own leaf, and those come first.
        gains = np.bincount(rows, X.data * np.log(mixed / probability[: X.nnz]), X.shape[0]) * n_distinct
        parts *= (X.data / mixed)[entries]
        weights = np.bincount(links, parts, len(weights))
        is_mixed = (gains > _LEAST_GAIN)[rows]
        parts *= is_mixed[entries]
        parts[: X.nnz] += X.data * ~is_mixed
        mass = team.total(stands_for * np.bincount(cells, parts, len(mass)))
    return replace(presence, proportions=mass.astype(np.float32))


def _possible_cells(
    presence: Presence, leaf_of_cell: np.ndarray, X: sp.csr_array, sources: Sources
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """List where each entry of `X` may go: the entry, the rank of a source, and that leaf's cell."""
    numbers = np.arange(1, len(leaf_of_cell) + 1)
    shape = len(presence.n_documents), presence.n_words
    lookup, rows = sp.csr_array((numbers, presence.columns, presence.offsets), shape=shape), row_of_each(X)
    found = []
    for rank, (leaves, weights) in enumerate(zip(sources.leaves.T, sources.weights.T, strict=True)):
        entries = np.flatnonzero((weights >= _LEAST_WEIGHT)[rows] | (rank == 0))
        cells = lookup[leaves[rows[entries]], X.indices[entries]] - 1 if len(entries) else entries
        found.append((entries[cells >= 0], np.full(np.count_nonzero(cells >= 0), rank), cells[cells >= 0]))
    entries, ranks, cells = map(np.concatenate, zip(*found, strict=True))
    return entries, ranks, cells
