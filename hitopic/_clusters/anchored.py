"""What a model of passages knows beyond its clusters: their anchors, and how many texts mention each."""

from __future__ import annotations

import zlib
from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from hitopic._clusters.census import Census
from hitopic._compute.sparse import membership_matrix
from hitopic._hierarchy import Hierarchy

# How a text mentions a cluster: only by an anchor, or by a passage that is assigned to it.
BY_ANCHOR, ASSIGNED = 1, 2


@dataclass(frozen=True)
class Anchored:
    """The anchors of the clusters, and the clusters that the training texts mention.

    Attributes
    ----------
    words : list of str
        The anchors, with each cluster's most important first.
    clusters : ndarray of int
        The cluster of each anchor.
    mentioned : CSR matrix of shape (n_texts, n_clusters)
        `BY_ANCHOR` or `ASSIGNED`. A parent counts a text once, so sizes after a merge or a move need whole
        rows. They are sorted, so none can be traced to a text by its position.
    texts : Census
        How much each of those rows counts, and a sketch by which a later batch knows the texts again.
    """

    words: list[str]
    clusters: np.ndarray
    mentioned: sp.csr_array
    texts: Census

    @classmethod
    def of(cls, words: list[str], clusters: np.ndarray) -> Anchored:
        """Return anchors that have counted no text yet."""
        return cls(words, np.asarray(clusters, dtype=np.intp), sp.csr_array((0, 1)), Census.empty(0))

    def counting(self, mentioned: sp.csr_array, texts: Census) -> Anchored:
        """Return the anchors with these texts in place of those counted so far."""
        keys = mentioned @ np.random.default_rng(0).random(mentioned.shape[1])
        rows = np.flatnonzero((keys > 0) & (texts.n_filed > 0))
        rows = rows[np.argsort(keys[rows], kind="stable")]
        kept = Census(texts.n_filed[rows].astype(np.float32), texts.sketch)
        return replace(self, mentioned=sp.csr_array(mentioned[rows], dtype=np.int8), texts=kept)

    def sized(self, hierarchy: Hierarchy, leaf_of_cluster: np.ndarray) -> Hierarchy:
        """Return the tree whose sizes are the shares of the texts that mention each topic."""
        members = membership_matrix(leaf_of_cluster[: self.mentioned.shape[1]], hierarchy.n_topics[-1])
        leaves, weights = self.mentioned @ members.T, self.texts.n_filed.astype(float)
        total = weights @ (np.diff(leaves.indptr) > 0) or 1
        levels = (leaves @ hierarchy.members(level).T for level in range(hierarchy.n_levels))
        return replace(hierarchy, sizes=[weights @ level.sign() / total for level in levels])


def census_of(passages: list[str], rows: np.ndarray, n_texts: int) -> Census:
    """Count each text once. Its hash is the sum of those of its passages."""
    hashes = np.zeros(n_texts, dtype=np.uint32)
    own = (zlib.crc32(passage.encode(errors="surrogatepass")) for passage in passages)
    np.add.at(hashes, rows, np.fromiter(own, dtype=np.uint32, count=len(rows)))
    return Census.empty(n_texts).plus(Census(np.ones(n_texts), hashes[hashes > 0]))
