"""The words of a model's parts, and how rows are divided among the parts that edits added."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.special import softmax

from hitopic._clusters.counts import LeafWordCounts
from hitopic._clusters.matching import Counts, Matcher
from hitopic._clusters.samples import NO_LEAF
from hitopic._compute.arrays import distributions
from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.sparse import row_blocks, row_of_each, select
from hitopic._model.curation import Addition
from hitopic._model.pins import row_keys
from hitopic._model.topics import FittedTopics

# The share of its weight that a document gives to the part that it was refiled to. That part is then its
# largest, even after a split.
_REFILED_SHARE = 0.9
# Where a document's counts are taken from a part, rounding leaves less than this behind.
_ROUNDING = 0.02
# A count below this comes from a single document.
_ONE_DOCUMENT = 1.5


class Parts:
    """The fitted leaves and the added ones, over the fitted words and `n_new_words` more."""

    def __init__(self, fitted: FittedTopics, additions: Sequence[Addition], n_new_words: int) -> None:
        self.fitted, self.additions = fitted, additions
        self.n_words = len(fitted.frequency) + n_new_words

    @cached_property
    def _blocks(self) -> list[LeafWordCounts]:
        return [self.fitted.leaf_counts, *(addition.leaf_counts for addition in self.additions)]

    @cached_property
    def table(self) -> sp.csr_array:
        """The table of parts x words: how many of a part's documents hold each word."""
        return sp.vstack([widened(block.table(), self.n_words) for block in self._blocks], format="csr")

    @cached_property
    def n_documents(self) -> np.ndarray:
        return np.concatenate([block.n_documents for block in self._blocks])

    @cached_property
    def filed(self) -> Counts:
        """The counts of the parts, after documents were moved between them. The gates do not use these."""
        table, n_documents = self.table, self.n_documents.copy()
        for moved in self._moves():
            change = moved.table()
            change.resize(table.shape)
            table = table + change
            n_documents[: len(moved.n_documents)] += moved.n_documents
        if self._moves():
            table = select(table, (table.data > _ROUNDING) & (n_documents > 0)[row_of_each(table)])
        return Counts(table, n_documents)

    def _moves(self, n_additions: int | None = None) -> list[LeafWordCounts]:
        return [each.pins.moved for each in self.additions[:n_additions] if each.pins and each.pins.moved]

    def corpus(self, n_additions: int | None = None) -> Counts:
        """Return how many documents hold each word, and how many there are, after some or all additions.

        Dropped topics still count, so that the keywords of the others stay. A split adds no documents.
        """
        is_split = [False, *(addition.is_split for addition in self.additions[:n_additions])]
        split = np.repeat(is_split, [len(block.n_documents) for block in self._blocks[: len(is_split)]])
        whole, divided = (self.table[np.flatnonzero(rows)].sum(axis=0) for rows in (~split, split))
        n_documents = self.n_documents[: len(split)][~split].sum()
        # A gate must exist before its own documents can be moved, so it does not count that move.
        for moved in self._moves(n_additions and n_additions - 1):
            whole[: moved.n_words] += moved.table().sum(axis=0)
            n_documents += moved.n_documents.sum()
        # The documents of a split may hold words that the training documents did not.
        return Counts(np.where(whole > 0, whole, divided), float(n_documents))

    @cached_property
    def frequency(self) -> np.ndarray:
        """Each word's share of the training data, with the documents of grown parts."""
        frequency = np.pad(self.fitted.frequency, (0, self.n_words - len(self.fitted.frequency)))
        for addition in self.additions:
            if not addition.is_split:
                added = distributions(widened(addition.leaf_counts.table(), self.n_words).sum(axis=0)[None])[
                    0
                ]
                frequency = frequency + addition.mean_gate.sum() * (added - frequency)
        return frequency

    def components(self) -> np.ndarray:
        """Return parts x words. An added part is its counts, smoothed with the corpus."""
        levels = [self.widen(self.fitted.components(self.fitted.hierarchy.n_levels - 1))]
        for addition in self.additions:
            counts = distributions(widened(addition.leaf_counts.table(), self.n_words).toarray())
            background = levels[0].mean(axis=0)
            levels.append(counts + addition.matching.smoothing * (background - counts))
        return np.vstack(levels)

    def widen(self, components: np.ndarray) -> np.ndarray:
        """Give fitted topics the new words, each as improbable as the topic's rarest word."""
        n_new = self.n_words - components.shape[1]
        return (
            distributions(np.pad(components, ((0, 0), (0, n_new)), mode="minimum")) if n_new else components
        )

    def counts(self, parts: np.ndarray, n_words: int) -> Counts:
        """Return the counts of some parts, cut or widened to `n_words` columns."""
        return Counts(widened(self.table[parts][:, :n_words], n_words), self.n_documents[parts])

    def rivals(self, addition: Addition) -> Counts:
        """Return the counts of the parts that an addition competes with."""
        table, n_documents = self.counts(addition.rivals, addition.leaf_counts.n_words)
        if addition.pins:
            # A training document would cling to its leaf by the words that it alone brought there.
            table = select(table, table.data > _ONE_DOCUMENT)
        return Counts(table, n_documents)

    def gates(self, X: Any) -> list[np.ndarray]:
        """Return, for each addition, rows x its parts: the share of a row that each takes."""
        gates = [np.zeros((X.shape[0], len(addition.leaf_counts.n_documents))) for addition in self.additions]
        for rows, block in row_blocks(X) if gates else ():
            is_pinned, keys = np.zeros(block.shape[0], dtype=bool), {}
            for gate, addition, matcher in zip(gates, self.additions, self._gatekeepers, strict=True):
                own, width = gate[rows], addition.leaf_counts.n_words
                if matcher:
                    own[:] = _gate(addition, matcher.scores(block[:, :width]))
                # A document that was filed by hand stays in its leaf, until it is filed by hand again.
                own[is_pinned & (not addition.is_split)] = 0
                if addition.pins:
                    if width not in keys:
                        keys[width] = row_keys(block[:, :width])
                    parts = addition.pins.find(keys[width])
                    pinned = np.flatnonzero(parts != NO_LEAF)
                    own[pinned] = _REFILED_SHARE * np.eye(own.shape[1])[parts[pinned]]
                    is_pinned[pinned] = True
        return gates

    @cached_property
    def _gatekeepers(self) -> list[Matcher | None]:
        """One matcher per addition. It knows only the parts and words that existed when that was made."""
        matchers: list[Matcher | None] = []
        first = self.fitted.hierarchy.n_topics[-1]
        for number, addition in enumerate(self.additions):
            own, width = (
                first + np.arange(len(addition.leaf_counts.n_documents)),
                addition.leaf_counts.n_words,
            )
            first += len(own)
            if addition.is_split:
                # Against their own sum, siblings are told apart by the words in which they differ.
                matchers.append(Matcher.of(addition.leaf_counts, addition.matching))
            elif addition.pins and np.isinf(addition.pins.leads).all():
                matchers.append(None)
            else:
                n_holding, n_documents = self.corpus(number + 1)
                ours, rivals = self.counts(own, width), self.rivals(addition)
                leaves = Counts(sp.vstack([ours[0], rivals[0]], format="csr"), np.append(ours[1], rivals[1]))
                matchers.append(Matcher(leaves, Counts(n_holding[:width], n_documents), addition.matching))
        return matchers


def _gate(addition: Addition, scores: np.ndarray) -> np.ndarray:
    n_own = len(addition.leaf_counts.n_documents)
    if addition.is_split:
        # The shares decide only for a row that holds none of the siblings' words.
        return np.where(
            scores.any(axis=1, keepdims=True),
            softmax(addition.sharpness * scores, axis=1),
            addition.mean_gate,
        )
    is_matched, rival = scores[:, :n_own] > 0, scores[:, n_own:].max(axis=1, keepdims=True)
    gains = scores[:, :n_own] - rival - (addition.pins.leads if addition.pins else addition.lead)
    if addition.is_refile:
        # A row that does not follow keeps its weights exactly.
        gains = np.where(is_matched, gains, 0)
        return _REFILED_SHARE * np.eye(n_own)[gains.argmax(axis=1)] * (gains > 0).any(axis=1, keepdims=True)
    return softmax(addition.sharpness * np.pad(gains, ((0, 0), (0, 1))), axis=1)[:, :n_own] * is_matched


def counted_again(
    addition: Addition, X: sp.csr_array, parts: np.ndarray, processes: ProcessGroup
) -> Addition:
    """Add training rows to an addition. `parts` numbers its own parts from 0, and is negative for others."""
    n_own = len(addition.leaf_counts.n_documents)
    batch = LeafWordCounts.count(X[:, : addition.leaf_counts.n_words], parts, n_own, processes)
    n_others = 0 if addition.is_split else sum(processes.gather(int(np.sum(parts < 0))))
    return replace(
        addition, leaf_counts=addition.leaf_counts.plus(batch), n_others=addition.n_others + n_others
    )


def widened(table: sp.csr_array, n_words: int) -> sp.csr_array:
    return sp.csr_array((table.data, table.indices, table.indptr), shape=(table.shape[0], n_words))
