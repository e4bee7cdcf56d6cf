"""Reading a trained APHTM network: the weights and leaves of documents, anchors and keywords."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch.nn.functional import normalize

from hitopic._aphtm.anchors import top_anchors
from hitopic._aphtm.decoder import Decoder
from hitopic._aphtm.network import Network
from hitopic._clusters.reading.corpus import Corpus
from hitopic._clusters.reading.embeddings import unit_embeddings
from hitopic._clusters.scorer import word_sums
from hitopic._clusters.words.graph import guide
from hitopic._compute.sparse import Rows, narrow, proportions
from hitopic._keywords import Cohesion, Ranking, measure_cohesion

# A block of this many rows is first assigned in single precision. Its rounding error is below `_NEAR_TIE`, so
# only rows with a closer runner-up need double precision.
_MANY_ROWS, _NEAR_TIE = 1000, 1e-3
# Cohesion is measured on fewer rows if the sample's rows x the topics are more than this.
_COHESION_SIZE = 40_000_000


class Encoder:
    """A network that reads blocks of documents; see `Reader`.

    It reads only the first `n_words` columns, since `grow` adds more. If `columns` is given, the network
    knows only those, and then needs the `normaliser` of all.
    """

    def __init__(
        self,
        network: Network,
        embeddings: np.ndarray | None,
        normaliser: torch.Tensor | None = None,
        columns: np.ndarray | None = None,
        n_words: int | None = None,
    ) -> None:
        self.network, self.embeddings, self.normaliser = network, embeddings, normaliser
        self.columns, self.n_words = columns, n_words

    def weights(self, rows: slice, block: sp.csr_array) -> list[np.ndarray]:
        documents, embeddings = self._on_device(rows, block, self.network.dtype)
        leaves = self.network.encode(documents, self._decoder, embeddings=embeddings).weights
        return [level.cpu().numpy() for level in self.network.all_levels(leaves)]

    def leaves(self, rows: slice, block: sp.csr_array) -> np.ndarray:
        if not self.network.encoding.files_by_component:
            return self.weights(rows, block)[-1].argmax(axis=1)
        at = np.arange(rows.start, rows.stop)
        if block.shape[0] < _MANY_ROWS or self.network.dtype == torch.float32:
            return self._logits(self.network, at, block).argmax(axis=1)
        # Single precision takes half the time, and only near ties need more.
        logits = self._logits(self._rough, at, block)
        leaves = logits.argmax(axis=1)
        best = np.take_along_axis(logits, leaves[:, None], axis=1)
        np.put_along_axis(logits, leaves[:, None], -np.inf, axis=1)
        if len(ties := np.flatnonzero(logits.max(axis=1) > best[:, 0] - _NEAR_TIE)):
            leaves[ties] = self._logits(self.network, at[ties], block[ties]).argmax(axis=1)
        return leaves

    def _logits(self, network: Network, rows: np.ndarray, block: sp.csr_array) -> np.ndarray:
        return network.clusters.logits(*self._on_device(rows, block, network.dtype)).cpu().numpy()

    @cached_property
    def _rough(self) -> Network:
        return self.network.in_precision(torch.float32)

    @cached_property
    def _decoder(self) -> Decoder:
        return self.network.decoder(self.network.leaf_level, self.normaliser)

    def _on_device(
        self, rows: Any, block: sp.csr_array, dtype: torch.dtype
    ) -> tuple[Rows, torch.Tensor | None]:
        device = self.network.device
        block = block[:, : self.n_words] if self.n_words and block.shape[1] > self.n_words else block
        block = block if self.columns is None else narrow(block, self.columns)
        vectors = None if self.embeddings is None else unit_embeddings(self.embeddings[rows], device, dtype)
        return Rows(proportions(block), device, dtype), vectors


def keyword_logits(
    network: Network, graph: sp.csr_array, graph_strength: float, scale: float
) -> list[np.ndarray]:
    """The logits of Phi* (Eq. 6 in the final space of Eq. 14), as topics x words."""
    words = normalize(
        guide(network.tensors.word_vectors, Rows(graph, network.device), graph_strength), dim=1, eps=0.1
    )
    logits = [scale * network.topics(level) @ words.T for level in range(network.n_levels)]
    # Neighbouring clusters have almost the same vector, and only their own documents tell them apart.
    for level, sums in zip(logits, network.all_levels(word_sums(network.tensors)), strict=True):
        level += network.encoding.keyword_lift * _log_lift(sums).T
    return [level.cpu().numpy() for level in logits]


def keyword_frequency(network: Network) -> np.ndarray:
    """Count a word once per document, so that repeats in a few documents do not make it look common."""
    return (network.tensors.support / network.tensors.support.sum()).cpu().numpy()


def keyword_cohesion(
    network: Network, graph: sp.csr_array, corpus: Corpus, graph_strength: float, ranking: Ranking
) -> list[Cohesion]:
    """Measure, on the corpus's sample, how well each topic's likely keywords go together."""
    logits = keyword_logits(network, graph, graph_strength, ranking.cosine_scale)
    pins = [level.cpu().numpy() for level in network.tensors.pins]
    sample = corpus.sample[:: corpus.sample.shape[0] * sum(map(len, logits)) // _COHESION_SIZE + 1]
    return measure_cohesion(logits, keyword_frequency(network), sample, ranking, corpus.processes.total, pins)


def anchor_words(network: Network, n_anchors: int) -> list[np.ndarray]:
    """Return the columns of each topic's anchor words, one array a level."""
    return [
        top_anchors(decoder.lift(), network.tensors.frequency, n_anchors).cpu().numpy().copy()
        for decoder in map(network.decoder, range(network.n_levels))
    ]


def _log_lift(sums: torch.Tensor) -> torch.Tensor:
    """Return log(1 + a word's share of a cluster / its share of all), from words x clusters sums."""
    expected = sums.sum(dim=1, keepdim=True) * (sums.sum(dim=0) / sums.sum().clamp_min(1e-30))
    return (sums / expected.clamp_min_(1e-30)).add_(1).log_()
