"""Corpora whose true topics are known."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp


class Planted(NamedTuple):
    X: sp.csr_array
    themes: np.ndarray
    words: list

    @property
    def texts(self):
        return [" ".join(np.repeat(self.words, row)) for row in self.X.toarray()]


def planted(n_roots=2, n_children=2, n_documents=240, n_own=12, length=40, seed=0):
    """Each document draws on its theme's words ("t3w0"), its root's ("r1w0"), and a little on all."""
    random = np.random.default_rng(seed)
    n_themes = n_roots * n_children
    words = [f"t{theme}w{i}" for theme in range(n_themes) for i in range(n_own)]
    words += [f"r{root}w{i}" for root in range(n_roots) for i in range(n_own)]
    blocks = np.kron(np.eye(n_themes + n_roots), np.linspace(2, 1, n_own))
    themes = np.arange(n_documents) % n_themes
    rates = 0.6 * blocks[themes] + 0.4 * blocks[n_themes + themes // n_children] + 0.005
    counts = random.multinomial(length, rates / rates.sum(axis=1, keepdims=True))
    return Planted(sp.csr_array(counts), themes, words)


def assert_same_model(first, second, X, atol=0.0):
    for ours, theirs in zip(first.transform_levels(X), second.transform_levels(X), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=atol)
    np.testing.assert_allclose(first.components_, second.components_, rtol=0, atol=atol)


def zipf_texts(themes, n_texts, seed, length=30):
    """Texts with as many rare words as natural ones. A third are a theme's ("t3w0"), the rest shared."""
    random, texts = np.random.default_rng(seed), []
    own, shared = (1 / np.arange(1, n + 1) / np.sum(1 / np.arange(1, n + 1)) for n in (300, 10_000))
    for theme in np.resize(themes, n_texts):
        words = [f"t{theme}w{i}" for i in random.choice(len(own), length // 3, p=own)]
        words += [f"w{i}" for i in random.choice(len(shared), length - length // 3, p=shared)]
        texts.append(" ".join(words))
    return texts


def themed(sizes, length=12, n_own=30, seed=0):
    """Return `sizes[k]` documents on theme k. A fifth of their words are shared by all themes."""
    random, themes = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    rates = np.kron(np.eye(len(sizes) + 1), np.full(n_own, 1 / n_own))
    return sp.csr_array(random.multinomial(length, 0.8 * rates[themes] + 0.2 * rates[-1])), themes
