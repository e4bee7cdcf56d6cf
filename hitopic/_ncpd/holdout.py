"""A tensor with some cells hidden from the fit, and the error of a model on those cells.

Each mode's positions are shuffled into `_N_GROUPS` groups, and a cell is hidden if the numbers of its groups
add up to a multiple of `_N_GROUPS`. Every fibre thus loses about the same share of its cells, zeros
included. Sums of a CP model over the hidden cells follow from each group's Gram matrix, so the hidden zeros
of a sparse tensor are never listed.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, reduce
from typing import NamedTuple, Self

import numpy as np
import scipy.sparse as sp
import torch

from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.fibres import Fibres
from hitopic._compute.sparse import csr_sampled, row_of_each, select
from hitopic._ncpd.cp import CP
from hitopic._ncpd.unfolding import SparseRows, Unfolding

# One cell in this many is hidden.
_N_GROUPS = 6
# A fit takes its values in the hidden cells as lower by this share of its relative squared error.
_DAMPING = 0.5
# A predicted count is at least this share of what the marginals predict, so that no count is impossible.
_LEAST_SHARE = 0.01


def stored_cells(data: Fibres) -> tuple[np.ndarray, np.ndarray]:
    """Return the fibre and the word of each stored entry. For a dense block, they broadcast to its shape."""
    if sp.issparse(data.values):
        return row_of_each(data.values), data.values.indices
    return np.arange(len(data.values))[:, None], np.arange(data.shape[-1])


def zeroed(data: Fibres, mask: np.ndarray) -> Fibres:
    """Return the tensor with known zeros in place of the stored entries where `mask` is true."""
    if sp.issparse(data.values):
        return replace(data, values=select(data.values, ~mask))
    observed = None if data.observed is None else data.observed | mask
    return replace(data, values=data.values * ~mask, observed=observed)


class Score(NamedTuple):
    """How well a model predicts the hidden cells."""

    # The loss relative to the hidden data, which is 0 for an exact prediction.
    loss: float
    # For this process's hidden stored entries: the entry less its prediction, and how much the loss would
    # fall if the entry were larger by 1, apart from a term that all models share.
    residuals: torch.Tensor
    slopes: torch.Tensor


class HeldOut(Unfolding):
    """The cells that a fit may see. A solver finds its own model's values in the hidden ones."""

    def __init__(self, fibres: Fibres, device: torch.device, processes: ProcessGroup, seed: int) -> None:
        rng, n_slices = np.random.default_rng(seed), processes.gather(fibres.shape[0])
        shape = (sum(n_slices), *fibres.shape[1:])
        # Position i of a mode takes the slot `slots[i]` in a table with one row per group.
        self._widths = [math.ceil(size / _N_GROUPS) for size in shape]
        slots = [rng.permutation(_N_GROUPS * w)[:size] for size, w in zip(shape, self._widths, strict=True)]
        groups = [(at // width).astype(np.int16) for at, width in zip(slots, self._widths, strict=True)]
        groups[0] = groups[0][sum(n_slices[: processes.rank]) :]
        rows, words = stored_cells(fibres)
        leading = reduce(np.add, (group[at] for group, at in zip(groups, fibres.index, strict=False)))
        is_hidden = (leading[rows] + groups[-1][words]) % _N_GROUPS == 0
        super().__init__(zeroed(fibres, is_hidden), device, processes)

        self._slots = [torch.as_tensor(at, device=device) for at in slots]
        ones = [torch.ones(1, size, device=device) for size in shape]
        # `_filling` is the model whose values stand in the hidden cells. Without one, they hold zeros.
        self._ones, self._filling = self._tables(ones), self._tables([0 * ones[0], *ones[1:]])
        self._trust = 1.0
        if sp.issparse(fibres.values):
            hidden = select(fibres.values, is_hidden)
        else:
            hidden = sp.csr_array(is_hidden)
            hidden.data = fibres.values[is_hidden]
        self._hidden = SparseRows(hidden, device)
        is_known = np.ones(hidden.nnz, bool) if fibres.observed is None else fibres.observed[is_hidden]
        self._is_known = torch.as_tensor(is_known, device=device)

    def damped(self, error: float) -> Self:
        """Return the tensor for a least-squares fit with this relative error, whose hidden cells lean to 0.

        It acts as a ridge. A component that rests on a few fibres would otherwise take wild values
        wherever those are hidden. An exact fit is not damped, and the Poisson loss needs no damping.
        """
        damped = copy.copy(self)
        damped._trust = 1 - _DAMPING * min(error, 1) ** 2
        return damped

    def refilled(self, weights: torch.Tensor, factors: Sequence[torch.Tensor]) -> Self:
        filled = copy.copy(super().refilled(weights, factors))
        filled._filling = self._tables(factors, weights)
        return filled

    def divided_by(self, weights: torch.Tensor, factors: Sequence[torch.Tensor]) -> Self:
        ratios = super().divided_by(weights, factors)
        ratios._filling, ratios._trust = self._ones, 1.0
        return ratios

    def mttkrp(self, mode: int, factors: Sequence[torch.Tensor], contracted: torch.Tensor) -> torch.Tensor:
        others = [at for at in range(len(factors)) if at != mode]
        products = _completing([self._filling[at].mT @ self._table(at, factors[at]) for at in others])
        hidden = (self._filling[mode] @ products).flatten(0, 1).index_select(0, self._slots[mode])
        return super().mttkrp(mode, factors, contracted).add_(hidden.T, alpha=self._trust)

    def inner_products(self, factors: Sequence[torch.Tensor]) -> torch.Tensor:
        return super().inner_products(factors) + _hidden_products(self._filling, self._tables(factors)).sum(0)

    def filled_squared_norm(self) -> torch.Tensor:
        return super().filled_squared_norm() + _hidden_products(self._filling, self._filling).sum()

    def mean_log_ratio(self, weights: torch.Tensor, factors: Sequence[torch.Tensor]) -> torch.Tensor:
        # The divergence has one more term here, since a model's seen cells need not have the data's sum.
        hidden = _hidden_products(self._tables(factors, weights), self._ones).sum()
        excess = (weights.double().sum() - hidden) / self.marginals[0].double().sum() - 1
        return super().mean_log_ratio(weights, factors) + excess

    @cached_property
    def can_score(self) -> bool:
        """Whether both the seen and the hidden cells have an entry above 0."""
        return self.squared_norm > 0 and self._total(self._hidden.values) > 0

    def constant(self) -> CP:
        """Return the model that spreads the data's total evenly over all cells."""
        total = self.marginals[0].sum(0, keepdim=True) * _N_GROUPS / (_N_GROUPS - 1)
        return CP(total, [torch.full((1, size), 1 / size, device=self.device) for size in self.shape])

    def standard_error(self, score: Score, other: Score) -> float:
        """Return the standard error of the difference between two losses.

        That difference is linear in the entries. The residuals of `score` stand for their noise.
        """
        return math.sqrt(self._total(((score.slopes - other.slopes) * score.residuals) ** 2))

    def _total(self, values: torch.Tensor) -> float:
        """Return the sum of these values over all processes."""
        return float(self.processes.sum(values.sum(dtype=torch.float64)))

    def squared_score(self, cp: CP) -> Score:
        """Score by the squared error, over the squared norm of the hidden entries."""
        entries, model = self._hidden.values.double(), self._predicted(cp)
        tables = self._tables(cp.factors, cp.weights)
        residuals, norm = (entries - model) * self._is_known, self._total(entries**2)
        at_zeros = float(self.processes.first(_hidden_products(tables, tables).sum())) - self._total(model**2)
        return Score(max(self._total(residuals**2) + at_zeros, 0) / norm, residuals, 2 * model / norm)

    def poisson_score(self, cp: CP) -> Score:
        """Score by the Kullback-Leibler divergence per hidden count.

        A count at a position that has no seen count is left out, since no model can predict it.
        """
        seen = self.marginals[0].sum()
        baseline = self._predicted(CP(seen[None], [marginal[None] / seen for marginal in self.marginals]))
        counts, model = self._hidden.values.double() * (baseline > 0), self._predicted(cp)
        logs = model.maximum(_LEAST_SHARE * baseline).clamp_min(torch.finfo(torch.float32).tiny).log()
        expected = self.processes.first(
            _hidden_products(self._tables(cp.factors, cp.weights), self._ones).sum()
        )
        divergence = self._total(counts.xlogy(counts) - counts * logs - counts) + float(expected)
        total = self._total(self._hidden.values)
        return Score(max(divergence, 0) / total, (counts - model) * (baseline > 0), logs / total)

    def _predicted(self, cp: CP) -> torch.Tensor:
        """Return the model at the hidden stored entries."""
        left, words = self._khatri_rao(cp.factors) * cp.weights, cp.factors[-1].T.contiguous()
        return csr_sampled(self._hidden.starts, self._hidden.columns, left, words).double()

    def _table(self, mode: int, factor: torch.Tensor) -> torch.Tensor:
        """Return a factor as groups x slots x components, with zeros in the unused slots."""
        table = factor.new_zeros(_N_GROUPS * self._widths[mode], len(factor))
        return table.index_copy_(0, self._slots[mode], factor.T).unflatten(0, (_N_GROUPS, -1))

    def _tables(
        self, factors: Sequence[torch.Tensor], weights: torch.Tensor | None = None
    ) -> list[torch.Tensor]:
        first, *others = (self._table(mode, factor) for mode, factor in enumerate(factors))
        return [first if weights is None else first * weights, *others]


def _hidden_products(first: list[torch.Tensor], second: list[torch.Tensor]) -> torch.Tensor:
    """Return the float64 inner products, over the hidden cells, of the components of two models."""
    return _completing([a.double().mT @ b.double() for a, b in zip(first, second, strict=True)])[0]


def _completing(grams: list[torch.Tensor]) -> torch.Tensor:
    """For each group, sum the products of the Gram matrices whose groups make a hidden cell with it.

    `grams` has one array of groups x components x components per mode. This is a circular convolution.
    """
    steps = torch.arange(_N_GROUPS, device=grams[0].device)
    return reduce(lambda total, gram: (total[steps[:, None] - steps] * gram).sum(1), grams)[-steps]
