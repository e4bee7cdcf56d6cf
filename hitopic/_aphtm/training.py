"""APHTM's training loop: Adam steps until held-out rows stop improving."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.optim.adam import adam

from hitopic._aphtm.batches import Batches
from hitopic._aphtm.network import Network
from hitopic._aphtm.objective import Batch, negative_elbo, seed_distance
from hitopic._clusters.scorer import Scorer
from hitopic._compute.distributed import ProcessGroup

# Results are copied from the GPU, and progress is reported, once in this many steps.
_CHECK_PERIOD = 12
# The leaves' prior follows their mean weights over about ten steps.
_USAGE_RATE = 0.1
# Logits stay below this, so that their exponentials are finite in float32.
_MAX_SCALE = 30.0


@dataclass
class Progress:
    """How far a fit has come."""

    last_step: int
    step: int = 0
    last_gain: float | None = None
    losses: list[float] = field(default_factory=list)


class Trainer:
    """Adam on a network, in step with the other processes."""

    # The held-out rows are scored once in this many steps, a multiple of `_CHECK_PERIOD`.
    patience = _CHECK_PERIOD
    # After the held-out score stops improving, the learning rate falls to zero over this many steps.
    cooling = 8

    def __init__(
        self,
        network: Network,
        scorer: Scorer | None,
        learning_rate: float,
        processes: ProcessGroup,
        seed: int,
    ) -> None:
        self.network, self.scorer, self.learning_rate = network, scorer, learning_rate
        self.processes, self.seed = processes, seed
        self.trained: dict[str, Tensor] = {}
        self._keys_by_rate: dict[float, list[str]] = {}
        for key, tensor, role, _ in network.tensors.entries():
            if role.rate:
                self.trained[key] = tensor.requires_grad_()
                self._keys_by_rate.setdefault(role.rate, []).append(key)
        # Adam's two averages and its step count, for each tensor.
        self.moments = {
            name: [torch.zeros_like(tensor), torch.zeros_like(tensor), tensor.new_zeros(())]
            for name, tensor in self.trained.items()
        }
        self._noise = torch.Generator(network.device)

    def export_moments(self) -> dict[str, list[np.ndarray]]:
        return {name: [part.cpu().numpy().copy() for part in parts] for name, parts in self.moments.items()}

    def restore_moments(self, arrays: dict[str, list[np.ndarray]]) -> None:
        for name in self.moments.keys() & arrays.keys():
            self.moments[name] = [torch.tensor(part, device=self.network.device) for part in arrays[name]]

    def resume(self, state: Any, settings: Any) -> None:
        """Go on from the last update of a fitted `State`."""
        self.restore_moments(state.moments)

    def run(
        self, batches: Batches, progress: Progress, tol: float, report: Callable[[Progress], None]
    ) -> None:
        """Train until `progress.last_step`, which is lowered once the held-out gain is below `tol`."""
        while progress.step < progress.last_step:
            steps = range(progress.step, min(progress.step + _CHECK_PERIOD, progress.last_step))
            cooling = min(self.cooling, progress.last_step)
            rates = [min(1.0, (progress.last_step - step) / cooling) for step in steps]
            progress.losses += self.take_steps([batches[step] for step in steps], steps, rates)
            progress.step = steps.stop
            if (
                tol
                and progress.step % self.patience == 0
                and progress.step + self.cooling < progress.last_step
            ):
                gain = self.gain(batches.watched)
                if progress.last_gain is not None and gain < progress.last_gain + tol:
                    progress.last_step = progress.step + self.cooling
                progress.last_gain = gain
            report(progress)

    def one_pass(self, batches: Batches, first_step: int, rate: float) -> list[float]:
        """Take one step on each batch of a pass, and return the losses."""
        losses = []
        for first in range(0, batches.per_pass, _CHECK_PERIOD):
            at = range(first, min(first + _CHECK_PERIOD, batches.per_pass))
            losses += self.take_steps(
                [batches[i] for i in at], [first_step + i for i in at], [rate] * len(at)
            )
        return losses

    def take_steps(
        self, batches: Sequence[Batch], steps: Sequence[int], rates: Sequence[float]
    ) -> list[float]:
        """Take some steps on the device, and only then read their losses."""
        losses = torch.stack([self.step(*arguments) for arguments in zip(batches, steps, rates, strict=True)])
        total = losses.sum() + sum(tensor.detach().sum() for tensor in self.trained.values())
        if not math.isfinite(float(total)):
            raise ValueError(f"Training diverged at learning_rate={self.learning_rate}. Use a smaller one.")
        return losses.tolist()

    def objective(self, batch: Batch, step: int, noise: torch.Generator) -> tuple[Tensor, Tensor, Tensor]:
        """Return this process's share of the loss and of its negative ELBO, and the rows' leaf weights."""
        network = self.network
        decoders = [network.decoder(level) for level in range(network.n_levels)]
        posterior = network.encode(batch.seen, decoders[-1], self._logits(batch), noise)
        elbo = negative_elbo(network, decoders, posterior, batch)
        # Every process computes the term that needs no documents, so each adds only its share.
        return elbo + seed_distance(network) / self.processes.size, elbo, posterior.weights

    def gradients(self, batch: Batch, step: int) -> tuple[dict[str, Tensor], Tensor, Tensor]:
        """Return the gradients of the trained tensors, the leaf usage and the loss, summed over processes."""
        self._noise.manual_seed(
            int(np.random.SeedSequence([self.seed, self.processes.rank, step]).generate_state(1)[0])
        )
        with torch.enable_grad():
            loss, elbo, weights = self.objective(batch, step, self._noise)
            gradients = torch.autograd.grad(loss, list(self.trained.values()), materialize_grads=True)
        parts = [
            *(gradient.contiguous() for gradient in gradients),
            weights.detach().sum(dim=0),
            elbo.detach(),
        ]
        if self.processes.size > 1:
            summed = self.processes.sum(torch.cat([part.flatten() for part in parts])).split(
                [p.numel() for p in parts]
            )
            parts = [total.view_as(part) for total, part in zip(summed, parts, strict=True)]
        return dict(zip(self.trained, parts[:-2], strict=True)), parts[-2], parts[-1]

    @torch.no_grad()
    def step(self, batch: Batch, step: int, rate: float) -> Tensor:
        gradients, usage, loss = self.gradients(batch, step)
        for multiple, keys in self._keys_by_rate.items():
            tensors, slopes = [self.trained[key] for key in keys], [gradients[key] for key in keys]
            means, squares, counts = ([self.moments[key][part] for key in keys] for part in range(3))
            # The functional form saves the seconds that torch.optim.Adam takes to import the compiler.
            adam(
                tensors, slopes, means, squares, [], counts, lr=rate * self.learning_rate * multiple,
                fused=True, amsgrad=False, beta1=0.9, beta2=0.999, weight_decay=0.0, eps=1e-8, maximize=False,
            )  # fmt: skip
        network = self.network
        word_vectors = network.tensors.word_vectors
        word_vectors.div_(word_vectors.norm(dim=1, keepdim=True).clamp_min(1))
        for level in range(network.n_levels):
            network.tensors.log_scales[level].clamp_(0, math.log(_MAX_SCALE))
        sizes, evenness = usage / usage.sum().clamp_min(1e-30), network.encoding.evenness
        network.tensors.usage.lerp_((1 - evenness) * sizes + evenness / len(sizes), _USAGE_RATE)
        return loss

    @torch.no_grad()
    def gain(self, batch: Batch) -> float:
        """Return the leaves' log-likelihood per token over plain word frequencies."""
        network = self.network
        leaves = network.decoder(network.leaf_level)
        weights = network.encode(batch.seen, leaves, self._logits(batch)).weights
        local = [leaves.log_likelihood_gain(batch.hidden, weights), batch.hidden.values.sum()]
        gain, tokens = self.processes.sum(torch.stack(local)).tolist()
        return gain / tokens if tokens else 0.0

    def _logits(self, batch: Batch) -> Tensor:
        assert self.scorer is not None
        return self.scorer.logits(batch.seen, None)
