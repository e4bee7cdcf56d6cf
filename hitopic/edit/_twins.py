"""Joins the clusters of a batch that are one theme. Each function takes and returns each row's cluster."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import permutations

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from hitopic._clusters.counts import LeafWordCounts
from hitopic._clusters.finding.grouping import cheapest_pairs, in_order
from hitopic._clusters.samples import Samples
from hitopic._compute.arrays import divide
from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.sparse import membership_matrix
from hitopic._compute.weighting import idf
from hitopic._hierarchy import LABEL_WORDS
from hitopic._keywords import top_columns
from hitopic._keywords.typical import typicality
from hitopic._model.curated import CuratedTopics
from hitopic.edit._learning import held_out_leads
from hitopic.edit._subject import Subject

# Two clusters are one theme if they are more alike than the median leaf is to its nearest leaf, by this
# share of the way to 1. In any tree they are siblings below the second likeness,
# and plain twins above the third.
_BEYOND_LEAVES, _SIBLINGS, _TWINS = 0.12, 0.38, 0.7
# A small theme is a thread of a larger one if its documents get this share of the lead of that one's own.
_THREAD = 0.6


def join_twins(
    topics: CuratedTopics, counts: sp.csr_array, labels: np.ndarray, is_strict: bool
) -> np.ndarray:
    """Join clusters until they differ as much as the leaves do. If it `is_strict`, join only plain twins."""
    clusters = LeafWordCounts.count(counts, labels, labels.max() + 1, ProcessGroup())
    in_corpus, n_documents = topics.leaves.corpus
    in_corpus = np.pad(in_corpus, (0, clusters.n_words - len(in_corpus))) + clusters.table().sum(axis=0)
    weights = idf(in_corpus, n_documents + clusters.n_documents.sum()).clip(0)
    least = _TWINS
    if not is_strict:
        leaves = _Overlaps(topics.leaf_counts, in_corpus, weights)
        nearest = [np.delete(leaves.likeness(leaf), leaf).max(initial=0) for leaf in range(len(leaves.sizes))]
        least = np.clip(np.median(nearest) + _BEYOND_LEAVES * (1 - np.median(nearest)), _SIBLINGS, _TWINS)
    overlaps, themes = _Overlaps(clusters, in_corpus, weights), np.arange(len(clusters.n_documents))
    for kept, gone, cost in cheapest_pairs(
        len(themes), lambda cluster: -overlaps.likeness(cluster, is_strict)
    ):
        if -cost < least:
            break
        overlaps.merge(kept, gone)
        themes[themes == gone] = kept
    return in_order(themes)[labels]


def join_threads(subject: Subject, samples: Samples, themes: np.ndarray) -> np.ndarray:
    """Join each small theme to a much larger one whose leaf would take its documents."""
    if not themes.max():
        return themes
    leads, sizes = held_out_leads(subject.topics.leaves, subject.shown, samples, themes), np.bincount(themes)
    medians = np.array([np.median(leads[themes == theme], axis=0) for theme in range(len(sizes))])
    closeness = divide(medians, medians.diagonal()) * (medians.diagonal() > 0) * (2 * sizes[:, None] <= sizes)
    joined = np.arange(len(sizes))
    for theme in np.argsort(sizes, kind="stable"):
        if closeness[theme].max() > _THREAD:
            joined[joined == theme] = closeness[theme].argmax()
    return np.unique(joined[themes], return_inverse=True)[1]


def join_spellings(
    topics: CuratedTopics, counts: sp.csr_array, themes: np.ndarray, vocabulary: Sequence[str]
) -> np.ndarray:
    """Join a theme whose first keyword is a hashtag to the one that writes it as two words.

    Their documents share few words, since each has only one spelling.
    """
    if len(vocabulary) != counts.shape[1]:
        return themes
    n_holding, in_corpus = membership_matrix(themes) @ counts.sign(), topics.leaves.in_corpus
    in_corpus = np.pad(in_corpus, (0, counts.shape[1] - len(in_corpus))) + n_holding.sum(axis=0)
    scores = typicality(
        n_holding, np.bincount(themes), in_corpus / (topics.leaves.n_documents + len(themes)), 1
    )
    keywords = [[vocabulary[at] for at in own] for own in top_columns(scores.toarray(), LABEL_WORDS)]
    pairs = [{first + second for first, second in permutations(own, 2)} for own in keywords]
    is_joined = np.array([[own[0].lstrip("#") in other for other in pairs] for own in keywords])
    return connected_components(is_joined, directed=False)[1][themes]


class _Overlaps:
    """The weighted words that the documents of two clusters share, beyond what the corpus explains."""

    def __init__(self, counts: LeafWordCounts, in_corpus: np.ndarray, weights: np.ndarray) -> None:
        table = counts.widen(np.arange(counts.n_words), len(weights)).table()
        self.sizes, self._lengths = counts.n_documents.copy(), table @ weights
        usual = table @ (weights * in_corpus) / np.sqrt(weights @ in_corpus**2).clip(1e-30)
        # These are sums over all pairs of documents. No document is paired with itself.
        self._sums = (table * weights @ table.T).toarray() - np.outer(usual, usual)
        self._sums -= np.diag(self._lengths - divide(usual**2, self.sizes))

    def likeness(self, cluster: int, is_strict: bool = False) -> np.ndarray:
        """Return the overlap with each cluster, over that within the two. Two halves of a theme score 1.

        Unless it `is_strict`, only the broader of the two counts, so a theme and a thread of it score 1 too.
        """
        pairs = self._lengths**2 * (1 - 1 / self.sizes.clip(1))
        within = divide(self._sums.diagonal() * (pairs > 0), pairs).clip(0)
        scale = np.sqrt(within * within[cluster]) if is_strict else np.minimum(within, within[cluster])
        scale *= self._lengths * self._lengths[cluster]
        return divide(self._sums[cluster] * (scale > 0), scale)

    def merge(self, kept: int, gone: int) -> None:
        self._sums[kept] += self._sums[gone]
        self._sums[:, kept] += self._sums[:, gone]
        self.sizes[kept] += self.sizes[gone]
        self._lengths[kept] += self._lengths[gone]
