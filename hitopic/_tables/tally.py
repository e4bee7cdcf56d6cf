"""How rows add up in a comparison. A row counts for each of its topics, and a slice by its weights."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from hitopic._clusters.samples import NO_LEAF
from hitopic._compute.arrays import distributions, divide, ratio
from hitopic._compute.sparse import membership_matrix
from hitopic._model.assignment import Assignment
from hitopic._tables.short_rows import correct_short_rows

# Corrected sums fill a units x topics array. Units are pooled to keep it under this many entries.
_MOST_ENTRIES = 2**22


class UnitSums(NamedTuple):
    """Each topic's weight in each independent unit, as units x topics, and the units' whole weights.

    `n_rows` is the effective number of rows (Kish's formula), or infinity if the rows are mixtures of topics.
    """

    sums: Any
    sizes: np.ndarray
    n_rows: float


def _unit_sums(sums: Any, weights: np.ndarray, units: np.ndarray) -> UnitSums:
    return UnitSums(sums, np.bincount(units, weights), weights.sum() ** 2 / (weights @ weights or 1))


class MentionTally:
    """Counts of the rows that mention each topic. `members` is rows x topics, of 0 and 1."""

    def __init__(self, members: sp.csr_array) -> None:
        self._members = members

    def shares(self, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return ratio(weights @ self._members[rows], weights.sum())

    def unit_sums(self, rows: np.ndarray, weights: np.ndarray, units: np.ndarray) -> UnitSums:
        in_units = membership_matrix(units, units.max(initial=-1) + 1) * weights
        return _unit_sums(in_units @ self._members[rows], weights, units)

    def values(self, rows: np.ndarray, topics: np.ndarray) -> np.ndarray:
        return self._members[:, topics][rows].toarray()


class DocumentTally:
    """Counts of assigned documents, corrected for very short ones. `file` assigns rows that were cut short.

    The correction works on the parts as they were before any split, merge or drop. So such an edit
    changes nothing for the topics that it does not touch.
    """

    def __init__(
        self, assignment: Assignment, level: int, words: Any, file: Callable[[Any], Assignment] | None
    ) -> None:
        self._topics, self._n_topics = assignment.columns(level), assignment.topics.hierarchy.n_topics[level]
        rows = np.flatnonzero(assignment.origins != NO_LEAF)
        # Only origins that hold a row get a number. The last entry serves the rows with no origin.
        numbers = np.full(len(assignment.topics.leaf_of_cluster) + 1, NO_LEAF)
        used = np.unique(assignment.origins[rows])
        numbers[used] = np.arange(len(used))
        self._origins, self._cells = numbers[assignment.origins], np.zeros(len(self._topics), dtype=np.intp)
        self._corrections = np.zeros((1, len(used)))
        # A query is exact for a text of any length, and a row that is cut short cannot be matched with it.
        rows = np.flatnonzero((assignment.origins != NO_LEAF) & np.logical_not(assignment.is_matched))
        numbers[np.setdiff1d(used, assignment.origins[rows])] = NO_LEAF
        if file and len(rows):
            self._cells[rows], corrections = correct_short_rows(
                words,
                rows,
                assignment.n_known[rows],
                self._origins[rows],
                lambda cut: numbers[file(cut).origins],
            )
            self._corrections = np.pad(corrections, ((0, 0), (0, len(used) - corrections.shape[1])))
        members = membership_matrix(self._origins, len(used))
        to_topics = (members @ membership_matrix(self._topics, self._n_topics).T).toarray()
        self._by_topic = self._corrections @ divide(to_topics, members.sum(axis=1)[:, None])

    def shares(self, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return each topic's share of some rows. Those of dropped topics may be among them."""
        if self._cells[rows].any():
            origins, n_origins = self._origins[rows], self._corrections.shape[1]
            counts, corrected = np.bincount(origins, weights, n_origins), np.zeros(n_origins)
            moved = np.bincount(self._cells[rows], weights, len(self._corrections)) @ self._corrections
            corrected[counts > 0] = _nearest_counts((counts + moved)[counts > 0], counts.sum())
            weights = weights * divide(corrected, counts)[origins]
        sums = membership_matrix(self._topics[rows], self._n_topics) @ weights
        return ratio(sums, sums.sum())

    def unit_sums(self, rows: np.ndarray, weights: np.ndarray, units: np.ndarray) -> UnitSums:
        """Add up rows that are in the tree."""
        is_corrected = self._cells[rows].any()
        units = units % max(2, _MOST_ENTRIES // self._n_topics) if is_corrected else units
        shape = units.max(initial=-1) + 1, self._n_topics
        sums = sp.csr_array((weights, (units, self._topics[rows])), shape=shape)
        if is_corrected:
            by_cell = sp.csr_array((weights, (units, self._cells[rows])), (shape[0], len(self._by_topic)))
            sums = sums + by_cell @ self._by_topic
        return _unit_sums(sums, weights, units)

    def values(self, rows: np.ndarray, topics: np.ndarray) -> np.ndarray:
        """Return rows x topics: values whose mean over any set of rows estimates its shares."""
        return (self._topics[rows, None] == topics) + self._by_topic[:, topics][self._cells[rows]]


class SliceTally:
    """The slices of a tensor each pool many documents, so they count by their weights."""

    def __init__(self, weights: np.ndarray) -> None:
        self._weights = weights.astype(np.float64)

    def shares(self, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        sums = weights @ self._weights[rows]
        return ratio(sums, sums.sum())

    def unit_sums(self, rows: np.ndarray, weights: np.ndarray, units: np.ndarray) -> UnitSums:
        """Slices are mixtures of topics, so their number sets no limit on the precision."""
        members = membership_matrix(units, units.max(initial=0) + 1)
        sums = members @ (weights[:, None] * self._weights[rows])
        return UnitSums(sums, sums.sum(axis=1), np.inf)

    def values(self, rows: np.ndarray, topics: np.ndarray) -> np.ndarray:
        return distributions(self._weights[rows])[:, topics]


Tally = MentionTally | DocumentTally | SliceTally


def _nearest_counts(values: np.ndarray, total: float) -> np.ndarray:
    """Return the nonnegative numbers with this total that are nearest to `values`."""
    surplus = (np.cumsum(np.sort(values)[::-1]) - total) / np.arange(1, len(values) + 1)
    return (values - surplus.max()).clip(0)
