"""APHTM's networks of formats 1 and 2, and the objective by which format 1 goes on training."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import embedding

from hitopic._aphtm import losses
from hitopic._aphtm.anchors import top_anchors
from hitopic._aphtm.batches import Batches
from hitopic._aphtm.decoder import Decoder
from hitopic._aphtm.mixture import MixtureNetwork, MixtureTensors
from hitopic._aphtm.network import Network
from hitopic._aphtm.objective import Batch, negative_elbo, seed_distance
from hitopic._aphtm.tensors import Array, Tensors, role
from hitopic._aphtm.training import Trainer
from hitopic._clusters.words.graph import guide
from hitopic._compute.sparse import Rows

# Only every fourth step adds the paths, with four times the weight.
_PATH_PERIOD = 4
# In a larger vocabulary, the clustering loss is a mean over this many random words.
_CLUSTERED_WORDS = 4096


@dataclass(frozen=True)
class Tensors2(Tensors[Array]):
    # The part of a word's evidence that the encoder ignores, since a footer says one thing in many words.
    discounts: Array = role(by_word=True)  # noqa: RUF009


class Network2(Network):
    tensors: Tensors2[Tensor]

    def reliability(self) -> Tensor:
        return super().reliability() * (1 - self.tensors.discounts)


@dataclass(frozen=True)
class Tensors1(MixtureTensors[Array], Tensors2[Array]):
    """It trains the weights of Eq. 16."""

    fusion_weight: Array = role(rate=1.0)  # noqa: RUF009
    fusion_bias: Array = role(rate=1.0)  # noqa: RUF009


class Trainer1(Trainer):
    network: MixtureNetwork

    def resume(self, state: Any, settings: Any) -> None:
        super().resume(state, settings)
        self._graph, self._settings = Rows(state.graph, self.network.device), settings

    def one_pass(self, batches: Batches, first_step: int, rate: float) -> list[float]:
        """Afterwards, make each row of Pi largest at the child's parent, so that the ids stay."""
        history = super().one_pass(batches, first_step, rate)
        self.network.hold_edges(self.network.parents)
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
            contrast = network.contrast(batch.seen, decoders[-1], torch.cat(anchors).flatten())
            paths = self._structure(decoders, anchors, noise) / self.processes.size
            loss = elbo + _PATH_PERIOD * (paths + weight * batch.document_share * contrast.sum())
        return loss, elbo, posterior.weights

    def _structure(self, decoders: list[Decoder], anchors: list[Tensor], noise: torch.Generator) -> Tensor:
        """The clustering, intra-topic and inter-topic paths, and the pull of the seed words."""
        network, (cluster, intra, inter, _) = self.network, self._settings.paths
        tensors, words = network.tensors, network.tensors.word_vectors
        assert isinstance(tensors, Tensors1)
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
                both = torch.cat([network.topics(level), own], dim=1)
                fused = torch.tanh(both @ tensors.fusion_weight + tensors.fusion_bias)
                log_hierarchy = network.log_hierarchy(level - 1)
                total = total + inter * losses.inter_loss(fused, network.topics(level - 1), log_hierarchy)
        return total + seed_distance(network)
