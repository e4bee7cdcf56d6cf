"""Reading a trained APHTM network: document weights, held-out likelihood, anchors and keywords."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from torch.nn.functional import normalize

from hitopic._aphtm.corpus import Corpus
from hitopic._aphtm.losses import guide
from hitopic._aphtm.network import Network
from hitopic._compute.sparse import Rows, proportions, row_blocks, row_of_each, select
from hitopic._keywords import Cohesion, Presence, Ranking, measure_cohesion
from hitopic._wordspace.anchors import top_anchors


class Summary(NamedTuple):
    """What a fit keeps of its documents, one item a level."""

    sizes: list[np.ndarray]
    cohesion: list[Cohesion]
    anchors: list[np.ndarray]
    presence: Presence


def _weights_by_block(network: Network, X: Any) -> Iterator[tuple[slice, torch.Tensor]]:
    leaves = network.decoder(network.leaf_level)
    for rows, block in row_blocks(X):
        yield rows, network.encode(Rows(proportions(block), network.device, network.dtype), leaves).weights


def document_weights(network: Network, X: Any, levels: Sequence[int]) -> list[np.ndarray]:
    """Return the weights at `levels`. Apart from the result, memory does not grow with the rows."""
    dtype = np.float32 if network.dtype == torch.float32 else np.float64
    results = [np.empty((X.shape[0], len(network.topics(level))), dtype=dtype) for level in levels]
    for rows, leaves in _weights_by_block(network, X):
        weights = network.all_levels(leaves)
        for result, level in zip(results, levels, strict=True):
            result[rows] = weights[level].cpu().numpy()
    return results


def completion(network: Network, X: Any, level: int) -> tuple[float, float]:
    """Predict every other distinct word of each row from the rest, both ways round.

    Return the gain per token over plain word frequencies, and those frequencies' log-likelihood per token.
    """
    leaves, topics = network.decoder(network.leaf_level), network.decoder(level)
    log_frequency = topics.frequency.log().cpu().numpy()
    gain = baseline = tokens = 0.0
    for _, block in row_blocks(X):
        even = (np.arange(block.nnz) - block.indptr[row_of_each(block)]) % 2 == 0
        for half in (even, ~even):
            seen = Rows(proportions(select(block, half)), network.device, network.dtype)
            weights = network.all_levels(network.encode(seen, leaves).weights)[level]
            hidden = Rows(select(block, ~half), network.device, network.dtype)
            gain += float(topics.log_likelihood_gain(hidden, weights))
        baseline += block.data @ log_frequency[block.indices]
        tokens += block.data.sum()
    if not tokens:
        raise ValueError("X holds no words, so there is nothing to predict.")
    return float(gain / tokens), float(baseline / tokens)


def keyword_logits(
    network: Network, graph: sp.csr_array, graph_strength: float, scale: float
) -> list[np.ndarray]:
    """The logits of Phi* (Eq. 6 in the final space of Eq. 14), as topics x words."""
    words = normalize(
        guide(network.tensors.word_vectors, Rows(graph, network.device), graph_strength), dim=1, eps=0.1
    )
    return [(scale * network.topics(level) @ words.T).cpu().numpy() for level in range(network.n_levels)]


def keyword_frequency(network: Network) -> np.ndarray:
    """Count a word once a document, so that one repeated in a few documents does not pass for broad."""
    return (network.tensors.support / network.tensors.support.sum()).cpu().numpy()


def pins(network: Network) -> list[np.ndarray]:
    return [level.cpu().numpy() for level in network.tensors.pins]


@torch.no_grad()
def summarize(
    network: Network,
    graph: sp.csr_array,
    corpus: Corpus,
    graph_strength: float,
    n_anchors: int,
    ranking: Ranking,
) -> Summary:
    """Measure topic sizes, as mean weights, and the cohesion of keywords, on the corpus's sample."""
    mass = torch.zeros_like(network.tensors.usage)
    leaves = np.zeros(corpus.sample.shape[0], dtype=np.intp)
    for rows, weights in _weights_by_block(network, corpus.sample):
        mass += weights.sum(dim=0)
        leaves[rows] = weights.argmax(dim=1).cpu().numpy()
    sizes = [level.double().cpu().numpy() for level in network.all_levels(corpus.team.sum(mass))]
    logits, frequency = (
        keyword_logits(network, graph, graph_strength, ranking.cosine_scale),
        keyword_frequency(network),
    )
    stands_for = np.full(len(leaves), len(corpus.rows) / max(len(leaves), 1))
    return Summary(
        [size / size.sum() for size in sizes],
        measure_cohesion(logits, frequency, corpus.sample, ranking, corpus.team.total, pins(network)),
        [
            top_anchors(decoder.lift(), network.tensors.frequency, n_anchors).cpu().numpy().copy()
            for decoder in map(network.decoder, range(network.n_levels))
        ],
        Presence.count(corpus.sample, leaves, len(mass), corpus.team, stands_for),
    )
