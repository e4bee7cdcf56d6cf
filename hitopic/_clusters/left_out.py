"""Where the training documents would go if the fit had not seen them.

A leaf is the sum of its documents, so each of those matches it by its own rare words. In a small leaf of
short texts that decides much, and the leaf takes far fewer of any new texts, though nothing has changed.
"""

from __future__ import annotations

import numpy as np
import torch

from hitopic._clusters.leaves import Leaves
from hitopic._clusters.samples import Samples
from hitopic._clusters.scorer import Filer
from hitopic._compute.arrays import divide
from hitopic._compute.sparse import membership_matrix, row_of_each
from hitopic._compute.weighting import weigh

# A cluster was probably made from a document if its sum holds this much of it.
_HELD = 0.95
# The fit also gathered the documents that share a rare word. So a document is taken out this many times, at
# which the leaves of training texts and of held-out ones differ by no more than chance.
_TIMES = 2


def left_out_clusters(leaves: Leaves, samples: Samples, clusters: np.ndarray) -> np.ndarray:
    """Return the `clusters` of some documents, once each is taken out of the sum of its own.

    A document stays if that is no fitted cluster, was not made from it, or did not get it by the scorer.
    """
    result, n, scoring = clusters.copy(), leaves.n_fitted, leaves.scoring
    if len(leaves.clusters) < n:
        return result
    # The scorer matches a document with a leaf and with each of its ancestors.
    levels = [np.arange(n)]
    for parents in reversed(leaves.parents):
        levels.append(parents[levels[-1]])
    sums = leaves.clusters.sums(slice(n)).words
    tables = [(membership_matrix(owners) @ sums).sorted_indices() for owners in levels]
    filer, masses = Filer(leaves, samples, torch.device("cpu")), [table.sum(axis=1) for table in tables]
    for rows, block in filer.blocks():
        weighted = weigh(block, leaves.space.word_weights)
        if not weighted.nnz:
            continue
        documents, embeddings = filer.read(rows, block, torch.float32)
        logits = filer.scorer(torch.float32).logits(documents, embeddings, filer.classes(rows)).numpy()
        power = scoring.word_power if embeddings is None else scoring.word_power_beside_embedding
        own, at, values = logits.argmax(axis=1), row_of_each(weighted), weighted.data
        held = np.bincount(at, np.minimum(values, tables[0][own[at], weighted.indices]), len(own))
        for depth, (owners, table, mass) in enumerate(zip(levels, tables, masses, strict=True)):
            total, whole = table[owners[own][at], weighted.indices], mass[owners[own]]
            before, after = (
                np.bincount(at, values * np.sqrt(divide(words, size[at])), len(own)) + scoring.no_match
                for words, size in ((total, whole), ((total - _TIMES * values).clip(0), whole - held))
            )
            loss = power * (scoring.path_weight if depth else 1) * np.log(before / after)
            logits -= loss[:, None] * (owners == owners[own][:, None])
        is_held = (clusters[rows] == own) & (held >= _HELD * weighted.sum(axis=1))
        result[rows] = np.where(is_held, logits.argmax(axis=1), clusters[rows])
    return result
