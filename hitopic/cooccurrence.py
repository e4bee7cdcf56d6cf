"""A sparse graph of the words that occur together, and word vectors. Neither needs a dense matrix."""

from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from sklearn.utils import check_random_state

from hitopic._clusters.words.graph import adjacency, link_words
from hitopic._clusters.words.svd import embed_words
from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.runtime import torch_defaults
from hitopic._validation import check_counts, check_integer

__all__ = ["normalized_adjacency", "word_graph", "word_vectors"]


@torch_defaults()
def word_graph(
    X: Any, *, n_neighbors: int = 12, min_count: int = 2, max_words: int | None = None
) -> sp.csr_array:
    """Link each word to the words that occur with it much more often than by chance.

    Parameters
    ----------
    X : array-like or sparse of shape (n_documents, n_words)
        Counts.
    n_neighbors : int, default=12
        Each word picks this many neighbours with the highest NPMI. Two words are linked if either one picks
        the other.
    min_count : int, default=2
        Two words must occur together in at least this many documents.
    max_words : int, optional
        Count only each document's `max_words` words with the highest TF-IDF. The time grows with the square
        of a document's number of distinct words, so set this for long documents.

    Returns
    -------
    scipy.sparse.csr_array of shape (n_words, n_words)
        Symmetric, with an empty diagonal. Each entry is the pair's NPMI, above 0.

    Examples
    --------
    >>> X = [[3, 2, 0, 0], [2, 3, 0, 0], [0, 0, 3, 2], [0, 0, 2, 3]] * 5
    >>> word_graph(X).toarray()[0].round(2).tolist()
    [0.0, 1.0, 0.0, 0.0]
    """
    return link_words(
        check_counts(X),
        ProcessGroup(),
        n_neighbors=check_integer("n_neighbors", n_neighbors),
        min_count=check_integer("min_count", min_count),
        max_words=None if max_words is None else check_integer("max_words", max_words),
    )


def normalized_adjacency(graph: Any) -> sp.csr_array:
    """Add self-loops to a graph and divide each link by the square roots of both degrees (Eq. 13).

    Parameters
    ----------
    graph : array-like or sparse of shape (n_words, n_words)
        Nonnegative link weights, such as the result of `word_graph`. The result is sparse, of this shape.

    Examples
    --------
    >>> normalized_adjacency([[0, 1], [1, 0]]).toarray().round(2).tolist()
    [[0.5, 0.5], [0.5, 0.5]]
    """
    links = check_counts(graph)
    if links.shape[0] != links.shape[1]:
        raise ValueError(f"graph must be square; got shape {links.shape}.")
    return adjacency(links)


@torch_defaults()
def word_vectors(X: Any, *, n_dimensions: int = 96, random_state: Any = None) -> np.ndarray:
    """Give nearby vectors to words that occur in similar documents.

    They come from a randomised SVD of log(1 + count) x IDF, with documents and then words scaled to
    unit length.

    Parameters
    ----------
    X : array-like or sparse of shape (n_documents, n_words)
        Counts.
    n_dimensions : int, default=96
        The length of a vector. It is reduced to `n_words` if that is smaller.
    random_state : int, RandomState or None, default=None
        The random seed for the SVD.

    Returns
    -------
    ndarray of shape (n_words, n_dimensions)
        Each row has length 1, except that it is all zeros for a word that never occurs.

    Examples
    --------
    >>> X = [[3, 2, 0, 0], [2, 3, 0, 0], [0, 0, 3, 2], [0, 0, 2, 3]] * 5
    >>> word_vectors(X, n_dimensions=2, random_state=0).shape
    (4, 2)
    """
    n_dimensions = check_integer("n_dimensions", n_dimensions)
    generator = torch.Generator().manual_seed(int(check_random_state(random_state).randint(2**31)))
    vectors, _ = embed_words(check_counts(X), ProcessGroup(), n_dimensions, generator, torch.device("cpu"))
    return vectors.numpy()
