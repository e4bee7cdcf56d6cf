"""Turns a document's match with its best leaf into a rank among training documents of like length."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.sparse import row_blocks
from hitopic._leaves.counts import LeafWordCounts
from hitopic._leaves.matching import MATCHING, Matcher, Matching

# The training documents that are kept for comparison, and those that one document is compared with.
_MOST_DOCUMENTS, _N_PEERS = 4000, 300


@dataclass(frozen=True)
class FitScale:
    """The scores of some training documents, in order of their numbers of distinct words."""

    lengths: np.ndarray
    scores: np.ndarray
    n_peers: int
    matching: Matching

    @classmethod
    def measure(
        cls,
        presence: LeafWordCounts,
        X: sp.csr_array,
        leaves: np.ndarray,
        weights: np.ndarray,
        processes: ProcessGroup,
    ) -> FitScale:
        """Score rows that `presence` has counted, each as if it were new; see `LeafWordCounts.count`."""
        step = max(1, math.ceil(sum(processes.gather(len(leaves))) / _MOST_DOCUMENTS))
        X, leaves, weights = X[::step], leaves[::step], weights[::step]
        matcher = Matcher.of(presence, MATCHING)
        best = np.zeros(len(leaves))
        for rows, block in row_blocks(X):
            scores = matcher.scores(block)
            scores[np.arange(len(scores)), leaves[rows]] = matcher.own_scores(
                block, leaves[rows], weights[rows]
            )
            best[rows] = scores.max(axis=1)
        return cls._sorted(
            np.concatenate(processes.gather(np.diff(X.indptr))), np.concatenate(processes.gather(best))
        )

    @classmethod
    def _sorted(cls, lengths: np.ndarray, scores: np.ndarray) -> FitScale:
        order = np.argsort(lengths, kind="stable")
        return cls(lengths[order], scores[order], _N_PEERS, MATCHING)

    def plus(self, newer: FitScale) -> FitScale:
        """Add the documents of a later batch, and thin out the old ones if all are too many."""
        n_kept = max(0, 2 * _MOST_DOCUMENTS - len(newer.lengths))
        kept = np.linspace(0, len(self.lengths) - 1, min(n_kept, len(self.lengths))).astype(np.intp)
        return self._sorted(
            np.append(self.lengths[kept], newer.lengths), np.append(self.scores[kept], newer.scores)
        )

    def rank(self, scores: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Return the share of each document's peers that score lower; an equal score counts half."""
        shares = np.zeros(len(scores))
        for length in np.unique(lengths):
            first, last = np.searchsorted(self.lengths, [length, length + 1])
            start = np.clip((first + last - self.n_peers) // 2, 0, max(0, len(self.lengths) - self.n_peers))
            peers = np.sort(self.scores[min(first, start) : max(last, start + self.n_peers)])
            own = lengths == length
            shares[own] = sum(np.searchsorted(peers, scores[own], side) for side in ("left", "right")) / (
                2 * len(peers)
            )
        # A document that shares no word with any leaf fits nothing, however poor its peers are.
        return np.where(scores > 0, shares, 0.0)
