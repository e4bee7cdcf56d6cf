"""Reading new slices with a fitted NeuralNCPD: their weights, and how well they are predicted."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
import torch

from hitopic._clusters.samples import strongest
from hitopic._compute.fibres import Fibres
from hitopic._ncpd.losses import LOSSES
from hitopic._ncpd.state import State


def slice_weights(state: State, data: Fibres, mode: int, device: torch.device) -> list[np.ndarray]:
    """Return slices x topics for every level, coarsest first. `data` has the model's `mode` first."""
    project, coarse = LOSSES[state.loss].project, range(state.hierarchy.n_levels - 1)
    leaves = project(data, state.live_profiles(-1, mode), device)
    if LOSSES[state.loss].merges is not None:  # A parent is the sum of its leaves.
        return state.hierarchy.sums(leaves)
    if state.leaf_shares:
        return [*(leaves @ shares for shares in state.leaf_shares), leaves]
    return [*(project(data, state.live_profiles(level, mode), device) for level in coarse), leaves]


class Projector(NamedTuple):
    """Reads the samples of `data` in blocks; see `Reader`."""

    state: State
    data: Fibres
    device: torch.device

    def weights(self, rows: slice, block: sp.csr_array) -> list[np.ndarray]:
        return slice_weights(self.state, self.data.slices(rows), 0, self.device)

    def leaves(self, rows: slice, block: sp.csr_array) -> np.ndarray:
        project = LOSSES[self.state.loss].project
        return strongest(project(self.data.slices(rows), self.state.live_profiles(-1), self.device))


def held_out_gain(state: State, data: Fibres, level: int, device: torch.device) -> float:
    """Return the log-likelihood that a level gains over one topic made of the training frequencies."""
    if not data.entries.any():
        return 0.0
    data, profiles = data.with_entries(data.entries / data.entries.max()), state.live_profiles(level)
    marginals = state.marginals[-len(profiles) :]
    return LOSSES[state.loss].held_out_gain(
        data, profiles, marginals, state.n_folds, device, state.noise(level)
    )
