"""The fitted states that an old model is given when it is opened. It keeps its class when saved again."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
import torch

from hitopic._aphtm.mixture import MixtureEncoder, MixtureNetwork
from hitopic._aphtm.network import Network
from hitopic._aphtm.state import State
from hitopic._clusters.counts import LeafWordCounts
from hitopic._clusters.leaves import Leaves
from hitopic._clusters.reading.corpus import Corpus
from hitopic._clusters.samples import Reader, Samples, strongest
from hitopic._clusters.scorer import Filer
from hitopic._clusters.words.graph import guide
from hitopic._compute.runtime import torch_defaults
from hitopic._compute.sparse import Rows, row_blocks
from hitopic._hierarchy import Hierarchy
from hitopic._legacy.networks import Network2, Tensors1, Tensors2, Trainer1
from hitopic._legacy.topics import Curated1, Curated2, Topics1, Topics2
from hitopic._model.topics import FittedTopics
from hitopic._ncpd import state as ncpd
from hitopic._ncpd.losses import LOSSES
from hitopic._ncpd.subjects.state import DocumentState


@dataclass(frozen=True)
class APHTM3(State, stored_as="aphtm 3"):
    """Its distinct keywords are ranked by word vectors that are smoothed along a graph (Eq. 14)."""

    graph: sp.csr_array
    graph_strength: float

    def _keyword_vectors(self, network: Network) -> torch.Tensor:
        return guide(network.tensors.word_vectors, Rows(self.graph, network.device), self.graph_strength)


class _LargestWeight(MixtureEncoder):
    """The mixture's components are the clusters."""

    def _logits(self, documents: Rows, embeddings: torch.Tensor | None) -> torch.Tensor:
        return self.filer.scorer(self.filer.dtype).logits(documents, embeddings)


@dataclass(frozen=True)
class APHTM2(Topics2, APHTM3, stored_as="aphtm 2"):
    """Its sizes are mean weights."""

    tensors: Tensors2[np.ndarray]
    network_class = Network2
    encoder_class = _LargestWeight
    curated_class = Curated2

    def sized(self, corpus: Corpus, filed: np.ndarray, device: torch.device) -> Hierarchy:
        X = sp.vstack([block for _, block in row_blocks(corpus.X)], format="csr")
        X.resize((X.shape[0], self.leaves.counts.n_words))
        encoder = self.encoder(Filer(self.leaves, Samples(X, corpus.embeddings), device, torch.float32))
        totals = [np.zeros(size) for size in self.hierarchy.n_topics]
        for rows, block in row_blocks(X):
            for total, weights in zip(totals, encoder.weights(rows, block), strict=True):
                total += weights[np.diff(block.indptr) > 0].sum(axis=0)
        means = [total / total.sum() for total in map(corpus.processes.total, totals)]
        share = corpus.n_filled / (self.n_documents + corpus.n_filled)
        sizes = [old + share * (new - old) for old, new in zip(self.hierarchy.sizes, means, strict=True)]
        return replace(self.hierarchy, sizes=sizes)

    def baseline(self, shown: FittedTopics, level: int) -> np.ndarray:
        """After an edit, a word that training never saw has its mean probability."""
        if shown is self:
            return super().baseline(shown, level)
        return np.where(shown.frequency > 0, shown.frequency, shown.components(level).mean(axis=0))


class _Unscreened(Corpus):
    """It keeps repeated texts, and does not scale down long ones."""

    most_lengths = math.inf

    def _leave_out_repeats(self) -> None:
        pass


@dataclass(frozen=True)
class APHTM1(Topics1, APHTM2, stored_as="aphtm 1"):
    tensors: Tensors1[np.ndarray]
    network_class = MixtureNetwork  # type: ignore[assignment]
    encoder_class = MixtureEncoder  # type: ignore[assignment]
    trainer_class = Trainer1
    corpus_class = _Unscreened
    curated_class = Curated1

    @torch_defaults()
    def with_expected_counts(self) -> APHTM1:
        """It stored neither word counts nor the leaves' normaliser, so the network gives both."""
        n_documents, leaf_level = self.hierarchy.sizes[-1] * self.n_documents, self.hierarchy.n_levels - 1
        # Words tend to repeat within a document, so only its distinct words count as independent draws.
        n_draws = self.tensors.support.sum() / self.n_documents
        expected = n_documents[:, None] * -np.expm1(-n_draws * self.components(leaf_level))
        counts = LeafWordCounts.of(sp.csr_array(expected * (expected >= 0.5)), n_documents)
        normaliser = self.network().decoder(leaf_level).normaliser.numpy()
        return replace(self, leaves=Leaves.counted(counts, None), leaf_normaliser=normaliser)


class Cells2(Topics2, ncpd.State, stored_as="ncpd 2"):
    curated_class = Curated2


class Cells1(Topics1, ncpd.State, stored_as="ncpd 1"):
    curated_class = Curated1


class Documents2(Topics2, DocumentState, stored_as="ncpd from documents 2"):
    """Its leaves are a matrix factorization, and no clusters."""

    curated_class = Curated2

    @property
    def learns_leaves(self) -> bool:
        return False

    def reader(self, filer: Filer, shown: FittedTopics) -> Reader:
        return _Projection(self, filer.device)


class _Projection(NamedTuple):
    state: Documents2
    device: torch.device

    def weights(self, rows: slice, block: sp.csr_array) -> list[np.ndarray]:
        state = self.state
        return state.hierarchy.sums(
            LOSSES[state.loss].project(state.weighted(block), state.live_profiles(-1), self.device)
        )

    def leaves(self, rows: slice, block: sp.csr_array) -> np.ndarray:
        return strongest(self.weights(rows, block)[-1])
