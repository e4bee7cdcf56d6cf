"""One checked form for every kind of tensor: a matrix of its fibres along the word mode."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from sklearn.utils.validation import check_array

from hitopic._compute.sparse import membership_matrix, with_values
from hitopic._validation import refuse_text

# From this share of nonzeros on, a dense array is both smaller and faster than CSR.
_DENSE_FROM = 0.5


@dataclass(frozen=True)
class Fibres:
    """The nonempty fibres, in row-major order. Equal tensors give equal `Fibres`."""

    # The shape of the whole tensor.
    shape: tuple[int, ...]
    # Shape (order - 1, n_fibres): where each fibre lies in every mode but the last.
    index: np.ndarray
    # A float64 csr_array or ndarray of shape (n_fibres, n_words). A missing entry holds 0.
    values: Any
    # A mask like `values`, if entries are missing. Then `values` is an array of all fibres, empty ones too.
    observed: np.ndarray | None = None

    @property
    def entries(self) -> np.ndarray:
        """The stored numbers, flat."""
        return self.values.data if sp.issparse(self.values) else self.values.ravel()

    @property
    def is_whole(self) -> bool:
        """Whether every entry is a whole number, as counts are."""
        return np.array_equal(self.entries, np.round(self.entries))

    def with_entries(self, entries: np.ndarray) -> Fibres:
        if sp.issparse(self.values):
            return replace(self, values=with_values(self.values, entries))
        return replace(self, values=entries.reshape(self.values.shape))

    def slices(self, rows: slice) -> Fibres:
        """Return consecutive slices along mode 0."""
        at = slice(*np.searchsorted(self.index[0], [rows.start, rows.stop]))
        index = np.vstack([self.index[:1, at] - rows.start, self.index[1:, at]])
        observed = None if self.observed is None else self.observed[at]
        return Fibres((rows.stop - rows.start, *self.shape[1:]), index, self.values[at], observed)

    def slice_words(self) -> sp.csr_array:
        """Return slices x words: the sum of the fibres in each slice along mode 0."""
        return membership_matrix(self.index[0], self.shape[0]) @ sp.csr_array(self.values)

    def marginals(self) -> list[np.ndarray]:
        """Return, for each mode, the sum over all the others."""
        mass = self.values.sum(axis=1)
        leading = [np.bincount(at, mass, size) for at, size in zip(self.index, self.shape, strict=False)]
        return [total.astype(np.float64) for total in (*leading, self.values.sum(axis=0))]

    def rearranged(
        self, modes: Sequence[int], places: Sequence[np.ndarray], lengths: Sequence[int]
    ) -> Fibres:
        """Return the tensor whose mode i is `modes[i]`, with each position moved to `places[i]`.

        The word mode stays. A position to which nothing is moved is all zeros.
        """
        index = np.array([to[self.index[mode]] for mode, to in zip(modes, places, strict=True)])
        order = np.lexsort(index[::-1])
        observed = None if self.observed is None else self.observed[order]
        return Fibres((*lengths, self.shape[-1]), index[:, order], self.values[order], observed)

    def to_coo(self) -> sp.coo_array:
        matrix = sp.coo_array(self.values, copy=True)
        return sp.coo_array((matrix.data, (*self.index[:, matrix.row], matrix.col)), shape=self.shape)


def read_tensor(X: Any, *, allow_missing: bool = False, min_samples: int = 1) -> Fibres:
    """Check a dense or sparse tensor of order 2 or more. `X` is never written to."""
    refuse_text(X)
    X = _from_other_libraries(X)
    if not (sp.issparse(X) and X.ndim > 2):
        X = check_array(
            X,
            accept_sparse=("csr", "csc", "coo"),
            allow_nd=True,
            ensure_all_finite=False,
            ensure_min_samples=min_samples,
            input_name="X",
        )
    if X.shape[0] < min_samples or 0 in X.shape[1:]:
        raise ValueError(f"X has the shape {X.shape}, but every mode needs a length of at least 1.")
    if X.dtype.kind not in "biuf":
        raise ValueError(f"X must hold real numbers; got the dtype {X.dtype}.")
    if sp.issparse(X):
        X = X.tocoo()
        _check_entries(X.data, allow_missing=False)
        return from_entries(X.shape, X.coords, X.data)
    return _from_array(X, _check_entries(X, allow_missing=allow_missing))


def from_entries(shape: tuple[int, ...], coords: Any, entries: np.ndarray) -> Fibres:
    """Gather entries by fibre; those with the same coordinates are summed."""
    n_cells = math.prod(shape[:-1])
    if n_cells > np.iinfo(np.intp).max:
        raise ValueError(f"The modes before the last may have 2**63 - 1 cells; got the shape {shape}.")
    rows = np.ravel_multi_index(coords[:-1], shape[:-1])
    # If the cells are few, one row for every cell avoids a sort.
    cells, rows = (np.arange(n_cells), rows) if n_cells <= len(rows) else np.unique(rows, return_inverse=True)
    narrow = sp.get_index_dtype(maxval=max(len(entries), shape[-1]))
    at = (rows.astype(narrow), coords[-1].astype(narrow))
    matrix = sp.csr_array((entries.astype(np.float64, copy=False), at), shape=(len(cells), shape[-1]))
    matrix.eliminate_zeros()
    lengths = np.diff(matrix.indptr)
    if not lengths.all():
        cells, starts = cells[lengths > 0], np.unique(matrix.indptr)
        matrix = sp.csr_array((matrix.data, matrix.indices, starts), shape=(len(cells), shape[-1]))
    values = matrix.toarray() if matrix.nnz >= _DENSE_FROM * math.prod(matrix.shape) else matrix
    return Fibres(tuple(map(int, shape)), np.array(np.unravel_index(cells, shape[:-1])), values)


def _from_array(X: np.ndarray, has_missing: bool) -> Fibres:
    matrix = X.reshape(-1, X.shape[-1])
    lengths = np.count_nonzero(matrix, axis=1)
    cells = np.arange(len(matrix)) if has_missing else np.flatnonzero(lengths)
    if not has_missing and lengths.sum() < _DENSE_FROM * len(cells) * X.shape[-1]:
        coords = np.nonzero(X)
        return from_entries(X.shape, coords, X[coords])
    index = np.array(np.unravel_index(cells, X.shape[:-1]))
    block = np.ascontiguousarray(matrix[cells], dtype=np.float64)
    observed = ~np.isnan(block) if has_missing else None
    return Fibres(X.shape, index, np.nan_to_num(block, copy=False) if has_missing else block, observed)


def _from_other_libraries(X: Any) -> Any:
    """Turn torch, pyttb, pydata/sparse and masked arrays into NumPy's or SciPy's."""
    if isinstance(X, torch.Tensor):
        X = X.detach().cpu()
        X = X.float() if X.dtype in (torch.bfloat16, torch.float16) else X
        if X.layout == torch.strided:
            return X.numpy()
        X = X.to_sparse().coalesce()
        if X.dense_dim():
            raise ValueError("X is a hybrid torch tensor; it must be sparse in every mode or in none.")
        return sp.coo_array((X.values().numpy(), tuple(X.indices().numpy())), shape=tuple(X.shape))
    if type(X).__module__.startswith("pyttb."):
        if hasattr(X, "subs"):
            return sp.coo_array((X.vals.ravel(), tuple(X.subs.reshape(-1, len(X.shape)).T)), shape=X.shape)
        return X.double()
    if isinstance(X, np.ma.MaskedArray):
        return np.ma.filled(X.astype(np.result_type(X.dtype, np.float32)), np.nan)
    if hasattr(X, "fill_value") and hasattr(X, "asformat"):
        if X.fill_value != 0:
            raise ValueError(f"A sparse X must have the fill_value 0; got {X.fill_value}.")
        X = X.asformat("coo")
        return sp.coo_array((X.data, tuple(X.coords)), shape=X.shape)
    return X


def _check_entries(entries: np.ndarray, *, allow_missing: bool) -> bool:
    """Refuse negative and infinite entries, and return whether there is a NaN."""
    has_missing = bool(np.isnan(entries.max(initial=0)))
    if has_missing and not allow_missing:
        raise ValueError(
            "X contains NaN. If NaN means a count of zero, replace it by 0. If it marks unknown entries, "
            'give a dense array to NeuralNCPD(loss="squared", learn_from="cells", missing="impute"). '
            "The Poisson loss and learning from documents need every entry."
        )
    low, high = (extreme.reduce(entries, axis=None, initial=0) for extreme in (np.fmin, np.fmax))
    if np.isinf(low) or np.isinf(high):
        raise ValueError("X contains infinity. Every entry must be a finite number of at least 0.")
    if low < 0:
        raise ValueError(
            f"Negative values in data: X has entries down to {low:g}, and none may be below 0. "
            "If they come from a HashingVectorizer, give it alternate_sign=False."
        )
    return has_missing
