"""Each fast loss, and its gradient, against a naive dense version of the paper's equation."""

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from torch.distributions import Categorical, Normal, kl_divergence

from hitopic._aphtm import losses
from hitopic._aphtm.decoder import Decoder
from hitopic._clusters.words.graph import guide
from hitopic._compute.sparse import Rows
from hitopic.cooccurrence import normalized_adjacency

CPU = torch.device("cpu")
V, K, R = 30, 5, 4


@pytest.fixture
def draw():
    generator = torch.Generator().manual_seed(0)
    return lambda *shape: torch.randn(*shape, generator=generator, dtype=torch.float64).requires_grad_()


def assert_agree(fast, naive, *inputs):
    torch.testing.assert_close(fast, naive)
    ours = torch.autograd.grad(fast.sum(), inputs, retain_graph=True)
    for gradient, expected in zip(ours, torch.autograd.grad(naive.sum(), inputs), strict=True):
        assert expected.abs().max() > 1e-6
        torch.testing.assert_close(gradient, expected)


def cosine(a, b):
    return a @ b / (a.norm() * b.norm())


@pytest.mark.parametrize("density", [0.1, 0.7])
def test_likelihood(draw, density):
    counts = sp.random_array((8, V), density=density, format="csr", rng=0)
    rows = Rows(counts, CPU, torch.float64, transposable=True)
    assert rows.is_dense == (density > 0.5)
    topics, words, hidden = draw(K, R), draw(V, R), draw(8, K)
    frequency = draw(V).detach().softmax(0)
    fast = Decoder(words, topics, frequency).log_likelihood_gain(rows, hidden.softmax(1))
    predicted = hidden.softmax(1) @ (topics @ words.T + frequency.log()).softmax(1)
    naive = (torch.tensor(counts.toarray()) * (predicted.log() - frequency.log())).sum()
    assert_agree(fast, naive, topics, words, hidden)


def test_divergences(draw):
    parts = [draw(6, K) for _ in range(4)]
    posterior, prior = Normal(parts[0], (parts[1] / 2).exp()), Normal(parts[2], (parts[3] / 2).exp())
    assert_agree(losses.gaussian_divergence(*parts), kl_divergence(posterior, prior).sum(1), *parts)
    logits = draw(6, 10)
    uniform = Categorical(torch.ones(6, 10, dtype=torch.float64))
    assert_agree(
        losses.mixture_divergence(logits), kl_divergence(Categorical(logits=logits), uniform), logits
    )


def test_clustering(draw):
    topics, words = draw(K, R), draw(V, R)
    p = (words @ topics.T).exp()
    p = p / p.sum(1, keepdim=True)
    s, fixed = p.detach().sum(0), p.detach()
    naive = 0
    for i in range(V):
        for k in range(K):
            naive = naive - fixed[i, k] ** 2 / s[k] / (fixed[i] ** 2 / s).sum() * p[i, k].log()
    assert_agree(losses.cluster_loss(words @ topics.T), naive / V, topics, words)


@pytest.mark.parametrize("density", [0.03, 0.5])
def test_intra_topic_path(draw, density):
    links = sp.random_array((V, V), density=density, rng=0).toarray()
    links += links.T
    graph = Rows(normalized_adjacency(links), CPU, torch.float64)
    root = np.diag((links.sum(1) + 1) ** -0.5)
    adjacency = torch.tensor(root @ (links + np.eye(V)) @ root)
    words = draw(V, R)
    final = words + 0.4 * adjacency @ words
    naive = sum((cosine(final[i], final[j]) - adjacency[i, j]) ** 2 for i in range(V) for j in range(V))
    assert_agree(losses.intra_loss(guide(words, graph, 0.4), graph), naive / V**2, words)


def test_inter_topic_path(draw):
    inputs = topics, anchors, parents, pi = [draw(*shape) for shape in [(K, R), (K, R), (3, R), (K, 3)]]
    naive = 0
    for i in range(K):
        fused = torch.tanh(topics[i] / 2 + anchors[i] / 2)
        q = torch.stack([(10 * fused @ parent / fused.norm()).exp() for parent in parents])
        naive = naive - (q / q.sum() * pi[i].softmax(0).log()).sum()
    fast = losses.inter_loss(losses.fuse(topics, anchors), parents, pi.log_softmax(1))
    assert_agree(fast, naive / K, *inputs)


def test_contrastive_path(draw):
    inputs = [draw(4, k) for _ in range(3) for k in (2, K)]
    own, near, far = ([z.softmax(1) for z in inputs[at : at + 2]] for at in (0, 2, 4))
    naive = [
        sum((1 + 0.5 * cosine(own[n][d], far[n][d]) / cosine(own[n][d], near[n][d])).log() for n in (0, 1))
        for d in range(4)
    ]
    assert_agree(losses.contrastive_loss(own, near, far), torch.stack(naive), *inputs)
