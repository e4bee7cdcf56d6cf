"""New levels above the same leaves."""

from typing import Any

from hitopic._validation import check_n_topics
from hitopic.edit._subject import Subject
from hitopic.edit._themes import find_parents


def regroup(model: Any, n_topics: Any) -> Any:
    """Replace the levels above the leaves, without fitting again.

    The leaves keep their columns, weights and names. They are grouped by the similarity of their words, and
    of their embeddings if the fit had any. All topics get new ids, and the names in the old upper levels are
    discarded.

    Parameters
    ----------
    model : fitted estimator, pipeline or search
    n_topics : int or sequence of int
        The number of topics in each new level. `()` gives a flat model. You may also include the number of
        leaves.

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
    parents = find_parents(subject.topics, [*sizes, n_leaves]) if sizes else []
    subject.draft.replace_upper_levels([*sizes, n_leaves][0], parents)
    curation = subject.draft.finish({"action": "regroup", "n_topics": sizes})
    # `level` goes on meaning the leaves if it did, and otherwise stays within the tree.
    level = subject.found.model.level
    if level == old.n_levels - 1 != len(sizes) or level > len(sizes):
        level = -1
    return subject.result(curation, level=max(level, -1 - len(sizes)))
