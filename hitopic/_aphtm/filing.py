"""The mixture's components are clusters of documents, one per leaf. This says which a document is in."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn.functional import normalize

from hitopic._aphtm.embeddings import reduce_embeddings
from hitopic._aphtm.encoding import Encoding
from hitopic._aphtm.tensors import Tensors
from hitopic._clustering.kmeans import cluster_sums
from hitopic._clustering.vectors import document_vectors
from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.sparse import Rows
from hitopic._compute.weighting import weigh

# More than any difference of scores. The leaves of a document's code gain this, and that of a frequent text
# gains twice as much for its copies, and loses it for other documents.
_DECISIVE = 30.0


class Block(NamedTuple):
    """Some training documents: their counts, and their unit embeddings if the fit has any."""

    counts: sp.csr_array
    embeddings: Tensor | None


class WordClusters:
    """Scores documents against the clusters by their words; see `Encoding`."""

    def __init__(self, tensors: Tensors[Tensor], encoding: Encoding) -> None:
        self.tensors, self.encoding = tensors, encoding
        self.parents = (
            [logits.argmax(dim=1) for logits in tensors.edge_logits] if encoding.path_weight else []
        )
        # The clusters of the levels above, coarsest first. Each is the sum of its children.
        self.upper_words: list[Tensor] = []
        sums, mass = (word_sums(tensors), tensors.leaf_mass) if self.parents else (tensors.leaf_mass,) * 2
        for logits in tensors.edge_logits[::-1][: len(self.parents)]:
            members = logits.softmax(dim=1).detach()
            sums, mass = sums @ members, mass @ members
            self.upper_words.insert(0, (sums / mass.clamp_min(1e-30)).sqrt_())
        # The leaves of frequent texts come last.
        self.frequent = slice(int((tensors.least_match == 0).sum()), None)
        self.centres = encoding.vector_weight * normalize(tensors.leaf_vectors, dim=1).T

    def scores(self, documents: Rows, reduced: Tensor | None, keep: Tensor | None) -> Tensor:
        """Return documents x leaves. Words where `keep` is false are left out.

        The documents' `reduced` embeddings count here only toward their codes.
        """
        tensors, encoding = self.tensors, self.encoding
        weights = tensors.word_weights if keep is None else tensors.word_weights * keep
        values = documents.values.sqrt() * weights.index_select(0, documents.columns)
        values /= documents.row_sums(values.square()).sqrt().clamp_min(1e-30).index_select(0, documents.rows)
        # A match is the cosine of a document's weighted words with a cluster's.
        matches = documents.times(tensors.leaf_words, values)
        is_copy = matches[:, self.frequent] >= tensors.least_match[self.frequent]
        # With this floor, a document without words falls to each leaf by that leaf's prior weight.
        scores = matches.add_(encoding.no_match * tensors.usage ** (1 / encoding.word_power)).log_()
        scores[:, self.frequent] += _DECISIVE * (4 * is_copy - 2)
        if encoding.vector_weight:
            vectors = normalize(documents.times(tensors.document_words, values), dim=1)
            scores.addmm_(vectors, self.centres)
            if tensors.leaf_classes is not None:
                scores += _DECISIVE * self._has_best_code(documents, values, vectors, reduced)
        above = scores.new_zeros(())
        for words, parents in zip(self.upper_words, self.parents, strict=True):
            above = (above + documents.times(words, values).add_(encoding.no_match).log_()).index_select(
                1, parents
            )
        return scores.add_(above, alpha=encoding.path_weight)

    def _has_best_code(
        self, documents: Rows, values: Tensor, vectors: Tensor, reduced: Tensor | None
    ) -> Tensor:
        """Return documents x leaves: whether the leaf lies under the codes that the classifier chooses."""
        classes, by_word, by_vector = (
            self.tensors.leaf_classes,
            self.tensors.class_words,
            self.tensors.class_vectors,
        )
        assert classes is not None and by_word is not None and by_vector is not None  # noqa: PT018
        if reduced is not None:
            vectors, classes = torch.cat([vectors, reduced], dim=1), classes + by_word.shape[1] // 2
        scores = (
            documents.times(by_word, values)
            .addmm_(vectors, by_vector[: vectors.shape[1]])
            .add_(by_vector[-1])
        )
        by_leaf = scores[:, classes].sum(dim=2)
        return by_leaf == by_leaf.amax(dim=1, keepdim=True)


def word_sums(tensors: Tensors[Tensor]) -> Tensor:
    """Return the sum of each leaf's weighted documents, as words x leaves."""
    return tensors.leaf_words.square().mul_(tensors.leaf_mass)


class EmbeddingClusters(NamedTuple):
    """The fields of `Tensors` that describe the clusters by their embeddings, if the fit had any."""

    embedding_mean: Tensor
    embedding_axes: Tensor
    leaf_embeddings: Tensor

    @classmethod
    def of(cls, tensors: Tensors[Tensor]) -> EmbeddingClusters:
        return cls(*(getattr(tensors, name) for name in cls._fields))

    def reduce(self, embeddings: Tensor) -> Tensor:
        return reduce_embeddings(embeddings, self.embedding_mean, self.embedding_axes)


def add_documents(
    tensors: Tensors[Tensor],
    filed: Iterable[tuple[Block, np.ndarray]],
    weights: np.ndarray,
    processes: ProcessGroup,
) -> None:
    """Add each process's blocks of documents to the clusters of their leaves, in place, once all are read."""
    n_leaves = len(tensors.leaf_mass)
    words, vectors = (
        tensors.leaf_words.new_zeros(tensors.leaf_words.shape),
        torch.zeros_like(tensors.leaf_vectors),
    )
    clusters = None if tensors.leaf_embeddings is None else EmbeddingClusters.of(tensors)
    embeddings = torch.zeros_like(clusters.leaf_embeddings if clusters else vectors)
    for block, leaves in filed:
        weighted = weigh(block.counts, weights)
        rows = Rows(weighted, words.device)
        cells = rows.columns.long() * n_leaves + torch.as_tensor(leaves, device=words.device)[rows.rows]
        words.view(-1).index_add_(0, cells, rows.values)
        if vectors.shape[1]:
            vectors += cluster_sums(document_vectors(weighted, tensors.document_words), leaves, n_leaves)
        if clusters and block.embeddings is not None:
            embeddings += cluster_sums(clusters.reduce(block.embeddings), leaves, n_leaves)
    sums = processes.sum(words).add_(word_sums(tensors))
    tensors.leaf_mass.copy_(sums.sum(dim=0))
    # The root keeps a leaf's commonest words from drowning the many rare ones that are as telling.
    tensors.leaf_words.copy_(sums.div_(tensors.leaf_mass.clamp_min(1e-30)).sqrt_())
    tensors.leaf_vectors.add_(processes.sum(vectors))
    if clusters:
        clusters.leaf_embeddings.add_(processes.sum(embeddings))


def log_lift(sums: Tensor) -> Tensor:
    """Return log(1 + a word's share of a cluster / its share of all), from words x clusters sums."""
    expected = sums.sum(dim=1, keepdim=True) * (sums.sum(dim=0) / sums.sum().clamp_min(1e-30))
    return (sums / expected.clamp_min_(1e-30)).add_(1).log_()
