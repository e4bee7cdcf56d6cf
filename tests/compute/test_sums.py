"""Stored counts are float32, and each version of SciPy rounds sums of those in its own way."""

import numpy as np
import scipy.sparse as sp

from hitopic._clusters.counts import LeafWordCounts


def test_sums_of_stored_counts_are_exact():
    counts = np.array([[2.0**24, 1, 1], [1, 0, 0], [1, 0, 0]])
    table = LeafWordCounts.of(sp.csr_array(counts), np.ones(3)).table()
    for axis in (0, 1):
        assert table.sum(axis=axis)[0].item() == 2**24 + 2
