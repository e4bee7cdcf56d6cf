"""How the topics of an old model differ from today's, with or without edits."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from hitopic._clusters.counts import Counts, LeafWordCounts
from hitopic._clusters.rules import Filed
from hitopic._compute.sparse import membership_matrix, select
from hitopic._keywords import Keywords
from hitopic._legacy.additions import Addition, Parts
from hitopic._model.curated import CuratedTopics
from hitopic._model.curation import GONE, ByLabel, Curation
from hitopic._model.cutoffs import Cutoffs
from hitopic._model.topics import FittedTopics
from hitopic.tree._rates import ModeMass


class Topics2(FittedTopics):
    """A keyword's weight is its probability, and a row's fit is that of the leaf which it matches best."""

    def weighted_keywords(self, n_words: int, words: str, avoided: tuple[int, ...] = ()) -> list[Keywords]:
        return [
            Keywords(columns, np.take_along_axis(self.components(level), columns, axis=1))
            for level, (columns, _) in enumerate(super().weighted_keywords(n_words, words, avoided))
        ]

    def matches(self, block: sp.csr_array, clusters: np.ndarray) -> np.ndarray:
        return self.matcher.scores(block).max(axis=1)


class Topics1(Topics2):
    """It counted no words, so "typical" means "distinct"."""

    def weighted_keywords(self, n_words: int, words: str, avoided: tuple[int, ...] = ()) -> list[Keywords]:
        return super().weighted_keywords(
            n_words, "distinct" if words in ("auto", "typical") else words, avoided
        )

    def cutoffs(self, vectorizer: Any) -> None:
        return None


class Curated2(Topics2, CuratedTopics):
    def _held(self, level: int) -> tuple[int, np.ndarray]:
        """Above the leaves, a split is not undone."""
        source, members = self.members(level)
        return super()._held(level) if level == self.hierarchy.n_levels - 1 else (source, members.toarray())


class Curated1(Topics1, Curated2):
    pass


class WithAdditions(CuratedTopics):
    """Rows pass the old edits' gates first, and then the rules of any later edits."""

    curation: Curation3

    @cached_property
    def _parts(self) -> Parts:
        return Parts(self.curation.fitted_counts, self.curation.additions, self.leaves.counts.n_words)

    @cached_property
    def cluster_counts(self) -> Counts:
        """The words that the old refiles moved stayed where they were, for all but keywords."""
        parts, counts = self._parts, self.leaves.counts
        unmoved = parts.table - parts.filed.document_frequency
        unmoved.resize((len(self.leaves), counts.n_words))
        table, n_unmoved = counts.table() + unmoved, parts.n_documents - parts.filed.n_documents
        return Counts(
            select(table, table.data > 0),
            counts.n_documents + np.pad(n_unmoved, (0, len(self.leaves) - len(n_unmoved))),
        )

    @cached_property
    def by_label(self) -> ByLabel:
        if self.curation.by_label:
            return self.curation.by_label
        families: list[np.ndarray] = []
        additions, first = self.curation.additions, self.leaves.n_fitted
        for addition in additions:
            own, first = first + np.arange(addition.mean_gate.size), first + addition.mean_gate.size
            if addition.is_split:
                families = [
                    np.append(np.setdiff1d(each, addition.rivals), own)
                    if np.isin(addition.rivals, each).any()
                    else each
                    for each in families
                ] + ([] if addition.by_label else [own])
        tables = {
            mode: _after_additions(each, mode, additions) for mode, each in self.fitted.mode_masses().items()
        }
        hashes = [np.zeros(0, np.uint32), *(each.by_label.hashes for each in additions if each.by_label)]
        return ByLabel(tables, np.concatenate(hashes), families)

    def cutoffs(self, vectorizer: Any) -> Cutoffs | None:
        return Cutoffs.estimate(vectorizer, self.curation.fitted_counts.total())

    def divide(self, masses: np.ndarray) -> np.ndarray:
        for addition in self.curation.additions:
            masses = addition.extend(masses, addition.mean_gate)
        return super().divide(masses)

    def members(self, level: int) -> tuple[int, sp.csr_array]:
        """The parts of a refile have no say in the word distributions."""
        source, members = super().members(level)
        if source == self._leaf_level:
            leaves = self.leaf_of_cluster.copy()
            is_refiled = [each.is_refile for each in self.curation.additions for _ in each.mean_gate[0]]
            leaves[self.leaves.n_fitted + np.flatnonzero(is_refiled)] = GONE
            members = self.hierarchy.members(level) @ membership_matrix(leaves, self.hierarchy.n_topics[-1])
        return source, members

    def _first_frequency(self) -> np.ndarray:
        return self._parts.frequency(self.fitted.frequency)

    def _splits(self) -> list[Any]:
        return [*self._parts.splits(), *super()._splits()]

    def _start(self, found: np.ndarray, weights: np.ndarray | None, block: Any) -> Filed:
        return self._parts.file(Filed.at(found, weights), block)


class WithAdditions2(Curated2, WithAdditions):
    pass


class WithAdditions1(Curated1, WithAdditions2):
    pass


@dataclass(frozen=True)
class Curation3(Curation, stored_as="curation 3"):
    """Edits that added parts, and the fit's word counts that those were measured against."""

    additions: list[Addition]
    fitted_counts: LeafWordCounts
    curated_class = WithAdditions


class Curation2(Curation3, stored_as="curation 2"):
    curated_class = WithAdditions2


class Curation1(Curation3, stored_as="curation 1"):
    curated_class = WithAdditions1


def _after_additions(table: ModeMass, mode: str, additions: list[Addition]) -> ModeMass:
    """Return the table of all parts. A split of documents without labels divides each label alike."""
    for addition in additions:
        if addition.by_label:
            stored = addition.by_label.modes[mode]
            table = table._replace(labels=stored.labels, mass=stored.counts, counts=stored.counts.sum(axis=0))
        elif addition.is_split:
            mass = np.vstack([table.mass, addition.mean_gate.T * table.mass[addition.rivals].sum(axis=0)])
            mass[addition.rivals] = 0
            table = table._replace(mass=mass)
        else:
            table = table._replace(mass=np.pad(table.mass, ((0, addition.mean_gate.size), (0, 0))))
    return table
