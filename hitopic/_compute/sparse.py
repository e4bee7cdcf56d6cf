"""Rows of a document-term matrix: read in blocks on the host, multiplied in torch."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

# A block of rows holds about this many nonzeros at most, which bounds the working memory.
_BLOCK_NONZEROS, _BLOCK_ROWS = 2**18, 2048
# Above about this share of nonzeros, dense matrix products are faster than gathering rows.
_DENSE_ABOVE = 0.2


class MappedRows:
    """A matrix whose rows pass through a function when `take_rows` or `row_blocks` reads them."""

    def __init__(
        self, matrix: Any, function: Callable[[sp.csr_array], sp.csr_array], width: int | None = None
    ) -> None:
        self.matrix, self.function, self.dtype = matrix, function, matrix.dtype
        self.shape = matrix.shape[0], width or matrix.shape[1]


def take_rows(X: Any, rows: np.ndarray | slice) -> sp.csr_array:
    """Copy rows of an array or a CSR matrix, which may be memory-mapped, to canonical float64 CSR."""
    if isinstance(X, MappedRows):
        return X.function(take_rows(X.matrix, rows))
    if not sp.issparse(X):
        return sp.csr_array(np.asarray(X[rows], dtype=np.float64))
    starts, stops = X.indptr[:-1][rows], X.indptr[1:][rows]
    offsets = np.zeros(len(starts) + 1, dtype=np.int32)
    lengths = stops - starts
    lengths.cumsum(out=offsets[1:])
    if isinstance(rows, slice):
        at: Any = slice(starts[0], stops[-1])
    else:
        at = np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])
    columns = X.indices[at]
    # SciPy does not validate a memory map, and the products below do not check their bounds.
    if len(columns) and (columns.min() < 0 or columns.max() >= X.shape[1]):
        raise ValueError(
            f"X has column indices outside its {X.shape[1]} columns. Check the shape that you gave it."
        )
    parts = np.array(X.data[at], dtype=np.float64), np.array(columns, dtype=np.int32), offsets
    block = sp.csr_array(parts, shape=(len(starts), X.shape[1]))
    block.sum_duplicates()
    if not block.data.all():
        block.eliminate_zeros()
    return block


def row_blocks(X: Any, *, large: bool = False) -> Iterator[tuple[slice, sp.csr_array]]:
    """Yield consecutive blocks of bounded size, each with the rows that it covers.

    `large` blocks have more rows, for work that makes no rows x topics array.
    """
    if isinstance(X, MappedRows):
        yield from ((rows, X.function(block)) for rows, block in row_blocks(X.matrix, large=large))
        return
    start, most_rows = 0, _BLOCK_NONZEROS if large else _BLOCK_ROWS
    while start < X.shape[0]:
        if sp.issparse(X):
            ends = X.indptr[start + 1 : start + 1 + most_rows] - X.indptr[start]
            count = int(ends.searchsorted(_BLOCK_NONZEROS))
        else:
            count = min(most_rows, 8 * _BLOCK_NONZEROS // X.shape[1])
        stop = min(start + max(count, 1), X.shape[0])
        yield slice(start, stop), take_rows(X, slice(start, stop))
        start = stop


def row_of_each(block: sp.csr_array) -> np.ndarray:
    """Return the row of each stored entry."""
    return np.repeat(np.arange(block.shape[0]), np.diff(block.indptr))


def with_values(block: sp.csr_array, values: np.ndarray) -> sp.csr_array:
    """Return a matrix with the entries of `block` and new values."""
    return sp.csr_array((values, block.indices, block.indptr), shape=block.shape)


def select(block: sp.csr_array, keep: np.ndarray) -> sp.csr_array:
    """Return the matrix of the stored entries where `keep` is true."""
    at = np.flatnonzero(keep)
    offsets = np.searchsorted(at, block.indptr).astype(block.indptr.dtype)
    return sp.csr_array((block.data.take(at), block.indices.take(at), offsets), shape=block.shape)


def proportions(block: sp.csr_array) -> sp.csr_array:
    """Scale each row to sum to 1, which also brings any count within float32's range."""
    return with_values(block, block.data / np.repeat(block.sum(axis=1), np.diff(block.indptr)))


def unit_rows(block: sp.csr_array) -> sp.csr_array:
    """Scale each row to unit length; a row of zeros stays."""
    rows = row_of_each(block)
    return with_values(block, block.data / np.sqrt(np.bincount(rows, block.data**2)).clip(1e-300)[rows])


def narrow(block: sp.csr_array, columns: np.ndarray) -> sp.csr_array:
    """Return only the sorted `columns`, which hold all the entries. Its time does not grow with the width."""
    if block.nnz > block.shape[1] // 8:  # A table of all columns is then quicker than a search.
        places = columns.searchsorted(np.arange(block.shape[1])).astype(block.indices.dtype)[block.indices]
    else:
        places = np.searchsorted(columns, block.indices).astype(block.indices.dtype)
    return sp.csr_array((block.data, places, block.indptr), shape=(block.shape[0], len(columns)))


def dense_rows(matrix: sp.csr_array, rows: np.ndarray) -> np.ndarray:
    """Return some rows as an array. For a few rows, this is several times quicker than SciPy's indexing."""
    starts, lengths = matrix.indptr[rows], matrix.indptr[rows + 1] - matrix.indptr[rows]
    at = np.repeat(starts - lengths.cumsum() + lengths, lengths) + np.arange(lengths.sum())
    dense = np.zeros((len(rows), matrix.shape[1]), matrix.dtype)
    dense[np.repeat(np.arange(len(rows)), lengths), matrix.indices[at]] = matrix.data[at]
    return dense


def membership_matrix(labels: np.ndarray, n_groups: int | None = None) -> sp.csr_array:
    """Return the groups x members matrix of ones. A member with a negative label is in no group."""
    members = np.flatnonzero(labels >= 0)
    shape = (labels.max() + 1 if n_groups is None else n_groups, len(labels))
    return sp.csr_array((np.ones(len(members)), (labels[members], members)), shape=shape)


class Rows:
    """A block of rows on a device. No product reads a value back to the host.

    Only a block built with `transposable=True` has `transposed_times`. No product supports autograd.
    """

    def __init__(
        self,
        block: sp.csr_array,
        device: torch.device,
        dtype: torch.dtype = torch.float32,
        *,
        transposable: bool = False,
    ) -> None:
        def indices(array: np.ndarray) -> Tensor:
            return torch.as_tensor(array.astype(np.int32, copy=False), device=device)

        self.shape: tuple[int, int] = block.shape
        self.offsets, self.columns = indices(block.indptr), indices(block.indices)
        self._host_offsets = block.indptr
        self.values = torch.as_tensor(block.data, dtype=dtype, device=device)
        self.is_dense = block.nnz >= _DENSE_ABOVE * block.shape[0] * block.shape[1]
        # One row, narrowed to its own words, is its values in order.
        self._is_full = block.shape == (1, block.nnz) and bool(np.all(np.diff(block.indices) > 0))
        if transposable and not self.is_dense:
            by_column = with_values(block, np.arange(block.nnz, dtype=np.int32)).tocsc()
            self._by_column = indices(by_column.indptr), indices(by_column.indices), indices(by_column.data)

    @cached_property
    def rows(self) -> Tensor:
        """The row of each stored entry."""
        rows = np.repeat(np.arange(self.shape[0], dtype=np.int32), np.diff(self._host_offsets))
        return torch.as_tensor(rows, device=self.columns.device)

    @classmethod
    def proportions(
        cls, block: sp.csr_array, columns: np.ndarray | None, device: torch.device, dtype: torch.dtype
    ) -> Rows:
        """Return `proportions(block)`, over the sorted `columns` if they are given.

        It builds no matrix on the way, which would take longer than all else for a few rows.
        """
        rows = row_of_each(block)
        parts: Any = SimpleNamespace(
            data=block.data / np.bincount(rows, block.data)[rows],
            indices=block.indices if columns is None else columns.searchsorted(block.indices),
            indptr=block.indptr,
            shape=block.shape if columns is None else (block.shape[0], len(columns)),
            nnz=block.nnz,
        )
        return cls(parts, device, dtype)

    def row_sums(self, values: Tensor) -> Tensor:
        if self._is_full:
            return values.sum(dim=0, keepdim=True)
        return values.new_zeros(self.shape[0]).index_add_(0, self.rows, values)

    def times(self, right: Tensor, values: Tensor | None = None) -> Tensor:
        """Return `X @ right`, where `values` may stand in for the stored ones."""
        values = self.values if values is None else values
        if self.is_dense:
            return self._dense(values) @ right
        return csr_times(self.offsets, self.columns, values, right)

    def transposed_times(self, right: Tensor, values: Tensor | None = None) -> Tensor:
        """Return `X.T @ right`, where `values` may stand in for the stored ones."""
        values = self.values if values is None else values
        if self.is_dense:
            return self._dense(values).T @ right
        offsets, rows, order = self._by_column
        return csr_times(offsets, rows, values.index_select(0, order), right)

    def sampled(self, left: Tensor, right: Tensor) -> Tensor:
        """Return `left @ right.T` at the stored entries only."""
        if self._is_full:
            return right @ left[0]
        if self.is_dense:
            return (left @ right.T)[self.rows, self.columns]
        return csr_sampled(self.offsets, self.columns, left, right)

    def _dense(self, values: Tensor) -> Tensor:
        if self._is_full:
            return values[None]
        return values.new_zeros(self.shape).index_put_((self.rows, self.columns), values)


def _csr(offsets: Tensor, columns: Tensor, values: Tensor, width: int) -> Tensor:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sparse (CSR tensor support|invariant checks)")
        return torch.sparse_csr_tensor(
            offsets, columns, values, (len(offsets) - 1, width), check_invariants=False
        )


def csr_sampled(offsets: Tensor, columns: Tensor, left: Tensor, right: Tensor) -> Tensor:
    """Return `left @ right.T` at the entries of the CSR matrix with these parts."""
    values = left.new_zeros(len(columns))
    if not len(values):  # CUDA refuses a product with no entries.
        return values
    return torch.sparse.sampled_addmm(
        _csr(offsets, columns, values, len(right)), left, right.T, beta=0
    ).values()


def csr_times(offsets: Tensor, columns: Tensor, values: Tensor, right: Tensor) -> Tensor:
    """Multiply the CSR matrix with these parts by a dense one."""
    right = right.detach().contiguous()
    # embedding_bag is over twice as fast as torch's sparse product, but for float32 only.
    if right.dtype == torch.float64:
        return _csr(offsets, columns, values, len(right)) @ right
    return embedding_bag(
        columns, right, offsets, mode="sum", per_sample_weights=values, include_last_offset=True
    )


class _SymmetricProduct(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, matrix: Rows, right: Tensor) -> Tensor:
        ctx.matrix = matrix
        return matrix.times(right)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor]:
        return None, ctx.matrix.times(gradient)


def symmetric_times(matrix: Rows, right: Tensor) -> Tensor:
    """Return `matrix @ right` for a symmetric matrix, with a gradient for `right`."""
    return _SymmetricProduct.apply(matrix, right)
