"""APHTM's network: a Gaussian-mixture encoder over one decoder a level."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from hitopic._aphtm.losses import gaussian_divergence, mixture_divergence
from hitopic._aphtm.tensors import Tensors
from hitopic._compute.sparse import Rows
from hitopic._wordspace.decoder import Decoder

# The paper's number of mixture components.
_N_COMPONENTS, _N_HIDDEN = 10, 128
# Log variances stay in these ranges, so that the KL term is finite.
_LOG_VARIANCE, _PRIOR_LOG_VARIANCE = (-10, 2), (-10, 4)


@dataclass(frozen=True)
class Encoding:
    """The settings that define what `transform` computes, which a model stores."""

    # EM steps on a document's leaf weights, and the pseudo-words of the prior in and after those steps.
    em_steps: int
    inner_prior: float
    outer_prior: float
    # A document with this many distinct words trusts its context half way. A query of three words is
    # best described by those words alone, so it gets one EM step and no correction.
    half_trust: float
    # Brings the encoder's inputs near unit size.
    feature_scale: float
    # The encoder changes a leaf's log weight by at most this, so no leaf is talked out of its own words.
    max_correction: float
    # A word that training never saw has this share of an average word's frequency, so none is impossible.
    unseen: float
    # A word found in this many training documents counts half: a rare word's vector is mostly chance.
    half_support: float
    # Added to the logit of a seed word in its topic, and in one line of that topic's descendants.
    seed_logit: float


ENCODING = Encoding(
    em_steps=4,
    inner_prior=16.0,
    outer_prior=0.25,
    half_trust=12.0,
    feature_scale=4.0,
    max_correction=2.0,
    unseen=0.01,
    half_support=10.0,
    seed_logit=2.0,
)


class Posterior(NamedTuple):
    """Leaf weights of some documents and, in training, each one's KL term."""

    weights: Tensor
    divergence: Tensor | None


class Network:
    """The model's tensors on a device, and the equations on them. Level 0 is the coarsest."""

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
        def copy(array: np.ndarray) -> Tensor:
            return torch.tensor(array, device=device, dtype=dtype if array.dtype.kind == "f" else None)

        return cls(arrays.map(copy), encoding)

    def to_arrays(self) -> Tensors[np.ndarray]:
        return self.tensors.map(lambda tensor: tensor.detach().cpu().numpy().copy())

    def topics(self, level: int) -> Tensor:
        return normalize(self.tensors.topic_vectors[level], dim=1)

    def decoder(self, level: int) -> Decoder:
        tensors, frequency = self.tensors, self.tensors.frequency
        return Decoder(
            tensors.word_vectors,
            self.topics(level) * tensors.log_scales[level].exp()[:, None],
            frequency.masked_fill(frequency == 0, self.encoding.unseen / len(frequency)),
            tensors.pins[level],
            self.encoding.seed_logit,
        )

    def reliability(self) -> Tensor:
        """Return how far each word's vector can be trusted, from 0 to 1."""
        return self.tensors.support / (self.tensors.support + self.encoding.half_support)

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
    def estimate(self, documents: Rows, leaves: Decoder, keep: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Return leaf weights by a few EM steps, and how far each document's context is trusted.

        Only a document's proportions and its number of distinct words matter, so TF-IDF serves as
        well as counts. Words that training never saw, or where `keep` is false, are left out.
        """
        encoding = self.encoding
        reliability = self.reliability() if keep is None else self.reliability() * keep
        # The root, because a word that a document repeats is not as many pieces of evidence.
        values = documents.values.sqrt() * reliability.index_select(0, documents.columns)
        length = documents.row_sums((values > 0).to(self.dtype))
        per_unit = length / documents.row_sums(values).clamp_min(1e-30)
        values = values * per_unit.index_select(0, documents.rows)
        length, usage = length[:, None], self.tensors.usage
        prior_lift = leaves.affinity @ (usage / leaves.normaliser)
        alone = usage * leaves.gather(documents, values / prior_lift.index_select(0, documents.columns))
        counts = alone
        for _ in range(encoding.em_steps - 1):
            weights = counts + encoding.inner_prior * usage
            counts = weights * leaves.gather(documents, values / leaves.predict(documents, weights))
        trust = length**3 / (length**3 + encoding.half_trust**3)
        return (alone.lerp(counts, trust) + encoding.outer_prior * usage) / (
            length + encoding.outer_prior
        ), trust

    def encode(
        self,
        documents: Rows,
        leaves: Decoder,
        *,
        keep: Tensor | None = None,
        noise: torch.Generator | None = None,
    ) -> Posterior:
        """Eq. 1-3 and 5: leaf weights, sampled if `noise` is given and at the posterior's mean if not."""
        tensors, encoding = self.tensors, self.encoding
        estimate, trust = self.estimate(documents, leaves, keep)
        # Roots put small and large weights on one footing.
        features = encoding.feature_scale * (estimate.sqrt() - tensors.usage.sqrt())
        hidden = torch.tanh(torch.addmm(tensors.hidden_bias, features, tensors.hidden_weight))
        mixture_logits = torch.addmm(tensors.mixture_bias, hidden, tensors.mixture_weight)
        component = _gumbel_softmax(mixture_logits, noise)
        hidden = torch.cat([hidden, component], dim=1)
        unbounded = torch.addmm(tensors.mean_bias, hidden, tensors.mean_weight)
        correction = encoding.max_correction * torch.tanh(unbounded / encoding.max_correction)
        mean = estimate.log() + trust * correction
        if noise is None:
            return Posterior(mean.softmax(dim=1), None)
        log_variance = torch.addmm(tensors.spread_bias, hidden, tensors.spread_weight).clamp(*_LOG_VARIANCE)
        draw = torch.randn(mean.shape, generator=noise, device=self.device, dtype=self.dtype)
        divergence = mixture_divergence(mixture_logits) + gaussian_divergence(
            mean - mean.mean(dim=1, keepdim=True),
            log_variance,
            component @ tensors.prior_mean,
            (component @ tensors.prior_spread).clamp(*_PRIOR_LOG_VARIANCE),
        )
        return Posterior((mean + draw * (log_variance / 2).exp()).softmax(dim=1), divergence)


def _gumbel_softmax(logits: Tensor, noise: torch.Generator | None) -> Tensor:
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
        "mixture_weight": normal(_N_HIDDEN, _N_COMPONENTS, 1 / math.sqrt(_N_HIDDEN)),
        "mixture_bias": constant(0, _N_COMPONENTS),
        "mean_weight": constant(0, _N_HIDDEN + _N_COMPONENTS, n_leaves),
        "mean_bias": constant(0, n_leaves),
        "spread_weight": constant(0, _N_HIDDEN + _N_COMPONENTS, n_leaves),
        "spread_bias": constant(-3, n_leaves),
        "prior_mean": normal(_N_COMPONENTS, n_leaves, 0.1),
        "prior_spread": constant(1, _N_COMPONENTS, n_leaves),
        "fusion_weight": torch.eye(n_dimensions, dtype=torch.float32).repeat(2, 1) / 2,
        "fusion_bias": constant(0, n_dimensions),
    }
