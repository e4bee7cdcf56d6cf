"""Reads new documents, alone or pooled in slices, with a model that learned from documents."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from hitopic._clusters.samples import NO_LEAF, Reader, Samples, strongest
from hitopic._clusters.scorer import Filer
from hitopic._compute.arrays import divide
from hitopic._compute.fibres import Fibres
from hitopic._compute.sparse import membership_matrix, row_blocks, take_rows
from hitopic._inputs.columns import check_row_order
from hitopic._model.agreement import new_embeddings
from hitopic._model.assignment import Assignment
from hitopic._model.base import fitted_topics
from hitopic._ncpd.arguments import check_counts
from hitopic._ncpd.documents import documents_of, own_embeddings, read_documents, without_boilerplate
from hitopic._ncpd.modes import check_shape
from hitopic.tensor import LabeledTensor, _Documents, _fibres_of


class _Slices(NamedTuple):
    """Some documents, and the slice of each among `n_slices`. In a matrix, each document is a slice."""

    documents: Samples
    slices: np.ndarray
    n_slices: int


class Documents(NamedTuple):
    """How a fitted `model` takes new data. It has the methods of `Cells`."""

    model: Any

    def documents_in(self, X: Any) -> _Documents | None:
        if not isinstance(X, LabeledTensor):
            return None
        self.model._modes().check_words(X)
        return documents_of(X, X.ndim)

    def samples(self, X: Any, embeddings: Any) -> Samples:
        pooled = self._slices(X, embeddings)
        if not isinstance(X, LabeledTensor):
            return pooled.documents
        return Samples(_fibres_of(X).slice_words(), None, False, pooled)

    def reader(self, samples: Samples, filer: Filer) -> Reader:
        return self.model._state.reader(filer, fitted_topics(self.model))

    def weights(self, X: Any, embeddings: Any, mode: int | str) -> list[np.ndarray]:
        return self._summed(self._slices(X, embeddings, mode))

    def scored(self, X: Any) -> Fibres:
        return self.model._state.weighted(self._slices(X, None).documents.words)

    def assign(self, samples: Samples, *, weights: bool, fit: bool) -> Assignment:
        """A slice is filed under its heaviest leaf. Its fit is the mean over its documents in the tree."""
        if (pooled := samples.source) is None:
            return self.model._reading(samples).assign(weights=weights, fit=fit)
        topics, sums = fitted_topics(self.model), self._summed(pooled)
        leaves, members = strongest(sums[-1]), membership_matrix(pooled.slices, pooled.n_slices)
        path = zip(sums, topics.hierarchy.path_columns(leaves), strict=True)
        on_path = np.column_stack([level[np.arange(len(leaves)), columns] for level, columns in path])
        shares = divide(on_path, np.column_stack([level.sum(axis=1) for level in sums]))
        n_known = (members @ pooled.documents.words).sign() @ (topics.frequency > 0)
        first = np.where(
            leaves == NO_LEAF, NO_LEAF, (topics.leaf_of_cluster == leaves[:, None]).argmax(axis=1)
        )
        result = Assignment(topics, leaves, first, first, n_known, on_path, shares, np.zeros(0), n_known)
        if not (fit and topics.fit_scale):
            return result
        each = self.model._reading(pooled.documents).assign(fit=True)
        return replace(result, mean_fits=divide(members @ each.fit(), members @ each.in_tree))

    def _summed(self, pooled: _Slices) -> list[np.ndarray]:
        """Return slices x topics for every level: the sums of the documents' weights."""
        reading = self.model._reading(pooled.documents)
        sums = [np.zeros((pooled.n_slices, size)) for size in self.model.n_topics_]
        for rows, block in row_blocks(pooled.documents.words):
            for total, weights in zip(sums, reading.weights(rows, block), strict=True):
                np.add.at(total, pooled.slices[rows], weights)
        return sums

    def _slices(self, X: Any, embeddings: Any, mode: int | str = 0) -> _Slices:
        """Return the checked documents of `X`."""
        if isinstance(X, _Documents):
            X, embeddings = X.counts, own_embeddings(X, embeddings)
        state, pooled = self.model._state, self.documents_in(X)
        check_row_order({"X": X, "embeddings": embeddings})
        documents, pooling = read_documents(X, self.model._read(X, reset=False))
        if state.units is not None:
            check_counts(state.loss, X, documents, pooling)
        check_shape(documents.shape, (0, self.model.n_features_in_))
        number = state.modes.number(mode, len(state.shape))
        if number and pooling is None:
            raise ValueError(
                "mode needs a tensor from LabeledTensor.from_documents, but X is a plain matrix."
            )
        matched = None
        if state.leaves.queries:
            counts = documents.slice_words()
            matched, rest = state.leaves.matched(counts), state.leaves.without_queries(counts)
            documents = _fibres_of(take_rows(rest, np.arange(counts.shape[0])), min_samples=0)
        words = without_boilerplate(documents, state.boilerplate).slice_words().sorted_indices()
        embeddings = new_embeddings(fitted_topics(self.model), words, own_embeddings(pooled, embeddings))
        samples = Samples(words, embeddings, matched=matched)
        if pooling is None:
            return _Slices(samples, np.arange(words.shape[0]), words.shape[0])
        # The first mode of X may be another than in training, since documents are read by their words alone.
        place = 0 if mode == 0 else state.modes.place_in(X, number)
        return _Slices(samples, pooling.cells[place], pooling.lengths[place])
