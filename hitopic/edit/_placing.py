"""Where in the tree a new leaf belongs."""

import numpy as np

from hitopic._hierarchy import is_within
from hitopic.edit._draft import Draft

# A parent fits a new leaf whose mean cosine with its leaves is this share of that between its present ones.
_KINSHIP, _LEAST_COSINE = 0.75, 0.1


def place_leaves(draft: Draft, cosines: np.ndarray) -> list[str]:
    """Add each new leaf under the finest topic that it is akin to, and return the leaves' ids."""
    n_old, depth = len(draft.ids[-1]), len(draft.ids)
    least = [_least_kinship(draft.ids[-1], cosines[:n_old, :n_old], ids) for ids in draft.ids[:-1]]
    for leaf in range(n_old, len(cosines)):
        parent = ""
        for level in range(depth - 1):
            under = {topic: [is_within(id, topic) for id in draft.ids[-1]] for topic in draft.ids[level]}
            kinship = {topic: cosines[leaf, :leaf][is_under].mean() for topic, is_under in under.items()}
            if kinship[best := max(kinship, key=kinship.__getitem__)] >= least[level]:
                parent = best
        draft.add_leaf(parent)
    return draft.ids[-1][n_old:]


def _least_kinship(leaves: list[str], cosines: np.ndarray, topics: list[str]) -> float:
    families = np.array([[is_within(leaf, topic) for leaf in leaves] for topic in topics])
    related = np.triu(families.T @ families, k=1)
    return max(_KINSHIP * float(np.median(cosines[related])) if related.any() else 0.0, _LEAST_COSINE)
