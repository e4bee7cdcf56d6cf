"""The paper's network, and its random start."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, normalize

from hitopic._aphtm.decoder import Decoder
from hitopic._aphtm.encoding import ENCODING
from hitopic._aphtm.mixture import MixtureNetwork, MixtureTensors
from hitopic._aphtm.network import N_HIDDEN
from hitopic._aphtm.tensors import Array, role
from hitopic._compute.sparse import Rows
from hitopic._compute.weighting import word_rarity

# The paper's number of mixture components.
_N_COMPONENTS = 10
# A logit is the scale times the product of a word's vector and a topic's unit vector. A word's vector starts
# short, and may grow to length 1, so its logits start within 4 and end within 30.
_SCALE = 30.0
START_LENGTH = 4 / _SCALE
# A word's probability in a topic has its frequency to this power as a factor. The paper's 0 predicts words
# less well, and at 1 common words crowd the keywords.
_FREQUENCY_POWER = 0.5
# The random weights that must tell hidden units, or components, apart start at this size.
_START_WEIGHT = 0.1
# The posterior starts narrow, so that its noise does not drown the first gradients.
_START_LOG_VARIANCE = -3.0

# The encoder corrects one step of Eq. 8, in which all topics are equally likely. With more steps, or a larger
# correction, a few leaves take most documents.
WORD_ENCODING = replace(
    ENCODING,
    em_steps=1,
    evenness=1.0,
    half_trust=1.0,
    max_correction=1.0,
    component_share=0.0,
    keyword_lift=0.0,
)


@dataclass(frozen=True)
class WordTensors(MixtureTensors[Array]):
    """Word and topic vectors travel far from their start, and the scales are frozen."""

    word_vectors: Array = role(rate=0.1, by_word=True)  # noqa: RUF009
    topic_vectors: list[Array] = role(rate=3.0, topic_axis=0)  # noqa: RUF009
    log_scales: list[Array] = role(topic_axis=0)  # noqa: RUF009
    hidden_weight: Array = role(rate=1.5, by_word=True)  # noqa: RUF009
    # The weight of each word's counts, in the encoder and in the likelihood.
    rarity: Array = role(by_word=True)  # noqa: RUF009


class WordNetwork(MixtureNetwork):
    """Its encoder reads the counts, and its levels explain a document together."""

    tensors: WordTensors[Tensor]

    def reliability(self) -> Tensor:
        return self.tensors.rarity * self._kept

    def joint_decoder(self) -> Decoder:
        """Eq. 7 sums over the levels, so one decoder has the topics of all, roots first."""
        topics = torch.cat([self.scaled_topics(level) for level in range(self.n_levels)])
        return Decoder(self.tensors.word_vectors, topics, self.tensors.frequency)

    def anchors(self, decoder: Decoder, n_anchors: int) -> Tensor:
        """Eq. 11 and 12: each topic's most probable words in the anchor space."""
        scores = decoder.affinity * self.tensors.frequency[:, None]
        return scores.topk(min(n_anchors, len(scores)), dim=0).indices.T

    def weigh(self, documents: Rows) -> Tensor:
        """Return the square roots of the counts times their words' rarity."""
        return documents.values.sqrt() * self.reliability().index_select(0, documents.columns)

    def _read(self, documents: Rows, estimate: Tensor) -> Tensor:
        values = self.weigh(documents)
        lengths = documents.row_sums(values.square()).sqrt().clamp_min(1e-30)
        sums = embedding_bag(
            documents.columns,
            self.tensors.hidden_weight,
            documents.offsets,
            mode="sum",
            per_sample_weights=values / lengths.index_select(0, documents.rows),
            include_last_offset=True,
        )
        return torch.tanh(sums + self.tensors.hidden_bias)


def word_totals(counts: np.ndarray, support: np.ndarray, n_documents: int) -> dict[str, Tensor]:
    """Return the tensors that are counted, and not trained."""
    frequency = (counts / counts.sum()) ** _FREQUENCY_POWER
    totals = {
        "frequency": frequency / frequency.sum(),
        "support": support,
        "rarity": word_rarity(support, n_documents),
    }
    return {name: torch.tensor(values, dtype=torch.float32) for name, values in totals.items()}


def random_tensors(
    words: Tensor, totals: dict[str, Tensor], n_topics: Sequence[int], generator: torch.Generator
) -> WordTensors[np.ndarray]:
    """Line 1 of Algorithm 1: random topics and a uniform Pi, beside the unit vectors of the `words`."""

    def normal(*shape: int) -> Tensor:
        return _START_WEIGHT * torch.randn(shape, generator=generator, dtype=torch.float32)

    def constant(value: float, *shape: int) -> Tensor:
        return torch.full(shape, value, dtype=torch.float32)

    n_leaves, n_inputs = n_topics[-1], N_HIDDEN + _N_COMPONENTS
    return WordTensors(
        word_vectors=START_LENGTH * words,
        topic_vectors=[normalize(normal(size, words.shape[1]), dim=1) for size in n_topics],
        log_scales=[constant(math.log(_SCALE), size) for size in n_topics],
        pins=[torch.zeros((2, 0), dtype=torch.int64) for _ in n_topics],
        edge_logits=[constant(0, children, parents) for parents, children in pairwise(n_topics)],
        usage=constant(1 / n_leaves, n_leaves),
        hidden_weight=normal(len(words), N_HIDDEN),
        hidden_bias=constant(0, N_HIDDEN),
        mixture_weight=normal(N_HIDDEN, _N_COMPONENTS),
        mixture_bias=constant(0, _N_COMPONENTS),
        mean_weight=constant(0, n_inputs, n_leaves),
        mean_bias=constant(0, n_leaves),
        spread_weight=constant(0, n_inputs, n_leaves),
        spread_bias=constant(_START_LOG_VARIANCE, n_leaves),
        prior_mean=normal(_N_COMPONENTS, n_leaves),
        prior_spread=constant(0, _N_COMPONENTS, n_leaves),
        **totals,
    ).map(lambda tensor: tensor.cpu().numpy())
