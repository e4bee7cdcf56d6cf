"""A fitted APHTM, in NumPy."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import scipy.sparse as sp
import torch

from hitopic._aphtm import inference
from hitopic._aphtm.encoding import Encoding
from hitopic._aphtm.network import Network
from hitopic._aphtm.tensors import Tensors
from hitopic._clusters.samples import Samples
from hitopic._clusters.tensors import few_columns, spread
from hitopic._compute.runtime import CPU, torch_defaults
from hitopic._keywords import Cohesion, Keywords, distinct_words
from hitopic._model.topics import FittedTopics


@dataclass(frozen=True)
class Graph:
    """The normalised adjacency matrix of the words (Eq. 13), in CSR parts."""

    weights: np.ndarray
    columns: np.ndarray
    offsets: np.ndarray

    @classmethod
    def from_matrix(cls, links: sp.csr_array) -> Graph:
        return cls(
            links.data.astype(np.float32), links.indices.astype(np.int32), links.indptr.astype(np.int32)
        )

    def widen(self, columns: np.ndarray, n_words: int) -> Graph:
        """Return the graph with its words at `columns` of a larger vocabulary; the others stand alone."""
        links, others = self.matrix().tocoo(), np.setdiff1d(np.arange(n_words), columns)
        ends = np.append(columns[links.row], others), np.append(columns[links.col], others)
        weights = np.append(links.data, np.ones(len(others)))
        return Graph.from_matrix(sp.csr_array((weights, ends), shape=(n_words, n_words)))

    def matrix(self) -> sp.csr_array:
        n_words = len(self.offsets) - 1
        links = sp.csr_array((self.weights, self.columns, self.offsets), shape=(n_words, n_words), copy=True)
        links.check_format(full_check=True)
        return links


@dataclass(frozen=True)
class State(FittedTopics):
    """The whole result of a fit. Lists have one item per level."""

    tensors: Tensors[np.ndarray]
    encoding: Encoding
    graph: Graph
    graph_strength: float
    cohesion: list[Cohesion]
    anchors: list[np.ndarray]
    # Totals over all the training batches.
    word_counts: np.ndarray
    n_documents: int
    # `partial_fit` continues from these. Adam's averages, by tensor key, are kept only between updates.
    seed: int
    losses: list[float]
    n_passes: int
    moments: dict[str, list[np.ndarray]]
    # The leaves' softmax denominators (Eq. 6), with which a few rows need only their own words.
    leaf_normaliser: np.ndarray

    network_class: ClassVar = Network
    # Whether training leaves out repeated texts and scales down huge ones.
    screens_rows: ClassVar = True

    def __post_init__(self) -> None:
        self.tensors.check_sizes(self.hierarchy.n_topics)

    def network(self, device: torch.device = CPU, dtype: torch.dtype = torch.float64) -> Network:
        """Return a copy of the tensors on a device."""
        return self.network_class.from_arrays(self.tensors, self.encoding, device, dtype)

    def encoder(
        self, samples: Samples, device: torch.device, dtype: torch.dtype | None = None
    ) -> inference.Encoder:
        """Return an encoder for these documents. For a few rows, it copies only their words' parameters."""
        columns, tensors = few_columns(samples.words, len(self.word_counts)), self.tensors
        if columns is not None:
            pins = [_narrowed(level, columns) if level.size else level for level in tensors.pins]
            tensors = tensors.map_words(lambda array: array[columns], pins=pins)
        dtype = dtype or (torch.float32 if samples.words.dtype == np.float32 else torch.float64)
        network = self.network_class.from_arrays(tensors, self.encoding, device, dtype)
        normaliser = torch.tensor(self.leaf_normaliser, device=device, dtype=dtype)
        return inference.Encoder(network, samples.embeddings, normaliser, columns, len(self.word_counts))

    def widen(self, columns: np.ndarray, n_words: int) -> State:
        """Return the model with its words at `columns` of a larger vocabulary; the others are unseen."""
        if len(columns) == n_words:
            return self
        word_counts = spread(self.word_counts, columns, n_words)
        pins = [np.stack([columns[words], topics]) for words, topics in self.tensors.pins]
        # An unseen word has no vector, so its affinity with every leaf is 1.
        unseen = self.encoding.unseen * (np.mean(word_counts == 0) - np.mean(self.word_counts == 0))
        return replace(
            self,
            leaf_counts=self.leaf_counts.widen(columns, n_words),
            tensors=self.tensors.map_words(lambda array: spread(array, columns, n_words), pins=pins),
            graph=self.graph.widen(columns, n_words),
            cohesion=[Cohesion(columns[level.columns], level.values) for level in self.cohesion],
            anchors=[columns[level] for level in self.anchors],
            word_counts=word_counts,
            leaf_normaliser=self.leaf_normaliser + unseen,
        )

    @property
    def clusters(self) -> Tensors[np.ndarray]:
        return self.tensors

    @property
    def frequency(self) -> np.ndarray:
        return self.word_counts / self.word_counts.sum()

    @torch_defaults()
    def components(self, level: int) -> np.ndarray:
        decoder = self.network().decoder(level)
        return decoder.lift().mul_(decoder.frequency[:, None]).T.contiguous().numpy()

    @torch_defaults()
    def distinct_words(self, n_words: int) -> list[Keywords]:
        network = self.network(dtype=torch.float32)
        return distinct_words(
            inference.keyword_logits(
                network, self.graph.matrix(), self.graph_strength, self.ranking.cosine_scale
            ),
            inference.keyword_frequency(network),
            n_words,
            self.ranking,
            lambda level, *_: self.cohesion[level],
            self.tensors.pins,
        )

    def document_frequency(self) -> np.ndarray:
        return self.tensors.support

    def seed_columns(self) -> list[np.ndarray]:
        return self.tensors.pins

    def anchor_columns(self, level: int, index: int) -> Sequence[int]:
        return self.anchors[level][index]


def _narrowed(pins: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return the pins of the words among the sorted `columns`, with those words numbered by their places."""
    words, topics = pins[:, np.isin(pins[0], columns)]
    return np.stack([np.searchsorted(columns, words), topics])
