"""Which words are the anchors of a cluster."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from hitopic._clusters.leaves import Leaves

# A word is an anchor of the cluster that has over this share of its passages, with this many added to them.
_LEAST_SHARE, _DOUBT = 0.25, 3
# An edit's cluster needs more. The word has other uses, which the fitted leaves had to themselves so far.
_ADDED_SHARE = 0.6


def find_anchors(
    leaves: Leaves, vocabulary: Sequence[str], avoided: Sequence[int]
) -> tuple[list[str], np.ndarray]:
    """Return the anchors, commonest first, and the cluster of each. A word has at most one.

    A leaf that was made of words has only those as anchors, and always the one that is most typical of it.
    """
    table, own = leaves.counts.table(), leaves.word_leaves if len(leaves) == leaves.n_fitted else None
    clusters = table.argmax(axis=0) if own is None else own
    counts = table[clusters.clip(0), np.arange(len(clusters))] * (clusters >= 0)
    is_anchor = counts > np.where(clusters < leaves.n_fitted, _LEAST_SHARE, _ADDED_SHARE) * (
        leaves.in_corpus + _DOUBT
    )
    if own is not None:
        order = np.lexsort((-(counts**2) / leaves.in_corpus.clip(1), own))
        firsts = order[np.unique(own[order], return_index=True)[1]]
        is_anchor[firsts] = own[firsts] >= 0
    is_anchor[[*avoided, *leaves.queries]] = False
    columns = np.flatnonzero(is_anchor)
    columns = columns[np.argsort(-counts[columns], kind="stable")]
    return [vocabulary[column] for column in columns.tolist()], clusters[columns].astype(np.intp)
