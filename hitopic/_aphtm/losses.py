"""The terms of APHTM's objective, with one function per equation."""

from __future__ import annotations

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity, normalize

from hitopic._compute.sparse import Rows, symmetric_times

# The paper's beta: the weight of the negative sample in Eq. 20.
_NEGATIVE_WEIGHT = 0.5
# Cosines times this are the logits of Eq. 18; unit vectors alone would give an almost flat target.
_PARENT_SCALE = 10.0
_TINY = 1e-30


def gaussian_divergence(
    mean: Tensor, log_variance: Tensor, prior_mean: Tensor, prior_log_variance: Tensor
) -> Tensor:
    """The Gaussian part of the KL term of Eq. 23, for each document."""
    log_ratio = log_variance - prior_log_variance
    distance = (mean - prior_mean).square() / prior_log_variance.exp()
    return 0.5 * (log_ratio.exp() + distance - 1 - log_ratio).sum(dim=1)


def mixture_divergence(logits: Tensor) -> Tensor:
    """The categorical part of the KL term of Eq. 23, against a uniform prior, for each document."""
    log_q = logits.log_softmax(dim=1)
    return (log_q.exp() * log_q).sum(dim=1) + math.log(logits.shape[1])


def cluster_loss(logits: Tensor) -> Tensor:
    """Eq. 8-10 on words x topics, as a mean over words. The sharpened target is the E-step: a constant."""
    log_posterior = logits.log_softmax(dim=1)
    with torch.no_grad():
        target = log_posterior.exp()
        mass = target.sum(dim=0).clamp_min(_TINY)
        target.square_().div_(mass)
        target /= target.sum(dim=1, keepdim=True)
    return -(target.flatten() @ log_posterior.flatten()) / len(logits)


def intra_loss(guided: Tensor, graph: Rows) -> Tensor:
    """Eq. 15 with no words x words array: for unit rows N it is |N'N|^2 - 2 tr(N'AN) + |A|^2."""
    # The floor on the length keeps the gradient bounded at a word that has no vector yet.
    unit = normalize(guided, dim=1, eps=0.1)
    links = (unit * symmetric_times(graph, unit)).sum()
    return ((unit.T @ unit).square().sum() - 2 * links + graph.values.square().sum()) / len(unit) ** 2


def fuse(topics: Tensor, anchors: Tensor) -> Tensor:
    """Eq. 16, with its weights fixed at the mean. Trained ones learn to confirm Pi, whatever it says."""
    return torch.tanh((topics + anchors) / 2)


def inter_loss(fused: Tensor, parents: Tensor, log_hierarchy: Tensor) -> Tensor:
    """Eq. 17-19 for one pair of levels, as a mean over children."""
    target = (_PARENT_SCALE * normalize(fused, dim=1, eps=0.1) @ parents.T).softmax(dim=1)
    return -(target * log_hierarchy).sum(dim=1).mean()


def contrastive_loss(
    weights: Sequence[Tensor], positive: Sequence[Tensor], negative: Sequence[Tensor]
) -> Tensor:
    """Eq. 20, with one value per document."""
    terms = [
        torch.log1p(
            _NEGATIVE_WEIGHT * cosine_similarity(own, far) / cosine_similarity(own, near).clamp_min(1e-6)
        )
        for own, near, far in zip(weights, positive, negative, strict=True)
    ]
    return torch.stack(terms).sum(dim=0)
