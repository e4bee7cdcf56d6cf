"""`words="typical"`: keywords that are true of a topic's documents."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
import scipy.sparse as sp

from hitopic._clusters.counts import LeafWordCounts
from hitopic._compute.arrays import divide
from hitopic._compute.sparse import row_of_each, with_values
from hitopic._hierarchy import LABEL_WORDS, Hierarchy
from hitopic._keywords.top import Keywords, top_columns

# Siblings choose different labels from this many of their best words, however many keywords are shown.
_LABEL_CANDIDATES = 20
# In a parent, the score of a word with less spread than this falls steeply.
_LEAST_SPREAD = 1 / 6
# A parent's label is made of this many of its best words, which are those that a tree shows.
_SPANNING_CANDIDATES = 10
# In a topic that has every document, each word's lift is 1. Raising it a little puts common words first.
_NUDGE = 1.001
# Every word that a topic's documents hold has at least this weight.
_LEAST_WEIGHT = 1e-6
# This is more than any score.
_AVOIDANCE = 100.0


def typical_words(
    leaf_counts: LeafWordCounts,
    in_corpus: np.ndarray,
    hierarchy: Hierarchy,
    n_words: int,
    components: Callable[[int], np.ndarray],
    seeds: Sequence[np.ndarray],
    avoided: Sequence[int] = (),
    least_share: float = 0.0,
) -> list[Keywords]:
    """Return the keywords of each level.

    `in_corpus` is the share of all documents that hold each word.
    `seeds[l]` has the shape (2, n): word columns, then the topics that list them first. A topic whose
    documents hold too few words is filled up from its word distribution in `components(l)`.
    The `avoided` columns are shown only where a topic has too few others, or if they are seed words.
    A word of under `least_share` of a leaf's documents comes late too, and has no weight.
    """
    table, sizes, least_lift = leaf_counts.table(), leaf_counts.n_documents, leaf_counts.least_lift
    width = min(max(n_words, _LABEL_CANDIDATES), leaf_counts.n_words)
    is_avoided = np.isin(np.arange(leaf_counts.n_words), np.setdiff1d(avoided, np.hstack(seeds)[0]))
    keywords = []
    for level in range(hierarchy.n_levels):
        members = hierarchy.members(level)
        scores = typicality(members @ table, members @ sizes, in_corpus, least_lift)
        scores.data[is_avoided[scores.indices]] -= _AVOIDANCE
        is_parent = level < hierarchy.n_levels - 1
        is_thin = np.zeros(scores.nnz, dtype=bool)
        if least_share and not is_parent:
            is_thin = (members @ table).data < least_share * sizes[row_of_each(scores)]
            scores.data[is_thin] -= _AVOIDANCE / 2
        if is_parent:
            scores = _favour_spread(scores, members, table, sizes)
        own_seeds = [seeds[level][0, seeds[level][1] == topic] for topic in range(scores.shape[0])]
        ranked = [_best(scores, topic, width, own) for topic, own in enumerate(own_seeds)]
        if is_parent:
            for topic, (words, leaves) in enumerate(zip(ranked, members.tolil().rows, strict=True)):
                is_seeded = np.isin(words, own_seeds[topic]).any()
                if len(leaves) > 1 and len(words) > LABEL_WORDS and not is_seeded:
                    _span_leaves(words, scores[[topic]], table[leaves], sizes[leaves])
        if any(len(words) < width for words in ranked):
            probable = top_columns(components(level), width).tolist()
            ranked = [
                list(dict.fromkeys(own + more))[:width] for own, more in zip(ranked, probable, strict=True)
            ]
        _part_siblings(ranked, hierarchy, level)
        columns = np.array(ranked, dtype=np.intp)
        if is_thin.any():
            scores = with_values(scores, scores.data * (scores.data > -_AVOIDANCE / 4))
        keywords.append(Keywords.in_order(columns, _scores_at(scores, columns, least_lift), n_words))
    return keywords


def typicality(
    n_holding: sp.csr_array, n_documents: np.ndarray, in_corpus: np.ndarray, least_lift: float
) -> sp.csr_array:
    """Return p log(p / (least_lift x q)) for the words that occur in each topic.

    p is the share of the topic's documents that hold the word, and q the corpus's. So a word must be
    both common in the topic and rare outside it. Words with a smaller lift get negative scores, in the order
    of p log(p / q).
    """
    p = n_holding.data / np.repeat(n_documents, np.diff(n_holding.indptr))
    lift = p / in_corpus[n_holding.indices]
    strong = p * np.log(lift / least_lift)
    weak = p * np.log(_NUDGE * lift) - np.log(_NUDGE * least_lift)
    return with_values(n_holding, np.where(lift > least_lift, strong, weak))


def _scores_at(scores: sp.csr_array, columns: np.ndarray, least_lift: float) -> np.ndarray:
    """Return the scores of the ranked words. A topic with no word of enough lift gives p log(p / q)."""
    at = np.arange(len(columns))[:, None], columns
    values = scores.sorted_indices()[at].toarray()
    is_weak = (values <= 0).all(axis=1, keepdims=True) & (values < 0)
    return np.where(values == 0, 0, (values + is_weak * np.log(_NUDGE * least_lift)).clip(_LEAST_WEIGHT))


def _favour_spread(
    scores: sp.csr_array, members: sp.csr_array, table: sp.csr_array, n_documents: np.ndarray
) -> sp.csr_array:
    """Lower a parent's scores for the words of only a small part of it, such as a stray language.

    A word's spread is 1 if it is equally common in all the parent's leaves, and the share of one
    leaf if only that leaf holds it.
    """
    squares = with_values(table, table.data**2 / n_documents[row_of_each(table)])
    # The three matrices have the same entries, in the same order.
    n_holding, concentration = members @ table, members @ squares
    spread = n_holding.data**2 / concentration.data / (members @ n_documents)[row_of_each(n_holding)]
    factor = np.minimum(spread / _LEAST_SPREAD, 1) ** 3
    return with_values(scores, scores.data * np.where(scores.data > 0, factor, 1))


def _best(scores: sp.csr_array, topic: int, n: int, seeds: np.ndarray) -> list[int]:
    """Return a topic's best columns, after those of its seed words that are typical of it."""
    own = slice(*scores.indptr[topic : topic + 2])
    columns, values = scores.indices[own], scores.data[own]
    if not len(columns):
        return []
    if len(seeds):
        values = values + (np.isin(columns, seeds) & (values > 0)) * values.max()
    contenders = np.flatnonzero(values >= np.partition(values, -min(n, len(values)))[-min(n, len(values))])
    return columns[contenders[np.lexsort((columns[contenders], -values[contenders]))[:n]]].tolist()


def _span_leaves(
    words: list[int], scores: sp.csr_array, n_holding: sp.csr_array, n_documents: np.ndarray
) -> None:
    """Reorder a parent's best words, so that its label reaches documents of all its leaves.

    Each next word of the label counts only for the documents that lack the earlier ones, taking words
    to be independent within a leaf.
    """
    best = words[:_SPANNING_CANDIDATES]
    merit, holders = scores[:, best].toarray()[0], n_holding[:, best].toarray()
    held = divide(holders, n_documents[:, None]).clip(0, 1)
    unreached = np.ones(len(holders))
    label: list[int] = []
    for _ in range(LABEL_WORDS):
        gains = merit * (unreached @ holders) / holders.sum(axis=0)
        gains[label] = 0
        if gains.max() <= 0:
            break
        label.append(int(gains.argmax()))
        unreached *= 1 - held[:, label[-1]]
    words[:] = dict.fromkeys([*(best[at] for at in label), *words])


def _part_siblings(ranked: list[list[int]], hierarchy: Hierarchy, level: int) -> None:
    """Reorder words so that siblings differ in their first word, and in their labels as sets.

    The larger sibling chooses first.
    """
    taken: defaultdict[int, set[frozenset[int]]] = defaultdict(set)
    for topic in np.argsort(-hierarchy.sizes[level], kind="stable"):
        words, by_siblings = ranked[topic], taken[hierarchy.parents[level - 1][topic] if level else 0]
        for place in (0, LABEL_WORDS - 1):
            for word in words[place:_LABEL_CANDIDATES]:
                if (label := frozenset([*words[:place], word])) not in by_siblings:
                    words.remove(word)
                    words.insert(place, word)
                    by_siblings.add(label)
                    break
