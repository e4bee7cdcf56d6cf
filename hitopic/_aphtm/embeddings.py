"""Document embeddings from any encoder: their checks, and their reduction to a few dimensions."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from sklearn.utils.validation import check_array
from torch import Tensor
from torch.nn.functional import normalize

from hitopic._compute.distributed import ProcessGroup

_DIMENSIONS = 96


def check_embeddings(embeddings: Any, n_rows: int, width: int | None = None) -> np.ndarray | None:
    """Return a finite array with one row per document, and `width` columns if that is given."""
    if embeddings is None:
        return None
    if isinstance(embeddings, Tensor):
        embeddings = embeddings.detach().float().cpu().numpy()
    if getattr(embeddings, "ndim", None) == 1 and embeddings.dtype == object:
        embeddings = list(embeddings)  # A column of a table, with one vector in each cell.
    try:
        array = check_array(
            embeddings,
            dtype=[np.float64, np.float32, np.float16],
            ensure_all_finite=False,
            ensure_min_samples=0,
        )
    except (TypeError, ValueError) as error:
        raise ValueError(
            "embeddings must be a dense array of numbers with one row per document, such as the result of "
            f"an encoder's encode(texts). Reading it gave: {error}"
        ) from error
    if len(array) != n_rows:
        raise ValueError(
            f"embeddings has {len(array)} rows, but X has {n_rows}. Pass one for each row of X, in order."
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
    return array


def unit_embeddings(rows: np.ndarray, device: torch.device, dtype: torch.dtype = torch.float32) -> Tensor:
    """Return a copy on the device, in which only each row's direction is left."""
    return normalize(torch.tensor(np.ascontiguousarray(rows), dtype=torch.float64), dim=1, eps=1e-300).to(
        device, dtype
    )


def principal_axes(embeddings: Tensor, processes: ProcessGroup) -> tuple[Tensor, Tensor]:
    """Return the mean of all processes' embeddings, and their main directions as columns."""
    mean = processes.sum(embeddings.sum(dim=0)) / sum(processes.gather(len(embeddings)))
    centred = embeddings - mean
    axes = torch.linalg.eigh(processes.sum(centred.T @ centred).double()).eigenvectors[:, -_DIMENSIONS:]
    return mean, processes.first(axes.float().contiguous())


def reduce_embeddings(embeddings: Tensor, mean: Tensor, axes: Tensor) -> Tensor:
    """Return unit vectors on the principal axes. A row of zeros says nothing, so it stays zero."""
    return normalize((embeddings - mean) @ axes, dim=1) * embeddings.any(dim=1, keepdim=True)
