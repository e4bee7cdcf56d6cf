"""What an edited APHTM computes from its fitted state and its edits."""

from __future__ import annotations

import numpy as np
from sklearn.preprocessing import normalize

from hitopic._compute.sparse import membership_matrix
from hitopic._compute.weighting import idf
from hitopic._model.curated import CuratedTopics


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
    """Return each visible topic's mean vector. An added cluster gets the IDF-weighted mean of its words'."""
    if topics.curation.only_renames:
        return fitted
    in_corpus, n_documents = topics.leaves.corpus
    added = topics.cluster_counts.document_frequency[len(fitted[-1]) :] * idf(in_corpus, n_documents + 1)
    added = added @ word_vectors
    levels = [*fitted[:-1], normalize(np.vstack([fitted[-1], added]))]
    mixings = map(topics.mixing, range(topics.hierarchy.n_levels))
    return [normalize(shares @ levels[source]).astype(np.float32) for source, shares in mixings]
