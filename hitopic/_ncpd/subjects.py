"""The fit under `learn_from="documents"`. Its topics are the tree finder's clusters of documents.

The loss decides how the words are weighted, and how a document's mass is divided among the topics. Its
sweeps are not run: they would move the topics away from their documents, and predict new texts worse.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import torch
from sklearn.metrics.pairwise import cosine_similarity

from hitopic._clusters.census import row_hashes
from hitopic._clusters.finding.corpus_tree import cluster_corpus
from hitopic._clusters.fitting import cluster_tensors, count_rows, file_rows, fit_scale
from hitopic._clusters.reading.corpus import Corpus
from hitopic._clusters.samples import NO_LEAF
from hitopic._clusters.scorer import FILING, for_size
from hitopic._clusters.tensors import spread
from hitopic._clusters.words.space import GRAPH_STRENGTH
from hitopic._compute.arrays import distributions, divide
from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.fibres import Fibres
from hitopic._compute.sparse import membership_matrix
from hitopic._hierarchy import Hierarchy
from hitopic._ncpd.documents import Pooling
from hitopic._ncpd.filing import Filer, StoredClusters, with_largest
from hitopic._ncpd.hierarchy import parents_of
from hitopic._ncpd.levels import TopicLevels, Topics
from hitopic._ncpd.losses import Loss
from hitopic._ncpd.merging import cut_merges, ward_merges

# `find_subjects` reports its progress this many times.
N_STAGES = 3
# A surplus copy of a repeated text counts this much toward a leaf's words, so that it does not rule them.
_SURPLUS_WEIGHT = 1e-6


class Subjects(NamedTuple):
    """The tree of the documents. `fields` holds those fields of the `State` that count documents."""

    levels: TopicLevels
    fields: dict[str, Any]


@dataclass
class _Course:
    """Tells `progress` when the word vectors are trained. There is no checkpoint to resume from."""

    progress: Callable[[], Any]
    saved: dict[str, Any] = field(default_factory=dict)

    def report(self, stage: str, share: float, snapshot: Any = None) -> None:
        if stage == "tree":
            self.progress()


def find_subjects(
    corpus: Corpus,
    weighted: Fibres,
    pooling: Pooling | None,
    n_topics: tuple[int, ...] | None,
    loss: Loss,
    linkage: str,
    device: torch.device,
    progress: Callable[[], Any],
) -> Subjects:
    """Cluster the documents and file them. `weighted` holds the same documents as the loss sees them."""
    corpus.check_supports(1)
    processes, n_words, columns = corpus.processes, corpus.n_words, corpus.drop_empty_columns()
    generator, course = torch.Generator().manual_seed(corpus.seed), _Course(progress)
    clustered = cluster_corpus(corpus, n_topics, GRAPH_STRENGTH, None, None, device, generator, course)
    tensors = cluster_tensors(clustered, corpus, None).map(processes.first).to_arrays()
    stored = StoredClusters(
        tensors.map_words(lambda array: spread(array, columns, n_words)),
        for_size(FILING, corpus.n_documents),
        clustered.found.tree.parents,
    )
    progress()
    n_leaves, filer = len(stored.tensors.leaf_mass), Filer(stored, corpus.X, corpus.embeddings, device)
    leaves = file_rows(filer.leaves, corpus)
    census, leaf_counts = count_rows(corpus, leaves, n_leaves)

    # A leaf's words are the sum of its documents, which is the best single component for them under Poisson.
    counted = np.full(len(leaves), _SURPLUS_WEIGHT)
    counted[corpus.rows] = 1
    sums = (membership_matrix(leaves, n_leaves) * counted).tocsr() @ weighted.slice_words()
    words = divide(totals := processes.total(sums.toarray()), totals.sum(axis=1, keepdims=True))
    weights = with_largest(loss.project(weighted, [words], device), leaves, weighted.marginals()[0])
    mass = processes.total(weights.sum(axis=0))
    tables = [*_by_position(weights, leaves, pooling, processes), mass[:, None] * words]
    progress()

    parents = _ward_parents(words, stored.parents) if linkage == "ward" else stored.parents
    sizes = [np.ones(above.max() + 1) for above in parents]
    hierarchy = Hierarchy.from_parents(parents, [*sizes, mass]).with_counts(census.n_filed)
    topics = [
        Topics(members @ mass, [distributions(members @ table) for table in tables])
        for members in map(hierarchy.members, range(hierarchy.n_levels))
    ]
    fields = {
        "hierarchy": hierarchy,
        "leaf_counts": leaf_counts.widen(columns, n_words),
        "census": census,
        "fit_scale": fit_scale(leaf_counts, corpus, leaves),
        "stored_clusters": stored,
    }
    if pooling is not None:
        fields["hashes"] = np.sort(np.concatenate(processes.gather(row_hashes(corpus.X)[leaves != NO_LEAF])))
    return Subjects(TopicLevels(topics, parents, [], []), fields)


def _by_position(
    weights: np.ndarray, leaves: np.ndarray, pooling: Pooling | None, processes: ProcessGroup
) -> list[np.ndarray]:
    """Return leaves x positions for each mode but the words, over all processes.

    In a tensor, these are the numbers of filed documents. In a matrix, they are the documents' weights.
    """
    if pooling is None:
        return [np.hstack(processes.gather(weights.T))]
    filed = membership_matrix(leaves, weights.shape[1]).T
    first, *others = (pooling.sums(filed, mode).toarray().T for mode in range(len(pooling.lengths)))
    return [np.hstack(processes.gather(first)), *map(processes.total, others)]


def _ward_parents(words: np.ndarray, parents: list[np.ndarray]) -> list[np.ndarray]:
    """Return the parents of a tree of the same sizes, which groups the leaves by their words."""
    sizes = [len(words), *(above.max() + 1 for above in reversed(parents))]
    return parents_of(cut_merges(ward_merges(cosine_similarity(words)[None]), len(words), sizes))[::-1]
