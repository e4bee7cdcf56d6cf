"""How many documents each part has from each author or month, after edits that added parts."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp

from hitopic._model.curation import Addition
from hitopic.tree._rates import ModeMass


def after_additions(fitted: ModeMass, mode: str, additions: Sequence[Addition]) -> ModeMass:
    """Return the table of all parts. A split of documents without labels divides each label alike."""
    table = fitted
    for addition in additions:
        if addition.by_label:
            stored = addition.by_label.modes[mode]
            table = table._replace(labels=stored.labels, mass=stored.counts, counts=stored.counts.sum(axis=0))
        elif addition.is_split:
            table = table._replace(mass=divided(table.mass, addition.rivals, addition.mean_gate.T))
        else:
            table = table._replace(mass=np.pad(table.mass, ((0, addition.mean_gate.size), (0, 0))))
    return table


def divided(mass: np.ndarray, parts: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Give the mass of some parts to new ones. `shares` is new parts x labels."""
    result = np.vstack([mass, shares * mass[parts].sum(axis=0)])
    result[parts] = 0
    return result


def lack_labels(members: sp.csr_array, mass: np.ndarray, additions: Sequence[Addition]) -> np.ndarray:
    """Return which topics have no known authors or months, from topics x parts and parts x labels.

    Such a topic holds only some of the parts of a split whose documents had no labels. Or it comes from
    an edit, and none of its documents has a label.
    """
    first = len(mass) - sum(addition.mean_gate.size for addition in additions)
    lacking = (members @ mass.sum(axis=1) == 0) & (members[:, first:].sum(axis=1) > 0)
    # A family is the parts of a split without labels, and those of any later split of them.
    families: list[np.ndarray] = []
    is_whole = np.ones(len(mass), dtype=bool)
    for addition in additions:
        own, first = np.arange(first, first + addition.mean_gate.size), first + addition.mean_gate.size
        if addition.is_split:
            is_whole[addition.rivals] = False
            families = [
                np.append(each, own) if np.isin(addition.rivals, each).any() else each for each in families
            ]
            families += [] if addition.by_label else [own]
    for family in (each[is_whole[each]] for each in families):
        held = members[:, family].sum(axis=1)
        lacking |= (held > 0) & (held < len(family))
    return lacking
