"""From a corpus to its `Leaves`, for both models."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
import torch

from hitopic._clusters.census import Census
from hitopic._clusters.clusters import Clusters, Space
from hitopic._clusters.coding import CodedTexts, Coding, Marks, text_hashes
from hitopic._clusters.counts import LeafWordCounts
from hitopic._clusters.finding.by_words import cluster_by_words, suits_words
from hitopic._clusters.finding.codes import Guide
from hitopic._clusters.finding.corpus_tree import Clustered, Course, cluster_corpus
from hitopic._clusters.finding.finder import FoundTree
from hitopic._clusters.fit_scale import FitScale
from hitopic._clusters.leaves import SCORING, Leaves
from hitopic._clusters.reading.corpus import Corpus
from hitopic._clusters.rules import Codes, Copies
from hitopic._clusters.samples import NO_LEAF, Block, Samples
from hitopic._clusters.scorer import Filer, Scorer
from hitopic._compute.sparse import Rows, proportions, row_blocks, take_rows
from hitopic._inputs.codebook import NO_CODE

# The leaf of a frequent text takes only the documents that match it this well.
_COPY_MATCH = 0.7
# The leaves' priors lie this far from their sizes toward uniform, so that a small leaf is not starved.
EVENNESS = 0.1
# From this many documents on, the trained vectors say more, and count for more.
_LARGE_FROM = 50_000
_LARGE_SCORING = replace(
    SCORING, path_weight=0.5, vector_weight=5.0, word_power=4.0, word_power_beside_embedding=2.0
)
# Where leaves are made of words, a passage's own words decide, and not the branch that they are in.
_WORDS_SCORING = replace(SCORING, path_weight=0.0)


class Fitted(NamedTuple):
    """The leaves, over all of X's columns; the leaf of every local row; and what the finder gave."""

    leaves: Leaves
    fit_scale: FitScale
    filed: np.ndarray
    clustered: Clustered


def fit_leaves(
    corpus: Corpus,
    n_topics: Sequence[int] | None,
    graph_strength: float,
    guide: Guide | None,
    pretrained: np.ndarray | None,
    device: torch.device,
    course: Course,
) -> Fitted:
    """Find the tree, describe its leaves, and file every row. The corpus has dropped its empty columns."""
    generator, n_words = torch.Generator().manual_seed(corpus.seed), corpus.X.shape[1]
    if guide is None and suits_words(corpus, n_topics):
        clustered = cluster_by_words(corpus, n_topics, pretrained, device, generator)
    else:
        clustered = cluster_corpus(
            corpus, n_topics, graph_strength, guide, pretrained, device, generator, course
        )
    leaves = corpus.processes.gather(_describe(clustered, corpus, guide, device))[0]
    leaves = leaves if corpus.columns is None else leaves.spread(corpus.columns, n_words)
    filer = Filer(leaves, Samples(corpus.X, corpus.embeddings), device)

    def find_leaves(rows: slice, block: sp.csr_array) -> np.ndarray:
        found = filer.leaves(rows, block)
        return np.where(leaves.has_subject(block, found), found, NO_LEAF)

    filed = file_rows(find_leaves, corpus)
    leaves = count_rows(leaves, corpus, filed)
    return Fitted(leaves, measure_fit(leaves, corpus, filed), filed, clustered)


def file_rows(find_leaves: Callable[[slice, sp.csr_array], np.ndarray], corpus: Corpus) -> np.ndarray:
    """Return the leaf of every local row."""
    filed = np.empty(corpus.X.shape[0], dtype=np.int32)
    for rows, block in row_blocks(corpus.X):
        filed[rows] = np.where(np.diff(block.indptr), find_leaves(rows, block), NO_LEAF)
    return filed


def count_rows(leaves: Leaves, corpus: Corpus, filed: np.ndarray) -> Leaves:
    """Count every row in its cluster. The surplus copies of a repeated text add no words."""
    learned = np.full_like(filed, NO_LEAF)
    learned[corpus.rows] = filed[corpus.rows]
    counts = LeafWordCounts.count(corpus.X, learned, len(leaves), corpus.processes)
    return leaves.with_counts(counts, Census.count(corpus.X, filed, len(leaves), corpus.processes))


def measure_fit(leaves: Leaves, corpus: Corpus, filed: np.ndarray) -> FitScale:
    """Measure how well the rows that `count_rows` has counted match their clusters."""
    sample = corpus.sample
    if corpus.columns is not None:
        parts = sample.data, corpus.columns[sample.indices], sample.indptr
        sample = sp.csr_array(parts, shape=(sample.shape[0], leaves.counts.n_words))
    return FitScale.measure(leaves.counts, leaves.corpus, sample, filed[corpus.sample_rows], corpus.processes)


def join_rows(leaves: Leaves, corpus: Corpus, filed: np.ndarray, device: torch.device) -> Leaves:
    """Add a later batch to the clusters that its rows are filed in."""
    leaves = leaves.described()
    leaves = leaves.with_words(corpus.word_support, leaves.n_documents + corpus.n_documents, are_added=False)
    blocks = _with_clusters(corpus.blocks(corpus.rows, device), filed[corpus.rows])
    sums = leaves.space.sum_documents(blocks, len(leaves), corpus.processes, device)
    return replace(leaves, clusters=leaves.clusters.plus(sums))


def _describe(clustered: Clustered, corpus: Corpus, guide: Guide | None, device: torch.device) -> Leaves:
    """Sum the documents of each leaf. Those that the finder did not see join their best match."""
    tree, processes, n = clustered.found.tree, corpus.processes, clustered.found.tree.n_leaves
    mean, axes = (
        None if t is None else t.cpu().numpy() for t in (clustered.embedding_mean, clustered.embedding_axes)
    )
    # Half precision halves the model, and changes no figure.
    vectors = clustered.space.words.half().cpu().numpy()
    space = Space(
        clustered.space.weights.astype(np.float32), np.zeros(len(vectors), bool), vectors, mean, axes
    )
    sums = space.sum_documents(
        _with_clusters(corpus.blocks(clustered.rows, device), tree.leaves), n, processes, device
    )
    sizes = processes.total(np.bincount(tree.leaves, minlength=n))
    scoring = _LARGE_SCORING if corpus.n_documents >= _LARGE_FROM else SCORING
    leaves = replace(
        Leaves.counted(LeafWordCounts.of(sp.csr_array((n, corpus.n_words)), np.zeros(n)), Census.empty(n)),
        parents=tree.parents,
        space=space,
        clusters=Clusters.of(sums, (1 - EVENNESS) * sizes / sizes.sum() + EVENNESS / n),
        scoring=scoring if clustered.word_leaves is None else _WORDS_SCORING,
        word_leaves=clustered.word_leaves,
        copies=Copies(n - clustered.n_frequent, _COPY_MATCH) if clustered.n_frequent else None,
        codes=guide and _codes(clustered.found, guide, corpus),
    )
    others = np.setdiff1d(corpus.rows, clustered.rows, assume_unique=True)
    if clustered.word_leaves is not None or not any(processes.gather(len(others))):
        return leaves
    scorer = Scorer(leaves, device, torch.float32)
    filed = (
        (
            block,
            scorer.logits(Rows(proportions(block.counts), device), block.embeddings).cpu().numpy().argmax(1),
        )
        for block in corpus.blocks(others, device)
    )
    return replace(leaves, clusters=leaves.clusters.plus(space.sum_documents(filed, n, processes, device)))


def _codes(found: FoundTree, guide: Guide, corpus: Corpus) -> Codes:
    # The classifier of words alone gives an embedding's dimensions no weight.
    n_rows = len(found.classifiers[-1])
    weights = np.hstack(
        [np.insert(each, np.full(n_rows - len(each), -1), 0, axis=0) for each in found.classifiers]
    )
    by_word, by_vector = np.split(weights, [corpus.n_words])
    return Codes(found.leaf_codes + guide.first_classes(), by_word, by_vector, _coding(found, guide, corpus))


def _coding(found: FoundTree, guide: Guide, corpus: Corpus) -> Coding | None:
    if found.trial is None:
        return None
    n_words, texts = corpus.X.shape[1], None
    if guide.passages:
        (_, has_code, is_coded), of_passages = guide.passages
        hashes = text_hashes(corpus.X, n_words, of_passages, len(is_coded))[is_coded]
        n_codes = has_code[is_coded].sum(axis=1)
        need_codes, have_several = found.covers and bool(n_codes.all()), bool(n_codes.max() > 1)
        texts = CodedTexts(need_codes, have_several, np.zeros(0, np.uint64), has_code[:0].copy())
    else:
        is_coded = (guide.book.codes != NO_CODE).any(axis=1)
        hashes = text_hashes(take_rows(corpus.X, np.flatnonzero(is_coded)), n_words)
    marks = Marks.of(np.concatenate(corpus.processes.gather(hashes)), n_words)
    names, firsts = guide.book.names, guide.first_classes()
    columns = np.concatenate([first + np.arange(len(own)) for first, own in zip(firsts, names, strict=True)])
    return Coding([name for own in names for name in own], columns, found.covers, *found.trial, marks, texts)


def _with_clusters(blocks: Iterable[Block], clusters: np.ndarray) -> Iterator[tuple[Block, np.ndarray]]:
    for block in blocks:
        own, clusters = np.split(clusters, [block.counts.shape[0]])
        yield block, own
