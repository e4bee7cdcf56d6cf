"""The levels above the leaves, from votes on the roots and from the links between clusters."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn.functional import normalize

from hitopic._clustering.grouping import contract, merge_closest, partition
from hitopic._clustering.kmeans import cluster_sums, clusters_of, find_centres, spherical_kmeans
from hitopic._clustering.leaves import find_leaves
from hitopic._clustering.neighbours import Neighbourhood
from hitopic._compute.sparse import Rows, membership_matrix
from hitopic._hierarchy import assign_parents

# Several trial clusterings vote on each document's root. One alone gives other roots on slightly other rows.
_VOTERS, _TREE_ROUNDS, _FLAT_ROUNDS = 5, 3, 10
# A trial tree has at most this many leaves, or this many per root. Without links, it reads this many rows.
_TRIAL_LEAVES, _TRIAL_PER_ROOT, _TRIAL_DOCUMENTS = 128, 4, 20_000
# The votes join a document's unit vector at this length, so that few leaves straddle two roots.
_VOTE_LENGTH = 0.6
_ROOT_STARTS = 8
# The links between clusters are measured on about this many documents x clusters, at most.
_LINK_ENTRIES = 10_000_000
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
    themes = normalize(torch.as_tensor(seeds.shares.T**2).to(points) @ points, dim=1)
    if leaves is None or len(themes):
        leaves = find_leaves(points, n_leaves, generator, themes)
    if len(n_topics) == 1:
        return ClusterTree(leaves, [], n_leaves)

    claims = _claims(leaves, n_leaves, seeds.shares, documents.links, spare=n_leaves - n_topics[seeds.level])
    links = cluster_links(documents, cluster_sums(documents.broad, leaves, n_leaves))
    if len(themes) == n_topics[seeds.level]:
        # No topic of that level is left for the other leaves, so each joins its closest seeded one.
        closeness = links[:, : len(themes)] / links[: len(themes)].sum(axis=1)
        claims = np.where(claims < 0, closeness.argmax(axis=1), claims)
    roots = _elect_roots(
        votes, leaves, claims if seeds.level == 0 else np.full(n_leaves, -1), n_topics[0], generator
    )
    return ClusterTree(leaves, _levels(links, roots, claims, n_topics, seeds.level), n_leaves)


def cluster_links(documents: Neighbourhood, centres: Tensor) -> np.ndarray:
    """Return how strongly the documents, and any links between them, tie each cluster to each other one.

    Documents count by soft membership, so that clusters with no direct link still have a nearest one.
    """
    points, between = (
        documents.broad_sample(min(_TRIAL_DOCUMENTS, _LINK_ENTRIES // len(centres))),
        documents.links,
    )
    members = (points @ (_LINK_SHARPNESS * normalize(centres, dim=1)).T).softmax(dim=1)
    linked = members if between is None else Rows(between, members.device).times(members)
    links = (members.T @ linked).double().cpu().numpy()
    np.fill_diagonal(links, 0)
    return (links + links.T) / 2 + 1e-12


def _root_votes(
    documents: Neighbourhood, n_topics: Sequence[int], generator: torch.Generator, random: np.random.Generator
) -> Tensor:
    """Return unit rows that are alike for documents that the trial clusterings put in one root."""
    points, sample, n_roots = documents.broad, documents.broad_sample(_TRIAL_DOCUMENTS), n_topics[0]
    n_leaves, votes = min(n_topics[-1], max(_TRIAL_LEAVES, _TRIAL_PER_ROOT * n_roots)), []
    for _ in range(_VOTERS):
        centres = find_centres(sample, n_leaves, _TREE_ROUNDS, generator)
        votes.append(
            partition(cluster_links(documents, centres), n_roots, random)[clusters_of(points, centres)]
        )
        # Flat clusterings help where the vectors are smoothed. In a large corpus they only even out sizes.
        if documents.links is not None:
            votes.append(clusters_of(points, find_centres(points, n_roots, _FLAT_ROUNDS, generator)))
    columns = np.column_stack(votes) + n_roots * np.arange(len(votes))
    ballots = sp.csr_array(
        (np.ones(columns.size), columns.ravel(), np.arange(0, columns.size + 1, len(votes))),
        shape=(len(points), n_roots * len(votes)),
    )
    # The votes mostly agree, so two dimensions for each root hold them.
    axes = np.linalg.eigh((ballots.T @ ballots).toarray())[1][:, -2 * n_roots :]
    return normalize(Rows(ballots, points.device).times(torch.as_tensor(axes).to(points)), dim=1)


def _claims(
    leaves: np.ndarray, n_leaves: int, shares: np.ndarray, links: sp.csr_array | None, spare: int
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
    between = np.zeros((n_leaves, n_leaves)) if links is None else (members @ links @ members.T).toarray()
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
    """Return each leaf's root.

    A claimed leaf has its seeded topic. Other leaves that the trials group together get one root.
    """
    roots, n_seeded, free = claims.copy(), claims.max() + 1, np.flatnonzero(claims < 0).tolist()
    if free:
        tallies = normalize(cluster_sums(votes, leaves, len(claims))[free], dim=1)
        sizes = torch.as_tensor(np.bincount(leaves, minlength=len(claims))[free] + 1e-6).to(votes)
        centres = spherical_kmeans(tallies, sizes, n_roots - n_seeded, generator, n_starts=_ROOT_STARTS)
        roots[free] = n_seeded + assign_parents((tallies @ centres.T).cpu().numpy())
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
