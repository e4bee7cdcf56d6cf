"""What every fitted model can say about its topics. Tables, metrics and plots use only this."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp

from hitopic._clusters.coding import Coding
from hitopic._clusters.counts import Counts, LeafWordCounts
from hitopic._clusters.fit_scale import FitScale
from hitopic._clusters.leaves import Leaves
from hitopic._clusters.matching import Matcher
from hitopic._clusters.reading.boilerplate import Boilerplate
from hitopic._clusters.rules import Filed
from hitopic._clusters.samples import NO_LEAF
from hitopic._compute.sparse import membership_matrix
from hitopic._hierarchy import LABEL_WORDS, Hierarchy
from hitopic._inputs.vocabulary import read_vocabulary
from hitopic._keywords import Keywords, Ranking
from hitopic._keywords.typical import typical_words
from hitopic._model.cutoffs import Cutoffs
from hitopic._storage.schema import Tagged
from hitopic._validation import check_choice, check_integer
from hitopic.tree._rates import ModeMass

# In a leaf of one or two words, the next keywords are those of a few passages, and would mislead in a label.
_LEAST_SHARE = 0.05


@dataclass(frozen=True)
class FittedTopics(Tagged, ABC):
    """The base of each model's fitted state. The fields of each state make up the file format.

    Attributes
    ----------
    hierarchy : Hierarchy
    vocabulary : list of str or None
        The words, if the fit was told them.
    ranking : Ranking
        The settings by which `words="distinct"` ranks this model's keywords.
    leaves : Leaves
        It is the only field that an edit replaces, and then has more clusters than the fit found.
    fit_scale : FitScale or None
        The training scores that `score_samples` ranks a document among, if the model has that method.
    boilerplate : Boilerplate or None
        The footers that the fit found. They are removed from every document that the model reads.
    """

    hierarchy: Hierarchy
    vocabulary: list[str] | None
    ranking: Ranking
    leaves: Leaves
    fit_scale: FitScale | None
    boilerplate: Boilerplate | None

    # Whether a row's weights sum to 1.
    weights_are_shares: ClassVar[bool] = True
    # A state may be shown, once it is edited, by a subclass of `CuratedTopics`.
    curated_class: ClassVar[Any] = None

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
    def leaf_counts(self) -> LeafWordCounts:
        """The words of each leaf's documents."""
        return self.leaves.counts

    @property
    def coding(self) -> Coding | None:
        """What the fit found out about the user's codes, if it had labels."""
        return self.leaves.codes.coding if self.leaves.codes else None

    def coded_topics(self) -> dict[str, int]:
        """Return the topics that stand for a code, each with that code's position in `coding`.

        Such a topic has the code's name. If none has, it is a named one that holds just the code's leaves.
        """
        hierarchy, leaves, coding = self.hierarchy, self.leaves, self.coding
        if coding is None or leaves.codes is None:
            return {}
        classes = leaves.codes.of_clusters(len(leaves), leaves.rules)
        classes &= (self.leaf_of_cluster != NO_LEAF)[:, None]
        ids = [id for level in hierarchy.ids for id in level]
        names = np.array([hierarchy.names.get(id, "").casefold() for id in ids])
        members = sp.vstack(
            [self.cluster_members(level) for level in range(hierarchy.n_levels)], format="csr"
        )
        found: dict[str, int] = {}
        n_held, is_free = members @ classes.any(axis=1), names != ""
        for code, (name, own) in enumerate(zip(coding.names, classes.T[coding.columns], strict=True)):
            is_same = (members @ own == own.sum()) & (n_held == own.sum()) & own.any()
            if (claims := (2 * (names == name.casefold()) + is_same) * is_free).any():
                found[ids[claims.argmax()]], is_free[claims.argmax()] = code, False
        return found

    @property
    def learns_leaves(self) -> bool:
        """Whether `split`, `grow` and `add` can give the model more leaves."""
        return True

    @property
    def default_words(self) -> str:
        """The ranking of keywords that `words="auto"` stands for."""
        return "typical"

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
        """Return each cluster's mass by label in those modes. All rates and volumes are read from this."""
        return {}

    def document_hashes(self) -> np.ndarray | None:
        """Return a hash of each document that `mode_masses` counts, if the model keeps them."""
        return None

    def masses(self) -> list[np.ndarray]:
        """Return how much each topic counts when an edit mixes it with others, one array a level."""
        return self.hierarchy.sizes

    @property
    def leaf_of_cluster(self) -> np.ndarray:
        """The leaf of each cluster, or `NO_LEAF`. Without edits, clusters and leaves are the same."""
        return np.arange(self.hierarchy.n_topics[-1])

    def cluster_members(self, level: int) -> sp.csr_array:
        """Return topics x clusters, with a 1 for each cluster at or below a topic of `level`."""
        return self.hierarchy.members(level) @ membership_matrix(
            self.leaf_of_cluster, self.hierarchy.n_topics[-1]
        )

    def follow_edits(
        self, found: np.ndarray, levels: list[np.ndarray], block: Any, score: Any, matched: Any = None
    ) -> tuple[Filed, list[np.ndarray]]:
        """Return where some rows are after the edits, and their weights if the fitted `levels` are given.

        `found` has their fitted leaves. `block` has their words, and `score()` gives their scores;
        both are None if the rows are not documents. `matched` is as in `Samples`.
        """
        return Filed.at(found), levels

    def matches(self, block: sp.csr_array, clusters: np.ndarray) -> np.ndarray:
        """Return how typical each row is of its cluster; 0 if it has none."""
        # The matcher has only the clusters that are shown.
        columns = (np.cumsum(self.leaf_of_cluster != NO_LEAF) - 1)[clusters]
        return np.where(clusters == NO_LEAF, 0, self.matcher.scores_with(block, columns))

    @cached_property
    def matcher(self) -> Matcher:
        """Merged leaves are matched cluster by cluster, so that a merge changes no fit score."""
        assert self.fit_scale is not None
        shown, (table, n_documents) = self.leaf_of_cluster != NO_LEAF, self.cluster_counts
        return Matcher(Counts(table[shown], n_documents[shown]), self.leaves.corpus, self.fit_scale.matching)

    @cached_property
    def cluster_counts(self) -> Counts:
        return Counts(self.leaves.counts.table(), self.leaves.counts.n_documents)

    def corpus_shares(self) -> np.ndarray:
        """Return the share of the training documents that hold each word."""
        return self.leaves.in_corpus / self.leaves.n_documents

    def document_frequency(self) -> np.ndarray:
        """Return how many training documents hold each word. If that is not known, return a lower bound."""
        return self.leaves.in_corpus

    def cutoffs(self, vectorizer: Any) -> Cutoffs | None:
        """Estimate which words the model's vectorizer removed, if the counts can tell."""
        return Cutoffs.estimate(vectorizer, self.leaves.corpus)

    def keywords(self, n_words: int, words: str, avoided: tuple[int, ...] = ()) -> list[np.ndarray]:
        """Return the columns of each topic's keywords, one array a level."""
        return [level.columns for level in self.weighted_keywords(n_words, words, avoided)]

    def weighted_keywords(self, n_words: int, words: str, avoided: tuple[int, ...] = ()) -> list[Keywords]:
        """Return the keywords of each level, with their `Topic.weights`.

        Under `words="typical"`, the `avoided` columns come after the topic's other words.
        """
        n_words = check_integer("n_words", n_words)
        check_choice("words", words, ("auto", "typical", "distinct", "probable"))
        words = self.default_words if words == "auto" else words
        if words == "probable":
            return [Keywords.best(self.components(at), n_words) for at in range(self.hierarchy.n_levels)]
        if words == "distinct":
            return self.distinct_words(n_words)
        return typical_words(
            self.leaf_counts,
            self.corpus_shares(),
            self.hierarchy,
            n_words,
            self.components,
            self.seed_columns(),
            avoided,
            0 if self.leaves.word_leaves is None else _LEAST_SHARE,
        )

    def label_words(self, avoided: tuple[int, ...] = ()) -> list[Keywords]:
        """Return the words of each level's labels. They are ranked once, and then kept."""
        if avoided not in self._labels:
            self._labels[avoided] = self.weighted_keywords(LABEL_WORDS, "auto", avoided)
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
