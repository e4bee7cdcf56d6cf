"""Rows that get no topic, and trees that must not lend their labels."""

import copy

import pandas as pd
import pytest
from sample_models import ESTIMATORS, corpus, fitted, pipeline
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

import hitopic
from hitopic import TopicTree, document_table, get_topic_tree, topic_shares

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

TEXTS, THEME = corpus()
PATH = [f"{name}_{level}" for level in range(2) for name in ("topic", "label", "share")]


@pytest.fixture(params=ESTIMATORS)
def pipe(request):
    return fitted(request.param)


def test_a_row_with_no_known_word_has_missing_topics(pipe):
    table = document_table(pipe, ["", "Guten Morgen", "puck Morgen"])
    assert table[PATH].isna().to_numpy().tolist() == [[True] * 6, [True] * 6, [False] * 6]
    assert document_table(pipe, [""])[PATH].isna().all(axis=None)


def test_such_rows_count_in_no_share(pipe):
    padded = topic_shares(pipe, ["", *TEXTS, "Guten Morgen"], [0, *THEME, 9])
    pd.testing.assert_frame_equal(padded[:8], topic_shares(pipe, TEXTS, THEME))
    assert padded["share"][8:].isna().all()
    assert list(padded["n_documents"][8:]) == [0, 0]


def test_known_words_is_a_share_of_single_words_but_stop_words():
    words = CountVectorizer(stop_words=["the"], ngram_range=(1, 2), token_pattern=r"\S+")
    pipe = make_pipeline(words, hitopic.NeuralNCPD(2, n_init=1)).fit(TEXTS)
    table = document_table(pipe, ["the PUCK tax", "puck puck puck zebra", "zebra", "the"])
    assert list(table["known_words"]) == [1, 0.75, 0, 0]
    assert words.ngram_range == (1, 2)


def test_rows_under_min_fit_have_missing_topics():
    with pytest.raises(ValueError, match=r"min_fit needs score_samples"):
        document_table(fitted("NeuralNCPD"), TEXTS[:3], min_fit=0.05)
    pipe, texts = fitted("APHTM"), ["puck tax", *TEXTS[:2]]
    fit = document_table(pipe, texts)["fit"]
    assert list(document_table(pipe, texts, min_fit=fit[1:].min())[PATH].isna().sum(axis=1)) == [6, 0, 0]
    assert document_table(pipe, texts)[PATH].notna().all(axis=None)
    with pytest.raises(ValueError, match="from 0 to 1"):
        document_table(pipe, TEXTS[:3], min_fit=5)


def as_version_1(tree):
    fields = ["id", "label", "level", "index", "words", "weights", "size", "anchors", "documents", "profiles"]
    topics = [{name: topic[name] for name in fields} for topic in tree.to_dict()["topics"]]
    return TopicTree.from_dict({"version": 1, "topics": topics})


def named(tree):
    return tree.relabel({topic.id: f"Name {topic.id}" for topic in tree})


@pytest.fixture(scope="module", params=ESTIMATORS)
def rivals(request):
    """Two models of one shape, whose largest themes differ."""
    return [pipeline(request.param).fit(TEXTS + TEXTS[theme::4] * 2) for theme in (0, 3)]


@pytest.mark.parametrize("stored", [lambda tree: tree, as_version_1], ids=["stamped", "version 1"])
@pytest.mark.parametrize("part", [lambda t: t, lambda t: t.cut(0), lambda t: t.subtree("0.0")])
def test_only_the_models_own_tree_lends_its_labels(rivals, stored, part):
    (pipe, other), counts = rivals, rivals[0][0].transform(TEXTS)
    own, foreign = (stored(named(part(get_topic_tree(model)))) for model in (pipe, other))
    for model, X in [(pipe, TEXTS), (pipe[-1], counts)]:
        table = document_table(model, X, tree=own)
        assert {topic.label for topic in own} <= {*table["label_0"], *table["label_1"]}
        with pytest.raises(ValueError, match="another model"):
            document_table(model, X, tree=foreign)
        with pytest.raises(ValueError, match="another model"):
            topic_shares(model, X, THEME, tree=foreign)


@pytest.mark.parametrize("rivals", ["APHTM"], indirect=True)
def test_a_tree_outlasts_partial_fit(rivals):
    pipe, other = copy.deepcopy(rivals)
    tree, counts = named(get_topic_tree(pipe)), pipe[0].transform(TEXTS)
    pipe[-1].partial_fit(counts[2::4]).partial_fit(counts)
    for old in (tree, as_version_1(tree)):
        table = document_table(pipe, TEXTS, tree=old)
        assert list(table["label_1"]) == [f"Name {id}" for id in table["topic_1"]]
    with pytest.raises(ValueError, match="another model"):
        document_table(pipe, TEXTS, tree=as_version_1(get_topic_tree(other)))
    with pytest.warns(UserWarning, match="cannot be checked"):
        document_table(pipe[-1], counts, tree=as_version_1(tree))


def test_a_table_neither_builds_a_tree_nor_sorts_the_vocabulary(pipe, monkeypatch):
    tree = get_topic_tree(pipe)
    monkeypatch.setattr(type(pipe[-1]), "get_topic_tree", lambda *_, **__: pytest.fail("built a tree"))
    monkeypatch.setattr(CountVectorizer, "get_feature_names_out", lambda *_: pytest.fail("sorted the words"))
    (row,) = document_table(pipe, TEXTS[:1]).itertuples()
    assert (row.label_0, row.label_1) == (tree[row.topic_0].label, tree[row.topic_1].label)


def test_labels_follow_a_vectorizer_that_was_fitted_again():
    pipe = copy.deepcopy(fitted("NeuralNCPD"))
    before = document_table(pipe, TEXTS[:1])["label_1"][0]
    pipe[0].set_params(lowercase=False).fit([text.upper() for text in TEXTS])
    assert document_table(pipe, [TEXTS[0].upper()])["label_1"][0] == before.upper()
