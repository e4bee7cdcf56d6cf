"""What an edited APHTM computes from its fitted state and its edits."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.preprocessing import normalize

from hitopic._clusters.samples import Reader
from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.sparse import membership_matrix, row_blocks, take_rows
from hitopic._compute.weighting import idf
from hitopic._model.curated import CuratedTopics
from hitopic._model.curation import Curation
from hitopic._model.parts import counted_again


def hierarchy_matrices(topics: CuratedTopics, fitted: list[np.ndarray]) -> list[np.ndarray]:
    """Return Pi for each pair of visible levels. Where an edit changed the pair, a child has one parent."""
    sources, n_topics = topics.curation.sources, topics.hierarchy.n_topics
    is_kept = [
        columns is not None and np.array_equal(columns, np.arange(size))
        for columns, size in zip(sources, n_topics, strict=True)
    ]
    return [
        fitted[level]
        if is_kept[level] and is_kept[level + 1]
        else membership_matrix(parents, n_topics[level]).T.toarray()
        for level, parents in enumerate(topics.hierarchy.parents)
    ]


def topic_vectors(
    topics: CuratedTopics, fitted: list[np.ndarray], word_vectors: np.ndarray
) -> list[np.ndarray]:
    """Return each visible topic's mean vector. An added part gets the IDF-weighted mean of its words'."""
    if topics.curation.only_renames:
        return fitted
    in_corpus, n_documents = topics.parts.corpus()
    added = topics.parts.table[len(fitted[-1]) :] * idf(in_corpus, n_documents + 1)
    added = added @ word_vectors
    levels = [*fitted[:-1], normalize(np.vstack([fitted[-1], added]))]
    mixings = map(topics.mixing, range(topics.hierarchy.n_levels))
    return [normalize(shares @ levels[source]).astype(np.float32) for source, shares in mixings]


def share_out(
    topics: CuratedTopics, reader: Reader, X: Any, rows: np.ndarray, processes: ProcessGroup
) -> tuple[Curation, np.ndarray]:
    """Count some training `rows` into the added parts. Return the edits, and the rows left for the network.

    The rows of a grown theme must not reach the network or earlier parts, which would drift toward them.
    """
    counts, leaves = take_rows(X, rows), np.zeros(X.shape[0], dtype=np.intp)
    for at, block in row_blocks(X):
        leaves[at] = reader.leaves(at, block)
    stages = topics.curation.file(leaves[rows], topics.parts.gates(counts))
    left, additions = np.flatnonzero(np.diff(counts.indptr)), list(topics.curation.additions)
    first = len(topics.leaf_of_part)
    for number, addition in reversed(list(enumerate(additions))):
        first -= len(addition.leaf_counts.n_documents)
        own = stages[number + 1][left] - first
        additions[number] = counted_again(addition, counts[left], own, processes)
        left = left if addition.is_split else left[own < 0]
    return replace(topics.curation, additions=additions), rows[left]
