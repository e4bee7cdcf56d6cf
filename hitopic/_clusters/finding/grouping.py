"""Grouping the nodes of a small dense graph. Groups are numbered in the order of their first nodes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import numpy as np

from hitopic._compute.sparse import membership_matrix

# The search for the best modularity starts once from the result of merging, and this many times at random.
_RANDOM_STARTS = 4
# A node that is still alone counts as this much closer to all others, so few parents get only one child.
_LONELY_BONUS = 3.0
# This is larger than any log closeness, so that a merge within a family comes before any other.
_PRIORITY = 1e3


def in_order(labels: np.ndarray) -> np.ndarray:
    """Number the groups 0, 1, ... by their first members."""
    _, first, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]


def contract(links: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the links between groups. Those within a group are on the diagonal."""
    members = membership_matrix(labels)
    return members @ (members @ links).T


def cheapest_pairs(
    n_groups: int, costs_of: Callable[[int], np.ndarray], costs: np.ndarray | None = None
) -> Iterator[tuple[int, int, float]]:
    """Yield the two groups that are cheapest to merge, and the cost, until one group is left.

    The caller merges the second into the first before it asks for the next pair. `costs_of(group)` gives
    that group's cost with every group, merged away or not. `costs` may hold all those rows at the start.
    """
    groups, alive = np.arange(n_groups), np.ones(n_groups, dtype=bool)
    costs = np.array([costs_of(group) for group in range(n_groups)]) if costs is None else costs
    np.fill_diagonal(costs, np.inf)
    partners = costs.argmin(axis=1)
    for _ in range(n_groups - 1):
        first = int(costs[groups, partners].argmin())
        kept, gone = sorted((first, int(partners[first])))
        yield kept, gone, float(costs[kept, gone])
        alive[gone] = False
        costs[gone] = costs[:, gone] = np.inf
        costs[kept] = costs[:, kept] = np.where(alive & (groups != kept), costs_of(kept), np.inf)
        # Only the groups that had one of the two as partner, or now prefer the new one, must look again.
        stale = (partners == gone) | (costs[kept] <= costs[groups, partners]) | (partners == kept)
        stale = alive & (stale | (groups == kept))
        partners[stale] = costs[stale].argmin(axis=1)


def merge_closest(links: np.ndarray, n_groups: int, *, families: np.ndarray | None = None) -> np.ndarray:
    """Merge the two groups with the highest link / (degree x degree), until `n_groups` are left.

    Nodes of one family merge before any others.
    """
    n_nodes = len(links)
    links, degrees, labels = links.copy(), links.sum(axis=1), np.arange(n_nodes)
    kin = np.zeros(n_nodes, dtype=int) if families is None else families
    alone = np.ones(n_nodes, dtype=bool)

    def costs_of(node: int) -> np.ndarray:
        bonus = np.where(alone | alone[node], _LONELY_BONUS, 1.0)
        return -np.log(bonus * links[node] / (degrees[node] * degrees)) - _PRIORITY * (kin == kin[node])

    for kept, gone, _ in islice(cheapest_pairs(n_nodes, costs_of), n_nodes - n_groups):
        links[kept] = links[:, kept] = links[kept] + links[gone]
        degrees[kept] += degrees[gone]
        labels[labels == gone], alone[kept] = kept, False
    return in_order(labels)


def merge_by_ward(
    vectors: np.ndarray, masses: np.ndarray, n_groups: int, same_cosine: float | None = None
) -> np.ndarray:
    """Merge the two groups whose weighted variance grows least, until at most `n_groups` are left.

    Groups with over `same_cosine` merge before any others, and even if that leaves fewer.
    """
    centres, masses, labels = vectors.copy(), masses.astype(float), np.arange(len(vectors))
    squares = np.square(centres).sum(axis=1)

    def costs_of(at: Any) -> np.ndarray:
        products, own, mass = centres[at] @ centres.T, squares[at, None], masses[at, None]
        costs = (own + squares - 2 * products).clip(0) * mass * masses / (mass + masses)
        cosines = products / np.sqrt(own * squares).clip(1e-30)
        return costs if same_cosine is None else np.where(cosines > same_cosine, -cosines, costs)

    for n_done, (kept, gone, cost) in enumerate(cheapest_pairs(len(labels), costs_of, costs_of(labels))):
        if len(labels) - n_done <= n_groups and cost >= 0:
            break
        centres[kept] = np.average(centres[[kept, gone]], axis=0, weights=masses[[kept, gone]])
        masses[kept], squares[kept] = masses[kept] + masses[gone], centres[kept] @ centres[kept]
        labels[labels == gone] = kept
    return in_order(labels)


def modularity(links: np.ndarray, labels: np.ndarray) -> float:
    """Return the share of links within groups, minus the share that is expected by chance."""
    shares = contract(links, labels) / links.sum()
    return float(shares.trace() - (shares.sum(axis=1) ** 2).sum())


def partition(links: np.ndarray, n_groups: int, random: np.random.Generator) -> np.ndarray:
    """Return exactly `n_groups` groups with as high a modularity as a local search finds."""
    starts = [random.permutation(len(links)) % n_groups for _ in range(_RANDOM_STARTS)]
    results = [_move_nodes(links, start) for start in [merge_closest(links, n_groups), *starts]]
    return in_order(max(results, key=lambda labels: modularity(links, labels)))


def _move_nodes(links: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Make the move that gains most modularity until none gains. No group is left empty."""
    labels, nodes, degrees = labels.copy(), np.arange(len(links)), links.sum(axis=1)
    surplus = links - np.outer(degrees, degrees) / degrees.sum()
    np.fill_diagonal(surplus, 0)
    pull, sizes = (membership_matrix(labels) @ surplus).T.copy(), np.bincount(labels)
    least = 1e-12 * degrees.sum()
    while True:
        gains = pull - np.where(sizes[labels] > 1, pull[nodes, labels], np.inf)[:, None]
        node, group = divmod(int(gains.argmax()), len(sizes))
        if gains[node, group] <= least:
            return labels
        old, labels[node] = labels[node], group
        pull[:, old] -= surplus[node]
        pull[:, group] += surplus[node]
        sizes[old] -= 1
        sizes[group] += 1
