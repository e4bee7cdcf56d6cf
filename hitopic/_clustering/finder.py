"""From documents to a tree of document clusters. The fit and the edits all find their topics here."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from hitopic._clustering.levels import ClusterTree, SeedShares, by_family, cluster_tree
from hitopic._clustering.neighbours import Neighbourhood, link_documents
from hitopic._clustering.shape import choose_shape, has_themes
from hitopic._clustering.vectors import DocumentSpace
from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.sparse import proportions
from hitopic._compute.weighting import weigh
from hitopic._validation import warn

# Finding neighbours takes quadratic time. Past this many documents they also add nothing to the tree.
MOST_LINKED = 25_000
# Streams of random numbers, apart from those that a model draws from the same seed.
_THEME_STREAM, _GROUP_STREAM = 8, 9


class Seeds(NamedTuple):
    """The word columns of each seeded topic, the level of those topics, and their names."""

    groups: Sequence[np.ndarray] = ()
    level: int = 0
    names: Sequence[str] = ()


class FoundTree(NamedTuple):
    """The tree, with the leaves of this process's rows, and the level of the seeds."""

    tree: ClusterTree
    seed_level: int


def find_tree(
    rows: sp.csr_array,
    space: DocumentSpace,
    n_topics: Sequence[int] | None,
    seeds: Seeds,
    embeddings: Tensor | None,
    processes: ProcessGroup,
    generator: torch.Generator,
    n_corpus: int | None = None,
) -> FoundTree:
    """Cluster the rows of all processes into a tree of the sizes `n_topics`, or of sizes that suit them.

    `embeddings` are unit vectors. Seeded topics come first in their level. If the rows are a sample,
    `n_corpus` is the number of documents that they stand for.
    """
    seed = generator.initial_seed()
    theme_random, random = (
        np.random.default_rng([seed, processes.rank, _THEME_STREAM]),
        np.random.default_rng([seed, _GROUP_STREAM]),
    )
    shares, own = _seed_shares(rows, seeds, processes)

    # 1. Give each document a vector.
    weighted = weigh(rows, space.weights)
    vectors, broad = map(processes.stack, space.vectors(weighted, embeddings))

    # 2. In a small corpus, link each document to its neighbours, and smooth the vectors along those links.
    # A document's words never leave its process, so several processes compare only the vectors.
    words = weighted if processes.size == 1 else None
    links = link_documents(vectors, words) if len(vectors) <= MOST_LINKED else None
    documents = Neighbourhood.of(vectors, broad, links, has_embeddings=embeddings is not None)

    # 3. Choose the leaves and the number of topics above them, unless the sizes are given.
    leaves = None
    if n_topics is None:
        n_topics, leaves = choose_shape(
            documents,
            vectors,
            n_corpus or len(vectors),
            lambda inside: has_themes(rows[inside[own]], processes, theme_random),
            processes,
            generator,
            random,
        )
        if n_topics == (1,):
            warn(
                'n_topics="auto" found no words that go together more than by chance, so the tree has no '
                "real topics. Check the texts and the vectorizer, add documents, or give n_topics a number."
            )
        n_topics, seeds = _make_room(n_topics, seeds)

    # 4. Let trial clusterings vote on the roots, cut the leaves, and group them into the levels above.
    tree = cluster_tree(documents, n_topics, SeedShares(shares, seeds.level), generator, random, leaves)
    tree = by_family(tree, len(seeds.groups), seeds.level)

    # Processors can round differently, so all take the tree and the random state of the first process.
    tree, seed_level, state = processes.gather((tree, seeds.level, generator.get_state()))[0]
    generator.set_state(state)
    return FoundTree(tree._replace(leaves=tree.leaves[own]), seed_level)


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
