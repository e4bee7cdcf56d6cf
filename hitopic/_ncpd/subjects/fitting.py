"""The fit under `learn_from="documents"`. Its topics are the tree finder's clusters of documents.

The loss decides how the words are weighted, and how a document's mass is divided among the topics. Its
sweeps are not run: they would move the topics away from their documents, and predict new texts worse.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from sklearn.metrics.pairwise import cosine_similarity

from hitopic._clusters.fitting import fit_leaves
from hitopic._clusters.hashes import row_hashes
from hitopic._clusters.reading.corpus import Corpus
from hitopic._clusters.samples import NO_LEAF
from hitopic._clusters.words.space import GRAPH_STRENGTH
from hitopic._compute.arrays import distributions, divide
from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.sparse import membership_matrix
from hitopic._hierarchy import Hierarchy
from hitopic._ncpd.documents import Pooling
from hitopic._ncpd.fitting import Settings, TrainingData, losses_of_sums, tensor_fields, weigh_data
from hitopic._ncpd.hierarchy import parents_of
from hitopic._ncpd.levels import TopicLevels, Topics
from hitopic._ncpd.losses import LOSSES
from hitopic._ncpd.merging import cut_merges, ward_merges
from hitopic._ncpd.search import Search
from hitopic._ncpd.subjects.state import DocumentState, led_by

# `fit` reports its progress this many times.
N_STAGES = 3
# A surplus copy of a repeated text counts this much toward a leaf's words, so that it does not rule them.
_SURPLUS_WEIGHT = 1e-6


@dataclass
class _Course:
    """Tells `progress` when the word vectors are trained. There is no checkpoint to resume from."""

    progress: Callable[[], Any]
    saved: dict[str, Any] = field(default_factory=dict)

    def report(self, stage: str, share: float, snapshot: Any = None) -> None:
        if stage == "tree":
            self.progress()


def fit(training: TrainingData, settings: Settings, search: Search, device: torch.device) -> DocumentState:
    """Cluster the documents, and count each leaf's documents in every mode."""
    weighted, pooling, processes = weigh_data(training, settings), training.pooling, training.processes
    corpus = Corpus(training.rows.slice_words().sorted_indices(), processes, search.seed, training.embeddings)
    corpus.check_supports(1)
    corpus.drop_empty_columns()
    leaves, fit_scale, filed, _ = fit_leaves(
        corpus, settings.n_topics, GRAPH_STRENGTH, None, None, device, _Course(search.progress)
    )
    assert leaves.census is not None
    search.progress()

    # A leaf's words are the sum of its documents, which is the best single component for them under Poisson.
    data, counted = weighted.scaled, np.full(len(filed), _SURPLUS_WEIGHT)
    counted[corpus.rows] = 1
    sums = (membership_matrix(filed, len(leaves)) * counted).tocsr() @ data.slice_words()
    words = divide(totals := processes.total(sums.toarray()), totals.sum(axis=1, keepdims=True))
    weights = led_by(LOSSES[settings.loss].project(data, [words], device), filed, data.marginals()[0])
    mass = processes.total(weights.sum(axis=0))
    tables = [*_by_position(weights, filed, pooling, processes), mass[:, None] * words]
    search.progress()

    parents = _ward_parents(words, leaves.parents) if settings.linkage == "ward" else leaves.parents
    sizes = [np.ones(above.max() + 1) for above in parents]
    hierarchy = Hierarchy.from_parents(parents, [*sizes, mass]).with_counts(leaves.census.n_filed)
    topics = [
        Topics(members @ mass, [distributions(members @ table) for table in tables])
        for members in map(hierarchy.members, range(hierarchy.n_levels))
    ]
    return DocumentState(
        hierarchy=hierarchy,
        leaves=leaves,
        fit_scale=fit_scale,
        losses=losses_of_sums(settings),
        n_filed=leaves.census.n_filed,
        hashes=pooling and np.sort(np.concatenate(processes.gather(row_hashes(corpus.X)[filed != NO_LEAF]))),
        **tensor_fields(training, settings, weighted, TopicLevels(topics, parents, [], [])),
    )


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
