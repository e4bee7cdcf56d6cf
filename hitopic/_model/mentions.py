"""The one answer to "which topics does this text mention?"."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from hitopic._clusters.anchored import ASSIGNED, BY_ANCHOR
from hitopic._clusters.samples import NO_LEAF, Samples
from hitopic._compute import memo
from hitopic._compute.sparse import membership_matrix, row_blocks
from hitopic._inputs.steps import plain_vocabulary
from hitopic._model.assignment import Assignment
from hitopic._model.topics import FittedTopics
from hitopic._text.forms import anchor_term, as_queries
from hitopic._text.passages import Passages
from hitopic._text.query import matches_each
from hitopic._text.vectorizer import joined_forms

# A passage that matches a query may have no known word, and still counts.
_LEAST_MASS = 1e-3


class Anchors(NamedTuple):
    """The anchors of the leaves that are shown. Each field but `forms` has one entry for each anchor."""

    words: list[str]
    leaves: np.ndarray
    clusters: np.ndarray
    forms: dict[str, str]

    @classmethod
    def of(cls, topics: FittedTopics, steps: Sequence[Any]) -> Anchors:
        anchored = topics.leaves.anchored
        words, clusters = (anchored.words, anchored.clusters) if anchored else ([], np.zeros(0, dtype=int))
        leaves = topics.leaf_of_cluster[clusters]
        shown = np.flatnonzero(leaves != NO_LEAF)
        return cls([words[at] for at in shown], leaves[shown], clusters[shown], joined_forms(steps))

    @property
    def queries(self) -> list[str]:
        """A search in the explorer's syntax for each anchor, which finds all its forms."""
        return as_queries(self.words, self.forms)

    def held_by(self, passages: Passages, counts: Any, steps: Sequence[Any]) -> sp.csr_array:
        """Return passages x anchors. An anchor that is a term of the vectorizer is read off the `counts`."""
        if not self.words or not len(passages):
            return sp.csr_array((len(passages), len(self.words)))
        vocabulary = plain_vocabulary(steps) or {}
        columns = np.array([vocabulary.get(anchor_term(anchor, self.forms), -1) for anchor in self.words])
        to_anchors = membership_matrix(columns, counts.shape[1])
        blocks = [block.sign() @ to_anchors for _, block in row_blocks(counts, large=True)]
        held, others = sp.vstack(blocks, format="csr"), np.flatnonzero(columns < 0)
        if not len(others):
            return held
        queries = as_queries([self.words[at] for at in others], self.forms)
        found = memo.once(
            ("anchors", len(passages)),
            (queries, passages.texts),
            lambda: matches_each(queries, passages.texts),
        )
        return held + found @ membership_matrix(others, len(self.words)).T


@dataclass(frozen=True)
class Mentions:
    """A passage mentions the leaf that it is assigned to, and each leaf whose anchor it holds.

    For a model of whole texts, each row is one passage, and there are no anchors.

    Attributes
    ----------
    passages : Passages
    samples : Samples
    assignment : Assignment
        These three have one row for each passage.
    anchors : Anchors
    held : CSR matrix of shape (n_passages, n_anchors)
    further : CSR matrix of shape (n_passages, n_clusters), or None
        If the fit had labels, where each passage mentions the codes that it carries. A passage that was
        refiled has lost its best one.
    """

    passages: Passages
    samples: Samples
    assignment: Assignment
    anchors: Anchors
    held: sp.csr_array
    further: sp.csr_array | None = None

    def by_passage(self, level: int = -1) -> sp.csr_array:
        """Return passages x topics, with a 1 for each mention."""
        hierarchy = self.assignment.topics.hierarchy
        return _ones(self._leaves @ hierarchy.members(level % hierarchy.n_levels).T)

    def by_text(self, level: int = -1) -> sp.csr_array:
        """Return texts x topics, with a 1 for each topic that any passage of the text mentions."""
        return _ones(self._of_text @ self.by_passage(level))

    def by_cluster(self) -> sp.csr_array:
        """Return texts x clusters, as `Anchored.mentioned` has them."""
        n_clusters = len(self.assignment.topics.leaf_of_cluster)
        assigned = self._of_text @ membership_matrix(self.assignment.clusters, n_clusters).T
        anchored = self._of_text @ self.held @ membership_matrix(self.anchors.clusters, n_clusters).T
        assigned = assigned if self.further is None else assigned + self._of_text @ self.further
        return (ASSIGNED * _ones(assigned)).maximum(BY_ANCHOR * _ones(anchored))

    @cached_property
    def main(self) -> np.ndarray:
        """The passage whose leaf is each text's main topic, or -1 if no passage has a leaf.

        That is the leaf with the most weight in its passages, unless the user has assigned one by hand.
        """
        rows, leaves = self.passages.rows, self.assignment.leaves
        at, main = np.flatnonzero(leaves != NO_LEAF), np.full(self.passages.n_texts, -1)
        pairs = np.unique(rows[at] * (leaves.max(initial=0) + 1) + leaves[at], return_inverse=True)[1]
        is_chosen = np.broadcast_to(self.assignment.is_pinned | self.assignment.is_matched, len(rows))[at]
        mass = self.mass[at]
        order = at[np.lexsort((-mass, -np.bincount(pairs, mass)[pairs], ~is_chosen, rows[at]))]
        texts, first = np.unique(rows[order], return_index=True)
        main[texts] = order[first]
        return main

    @cached_property
    def mass(self) -> np.ndarray:
        """How much each passage says: the length of its weighted words, and never 0."""
        squares = self.assignment.topics.leaves.space.word_weights.astype(float) ** 2
        blocks = (block.sign() @ squares for _, block in row_blocks(self.samples.words, large=True))
        return np.sqrt(np.concatenate([np.zeros(0), *blocks])) + _LEAST_MASS

    @cached_property
    def _leaves(self) -> sp.csr_array:
        n_leaves = self.assignment.topics.hierarchy.n_topics[-1]
        anchored = self.held @ membership_matrix(self.anchors.leaves, n_leaves).T
        if self.further is not None:
            anchored += self.further @ membership_matrix(self.assignment.topics.leaf_of_cluster, n_leaves).T
        return sp.csr_array(membership_matrix(self.assignment.leaves, n_leaves).T + anchored)

    @cached_property
    def _of_text(self) -> sp.csr_array:
        return membership_matrix(self.passages.rows, self.passages.n_texts)


def _ones(matrix: Any) -> sp.csr_array:
    ones = sp.csr_array(matrix).sign()
    ones.sort_indices()
    return ones
