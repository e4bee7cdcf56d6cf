"""The shape of a tree of topics: parents, ids, names and sizes. Only this module reads inside an id."""

from __future__ import annotations

import hashlib
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp
from scipy.optimize import linear_sum_assignment

# A topic with no name is called by this many of its words.
LABEL_WORDS = 3


@dataclass(frozen=True)
class Hierarchy:
    """The topics of a model. Lists run from the coarsest level, and each level is in column order.

    Attributes
    ----------
    parents : list of ndarray
        `parents[l][k]` is the column of the level-l parent of topic k of level l + 1.
    ids : list of list of str
        A topic's id is its parent's and one more number, as in "0.2.1".
    sizes : list of ndarray
        Each topic's share of the training documents, or of a tensor's mass.
    names : dict from id to str
        The names that the user gave.
    next_child : dict from id to int
        The last number of the id that each parent's next child would get; "" stands above the roots.
        It only rises, so that no id is used twice.
    stamp : str
        Tells this tree from another model's. Training on more data, and naming, keep it.
    """

    parents: list[np.ndarray]
    ids: list[list[str]]
    sizes: list[np.ndarray]
    names: dict[str, str]
    next_child: dict[str, int]
    stamp: str

    def __post_init__(self) -> None:
        counts = [len(ids) for ids in self.ids]
        if [len(s) for s in self.sizes] != counts or [len(p) for p in self.parents] != counts[1:]:
            raise ValueError(f"the sizes or parents do not match the {counts} ids")

    @classmethod
    def from_parents(cls, parents: list[np.ndarray], sizes: list[np.ndarray]) -> Hierarchy:
        """Return a tree with no names, whose siblings are numbered in column order."""
        ids = _number_topics(len(sizes[0]), parents)
        next_child = dict(Counter(parent_id(id) for level in ids for id in level))
        return cls(parents, ids, sizes, {}, next_child, make_stamp(ids, [level.tolist() for level in sizes]))

    @property
    def n_topics(self) -> tuple[int, ...]:
        return tuple(len(ids) for ids in self.ids)

    @property
    def n_levels(self) -> int:
        return len(self.ids)

    def path_columns(self, leaves: np.ndarray) -> list[np.ndarray]:
        """Return the column, at each level, of the path that ends in each of `leaves`."""
        columns = [leaves]
        for parents in reversed(self.parents):
            columns.insert(0, parents[columns[0]])
        return columns

    def members(self, level: int) -> sp.csr_array:
        """Return topics x leaves, with a 1 for each leaf at or below a topic of `level`."""
        leaves = np.arange(self.n_topics[-1])
        at = self.path_columns(leaves)[level], leaves
        return sp.csr_array((np.ones(len(leaves)), at), shape=(self.n_topics[level], len(leaves)))

    def sums(self, weights: np.ndarray) -> list[np.ndarray]:
        """Return rows x topics for every level, from rows x leaves. A parent is the sum of its leaves."""
        return [*(weights @ self.members(level).T for level in range(self.n_levels - 1)), weights]

    def with_counts(self, n_filed: np.ndarray) -> Hierarchy:
        """Return the tree whose sizes are the shares of these numbers of documents in the leaves."""
        shares = n_filed / (n_filed.sum() or 1)
        return replace(self, sizes=[self.members(level) @ shares for level in range(self.n_levels)])

    def path_ids(self, leaves: np.ndarray) -> np.ndarray:
        """Return those paths as ids, of shape (len(leaves), n_levels)."""
        levels = zip(self.ids, self.path_columns(leaves), strict=True)
        return np.column_stack([np.array(ids)[columns] for ids, columns in levels])


def _number_topics(n_roots: int, all_parents: Sequence[np.ndarray]) -> list[list[str]]:
    """Return each topic's id: its parent's, then its place among its siblings in column order."""
    ids = [[str(root) for root in range(n_roots)]]
    for parents in all_parents:
        n_children: Counter[int] = Counter()
        level = []
        for parent in parents.tolist():
            level.append(f"{ids[-1][parent]}.{n_children[parent]}")
            n_children[parent] += 1
        ids.append(level)
    return ids


def make_stamp(*facts: object) -> str:
    """Return a short digest of some JSON values."""
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:16]


def id_numbers(id: str) -> tuple[int, ...]:
    """Return (0, 2, 1) for "0.2.1". Sorting by it puts topics in depth-first order."""
    if not isinstance(id, str) or not all(step.isdecimal() for step in id.split(".")):
        raise ValueError(f"A topic's id must be a string such as '0.2.1'; got {id!r}.")
    return tuple(int(step) for step in id.split("."))


def root_number(id: str) -> int:
    return id_numbers(id)[0]


def parent_id(id: str) -> str:
    """Return "0.2" for "0.2.1", and "" for a root."""
    return id.rpartition(".")[0]


def is_within(id: str, top: str) -> bool:
    """Whether `id` is the topic `top` or lies below it."""
    return id == top or id.startswith(f"{top}.")


def assign_parents(affinity: np.ndarray, kept: Sequence[int] = ()) -> np.ndarray:
    """Return each child's (row's) best parent (column), moving the cheapest so that none is childless.

    Each child in `kept` gets the parent of its own number.
    """
    affinity = affinity.copy()
    more_than_all_other_moves = affinity.max() + np.ptp(affinity) * len(affinity) + 1
    affinity[list(kept), list(kept)] = more_than_all_other_moves
    parents = affinity.argmax(axis=1)
    if len(np.unique(parents)) < affinity.shape[1]:
        children, adopters = linear_sum_assignment(affinity.max(axis=1, keepdims=True) - affinity)
        parents[children] = adopters
    return parents
