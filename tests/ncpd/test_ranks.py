"""`n_topics="auto"` for the cells of a tensor, and the hidden cells that it rests on."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from sample_tensors import low_rank, planted_tree, thinned
from scipy.special import kl_div
from sklearn.base import clone
from tensorly import cp_to_tensor, unfold
from tensorly.tenalg import khatri_rao

import hitopic
from hitopic import LabeledTensor, NeuralNCPD
from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.fibres import read_tensor
from hitopic._ncpd import cp, poisson, ranks
from hitopic._ncpd.holdout import HeldOut

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def auto(**options):
    return NeuralNCPD("auto", **{"n_init": 2, "max_iter": 5, "random_state": 0} | options)


def noisy(X, level=0.1):
    return X * np.random.default_rng(1).gamma(level**-2, level**2, X.shape)


def held_out(X):
    return HeldOut(read_tensor(X, allow_missing=True), torch.device("cpu"), ProcessGroup(), 0)


def hidden_cells(shape):
    return held_out(np.ones(shape)).fibres.values.reshape(shape) == 0


def random_model(shape):
    factors = [np.random.default_rng(size).dirichlet(np.full(size, 9), 3) for size in shape]
    weights = np.prod(shape) * np.array([0.1, 0.2, 0.3])
    model = cp.CP(torch.tensor(weights).float(), [torch.tensor(factor).float() for factor in factors])
    return model, cp_to_tensor((weights, [factor.T for factor in factors]))


@pytest.mark.parametrize("shape", [(40, 31), (7, 10, 25), (4, 7, 5, 13)])
@pytest.mark.parametrize("kind", ["dense", "sparse", "missing"])
def test_sums_over_hidden_cells_equal_those_of_a_plain_mask(shape, kind):
    X = np.random.default_rng(1).random(shape)
    X = {"dense": X, "sparse": thinned(X, 0.35), "missing": np.where(thinned(X) > 0, np.nan, X)}[kind]
    data, hidden, (model, values) = held_out(X), hidden_cells(shape), random_model(shape)
    assert hidden.mean() == pytest.approx(1 / 6, abs=0.02)
    known, filled = ~np.isnan(X), data.refilled(*model)
    for mode in range(len(shape)):
        others = khatri_rao([factor.numpy().T for factor in model.factors], skip_matrix=mode)
        expected = unfold(np.where(hidden | ~known, values, X), mode) @ others
        found = filled.mttkrp(mode, model.factors, filled.contract_words(model.factors))
        np.testing.assert_allclose(found.T, expected, rtol=1e-4)

    def squared(cells):
        return np.sum((X - values)[cells & known] ** 2) / np.sum(X[cells & known] ** 2)

    assert cp.relative_error(data, model) ** 2 == pytest.approx(squared(~hidden), rel=1e-4)
    assert data.squared_score(model).loss == pytest.approx(squared(hidden), rel=1e-4)
    if kind != "missing":
        seen, unseen = (kl_div(X, values)[cells].sum() / X[cells].sum() for cells in (~hidden, hidden))
        assert poisson.relative_error(data, model) ** 2 == pytest.approx(seen, rel=1e-4)
        assert data.poisson_score(model).loss == pytest.approx(unseen, rel=1e-4)


@pytest.mark.parametrize(
    ("shape", "rank", "level"), [((60, 50), 4, 0.03), ((7, 20, 60), 9, 0.03), ((8, 9, 10, 11), 5, 0)]
)
def test_a_planted_rank_is_found(shape, rank, level):
    X = low_rank(shape, rank)[0]
    assert auto().fit(noisy(X, level) if level else X).n_topics_[-1] == rank


@pytest.mark.parametrize("loss", ["squared", "poisson"])
def test_short_texts_with_rare_words_are_not_taken_for_noise(loss):
    rng = np.random.default_rng(0)
    frequency = 1 / np.arange(5, 305)
    themes = frequency * np.where(np.arange(300) % 3 == np.arange(3)[:, None], 12, 1)
    X = rng.multinomial(8, (themes / themes.sum(axis=1, keepdims=True))[np.arange(450) % 3])
    assert auto(loss=loss).fit(X).n_topics_[-1] in (3, 4)


def test_missing_entries_are_not_taken_for_structure():
    X = noisy(low_rank((15, 20, 25), 4)[0])
    assert auto(missing="impute").fit(np.where(thinned(X, 0.3) > 0, np.nan, X)).n_topics_[-1] == 4


@pytest.mark.parametrize("loss", ["squared", "poisson"])
def test_a_sparse_tensor_that_would_fill_64_gigabytes(loss):
    rng, shape = np.random.default_rng(0), (2000, 2000, 2000)
    at = [np.concatenate([rng.choice(rng.choice(size, 12), 2000) for _ in range(4)]) for size in shape]
    assert auto(loss=loss).fit(sp.coo_array((np.ones(8000), at), shape=shape)).n_topics_[-1] == 4


@pytest.mark.parametrize("options", [{}, {"hierarchy": "per_mode"}, {"linkage": "ward"}])
def test_planted_levels_are_found_and_the_fit_is_that_of_those_ranks(options):
    rng = np.random.default_rng(0)
    factors = [
        np.repeat(rng.random((30, 3)) ** 6, 2, axis=1) + 0.5 * rng.random((30, 6)) ** 6 for _ in range(3)
    ]
    X = noisy(cp_to_tensor((None, [factor / np.linalg.norm(factor, axis=0) for factor in factors])), 0.02)
    model = auto(**options).fit(X)
    assert model.n_topics_ == (3, 6)
    given = clone(model).set_params(n_topics=(3, 6)).fit(X)
    np.testing.assert_array_equal(model.components_, given.components_)
    assert model.get_topic_tree() == given.get_topic_tree()


@pytest.mark.parametrize(
    ("costs", "sizes"),
    [([], (1,)), ([1, 1, 1, 1, 1], (6,)), ([1, 1, 1, 9, 9, 50], (2, 4, 7)), ([1] * 8 + [1.2] * 3, (4, 12))],
)
def test_levels_lie_where_merging_gets_costly_and_many_leaves_always_get_roots(costs, sizes):
    assert ranks.level_sizes(np.array(costs, dtype=float)) == sizes


@pytest.mark.parametrize("kind", ["uniform", "half-normal", "sparse", "counts"])
def test_noise_gets_one_topic_and_a_warning(kind):
    rng, shape = np.random.default_rng(2), (7, 10, 80)
    X = {
        "uniform": rng.random(shape),
        "half-normal": np.abs(rng.normal(size=shape)),
        "sparse": sp.coo_array(thinned(rng.random(shape), 0.05)),
        "counts": rng.poisson(2, shape),
    }[kind]
    with pytest.warns(UserWarning, match="may be noise"):
        model = auto(loss="poisson" if kind == "counts" else "squared").fit(X)
    assert model.n_topics_ == (1,)


@pytest.mark.parametrize("X", [noisy(low_rank((9, 8, 7), 1)[0], 0.01), np.full((4, 3, 5), 0.5), [[1.5]]])
def test_one_clean_topic_gets_no_warning(X):
    assert auto().fit(X).n_topics_ == (1,)


def test_more_topics_than_the_search_tries_get_a_warning(monkeypatch):
    for name, value in {"_RANKS": (3, 6, 12), "_MANY_LEAVES": 5}.items():
        monkeypatch.setattr(ranks, name, value)
    with pytest.warns(UserWarning, match="the most that it tries"):
        assert 6 < auto().fit(low_rank((30, 30, 30), 25)[0]).n_topics_[-1] <= 12


@pytest.mark.parametrize("level", [0, 0.03])
def test_many_clear_topics_are_all_kept(level, monkeypatch):
    monkeypatch.setattr(ranks, "_MANY_LEAVES", 2)
    X = cp_to_tensor((np.array([4, 3, 1]), [np.eye(3).repeat(5, axis=0)] * 3))
    assert auto().fit(noisy(X, level) if level else X).n_topics_[-1] == 3


def test_a_chosen_model_is_saved_pickled_cloned_and_edited(tmp_path):
    labels = {"who": list("abcdefghijkl"), "year": range(12), "word": list("ABCDEFGHIJKL")}
    X = LabeledTensor(noisy(planted_tree(noise=0)), labels)
    model = auto().fit(X)
    assert model.n_topics_[-1] == 4
    hitopic.save(model, tmp_path / "model.npz")
    for copy in (
        hitopic.load(tmp_path / "model.npz"),
        pickle.loads(pickle.dumps(model)),
        clone(model).fit(X),
    ):
        assert (copy.n_topics, copy.n_topics_) == ("auto", model.n_topics_)
        np.testing.assert_array_equal(copy.transform(X), model.transform(X))
    leaves = [topic.id for topic in model.get_topic_tree().levels[-1]]
    assert hitopic.edit.merge(model, leaves[:2]).transform(X).shape == (12, 3)


@pytest.mark.parametrize(("level", "message"), [(3, "3 level"), ("0", "3 level"), (1, "1 level")])
def test_level_is_checked_before_the_search_and_after_it(level, message):
    model = auto(level=level)
    with pytest.raises(ValueError, match=f"level must be.*{message}"):
        model.fit(low_rank((9, 8, 7), 2)[0])
    assert not hasattr(model, "n_topics_")
