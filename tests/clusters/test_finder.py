"""The tree finder on planted corpora that are uneven, large or tiny."""

import warnings

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from planted import planted, themed
from sklearn.metrics import adjusted_rand_score
from torch.nn.functional import cross_entropy, normalize

from hitopic import APHTM
from hitopic._clusters.finding import corpus_tree as clustering
from hitopic._clusters.finding import finder
from hitopic._clusters.words import contrast
from hitopic._clusters.words.space import document_vectors
from hitopic._compute.distributed import ProcessGroup


def leaves(X, n_topics, **options):
    model = APHTM(n_topics, max_iter=0, random_state=0, **options).fit(X)
    return model.predict_path(X)[:, -1]


def test_the_contrastive_gradient_is_that_of_infonce():
    sums = torch.randn(24, 5, generator=torch.Generator().manual_seed(0), dtype=torch.float64)
    units, loss = normalize(sums.requires_grad_(), dim=1), 0
    for group in units.split(8):
        logits = group[::2] @ group[1::2].T / contrast._TEMPERATURE
        loss += sum(cross_entropy(each, torch.arange(4), reduction="sum") for each in (logits, logits.T))
    (expected,) = torch.autograd.grad(contrast._TEMPERATURE * loss, sums)
    torch.testing.assert_close(contrast.contrast_gradient(sums.detach(), 4), expected)


def test_halves_divide_each_row_and_neither_is_empty():
    X = planted(length=3).X.astype(float)
    parts = contrast.halves(X, np.random.default_rng(0))
    assert (parts[::2] + parts[1::2] != X).nnz == 0
    assert (np.diff(parts.indptr).reshape(-1, 2).min(axis=1) > 0).tolist() == (np.diff(X.indptr) > 1).tolist()


def test_training_finds_themes_from_random_word_vectors():
    X, themes = themed([500] * 4)
    X, words = X.astype(float), 0.1 * torch.randn(X.shape[1], 8, generator=torch.Generator().manual_seed(0))
    trained = contrast.ContrastiveTraining(words, np.arange(2000), ProcessGroup(), [0]).run(X.__getitem__)
    before, after = (document_vectors(X, each)[themes == 0].mean(dim=0).norm() for each in (words, trained))
    assert before < 0.7 < 0.95 < after


def test_small_themes_beside_a_huge_one_get_a_leaf_each():
    X, themes = themed([4750] + [25] * 10)
    assert adjusted_rand_score(themes, leaves(X, 11)) > 0.99


@pytest.fixture
def as_large(monkeypatch):
    """Treat a few thousand rows as a large corpus: a sample is clustered, with no neighbours."""
    monkeypatch.setattr(finder, "MOST_LINKED", 100)
    monkeypatch.setattr(clustering, "MOST_LINKED", 100)
    monkeypatch.setattr(clustering, "_CLUSTERED_BOUNDS", (4000, 4000))


@pytest.mark.usefixtures("as_large")
def test_leaves_go_to_rare_themes_before_they_divide_large_ones():
    X, themes = themed([3000] * 4 + [30] * 12)
    found = leaves(X, 20)
    for leaf in set(found):
        assert np.bincount(themes[found == leaf]).max() >= 0.95 * np.sum(found == leaf)


@pytest.mark.usefixtures("as_large")
@pytest.mark.parametrize("n_topics", [(3, 12), "auto"])
def test_a_large_corpus_gets_its_tree_and_all_rows_count(n_topics):
    data = planted(3, 4, n_documents=9000, length=15)
    # Each of these words is in one row only, and most of those rows are not in the sample.
    X = sp.hstack([data.X, sp.eye_array(9000).tocsr()[:, :300]], format="csr")
    model = APHTM(n_topics, max_iter=0, random_state=0).fit(X)
    for truth, found in zip([data.themes // 4, data.themes], model.predict_path(X).T, strict=True):
        assert adjusted_rand_score(truth, found) > 0.97
    assert model._state.leaves.clusters.words[-300:].sum(axis=1).all()
    assert model._state.leaf_counts.table()[:, -300:].sum(axis=0).min() > 0


@pytest.mark.parametrize("seed", range(4))
def test_thirty_texts_of_three_themes_get_about_three_topics_or_a_warning(seed):
    X, _ = themed([10] * 3, length=8, n_own=15, seed=seed)
    with warnings.catch_warnings(record=True, action="always") as caught:
        n_leaves = APHTM("auto", max_iter=0, random_state=seed).fit(X).n_topics_[-1]
    assert 2 <= n_leaves <= 4 or any("by chance" in str(each.message) for each in caught)


def test_more_documents_of_many_themes_give_more_leaves():
    counts = [len(set(leaves(themed([n] * 60, n_own=10)[0], "auto"))) for n in (5, 60)]
    assert counts[0] < 30
    assert counts[1] == pytest.approx(60, abs=6)
