"""Ways in which topic tools fail their users, for both estimators on a document-term matrix."""

import os
import pickle
import signal
import threading
import time
import warnings
from functools import partial

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import torch
from planted import assert_same_model, planted
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import hitopic
from hitopic import APHTM, NeuralNCPD, metrics

DATA = planted()
X = DATA.X


@pytest.fixture(scope="module", params=[APHTM, NeuralNCPD, partial(NeuralNCPD, loss="poisson")])
def make(request):
    return lambda n_topics=(2, 4), **options: request.param(n_topics, **{"random_state": 0, **options})


@pytest.fixture(scope="module")
def model(make):
    return make().fit(X)


def test_fit_transform_is_fit_then_transform(make, model):
    np.testing.assert_array_equal(make().fit_transform(X), model.transform(X))
    np.testing.assert_array_equal(model.transform(X), model.transform(X))


def test_a_row_does_not_depend_on_its_neighbours(model):
    rows = X[:20]
    whole = model.transform(rows)
    for size in (1, 7):
        parts = [model.transform(rows[start : start + size]) for start in range(0, 20, size)]
        np.testing.assert_allclose(np.vstack(parts), whole, rtol=0, atol=1e-9)
    np.testing.assert_allclose(model.transform(rows[::-1])[::-1], whole, rtol=0, atol=1e-9)


def test_a_seed_repeats_and_global_state_is_untouched(make, model):
    def state():
        numpy = np.random.get_state()
        return (
            numpy[1].tolist(),
            numpy[2],
            torch.get_rng_state().tolist(),
            torch.get_num_threads(),
            torch.get_default_dtype(),
        )

    np.random.rand(), torch.rand(3)
    before = state()
    again = make().fit(X)
    make(n_jobs=1).fit(X).transform(X)
    assert state() == before
    assert_same_model(model, again, X)
    assert model.get_topic_tree() == again.get_topic_tree()


def test_torch_settings_of_the_caller_do_not_matter(make, model):
    torch.set_default_dtype(torch.float64)
    try:
        with torch.no_grad():
            again = make().fit(X)
    finally:
        torch.set_default_dtype(torch.float32)
    assert_same_model(model, again, X)


def test_odd_rows(make):
    odd = np.zeros((4, X.shape[1] + 1))
    odd[1, 0], odd[2, 40], odd[3, -1] = 1, 1e6, 5
    train = np.pad(X.toarray(), ((0, 0), (0, 1)))
    fitted = make().fit(np.vstack([train, odd[:2]]))
    weights = fitted.transform(odd)
    assert np.isfinite(weights).all()
    assert weights[1:3].argmax(axis=1).tolist() == fitted.transform(train[[0, 3]]).argmax(axis=1).tolist()
    assert np.isfinite(fitted.score(odd))
    assert all(f"x{X.shape[1]}" not in topic.words for topic in fitted.get_topic_tree())
    if isinstance(fitted, APHTM):
        np.testing.assert_allclose(weights.sum(axis=1), 1)
        np.testing.assert_allclose(weights[3], weights[0])


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_extreme_scales_give_the_same_topics(make, scale):
    assert adjusted_rand_score(DATA.themes, make().fit_transform(X * scale).argmax(axis=1)) > 0.95


def test_one_row_more_than_a_batch():
    fitted = APHTM((2, 4), batch_size=64, random_state=0).fit(X[:65])
    assert adjusted_rand_score(DATA.themes, fitted.transform(X).argmax(axis=1)) > 0.95


@pytest.mark.parametrize("small", [X[:3], X[:, :3], X[:1, :1]], ids=["documents", "words", "one cell"])
def test_more_topics_than_documents_or_words(make, small):
    with pytest.warns(UserWarning, match="empty"):
        fitted = make((2, 8)).fit(small)
    assert np.isfinite(fitted.transform(small)).all()
    assert all(topic.children for topic in fitted.get_topic_tree().levels[0])


@pytest.mark.parametrize("rate", [100, 1e30])
def test_a_huge_learning_rate_never_gives_nan(rate):
    try:
        fitted = APHTM((2, 4), learning_rate=rate, random_state=0).fit(X)
    except ValueError as error:
        assert "learning_rate" in str(error)  # noqa: PT017 (either outcome is right)
    else:
        assert np.isfinite(fitted.components_).all()
        assert np.isfinite(fitted.transform(X)).all()


@pytest.mark.parametrize("seed", range(5))
def test_ten_documents_in_two_blocks(make, seed):
    tiny = np.kron(np.eye(2), np.random.default_rng(seed).integers(1, 4, (5, 2)))
    fitted = make(2, random_state=seed).fit(tiny)
    assert adjusted_rand_score([0] * 5 + [1] * 5, fitted.transform(tiny).argmax(axis=1)) == 1
    assert sorted(sorted(t.words) for t in fitted.get_topic_tree(n_words=2)) == [["x0", "x1"], ["x2", "x3"]]


@pytest.mark.parametrize("seed", range(3))
def test_a_planted_tree_comes_back(make, seed):
    fitted = make(random_state=seed).fit(X)
    paths, tree = fitted.predict_path(X), fitted.get_topic_tree()
    for level, truth in enumerate([DATA.themes // 2, DATA.themes]):
        assert adjusted_rand_score(truth, fitted.transform_levels(X)[level].argmax(axis=1)) > 0.95
        assert adjusted_rand_score(truth, paths[:, level]) > 0.95
    assert all(tree[leaf].parent is tree[root] for root, leaf in paths)
    assert [len(root.children) for root in tree.levels[0]] == [2, 2]


def test_surplus_topics_show_in_the_metrics():
    right, surplus = (metrics.report(APHTM(n, random_state=0).fit(X), X)["all"] for n in (4, 20))
    assert right["near_duplicates"] == right["unused"] == 0
    assert surplus["near_duplicates"] > 0


def test_a_search_finds_enough_topics(make):
    six = planted(6, 1).X
    search = GridSearchCV(make(), {"n_topics": [2, 6, 20]}, cv=2).fit(six)
    assert search.best_params_["n_topics"] != 2
    assert search.score(sp.vstack([six[:50]] * 3)) == pytest.approx(search.score(six[:50]))


def test_a_search_does_not_favour_the_smallest_vocabulary(make):
    grid = {"countvectorizer__max_features": [8, 144]}
    search = GridSearchCV(make_pipeline(CountVectorizer(), make(6)), grid, cv=2).fit(planted(6, 1).texts)
    assert search.best_params_["countvectorizer__max_features"] == 144


def test_coherence_is_finite_when_a_keyword_is_absent(model):
    reference = X[DATA.themes == 0][:5]
    assert -1 <= metrics.coherence_scorer(model, reference) < 0
    assert np.isfinite(metrics.report(model, reference)["all"]["npmi"])


def test_wrong_sizes_and_raw_text(make, model):
    with pytest.raises(ValueError, match=r"(?s)73.*72|72.*73"):
        model.transform(np.ones((2, 73)))
    with pytest.raises(ValueError, match="3 words, but the model has 72"):
        model.get_topic_tree(["a", "b", "c"])
    for texts in (DATA.texts, np.array(DATA.texts), pd.Series(DATA.texts), "one text"):
        for method in (make().fit, model.transform):
            with pytest.raises(ValueError, match="CountVectorizer"):
                method(texts)


@pytest.mark.parametrize(("value", "cause"), [(-1, "(?i)negative"), (np.nan, "NaN"), (np.inf, "(?i)infinit")])
@pytest.mark.parametrize("container", [np.array, sp.csr_array])
def test_impossible_counts(make, model, value, cause, container):
    bad = X.toarray().astype(float)
    bad[3, 3] = value
    for method in (make().fit, model.transform):
        with pytest.raises(ValueError, match=cause):
            method(container(bad))


def test_impossible_requests(make):
    with pytest.raises(ValueError, match="all zero"):
        make().fit(np.zeros((5, 5)))
    for n_topics in [(8, 8), (8, 2, 32), (0,), (), 2.5, "many", 10**6]:
        with pytest.raises(ValueError, match="n_topics"):
            make(n_topics).fit(X)
    with pytest.raises(ValueError, match="no such CUDA device"):
        make(device=f"cuda:{torch.cuda.device_count()}").fit(X)


def untidy():
    """Reversed indices, every count in two entries, and an explicit zero in each row."""
    rows = [X[[row]] for row in range(X.shape[0])]
    indices = [np.r_[row.indices[::-1], row.indices, 71] for row in rows]
    data = [np.r_[row.data[::-1] - 1, np.ones(row.nnz), 0] for row in rows]
    offsets = np.r_[0, np.cumsum([len(row) for row in indices])]
    return sp.csr_array((np.concatenate(data), np.concatenate(indices), offsets), shape=X.shape)


def with_long_indices():
    matrix = X.copy()
    matrix.indices, matrix.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return matrix


FORMATS = {
    "csr_matrix": lambda: sp.csr_matrix(X),
    "csc": X.tocsc,
    "coo": X.tocoo,
    "array": X.toarray,
    "lists": lambda: X.toarray().tolist(),
    "untidy": untidy,
    "int16": lambda: X.astype(np.int16),
    "int64 indices": with_long_indices,
    "float32": lambda: X.astype(np.float32),
    "frame": lambda: pd.DataFrame(X.toarray()),
}


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_result(make, model, name):
    data = FORMATS[name]()
    before = pickle.dumps(
        [getattr(data, part, None) for part in ("indices", "indptr")]
        + [data.data if sp.issparse(data) else data]
    )
    fitted = make().fit(data)
    np.testing.assert_array_equal(fitted.components_, model.components_)
    np.testing.assert_allclose(
        fitted.transform(data), model.transform(X), rtol=0, atol=1e-5 if name == "float32" else 0
    )
    assert before == pickle.dumps(
        [getattr(data, part, None) for part in ("indices", "indptr")]
        + [data.data if sp.issparse(data) else data]
    )


def test_booleans_and_read_only_maps(make, model, tmp_path):
    assert_same_model(make().fit(X > 0), make().fit((X > 0).astype(int)), X)
    np.save(tmp_path / "counts.npy", X.toarray())
    mapped = np.load(tmp_path / "counts.npy", mmap_mode="r")
    with warnings.catch_warnings(action="error"):
        np.testing.assert_array_equal(make().fit_transform(mapped), model.transform(X))


def test_tfidf_serves_as_well_as_counts(make):
    if getattr(make(), "loss", None) == "poisson":
        pytest.skip("a Poisson loss refuses TF-IDF; see test_poisson.py")
    weighted = TfidfTransformer().fit_transform(X)
    assert adjusted_rand_score(DATA.themes, make().fit_transform(weighted).argmax(axis=1)) > 0.95


def test_words_of_any_script_stay_intact(model, tmp_path):
    words = ["经济", "हिन्दी", "café", "🙂", "new york", *DATA.words[5:]]
    tree = model.get_topic_tree(words, n_words=len(words))
    assert all(set(topic.words) == set(words) for topic in tree)
    assert all(word in str(tree) for word in words[:5])
    tree.to_json(tmp_path / "tree.json")
    assert hitopic.TopicTree.from_json(tmp_path / "tree.json") == tree


def test_a_gpu_model_opens_without_a_gpu(model, tmp_path, monkeypatch):
    moved = pickle.loads(pickle.dumps(model)).set_params(device="cuda")
    hitopic.save(moved, tmp_path / "model.npz")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    for opened in (pickle.loads(pickle.dumps(moved)), hitopic.load(tmp_path / "model.npz")):
        assert_same_model(opened, model, X, atol=1e-9)
        assert opened.get_topic_tree(DATA.words) == model.get_topic_tree(DATA.words)


@pytest.mark.parametrize("fitted_before", [False, True])
def test_ctrl_c_stops_a_fit_and_leaves_the_estimator_as_it_was(make, model, fitted_before):
    estimator = make().fit(X) if fitted_before else make()
    estimator.set_params(
        **{"max_iter": 10**6, "tol": 0} if isinstance(estimator, APHTM) else {"n_init": 10**4}
    )
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
    began = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        estimator.fit(planted(3, 2).X)
    signal.signal(signal.SIGINT, previous)
    assert time.monotonic() - began < 20
    if fitted_before:
        assert_same_model(estimator, model, X)
    else:
        with pytest.raises(NotFittedError):
            estimator.transform(X)
