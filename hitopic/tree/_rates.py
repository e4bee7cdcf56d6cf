"""Rates: a topic's share of each author, month or other label of a tensor's mode."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from hitopic._compute.arrays import divide
from hitopic._hierarchy import is_within
from hitopic._inputs.order import label_order
from hitopic.tree._topic import Topic

if TYPE_CHECKING:
    from hitopic.tree._origin import Origin

# A share of fewer documents or events than this is too uncertain to be a peak, or to head a ranking.
FEWEST_COUNTED = 30
# Where the data are not counts, the same holds for a label with under this share of the median volume.
_LEAST_OF_MEDIAN = 0.1


class ModeMass(NamedTuple):
    """How the data of one mode divide among the clusters of a model (see `Leaves`).

    Attributes
    ----------
    labels : list
        The mode's distinct labels.
    mass : ndarray of shape (n_clusters, n_labels)
        Each cluster's mass times its profile. A dropped one keeps its row, so that the columns still sum
        to the whole. One that was split has given its mass to the new ones.
    counts : ndarray of shape (n_labels,) or None
        The number of documents or events of each label, if that is known.
    unit : {"documents", "events", None}
        What `counts` counts.
    """

    labels: list[Any]
    mass: np.ndarray
    counts: np.ndarray | None = None
    unit: str | None = None

    def volumes(self) -> "Volumes":
        whole = self.mass.sum(axis=0)
        amounts = divide(whole, whole.sum()) if self.counts is None else self.counts
        return Volumes(dict(zip(self.labels, amounts.tolist(), strict=True)), self.unit)

    def rates(self, members: Any) -> list[dict[Any, float]]:
        """Return the rates of some topics, from topics x clusters. A label with no data has no rate."""
        whole = self.mass.sum(axis=0)
        used = np.flatnonzero(whole if self.counts is None else whole * self.counts)
        labels, rates = [self.labels[at] for at in used], divide(members @ self.mass, whole)[:, used]
        return [dict(zip(labels, row, strict=True)) for row in rates.clip(max=1).tolist()]


class Volumes(NamedTuple):
    """How much data each label of a mode has: counts of the `unit`, or with no unit, shares of all data."""

    amounts: dict[Any, float]
    unit: str | None

    @property
    def least_reliable(self) -> float:
        """The volume below which a rate rests on too little data."""
        if self.unit:
            return FEWEST_COUNTED
        return _LEAST_OF_MEDIAN * float(np.median([each for each in self.amounts.values() if each] or [0]))


def number_labels(labels: Sequence[Any]) -> tuple[list[Any], np.ndarray]:
    """Return the distinct labels in their order, and the number of each given label among them."""
    numbers = {label: at for at, label in enumerate(dict.fromkeys(labels))}
    return list(numbers), np.array([numbers[label] for label in labels])


def derive_rates(topics: Sequence[Topic]) -> None:
    """Give rates to the linked topics of a tree that was built by hand, or stored in format 1 or 2.

    A part of such a tree gets none, since it does not know how much data its other topics hold.
    """
    leaves = [topic for topic in topics if not topic.children]
    if any(topic.rates for topic in topics) or not math.isclose(sum(t.size for t in leaves), 1, abs_tol=1e-4):
        return
    if not (modes := [mode for mode in leaves[0].profiles if all(mode in leaf.profiles for leaf in leaves)]):
        return
    members = np.array([[is_within(leaf.id, topic.id) for leaf in leaves] for topic in topics], float)
    rates = {mode: mass_of(leaves, mode).rates(members) for mode in modes}
    for at, topic in enumerate(topics):
        vars(topic).update(rates={mode: rows[at] for mode, rows in rates.items()})


def volumes_of(topics: Sequence[Topic], origin: "Origin | None") -> Mapping[str, Volumes]:
    """Return the volumes that the model gave a tree, or else those that its topics imply."""
    if origin and origin.volumes:
        return origin.volumes
    leaves, volumes = [topic for topic in topics if not topic.children], {}
    for mode in dict.fromkeys(mode for leaf in leaves for mode in leaf.rates):
        having = [leaf for leaf in leaves if mode in leaf.rates and mode in leaf.profiles]
        labels, mass, *_ = mass_of(having, mode)
        # The leaves of a subtree hold only a part of each label, and their rates say which part.
        held = np.array([sum(leaf.rates[mode].get(label, 0) for leaf in having) for label in labels])
        volumes[mode] = ModeMass(labels, divide(mass, held)).volumes()
    return volumes


def mode_table(
    topics: Sequence[Topic], mode: str, volumes: Volumes | None
) -> tuple[list[Any], np.ndarray, np.ndarray]:
    """Return a mode's labels in order, the rates as topics x labels, and the labels' volumes.

    NaN marks what is unknown. Topics without volumes have no rates either, and give their profiles.
    """
    labels = list(dict.fromkeys(label for topic in topics for label in topic.profiles.get(mode, ())))
    labels = [labels[at] for at in label_order(repr(mode), labels)]
    rows = [(topic.rates if volumes else topic.profiles).get(mode, {}) for topic in topics]
    values = np.array([[row.get(label, np.nan) for label in labels] for row in rows], float)
    if volumes is None:
        # A label that no topic uses may have no data, which is not a share of 0.
        return labels, np.where(np.nansum(values, axis=0) > 0, values, np.nan), np.full(len(labels), np.nan)
    return labels, values, np.array([volumes.amounts.get(label, np.nan) for label in labels], float)


def mass_of(leaves: Sequence[Topic], mode: str) -> ModeMass:
    """Return the masses that the sizes and profiles of these topics imply."""
    labels = list(dict.fromkeys(label for leaf in leaves for label in leaf.profiles[mode]))
    mass = [[leaf.size * leaf.profiles[mode].get(label, 0) for label in labels] for leaf in leaves]
    return ModeMass(labels, np.array(mass, float).reshape(len(leaves), len(labels)))
