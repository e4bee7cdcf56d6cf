"""Files documents in the clusters of a model that learned from documents."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch

from hitopic._clusters.reading.embeddings import unit_embeddings
from hitopic._clusters.samples import NO_LEAF
from hitopic._clusters.scorer import LEAD, Clusters, Filing
from hitopic._clusters.tensors import ClusterTensors, few_columns
from hitopic._compute.arrays import divide
from hitopic._compute.sparse import Rows, narrow, proportions


@dataclass(frozen=True)
class StoredClusters:
    """One cluster per leaf. `parents` is the finder's tree, which filing follows under either linkage."""

    tensors: ClusterTensors[np.ndarray]
    filing: Filing
    parents: list[np.ndarray]


class Filer:
    """Finds the leaves of the rows of `X`, block by block. No row goes to a leaf that `is_dead`."""

    def __init__(
        self,
        stored: StoredClusters,
        X: Any,
        embeddings: np.ndarray | None,
        device: torch.device,
        is_dead: np.ndarray | None = None,
    ) -> None:
        tensors, self.n_words = stored.tensors, len(stored.tensors.word_weights)
        self.embeddings, self.device, self.is_dead = embeddings, device, is_dead
        # For a few rows, only the words that they hold are copied to the device.
        self.columns = few_columns(X, self.n_words)
        if self.columns is not None:
            tensors = tensors.map_words(lambda array: array[self.columns])
        parents = [torch.tensor(above, device=device) for above in stored.parents]
        self.clusters = Clusters(tensors.on_device(device, torch.float64), stored.filing, parents)

    def leaves(self, rows: slice, block: sp.csr_array) -> np.ndarray:
        block = block[:, : self.n_words] if block.shape[1] > self.n_words else block
        block = block if self.columns is None else narrow(block, self.columns)
        documents, vectors = Rows(proportions(block), self.device, torch.float64), None
        if self.embeddings is not None:
            vectors = unit_embeddings(self.embeddings[rows], self.device, torch.float64)
        logits = self.clusters.logits(documents, vectors).cpu().numpy()
        if self.is_dead is not None:
            logits[:, self.is_dead] = -np.inf
        return logits.argmax(axis=1)


def with_largest(weights: np.ndarray, leaves: np.ndarray, masses: np.ndarray) -> np.ndarray:
    """Raise the weight of each document's leaf, where that is needed to make it the largest.

    A row keeps its total. If that is 0, the leaf gets the document's entry in `masses`.
    """
    rows, raised, totals = np.flatnonzero(leaves != NO_LEAF), weights.copy(), weights.sum(axis=1)
    own = rows, leaves[rows]
    raised[own] = 0
    raised[own] = np.where(totals[rows] > 0, np.maximum(weights[own], LEAD * raised.max(axis=1)[rows]), 1)
    return divide(raised, raised.sum(axis=1, keepdims=True)) * np.where(totals > 0, totals, masses)[:, None]
