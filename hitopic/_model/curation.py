"""The data that edits store.

A *part* is a fitted leaf, or one that `split`, `grow`, `add` or `refile` added after those. A visible leaf is
one part, or the sum of several.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hitopic._clusters.census import Census
from hitopic._clusters.counts import LeafWordCounts
from hitopic._clusters.matching import Matching
from hitopic._clusters.samples import NO_LEAF
from hitopic._compute.arrays import distributions
from hitopic._compute.sparse import membership_matrix
from hitopic._hierarchy import Hierarchy
from hitopic._model.pins import Pins

# This marks a topic that is not shown, in a list of sources.
GONE = NO_LEAF
# The old parts keep at least this share of a row, so that their ratios survive rounding.
_LEAST_LEFT = 1e-12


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


@dataclass(frozen=True)
class Curation:
    """All edits of a model.

    Attributes
    ----------
    hierarchy : Hierarchy
        The visible tree.
    sources : list of ndarray or None
        For each visible level, the column that each fitted topic of that level goes to, or `GONE`.
        The leaves' has an entry for every part. A level with None adds up its children.
    additions : list of Addition
    new_words : list of str
        The words of the columns that `grow` and `add` put after the fitted ones.
    log : list of dict
        The entries of `edits_`.
    """

    hierarchy: Hierarchy
    sources: list[np.ndarray | None]
    additions: list[Addition]
    new_words: list[str]
    log: list[dict[str, Any]]

    @classmethod
    def untouched(cls, hierarchy: Hierarchy) -> Curation:
        return cls(hierarchy, [np.arange(size) for size in hierarchy.n_topics], [], [], [])

    @property
    def leaf_of_part(self) -> np.ndarray:
        assert self.sources[-1] is not None
        return self.sources[-1]

    @property
    def only_renames(self) -> bool:
        return all(edit["action"] == "rename" for edit in self.log)

    def automatically_named(self) -> set[str]:
        """Return the ids of the topics whose names `name_topics` gave, and the user left."""
        # Each name that a rename gave, with the id that its topic has now, and whether it is automatic.
        given: set[tuple[str | None, str, bool]] = set()
        for edit in self.log:
            renamed = edit["names"] if edit["action"] == "rename" else {}
            given = {(edit["ids"].get(id, id), name, flag) for id, name, flag in given if id not in renamed}
            given |= {(id, name, bool(edit.get("automatic"))) for id, name in renamed.items()}
        names = self.hierarchy.names.items()
        return {id for id, name in names if (id, name, True) in given and (id, name, False) not in given}

    def census(self, fitted: Census) -> Census:
        """Return the census of all parts, from that of the fitted leaves."""
        for addition in self.additions:
            assert addition.census is not None
            fitted = replace(fitted, n_filed=addition.expected_counts(fitted.n_filed)).plus(addition.census)
        return replace(fitted, n_filed=fitted.n_filed.clip(0))

    def file(self, leaves: np.ndarray, gates: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Return each row's fitted leaf, and then its part after each addition.

        A row changes its part only when an addition takes it, so an edit refiles no other topic's rows.
        """
        stages, first = [leaves], len(self.leaf_of_part) - sum(gate.shape[1] for gate in gates)
        for addition, gate in zip(self.additions, gates, strict=True):
            taken = np.isin(stages[-1], addition.rivals) if addition.is_split else gate.sum(axis=1) > 0.5
            stages.append(np.where(taken, first + gate.argmax(axis=1), stages[-1]))
            first += gate.shape[1]
        return stages

    def parts(self, leaves: np.ndarray, gates: Sequence[np.ndarray]) -> np.ndarray:
        """Return rows x parts from rows x fitted leaves, and each addition's gate."""
        for addition, gate in zip(self.additions, gates, strict=True):
            leaves = addition.extend(leaves, gate)
        return leaves

    def weights(
        self, fitted: Sequence[np.ndarray], gates: Sequence[np.ndarray], *, as_shares: bool
    ) -> list[np.ndarray]:
        """Return rows x visible topics for each level, from those of the fitted levels.

        With `as_shares`, the weight of dropped topics is divided among the others in proportion.
        """
        rescale = as_shares and any(edit["action"] == "drop" for edit in self.log)
        levels: list[np.ndarray] = []
        for level in reversed(range(self.hierarchy.n_levels)):
            columns = self.sources[level]
            if not levels:
                below, columns = self.parts(fitted[-1], gates), self.leaf_of_part
            elif columns is None:
                below, columns = levels[0], self.hierarchy.parents[level]
            else:
                below = fitted[level]
            weights = below @ membership_matrix(columns, self.hierarchy.n_topics[level]).T.astype(below.dtype)
            levels.insert(0, distributions(weights).astype(below.dtype) if rescale else weights)
        return levels
