"""Which rows of a later batch are on themes that the tree lacks, and so must not move its leaves."""

from __future__ import annotations

import numpy as np
from scipy.stats import binom

from hitopic._compute.distributed import ProcessGroup
from hitopic._leaves.samples import NO_LEAF
from hitopic._model.assignment import Assignment
from hitopic._validation import warn

# Of the documents that are like the training ones, this share has a fit below this value.
_POOR_FIT = 0.15
# A leaf is drawing foreign rows if more than this share of its rows fit poorly, beyond this chance.
_MOST_POOR, _CHANCE = 0.3, 0.01
# Such a leaf learns only from the rows with at least this fit.
_GOOD_FIT = 0.5


def rows_to_learn(assignment: Assignment, processes: ProcessGroup) -> np.ndarray:
    """Return the rows that `partial_fit` learns from. Warn if it leaves any out."""
    topics, rows = assignment.topics, np.arange(len(assignment.parts))
    if topics.fit_scale is None:
        return rows
    fit = topics.fit_scale.lenient_rank(assignment.matches, assignment.lengths)
    leaves, n_leaves = assignment.leaves, topics.hierarchy.n_topics[-1]
    is_filed = leaves != NO_LEAF
    n_rows, n_poor = (
        processes.total(np.bincount(leaves[at], minlength=n_leaves))
        for at in (is_filed, is_filed & (fit < _POOR_FIT))
    )
    is_invaded = binom.sf(n_poor - 1, n_rows, _MOST_POOR) < _CHANCE / n_leaves
    foreign = is_filed & is_invaded[leaves] & (fit < _GOOD_FIT)
    if n_foreign := sum(processes.gather(int(foreign.sum()))):
        warn(
            f"{n_foreign} rows fit no topic, so partial_fit left them out. They may be on "
            "themes that the tree lacks: hitopic.edit.grow adds leaves for those."
        )
    return rows[~foreign]
