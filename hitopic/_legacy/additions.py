"""The parts that `split`, `grow`, `add` and `refile` added in formats 2 and 3, and the gates that fill them.

A *part* is a fitted leaf, or one that such an edit added after those. It is matched by its word counts alone.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.special import softmax

from hitopic._clusters.census import Census
from hitopic._clusters.counts import Counts, LeafWordCounts
from hitopic._clusters.hashes import row_keys
from hitopic._clusters.matching import Matcher, Matching
from hitopic._clusters.rules import Filed, Split
from hitopic._clusters.samples import NO_LEAF
from hitopic._compute.arrays import distributions
from hitopic._compute.sparse import row_of_each, select

# The old parts keep at least this share of a row, so that their ratios survive rounding.
_LEAST_LEFT = 1e-12
# The share of its weight that a document gives to the part that it was refiled to. That part is then its
# largest, even after a split.
_REFILED_SHARE = 0.9
# Where a document's counts are taken from a part, rounding leaves less than this behind.
_ROUNDING = 0.02
# A count below this comes from a single document.
_ONE_DOCUMENT = 1.5


@dataclass(frozen=True)
class Pins:
    """The examples of one `refile` or `add`.

    Attributes
    ----------
    keys : ndarray of uint64
        Their `row_keys`, sorted.
    parts : ndarray of int
        The part that each belongs to, counted from the first part of the edit.
    leads : ndarray
        For each of those parts, the score by which it must beat the best rival to take another document.
        With infinity, no document follows the examples.
    is_refile : bool
        Whether the parts joined leaves that existed before.
    moved : LeafWordCounts or None
        What the documents that moved add to the counts of every part, or take from them.
    """

    keys: np.ndarray
    parts: np.ndarray
    leads: np.ndarray
    is_refile: bool
    moved: LeafWordCounts | None

    def find(self, keys: np.ndarray) -> np.ndarray:
        """Return the part of each row with these keys, or `NO_LEAF` if it is not an example."""
        at = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        return np.where(self.keys[at] == keys, self.parts[at], NO_LEAF)


@dataclass(frozen=True)
class LabelCounts:
    """The distinct labels of one mode of a tensor, and the numbers of documents as parts x labels."""

    labels: list[Any]
    counts: np.ndarray


@dataclass(frozen=True)
class ByLabel:
    """The counts of all parts in each mode after an edit, and the hashes of the documents that it added."""

    modes: dict[str, LabelCounts]
    hashes: np.ndarray


@dataclass(frozen=True)
class Addition:
    """The parts that one edit added. Its gate divides a row's weight among them.

    Attributes
    ----------
    leaf_counts : LeafWordCounts
        The documents of the new parts.
    is_split : bool
    rivals : ndarray of int
        For a split, the parts whose weight the new ones share. Otherwise, those that they compete with.
    n_others : float
        The training documents that went to the rivals; 0 for a split.
    matching : Matching
    sharpness : float
        Turns the scores of a `Matcher` into logits.
    lead : float
        The score by which a grown part must beat the best rival to get half of a row.
    census : Census or None
        The counts of the edit's documents, less `expected_counts`. None if the model has no census.
    pins : Pins or None
        The examples of a `refile` or an `add`.
    by_label : ByLabel or None
        Only if both the fit and the edit were given a tensor, so that the documents' labels are known.
    """

    leaf_counts: LeafWordCounts
    is_split: bool
    rivals: np.ndarray
    n_others: float
    matching: Matching
    sharpness: float
    lead: float
    census: Census | None = None
    pins: Pins | None = None
    by_label: ByLabel | None = None

    @property
    def is_refile(self) -> bool:
        return self.pins is not None and self.pins.is_refile

    @property
    def mean_gate(self) -> np.ndarray:
        """The gate of the training data as a whole, as one row. A refile leaves the word distributions."""
        shares = self.leaf_counts.n_documents[None] / (self.leaf_counts.n_documents.sum() + self.n_others)
        return 0 * shares if self.is_refile else shares

    def expected_counts(self, n_filed: np.ndarray) -> np.ndarray:
        """Append the new parts' numbers of documents to those of the earlier parts."""
        shared = n_filed[self.rivals].sum() * self.mean_gate[0]
        return np.append(n_filed, shared if self.is_split else self.leaf_counts.n_documents)

    def extend(self, parts: np.ndarray, gate: np.ndarray) -> np.ndarray:
        """Append the new parts' weights to rows x parts. `gate` is the share that each new part takes."""
        left = (1 - gate.sum(axis=1, keepdims=True)).clip(_LEAST_LEFT).astype(parts.dtype)
        taken = parts[:, self.rivals].sum(axis=1, keepdims=True) * gate.astype(parts.dtype)
        return np.hstack([parts if self.is_split else parts * left, taken])


class Parts:
    """The fitted leaves, which have the counts `fitted`, and the added ones, over `n_words` words."""

    def __init__(self, fitted: LeafWordCounts, additions: Sequence[Addition], n_words: int) -> None:
        self.fitted, self.additions, self.n_words = fitted, additions, n_words

    @cached_property
    def _blocks(self) -> list[LeafWordCounts]:
        return [self.fitted, *(addition.leaf_counts for addition in self.additions)]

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

    def frequency(self, fitted: np.ndarray) -> np.ndarray:
        """Each word's share of the training data, with the documents of grown parts."""
        frequency = np.pad(fitted, (0, self.n_words - len(fitted)))
        for addition in self.additions:
            if not addition.is_split:
                added = distributions(widened(addition.leaf_counts.table(), self.n_words).sum(axis=0)[None])[
                    0
                ]
                frequency = frequency + addition.mean_gate.sum() * (added - frequency)
        return frequency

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

    def splits(self) -> list[Split]:
        firsts = np.cumsum([len(block.n_documents) for block in self._blocks])
        return [
            Split(first + np.arange(each.mean_gate.size), each.rivals, each.mean_gate[0], each.sharpness)
            for first, each in zip(firsts, self.additions, strict=False)
            if each.is_split
        ]

    def file(self, filed: Filed, block: sp.csr_array | None) -> Filed:
        """Pass rows through each addition's gate: the share of a row that each of its parts takes."""
        first, keys = len(self.fitted.n_documents), {}
        for addition, matcher in zip(self.additions, self._gatekeepers, strict=True):
            gate, width = (
                np.zeros((len(filed.clusters), addition.mean_gate.size)),
                addition.leaf_counts.n_words,
            )
            if matcher and block is not None:
                gate[:] = _gate(addition, matcher.scores(block[:, :width]))
            # A document that was filed by hand stays in its leaf, until it is filed by hand again.
            gate[filed.is_pinned & (not addition.is_split)] = 0
            if addition.pins and block is not None:
                if width not in keys:
                    keys[width] = row_keys(block[:, :width])
                parts = addition.pins.find(keys[width])
                pinned = np.flatnonzero(parts != NO_LEAF)
                gate[pinned] = _REFILED_SHARE * np.eye(gate.shape[1])[parts[pinned]]
                filed.is_pinned[pinned] = True
            taken = np.isin(filed.clusters, addition.rivals) if addition.is_split else gate.sum(axis=1) > 0.5
            filed.clusters[taken] = first + gate.argmax(axis=1)[taken]
            filed.origins = np.where(taken & (not addition.is_split), filed.clusters, filed.origins)
            if filed.weights is not None:
                filed.weights = addition.extend(filed.weights, gate)
                filed.weights[:, addition.rivals] *= not addition.is_split
            first += gate.shape[1]
        return filed

    @cached_property
    def _gatekeepers(self) -> list[Matcher | None]:
        """One matcher per addition. It knows only the parts and words that existed when that was made."""
        matchers: list[Matcher | None] = []
        first = len(self.fitted.n_documents)
        for number, addition in enumerate(self.additions):
            own, width = (
                first + np.arange(len(addition.leaf_counts.n_documents)),
                addition.leaf_counts.n_words,
            )
            first += len(own)
            if addition.is_split:
                # Against their own sum, siblings are told apart by the words in which they differ.
                siblings = Counts(addition.leaf_counts.table(), addition.leaf_counts.n_documents)
                matchers.append(Matcher(siblings, addition.leaf_counts.total(), addition.matching))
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


def widened(table: sp.csr_array, n_words: int) -> sp.csr_array:
    return sp.csr_array((table.data, table.indices, table.indptr), shape=(table.shape[0], n_words))
