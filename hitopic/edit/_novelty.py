"""Finding the themes of a batch that a tree lacks."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import scipy.sparse as sp

from hitopic._clusters.counts import LeafWordCounts
from hitopic._clusters.matching import MATCHING, Counts, Matcher
from hitopic._clusters.samples import Samples
from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.sparse import MappedRows, row_blocks
from hitopic._model.curated import CuratedTopics
from hitopic._model.curation import GONE, Addition
from hitopic.edit._documents import some_rows
from hitopic.edit._likeness import join_twins
from hitopic.edit._themes import MOST_DOCUMENTS, find_themes

# A theme needs this many documents, and this share of an average leaf's. Less is often one thread.
_FEWEST_DOCUMENTS, _LEAST_SHARE = 10, 0.1
# It must be this many times as common in the batch as in the training data, judged by this many words.
_LEAST_RISE, _TYPICAL_WORDS = 2, 5
# However large the leaves are, this many documents are enough for a theme that has risen this many times.
_EVENT_DOCUMENTS, _EVENT_RISE = 30, 10
# A new theme's median document has a `score_samples` below this. A theme with a better score is a
# part of a leaf, which `split` would find.
_MOST_FIT = 0.35
# It also matches the theme's other documents better than any leaf: by this much, and by this multiple
# of that score.
_LEAST_GAIN, _GAIN_PER_FIT = 0.4, 3.0
# In a sample of a large batch, a row's chance is inverse to its fit plus this.
_FIT_OFFSET = 0.02
# See `Addition`.
_SHARPNESS, _LEAD = 10.0, 0.1


def new_themes(
    topics: CuratedTopics, batch: Samples, fit: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return rows that belong to new themes, and the theme of each. `fit` is that of every row.

    Small clusters first sort the new rows from the known. The new ones are then clustered alone, and the
    clusters are joined until they differ as much as the tree's leaves do.
    """
    rows, stands_for = _sample(batch.words, fit, seed)
    n_batch, themes = stands_for.sum(), rows[:0]
    for is_sorting in (True, False):
        if len(rows) < _FEWEST_DOCUMENTS:
            return rows[:0], rows[:0]
        samples = some_rows(batch, rows)
        n_clusters = max(1, min(round(math.sqrt(len(rows))), len(rows) // _FEWEST_DOCUMENTS))
        themes = find_themes(topics.fitted, samples, n_clusters, seed, is_new=True)
        themes = join_twins(topics, rival_addition(topics, samples.words, themes).leaf_counts, is_sorting)[
            themes
        ]
        addition = rival_addition(topics, samples.words, themes)
        gain, kept = gains(topics, addition, samples.words, themes), np.zeros(len(rows), dtype=bool)
        for theme in range(themes.max() + 1):
            own = themes == theme
            own_fit, own_gain = (_median(values[own], stands_for[own]) for values in (fit[rows], gain))
            own &= gain > 0
            is_new = own_fit < _MOST_FIT and own_gain > max(_LEAST_GAIN, _GAIN_PER_FIT * own_fit)
            if is_new and own.sum() >= (_FEWEST_DOCUMENTS / 2 if is_sorting else _FEWEST_DOCUMENTS):
                kept |= own & (
                    is_sorting or _has_risen(topics, samples.words[own], stands_for[own].sum(), n_batch)
                )
        rows, stands_for, themes = rows[kept], stands_for[kept], themes[kept]
    return rows, np.unique(themes, return_inverse=True)[1]


def _sample(X: Any, fit: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows to cluster, and how many rows each stands for.

    In a large batch, rows that fit the tree poorly are likelier to be drawn, so a rare theme is not missed.
    """
    filled = np.flatnonzero(np.concatenate([np.diff(block.indptr) for _, block in row_blocks(X, large=True)]))
    if len(filled) <= MOST_DOCUMENTS:
        return filled, np.ones(len(filled))
    # This is priority sampling (Duffield, Lund and Thorup).
    weights = 1 / (fit[filled] + _FIT_OFFSET)
    priorities = weights / (1 - np.random.default_rng(seed).random(len(filled)))
    least = np.partition(priorities, -MOST_DOCUMENTS - 1)[-MOST_DOCUMENTS - 1]
    return filled[priorities > least], (least / weights[priorities > least]).clip(1)


def _median(values: np.ndarray, weights: np.ndarray) -> float:
    order = np.argsort(values)
    return values[order[np.searchsorted(np.cumsum(weights[order]), weights.sum() / 2)]]


def _has_risen(topics: CuratedTopics, counts: sp.csr_array, size: float, n_batch: float) -> bool:
    """Whether a theme with these rows, which stand for `size` of the batch's, is new and large enough."""
    share, n_documents = counts.sign().mean(axis=0), topics.leaf_counts.n_documents
    before = np.pad(topics.leaf_counts.table().sum(axis=0), (0, len(share) - topics.parts.n_words))
    before /= max(n_documents.sum(), 1)
    typical = np.argsort(-share * np.log((share / (before + 1 / n_batch)).clip(1)))[:_TYPICAL_WORDS]
    typical = typical[share[typical] > 0]
    # Had the theme been in a larger share of the training documents, its words would have been too.
    most_before = np.min(before[typical] / share[typical], initial=1)
    if size >= _LEAST_SHARE * n_documents.mean():
        return size / n_batch > _LEAST_RISE * most_before
    return size >= _EVENT_DOCUMENTS and size / n_batch > _EVENT_RISE * most_before


def fit_by_known_words(topics: CuratedTopics, counts: Any) -> np.ndarray:
    """Return `score_samples`, or zeros for a version-1 model, which has none."""
    scale = topics.fit_scale
    if scale is None:
        return np.zeros(counts.shape[0])
    known = MappedRows(counts, lambda block: block[:, : topics.parts.n_words])
    return scale.rank(*topics.matcher(scale.matching).best(known))


def rival_addition(topics: CuratedTopics, counts: sp.csr_array, themes: np.ndarray) -> Addition:
    """Return one new part for each theme of these rows. The parts compete with all that are shown."""
    rivals = np.flatnonzero(topics.leaf_of_part != GONE)
    leaf_counts = LeafWordCounts.count(counts, themes, themes.max() + 1, ProcessGroup())
    n_others = float(topics.parts.filed.n_documents[rivals].sum())
    return Addition(leaf_counts, False, rivals, n_others, MATCHING, _SHARPNESS, _LEAD)


def gains(topics: CuratedTopics, addition: Addition, counts: sp.csr_array, themes: np.ndarray) -> np.ndarray:
    """Return how much better each row matches the other rows of its theme than its best rival."""
    leaf_counts, n_words = addition.leaf_counts, counts.shape[1]
    own, (n_holding, n_documents) = (
        Counts(leaf_counts.table(), leaf_counts.n_documents),
        topics.parts.corpus(),
    )
    corpus = Counts(
        np.pad(n_holding, (0, n_words - len(n_holding))) + own.document_frequency.sum(axis=0),
        n_documents + len(themes),
    )
    best, _ = Matcher(topics.parts.rivals(addition), corpus, MATCHING).best(counts)
    return Matcher(own, corpus, MATCHING).own_scores(counts, themes, np.ones(len(themes))) - best
