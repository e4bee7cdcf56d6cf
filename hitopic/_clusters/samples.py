"""The checked rows that a model reads, whether they are documents or the slices of a tensor."""

from __future__ import annotations

from typing import Any, NamedTuple, Protocol

import numpy as np
import scipy.sparse as sp
from torch import Tensor

# The leaf of a row that has none.
NO_LEAF = -1


class Samples(NamedTuple):
    """Rows that a model has accepted.

    Attributes
    ----------
    words : array or CSR matrix of shape (n_samples, n_words)
        It may be on disk or a view without boilerplate, so read it by `row_blocks` or `take_rows`.
    embeddings : ndarray or None
    are_documents : bool
        False for the slices of a tensor, each of which pools many documents.
    source : object or None
        The input in the model's own form, if it needs more than `words`.
    matched : ndarray of int, or None
        The cluster of the latest `Query` that each row matches, or `NO_LEAF`. None if there is no query.
    classes : ndarray of int, or None
        Each row's class in the rule `Codes`, if whole texts have decided that. With -1, only an edit gives
        the row a leaf.
    """

    words: Any
    embeddings: np.ndarray | None = None
    are_documents: bool = True
    source: Any = None
    matched: np.ndarray | None = None
    classes: np.ndarray | None = None


class Block(NamedTuple):
    """Some documents to learn from: their counts, and their unit embeddings if there are any."""

    counts: sp.csr_array
    embeddings: Tensor | None


class Reader(Protocol):
    """A fitted model, without its edits, applied to one set of samples. `block` has the words of `rows`."""

    def weights(self, rows: slice, block: sp.csr_array) -> list[np.ndarray]:
        """Return rows x topics for every level, coarsest first."""

    def leaves(self, rows: slice, block: sp.csr_array) -> np.ndarray:
        """Return each row's strongest leaf. A model may find that without working out the weights."""


def strongest(weights: np.ndarray) -> np.ndarray:
    """Return the column of each row's largest weight, or `NO_LEAF` for a row of zeros."""
    return np.where(weights.any(axis=1), weights.argmax(axis=1), NO_LEAF)
