"""New levels above the same leaves."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.spatial.distance import squareform

from hitopic._validation import check_n_topics
from hitopic.edit._likeness import leaf_cosines
from hitopic.edit._subject import Subject


def regroup(model: Any, n_topics: Any) -> Any:
    """Replace the levels above the leaves, with no refit.

    The leaves keep their columns, weights and names, and are grouped by the likeness of their words.
    All topics get new ids, and the names of the old upper levels are gone.

    Parameters
    ----------
    model : fitted estimator, pipeline or search
    n_topics : int or sequence of int
        The sizes of the new levels; `()` leaves only the leaves. The number of leaves may stand last.

    Returns
    -------
    estimator or pipeline

    Examples
    --------
    >>> import hitopic
    >>> X = [[1, 2, 0, 0, 0, 0], [1, 0, 2, 0, 0, 0], [0, 0, 0, 1, 2, 0], [0, 0, 0, 1, 0, 2]] * 15
    >>> model = hitopic.APHTM((2, 4), random_state=0).fit(X)
    >>> hitopic.edit.regroup(model, (1, 3)).n_topics_
    (1, 3, 4)
    """
    subject = Subject(model, "regroup")
    old = subject.topics.hierarchy
    n_leaves = old.n_topics[-1]
    is_empty = isinstance(n_topics, tuple | list) and not n_topics
    sizes = [] if is_empty else [size for size in check_n_topics(n_topics) if size != n_leaves]
    if sizes and sizes[-1] > n_leaves:
        raise ValueError(
            f"n_topics must stay below the {n_leaves} leaves, which regroup keeps; got {n_topics!r}."
        )
    groups = [*_nested_groups(leaf_cosines(subject.topics), old.sizes[-1], sizes), np.arange(n_leaves)]
    parents = [above[np.unique(below, return_index=True)[1]] for above, below in pairwise(groups)]
    subject.draft.replace_upper_levels([*sizes, n_leaves][0], parents)
    curation = subject.draft.finish({"action": "regroup", "n_topics": sizes})
    # `level` goes on meaning the leaves if it did, and otherwise stays within the tree.
    level = subject.found.model.level
    if level == old.n_levels - 1 != len(sizes) or level > len(sizes):
        level = -1
    return subject.result(curation, level=max(level, -len(groups)))


def _nested_groups(cosines: np.ndarray, leaf_sizes: np.ndarray, sizes: list[int]) -> list[np.ndarray]:
    """Cut Ward's tree of the leaves at each size. The groups of a level are numbered from the largest."""
    if not sizes:
        return []
    merges = linkage(squareform(np.sqrt((2 - 2 * cosines).clip(0)), checks=False), "ward")
    cuts = [cut_tree(merges, size)[:, 0] for size in sizes]
    return [np.argsort(np.argsort(-np.bincount(cut, leaf_sizes), kind="stable"))[cut] for cut in cuts]
