"""APHTM's joint objective (Eq. 21-23) on one batch."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding

from hitopic._aphtm import losses
from hitopic._aphtm.anchors import top_anchors
from hitopic._aphtm.decoder import Decoder
from hitopic._aphtm.network import Network
from hitopic._clusters.words.graph import guide
from hitopic._compute.sparse import Rows

# The KL term's weight relative to the likelihood. At 1, the model predicts held-out words less well.
_KL_WEIGHT = 0.02
# The weight of the loss that keeps a seeded topic's vector near its seed words.
_SEED_WEIGHT = 0.1
# How strongly a document with a seed word is pulled to that topic. At 3, the topic also gets filler words.
_SEED_PULL = 1.5
# In a larger vocabulary, the clustering loss is a mean over this many random words.
_CLUSTERED_WORDS = 4096


@dataclass(frozen=True)
class PathWeights:
    """The weights of the four paths (Eq. 21, 22), and their options."""

    cluster: float
    intra: float
    inter: float
    contrastive: float
    graph_strength: float
    n_anchors: int


class Batch(NamedTuple):
    """Documents split in two by word: the encoder reads `seen`, and the decoders predict `hidden`.

    `rows` holds their positions in this process's `X`, by which other data for each row can be looked up. The
    counts of `hidden` are scaled so that, over all processes, they sum to about 1.
    The two shares are likewise 1 over the expected number of hidden distinct words, and of documents.
    """

    rows: np.ndarray
    seen: Rows
    hidden: Rows
    word_share: float
    document_share: float


class Terms(NamedTuple):
    """One process's share of the loss, and of the mean leaf weights."""

    elbo: Tensor
    paths: Tensor
    usage: Tensor


def objective(
    network: Network,
    batch: Batch,
    graph: Rows,
    paths: PathWeights | None,
    noise: torch.Generator,
    n_processes: int = 1,
) -> Terms:
    """Eq. 22: the negative ELBO per token, and the weighted paths unless `paths` is None."""
    decoders = [network.decoder(level) for level in range(network.n_levels)]
    posterior = network.encode(batch.seen, decoders[-1], noise=noise)
    assert posterior.divergence is not None
    elbo = _KL_WEIGHT * batch.word_share * posterior.divergence.sum()
    levels = network.all_levels(posterior.weights)
    for weights, decoder in zip(levels, decoders, strict=True):
        elbo = elbo - decoder.log_likelihood_gain(batch.hidden, weights)
    elbo = elbo + _SEED_PULL * batch.document_share * _seed_surprise(network, batch.hidden, levels)
    usage = posterior.weights.detach().sum(dim=0)
    if paths is None:
        return Terms(elbo, elbo.new_zeros(()), usage)

    anchors = [top_anchors(decoder.lift(), decoder.frequency, paths.n_anchors) for decoder in decoders]
    # Every process computes the terms that need no documents, so each adds only its share.
    total = _structure(network, decoders, anchors, graph, paths, noise) / n_processes
    if paths.contrastive:
        contrast = _contrast(network, batch.seen, decoders[-1], torch.cat(anchors).flatten())
        total = total + paths.contrastive * batch.document_share * contrast.sum()
    return Terms(elbo, total, usage)


def _structure(
    network: Network,
    decoders: list[Decoder],
    anchors: list[Tensor],
    graph: Rows,
    paths: PathWeights,
    noise: torch.Generator,
) -> Tensor:
    """The clustering, intra-topic and inter-topic paths, and the pull of the seed words."""
    words = network.tensors.word_vectors
    total = words.new_zeros(())
    if paths.intra:
        total = total + paths.intra * losses.intra_loss(guide(words, graph, paths.graph_strength), graph)
    # Unlike indexing, embedding sums the gradients of a repeated word in a fixed order.
    drawn = torch.randint(len(words), (_CLUSTERED_WORDS,), generator=noise, device=words.device)
    clustered = embedding(drawn, words) if len(words) > _CLUSTERED_WORDS else words
    for level in range(network.n_levels):
        topics = network.topics(level)
        if paths.cluster:
            total = total + paths.cluster * losses.cluster_loss(clustered @ decoders[level].topics.T)
        if paths.inter and level:
            anchor_vectors = embedding(anchors[level], words).mean(dim=1)
            fused = losses.fuse(
                topics, anchor_vectors, network.tensors.fusion_weight, network.tensors.fusion_bias
            )
            log_hierarchy = network.log_hierarchy(level - 1).clamp_min(network.wrong_parent)
            total = total + paths.inter * losses.inter_loss(fused, network.topics(level - 1), log_hierarchy)
        pinned_words, pinned_topics = network.tensors.pins[level]
        if len(pinned_words):
            closeness = (words.detach()[pinned_words] @ topics.T).gather(1, pinned_topics[:, None])
            total = total - _SEED_WEIGHT * closeness.mean()
    return total


def _contrast(network: Network, documents: Rows, leaves: Decoder, anchors: Tensor) -> Tensor:
    """Eq. 20: documents without their anchors, against documents without the least topical words."""
    n_words = len(leaves.words)
    bland = leaves.affinity.amax(dim=1).topk(min(len(anchors), n_words // 2), largest=False).indices
    everything = torch.ones(n_words, dtype=torch.bool, device=network.device)
    whole, positive, negative = (
        network.all_levels(network.encode(documents, leaves, keep=keep).weights)
        for keep in (
            everything,
            everything.index_fill(0, bland, False),
            everything.index_fill(0, anchors, False),
        )
    )
    return losses.contrastive_loss(whole, positive, negative)


def _seed_surprise(network: Network, hidden: Rows, levels: list[Tensor]) -> Tensor:
    """Minus the log weight of each seeded topic, summed over the documents that hide one of its seeds.

    The encoder does not see those seeds, so it learns to recognize the theme by its other words.
    """
    for level, weights in enumerate(levels):
        words, topics = network.tensors.pins[level]
        if len(words):
            seeds = weights.new_zeros(hidden.shape[1], weights.shape[1])
            holds = hidden.times(seeds.index_put_((words, topics), weights.new_ones(()))) > 0
            return -(holds * weights.clamp_min(1e-30).log()).sum()
    return levels[0].new_zeros(())
