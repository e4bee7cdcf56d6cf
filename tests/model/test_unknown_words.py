"""Words that the vectorizer lacks lower the fit of a raw text."""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from planted import zipf_texts
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

import hitopic
from hitopic import APHTM, NeuralNCPD

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

TRAIN, NEW = zipf_texts(range(4), 1000, 0), zipf_texts(range(4), 600, 1)
# Each has a few words of one theme, which alone would fit well, among many of another language.
FOREIGN = [f"t{row % 4}w0 t{row % 4}w1 " + " ".join(f"wort{i}" for i in range(20)) for row in range(40)]


@cache
def fitted(estimator=APHTM, **options):
    words = CountVectorizer(**{"min_df": 5} | options)
    return make_pipeline(words, estimator(4, random_state=0)).fit(TRAIN)


@pytest.mark.parametrize(
    "options", [{}, {"min_df": 1}, {"max_df": 0.2}, {"max_features": 300}, {"ngram_range": (1, 2)}], ids=str
)
def test_foreign_texts_are_flagged_and_few_of_the_training_kind(options):
    flagged = hitopic.predict_path(fitted(**options), FOREIGN + NEW, min_fit=0.05)[:, 0] == ""
    assert flagged[:40].all()
    assert flagged[40:].mean() < 0.09


def test_each_unknown_word_lowers_the_fit():
    texts = [NEW[0] + "".join(f" wort{i}" for i in range(n)) for n in range(40)]
    fit = hitopic.document_table(fitted(), texts)["fit"].to_numpy()
    assert (np.diff(fit) <= 0).all()
    assert fit[-1] < 0.05 < fit[0]


def test_every_reader_of_raw_text_gives_one_fit_whatever_the_other_rows():
    texts = FOREIGN[:3] + NEW[:50]
    fit = hitopic.document_table(fitted(), texts)["fit"].to_numpy()
    pipe = hitopic.TopicPipeline(fitted().steps)
    assert_array_equal(pipe.score_samples(iter(texts)), fit)
    assert_array_equal([pipe.score_samples([text])[0] for text in texts], fit)
    assert_array_equal(hitopic.predict_path(pipe, iter(texts), min_fit=0.3)[:, 0] == "", fit < 0.3)


def test_words_outside_a_fixed_vocabulary_do_not_count():
    pipe = fitted(vocabulary=tuple(f"t{theme}w{i}" for theme in range(4) for i in range(20)))
    assert_array_equal(hitopic.document_table(pipe, NEW)["fit"], pipe.score_samples(NEW))


@pytest.mark.parametrize("estimator", [APHTM, NeuralNCPD])
def test_shares_warn_only_where_most_rows_fit_nothing(estimator):
    hitopic.topic_shares(fitted(estimator), FOREIGN + NEW[:100], np.arange(140) % 2)
    hitopic.topic_shares(fitted(estimator), [" ".join(text.split()[::6]) for text in NEW], [0] * len(NEW))
    with pytest.warns(UserWarning, match="40 of 40 rows fit no topic"):
        hitopic.topic_shares(fitted(estimator), FOREIGN, np.arange(40) % 2)


@pytest.mark.parametrize(
    "model", [APHTM(1, random_state=0), NeuralNCPD(1, learn_from="documents", random_state=0)]
)
def test_a_tree_of_one_leaf_ranks_texts_of_its_own_kind_evenly(model):
    pipe = make_pipeline(CountVectorizer(min_df=3), model).fit(zipf_texts([0], 400, 0))
    fit = pipe.score_samples(zipf_texts([0], 200, 1))
    assert np.quantile(fit, [0.25, 0.5, 0.75]) == pytest.approx([0.25, 0.5, 0.75], abs=0.15)
