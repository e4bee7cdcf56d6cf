"""Builds the clusters of a tree that the finder gave, and counts the documents that are filed in them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from hitopic._clusters.census import Census
from hitopic._clusters.counts import LeafWordCounts
from hitopic._clusters.finding.codes import Guide
from hitopic._clusters.finding.corpus_tree import Clustered
from hitopic._clusters.finding.finder import FoundTree
from hitopic._clusters.fit_scale import FitScale
from hitopic._clusters.reading.corpus import Corpus
from hitopic._clusters.samples import NO_LEAF
from hitopic._clusters.scorer import FILING, Block, Clusters, add_documents, for_size
from hitopic._clusters.tensors import ClusterTensors
from hitopic._compute.sparse import narrow, row_blocks

# The leaf of a frequent text takes only the documents that match it this well.
_COPY_MATCH = 0.7


def cluster_tensors(clustered: Clustered, corpus: Corpus, guide: Guide | None) -> ClusterTensors[Tensor]:
    """Sum the documents of each leaf. Those that the finder did not see join their best match."""
    tree, words, axes = clustered.found.tree, clustered.space.words, clustered.embedding_axes
    processes, device, n_leaves = corpus.processes, words.device, tree.n_leaves

    def array(values: np.ndarray) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=device)

    counts = array(processes.total(np.bincount(tree.leaves, minlength=n_leaves)))
    tensors = ClusterTensors(
        usage=(1 - FILING.evenness) * counts / counts.sum() + FILING.evenness / n_leaves,
        word_weights=array(clustered.space.weights),
        leaf_words=words.new_zeros(corpus.n_words, n_leaves),
        leaf_mass=words.new_zeros(n_leaves),
        document_words=words,
        leaf_vectors=words.new_zeros(n_leaves, words.shape[1]),
        least_match=array(_COPY_MATCH * (np.arange(n_leaves) >= n_leaves - clustered.n_frequent)),
        embedding_mean=clustered.embedding_mean,
        embedding_axes=axes,
        leaf_embeddings=None if axes is None else axes.new_zeros(n_leaves, axes.shape[1]),
        **_classifier_tensors(clustered.found, guide, corpus.n_words),
    ).map(lambda tensor: tensor.to(device))
    filed = _with_leaves(corpus.blocks(clustered.rows, device), tree.leaves)
    add_documents(tensors, filed, clustered.space.weights, processes)
    others = np.setdiff1d(corpus.rows, clustered.rows, assume_unique=True)
    if any(processes.gather(len(others))):
        parents = [torch.as_tensor(above, device=device) for above in tree.parents]
        clusters = Clusters(tensors, for_size(FILING, corpus.n_documents), parents)
        clusters.join(corpus.blocks(others, device), corpus.word_support, corpus.n_documents, processes)
    return tensors


def file_rows(find_leaves: Callable[[slice, sp.csr_array], np.ndarray], corpus: Corpus) -> np.ndarray:
    """Return the leaf of every local row."""
    leaves = np.empty(corpus.X.shape[0], dtype=np.int32)
    for rows, block in row_blocks(corpus.X):
        leaves[rows] = np.where(np.diff(block.indptr), find_leaves(rows, block), NO_LEAF)
    return leaves


def count_rows(corpus: Corpus, leaves: np.ndarray, n_leaves: int) -> tuple[Census, LeafWordCounts]:
    """Count every row in the census. The surplus copies of a repeated text add no words."""
    learned = np.full_like(leaves, NO_LEAF)
    learned[corpus.rows] = leaves[corpus.rows]
    counts = LeafWordCounts.count(corpus.X, learned, n_leaves, corpus.processes)
    if corpus.columns is not None:
        counts = counts.with_table(narrow(counts.table(), corpus.columns), counts.n_documents)
    return Census.count(corpus.X, leaves, n_leaves, corpus.X.shape[1], corpus.processes), counts


def fit_scale(leaf_counts: LeafWordCounts, corpus: Corpus, leaves: np.ndarray) -> FitScale:
    """Measure how well the training documents match their leaves."""
    return FitScale.measure(leaf_counts, corpus.sample, leaves[corpus.sample_rows], corpus.processes)


def _classifier_tensors(found: FoundTree, guide: Guide | None, n_words: int) -> dict[str, Any]:
    if guide is None:
        return dict.fromkeys(["leaf_classes", "class_words", "class_vectors"])
    # The classifier of words alone gives an embedding's dimensions no weight.
    n_rows = len(found.classifiers[-1])
    weights = torch.as_tensor(
        np.hstack([np.insert(each, np.full(n_rows - len(each), -1), 0, axis=0) for each in found.classifiers])
    )
    return {
        "leaf_classes": torch.as_tensor(found.leaf_codes + guide.first_classes()),
        "class_words": weights[:n_words].contiguous(),
        "class_vectors": weights[n_words:].contiguous(),
    }


def _with_leaves(blocks: Iterable[Block], leaves: np.ndarray) -> Iterator[tuple[Block, np.ndarray]]:
    for block in blocks:
        own, leaves = np.split(leaves, [block.counts.shape[0]])
        yield block, own
