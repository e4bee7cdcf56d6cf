"""Counts the documents of a split, grow, add or refile by author or month, if they came as a tensor."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from hitopic._clusters.census import row_hashes
from hitopic._clusters.samples import NO_LEAF
from hitopic._compute.arrays import divide
from hitopic._compute.sparse import row_blocks
from hitopic._model.base import with_curation
from hitopic._model.by_label import divided
from hitopic._model.curation import Addition, ByLabel, Curation, LabelCounts
from hitopic._validation import warn
from hitopic.edit._documents import Documents
from hitopic.edit._subject import Subject
from hitopic.tree._rates import ModeMass

# The rates of a split's leaves are known if it saw this share of the documents that the old leaf counted.
_NEARLY_ALL = 0.99


class _Batch(NamedTuple):
    """Each document's part before and after the edit, its hash, and its label in each mode."""

    before: np.ndarray
    after: np.ndarray
    hashes: np.ndarray
    labels: dict[str, np.ndarray]


def with_labels(subject: Subject, curation: Curation, *given: Documents | None) -> Curation:
    """Give the newest addition its counts by label. A document in several of the `given` counts once."""
    known, tables = subject.topics.fitted.document_hashes(), subject.topics.mode_masses()
    tensors = [each for each in given if each and each.places(subject.found)]
    if known is None or not tensors:
        return curation
    for each in tensors:
        if (modes := list(each.places(subject.found))) and set(modes) != set(tables):
            raise ValueError(f"The tensor has the modes {modes}, but the model was fitted on {list(tables)}.")
    *earlier, addition = curation.additions
    labels = {mode: table.labels for mode, table in tables.items()}
    for each in tensors:
        labels = {mode: _joined(labels[mode], own) for mode, (own, _) in each.places(subject.found).items()}
    old = {mode: _on_labels(table, labels[mode]) for mode, table in tables.items()}
    batch = _read(subject, curation, tensors, labels)

    # Short texts repeat by chance, so a document from a new author or month is always a new one.
    known = np.concatenate([known, *(each.by_label.hashes for each in earlier if each.by_label)])
    is_counted = np.ones(len(batch.hashes), dtype=bool)
    for mode, at in batch.labels.items():
        is_counted &= old[mode].sum(axis=0)[at] > 0
    is_counted[is_counted] = _are_among(batch.hashes[is_counted], known)
    if addition.is_split:
        addition = _split(addition, tables, labels, old, batch, is_counted)
    else:
        addition = _merged(subject, curation, labels, old, batch, is_counted)
    return replace(curation, additions=[*earlier, addition])


def _read(
    subject: Subject, curation: Curation, tensors: Sequence[Documents], labels: Mapping[str, list[Any]]
) -> _Batch:
    """File the documents with and without the edit. Those with no known word are left out."""
    model, n_words = subject.found.model, len(subject.topics.fitted.frequency)
    numbers = {mode: {label: at for at, label in enumerate(own)} for mode, own in labels.items()}
    table = np.zeros((3 + len(labels), 0), dtype=np.int64)
    for documents in tensors:
        samples, places = documents.samples(subject.found), documents.places(subject.found)
        parts = [each._assign(samples).parts for each in (model, with_curation(model, curation))]
        hashes = np.concatenate([row_hashes(block[:, :n_words]) for _, block in row_blocks(samples.words)])
        columns = [
            np.array([numbers[mode][label] for label in places[mode][0]])[places[mode][1]] for mode in labels
        ]
        is_wanted = (parts[1] != NO_LEAF) & ~_are_among(hashes, table[2])
        table = np.hstack([table, np.array([*parts, hashes, *columns])[:, is_wanted]])
    before, after, hashes, *columns = table
    return _Batch(before, after, hashes.astype(np.uint32), dict(zip(labels, columns, strict=True)))


def _split(
    addition: Addition,
    tables: Mapping[str, ModeMass],
    labels: Mapping[str, list[Any]],
    old: Mapping[str, np.ndarray],
    batch: _Batch,
    is_counted: np.ndarray,
) -> Addition:
    """Divide the old leaf's documents among the new ones. A split adds no documents."""
    n_old = len(next(iter(old.values())))
    rows, modes = is_counted & (batch.after >= n_old), {}
    n_in_leaf = next(iter(old.values()))[addition.rivals].sum()
    if rows.sum() < _NEARLY_ALL * n_in_leaf:
        warn(
            f"The tensor has only {rows.sum():,} of the {n_in_leaf:,.0f} documents that this topic's rates "
            "count, so the new topics have no rates or profiles. Pass the whole training tensor, with any "
            "embeddings."
        )
        return addition
    for mode, table in tables.items():
        own = _count(
            batch.after[rows] - n_old, batch.labels[mode][rows], (addition.mean_gate.size, len(labels[mode]))
        )
        own = _on_labels(ModeMass(labels[mode], own), table.labels)
        shares = np.where(own.any(axis=0), divide(own, own.sum(axis=0)), addition.mean_gate.T)
        modes[mode] = LabelCounts(table.labels, divided(table.mass, addition.rivals, shares))
    return replace(addition, by_label=ByLabel(modes, batch.hashes[:0]))


def _merged(
    subject: Subject,
    curation: Curation,
    labels: Mapping[str, list[Any]],
    old: Mapping[str, np.ndarray],
    batch: _Batch,
    is_counted: np.ndarray,
) -> Addition:
    """Move the documents that were counted, and add the others. The sizes then count the same documents."""
    addition, n_parts, modes = curation.additions[-1], len(curation.leaf_of_part), {}
    is_moved = is_counted & (batch.after != batch.before) & (batch.before != NO_LEAF)
    for mode, at in batch.labels.items():
        kept = np.pad(old[mode], ((0, n_parts - len(old[mode])), (0, 0)))
        left = _count(batch.before[is_moved], at[is_moved], kept.shape)
        # After an edit without labels, a document may have been counted in another part than it was in.
        rest = (kept - left).clip(0)
        rest *= divide((kept - left).sum(axis=0).clip(0), rest.sum(axis=0))
        arrives = is_moved | ~is_counted
        modes[mode] = LabelCounts(labels[mode], rest + _count(batch.after[arrives], at[arrives], kept.shape))
    census, own = subject.topics.census, addition.census
    assert census is not None and own is not None  # noqa: PT018
    # The sizes also count the documents without labels that earlier edits or these examples brought.
    expected, n_old = addition.expected_counts(census.n_filed), len(census.n_filed)
    stayed = census.n_filed - np.bincount(batch.before[is_moved], minlength=n_old)
    n_filed = np.maximum(modes[mode].counts.sum(axis=1), np.append(stayed, (expected + own.n_filed)[n_old:]))
    by_label = ByLabel(modes, np.sort(batch.hashes[~is_counted]))
    return replace(addition, by_label=by_label, census=replace(own, n_filed=n_filed - expected))


def _are_among(hashes: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Return which hashes are `known`. One that is known twice matches its first two copies."""
    order, known = np.argsort(hashes, kind="stable"), np.sort(known)
    n_before = np.empty(len(hashes), dtype=np.intp)
    n_before[order] = np.arange(len(hashes)) - np.searchsorted(hashes[order], hashes[order])
    return n_before < np.searchsorted(known, hashes, "right") - np.searchsorted(known, hashes)


def _count(parts: np.ndarray, labels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return sp.coo_array((np.ones(len(parts)), (parts, labels)), shape=shape).toarray()


def _joined(old: list[Any], new: list[Any]) -> list[Any]:
    """Return the labels of both lists. Months or other labels that both have in sorted order stay so."""
    labels = list(dict.fromkeys([*old, *new]))
    if len(labels) == len(new) > len(old):
        return new
    is_sorted = len(set(map(type, labels))) == 1 and all(each == sorted(each) for each in (old, new))
    return sorted(labels) if is_sorted else labels


def _on_labels(table: ModeMass, labels: list[Any]) -> np.ndarray:
    """Return the columns of `labels`, with zeros for those that the table lacks."""
    columns = {label: at for at, label in enumerate(table.labels)}
    return np.pad(table.mass, ((0, 0), (0, 1)))[:, [columns.get(label, -1) for label in labels]]
