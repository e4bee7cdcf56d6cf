"""The exceptions to "the best score wins".

`Copies` and `Codes` limit the fitted clusters that a row may choose. Then each edit's rule may move the row.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp
import torch
from scipy.special import softmax
from torch import Tensor

from hitopic._clusters.coding import Coding
from hitopic._clusters.hashes import row_keys
from hitopic._compute.runtime import on_device
from hitopic._storage.schema import Tagged

# The old clusters keep at least this share of a row, so that their ratios survive rounding.
_LEAST_LEFT = 1e-12


@dataclass(frozen=True)
class Copies:
    """The fitted clusters from `first` on are frequent texts. Each takes its copies, and no other row."""

    first: int
    least_match: float

    def allowed(self, matches: Tensor) -> Tensor:
        """Return rows x fitted clusters: where each row may go."""
        is_frequent = torch.arange(matches.shape[1], device=matches.device) >= self.first
        is_copy = is_frequent & (matches >= self.least_match)
        return torch.where(is_copy.any(dim=1, keepdim=True), is_copy, ~is_frequent)


@dataclass(frozen=True)
class Codes:
    """A linear classifier chooses a row's codes, and the row goes to a fitted cluster that has those.

    Attributes
    ----------
    classes : ndarray of shape (n_fitted, n_levels_of_codes)
    by_word, by_vector : ndarray of shape (n_features, n_classes)
        The rows of `by_vector` are for a document's vector, its embedding if the fit had any, and a constant.
        With embeddings there are twice the columns: the second half is for rows that come with one.
    coding : Coding or None
        What the fit found out about the codes, if it had labels.
    """

    classes: np.ndarray
    by_word: np.ndarray
    by_vector: np.ndarray
    coding: Coding | None

    def allowed(
        self, word_scores: Tensor, vectors: Tensor, embeddings: Tensor | None, given: np.ndarray | None
    ) -> Tensor:
        """Return rows x fitted clusters: where each row may go.

        `word_scores` is rows @ `by_word`. Any `given` classes take the place of the classifier's.
        """
        if given is not None:
            return torch.as_tensor(given[:, None] == self.classes[:, 0], device=vectors.device)
        classes, weights = (
            on_device(a, vectors.device, vectors.dtype) for a in (self.classes, self.by_vector)
        )
        if embeddings is not None:
            vectors, classes = torch.cat([vectors, embeddings], dim=1), classes + weights.shape[1] // 2
        scores = (word_scores + vectors @ weights[: vectors.shape[1]] + weights[-1])[:, classes].sum(dim=2)
        return scores == scores.amax(dim=1, keepdim=True)

    def of_clusters(self, n_clusters: int, rules: list[Rule]) -> np.ndarray:
        """Return clusters x classes. Of the clusters that edits made, only those of a split have a class."""
        classes = np.zeros((n_clusters, self.by_word.shape[1]), dtype=bool)
        classes[np.arange(len(self.classes))[:, None], self.classes] = True
        for rule in rules:
            if isinstance(rule, Split):
                classes[rule.clusters] = classes[rule.rivals].any(axis=0)
        return classes


@dataclass
class Filed:
    """Some rows on their way through the edits' rules, which change this value in place.

    Attributes
    ----------
    clusters, origins : ndarray of int
        Each row's cluster, and the one that it had before any split.
    is_pinned, is_matched : ndarray of bool
        Whether the user filed the row, and whether a query did. It then moves only if its leaf is split.
    weights : ndarray of shape (n_rows, n_clusters) or None
    matched : ndarray of int, or None
        As in `Samples`.
    """

    clusters: np.ndarray
    origins: np.ndarray
    is_pinned: np.ndarray
    is_matched: np.ndarray
    weights: np.ndarray | None
    matched: np.ndarray | None = None

    @classmethod
    def at(cls, clusters: np.ndarray, weights: np.ndarray | None = None) -> Filed:
        is_pinned, is_matched = np.zeros((2, len(clusters)), dtype=bool)
        return cls(clusters.copy(), clusters.copy(), is_pinned, is_matched, weights)

    @property
    def is_held(self) -> np.ndarray:
        return self.is_pinned | self.is_matched

    def move(self, rows: np.ndarray, targets: np.ndarray, share: float = 0.0) -> None:
        """File some rows in other clusters, and give those this `share` of their weight."""
        self.clusters[rows] = self.origins[rows] = targets
        if self.weights is not None and share:
            taken = share * self.weights[rows].sum(axis=1)
            self.weights[rows] *= 1 - share
            self.weights[rows, targets] += taken


@dataclass(frozen=True)
class Pins:
    """The rows that the user filed go to their `targets`. `keys` hash their first `n_words` columns."""

    keys: np.ndarray
    targets: np.ndarray
    n_words: int
    share: float

    def then(self, later: Pins) -> Pins:
        """Return both sets of rows. Where a row is in both, the later choice holds."""
        keys, first = np.unique(np.append(later.keys, self.keys), return_index=True)
        return replace(later, keys=keys, targets=np.append(later.targets, self.targets)[first])

    def apply(self, filed: Filed, block: sp.csr_array) -> None:
        keys = row_keys(block[:, : self.n_words])
        at = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        rows = np.flatnonzero(self.keys[at] == keys)
        filed.move(rows, self.targets[at[rows]], self.share)
        filed.is_pinned[rows] = True


@dataclass(frozen=True)
class Rule(Tagged, ABC):
    """How the `clusters` that an edit made take rows from their `rivals`. No other row moves."""

    clusters: np.ndarray
    rivals: np.ndarray

    @abstractmethod
    def apply(self, filed: Filed, scores: np.ndarray) -> None:
        """Move rows and their weights. `scores` is rows x all clusters."""

    def divide(self, masses: np.ndarray) -> None:
        """Give the new clusters their part of the training data's `masses` (any x clusters), in place."""

    def _leads(self, scores: np.ndarray) -> np.ndarray:
        return scores[:, self.clusters] - scores[:, self.rivals].max(axis=1, keepdims=True)


@dataclass(frozen=True)
class Split(Rule, stored_as="split"):
    """Each row of the rivals goes to the best new cluster. `shares` divide the training documents."""

    shares: np.ndarray
    # Scores times this are the logits by which a row's weight is divided.
    sharpness: float

    def apply(self, filed: Filed, scores: np.ndarray) -> None:
        own, rows = scores[:, self.clusters], np.isin(filed.clusters, self.rivals)
        filed.clusters[rows] = self.clusters[own[rows].argmax(axis=1)]
        if filed.weights is not None:
            self.divide(filed.weights, softmax(self.sharpness * own, axis=1))
            filed.weights[:, self.rivals] = 0

    def divide(self, masses: np.ndarray, shares: np.ndarray | None = None) -> None:
        whole = masses[:, self.rivals].sum(axis=1, keepdims=True)
        masses[:, self.clusters] += whole * (self.shares if shares is None else shares)


@dataclass(frozen=True)
class Growth(Rule):
    """The new clusters are new leaves, with these `shares` of the training documents."""

    shares: np.ndarray

    def divide(self, masses: np.ndarray, shares: np.ndarray | None = None) -> None:
        shares = self.shares if shares is None else shares
        taken = masses[:, self.rivals].sum(axis=1, keepdims=True) * shares
        masses *= (1 - shares.sum(axis=-1, keepdims=True)).clip(_LEAST_LEFT)
        masses[:, self.clusters] += taken


@dataclass(frozen=True)
class NewLeaves(Growth, stored_as="new leaves"):
    """A new cluster takes each row for which it beats all rivals. The old weights keep their ratios.

    `sharpness` is as in `Split`. `closed` has, for each new cluster, the fitted clusters whose rows it cannot
    take, because they have another code.
    """

    sharpness: float
    closed: list[np.ndarray]

    def apply(self, filed: Filed, scores: np.ndarray) -> None:
        is_closed = np.column_stack([filed.is_held | np.isin(filed.origins, own) for own in self.closed])
        leads = np.where(is_closed, -np.inf, self._leads(scores))
        rows = np.flatnonzero(leads.max(axis=1) > 0)
        filed.move(rows, self.clusters[leads[rows].argmax(axis=1)])
        if filed.weights is not None:
            self.divide(
                filed.weights, softmax(self.sharpness * np.pad(leads, ((0, 0), (1, 0))), axis=1)[:, 1:]
            )


@dataclass(frozen=True)
class Query(Growth, stored_as="query"):
    """One new cluster takes each row that has this `column`, with a `share` of its weight.

    The vectorizer fills the column for the texts that match a query. A row that the user filed stays.
    """

    column: int
    share: float

    def apply(self, filed: Filed, scores: np.ndarray) -> None:
        if filed.matched is None:
            return
        rows = np.flatnonzero((filed.matched == self.clusters[0]) & ~filed.is_pinned)
        filed.move(rows, filed.matched[rows], self.share)
        filed.is_matched[rows] = True
        if filed.weights is not None:
            # A row without a known word may have had no weight to give.
            filed.weights[rows[~filed.weights[rows].any(axis=1)], self.clusters[0]] = 1


@dataclass(frozen=True)
class Corrections(Rule, stored_as="corrections"):
    """Each new cluster is a second description of its target, drawn toward documents that were refiled there.

    A row for which one beats all rivals goes to that target, whatever its code, with this `share`.
    """

    targets: np.ndarray
    share: float

    def apply(self, filed: Filed, scores: np.ndarray) -> None:
        leads = self._leads(scores)
        targets = self.targets[leads.argmax(axis=1)]
        rows = np.flatnonzero((leads.max(axis=1) > 0) & ~filed.is_held & (targets != filed.clusters))
        filed.move(rows, targets[rows], self.share)
        # A later edit must beat both descriptions.
        np.maximum.at(scores.T, self.targets, scores.T[self.clusters])
