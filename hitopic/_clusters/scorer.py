"""Each leaf is a cluster of documents. This module says which cluster a document belongs to."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn.functional import normalize, one_hot

from hitopic._clusters.finding.kmeans import cluster_sums
from hitopic._clusters.reading.embeddings import reduce_embeddings
from hitopic._clusters.tensors import ClusterTensors
from hitopic._clusters.words.space import document_vectors
from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.sparse import Rows, proportions
from hitopic._compute.weighting import weigh, word_rarity

# More than any difference of scores. The leaves of a document's code gain this, and that of a frequent text
# gains twice as much for its copies, and loses it for other documents.
_DECISIVE = 30.0
# The weight of a document's own leaf is at least this multiple of any other.
LEAD = 1.001


@dataclass(frozen=True)
class Filing:
    """The settings that decide a document's cluster, which a model stores."""

    # A document's score for a cluster is its log match with the cluster's words, plus the first number
    # times that with each ancestor's, plus the second times the cosine of their vectors.
    path_weight: float
    vector_weight: float
    # The cluster's logit is that score times this power. With embeddings, the second power is used,
    # and the logit gains their cosine times the third number.
    word_power: float
    word_power_beside_embedding: float
    embedding_scale: float
    # About the match of a document with a cluster that has none of its words.
    no_match: float
    # The leaves' prior lies this far from their sizes toward uniform, so that a small leaf is not starved.
    evenness: float


FILING = Filing(
    path_weight=0.35,
    vector_weight=0.7,
    word_power=6.0,
    word_power_beside_embedding=3.5,
    embedding_scale=15.0,
    no_match=1e-3,
    evenness=0.1,
)
# From this many documents on, the trained vectors say more, and count for more.
_LARGE_FROM = 50_000
_IF_LARGE = {"path_weight": 0.5, "vector_weight": 5.0, "word_power": 4.0, "word_power_beside_embedding": 2.0}
Settings = TypeVar("Settings", bound=Filing)


def for_size(settings: Settings, n_documents: int) -> Settings:
    """Return these settings as they suit a corpus of this size."""
    return replace(settings, **_IF_LARGE) if n_documents >= _LARGE_FROM else settings


class Block(NamedTuple):
    """Some training documents: their counts, and their unit embeddings if the fit has any."""

    counts: sp.csr_array
    embeddings: Tensor | None


class Clusters:
    """Scores documents against the clusters. `parents` is as in a `Hierarchy`."""

    def __init__(self, tensors: ClusterTensors[Tensor], filing: Filing, parents: Sequence[Tensor]) -> None:
        self.tensors, self.filing = tensors, filing
        self.parents = parents if filing.path_weight else []
        # The clusters of the levels above, coarsest first. Each is the sum of its children.
        self.upper_words: list[Tensor] = []
        sums, mass = (word_sums(tensors), tensors.leaf_mass) if self.parents else (tensors.leaf_mass,) * 2
        for above in reversed(self.parents):
            members = one_hot(above).to(mass.dtype)
            sums, mass = sums @ members, mass @ members
            self.upper_words.insert(0, (sums / mass.clamp_min(1e-30)).sqrt_())
        # The leaves of frequent texts come last.
        self.frequent = slice(int((tensors.least_match == 0).sum()), None)
        self.centres = filing.vector_weight * normalize(tensors.leaf_vectors, dim=1).T

    @torch.no_grad()
    def logits(self, documents: Rows, embeddings: Tensor | None, keep: Tensor | None = None) -> Tensor:
        """Return documents x leaves: how well they match. Words where `keep` is false are left out."""
        filing, clusters = self.filing, EmbeddingClusters.of(self.tensors)
        if embeddings is None:
            return self._word_scores(documents, None, keep).mul_(filing.word_power)
        reduced = clusters.reduce(embeddings)
        scores = self._word_scores(documents, reduced, keep)
        cosines = reduced @ normalize(clusters.leaf_embeddings, dim=1).T
        return filing.word_power_beside_embedding * scores + filing.embedding_scale * cosines

    @torch.no_grad()
    def join(
        self, blocks: Iterable[Block], support: np.ndarray, n_documents: int, processes: ProcessGroup
    ) -> None:
        """Add documents to the clusters that they match best, in place. This object is then out of date.

        A new word gets its weight from its `support` among `n_documents`.
        """
        weights = self.tensors.word_weights

        def filed() -> Iterator[tuple[Block, np.ndarray]]:
            for block in blocks:
                logits = self.logits(Rows(proportions(block.counts), weights.device), block.embeddings)
                yield block, logits.cpu().numpy().argmax(axis=1)

        rarity = torch.as_tensor(word_rarity(support, n_documents)).to(weights)
        completed = torch.where(weights > 0, weights, rarity)
        add_documents(self.tensors, filed(), completed.cpu().numpy(), processes)
        weights.copy_(completed)

    def _word_scores(self, documents: Rows, reduced: Tensor | None, keep: Tensor | None) -> Tensor:
        """Return documents x leaves. The `reduced` embeddings count here only toward the documents' codes."""
        tensors, filing = self.tensors, self.filing
        weights = tensors.word_weights if keep is None else tensors.word_weights * keep
        values = documents.values.sqrt() * weights.index_select(0, documents.columns)
        values /= documents.row_sums(values.square()).sqrt().clamp_min(1e-30).index_select(0, documents.rows)
        # A match is the cosine of a document's weighted words with a cluster's.
        matches = documents.times(tensors.leaf_words, values)
        is_copy = matches[:, self.frequent] >= tensors.least_match[self.frequent]
        # With this floor, a document without words falls to each leaf by that leaf's prior weight.
        scores = matches.add_(filing.no_match * tensors.usage ** (1 / filing.word_power)).log_()
        scores[:, self.frequent] += _DECISIVE * (4 * is_copy - 2)
        if filing.vector_weight:
            vectors = normalize(documents.times(tensors.document_words, values), dim=1)
            scores.addmm_(vectors, self.centres)
            if tensors.leaf_classes is not None:
                scores += _DECISIVE * self._has_best_code(documents, values, vectors, reduced)
        above = scores.new_zeros(())
        for words, parents in zip(self.upper_words, self.parents, strict=True):
            above = (above + documents.times(words, values).add_(filing.no_match).log_()).index_select(
                1, parents
            )
        return scores.add_(above, alpha=filing.path_weight)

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


def word_sums(tensors: ClusterTensors[Tensor]) -> Tensor:
    """Return the sum of each leaf's weighted documents, as words x leaves."""
    return tensors.leaf_words.square().mul_(tensors.leaf_mass)


class EmbeddingClusters(NamedTuple):
    """The fields of `ClusterTensors` that describe the clusters by their embeddings, if the fit had any."""

    embedding_mean: Tensor
    embedding_axes: Tensor
    leaf_embeddings: Tensor

    @classmethod
    def of(cls, tensors: ClusterTensors[Tensor]) -> EmbeddingClusters:
        return cls(*(getattr(tensors, name) for name in cls._fields))

    def reduce(self, embeddings: Tensor) -> Tensor:
        return reduce_embeddings(embeddings, self.embedding_mean, self.embedding_axes)


def add_documents(
    tensors: ClusterTensors[Tensor],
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
