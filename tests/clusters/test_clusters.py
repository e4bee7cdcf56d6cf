"""The parts of the start, each against a plain oracle."""

from itertools import combinations, product

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
import torch
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import NearestNeighbors

from hitopic._clusters.finding import grouping, neighbours


def random_links(n, seed):
    upper = np.triu(np.random.default_rng(seed).random((n, n)) ** 4, 1)
    return upper + upper.T + 1e-12


@pytest.mark.parametrize(("n_vectors", "n"), [(2, 1), (17, 16), (700, 5)])
def test_nearest_is_exact_in_a_small_corpus(n_vectors, n):
    vectors = np.random.default_rng(0).normal(size=(n_vectors, 8))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    distances, expected = NearestNeighbors(n_neighbors=n, metric="cosine").fit(vectors).kneighbors()
    cosines, others = neighbours.nearest(torch.as_tensor(vectors), n)
    np.testing.assert_array_equal(others, expected)
    np.testing.assert_allclose(cosines, 1 - distances, atol=1e-12)


def test_a_theme_smaller_than_a_neighbourhood_is_not_linked_to_others():
    themes = np.repeat([0, 1], [50, 4])
    vectors = torch.tensor([[1.0, 0.0], [-0.6, 0.8]])[themes]
    links = neighbours.link_documents(vectors, sp.csr_array(np.eye(2)[themes])).toarray()
    np.testing.assert_array_equal(links, links.T)
    assert links[50:, 50:].all()
    assert links[50:, :50].max() < 0.05


@pytest.mark.parametrize("seed", range(5))
def test_merging_matches_a_search_of_all_pairs(seed):
    links = random_links(14, seed)
    groups = [[node] for node in range(14)]

    def closeness(pair):
        first, second = pair
        bonus = grouping._LONELY_BONUS if min(map(len, pair)) == 1 else 1
        return bonus * links[np.ix_(first, second)].sum() / links[first].sum() / links[second].sum()

    while len(groups) > 3:
        first, second = max(combinations(groups, 2), key=closeness)
        groups = [group for group in groups if group not in (first, second)] + [first + second]
    labels = grouping.merge_closest(links, 3)
    assert sorted(np.flatnonzero(labels == k).tolist() for k in range(3)) == sorted(map(sorted, groups))


def test_merging_keeps_to_families():
    links, families = random_links(12, 0), np.arange(12) % 3
    assert grouping.merge_closest(links, 3, families=families).tolist() == families.tolist()


@pytest.mark.parametrize("seed", range(3))
def test_partition_finds_the_best_modularity(seed):
    links = random_links(9, seed)
    graph = nx.from_numpy_array(links)

    def modularity(labels):
        groups = [np.flatnonzero(np.equal(labels, k)).tolist() for k in (0, 1)]
        return nx.community.modularity(graph, groups)

    best = max(((0, *rest) for rest in product((0, 1), repeat=8) if any(rest)), key=modularity)
    found = grouping.partition(links, 2, np.random.default_rng(0))
    assert adjusted_rand_score(best, found) == 1
    assert grouping.modularity(links, found) == pytest.approx(modularity(best))
