"""Topics from a tensor's documents, and the projection of any mode."""

import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
import tensorly as tl
from numpy.testing import assert_allclose, assert_array_equal
from planted import planted
from sample_tensors import planted_tree
from scipy.optimize import nnls
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import hitopic
from hitopic import LabeledTensor, NeuralNCPD

DATA, RANDOM = planted(n_documents=480), np.random.default_rng(0)
# Every author writes on every theme, so the cells cannot tell themes apart. Only theme 3 has a season.
META = pd.DataFrame({"author": RANDOM.choice(list("abcdef"), 480), "month": RANDOM.integers(1, 4, 480)})
META.loc[DATA.themes == 3, "month"] = 3
both_losses = pytest.mark.parametrize("loss", ["squared", "poisson"])


def pooled(rows=slice(None), columns=("author", "month"), **options):
    return LabeledTensor.from_documents(
        DATA.X[rows], META[list(columns)][rows], feature_names=DATA.words, **options
    )


@cache
def fitted(loss="squared", learn_from="documents"):
    return NeuralNCPD((2, 4), learn_from=learn_from, loss=loss, n_init=2, random_state=0).fit(pooled())


@both_losses
def test_topics_are_subjects_with_profiles_and_texts(loss):
    model = fitted(loss)
    paths, tree = model.predict_path(DATA.X), model.get_topic_tree(X=pooled(), documents=DATA.texts)
    assert adjusted_rand_score(DATA.themes, paths[:, 1]) == 1
    assert adjusted_rand_score(DATA.themes // 2, paths[:, 0]) == 1
    for theme in range(4):
        topic = tree[paths[theme, 1]]
        for mode in ("author", "month"):
            truth = META[mode][DATA.themes == theme].value_counts(normalize=True)
            assert_allclose([topic.profiles[mode][label] for label in truth.index], truth, atol=0.07)
        assert [best.text for best in topic.documents] == [DATA.texts[best.row] for best in topic.documents]
        assert [DATA.themes[best.row] for best in topic.documents] == [theme] * 5
    assert tree == model.get_topic_tree(X=DATA.X, documents=DATA.texts)


@both_losses
def test_a_slice_weighs_what_its_documents_do(loss):
    model = fitted(loss)
    for level, weights in enumerate(model.transform_levels(DATA.X)):
        for mode in ("author", "month"):
            expected = pd.DataFrame(weights).groupby(META[mode]).sum()
            assert_allclose(model.transform_levels(pooled(), mode=mode)[level], expected)
    assert_allclose(model.transform(pooled(weighting="tfidf")), model.transform(pooled()))
    assert_allclose(
        model.transform(pooled(columns=("month", "author")), mode="author"), model.transform(pooled())
    )
    assert model.score(pooled()) == model.score(DATA.X) > 0


def test_errors_are_those_on_the_pooled_weighted_documents():
    X = LabeledTensor.from_documents(TfidfTransformer().fit_transform(DATA.X), META).to_coo().toarray()
    errors = [np.linalg.norm(X - tl.cp_to_tensor(cp)) / np.linalg.norm(X) for cp in fitted().cp_tensors_]
    assert_allclose(fitted().reconstruction_errors_, errors)


def test_slices_keep_their_documents_and_their_rows():
    model, part = fitted(), pickle.loads(pickle.dumps(pooled()[[4, 1, 4]]))[1:]
    assert_allclose(model.transform(part), model.transform(pooled())[[1, 4]])
    best = [best for topic in model.get_topic_tree(X=part, documents=DATA.texts) for best in topic.documents]
    assert {META["author"][each.row] for each in best} == {"b", "e"}
    assert all(each.text == DATA.texts[each.row] for each in best)
    search = GridSearchCV(model, {"n_topics": [1, 4]}, cv=2).fit(pooled())
    assert search.best_params_ == {"n_topics": 4}


def test_a_saved_model_files_raw_texts_in_every_table(tmp_path):
    words = CountVectorizer(vocabulary=DATA.words).fit([""])
    hitopic.save(make_pipeline(words, hitopic.edit.move(fitted(), "0.0", "1")), tmp_path / "model.npz")
    pipe = hitopic.load(tmp_path / "model.npz")
    assert adjusted_rand_score(DATA.themes, hitopic.document_table(pipe, DATA.texts)["topic_1"]) == 1
    shares = hitopic.topic_shares(pipe, DATA.texts, META["month"], level=1).set_index(["topic", "group"])
    seasonal = hitopic.predict_path(pipe, DATA.texts[3:4])[0, 1]
    assert_allclose(
        shares.loc[seasonal, "share"],
        (META["month"][DATA.themes == 3].size / META["month"].eq(3).sum()) * np.r_[0, 0, 1],
        atol=0.01,
    )
    assert len(hitopic.topic_words(pipe, DATA.texts, META["author"])) == 6 * 2


def test_the_tables_read_a_tensor_s_documents(tmp_path):
    model, authors = fitted(), pooled().labels["author"]
    for table in (hitopic.topic_shares, hitopic.topic_words):
        pd.testing.assert_frame_equal(table(model, pooled(), authors), table(model, DATA.X, META["author"]))
    pd.testing.assert_frame_equal(
        *(pd.DataFrame(hitopic.metrics.report(model, X)) for X in (pooled(), DATA.X))
    )
    assert tuple(hitopic.document_table(model, pooled())["author"]) == authors
    tree = model.get_topic_tree(X=pooled()[2:])
    author, month = META.iloc[(row := tree["0"].documents[0].row)]
    assert tree.to_dict()["model"]["slices"][str(row)] == f"{author}, {month}"


def test_texts_in_another_order_and_another_vectorizer_are_refused():
    with pytest.raises(ValueError, match="index of the tensor's metadata in another order"):
        fitted().get_topic_tree(X=pooled(), documents=pd.Series(DATA.texts)[::-1])
    with pytest.raises(ValueError, match="not the one that the model was fitted with"):
        hitopic.document_table(make_pipeline(CountVectorizer().fit(DATA.texts), fitted()), DATA.texts)


def test_a_matrix_is_its_own_documents():
    model = NeuralNCPD((2, 4), learn_from="documents", n_init=2, random_state=0).fit(DATA.X)
    assert_array_equal(model.transform(DATA.X), fitted().transform(DATA.X))


@pytest.mark.parametrize("X", [pooled().to_coo(), LabeledTensor(pooled().to_coo(), pooled().labels)])
def test_a_tensor_without_documents_says_how_to_build_one(X):
    for call in (NeuralNCPD(2, learn_from="documents").fit, fitted().transform):
        with pytest.raises(ValueError, match=r"LabeledTensor\.from_documents\(counts"):
            call(X)


@pytest.mark.parametrize("order", [3, 4])
@pytest.mark.parametrize("missing", [False, True])
def test_any_mode_is_projected_by_least_squares(order, missing):
    X = planted_tree(order=order, noise=0.1)
    model = NeuralNCPD((2, 4), n_init=2, missing="impute", random_state=0).fit(X)
    mode, factors = order - 2, model.cp_tensors_[-1].factors
    new = np.take(X, [7, 2], axis=mode)
    if missing:
        new[np.random.default_rng(0).random(new.shape) < 0.3] = np.nan
    design = tl.tenalg.khatri_rao(factors, skip_matrix=mode)
    expected = [nnls(design[~np.isnan(row)], row[~np.isnan(row)])[0] for row in tl.unfold(new, mode)]
    assert_allclose(model.transform(new, mode=mode), expected, atol=1e-8)


@pytest.mark.parametrize("options", [{"loss": "poisson"}, {"hierarchy": "per_mode", "max_iter": 2}, {}])
def test_next_month_needs_no_refit_and_is_matched_by_labels(options):
    weighting = None if "loss" in options else "tfidf"
    model = NeuralNCPD((2, 4), n_init=1, random_state=0, **options).fit(pooled(weighting=weighting))
    # Author "a" is silent next month, which otherwise repeats month 2.
    rows = (META["month"].eq(2) & META["author"].ne("a")).to_numpy()
    known = model.transform_levels(pooled(rows, like=pooled(weighting=weighting)), mode="month")
    dense = pooled().to_coo().toarray()[:, [1]] * (np.arange(6) > 0)[:, None, None]
    meta = {"month": np.full(rows.sum(), 4), "author": pd.Categorical(META["author"][rows], list("fedcb"))}
    new = LabeledTensor.from_documents(DATA.X[rows], meta, feature_names=DATA.words)
    for level, weights in enumerate(model.transform_levels(new, mode="month")):
        assert weights.any()
        assert_allclose(weights, model.transform_levels(dense, mode=1)[level])
        assert_allclose(weights, known[level][[1]])


@pytest.mark.parametrize(
    ("learn_from", "X", "mode", "message"),
    [
        ("cells", pooled(), "word", "any mode but the last"),
        ("cells", pooled(), 2, "any mode but the last"),
        ("cells", pooled(), "year", r"one of \['author', 'month', 0, 1\]"),
        ("cells", np.ones((5, 1, 72)), 1, "length 5 in mode 0"),
        ("cells", pooled(columns=["month"]), "month", "X has the modes"),
        ("cells", LabeledTensor.from_documents(DATA.X, META), "month", "words of X are not"),
        ("documents", LabeledTensor.from_documents(DATA.X, META), 0, "words of X are not"),
        ("documents", DATA.X, "month", "plain matrix"),
        ("documents", DATA.X[:, 1:], 0, "71 features"),
        (
            "cells",
            LabeledTensor.from_documents(DATA.X, META.assign(author="new"), feature_names=DATA.words),
            "month",
            "'author' has 1 label.*'new'",
        ),
    ],
)
def test_slices_that_do_not_fit_name_the_cause(learn_from, X, mode, message):
    with pytest.raises(ValueError, match=message):
        fitted(learn_from=learn_from).transform(X, mode=mode)
