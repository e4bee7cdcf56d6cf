"""How typical a document is of a leaf, for fit scores. It files nothing: that is the `Scorer`'s job.

The scorer only has to rank the leaves. This measure compares a leaf with the corpus, and so tells better
whether a document belongs to the tree at all.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from hitopic._clusters.counts import Counts
from hitopic._compute.arrays import divide
from hitopic._compute.sparse import row_blocks, row_of_each, with_values
from hitopic._compute.weighting import idf


@dataclass(frozen=True)
class Matching:
    """The settings of a `Matcher`, which a model stores."""

    # The share of the corpus that is mixed into a leaf, so that one foreign word does not rule it out.
    smoothing: float
    # Added to a cosine before its logarithm is taken.
    least_cosine: float


MATCHING = Matching(smoothing=0.1, least_cosine=0.01)


class Matcher:
    """Scores documents against leaves, by the sum of two terms.

    The first is the mean log lift of a document's words, and is lowered by words of other themes. The second
    is the log of its cosine with the leaf's typical words, and is lowered by words that belong to no theme.
    Both are 0 if the document has no word in common with the leaf.
    """

    def __init__(self, leaves: Counts, corpus: Counts, settings: Matching) -> None:
        n_holding = leaves.document_frequency.sorted_indices()
        self._leaves, self._corpus, self._settings = Counts(n_holding, leaves.n_documents), corpus, settings
        self._totals, self._corpus_total = n_holding.sum(axis=1), corpus.document_frequency.sum()
        rows, in_corpus = row_of_each(n_holding), corpus.document_frequency[n_holding.indices]
        typical = self._typicality(n_holding.data, leaves.n_documents[rows], in_corpus)
        self._lengths = np.sqrt(np.bincount(rows, typical**2, n_holding.shape[0]))
        self._units = with_values(n_holding, divide(typical, self._lengths[rows])).T.tocsr()
        self._lifts = with_values(
            n_holding, self._log_lift(n_holding.data, self._totals[rows], in_corpus)
        ).T.tocsr()

    def best(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's score with its best leaf, and its number of distinct words."""
        scores, lengths = np.zeros(X.shape[0]), np.zeros(X.shape[0], dtype=np.intp)
        for rows, block in row_blocks(X):
            scores[rows], lengths[rows] = self.scores(block).max(axis=1), np.diff(block.indptr)
        return scores, lengths

    def scores(self, block: sp.csr_array) -> np.ndarray:
        """Return the scores, as documents x leaves."""
        holds, n_words = block.sign(), np.diff(block.indptr)[:, None]
        return self._combine((holds @ self._lifts).toarray(), (holds @ self._units).toarray(), n_words)

    def scores_with(self, block: sp.csr_array, leaves: np.ndarray) -> np.ndarray:
        """Return each document's score with one leaf, in a time that does not grow with the leaves."""
        rows, sums = row_of_each(block), []
        for table in (self._lifts, self._units):
            entries = table[block.indices, leaves[rows]] if block.nnz else np.zeros(0)
            sums.append(
                with_values(block, block.sign().data * entries) @ np.ones(block.shape[1], table.dtype)
            )
        return self._combine(sums[0], sums[1], np.diff(block.indptr))

    def own_scores(self, block: sp.csr_array, leaves: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Score each document against its own leaf, as if it had not been counted `weights` times there."""
        rows, n_words, own = row_of_each(block), np.diff(block.indptr), weights[row_of_each(block)]
        counted, in_corpus = (
            self._leaves.document_frequency[leaves[rows], block.indices],
            self._corpus.document_frequency[block.indices],
        )
        # If only this document holds a word, what is left of its count is just the tie-break.
        others = np.where(counted > 1.5 * own, counted - own, 0)
        # It also leaves the corpus's totals. That matters where one leaf holds nearly all documents.
        n_left = (weights * n_words)[rows]
        lifts = self._log_lift(others, self._totals[leaves[rows]] - n_left, in_corpus - own, n_left)
        n_documents = self._leaves.n_documents[leaves[rows]]
        before = self._typicality(counted, n_documents, in_corpus)
        after = self._typicality(others, n_documents - own, in_corpus - own, own)
        squares = self._lengths[leaves] ** 2 + np.bincount(rows, after**2 - before**2, len(leaves))
        products = divide(np.bincount(rows, after, len(leaves)), np.sqrt(squares.clip(0)))
        return self._combine(np.bincount(rows, lifts, len(leaves)), products, n_words)

    def _log_lift(
        self, counts: np.ndarray, totals: np.ndarray, in_corpus: np.ndarray, n_left: Any = 0
    ) -> np.ndarray:
        """Return the log of the smoothed lift, minus that of a word that the leaf lacks."""
        lift = divide(counts, totals) * divide(self._corpus_total - n_left, in_corpus)
        return np.log1p(lift * (1 / self._settings.smoothing - 1))

    def _typicality(
        self, counts: np.ndarray, n_documents: np.ndarray, in_corpus: np.ndarray, n_left: Any = 0
    ) -> np.ndarray:
        """Return p log(p / q) x IDF, or 0 for a word that is rarer in the leaf than in the corpus."""
        p, q = divide(counts, n_documents), in_corpus.clip(1) / (self._corpus.n_documents - n_left + 1)
        return p * np.log((p / q).clip(1)) * idf(in_corpus.clip(1) - 1, self._corpus.n_documents).clip(0)

    def _combine(self, lifts: np.ndarray, products: np.ndarray, n_words: np.ndarray) -> np.ndarray:
        cosines = divide(products, np.sqrt(n_words))
        return divide(lifts, n_words) + np.log1p(cosines / self._settings.least_cosine)
