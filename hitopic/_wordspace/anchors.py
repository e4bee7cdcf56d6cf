"""Topics as clusters of words, and the anchor words of topics."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor

from hitopic._wordspace.clustering import spherical_kmeans

# Cosines times this are the logits of a topic that has not been trained (Eq. 11).
START_SCALE = 7.0
# Only this many of the weightiest words are clustered; the rest would not move a centre.
_CLUSTERED_WORDS = 10_000
# A word's weight in the clustering is its frequency x topicality to this power. With more, common
# words take too many topics; with none, many go to leftover rare words.
_WEIGHT_POWER = 0.25
_TINY = 1e-30


def top_anchors(lift: Tensor, frequency: Tensor, n_anchors: int) -> Tensor:
    """Eq. 12: topics x anchors, where p(word | topic) is frequency x lift. It overwrites `lift`."""
    total = lift.sum(dim=1, keepdim=True)
    scores = lift.div_(total.clamp_min(_TINY)).pow_(3).mul_(total * frequency[:, None])
    if n_anchors == 1:
        return scores.argmax(dim=0)[:, None]
    return scores.topk(min(n_anchors, len(scores)), dim=0).indices.T


def cluster_words(
    vectors: Tensor,
    explained: Tensor,
    frequency: Tensor,
    n_topics: int,
    generator: torch.Generator,
    fixed: Tensor | None = None,
) -> Tensor:
    """Return topic vectors, after the `fixed` ones."""
    weights = (frequency * explained) ** _WEIGHT_POWER + 1e-12
    weights, kept = weights.topk(min(_CLUSTERED_WORDS, len(weights)))
    # Small problems can afford restarts, and a poor start costs them a larger share of their topics.
    n_starts = int(np.clip(64 // n_topics, 1, 8))
    return spherical_kmeans(vectors[kept], weights, n_topics, generator, fixed=fixed, n_starts=n_starts)
