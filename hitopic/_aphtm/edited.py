"""What an edited APHTM works out from its fitted state and its edits."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.preprocessing import normalize

from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.sparse import membership_matrix, row_blocks, row_of_each, select, take_rows
from hitopic._model.curated import CuratedTopics
from hitopic._model.curation import GONE, Addition, Curation
from hitopic._model.parts import counted_again

# Entries of the word distributions that are gathered at once.
_BLOCK_ENTRIES = 2**22


def fitted_columns(topics: CuratedTopics, X: Any) -> Any:
    """Return a checked matrix without the columns that `grow` added."""
    return X[:, : len(topics.fitted.frequency)] if topics.curation.new_words else X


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
    """Return each visible topic's mean vector. An added part's is the mean of its words' by IDF."""
    if topics.curation.only_renames:
        return fitted
    in_corpus, n_documents = topics.parts.corpus()
    added = topics.parts.holding[len(fitted[-1]) :] * np.log((n_documents + 2) / (in_corpus + 1))
    added = added @ word_vectors
    levels = [*fitted[:-1], normalize(np.vstack([fitted[-1], added]))]
    mixings = map(topics.mixing, range(topics.hierarchy.n_levels))
    return [normalize(shares @ levels[source]).astype(np.float32) for source, shares in mixings]


def completion(
    topics: CuratedTopics, weigh: Callable[[Any], np.ndarray], X: Any, level: int
) -> tuple[float, float]:
    """Return what `inference.completion` does, from the visible weights `weigh(rows)` and topics."""
    by_word = np.ascontiguousarray(topics.components(level).T)
    # As in the topics themselves, a word that training never saw is rare but not impossible.
    frequency = np.where(topics.frequency > 0, topics.frequency, by_word.mean(axis=1))
    likelihood = baseline = tokens = 0.0
    for _, block in row_blocks(X):
        even = (np.arange(block.nnz) - block.indptr[row_of_each(block)]) % 2 == 0
        for half in (even, ~even):
            weights, hidden = weigh(select(block, half)), select(block, ~half).tocoo()
            for at in np.array_split(
                np.arange(hidden.nnz), hidden.nnz * by_word.shape[1] // _BLOCK_ENTRIES + 1
            ):
                predicted = np.einsum("ij,ij->i", weights[hidden.row[at]], by_word[hidden.col[at]])
                likelihood += hidden.data[at] @ np.log(predicted)
        baseline += block.data @ np.log(frequency[block.indices])
        tokens += block.data.sum()
    if not tokens:
        raise ValueError("X holds no words, so there is nothing to predict.")
    return float((likelihood - baseline) / tokens), float(baseline / tokens)


def share_out(
    topics: CuratedTopics, X: Any, fitted_leaves: np.ndarray, processes: ProcessGroup
) -> tuple[Curation, np.ndarray]:
    """Count a training batch into the added parts. Return the edits, and the rows left for the network.

    The rows of a grown theme must not reach the network or earlier parts, which would drift toward them.
    """
    counts = take_rows(X, np.arange(X.shape[0]))
    rows = np.flatnonzero(np.diff(counts.indptr))
    counts, parts = counts[rows], fitted_leaves[rows].argmax(axis=1)
    first, takings = fitted_leaves.shape[1], []
    for addition, gate in zip(topics.curation.additions, topics.parts.gates(counts), strict=True):
        taken = np.isin(parts, addition.rivals) if addition.is_split else gate.sum(axis=1) > 0.5
        parts = np.where(taken, first + gate.argmax(axis=1), parts)
        takings.append((addition, np.where(taken, parts - first, GONE)))
        first += gate.shape[1]
    additions: list[Addition] = []
    left = np.arange(len(rows))
    for addition, own in reversed(takings):
        additions.insert(0, counted_again(addition, counts[left], own[left], processes))
        if not addition.is_split:
            left = left[own[left] == GONE]
    return replace(topics.curation, additions=additions), rows[left]
