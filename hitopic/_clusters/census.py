"""The number of training documents in each leaf."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from hitopic._clusters.hashes import row_hashes
from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.sparse import row_blocks

# The sketch holds this many hashes. A row with fewer words than this is too often repeated by chance.
_SKETCH_SIZE, _FEWEST_WORDS = 64, 3


@dataclass(frozen=True)
class Census:
    """The number of documents assigned to each leaf, with every copy of a text counted.

    `sketch` holds the smallest hashes of those documents (a MinHash sketch). It shows how many of them a
    later batch repeats, and holds no text.
    """

    n_filed: np.ndarray
    sketch: np.ndarray

    @classmethod
    def empty(cls, n_leaves: int) -> Census:
        return cls(np.zeros(n_leaves), np.zeros(0, dtype=np.uint32))

    @classmethod
    def count(cls, X: Any, leaves: np.ndarray, n_leaves: int, processes: ProcessGroup) -> Census:
        """Count the rows of all processes."""
        hashes = [np.zeros(0, dtype=np.uint32)]
        for _, block in row_blocks(X, large=True):
            hashes.append(_smallest(row_hashes(block)[np.diff(block.indptr) >= _FEWEST_WORDS]))
        n_filed = processes.total(np.bincount(leaves[leaves >= 0], minlength=n_leaves).astype(np.float64))
        return cls(n_filed, _smallest(np.concatenate(processes.gather(_smallest(np.concatenate(hashes))))))

    def plus(self, other: Census) -> Census:
        """Return the census of both sets of documents."""
        return Census(self.n_filed + other.n_filed, _smallest(np.append(self.sketch, other.sketch)))

    def share_among(self, other: Census) -> float:
        """Estimate the share of these documents that `other` has counted too."""
        # A full sketch says nothing about hashes above its largest.
        visible = self.sketch <= (other.sketch[-1] if len(other.sketch) == _SKETCH_SIZE else np.inf)
        return float(np.isin(self.sketch[visible], other.sketch).mean()) if visible.any() else 0.0


def _smallest(hashes: np.ndarray) -> np.ndarray:
    return np.unique(hashes)[:_SKETCH_SIZE]
