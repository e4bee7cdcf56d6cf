"""What every fitted model can say about its topics. Tables, metrics and plots use only this."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from hitopic._hierarchy import LABEL_WORDS, Hierarchy
from hitopic._inputs.vocabulary import read_vocabulary
from hitopic._keywords import Ranking, top_columns
from hitopic._keywords.typical import typical_words
from hitopic._leaves.counts import LeafWordCounts
from hitopic._leaves.matching import Matcher, Matching
from hitopic._validation import check_choice, check_integer


@dataclass(frozen=True)
class FittedTopics(ABC):
    """The base of each model's fitted state. Its fields, and a subclass's, are the file format.

    Attributes
    ----------
    hierarchy : Hierarchy
    vocabulary : list of str or None
        The words, if the fit was told them.
    ranking : Ranking
        The settings by which `words="distinct"` ranks this model's keywords.
    presence : LeafWordCounts or None
        The counts behind `words="typical"`. A version-1 model lacks them, and shows its distinct words.
    """

    hierarchy: Hierarchy
    vocabulary: list[str] | None
    ranking: Ranking
    presence: LeafWordCounts | None

    @property
    @abstractmethod
    def frequency(self) -> np.ndarray:
        """Each word's share of the training data."""

    @abstractmethod
    def components(self, level: int) -> np.ndarray:
        """Return topics x words for a level counted from 0; rows sum to 1."""

    @abstractmethod
    def distinct_words(self, n_words: int) -> list[np.ndarray]:
        """Return the columns of each topic's keywords under `words="distinct"`, one array a level."""

    def anchor_columns(self, level: int, index: int) -> Sequence[int]:
        """Return a topic's anchor words, if the model has any."""
        return ()

    def seed_columns(self) -> list[np.ndarray]:
        """Return, for each level, an array of shape (2, n): the columns of seed words, then their topics'."""
        return [np.zeros((2, 0), dtype=np.intp)] * self.hierarchy.n_levels

    def profiles(self, level: int, index: int) -> dict[str, dict]:
        """Return a topic's weight by label in each mode but the words, if the model has such modes."""
        return {}

    def estimated_presence(self) -> LeafWordCounts:
        """Return `presence`, or for a version-1 model a stand-in made of its topics' masses."""
        if self.presence is not None:
            return self.presence
        sizes = self.hierarchy.sizes[-1]
        return LeafWordCounts.of(
            sp.csr_array(sizes[:, None] * self.components(self.hierarchy.n_levels - 1)), sizes
        )

    def word_mass(self) -> tuple[sp.csr_array, np.ndarray]:
        """Return each leaf's part of the training documents' word proportions, and the leaves' columns.

        After edits, several rows may have one column, and a dropped leaf has the column -1.
        """
        sizes = self.hierarchy.sizes[-1]
        if self.presence is None:
            mass = sp.csr_array(sizes[:, None] * self.components(self.hierarchy.n_levels - 1))
        else:
            mass = self.presence.mass()
        return mass, np.arange(len(sizes))

    def corpus_shares(self) -> np.ndarray:
        """Return the share of the training documents that hold each word."""
        presence = self.estimated_presence()
        return presence.table().sum(axis=0) / presence.n_documents.sum()

    def document_frequency(self) -> np.ndarray:
        """Return how many training documents hold each word. If that is not known, fewer."""
        return self.estimated_presence().table().sum(axis=0)

    def matcher(self, settings: Matching) -> Matcher:
        """Return what scores documents against the leaves. It is kept: making it costs more than a use."""
        if settings not in self._matchers:
            self._matchers[settings] = self._new_matcher(settings)
        return self._matchers[settings]

    def _new_matcher(self, settings: Matching) -> Matcher:
        return Matcher.of(self.estimated_presence(), settings)

    @cached_property
    def _matchers(self) -> dict[Matching, Matcher]:
        return {}

    def keywords(self, n_words: int, words: str) -> list[np.ndarray]:
        """Return the columns of each topic's keywords, one array a level."""
        n_words = check_integer("n_words", n_words)
        check_choice("words", words, ("typical", "distinct", "probable"))
        if words == "typical" and self.presence is not None:
            return typical_words(
                self.presence,
                self.corpus_shares(),
                self.hierarchy,
                n_words,
                self.components,
                self.seed_columns(),
            )
        if words != "probable":
            return self.distinct_words(n_words)
        return [top_columns(self.components(level), n_words) for level in range(self.hierarchy.n_levels)]

    def label_columns(self, level: int) -> np.ndarray:
        """Return topics x words for the labels of a level. They are ranked once, and then kept."""
        return self._label_columns[level]

    @cached_property
    def _label_columns(self) -> list[np.ndarray]:
        return self.keywords(LABEL_WORDS, "typical")

    def word_list(self, feature_names: Any = None) -> list[str]:
        """Return `feature_names` as a list, or else the model's own vocabulary, or else "x0", "x1", ..."""
        n_words = len(self.frequency)
        if feature_names is not None:
            return read_vocabulary(feature_names, n_words, self.vocabulary, self.frequency[None])
        return self.vocabulary or [f"x{column}" for column in range(n_words)]
