"""From `Leaves` and some documents to `Leaves` with more clusters. `groups` gives each document's cluster."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from hitopic._clusters.clusters import Clusters, Sums
from hitopic._clusters.hashes import row_keys
from hitopic._clusters.leaves import Leaves
from hitopic._clusters.reading.embeddings import unit_embeddings
from hitopic._clusters.rules import Corrections, NewLeaves, Pins, Query, Split
from hitopic._clusters.samples import Block, Samples
from hitopic._clusters.scorer import Filer
from hitopic._compute.arrays import divide
from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.runtime import CPU, torch_defaults
from hitopic._compute.sparse import row_blocks

# The share of its weight that a document gives to the leaf that it was refiled to.
_REFILED_SHARE = 0.9
# A cluster that leads by .25 gets 95% of the weight that it competes for.
_SHARPNESS = 12.0
# A new leaf is smoothed by this many average documents, since a few examples lack many common words.
_SMOOTHING_DOCUMENTS = 3
# A correction is its examples and this many average documents of their target, or this many per example.
_TARGET_DOCUMENTS, _TARGET_PER_EXAMPLE = 5, 0.3
# Even so it matches its theme less well than a large leaf would. Its bonus is this, times its documents'
# share of the smoothed cluster, divided by the fourth root of their number.
_BONUS = 0.85
# A correction must lead by the first number. Its bonus is the second, times the share of their old clusters
# that its examples were: the more of a cluster is refiled, the more of the rest should follow.
_MARGIN, _CORRECTION_BONUS = 0.05, 1.0
# A cluster is tried on this many parts of its documents.
_FOLDS = 4
# With this prior, an added cluster takes no row that has none of its words.
_NO_PRIOR = 1e-30
# With this bonus, no row goes to a cluster for its score, and none is kept from another by it.
_NEVER_BEST = -100.0


def knowing(leaves: Leaves, counts: sp.csr_array) -> Leaves:
    """Return described leaves that have a column, and a weight, for every word of these documents."""
    support = np.bincount(counts.indices, minlength=counts.shape[1])
    return leaves.described().with_words(support, leaves.n_documents + counts.shape[0], are_added=True)


def scores_of(leaves: Leaves, samples: Samples) -> np.ndarray:
    """Return documents x clusters."""
    with torch_defaults():
        filer = Filer(leaves, samples, CPU)
        return np.vstack([filer.scores(rows, block) for rows, block in row_blocks(samples.words)])


def with_split(leaves: Leaves, old: np.ndarray, samples: Samples, groups: np.ndarray) -> Leaves:
    """Return leaves in which a cluster for each group takes the place of the `old` clusters."""
    leaves, shares = knowing(leaves, samples.words), np.bincount(groups) / len(groups)
    clusters = Clusters.of(_summed(leaves, samples, groups, len(shares)), shares)
    return leaves.with_clusters(
        clusters, Split(len(leaves) + np.arange(len(shares)), old, shares, _SHARPNESS)
    )


def with_new_leaves(
    leaves: Leaves,
    shown: np.ndarray,
    samples: Samples,
    groups: np.ndarray,
    kin: list[np.ndarray | None],
    reach: float = 1.0,
) -> Leaves:
    """Return leaves in which a cluster for each group competes with the `shown` ones.

    `kin` has the clusters below each new leaf's parent, or None if that is new too. A leaf under an old
    parent takes only rows that have the codes of its kin, or of its own documents.
    """
    leaves, sizes = knowing(leaves, samples.words), np.bincount(groups)
    corpus = leaves.clusters.sums(slice(leaves.n_fitted)).mixed(np.ones((1, leaves.n_fitted)))
    own = _summed(leaves, samples, groups, len(sizes))
    sums = _blended(own, corpus.mixed(np.ones((len(sizes), 1))), _SMOOTHING_DOCUMENTS / sizes)
    bonuses = reach * _BONUS * sizes / (sizes + _SMOOTHING_DOCUMENTS) / sizes**0.25
    closed = [np.zeros(0, dtype=int)] * len(sizes)
    if leaves.codes:
        codes = np.unique(leaves.codes.classes, axis=0, return_inverse=True)[1].ravel()
        with torch_defaults():
            filer = Filer(leaves, samples, CPU)
            had = codes[np.concatenate([filer.leaves(*block) for block in row_blocks(samples.words)])]
        for group, below in enumerate(kin):
            if below is not None:
                closed[group] = np.flatnonzero(
                    ~np.isin(codes, [*codes[below[below < len(codes)]], *had[groups == group]])
                )
    rule = NewLeaves(len(leaves) + np.arange(len(sizes)), shown, 0.0 * sizes, _SHARPNESS, closed)
    return leaves.with_clusters(Clusters.of(sums, _NO_PRIOR, bonuses), rule)


def with_query(leaves: Leaves, shown: np.ndarray, samples: Samples, column: int) -> Leaves:
    """Return leaves in which a new cluster takes the rows that have this `column`, as these documents do."""
    leaves = leaves.described().spread(np.arange(leaves.counts.n_words), samples.words.shape[1])
    sums = _summed(leaves, samples, np.zeros(samples.words.shape[0], dtype=int), 1)
    rule = Query(np.array([len(leaves)]), shown, np.zeros(1), column, _REFILED_SHARE)
    return leaves.with_clusters(Clusters.of(sums, _NO_PRIOR, _NEVER_BEST), rule)


def with_corrections(leaves: Leaves, shown: np.ndarray, samples: Samples, targets: np.ndarray) -> Leaves:
    """Return leaves in which rows like these documents go to the documents' `targets`."""
    leaves, (targets, groups, sizes) = leaves.described(), np.unique(targets, False, True, True)
    shares = (_TARGET_DOCUMENTS / sizes).clip(_TARGET_PER_EXAMPLE)
    sums = _blended(_summed(leaves, samples, groups, len(sizes)), leaves.clusters.sums(targets), shares)
    sources = shown[scores_of(leaves, samples)[:, shown].argmax(axis=1)]
    _, pairs, n_moved = np.unique(sources * len(sizes) + groups, return_inverse=True, return_counts=True)
    # One document says nothing about the rest of its cluster, and nor does one that was in its target.
    moved = (
        (n_moved[pairs] - 1)
        / leaves.counts.n_documents[sources].clip(n_moved[pairs])
        * (sources != targets[groups])
    )
    bonuses = _CORRECTION_BONUS * np.bincount(groups, moved) / sizes - _MARGIN
    rule = Corrections(len(leaves) + np.arange(len(sizes)), shown, targets, _REFILED_SHARE)
    return leaves.with_clusters(Clusters.of(sums, _NO_PRIOR, bonuses), rule)


def with_pins(leaves: Leaves, counts: sp.csr_array, targets: np.ndarray) -> Leaves:
    """Return leaves in which these rows, and their copies, always go to their `targets`."""
    keys, first = np.unique(row_keys(counts), return_index=True)
    return leaves.with_pins(Pins(keys, targets[first], counts.shape[1], _REFILED_SHARE))


def held_out_leads(leaves: Leaves, shown: np.ndarray, samples: Samples, groups: np.ndarray) -> np.ndarray:
    """Return documents x groups: how far a leaf for the group would be ahead of the best `shown` cluster.

    No document is scored against a cluster that holds it.
    """
    leaves, sizes = knowing(leaves, samples.words), np.bincount(groups)
    folds = np.argsort(np.argsort(groups, kind="stable")) % _FOLDS
    others = sp.kron(sp.eye_array(len(sizes)), 1 - np.eye(_FOLDS))
    sums = _summed(leaves, samples, _FOLDS * groups + folds, _FOLDS * len(sizes)).mixed(others)
    clusters = Clusters.of(sums, _NO_PRIOR, np.repeat(_BONUS / sizes**0.25, _FOLDS))
    scores = scores_of(replace(leaves, clusters=leaves.clusters.extended(clusters)), samples)
    own = scores[:, len(leaves) :].reshape(len(groups), -1, _FOLDS)[np.arange(len(groups)), :, folds]
    return own - scores[:, shown].max(axis=1, keepdims=True)


@torch_defaults()
def _summed(leaves: Leaves, samples: Samples, groups: np.ndarray, n_groups: int) -> Sums:
    given = samples.embeddings
    blocks = (
        (Block(block, None if given is None else unit_embeddings(given[rows], CPU)), groups[rows])
        for rows, block in row_blocks(samples.words)
    )
    return leaves.space.sum_documents(blocks, n_groups, ProcessGroup(), CPU)


def _blended(sums: Sums, bases: Sums, shares: np.ndarray) -> Sums:
    """Add its base to each cluster, scaled to this share of the cluster's mass."""
    scaled = bases.mixed(sp.diags_array(divide(shares * sums.mass, bases.mass)))
    return sums.plus(scaled._replace(embeddings=scaled.embeddings * sums.embeddings.any()))
