"""What NeuralNCPD finds, against planted answers and independent arithmetic."""

import itertools

import numpy as np
import pytest
import scipy.optimize
import tensorly as tl
from sample_tensors import low_rank, planted_tree, relative_error, thinned
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from tensorly.datasets import load_IL2data

import hitopic
from hitopic import LabeledTensor, NeuralNCPD
from hitopic.metrics._topic_loss import topic_modeling_loss

HIERARCHIES = ["tree", "per_mode"]


def model(n_topics=(2, 4), **options):
    return NeuralNCPD(n_topics, **{"n_init": 2, "max_iter": 15, "random_state": 0} | options)


@pytest.mark.parametrize("linkage", ["reconstruction", "ward"])
@pytest.mark.parametrize(("hierarchy", "order"), list(itertools.product(HIERARCHIES, [2, 3, 4])))
def test_a_planted_tree_comes_back(hierarchy, order, linkage):
    X = planted_tree(order)
    fitted = model(hierarchy=hierarchy, linkage=linkage).fit(X)
    roots, leaves = fitted.predict_path(X).T
    assert np.array_equal(roots[:, None] == roots, np.kron(np.eye(2), np.ones((6, 6))))
    assert np.array_equal(leaves[:, None] == leaves, np.kron(np.eye(4), np.ones((3, 3))))
    assert np.array_equal(fitted.transform_levels(X)[0].argmax(1), roots.astype(int))
    fine, coarse = fitted.components_, fitted.set_params(level=0).components_
    assert topic_modeling_loss(fine, coarse, fine.argmax(1) // 6) < 0.02


@pytest.mark.parametrize("hierarchy", HIERARCHIES)
def test_a_deep_tree_is_whole_and_its_levels_are_distributions(hierarchy):
    X = low_rank((9, 8, 14), 7)[0]
    fitted = model((6, 4, 3, 2, 1), hierarchy=hierarchy).fit(X)
    tree = fitted.get_topic_tree()
    assert [len(level) for level in tree.levels] == [1, 2, 3, 4, 6]
    assert all(topic.children for level in tree.levels[:-1] for topic in level)
    levels = list(zip(tree.levels, fitted.transform_levels(X), strict=True))
    # "per_mode" shares a leaf's weight among coarse topics, but gives all its size to one.
    for level, weights in levels if hierarchy == "tree" else levels[-1:]:
        np.testing.assert_allclose(weights.sum(0) / weights.sum(), [t.size for t in level], atol=0.05)
    totals = np.array([weights.sum() for _, weights in levels])
    np.testing.assert_allclose(totals, X.sum(), rtol=0.1)
    for topic in tree:
        assert list(topic.profiles) == ["mode 0", "mode 1"]
        assert [sum(p.values()) for p in topic.profiles.values()] == pytest.approx([1, 1])
    for cp in fitted.cp_tensors_:
        np.testing.assert_allclose([factor.sum(0) for factor in cp.factors], 1)


@pytest.mark.parametrize("hierarchy", HIERARCHIES)
def test_backpropagation_lowers_the_coarse_errors(hierarchy):
    X = low_rank((9, 8, 14), 6)[0]
    before, after = (model((2, 3, 6), hierarchy=hierarchy, max_iter=n).fit(X) for n in (0, 10))
    assert (before.n_iter_, before.loss_curve_) == (0, [])
    assert 1 < after.n_iter_ == len(after.loss_curve_) <= 10
    assert np.all(np.diff(after.loss_curve_) <= 0)
    assert np.sum(after.reconstruction_errors_**2) < np.sum(before.reconstruction_errors_**2) - 1e-3


def test_per_mode_levels_keep_the_base_rank_with_factors_of_low_rank():
    coarse = model(hierarchy="per_mode").fit(planted_tree()).cp_tensors_[0]
    assert coarse.rank == 4
    assert [np.linalg.matrix_rank(factor, tol=1e-9) for factor in coarse.factors] == [2, 2, 2]


@pytest.mark.parametrize("hierarchy", HIERARCHIES)
@pytest.mark.parametrize("kind", ["dense", "sparse", "missing"])
def test_the_reported_error_is_the_recomputed_one(kind, hierarchy):
    X = planted_tree(noise=0.3)
    X = {"dense": X, "sparse": thinned(X), "missing": np.where(thinned(X) > 0, np.nan, X)}[kind]
    fitted = model(hierarchy=hierarchy, missing="impute").fit(X)
    np.testing.assert_allclose(
        fitted.reconstruction_errors_, [relative_error(X, cp) for cp in fitted.cp_tensors_]
    )


@pytest.mark.parametrize("level", [0, 1])
@pytest.mark.parametrize("missing", [0, 0.4])
def test_transform_is_nnls_on_the_observed_entries(level, missing):
    fitted = model(level=level, missing="impute").fit(planted_tree())
    new = planted_tree(noise=0.5, seed=1)[::3]
    new[thinned(new, missing) > 0] = np.nan
    basis = tl.tenalg.khatri_rao(fitted.cp_tensors_[level].factors[1:])
    expected = [scipy.optimize.nnls(basis[x == x], x[x == x])[0] for x in new.reshape(4, -1)]
    weights = fitted.transform(new)
    np.testing.assert_allclose(weights, expected, atol=1e-6)
    np.testing.assert_allclose(fitted.inverse_transform(weights), (weights @ basis.T).reshape(new.shape))


def test_transform_carries_the_mass():
    X = low_rank((10, 6, 12), 3)[0]
    np.testing.assert_allclose(model(3).fit_transform(X).sum(1), X.sum((1, 2)), rtol=1e-2)


@pytest.mark.filterwarnings("ignore:Every entry of X is missing in mode 0")
def test_missing_entries_are_predicted_and_a_missing_slice_is_empty():
    truth = low_rank((14, 12, 16), 3)[0]
    X = np.where(thinned(truth, 0.6) > 0, np.nan, truth)
    X[0] = np.nan
    fitted = model(3, missing="impute").fit(X)
    weights = fitted.transform(X)
    assert not weights[0].any()
    np.testing.assert_allclose(fitted.inverse_transform(weights)[1:], truth[1:], atol=0.01)
    np.testing.assert_array_equal(fitted.transform(np.ma.masked_invalid(X)), weights)
    assert fitted.score(X) > 0


def test_il2_needs_impute_and_then_fits():
    X = load_IL2data().tensor
    with pytest.raises(ValueError, match='missing="impute"'):
        model().fit(X)
    fitted = model(missing="impute").fit(X)
    assert relative_error(X, fitted.cp_tensors_[-1]) < 0.25


def test_grid_search_on_a_sparse_labeled_tensor_finds_the_planted_rank():
    X = np.random.default_rng(0).poisson(8 * low_rank((30, 8, 40), 4)[0])
    assert np.mean(X > 0) < 0.4
    tensor = LabeledTensor(X, dict(zip("abc", map(range, X.shape), strict=True)))
    search = GridSearchCV(model(), {"n_topics": [2, 4, 12]}, cv=2, error_score="raise").fit(tensor)
    assert search.best_params_ == {"n_topics": 4}
    assert search.score(tensor[[*range(30)] * 2]) == pytest.approx(search.score(tensor))
    assert search.score(0 * X) == 0


def test_auto_weighting_is_tfidf_for_a_matrix_of_whole_numbers_only():
    counts = np.random.default_rng(0).poisson(3 * planted_tree(2))
    weighted = TfidfTransformer().fit_transform(counts)
    auto, by_hand = model().fit(counts), model().fit(weighted)
    assert (auto.weighting_, by_hand.weighting_) == ("tfidf", None)
    np.testing.assert_allclose(auto.transform(counts), by_hand.transform(weighted), atol=1e-3)
    assert model(weighting=None).fit(counts).weighting_ is None
    assert model().fit(counts.reshape(12, 2, 6)).weighting_ is None
    asked = model(weighting="tfidf").fit(counts.reshape(4, 3, 12))
    expected = relative_error(weighted.toarray().reshape(4, 3, 12), asked.cp_tensors_[-1])
    assert asked.reconstruction_errors_[-1] == pytest.approx(expected)


def test_a_text_pipeline_finds_the_themes():
    texts = ["cat dog", "dog cat cat", "dog", "tax law", "law law tax", "tax"] * 2
    tree = hitopic.get_topic_tree(make_pipeline(CountVectorizer(), NeuralNCPD(2)).fit(texts), n_words=2)
    assert sorted(sorted(topic.words) for topic in tree) == [["cat", "dog"], ["law", "tax"]]
    assert tree["0"].profiles == {}


def test_labels_reach_the_tree_and_guard_transform():
    metadata = {"author": ["al", "al", "bo", "bo"], "year": [2000, 2001, 2001, 2001]}
    counts, words = np.array([[3, 0], [1, 0], [0, 1], [0, 1]]), ["猫", "tax law"]
    tensor = LabeledTensor.from_documents(counts, metadata, feature_names=words)
    fitted = model(2).fit(tensor)
    first = fitted.get_topic_tree(n_words=1)["0"]
    assert first.words == ("猫",)
    assert first.profiles["author"] == pytest.approx({"al": 1, "bo": 0}, abs=1e-6)
    assert first.profiles["year"] == pytest.approx({2000: 0.75, 2001: 0.25}, abs=1e-6)
    guest = LabeledTensor.from_documents([[0, 5]], {"author": ["cy"], "year": [2001]}, like=tensor)
    np.testing.assert_allclose(fitted.transform(guest), [[0, 5]], atol=1e-4)
    later = LabeledTensor.from_documents(counts, metadata | {"year": [1, 2, 2, 2]}, feature_names=words)
    with pytest.raises(ValueError, match=r"mode 1 \('year'\).*like="):
        fitted.transform(later)
    assert fitted.fit(counts).get_topic_tree()["0"].profiles == {}


def test_only_verbose_prints(capsys):
    model().fit(planted_tree())
    assert capsys.readouterr() == ("", "")
    model(verbose=1).fit(planted_tree())
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize("hierarchy", HIERARCHIES)
def test_sizes_add_up_and_order_the_siblings(hierarchy):
    tree = model((2, 3, 7), hierarchy=hierarchy, max_iter=5).fit(low_rank((9, 8, 14), 7)[0]).get_topic_tree()
    assert sum(root.size for root in tree.levels[0]) == pytest.approx(1)
    for parent in (*tree.levels[0], *tree.levels[1]):
        sizes = [child.size for child in parent.children]
        assert parent.size == pytest.approx(sum(sizes), abs=1e-12)
        assert sizes == sorted(sizes, reverse=True)
