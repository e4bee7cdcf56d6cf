"""Refiling documents, adding a leaf from examples, and replaying the edits that need documents."""

import pickle
import zlib
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from planted import zipf_texts
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.pipeline import make_pipeline

import hitopic
from hitopic import APHTM, NeuralNCPD, edit

SAVED = Path(__file__).parents[1] / "saved"
# Row n is on theme n % 6. The last two rows are copies of the first.
TRAIN = zipf_texts(range(6), 480, 0) + zipf_texts([0], 1, 0) * 2
NEW, UNSEEN = zipf_texts([8], 10, 1), zipf_texts([8], 60, 2)


@cache
def fitted(estimator=APHTM, vectorizer=CountVectorizer):
    return make_pipeline(vectorizer(min_df=2), estimator((2, 6), random_state=0)).fit(TRAIN)


@pytest.fixture(params=[APHTM, NeuralNCPD])
def pipe(request):
    return fitted(request.param)


def leaves(model, texts):
    return hitopic.predict_path(model, texts)[:, -1]


def assert_sizes_count(model, texts):
    filed, topics = leaves(model, texts), hitopic.get_topic_tree(model).levels[-1]
    assert_allclose([t.size for t in topics], [np.mean(filed[filed != ""] == t.id) for t in topics])


def page_entry(rows, topics):
    checksums = [zlib.crc32(TRAIN[row].encode()) for row in rows]
    return {"action": "refile", "rows": rows, "topics": topics, "checksums": checksums, "follow": False}


def test_the_page_s_refile_moves_its_rows_and_their_copies_only(pipe):
    expected = leaves(pipe, TRAIN)
    one, two = expected[1:3].tolist()
    edited = edit.apply(pipe, [page_entry([0, 6, 12], [one, one, two]), page_entry([6], [two])], X=TRAIN)
    expected[[0, 480, 481]], expected[[6, 12]] = one, two
    assert_array_equal(leaves(edited, TRAIN), expected)
    assert_array_equal(edited.transform(TRAIN[13:480]), pipe.transform(TRAIN[13:480]))
    assert_array_equal(edited[-1].components_, pipe[-1].components_)
    assert_sizes_count(edited, TRAIN)
    assert hitopic.get_topic_tree(edit.apply(pipe, edited[-1].edits_, X=TRAIN)) == hitopic.get_topic_tree(
        edited
    )


def test_the_page_s_refile_checks_its_texts(pipe):
    edits, X = [page_entry([1], ["0.0"])], pipe[0].transform(TRAIN)
    for texts in (TRAIN[::-1], TRAIN[:1]):
        with pytest.raises(ValueError, match="other documents"):
            edit.apply(pipe, edits, X=texts)
    with pytest.raises(ValueError, match="Pass the texts as documents"):
        edit.apply(pipe[-1], edits, X=X)
    assert edit.apply(pipe[-1], edits, X=X, documents=TRAIN).predict_path(X[1])[0, -1] == "0.0"
    with pytest.warns(UserWarning, match="first row 482, have the same word counts"):
        edit.apply(pipe, edits, X=[*TRAIN, TRAIN[1].upper()])


def test_documents_like_the_refiled_ones_follow_and_take_their_words_along(pipe):
    zero, one, two = leaves(pipe, TRAIN[:3])
    merged = edit.merge(pipe, [zero, one])
    edited = edit.refile(merged, TRAIN[1:240:6], two, corpus=TRAIN)
    assert np.mean(leaves(edited, zipf_texts([1], 100, 5)) == two) > 0.8
    others = zipf_texts([0, 2, 3, 4, 5], 200, 5)
    assert np.mean(leaves(edited, others) == leaves(merged, others)) > 0.97
    assert_sizes_count(edited, TRAIN)
    tree = hitopic.get_topic_tree(edited)
    assert "t1w0" in tree[two].words
    assert "t1w0" not in tree[zero].words


def test_a_training_document_changes_its_leaf_and_a_new_one_joins(pipe):
    target, new = leaves(pipe, TRAIN[1:2])[0], zipf_texts([3], 4, 7)
    edited = edit.refile(pipe, TRAIN[2:5] + new, target, follow=False, corpus=TRAIN)
    assert_sizes_count(edited, TRAIN + new)
    # Without the corpus, a new document shows by a word that its leaf never held.
    new = [f"{text} t4w0 t4w1" for text in new]
    assert_sizes_count(edit.refile(pipe, TRAIN[2:5] + new, target, follow=False), TRAIN + new)


@pytest.mark.parametrize("vectorizer", [CountVectorizer, TfidfVectorizer])
def test_a_refiled_document_stays_through_later_edits_training_and_saving(vectorizer, tmp_path):
    pipe, text = fitted(APHTM, vectorizer), [f"{UNSEEN[0]} w1 w2"]
    one, two = leaves(pipe, TRAIN[1:3])
    pipe = edit.grow(edit.refile(pipe, text, one, follow=False), UNSEEN)
    pipe = edit.add(pipe, NEW, "Eight")
    assert pipe[-1].n_topics_[-1] >= 8
    pipe[-1].partial_fit(pipe[0].transform(zipf_texts(range(6), 60, 3) + text))
    hitopic.save(edit.merge(pipe, [two, one]), tmp_path / "model")
    pipe = hitopic.load(tmp_path / "model")
    assert leaves(pipe, text) == [two]
    assert pipe[-1].predict_path(pipe[0].transform(text).astype(np.float32))[0, -1] == two
    split = edit.split(pipe, two, TRAIN)
    assert leaves(split, text)[0] in split[-1].edits_[-1]["added"]
    assert split[-1].get_feature_names_out()[split.transform(text).argmax()] == leaves(split, text)[0]
    assert leaves(edit.drop(pipe, two), text) == [""]


def test_a_document_can_be_taken_from_a_dropped_topic(pipe):
    one, two = leaves(pipe, TRAIN[1:3])
    edited = edit.refile(edit.drop(pipe, one), TRAIN[1:2], two, follow=False)
    assert leaves(edited, [TRAIN[1], TRAIN[7]]).tolist() == [two, ""]
    assert_sizes_count(edited, TRAIN)


@pytest.mark.parametrize("vectorizer", [CountVectorizer, TfidfVectorizer])
def test_ten_examples_make_a_leaf_for_their_theme(vectorizer):
    old = fitted(APHTM, vectorizer)
    edited = edit.add(old, iter(NEW), " Eight ")
    leaf = hitopic.get_topic_tree(edited)[edited[-1].edits_[0]["added"][-1]]
    assert (leaf.name, leaf.words[0][:2]) == ("Eight", "t8")
    assert set(leaves(edited, NEW)) == {leaf.id}
    assert np.mean(leaves(edited, UNSEEN) == leaf.id) > 0.85
    assert np.mean(leaves(edited, TRAIN) == leaves(old, TRAIN)) > 0.97
    assert leaf.size == pytest.approx(10 / (len(TRAIN) + 10), rel=0.02)
    assert "t8w0" not in old[0].vocabulary_


def test_a_leaf_is_added_where_it_is_told_or_says_why_not():
    root = hitopic.get_topic_tree(fitted())["1"]
    assert edit.add(fitted(), NEW, "Eight", parent=root)[-1].edits_[0]["added"] == [f"1.{len(root.children)}"]
    for model, name, parent, cause in [
        (fitted(), "", None, "name must be"),
        (fitted(), "A", "0.0", "is a leaf"),
        (fitted(NeuralNCPD), "A", None, "needs APHTM, or NeuralNCPD with learn_from"),
    ]:
        with pytest.raises(ValueError, match=cause):
            edit.add(model, NEW, name, parent=parent)


def test_a_log_finds_each_edit_s_documents_and_holds_no_text():
    edited = edit.refile(edit.split(fitted(), "0.0", TRAIN, random_state=None), TRAIN[5:9], "1.0")
    edited = edit.regroup(edit.add(edit.grow(edited, UNSEEN), later := zipf_texts([9], 8, 1), "Nine"), 3)
    log = edited[-1].edits_
    again = edit.apply(fitted(), log, X=later[::-1] + UNSEEN + TRAIN)
    assert hitopic.get_topic_tree(again) == hitopic.get_topic_tree(edited)
    assert not any(" ".join(text.split()[:2]).encode() in pickle.dumps(edited) for text in TRAIN[5:9] + later)
    for texts in (later + UNSEEN + TRAIN[::-1], later + UNSEEN[1:] + TRAIN, later[1:] + UNSEEN + TRAIN):
        with pytest.raises(ValueError, match="other documents"):
            edit.apply(fitted(), log, X=texts)


@pytest.mark.parametrize(
    "name", ["v1/aphtm-plain", "v2/aphtm-v1-edited", "v2/aphtm-auto", "v2/ncpd-documents"]
)
def test_older_models_can_be_refiled(name):
    old = hitopic.load(SAVED / f"{name}.npz")
    X, leaf = np.random.default_rng(0).poisson(40 * old.components_), old.get_feature_names_out()[-1]
    edited = edit.refile(old, X[:1], leaf)
    assert edited.predict_path(X)[:, -1].tolist() == [leaf, *old.predict_path(X)[1:, -1]]
    assert sum(topic.size for topic in edited.get_topic_tree().levels[-1]) == pytest.approx(1)
