"""Leaves as clusters of documents, and the levels above them from the links between those clusters."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn.functional import normalize, one_hot

from hitopic._clustering.grouping import cheapest_pairs, contract, merge_closest, partition
from hitopic._clustering.kmeans import move_centres, spherical_kmeans, spread_centres
from hitopic._clustering.neighbours import Neighbourhood
from hitopic._compute.sparse import Rows, membership_matrix
from hitopic._hierarchy import assign_parents

# Several rough trees vote on each document's root. One alone gives other roots on slightly other rows.
_VOTERS, _VOTER_ROUNDS = 5, 3
# The votes join a document's unit vector at this length, so that few leaves straddle two roots.
_VOTE_LENGTH = 0.25
_LEAF_ROUNDS, _ROOT_STARTS = 6, 8
# Leaves are joined from this many pieces each, but from at most this many more pieces than leaves.
# With more to spare, many leaves grow uneven, and then serve less well as features.
_PIECES_PER_LEAF, _MOST_SPARE_PIECES = 3, 48
# The first centres of k-means are picked among this many documents, or this many per cluster.
_SEEDING_DOCUMENTS, _SEEDING_PER_CLUSTER = 2000, 8
# Cosines times this are the logits by which a document also belongs to the leaves beside its own.
_LINK_SHARPNESS = 7.0
# A seeded topic claims the leaves where its words are at least this frequent: relative to the leaf
# where they are most frequent, and to the corpus.
_CLAIM_OF_BEST, _CLAIM_OF_CORPUS = 0.25, 2.0
# The first is waived for a leaf that sends this share of its links to those leaves: a subtheme, such as
# diets under medicine, has words of its own.
_CLAIM_BY_LINKS = 0.25


class ClusterTree(NamedTuple):
    """Each document's leaf, and each level's parents as in `Hierarchy`. Seeded topics come first."""

    leaves: np.ndarray
    parents: list[np.ndarray]
    n_leaves: int


class SeedShares(NamedTuple):
    """The share of each seeded topic's words in each document, and the level of those topics."""

    shares: np.ndarray
    level: int


def cluster_tree(
    documents: Neighbourhood,
    n_topics: Sequence[int],
    seeds: SeedShares,
    generator: torch.Generator,
    random: np.random.Generator,
    leaves: np.ndarray | None = None,
) -> ClusterTree:
    """Return a tree of the sizes `n_topics`. Its `leaves` may be given, but seeds overrule those."""
    points, n_leaves = documents.points, n_topics[-1]
    if len(n_topics) > 1:
        votes = _root_votes(documents, n_topics, generator, random)
        points = normalize(torch.cat([points, _VOTE_LENGTH * votes], dim=1), dim=1)
    # Squared, so that a document that mentions a seed word in passing counts for little.
    themes = normalize(torch.as_tensor(seeds.shares.T**2, dtype=points.dtype) @ points, dim=1)
    if leaves is None or len(themes):
        leaves = _find_leaves(points, n_leaves, generator, themes)
    if len(n_topics) == 1:
        return ClusterTree(leaves, [], n_leaves)

    claims = _claims(leaves, n_leaves, seeds.shares, documents.links, spare=n_leaves - n_topics[seeds.level])
    links = cluster_links(documents, leaves, n_leaves)
    if len(themes) == n_topics[seeds.level]:
        # No topic of that level is left for the other leaves, so each joins its closest seeded one.
        closeness = links[:, : len(themes)] / links[: len(themes)].sum(axis=1)
        claims = np.where(claims < 0, closeness.argmax(axis=1), claims)
    roots = _elect_roots(
        votes, leaves, claims if seeds.level == 0 else np.full(n_leaves, -1), n_topics[0], generator
    )
    return ClusterTree(leaves, _levels(links, roots, claims, n_topics, seeds.level), n_leaves)


def _find_leaves(points: Tensor, n_leaves: int, generator: torch.Generator, fixed: Tensor) -> np.ndarray:
    """Cut the documents into more pieces than leaves, and join the closest.

    k-means alone would rather halve a large theme than spend a leaf on a small one. The centres in `fixed`
    are never merged with each other.
    """
    n_pieces = min(_PIECES_PER_LEAF * n_leaves, n_leaves + _MOST_SPARE_PIECES)
    pieces = find_clusters(points, n_pieces, _LEAF_ROUNDS, generator, fixed)
    sums = cluster_sums(points, pieces, n_pieces).numpy()
    sizes = np.bincount(pieces, minlength=n_pieces) + 1e-6
    centres, alive = _unit_length(sums), np.ones(n_pieces, dtype=bool)
    centres[: len(fixed)] = fixed.numpy()

    def costs_of(piece: int) -> np.ndarray:
        # Ward's cost, with the root of its size factor.
        row = (1 - centres @ centres[piece]) * np.sqrt(sizes * sizes[piece] / (sizes + sizes[piece]))
        row[: len(fixed) if piece < len(fixed) else 0] = np.inf
        return row

    for kept, gone, _ in islice(cheapest_pairs(n_pieces, costs_of), n_pieces - n_leaves):
        sums[kept] += sums[gone]
        sizes[kept] += sizes[gone]
        alive[gone] = False
        if kept >= len(fixed):
            centres[kept] = _unit_length(sums[[kept]])[0]
    return (points @ torch.as_tensor(centres[alive]).T).numpy().argmax(axis=1)


def _unit_length(rows: np.ndarray) -> np.ndarray:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-12)


def find_clusters(
    points: Tensor, n_clusters: int, rounds: int, generator: torch.Generator, fixed: Tensor | None = None
) -> np.ndarray:
    """Return each point's cluster by k-means. The first clusters keep the `fixed` centres."""
    fixed = points[:0] if fixed is None else fixed
    weights = torch.ones_like(points[:, 0])
    n_drawn = max(_SEEDING_DOCUMENTS, _SEEDING_PER_CLUSTER * n_clusters)
    drawn = torch.randperm(len(points), generator=generator)[:n_drawn]
    centres = spread_centres(points[drawn], weights[drawn], n_clusters, fixed, generator)
    centres = move_centres(points, weights, centres, rounds, n_fixed=len(fixed))
    return (points @ centres.T).numpy().argmax(axis=1)


def cluster_sums(points: Tensor, clusters: np.ndarray, n_clusters: int) -> Tensor:
    return points.new_zeros(n_clusters, points.shape[1]).index_add_(0, torch.as_tensor(clusters), points)


def cluster_links(documents: Neighbourhood, clusters: np.ndarray, n_clusters: int) -> np.ndarray:
    """Return how strongly the documents' links tie each cluster to each other one.

    Documents count by soft membership, so that clusters with no direct link still have a nearest one.
    """
    centres = normalize(cluster_sums(documents.points, clusters, n_clusters), dim=1)
    members = (_LINK_SHARPNESS * documents.points @ centres.T).softmax(dim=1)
    links = (members.T @ Rows(documents.links, members.device).times(members)).double().numpy()
    np.fill_diagonal(links, 0)
    return (links + links.T) / 2 + 1e-12


def _root_votes(
    documents: Neighbourhood, n_topics: Sequence[int], generator: torch.Generator, random: np.random.Generator
) -> Tensor:
    """Return unit rows that hold each document's root in each of several rough trees."""
    votes = []
    for _ in range(_VOTERS):
        leaves = find_clusters(documents.points, n_topics[-1], _VOTER_ROUNDS, generator)
        roots = partition(cluster_links(documents, leaves, n_topics[-1]), n_topics[0], random)
        votes.append(one_hot(torch.as_tensor(roots[leaves]), n_topics[0]))
    return torch.cat(votes, dim=1).to(documents.points.dtype) / math.sqrt(_VOTERS)


def _claims(
    leaves: np.ndarray, n_leaves: int, shares: np.ndarray, links: sp.csr_array, spare: int
) -> np.ndarray:
    """Return the seeded topic that each leaf belongs to, or -1.

    Topic k has leaf k, and at most `spare` other leaves are claimed.
    """
    n_seeded, claims = shares.shape[1], np.full(n_leaves, -1)
    if not n_seeded:
        return claims
    members = membership_matrix(leaves, n_leaves)
    rates = members @ shares / members.sum(axis=1).clip(1)[:, None]
    of_corpus = rates / (_CLAIM_OF_CORPUS * shares.mean(axis=0)).clip(1e-30)
    of_best = rates / (_CLAIM_OF_BEST * rates.max(axis=0)).clip(1e-30)
    between = (members @ links @ members.T).toarray()
    np.fill_diagonal(between, 0)
    sent = between @ (np.minimum(of_corpus, of_best) >= 1) / between.sum(axis=1, keepdims=True).clip(1e-30)
    strength = np.minimum(of_corpus, np.maximum(of_best, sent / _CLAIM_BY_LINKS))
    strength[:n_seeded] = 0
    strongest = np.argsort(-strength.max(axis=1), kind="stable")[:spare]
    claimed = strongest[strength[strongest].max(axis=1) >= 1]
    claims[claimed], claims[:n_seeded] = strength[claimed].argmax(axis=1), np.arange(n_seeded)
    return claims


def _elect_roots(
    votes: Tensor, leaves: np.ndarray, claims: np.ndarray, n_roots: int, generator: torch.Generator
) -> np.ndarray:
    """Return each leaf's root. A claimed leaf has its own; of the rest, those with like votes go together."""
    roots, n_seeded, free = claims.copy(), claims.max() + 1, np.flatnonzero(claims < 0).tolist()
    if free:
        tallies = normalize(cluster_sums(votes, leaves, len(claims))[free], dim=1)
        sizes = torch.as_tensor(np.bincount(leaves, minlength=len(claims))[free] + 1e-6, dtype=votes.dtype)
        centres = spherical_kmeans(tallies, sizes, n_roots - n_seeded, generator, n_starts=_ROOT_STARTS)
        roots[free] = n_seeded + assign_parents((tallies @ centres.T).numpy())
    return roots


def _levels(
    links: np.ndarray, roots: np.ndarray, claims: np.ndarray, n_topics: Sequence[int], seed_level: int
) -> list[np.ndarray]:
    """Merge each level into the one above, within the roots and, up to their level, the seeded topics."""
    all_parents: list[np.ndarray] = []
    for level in reversed(range(len(n_topics) - 1)):
        n_seeded = claims.max() + 1 if level >= seed_level else 0
        families = np.where((claims >= 0) & (n_seeded > 0), claims, n_seeded + roots)
        n_urgent = n_seeded if level == seed_level else 0
        parents = merge_closest(
            links, n_topics[level], families=families, n_apart=n_seeded, n_urgent=n_urgent
        )
        first = np.unique(parents, return_index=True)[1]
        links, roots, claims = contract(links, parents), roots[first], claims[first]
        all_parents.insert(0, parents)
    return all_parents


def by_family(tree: ClusterTree, n_seeded: int, seed_level: int) -> ClusterTree:
    """Renumber each level: seeded topics first, and the rest by parent and then by size."""
    sizes = [np.bincount(tree.leaves, minlength=tree.n_leaves)]
    for parents in reversed(tree.parents):
        sizes.insert(0, np.bincount(parents, sizes[0]))
    all_parents, numbers = [], np.zeros(0, dtype=int)
    for level, size in enumerate(sizes):
        family = numbers[tree.parents[level - 1]] if level else np.zeros(len(size), dtype=int)
        seeded_first = np.minimum(np.arange(len(size)), n_seeded if level >= seed_level else 0)
        order = np.lexsort((-size, family, seeded_first))
        numbers = np.argsort(order)
        all_parents.append(family[order])
    return ClusterTree(numbers[tree.leaves], all_parents[1:], tree.n_leaves)
