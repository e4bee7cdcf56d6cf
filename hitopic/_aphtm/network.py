"""APHTM's network: a Gaussian-mixture encoder and one decoder per level."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from hitopic._aphtm.anchors import top_anchors
from hitopic._aphtm.decoder import Decoder
from hitopic._aphtm.encoding import Encoding
from hitopic._aphtm.losses import gaussian_divergence
from hitopic._aphtm.tensors import Tensors
from hitopic._compute.runtime import on_device
from hitopic._compute.sparse import Rows

N_HIDDEN = 128
# Under a component's prior, the logit of its own leaf starts this far above the others.
_OWN_LEAF_LEAD = 4.0
# Log variances stay in these ranges, so that the KL term is finite.
_LOG_VARIANCE, _PRIOR_LOG_VARIANCE = (-10, 2), (-10, 4)


class Posterior(NamedTuple):
    """Leaf weights of some documents and, in training, each one's KL term."""

    weights: Tensor
    divergence: Tensor | None


class Network:
    """The model's tensors on a device, and the equations on them. Level 0 is the coarsest."""

    # A network that is no longer trained can keep its leaves' `scaled_topics` here.
    leaf_topics: Tensor | None = None

    def __init__(self, tensors: Tensors[Tensor], encoding: Encoding, parents: Sequence[np.ndarray]) -> None:
        self.tensors, self.encoding, self.parents = tensors, encoding, parents
        self.n_levels = len(tensors.topic_vectors)
        self.leaf_level = self.n_levels - 1
        self.device, self.dtype = tensors.word_vectors.device, tensors.word_vectors.dtype
        sizes = map(len, tensors.log_scales)
        self._edges = [
            on_device(np.eye(n)[above], self.device, self.dtype)
            for above, n in zip(parents, sizes, strict=False)
        ]

    def topics(self, level: int) -> Tensor:
        return normalize(self.tensors.topic_vectors[level], dim=1)

    def scaled_topics(self, level: int) -> Tensor:
        return self.topics(level) * self.tensors.log_scales[level].exp()[:, None]

    def decoder(self, level: int, normaliser: Tensor | None = None) -> Decoder:
        tensors, frequency = self.tensors, self.tensors.frequency
        return Decoder(
            tensors.word_vectors,
            self.scaled_topics(level)
            if self.leaf_topics is None or level < self.leaf_level
            else self.leaf_topics,
            frequency.masked_fill(frequency == 0, self.encoding.unseen / len(frequency)),
            tensors.pins[level],
            self.encoding.seed_logit,
            normaliser,
        )

    def anchors(self, decoder: Decoder, n_anchors: int) -> Tensor:
        """Return topics x anchors: the words that are common in a topic and rare in the others."""
        return top_anchors(decoder.lift(), self.tensors.frequency, n_anchors)

    def reliability(self) -> Tensor:
        """Return how far each word's vector can be trusted, from 0 to 1."""
        return self.tensors.support / (self.tensors.support + self.encoding.half_support)

    def hierarchy(self, level: int) -> Tensor:
        """Return Pi, from the topics of `level + 1` to those of `level`. Each has a 1 at its parent."""
        return self._edges[level]

    def all_levels(self, leaves: Tensor) -> list[Tensor]:
        """Eq. 4 and 5: each level's weights are the finer level's times a row-stochastic Pi."""
        levels = [leaves]
        for level in reversed(range(self.leaf_level)):
            levels.insert(0, levels[0] @ self.hierarchy(level))
        return levels

    @torch.no_grad()
    def estimate(self, documents: Rows, leaves: Decoder, prior: Tensor) -> tuple[Tensor, Tensor]:
        """Return leaf weights from a few EM steps with `prior`, and a trust that grows with the length.

        Only a document's proportions and its number of distinct words matter, so TF-IDF serves as
        well as counts. Words that training never saw are left out.
        """
        encoding = self.encoding
        # Take the square root, because the repeats of a word are not independent evidence.
        values = documents.values.sqrt() * self.reliability().index_select(0, documents.columns)
        length = documents.row_sums((values > 0).to(self.dtype))
        per_unit = length / documents.row_sums(values).clamp_min(1e-30)
        values = values * per_unit.index_select(0, documents.rows)
        length, usage = length[:, None], self.tensors.usage
        prior_lift = leaves.affinity @ (usage / leaves.normaliser)
        alone = usage * leaves.gather(documents, values / prior_lift.index_select(0, documents.columns))
        counts = alone
        for _ in range(encoding.em_steps - 1):
            weights = counts + encoding.inner_prior * prior
            counts = weights * leaves.gather(documents, values / leaves.predict(documents, weights))
        trust = length**3 / (length**3 + encoding.half_trust**3)
        return (alone.lerp(counts, trust) + encoding.outer_prior * usage) / (
            length + encoding.outer_prior
        ), trust

    def encode(
        self, documents: Rows, leaves: Decoder, logits: Tensor, noise: torch.Generator | None = None
    ) -> Posterior:
        """Eq. 1-3 and 5: leaf weights, sampled if `noise` is given and at the posterior's mean if not.

        The mixture's components are the clusters, so the scorer gives their `logits`.
        """
        component = gumbel_softmax(logits, noise)
        prior = self.tensors.usage.lerp(component, self.encoding.component_share)
        estimate, trust = self.estimate(documents, leaves, prior)
        return self._posterior(estimate, trust, self._hidden(estimate), component, noise)

    def _hidden(self, estimate: Tensor) -> Tensor:
        # Square roots bring small and large weights to a similar scale.
        features = self.encoding.feature_scale * (estimate.sqrt() - self.tensors.usage.sqrt())
        return torch.tanh(torch.addmm(self.tensors.hidden_bias, features, self.tensors.hidden_weight))

    def _posterior(
        self,
        estimate: Tensor,
        trust: Tensor,
        hidden: Tensor,
        component: Tensor,
        noise: torch.Generator | None,
    ) -> Posterior:
        """Eq. 3: correct the `estimate` of the leaf weights."""
        tensors, encoding = self.tensors, self.encoding
        unbounded = torch.addmm(tensors.mean_bias, hidden, tensors.mean_weight)
        correction = encoding.max_correction * torch.tanh(unbounded / encoding.max_correction)
        mean = estimate.log() + trust * correction
        if noise is None:
            return Posterior(self._leaf_weights(mean, component), None)
        log_variance = torch.addmm(tensors.spread_bias, hidden, tensors.spread_weight).clamp(*_LOG_VARIANCE)
        draw = torch.randn(mean.shape, generator=noise, device=self.device, dtype=self.dtype)
        divergence = gaussian_divergence(
            mean - mean.mean(dim=1, keepdim=True),
            log_variance,
            self._of_component(component, tensors.prior_mean),
            self._of_component(component, tensors.prior_spread).clamp(*_PRIOR_LOG_VARIANCE),
        )
        return Posterior(self._leaf_weights(mean + draw * (log_variance / 2).exp(), component), divergence)

    def _of_component(self, component: Tensor, prior: Tensor) -> Tensor:
        """Return a parameter of the Gaussian prior under each document's component, as documents x leaves."""
        return torch.lerp(prior[0], prior[1], component)

    def _leaf_weights(self, logits: Tensor, component: Tensor) -> Tensor:
        """Eq. 5, with a fixed share for the component's own leaf, so that training cannot change the leaf."""
        return logits.softmax(dim=1).lerp(component, self.encoding.component_share)


def gumbel_softmax(logits: Tensor, noise: torch.Generator | None) -> Tensor:
    """Eq. 2. torch's own version can only draw from the global generator."""
    if noise is not None:
        logits = logits - torch.empty_like(logits).exponential_(generator=noise).clamp_min(1e-10).log()
    return logits.softmax(dim=1)


def new_encoder(n_leaves: int, generator: torch.Generator) -> dict[str, Tensor]:
    """Return the encoder's and the prior's tensors; the encoder starts as plain EM."""

    def normal(n_in: int, n_out: int, size: float) -> Tensor:
        return size * torch.randn(n_in, n_out, generator=generator, dtype=torch.float32)

    def constant(value: float, *shape: int) -> Tensor:
        return torch.full(shape, value, dtype=torch.float32)

    return {
        "hidden_weight": normal(n_leaves, N_HIDDEN, 0.6 / math.sqrt(n_leaves)),
        "hidden_bias": constant(0, N_HIDDEN),
        "mean_weight": constant(0, N_HIDDEN, n_leaves),
        "mean_bias": constant(0, n_leaves),
        "spread_weight": constant(0, N_HIDDEN, n_leaves),
        "spread_bias": constant(-3, n_leaves),
        "prior_mean": torch.stack([constant(0, n_leaves), constant(_OWN_LEAF_LEAD, n_leaves)]),
        "prior_spread": constant(1, 2, n_leaves),
    }
