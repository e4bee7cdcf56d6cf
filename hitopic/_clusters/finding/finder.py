"""From documents to a tree of document clusters. The fit and the edits all find their topics here."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from hitopic._clusters.finding.codes import (
    Classifier,
    Guide,
    Learned,
    Trial,
    cross_validate,
    find_examples,
    has_few_examples,
    more_examples,
    train,
)
from hitopic._clusters.finding.guided import check_room, choose_paths, guided_tree, sizes_around
from hitopic._clusters.finding.levels import ClusterTree, by_family, cluster_tree
from hitopic._clusters.finding.neighbours import Neighbourhood, link_documents
from hitopic._clusters.finding.shape import choose_shape, has_themes
from hitopic._clusters.words.space import DocumentSpace
from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.weighting import weigh

# Finding neighbours takes quadratic time. Past this many documents they also add nothing to the tree.
MOST_LINKED = 25_000
# The untrained fraction of a document's vector. With more documents, the trained vectors are more reliable.
_UNTRAINED_IF_SMALL, _UNTRAINED_IF_LARGE = 0.75, 0.2
# Neighbours are found mostly by the trained vectors, which tell broad themes apart better.
_UNTRAINED_IN_LINKS = 0.2
# These identify streams of random numbers, and differ from those that a model draws from the same seed.
_OWN_STREAM, _SHARED_STREAM = 8, 9


class FoundTree(NamedTuple):
    """The tree, with the leaves of this process's rows.

    With a guide, `code_level` is the level of the first codes, and `leaf_codes` has each leaf's class at each
    level of codes. The first of the `classifiers` chooses a row's class from its words, and any second one
    also uses its embedding. With labels, `trial` has their cross-validation, and `covers` says whether they
    cover the corpus.
    """

    tree: ClusterTree
    code_level: int
    leaf_codes: np.ndarray
    classifiers: list[Classifier]
    trial: Trial | None = None
    covers: bool = False


def find_tree(
    rows: sp.csr_array,
    space: DocumentSpace,
    n_topics: Sequence[int] | None,
    guide: Guide | None,
    embeddings: Tensor | None,
    processes: ProcessGroup,
    generator: torch.Generator,
    n_corpus: int | None = None,
) -> FoundTree:
    """Cluster the rows of all processes into a tree of the sizes `n_topics`, or of sizes that suit them.

    `embeddings` are unit vectors. If the rows are a sample, `n_corpus` is the number that they stand for.
    """
    own_random = np.random.default_rng([generator.initial_seed(), processes.rank, _OWN_STREAM])
    random = np.random.default_rng([generator.initial_seed(), _SHARED_STREAM])
    first = sum(processes.gather(rows.shape[0])[: processes.rank])
    own = slice(first, first + rows.shape[0])

    # 1. Give each document a vector.
    weighted = weigh(rows, space.weights)
    is_small = sum(processes.gather(rows.shape[0])) <= MOST_LINKED
    vectors = processes.stack(
        space.vectors(weighted, embeddings, _UNTRAINED_IF_SMALL if is_small else _UNTRAINED_IF_LARGE)
    )

    # 2. In a small corpus, link each document to its neighbours, and smooth the vectors along those links.
    # Several processes compare only the vectors, which saves sending every document's words.
    links = None
    if is_small:
        trained = processes.stack(space.vectors(weighted, embeddings, _UNTRAINED_IN_LINKS))
        links = link_documents(trained, weighted if processes.size == 1 else None)
    documents = Neighbourhood.of(vectors, links)

    # 3. Unless the sizes are given, choose the leaves and the number of topics above them.
    def is_mixed(inside: np.ndarray) -> bool:
        return has_themes(rows[inside[own]], processes, own_random)

    sizes, leaves, n_corpus = n_topics, None, n_corpus or len(vectors)
    if not sizes:
        sizes, leaves = choose_shape(documents, vectors, n_corpus, is_mixed, processes, generator, random)

    if guide is None:
        # 4. Let trial clusterings vote on the roots, cut the leaves, and group them into the levels above.
        tree = cluster_tree(documents, sizes, generator, random, leaves)
        found = FoundTree(tree, 0, np.zeros((sizes[-1], 0), dtype=int), [])
    else:
        # 4. Or learn each document's code, and do the same within each code.
        book, level = guide.book, guide.level
        n_spare: Sequence[int | None] = [None] * len(book.names)
        n_spare = check_room(book, level, sizes) if n_topics else n_spare
        if (learned := guide.learned) is None:
            examples, covers = find_examples(guide, rows, documents.points, n_spare, processes, generator)
            known = guide, weighted, space, embeddings
            classifiers, scores = train(*known, examples[own], processes, own_random)
            has_few = has_few_examples(examples, book)
            if links is not None and has_few:
                more = more_examples(examples, scores, links, guide, random)
                classifiers, scores = train(*known, more[own], processes, own_random)
            trial, shifts = cross_validate(
                *known, examples[own], processes, own_random, not (covers or has_few)
            )
            for classifier in classifiers:
                classifier[-1] += shifts
            learned = Learned(classifiers, examples, scores + shifts, trial, covers)
        paths, path_of = choose_paths(book, learned.scores, learned.examples, n_spare)
        if not n_topics:
            n_rows = np.bincount(path_of, minlength=len(paths))
            if guide.passages:
                # Each rare code takes a leaf, and the common ones should still be divided.
                sizes = [*sizes[:-1], round(np.maximum(sizes[-1] * n_rows / n_rows.sum(), 1).sum())]
            sizes, level = sizes_around(book, level, paths, n_rows, sizes)
        tree, leaf_codes = guided_tree(documents, book, paths, path_of, sizes, level, generator, random)
        found = FoundTree(tree, level, leaf_codes, learned.classifiers, learned.trial, learned.covers)

    # Processors can round differently, so all take the tree and the random state of the first process.
    found, state = processes.gather((found, generator.get_state()))[0]
    generator.set_state(state)
    tree, leaf_codes = by_family(found.tree, found.code_level, found.leaf_codes)
    return found._replace(tree=tree._replace(leaves=tree.leaves[own]), leaf_codes=leaf_codes)
