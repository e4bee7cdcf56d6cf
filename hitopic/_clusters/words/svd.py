"""Word vectors from a randomised SVD of the documents."""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn.functional import normalize

from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.sparse import Rows, unit_rows, with_values
from hitopic._compute.weighting import idf

# The randomised SVD's extra directions and passes. With two passes, topics were less coherent.
_OVERSAMPLING, _POWER_STEPS = 16, 4
# More dimensions part even a thousand leaves no better.
_MOST_DIMENSIONS = 96


def choose_dimensions(n_topics: int, n_words: int) -> int:
    """Enough dimensions to part the topics; in a small vocabulary any more would only hold noise."""
    return min(max(n_topics + 2, n_words // 40), _MOST_DIMENSIONS)


def document_counts(X: sp.csr_array, processes: ProcessGroup) -> tuple[np.ndarray, int]:
    """Return how many documents hold each word, and how many there are."""
    local = np.append(np.bincount(X.indices, minlength=X.shape[1]), X.shape[0])
    total = processes.total(local)
    return total[:-1], int(total[-1])


def log_tfidf(X: sp.csr_array, processes: ProcessGroup) -> sp.csr_array:
    """Return log(1 + count) x smoothed IDF."""
    return with_values(X, np.log1p(X.data) * (1 + idf(*document_counts(X, processes)))[X.indices])


def embed_words(
    X: sp.csr_array,
    processes: ProcessGroup,
    n_dimensions: int,
    generator: torch.Generator,
    device: torch.device,
) -> tuple[Tensor, Tensor]:
    """Return unit word vectors, and how much of each word's column they explain."""
    weighted = unit_rows(log_tfidf(X, processes))
    squares = np.bincount(weighted.indices, weighted.data**2, minlength=X.shape[1]).astype(np.float64)
    lengths = processes.sum(torch.as_tensor(squares)).sqrt()
    weighted.data /= lengths.numpy()[weighted.indices]
    matrix = Rows(weighted, device, transposable=True)

    width = min(n_dimensions + _OVERSAMPLING, X.shape[1])
    image = torch.randn(X.shape[1], width, generator=generator, dtype=torch.float32).to(device)
    for _ in range(_POWER_STEPS + 1):
        basis = _orthonormal(image)
        image = processes.sum(matrix.transposed_times(matrix.times(basis)))
    squared_values, rotation = (
        part.flip(-1)[..., :n_dimensions] for part in torch.linalg.eigh(basis.T @ image)
    )
    values = squared_values.clamp_min(squared_values[0] * 1e-5 + 1e-12).sqrt()
    loadings = image @ (rotation / values)
    return centred(loadings / values.sqrt(), (lengths > 0).to(device)), loadings.square().sum(dim=1)


def _orthonormal(columns: Tensor) -> Tensor:
    """Return an orthonormal basis, from the small Gram matrix: a tall QR takes several times as long."""
    squares, rotation = torch.linalg.eigh((columns.T @ columns).double())
    return columns @ (rotation / squares.clamp_min(squares[-1] * 1e-6 + 1e-30).sqrt()).float()


def centred(vectors: Tensor, known: Tensor) -> Tensor:
    """Return unit rows with the direction that all known words share removed; other rows are zero."""
    unit = normalize(vectors, dim=1) * known[:, None]
    return normalize(unit - unit.sum(dim=0) / known.sum().clamp_min(1), dim=1, eps=1e-4) * known[:, None]
