"""How many of each leaf's documents contain each word."""

from __future__ import annotations

import operator
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.sparse import (
    membership_matrix,
    proportions,
    row_blocks,
    row_of_each,
    select,
    with_values,
)

# A document's count for a word is 1, plus this times the word's fraction of the document. That breaks ties if
# every document contains every word, and changes nothing else.
_TIE_BREAK = 0.01
# A word must be this many times as common in a topic as in the corpus, to count as typical of it.
_LEAST_LIFT = 1.3
# Where a document's counts are taken from a leaf, rounding leaves less than this behind.
_ROUNDING = 0.02


class Counts(NamedTuple):
    """How many documents hold each word, and how many there are, for each leaf or for a corpus."""

    document_frequency: Any
    n_documents: Any


@dataclass(frozen=True)
class LeafWordCounts:
    """A sparse leaves x words table in CSR parts, and the number of documents of each leaf.

    Rows add up, so the table of any coarser level, or of merged leaves, follows from it.
    """

    counts: np.ndarray
    columns: np.ndarray
    offsets: np.ndarray
    n_words: int
    n_documents: np.ndarray
    # The value of `_LEAST_LIFT` when the model was fitted.
    least_lift: float

    @classmethod
    def of(cls, table: sp.csr_array, n_documents: np.ndarray) -> LeafWordCounts:
        table = sp.csr_array(table, dtype=np.float32, copy=True)
        table.sum_duplicates()
        table.eliminate_zeros()
        columns, offsets = table.indices.astype(np.int32), table.indptr.astype(np.int32)
        return cls(table.data, columns, offsets, table.shape[1], n_documents.astype(np.float64), _LEAST_LIFT)

    @classmethod
    def count(cls, X: Any, leaves: np.ndarray, n_leaves: int, processes: ProcessGroup) -> LeafWordCounts:
        """Count over all processes. Row d of `X` belongs to `leaves[d]`, or to none if that is negative."""
        table = sp.csr_array((n_leaves, X.shape[1]))
        for rows, block in row_blocks(X, large=True):
            held = with_values(block, 1 + _TIE_BREAK * proportions(block).data)
            table += membership_matrix(leaves[rows], n_leaves) @ held
        n_documents = processes.total(np.bincount(leaves[leaves >= 0], minlength=n_leaves))
        return cls.of(reduce(operator.add, processes.gather(table)), n_documents)

    def table(self) -> sp.csr_array:
        """Return the counts in float64. Sums of float32 would round differently with each SciPy."""
        parts, shape = (self.counts, self.columns, self.offsets), (len(self.n_documents), self.n_words)
        table = sp.csr_array(parts, shape=shape, dtype=np.float64, copy=True)
        table.check_format(full_check=True)
        return table

    def total(self) -> Counts:
        return Counts(self.table().sum(axis=0), float(self.n_documents.sum()))

    def padded(self, n_more: int) -> LeafWordCounts:
        """Return the counts, followed by empty leaves."""
        offsets = np.pad(self.offsets, (0, n_more), mode="edge")
        return replace(self, offsets=offsets, n_documents=np.pad(self.n_documents, (0, n_more)))

    def widen(self, columns: np.ndarray, n_words: int) -> LeafWordCounts:
        """Return the counts with their words at `columns` of a larger vocabulary."""
        return replace(self, columns=columns[self.columns].astype(np.int32), n_words=n_words)

    def with_table(self, table: sp.csr_array, n_documents: np.ndarray) -> LeafWordCounts:
        """Return other counts with the same `least_lift`."""
        return replace(LeafWordCounts.of(table, n_documents), least_lift=self.least_lift)

    def plus(self, other: LeafWordCounts) -> LeafWordCounts:
        """Return the counts of both sets of documents. Negative counts take documents away."""
        table, n_documents = self.table() + other.table(), self.n_documents + other.n_documents
        return self.with_table(
            select(table, (table.data > _ROUNDING) & (n_documents > 0)[row_of_each(table)]), n_documents
        )
