"""A fitted APHTM, in NumPy."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
import torch

from hitopic._aphtm import inference
from hitopic._aphtm.network import Encoding, Network
from hitopic._aphtm.tensors import Tensors
from hitopic._fitted import FittedTopics
from hitopic._keywords import Cohesion, distinct_words

CPU = torch.device("cpu")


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

    def matrix(self) -> sp.csr_array:
        n_words = len(self.offsets) - 1
        links = sp.csr_array((self.weights, self.columns, self.offsets), shape=(n_words, n_words), copy=True)
        links.check_format(full_check=True)
        return links


@dataclass(frozen=True)
class State(FittedTopics):
    """All that a fit leaves. Lists have one item per level."""

    tensors: Tensors[np.ndarray]
    encoding: Encoding
    graph: Graph
    graph_strength: float
    cohesion: list[Cohesion]
    anchors: list[np.ndarray]
    # Totals over all the training batches.
    word_counts: np.ndarray
    n_documents: int
    # What `partial_fit` goes on from. Adam's averages, by tensor key, are kept between updates only.
    seed: int
    losses: list[float]
    n_passes: int
    moments: dict[str, list[np.ndarray]]

    def __post_init__(self) -> None:
        self.tensors.check_sizes(self.hierarchy.n_topics)

    def network(self, device: torch.device = CPU, dtype: torch.dtype = torch.float64) -> Network:
        """Return a copy of the tensors on a device."""
        return Network.from_arrays(self.tensors, self.encoding, device, dtype)

    @property
    def frequency(self) -> np.ndarray:
        return self.word_counts / self.word_counts.sum()

    def components(self, level: int) -> np.ndarray:
        decoder = self.network().decoder(level)
        return decoder.lift().mul_(decoder.frequency[:, None]).T.contiguous().numpy()

    def distinct_words(self, n_words: int) -> list[np.ndarray]:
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

    def seed_columns(self) -> list[np.ndarray]:
        return self.tensors.pins

    def anchor_columns(self, level: int, index: int) -> Sequence[int]:
        return self.anchors[level][index]
