"""How many levels and topics the documents hold, for `n_topics="auto"`."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
import torch
from scipy.cluster.hierarchy import linkage, to_tree
from torch import Tensor
from torch.nn.functional import normalize

from hitopic._clusters.finding.grouping import contract, in_order, merge_closest, modularity, partition
from hitopic._clusters.finding.kmeans import cluster_sums
from hitopic._clusters.finding.levels import cluster_links
from hitopic._clusters.finding.neighbours import Neighbourhood
from hitopic._clusters.finding.pieces import find_pieces
from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.sparse import proportions

# Leaves are made by merging pieces. The number of pieces is the first value times the square root of the
# number of documents, and at most the second value.
_PIECES_PER_ROOT, _MOST_LEAVES = 1.25, 1500
# The test for themes reads a sample, so it can miss a rare theme beside a large one. Two groups therefore
# also count as different themes if their cosine is below the first value, and one of them is so tight that
# the mean of its unit vectors is longer than the second value.
_FAR_COSINE, _TIGHT = 0.3, 0.85
# A leaf needs this many documents, unless the corpus is smaller than a few such leaves.
_FEWEST_DOCUMENTS = 6
# The tree is flat if it has fewer leaves than the first value, or if the modularity of its roots is below the
# second. The third is the largest number of roots.
_FEWEST_TO_GROUP, _LEAST_MODULARITY, _MOST_ROOTS = 4, 0.05, 16
# There is at least one root per this many leaves, until there are this many roots. Modularity alone would
# choose a few very broad roots, such as periods of history.
_LEAVES_PER_ROOT, _ENOUGH_ROOTS = 8, 6
# The number of roots is chosen on at most this many groups of leaves.
_MOST_COMPARED = 128
# With more leaves per root than this, there is a middle level.
_MOST_CHILDREN = 6
# The test for themes reads this many rows and words, and needs a score of this many standard errors.
_TESTED_ROWS, _TESTED_WORDS, _STANDARD_ERRORS = 2000, 400, 3.5


def largest_shape(n_documents: float = math.inf) -> tuple[int, int, int]:
    """Return the most topics that each level can have under "auto"."""
    n_leaves = max(1, int(min(_PIECES_PER_ROOT * n_documents**0.5, _MOST_LEAVES)))
    n_roots = min(_MOST_ROOTS, n_leaves)
    return n_roots, round(math.sqrt(n_roots * n_leaves)), n_leaves


def has_themes(rows: sp.csr_array, processes: ProcessGroup, random: np.random.Generator) -> bool:
    """Whether words that go together in one half of the documents also do so in the other half."""
    shares = proportions(rows[random.permutation(rows.shape[0])[: _TESTED_ROWS // processes.size]])
    n_rows = sum(processes.gather(shares.shape[0]))
    support = processes.total(np.bincount(shares.indices, minlength=shares.shape[1]))
    words = np.argsort(-support, kind="stable")[: min(_TESTED_WORDS, np.count_nonzero(support))]
    lengths, shares = np.diff(shares.indptr), shares[:, words].astype(np.float32).toarray()
    first, second = (_excess(shares[half::2], lengths[half::2], processes) for half in (0, 1))
    scores = []
    for chooser, judge in ((first, second), (second, first)):
        together = np.triu(processes.total(chooser.T @ chooser), 1).clip(0)
        scores.append(((judge @ together) * judge).sum(axis=1))
    # Without themes, no pair of words has a positive covariance, so the scores' mean is at most 0.
    # Taking square roots only lowers it further, and keeps one unusual document from inflating the variance.
    values = np.concatenate(scores)
    values = np.sign(values) * np.sqrt(np.abs(values))
    total, squares = processes.total(np.array([values.sum(), values @ values])) / n_rows
    return bool(total > _STANDARD_ERRORS * math.sqrt(max(squares - total**2, 0) / n_rows))


def _excess(shares: np.ndarray, lengths: np.ndarray, processes: ProcessGroup) -> np.ndarray:
    """Standardise each word's share of each row. Its noise falls with the square root of the row's length."""
    mean = processes.total(lengths @ shares) / max(sum(processes.gather(lengths.sum())), 1)
    return ((shares - mean) * np.sqrt(lengths[:, None] / mean.clip(1e-30))).astype(np.float32)


def choose_shape(
    documents: Neighbourhood,
    vectors: Tensor,
    n_corpus: int,
    is_mixed: Callable[[np.ndarray], bool],
    processes: ProcessGroup,
    generator: torch.Generator,
    random: np.random.Generator,
) -> tuple[tuple[int, ...], np.ndarray]:
    """Return the number of topics at each level, and each document's leaf.

    The documents are cut into pieces, and a dendrogram of those is divided from the top for as long as a
    branch holds several themes. `is_mixed` tests that for the documents of a mask, and all processes make the
    same calls to it.
    `vectors` are those of the documents before smoothing.
    """
    points = documents.points
    n_pieces = largest_shape(n_corpus)[-1]
    pieces = in_order(find_pieces(points, n_pieces, generator))
    centres = normalize(cluster_sums(points, pieces, pieces.max() + 1), dim=1).double().cpu().numpy()
    sums = cluster_sums(vectors, pieces, len(centres)).cpu().numpy()
    pieces, centres, sums = processes.gather((pieces, centres, sums))[0]
    sizes, groups = np.bincount(pieces), np.zeros(len(centres), dtype=int)
    fewest = min(_FEWEST_DOCUMENTS, len(pieces) // 4)
    branches = [to_tree(linkage(centres, "average"))] if len(centres) > 1 else []
    while branches:
        branch = branches.pop()
        own = branch.pre_order()
        groups[own] = own[0]
        parts = [] if branch.is_leaf() else [branch.left, branch.right]
        means = [sums[at].sum(axis=0) / sizes[at].sum() for at in (part.pre_order() for part in parts)]
        if parts and (_are_far_apart(*means) or is_mixed(np.isin(pieces, own))):
            branches += parts
    # A group that is too small for a leaf joins the nearest piece of another.
    is_kept = np.bincount(groups, sizes)[groups] >= fewest
    nearest = (
        np.flatnonzero(is_kept)[(centres @ centres[is_kept].T).argmax(axis=1)]
        if is_kept.any()
        else 0 * groups
    )
    leaves = in_order(groups[nearest][pieces])
    links = cluster_links(documents, cluster_sums(documents.points, leaves, leaves.max() + 1))
    return processes.gather(_level_sizes(links, random))[0], leaves


def _are_far_apart(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether two groups with these mean vectors are plainly different themes, however small one is."""
    lengths = np.linalg.norm([first, second], axis=1)
    return bool(lengths.max() > _TIGHT and first @ second < _FAR_COSINE * lengths.prod())


def _level_sizes(links: np.ndarray, random: np.random.Generator) -> tuple[int, ...]:
    """Return the shape above these leaves: the number of roots is the one with the best modularity."""
    n_leaves = len(links)
    if n_leaves < _FEWEST_TO_GROUP:
        return (n_leaves,)
    if n_leaves > _MOST_COMPARED:
        links = contract(links, merge_closest(links, _MOST_COMPARED))
    counts = range(
        int(np.clip(n_leaves // _LEAVES_PER_ROOT, 2, _ENOUGH_ROOTS)), min(n_leaves // 2, _MOST_ROOTS) + 1
    )
    best, n_roots = max((modularity(links, partition(links, n, random)), n) for n in counts)
    if best < _LEAST_MODULARITY:
        return (n_leaves,)
    return sizes_between(n_roots, n_leaves)


def sizes_between(n_roots: int, n_leaves: int) -> tuple[int, ...]:
    """Return the sizes of these two levels, with a middle one if roots would have too many children."""
    if n_leaves <= _MOST_CHILDREN * n_roots:
        return n_roots, n_leaves
    return n_roots, round(math.sqrt(n_roots * n_leaves)), n_leaves
