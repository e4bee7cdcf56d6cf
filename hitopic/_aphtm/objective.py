"""APHTM's objective on one batch: the evidence lower bound (Eq. 23), and the pull of any seed words."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from torch import Tensor

from hitopic._aphtm.decoder import Decoder
from hitopic._aphtm.network import Network, Posterior
from hitopic._compute.sparse import Rows

# The KL term's weight relative to the likelihood. At 1, the model predicts held-out words less well.
_KL_WEIGHT = 0.02
# The weight of the loss that keeps a seeded topic's vector near its seed words.
_SEED_WEIGHT = 0.1
# How strongly a document with a seed word is pulled to that topic. At 3, the topic also gets filler words.
_SEED_PULL = 1.5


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


def divergence_loss(posterior: Posterior, batch: Batch) -> Tensor:
    """The KL term of Eq. 23 per token: this process's share of it."""
    assert posterior.divergence is not None
    return _KL_WEIGHT * batch.word_share * posterior.divergence.sum()


def negative_elbo(network: Network, decoders: list[Decoder], posterior: Posterior, batch: Batch) -> Tensor:
    """Eq. 23 per token: this process's share of it."""
    loss, levels = divergence_loss(posterior, batch), network.all_levels(posterior.weights)
    for weights, decoder in zip(levels, decoders, strict=True):
        loss = loss - decoder.log_likelihood_gain(batch.hidden, weights)
    return loss + _SEED_PULL * batch.document_share * _seed_surprise(network, batch.hidden, levels)


def seed_distance(network: Network) -> Tensor:
    """Minus the cosine of each seeded topic with its seed words, which do not move."""
    words = network.tensors.word_vectors.detach()
    total = words.new_zeros(())
    for level, (columns, topics) in enumerate(network.tensors.pins):
        if len(columns):
            total = total - (words[columns] @ network.topics(level).T).gather(1, topics[:, None]).mean()
    return _SEED_WEIGHT * total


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
