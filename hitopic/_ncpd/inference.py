"""Reading new slices with a fitted NeuralNCPD: their weights, and how well they are predicted."""

from __future__ import annotations

import math

import numpy as np
import torch

from hitopic._compute.arrays import divide
from hitopic._compute.fibres import Fibres
from hitopic._ncpd.projection import held_out_error, project, shrinkage
from hitopic._ncpd.state import State

# A held-out error below this share of the data's squared norm is rounding.
_EXACT = 1e-12


def slice_weights(state: State, data: Fibres, device: torch.device) -> list[np.ndarray]:
    """Return slices x topics for every level, coarsest first."""
    leaves = project(data, state.live_profiles(-1), device)
    if state.leaf_shares:
        return [*(leaves @ shares for shares in state.leaf_shares), leaves]
    coarse = range(state.hierarchy.n_levels - 1)
    return [*(project(data, state.live_profiles(level), device) for level in coarse), leaves]


def held_out_gain(state: State, data: Fibres, level: int, device: torch.device) -> float:
    """Return the Gaussian log-likelihood per fibre that a level gains over the training frequencies."""
    if not data.entries.any():
        return 0.0
    data = data.with_entries(data.entries / data.entries.max())
    one_topic = [marginal[None] for marginal in state.marginals]
    topics = state.levels[level]
    ridge = shrinkage(divide(topics.mass, topics.mass.sum()), topics.profiles, state.errors[level])
    errors = [
        held_out_error(data, one_topic, np.zeros(1), state.n_folds, device),
        held_out_error(data, state.live_profiles(level), ridge, state.n_folds, device),
    ]
    before, after = np.maximum(errors, _EXACT * (data.entries @ data.entries))
    return data.shape[-1] / 2 * math.log(before / after)
