"""The word graph, word vectors and anchors, each on its own."""

import numpy as np
import pytest
from planted import planted
from sklearn.preprocessing import normalize

from hitopic import anchors, cooccurrence
from hitopic._clusters.words import graph

DATA = planted()


@pytest.mark.parametrize("block_pairs", [50, 10**6])
def test_the_graph_matches_a_dense_count(block_pairs, monkeypatch):
    monkeypatch.setattr(graph, "_BLOCK_PAIRS", block_pairs)
    X = np.random.default_rng(0).poisson(0.3, (80, 25))
    X[:, 3] = 0
    joint = (X > 0).T.astype(float) @ (X > 0) / 80
    with np.errstate(all="ignore"):
        npmi = np.log(joint / np.outer(joint.diagonal(), joint.diagonal())) / -np.log(joint)
    npmi[(joint < 2 / 80) | np.eye(25, dtype=bool) | (npmi < 1e-12)] = 0
    picked, best = np.zeros_like(npmi), np.argsort(-npmi.astype(np.float32), kind="stable")[:, :4]
    np.put_along_axis(picked, best, np.take_along_axis(npmi, best, 1), 1)
    assert picked.any()
    np.testing.assert_allclose(
        cooccurrence.word_graph(X, n_neighbors=4).toarray(), np.maximum(picked, picked.T), atol=1e-12
    )


def test_max_words_keeps_each_document_s_strongest():
    X = np.array([[9, 9, 1, 0, 0], [9, 9, 1, 0, 0], [0, 0, 0, 1, 1]])
    assert cooccurrence.word_graph(X).nnz == 6
    assert np.argwhere(cooccurrence.word_graph(X, max_words=2).toarray()).tolist() == [[0, 1], [1, 0]]


def test_word_vectors_match_an_exact_svd():
    X = np.pad(DATA.X.toarray(), ((0, 0), (0, 1)))
    weighted = np.log1p(X) * (1 + np.log((1 + len(X)) / (1 + (X > 0).sum(axis=0))))
    _, values, axes = np.linalg.svd(normalize(normalize(weighted), axis=0)[:, :-1], full_matrices=False)
    exact = normalize(axes[:4].T * np.sqrt(values[:4]))
    exact = normalize(exact - exact.mean(axis=0))
    ours = cooccurrence.word_vectors(X, n_dimensions=4, random_state=0)
    np.testing.assert_allclose(ours[:-1] @ ours[:-1].T, exact @ exact.T, atol=0.01)
    assert not ours[-1].any()


def test_an_anchor_is_neither_a_shared_word_nor_a_rare_one():
    components = np.array([[50, 30, 1, 0, 0], [50, 0, 0, 30, 2]])
    assert anchors.find_anchors(components).tolist() == [[1], [3]]
    assert anchors.find_anchors(components, n_anchors=2).tolist() == [[1, 0], [3, 0]]


def test_anchors_straight_from_counts():
    data = planted(5, 1)
    found = anchors.detect_anchors(data.X, 5, n_anchors=3, random_state=0)
    assert sorted("".join({data.words[at][1] for at in row}) for row in found) == list("01234")
    with pytest.raises(ValueError, match="120 words"):
        anchors.detect_anchors(data.X, 200)
