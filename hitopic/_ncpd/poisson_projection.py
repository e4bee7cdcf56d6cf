"""The most likely weights of a tensor's slices on fixed topics, and their held-out likelihood.

`profiles` holds one topics x positions array for every mode but the first. All is in float64.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import scipy.sparse as sp
import torch

from hitopic._compute.arrays import divide
from hitopic._compute.fibres import Fibres
from hitopic._compute.sparse import Rows, row_of_each
from hitopic._ncpd.poisson import leap
from hitopic._ncpd.projection import word_folds

# Every slice takes the same number of steps, so that its weights do not depend on the others. The last
# ones have no momentum, and settle.
_STEPS, _PLAIN_STEPS = 80, 5
# A held-out prediction has this share of the training frequencies, so that no count is impossible.
_SMOOTHING = 0.01


class _Slices:
    """Counts and topics on a device. A block of counts stays a block, and a sparse matrix stays sparse."""

    def __init__(self, data: Fibres, profiles: Sequence[np.ndarray], device: torch.device) -> None:
        *middle, words = (torch.as_tensor(profile.T.copy(), device=device) for profile in profiles)
        self.rows = Rows(data.values, device, torch.float64) if sp.issparse(data.values) else None
        self.counts = self.rows.values if self.rows else torch.as_tensor(data.values, device=device)
        self.slices, *index = torch.as_tensor(data.index, device=device)
        self.words, self.loadings = words, words.new_ones(len(self.slices), words.shape[1])
        for profile, at in zip(middle, index, strict=True):
            self.loadings *= profile[at]
        self.shape = data.shape[0], words.shape[1]

    def rates(self, weights: torch.Tensor) -> torch.Tensor:
        """Return the model at the stored counts."""
        by_fibre = weights[self.slices] * self.loadings
        return self.rows.sampled(by_fibre, self.words) if self.rows else by_fibre @ self.words.T

    def step(self, weights: torch.Tensor) -> torch.Tensor:
        """Divide every count among the topics. One that no topic can explain goes to none."""
        rates = self.rates(weights)
        ratios = torch.div(self.counts, rates, out=rates).nan_to_num_(nan=0, posinf=0)
        by_fibre = self.rows.times(self.words, ratios) if self.rows else ratios @ self.words
        return weights * torch.zeros_like(weights).index_add_(0, self.slices, by_fibre * self.loadings)


def project(data: Fibres, profiles: Sequence[np.ndarray], device: torch.device) -> np.ndarray:
    """Return slices x topics: how many of each slice's counts each topic has."""
    slices = _Slices(data, profiles, device)
    weights = before = slices.step(slices.words.new_ones(slices.shape))
    for step in range(_STEPS):
        ahead = leap(weights, before) if step < _STEPS - _PLAIN_STEPS else weights
        # A floor, or a weight that is falling to 0 would end among the slow subnormal numbers.
        before, weights = weights, slices.step(ahead.maximum(1e-30 * ahead.sum(1, keepdim=True)))
    return weights.cpu().numpy()


def held_out_gain(
    data: Fibres,
    profiles: Sequence[np.ndarray],
    marginals: Sequence[np.ndarray],
    n_folds: int,
    device: torch.device,
    _training: object,
) -> float:
    """Return the log-likelihood gained per count over the `marginals`, each fold given the others.

    It predicts where a slice's counts in a fold fall, not how many there are.
    """
    *middle, words = profiles
    folds, gain = word_folds(data.shape[-1], n_folds), 0.0
    for fold in range(n_folds):
        seen, hidden = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        seen_share, hidden_share = words[:, seen].sum(axis=1), words[:, hidden].sum(axis=1)
        known = [*middle, divide(words[:, seen], seen_share[:, None])]
        weights = divide(project(replace(data, values=data.values[:, seen]), known, device), seen_share)
        totals = weights @ hidden_share
        held_out = replace(data, values=sp.csr_array(data.values[:, hidden]))
        predicted = _rates(held_out, [*middle, words[:, hidden]], divide(weights, totals[:, None]), device)
        one_topic = [*marginals[:-1], divide(marginals[-1][hidden], marginals[-1][hidden].sum())]
        baseline = _rates(held_out, [row[None] for row in one_topic], np.ones((len(weights), 1)), device)
        # With nothing to go by, a slice gets the baseline. A position that training never saw is left out.
        is_scored = (baseline > 0) & (totals > 0)[data.index[0][row_of_each(held_out.values)]]
        lifts = predicted[is_scored] / baseline[is_scored]
        gain += held_out.entries[is_scored] @ np.log(lifts + _SMOOTHING * (1 - lifts))
    return float(gain / data.entries.sum())


def _rates(
    data: Fibres, profiles: Sequence[np.ndarray], weights: np.ndarray, device: torch.device
) -> np.ndarray:
    return _Slices(data, profiles, device).rates(torch.as_tensor(weights, device=device)).cpu().numpy()
