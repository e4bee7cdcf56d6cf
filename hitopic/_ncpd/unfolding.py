"""A tensor on a device, and the products with it that a CP fit needs."""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np
import scipy.sparse as sp
import torch

from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.fibres import Fibres
from hitopic._compute.sparse import csr_sampled, csr_times

# A model is taken to be at least this large where a count is divided by it.
_LEAST_RATE = 1e-25


class SparseRows:
    """A CSR matrix on a device."""

    def __init__(self, matrix: sp.csr_array, device: torch.device) -> None:
        self.n_columns = matrix.shape[1]
        # joblib hands its workers read-only arrays, which torch does not take.
        parts = (np.require(part, requirements="W") for part in (matrix.indptr, matrix.indices, matrix.data))
        self.starts, self.columns, self.values = (torch.as_tensor(part, device=device) for part in parts)

    def __matmul__(self, right: torch.Tensor) -> torch.Tensor:
        return csr_times(self.starts, self.columns, self.values, right)

    def with_values(self, values: torch.Tensor) -> SparseRows:
        other = copy.copy(self)
        other.values = values
        return other

    def __getitem__(self, row: int) -> torch.Tensor:
        span = slice(*self.starts[row : row + 2].tolist())
        return self.values.new_zeros(self.n_columns).index_add_(0, self.columns[span], self.values[span])


class Unfolding:
    """This process's fibres as a float32 matrix Y. Every result is summed over the processes.

    `fibres` holds this process's slices, with entries of at most 1. Factors have one row a component, and
    span the slices of all processes.

    Attributes
    ----------
    shape : tuple of int
        The shape of all processes' slices together.
    offset : int
        Where this process's slices begin in mode 0.
    max_rank : int
        A rank that is enough for an exact fit.
    squared_norm : float
    """

    def __init__(self, fibres: Fibres, device: torch.device, processes: ProcessGroup) -> None:
        self.device, self.processes, self.fibres = device, processes, fibres
        entries = fibres.entries
        self._nonzero = None if sp.issparse(fibres.values) else np.flatnonzero(entries)
        n_nonzeros = len(entries if self._nonzero is None else self._nonzero)
        own = fibres.shape[0], n_nonzeros, fibres.index.shape[1], float(entries @ entries)
        n_slices, self._n_nonzeros, n_fibres, squares = zip(*processes.gather(own), strict=True)
        self.shape = (sum(n_slices), *fibres.shape[1:])
        self.offset = sum(n_slices[: processes.rank])
        self.max_rank = min(sum(n_fibres), math.prod(self.shape) // max(self.shape))
        self.squared_norm = sum(squares)
        self._index = torch.tensor(fibres.index, device=device)
        self._index[0] += self.offset
        self._observed = None if fibres.observed is None else torch.as_tensor(fibres.observed, device=device)
        values = fibres.with_entries(entries.astype(np.float32)).values
        self._rows: torch.Tensor | SparseRows
        self._columns: torch.Tensor | SparseRows
        if sp.issparse(values):
            self._rows, self._columns = SparseRows(values, device), SparseRows(values.T.tocsr(), device)
        else:
            if fibres.observed is not None:
                values[~fibres.observed] = entries.sum() / max(1, fibres.observed.sum())
            self._rows = torch.as_tensor(values, device=device)
            self._columns = self._rows.T

    def refilled(self, weights: torch.Tensor, factors: Sequence[torch.Tensor]) -> Self:
        """Return the tensor with the model's values in its missing entries."""
        if self._observed is None or isinstance(self._rows, SparseRows):
            return self
        filled = copy.copy(self)
        model = (self._khatri_rao(factors) * weights) @ factors[-1]
        filled._rows = torch.where(self._observed, self._rows, model)
        filled._columns = filled._rows.T
        return filled

    def divided_by(self, weights: torch.Tensor, factors: Sequence[torch.Tensor]) -> Self:
        """Return the tensor divided by a model, entry by entry. The model is computed only where needed."""
        return self._with_entries(self._ratios(weights, factors))

    def square_root(self) -> Self:
        """Return the roots of the entries, for products only."""
        return self._with_entries(self._entries.sqrt())

    def mean_log_ratio(self, weights: torch.Tensor, factors: Sequence[torch.Tensor]) -> torch.Tensor:
        """Return the mean of log(entry / model), with the entries as weights."""
        terms = self._ratios(weights, factors).clamp_min_(_LEAST_RATE).log_().mul_(self._entries)
        return self.processes.sum(terms.sum(dtype=torch.float64)) / self.marginals[0].sum(dtype=torch.float64)

    def contract_words(self, factors: Sequence[torch.Tensor]) -> torch.Tensor:
        """Return `Y F'` for the word factor F. It serves the MTTKRP of every other mode."""
        return self._rows @ factors[-1].T

    def mttkrp(self, mode: int, factors: Sequence[torch.Tensor], contracted: torch.Tensor) -> torch.Tensor:
        """Contract the tensor with each component in all modes but one; the result is like that factor."""
        if mode == len(factors) - 1:
            total = self._columns @ self._khatri_rao(factors)
        else:
            terms = contracted if len(factors) == 2 else contracted * self._khatri_rao(factors, skip=mode)
            total = terms.new_zeros(self.shape[mode], terms.shape[1]).index_add_(0, self._index[mode], terms)
        return self.processes.sum(total.T.contiguous())

    def inner_products(self, factors: Sequence[torch.Tensor]) -> torch.Tensor:
        """Return the inner product of the tensor with each component, in float64."""
        terms = self.contract_words(factors) * self._khatri_rao(factors)
        return self.processes.sum(terms.sum(0, dtype=torch.float64))

    def filled_squared_norm(self) -> torch.Tensor:
        """Return the squared norm with the refilled entries counted in."""
        extra = torch.zeros((), dtype=torch.float64, device=self.device)
        if self._observed is not None and not isinstance(self._rows, SparseRows):
            extra = (self._rows * ~self._observed).square().sum(dtype=torch.float64)
        return self.processes.sum(extra) + self.squared_norm

    def sample(self, size: int, rng: np.random.Generator) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the coordinates and values of `size` random nonzeros, or of all if they are fewer.

        The draw does not depend on how the slices are shared out.
        """
        total, before = sum(self._n_nonzeros), sum(self._n_nonzeros[: self.processes.rank])
        drawn = (np.arange(total) if total <= size else np.sort(rng.integers(total, size=size))) - before
        mine = (drawn >= 0) & (drawn < self._n_nonzeros[self.processes.rank])
        host = self.fibres
        if self._nonzero is None:
            at = drawn[mine]
            rows, words = np.searchsorted(host.values.indptr, at, side="right") - 1, host.values.indices[at]
        else:
            at = self._nonzero[drawn[mine]]
            rows, words = np.divmod(at, self.shape[-1])
        table = np.zeros((len(self.shape) + 1, len(drawn)))
        table[:, mine] = np.vstack([host.index[:, rows], words, host.entries[at]])
        table[0, mine] += self.offset
        shared = self.processes.sum(torch.as_tensor(table, device=self.device))
        return shared[:-1].long(), shared[-1].float()

    def fibres_through(self, cell: Sequence[int]) -> list[torch.Tensor]:
        """Return the fibre along each mode that passes through one entry."""
        differs = self._index != self._index.new_tensor(cell[:-1])[:, None]
        n_differences, column = differs.sum(0), self._columns[cell[-1]]
        fibres = [
            column.new_zeros(size).index_add_(0, at, column * (n_differences == here))
            for size, at, here in zip(self.shape, self._index, differs, strict=False)
        ]
        row = torch.nonzero(n_differences == 0)
        fibres.append(self._rows[int(row)] if len(row) else column.new_zeros(self.shape[-1]))
        return [self.processes.sum(fibre) for fibre in fibres]

    @property
    def _entries(self) -> torch.Tensor:
        return self._rows.values if isinstance(self._rows, SparseRows) else self._rows

    def _with_entries(self, values: torch.Tensor) -> Self:
        """Return a copy with other entries on the device. Its norm and marginals are still this one's."""
        other = copy.copy(self)
        if isinstance(self._rows, SparseRows) and isinstance(self._columns, SparseRows):
            other._rows = self._rows.with_values(values)
            other._columns = self._columns.with_values(values.index_select(0, self._column_order))
        else:
            other._rows, other._columns = values, values.T
        return other

    def _ratios(self, weights: torch.Tensor, factors: Sequence[torch.Tensor]) -> torch.Tensor:
        left = self._khatri_rao(factors) * weights
        if isinstance(self._rows, SparseRows):
            model = csr_sampled(self._rows.starts, self._rows.columns, left, factors[-1].T.contiguous())
        else:
            model = left @ factors[-1]
        return torch.div(self._entries, model.clamp_min_(_LEAST_RATE), out=model)

    @cached_property
    def _column_order(self) -> torch.Tensor:
        """Where each stored entry of the transposed matrix lies among those of the rows."""
        return torch.as_tensor(np.argsort(self.fibres.values.indices, kind="stable"), device=self.device)

    @cached_property
    def marginals(self) -> list[torch.Tensor]:
        """For each mode, the sum over all the others."""
        slices, *others = self.fibres.marginals()
        totals = [np.concatenate(self.processes.gather(slices)), *map(self.processes.total, others)]
        return [torch.as_tensor(total, dtype=torch.float32, device=self.device) for total in totals]

    def _khatri_rao(self, factors: Sequence[torch.Tensor], skip: int | None = None) -> torch.Tensor:
        """Return the rows of the leading factors' Khatri-Rao product at the stored fibres."""
        first, *others = (
            factors[mode].T.contiguous().index_select(0, at)
            for mode, at in enumerate(self._index)
            if mode != skip
        )
        for rows in others:
            first *= rows
        return first
