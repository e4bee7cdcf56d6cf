"""Counts the documents of a split, grow, add or refile by author or month, if they came as a tensor."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse as sp

from hitopic._clusters.hashes import row_hashes
from hitopic._clusters.rules import Split
from hitopic._clusters.samples import NO_LEAF
from hitopic._compute.arrays import divide
from hitopic._compute.sparse import row_blocks
from hitopic._model.curated import CuratedTopics
from hitopic._model.curation import ByLabel
from hitopic._validation import is_integer, warn
from hitopic.edit._documents import Places

# The rates of a split's leaves are known if it saw this share of the documents that the old leaf counted.
_NEARLY_ALL = 0.99


class Labels:
    """A model's `ByLabel` while an edit changes it. `have_changed` says whether it was given a tensor."""

    def __init__(self, topics: CuratedTopics) -> None:
        self._topics, self.have_changed = topics, False
        self._tables, self._hashes, self._families = vars(topics.by_label).values()
        self._in_edit = self._hashes[:0]

    def split(self, rule: Split, places: Places, words: Any, after: np.ndarray) -> None:
        """Divide the old leaf's documents among the new clusters. Without labels, each is divided alike."""
        seen, rows = self._read(places, words), np.zeros(0, dtype=int)
        if seen:
            rows, n_in_leaf = np.flatnonzero(seen[1]), self.totals(rule.clusters[0])[rule.rivals].sum()
            if len(rows) < _NEARLY_ALL * n_in_leaf:
                warn(
                    f"The tensor has only {len(rows):,} of the {n_in_leaf:,.0f} documents that this topic's "
                    "rates count, so the new topics have no rates or profiles. Pass the whole training "
                    "tensor, with any embeddings."
                )
                seen = None
        tables = {}
        for mode, table in self._tables.items():
            own = np.zeros((len(rule.clusters), len(table.labels)))
            if seen:
                own = _count(
                    after[rows] - rule.clusters[0], _numbers(table.labels, *places[mode])[rows], own.shape
                )
            shares = np.where(own.any(axis=0), divide(own, own.sum(axis=0)), rule.shares[:, None])
            mass = np.vstack([table.mass, shares * table.mass[rule.rivals].sum(axis=0)])
            mass[rule.rivals] = 0
            tables[mode] = table._replace(mass=mass)
        families = [
            np.append(np.setdiff1d(each, rule.rivals), rule.clusters)
            if np.isin(rule.rivals, each).any()
            else each
            for each in self._families
        ]
        self._tables, self._families = tables, families + ([] if seen else [rule.clusters])

    def move(
        self, places: Places, words: Any, before: np.ndarray, after: np.ndarray, n: int
    ) -> np.ndarray | None:
        """Move the documents that were counted, and add the others. Return which were, if that is known."""
        if not (seen := self._read(places, words)):
            return None
        hashes, is_counted = seen
        is_wanted = (after != NO_LEAF) & ~_are_among(hashes, self._in_edit)
        leaves = is_wanted & is_counted & (after != before) & (before != NO_LEAF)
        arrives, tables = leaves | (is_wanted & ~is_counted), {}
        for mode, table in self._tables.items():
            labels = _joined(mode, table.labels, places[mode][0])
            kept, at = np.zeros((n, len(labels))), _numbers(labels, *places[mode])
            kept[: len(table.mass), _numbers(labels, table.labels, np.arange(len(table.labels)))] = table.mass
            kept -= _count(before[leaves], at[leaves], kept.shape)
            # After an edit without labels, a document may have been counted in another cluster.
            mass = kept.clip(0) * divide(kept.sum(axis=0).clip(0), kept.clip(0).sum(axis=0))
            mass += _count(after[arrives], at[arrives], kept.shape)
            tables[mode] = table._replace(labels=labels, mass=mass, counts=mass.sum(axis=0))
        self._tables, self.have_changed, self._in_edit = tables, True, np.append(self._in_edit, hashes)
        self._hashes = np.sort(np.append(self._hashes, hashes[is_wanted & ~is_counted]))
        return is_counted

    def totals(self, n: int) -> np.ndarray:
        """Return the number of documents with labels in each of `n` clusters."""
        totals = next(iter(self._tables.values())).mass.sum(axis=1)
        return np.pad(totals, (0, n - len(totals)))

    def result(self, n: int) -> ByLabel | None:
        tables = {
            mode: table._replace(mass=np.pad(table.mass, ((0, n - len(table.mass)), (0, 0))))
            for mode, table in self._tables.items()
        }
        return ByLabel(tables, self._hashes, self._families) if tables else None

    def _read(self, places: Places, words: Any) -> tuple[np.ndarray, np.ndarray] | None:
        """Return the documents' hashes, and which of them are counted; or None if they have no labels."""
        known = self._topics.fitted.document_hashes()
        if known is None or not places:
            return None
        if set(places) != set(self._tables):
            raise ValueError(
                f"The tensor has the modes {list(places)}, but the model was fitted on {list(self._tables)}."
            )
        n_words = len(self._topics.fitted.frequency)
        hashes = np.concatenate([row_hashes(block[:, :n_words]) for _, block in row_blocks(words)])
        # Short texts repeat by chance, so a document from a new author or month is always a new one.
        is_counted = np.ones(len(hashes), dtype=bool)
        for mode, table in self._topics.by_label.tables.items():
            is_counted &= np.append(table.mass.sum(axis=0), 0)[_numbers(table.labels, *places[mode])] > 0
        is_counted[is_counted] = _are_among(
            hashes[is_counted], np.append(known, self._topics.by_label.hashes)
        )
        return hashes, is_counted


def _numbers(labels: list[Any], distinct: list[Any], at: np.ndarray) -> np.ndarray:
    """Return the place in `labels`, or -1, of each of `distinct[at]`."""
    places = {label: place for place, label in enumerate(labels)}
    return np.array([places.get(label, -1) for label in distinct], dtype=int)[at]


def _are_among(hashes: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Return which hashes are `known`. One that is known twice matches its first two copies."""
    order, known = np.argsort(hashes, kind="stable"), np.sort(known)
    n_before = np.empty(len(hashes), dtype=np.intp)
    n_before[order] = np.arange(len(hashes)) - np.searchsorted(hashes[order], hashes[order])
    return n_before < np.searchsorted(known, hashes, "right") - np.searchsorted(known, hashes)


def _count(parts: np.ndarray, labels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return sp.coo_array((np.ones(len(parts)), (parts, labels)), shape=shape).toarray()


def _joined(mode: str, old: list[Any], new: list[Any]) -> list[Any]:
    """Return the labels of both lists. Months or other labels that both have in sorted order stay so."""
    kinds = [{int if is_integer(label) else type(label) for label in each} for each in (old, new)]
    if kinds[0].isdisjoint(kinds[1]) and set(old).isdisjoint(new):
        raise ValueError(
            f"The model's labels of {mode!r} are like {old[0]!r}, but the tensor's are like {new[0]!r}. "
            "Build the tensor from a column of the same kind as in training."
        )
    labels = list(dict.fromkeys([*old, *new]))
    if len(labels) == len(new) > len(old):
        return new
    is_sorted = len(set(map(type, labels))) == 1 and all(each == sorted(each) for each in (old, new))
    return sorted(labels) if is_sorted else labels
