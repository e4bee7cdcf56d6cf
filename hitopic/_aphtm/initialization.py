"""APHTM's starting point: word vectors and a graph from the corpus, and a tree of document clusters."""

from __future__ import annotations

import math
import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn.functional import normalize, one_hot

from hitopic._aphtm.clusters.neighbours import find_neighbourhood
from hitopic._aphtm.clusters.shape import MOST_LEAVES, choose_shape, has_themes
from hitopic._aphtm.clusters.tree import ClusterTree, SeedShares, by_family, cluster_tree
from hitopic._aphtm.corpus import Corpus, Stream
from hitopic._aphtm.embeddings import principal_axes, reduce_embeddings, unit_embeddings
from hitopic._aphtm.filing import add_documents
from hitopic._aphtm.losses import guide
from hitopic._aphtm.network import ENCODING, Network, new_encoder
from hitopic._aphtm.screening import redundancy, weigh, word_rarity
from hitopic._aphtm.tensors import Tensors
from hitopic._compute.distributed import Team
from hitopic._compute.grouping import membership
from hitopic._compute.sparse import Rows, proportions
from hitopic._wordspace.graph import link_words
from hitopic._wordspace.vectors import centred, choose_dimensions, embed_words
from hitopic.cooccurrence import normalized_adjacency

# The graph counts about this many word pairs, from each document's strongest words.
_GRAPH_PAIRS, _FEWEST_GRAPH_WORDS, _MOST_GRAPH_WORDS = 8_000_000, 12, 48
# Finding neighbours is quadratic, so at most this many documents are clustered, or this many per leaf.
_CLUSTERED_DOCUMENTS, _CLUSTERED_PER_LEAF = 20_000, 20
# A word counts in a document's vector by this power of how much of it the word vectors explain.
_EXPLAINED_POWER = 0.25
# Beside a unit embedding, the vector of a document's words has this length.
_WORDS_BESIDE_EMBEDDING = 0.75
# Up to this many words that always come together are a name or a phrase, and more are boilerplate.
_PHRASE_WORDS = 6
# Cosines times this are the logits of a topic that has not been trained (Eq. 11).
_START_SCALE = 7.0
# The logit in Pi of a topic that is not the parent: its exponential is exactly 0.
_NO_EDGE = -1e4


class Seeds(NamedTuple):
    """The word columns of each seeded topic, the level of those topics, and their names."""

    groups: Sequence[np.ndarray]
    level: int
    names: Sequence[str] = ()


class Start(NamedTuple):
    network: Network
    graph: sp.csr_array


class _WordSpace(NamedTuple):
    """Unit word vectors, how much of each word they explain, its weight and discount, and the graph."""

    vectors: Tensor
    explained: Tensor
    weights: np.ndarray
    discounts: np.ndarray
    graph: sp.csr_array


def start(
    corpus: Corpus,
    n_topics: Sequence[int] | None,
    graph_strength: float,
    seeds: Seeds,
    pretrained: np.ndarray | None,
    device: torch.device,
) -> Start:
    """Return an untrained network whose leaves are clusters of documents. Seeded topics come first."""
    team, generator = corpus.team, torch.Generator().manual_seed(corpus.seed)
    n_leaves = n_topics[-1] if n_topics else MOST_LEAVES
    space = _word_space(corpus, n_leaves, graph_strength, pretrained, generator, device)
    chosen = corpus.draw(max(_CLUSTERED_DOCUMENTS, _CLUSTERED_PER_LEAF * n_leaves), Stream.CLUSTER)
    rows = corpus.sample[chosen]
    weighted = weigh(rows, space.weights)
    vectors = from_words = _document_vectors(weighted, space, graph_strength, team)
    embeddings = mean = axes = None
    if corpus.embeddings is not None:
        embeddings = unit_embeddings(corpus.embeddings[corpus.sample_rows[chosen]], device)
        mean, axes = principal_axes(embeddings, team)
        both = [reduce_embeddings(embeddings, mean, axes), _WORDS_BESIDE_EMBEDDING * from_words]
        vectors = normalize(torch.cat(both, dim=1), dim=1)

    if n_topics is None and not has_themes(rows, team, corpus.random(Stream.THEMES)):
        warnings.warn(
            'n_topics="auto" found no words that go together more than by chance, so the tree has no real '
            "topics. Check the texts and the vectorizer, or add documents.",
            stacklevel=4,
        )
        n_topics = (max(1, len(seeds.groups)),)
        seeds = seeds._replace(level=0)
    tree, seeds = _cluster(corpus, rows, weighted, vectors, n_topics, seeds, generator)

    def array(values: np.ndarray) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=device)

    members = membership(tree.leaves, tree.n_leaves)
    sizes = array(team.total(members.sum(axis=1)))
    sums = team.sum(array(members @ from_words.cpu().numpy()))
    topic_vectors = _topic_vectors(sums.cpu(), tree.parents, generator)
    pairs = [(word, topic) for topic, group in enumerate(seeds.groups) for word in group.tolist()]
    pins = torch.tensor(pairs, dtype=torch.int64).reshape(-1, 2).T
    tensors = Tensors(
        word_vectors=space.vectors,
        frequency=array(corpus.word_counts / corpus.word_counts.sum()),
        support=array(corpus.word_support),
        discounts=array(space.discounts),
        usage=(1 - ENCODING.evenness) * sizes / sizes.sum() + ENCODING.evenness / tree.n_leaves,
        topic_vectors=topic_vectors,
        log_scales=[level.new_full((len(level),), math.log(_START_SCALE)) for level in topic_vectors],
        pins=[pins if level >= seeds.level else pins[:, :0] for level in range(len(topic_vectors))],
        edge_logits=[_NO_EDGE * (1 - one_hot(torch.as_tensor(above)).float()) for above in tree.parents],
        word_weights=array(space.weights),
        leaf_words=sums.new_zeros(corpus.n_words, tree.n_leaves),
        leaf_mass=sums.new_zeros(tree.n_leaves),
        embedding_mean=mean,
        embedding_axes=axes,
        leaf_embeddings=None if axes is None else axes.new_zeros(tree.n_leaves, axes.shape[1]),
        mixture_weight=None,
        mixture_bias=None,
        **new_encoder(tree.n_leaves, space.vectors.shape[1], generator),
    ).map(lambda tensor: tensor.to(device))
    add_documents(tensors, rows, embeddings, tree.leaves, team)
    return Start(Network(tensors, ENCODING), space.graph)


def _word_space(
    corpus: Corpus,
    n_leaves: int,
    graph_strength: float,
    pretrained: np.ndarray | None,
    generator: torch.Generator,
    device: torch.device,
) -> _WordSpace:
    team, sample = corpus.team, corpus.sample
    n_sampled = sum(team.gather(sample.shape[0]))
    max_words = int(np.clip(math.sqrt(_GRAPH_PAIRS / n_sampled), _FEWEST_GRAPH_WORDS, _MOST_GRAPH_WORDS))
    graph = normalized_adjacency(link_words(sample, team, max_words=max_words))

    company = redundancy(sample, corpus.word_support, team, corpus.random(Stream.REDUNDANCY))
    width = choose_dimensions(n_leaves, int(np.count_nonzero(corpus.word_counts)))
    vectors, explained = embed_words(sample, team, width, generator, device)
    if pretrained is not None:
        used = torch.as_tensor(corpus.word_counts > 0, device=device)
        vectors = _blend(vectors, torch.tensor(pretrained, dtype=torch.float32, device=device), used)
    vectors = team.first(normalize(guide(vectors, Rows(graph, device), graph_strength), dim=1))
    weights = word_rarity(corpus.word_support, corpus.n_documents) / company
    return _WordSpace(
        vectors, explained, weights, np.where(company > _PHRASE_WORDS, 1 - 1 / company, 0), graph
    )


def _blend(own: Tensor, pretrained: Tensor, used: Tensor) -> Tensor:
    """Join corpus and pretrained vectors. A word without the latter gets its corpus vector's prediction."""
    known = pretrained.any(dim=1) & used
    given = centred(pretrained, known)
    ridge = own[known].T @ own[known] + torch.eye(own.shape[1], dtype=own.dtype, device=own.device)
    predicted = own @ torch.linalg.solve(ridge, own.T @ given)
    both = torch.cat([own, torch.where(known[:, None], given, predicted)], dim=1)
    # Half as many dimensions again leave room for what the corpus does not know.
    axes = torch.linalg.eigh(both.T @ both).eigenvectors[:, -(3 * own.shape[1] // 2) :]
    return normalize(both @ axes, dim=1)


def _document_vectors(weighted: sp.csr_array, space: _WordSpace, graph_strength: float, team: Team) -> Tensor:
    """Return the weighted sums of word vectors as unit rows, without what all documents share."""
    # A second pull along the graph (Eq. 14) helps short texts, whose few words must stand for their kin.
    words = normalize(guide(space.vectors, Rows(space.graph, space.vectors.device), graph_strength), dim=1)
    words *= space.explained[:, None] ** _EXPLAINED_POWER
    vectors = normalize(Rows(weighted, words.device).times(words), dim=1)
    mean = team.sum(vectors.sum(dim=0)) / sum(team.gather(len(vectors)))
    return normalize(vectors - mean, dim=1, eps=1e-4)


def _cluster(
    corpus: Corpus,
    rows: sp.csr_array,
    weighted: sp.csr_array,
    vectors: Tensor,
    n_topics: Sequence[int] | None,
    seeds: Seeds,
    generator: torch.Generator,
) -> tuple[ClusterTree, Seeds]:
    """Return the tree with the leaves of this process's rows, and the seeds with their level in it."""
    team, random = corpus.team, corpus.random(Stream.GROUP)
    documents = find_neighbourhood(vectors, weighted, team, has_embeddings=corpus.embeddings is not None)
    in_group = np.zeros((corpus.n_words, len(seeds.groups)))
    for topic, group in enumerate(seeds.groups):
        in_group[group, topic] = 1
    shares = team.gather(proportions(rows) @ in_group)
    first = sum(len(part) for part in shares[: team.rank])
    own = slice(first, first + rows.shape[0])

    def is_mixed(inside: np.ndarray) -> bool:
        return has_themes(rows[inside[own]], team, random)

    leaves = None
    if n_topics is None:
        n_topics, leaves = choose_shape(documents, is_mixed, team, generator, random)
        n_topics, seeds = _make_room(n_topics, seeds)
    tree = cluster_tree(
        documents, n_topics, SeedShares(np.vstack(shares), seeds.level), generator, random, leaves
    )
    # Unlike processors can round differently, so all take the tree of the first, and its random state.
    tree, seeds, state = team.gather(
        (by_family(tree, len(seeds.groups), seeds.level), seeds, generator.get_state())
    )[0]
    generator.set_state(state)
    return tree._replace(leaves=tree.leaves[own]), seeds


def _make_room(n_topics: Sequence[int], seeds: Seeds) -> tuple[list[int], Seeds]:
    """Fit the seeds into a shape that the data chose: their level exists, and has one topic to spare."""
    level = int(np.clip(seeds.level, -len(n_topics), len(n_topics) - 1)) % len(n_topics)
    sizes = list(n_topics)
    if seeds.groups:
        for below in range(level, len(sizes)):
            sizes[below] = max(sizes[below], len(seeds.groups) + 1 + below - level)
    return sizes, seeds._replace(level=level)


def _topic_vectors(sums: Tensor, all_parents: list[np.ndarray], generator: torch.Generator) -> list[Tensor]:
    """Return each level's unit vectors from the leaves' sums. A topic with no document points anywhere."""
    levels = [sums + 1e-3 * torch.randn(sums.shape, generator=generator, dtype=sums.dtype)]
    for parents in reversed(all_parents):
        levels.insert(0, one_hot(torch.as_tensor(parents)).T.to(sums.dtype) @ levels[0])
    return [normalize(level, dim=1) for level in levels]
