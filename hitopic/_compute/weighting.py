"""How much each word counts. In a tensor, every fibre along the word mode is a document."""

import math
from typing import Any

import numpy as np
import scipy.sparse as sp

from hitopic._compute.arrays import divide
from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.fibres import Fibres
from hitopic._compute.sparse import unit_rows, with_values


def idf(document_frequency: Any, n_documents: float) -> np.ndarray:
    """Return the inverse document frequency, with one document added that holds every word."""
    return np.log((1.0 + n_documents) / (1 + document_frequency))


def inverse_document_frequency(data: Fibres, processes: ProcessGroup) -> np.ndarray:
    """Return scikit-learn's smoothed IDF over the slices of all processes; empty fibres count too."""
    if sp.issparse(data.values):
        present = np.bincount(data.values.indices, minlength=data.shape[-1])
    else:
        present = np.count_nonzero(data.values, axis=0)
    n_documents = sum(processes.gather(math.prod(data.shape[:-1])))
    return idf(processes.total(present), n_documents) + 1


def tfidf(data: Fibres, weights: np.ndarray) -> Fibres:
    """Multiply each word by its IDF in `weights`, then scale each fibre to unit length."""
    # Dividing by a fibre's largest entry first keeps the squares from overflowing.
    if sp.issparse(data.values):
        starts, lengths = data.values.indptr[:-1], np.diff(data.values.indptr)
        entries = data.entries / np.repeat(np.maximum.reduceat(data.entries, starts), lengths)
        entries *= weights[data.values.indices]
        entries /= np.repeat(np.sqrt(np.add.reduceat(entries**2, starts)), lengths)
        return data.with_entries(entries)
    block = divide(data.values, data.values.max(axis=1, keepdims=True)) * weights
    return data.with_entries(divide(block, np.linalg.norm(block, axis=1, keepdims=True)))


def word_rarity(support: np.ndarray, n_documents: float) -> np.ndarray:
    """Return each word's IDF, lowered further for a word in most documents; 0 for a word in none."""
    return np.where(support > 0, (1 + idf(support, n_documents)) * (1 - support / (n_documents + 1)), 0.0)


def weigh(rows: sp.csr_array, word_weights: np.ndarray) -> sp.csr_array:
    """Return the square roots of the counts times their words' weights, as unit rows."""
    return unit_rows(with_values(rows, np.sqrt(rows.data) * word_weights[rows.indices]))
