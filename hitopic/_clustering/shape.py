"""How many levels and topics the documents hold, for `n_topics="auto"`."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
import torch

from hitopic._clustering.grouping import cheapest_pairs, in_order, modularity, partition
from hitopic._clustering.levels import cluster_links, find_clusters
from hitopic._clustering.neighbours import Neighbourhood
from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.sparse import membership_matrix, proportions

# Leaves are made by joining small pieces: at most this many, of this many documents on average.
MOST_LEAVES, _PIECE_DOCUMENTS = 160, 14
_PIECE_ROUNDS = 8
# Two pieces mix by 1 if they have all the links that chance would give them. Above the last of these
# values they always join; above the others, only if together they hold a single theme.
_MIXING = (0.05, 0.1, 0.2, 0.35)
# More than any mixing, so that a small piece is joined first.
_FIRST = 10.0
# A leaf needs this many documents, unless the corpus is smaller than a few such leaves.
_FEWEST_DOCUMENTS = 6
# Fewer leaves than this need no roots. Roots must reach this modularity, and number this many at most.
_FEWEST_TO_GROUP, _LEAST_MODULARITY, _MOST_ROOTS = 4, 0.05, 16
# With more leaves per root than this, there is a middle level.
_MOST_CHILDREN = 6
LARGEST_SHAPE = (_MOST_ROOTS, round(math.sqrt(_MOST_ROOTS * MOST_LEAVES)), MOST_LEAVES)
# The test for themes reads this many rows and words, and asks for this many standard errors.
_TESTED_ROWS, _TESTED_WORDS, _STANDARD_ERRORS = 3000, 400, 3.5


def has_themes(rows: sp.csr_array, processes: ProcessGroup, random: np.random.Generator) -> bool:
    """Whether words that go together in one half of the documents also do so in the other half."""
    shares = proportions(rows[random.permutation(rows.shape[0])[: _TESTED_ROWS // processes.size]])
    n_rows = sum(processes.gather(shares.shape[0]))
    support = processes.total(np.bincount(shares.indices, minlength=shares.shape[1]))
    words = np.argsort(-support, kind="stable")[: min(_TESTED_WORDS, np.count_nonzero(support))]
    lengths, shares = np.diff(shares.indptr), shares[:, words].toarray()
    first, second = (_excess(shares[half::2], lengths[half::2], processes) for half in (0, 1))
    scores = []
    for chooser, judge in ((first, second), (second, first)):
        together = np.triu(processes.total(chooser.T @ chooser), 1).clip(0)
        scores.append(((judge @ together) * judge).sum(axis=1))
    # Without themes, no pair of words has a positive covariance, so the scores' mean is at most 0.
    # Their roots only lower it further, and keep one odd document from hiding the rest in its spread.
    values = np.concatenate(scores)
    values = np.sign(values) * np.sqrt(np.abs(values))
    total, squares = processes.total(np.array([values.sum(), values @ values])) / n_rows
    return bool(total > _STANDARD_ERRORS * math.sqrt(max(squares - total**2, 0) / n_rows))


def _excess(shares: np.ndarray, lengths: np.ndarray, processes: ProcessGroup) -> np.ndarray:
    """Return each share less its word's mean, over its noise: that falls with the root of the length."""
    mean = processes.total(lengths @ shares) / max(sum(processes.gather(lengths.sum())), 1)
    return (shares - mean) * np.sqrt(lengths[:, None] / mean.clip(1e-30))


def choose_shape(
    documents: Neighbourhood,
    is_mixed: Callable[[np.ndarray], bool],
    processes: ProcessGroup,
    generator: torch.Generator,
    random: np.random.Generator,
) -> tuple[tuple[int, ...], np.ndarray]:
    """Return the number of topics at each level, and each document's leaf.

    `is_mixed` says whether the documents of a mask hold more than one theme. All processes call it alike.
    """
    n_documents = len(documents.points)
    n_pieces = min(MOST_LEAVES, max(n_documents // _PIECE_DOCUMENTS, math.isqrt(n_documents)))
    pieces = in_order(find_clusters(documents.points, n_pieces, _PIECE_ROUNDS, generator))
    members = membership_matrix(pieces)
    joined = _join_pieces((members @ documents.links @ members.T).toarray(), np.bincount(pieces))
    leaves, *coarser = processes.gather([groups[pieces] for groups in joined])[0]
    for groups in coarser:
        for group in range(groups.max() + 1):
            inside = groups == group
            if np.ptp(leaves[inside]) and not is_mixed(inside):
                leaves[inside] = leaves[inside].min()
    leaves = in_order(leaves)
    return _level_sizes(cluster_links(documents, leaves, leaves.max() + 1), random), leaves


def _join_pieces(links: np.ndarray, sizes: np.ndarray) -> list[np.ndarray]:
    """Return each piece's group at each value of `_MIXING`, finest first. Small pieces always join."""
    links, sizes, groups = links.copy(), sizes.copy(), np.arange(len(links))
    fewest, steps = min(_FEWEST_DOCUMENTS, sizes.sum() // 4), []

    def costs_of(piece: int) -> np.ndarray:
        # The ends of links, in this piece and in each other one, that stay within the two.
        ours, theirs = links[piece] + links[piece, piece], links[piece] + links.diagonal()
        is_small = np.minimum(sizes, sizes[piece]) < fewest
        return -links[piece] * (ours + theirs) / (ours * theirs) - _FIRST * is_small

    for kept, gone, cost in cheapest_pairs(len(links), costs_of):
        steps.append((-cost, in_order(groups)))
        links[kept] += links[gone]
        links[:, kept] += links[:, gone]
        sizes[kept] += sizes[gone]
        groups[groups == gone] = kept
    return [next((own for mixing, own in steps if mixing <= least), groups) for least in reversed(_MIXING)]


def _level_sizes(links: np.ndarray, random: np.random.Generator) -> tuple[int, ...]:
    """Return the shape above these leaves: the number of roots is the one with the best modularity."""
    n_leaves = len(links)
    if n_leaves < _FEWEST_TO_GROUP:
        return (n_leaves,)
    counts = range(2, min(n_leaves // 2, _MOST_ROOTS) + 1)
    best, n_roots = max((modularity(links, partition(links, n, random)), n) for n in counts)
    if best < _LEAST_MODULARITY:
        return (n_leaves,)
    if n_leaves <= _MOST_CHILDREN * n_roots:
        return n_roots, n_leaves
    return n_roots, round(math.sqrt(n_roots * n_leaves)), n_leaves
