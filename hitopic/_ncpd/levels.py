"""Reads the levels of a hierarchical CP model as topics: masses and profiles, in tree order."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import tensorly as tl
from tensorly.cp_tensor import CPTensor

from hitopic._compute.arrays import distributions, divide
from hitopic._ncpd.cp import CP
from hitopic._ncpd.hierarchy import Level


@dataclass(frozen=True)
class Topics:
    """The topics of one level."""

    # The sum of each topic's entries; 0 for a dead one.
    mass: np.ndarray
    # For each mode, topics x positions. Rows sum to 1.
    profiles: list[np.ndarray]

    @classmethod
    def from_cp(cls, cp: CP) -> Topics:
        factors = [factor.numpy() for factor in cp.factors]
        mass = cp.weights.numpy() * np.prod([factor.sum(1) for factor in factors], axis=0)
        return cls(mass, [distributions(factor) for factor in factors])

    def to_tensorly(self) -> CPTensor:
        """Return a copy in the arrays of tensorly's current backend, which are all that it computes with."""
        factors = [tl.tensor(profile.T.copy()) for profile in self.profiles]
        return CPTensor((tl.tensor(self.mass.copy()), factors))

    def scaled(self, factor: float) -> Topics:
        return Topics(self.mass * factor, self.profiles)

    def arranged(self, order: np.ndarray, size: int) -> Topics:
        """Return the topics in this order, followed by dead ones up to `size`."""
        profiles = [distributions(_padded(profile[order], size)) for profile in self.profiles]
        return Topics(_padded(self.mass[order], size), profiles)


@dataclass(frozen=True)
class TopicLevels:
    """A whole hierarchy, coarsest level first."""

    topics: list[Topics]
    # The parent of each topic of every level but the first.
    parents: list[np.ndarray]
    # The CP model of each coarse level of a per-mode hierarchy, which has the rank of the leaves.
    approximations: list[Topics]
    # Leaves x topics: how each such level divides the leaves among its topics.
    shares: list[np.ndarray]

    def sizes(self) -> list[np.ndarray]:
        """Return each topic's share of the leaves' mass. A parent's own mass need not be its children's."""
        mass = self.topics[-1].mass
        return _summed_upwards(divide(mass, mass.sum()), self.parents)


def read_levels(levels: Sequence[Level], sizes: Sequence[int]) -> TopicLevels:
    """Order the topics by parent and then by size, and fill each level up to its size with dead ones."""
    leaves = Topics.from_cp(levels[-1].cp)
    topics = [_topics(level, leaves) for level in levels]
    masses = _summed_upwards(leaves.mass, [level.parents for level in levels[:-1]])
    orders, parents = [np.argsort(-masses[0], kind="stable")], []
    for depth, level in enumerate(levels[:-1]):
        above = np.argsort(orders[-1])[level.parents]
        order = np.lexsort((-masses[depth + 1], above))
        # Dead topics go to the dead parents first, so that every parent has a child.
        dead = np.minimum(len(orders[-1]) + np.arange(sizes[depth + 1] - len(order)), sizes[depth] - 1)
        parents.append(np.concatenate([above[order], dead]))
        orders.append(order)
    approximations, shares = [], []
    for level, order, size in zip(levels, orders, sizes, strict=True):
        if level.shares is not None:
            approximations.append(Topics.from_cp(level.cp).arranged(orders[-1], sizes[-1]))
            shares.append(_padded(_padded(level.shares[order], size).T[orders[-1]], sizes[-1]))
    arranged = [each.arranged(order, size) for each, order, size in zip(topics, orders, sizes, strict=True)]
    return TopicLevels(arranged, parents, approximations, shares)


def _summed_upwards(leaves: np.ndarray, parents: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Return the total of each topic's leaves, coarsest level first. Every parent has a child."""
    totals = [leaves]
    for above in reversed(parents):
        totals.insert(0, np.bincount(above, totals[0]))
    return totals


def _topics(level: Level, leaves: Topics) -> Topics:
    if level.shares is None or level.words is None:
        return Topics.from_cp(level.cp)
    mass = level.shares * leaves.mass
    summed = [mass @ profile for profile in leaves.profiles[:-1]]
    return Topics(mass.sum(1), [distributions(profile) for profile in (*summed, level.words)])


def _padded(rows: np.ndarray, size: int) -> np.ndarray:
    return np.concatenate([rows, np.zeros((size - len(rows), *rows.shape[1:]))])
