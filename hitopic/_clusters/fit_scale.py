"""Turns a document's match with its leaf into a rank among training documents of similar length."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.stats import nbinom

from hitopic._clusters.counts import Counts, LeafWordCounts
from hitopic._clusters.matching import MATCHING, Matcher, Matching
from hitopic._compute.arrays import divide
from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.sparse import row_blocks

# A model keeps the scores of this many training documents, and compares a document with this many of them.
_MOST_DOCUMENTS, _N_PEERS = 4000, 300
# This value is chosen so that about 5% of new texts have a fit below 0.05; see `FitScale.measure`.
_TOWARD_BEST = 0.25
# Texts of one kind differ in their rate of unknown words. This is the shape of that rate's gamma
# distribution, whose standard deviation is then about 30% of its mean.
_UNKNOWN_SHAPE = 12
# A text's score is multiplied by the share of its words that are known, to this power.
_KNOWN_POWER = 4
# A text's fit is at most this multiple of the rank that its known words alone have.
_MOST_GAIN = 2
# A lenient rank raises scores by this factor. If the training documents are copies of each other, a new copy
# would otherwise score just below all of them.
_LEEWAY = 1.1


class UnknownWords(NamedTuple):
    """Each text's numbers of distinct unknown and known words, and their usual ratio in a training text."""

    n_unknown: np.ndarray
    n_known: np.ndarray
    usual_ratio: float

    def like_training(self, n_known: np.ndarray) -> UnknownWords:
        """Draw usual numbers of unknown words for training texts of these lengths, with a fixed seed."""
        n_unknown = np.random.RandomState(0).negative_binomial(*self._distribution(n_known))
        return self._replace(n_unknown=n_unknown, n_known=n_known)

    def discount(self, scores: np.ndarray) -> np.ndarray:
        """Lower each text's score by its share of unknown words."""
        return scores * divide(self.n_known, self.n_known + self.n_unknown) ** _KNOWN_POWER

    def rank(self) -> np.ndarray:
        """Return the share of similarly long training texts with more unknown words; a tie counts half."""
        usual = nbinom(*self._distribution(self.n_known))
        return np.where(self.n_known > 0, usual.sf(self.n_unknown) + usual.pmf(self.n_unknown) / 2, 0.0)

    def _distribution(self, n_known: np.ndarray) -> tuple[int, np.ndarray]:
        """Return the negative binomial parameters of the unknown words in a set of texts."""
        # The numbers of known words are shrunk toward their mean, because they also vary by chance.
        mean = n_known.mean()
        lengths = n_known + (mean - n_known) * min(1, mean / max(n_known.var(), 1e-9))
        return _UNKNOWN_SHAPE, _UNKNOWN_SHAPE / (_UNKNOWN_SHAPE + self.usual_ratio * lengths)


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
        leaf_counts: LeafWordCounts,
        corpus: Counts,
        X: sp.csr_array,
        leaves: np.ndarray,
        processes: ProcessGroup,
    ) -> FitScale:
        """Score rows that `leaf_counts` has counted in `leaves`, each as if it were new."""
        step = max(1, math.ceil(sum(processes.gather(len(leaves))) / _MOST_DOCUMENTS))
        X, leaves = X[::step], leaves[::step]
        matcher = Matcher(Counts(leaf_counts.table(), leaf_counts.n_documents), corpus, MATCHING)
        found = np.zeros(len(leaves))
        for rows, block in row_blocks(X):
            scores, at = matcher.scores(block), (np.arange(block.shape[0]), leaves[rows])
            scores[at] = matcher.own_scores(block, leaves[rows], np.ones(block.shape[0]))
            # Some documents match their leaf only because their own words were counted in it. If they were
            # new, they would be assigned to another leaf, though not always the best-matching one. So each
            # score is moved a little toward the best score.
            found[rows] = scores[at] + _TOWARD_BEST * (scores.max(axis=1) - scores[at])
        lengths, found = (
            np.concatenate(processes.gather(values)) for values in (np.diff(X.indptr).astype(np.int32), found)
        )
        return cls(lengths, found, _N_PEERS, MATCHING)._sorted(lengths, found)

    def _sorted(self, lengths: np.ndarray, scores: np.ndarray) -> FitScale:
        order = np.argsort(lengths, kind="stable")
        return replace(self, lengths=lengths[order], scores=scores[order])

    def plus(self, newer: FitScale) -> FitScale:
        """Add the documents of a later batch, and thin out the old ones if there are too many."""
        n_kept = max(0, 2 * _MOST_DOCUMENTS - len(newer.lengths))
        kept = np.linspace(0, len(self.lengths) - 1, min(n_kept, len(self.lengths))).astype(np.intp)
        return self._sorted(
            np.append(self.lengths[kept], newer.lengths), np.append(self.scores[kept], newer.scores)
        )

    def lenient_rank(
        self, scores: np.ndarray, lengths: np.ndarray, unknown: UnknownWords | None = None
    ) -> np.ndarray:
        """Return a rank that is low only on good evidence, for deciding whether to warn."""
        # A row that is shorter than every training document has a low rank whatever it says.
        if_short = unknown.rank() if unknown else 1.0
        return np.where(lengths < self.lengths[0], if_short, self.rank(_LEEWAY * scores, lengths, unknown))

    def rank(
        self, scores: np.ndarray, lengths: np.ndarray, unknown: UnknownWords | None = None
    ) -> np.ndarray:
        """Return the share of each document's peers that score lower; an equal score counts half.

        `unknown` words lower the scores. Those of the peers are lowered too, by a usual number.
        """
        if unknown:
            peers_of_texts = replace(self, scores=unknown.like_training(self.lengths).discount(self.scores))
            ranks = peers_of_texts.rank(unknown.discount(scores), lengths)
            # A text with few unknown words must still score low if its known words match no leaf.
            return np.minimum(ranks, _MOST_GAIN * self.rank(scores, lengths))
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
