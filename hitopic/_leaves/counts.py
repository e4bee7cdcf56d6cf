"""How many of each leaf's documents hold each word."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.sparse import proportions, row_of_each, with_values

# A document counts this much more for a word that makes up all of it. That breaks the ties where
# every document holds every word, and changes nothing else.
_TIE_BREAK = 0.01
# A word must be this many times as common in a topic as in the corpus, to count as typical of it.
_LEAST_LIFT = 1.3


@dataclass(frozen=True)
class LeafWordCounts:
    """A sparse leaves x words table in CSR parts, and the number of documents of each leaf.

    Rows add up, so the table of any coarser level, or of merged leaves, follows from it.
    `proportions` has a second value for each cell: the sum of the word's shares of those documents.
    """

    counts: np.ndarray
    proportions: np.ndarray
    columns: np.ndarray
    offsets: np.ndarray
    n_words: int
    n_documents: np.ndarray
    # The setting of `words="typical"`.
    least_lift: float

    @classmethod
    def of(
        cls, table: sp.csr_array, n_documents: np.ndarray, mass: sp.csr_array | None = None
    ) -> LeafWordCounts:
        """`mass` holds the proportions. Without it, they are taken to be like the counts."""
        table = sp.csr_array(table, dtype=np.float32, copy=True)
        table.sum_duplicates()
        table.eliminate_zeros()
        rows = row_of_each(table)
        if mass is None or not table.nnz:
            shares = proportions(table.astype(np.float64)).data * n_documents[rows]
        else:
            shares = mass.sorted_indices()[rows, table.indices]
        columns, offsets = table.indices.astype(np.int32), table.indptr.astype(np.int32)
        return cls(
            table.data,
            shares.astype(np.float32),
            columns,
            offsets,
            table.shape[1],
            n_documents.astype(np.float64),
            _LEAST_LIFT,
        )

    @classmethod
    def count(
        cls,
        X: sp.csr_array,
        leaves: np.ndarray,
        n_leaves: int,
        processes: ProcessGroup,
        weights: np.ndarray | None = None,
    ) -> LeafWordCounts:
        """Count over all processes. Row d of `X` is filed in `leaves[d]`, and counts `weights[d]` times."""
        weights = np.ones(len(leaves)) if weights is None else weights
        filing = sp.csr_array((weights, (leaves, np.arange(len(leaves)))), shape=(n_leaves, len(leaves)))
        shares = proportions(X)
        both = filing @ with_values(X, 1 + _TIE_BREAK * shares.data), filing @ shares
        table, mass = (
            sum(others, start=first) for first, *others in zip(*processes.gather(both), strict=True)
        )
        return cls.of(table, processes.total(filing.sum(axis=1)), mass)

    def table(self) -> sp.csr_array:
        """Return the counts in float64. Sums of float32 would round differently with each SciPy."""
        parts, shape = (self.counts, self.columns, self.offsets), (len(self.n_documents), self.n_words)
        table = sp.csr_array(parts, shape=shape, dtype=np.float64, copy=True)
        table.check_format(full_check=True)
        return table

    def mass(self) -> sp.csr_array:
        """Return the proportions as a matrix."""
        return with_values(self.table(), self.proportions.astype(np.float64))

    def with_table(
        self, table: sp.csr_array, n_documents: np.ndarray, mass: sp.csr_array | None = None
    ) -> LeafWordCounts:
        """Return other counts under the same setting."""
        return replace(LeafWordCounts.of(table, n_documents, mass), least_lift=self.least_lift)

    def plus(self, other: LeafWordCounts) -> LeafWordCounts:
        """Return the counts of both sets of documents."""
        n_documents = self.n_documents + other.n_documents
        return self.with_table(self.table() + other.table(), n_documents, self.mass() + other.mass())
