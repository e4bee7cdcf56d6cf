"""APHTM's network: a Gaussian-mixture encoder over one decoder a level."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from hitopic._aphtm.losses import gaussian_divergence, mixture_divergence
from hitopic._compute.sparse import Rows
from hitopic._wordspace.decoder import Decoder

# The paper's number of mixture components.
_N_COMPONENTS, _N_HIDDEN = 10, 128
# Saved models depend on the constants below, which define what `transform` computes.
# EM steps on a document's leaf weights, and the pseudo-words of the prior in and after those steps.
_EM_STEPS, _INNER_PRIOR, _OUTER_PRIOR = 4, 16.0, 0.25
# A document with this many distinct words trusts its context half way. A query of three words is
# best described by those words alone, so it gets one EM step and no correction.
_HALF_TRUST = 12.0
# The encoder changes a leaf's log weight by at most this, so no leaf is talked out of its own words.
_MAX_CORRECTION = 2.0
# A word that training never saw has this share of an average word's frequency, so none is impossible.
_UNSEEN = 0.01
# A word found in this many training documents counts half: a rare word's vector is mostly chance.
_HALF_SUPPORT = 10.0


class Posterior(NamedTuple):
    """Leaf weights of some documents and, in training, each one's KL term."""

    weights: Tensor
    divergence: Tensor | None


class Network:
    """Named tensors and the equations on them. Level 0 is the coarsest.

    `frequency` and `support` (each word's share of the tokens, and its number of documents), `usage`
    (each leaf's prior) and `pins_<level>` (seed words above their topics) are not trained by gradient.
    """

    def __init__(self, tensors: dict[str, Tensor]) -> None:
        self.tensors = tensors
        self.n_levels = sum(name.startswith("topics_") for name in tensors)
        self.leaf_level = self.n_levels - 1
        self.device, self.dtype = tensors["words"].device, tensors["words"].dtype

    @classmethod
    def from_arrays(
        cls, arrays: Mapping[str, np.ndarray], device: torch.device, dtype: torch.dtype = torch.float32
    ) -> Network:
        return cls(
            {
                name: torch.tensor(array, device=device, dtype=dtype if array.dtype.kind == "f" else None)
                for name, array in arrays.items()
            }
        )

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {name: tensor.detach().cpu().numpy().copy() for name, tensor in self.tensors.items()}

    def __getitem__(self, name: str) -> Tensor:
        return self.tensors[name]

    def topics(self, level: int) -> Tensor:
        return normalize(self[f"topics_{level}"], dim=1)

    def decoder(self, level: int) -> Decoder:
        frequency = self["frequency"]
        return Decoder(
            self["words"],
            self.topics(level) * self[f"scale_{level}"].exp()[:, None],
            frequency.masked_fill(frequency == 0, _UNSEEN / len(frequency)),
            self[f"pins_{level}"],
        )

    def reliability(self) -> Tensor:
        return self["support"] / (self["support"] + _HALF_SUPPORT)

    def log_hierarchy(self, level: int) -> Tensor:
        """Eq. 17: the log of Pi, from the topics of `level + 1` to those of `level`."""
        return self[f"hierarchy_{level}"].log_softmax(dim=1)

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
        reliability = self.reliability() if keep is None else self.reliability() * keep
        # The root, because a word that a document repeats is not as many pieces of evidence.
        values = documents.values.sqrt() * reliability.index_select(0, documents.columns)
        length = documents.row_sums((values > 0).to(self.dtype))
        values = values * (length / documents.row_sums(values).clamp_min(1e-30)).index_select(
            0, documents.rows
        )
        length, usage = length[:, None], self["usage"]
        prior_lift = leaves.affinity @ (usage / leaves.normaliser)
        alone = usage * leaves.gather(documents, values / prior_lift.index_select(0, documents.columns))
        counts = alone
        for _ in range(_EM_STEPS - 1):
            weights = counts + _INNER_PRIOR * usage
            counts = weights * leaves.gather(documents, values / leaves.predict(documents, weights))
        trust = length**3 / (length**3 + _HALF_TRUST**3)
        return (alone.lerp(counts, trust) + _OUTER_PRIOR * usage) / (length + _OUTER_PRIOR), trust

    def encode(
        self,
        documents: Rows,
        leaves: Decoder,
        *,
        keep: Tensor | None = None,
        noise: torch.Generator | None = None,
    ) -> Posterior:
        """Eq. 1-3 and 5: leaf weights, sampled if `noise` is given and at the posterior's mean if not."""
        estimate, trust = self.estimate(documents, leaves, keep)
        # Roots put small and large weights on one footing; the factor brings them near unit size.
        features = 4 * (estimate.sqrt() - self["usage"].sqrt())
        hidden = torch.tanh(self._layer("hidden", features))
        mixture_logits = self._layer("mixture", hidden)
        component = _gumbel_softmax(mixture_logits, noise)
        hidden = torch.cat([hidden, component], dim=1)
        correction = _MAX_CORRECTION * torch.tanh(self._layer("mean", hidden) / _MAX_CORRECTION)
        mean = estimate.log() + trust * correction
        if noise is None:
            return Posterior(mean.softmax(dim=1), None)
        log_variance = self._layer("spread", hidden).clamp(-10, 2)
        draw = torch.randn(mean.shape, generator=noise, device=self.device, dtype=self.dtype)
        divergence = mixture_divergence(mixture_logits) + gaussian_divergence(
            mean - mean.mean(dim=1, keepdim=True),
            log_variance,
            component @ self["prior_mean"],
            (component @ self["prior_spread"]).clamp(-10, 4),
        )
        return Posterior((mean + draw * (log_variance / 2).exp()).softmax(dim=1), divergence)

    def _layer(self, name: str, inputs: Tensor) -> Tensor:
        return torch.addmm(self[f"{name}_bias"], inputs, self[f"{name}_weight"])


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
