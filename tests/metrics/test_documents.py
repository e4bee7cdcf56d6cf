"""Scores against documents, each beside a slow count."""

import pickle
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import planted

from hitopic import metrics

DATA = planted()


@given(st.integers(0, 1000))
def test_purity_is_the_mean_over_pairs(seed):
    random = np.random.default_rng(seed)
    paths, labels = random.integers(0, 2, (20, 3)), random.integers(0, 3, 20)
    shares = []
    for a, b in combinations(range(20), 2):
        if labels[a] == labels[b]:
            depth = np.cumprod(paths[a] == paths[b]).sum()
            inside = (paths[:, :depth] == paths[a, :depth]).all(axis=1)
            shares.append(np.mean(labels[inside] == labels[a]))
    assert metrics.dendrogram_purity(paths.astype(str), labels) == pytest.approx(np.mean(shares))


@pytest.mark.parametrize(
    ("labels", "cause"),
    [([1, 1], "shapes"), ([1, 2, 3], "no two"), ([1, 1, np.nan], "missing"), (["a", "a", None], "missing")],
)
def test_purity_refuses_labels_that_it_cannot_pair(labels, cause):
    with pytest.raises(ValueError, match=cause):
        metrics.dendrogram_purity([[0], [0], [1]], labels)


@given(st.integers(0, 1000))
def test_keyword_scores_match_a_reader_s_count(seed):
    random = np.random.default_rng(seed)
    X, topics = random.poisson(0.2, (30, 20)), random.integers(0, 3, 30)
    words = random.permutation(20)[:15].reshape(3, 5)
    idf = np.log(30 / (1 + (X > 0).sum(axis=0)))
    votes = np.array([[sum(idf[w] for w in sorted(own) if row[w]) for own in words] for row in X])
    labelled = [row[words[topic, :3]].any() for row, topic in zip(X, topics, strict=True)]
    assert metrics.describes(words, np.eye(3)[topics], X) == pytest.approx(np.mean(labelled))
    assert metrics.identifies(words, topics, X) == pytest.approx(
        np.mean((votes.argmax(1) == topics) & votes.any(1))
    )


def test_topics_that_halve_one_theme_are_duplicates_whatever_their_words():
    topics = np.where((DATA.themes == 0) & (np.arange(240) >= 120), 4, DATA.themes)
    words = np.eye(5, 72)
    assert not len(metrics.near_duplicates(words))
    assert metrics.near_duplicates(words, weights=np.eye(5)[topics], X=DATA.X).tolist() == [[0, 4]]


def test_keywords_that_come_from_a_pickle_are_scored_alike():
    words = np.argsort(np.random.default_rng(0).random((40, 72)), axis=1)[:, :10].copy()
    stored, topics = pickle.loads(pickle.dumps(words)), np.arange(240) % 40
    assert metrics.identifies(stored, topics, DATA.X) == metrics.identifies(words, topics, DATA.X) > 0
