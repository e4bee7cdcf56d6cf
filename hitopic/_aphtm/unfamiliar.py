"""Which rows of a later batch are on themes that the tree lacks, and so must not move its leaves."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from scipy.stats import binom

from hitopic._clusters.counts import Counts, LeafWordCounts
from hitopic._clusters.matching import MATCHING, Matcher
from hitopic._clusters.samples import NO_LEAF
from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.sparse import row_blocks
from hitopic._model.assignment import Assignment
from hitopic._validation import warn

# A row is suspect if its fit score is below `_POOR_FIT`. It is also suspect below `_WEAK_FIT`, if it matches
# the batch's other rows in its leaf better than it matches the leaf itself, by `_LEAST_GAIN`.
_POOR_FIT, _WEAK_FIT, _LEAST_GAIN = 0.05, 0.35, 0.6
# A batch, or one leaf, has foreign rows if more than these fractions of its rows are suspect, by a binomial
# test at this significance level.
_MOST_IN_BATCH, _MOST_IN_LEAF, _CHANCE = 0.2, 0.4, 0.01
# That leaf must also get this many times more rows than its size predicts.
_LEAST_SURGE = 1.7
# Such a leaf learns only from the rows with at least this fit.
_GOOD_FIT = 0.5


def rows_to_learn(X: Any, assignment: Assignment, processes: ProcessGroup) -> np.ndarray:
    """Return the rows that `partial_fit` learns from. Warn if it leaves any out."""
    scale, rows = assignment.topics.fit_scale, np.arange(X.shape[0])
    if scale is None:
        return rows
    fit, lenient = assignment.fit(), scale.lenient_rank(assignment.matches, assignment.lengths)
    gain = _match_within_batch(X, assignment, processes) - assignment.matches
    is_suspect = (lenient < _POOR_FIT) | ((fit < _WEAK_FIT) & (gain > _LEAST_GAIN))
    leaves, n_leaves = assignment.leaves, assignment.topics.hierarchy.n_topics[-1]
    n_rows, n_suspect = (
        processes.total(np.bincount(leaves[assignment.in_tree & at], minlength=n_leaves))
        for at in (True, is_suspect)
    )
    has_foreign = binom.sf(n_suspect - 1, n_rows, _MOST_IN_LEAF) < _CHANCE / n_leaves
    # A leaf of odd texts always has many suspect rows, but it gets no more rows than usual.
    has_foreign &= n_rows > _LEAST_SURGE * n_rows.sum() * assignment.topics.hierarchy.sizes[-1]
    if binom.sf(n_suspect.sum() - 1, n_rows.sum(), _MOST_IN_BATCH) < _CHANCE:
        has_foreign = n_suspect > _MOST_IN_BATCH * n_rows
    is_foreign = assignment.in_tree & has_foreign[leaves] & (fit < _GOOD_FIT)
    if n_foreign := sum(processes.gather(int(is_foreign.sum()))):
        warn(
            f"{n_foreign} rows fit no topic, so partial_fit left them out. They may be on "
            "themes that the tree lacks: hitopic.edit.grow adds leaves for those."
        )
    return rows[~is_foreign]


def _match_within_batch(X: Any, assignment: Assignment, processes: ProcessGroup) -> np.ndarray:
    """Score each row against the other rows of the batch that are assigned to its leaf."""
    known, leaves = assignment.topics.leaf_counts, assignment.leaves
    # A leaf with more documents gives higher scores, so count no more rows than the model has seen.
    step = math.ceil((sum(processes.gather(len(leaves))) + 1) / (known.n_documents.sum() + 1))
    counted = assignment.in_tree & (np.arange(len(leaves)) % step == 0)
    batch = LeafWordCounts.count(X, np.where(counted, leaves, NO_LEAF), len(known.n_documents), processes)
    corpus = known.plus(batch).total()
    matcher, scores = (
        Matcher(Counts(batch.table(), batch.n_documents), corpus, MATCHING),
        np.zeros(len(leaves)),
    )
    for rows, block in row_blocks(X):
        if block.nnz:
            scores[rows] = matcher.own_scores(block, leaves[rows].clip(0), 1.0 * counted[rows])
    return scores
