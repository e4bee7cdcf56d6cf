"""Checks new slices against a model of cells, and weights them as in training."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from hitopic._clusters.reading.boilerplate import stripped
from hitopic._clusters.samples import Reader, Samples, strongest
from hitopic._clusters.scorer import Filer
from hitopic._compute.fibres import Fibres
from hitopic._compute.runtime import resolve_device
from hitopic._compute.sparse import row_blocks
from hitopic._model.assignment import Assignment
from hitopic._model.base import fitted_topics
from hitopic._ncpd.arguments import check_counts, check_documents_only
from hitopic._ncpd.documents import are_documents, without_boilerplate
from hitopic._ncpd.inference import Projector, slice_weights
from hitopic._ncpd.missing import warn_of_unobserved_slices
from hitopic._ncpd.modes import check_shape
from hitopic._ncpd.state import State
from hitopic._ncpd.units import weighted_as_in_training
from hitopic.tensor import _fibres_of


class Cells(NamedTuple):
    """How a fitted `model` takes new data."""

    model: Any

    def documents_in(self, X: Any) -> None:
        """A model of cells shows a tensor's slices, and never its documents."""

    def samples(self, X: Any, embeddings: Any) -> Samples:
        state, data = self.model._state, self.model._read(X, reset=False)
        warn_of_unobserved_slices(data)
        weighted, is_matrix = read_cells(state, X, data, embeddings), are_documents(X, data)
        words = stripped(data.slice_words(), state.boilerplate if is_matrix else None)
        return Samples(words, None, is_matrix, weighted)

    def reader(self, samples: Samples, filer: Filer) -> Reader:
        state = self.model._state
        data = samples.source or read_cells(state, samples.words, _fibres_of(samples.words))
        return Projector(state, data, filer.device)

    def weights(self, X: Any, embeddings: Any, mode: int | str) -> list[np.ndarray]:
        """Return slices x topics for every level, after the edits."""
        state, topics = self.model._state, fitted_topics(self.model)
        number = state.modes.number(mode, len(state.shape))
        if not number and (state.leaves.pins or len(state.leaves) > state.leaves.n_fitted):
            reading = self.model._reading(samples := self.samples(X, embeddings))
            blocks = [reading.weights(*block) for block in row_blocks(samples.words)]
            return [np.vstack(level) for level in zip(*blocks, strict=True)]
        data = read_cells(state, X, self.model._read(X, reset=False), embeddings, number)
        warn_of_unobserved_slices(data)
        levels = slice_weights(state, data, number, resolve_device(self.model.device, fall_back=True))
        return topics.follow_edits(strongest(levels[-1]), levels, None, None)[1]

    def scored(self, X: Any) -> Fibres:
        """Return the slices that `score` predicts."""
        return read_cells(self.model._state, X, self.model._read(X, reset=False))

    def assign(self, samples: Samples, *, weights: bool, fit: bool) -> Assignment:
        return self.model._reading(samples).assign(weights=weights, fit=fit)


def read_cells(state: State, X: Any, data: Fibres, embeddings: Any = None, mode: int = 0) -> Fibres:
    """Check the slices of `mode` for a model of cells, and weight them as in training."""
    check_documents_only("cells", embeddings)
    if mode or state.modes.are_reordered_in(X):
        data = state.modes.turned(X, data, mode, state.shape)
    else:
        check_shape(data.shape, state.shape)
        state.modes.check(X)
    rows = weighted_as_in_training(X, without_boilerplate(data, state.boilerplate), state.units, state.idf)
    if state.units is not None:
        check_counts(state.loss, X, data, None)
    return rows
