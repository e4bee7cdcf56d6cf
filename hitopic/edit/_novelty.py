"""Finding the themes of a batch that a tree lacks."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.sparse import MappedRows
from hitopic._leaves.counts import LeafWordCounts
from hitopic._leaves.matching import MATCHING, Counts, Matcher
from hitopic._model.curated import CuratedTopics
from hitopic._model.curation import GONE, Addition
from hitopic.edit._themes import find_themes
from hitopic.metrics._duplicates import document_likeness

# A theme needs this many documents, and this share of an average leaf's. Less is often one thread.
_FEWEST_DOCUMENTS, _LEAST_SHARE = 10, 0.1
# A new theme's median document has a `score_samples` below this. A theme with a better score is a
# part of a leaf, which `split` would find.
_MOST_FIT = 0.35
# It also matches the theme's other documents better than any leaf: by this much, and by this multiple
# of that score.
_LEAST_GAIN, _GAIN_PER_FIT = 0.4, 3.0
# The `document_likeness` above which two clusters are one theme.
_TWINS = 0.8
# See `Addition`.
_SHARPNESS, _LEAD = 10.0, 0.1


def new_themes(topics: CuratedTopics, counts: sp.csr_array, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows that belong to new themes, and the theme of each.

    Small clusters first sort the new rows from the known. The new ones are then clustered alone, into
    themes of about the size of the tree's leaves.
    """
    leaf_size = topics.parts.corpus().n_documents / topics.hierarchy.n_topics[-1]
    fewest = max(_FEWEST_DOCUMENTS, _LEAST_SHARE * leaf_size)
    rows, fit = np.arange(counts.shape[0]), fit_by_known_words(topics, counts)
    for is_sorting in (True, False):
        if len(rows) < fewest:
            return rows[:0], rows[:0]
        n_small = max(1, min(round(math.sqrt(len(rows)) / 2), int(len(rows) / fewest)))
        n_themes = (
            n_small if is_sorting else min(n_small, max(math.ceil(len(rows) / leaf_size), n_small // 2, 2))
        )
        themes = _without_twins(counts[rows], find_themes(counts[rows], n_themes, seed))
        gain = gains(topics, rival_addition(topics, counts[rows], themes), counts[rows], themes)
        kept = np.zeros(len(rows), dtype=bool)
        for theme in np.unique(themes):
            own = themes == theme
            own_fit = np.median(fit[rows[own]])
            is_new = own_fit < _MOST_FIT and np.median(gain[own]) > max(_LEAST_GAIN, _GAIN_PER_FIT * own_fit)
            if is_new and np.sum(own & (gain > 0)) >= (_FEWEST_DOCUMENTS if is_sorting else fewest):
                kept |= own & (gain > 0)
        rows, themes = rows[kept], np.unique(themes[kept], return_inverse=True)[1]
    return rows, themes


def fit_by_known_words(topics: CuratedTopics, counts: Any) -> np.ndarray:
    """Return `score_samples`, or zeros for a version-1 model, which has none."""
    scale = topics.fit_scale
    if scale is None:
        return np.zeros(counts.shape[0])
    known = MappedRows(counts, lambda block: block[:, : topics.parts.n_words])
    return scale.rank(*topics.matcher(scale.matching).best(known))


def _without_twins(counts: sp.csr_array, themes: np.ndarray) -> np.ndarray:
    """Join the clusters whose documents are as alike across them as within them."""
    twins = document_likeness(themes, themes.max() + 1, counts) > _TWINS
    return connected_components(sp.csr_array(twins), directed=False)[1][themes]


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
