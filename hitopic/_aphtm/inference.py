"""Reading a trained APHTM network: the weights of documents, anchors and keywords."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import numpy as np
import scipy.sparse as sp
import torch
from torch.nn.functional import normalize

from hitopic._aphtm.decoder import Decoder
from hitopic._aphtm.network import Network
from hitopic._clusters.leaves import Leaves
from hitopic._clusters.reading.corpus import Corpus
from hitopic._clusters.scorer import Filer, with_largest
from hitopic._compute.runtime import on_device
from hitopic._keywords import Cohesion, Ranking, measure_cohesion

# Cohesion is measured on fewer rows if the sample's rows x the topics are more than this.
_COHESION_SIZE = 40_000_000


class Encoder:
    """Reads the blocks of a `Filer`; see `Reader`. The network is built only if weights are asked for."""

    def __init__(self, filer: Filer, build: Callable[[], Network], normaliser: np.ndarray) -> None:
        self.filer, self._build, self._normaliser = filer, build, normaliser

    def weights(self, rows: slice, block: sp.csr_array) -> list[np.ndarray]:
        documents, embeddings = self.filer.read(rows, block, self.filer.dtype)
        logits = self.filer.scorer(self.filer.dtype).logits(documents, embeddings, self.filer.classes(rows))
        leaves = with_largest(
            self.network.encode(documents, self.decoder, logits).weights, self.filer.best(rows, block, logits)
        )
        return [level.cpu().numpy() for level in self.network.all_levels(leaves)]

    def leaves(self, rows: slice, block: sp.csr_array) -> np.ndarray:
        return self.filer.leaves(rows, block)

    @cached_property
    def network(self) -> Network:
        return self._build()

    @cached_property
    def decoder(self) -> Decoder:
        normaliser = on_device(self._normaliser, self.filer.device, self.filer.dtype)
        return self.network.decoder(self.network.leaf_level, normaliser)


def keyword_logits(network: Network, words: torch.Tensor, leaves: Leaves, scale: float) -> list[np.ndarray]:
    """Return topics x words for each level: Eq. 6 with these word vectors, plus the lift in the clusters."""
    words = normalize(words, dim=1, eps=0.1)
    logits = [scale * network.topics(level) @ words.T for level in range(network.n_levels)]
    if weight := network.encoding.keyword_lift:
        # Neighbouring clusters have almost the same vector, and only their own documents tell them apart.
        own = leaves.clusters.sums(slice(leaves.n_fitted)).words[:, : len(words)]
        for level, sums in zip(
            logits, network.all_levels(on_device(own.T.toarray(), words.device)), strict=True
        ):
            level += weight * _log_lift(sums).T
    return [level.cpu().numpy() for level in logits]


def keyword_frequency(support: np.ndarray) -> np.ndarray:
    """Count a word once per document, so that repeats in a few documents do not make it look common."""
    return support / support.sum()


def keyword_cohesion(
    logits: list[np.ndarray], support: np.ndarray, pins: list[np.ndarray], corpus: Corpus, ranking: Ranking
) -> list[Cohesion]:
    """Measure, on the corpus's sample, how well each topic's likely keywords go together."""
    sample = corpus.sample[:: corpus.sample.shape[0] * sum(map(len, logits)) // _COHESION_SIZE + 1]
    levels = measure_cohesion(
        logits, keyword_frequency(support), sample, ranking, corpus.processes.total, pins
    )
    return [Cohesion(each.columns.astype(np.int32), each.values.astype(np.float32)) for each in levels]


def anchor_words(network: Network, n_anchors: int) -> list[np.ndarray]:
    """Return the columns of each topic's anchor words, one array a level."""
    return [
        network.anchors(decoder, n_anchors).cpu().numpy().copy()
        for decoder in map(network.decoder, range(network.n_levels))
    ]


def _log_lift(sums: torch.Tensor) -> torch.Tensor:
    """Return log(1 + a word's share of a cluster / its share of all), from words x clusters sums."""
    expected = sums.sum(dim=1, keepdim=True) * (sums.sum(dim=0) / sums.sum().clamp_min(1e-30))
    return (sums / expected.clamp_min_(1e-30)).add_(1).log_()
