"""The paper's joint objective: the evidence lower bound and the four paths (Eq. 21-23)."""

from __future__ import annotations

import copy
from typing import Any

import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn.functional import embedding, normalize

from hitopic._aphtm import losses
from hitopic._aphtm.batches import Batches
from hitopic._aphtm.decoder import Decoder
from hitopic._aphtm.fitting import Settings
from hitopic._aphtm.objective import Batch, divergence_loss
from hitopic._aphtm.training import Trainer
from hitopic._aphtm.words.network import START_LENGTH, WordNetwork
from hitopic._clusters.words.graph import guide
from hitopic._compute.sparse import Rows

# The paths are slower than the ELBO, so only every second step adds them, with twice the weight.
_PATH_PERIOD = 2
# The default weights of these two paths suit format 1, which starts near its end. A random start needs these
# multiples: of the clustering loss, and for each word, of the intra-topic loss (a mean over pairs of words).
_CLUSTER_MULTIPLE, _INTRA_MULTIPLE = 24.0, 0.03
# In a larger vocabulary, the clustering loss is a mean over this many random words.
_CLUSTERED_WORDS = 2048
# The share of the clustering loss's weight that the levels above the leaves get. With all of it, the roots
# divide the vocabulary evenly, and not by theme.
_UPPER_CLUSTERING = 0.1
# The weights of the likelihood under all levels together (Eq. 7), and under the leaves alone. Without the
# second, the leaves leave common words to their ancestors, and `components_` predicts words poorly.
_JOINT_WEIGHT, _LEAF_WEIGHT = 3.0, 0.3


class PathTrainer(Trainer):
    """It needs `follow` or `resume` before its first step."""

    network: WordNetwork
    # From a random start, progress is slower than from clusters.
    patience, cooling = 96, 96

    def follow(self, graph: sp.csr_array, settings: Settings) -> None:
        self._graph, self._settings = Rows(graph, self.network.device), settings

    def resume(self, state: Any, settings: Any) -> None:
        super().resume(state, settings)
        self.follow(state.graph, settings)

    def one_pass(self, batches: Batches, first_step: int, rate: float) -> list[float]:
        """The edges, and so the ids, stay."""
        history = super().one_pass(batches, first_step, rate)
        self.network.hold_edges(self.network.parents)
        return history

    def objective(self, batch: Batch, step: int, noise: torch.Generator) -> tuple[Tensor, Tensor, Tensor]:
        """Eq. 22."""
        network = self.network
        joint, leaves = network.joint_decoder(), network.decoder(network.leaf_level)
        posterior = network.encode(batch.seen, leaves, noise=noise)
        loss = elbo = divergence_loss(posterior, batch) - self._likelihood(
            batch, posterior.weights, joint, leaves
        )
        if step % _PATH_PERIOD == 0:
            loss = elbo + _PATH_PERIOD * self._paths(batch, joint, leaves, noise)
        return loss, elbo, posterior.weights

    @torch.no_grad()
    def gain(self, batch: Batch) -> float:
        """Return the log-likelihood per token, less the clustering loss, which goes on falling for longer."""
        network = self.network
        joint, leaves = network.joint_decoder(), network.decoder(network.leaf_level)
        likelihood = self._likelihood(batch, network.encode(batch.seen, leaves).weights, joint, leaves)
        clustering = self._settings.paths[0] * self._clustering(network.tensors.word_vectors)
        return float(self.processes.sum(likelihood - clustering / self.processes.size))

    def _likelihood(self, batch: Batch, weights: Tensor, joint: Decoder, leaves: Decoder) -> Tensor:
        """Eq. 7 and 23: this process's share of the mean log-likelihood of the weighted hidden words."""
        network, hidden = self.network, copy.copy(batch.hidden)
        values = network.weigh(hidden)
        hidden.values = values * (len(batch.rows) * batch.document_share / values.sum().clamp_min(1e-30))
        together = torch.cat(network.all_levels(weights), dim=1) / network.n_levels
        alone = leaves.log_likelihood_gain(hidden, weights)
        return _JOINT_WEIGHT * joint.log_likelihood_gain(hidden, together) + _LEAF_WEIGHT * alone

    def _paths(self, batch: Batch, joint: Decoder, leaves: Decoder, noise: torch.Generator) -> Tensor:
        """Eq. 21: this process's share of the weighted paths."""
        network, (cluster, intra, inter, contrastive) = self.network, self._settings.paths
        words, anchors = network.tensors.word_vectors, network.anchors(joint, self._settings.n_anchors)
        total = words.new_zeros(())
        if cluster:
            # Unlike indexing, embedding sums the gradients of a repeated word in a fixed order.
            drawn = torch.randint(len(words), (_CLUSTERED_WORDS,), generator=noise, device=words.device)
            clustered = embedding(drawn, words) if len(words) > _CLUSTERED_WORDS else words
            total = total + cluster * self._clustering(clustered)
        if intra:
            final = guide(words, self._graph, self._settings.graph_strength) / START_LENGTH
            total = total + intra * _INTRA_MULTIPLE * len(words) * losses.intra_loss(final, self._graph)
        if inter:
            total = total + inter * self._inter_topic(anchors)
        # Every process computes the terms that need no documents, so each adds only its share.
        total = total / self.processes.size
        if contrastive:
            contrast = network.contrast(batch.seen, leaves, anchors.flatten())
            total = total + contrastive * batch.document_share * contrast.sum()
        return total

    def _clustering(self, words: Tensor) -> Tensor:
        """Eq. 10, summed over the levels."""
        network = self.network
        *upper, leaves = (
            losses.cluster_loss(words @ network.scaled_topics(level).T) for level in range(network.n_levels)
        )
        return _CLUSTER_MULTIPLE * (leaves + _UPPER_CLUSTERING * sum(upper))

    def _inter_topic(self, anchors: Tensor) -> Tensor:
        """Eq. 19, summed over the levels. The E-step is a constant, so only Pi learns from it."""
        network = self.network
        words, total = network.tensors.word_vectors.detach(), network.tensors.usage.new_zeros(())
        topics = [network.topics(level).detach() for level in range(network.n_levels)]
        for level, own in enumerate(anchors.split([len(each) for each in topics])[1:]):
            fused = losses.fuse(topics[level + 1], normalize(words[own].mean(dim=1), dim=1))
            total = total + losses.inter_loss(fused, topics[level], network.log_hierarchy(level))
        return total
