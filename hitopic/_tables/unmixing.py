"""Topic shares from word proportions, which unlike a document's weights do not depend on its length.

Under a mixture `shares`, the expected proportions of any document are `shares @ words`.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce
from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse as sp

from hitopic._compute.arrays import divide
from hitopic._compute.sparse import membership_matrix, proportions, select, take_rows
from hitopic._model.curation import GONE
from hitopic._model.topics import FittedTopics

# EM ends when no share moves by more than this in a step.
_TOLERANCE, _MOST_STEPS = 1e-6, 1000
# Leaves with the same words cannot be told apart. This much on the unit diagonal splits them evenly.
_RIDGE = 1e-8
# This much of the corpus joins a group's mixture, so that no word has a probability of 0.
_CORPUS_SHARE = 1e-3
_BLOCK_ROWS = 2048


class Unmixer:
    """Reads rows of a document-term matrix as mixtures of a model's leaves, and sums those to a level.

    Dropped leaves take their words, but belong to no topic. The topics then have less than 1 in all.
    `known` marks the words that some leaf has. Each row must hold one.
    """

    def __init__(self, topics: FittedTopics, level: int) -> None:
        mass, leaves = topics.word_mass()
        sizes = mass.sum(axis=1)
        used = np.flatnonzero(sizes > 0)
        self._words, self._sizes = proportions(mass[used]), sizes[used] / sizes.sum()
        self._by_word = self._words.T.tocsr()
        self.known = self._by_word @ self._sizes > 0
        columns = np.where(leaves == GONE, GONE, topics.hierarchy.path_columns(leaves)[level])
        self._members = membership_matrix(columns[used], topics.hierarchy.n_topics[level]).toarray()

    def corpus_values(self, X: Any, rows: np.ndarray) -> np.ndarray:
        """Return rows x topics: noisy values, some below 0, whose expectations are the rows' shares."""
        return self._values(X, rows, self._sizes)

    def group_values(self, X: Any, rows: np.ndarray) -> np.ndarray:
        """Return such values for one group. Their mean is the mixture that suits its words best."""
        mixture = self._mixture(reduce(np.add, (block.sum(axis=0) for block in self._blocks(X, rows))))
        values = self._values(X, rows, mixture + _CORPUS_SHARE * (self._sizes - mixture))
        return values - values.mean(axis=0) + self._members @ mixture

    def _blocks(self, X: Any, rows: np.ndarray) -> Iterator[sp.csr_array]:
        for start in range(0, len(rows), _BLOCK_ROWS):
            block = take_rows(X, rows[start : start + _BLOCK_ROWS])
            yield proportions(select(block, self.known[block.indices]))

    def _mixture(self, totals: np.ndarray) -> np.ndarray:
        """Return the leaves' shares of the greatest likelihood for these totals of words, by EM."""
        held = np.flatnonzero(totals)
        by_word, observed, mixture = self._by_word[held], totals[held] / totals.sum(), self._sizes
        by_leaf = by_word.T
        for _ in range(_MOST_STEPS):
            before, mixture = mixture, mixture * (by_leaf @ (observed / (by_word @ mixture)))
            if np.abs(mixture - before).max() < _TOLERANCE:
                break
        return mixture

    def _values(self, X: Any, rows: np.ndarray, mixture: np.ndarray) -> np.ndarray:
        """Regress each row on the leaves, with each word weighted by 1 / its probability under `mixture`."""
        lifts = sp.diags_array(divide(self.known * 1.0, self._by_word @ mixture)) @ self._by_word
        gram = (self._words @ lifts).toarray()
        scale = 1 / np.sqrt(gram.diagonal())[:, None]
        unit = scale * gram * scale.T + _RIDGE * np.eye(len(gram))
        to_topics = scale * scipy.linalg.cho_solve(scipy.linalg.cho_factor(unit), scale * self._members.T)
        by_word = lifts @ to_topics
        return np.vstack([block @ by_word for block in self._blocks(X, rows)])
