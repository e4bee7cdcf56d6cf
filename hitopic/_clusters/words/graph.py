"""A sparse graph of the words that occur together."""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp
from torch import Tensor

from hitopic._clusters.words.svd import document_counts, log_tfidf
from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.sparse import Rows, row_of_each, select, symmetric_times, with_values

# The counts of at most about this many word pairs are in memory at once.
_BLOCK_PAIRS = 4_000_000


def strongest(matrix: sp.csr_array, n: int, by: np.ndarray | None = None) -> sp.csr_array:
    """Keep the `n` entries of each row that are largest, or have most of `by`; a tie goes to the earlier."""
    lengths = np.diff(matrix.indptr)
    if lengths.max(initial=0) <= n:
        return matrix
    # Positive floats sort as their bits do, so one integer sort orders by row and then by value.
    rows, values = row_of_each(matrix), (matrix.data if by is None else by).astype(np.float32)
    keys = (rows.astype(np.int64, copy=False) << 32) - values.view(np.int32)
    last = np.repeat(np.sort(keys)[matrix.indptr[:-1] + lengths.clip(max=n) - 1], lengths)
    keep, ties = keys < last, np.flatnonzero(keys == last)
    room = n - np.diff(np.searchsorted(np.flatnonzero(keep), matrix.indptr))
    keep[ties] = np.arange(len(ties)) < (np.searchsorted(ties, matrix.indptr[:-1]) + room)[rows[ties]]
    return select(matrix, keep)


def link_words(
    X: sp.csr_array,
    processes: ProcessGroup,
    *,
    n_neighbors: int = 12,
    min_count: int = 2,
    max_words: int | None = None,
) -> sp.csr_array:
    """Return the graph that `hitopic.cooccurrence.word_graph` describes, over the rows of all processes."""
    if max_words is not None:
        X = strongest(log_tfidf(X, processes), max_words)
    present = with_values(X, np.ones(X.nnz, dtype=np.int32))
    n_holding, n_documents = document_counts(present, processes)
    by_word = sp.csr_array(present.T)
    pairs = processes.total(by_word @ np.diff(present.indptr).astype(np.int64))
    block_of = np.cumsum(np.minimum(pairs, X.shape[1])) // _BLOCK_PAIRS
    blocks = []
    for words in np.split(np.arange(X.shape[1]), np.flatnonzero(np.diff(block_of)) + 1):
        first, *others = processes.gather(by_word[words[0] : words[-1] + 1] @ present)
        joint = sum(others, start=first)
        joint = select(joint, joint.data >= min_count)
        joint.sort_indices()
        own, share = words[row_of_each(joint)], joint.data / n_documents
        surprise = np.log(share / (n_holding[own] / n_documents) / (n_holding[joint.indices] / n_documents))
        npmi = np.divide(surprise, -np.log(share), out=np.zeros(joint.nnz), where=share < 1)
        positive = select(with_values(joint, npmi), (npmi > 0) & (own != joint.indices))
        blocks.append(strongest(positive, n_neighbors))
    picked = sp.vstack(blocks, format="csr")
    return sp.csr_array(picked.maximum(picked.T))


def adjacency(links: sp.csr_array) -> sp.csr_array:
    """Eq. 13: add self-loops, and divide each link by the square roots of both degrees."""
    looped = sp.csr_array(links + sp.eye_array(links.shape[0]))
    scale = looped.sum(axis=1) ** -0.5
    return with_values(looped, looped.data * scale[row_of_each(looped)] * scale[looped.indices])


def guide(vectors: Tensor, graph: Rows, strength: float) -> Tensor:
    """Eq. 14: pull each word vector toward its neighbours in the graph."""
    return vectors + strength * symmetric_times(graph, vectors)
