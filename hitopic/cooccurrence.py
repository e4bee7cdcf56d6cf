"""Which words occur together: a sparse word graph, and word vectors. Nothing here is words x words."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from sklearn.utils import check_random_state
from torch import Tensor
from torch.nn.functional import normalize

from hitopic._distributed import Team
from hitopic._sparse import Rows, row_of_each, select, with_values
from hitopic._validation import check_counts, check_integer

__all__ = ["normalized_adjacency", "word_graph", "word_vectors"]

# The counts of at most about this many word pairs are in memory at once.
_BLOCK_PAIRS = 4_000_000
# The randomised SVD's extra directions and passes. With two passes, topics were less coherent.
_OVERSAMPLING, _POWER_STEPS = 16, 4


def word_graph(
    X: Any, *, n_neighbors: int = 12, min_count: int = 2, max_words: int | None = None
) -> sp.csr_array:
    """Link each word to those with which it shares documents most surprisingly.

    Parameters
    ----------
    X : array-like or sparse of shape (n_documents, n_words)
        Counts.
    n_neighbors : int, default=12
        Each word picks this many neighbours by NPMI. A link stands if either end picks it.
    min_count : int, default=2
        A pair must share this many documents.
    max_words : int, optional
        Count only each document's `max_words` strongest words by TF-IDF. Time grows with the square
        of a document's distinct words, so set this for long documents.

    Returns
    -------
    scipy.sparse.csr_array of shape (n_words, n_words)
        Symmetric, with an empty diagonal. Each entry is the pair's NPMI, above 0.
    """
    return _word_graph(
        check_counts(X),
        Team(),
        n_neighbors=check_integer("n_neighbors", n_neighbors),
        min_count=check_integer("min_count", min_count),
        max_words=None if max_words is None else check_integer("max_words", max_words),
    )


def normalized_adjacency(graph: Any) -> sp.csr_array:
    """Add self-loops to a graph and divide each link by the roots of both degrees (Eq. 13).

    Parameters
    ----------
    graph : array-like or sparse of shape (n_words, n_words)
        Nonnegative link weights, such as the result of `word_graph`.

    Returns
    -------
    scipy.sparse.csr_array of shape (n_words, n_words)
    """
    links = check_counts(graph)
    if links.shape[0] != links.shape[1]:
        raise ValueError(f"graph must be square; got shape {links.shape}.")
    looped = sp.csr_array(links + sp.eye_array(links.shape[0]))
    scale = looped.sum(axis=1) ** -0.5
    return with_values(looped, looped.data * scale[row_of_each(looped)] * scale[looped.indices])


def word_vectors(X: Any, *, n_dimensions: int = 96, random_state: Any = None) -> np.ndarray:
    """Give nearby vectors to words that occur in similar documents.

    They come from a randomised SVD of log(1 + count) x IDF, with documents and then words scaled to
    unit length.

    Parameters
    ----------
    X : array-like or sparse of shape (n_documents, n_words)
        Counts.
    n_dimensions : int, default=96
        The length of a vector; `n_words` if that is less.
    random_state : int, RandomState or None, default=None
        Seeds the SVD.

    Returns
    -------
    ndarray of shape (n_words, n_dimensions)
        Unit rows, and zeros for a word that never occurs.
    """
    n_dimensions = check_integer("n_dimensions", n_dimensions)
    generator = torch.Generator().manual_seed(int(check_random_state(random_state).randint(2**31)))
    return _word_vectors(check_counts(X), Team(), n_dimensions, generator, torch.device("cpu"))[0].numpy()


def _document_counts(X: sp.csr_array, team: Team) -> tuple[np.ndarray, int]:
    """Return how many documents hold each word, and how many there are."""
    local = np.append(np.bincount(X.indices, minlength=X.shape[1]), X.shape[0])
    total = team.sum(torch.as_tensor(local)).numpy()
    return total[:-1], int(total[-1])


def _log_tfidf(X: sp.csr_array, team: Team) -> sp.csr_array:
    holding, n_documents = _document_counts(X, team)
    return with_values(X, np.log1p(X.data) * (1 + np.log((1 + n_documents) / (1 + holding)))[X.indices])


def _strongest(matrix: sp.csr_array, n: int) -> sp.csr_array:
    """Keep the `n` largest entries of each row of a positive matrix; a tie goes to the earlier entry."""
    rows = row_of_each(matrix)
    # Positive floats sort as their bits do, so one integer sort orders by row and then by value.
    keys = (rows.astype(np.int64) << 32) - matrix.data.astype(np.float32).view(np.int32)
    order = torch.as_tensor(keys).sort(stable=True).indices.numpy()
    keep = np.zeros(matrix.nnz, dtype=bool)
    keep[order[np.arange(matrix.nnz) - matrix.indptr[rows] < n]] = True
    return select(matrix, keep)


def _word_graph(
    X: sp.csr_array, team: Team, *, n_neighbors: int = 12, min_count: int = 2, max_words: int | None = None
) -> sp.csr_array:
    if max_words is not None:
        X = _strongest(_log_tfidf(X, team), max_words)
    present = with_values(X, np.ones(X.nnz, dtype=np.int32))
    holding, n_documents = _document_counts(present, team)
    by_word = sp.csr_array(present.T)
    pairs = team.sum(torch.as_tensor(by_word @ np.diff(present.indptr).astype(np.int64))).numpy()
    block_of = np.cumsum(np.minimum(pairs, X.shape[1])) // _BLOCK_PAIRS
    blocks = []
    for words in np.split(np.arange(X.shape[1]), np.flatnonzero(np.diff(block_of)) + 1):
        first, *others = team.gather(by_word[words[0] : words[-1] + 1] @ present)
        joint = sum(others, start=first)
        joint = select(joint, joint.data >= min_count)
        joint.sort_indices()
        own, share = words[row_of_each(joint)], joint.data / n_documents
        surprise = np.log(share / (holding[own] / n_documents) / (holding[joint.indices] / n_documents))
        npmi = np.divide(surprise, -np.log(share), out=np.zeros(joint.nnz), where=share < 1)
        blocks.append(
            _strongest(select(with_values(joint, npmi), (npmi > 0) & (own != joint.indices)), n_neighbors)
        )
    picked = sp.vstack(blocks, format="csr")
    return sp.csr_array(picked.maximum(picked.T))


def _word_vectors(
    X: sp.csr_array, team: Team, n_dimensions: int, generator: torch.Generator, device: torch.device
) -> tuple[Tensor, Tensor]:
    """Return unit word vectors, and how much of each word's column they explain."""
    weighted = _log_tfidf(X, team)
    rows = row_of_each(weighted)
    weighted.data /= np.sqrt(np.bincount(rows, weighted.data**2))[rows]
    squares = np.bincount(weighted.indices, weighted.data**2, minlength=X.shape[1]).astype(np.float64)
    lengths = team.sum(torch.as_tensor(squares)).sqrt()
    weighted.data /= lengths.numpy()[weighted.indices]
    matrix = Rows(weighted, device, transposable=True)

    width = min(n_dimensions + _OVERSAMPLING, X.shape[1])
    image = torch.randn(X.shape[1], width, generator=generator, dtype=torch.float32).to(device)
    for _ in range(_POWER_STEPS + 1):
        basis = _orthonormal(image)
        image = team.sum(matrix.transposed_times(matrix.times(basis)))
    squared_values, rotation = (
        part.flip(-1)[..., :n_dimensions] for part in torch.linalg.eigh(basis.T @ image)
    )
    values = squared_values.clamp_min(squared_values[0] * 1e-5 + 1e-12).sqrt()
    loadings = image @ (rotation / values)
    return _centred(loadings / values.sqrt(), (lengths > 0).to(device)), loadings.square().sum(dim=1)


def _orthonormal(columns: Tensor) -> Tensor:
    """Return an orthonormal basis, from the small Gram matrix: a tall QR takes several times as long."""
    squares, rotation = torch.linalg.eigh((columns.T @ columns).double())
    return columns @ (rotation / squares.clamp_min(squares[-1] * 1e-6 + 1e-30).sqrt()).float()


def _centred(vectors: Tensor, known: Tensor) -> Tensor:
    """Return unit rows with the direction that all known words share removed; other rows are zero."""
    unit = normalize(vectors, dim=1) * known[:, None]
    return normalize(unit - unit.sum(dim=0) / known.sum().clamp_min(1), dim=1, eps=1e-4) * known[:, None]
