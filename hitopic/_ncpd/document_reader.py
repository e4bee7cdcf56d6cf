"""Reads new documents, alone or pooled in slices, with a model that learned from documents."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import scipy.sparse as sp
import torch

from hitopic._clusters.samples import NO_LEAF, Samples, strongest
from hitopic._compute.arrays import divide
from hitopic._compute.fibres import read_tensor
from hitopic._compute.sparse import membership_matrix, row_blocks
from hitopic._model.assignment import Assignment, assign
from hitopic._model.topics import FittedTopics
from hitopic._ncpd.filing import Filer, with_largest
from hitopic._ncpd.losses import LOSSES
from hitopic._ncpd.new_data import Slices, weighted_documents
from hitopic._ncpd.state import State


class DocumentReader:
    """Reads documents in blocks; see `Reader`. `topics` are those of the model after any edits."""

    def __init__(self, state: State, topics: FittedTopics, samples: Samples, device: torch.device) -> None:
        self.state, self.topics, self.device = state, topics, device
        stored, is_dead = state.stored_clusters, state.levels[-1].mass == 0
        self._filer = Filer(stored, samples.words, samples.embeddings, device, is_dead) if stored else None

    def weights(self, rows: slice, block: sp.csr_array) -> list[np.ndarray]:
        state, documents = self.state, weighted_documents(self.state, block)
        words = documents.slice_words()
        if block.shape[1] > len(state.frequency):
            documents = read_tensor(words[:, : len(state.frequency)], min_samples=0)
        weights = LOSSES[state.loss].project(documents, state.live_profiles(-1), self.device)
        if self._filer:
            # The words that only an edit knows have no fitted topic, but they add to the document's mass.
            known, fitted = (
                words @ (self.topics.frequency > 0),
                documents.slice_words() @ (state.frequency > 0),
            )
            leaves = np.where(known > 0, self._filer.leaves(rows, block), NO_LEAF)
            weights = with_largest(weights * divide(known, fitted)[:, None], leaves, known)
        return state.hierarchy.sums(weights)

    def leaves(self, rows: slice, block: sp.csr_array) -> np.ndarray:
        return self._filer.leaves(rows, block) if self._filer else strongest(self.weights(rows, block)[-1])

    def summed(self, pooled: Slices) -> list[np.ndarray]:
        """Return slices x topics for every level, after the edits: the sums of the documents' weights."""
        sums = [np.zeros((pooled.n_slices, size)) for size in self.topics.hierarchy.n_topics]
        for rows, block in row_blocks(pooled.documents.words):
            for total, weights in zip(
                sums, self.topics.weights(self.weights(rows, block), block), strict=True
            ):
                np.add.at(total, pooled.slices[rows], weights)
        return sums

    def assign_slices(self, pooled: Slices, *, fit: bool) -> Assignment:
        """File each slice under its heaviest leaf. Its fit is the mean over its documents in the tree."""
        topics, sums = self.topics, self.summed(pooled)
        leaves, members = strongest(sums[-1]), membership_matrix(pooled.slices, pooled.n_slices)
        path = zip(sums, topics.hierarchy.path_columns(leaves), strict=True)
        weights = np.column_stack([level[np.arange(len(leaves)), columns] for level, columns in path])
        shares = divide(weights, np.column_stack([level.sum(axis=1) for level in sums]))
        n_known = (members @ pooled.documents.words).sign() @ (topics.frequency > 0)
        parts = np.where(leaves == NO_LEAF, NO_LEAF, (topics.leaf_of_part == leaves[:, None]).argmax(axis=1))
        result = Assignment(topics, leaves, parts, parts, n_known, weights, shares, np.zeros(0), n_known)
        if not (fit and topics.fit_scale):
            return result
        each = assign(topics, self, pooled.documents, fit=True)
        return replace(result, mean_fits=divide(members @ each.fit(), members @ each.in_tree))
