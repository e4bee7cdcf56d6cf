"""How alike leaves are, by the words of their documents."""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import normalize

from hitopic._clusters.counts import LeafWordCounts
from hitopic._clusters.finding.grouping import cheapest_pairs, in_order
from hitopic._compute.arrays import divide
from hitopic._compute.sparse import with_values
from hitopic._compute.weighting import idf
from hitopic._model.curated import CuratedTopics
from hitopic._model.parts import widened

# Two clusters are one theme if they are more alike than the median leaf is to its nearest leaf, by this
# share of the way to 1. In any tree they are siblings below the second likeness,
# and plain twins above the third.
_BEYOND_LEAVES, _SIBLINGS, _TWINS = 0.12, 0.38, 0.7


def leaf_cosines(topics: CuratedTopics, new: sp.csr_array | None = None) -> np.ndarray:
    """Return the cosines between the visible leaves, and after them those with the counts `new`.

    A leaf's vector is the root of each word's share, less the mean over the leaves. The root keeps
    the few commonest words from deciding.
    """
    n_holding = topics.leaf_counts.table()
    if new is not None:
        n_holding.resize((n_holding.shape[0], new.shape[1]))
        n_holding = sp.vstack([n_holding, new], format="csr")
    shares = sp.csr_array(normalize(n_holding, norm="l1"))
    roots = with_values(shares, np.sqrt(shares.data))
    products = (roots @ roots.T).toarray()
    products += products.mean() - products.mean(axis=0) - products.mean(axis=1)[:, None]
    lengths = np.sqrt(products.diagonal().clip(0))
    return divide(products, np.outer(lengths, lengths))


def join_twins(topics: CuratedTopics, clusters: LeafWordCounts, is_strict: bool) -> np.ndarray:
    """Return the theme of each cluster of new documents. If it `is_strict`, only plain twins are joined."""
    in_corpus, n_documents = topics.parts.corpus()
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
    return in_order(themes)


class _Overlaps:
    """The weighted words that the documents of two clusters share, beyond what the corpus explains."""

    def __init__(self, counts: LeafWordCounts, in_corpus: np.ndarray, weights: np.ndarray) -> None:
        table = widened(counts.table(), len(weights))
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
