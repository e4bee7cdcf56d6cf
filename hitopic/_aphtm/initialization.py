"""APHTM's network before training, built around the tree that the finder gives."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn.functional import normalize, one_hot

from hitopic._aphtm.clustering import Clustered, cluster_corpus
from hitopic._aphtm.corpus import Corpus
from hitopic._aphtm.course import Course
from hitopic._aphtm.encoding import ENCODING, encoding_for
from hitopic._aphtm.filing import Block, add_documents
from hitopic._aphtm.network import Network, new_encoder
from hitopic._aphtm.tensors import Tensors
from hitopic._clustering.codes import Guide
from hitopic._clustering.finder import FoundTree
from hitopic._clustering.shape import largest_shape
from hitopic._clustering.vectors import learn_word_space
from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.sparse import Rows
from hitopic._compute.weighting import word_rarity
from hitopic._validation import warn

# The leaf of a frequent text takes only the documents that match it this well.
_COPY_MATCH = 0.7
# The network's word vectors start this far from the SVD's toward the trained ones, which saw every row.
_TRAINED_SHARE = 0.25
# Cosines times this are the logits of a topic that has not been trained (Eq. 11).
_START_SCALE = 7.0
# The logit in Pi of a topic that is not the parent: its exponential is exactly 0.
_NO_EDGE = -1e4


def initial_network(
    corpus: Corpus,
    n_topics: Sequence[int] | None,
    graph_strength: float,
    guide: Guide | None,
    pretrained: np.ndarray | None,
    device: torch.device,
    course: Course,
) -> tuple[Network, sp.csr_array, int]:
    """Return an untrained network whose leaves are clusters, the word graph, and the level of any codes."""
    processes, generator = corpus.processes, torch.Generator().manual_seed(corpus.seed)
    n_leaves = (n_topics or largest_shape(corpus.n_documents))[-1]
    weights = word_rarity(corpus.word_support, corpus.n_documents)
    space = learn_word_space(
        corpus.sample, weights, n_leaves, graph_strength, pretrained, processes, generator, device
    )
    clustered = cluster_corpus(corpus, space.documents, n_topics, guide, generator, course)
    if guide is None and n_topics is None and clustered.found.tree.n_leaves == clustered.n_frequent + 1:
        warn(
            'n_topics="auto" found no words that go together more than by chance, so the tree has no real '
            "topics. Check the texts and the vectorizer, add documents, or give n_topics a number."
        )
    tree, words, axes = clustered.found.tree, clustered.space.words, clustered.embedding_axes

    def array(values: np.ndarray) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=device)

    counts = array(processes.total(np.bincount(tree.leaves, minlength=tree.n_leaves)))
    word_vectors = normalize(space.vectors.lerp(normalize(words, dim=1), _TRAINED_SHARE), dim=1)
    sums = processes.sum(Rows(clustered.word_sums, device).times(word_vectors))
    # A topic's vector is that of its documents, without what all documents share.
    sums -= counts[:, None] * sums.sum(dim=0) / counts.sum()
    topic_vectors = _topic_vectors(sums.cpu(), tree.parents, generator)
    tensors = Tensors(
        word_vectors=word_vectors,
        frequency=array(corpus.word_counts / corpus.word_counts.sum()),
        support=array(corpus.word_support),
        discounts=sums.new_zeros(corpus.n_words),
        usage=(1 - ENCODING.evenness) * counts / counts.sum() + ENCODING.evenness / tree.n_leaves,
        topic_vectors=topic_vectors,
        log_scales=[level.new_full((len(level),), math.log(_START_SCALE)) for level in topic_vectors],
        pins=_pins(clustered, guide.seeds if guide else (), processes),
        edge_logits=[_NO_EDGE * (1 - one_hot(torch.as_tensor(above)).float()) for above in tree.parents],
        word_weights=array(weights),
        document_words=words,
        leaf_vectors=sums.new_zeros(tree.n_leaves, words.shape[1]),
        leaf_words=sums.new_zeros(corpus.n_words, tree.n_leaves),
        leaf_mass=sums.new_zeros(tree.n_leaves),
        least_match=array(_COPY_MATCH * (np.arange(tree.n_leaves) >= tree.n_leaves - clustered.n_frequent)),
        embedding_mean=clustered.embedding_mean,
        embedding_axes=axes,
        leaf_embeddings=None if axes is None else axes.new_zeros(tree.n_leaves, axes.shape[1]),
        **_classifier_tensors(clustered.found, guide, corpus.n_words),
        **new_encoder(tree.n_leaves, space.vectors.shape[1], generator),
    ).map(lambda tensor: tensor.to(device))
    add_documents(
        tensors, _with_leaves(corpus.blocks(clustered.rows, device), tree.leaves), weights, processes
    )
    network, others = (
        Network(tensors, encoding_for(corpus.n_documents)),
        np.setdiff1d(corpus.rows, clustered.rows, assume_unique=True),
    )
    if any(processes.gather(len(others))):
        network.join_clusters(corpus.blocks(others, device), corpus.n_documents, processes)
    return network, space.graph, clustered.found.code_level


def _pins(clustered: Clustered, seeds: Sequence[np.ndarray], processes: ProcessGroup) -> list[Tensor]:
    """Pin seed words to their topic, and to its descendants down to the leaf that uses them most."""
    found, pairs = clustered.found, []
    for code, words in enumerate(seeds):
        use = processes.total(clustered.word_sums[:, words].sum(axis=1))[
            : found.tree.n_leaves - clustered.n_frequent
        ]
        leaf = np.where(found.leaf_codes[: len(use), 0] == code, use, -1).argmax()
        pairs += [(word, leaf) for word in words]
    words, leaves = np.array(pairs, dtype=np.int64).reshape(-1, 2).T
    return [
        torch.as_tensor(np.stack([words, columns[leaves]])[:, : None if level >= found.code_level else 0])
        for level, columns in enumerate(found.tree.path_columns())
    ]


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


def _topic_vectors(sums: Tensor, all_parents: list[np.ndarray], generator: torch.Generator) -> list[Tensor]:
    """Return each level's unit vectors from the leaves' sums. A topic with no document points anywhere."""
    levels = [sums + 1e-3 * torch.randn(sums.shape, generator=generator, dtype=sums.dtype)]
    for parents in reversed(all_parents):
        levels.insert(0, one_hot(torch.as_tensor(parents)).T.to(sums.dtype) @ levels[0])
    return [normalize(level, dim=1) for level in levels]
