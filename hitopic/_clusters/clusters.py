"""The one description of a leaf: the sum of its documents' weighted words, vectors and embeddings."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
import torch

from hitopic._clusters.finding.kmeans import cluster_sums
from hitopic._clusters.reading.embeddings import reduce_embeddings
from hitopic._clusters.samples import Block
from hitopic._clusters.words.space import document_vectors
from hitopic._compute.arrays import divide, spread
from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.runtime import on_device
from hitopic._compute.sparse import Rows, with_values
from hitopic._compute.weighting import weigh


@dataclass(frozen=True)
class Space:
    """What turns a document's counts into its weighted words and its vector.

    Attributes
    ----------
    word_weights : ndarray of shape (n_words,)
        It is 0 for a word that the model has never seen.
    is_added : ndarray of bool
        Whether an edit taught the word. Such a word has no vector and no part in a document's length, so
        it changes no score of an earlier cluster.
    word_vectors : ndarray of shape (n_words, n_dimensions)
    embedding_mean, embedding_axes : ndarray or None
        If the fit had embeddings, their mean and their principal axes.
    """

    word_weights: np.ndarray
    is_added: np.ndarray
    word_vectors: np.ndarray
    embedding_mean: np.ndarray | None
    embedding_axes: np.ndarray | None

    def spread(self, columns: np.ndarray, n_words: int) -> Space:
        """Return the space with its words at `columns` of a larger vocabulary."""
        by_word = ("word_weights", "is_added", "word_vectors")
        return replace(self, **{name: spread(getattr(self, name), columns, n_words) for name in by_word})

    def reduce(self, embeddings: torch.Tensor) -> torch.Tensor:
        """Return unit embeddings on the fit's principal axes."""
        parts = self.embedding_mean, self.embedding_axes
        return reduce_embeddings(
            embeddings, *(on_device(p, embeddings.device, embeddings.dtype) for p in parts)
        )

    def sum_documents(
        self, filed: Iterable[tuple[Block, np.ndarray]], n: int, processes: ProcessGroup, device: torch.device
    ) -> Sums:
        """Sum the blocks of all processes into `n` clusters. Each block comes with its rows' clusters."""
        word_vectors = on_device(self.word_vectors, device)
        width = 0 if self.embedding_axes is None else self.embedding_axes.shape[1]
        words, vectors, embeddings = (
            word_vectors.new_zeros(n, size) for size in (*word_vectors.shape, width)
        )
        for block, clusters in filed:
            weighted = weigh(block.counts, self.word_weights)
            rows = Rows(weighted, device)
            cells = torch.as_tensor(clusters, device=device).long()[rows.rows] * words.shape[1] + rows.columns
            words.view(-1).index_add_(0, cells, rows.values)
            if vectors.shape[1]:
                vectors += cluster_sums(document_vectors(weighted, word_vectors), clusters, n)
            if block.embeddings is not None:
                embeddings += cluster_sums(self.reduce(block.embeddings), clusters, n)
        first, *others = (processes.sum(sums).cpu().numpy() for sums in (words, vectors, embeddings))
        return Sums(sp.csr_array(first), *others)


class Sums(NamedTuple):
    """Clusters as they are added and mixed. Each field has a row for each cluster."""

    words: sp.csr_array
    vectors: np.ndarray
    embeddings: np.ndarray

    @property
    def mass(self) -> np.ndarray:
        return self.words.sum(axis=1)

    def plus(self, other: Sums) -> Sums:
        return Sums(*(own + theirs for own, theirs in zip(self, other, strict=True)))

    def mixed(self, shares: Any) -> Sums:
        """Return new clusters that are `shares` (new x old) of these."""
        return Sums(*(sp.csr_array(shares) @ field for field in self))


@dataclass(frozen=True)
class Clusters:
    """Clusters as the scorer reads them.

    Attributes
    ----------
    words : CSR matrix of shape (n_words, n_clusters)
        The root of each word's share of the cluster. The root keeps the commonest words from drowning the
        many rare ones that are as telling.
    mass : ndarray of shape (n_clusters,)
        The total of which those are shares.
    vectors, embeddings : ndarray of shape (n_clusters, n_dimensions)
        The sums over the cluster's documents. An edit that was given no embeddings leaves zeros.
    priors : ndarray of shape (n_clusters,)
        They decide where a document matches nothing.
    bonuses : ndarray of shape (n_clusters,)
        Added to the score. A cluster of a few examples lacks many of its theme's words, and needs one.
    """

    words: sp.csr_array
    mass: np.ndarray
    vectors: np.ndarray
    embeddings: np.ndarray
    priors: np.ndarray
    bonuses: np.ndarray

    @classmethod
    def of(cls, sums: Sums, priors: Any, bonuses: Any = 0.0) -> Clusters:
        mass, by_word = sums.mass, sp.csr_array(sums.words.T)
        words = with_values(by_word, np.sqrt(divide(by_word.data, mass[by_word.indices])).astype(np.float32))
        others = mass, sums.vectors, sums.embeddings, np.full(len(mass), priors), np.full(len(mass), bonuses)
        return cls(words, *(array.astype(np.float32) for array in others))

    def __len__(self) -> int:
        return len(self.mass)

    def sums(self, which: Any = slice(None)) -> Sums:
        words = sp.csr_array((self.words[:, which].power(2) * self.mass[which]).T)
        return Sums(words, self.vectors[which], self.embeddings[which])

    def plus(self, sums: Sums) -> Clusters:
        """Return the clusters with more documents."""
        return Clusters.of(self.sums().plus(sums), self.priors, self.bonuses)

    def extended(self, more: Clusters) -> Clusters:
        """Return these clusters, followed by `more`."""
        arrays = (
            np.concatenate([own, vars(more)[name]]) for name, own in vars(self).items() if name != "words"
        )
        return Clusters(sp.hstack([self.words, more.words], format="csr"), *arrays)

    def spread(self, columns: np.ndarray, n_words: int) -> Clusters:
        """Return the clusters with their words at `columns` of a larger vocabulary."""
        offsets = np.append(0, spread(np.diff(self.words.indptr), columns, n_words).cumsum()).astype(np.int32)
        return replace(
            self, words=sp.csr_array((self.words.data, self.words.indices, offsets), (n_words, len(self)))
        )
