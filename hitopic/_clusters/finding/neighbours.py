"""The graph that links each document to its nearest neighbours."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn.functional import normalize

from hitopic._clusters.finding.kmeans import move_centres
from hitopic._clusters.words.graph import strongest
from hitopic._compute.sparse import Rows

# A document picks its neighbours among this many documents with the nearest vectors.
_CANDIDATES = 28
# It picks one neighbour per this many documents of the corpus, within these bounds. More neighbours would
# blur the small themes of a small corpus.
_DOCUMENTS_PER_NEIGHBOUR, _FEWEST_NEIGHBOURS, _MOST_NEIGHBOURS = 500, 10, 15
# A document and a candidate are also compared by their words, using this many with the highest weights.
_COMPARED_WORDS = 32
# A candidate's similarity is lowered by this fraction of its mean similarity. Otherwise all documents would
# pick the few that are near to everything.
_HUB_PENALTY = 0.5
# Each step replaces a vector by its neighbours' mean, so that the documents of a theme move together.
_SMOOTHING_STEPS = 6
# The documents are divided into cells of about this many, and each cell is compared with this many documents
# around it. That finds 98% of the ten nearest neighbours, and the trees are as good as with all of them.
_CELL_SIZE, _AROUND_CELL = 64, 1024
# Every document is linked to itself this weakly, so that one with no neighbour keeps its vector.
_SELF_LINK = 1e-3


class Neighbourhood(NamedTuple):
    """The documents of all processes, in order of rank: unit vectors and, in a small corpus, their links."""

    points: Tensor
    links: sp.csr_array | None

    @classmethod
    def of(cls, points: Tensor, links: sp.csr_array | None) -> Neighbourhood:
        """Smooth the vectors along any links."""
        if links is not None:
            matrix = Rows(links, points.device)
            for _ in range(_SMOOTHING_STEPS):
                points = normalize(matrix.times(points), dim=1)
        return cls(points, links)

    def subset(self, inside: np.ndarray) -> Neighbourhood:
        """Return the documents of a mask."""
        rows = np.flatnonzero(inside)
        points = self.points[torch.as_tensor(rows, device=self.points.device)]
        return Neighbourhood(points, None if self.links is None else self.links[rows][:, rows])

    def sample(self, n_documents: int) -> Tensor:
        """Return at most so many evenly spaced vectors; or all, if the documents have links."""
        step = 1 if self.links is not None else math.ceil(len(self.points) / n_documents)
        return self.points[::step].contiguous()


def link_documents(vectors: Tensor, words: sp.csr_array | None) -> sp.csr_array:
    """Return a symmetric graph. A link weighs 1 for a document's best neighbour, and less for the others."""
    n_documents = len(vectors)
    loops = sp.csr_array(sp.diags_array(np.full(n_documents, _SELF_LINK)))
    if n_documents < 2:
        return loops
    similarity, candidates = nearest(vectors, min(_CANDIDATES, n_documents - 1))
    if words is not None:
        words = strongest(words, _COMPARED_WORDS).astype(np.float32)
        similarity += np.column_stack([(words * words[others]).sum(axis=1) for others in candidates.T])
    crowding = similarity.mean(axis=1)
    similarity -= _HUB_PENALTY * (crowding[candidates] - crowding[:, None])

    n_neighbours = np.clip(n_documents // _DOCUMENTS_PER_NEIGHBOUR, _FEWEST_NEIGHBOURS, _MOST_NEIGHBOURS)
    best = np.argsort(-similarity, axis=1, kind="stable")[:, :n_neighbours]
    similarity = np.take_along_axis(similarity, best, axis=1).clip(0)
    weights = (similarity / similarity[:, :1].clip(1e-6)) ** 2
    ends = np.repeat(np.arange(n_documents), best.shape[1]), np.take_along_axis(candidates, best, 1).ravel()
    picked = sp.csr_array((weights.ravel(), ends), shape=loops.shape)
    return sp.csr_array(picked.maximum(picked.T) + loops)


def nearest(vectors: Tensor, n: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each unit vector's `n` highest cosines with the others around its cell, and which those are."""
    closeness = move_centres(vectors, vectors[::_CELL_SIZE], 2) @ vectors.T
    best, cells = closeness.max(dim=0)
    # Around a cell are those that lose least by moving to it, which includes all of its own outliers.
    around = closeness.sub_(best).topk(min(_AROUND_CELL, len(vectors)), sorted=False).indices
    members = cells.argsort().split(cells.bincount(minlength=len(around)).tolist())
    cosines, others = vectors.new_empty(len(vectors), n + 1), cells.new_empty(len(vectors), n + 1)
    for rows, columns in zip(members, around, strict=True):
        cosines[rows], places = (vectors[rows] @ vectors.index_select(0, columns).T).topk(n + 1)
        others[rows] = columns.take(places)
    # Each vector drops itself or, if it has so many copies that it did not find itself, the last one.
    kept = others.cpu().numpy() != np.arange(len(vectors))[:, None]
    kept[kept.all(axis=1), -1] = False
    return cosines.cpu().numpy()[kept].reshape(-1, n), others.cpu().numpy()[kept].reshape(-1, n)
