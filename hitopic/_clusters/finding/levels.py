"""The levels above the leaves, from votes on the roots and from the links between clusters."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn.functional import normalize

from hitopic._clusters.finding.grouping import contract, merge_closest, partition
from hitopic._clusters.finding.kmeans import cluster_sums, clusters_of, find_centres, spherical_kmeans
from hitopic._clusters.finding.neighbours import Neighbourhood
from hitopic._clusters.finding.pieces import find_leaves
from hitopic._compute.sparse import Rows
from hitopic._hierarchy import assign_parents

# Several trial clusterings vote on each document's root. A single one would give different roots after a
# small change in the data.
_VOTERS, _TREE_ROUNDS, _FLAT_ROUNDS = 7, 2, 9
# A trial tree has at most this many leaves, or this many per root. Without links, it reads this many rows.
_TRIAL_LEAVES, _TRIAL_PER_ROOT, _TRIAL_DOCUMENTS = 128, 4, 20_000
# The votes are scaled to this length and appended to a document's unit vector, so that few leaves mix two
# roots. If they are longer, the documents on which they disagree get leaves of their own, which have no words
# in common.
_VOTE_LENGTH = 0.3
_ROOT_STARTS = 8
# The links between clusters are measured on about this many documents x clusters, at most.
_LINK_ENTRIES = 10_000_000
# A document's soft membership in the leaves is a softmax of its cosines times these values. The trial trees
# use the first, which gives more stable roots, and the levels below the roots use the second.
_TRIAL_SHARPNESS, _LINK_SHARPNESS = 7.0, 12.0
# The branch of a code skips the voting if it has fewer documents than this.
_FEWEST_TO_VOTE = 2000


class ClusterTree(NamedTuple):
    """Each document's leaf, and each level's parents as in `Hierarchy`."""

    leaves: np.ndarray
    parents: list[np.ndarray]
    n_leaves: int

    def path_columns(self) -> list[np.ndarray]:
        """Return each leaf's column at every level, coarsest first."""
        columns = [np.arange(self.n_leaves)]
        for parents in reversed(self.parents):
            columns.insert(0, parents[columns[0]])
        return columns


def cluster_tree(
    documents: Neighbourhood,
    n_topics: Sequence[int],
    generator: torch.Generator,
    random: np.random.Generator,
    leaves: np.ndarray | None = None,
    *,
    is_branch: bool = False,
) -> ClusterTree:
    """Return a tree of the sizes `n_topics`. Its `leaves` may be given."""
    points, n_leaves, votes = documents.points, n_topics[-1], None
    if len(n_topics) > 1 and n_topics[0] == 1:
        below = cluster_tree(documents, n_topics[1:], generator, random, leaves, is_branch=is_branch)
        return below._replace(parents=[np.zeros(n_topics[1], dtype=int), *below.parents])
    if len(n_topics) > 1 and (len(points) >= _FEWEST_TO_VOTE or not is_branch):
        votes = _root_votes(documents, n_topics, generator, random)
        points = normalize(torch.cat([points, _VOTE_LENGTH * votes], dim=1), dim=1)
    leaves = find_leaves(points, n_leaves, generator) if leaves is None else leaves
    if len(n_topics) == 1:
        return ClusterTree(leaves, [], n_leaves)
    links = cluster_links(documents, cluster_sums(documents.points, leaves, n_leaves), _LINK_SHARPNESS)
    roots = (
        partition(links, n_topics[0], random)
        if votes is None
        else _elect_roots(votes, leaves, n_topics, generator)
    )
    return ClusterTree(leaves, merged_levels(links, roots, n_topics[:-1]), n_leaves)


def cluster_links(
    documents: Neighbourhood, centres: Tensor, sharpness: float = _TRIAL_SHARPNESS
) -> np.ndarray:
    """Return how strongly the documents, and any links between them, tie each cluster to each other one.

    Documents count by soft membership, so that clusters with no direct link still have a nearest one.
    """
    points, between = documents.sample(min(_TRIAL_DOCUMENTS, _LINK_ENTRIES // len(centres))), documents.links
    members = (points @ (sharpness * normalize(centres, dim=1)).T).softmax(dim=1)
    linked = members if between is None else Rows(between, members.device).times(members)
    links = (members.T @ linked).double().cpu().numpy()
    np.fill_diagonal(links, 0)
    return (links + links.T) / 2 + 1e-12


def _root_votes(
    documents: Neighbourhood, n_topics: Sequence[int], generator: torch.Generator, random: np.random.Generator
) -> Tensor:
    """Return unit rows that are alike for documents that the trial clusterings put in one root."""
    points, sample, n_roots = documents.points, documents.sample(_TRIAL_DOCUMENTS), n_topics[0]
    n_leaves, votes = min(n_topics[-1], max(_TRIAL_LEAVES, _TRIAL_PER_ROOT * n_roots)), []
    for _ in range(_VOTERS):
        centres = find_centres(sample, n_leaves, _TREE_ROUNDS, generator, full_rounds=1)
        roots = partition(cluster_links(documents, centres), n_roots, random)
        votes.append(roots[clusters_of(points, centres)])
        # Flat clusterings help if the vectors are smoothed. In a large corpus they only equalise the sizes.
        if documents.links is not None:
            centres = find_centres(points, n_roots, _FLAT_ROUNDS, generator, full_rounds=1)
            votes.append(clusters_of(points, centres))
    columns = np.column_stack(votes) + n_roots * np.arange(len(votes))
    ballots = sp.csr_array(
        (np.ones(columns.size), columns.ravel(), np.arange(0, columns.size + 1, len(votes))),
        shape=(len(points), n_roots * len(votes)),
    )
    # The votes mostly agree, so two dimensions per root are enough to represent them.
    # NumPy's `eigh` would wake its threads, which then spin for a while on the cores that torch needs.
    axes = torch.linalg.eigh(torch.as_tensor((ballots.T @ ballots).toarray())).eigenvectors[:, -2 * n_roots :]
    return normalize(Rows(ballots, points.device).times(axes.to(points)), dim=1)


def _elect_roots(
    votes: Tensor, leaves: np.ndarray, n_topics: Sequence[int], generator: torch.Generator
) -> np.ndarray:
    """Return each leaf's root. Leaves that the trial clusterings group together get one root."""
    tallies = normalize(cluster_sums(votes, leaves, n_topics[-1]), dim=1)
    sizes = torch.as_tensor(np.bincount(leaves, minlength=n_topics[-1]) + 1e-6).to(votes)
    centres = spherical_kmeans(tallies, sizes, n_topics[0], generator, n_starts=_ROOT_STARTS)
    return assign_parents((tallies @ centres.T).cpu().numpy())


def merged_levels(links: np.ndarray, roots: np.ndarray, sizes: Sequence[int]) -> list[np.ndarray]:
    """Merge linked topics within their `roots` into levels of these `sizes`. Return each level's parents."""
    all_parents: list[np.ndarray] = []
    for size in reversed(sizes):
        parents = merge_closest(links, size, families=roots)
        links, roots = contract(links, parents), roots[np.unique(parents, return_index=True)[1]]
        all_parents.insert(0, parents)
    return all_parents


def by_family(
    tree: ClusterTree, first_code_level: int, leaf_codes: np.ndarray
) -> tuple[ClusterTree, np.ndarray]:
    """Renumber each level by parent and then by size, and return the tree with its `leaf_codes`.

    `leaf_codes` is leaves x levels of codes. Codes keep their order, and come before the other topics.
    """
    all_parents, numbers = [], np.zeros(0, dtype=int)
    for level, columns in enumerate(tree.path_columns()):
        sizes = np.bincount(columns[tree.leaves], minlength=columns.max() + 1)
        family, codes = numbers[tree.parents[level - 1]] if level else 0 * sizes, 0 * sizes
        if 0 <= level - first_code_level < leaf_codes.shape[1]:
            codes[columns] = leaf_codes[:, level - first_code_level]
        order = np.lexsort((-sizes, family, codes) if level == first_code_level else (-sizes, codes, family))
        numbers = np.argsort(order)
        all_parents.append(family[order])
    return ClusterTree(numbers[tree.leaves], all_parents[1:], tree.n_leaves), leaf_codes[order]
