"""The table of APHTM's tensors: which are trained, at what rate, and which axis holds the topics."""

from __future__ import annotations

from dataclasses import dataclass

from hitopic._clusters.tensors import Array, ClusterTensors, role


@dataclass(frozen=True)
class Tensors(ClusterTensors[Array]):
    """The clusters are the mixture's components (Eq. 2). Lists have one item per level."""

    # Word vectors move slowly, since the SVD saw more of each word than a few batches do.
    word_vectors: Array = role(rate=0.2, by_word=True)
    # Each word's share of the tokens, and its number of documents.
    frequency: Array = role(by_word=True)
    support: Array = role(by_word=True)
    # The part of a word's evidence that the encoder ignores, since a footer says one thing in many words.
    discounts: Array = role(by_word=True)

    # The decoders (Eq. 6, 11). A topic's logits are its scale times its cosines with the words.
    topic_vectors: list[Array] = role(rate=2.0, topic_axis=0)
    log_scales: list[Array] = role(rate=4.0, topic_axis=0)
    # Shape (2, n): the columns of seed words, then those of their topics.
    pins: list[Array] = role()
    # The logits of Pi (Eq. 17), children x parents, for each level that has children.
    edge_logits: list[Array] = role(rate=6.0, topic_axis=1)

    # The encoder (Eq. 1-3).
    hidden_weight: Array = role(rate=1.0, topic_axis=0)
    hidden_bias: Array = role(rate=1.0)
    mean_weight: Array = role(rate=1.0, topic_axis=1)
    mean_bias: Array = role(rate=1.0, topic_axis=0)
    spread_weight: Array = role(rate=1.0, topic_axis=1)
    spread_bias: Array = role(rate=1.0, topic_axis=0)
    # The Gaussian-mixture prior. Row 1 is for the component's own leaf, and row 0 for the other leaves.
    prior_mean: Array = role(rate=6.0, topic_axis=1)
    prior_spread: Array = role(rate=6.0, topic_axis=1)
    # The fusion of a topic with its anchors (Eq. 16).
    fusion_weight: Array = role(rate=1.0)
    fusion_bias: Array = role(rate=1.0)
