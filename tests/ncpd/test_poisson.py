"""NeuralNCPD under the Poisson loss, against dense formulas and planted factors."""

import re
import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
import tensorly as tl
import torch
from numpy.testing import assert_allclose
from scipy.optimize import linear_sum_assignment, minimize
from scipy.special import kl_div
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.model_selection import GridSearchCV

import hitopic
from hitopic import LabeledTensor, NeuralNCPD
from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.fibres import read_tensor
from hitopic._ncpd import poisson
from hitopic._ncpd.cp import CP
from hitopic._ncpd.unfolding import Unfolding
from hitopic._ncpd.units import evident_weighting


def planted_counts(order=3, total=60_000, seed=0):
    """Four components; the first two share half of every profile, and so do the last two."""
    random, factors = np.random.default_rng(seed), []
    for size in (24, 12, 8, 40)[-order:]:
        own = np.kron(np.eye(4), np.ones(size // 4)) + 0.3 * np.kron(np.eye(2), np.ones((2, size // 2)))
        own *= random.uniform(0.5, 1.5, own.shape)
        factors.append((own / own.sum(axis=1, keepdims=True)).T)
    return random.poisson(tl.cp_to_tensor((total * np.array([0.35, 0.25, 0.22, 0.18]), factors))), factors


def fit(X, n_topics=(2, 4), **options):
    return NeuralNCPD(n_topics, **{"loss": "poisson", "n_init": 2, "random_state": 0, **options}).fit(X)


def divergence(X, cp):
    return kl_div(X, tl.cp_to_tensor(cp)).sum()


@pytest.mark.parametrize("total", [300, 60_000], ids=["sparse", "dense"])
def test_a_step_and_the_loss_match_their_dense_formulas(total):
    X, random = planted_counts(total=total)[0], np.random.default_rng(1)
    factors, weights = (
        [random.dirichlet(np.ones(size), 3) for size in X.shape],
        X.sum() * np.r_[0.5, 0.3, 0.2],
    )
    parts = np.einsum("r,ri,rj,rk->rijk", weights, *factors)
    counts = parts * X / parts.sum(axis=0)
    data = Unfolding(read_tensor(X), torch.device("cpu"), ProcessGroup())
    cp = CP(torch.tensor(weights).float(), [torch.tensor(factor).float() for factor in factors])
    ours = poisson.expected_counts(data, [factor * cp.weights[:, None] for factor in cp.factors])
    for marginal, others in zip(ours, [(2, 3), (1, 3), (1, 2)], strict=True):
        assert_allclose(marginal, counts.sum(axis=others), rtol=1e-4)
    expected = kl_div(X, parts.sum(axis=0)).sum() / X.sum()
    assert poisson.relative_error(data, cp) ** 2 == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("order", [2, 3, 4])
@pytest.mark.parametrize("linkage", ["reconstruction", "ward"])
def test_a_planted_tree_comes_back_and_parents_are_sums(order, linkage):
    X, factors = planted_counts(order)
    model = fit(X, linkage=linkage)
    roots, leaves = model.cp_tensors_
    distances = np.abs(factors[-1].T[:, None] - model.components_).sum(axis=2)
    truth, found = linear_sum_assignment(distances)
    assert distances[truth, found].max() < (0.45 if order == 2 else 0.1)
    ids = model.get_feature_names_out()[found]
    assert [id[0] for id in ids] == ["0", "0", "1", "1"]
    assert model.weighting_ is None
    assert leaves.weights.sum() == pytest.approx(X.sum(), rel=1e-5)
    for coarse, fine in zip(roots.factors, leaves.factors, strict=True):
        assert_allclose(coarse * roots.weights, (fine * leaves.weights).reshape(-1, 2, 2).sum(axis=2))
    errors = [np.linalg.norm(X - tl.cp_to_tensor(cp)) / np.linalg.norm(X) for cp in (roots, leaves)]
    assert_allclose(model.reconstruction_errors_, errors)


def test_it_is_likelier_than_least_squares_and_reads_sparse_like_dense():
    X = planted_counts(total=1500)[0]
    model = fit(X)
    assert divergence(X, model.cp_tensors_[-1]) < divergence(X, fit(X, loss="squared").cp_tensors_[-1])
    np.testing.assert_array_equal(fit(sp.coo_array(X)).components_, model.components_)


@pytest.mark.parametrize("total", [1500, 60_000], ids=["sparse", "dense"])
def test_transform_finds_the_likeliest_weights(total):
    model, X = fit(planted_counts()[0]), planted_counts(total=total, seed=1)[0]
    _, middle, words = model.cp_tensors_[-1].factors
    roots, weights = model.transform_levels(X)

    def loss(row, counts):
        return kl_div(counts, (middle * row) @ words.T).sum()

    for row, counts in zip(weights, X, strict=True):
        best = minimize(loss, np.full(4, counts.sum() / 4), (counts,), bounds=[(1e-9, None)] * 4, tol=1e-12)
        assert loss(row, counts) <= best.fun + 1e-3
    assert_allclose(weights.sum(axis=1), X.sum(axis=(1, 2)))
    assert_allclose(roots, weights.reshape(-1, 2, 2).sum(axis=2))


def test_a_search_finds_the_planted_rank():
    tensor = LabeledTensor(planted_counts(total=6000)[0], {"a": range(12), "b": range(8), "c": range(40)})
    folds = [(np.flatnonzero(np.arange(12) % 3 != at), np.arange(at, 12, 3)) for at in range(3)]
    search = GridSearchCV(fit(tensor), {"n_topics": [1, 4, 16]}, cv=folds).fit(tensor)
    assert search.best_params_ == {"n_topics": 4}
    assert search.cv_results_["mean_test_score"][0] == pytest.approx(0, abs=1e-4)


def test_empty_and_unseen_positions_stay_finite():
    X = planted_counts()[0]
    new = X.copy()
    X[0] = X[:, 1] = X[..., 2] = new[1] = 0
    model = fit(X)
    assert not model.components_[:, 2].any()
    weights = model.transform(new)
    assert_allclose(weights.sum(axis=1), np.delete(np.delete(new, 1, axis=1), 2, axis=2).sum(axis=(1, 2)))
    assert 0 < model.score(new) < 2


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_the_scale_changes_nothing(scale):
    X = planted_counts()[0]
    assert_allclose(fit(X * scale).components_, fit(X).components_, atol=1e-4)


def test_a_tensor_of_rank_one_warns_of_dead_components():
    with pytest.warns(UserWarning, match="3 of the 4 finest topics are dead"):
        model = fit(np.einsum("i,j,k->ijk", *(np.arange(1, size) for size in (5, 6, 7))))
    assert np.isfinite(model.transform(np.ones((2, 5, 6)))).all()


def test_a_huge_sparse_tensor_is_never_made_dense():
    random, shape = np.random.default_rng(0), (2000, 200, 20_000)
    X = sp.coo_array((np.ones(5000), tuple(random.integers(size, size=5000) for size in shape)), shape=shape)
    tracemalloc.start()
    model = fit(X, n_init=1, tol=0.1)
    assert np.isfinite([model.transform(X).sum(), model.score(X)]).all()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6


def test_it_is_saved_and_edited(tmp_path):
    X = planted_counts()[0]
    model = fit(X)
    hitopic.save(hitopic.edit.merge(model, ["0.0", "0.1"]), tmp_path / "model.npz")
    opened, weights = hitopic.load(tmp_path / "model.npz"), model.transform(X)
    # Changing a parameter does not change a fitted model.
    assert_allclose(opened.set_params(loss="squared").transform(X)[:, 0], weights[:, :2].sum(axis=1))
    assert 0 < opened.score(X) < model.score(X)


@pytest.mark.parametrize(
    "options", [{"hierarchy": "per_mode"}, {"weighting": "tfidf"}, {"missing": "impute"}, {"loss": "kl"}]
)
def test_what_is_not_supported_is_refused_by_name(options):
    ((name, value),) = options.items()
    with pytest.raises(ValueError, match=f"{name}.*{value}"):
        fit(np.ones((3, 3, 3)), **options)


def test_a_weighted_tensor_is_refused():
    counts, cells = planted_counts(2)[0], {"who": np.arange(8) % 4}
    weighted = LabeledTensor.from_documents(counts, cells, weighting="tfidf")
    with pytest.raises(ValueError, match=r'needs counts.*weighting="tfidf"'):
        fit(weighted)
    with pytest.raises(ValueError, match="weighted by TF-IDF"):
        fit(LabeledTensor.from_documents(counts, cells)).transform(weighted)


@pytest.mark.parametrize("learn_from", ["cells", "documents"])
@pytest.mark.parametrize("options", [{}, {"sublinear_tf": True}, {"norm": None}])
def test_tfidf_is_not_taken_as_counts(learn_from, options):
    counts = np.random.default_rng(0).poisson(0.4, (40, 30))
    weighted = TfidfTransformer(**options).fit_transform(counts)
    model = NeuralNCPD(2, loss="poisson", learn_from=learn_from, n_init=1, random_state=0).fit(counts)
    for X in (weighted, weighted.toarray().astype(np.float32)):
        for method in (model.fit, model.transform, model.score):
            with pytest.raises(ValueError, match=r"needs counts.*TF-IDF.*CountVectorizer"):
                method(X)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"norm": "l1"}, "sum to 1"),
        ({"norm": "l1", "use_idf": False}, "sum to 1"),
        ({"norm": None, "sublinear_tf": True, "use_idf": False}, "sublinear_tf"),
        ({"norm": None, "sublinear_tf": True}, "holds TF-IDF"),
        ({"norm": None, "smooth_idf": False}, "holds TF-IDF"),
        ({"norm": None}, "holds TF-IDF"),
    ],
)
def test_other_weightings_are_refused_by_their_cause_also_in_a_part_of_the_rows(options, cause):
    counts = np.random.default_rng(0).poisson(np.geomspace(0.02, 1, 60), (200, 60))
    weighted = TfidfTransformer(**options).fit_transform(counts)
    for X in (weighted, weighted[:100], weighted.toarray().astype(np.float32)):
        with pytest.raises(ValueError, match=f"needs counts.*{cause}"):
            fit(X)


@pytest.mark.parametrize("mean", [0.05, 0.5, 30])
def test_counts_with_survey_weights_or_prices_are_not_taken_for_tfidf(mean):
    random = np.random.default_rng(0)
    counts = random.poisson(mean * np.geomspace(0.2, 2, 40), (300, 40))
    by_row = [random.lognormal(0, 0.3, (300, 1)), random.choice([1.1, 1.2], (300, 1)), 1.1, 2.5]
    for weights in (*by_row, random.choice([1, 1.5], (300, 1), p=[0.97, 0.03]), random.uniform(1, 5, 40)):
        for X in (counts * weights, (counts * weights)[:3]):
            assert evident_weighting(read_tensor(X)) is None


@pytest.mark.parametrize("scale", [1e-7, 0.5, 1 + 1e-12, 1e6 / 3])
def test_other_fractions_are_counts(scale):
    X = (1 + np.random.default_rng(0).poisson(2, (20, 10))) * scale
    model = NeuralNCPD(2, loss="poisson", n_init=1, random_state=0)
    assert model.fit_transform(X).sum() == pytest.approx(X.sum())


@pytest.mark.parametrize("options", [{"loss": "poisson"}, {"learn_from": "documents"}])
def test_the_advice_for_nan_works(options):
    X = np.random.default_rng(0).poisson(3.0, (12, 8)).astype(float)
    X[0, 0] = np.nan
    with pytest.raises(ValueError, match="NaN") as refusal:
        NeuralNCPD(2, **options).fit(X)
    advice = dict(re.findall(r'(\w+)="(\w+)"', str(refusal.value)))
    assert np.isfinite(NeuralNCPD(2, n_init=1, **options | advice).fit_transform(X)).all()
