"""The rows that a comparison reads, and the topics of each."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse as sp

from hitopic._clusters.samples import NO_LEAF, Samples
from hitopic._compute.sparse import membership_matrix
from hitopic._inputs.columns import check_row_order, rereadable
from hitopic._inputs.grouping import group_codes
from hitopic._inputs.numbers import read_weights
from hitopic._model.known_words import warn_if_most_fit_nothing
from hitopic._model.unwrap import unwrap
from hitopic._tables.labels import complete_labels, given_labels
from hitopic._tables.tally import DocumentTally, MentionTally, SliceTally, Tally
from hitopic._validation import check_choice, check_level
from hitopic.tree import TopicTree


class Compared:
    """A model's topics of one level, and the rows that count for them.

    The rows are those of `X`, with two exceptions. Under `count="passages"` they are its passages. If a
    model that learned from documents is given a tensor, they are that tensor's documents. `beside` names
    the other arguments that have the rows of `X`.

    Attributes
    ----------
    ids, labels : list of str
    members : CSR matrix of shape (n_rows, n_topics)
        It has a 1 for each topic that a row is assigned to or mentions.
    counted : ndarray of int
        The rows that have a topic.
    readable : ndarray of int
        Those, and the documents of dropped topics, which the correction for short rows needs.
    words, document_topics : matrices of shape (n_documents, n_words) and (n_documents, n_topics)
        What the topic model read, and what it found. Under `ByPassage` its documents are passages.
    document_rows : ndarray of int
        The row that each document belongs to.
    texts : object
        The pipeline's input for those documents.
    """

    def __init__(
        self,
        estimator: Any,
        X: Any,
        level: int,
        tree: TopicTree | None,
        embeddings: Any,
        count: str = "texts",
        **beside: Any,
    ) -> None:
        check_choice("count", count, ("texts", "passages"))
        found = unwrap(estimator)
        self.topics = found.topics
        self.found, self.level = found, check_level(level, self.topics.hierarchy.n_levels)
        self.ids = self.topics.hierarchy.ids[self.level]
        labels = complete_labels(found, given_labels(found, tree), self.ids)
        self.labels = [labels[id] for id in self.ids]
        self.has_passages = getattr(found, "by_passage", None) is not None
        self.counts_passages = self.has_passages and count == "passages"
        X = rereadable(X)
        check_row_order({"X": X, **beside})
        if self.has_passages:
            self._read_passages(X, embeddings)
        else:
            self._read_documents(X, embeddings)
        self.words, self.counted = self.samples.words, np.flatnonzero(np.diff(self.members.indptr))
        has_words = self.assignment.clusters != NO_LEAF
        self.readable = self.counted if self.has_passages else np.flatnonzero(has_words)
        if not len(self.counted):
            raise ValueError(
                "No row of X has a known word and a topic in the tree. X must be the texts, or their counts, "
                "and come before the groups."
            )
        if self.samples.are_documents:
            warn_if_most_fit_nothing(found, self.texts, self.words, np.flatnonzero(self.assignment.in_tree))

    def _read_documents(self, X: Any, embeddings: Any) -> None:
        model, self.texts = self.found.model, X
        self._data = self.found.prepare(X, embeddings=embeddings)
        pooled = model._documents_in(self._data)
        self.samples = model._samples(pooled or self._data, embeddings)
        self.assignment = model._assign(self.samples)
        members = membership_matrix(self.assignment.columns(self.level), len(self.ids))
        self.members = self.document_topics = sp.csr_array(members.T)
        self.document_rows = np.arange(self.members.shape[0])
        self._n_given = len(self._data) if pooled else len(self.document_rows)
        self._given_rows = pooled.cells[0] if pooled else self.document_rows

    def _read_passages(self, X: Any, embeddings: Any) -> None:
        mentions = self.found.mentions(X, embeddings)
        passages, self.samples, self.assignment = mentions.passages, mentions.samples, mentions.assignment
        self.texts, self._n_given = passages.texts, passages.n_texts
        self.document_topics = sp.csr_array(mentions.by_passage(self.level), dtype=np.float64)
        if self.counts_passages:
            self.members = self.document_topics
            self.document_rows, self._given_rows = np.arange(len(passages.rows)), passages.rows
        else:
            self.members = sp.csr_array(mentions.by_text(self.level), dtype=np.float64)
            self.document_rows, self._given_rows = passages.rows, np.arange(passages.n_texts)

    def rows_of_X(self, name: str, n_values: int) -> np.ndarray:
        """Return where each row finds its value in an argument that has one for each row of X."""
        if n_values != self._n_given:
            raise ValueError(f"{name} has {n_values} values, but X has {self._n_given} rows.")
        return self._given_rows

    def row_weights(self, sample_weight: Any) -> np.ndarray:
        """Return each row's checked weight. The largest is 1."""
        if sample_weight is None:
            return np.ones(self.members.shape[0])
        weights = read_weights(sample_weight)
        return weights[self.rows_of_X("sample_weight", len(weights))]

    def row_clusters(self, cluster: Any) -> np.ndarray | None:
        """Return the number of each row's cluster, or None if the rows are independent."""
        if cluster is None:
            return self._given_rows if self.counts_passages else None
        codes = group_codes(cluster, "cluster")[0]
        return codes[self.rows_of_X("cluster", len(codes))]

    def tally(self) -> Tally:
        """Return the object that adds these rows up."""
        model, samples = self.found.model, self.samples
        if self.has_passages:
            return MentionTally(self.members)
        if not samples.are_documents:
            return SliceTally(model.transform_levels(self._data)[self.level])
        # A row that is cut short has no embedding, so it says nothing about rows that have one.
        assign = (lambda cut: model._assign(Samples(cut))) if samples.embeddings is None else None
        return DocumentTally(self.assignment, self.level, self.words, assign)
