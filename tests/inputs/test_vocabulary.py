"""Topics show the real words, however the vocabulary reaches them."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sample_models import ESTIMATORS, corpus, fitted, pipeline
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer

import hitopic
from hitopic import LabeledTensor, get_topic_tree

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

TEXTS, THEME = corpus()
FRAME = pd.DataFrame({"text": TEXTS, "theme": THEME})
CONTAINERS = {
    "keys": lambda words: words.vocabulary_.keys(),
    "values": lambda words: {column: word for word, column in words.vocabulary_.items()}.values(),
    "series of columns": lambda words: pd.Series(words.vocabulary_),
    "frame": lambda words: pd.DataFrame({"word": words.get_feature_names_out()}),
    "polars frame": lambda words: pl.DataFrame({"word": list(words.get_feature_names_out())}),
    "arrow table": lambda words: pa.table({"word": words.get_feature_names_out()}),
    "bytes": lambda words: [word.encode() for word in words.get_feature_names_out()],
}


@pytest.fixture(params=ESTIMATORS)
def pipe(request):
    return fitted(request.param)


def vectorizer():
    return CountVectorizer(token_pattern=r"\S+")


@pytest.mark.parametrize("name", CONTAINERS)
def test_words_are_matched_with_their_columns(pipe, name):
    words, expected = CONTAINERS[name](pipe[0]), tuple(pipe[0].get_feature_names_out())
    assert pipe[-1].get_topic_tree(words) == get_topic_tree(pipe, words) == get_topic_tree(pipe)
    counts = pipe[0].transform(TEXTS)
    assert LabeledTensor.from_documents(counts, {"a": THEME}, feature_names=words).labels["word"] == expected


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_so_they_are_in_a_fit_and_in_a_tensor(estimator):
    pipe = fitted(estimator)
    counts, keys = pipe[0].transform(TEXTS), pipe[0].vocabulary_.keys()
    assert pipeline(estimator)[-1].fit(counts, feature_names=keys).get_topic_tree() == get_topic_tree(pipe)
    assert list(LabeledTensor(counts, {"row": range(120), "word": keys}).labels["word"]) == sorted(keys)


def test_known_words_in_another_order_are_refused(pipe):
    shuffled = list(pipe[0].vocabulary_)
    counts = pd.DataFrame(pipe[0].transform(TEXTS).toarray(), columns=sorted(shuffled))
    like = LabeledTensor.from_documents(counts, {"a": THEME})
    for call in (
        lambda: get_topic_tree(pipe, shuffled),
        lambda: type(pipe[-1])(2).fit(counts, feature_names=shuffled),
        lambda: LabeledTensor.from_documents(counts, {"a": THEME}, feature_names=shuffled),
        lambda: LabeledTensor.from_documents(counts[shuffled], {"a": THEME}, like=like),
    ):
        with pytest.raises(ValueError, match="in another order"):
            call()


def unchanged(counts):
    return counts * 1


# Each gives the model the plain counts, so the model that was fitted on those serves.
PREFIXES = {
    "function": lambda: ([vectorizer(), FunctionTransformer(unchanged)], TEXTS),
    "ufunc": lambda: ([vectorizer(), FunctionTransformer(np.abs)], TEXTS),
    "function, then names": lambda: (
        [vectorizer(), FunctionTransformer(unchanged), TfidfTransformer(norm=None, use_idf=False)],
        TEXTS,
    ),
    "columns": lambda: ([ColumnTransformer([("w", vectorizer(), "text")])], FRAME),
    "function in columns": lambda: (
        [ColumnTransformer([("w", make_pipeline(vectorizer(), FunctionTransformer(unchanged)), "text")])],
        FRAME,
    ),
    "union": lambda: ([make_union(vectorizer())], TEXTS),
}


@pytest.mark.parametrize("name", PREFIXES)
def test_the_words_are_followed_through_the_steps(pipe, name):
    steps, X = PREFIXES[name]()
    prefix = make_pipeline(*steps).fit(X)
    longer = make_pipeline(prefix, pipe[-1])
    assert get_topic_tree(longer) == pipe[-1].get_topic_tree(prefix) == get_topic_tree(pipe)
    assert hitopic.document_table(longer, X)["label_1"].equals(hitopic.document_table(pipe, TEXTS)["label_1"])


def test_a_word_of_two_columns_keeps_its_steps_name():
    columns = ColumnTransformer([("title", vectorizer(), "text"), ("body", vectorizer(), "text")])
    tree = get_topic_tree(make_pipeline(columns, hitopic.NeuralNCPD(2, n_init=1)).fit(FRAME))
    assert {word.partition("__")[0] for word in tree["0"].words} == {"title", "body"}


def test_a_step_that_moves_columns_warns(pipe):
    swap = [1, 0, *range(2, len(pipe[0].vocabulary_))]
    longer = make_pipeline(pipe[0], FunctionTransformer(lambda counts: counts[:, swap]), pipe[-1])
    with pytest.warns(UserWarning, match="lost in FunctionTransformer.*feature_names="):
        assert get_topic_tree(longer) == pipe[-1].get_topic_tree()
    hitopic.document_table(longer, TEXTS, tree=get_topic_tree(longer, pipe[0].get_feature_names_out()[swap]))


def test_made_up_names_do_not_hide_the_models_words(pipe):
    weighted = make_pipeline(TfidfTransformer(), hitopic.NeuralNCPD(2, n_init=1))
    weighted.fit(pipe[0].transform(TEXTS), neuralncpd__feature_names=pipe[0])
    assert set(get_topic_tree(weighted)["0"].words) <= pipe[0].vocabulary_.keys()


def test_frozen_steps_are_seen_through_and_saved(pipe, tmp_path):
    words, model = FrozenEstimator(pipe[0]), FrozenEstimator(pipe[-1])
    for frozen in (FrozenEstimator(pipe), make_pipeline(words, model)):
        hitopic.save(frozen, tmp_path / "model")
        opened = hitopic.load(tmp_path / "model")
        assert type(opened) is type(frozen)
        assert (
            get_topic_tree(opened, X=TEXTS)
            == get_topic_tree(frozen, X=TEXTS)
            == get_topic_tree(pipe, X=TEXTS)
        )


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_the_order_of_first_use_is_told_from_the_counts_alone(estimator):
    random, words = np.random.default_rng(0), CountVectorizer()
    names = random.permutation([f"w{number}" for number in range(400)])
    counts = words.fit_transform(" ".join(names[row % 400]) for row in random.zipf(1.3, (200, 20)))
    model, listed = pipeline(estimator, n_topics=2, max_iter=1)[-1].fit(counts), list(words.vocabulary_)
    for call in (
        lambda: model.get_topic_tree(listed),
        lambda: get_topic_tree(model, listed),
        lambda: model.fit(counts, feature_names=listed),
        lambda: LabeledTensor.from_documents(counts, {"a": np.arange(200) % 2}, feature_names=listed),
    ):
        with pytest.raises(ValueError, match="in another order"):
            call()
    # The same list is right for columns that are in that order, as gensim's are.
    model.fit(counts[:, list(words.vocabulary_.values())], feature_names=listed)
    assert names[1] in {word for topic in model.get_topic_tree(words="probable") for word in topic.words}
