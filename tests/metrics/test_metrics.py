import importlib.util
import math
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from planted import planted

from hitopic import APHTM, NeuralNCPD, metrics

DATA = planted()
YARDSTICK = Path(__file__).parents[3] / "shared" / "yardstick.py"


@pytest.fixture(scope="module")
def model():
    return APHTM((2, 4), random_state=0).fit(DATA.X, feature_names=DATA.words)


def naive_npmi(X, a, b, never_met):
    both = np.mean([row[a] > 0 and row[b] > 0 for row in X])
    if both in (0, 1):
        return never_met if both == 0 else 0
    return math.log(both / (np.mean(X[:, a] > 0) * np.mean(X[:, b] > 0))) / -math.log(both)


@given(arrays(int, (7, 6), elements=st.integers(0, 2)), st.sampled_from([0, -1]))
def test_npmi_and_clnpmi_follow_their_definitions(X, never_met):
    expected = np.mean([naive_npmi(X, a, b, never_met) for a, b in combinations([4, 0, 2], 2)])
    assert metrics.npmi([[4, 0, 2]], X, never_met=never_met) == pytest.approx([expected])
    expected = np.mean([naive_npmi(X, a, b, never_met) for a in (0, 1) for b in (3, 5)])
    links = metrics.clnpmi([[0, 1, 2], [0, 1, 2]], [[2, 3, 5], [2, 1, 0]], X, never_met=never_met)
    assert links == pytest.approx([expected, 0])


def test_small_cases_by_hand():
    assert metrics.topic_uniqueness([[0, 1], [1, 2], [3, 4]]).tolist() == [0.75, 0.75, 1]
    assert metrics.topic_quality([[0, 1], [0, 1]], [[1, 1, 0], [0, 0, 1]]) == pytest.approx(0.5)
    assert metrics.coverage([[0], [1]], [[1, 0], [1, 0], [0, 1]], [[1, 0], [0, 1], [0, 2]]) == pytest.approx(
        2 / 3
    )
    assert metrics.unused_topics([[0, 0, 0], [0, 1, 0], [0.1, 0.2, 0.7]]).tolist() == [0]
    assert metrics.near_duplicates([[5, 4, 0, 0], [0, 0, 1, 1], [4, 5, 0, 0]]).tolist() == [[0, 2]]
    (values,) = metrics.topic_specialization([[[1, 1], [1, 0]]], [[3, 3]])
    assert values == pytest.approx([0, 1 - 0.5**0.5])


def test_report_matches_the_single_scores(model):
    report, tree = metrics.report(model, DATA.X, n_words=10), model.get_topic_tree()
    roots, leaves = (
        np.array([[DATA.words.index(w) for w in t.words] for t in level]) for level in tree.levels
    )
    parents = roots[[topic.parent.index for topic in tree.levels[1]]]
    assert list(report) == [0, 1, "all"]
    assert report[1]["npmi"] == pytest.approx(metrics.npmi(leaves, DATA.X).mean())
    assert report["all"]["tq"] == pytest.approx(metrics.topic_quality(np.vstack([roots, leaves]), DATA.X))
    assert report["all"]["clnpmi"] == pytest.approx(metrics.clnpmi(leaves, parents, DATA.X).mean())
    assert math.isnan(report[0]["clnpmi"])
    assert report[0]["specialization"] < report[1]["specialization"]
    assert (report["all"]["n_topics"], report[1]["coverage"]) == (6, 1)


def test_report_takes_the_cells_of_a_tensor_as_documents():
    tensor = DATA.X.toarray().reshape(60, 4, -1)
    fitted = NeuralNCPD((2, 4), random_state=0).fit(tensor)
    leaves = [[int(word[1:]) for word in topic.words] for topic in fitted.get_topic_tree().levels[1]]
    assert metrics.report(fitted, tensor, n_words=10)[1]["npmi"] == pytest.approx(
        metrics.npmi(leaves, DATA.X).mean()
    )


@pytest.mark.skipif(not YARDSTICK.exists(), reason="the independent scorer is not beside this checkout")
def test_report_agrees_with_an_independent_scorer(model):
    spec = importlib.util.spec_from_file_location("yardstick", YARDSTICK)
    spec.loader.exec_module(yardstick := importlib.util.module_from_spec(spec))
    test = planted(seed=1, length=5, n_documents=60).X
    corpus = type(
        "Corpus",
        (),
        {"train": DATA.X, "test": test, "vocabulary": DATA.words, "y_train": None, "y_test": None},
    )
    theirs, ours = yardstick.score_model(model, corpus), metrics.report(model, test, words="distinct")
    for name in ("npmi", "tu", "tq", "clnpmi"):
        assert ours["all"][name] == pytest.approx(theirs[name])
    assert [ours[level]["coverage"] for level in (0, 1)] == pytest.approx(
        [theirs["coverage0"], theirs["coverage1"]]
    )
    assert 1 - ours[1]["unused"] / 4 == theirs["used"]


def test_an_intruder_comes_from_another_root(model):
    tree = model.get_topic_tree()
    questions = metrics.word_intrusion(tree, share=1, random_state=0)
    assert questions == metrics.word_intrusion(tree, share=1, random_state=0)
    assert sorted(question.topic for question in questions) == sorted(topic.id for topic in tree)
    for topic, words, intruder in questions:
        assert set(words) == {*tree[topic].words[:5], intruder}
        assert intruder in {other.words[0] for other in tree if other.id[0] != topic[0]}
    assert len({words.index(intruder) for _, words, intruder in questions}) > 1
    assert len(metrics.word_intrusion(tree)) == 2


def test_topics_are_matched_by_their_words(model):
    tree = model.get_topic_tree()
    order = np.random.default_rng(0).permutation(len(DATA.words))
    other = APHTM((2, 4), random_state=5).fit(DATA.X[:, order]).get_topic_tree(np.array(DATA.words)[order])
    for id, match in metrics.match_topics(tree, other).items():
        assert other[match.id].words[0][:2] == tree[id].words[0][:2]
        assert match.similarity > 0.7
    partial = metrics.match_topics(tree, tree.subtree("1"))
    assert partial["0"] == (None, 0)
    assert partial["1.1"] == ("1.1", pytest.approx(1))
    with pytest.raises(ValueError, match="2 and 1 levels"):
        metrics.match_topics(tree, tree.cut(0))


@pytest.mark.parametrize("cls", [APHTM, NeuralNCPD])
def test_real_topics_are_stable_and_those_of_noise_are_not(cls):
    real = planted(n_own=30).X
    noise = sp.csr_array(np.random.default_rng(0).poisson(0.05, (200, 600)))
    high, low = (
        list(metrics.topic_stability(cls(n, random_state=0).fit(X), X, n_seeds=2, random_state=0).values())
        for X, n in ((real, 4), (noise, 12))
    )
    assert min(high) > 0.9
    assert np.mean(low) < 0.7


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: metrics.npmi([[0.5, 0.2]], [[1, 1]]), "whole numbers"),
        (lambda: metrics.npmi([[0, 7]], [[1, 1]]), "2 words"),
        (lambda: metrics.npmi([[0, 1]], ["raw text"]), "CountVectorizer"),
        (lambda: metrics.npmi([[0, 1]], [[1, 1]], never_met=1), "never_met"),
        (lambda: metrics.clnpmi([[0], [1]], [[0]], [[1, 1]]), "each of 2 children"),
        (lambda: metrics.coverage([[0]], [[1, 0]], [[1, 1]]), "weights must have"),
        (lambda: metrics.topic_specialization([[[1, 0]]]), "needs X"),
    ],
)
def test_bad_input(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_blank_rows_change_no_score(model):
    padded = np.vstack([DATA.X.toarray(), np.zeros(DATA.X.shape)])
    assert metrics.report(model, padded)["all"] == pytest.approx(metrics.report(model, DATA.X)["all"])
