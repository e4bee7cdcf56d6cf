"""The rows that a comparison reads, and the topic of each."""

from __future__ import annotations

from typing import Any

import numpy as np

from hitopic._clusters.samples import NO_LEAF, Samples
from hitopic._inputs.columns import column_values, rereadable
from hitopic._model.known_words import warn_if_most_fit_nothing
from hitopic._model.unwrap import unwrap
from hitopic._tables.labels import complete_labels, given_labels
from hitopic._tables.tally import DocumentTally, SliceTally
from hitopic._validation import check_level
from hitopic.tree import TopicTree


class Compared:
    """A model's topics of one level, and the rows of `X` in them.

    `beside` names the other arguments that have the rows of `X`. If a model that learned from documents
    is given a tensor, the rows here are that tensor's documents.

    Attributes
    ----------
    ids, labels : list of str
    words : matrix of shape (n_rows, n_words)
    filed : ndarray of int
        Each row's topic of this level, or `NO_LEAF`.
    counted : ndarray of int
        The rows that have a topic.
    readable : ndarray of int
        The rows that have a known word, including those of dropped topics.
    """

    def __init__(
        self, estimator: Any, X: Any, level: int, tree: TopicTree | None, embeddings: Any, **beside: Any
    ) -> None:
        found = unwrap(estimator)
        self.topics = found.topics
        self.found, self.level = found, check_level(level, self.topics.hierarchy.n_levels)
        self.ids = self.topics.hierarchy.ids[self.level]
        labels = complete_labels(found, given_labels(found, tree), self.ids)
        self.labels = [labels[id] for id in self.ids]
        X = rereadable(X)
        data = found.prepare(X, embeddings=embeddings, **beside)
        pooled = found.model._documents_in(data)
        self._samples = found.model._samples(pooled or data, embeddings)
        self.words, self._data = self._samples.words, data
        self._assignment = found.model._assign(self._samples)
        self.filed = self._assignment.columns(self.level)
        self.counted = np.flatnonzero(self._assignment.in_tree)
        self.readable = np.flatnonzero(self._assignment.clusters != NO_LEAF)
        self._n_given = len(data) if pooled else len(self.filed)
        self._given_rows = pooled.cells[0] if pooled else np.arange(self._n_given)
        if not len(self.counted):
            raise ValueError(
                "No row of X has a known word and a topic in the tree. X must be the texts, or their counts, "
                "and come before the groups."
            )
        if self._samples.are_documents:
            warn_if_most_fit_nothing(found, X, self.words, self.counted)

    def rows_of_X(self, name: str, n_values: int) -> np.ndarray:
        """Return where each row finds its value in an argument that has one for each row of X."""
        if n_values != self._n_given:
            raise ValueError(f"{name} has {n_values} values, but X has {self._n_given} rows.")
        return self._given_rows

    def row_weights(self, sample_weight: Any) -> np.ndarray:
        """Return each row's checked weight. The largest is 1."""
        if sample_weight is None:
            return np.ones(len(self.filed))
        try:
            weights = np.array(column_values("sample_weight", sample_weight, "numbers"), dtype=np.float64)
        except (TypeError, ValueError) as error:
            raise ValueError(f"sample_weight must hold one number for each row of X: {error}") from error
        wrong = np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))
        if weights.ndim != 1 or len(wrong) or not weights.any():
            found = f"; got {weights.flat[wrong[0]]} at position {wrong[0]}" if len(wrong) else ""
            raise ValueError(f"sample_weight must hold one number from 0 up for each row, not all 0{found}.")
        return weights[self.rows_of_X("sample_weight", len(weights))] / weights.max()

    def tally(self) -> DocumentTally | SliceTally:
        """Return the object that adds these rows up."""
        model, samples = self.found.model, self._samples
        if not samples.are_documents:
            return SliceTally(model.transform_levels(self._data)[self.level])
        # A row that is cut short has no embedding, so it says nothing about rows that have one.
        file = (lambda cut: model._assign(Samples(cut))) if samples.embeddings is None else None
        return DocumentTally(self._assignment, self.level, self.words, file)
