"""The quick ways of the fit give what the plain ways give."""

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

from hitopic._clusters.finding.kmeans import clusters_of, spread_centres
from hitopic._clusters.finding.neighbours import nearest
from hitopic._clusters.reading.corpus import Corpus
from hitopic._clusters.words.graph import strongest
from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.sparse import row_blocks, take_rows


def themed(sizes, noise):
    random, themes = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes)
    vectors = random.normal(size=(len(sizes), 48))[themes] + random.normal(0, noise, (len(themes), 48))
    order = random.permutation(len(themes))
    return torch.as_tensor(normalize(vectors[order]), dtype=torch.float32), themes[order]


def test_nearest_finds_nearly_all_neighbours_also_in_tiny_themes():
    vectors, themes = themed([400] * 10 + [6] * 30, 0.5)
    expected = NearestNeighbors(n_neighbors=5, metric="cosine").fit(vectors).kneighbors()[1]
    found = (nearest(vectors, 5)[1][:, :, None] == expected[:, None, :]).any(axis=2)
    assert found[themes < 10].mean() > 0.98
    assert found[themes >= 10].mean() > 0.95


def test_a_vector_with_thousands_of_copies_is_not_its_own_neighbour():
    vectors, themes = themed([2500, 100], 0)
    cosines, others = nearest(vectors, 5)
    assert (others != np.arange(len(others))[:, None]).all()
    assert (themes[others] == themes[:, None]).all()
    np.testing.assert_allclose(cosines, 1, atol=1e-5)


def test_centres_that_are_drawn_together_go_to_different_themes():
    points, themes = themed([8] * 150, 0.05)
    centres = spread_centres(points, torch.ones(len(points)), 128, torch.Generator().manual_seed(0))
    assert len(set(themes[clusters_of(centres, points)])) == 128


@pytest.mark.parametrize("n", [1, 3, 7])
def test_strongest_gives_a_tie_to_the_earlier_entry(n):
    dense = np.random.default_rng(n).poisson(0.7, (60, 20)).astype(float)
    dense[[0, 30, 59]] = 0
    places = np.argsort(np.argsort(-dense, axis=1, kind="stable"), axis=1)
    np.testing.assert_array_equal(strongest(sp.csr_array(dense), n).toarray(), dense * (places < n))


def test_reading_tidies_a_copy_and_leaves_the_input_alone():
    parts = np.array([1.0, 0, 2, 3]), np.array([2, 1, 0, 0], np.int32), np.array([0, 0, 4, 4], np.int32)
    X = sp.csr_array(tuple(part.copy() for part in parts), shape=(3, 3))
    for block in (next(row_blocks(X))[1], take_rows(X, np.arange(3))):
        assert (block.data.tolist(), block.indices.tolist()) == ([5, 1], [0, 2])
    for now, before in zip((X.data, X.indices, X.indptr), parts, strict=True):
        np.testing.assert_array_equal(now, before)


def test_a_corpus_gives_the_same_rows_inside_and_outside_its_sample():
    dense = np.random.default_rng(0).poisson(0.3, (100, 40))
    dense[40:] = dense[40]
    corpus = Corpus(sp.csr_array(dense), ProcessGroup(), 0)
    assert len(corpus.sample_rows) < 50
    for rows in (corpus.sample_rows[::-2], np.arange(100)[::-1], np.arange(0)):
        np.testing.assert_array_equal(corpus.take(rows).toarray(), dense[rows])
