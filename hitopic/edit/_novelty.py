"""Finding the themes of a batch that a tree lacks."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from hitopic._clusters.counts import Counts, LeafWordCounts
from hitopic._clusters.hashes import all_keys
from hitopic._clusters.matching import MATCHING, Matcher
from hitopic._clusters.reading.screening import surplus_copies
from hitopic._clusters.samples import NO_LEAF, Samples
from hitopic._compute.arrays import divide
from hitopic._compute.bursts import bursting_words
from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.sparse import MappedRows, row_blocks
from hitopic._model.curated import CuratedTopics
from hitopic.edit._documents import some_rows
from hitopic.edit._subject import Subject
from hitopic.edit._themes import MOST_DOCUMENTS, find_themes
from hitopic.edit._twins import join_spellings, join_threads, join_twins

# A theme needs this many documents, and this share of an average leaf's. Less is often one thread.
_FEWEST_DOCUMENTS, _LEAST_SHARE = 10, 0.1
# It must be this many times as common in the batch as in the training data, judged by this many words.
_LEAST_RISE, _TYPICAL_WORDS = 2, 5
# Beside leaves that were made of words, one of them must also be significant at this level.
_CHANCE = 1e-3
# However large the leaves are, this many documents are enough for a theme that has risen this many times.
_EVENT_DOCUMENTS, _EVENT_RISE = 30, 10
# A new theme's median document has a `score_samples` below this. A theme with a better score is a
# part of a leaf, which `split` would find.
_MOST_FIT = 0.35
# It also matches the theme's other documents better than any leaf: by this much, and by this multiple
# of that score.
_LEAST_GAIN, _GAIN_PER_FIT = 0.4, 3.0
# The fit to an added leaf falls, by this power, if the model knows less than this share of a row's words.
_KNOWN_POWER, _USUALLY_KNOWN = 4, 0.85
# In a sample of a large batch, a row's chance is inverse to its fit plus this.
_FIT_OFFSET = 0.02
# A theme was found with all its documents, so it gets only this share of the bonus that a few examples get.
REACH = 0.3


def new_themes(
    subject: Subject, batch: Samples, fit: np.ndarray, seed: int, vocabulary: Sequence[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Return rows that belong to new themes, and the theme of each. `fit` is that of every row.

    Small clusters first sort the new rows from the known. The new ones are then clustered alone, and the
    clusters are joined until they differ as much as the tree's leaves do.
    """
    topics = subject.topics
    rows, stands_for = _sample(batch.words, fit, seed)
    n_batch, themes = stands_for.sum(), rows[:0]
    if batch.matched is not None:
        # A new leaf could not take these rows from their query.
        is_free = batch.matched[rows] == NO_LEAF
        rows, stands_for = rows[is_free], stands_for[is_free]
    for is_sorting in (True, False):
        if len(rows) < _FEWEST_DOCUMENTS:
            return rows[:0], rows[:0]
        samples = some_rows(batch, rows)
        n_clusters = max(1, min(round(math.sqrt(len(rows))), len(rows) // _FEWEST_DOCUMENTS))
        themes = find_themes(topics.leaves, samples, n_clusters, seed, is_new=True)
        themes = join_twins(topics, samples.words, themes, is_sorting)
        if not is_sorting:
            themes = join_spellings(topics, samples.words, join_threads(subject, samples, themes), vocabulary)
        gain = _gains(subject, samples.words, themes)
        kept = np.zeros(len(rows), dtype=bool)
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


def fewest_documents(topics: CuratedTopics) -> float:
    """Return how many documents an event needs."""
    size = _LEAST_SHARE * topics.leaf_counts.n_documents.mean()
    return float(np.clip(size, _FEWEST_DOCUMENTS, _EVENT_DOCUMENTS))


def as_in_fit(keys: np.ndarray) -> np.ndarray:
    """Return which rows to count, if the counts are to be compared with the fit's.

    That counted only a few copies of a frequent passage, such as "for reference".
    """
    surplus = surplus_copies(np.unique(keys, return_inverse=True)[1], np.random.default_rng(0))
    return np.isin(np.arange(len(keys)), surplus, invert=True)


def trust(subject: Subject, known: Samples, batch: Samples) -> np.ndarray:
    """Return how far each row's fit can be trusted, from 0 to 1. `batch` has the words that `known` lacks.

    An added leaf has the everyday words of its kind of text, such as "writes" in posts. So another text of
    that kind fits it well, although the model knows few of its other words.
    """
    leaves = subject.topics.leaves
    if len(leaves) == leaves.n_fitted:
        return np.ones(known.words.shape[0])
    assignment = subject.found.model._assign(known)
    n_words = np.concatenate([np.diff(block.indptr) for _, block in row_blocks(batch.words, large=True)])
    share = (divide(assignment.lengths, n_words) / _USUALLY_KNOWN).clip(max=1)
    return np.where(assignment.clusters >= leaves.n_fitted, share**_KNOWN_POWER, 1)


def _gains(subject: Subject, counts: sp.csr_array, themes: np.ndarray) -> np.ndarray:
    """Return how much more typical each row is of the other rows of its theme than of any leaf."""
    own = LeafWordCounts.count(counts, themes, themes.max() + 1, ProcessGroup())
    leaves = subject.topics.leaves.spread(np.arange(len(subject.topics.frequency)), counts.shape[1])
    corpus = Counts(leaves.in_corpus + own.total().document_frequency, leaves.n_documents + len(themes))
    old = Counts(leaves.counts.table()[subject.shown], leaves.counts.n_documents[subject.shown])
    in_theme = Matcher(Counts(own.table(), own.n_documents), corpus, MATCHING).own_scores(
        counts, themes, np.ones(len(themes))
    )
    return in_theme - Matcher(old, corpus, MATCHING).best(counts)[0]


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
    # Passages may have a word and no topic.
    unassigned = (topics.document_frequency() - topics.leaves.in_corpus).clip(0)
    before = np.pad(topics.leaf_counts.table().sum(axis=0) + unassigned, (0, len(share) - len(unassigned)))
    before /= max(n_documents.sum(), 1)
    typical = np.argsort(-share * np.log((share / (before + 1 / n_batch)).clip(1)))[:_TYPICAL_WORDS]
    typical = typical[share[typical] > 0]
    if topics.leaves.word_leaves is not None:
        # Such leaves leave many old passages without a topic, and some of those are alike by chance.
        in_new = np.where(
            typical < len(unassigned),
            (as_in_fit(all_keys(counts)) @ counts.sign())[typical],
            share[typical] * size,
        )
        rise = in_new, n_batch, before[typical] * n_documents.sum(), n_documents.sum()
        if not len(bursting_words(*rise, least_rise=_LEAST_RISE, alpha=_CHANCE)):
            return False
    # Had the theme been in a larger share of the training documents, its words would have been too.
    most_before = np.min(before[typical] / share[typical], initial=1)
    if size >= _LEAST_SHARE * n_documents.mean():
        return size / n_batch > _LEAST_RISE * most_before
    return size >= _EVENT_DOCUMENTS and size / n_batch > _EVENT_RISE * most_before


def fit_by_known_words(topics: CuratedTopics, counts: Any) -> np.ndarray:
    """Return `score_samples`, or zeros for a model that has none."""
    scale = topics.fit_scale
    if scale is None:
        return np.zeros(counts.shape[0])
    known = MappedRows(counts, lambda block: block[:, : len(topics.frequency)])
    return scale.rank(*topics.matcher.best(known))
