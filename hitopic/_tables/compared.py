"""The rows that a comparison reads, and the topics of each."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from hitopic._clusters.left_out import left_out_clusters
from hitopic._clusters.samples import NO_LEAF, Samples
from hitopic._compute.runtime import limit_threads
from hitopic._inputs.columns import check_row_order, rereadable
from hitopic._inputs.grouping import group_codes
from hitopic._inputs.numbers import read_weights
from hitopic._model.known_words import warn_if_most_fit_nothing
from hitopic._model.unwrap import unwrap
from hitopic._tables.labels import complete_labels, given_labels
from hitopic._tables.tally import DocumentTally, MentionTally, SliceTally, Tally
from hitopic._text.passages import Passages
from hitopic._validation import check_choice, check_level
from hitopic.metrics._sample import CheckedSample
from hitopic.tree import TopicTree

_NO_ROWS = (
    "No row of X has a known word and a topic in the tree. X must be the texts, or their counts, and come "
    "before the groups."
)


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
    n_given : int
        The number of rows of `X`.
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
        self._names = given_labels(found, tree)
        labels = complete_labels(found, self._names, self.ids)
        self.labels = [labels[id] for id in self.ids]
        self.has_passages = found.by_passage is not None
        self.counts_passages = self.has_passages and count == "passages"
        self._X = rereadable(X)
        check_row_order({"X": self._X, **beside})
        given = found.passages(self._X) if self.has_passages else self._X
        self._data = found.prepare(given, embeddings=embeddings)
        if self.has_passages and not len(given):
            raise ValueError(_NO_ROWS)
        self._pooled = pooled = found.model._documents_in(self._data)
        samples = found.model._samples(pooled or self._data, embeddings)
        passages = given if self.has_passages else Passages.whole([""] * samples.words.shape[0])
        self._mentions = mentions = found.mentions_in(passages, samples)
        self.words, self.texts = samples.words, passages.texts if self.has_passages else given
        self.document_topics = mentions.by_passage(self.level)
        self.n_given = len(self._data) if pooled else passages.n_texts
        if self.counts_passages:
            self.members = self.document_topics
            self.document_rows, self._given_rows = np.arange(len(passages)), passages.rows
        else:
            self.members, self.document_rows = mentions.by_text(self.level), passages.rows
            self._given_rows = pooled.cells[0] if pooled else np.arange(passages.n_texts)
        self.counted = np.flatnonzero(np.diff(self.members.indptr))
        has_words = mentions.assignment.clusters != NO_LEAF
        self.readable = self.counted if self.has_passages else np.flatnonzero(has_words)
        if not len(self.counted):
            raise ValueError(_NO_ROWS)
        if samples.are_documents:
            warn_if_most_fit_nothing(
                found, self.texts, self.words, np.flatnonzero(mentions.assignment.in_tree)
            )

    def rows_of_X(self, name: str, n_values: int) -> np.ndarray:
        """Return where each row finds its value in an argument that has one for each row of X."""
        if n_values != self.n_given:
            raise ValueError(f"{name} has {n_values} values, but X has {self.n_given} rows.")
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

    @cached_property
    def codes(self) -> dict[int, int]:
        """The column of each topic that stands for a code of the fit, with that code's place in `coding`."""
        coded = self.topics.coded_topics()
        return {column: coded[id] for column, id in enumerate(self.ids) if id in coded}

    def checked_sample(self, checked: Any) -> CheckedSample:
        """Read `checked`, whose codes are the names of topics."""
        if self.counts_passages:
            raise ValueError('checked holds the codes of whole texts, so it needs count="texts".')
        if self._pooled:
            raise ValueError("checked holds the codes of texts, so X must be those texts and not a tensor.")
        return CheckedSample(self.found, self._mentions, self._X, checked, self._names, self.level)

    def left_out(self) -> sp.csr_array:
        """Return `members` as they would be if the fit had seen none of these rows."""
        mentions, assignment = self._mentions, self._mentions.assignment
        if not mentions.samples.are_documents:
            return self.members
        with limit_threads(self.found.model.n_jobs):
            clusters = left_out_clusters(self.topics.leaves, mentions.samples, assignment.clusters)
        is_moved = (clusters != assignment.clusters) & np.logical_not(assignment.is_pinned)
        leaves = np.where(is_moved, self.topics.leaf_of_cluster[clusters], assignment.leaves)
        moved = replace(mentions, assignment=replace(assignment, leaves=leaves))
        return moved.by_passage(self.level) if self.counts_passages else moved.by_text(self.level)

    def tally(self) -> Tally:
        """Return the object that adds these rows up."""
        model, samples = self.found.model, self._mentions.samples
        if self.has_passages:
            return MentionTally(self.members)
        if not samples.are_documents:
            return SliceTally(model.transform_levels(self._data)[self.level])
        # A row that is cut short has no embedding, so it says nothing about rows that have one.
        assign = (lambda cut: model._assign(Samples(cut))) if samples.embeddings is None else None
        return DocumentTally(self._mentions.assignment, self.level, self.words, assign)
