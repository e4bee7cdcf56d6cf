"""From documents to a tree of document clusters."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn.functional import normalize

from hitopic._clustering.levels import ClusterTree, SeedShares, by_family, cluster_tree
from hitopic._clustering.neighbours import find_neighbourhood
from hitopic._clustering.shape import choose_shape, has_themes
from hitopic._clustering.vectors import WordSpace, document_vectors
from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.sparse import proportions
from hitopic._compute.weighting import weigh
from hitopic._validation import warn

# Beside a unit embedding, the vector of a document's words has this length.
_WORDS_BESIDE_EMBEDDING = 0.75
# Streams of random numbers, apart from those that a model draws from the same seed.
_THEME_STREAM, _GROUP_STREAM = 8, 9


class Seeds(NamedTuple):
    """The word columns of each seeded topic, the level of those topics, and their names."""

    groups: Sequence[np.ndarray]
    level: int
    names: Sequence[str] = ()


class FoundTree(NamedTuple):
    """The tree, with the leaves of this process's rows; those rows' vectors; and the level of the seeds."""

    tree: ClusterTree
    vectors: Tensor
    seed_level: int


def find_tree(
    rows: sp.csr_array,
    space: WordSpace,
    n_topics: Sequence[int] | None,
    seeds: Seeds,
    embeddings: Tensor | None,
    processes: ProcessGroup,
    generator: torch.Generator,
) -> FoundTree:
    """Cluster the rows of all processes into a tree of the sizes `n_topics`, or of sizes that suit them.

    `embeddings` are unit vectors. Seeded topics come first in their level.
    """
    theme_random, random = (
        np.random.default_rng([generator.initial_seed(), processes.rank, stream])
        for stream in (_THEME_STREAM, _GROUP_STREAM)
    )
    # 1. Give each document a vector.
    weighted = weigh(rows, space.weights)
    vectors = from_words = document_vectors(weighted, space, processes)
    if embeddings is not None:
        vectors = normalize(torch.cat([embeddings, _WORDS_BESIDE_EMBEDDING * from_words], dim=1), dim=1)

    # 2. Link each document to its neighbours, and smooth the vectors along those links.
    documents = find_neighbourhood(vectors, weighted, processes, has_embeddings=embeddings is not None)
    shares, own = _seed_shares(rows, seeds, processes)

    # 3. Choose the number of levels and topics, unless they are given.
    leaves = None
    if n_topics is None and not has_themes(rows, processes, theme_random):
        warn(
            'n_topics="auto" found no words that go together more than by chance, so the tree has no real '
            "topics. Check the texts and the vectorizer, or add documents."
        )
        n_topics, seeds = (max(1, len(seeds.groups)),), seeds._replace(level=0)
    elif n_topics is None:
        n_topics, leaves = choose_shape(
            documents,
            lambda inside: has_themes(rows[inside[own]], processes, random),
            processes,
            generator,
            random,
        )
        n_topics, seeds = _make_room(n_topics, seeds)

    # 4. Cut the leaves, and group them into the levels above.
    tree = cluster_tree(documents, n_topics, SeedShares(shares, seeds.level), generator, random, leaves)
    tree = by_family(tree, len(seeds.groups), seeds.level)

    # Processors can round differently, so all take the tree and the random state of the first process.
    tree, seed_level, state = processes.gather((tree, seeds.level, generator.get_state()))[0]
    generator.set_state(state)
    return FoundTree(tree._replace(leaves=tree.leaves[own]), from_words, seed_level)


def _seed_shares(rows: sp.csr_array, seeds: Seeds, processes: ProcessGroup) -> tuple[np.ndarray, slice]:
    """Return each seeded topic's share of the words of every process's rows, and where ours lie."""
    in_group = np.zeros((rows.shape[1], len(seeds.groups)))
    for topic, group in enumerate(seeds.groups):
        in_group[group, topic] = 1
    shares = processes.gather(proportions(rows) @ in_group)
    first = sum(len(part) for part in shares[: processes.rank])
    return np.vstack(shares), slice(first, first + rows.shape[0])


def _make_room(n_topics: Sequence[int], seeds: Seeds) -> tuple[list[int], Seeds]:
    """Fit the seeds into a shape that the data chose: their level exists, and has one topic to spare."""
    level = int(np.clip(seeds.level, -len(n_topics), len(n_topics) - 1)) % len(n_topics)
    sizes = list(n_topics)
    if seeds.groups:
        for below in range(level, len(sizes)):
            sizes[below] = max(sizes[below], len(seeds.groups) + 1 + below - level)
    return sizes, seeds._replace(level=level)
