"""The one answer to "which topic is this document's?". Paths, tables, metrics and edits all read it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from hitopic._clusters.fit_scale import UnknownWords
from hitopic._clusters.rules import Filed
from hitopic._clusters.samples import NO_LEAF, Reader, Samples, strongest
from hitopic._clusters.scorer import Filer
from hitopic._compute.arrays import divide
from hitopic._model.topics import FittedTopics
from hitopic._validation import check_number


@dataclass(frozen=True)
class Assignment:
    """Where each row is filed. It holds a few numbers per row, however many topics there are.

    Attributes
    ----------
    topics : FittedTopics
    leaves : ndarray of int
        The row's leaf, or `NO_LEAF` if it has no known word or its topic was dropped.
    clusters, origins : ndarray of int
        The row's cluster, even if that was dropped, and the one that it had before any split.
    n_known : ndarray of int
        Its number of distinct words that the model knows.
    weights, shares : ndarray of shape (n_rows, n_levels)
        If asked for, the weight of each topic on its path, and that topic's share of the level's weight.
    matches, lengths : ndarray
        If asked for, how well its words match those of its leaf, and its number of distinct words.
    mean_fits : ndarray or None
        If asked for, and the rows are slices that pool documents, the mean fit of each one's documents.
    is_matched, is_pinned : ndarray of bool, or False
        Whether a query filed the row, and whether the user filed it by hand.
    """

    topics: FittedTopics
    leaves: np.ndarray
    clusters: np.ndarray
    origins: np.ndarray
    n_known: np.ndarray
    weights: np.ndarray
    shares: np.ndarray
    matches: np.ndarray
    lengths: np.ndarray
    mean_fits: np.ndarray | None = None
    is_matched: np.ndarray | bool = False
    is_pinned: np.ndarray | bool = False

    @property
    def in_tree(self) -> np.ndarray:
        return self.leaves != NO_LEAF

    def columns(self, level: int) -> np.ndarray:
        """Return each row's topic of a level, or `NO_LEAF`."""
        return np.where(self.in_tree, self.topics.hierarchy.path_columns(self.leaves)[level], NO_LEAF)

    def paths(self) -> np.ndarray:
        """Return rows x levels of ids. A row that is not in the tree has ""."""
        return np.where(self.in_tree[:, None], self.topics.hierarchy.path_ids(self.leaves), "")

    def fit(self, unknown: UnknownWords | None = None) -> np.ndarray:
        """Return each row's `score_samples`. Any `unknown` words of its text lower it."""
        if self.mean_fits is not None:
            return self.mean_fits
        assert self.topics.fit_scale is not None
        fit = self.topics.fit_scale.rank(self.matches, self.lengths, unknown)
        # A text that matches its topic's query fits that topic, whatever its other words.
        return np.where(self.is_matched & self.in_tree, 1.0, fit)

    def with_min_fit(self, min_fit: float | None, unknown: UnknownWords | None = None) -> Assignment:
        """Take the rows whose fit is below `min_fit` out of the tree."""
        if min_fit is None:
            return self
        if check_number("min_fit", min_fit) > 1:
            raise ValueError(f"min_fit must be a share from 0 to 1, such as 0.05; got {min_fit!r}.")
        if self.topics.fit_scale is None:
            raise ValueError(
                "min_fit needs score_samples, which this model lacks. APHTM has it, and so has NeuralNCPD "
                'with learn_from="documents". If such a model comes from an older hitopic, fit it again.'
            )
        return replace(self, leaves=np.where(self.fit(unknown) < min_fit, NO_LEAF, self.leaves))


class Reading(NamedTuple):
    """A model applied to some samples: `reader` gives their fitted topics, and `filer` serves the edits."""

    topics: FittedTopics
    samples: Samples
    reader: Reader
    filer: Filer

    def file(self, rows: slice, block: sp.csr_array, *, weights: bool) -> tuple[Filed, list[np.ndarray]]:
        """Return where some rows are filed and, if asked for, their weights at every level."""
        levels = self.reader.weights(rows, block) if weights else []
        found = strongest(levels[-1]) if weights else self.reader.leaves(rows, block)
        matched = None if self.samples.matched is None else self.samples.matched[rows]
        return self.topics.follow_edits(found, levels, block, lambda: self.filer.scores(rows, block), matched)

    def weights(self, rows: slice, block: sp.csr_array) -> list[np.ndarray]:
        return self.file(rows, block, weights=True)[1]

    def assign(self, *, weights: bool = False, fit: bool = False) -> Assignment:
        """File all rows, one block at a time. Their `weights` and `fit` take longer, so they are optional."""
        topics, n_rows, hierarchy = self.topics, self.samples.words.shape[0], self.topics.hierarchy
        leaves, clusters, origins, n_known, lengths = np.zeros((5, n_rows), dtype=np.int32)
        on_path, shares = np.zeros((2, n_rows if weights else 0, hierarchy.n_levels))
        matches, (is_matched, is_pinned) = np.zeros(n_rows if fit else 0), np.zeros((2, n_rows), dtype=bool)
        for rows, block in self.filer.blocks():
            lengths[rows] = np.diff(block.indptr)
            n_known[rows] = np.diff(
                np.append(0, np.cumsum(topics.frequency[block.indices] > 0))[block.indptr]
            )
            filed, levels = self.file(rows, block, weights=weights)
            is_matched[rows], is_pinned[rows] = filed.is_matched, filed.is_pinned
            has_subject = topics.leaves.has_subject(block, filed.origins) | filed.is_pinned
            is_filed = ((n_known[rows] > 0) & has_subject) | filed.is_matched
            if self.samples.classes is not None:
                is_taken = filed.is_held | (filed.origins >= topics.leaves.n_fitted)
                is_filed = (is_filed & is_taken) | (self.samples.classes[rows] >= 0)
            origins[rows], clusters[rows] = np.where(is_filed, [filed.origins, filed.clusters], NO_LEAF)
            leaves[rows] = np.append(topics.leaf_of_cluster, NO_LEAF)[clusters[rows]]
            path = hierarchy.path_columns(leaves[rows])
            for level, values in enumerate(levels):
                on_path[rows, level] = values[np.arange(len(values)), path[level]]
                shares[rows, level] = divide(on_path[rows, level], values.sum(axis=1))
            if fit and topics.fit_scale:
                matches[rows] = topics.matches(
                    block, np.where(leaves[rows] == NO_LEAF, NO_LEAF, clusters[rows])
                )
        by_row = leaves, clusters, origins, n_known, on_path, shares, matches, lengths
        return Assignment(topics, *by_row, None, is_matched, is_pinned)
