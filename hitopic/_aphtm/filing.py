"""The mixture's components are clusters of documents, one per leaf. This says which a document is in."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn.functional import normalize

from hitopic._aphtm.embeddings import reduce_embeddings
from hitopic._aphtm.tensors import Tensors
from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.sparse import Rows, membership_matrix
from hitopic._compute.weighting import weigh


class WordClusters(NamedTuple):
    """The fields of `Tensors` that describe the clusters by their words."""

    word_weights: Tensor
    leaf_words: Tensor
    leaf_mass: Tensor

    @classmethod
    def of(cls, tensors: Tensors[Tensor]) -> WordClusters:
        return cls(*(getattr(tensors, name) for name in cls._fields))

    def match(self, documents: Rows, keep: Tensor | None = None) -> Tensor:
        """Return the cosine of each document's weighted words with each leaf's, from 0 to 1."""
        weights = self.word_weights if keep is None else self.word_weights * keep
        values = documents.values.sqrt() * weights.index_select(0, documents.columns)
        length = documents.row_sums(values.square()).sqrt().clamp_min(1e-30)
        return documents.times(self.leaf_words, values) / length[:, None]

    def sums(self) -> Tensor:
        """Return the sum of each leaf's weighted documents, as words x leaves."""
        return self.leaf_words.square().mul_(self.leaf_mass)

    def add(self, rows: sp.csr_array, leaves: np.ndarray, processes: ProcessGroup) -> None:
        """Add each process's documents to their `leaves`, in place."""
        added = membership_matrix(leaves, len(self.leaf_mass)) @ weigh(rows, self.word_weights.cpu().numpy())
        dense = torch.as_tensor(added.astype(np.float32).T.toarray(order="C"), device=self.leaf_mass.device)
        sums = self.sums().add_(processes.sum(dense))
        self.leaf_mass.copy_(sums.sum(dim=0))
        # The root keeps a leaf's commonest words from drowning the many rare ones that are as telling.
        self.leaf_words.copy_(sums.div_(self.leaf_mass.clamp_min(1e-30)).sqrt_())


class EmbeddingClusters(NamedTuple):
    """The fields of `Tensors` that describe the clusters by their embeddings, if the fit had any."""

    embedding_mean: Tensor
    embedding_axes: Tensor
    leaf_embeddings: Tensor

    @classmethod
    def of(cls, tensors: Tensors[Tensor]) -> EmbeddingClusters:
        return cls(*(getattr(tensors, name) for name in cls._fields))

    def match(self, embeddings: Tensor) -> Tensor:
        """Return the cosine of each document's unit embedding with the mean of each leaf's."""
        reduced = reduce_embeddings(embeddings, self.embedding_mean, self.embedding_axes)
        return reduced @ normalize(self.leaf_embeddings, dim=1).T

    def add(self, embeddings: Tensor, leaves: np.ndarray, processes: ProcessGroup) -> None:
        """Add each process's documents to their `leaves`, in place."""
        reduced = reduce_embeddings(embeddings, self.embedding_mean, self.embedding_axes)
        added = membership_matrix(leaves, len(self.leaf_embeddings)) @ reduced.cpu().numpy()
        self.leaf_embeddings.add_(
            processes.sum(torch.as_tensor(added, dtype=reduced.dtype, device=reduced.device))
        )


def add_documents(
    tensors: Tensors[Tensor],
    rows: sp.csr_array,
    embeddings: Tensor | None,
    leaves: np.ndarray,
    processes: ProcessGroup,
) -> None:
    """Add documents to the clusters of their `leaves`, in place."""
    WordClusters.of(tensors).add(rows, leaves, processes)
    if embeddings is not None:
        EmbeddingClusters.of(tensors).add(embeddings, leaves, processes)


def log_lift(sums: Tensor) -> Tensor:
    """Return log(1 + a word's share of a cluster / its share of all), from words x clusters sums."""
    expected = sums.sum(dim=1, keepdim=True) * (sums.sum(dim=0) / sums.sum().clamp_min(1e-30))
    return (sums / expected.clamp_min_(1e-30)).add_(1).log_()
