"""`fit(X, labels=)`: a tree that follows a codebook."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from planted import planted
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline

import hitopic
from hitopic import APHTM

DATA, NEW = planted(3, 2, n_documents=360), planted(3, 2, seed=1)
FINE, COARSE = (np.array(list(names))[DATA.themes] for names in ("uvwxyz", "AABBCC"))
FEW = np.arange(360) < 36


def given(codes, rows=FEW):
    return np.where(rows, np.asarray(codes, dtype=object), None)


def fit(labels, n_topics=(3, 6), X=DATA.X, embeddings=None, feature_names=None, **options):
    model = APHTM(n_topics, max_iter=1, random_state=0, **options)
    return model.fit(X, labels=labels, embeddings=embeddings, feature_names=feature_names)


def names(model, level=0, X=DATA.X, **side):
    tree = model.get_topic_tree(n_words=1)
    return np.array([tree[id].name or "" for id in model.predict_path(X, **side)[:, level]])


def test_codes_overrule_the_tree_that_the_data_would_give_and_the_data_divide_them():
    across = np.array(list("abcabc"))
    model = fit(given(across[DATA.themes]))
    assert [topic.name for topic in model.get_topic_tree().levels[0]] == ["a", "b", "c"]
    assert_array_equal(names(model, X=NEW.X), across[NEW.themes])
    assert adjusted_rand_score(DATA.themes, model.predict_path(DATA.X)[:, 1]) == 1
    assert_array_equal(model.transform(NEW.X).argmax(axis=1), model.transform(NEW.X * 1.0).argmax(axis=1))


@pytest.mark.parametrize("n_topics", [(4, 6), 6, "auto"])
def test_what_no_code_covers_gets_topics_of_its_own(n_topics):
    is_coded = DATA.themes % 3 == 0
    model = fit(given(FINE, FEW & is_coded), n_topics)
    assert_array_equal(names(model), np.where(is_coded, FINE, ""))
    assert adjusted_rand_score(DATA.themes, model.predict_path(DATA.X)[:, -1]) > 0.95


def test_with_no_other_topic_every_row_gets_a_code():
    assert set(names(fit(given(FINE, FEW & (DATA.themes < 2)), (2, 6)))) == {"u", "v"}


@pytest.mark.parametrize("n_topics", [(3, 6), (3, 6, 9), "auto"])
def test_a_table_gives_several_levels_and_a_row_may_give_one_of_them(n_topics):
    table = pd.DataFrame({"a": given(COARSE, np.arange(360) < 60), "b": given(FINE)})
    table.loc[:5, "a"] = None
    model = fit(table, n_topics)
    assert_array_equal([names(model, 0), names(model, 1)], [COARSE, FINE])


def test_a_code_without_finer_codes_and_an_uncoded_theme_get_children_without_names():
    table = {"a": given(COARSE, FEW & (DATA.themes < 4)), "b": given(FINE, FEW & (DATA.themes < 1))}
    model = fit(table, (3, 6))
    assert_array_equal(names(model, 0), np.where(DATA.themes < 4, COARSE, ""))
    assert_array_equal(names(model, 1), np.where(DATA.themes < 1, FINE, ""))
    assert adjusted_rand_score(DATA.themes, model.predict_path(DATA.X)[:, 1]) > 0.95


def test_codes_can_be_the_leaves():
    model = fit(given(FINE), seed_level=-1)
    assert_array_equal(names(model, 1), FINE)
    assert adjusted_rand_score(COARSE, model.predict_path(DATA.X)[:, 0]) == 1


def test_seed_words_and_labels_go_together():
    seeds = {"B": ["r1w0", "r1w1"]}
    model = fit(given(COARSE, FEW & (COARSE != "B")), seed_words=seeds, feature_names=DATA.words)
    assert_array_equal(names(model), COARSE)


def test_a_seeded_topic_holds_only_what_its_seeds_support():
    model = fit(None, (2, 6), seed_words={"u": ["t0w0", "t0w1"]}, feature_names=DATA.words)
    assert_array_equal(names(model) == "u", DATA.themes == 0)


def test_one_example_is_enough_beside_a_code_with_many():
    rows = (DATA.themes < 4) | (np.arange(360) == 4)
    assert_array_equal(names(fit(given(COARSE, rows)))[DATA.themes < 5], COARSE[DATA.themes < 5])


def test_embeddings_help_where_they_are_given_and_words_suffice():
    vectors = np.eye(6)[DATA.themes] + np.random.default_rng(0).normal(0, 0.1, (360, 6))
    model = fit(given(COARSE), embeddings=vectors)
    assert_array_equal([names(model), names(model, embeddings=vectors)], [COARSE] * 2)
    vague = np.zeros((3, DATA.X.shape[1]))
    vague[:, [72, 84, 96]] = 1
    assert names(model, X=vague, embeddings=vectors[[0, 2, 4]]).tolist() == ["A", "B", "C"]


def test_a_frequent_text_keeps_its_code():
    X = sp.vstack([DATA.X, np.repeat(np.eye(DATA.X.shape[1])[[0]], 200, axis=0)], format="csr")
    model = fit([*given(COARSE), *[None] * 199, "C"], X=X)
    assert set(names(model, X=X[360:])) == {"C"}


NUMBERS = given(DATA.themes // 2 + 1)


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (pd.Categorical(given(COARSE), ["C", "unused", "B", "A"]), "ABC"),
        (pl.Series(given(COARSE).tolist()), "ABC"),
        (np.where(FEW, COARSE, " "), "ABC"),
        ([" a ", "a", "b\N{NO-BREAK SPACE}", *given(COARSE)[3:]], "ABC"),
        (pd.DataFrame({"code": given(COARSE), "empty": np.nan}), "ABC"),
        (pd.Series(NUMBERS, dtype=float), "123"),
        (pd.Series(NUMBERS, dtype="Int64"), "123"),
        (np.where(FEW, DATA.themes // 2, -1), "012"),
    ],
)
def test_labels_as_people_keep_them(labels, expected):
    assert_array_equal(names(fit(labels)), np.array(list(expected))[DATA.themes // 2])


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (COARSE[:36], "36 values, but X has 360 rows"),
        ([None] * 360, "no row a code"),
        (given(FINE), "need 6 topics at level 0, but n_topics has only 3"),
        ({"a": COARSE, "b": np.where(DATA.themes % 2, "other", FINE)}, "'other' under 'A' and 'B'"),
        ({"a": FINE, "b": COARSE}, "coarsest column first"),
        ({"a": COARSE, "b": FINE, "c": FINE}, "3 levels of codes"),
        (DATA.themes // 2 - 1, "-1 may be a code"),
        ([["A", "B"], *[["A"]] * 359], "one code for each row"),
        (pd.Series(COARSE).sample(frac=1, random_state=0), "same order"),
    ],
)
def test_bad_labels_name_the_cause(labels, cause):
    with pytest.raises(ValueError, match=cause):
        fit(labels)


def test_a_code_needs_an_example_with_words():
    with pytest.raises(ValueError, match="'D' only to rows with no known word"):
        fit([*given(COARSE), "D"], (4, 6), X=sp.vstack([DATA.X, DATA.X[:1] * 0]))


def test_pipelines_cross_validation_saving_and_later_batches(tmp_path):
    pipe = make_pipeline(CountVectorizer(), APHTM((3, 6), max_iter=1, random_state=0))
    texts, codes = np.array(DATA.texts), {"aphtm__labels": given(COARSE, np.arange(360) % 7 == 0)}
    folds = cross_validate(pipe, texts, params=codes, cv=2, return_estimator=True)["estimator"]
    hitopic.save(folds[0], tmp_path / "model")
    opened = hitopic.load(tmp_path / "model")
    opened[-1].partial_fit(counts := opened[0].transform(texts))
    assert_array_equal(names(opened[-1], X=counts), COARSE)


def test_the_target_of_a_later_classifier_is_no_label():
    pipe = make_pipeline(APHTM(3, max_iter=1, random_state=0), LogisticRegression()).fit(DATA.X, FINE)
    assert not any(topic.name for topic in pipe[0].get_topic_tree())
