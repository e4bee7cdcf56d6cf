"""Word vectors and a word graph from the corpus, and the vectors of documents."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn.functional import normalize

from hitopic._clusters.words.graph import adjacency, guide, link_words
from hitopic._clusters.words.svd import centred, choose_dimensions, embed_words
from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.sparse import Rows

# The graph counts about this many word pairs, from each document's strongest words.
_GRAPH_PAIRS, _FEWEST_GRAPH_WORDS, _MOST_GRAPH_WORDS = 8_000_000, 12, 48
# How far a word's vector is pulled toward its neighbours in the graph, unless a model has its own setting.
GRAPH_STRENGTH = 0.4
# A word's vector is scaled by this power of how much of that word's use the SVD explains.
_EXPLAINED_POWER = 0.25
# The vector of a document's words is scaled to this length when it is appended to a unit embedding.
_WORDS_BESIDE_EMBEDDING = 0.75


class DocumentSpace(NamedTuple):
    """What gives a document its vector: the words' trained and untrained vectors, and their weights."""

    words: Tensor
    untrained: Tensor
    weights: np.ndarray

    def vectors(self, weighted: sp.csr_array, embeddings: Tensor | None, untrained_share: float) -> Tensor:
        """Return unit vectors for rows that `weigh` has weighted, joined to any unit `embeddings`.

        Training pushes all themes apart, related or not, and forgets which words a theme is written in.
        So a share of each vector is untrained.
        """
        trained, untrained = (document_vectors(weighted, words) for words in (self.words, self.untrained))
        return beside_embeddings(normalize(trained.lerp(untrained, untrained_share), dim=1), embeddings)


def beside_embeddings(vectors: Tensor, embeddings: Tensor | None) -> Tensor:
    """Join unit vectors to any unit embeddings."""
    if embeddings is None:
        return vectors
    return normalize(torch.cat([embeddings, _WORDS_BESIDE_EMBEDDING * vectors], dim=1), dim=1)


def document_vectors(weighted: sp.csr_array, words: Tensor) -> Tensor:
    """Return the weighted sums of word vectors, as unit rows."""
    return normalize(Rows(weighted, words.device).times(words), dim=1)


class WordSpace(NamedTuple):
    """Unit word vectors, the normalised adjacency matrix (Eq. 13), and the untrained document space."""

    vectors: Tensor
    graph: sp.csr_array
    documents: DocumentSpace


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
    graph = adjacency(link_words(sample, processes, max_words=max_words))
    width = choose_dimensions(n_leaves, int(np.count_nonzero(weights)))
    vectors, explained = embed_words(sample, processes, width, generator, device)
    if pretrained is not None:
        used = torch.as_tensor(weights > 0, device=device)
        vectors = blend(vectors, torch.tensor(pretrained, dtype=torch.float32, device=device), used)
    links = Rows(graph, device)
    vectors = processes.first(normalize(guide(vectors, links, graph_strength), dim=1))
    # A second pull along the graph (Eq. 14) helps short texts, whose few words must also represent related
    # words.
    words = normalize(guide(vectors, links, graph_strength), dim=1) * explained[:, None] ** _EXPLAINED_POWER
    return WordSpace(vectors, graph, DocumentSpace(words, words, weights))


def blend(own: Tensor, pretrained: Tensor, used: Tensor) -> Tensor:
    """Combine corpus and pretrained vectors. A missing pretrained vector is predicted from the corpus's."""
    known = pretrained.any(dim=1) & used
    given = centred(pretrained, known)
    ridge = own[known].T @ own[known] + torch.eye(own.shape[1], dtype=own.dtype, device=own.device)
    predicted = own @ torch.linalg.solve(ridge, own.T @ given)
    both = torch.cat([own, torch.where(known[:, None], given, predicted)], dim=1)
    # The result has 50% more dimensions, for the information that only the pretrained vectors have.
    axes = torch.linalg.eigh(both.T @ both).eigenvectors[:, -(3 * own.shape[1] // 2) :]
    return normalize(both @ axes, dim=1)
