"""The topics of an edited model, worked out from its fitted state and its `Curation`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from hitopic._compute.arrays import distributions
from hitopic._compute.sparse import membership_matrix
from hitopic._keywords import distinct_words, profile_logits
from hitopic._leaves.matching import Matcher, Matching
from hitopic._model.curation import GONE, Curation
from hitopic._model.parts import Parts, widened
from hitopic._model.topics import FittedTopics

# Added to each size, so that a topic made only of empty ones is their plain mean.
_LEAST_SIZE = 1e-30
# Mixed topics are ranked from their word distributions alone, where rare words need more holding back.
_MIXED_BREADTH = (1.0, 0.7)


@dataclass(frozen=True)
class CuratedTopics(FittedTopics):
    """It is never stored. A topic made of several fitted ones is their mean, weighted by size."""

    fitted: FittedTopics
    curation: Curation
    parts: Parts

    @classmethod
    def of(cls, fitted: FittedTopics, curation: Curation) -> CuratedTopics:
        rows = [level[None] for level in fitted.hierarchy.sizes]
        sizes = curation.weights(
            rows, [addition.mean_gate for addition in curation.additions], as_shares=True
        )
        hierarchy = replace(curation.hierarchy, sizes=[level[0] for level in sizes])
        parts, presence = Parts(fitted, curation.additions, len(curation.new_words)), fitted.presence
        if presence is not None and not curation.only_renames:
            leaves = membership_matrix(curation.leaf_of_part, hierarchy.n_topics[-1])
            presence = presence.with_table(leaves @ parts.holding, leaves @ parts.n_documents)
        vocabulary = fitted.vocabulary and fitted.vocabulary + curation.new_words
        return cls(
            hierarchy,
            vocabulary,
            fitted.ranking,
            presence,
            fitted,
            replace(curation, hierarchy=hierarchy),
            parts,
        )

    @property
    def frequency(self) -> np.ndarray:
        return self.parts.frequency

    def document_frequency(self) -> np.ndarray:
        fitted = self.fitted.document_frequency()
        return np.append(fitted, self.parts.corpus()[0][len(fitted) :])

    def corpus_shares(self) -> np.ndarray:
        holding, n_documents = self.parts.corpus()
        return holding / n_documents

    def word_mass(self) -> tuple[sp.csr_array, np.ndarray]:
        """Return a row for each part, so that a merge adds shares up. A part that was split has no mass."""
        fitted = self.fitted.word_mass()[0]
        n_documents = self.fitted.estimated_presence().n_documents.sum()
        blocks = [
            fitted * (n_documents / fitted.sum()),
            *(a.presence.mass() for a in self.curation.additions),
        ]
        mass = sp.vstack([widened(block, self.parts.n_words) for block in blocks], format="csr")
        return sp.csr_array(sp.diags_array(1.0 - self.curation.was_split) @ mass), self.curation.leaf_of_part

    def weights(self, fitted: Sequence[np.ndarray], X: Any, *, as_shares: bool) -> list[np.ndarray]:
        """Return the visible weights of the rows `X` at every level, from those of the fitted levels."""
        gates = self.parts.gates(X) if self.curation.additions else []
        return self.curation.weights(fitted, gates, as_shares=as_shares)

    def members(self, level: int) -> tuple[int, sp.csr_array]:
        """Return the fitted level that a visible one is made of, and visible topics x its topics or parts."""
        columns = self.curation.sources[level]
        if columns is not None and level < self.hierarchy.n_levels - 1:
            return level, membership_matrix(columns, self.hierarchy.n_topics[level])
        leaves = membership_matrix(self.curation.leaf_of_part, self.hierarchy.n_topics[-1])
        return self._leaf_level, self.hierarchy.members(level) @ leaves

    def mixing(self, level: int) -> tuple[int, np.ndarray]:
        """Return `members` with each one's share of its visible topic."""
        return self._mixings[level]

    def components(self, level: int) -> np.ndarray:
        source, shares = self.mixing(level)
        rows = (
            self.parts.components()
            if source == self._leaf_level
            else self.parts.widen(self.fitted.components(source))
        )
        return sp.csr_array(shares) @ rows

    def distinct_words(self, n_words: int) -> list[np.ndarray]:
        """A topic that no edit has changed keeps its words."""
        kept = self.fitted.distinct_words(n_words)
        if self.curation.only_renames:
            return kept
        levels = range(self.hierarchy.n_levels)
        logits = [
            profile_logits(self.components(level), self.frequency, self.ranking.smoothing) for level in levels
        ]
        words = distinct_words(logits, self.frequency, n_words, replace(self.ranking, breadth=_MIXED_BREADTH))
        for level in levels:
            for index, (fitted_level, column) in self._originals(level).items():
                own = kept[fitted_level][column].tolist()
                words[level][index] = list(dict.fromkeys(own + words[level][index].tolist()))[
                    : words[level].shape[1]
                ]
        return words

    def anchor_columns(self, level: int, index: int) -> Sequence[int]:
        """Return those of the largest member. An added part's are its most typical words."""
        source, shares = self.mixing(level)
        largest = int(shares[index].argmax())
        if largest < self.fitted.hierarchy.n_topics[source]:
            return self.fitted.anchor_columns(source, largest)
        counts, in_corpus = self.parts.holding[[largest]].toarray()[0], self._in_corpus
        # As in Eq. 12: p(word | topic) x p(topic | word)^2.
        scores = counts * (counts / np.maximum(in_corpus, counts).clip(1)) ** 2
        return np.argsort(-scores, kind="stable")[: len(self.fitted.anchor_columns(source, 0))].tolist()

    def seed_columns(self) -> list[np.ndarray]:
        seeds = []
        for level in range(self.hierarchy.n_levels):
            source, members = self.members(level)
            words, topics = self.fitted.seed_columns()[source]
            visible, pin = members[:, topics].nonzero()
            seeds.append(np.array([words[pin], visible], dtype=np.intp))
        return seeds

    def profiles(self, level: int, index: int) -> dict[str, dict]:
        source, shares = self.mixing(level)
        mixed: dict[str, dict] = {}
        for member in np.flatnonzero(shares[index, : self.fitted.hierarchy.n_topics[source]]).tolist():
            for mode, profile in self.fitted.profiles(source, member).items():
                total = mixed.setdefault(mode, dict.fromkeys(profile, 0.0))
                for label, weight in profile.items():
                    total[label] += float(shares[index, member]) * weight
        return mixed

    def _new_matcher(self, settings: Matching) -> Matcher:
        """Merged leaves are matched part by part, so that a merge changes no score."""
        shown = np.flatnonzero(self.curation.leaf_of_part != GONE)
        return Matcher(self.parts.counts(shown, self.parts.n_words), self.parts.corpus(), settings)

    @property
    def _leaf_level(self) -> int:
        return self.fitted.hierarchy.n_levels - 1

    @cached_property
    def _in_corpus(self) -> np.ndarray:
        return self.parts.corpus().holding

    @cached_property
    def _mixings(self) -> list[tuple[int, np.ndarray]]:
        gates = [addition.mean_gate for addition in self.curation.additions]
        *coarse, leaves = self.fitted.hierarchy.sizes
        sizes = [*coarse, self.curation.parts(leaves[None], gates)[0]]
        levels = map(self.members, range(self.hierarchy.n_levels))
        return [
            (source, distributions(members.toarray() * (sizes[source] + _LEAST_SIZE)))
            for source, members in levels
        ]

    def _originals(self, level: int) -> dict[int, tuple[int, int]]:
        """Return the fitted level and column of each visible topic that still is one fitted topic."""
        source, members = self.members(level)
        fitted_level = level - self.hierarchy.n_levels + self.fitted.hierarchy.n_levels
        if fitted_level < 0:
            return {}
        is_own_level = source == fitted_level
        fitted = (
            sp.eye_array(self.fitted.hierarchy.n_topics[source])
            if is_own_level
            else self.fitted.hierarchy.members(fitted_level)
        )
        columns = {tuple(row): column for column, row in enumerate(fitted.tolil().rows)}
        found = (columns.get(tuple(row), GONE) for row in members.tolil().rows)
        return {index: (fitted_level, column) for index, column in enumerate(found) if column != GONE}
