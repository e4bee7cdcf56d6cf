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

from hitopic._aphtm.corpus import Corpus, Stream
from hitopic._aphtm.course import Course
from hitopic._aphtm.embeddings import principal_axes, reduce_embeddings, unit_embeddings
from hitopic._aphtm.encoding import ENCODING
from hitopic._aphtm.filing import Block, add_documents
from hitopic._aphtm.network import Network, new_encoder
from hitopic._aphtm.tensors import Tensors
from hitopic._clustering.contrast import ContrastiveTraining
from hitopic._clustering.finder import MOST_LINKED, Seeds, find_tree
from hitopic._clustering.frequent import OwnTopics
from hitopic._clustering.kmeans import clusters_of
from hitopic._clustering.shape import largest_shape
from hitopic._clustering.vectors import DocumentSpace, learn_word_space
from hitopic._compute.sparse import Rows, membership_matrix
from hitopic._compute.weighting import weigh, word_rarity
from hitopic._wordspace.graph import strongest

# A corpus is clustered by its neighbours, on a sample if need be, unless it is this many times too large.
_MOST_TIMES_LINKED = 2
# A larger one is clustered on this many documents per leaf, within these bounds. The rest join afterwards.
_CLUSTERED_PER_LEAF, _CLUSTERED_BOUNDS = 200, (100_000, 400_000)
# The clustered documents keep their strongest words: about this many in all, and at least this many each.
_CLUSTERED_NONZEROS, _FEWEST_WORDS = 6_000_000, 24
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
    course: Course,
) -> tuple[Network, sp.csr_array]:
    """Return an untrained network whose leaves are clusters of all documents, and the word graph."""
    processes, generator = corpus.processes, torch.Generator().manual_seed(corpus.seed)
    n_leaves = (n_topics or largest_shape(corpus.n_documents))[-1]
    weights = word_rarity(corpus.word_support, corpus.n_documents)
    space = learn_word_space(
        corpus.sample, weights, n_leaves, graph_strength, pretrained, processes, generator, device
    )
    trained = _train_words(corpus, space.documents, course)

    # Frequent texts get topics of their own, and the other documents are clustered into the rest.
    course.report("tree", 0)
    own = OwnTopics.of(corpus.n_copies(), corpus.n_filled, n_topics or _USUAL_SHAPE, len(seeds.groups))
    is_frequent = ((corpus.copy_of >= 0) & (corpus.copy_of < own.n_topics[-1]))[corpus.rows]
    copies, drawn = (
        corpus.rows[is_frequent],
        corpus.draw(corpus.rows[~is_frequent], _n_clustered(corpus, n_leaves)),
    )
    rows, reduced, mean, axes = _read(corpus, drawn, weights, device)
    sizes = n_topics and (n_topics - own.n_topics).tolist()
    tree, seed_level = find_tree(
        rows, trained, sizes, seeds, reduced, processes, generator, corpus.n_documents
    )

    def array(values: np.ndarray) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=device)

    leaves, n_found = np.append(tree.leaves, tree.n_leaves + corpus.copy_of[copies]), tree.n_leaves
    counts = array(processes.total(np.bincount(leaves, minlength=n_found + own.n_topics[-1])))
    weighted = weigh(sp.vstack([rows, corpus.take(copies)], format="csr"), weights)
    sums = processes.sum(
        Rows(membership_matrix(leaves, len(counts)) @ weighted, device).times(trained.untrained)
    )
    sums -= counts[:, None] * sums.sum(dim=0) / counts.sum()
    tree = own.added_to(tree, clusters_of(sums[n_found:], normalize(sums[:n_found], dim=1)))
    topic_vectors = _topic_vectors(sums.cpu(), tree.parents, generator)
    pairs = [(word, topic) for topic, group in enumerate(seeds.groups) for word in group.tolist()]
    pins = torch.tensor(pairs, dtype=torch.int64).reshape(-1, 2).T
    tensors = Tensors(
        word_vectors=space.vectors,
        frequency=array(corpus.word_counts / corpus.word_counts.sum()),
        support=array(corpus.word_support),
        discounts=sums.new_zeros(corpus.n_words),
        usage=(1 - ENCODING.evenness) * counts / counts.sum() + ENCODING.evenness / tree.n_leaves,
        topic_vectors=topic_vectors,
        log_scales=[level.new_full((len(level),), math.log(_START_SCALE)) for level in topic_vectors],
        pins=[pins if level >= seed_level else pins[:, :0] for level in range(len(topic_vectors))],
        edge_logits=[_NO_EDGE * (1 - one_hot(torch.as_tensor(above)).float()) for above in tree.parents],
        word_weights=array(weights),
        document_words=trained.words,
        leaf_vectors=sums.new_zeros(tree.n_leaves, trained.words.shape[1]),
        leaf_words=sums.new_zeros(corpus.n_words, tree.n_leaves),
        leaf_mass=sums.new_zeros(tree.n_leaves),
        least_match=array(_COPY_MATCH * (np.arange(tree.n_leaves) >= n_found)),
        embedding_mean=mean,
        embedding_axes=axes,
        leaf_embeddings=None if axes is None else axes.new_zeros(tree.n_leaves, axes.shape[1]),
        **new_encoder(tree.n_leaves, space.vectors.shape[1], generator),
    ).map(lambda tensor: tensor.to(device))
    clustered = np.append(drawn, copies)
    add_documents(tensors, _with_leaves(corpus.blocks(clustered, device), leaves), weights, processes)
    network = Network(tensors, ENCODING)
    if sum(processes.gather(len(clustered))) < corpus.n_documents:
        others = np.setdiff1d(corpus.rows, clustered, assume_unique=True)
        network.join_clusters(corpus.blocks(others, device), corpus.n_documents, processes)
    return network, space.graph


def _train_words(corpus: Corpus, space: DocumentSpace, course: Course) -> DocumentSpace:
    """Train the word vectors by contrast on all rows, or go on from where a checkpoint left off."""
    training = ContrastiveTraining(space.words, corpus.rows, corpus.processes, [corpus.seed, Stream.CONTRAST])
    if saved := course.saved.get("contrast"):
        training.words, training.squares = (
            torch.tensor(part, device=space.words.device) for part in saved[:2]
        )
        training.n_done = saved[2]

    def snapshot() -> dict[str, Any]:
        return {"contrast": [training.words.cpu().numpy(), training.squares.cpu().numpy(), training.n_done]}

    words = training.run(
        lambda rows: weigh(corpus.take(rows), space.weights),
        lambda: course.report("words", training.n_done / training.n_chunks, snapshot),
    )
    return space._replace(words=words)


def _n_clustered(corpus: Corpus, n_leaves: int) -> int:
    if corpus.n_documents <= _MOST_TIMES_LINKED * MOST_LINKED and n_leaves * 50 <= MOST_LINKED:
        # Each process rounds its share up.
        return MOST_LINKED - corpus.processes.size + 1
    return int(np.clip(_CLUSTERED_PER_LEAF * n_leaves, *_CLUSTERED_BOUNDS))


def _read(
    corpus: Corpus, rows: np.ndarray, weights: np.ndarray, device: torch.device
) -> tuple[sp.csr_array, Tensor | None, Tensor | None, Tensor | None]:
    """Return the rows' strongest words; and any reduced embeddings, with their mean and principal axes."""
    n_words = max(_FEWEST_WORDS, _CLUSTERED_NONZEROS // max(len(rows), 1))
    counts = [corpus.take(rows[:0])]
    for block in corpus.blocks(rows, device):
        counts.append(
            strongest(block.counts, n_words, np.sqrt(block.counts.data) * weights[block.counts.indices])
        )
    if corpus.embeddings is None:
        return sp.vstack(counts, format="csr"), None, None, None
    spaced = rows[:: len(rows) // MOST_LINKED + 1]
    mean, axes = principal_axes(unit_embeddings(corpus.embeddings[spaced], device), corpus.processes)
    parts = np.array_split(rows, len(rows) // MOST_LINKED + 1)
    reduced = [reduce_embeddings(unit_embeddings(corpus.embeddings[at], device), mean, axes) for at in parts]
    return sp.vstack(counts, format="csr"), torch.cat(reduced), mean, axes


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
