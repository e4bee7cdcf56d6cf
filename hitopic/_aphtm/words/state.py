"""A fitted `APHTM(learn_from="words")`, in NumPy."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from hitopic._aphtm.mixture import MixtureEncoder
from hitopic._aphtm.network import Network
from hitopic._aphtm.state import State
from hitopic._aphtm.words.network import START_LENGTH, WordNetwork, WordTensors, word_totals
from hitopic._aphtm.words.training import PathTrainer
from hitopic._clusters.leaves import Leaves
from hitopic._clusters.reading.corpus import Corpus
from hitopic._clusters.words.graph import guide
from hitopic._compute.runtime import torch_defaults
from hitopic._compute.sparse import Rows
from hitopic._model.topics import FittedTopics


@dataclass(frozen=True)
class WordState(State, stored_as="aphtm from words"):
    """The encoder works in the anchor space, and the topics that a user sees are in the final space."""

    tensors: WordTensors[np.ndarray]
    # The normalised adjacency matrix of the words (Eq. 13).
    graph: sp.csr_array
    graph_strength: float

    network_class = WordNetwork
    encoder_class = MixtureEncoder
    trainer_class = PathTrainer

    @property
    def default_words(self) -> str:
        return "probable"

    def network_after(self, corpus: Corpus, device: torch.device) -> Network:
        network = self.network(device, torch.float32)
        totals = word_totals(
            self.word_counts + corpus.word_counts,
            self.tensors.support + corpus.word_support,
            self.n_documents + corpus.n_documents,
        )
        for name, values in totals.items():
            getattr(network.tensors, name).copy_(values)
        return network

    def spread(self, columns: np.ndarray, leaves: Leaves) -> State:
        links, n_words = self.graph.tocoo(), leaves.counts.n_words
        graph = sp.csr_array((links.data, (columns[links.row], columns[links.col])), (n_words, n_words))
        return State.spread(replace(self, graph=graph), columns, leaves)

    def baseline(self, shown: FittedTopics, level: int) -> np.ndarray:
        return np.where(shown.frequency > 0, shown.frequency, self.encoding.unseen / len(self.frequency))

    @torch_defaults()
    def components(self, level: int) -> np.ndarray:
        """Line 13 of Algorithm 1: Eq. 6 in the final space."""
        network = self.network()
        network.tensors.word_vectors.copy_(self._final_vectors(network))
        return network.decoder(level).probabilities().numpy()

    def _final_vectors(self, network: Network) -> Tensor:
        """Eq. 14, scaled back so that the topics are no sharper than in training."""
        graph = Rows(self.graph, network.device, network.dtype)
        return guide(network.tensors.word_vectors, graph, self.graph_strength) / (1 + self.graph_strength)

    def _keyword_vectors(self, network: Network) -> Tensor:
        return self._final_vectors(network) / START_LENGTH
