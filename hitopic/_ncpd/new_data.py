"""Checks new slices or documents against a fitted model, and weights them as in training."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from hitopic._clusters.samples import Samples
from hitopic._compute.fibres import Fibres, read_tensor
from hitopic._compute.weighting import tfidf
from hitopic._model.agreement import new_embeddings
from hitopic._ncpd.arguments import check_counts, check_documents_only
from hitopic._ncpd.documents import documents_of, own_embeddings, read_documents, without_boilerplate
from hitopic._ncpd.modes import check_shape
from hitopic._ncpd.state import State
from hitopic._ncpd.units import weighted_as_in_training


class Slices(NamedTuple):
    """Some documents, and the slice of each among `n_slices`. In a matrix, each document is a slice."""

    documents: Samples
    slices: np.ndarray
    n_slices: int


def read_cells(state: State, X: Any, data: Fibres, embeddings: Any = None, mode: int = 0) -> Fibres:
    """Check the slices of `mode` for a model of cells, and weight them as in training."""
    check_documents_only(state.learn_from, embeddings)
    if mode or state.modes.are_reordered_in(X):
        data = state.modes.turned(X, data, mode, state.shape)
    else:
        check_shape(data.shape, state.shape)
        state.modes.check(X)
    rows = weighted_as_in_training(X, without_boilerplate(data, state.boilerplate), state.units, state.idf)
    if state.units is not None:
        check_counts(state.loss, X, data, None)
    return rows


def read_slices(
    state: State, n_words: int, X: Any, data: Fibres, embeddings: Any, mode: int | str = 0
) -> Slices:
    """Check the documents of `X`, whose entries are `data`. `n_words` includes the words that edits added."""
    documents, pooling = read_documents(X, data)
    if state.units is not None:
        check_counts(state.loss, X, documents, pooling)
    check_shape(documents.shape, (0, n_words))
    number = state.modes.number(mode, len(state.shape))
    if number and pooling is None:
        raise ValueError("mode needs a tensor from LabeledTensor.from_documents, but X is a plain matrix.")
    embeddings = own_embeddings(documents_of(X, len(data.shape)), embeddings)
    words = without_boilerplate(documents, state.boilerplate).slice_words().sorted_indices()
    samples = Samples(words, new_embeddings(state, words, embeddings))
    if pooling is None:
        return Slices(samples, np.arange(words.shape[0]), words.shape[0])
    # The first mode of X may be another than in training, since documents are read by their words alone.
    place = 0 if mode == 0 else state.modes.place_in(X, number)
    return Slices(samples, pooling.cells[place], pooling.lengths[place])


def weighted_documents(state: State, words: sp.csr_array) -> Fibres:
    """Weight documents as in training."""
    documents = read_tensor(words, min_samples=0)
    return documents if state.idf is None else tfidf(documents, widened_idf(state.idf, words.shape[1]))


def widened_idf(idf: np.ndarray, n_words: int) -> np.ndarray:
    """A word that an edit added is taken to be as rare as the rarest fitted word."""
    return np.pad(idf, (0, n_words - len(idf)), mode="maximum")
