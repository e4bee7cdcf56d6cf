"""APHTM's network: a Gaussian-mixture encoder and one decoder per level."""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from hitopic._aphtm.decoder import Decoder
from hitopic._aphtm.encoding import Encoding
from hitopic._aphtm.losses import gaussian_divergence, mixture_divergence
from hitopic._aphtm.tensors import Tensors
from hitopic._clusters.scorer import LEAD, Block, Clusters
from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.sparse import Rows

_N_HIDDEN = 128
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

    # Pi holds only zeros and ones. In Eq. 19, this stands for the logarithm of its zeros.
    wrong_parent = -5.0

    def __init__(self, tensors: Tensors[Tensor], encoding: Encoding) -> None:
        self.tensors, self.encoding = tensors, encoding
        self.n_levels = len(tensors.topic_vectors)
        self.leaf_level = self.n_levels - 1
        self.device, self.dtype = tensors.word_vectors.device, tensors.word_vectors.dtype

    @classmethod
    def from_arrays(
        cls,
        arrays: Tensors[np.ndarray],
        encoding: Encoding,
        device: torch.device,
        dtype: torch.dtype = torch.float32,
    ) -> Network:
        return cls(arrays.on_device(device, dtype), encoding)

    def to_arrays(self) -> Tensors[np.ndarray]:
        return self.tensors.to_arrays()

    def in_precision(self, dtype: torch.dtype) -> Network:
        tensors = self.tensors.map(lambda tensor: tensor.to(dtype) if tensor.is_floating_point() else tensor)
        return type(self)(tensors, self.encoding)

    def topics(self, level: int) -> Tensor:
        return normalize(self.tensors.topic_vectors[level], dim=1)

    def decoder(self, level: int, normaliser: Tensor | None = None) -> Decoder:
        tensors, frequency = self.tensors, self.tensors.frequency
        return Decoder(
            tensors.word_vectors,
            self.topics(level) * tensors.log_scales[level].exp()[:, None],
            frequency.masked_fill(frequency == 0, self.encoding.unseen / len(frequency)),
            tensors.pins[level],
            self.encoding.seed_logit,
            normaliser,
        )

    def leaf_normaliser(self) -> np.ndarray:
        """Return the leaves' softmax denominators (Eq. 6)."""
        return self.decoder(self.leaf_level).normaliser.cpu().numpy()

    def reliability(self) -> Tensor:
        """Return how far each word's vector can be trusted, from 0 to 1."""
        known = self.tensors.support / (self.tensors.support + self.encoding.half_support)
        return known * (1 - self.tensors.discounts)

    def log_hierarchy(self, level: int) -> Tensor:
        """Eq. 17: the log of Pi, from the topics of `level + 1` to those of `level`."""
        return self.tensors.edge_logits[level].log_softmax(dim=1)

    def all_levels(self, leaves: Tensor) -> list[Tensor]:
        """Eq. 4 and 5: each level's weights are the finer level's times a row-stochastic Pi."""
        levels = [leaves]
        for level in reversed(range(self.leaf_level)):
            levels.insert(0, levels[0] @ self.log_hierarchy(level).exp())
        return levels

    @torch.no_grad()
    def estimate(
        self, documents: Rows, leaves: Decoder, prior: Tensor, keep: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Return leaf weights from a few EM steps with `prior`, and a trust that grows with the length.

        Only a document's proportions and its number of distinct words matter, so TF-IDF serves as
        well as counts. Words that training never saw, or where `keep` is false, are left out.
        """
        encoding = self.encoding
        reliability = self.reliability() if keep is None else self.reliability() * keep
        # Take the square root, because the repeats of a word are not independent evidence.
        values = documents.values.sqrt() * reliability.index_select(0, documents.columns)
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

    @cached_property
    def clusters(self) -> Clusters:
        """The mixture's components, which give Eq. 2's logits. No gradient moves them."""
        return Clusters(
            self.tensors, self.encoding, [logits.argmax(dim=1) for logits in self.tensors.edge_logits]
        )

    def encode(
        self,
        documents: Rows,
        leaves: Decoder,
        *,
        embeddings: Tensor | None = None,
        keep: Tensor | None = None,
        noise: torch.Generator | None = None,
    ) -> Posterior:
        """Eq. 1-3 and 5: leaf weights, sampled if `noise` is given and at the posterior's mean if not."""
        logits = self.clusters.logits(documents, embeddings, keep)
        component = gumbel_softmax(logits, noise)
        prior = self.tensors.usage.lerp(component, self.encoding.component_share)
        estimate, trust = self.estimate(documents, leaves, prior, keep)
        posterior = self._posterior(estimate, trust, self._hidden(estimate), logits, component, noise)
        if noise is None and self.encoding.files_by_component:
            return Posterior(_with_largest(posterior.weights, logits.argmax(dim=1)), None)
        return posterior

    def join_clusters(self, blocks: Iterable[Block], n_documents: int, processes: ProcessGroup) -> None:
        """Add documents to the clusters that they match best."""
        self.clusters.join(blocks, self.tensors.support.cpu().numpy(), n_documents, processes)
        vars(self).pop("clusters", None)

    def _hidden(self, estimate: Tensor) -> Tensor:
        # Square roots bring small and large weights to a similar scale.
        features = self.encoding.feature_scale * (estimate.sqrt() - self.tensors.usage.sqrt())
        return torch.tanh(torch.addmm(self.tensors.hidden_bias, features, self.tensors.hidden_weight))

    def _posterior(
        self,
        estimate: Tensor,
        trust: Tensor,
        hidden: Tensor,
        logits: Tensor,
        component: Tensor,
        noise: torch.Generator | None,
    ) -> Posterior:
        """Eq. 3: correct the `estimate` of the leaf weights. `logits` are those of the `component`."""
        tensors, encoding = self.tensors, self.encoding
        unbounded = torch.addmm(tensors.mean_bias, hidden, tensors.mean_weight)
        correction = encoding.max_correction * torch.tanh(unbounded / encoding.max_correction)
        mean = estimate.log() + trust * correction
        if noise is None:
            return Posterior(self._leaf_weights(mean, component), None)
        log_variance = torch.addmm(tensors.spread_bias, hidden, tensors.spread_weight).clamp(*_LOG_VARIANCE)
        draw = torch.randn(mean.shape, generator=noise, device=self.device, dtype=self.dtype)
        divergence = mixture_divergence(logits) + gaussian_divergence(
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


def _with_largest(weights: Tensor, leaves: Tensor) -> Tensor:
    """Raise the weight of each document's leaf, where that is needed to make it the largest."""
    rival = weights.scatter(1, leaves[:, None], 0).amax(dim=1, keepdim=True)
    raised = weights.scatter(1, leaves[:, None], weights.gather(1, leaves[:, None]).maximum(LEAD * rival))
    return raised / raised.sum(dim=1, keepdim=True)


def gumbel_softmax(logits: Tensor, noise: torch.Generator | None) -> Tensor:
    """Eq. 2. torch's own version can only draw from the global generator."""
    if noise is not None:
        logits = logits - torch.empty_like(logits).exponential_(generator=noise).clamp_min(1e-10).log()
    return logits.softmax(dim=1)


def new_encoder(n_leaves: int, n_dimensions: int, generator: torch.Generator) -> dict[str, Tensor]:
    """Return the encoder's, the prior's and the fusion's tensors; the encoder starts as plain EM."""

    def normal(n_in: int, n_out: int, size: float) -> Tensor:
        return size * torch.randn(n_in, n_out, generator=generator, dtype=torch.float32)

    def constant(value: float, *shape: int) -> Tensor:
        return torch.full(shape, value, dtype=torch.float32)

    return {
        "hidden_weight": normal(n_leaves, _N_HIDDEN, 0.6 / math.sqrt(n_leaves)),
        "hidden_bias": constant(0, _N_HIDDEN),
        "mean_weight": constant(0, _N_HIDDEN, n_leaves),
        "mean_bias": constant(0, n_leaves),
        "spread_weight": constant(0, _N_HIDDEN, n_leaves),
        "spread_bias": constant(-3, n_leaves),
        "prior_mean": torch.stack([constant(0, n_leaves), constant(_OWN_LEAF_LEAD, n_leaves)]),
        "prior_spread": constant(1, 2, n_leaves),
        "fusion_weight": torch.eye(n_dimensions, dtype=torch.float32).repeat(2, 1) / 2,
        "fusion_bias": constant(0, n_dimensions),
    }
