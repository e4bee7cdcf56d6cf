"""The topics of an edited model, worked out from its fitted state and its `Curation`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from hitopic._clusters.counts import LeafWordCounts
from hitopic._clusters.rules import Filed, Split
from hitopic._compute.arrays import distributions
from hitopic._compute.sparse import membership_matrix
from hitopic._keywords import Keywords, distinct_words, profile_logits
from hitopic._model.curation import GONE, ByLabel, Curation
from hitopic._model.cutoffs import Cutoffs
from hitopic._model.topics import FittedTopics
from hitopic.tree._rates import ModeMass

# Added to each size, so that a topic made only of empty ones is their plain mean.
_LEAST_SIZE = 1e-30
# Merged topics are ranked from their word distributions alone, so rare words need a larger penalty.
_MIXED_BREADTH = (1.0, 0.7)


@dataclass(frozen=True)
class CuratedTopics(FittedTopics):
    """The topics after edits, which are never stored. Merged topics are averaged by size."""

    fitted: FittedTopics
    curation: Curation

    @classmethod
    def of(cls, fitted: FittedTopics, curation: Curation) -> Self:
        vocabulary = fitted.vocabulary and fitted.vocabulary + curation.new_words
        shared = vocabulary, fitted.ranking, fitted.leaves, fitted.fit_scale, fitted.boilerplate, fitted
        topics = cls(curation.hierarchy, *shared, curation)
        if anchored := fitted.leaves.anchored:
            hierarchy = anchored.sized(curation.hierarchy, curation.leaf_of_cluster)
        elif census := fitted.leaves.census:
            hierarchy = curation.hierarchy.with_counts(topics._leaf_members @ census.n_filed)
        else:
            rows = [level[None] for level in fitted.hierarchy.sizes]
            sizes = curation.weights(rows, topics.divide(rows[-1]), as_shares=True)
            hierarchy = replace(curation.hierarchy, sizes=[level[0] for level in sizes])
        return cls(hierarchy, *shared, replace(curation, hierarchy=hierarchy))

    @cached_property
    def leaf_counts(self) -> LeafWordCounts:
        counts = self.leaves.counts
        if self.curation.only_renames:
            return counts
        return counts.with_table(self._leaf_members @ counts.table(), self._leaf_members @ counts.n_documents)

    @cached_property
    def frequency(self) -> np.ndarray:
        """A word that an edit taught has its share of the corpus's distinct words."""
        in_corpus, fitted = self.leaves.in_corpus, self._first_frequency()
        frequency = np.pad(fitted, (0, len(in_corpus) - len(fitted)))
        added = in_corpus.clip(1) * (self.leaves.space.is_added & (frequency == 0)) / in_corpus.sum()
        return (frequency + added) / (1 + added.sum())

    @property
    def leaf_of_cluster(self) -> np.ndarray:
        return self.curation.leaf_of_cluster

    @property
    def default_words(self) -> str:
        return self.fitted.default_words

    @cached_property
    def by_label(self) -> ByLabel:
        return self.curation.by_label or ByLabel(self.fitted.mode_masses(), np.zeros(0, np.uint32), [])

    def document_frequency(self) -> np.ndarray:
        fitted = self.fitted.document_frequency()
        return np.append(fitted, self.leaves.in_corpus[len(fitted) :])

    def cutoffs(self, vectorizer: Any) -> Cutoffs | None:
        return self.fitted.cutoffs(vectorizer)

    def follow_edits(
        self, found: np.ndarray, levels: list[np.ndarray], block: Any, score: Any, matched: Any = None
    ) -> tuple[Filed, list[np.ndarray]]:
        if self.curation.only_renames:
            return Filed.at(found), levels
        filed = replace(self._start(found, levels[-1] if levels else None, block), matched=matched)
        filed = self.leaves.follow_edits(filed, block, score)
        if filed.weights is not None:
            levels = self.curation.weights(levels, filed.weights, as_shares=self.fitted.weights_are_shares)
        return filed, levels

    def divide(self, masses: np.ndarray) -> np.ndarray:
        """Return any x clusters from any x fitted leaves, divided as the training data are."""
        return self.leaves.divide(masses)

    def members(self, level: int) -> tuple[int, sp.csr_array]:
        """Return the fitted level behind a visible one, and the matrix of visible topics x their members."""
        columns = self.curation.sources[level]
        if columns is not None and level < self.hierarchy.n_levels - 1:
            return level, membership_matrix(columns, self.hierarchy.n_topics[level])
        return self._leaf_level, self.cluster_members(level)

    def mixing(self, level: int) -> tuple[int, np.ndarray]:
        """Return the result of `members`, with each member's share of its visible topic in place of a 1."""
        return self._mixings[level]

    def components(self, level: int) -> np.ndarray:
        """An added cluster's word distribution is its counts, smoothed with the mean fitted leaf."""
        source, shares = self.mixing(level)
        rows = self.fitted.components(source)
        if n_new := self.leaves.counts.n_words - rows.shape[1]:
            # In a fitted topic, a new word is as improbable as the rarest.
            rows = distributions(np.pad(rows, ((0, 0), (0, n_new)), mode="minimum"))
        added = len(rows) + np.flatnonzero(shares[:, len(rows) :].any(axis=0))
        counts = distributions(self.cluster_counts.document_frequency[added].toarray())
        smoothed = counts + self.curation.smoothing * (rows.mean(axis=0) - counts)
        return sp.csr_array(shares[:, : len(rows)]) @ rows + shares[:, added] @ smoothed

    def weighted_keywords(self, n_words: int, words: str, avoided: tuple[int, ...] = ()) -> list[Keywords]:
        """A topic with too few words is filled up with any columns, but never with that of a query."""
        levels, hidden = super().weighted_keywords(n_words, words, avoided), list(self.leaves.queries)
        if not any(np.isin(level.columns, hidden).any() for level in levels):
            return levels
        n_kept = min(n_words, self.leaves.counts.n_words - len(hidden))
        longer = super().weighted_keywords(n_words + len(hidden), words, avoided)
        return [level.without(hidden, n_kept) for level in longer]

    def distinct_words(self, n_words: int) -> list[Keywords]:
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
                for ours, own in zip(words[level], kept[fitted_level], strict=True):
                    ours[index, : own.shape[1]] = own[column]
        return words

    def anchor_columns(self, level: int, index: int) -> Sequence[int]:
        """Return the anchors of the largest member. Those of an added cluster are its most typical words."""
        source, shares = self.mixing(level)
        largest = int(shares[index].argmax())
        if largest < self.fitted.hierarchy.n_topics[source]:
            return self.fitted.anchor_columns(source, largest)
        counts, in_corpus = (
            self.cluster_counts.document_frequency[[largest]].toarray()[0],
            self.leaves.in_corpus,
        )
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
        if self.fitted.learns_leaves:
            return {mode: rows[index] for mode, rows in self._filed_profiles[level].items()}
        source, shares = self.mixing(level)
        mixed: dict[str, dict] = {}
        for member in np.flatnonzero(shares[index, : self.fitted.hierarchy.n_topics[source]]).tolist():
            for mode, profile in self.fitted.profiles(source, member).items():
                total = mixed.setdefault(mode, dict.fromkeys(profile, 0.0))
                for label, weight in profile.items():
                    total[label] += float(shares[index, member]) * weight
        return mixed

    def mode_masses(self) -> dict[str, ModeMass]:
        return self.by_label.tables

    def _first_frequency(self) -> np.ndarray:
        return self.fitted.frequency

    def _start(self, found: np.ndarray, weights: np.ndarray | None, block: Any) -> Filed:
        """Return some rows as they enter the rules of `Leaves`."""
        return Filed.at(found, weights)

    @property
    def _leaf_level(self) -> int:
        return self.fitted.hierarchy.n_levels - 1

    @cached_property
    def _leaf_members(self) -> sp.csr_array:
        return membership_matrix(self.leaf_of_cluster, self.hierarchy.n_topics[-1])

    @cached_property
    def _filed_profiles(self) -> list[dict[str, list[dict]]]:
        """For each level and mode, the share of each topic's documents by label. It is empty if unknown."""
        levels: list[dict[str, list[dict]]] = [{} for _ in range(self.hierarchy.n_levels)]
        for level, profiles in enumerate(levels):
            members = self.cluster_members(level)
            for mode, table in self.mode_masses().items():
                mass = members @ table.mass
                is_unknown = ~mass.any(axis=1) & (members[:, self.leaves.n_fitted :].sum(axis=1) > 0)
                for family in self.by_label.families:
                    is_unknown |= members[:, family].sum(axis=1) % len(family) > 0
                rows = zip(distributions(mass).tolist(), is_unknown, strict=True)
                profiles[mode] = [
                    {} if unknown else dict(zip(table.labels, row, strict=True)) for row, unknown in rows
                ]
        return levels

    @cached_property
    def _mixings(self) -> list[tuple[int, np.ndarray]]:
        *coarse, leaves = self.fitted.masses()
        masses = [*coarse, self.divide(leaves[None])[0]]
        held = map(self._held, range(self.hierarchy.n_levels))
        return [(source, distributions(members * (masses[source] + _LEAST_SIZE))) for source, members in held]

    def _held(self, level: int) -> tuple[int, np.ndarray]:
        """Return `members`, but undo a split that lies within one topic, which so keeps its words."""
        source, members = self.members(level)
        held = members.toarray()
        for rule in self._splits()[::-1] if source == self._leaf_level else ():
            for topic in np.flatnonzero(held[:, rule.clusters].all(axis=1)):
                held[topic, rule.clusters], held[topic, rule.rivals] = 0, 1
        return source, held

    def _splits(self) -> list[Split]:
        return [rule for rule in self.leaves.rules if isinstance(rule, Split)]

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
