"""A network with no clusters: its encoder chooses the mixture's component, and it learns Pi."""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from hitopic._aphtm import losses
from hitopic._aphtm.decoder import Decoder
from hitopic._aphtm.inference import Encoder
from hitopic._aphtm.network import Network, Posterior, gumbel_softmax
from hitopic._aphtm.tensors import Array, Tensors, role
from hitopic._compute.sparse import Rows

# A parent's logit in Pi leads every other by at least this.
_PARENT_LEAD = 0.01


@dataclass(frozen=True)
class MixtureTensors(Tensors[Array]):
    """The prior has one row per component."""

    # The logits of Pi (Eq. 17), children x parents, for each level that has children.
    edge_logits: list[Array] = role(rate=6.0, topic_axis=1)  # noqa: RUF009
    # The logits of the components (Eq. 2).
    mixture_weight: Array = role(rate=1.0)  # noqa: RUF009
    mixture_bias: Array = role(rate=1.0)  # noqa: RUF009


class MixtureNetwork(Network):
    tensors: MixtureTensors[Tensor]
    # Which words the encoder reads.
    _kept: Any = 1

    def reliability(self) -> Tensor:
        return super().reliability() * self._kept

    def log_hierarchy(self, level: int) -> Tensor:
        """Eq. 17: the log of Pi, from the topics of `level + 1` to those of `level`."""
        return self.tensors.edge_logits[level].log_softmax(dim=1)

    def hierarchy(self, level: int) -> Tensor:
        return self.log_hierarchy(level).exp()

    def hold_edges(self, all_parents: Sequence[np.ndarray]) -> None:
        """Make each row of Pi largest at the child's parent."""
        for logits, parents in zip(self.tensors.edge_logits, all_parents, strict=True):
            logits, at = logits.detach(), torch.tensor(np.asarray(parents), device=self.device)[:, None]
            rival = logits.scatter(1, at, -math.inf).amax(dim=1, keepdim=True)
            logits.scatter_(1, at, torch.maximum(logits.gather(1, at), rival + _PARENT_LEAD))

    def encode(
        self, documents: Rows, leaves: Decoder, logits: Any = None, noise: torch.Generator | None = None
    ) -> Posterior:
        estimate, trust = self.estimate(documents, leaves, self.tensors.usage)
        hidden = self._read(documents, estimate)
        logits = torch.addmm(self.tensors.mixture_bias, hidden, self.tensors.mixture_weight)
        component = gumbel_softmax(logits, noise)
        weights, divergence = self._posterior(
            estimate, trust, torch.cat([hidden, component], dim=1), component, noise
        )
        return Posterior(
            weights, None if divergence is None else losses.mixture_divergence(logits) + divergence
        )

    def contrast(self, documents: Rows, leaves: Decoder, anchors: Tensor) -> Tensor:
        """Section 4.3: documents without their anchors, against documents without the least topical words."""
        n_words = len(leaves.words)
        bland = leaves.affinity.amax(dim=1).topk(min(len(anchors), n_words // 2), largest=False).indices
        every = torch.ones(n_words, dtype=torch.bool, device=self.device)
        reader, samples = copy.copy(self), []
        for kept in (every, every.index_fill(0, bland, False), every.index_fill(0, anchors, False)):
            reader._kept = kept
            samples.append(self.all_levels(reader.encode(documents, leaves).weights))
        return losses.contrastive_loss(*samples)

    def _read(self, documents: Rows, estimate: Tensor) -> Tensor:
        """Eq. 1: the hidden layer."""
        return self._hidden(estimate)

    def _of_component(self, component: Tensor, prior: Tensor) -> Tensor:
        return component @ prior

    def _leaf_weights(self, logits: Tensor, component: Tensor) -> Tensor:
        return logits.softmax(dim=1)


class MixtureEncoder(Encoder):
    """A document's leaf is its largest weight."""

    def weights(self, rows: slice, block: sp.csr_array) -> list[np.ndarray]:
        documents, embeddings = self.filer.read(rows, block, self.filer.dtype)
        leaves = self.network.encode(documents, self.decoder, self._logits(documents, embeddings)).weights
        return [level.cpu().numpy() for level in self.network.all_levels(leaves)]

    def leaves(self, rows: slice, block: sp.csr_array) -> np.ndarray:
        return self.weights(rows, block)[-1].argmax(axis=1)

    def _logits(self, documents: Rows, embeddings: Tensor | None) -> Any:
        """Return the components' logits, if the network does not work them out itself."""
        return None
