"""Document embeddings from any encoder: their checks, and their reduction to a few dimensions."""

from typing import Any

import numpy as np
import torch
from sklearn.utils.validation import check_array
from torch import Tensor
from torch.nn.functional import normalize

from hitopic._compute.distributed import ProcessGroup
from hitopic._inputs.columns import column_values, single_column, table_shape

# Embeddings are reduced to this many principal axes, which hold nearly all that tells topics apart.
_DIMENSIONS = 96
# A column of ids is sought in this many first rows, if there are at least the second number.
_ID_ROWS, _FEWEST_ID_ROWS = 200, 8


def check_embeddings(
    embeddings: Any, n_rows: int, width: int | None = None, rows_of: str = "X"
) -> np.ndarray | None:
    """Return a finite array with one row per document, and `width` columns if that is given."""
    if embeddings is None:
        return None
    if isinstance(embeddings, Tensor):
        embeddings = embeddings.detach().float().cpu().numpy()
    try:
        if table_shape(embeddings) == (n_rows, 1) and np.asarray(embeddings).dtype == object:
            embeddings = single_column("embeddings", embeddings)
        if len(getattr(embeddings, "shape", [n_rows])) == 1:  # A column with one vector in each cell.
            embeddings = column_values("embeddings", embeddings, "vectors")
        floats = [np.float64, np.float32, np.float16]
        array = check_array(embeddings, dtype=floats, ensure_all_finite=False, ensure_min_samples=0)
    except (TypeError, ValueError) as error:
        raise ValueError(
            "embeddings must be a dense array of numbers with one row per document, such as the result of "
            f"an encoder's encode(texts). Reading it gave: {error}"
        ) from error
    if len(array) != n_rows:
        raise ValueError(
            f"embeddings has {len(array)} rows, but {rows_of} has {n_rows}. Pass one for each of its rows, "
            "in order."
        )
    if width is not None and array.shape[1] != width:
        raise ValueError(
            f"embeddings has {array.shape[1]} columns, but the model was fitted with {width}. "
            "Use the encoder that the fit used."
        )
    finite = np.isfinite(array.sum(axis=1, dtype=np.float64))
    if not finite.all():
        raise ValueError(
            f"embeddings holds NaN or infinity in {np.count_nonzero(~finite)} row(s), first in row "
            f"{finite.argmin()}. Encode those texts again, or leave their rows out."
        )
    _refuse_ids(array[:_ID_ROWS].astype(np.float64))
    return array


def _refuse_ids(rows: np.ndarray) -> None:
    """Refuse a column that counts the rows, or that has many different whole numbers among fractions."""
    if len(rows) < _FEWEST_ID_ROWS:
        return
    is_whole = (rows == rows.round()).all(axis=0)
    is_varied = np.mean(np.diff(np.sort(rows, axis=0), axis=0) > 0, axis=0) > 0.5
    is_id = (np.diff(rows, axis=0) == 1).all(axis=0) | (is_whole & is_varied & (is_whole.mean() <= 0.5))
    if is_id.any():
        raise ValueError(
            f"Column {is_id.argmax()} of embeddings holds a different whole number in each row, so it is an "
            "id or an index, and would outweigh the other columns. Drop it."
        )


def unit_embeddings(rows: np.ndarray, device: torch.device, dtype: torch.dtype = torch.float32) -> Tensor:
    """Return a copy on the device, in which only each row's direction is left."""
    vectors = torch.tensor(np.ascontiguousarray(rows), dtype=torch.float64, device="cpu")
    return normalize(vectors, dim=1, eps=1e-300).to(device, dtype)


def principal_axes(embeddings: Tensor, processes: ProcessGroup) -> tuple[Tensor, Tensor]:
    """Return the mean of all processes' embeddings, and their main directions as columns."""
    mean = processes.sum(embeddings.sum(dim=0)) / sum(processes.gather(len(embeddings)))
    centred = embeddings - mean
    axes = torch.linalg.eigh(processes.sum(centred.T @ centred).double()).eigenvectors[:, -_DIMENSIONS:]
    return mean, processes.first(axes.float().contiguous())


def reduce_embeddings(embeddings: Tensor, mean: Tensor, axes: Tensor) -> Tensor:
    """Return unit vectors on the principal axes. A row of zeros says nothing, so it stays zero."""
    return normalize((embeddings - mean) @ axes, dim=1) * embeddings.any(dim=1, keepdim=True)
