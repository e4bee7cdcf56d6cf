"""The rows that a comparison reads, and each row's value for every topic."""

from __future__ import annotations

from typing import Any

import numpy as np

from hitopic._inputs.columns import rereadable
from hitopic._leaves.samples import Samples
from hitopic._model.base import levels_of, pooled_documents, rows_in_tree
from hitopic._model.known_words import warn_if_most_fit_nothing
from hitopic._model.unwrap import unwrap
from hitopic._tables.labels import complete_labels, given_labels
from hitopic._tables.unmixing import Unmixer
from hitopic._validation import check_level
from hitopic.tensor import LabeledTensor
from hitopic.tree import TopicTree


class Compared:
    """A model's topics of one level, and the rows of `X` in them.

    `beside` names the other arguments that have the rows of `X`. If a model that learned from documents
    is given a tensor, the rows here are that tensor's documents.

    Attributes
    ----------
    ids, labels : list of str
    weights : list of ndarray
        What `transform_levels` gives.
    counted : ndarray of int
        The rows that hold a known word, and are not chiefly about a dropped topic.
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
        pooled = pooled_documents(found.model, data)
        self.weights = levels_of(found.model, pooled.counts if pooled else data, embeddings)
        self._n_given = len(data) if pooled else len(self.weights[0])
        self._given_rows = pooled.cells[0] if pooled else np.arange(self._n_given)
        data = pooled.counts if pooled else data
        self.samples, is_counted = Samples.of(data), rows_in_tree(found.model, data, embeddings)
        # A tensor's slices pool documents, and may be weighted. Their shares are the model's own weights.
        are_counts = self.samples.are_documents and not isinstance(data, LabeledTensor)
        self._unmixer = Unmixer(self.topics, self.level) if are_counts else None
        if self._unmixer:
            is_counted &= self.samples.hold_any(self._unmixer.known)
        self.counted = np.flatnonzero(is_counted)
        if not len(self.counted):
            raise ValueError(
                "No row of X has a known word and a topic in the tree. X must be the texts, or their counts, "
                "and come before the groups."
            )
        if self.samples.are_documents:
            warn_if_most_fit_nothing(found, X, self.samples.words, self.counted)

    def rows_of_X(self, name: str, n_values: int) -> np.ndarray:
        """Return where each counted row finds its value in an argument that has one for each row of X."""
        if n_values != self._n_given:
            raise ValueError(f"{name} has {n_values} values, but X has {self._n_given} rows.")
        return self._given_rows[self.counted]

    def group_values(self, rows: np.ndarray) -> np.ndarray:
        """Return rows x topics. A topic's sum over the sum of all is its share of these rows."""
        if self._unmixer and len(rows):
            return self._unmixer.group_values(self.samples.words, rows)
        return self.weights[self.level][rows].astype(np.float64)

    def row_shares(self) -> np.ndarray:
        """Return counted rows x topics: each row's shares, up to noise. Rows sum to 1."""
        if not self._unmixer:
            weights = self.weights[self.level][self.counted].astype(np.float64)
            return weights / weights.sum(axis=1, keepdims=True).clip(np.finfo(np.float64).tiny)
        values = self._unmixer.corpus_values(self.samples.words, self.counted)
        # Dividing each row by its own noisy total would bring back the bias, so this is the first order.
        totals, shares = values.sum(axis=1, keepdims=True), values.sum(axis=0) / values.sum()
        return shares + (values - totals * shares) / totals.mean()
