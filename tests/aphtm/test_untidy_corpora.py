"""Corpora as they come: repeats, footers, stop words, small themes, huge texts and empty columns."""

import warnings

import numpy as np
import pytest
import scipy.sparse as sp
from planted import planted
from sklearn.metrics import adjusted_rand_score

from hitopic import APHTM

# Short texts from many words, so that what is added to them can drown their themes.
OPTIONS = {"n_roots": 3, "n_children": 2, "n_documents": 600, "n_own": 80, "length": 20}
DATA, NEW = planted(**OPTIONS), planted(**OPTIONS, seed=1)
N_WORDS = len(DATA.words)


def fit(X, n_topics=(3, 6), seed=0):
    return APHTM(n_topics, max_iter=2, random_state=seed).fit(X)


def assert_finds_the_tree(model, X=DATA.X):
    for truth, found in zip([DATA.themes // 2, DATA.themes], model.predict_path(X).T, strict=True):
        assert adjusted_rand_score(truth, found) > 0.95


@pytest.mark.parametrize("kept", [1.0, 0.95], ids=["copies", "near copies"])
def test_repeated_texts_get_their_own_topics_and_leave_the_others_as_they_were(kept):
    random = np.random.default_rng(0)
    texts = random.multinomial(60, np.ones(N_WORDS) / N_WORDS, 4)
    X = sp.vstack([DATA.X, sp.csr_array(random.binomial(np.repeat(texts, 200, axis=0), kept))], format="csr")
    model = fit(X, (4, 10))
    assert_finds_the_tree(model)
    assert adjusted_rand_score(np.arange(800) // 200, model.predict_path(X[600:])[:, -1]) == 1
    np.testing.assert_allclose(sorted(topic.size for topic in model.get_topic_tree().levels[1])[-4:], 1 / 7)


def test_a_footer_on_half_of_the_documents_splits_nothing():
    has_footer = np.random.default_rng(0).random(600) < 0.5
    X = sp.hstack([DATA.X, np.outer(has_footer, np.ones(60))], format="csr")
    assert_finds_the_tree(fit(X), X)


def test_training_does_not_let_a_footer_move_a_document():
    # Here the footer is likelier under one root, so topics gain by learning it.
    has_footer = np.random.default_rng(0).random(600) < np.where(DATA.themes < 2, 0.8, 0.3)
    model = APHTM((3, 6), max_iter=40, tol=0, random_state=0)
    model.fit(sp.hstack([DATA.X, np.outer(has_footer, np.ones(60))], format="csr"))
    without, signed = (model.transform(sp.hstack([NEW.X, np.full((600, 60), n)])) for n in (0, 1))
    assert np.mean(without.argmax(axis=1) == signed.argmax(axis=1)) > 0.95


def test_stop_words_need_no_list():
    random, odds = np.random.default_rng(0), 1 / np.arange(1, 41)
    X = sp.hstack(
        [DATA.X, random.multinomial(random.integers(10, 100, 600), odds / odds.sum())], format="csr"
    )
    assert_finds_the_tree(fit(X), X)


def test_a_few_huge_texts_leave_the_others_as_well_predicted():
    odds = np.random.default_rng(0).dirichlet(np.full(N_WORDS, 0.3))
    huge = np.random.default_rng(0).multinomial(15_000, odds, 5)
    mixed = fit(sp.vstack([DATA.X, sp.csr_array(huge)], format="csr"))
    assert mixed.perplexity(NEW.X) < 1.05 * fit(DATA.X).perplexity(NEW.X)


@pytest.mark.parametrize("seed", range(3))
def test_a_theme_of_ten_documents_has_its_own_size_and_words(seed):
    themes = np.repeat(np.arange(4), [330, 330, 330, 10])
    X = np.random.default_rng(0).multinomial(10, np.kron(np.eye(4), np.ones(8) / 8)[themes])
    model = APHTM((3, 6), random_state=seed).fit(X)
    (leaf,) = set(model.predict_path(X[-10:])[:, 1])
    for words in ("typical", "distinct", "probable"):
        topic = model.get_topic_tree(words=words, n_words=8)[leaf]
        assert set(topic.words) == {f"x{column}" for column in range(24, 32)}
    assert 0.005 < topic.size < 0.02


def test_too_many_leaves_point_to_auto():
    with pytest.warns(UserWarning, match='128 leaves.*600 documents.*n_topics="auto"'):
        APHTM(max_iter=0).fit(DATA.X)
    with warnings.catch_warnings(action="error"):
        fit(DATA.X)


def test_empty_columns_change_nothing():
    columns = np.sort(np.random.default_rng(0).choice(20_000, N_WORDS, replace=False))
    X = sp.csr_array((DATA.X.data, columns[DATA.X.indices], DATA.X.indptr), shape=(600, 20_000))
    names = [f"x{column}" for column in range(20_000)]
    seeds = {"seed_words": {"five": [names[columns[400]]]}, "max_iter": 2, "random_state": 0}
    wide = APHTM((3, 6), **seeds).fit(X, feature_names=names)
    plain = APHTM((3, 6), **seeds).fit(DATA.X, feature_names=[names[column] for column in columns])
    np.testing.assert_array_equal(wide.word_vectors_[columns], plain.word_vectors_)
    np.testing.assert_allclose(wide.transform(X), plain.transform(DATA.X), atol=2e-3)
    np.testing.assert_allclose(wide.components_.sum(axis=1), 1)
    for words in ("typical", "distinct"):
        for ours, theirs in zip(
            wide.get_topic_tree(words=words), plain.get_topic_tree(words=words), strict=True
        ):
            assert (ours.words, ours.anchors) == (theirs.words, theirs.anchors)
    # Few rows are weighed from their own words and stored sums, and many from the whole vocabulary.
    many = wide.transform(sp.vstack([X] * 4, format="csr"))
    np.testing.assert_allclose(wide.transform(X[:3]), many[:3], rtol=0, atol=1e-9)
