"""The network of format version 1. A stored model that has one is given these classes when it is opened.

Its mixture has ten components, which a layer of the encoder chooses, in place of clusters of documents.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from hitopic._aphtm.decoder import Decoder
from hitopic._aphtm.network import Network, Posterior, gumbel_softmax
from hitopic._aphtm.state import State
from hitopic._aphtm.tensors import Tensors
from hitopic._clusters.counts import LeafWordCounts
from hitopic._clusters.tensors import Array, role
from hitopic._compute.runtime import torch_defaults
from hitopic._compute.sparse import Rows


@dataclass(frozen=True)
class Version1Tensors(Tensors[Array]):
    """The tensors of the clusters are all zero, and the prior has one row per component."""

    mixture_weight: Array = role(rate=1.0)  # noqa: RUF009
    mixture_bias: Array = role(rate=1.0)  # noqa: RUF009


class Version1Network(Network):
    tensors: Version1Tensors[Tensor]
    # Its Pi is learned, and has no zeros.
    wrong_parent = -math.inf

    def encode(
        self,
        documents: Rows,
        leaves: Decoder,
        *,
        embeddings: Tensor | None = None,
        keep: Tensor | None = None,
        noise: torch.Generator | None = None,
    ) -> Posterior:
        estimate, trust = self.estimate(documents, leaves, self.tensors.usage, keep)
        hidden = self._hidden(estimate)
        logits = torch.addmm(self.tensors.mixture_bias, hidden, self.tensors.mixture_weight)
        component = gumbel_softmax(logits, noise)
        return self._posterior(
            estimate, trust, torch.cat([hidden, component], dim=1), logits, component, noise
        )

    def _of_component(self, component: Tensor, prior: Tensor) -> Tensor:
        return component @ prior

    def _leaf_weights(self, logits: Tensor, component: Tensor) -> Tensor:
        return logits.softmax(dim=1)

    def join_clusters(self, *arguments: object) -> None:
        """There are no clusters for new documents to join."""


@dataclass(frozen=True)
class Version1State(State):
    """It stored neither word counts nor the leaves' normaliser, so both are worked out from the network."""

    tensors: Version1Tensors[np.ndarray]
    network_class = Version1Network
    screens_rows = False

    @torch_defaults()
    def __post_init__(self) -> None:
        super().__post_init__()
        n_documents = self.hierarchy.sizes[-1] * self.n_documents
        # Words tend to repeat within a document, so only its distinct words count as independent draws.
        n_draws = self.tensors.support.sum() / self.n_documents
        expected = n_documents[:, None] * -np.expm1(-n_draws * self.components(self.hierarchy.n_levels - 1))
        counts = LeafWordCounts.of(sp.csr_array(expected * (expected >= 0.5)), n_documents)
        object.__setattr__(self, "leaf_counts", counts)
        object.__setattr__(self, "leaf_normaliser", self.network().leaf_normaliser())
