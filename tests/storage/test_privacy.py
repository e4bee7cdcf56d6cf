"""What is stored or shared does not give the training texts away."""

import json
import pickle

import numpy as np
import pytest
from sample_models import ESTIMATORS, corpus, pipeline
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline

import hitopic

SECRET = ["zoe", "roe", "owes", "bob", "poe"]
# The secret is in two texts, many times over. "thrice" is in three.
TEXTS = [" ".join(SECRET * 4) + f" {text}" * 9 for text in corpus()[0][:2]] + [
    f"thrice {text}" if row < 3 else text for row, text in enumerate(corpus()[0])
]


def assert_sorted(stored):
    places = [stored.index(word.encode()) for word in sorted(SECRET)]
    assert places == sorted(places)


@pytest.mark.parametrize("name", ESTIMATORS)
@pytest.mark.parametrize(
    "make",
    [
        CountVectorizer,
        TfidfVectorizer,
        lambda: FrozenEstimator(CountVectorizer().fit(TEXTS)),
        lambda: CountVectorizer(vocabulary=CountVectorizer().fit(TEXTS).vocabulary_),
    ],
)
def test_a_file_lists_the_words_by_column(name, make, tmp_path):
    pipe = make_pipeline(make(), pipeline(name, n_topics=2)[-1]).fit(TEXTS)
    hitopic.save(pipe, path := tmp_path / "model")
    header = np.load(path)["header"].tobytes()
    assert header.count(b'"zoe"') >= 1
    for listing in header.split(b'"zoe"')[:-1]:
        assert_sorted(listing + b"zoe")
    np.testing.assert_array_equal(hitopic.load(path).transform(TEXTS), pipe.transform(TEXTS))


def test_so_does_the_pickle_of_a_topic_pipeline_or_an_edited_one():
    assert_sorted(pickle.dumps(hitopic.TopicPipeline(pipeline("APHTM").steps).fit(TEXTS)))
    assert_sorted(pickle.dumps(hitopic.edit.rename(pipeline("APHTM").fit(TEXTS), {"0": "A"})))


def test_a_model_that_was_told_the_order_of_first_use_is_saved_without_it(tmp_path):
    pipe = pipeline("APHTM").fit(TEXTS)
    vars(pipe[-1]._state)["vocabulary"] = list(pipe[0].vocabulary_)  # Older releases took that list.
    hitopic.save(pipe, path := tmp_path / "model")
    assert hitopic.load(path)[-1].get_topic_tree() == hitopic.get_topic_tree(pipeline("APHTM").fit(TEXTS))


def assert_private(tree, tmp_path):
    tree.to_html(tmp_path / "page")
    hidden = set(SECRET) - {word for topic in tree for word in topic.words}
    assert len(hidden) >= 3
    for text in (tree.to_json(), (tmp_path / "page").read_text(encoding="utf-8")):
        assert [word for word in hidden if json.dumps(word) in text] == []
    assert not any(word.encode() in pickle.dumps(tree) for word in hidden)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_tree_holds_no_word_of_under_three_documents(name, tmp_path):
    pipe = pipeline(name, **({"n_anchors": 12} if name == "APHTM" else {})).fit(TEXTS)
    for model in (pipe, hitopic.edit.merge(pipe, ["0", "1"])):
        assert_private(tree := hitopic.get_topic_tree(model, n_words=1), tmp_path)
        assert tree.search("thrice")


@pytest.mark.parametrize("weighting", ["tfidf", None])
@pytest.mark.parametrize("learn_from", ["cells", "documents"])
def test_nor_does_that_of_a_tensor(weighting, learn_from, tmp_path):
    words, rows = CountVectorizer(), np.arange(len(TEXTS))
    X = hitopic.LabeledTensor.from_documents(
        words.fit_transform(TEXTS), {"a": rows % 4, "b": rows % 5}, feature_names=words, weighting=weighting
    )
    model = hitopic.NeuralNCPD(2, learn_from=learn_from, n_init=1, random_state=0).fit(X)
    assert_private(tree := model.get_topic_tree(n_words=1), tmp_path)
    if weighting or learn_from == "documents":
        assert tree.search("puck")
