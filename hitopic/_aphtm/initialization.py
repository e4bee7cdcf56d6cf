"""APHTM's starting point: word vectors and a graph from the corpus, and a tree of clusters."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn.functional import normalize, one_hot

from hitopic._aphtm.corpus import Corpus
from hitopic._aphtm.losses import guide
from hitopic._aphtm.network import ENCODING, Network, new_encoder
from hitopic._aphtm.tensors import Tensors
from hitopic._compute.sparse import Rows, proportions
from hitopic._hierarchy import assign_parents
from hitopic._wordspace.anchors import START_SCALE, cluster_words
from hitopic._wordspace.clustering import spherical_kmeans
from hitopic._wordspace.decoder import Decoder
from hitopic._wordspace.graph import link_words
from hitopic._wordspace.vectors import centred, choose_dimensions, embed_words
from hitopic.cooccurrence import normalized_adjacency

# The graph counts about this many word pairs, from each document's strongest words.
_GRAPH_PAIRS, _FEWEST_GRAPH_WORDS, _MOST_GRAPH_WORDS = 8_000_000, 12, 48
# At the start a child sends this share of its weight to topics other than its parent.
_LEAK = 0.03
# Leaves are grouped by how they go together in about this many documents.
_GROUPING_DOCUMENTS = 12_000
# A document counts in that grouping by its distinct words, up to this many.
_FULL_DOCUMENT = 50
# The grouping is a small problem, so it can afford restarts.
_GROUPING_STARTS = 8
# Added to every cosine with a seeded parent, which is narrower than its rivals and would lose its kin.
_SEED_REACH = 0.2


class Seeds(NamedTuple):
    """The word columns of each seeded topic, the level of those topics, and their names."""

    groups: Sequence[np.ndarray]
    level: int
    names: Sequence[str] = ()


class Start(NamedTuple):
    network: Network
    graph: sp.csr_array


class _Tree(NamedTuple):
    """The fields of `Tensors` that hold the topics."""

    usage: Tensor
    topic_vectors: list[Tensor]
    log_scales: list[Tensor]
    pins: list[Tensor]
    edge_logits: list[Tensor]

    @classmethod
    def of(cls, vectors: list[Tensor], usage: Tensor, edge_logits: list[Tensor], seeds: Seeds) -> _Tree:
        pairs = [(word, topic) for topic, group in enumerate(seeds.groups) for word in group.tolist()]
        pins = torch.tensor(pairs, dtype=torch.int64).reshape(-1, 2).T
        return cls(
            usage,
            vectors,
            [level.new_full((len(level),), math.log(START_SCALE)) for level in vectors],
            [pins if level >= seeds.level else pins[:, :0] for level in range(len(vectors))],
            edge_logits,
        )


def start(
    corpus: Corpus,
    n_topics: Sequence[int],
    graph_strength: float,
    seeds: Seeds,
    pretrained: np.ndarray | None,
    device: torch.device,
) -> Start:
    """Return an untrained network whose topics are already clusters of words. Seeded topics come first."""
    team, generator = corpus.team, torch.Generator().manual_seed(corpus.seed)
    frequency = torch.tensor(
        corpus.word_counts / corpus.word_counts.sum(), dtype=torch.float32, device=device
    )
    n_sampled = sum(team.gather(corpus.sample.shape[0]))
    max_words = int(np.clip(math.sqrt(_GRAPH_PAIRS / n_sampled), _FEWEST_GRAPH_WORDS, _MOST_GRAPH_WORDS))
    graph = normalized_adjacency(link_words(corpus.sample, team, max_words=max_words))

    width = choose_dimensions(n_topics[-1], int(np.count_nonzero(corpus.word_counts)))
    words, explained = embed_words(corpus.sample, team, width, generator, device)
    if pretrained is not None:
        words = _blend(words, torch.tensor(pretrained, dtype=torch.float32, device=device), frequency > 0)
    words = team.first(normalize(guide(words, Rows(graph, device), graph_strength), dim=1))

    themes = [words[torch.as_tensor(group, device=device)].mean(dim=0) for group in seeds.groups]
    fixed = normalize(torch.stack(themes), dim=1) if themes else None
    leaves = team.first(cluster_words(words, explained, frequency, n_topics[-1], generator, fixed))
    usage = _usage(words, leaves, frequency)
    support = torch.tensor(corpus.word_support, dtype=torch.float32, device=device)

    def network(tree: _Tree, encoder: dict[str, Any]) -> Network:
        tensors = Tensors(
            word_vectors=words, frequency=frequency, support=support, **tree._asdict(), **encoder
        )
        return Network(tensors.map(lambda tensor: tensor.to(device)), ENCODING)

    # Grouping the leaves reads only their EM estimate, so the flat network's encoder is a stand-in.
    flat_tree = _Tree.of([leaves], usage, [], Seeds(seeds.groups, level=0))
    flat = network(flat_tree, new_encoder(n_topics[-1], words.shape[1], torch.Generator()))
    profiles, variance = _leaf_profiles(flat, corpus, min(1.0, _GROUPING_DOCUMENTS / n_sampled))
    parents = team.gather(_group(profiles, variance + 1e-12, n_topics, seeds, generator))[0]
    encoder = new_encoder(n_topics[-1], words.shape[1], generator)
    return Start(network(_tree(leaves, usage, parents, seeds), encoder), graph)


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


def _usage(words: Tensor, leaves: Tensor, frequency: Tensor) -> Tensor:
    """Return the mixture of leaves that matches the corpus frequencies, half way to uniform."""
    lift = Decoder(words, START_SCALE * leaves, frequency).lift()
    uniform = usage = torch.full_like(lift[0], 1 / len(leaves))
    for _ in range(5):
        usage = usage * ((frequency / (lift @ usage)) @ lift)
    return (usage + uniform) / 2


def _leaf_profiles(flat: Network, corpus: Corpus, share: float) -> tuple[Tensor, Tensor]:
    """Describe each leaf by its correlations, over documents, with all leaves; and give its variance.

    A leaf of filler words varies little, so weighting by variance spends the parents on real themes.
    """
    leaves, n_leaves = flat.decoder(0), len(flat.tensors.usage)
    moments = leaves.words.new_zeros((n_leaves + 1, n_leaves + 1), dtype=torch.float64)
    n_rows = corpus.sample.shape[0]
    chosen = np.sort(corpus.random(1).choice(n_rows, math.ceil(share * n_rows), replace=False))
    for rows in np.array_split(chosen, len(chosen) // 2048 + 1):
        documents = Rows(proportions(corpus.sample[rows]), flat.device)
        roots = flat.estimate(documents, leaves)[0].sqrt()
        length = documents.offsets.diff().clamp_max(_FULL_DOCUMENT)[:, None].double()
        padded = torch.cat([roots, torch.ones_like(roots[:, :1])], dim=1).double() * length.sqrt()
        moments += padded.T @ padded
    moments = corpus.team.sum(moments).cpu()
    covariance = moments[:-1, :-1] - moments[:-1, -1:] * moments[-1:, :-1] / moments[-1, -1]
    spread = covariance.diagonal().clamp_min(1e-12).sqrt()
    correlation, variance = covariance / spread / spread[:, None], spread**2 / moments[-1, -1]
    return normalize(correlation, dim=1).float(), variance.float()


def _group(
    profiles: Tensor, mass: Tensor, n_topics: Sequence[int], seeds: Seeds, generator: torch.Generator
) -> list[np.ndarray]:
    """Cluster each level into the one above. Up to the seeds' level, seeded topic k is the parent of k."""
    all_parents: list[np.ndarray] = []
    themes = profiles[: len(seeds.groups)]
    for level in reversed(range(len(n_topics) - 1)):
        fixed = themes if level >= seeds.level else themes[:0]
        centres = spherical_kmeans(
            profiles, mass, n_topics[level], generator, fixed=fixed, n_starts=_GROUPING_STARTS
        )
        affinity = (profiles @ centres.T).numpy()
        affinity[:, : len(fixed)] += _SEED_REACH
        parents = assign_parents(affinity, kept=range(len(fixed)))
        members = one_hot(torch.as_tensor(parents), n_topics[level]).T * mass
        profiles, mass = normalize(members @ profiles, dim=1), members.sum(dim=1)
        all_parents.insert(0, parents)
    return all_parents


def _tree(leaves: Tensor, usage: Tensor, all_parents: list[np.ndarray], seeds: Seeds) -> _Tree:
    """Return the tensors of every level, with seeded topics first and the rest by family and size."""
    sums, masses = [leaves.cpu() * usage.cpu()[:, None]], [usage.cpu()]
    members = [one_hot(torch.as_tensor(parents)).float() for parents in all_parents]
    for member in reversed(members):
        sums.insert(0, member.T @ sums[0])
        masses.insert(0, member.T @ masses[0])
    topic_vectors, edge_logits = [], []
    order = torch.zeros(0, dtype=torch.int64)
    for level, (vectors, mass) in enumerate(zip(sums, masses, strict=True)):
        pinned = seeds.groups if level >= seeds.level else ()
        family = np.argsort(order.numpy())[all_parents[level - 1]] if level else np.zeros(len(mass))
        seeded_first = np.minimum(np.arange(len(mass)), len(pinned))
        above, order = order, torch.as_tensor(np.lexsort((-mass.numpy(), family, seeded_first)))
        topic_vectors.append(normalize(vectors[order], dim=1))
        if level:
            member = members[level - 1][order][:, above]
            edge_logits.append((member + _LEAK / member.shape[1]).log())
    return _Tree.of(topic_vectors, masses[-1][order], edge_logits, seeds)
