"""Topics for frequent texts, such as "No comment" or a retweet.

Clustered with the others, such a text would either pull their topics toward it or hide in one of them.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hitopic._clusters.finding.levels import ClusterTree

# A text gets its own topic in a level if its copies, times this, reach the size of that level's average
# topic.
_MOST_TIMES = 3
# With fewer other documents per leaf than this, the corpus is mostly repeats, and no text gets its own topic.
_FEWEST_OTHERS = 5


class OwnTopics(NamedTuple):
    """For each level, how many of the commonest texts deserve a topic, and how many topics they get."""

    n_texts: np.ndarray
    n_topics: np.ndarray

    @classmethod
    def of(
        cls, n_copies: np.ndarray, n_documents: int, sizes: Sequence[int], n_needed: Sequence[int]
    ) -> OwnTopics:
        """Give the texts at most half of the leaves and a quarter of other levels.

        The other documents keep at least `n_needed` topics in each level.
        """
        has_others = n_documents - n_copies.sum() >= _FEWEST_OTHERS * sizes[-1]
        n_texts = np.array(
            [np.sum(_MOST_TIMES * n_copies * size >= n_documents) * has_others for size in sizes]
        )
        n_topics, n_left = np.zeros_like(n_texts), 1
        for level, size in enumerate(sizes):
            room = size // 2 if level == len(sizes) - 1 else max(1, size // 4)
            n_topics[level] = max(0, min(n_texts[level], room, size - max(n_left, n_needed[level])))
            n_left = max(n_left, size - n_topics[level])
        return cls(n_texts, np.minimum.accumulate(n_topics[::-1])[::-1])

    def added_to(self, tree: ClusterTree, nearest: np.ndarray) -> ClusterTree:
        """Append the texts' topics to each level. In the other levels, a text follows its `nearest` leaf.

        If a level has no room for all the texts that deserve a topic in it, the remaining ones share the last
        topic.
        """
        all_parents = list(tree.parents)
        for level in range(-1, -len(all_parents) - 1, -1):
            parents, n_own = tree.parents[level], self.n_topics[level - 1]
            texts, nearest = np.arange(self.n_topics[level]), parents[nearest]
            own = parents.max() + 1 + texts.clip(max=n_own - 1)
            has_own = (texts < self.n_texts[level - 1]) & (n_own > 0)
            all_parents[level] = np.append(parents, np.where(has_own, own, nearest[texts]))
        return ClusterTree(tree.leaves, all_parents, tree.n_leaves + self.n_topics[-1])
