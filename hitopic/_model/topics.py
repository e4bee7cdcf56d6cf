"""What every fitted model can say about its topics. Tables, metrics and plots use only this."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp

from hitopic._clusters.census import Census
from hitopic._clusters.counts import LeafWordCounts
from hitopic._clusters.fit_scale import FitScale
from hitopic._clusters.matching import Matcher, Matching
from hitopic._clusters.reading.boilerplate import Boilerplate
from hitopic._clusters.samples import NO_LEAF
from hitopic._clusters.tensors import ClusterTensors
from hitopic._compute.sparse import membership_matrix
from hitopic._hierarchy import LABEL_WORDS, Hierarchy
from hitopic._inputs.vocabulary import read_vocabulary
from hitopic._keywords import Keywords, Ranking
from hitopic._keywords.typical import typical_words
from hitopic._validation import check_choice, check_integer
from hitopic.tree._rates import ModeMass


@dataclass(frozen=True)
class FittedTopics(ABC):
    """The base of each model's fitted state. The fields of each state make up the file format.

    Attributes
    ----------
    hierarchy : Hierarchy
    vocabulary : list of str or None
        The words, if the fit was told them.
    ranking : Ranking
        The settings by which `words="distinct"` ranks this model's keywords.
    leaf_counts : LeafWordCounts
        The words of each leaf's documents, from which keywords, `score_samples` and edits work.
    census : Census or None
        The counts behind the sizes. A tensor of cells has none, and nor has a model of format 1 or 2.
    fit_scale : FitScale or None
        The training scores that `score_samples` ranks a document among, if the model has that method.
    boilerplate : Boilerplate or None
        The footers that the fit found. They are removed from every document that the model reads.
    """

    hierarchy: Hierarchy
    vocabulary: list[str] | None
    ranking: Ranking
    leaf_counts: LeafWordCounts
    census: Census | None
    fit_scale: FitScale | None
    boilerplate: Boilerplate | None

    # Whether a row's weights sum to 1.
    weights_are_shares: ClassVar[bool] = True

    @property
    @abstractmethod
    def frequency(self) -> np.ndarray:
        """Each word's share of the training data."""

    @abstractmethod
    def components(self, level: int) -> np.ndarray:
        """Return topics x words for a level counted from 0; rows sum to 1."""

    @abstractmethod
    def distinct_words(self, n_words: int) -> list[Keywords]:
        """Return the keywords of each level under `words="distinct"`."""

    @property
    def clusters(self) -> ClusterTensors[np.ndarray] | None:
        """The clusters of documents that the fitted leaves are, if the tree finder made them."""
        return None

    def anchor_columns(self, level: int, index: int) -> Sequence[int]:
        """Return a topic's anchor words, if the model has any."""
        return ()

    def seed_columns(self) -> list[np.ndarray]:
        """Return, for each level, an array of shape (2, n): the columns of seed words, then their topics'."""
        return [np.zeros((2, 0), dtype=np.intp)] * self.hierarchy.n_levels

    def profiles(self, level: int, index: int) -> dict[str, dict]:
        """Return a topic's weight by label in each mode but the words, if the model has such modes."""
        return {}

    def mode_masses(self) -> dict[str, ModeMass]:
        """Return each part's mass by label in those modes. All rates and volumes are read from this."""
        return {}

    def document_hashes(self) -> np.ndarray | None:
        """Return a hash of each document that `mode_masses` counts, if the model keeps them."""
        return None

    def masses(self) -> list[np.ndarray]:
        """Return how much each topic counts when an edit mixes it with others, one array a level."""
        return self.hierarchy.sizes

    @property
    def leaf_of_part(self) -> np.ndarray:
        """The leaf of each part (see `Curation`). Without edits, parts and leaves are the same."""
        return np.arange(self.hierarchy.n_topics[-1])

    def part_members(self, level: int) -> sp.csr_array:
        """Return topics x parts, with a 1 for each part at or below a topic of `level`."""
        return self.hierarchy.members(level) @ membership_matrix(
            self.leaf_of_part, self.hierarchy.n_topics[-1]
        )

    def file(self, leaves: np.ndarray, block: sp.csr_array) -> tuple[np.ndarray, np.ndarray]:
        """Return the `origins` and `parts` of an `Assignment`, from the fitted leaves of some rows."""
        return leaves, leaves

    def weights(self, fitted: Sequence[np.ndarray], block: Any) -> Sequence[np.ndarray]:
        """Return the weights of some rows at every level, from those of the fitted levels."""
        return fitted

    def matches(self, block: sp.csr_array, parts: np.ndarray) -> np.ndarray:
        """Return how well each row's words match those of its part; 0 if it has none."""
        assert self.fit_scale is not None
        scores = self.matcher(self.fit_scale.matching).scores(block)
        if self.fit_scale.of_best_leaf:
            return scores.max(axis=1)
        # The matcher has only the parts that are shown.
        columns = (np.cumsum(self.leaf_of_part != NO_LEAF) - 1)[parts]
        return np.where(parts == NO_LEAF, 0, scores[np.arange(len(parts)), columns])

    def corpus_shares(self) -> np.ndarray:
        """Return the share of the training documents that hold each word."""
        return self.leaf_counts.table().sum(axis=0) / self.leaf_counts.n_documents.sum()

    def document_frequency(self) -> np.ndarray:
        """Return how many training documents hold each word. If that is not known, return a lower bound."""
        return self.leaf_counts.table().sum(axis=0)

    def matcher(self, settings: Matching) -> Matcher:
        """Return the matcher of the leaves. It is cached, because it is slower to build than to use."""
        if settings not in self._matchers:
            self._matchers[settings] = self._new_matcher(settings)
        return self._matchers[settings]

    def _new_matcher(self, settings: Matching) -> Matcher:
        return Matcher.of(self.leaf_counts, settings)

    @cached_property
    def _matchers(self) -> dict[Matching, Matcher]:
        return {}

    def keywords(self, n_words: int, words: str, avoided: tuple[int, ...] = ()) -> list[np.ndarray]:
        """Return the columns of each topic's keywords, one array a level."""
        return [level.columns for level in self._ranked(n_words, words, avoided)]

    def weighted_keywords(self, n_words: int, words: str, avoided: tuple[int, ...] = ()) -> list[Keywords]:
        """Return the keywords of each level, with their `Topic.weights`.

        Under `words="typical"`, the `avoided` columns come after the topic's other words.
        """
        ranked = self._ranked(n_words, words, avoided)
        if self.ranking.shows_scores:
            return ranked
        return [
            Keywords(columns, np.take_along_axis(self.components(level), columns, axis=1))
            for level, (columns, _) in enumerate(ranked)
        ]

    def _ranked(self, n_words: int, words: str, avoided: tuple[int, ...]) -> list[Keywords]:
        n_words = check_integer("n_words", n_words)
        check_choice("words", words, ("typical", "distinct", "probable"))
        if words == "probable":
            return [Keywords.best(self.components(at), n_words) for at in range(self.hierarchy.n_levels)]
        if words == "distinct" or not self.ranking.has_typical:
            return self.distinct_words(n_words)
        return typical_words(
            self.leaf_counts,
            self.corpus_shares(),
            self.hierarchy,
            n_words,
            self.components,
            self.seed_columns(),
            avoided,
        )

    def label_words(self, avoided: tuple[int, ...] = ()) -> list[Keywords]:
        """Return the words of each level's labels. They are ranked once, and then kept."""
        if avoided not in self._labels:
            self._labels[avoided] = self.weighted_keywords(LABEL_WORDS, "typical", avoided)
        return self._labels[avoided]

    @cached_property
    def _labels(self) -> dict[tuple[int, ...], list[Keywords]]:
        return {}

    def word_list(self, feature_names: Any = None) -> list[str]:
        """Return `feature_names` as a list, or else the model's own vocabulary, or else "x0", "x1", ..."""
        n_words = len(self.frequency)
        if feature_names is not None:
            return read_vocabulary(feature_names, n_words, self.vocabulary, self.frequency[None])
        return self.vocabulary or [f"x{column}" for column in range(n_words)]
