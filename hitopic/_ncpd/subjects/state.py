"""A fitted NeuralNCPD whose topics are clusters of documents."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
import torch

from hitopic._clusters.samples import NO_LEAF, Reader
from hitopic._clusters.scorer import Filer, with_largest
from hitopic._compute.arrays import divide
from hitopic._compute.fibres import Fibres, read_tensor
from hitopic._compute.weighting import tfidf
from hitopic._model.topics import FittedTopics
from hitopic._ncpd.losses import LOSSES
from hitopic._ncpd.state import State
from hitopic._ncpd.units import widened_idf
from hitopic.tree._rates import ModeMass


@dataclass(frozen=True)
class DocumentState(State, stored_as="ncpd from documents"):
    # The number of training documents in each fitted leaf.
    n_filed: np.ndarray
    # If those came as a tensor, the hashes of their words. An edit knows by them which of its documents are
    # counted already. They are sorted, so that they do not tell who wrote what.
    hashes: np.ndarray | None

    @property
    def learns_leaves(self) -> bool:
        return True

    def live_profiles(self, level: int, mode: int = 0) -> list[np.ndarray]:
        """Each document is projected on the words alone."""
        return super().live_profiles(level, mode)[-1:]

    def noise(self, level: int) -> None:
        """Errors and profiles that were summed over documents say nothing of how noisy one document is."""

    def mode_masses(self) -> dict[str, ModeMass]:
        return self.modes.masses(self.n_filed, self.levels[-1].profiles)

    def document_hashes(self) -> np.ndarray | None:
        return self.hashes

    def weighted(self, words: sp.csr_array) -> Fibres:
        """Weight documents as in training."""
        documents = read_tensor(words, min_samples=0)
        return documents if self.idf is None else tfidf(documents, widened_idf(self.idf, words.shape[1]))

    def reader(self, filer: Filer, shown: FittedTopics) -> Reader:
        return _Reader(self, filer, shown.frequency > 0)


class _Reader(NamedTuple):
    """The scorer files a document, and the loss divides its mass among the leaves; see `Reader`."""

    state: DocumentState
    filer: Filer
    is_known: np.ndarray

    def weights(self, rows: slice, block: sp.csr_array) -> list[np.ndarray]:
        state, words = self.state, self.state.weighted(block).slice_words()
        fitted = words[:, : len(state.frequency)]
        weights = LOSSES[state.loss].project(
            read_tensor(fitted, min_samples=0), state.live_profiles(-1), self.filer.device
        )
        # The words that only an edit knows have no fitted topic, but they add to the document's mass.
        known = words @ self.is_known
        weights = weights * divide(known, fitted @ (state.frequency > 0))[:, None]
        return state.hierarchy.sums(
            led_by(weights, np.where(known > 0, self.leaves(rows, block), NO_LEAF), known)
        )

    def leaves(self, rows: slice, block: sp.csr_array) -> np.ndarray:
        return self.filer.leaves(rows, block, self.state.levels[-1].mass == 0)


def led_by(weights: np.ndarray, leaves: np.ndarray, masses: np.ndarray) -> np.ndarray:
    """Make each document's leaf its largest weight. A row keeps its total or, if that is 0, gets its mass."""
    totals = weights.sum(axis=1)
    shares = with_largest(torch.tensor(weights), torch.tensor(leaves.clip(0)).long())
    return shares.numpy() * (np.where(totals > 0, totals, masses) * (leaves != NO_LEAF))[:, None]
