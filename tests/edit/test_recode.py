"""`refile` in a model with codes."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import hitopic
from hitopic import APHTM, edit

N_ROWS = 1500
RANDOM = np.random.default_rng(0)
# Each of 60 small themes has a code, so 60 coded rows miss many themes.
THEMES = np.arange(N_ROWS) % 60
X = RANDOM.poisson(0.01, (N_ROWS, 60 * 6)) + np.eye(60, dtype=int)[THEMES].repeat(6, axis=1) * RANDOM.poisson(
    1, (N_ROWS, 360)
)
X[np.arange(N_ROWS), 6 * THEMES] += 1
CODES, ORDER = np.array(["App", "Billing", "Staff"], dtype=object)[THEMES % 3], RANDOM.permutation(N_ROWS)
FIRST, MORE, REST = ORDER < 45, (ORDER >= 45) & (ORDER < 150), ORDER >= 150


def fit(rows, codes=CODES, n_topics=(3, 9), **given):
    return APHTM(n_topics, max_iter=0, random_state=0).fit(X, labels=np.where(rows, codes, None), **given)


def names(model, **given):
    tree = model.get_topic_tree(n_words=1)
    return np.array([tree[id].name for id in model.predict_path(X, **given)[:, 0]])


@pytest.fixture(scope="module")
def model():
    return fit(FIRST)


@pytest.fixture(scope="module")
def wrong(model):
    return MORE & (names(model) != CODES)


def test_corrections_give_half_of_the_gain_of_a_new_fit(model, wrong):
    edited = edit.refile(model, X[wrong], CODES[wrong])
    assert_array_equal(names(edited)[wrong], CODES[wrong])
    before, after, anew = (np.mean((names(m) == CODES)[REST]) for m in (model, edited, fit(FIRST | wrong)))
    assert after - before > (anew - before) / 2 > 0.03


def test_sizes_count_the_followers_and_the_edit_can_be_replayed(model, wrong):
    edited = edit.refile(model, X[wrong], CODES[wrong], corpus=X)
    paths = edited.predict_path(X)
    for topic in edited.get_topic_tree():
        assert topic.size == pytest.approx((paths == topic.id).any(axis=1).mean())
    assert_array_equal(edit.apply(model, edited.edits_, X=X).predict_path(X), paths)


def test_without_follow_no_other_row_moves(model, wrong):
    edited = edit.refile(model, X[wrong], CODES[wrong], follow=False)
    assert_array_equal(edited.predict_path(X[REST]), model.predict_path(X[REST]))


def test_both_classifiers_of_a_model_with_embeddings_learn():
    vectors = np.eye(60)[THEMES]
    model = fit(FIRST, embeddings=vectors)
    edited = edit.refile(model, X[MORE], CODES[MORE], embeddings=vectors[MORE])
    for given in ({}, {"embeddings": vectors}):
        before, after = (np.mean((names(m, **given) == CODES)[REST]) for m in (model, edited))
        assert after > before + 0.05


def test_a_parent_may_be_given_by_id_name_or_topic_and_its_own_rows_stay(model):
    paths, tree = model.predict_path(X[:30]), model.get_topic_tree()
    found = [edit.refile(model, X[:30], topic).predict_path(X[:30]) for topic in ("1", " billing", tree["1"])]
    assert set(found[0][:, 0]) == {"1"}
    assert_array_equal(found[1:], found[:2])
    assert_array_equal(found[0][paths[:, 0] == "1"], paths[paths[:, 0] == "1"])


def test_a_numbered_code_is_not_silently_taken_for_an_id():
    model = fit(FIRST, THEMES % 3 + 1)
    assert set(names(edit.refile(model, X[:3], 1))[:3]) == {"1"}
    with pytest.raises(ValueError, match="id of one topic, and the name of the code"):
        edit.refile(model, X[:3], "1")


def test_a_name_must_be_of_one_topic_and_lists_need_passages(model):
    with pytest.raises(ValueError, match="are called 'Twin'"):
        edit.refile(edit.rename(model, {"0.0": "Twin", "1.0": "Twin"}), X[:1], "Twin")
    with pytest.raises(ValueError, match="need a ByPassage"):
        hitopic.edit.refile(model, X[:1], [["App", "Staff"]])
