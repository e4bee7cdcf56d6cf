"""Which words are the anchors of a cluster."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from hitopic._clusters.leaves import Leaves

# A word is an anchor of a cluster that has over this share of its passages, with this many added to them.
_LEAST_SHARE, _DOUBT = 0.3, 3


def find_anchors(
    leaves: Leaves, vocabulary: Sequence[str], avoided: Sequence[int]
) -> tuple[list[str], np.ndarray]:
    """Return the anchors, commonest first, and the cluster of each. A word has at most one."""
    table = leaves.counts.table()
    clusters, counts = table.argmax(axis=0), table.max(axis=0).toarray()
    is_anchor = counts > _LEAST_SHARE * (leaves.in_corpus + _DOUBT)
    is_anchor[[*avoided, *leaves.queries]] = False
    columns = np.flatnonzero(is_anchor)
    columns = columns[np.argsort(-counts[columns], kind="stable")]
    return [vocabulary[column] for column in columns.tolist()], clusters[columns]
