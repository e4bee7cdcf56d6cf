"""The words of each sample, whether the samples are documents or the slices of a tensor."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from hitopic._compute.sparse import row_blocks
from hitopic.tensor import _fibres_of


class Samples(NamedTuple):
    """Samples x words, as `row_blocks` reads it, and whether a sample is a document."""

    words: Any
    are_documents: bool

    @classmethod
    def of(cls, X: Any) -> Samples:
        """Read what a model's `transform` has accepted. A matrix that may be on disk is not copied."""
        if getattr(X, "ndim", 0) == 2 and (
            isinstance(X, np.memmap) or (sp.issparse(X) and X.format == "csr")
        ):
            return cls(X, True)
        fibres = _fibres_of(X, allow_missing=True)
        n_fibres = fibres.index.shape[1]
        at = fibres.index[0], np.arange(n_fibres)
        pooling = sp.csr_array((np.ones(n_fibres), at), shape=(fibres.shape[0], n_fibres))
        return cls(pooling @ sp.csr_array(fibres.values), len(fibres.shape) == 2)

    def hold_any(self, known: np.ndarray) -> np.ndarray:
        """Return which samples hold one of the words where `known` is true."""
        holds = np.zeros(self.words.shape[0], dtype=bool)
        for rows, block in row_blocks(self.words):
            n_known = np.concatenate([[0], np.cumsum(known[block.indices])])[block.indptr]
            holds[rows] = np.diff(n_known) > 0
        return holds
