"""The tree of short passages. Its leaves are groups of words that name a subject.

A clause has two or three such words. Clusters of clauses would divide one idea by its wording, and would
leave no leaf for a rare complaint.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import scipy.sparse as sp
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor
from torch.nn.functional import normalize

from hitopic._clusters.finding.corpus_tree import Clustered
from hitopic._clusters.finding.finder import FoundTree
from hitopic._clusters.finding.grouping import merge_by_ward
from hitopic._clusters.finding.levels import ClusterTree, by_family
from hitopic._clusters.finding.shape import sizes_between
from hitopic._clusters.leaves import FILLER, NO_SUBJECT
from hitopic._clusters.reading.corpus import Corpus
from hitopic._clusters.reading.embeddings import principal_axes, reduce_embeddings, unit_embeddings
from hitopic._clusters.words.company import company_vectors, topicality
from hitopic._clusters.words.space import DocumentSpace, WordSpace
from hitopic._clusters.words.svd import centred
from hitopic._compute.sparse import Rows, membership_matrix
from hitopic._compute.weighting import weigh, word_rarity

# Passages with more content words than this, at the median, are clustered as documents.
_MOST_WORDS = 12
# This many of the commonest words get a vector, or this many for each leaf.
_DESCRIBED_WORDS, _DESCRIBED_PER_LEAF = 5000, 4
# This many words for each leaf are clustered. Another joins the nearest leaf, if it has this cosine with it.
_WORDS_PER_LEAF, _LEAST_COSINE = 2, 0.5
# However few the leaves are, this many words are clustered, so that they cover the corpus.
_FEWEST_WORDS = 256
# A word is too general for a leaf if its topicality is this far below this share of the upper quartile among
# this many words of like frequency. That is unless it stands alone in this share of its passages.
_GENERAL_MARGIN, _GENERAL_SHARE, _COMPARED_WORDS, _ALONE_SHARE = 0.005, 0.25, 41, 0.15
# Every word's topicality is raised by this. Words are chosen by its root times this power of their frequency.
_LEAST_TOPICALITY, _FREQUENCY_POWER = 0.02, 0.7
# The weights of a word that is in no leaf and of a filler, relative to that of a word without topicality.
_OTHER_WEIGHT, _FILLER_WEIGHT = 0.5, 0.01
# "auto" has at most the first number times the root of the number of passages as leaves, and the second.
_LEAVES_PER_ROOT, _MOST_LEAVES = 0.75, 400
# It also merges all groups of words that have this cosine.
_SAME_COSINE = 0.8
# It has the root of this times its number of leaves as roots, and one level if it has fewer leaves than this.
_ROOTS_SQUARED_PER_LEAF, _FEWEST_TO_GROUP = 0.5, 8
# The lengths of a word's pretrained vector, and of the mean embedding of its passages.
_PRETRAINED_LENGTH, _EMBEDDING_LENGTH = 1.0, 1.0
_EMBEDDED_PASSAGES, _SCORER_DIMENSIONS = 50_000, 96


def suits_words(corpus: Corpus, n_topics: Sequence[int] | None) -> bool:
    """Whether the rows are short passages, with enough content words to fill the leaves."""
    if corpus.wording is None or corpus.processes.size > 1:
        return False
    is_content = _is_content(corpus)
    lengths = corpus.sample.sign() @ is_content
    is_short = lengths.any() and np.median(lengths[lengths > 0]) <= _MOST_WORDS
    return bool(is_short and is_content.sum() >= (n_topics[-1] if n_topics else 1))


def cluster_by_words(
    corpus: Corpus,
    n_topics: Sequence[int] | None,
    pretrained: np.ndarray | None,
    device: torch.device,
    generator: torch.Generator,
) -> Clustered:
    """Group the words into a tree, and give each passage the leaf whose words have most weight in it."""
    assert corpus.wording is not None
    most_leaves = int(np.clip(_LEAVES_PER_ROOT * math.sqrt(corpus.n_documents), 1, _MOST_LEAVES))
    n_leaves, is_content = n_topics[-1] if n_topics else most_leaves, _is_content(corpus)

    # 1. Describe the commonest content words by their company.
    words = np.argsort(-corpus.word_support * is_content, kind="stable")[: is_content.sum()]
    words = words[: max(_DESCRIBED_WORDS, _DESCRIBED_PER_LEAF * n_leaves)]
    holds, texts = corpus.sample[:, words].sign(), corpus.wording.texts[corpus.sample_rows]
    columns = words if corpus.columns is None else corpus.columns[words]
    neighbours = corpus.wording.neighbours[columns]
    parts = [company_vectors(holds, texts, neighbours, generator, device)]
    if pretrained is not None:
        given = torch.tensor(pretrained[words], dtype=torch.float32, device=device)
        parts.append(_PRETRAINED_LENGTH * centred(given, given.any(dim=1)))
    mean = axes = None
    if corpus.embeddings is not None:
        embedded, mean, axes = _embedded_words(corpus, holds, device)
        parts.append(_EMBEDDING_LENGTH * embedded)
    vectors = normalize(torch.cat(parts, dim=1), dim=1)
    # "Great", "good" and "perfect" are common enough to take a leaf each, and those would all say the same.
    is_praise = torch.as_tensor(corpus.wording.is_praise[columns], device=device)
    vectors[is_praise] = normalize(vectors[is_praise].sum(dim=0), dim=0)
    topical = topicality(holds, texts % 2 == 0).clip(0)
    if (is_subject := ~_are_general(holds, topical)).sum() >= (n_leaves if n_topics else 1):
        words, topical = words[is_subject], topical[is_subject]
        vectors = vectors[torch.as_tensor(is_subject, device=device)]
    topical = topical + _LEAST_TOPICALITY

    # 2. Group the words into leaves, and those into the levels above.
    leaves, parents = _word_tree(
        vectors.double().cpu().numpy(), topical, corpus.word_support[words], n_leaves, n_topics
    )
    n_leaves, word_leaves = leaves.max() + 1, np.where(is_content, NO_SUBJECT, FILLER)
    word_leaves[words[leaves >= 0]] = leaves[leaves >= 0]

    # 3. Let the topical words lead each passage.
    factors = _LEAST_TOPICALITY * np.where(is_content, _OTHER_WEIGHT, _FILLER_WEIGHT)
    factors[words[leaves >= 0]] = topical[leaves >= 0]
    weights = factors * word_rarity(corpus.word_support, corpus.n_documents)
    weighted = weigh(corpus.sample, weights)
    by_leaf = sp.csr_array(weighted @ membership_matrix(word_leaves, n_leaves).T)
    rows = np.flatnonzero(np.diff(by_leaf.indptr))
    # The words' leaves are renumbered with those of the passages.
    first = ClusterTree(np.append(by_leaf[rows].argmax(axis=1), np.arange(n_leaves)), parents, n_leaves)
    tree, leaf_codes = by_family(first, 0, np.zeros((n_leaves, 0), dtype=int))
    tree, numbers = tree._replace(leaves=tree.leaves[: len(rows)]), tree.leaves[len(rows) :]
    word_leaves = np.where(word_leaves >= 0, numbers[word_leaves.clip(0)], word_leaves)

    table = vectors.new_zeros(corpus.n_words, min(vectors.shape[1], _SCORER_DIMENSIONS))
    main_axes = torch.linalg.eigh(vectors.T @ vectors).eigenvectors[:, -table.shape[1] :]
    table[torch.as_tensor(words, device=device)] = normalize(vectors @ main_axes, dim=1)
    space = DocumentSpace(table, table, weights)
    return Clustered(
        FoundTree(tree, 0, leaf_codes, []),
        corpus.sample_rows[rows],
        0,
        membership_matrix(tree.leaves, n_leaves) @ weighted[rows],
        WordSpace(table, sp.csr_array((corpus.n_words, corpus.n_words)), space),
        space,
        mean,
        axes,
        word_leaves,
    )


def _are_general(holds: sp.csr_array, topical: np.ndarray) -> np.ndarray:
    """Return which words, commonest first, keep far less company than others that are as common.

    A word that often is all that a passage says, as in an answer of one word, needs no company.
    """
    # SciPy 1.15's percentile_filter writes out of bounds if there are fewer words than its window.
    windows = sliding_window_view(np.pad(topical, _COMPARED_WORDS // 2, mode="symmetric"), _COMPARED_WORDS)
    usual = np.sort(windows, axis=1)[:, 3 * _COMPARED_WORDS // 4]
    is_alone = np.diff(holds.indptr) == 1
    is_weak = topical < _GENERAL_SHARE * usual - _GENERAL_MARGIN
    return is_weak & (is_alone @ holds < _ALONE_SHARE * holds.sum(axis=0))


def _word_tree(
    vectors: np.ndarray,
    topical: np.ndarray,
    frequency: np.ndarray,
    n_leaves: int,
    n_topics: Sequence[int] | None,
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Return each word's leaf, or -1, and the parents of each level.

    Ward's method weighs a word by its frequency, so a common word keeps a leaf that rarer ones join.
    """
    chosen = np.argsort(-np.sqrt(topical) * frequency**_FREQUENCY_POWER, kind="stable")
    chosen = chosen[: max(_WORDS_PER_LEAF * n_leaves, _FEWEST_WORDS)]
    masses = np.sqrt(topical) * frequency
    leaves = np.full(len(vectors), -1)
    leaves[chosen] = merge_by_ward(
        vectors[chosen], masses[chosen], n_leaves, None if n_topics else _SAME_COSINE
    )
    cosines = vectors @ _centres(vectors, masses, leaves).T
    leaves = np.where((leaves < 0) & (cosines.max(axis=1) > _LEAST_COSINE), cosines.argmax(axis=1), leaves)

    sizes = n_topics or _sizes_above(leaves.max() + 1)
    # By the root of their mass, large leaves do not each take a parent for themselves.
    centres, masses = _centres(vectors, masses, leaves), np.sqrt(membership_matrix(leaves) @ masses)
    levels = [*(merge_by_ward(centres, masses, size) for size in sizes[:-1]), np.arange(len(centres))]
    return leaves, [above[np.unique(own, return_index=True)[1]] for above, own in pairwise(levels)]


def _sizes_above(n_leaves: int) -> tuple[int, ...]:
    if n_leaves < _FEWEST_TO_GROUP:
        return (n_leaves,)
    return sizes_between(round(math.sqrt(_ROOTS_SQUARED_PER_LEAF * n_leaves)), n_leaves)


def _centres(vectors: np.ndarray, masses: np.ndarray, groups: np.ndarray) -> np.ndarray:
    sums = membership_matrix(groups) @ (masses[:, None] * vectors)
    return sums / np.linalg.norm(sums, axis=1, keepdims=True).clip(1e-30)


def _is_content(corpus: Corpus) -> np.ndarray:
    assert corpus.wording is not None
    is_content = corpus.wording.is_content
    return (is_content if corpus.columns is None else is_content[corpus.columns]) & (corpus.word_support > 0)


def _embedded_words(
    corpus: Corpus, holds: sp.csr_array, device: torch.device
) -> tuple[Tensor, Tensor, Tensor]:
    """Return the mean embedding of each word's passages, and the embeddings' mean and principal axes."""
    assert corpus.embeddings is not None
    step = holds.shape[0] // _EMBEDDED_PASSAGES + 1
    embeddings = unit_embeddings(corpus.embeddings[corpus.sample_rows[::step]], device)
    mean, axes = principal_axes(embeddings, corpus.processes)
    # A word says more of a passage's embedding if it has few others beside it.
    shares = sp.csr_array((holds[::step] / np.diff(holds[::step].indptr).clip(1)[:, None]).T)
    return normalize(Rows(shares, device).times(reduce_embeddings(embeddings, mean, axes)), dim=1), mean, axes
