"""All that a model knows about its leaves. The fit makes this value, and each edit returns a new one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import normalize

from hitopic._clusters.anchored import Anchored
from hitopic._clusters.census import Census
from hitopic._clusters.clusters import Clusters, Space, Sums
from hitopic._clusters.coding import CodedTexts
from hitopic._clusters.counts import Counts, LeafWordCounts
from hitopic._clusters.rules import Codes, Copies, Corrections, Filed, Pins, Query, Rule
from hitopic._clusters.samples import NO_LEAF
from hitopic._compute.arrays import spread
from hitopic._compute.sparse import MappedRows, membership_matrix, row_blocks, row_of_each, select
from hitopic._compute.weighting import word_rarity

# A content word that is in no leaf, and a word that can be in none.
NO_SUBJECT, FILLER = -1, -2


@dataclass(frozen=True)
class Scoring:
    """The constants of the `Scorer`, which a model stores."""

    # A row's score for a cluster is the log of their words' cosine, plus this times their vectors' cosine.
    vector_weight: float
    # Among the fitted clusters, the log of its cosine with each ancestor's words counts this much.
    path_weight: float
    # A cluster's logit is its score times the first number. For a row with an embedding it is the score
    # times the second, plus the embeddings' cosine times the third.
    word_power: float
    word_power_beside_embedding: float
    embedding_scale: float
    # About the cosine of a row with a cluster that has none of its words.
    no_match: float


SCORING = Scoring(
    vector_weight=0.7,
    path_weight=0.35,
    word_power=6.0,
    word_power_beside_embedding=3.5,
    embedding_scale=15.0,
    no_match=1e-3,
)


@dataclass(frozen=True)
class Leaves:
    """Clusters of documents: first the fitted leaves, then those that edits made.

    A leaf that the user sees is one cluster, or after a merge several; see `Curation`.

    Attributes
    ----------
    counts : LeafWordCounts
        The words of the documents that are filed in each cluster. Keywords and fit scores use these.
    in_corpus, n_documents
        The same for the whole corpus. Moving or dropping documents does not change it.
    census : Census or None
        The counts behind the sizes, if the training rows were documents.
    n_fitted : int
    parents : list of ndarray
        The tree that the fitted clusters were found in, as in a `Hierarchy`. No edit changes it.
    space, clusters, scoring
        What the `Scorer` reads. A model that does not cluster has no clusters, until it is `described`.
    copies, codes, pins, rules
        The exceptions to the scorer, in the order in which they apply.
    anchored : Anchored or None
        The anchors and the counts of texts, if the documents are the passages of `ByPassage`.
    word_leaves : ndarray of int, or None
        If the fitted clusters were made of words, each word's cluster, or `NO_SUBJECT`, or `FILLER`.
        `grow` gives words to its clusters too.
    """

    counts: LeafWordCounts
    in_corpus: np.ndarray
    n_documents: float
    census: Census | None
    n_fitted: int
    parents: list[np.ndarray]
    space: Space
    clusters: Clusters
    scoring: Scoring
    copies: Copies | None
    codes: Codes | None
    pins: list[Pins]
    rules: list[Rule]
    anchored: Anchored | None
    word_leaves: np.ndarray | None

    @classmethod
    def counted(cls, counts: LeafWordCounts, census: Census | None) -> Leaves:
        """Return leaves that are known only by their counts."""
        n_words, nothing = counts.n_words, np.zeros((0, 0))
        space = Space(
            np.zeros(n_words, np.float32), np.zeros(n_words, bool), np.zeros((n_words, 0)), None, None
        )
        clusters = Clusters.of(Sums(sp.csr_array((0, n_words)), nothing, nothing), 0)
        n_fitted = len(counts.n_documents)
        unused: dict[str, Any] = dict.fromkeys(("copies", "codes", "anchored", "word_leaves"))
        return cls(
            counts,
            *counts.total(),
            census,
            n_fitted,
            [],
            space,
            clusters,
            SCORING,
            pins=[],
            rules=[],
            **unused,
        )

    def __len__(self) -> int:
        return len(self.counts.n_documents)

    @property
    def corpus(self) -> Counts:
        return Counts(self.in_corpus, self.n_documents)

    @property
    def coded_texts(self) -> CodedTexts | None:
        """None unless these are the leaves of passages, and the fit had labels."""
        return self.codes.coding.texts if self.codes and self.codes.coding else None

    def with_coded_texts(self, keys: np.ndarray, has_code: np.ndarray) -> Leaves:
        """Return leaves under which these texts have these codes; see `CodedTexts`."""
        assert self.codes and self.codes.coding and self.coded_texts  # noqa: PT018
        coding = replace(self.codes.coding, texts=self.coded_texts.told(keys, has_code))
        return replace(self, codes=replace(self.codes, coding=coding))

    @cached_property
    def cache(self) -> dict[Any, Any]:
        """What the scorer has worked out from these leaves. It is never stored."""
        return {}

    @cached_property
    def queries(self) -> dict[int, int]:
        """The cluster of each column that stands for a query. If a query was made twice, the later holds."""
        return {rule.column: int(rule.clusters[0]) for rule in self.rules if isinstance(rule, Query)}

    def without_queries(self, X: Any) -> Any:
        """Return a view of `X` whose columns for queries are empty, so that nothing takes them for words."""
        if not (columns := list(self.queries)):
            return X
        return MappedRows(X, lambda block: select(block, ~np.isin(block.indices, columns)))

    def matched(self, X: Any) -> np.ndarray | None:
        """Return `Samples.matched` from those columns."""
        if not self.queries:
            return None
        matched, clusters = np.full(X.shape[0], NO_LEAF), np.array(list(self.queries.values()))
        for rows, block in row_blocks(X, large=True):
            marks = block[:, list(self.queries)]
            np.maximum.at(matched[rows], row_of_each(marks), clusters[marks.indices])
        return matched

    def has_subject(self, block: sp.csr_array, origins: np.ndarray) -> np.ndarray | bool:
        """Whether each row says enough to be in its cluster.

        If the fitted clusters were made of words, one takes only rows with a word of any of them. The cluster
        of an edit takes any row that is more than fillers.
        """
        if self.word_leaves is None:
            return True
        best = np.full(block.shape[0], FILLER)
        np.maximum.at(best, row_of_each(block), self.word_leaves[block.indices])
        return best > np.where(origins < self.n_fitted, NO_SUBJECT, FILLER)

    def follow_edits(
        self, filed: Filed, block: sp.csr_array | None, score: Callable[[], np.ndarray]
    ) -> Filed:
        """Move rows from their fitted clusters as the edits say. `score()` gives the rows' scores."""
        if filed.weights is not None:
            filed.weights = np.pad(filed.weights, ((0, 0), (0, len(self) - filed.weights.shape[1])))
        if block is None:  # The rows are not documents, so no rule takes them.
            return filed
        for pins in self.pins:
            pins.apply(filed, block)
        if self.rules:
            scores = self._within_words(score(), block)
            for rule in self.rules:
                rule.apply(filed, scores)
        return filed

    def _within_words(self, scores: np.ndarray, block: sp.csr_array) -> np.ndarray:
        """Keep a grown cluster that has words of its own from the rows that hold none of them."""
        if self.word_leaves is None or self.word_leaves.max() < self.n_fitted:
            return scores
        own = membership_matrix(np.where(self.word_leaves < self.n_fitted, -1, self.word_leaves), len(self))
        is_closed = ((block @ own.T).toarray() == 0) & (own.sum(axis=1) > 0)
        return np.where(is_closed, scores.min() - 1, scores)

    def divide(self, masses: np.ndarray) -> np.ndarray:
        """Return any x clusters from any x fitted clusters, divided as the training data are."""
        masses = np.pad(masses, ((0, 0), (0, len(self) - masses.shape[1])))
        for rule in self.rules:
            rule.divide(masses)
        return masses

    def described(self) -> Leaves:
        """Describe the leaves that have no cluster by their counts, so that edits can compete with them."""
        if len(self.clusters) == len(self):
            return self
        space, first = self.space, len(self.clusters)
        if not first:
            space = replace(
                space, word_weights=word_rarity(self.in_corpus, self.n_documents).astype(np.float32)
            )
        words = sp.csr_array(self.counts.table()[first:] * space.word_weights)
        sizes = self.counts.n_documents[first:, None]
        vectors = words @ space.word_vectors.astype(np.float32)
        vectors = sizes * normalize(vectors) if vectors.size else vectors
        sums = Sums(words, vectors, np.zeros((len(sizes), self.clusters.embeddings.shape[1])))
        more = Clusters.of(sums, (sizes[:, 0] + 1) / (self.n_documents + 1))
        return replace(self, space=space, clusters=self.clusters.extended(more))

    def spread(self, columns: np.ndarray, n_words: int) -> Leaves:
        """Return the leaves with their words at `columns` of a larger vocabulary. The others are unseen."""
        if len(columns) == n_words:
            return self
        return replace(
            self,
            counts=self.counts.widen(columns, n_words),
            in_corpus=spread(self.in_corpus, columns, n_words),
            space=self.space.spread(columns, n_words),
            word_leaves=None
            if self.word_leaves is None
            else NO_SUBJECT + spread(self.word_leaves - NO_SUBJECT, columns, n_words),
            clusters=self.clusters.spread(columns, n_words),
            codes=self.codes and replace(self.codes, by_word=spread(self.codes.by_word, columns, n_words)),
        )

    def with_words(self, support: np.ndarray, n_documents: float, *, are_added: bool) -> Leaves:
        """Give a weight to each unseen word that has some `support` among these documents."""
        leaves = self.spread(np.arange(self.counts.n_words), len(support))
        space = leaves.space
        is_new = (space.word_weights == 0) & (support > 0)
        weights = np.where(is_new, word_rarity(support, n_documents), space.word_weights).astype(np.float32)
        is_added = space.is_added | (is_new & are_added)
        return replace(leaves, space=replace(space, word_weights=weights, is_added=is_added))

    def with_clusters(self, clusters: Clusters, rule: Rule) -> Leaves:
        """Append the clusters of an edit, with no documents counted in them yet, and its rule."""
        rules: Sequence[Rule] = [*self.rules, rule]
        last = self.rules[-1] if self.rules else None
        # A run of refiles is one rule, so that filing does not slow down with each.
        if (
            isinstance(last, Corrections)
            and isinstance(rule, Corrections)
            and np.array_equal(last.rivals, rule.rivals)
        ):
            all_clusters, targets = (
                np.append(last.clusters, rule.clusters),
                np.append(last.targets, rule.targets),
            )
            rules = [*self.rules[:-1], replace(rule, clusters=all_clusters, targets=targets)]
        census = self.census and replace(self.census, n_filed=np.pad(self.census.n_filed, (0, len(clusters))))
        counts = self.counts.padded(len(clusters))
        return replace(
            self, counts=counts, census=census, clusters=self.clusters.extended(clusters), rules=[*rules]
        )

    def with_pins(self, pins: Pins) -> Leaves:
        if self.pins and self.pins[-1].n_words == pins.n_words:
            return replace(self, pins=[*self.pins[:-1], self.pins[-1].then(pins)])
        return replace(self, pins=[*self.pins, pins])

    def with_counts(self, counts: LeafWordCounts, census: Census | None = None) -> Leaves:
        """Add the counts of more documents, or of some that moved. Only a `census` changes the sizes."""
        in_batch, n_batch = counts.total()
        return replace(
            self,
            counts=self.counts.plus(counts),
            # A move adds nothing to the corpus, but for rounding.
            in_corpus=self.in_corpus + in_batch * (in_batch > 0.5),
            n_documents=self.n_documents + n_batch,
            census=self.census.plus(census) if self.census and census else self.census,
        )
