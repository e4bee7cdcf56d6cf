"""APHTM's network before training, built around the tree that the finder gives."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn.functional import normalize, one_hot

from hitopic._aphtm.corpus import Corpus, Stream
from hitopic._aphtm.embeddings import principal_axes, reduce_embeddings, unit_embeddings
from hitopic._aphtm.filing import add_documents
from hitopic._aphtm.network import ENCODING, Network, new_encoder
from hitopic._aphtm.screening import redundancy
from hitopic._aphtm.tensors import Tensors
from hitopic._clustering.finder import Seeds, find_tree
from hitopic._clustering.frequent import OwnTopics
from hitopic._clustering.shape import MOST_LEAVES
from hitopic._clustering.vectors import document_vectors, learn_word_space
from hitopic._compute.sparse import membership_matrix
from hitopic._compute.weighting import weigh, word_rarity

# Finding neighbours is quadratic, so at most this many documents are clustered, or this many per leaf.
_CLUSTERED_DOCUMENTS, _CLUSTERED_PER_LEAF = 20_000, 20
# Up to this many words that always come together are a name or a phrase, and more are boilerplate.
_PHRASE_WORDS = 6
# Under "auto", frequent texts get the topics that they would get in a tree of this shape.
_USUAL_SHAPE = (8, 16, 64)
# The leaf of a frequent text takes only the documents that match it this well.
_COPY_MATCH = 0.7
# Cosines times this are the logits of a topic that has not been trained (Eq. 11).
_START_SCALE = 7.0
# The logit in Pi of a topic that is not the parent: its exponential is exactly 0.
_NO_EDGE = -1e4


def initial_network(
    corpus: Corpus,
    n_topics: Sequence[int] | None,
    graph_strength: float,
    seeds: Seeds,
    pretrained: np.ndarray | None,
    device: torch.device,
) -> tuple[Network, sp.csr_array]:
    """Return an untrained network whose leaves are clusters of documents, and the word graph."""
    processes, generator = corpus.processes, torch.Generator().manual_seed(corpus.seed)
    n_leaves = n_topics[-1] if n_topics else MOST_LEAVES
    n_together = redundancy(corpus.sample, corpus.word_support, processes, corpus.random(Stream.REDUNDANCY))
    weights = word_rarity(corpus.word_support, corpus.n_documents) / n_together
    space = learn_word_space(
        corpus.sample, weights, n_leaves, graph_strength, pretrained, processes, generator, device
    )

    # Frequent texts get topics of their own, and the other documents are clustered into the rest.
    n_copies = corpus.n_copies()
    own = OwnTopics.of(n_copies, corpus.n_filled, n_topics or _USUAL_SHAPE, len(seeds.groups))
    is_frequent = (corpus.copy_of >= 0) & (corpus.copy_of < own.n_topics[-1])
    drawn = corpus.sample_rows[
        corpus.draw(max(_CLUSTERED_DOCUMENTS, _CLUSTERED_PER_LEAF * n_leaves), Stream.CLUSTER)
    ]
    copies = corpus.rows[is_frequent[corpus.rows]]
    chosen = np.append(drawn[~is_frequent[drawn]], copies)
    rows, n_others = corpus.take(chosen), len(chosen) - len(copies)
    embeddings = mean = axes = reduced = None
    if corpus.embeddings is not None:
        embeddings = unit_embeddings(corpus.embeddings[chosen], device)
        mean, axes = principal_axes(embeddings, processes)
        reduced = reduce_embeddings(embeddings[:n_others], mean, axes)
    sizes = n_topics and (n_topics - own.n_topics).tolist()
    tree, _, seed_level = find_tree(rows[:n_others], space, sizes, seeds, reduced, processes, generator)

    def array(values: np.ndarray) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=device)

    leaves, n_found = np.append(tree.leaves, tree.n_leaves + corpus.copy_of[copies]), tree.n_leaves
    members = membership_matrix(leaves, n_found + own.n_topics[-1])
    vectors = document_vectors(weigh(rows, space.weights), space, processes)
    counts, sums = (
        array(processes.total(members.sum(axis=1))),
        processes.sum(array(members @ vectors.cpu().numpy())),
    )
    nearest = (sums[n_found:] @ normalize(sums[:n_found], dim=1).T).argmax(dim=1).cpu().numpy()
    tree = own.added_to(tree, nearest)
    topic_vectors = _topic_vectors(sums.cpu(), tree.parents, generator)
    pairs = [(word, topic) for topic, group in enumerate(seeds.groups) for word in group.tolist()]
    pins = torch.tensor(pairs, dtype=torch.int64).reshape(-1, 2).T
    tensors = Tensors(
        word_vectors=space.vectors,
        frequency=array(corpus.word_counts / corpus.word_counts.sum()),
        support=array(corpus.word_support),
        discounts=array(np.where(n_together > _PHRASE_WORDS, 1 - 1 / n_together, 0)),
        usage=(1 - ENCODING.evenness) * counts / counts.sum() + ENCODING.evenness / tree.n_leaves,
        topic_vectors=topic_vectors,
        log_scales=[level.new_full((len(level),), math.log(_START_SCALE)) for level in topic_vectors],
        pins=[pins if level >= seed_level else pins[:, :0] for level in range(len(topic_vectors))],
        edge_logits=[_NO_EDGE * (1 - one_hot(torch.as_tensor(above)).float()) for above in tree.parents],
        word_weights=array(space.weights),
        leaf_words=sums.new_zeros(corpus.n_words, tree.n_leaves),
        leaf_mass=sums.new_zeros(tree.n_leaves),
        least_match=array(_COPY_MATCH * (np.arange(tree.n_leaves) >= n_found)),
        embedding_mean=mean,
        embedding_axes=axes,
        leaf_embeddings=None if axes is None else axes.new_zeros(tree.n_leaves, axes.shape[1]),
        **new_encoder(tree.n_leaves, space.vectors.shape[1], generator),
    ).map(lambda tensor: tensor.to(device))
    add_documents(tensors, rows, embeddings, leaves, processes)
    return Network(tensors, ENCODING), space.graph


def _topic_vectors(sums: Tensor, all_parents: list[np.ndarray], generator: torch.Generator) -> list[Tensor]:
    """Return each level's unit vectors from the leaves' sums. A topic with no document points anywhere."""
    levels = [sums + 1e-3 * torch.randn(sums.shape, generator=generator, dtype=sums.dtype)]
    for parents in reversed(all_parents):
        levels.insert(0, one_hot(torch.as_tensor(parents)).T.to(sums.dtype) @ levels[0])
    return [normalize(level, dim=1) for level in levels]
