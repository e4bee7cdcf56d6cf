"""Levels whose topics are the sums of their leaves: masses add, and so do the marginals of each mode.

Under a Poisson loss, the product of those marginals is the best single component for a group.
`profiles` holds one topics x positions array per mode, with rows that sum to 1.
"""

from collections.abc import Iterator, Sequence
from functools import reduce

import numpy as np
import torch

from hitopic._compute.arrays import distributions, divide
from hitopic._compute.sparse import membership_matrix
from hitopic._ncpd.cp import CP
from hitopic._ncpd.hierarchy import Level, parents_of

_DRAWN_CELLS = 2**14
# A merge changes the cost of every other a little. All are measured again once the groups are this few.
_MEASURE_ALL_UP_TO = 16


def pooled_levels(
    mass: np.ndarray, profiles: Sequence[np.ndarray], groups: Sequence[np.ndarray]
) -> list[Level]:
    """Return the levels, coarsest first, from each leaf's group at every level from the leaves up."""
    levels = []
    for grouping, parents in zip(groups, [np.zeros(0, dtype=np.intp), *parents_of(groups)], strict=True):
        members = membership_matrix(grouping)
        factors = [distributions(members @ (mass[:, None] * profile)) for profile in profiles]
        cp = CP(torch.from_numpy(members @ mass), list(map(torch.from_numpy, factors)))
        levels.append(Level(cp, parents))
    return levels[::-1]


def likeliest_merges(mass: np.ndarray, profiles: Sequence[np.ndarray]) -> Iterator[np.ndarray]:
    """Join the two groups whose sum loses the least likelihood as one component, until one is left.

    Yields every component's group after each merge. The loss is measured on cells drawn from the leaves.
    It cannot use `cheapest_pairs`, since a merge here changes the cost of every other pair.
    """
    rank, random, mass = len(mass), np.random.default_rng(0), mass / mass.sum()
    n_drawn = _DRAWN_CELLS // rank
    # For each mode, every group's marginal at the drawn cells.
    marginals = []
    for profile in profiles:
        cells = np.concatenate([random.choice(len(row), n_drawn, p=row) for row in profile])
        marginals.append(mass[:, None] * profile[:, cells])
    stands_for, groups = mass.repeat(n_drawn), np.arange(rank)

    def pooled(one: int, others: np.ndarray) -> np.ndarray:
        total = (mass[one] + mass[others])[:, None]
        return reduce(np.multiply, (divide(rows[one] + rows[others], total) for rows in marginals), total)

    # A group pooled with itself is twice its own rate.
    rates = np.vstack([pooled(one, np.array([one])) / 2 for one in range(rank)])
    costs = np.full((rank, rank), np.inf)

    def measure(one: int, others: np.ndarray, model: np.ndarray) -> None:
        changed = (model - rates[one] - rates[others]).clip(0) + pooled(one, others)
        losses = -np.log(divide(changed, model).clip(1e-300)) @ stands_for
        costs[np.minimum(one, others), np.maximum(one, others)] = losses

    kept = 0
    for n_groups in range(rank, 1, -1):
        alive = np.unique(groups)
        model = rates[alive].sum(axis=0)
        if n_groups == rank or n_groups <= _MEASURE_ALL_UP_TO:
            for one in alive[:-1]:
                measure(one, alive[alive > one], model)
        else:
            measure(kept, alive[alive != kept], model)
        kept, gone = map(int, np.unravel_index(costs.argmin(), costs.shape))
        rates[kept] = pooled(kept, np.array([gone]))[0]
        for rows in (mass, *marginals):
            rows[kept] += rows[gone]
        groups[groups == gone] = kept
        costs[gone] = costs[:, gone] = np.inf
        yield np.unique(groups, return_inverse=True)[1]
