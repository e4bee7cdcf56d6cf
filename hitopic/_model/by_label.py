"""How many documents each part has from each author or month, after edits that added parts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from hitopic._compute.arrays import divide
from hitopic._model.curation import Addition, LabelCounts
from hitopic.tree._rates import ModeMass


def after_additions(fitted: ModeMass, mode: str, additions: Sequence[Addition]) -> ModeMass:
    """Return the table of all parts. A split of documents without labels divides each label alike."""
    table = fitted
    for addition in additions:
        if addition.by_label:
            labels, mass = addition.by_label[mode].labels, addition.by_label[mode].counts
            table = table._replace(labels=labels, mass=mass, counts=mass.sum(axis=0))
        elif addition.is_split:
            table = table._replace(mass=_divided(table.mass, addition.rivals, addition.mean_gate.T))
        else:
            table = table._replace(mass=np.pad(table.mass, ((0, addition.mean_gate.size), (0, 0))))
    return table


def lack_labels(members: sp.csr_array, additions: Sequence[Addition]) -> np.ndarray:
    """Return which topics have no known authors or months, from topics x parts.

    Those are the topics that hold only some of the parts of a split whose documents had no labels, or that
    hold nothing but parts which other edits made from such documents.
    """
    is_whole = np.ones(members.shape[1], dtype=bool)
    first = members.shape[1] - sum(addition.mean_gate.size for addition in additions)
    families: list[np.ndarray] = []
    unlabeled = np.zeros(members.shape[1], dtype=bool)
    for addition in additions:
        own, first = np.arange(first, first + addition.mean_gate.size), first + addition.mean_gate.size
        if addition.is_split:
            is_whole[addition.rivals], unlabeled[own] = False, unlabeled[addition.rivals].all()
            families = [
                np.append(each, own) if np.isin(addition.rivals, each).any() else each for each in families
            ]
            families += [] if addition.by_label else [own]
        else:
            unlabeled[own] = not addition.by_label
    lacking = members @ ~unlabeled == 0
    for family in (each[is_whole[each]] for each in families):
        held = members[:, family].sum(axis=1)
        lacking |= (held > 0) & (held < len(family))
    return lacking


def with_batch(
    before: Mapping[str, ModeMass], batch: Mapping[str, LabelCounts], addition: Addition, repeated: float
) -> dict[str, LabelCounts]:
    """Return the counts after an addition, from those `before` it and its `batch` as that is now filed.

    `repeated` is the share of the earlier documents that are also among those.
    """
    tables = {}
    for mode, table in before.items():
        labels = table.labels if addition.is_split else _joined(table.labels, batch[mode].labels)
        old, new = (
            _on_labels(table.mass, table.labels, labels),
            _on_labels(batch[mode].counts, batch[mode].labels, labels),
        )
        if addition.is_split:
            own = new[len(old) :]
            shares = np.where(own.any(axis=0), divide(own, own.sum(axis=0)), addition.mean_gate.T)
            tables[mode] = LabelCounts(labels, _divided(old, addition.rivals, shares))
            continue
        # A label cannot have more repeated documents than it has on either side.
        shared = np.minimum(old.sum(axis=0), new.sum(axis=0))
        shared *= min(1.0, float(divide(repeated * old.sum(), shared.sum())))
        new[: len(old)] += old * (1 - divide(shared, old.sum(axis=0)))
        tables[mode] = LabelCounts(labels, new)
    return tables


def _divided(mass: np.ndarray, parts: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Give the mass of some parts to new ones. `shares` is new parts x labels."""
    divided = np.vstack([mass, shares * mass[parts].sum(axis=0)])
    divided[parts] = 0
    return divided


def _joined(old: list[Any], new: list[Any]) -> list[Any]:
    """Return the labels of both lists. Months or other labels that both have in sorted order stay so."""
    labels = list(dict.fromkeys([*old, *new]))
    if len(labels) == len(new) > len(old):
        return new
    is_sorted = len(set(map(type, labels))) == 1 and all(each == sorted(each) for each in (old, new))
    return sorted(labels) if is_sorted else labels


def _on_labels(counts: np.ndarray, own: list[Any], labels: list[Any]) -> np.ndarray:
    """Return the columns of `labels`, with zeros for those that `own` lacks."""
    columns = {label: at for at, label in enumerate(own)}
    return np.pad(counts, ((0, 0), (0, 1)))[:, [columns.get(label, -1) for label in labels]]
