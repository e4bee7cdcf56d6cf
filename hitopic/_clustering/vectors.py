"""Word vectors and a word graph from the corpus, and the vectors of documents."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn.functional import normalize

from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.sparse import Rows
from hitopic._wordspace.graph import guide, link_words
from hitopic._wordspace.vectors import centred, choose_dimensions, embed_words
from hitopic.cooccurrence import normalized_adjacency

# The graph counts about this many word pairs, from each document's strongest words.
_GRAPH_PAIRS, _FEWEST_GRAPH_WORDS, _MOST_GRAPH_WORDS = 8_000_000, 12, 48
# A word counts in a document's vector by this power of how much of it the word vectors explain.
_EXPLAINED_POWER = 0.25


class WordSpace(NamedTuple):
    """What the finder knows of the words."""

    # Unit vectors, and how much of each word's column of counts they explain.
    vectors: Tensor
    explained: Tensor
    # How much each word counts in a document.
    weights: np.ndarray
    # The normalised adjacency matrix (Eq. 13), and how far it pulls a word toward its neighbours.
    graph: sp.csr_array
    graph_strength: float


def learn_word_space(
    sample: sp.csr_array,
    weights: np.ndarray,
    n_leaves: int,
    graph_strength: float,
    pretrained: np.ndarray | None,
    processes: ProcessGroup,
    generator: torch.Generator,
    device: torch.device,
) -> WordSpace:
    """Learn from the rows of all processes. A word that the corpus lacks has the weight 0."""
    n_sampled = sum(processes.gather(sample.shape[0]))
    max_words = int(np.clip(math.sqrt(_GRAPH_PAIRS / n_sampled), _FEWEST_GRAPH_WORDS, _MOST_GRAPH_WORDS))
    graph = normalized_adjacency(link_words(sample, processes, max_words=max_words))
    width = choose_dimensions(n_leaves, int(np.count_nonzero(weights)))
    vectors, explained = embed_words(sample, processes, width, generator, device)
    if pretrained is not None:
        used = torch.as_tensor(weights > 0, device=device)
        vectors = _blend(vectors, torch.tensor(pretrained, dtype=torch.float32, device=device), used)
    vectors = processes.first(normalize(guide(vectors, Rows(graph, device), graph_strength), dim=1))
    return WordSpace(vectors, explained, weights, graph, graph_strength)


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


def document_vectors(weighted: sp.csr_array, space: WordSpace, processes: ProcessGroup) -> Tensor:
    """Return the weighted sums of word vectors as unit rows, without what all documents share."""
    # A second pull along the graph (Eq. 14) helps short texts, whose few words must stand for their kin.
    words = normalize(
        guide(space.vectors, Rows(space.graph, space.vectors.device), space.graph_strength), dim=1
    )
    words *= space.explained[:, None] ** _EXPLAINED_POWER
    vectors = normalize(Rows(weighted, words.device).times(words), dim=1)
    mean = processes.sum(vectors.sum(dim=0)) / sum(processes.gather(len(vectors)))
    return normalize(vectors - mean, dim=1, eps=1e-4)
