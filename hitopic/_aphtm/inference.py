"""Reading a trained APHTM network: document weights, held-out likelihood, anchors and keywords."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from torch.nn.functional import normalize

from hitopic._aphtm.corpus import Corpus
from hitopic._aphtm.embeddings import unit_embeddings
from hitopic._aphtm.filing import WordClusters, log_lift
from hitopic._aphtm.network import Network
from hitopic._compute.sparse import Rows, narrow, proportions, row_blocks, row_of_each, select
from hitopic._keywords import Cohesion, Ranking, measure_cohesion
from hitopic._leaves.attribution import Sources, attribute_words
from hitopic._leaves.counts import LeafWordCounts
from hitopic._wordspace.anchors import top_anchors
from hitopic._wordspace.decoder import Decoder
from hitopic._wordspace.graph import guide


class Summary(NamedTuple):
    """What a fit keeps of its documents, one item a level."""

    sizes: list[np.ndarray]
    cohesion: list[Cohesion]
    anchors: list[np.ndarray]
    presence: LeafWordCounts
    # The leaf of each row of the sample, and the number of documents that the row stands for.
    leaves: np.ndarray
    stands_for: np.ndarray


class Encoder(NamedTuple):
    """A network with its leaves' decoder. If `columns` is given, they know only those words of X."""

    network: Network
    leaves: Decoder
    columns: np.ndarray | None = None

    def blocks(
        self, X: Any, embeddings: np.ndarray | None, places: np.ndarray | None = None
    ) -> Iterator[tuple[slice, torch.Tensor]]:
        """Yield the leaf weights of consecutive blocks of rows, whose embeddings may lie at `places`."""
        device, dtype = self.network.device, self.network.dtype
        for rows, block in row_blocks(X):
            block = block if self.columns is None else narrow(block, self.columns)
            at = rows if places is None else places[rows]
            vectors = None if embeddings is None else unit_embeddings(embeddings[at], device, dtype)
            documents = Rows(proportions(block), device, dtype)
            yield rows, self.network.encode(documents, self.leaves, embeddings=vectors).weights


def few_columns(X: Any) -> np.ndarray | None:
    """Return the sorted columns that X uses, or None if it is so large that it may use most of them."""
    rows, block = next(row_blocks(X))
    return np.union1d(block.indices, [0]) if rows.stop == X.shape[0] else None


def document_weights(
    encoder: Encoder, X: Any, embeddings: np.ndarray | None, levels: Sequence[int]
) -> list[np.ndarray]:
    """Return the weights at `levels`. Apart from the result, memory does not grow with the rows."""
    network = encoder.network
    dtype = np.float32 if network.dtype == torch.float32 else np.float64
    sizes = [len(network.tensors.log_scales[level]) for level in levels]
    results = [np.empty((X.shape[0], size), dtype=dtype) for size in sizes]
    for rows, leaves in encoder.blocks(X, embeddings):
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
    logits = [scale * network.topics(level) @ words.T for level in range(network.n_levels)]
    if network.has_clusters:
        # Neighbouring clusters have almost one vector, and only their own documents tell them apart.
        by_level = network.all_levels(WordClusters.of(network.tensors).sums())
        for level, sums in zip(logits, by_level, strict=True):
            level += network.encoding.keyword_lift * log_lift(sums).T
    return [level.cpu().numpy() for level in logits]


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
    encoder = Encoder(network, network.decoder(network.leaf_level))

    mass, found = (
        torch.zeros_like(network.tensors.usage),
        [Sources.of(np.zeros((0, len(network.tensors.usage))))],
    )
    for _, weights in encoder.blocks(corpus.sample, corpus.embeddings, corpus.sample_rows):
        mass += weights.sum(dim=0)
        found.append(Sources.of(weights.cpu().numpy()))
    sources = Sources(*map(np.concatenate, zip(*found, strict=True)))
    if corpus.census_rows is not corpus.sample_rows:
        mass.zero_()
        for _, weights in encoder.blocks(
            corpus.take(corpus.census_rows), corpus.embeddings, corpus.census_rows
        ):
            mass += weights.sum(dim=0)
    sizes = [level.double().cpu().numpy() for level in network.all_levels(corpus.processes.sum(mass))]
    logits, frequency = (
        keyword_logits(network, graph, graph_strength, ranking.cosine_scale),
        keyword_frequency(network),
    )
    leaves = sources.leaves[:, 0]
    rows_per_sampled = len(corpus.rows) / max(len(leaves), 1)
    stands_for = np.full(len(leaves), rows_per_sampled)
    presence = LeafWordCounts.count(corpus.sample, leaves, len(mass), corpus.processes, stands_for)
    return Summary(
        [size / size.sum() for size in sizes],
        measure_cohesion(logits, frequency, corpus.sample, ranking, corpus.processes.total, pins(network)),
        [
            top_anchors(decoder.lift(), network.tensors.frequency, n_anchors).cpu().numpy().copy()
            for decoder in map(network.decoder, range(network.n_levels))
        ],
        attribute_words(presence, corpus.sample, sources, corpus.processes, rows_per_sampled),
        leaves,
        stands_for,
    )
