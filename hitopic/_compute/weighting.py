"""TF-IDF for tensors, in which every fibre along the word mode is a document."""

from __future__ import annotations

import math

import numpy as np
import scipy.sparse as sp

from hitopic._compute.arrays import divide
from hitopic._compute.distributed import Team
from hitopic._compute.fibres import Fibres


def is_count_matrix(data: Fibres) -> bool:
    """Whether this is a complete matrix of whole numbers."""
    complete = len(data.shape) == 2 and data.observed is None
    return complete and np.array_equal(data.entries, np.round(data.entries))


def inverse_document_frequency(data: Fibres, team: Team) -> np.ndarray:
    """Return scikit-learn's smoothed IDF over the slices of all processes; empty fibres count too."""
    if sp.issparse(data.values):
        present = np.bincount(data.values.indices, minlength=data.shape[-1])
    else:
        present = np.count_nonzero(data.values, axis=0)
    n_documents = sum(team.gather(math.prod(data.shape[:-1])))
    return np.log((1.0 + n_documents) / (1 + team.total(present))) + 1


def tfidf(data: Fibres, idf: np.ndarray) -> Fibres:
    """Multiply each word by its `idf`, then scale each fibre to unit length."""
    # Dividing by a fibre's largest entry first keeps the squares from overflowing.
    if sp.issparse(data.values):
        starts, lengths = data.values.indptr[:-1], np.diff(data.values.indptr)
        entries = data.entries / np.repeat(np.maximum.reduceat(data.entries, starts), lengths)
        entries *= idf[data.values.indices]
        entries /= np.repeat(np.sqrt(np.add.reduceat(entries**2, starts)), lengths)
        return data.with_entries(entries)
    block = divide(data.values, data.values.max(axis=1, keepdims=True)) * idf
    return data.with_entries(divide(block, np.linalg.norm(block, axis=1, keepdims=True)))
