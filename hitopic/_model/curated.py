"""The topics of an edited model, worked out from its fitted state and its `Curation`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse as sp

from hitopic._clusters.matching import Matcher, Matching
from hitopic._compute.arrays import distributions
from hitopic._compute.sparse import membership_matrix
from hitopic._keywords import Keywords, distinct_words, profile_logits
from hitopic._model.by_label import after_additions, lack_labels
from hitopic._model.curation import GONE, Curation
from hitopic._model.parts import Parts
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
    parts: Parts

    @classmethod
    def of(cls, fitted: FittedTopics, curation: Curation) -> CuratedTopics:
        census = fitted.census and curation.census(fitted.census)
        leaves = membership_matrix(curation.leaf_of_part, curation.hierarchy.n_topics[-1])
        if census:
            hierarchy = curation.hierarchy.with_counts(leaves @ census.n_filed)
        else:
            rows = [level[None] for level in fitted.hierarchy.sizes]
            sizes = curation.weights(rows, [each.mean_gate for each in curation.additions], as_shares=True)
            hierarchy = replace(curation.hierarchy, sizes=[level[0] for level in sizes])
        parts, leaf_counts = Parts(fitted, curation.additions, len(curation.new_words)), fitted.leaf_counts
        if not curation.only_renames:
            leaf_counts = leaf_counts.with_table(*(leaves @ counts for counts in parts.filed))
        vocabulary = fitted.vocabulary and fitted.vocabulary + curation.new_words
        curation = replace(curation, hierarchy=hierarchy)
        return cls(
            hierarchy,
            vocabulary,
            fitted.ranking,
            leaf_counts,
            census,
            fitted.fit_scale,
            fitted.boilerplate,
            fitted,
            curation,
            parts,
        )

    @property
    def frequency(self) -> np.ndarray:
        return self.parts.frequency

    def document_frequency(self) -> np.ndarray:
        fitted = self.fitted.document_frequency()
        return np.append(fitted, self.parts.corpus()[0][len(fitted) :])

    def corpus_shares(self) -> np.ndarray:
        n_holding, n_documents = self.parts.corpus()
        return n_holding / n_documents

    @property
    def leaf_of_part(self) -> np.ndarray:
        return self.curation.leaf_of_part

    def file(self, leaves: np.ndarray, block: sp.csr_array) -> tuple[np.ndarray, np.ndarray]:
        stages, origins = self.curation.file(leaves, self.parts.gates(block)), leaves
        for addition, (before, after) in zip(self.curation.additions, pairwise(stages), strict=True):
            origins = origins if addition.is_split else np.where(after == before, origins, after)
        return origins, stages[-1]

    def weights(self, fitted: Sequence[np.ndarray], block: Any) -> Sequence[np.ndarray]:
        if self.curation.only_renames:
            return fitted
        if block is None:  # The rows are not documents, so no addition takes them.
            gates = [0 * each.mean_gate.repeat(len(fitted[0]), axis=0) for each in self.curation.additions]
        else:
            gates = self.parts.gates(block)
        return self.curation.weights(fitted, gates, as_shares=self.fitted.weights_are_shares)

    def members(self, level: int) -> tuple[int, sp.csr_array]:
        """Return the fitted level behind a visible one, and the matrix of visible topics x their members."""
        columns = self.curation.sources[level]
        if columns is not None and level < self.hierarchy.n_levels - 1:
            return level, membership_matrix(columns, self.hierarchy.n_topics[level])
        # The parts of a refile have no say in the word distributions.
        parts = self.curation.leaf_of_part.copy()
        parts[self._refiled_parts] = GONE
        leaves = membership_matrix(parts, self.hierarchy.n_topics[-1])
        return self._leaf_level, self.hierarchy.members(level) @ leaves

    def mixing(self, level: int) -> tuple[int, np.ndarray]:
        """Return the result of `members`, with each member's share of its visible topic in place of a 1."""
        return self._mixings[level]

    def components(self, level: int) -> np.ndarray:
        source, shares = self.mixing(level)
        rows = (
            self.parts.components()
            if source == self._leaf_level
            else self.parts.widen(self.fitted.components(source))
        )
        return sp.csr_array(shares) @ rows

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
        """Return the anchors of the largest member. Those of an added part are its most typical words."""
        source, shares = self.mixing(level)
        largest = int(shares[index].argmax())
        if largest < self.fitted.hierarchy.n_topics[source]:
            return self.fitted.anchor_columns(source, largest)
        counts, in_corpus = self.parts.table[[largest]].toarray()[0], self._in_corpus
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
        if self.fitted.clusters is not None:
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
        fitted = self.fitted.mode_masses()
        return {mode: after_additions(each, mode, self.curation.additions) for mode, each in fitted.items()}

    def _new_matcher(self, settings: Matching) -> Matcher:
        """Merged leaves are matched part by part, so that a merge changes no score."""
        shown = np.flatnonzero(self.curation.leaf_of_part != GONE)
        return Matcher(self.parts.counts(shown, self.parts.n_words), self.parts.corpus(), settings)

    @property
    def _leaf_level(self) -> int:
        return self.fitted.hierarchy.n_levels - 1

    @property
    def _refiled_parts(self) -> np.ndarray:
        is_refiled = [
            each.is_refile for each in self.curation.additions for _ in each.leaf_counts.n_documents
        ]
        return self.fitted.hierarchy.n_topics[-1] + np.flatnonzero(is_refiled)

    @cached_property
    def _filed_profiles(self) -> list[dict[str, list[dict]]]:
        """For each level and mode, the share of each topic's documents by label. It is empty if unknown."""
        tables = self.mode_masses()
        levels: list[dict[str, list[dict]]] = [{} for _ in range(self.hierarchy.n_levels)]
        for level, profiles in enumerate(levels):
            members = self.part_members(level)
            for mode, table in tables.items():
                lacking = lack_labels(members, table.mass, self.curation.additions)
                rows = zip(distributions(members @ table.mass).tolist(), lacking, strict=True)
                profiles[mode] = [
                    {} if lacks else dict(zip(table.labels, row, strict=True)) for row, lacks in rows
                ]
        return levels

    @cached_property
    def _in_corpus(self) -> np.ndarray:
        return self.parts.corpus().document_frequency

    @cached_property
    def _mixings(self) -> list[tuple[int, np.ndarray]]:
        gates = [addition.mean_gate for addition in self.curation.additions]
        *coarse, leaves = self.fitted.masses()
        masses = [*coarse, self.curation.parts(leaves[None], gates)[0]]
        mixings = []
        for level in range(self.hierarchy.n_levels):
            source, members = self.members(level)
            # The parents of a model of format 1 or 2 keep the words that they had.
            is_exact = source == self._leaf_level and (self.census or level == self.hierarchy.n_levels - 1)
            held = self._reunited(members.toarray()) if is_exact else members.toarray()
            mixings.append((source, distributions(held * (masses[source] + _LEAST_SIZE))))
        return mixings

    def _reunited(self, members: np.ndarray) -> np.ndarray:
        """Undo a split whose parts are all in one topic again, so that it gets its old words back."""
        stop = members.shape[1]
        for addition in reversed(self.curation.additions):
            own = slice(stop - len(addition.leaf_counts.n_documents), stop)
            for topic in np.flatnonzero(members[:, own].all(axis=1) & addition.is_split):
                members[topic, own], members[topic, addition.rivals] = 0, 1
            stop = own.start
        return members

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
