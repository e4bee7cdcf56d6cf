"""APHTM's networks of formats 1 and 2, and the objective by which format 1 goes on training."""

from __future__ import annotations

import copy
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding

from hitopic._aphtm.anchors import top_anchors
from hitopic._aphtm.batches import Batches
from hitopic._aphtm.decoder import Decoder
from hitopic._aphtm.network import Network, Posterior, gumbel_softmax
from hitopic._aphtm.objective import Batch, negative_elbo, seed_distance
from hitopic._aphtm.tensors import Array, Tensors, role
from hitopic._aphtm.training import Trainer
from hitopic._clusters.words.graph import guide
from hitopic._compute.sparse import Rows
from hitopic._legacy import losses_1 as losses

# Only every fourth step adds the paths, with four times the weight.
_PATH_PERIOD = 4
# In a larger vocabulary, the clustering loss is a mean over this many random words.
_CLUSTERED_WORDS = 4096
# A parent's logit in Pi leads every other by at least this.
_PARENT_LEAD = 0.01


@dataclass(frozen=True)
class Tensors2(Tensors[Array]):
    # The part of a word's evidence that the encoder ignores, since a footer says one thing in many words.
    discounts: Array = role(by_word=True)  # noqa: RUF009


class Network2(Network):
    tensors: Tensors2[Tensor]

    def reliability(self) -> Tensor:
        return super().reliability() * (1 - self.tensors.discounts)


@dataclass(frozen=True)
class Tensors1(Tensors2[Array]):
    """The prior has one row per component."""

    edge_logits: list[Array] = role(rate=6.0, topic_axis=1)  # noqa: RUF009
    fusion_weight: Array = role(rate=1.0)  # noqa: RUF009
    fusion_bias: Array = role(rate=1.0)  # noqa: RUF009
    mixture_weight: Array = role(rate=1.0)  # noqa: RUF009
    mixture_bias: Array = role(rate=1.0)  # noqa: RUF009


class Network1(Network):
    """Its Pi is learned. Its mixture has ten components, which a layer of the encoder chooses."""

    tensors: Tensors1[Tensor]
    # Which words the encoder reads.
    _kept: Any = 1

    def only(self, kept: Tensor) -> Network1:
        network = copy.copy(self)
        network._kept = kept
        return network

    def reliability(self) -> Tensor:
        return super().reliability() * self._kept

    def hierarchy(self, level: int) -> Tensor:
        return self.tensors.edge_logits[level].log_softmax(dim=1).exp()

    def encode(
        self, documents: Rows, leaves: Decoder, logits: Any, noise: torch.Generator | None = None
    ) -> Posterior:
        estimate, trust = self.estimate(documents, leaves, self.tensors.usage)
        hidden = self._hidden(estimate)
        logits = torch.addmm(self.tensors.mixture_bias, hidden, self.tensors.mixture_weight)
        component = gumbel_softmax(logits, noise)
        weights, divergence = self._posterior(
            estimate, trust, torch.cat([hidden, component], dim=1), component, noise
        )
        return Posterior(
            weights, None if divergence is None else losses.mixture_divergence(logits) + divergence
        )

    def _of_component(self, component: Tensor, prior: Tensor) -> Tensor:
        return component @ prior

    def _leaf_weights(self, logits: Tensor, component: Tensor) -> Tensor:
        return logits.softmax(dim=1)


class Trainer1(Trainer):
    network: Network1

    def resume(self, state: Any, settings: Any) -> None:
        super().resume(state, settings)
        self._graph, self._settings = Rows(state.graph, self.network.device), settings

    def one_pass(self, batches: Batches, first_step: int, rate: float) -> list[float]:
        """Afterwards, make each row of Pi largest at the child's parent, so that the ids stay."""
        history = super().one_pass(batches, first_step, rate)
        for logits, parents in zip(self.network.tensors.edge_logits, self.network.parents, strict=True):
            logits, at = logits.detach(), torch.tensor(np.asarray(parents), device=logits.device)[:, None]
            rival = logits.scatter(1, at, -math.inf).amax(dim=1, keepdim=True)
            logits.scatter_(1, at, torch.maximum(logits.gather(1, at), rival + _PARENT_LEAD))
        return history

    def objective(self, batch: Batch, step: int, noise: torch.Generator) -> tuple[Tensor, Tensor, Tensor]:
        network, weight = self.network, self._settings.paths[-1]
        decoders = [network.decoder(level) for level in range(network.n_levels)]
        posterior = network.encode(batch.seen, decoders[-1], None, noise)
        loss = elbo = negative_elbo(network, decoders, posterior, batch)
        if step % _PATH_PERIOD == 0:
            anchors = [
                top_anchors(each.lift(), each.frequency, self._settings.n_anchors) for each in decoders
            ]
            contrast = self._contrast(batch.seen, decoders[-1], torch.cat(anchors).flatten())
            paths = self._structure(decoders, anchors, noise) / self.processes.size
            loss = elbo + _PATH_PERIOD * (paths + weight * batch.document_share * contrast.sum())
        return loss, elbo, posterior.weights

    def _structure(self, decoders: list[Decoder], anchors: list[Tensor], noise: torch.Generator) -> Tensor:
        """The clustering, intra-topic and inter-topic paths, and the pull of the seed words."""
        network, (cluster, intra, inter, _) = self.network, self._settings.paths
        tensors, words = network.tensors, network.tensors.word_vectors
        total = intra * losses.intra_loss(
            guide(words, self._graph, self._settings.graph_strength), self._graph
        )
        # Unlike indexing, embedding sums the gradients of a repeated word in a fixed order.
        drawn = torch.randint(len(words), (_CLUSTERED_WORDS,), generator=noise, device=words.device)
        clustered = embedding(drawn, words) if len(words) > _CLUSTERED_WORDS else words
        for level in range(network.n_levels):
            total = total + cluster * losses.cluster_loss(clustered @ decoders[level].topics.T)
            if level:
                own = embedding(anchors[level], words).mean(dim=1)
                fused = losses.fuse(network.topics(level), own, tensors.fusion_weight, tensors.fusion_bias)
                log_hierarchy = tensors.edge_logits[level - 1].log_softmax(dim=1)
                total = total + inter * losses.inter_loss(fused, network.topics(level - 1), log_hierarchy)
        return total + seed_distance(network)

    def _contrast(self, documents: Rows, leaves: Decoder, anchors: Tensor) -> Tensor:
        """Eq. 20: documents without their anchors, against documents without the least topical words."""
        network, n_words = self.network, len(leaves.words)
        bland = leaves.affinity.amax(dim=1).topk(min(len(anchors), n_words // 2), largest=False).indices
        every = torch.ones(n_words, dtype=torch.bool, device=network.device)
        whole, positive, negative = (
            network.all_levels(network.only(kept).encode(documents, leaves, None).weights)
            for kept in (every, every.index_fill(0, bland, False), every.index_fill(0, anchors, False))
        )
        return losses.contrastive_loss(whole, positive, negative)
