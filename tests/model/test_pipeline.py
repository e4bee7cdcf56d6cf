"""Failed fits and caching in a TopicPipeline, and metadata routing in any Pipeline."""

from unittest import mock

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_array_equal
from planted import planted
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline, make_union

import hitopic
from hitopic import APHTM, NeuralNCPD, TopicPipeline

DATA = planted()
TEXTS = DATA.texts
# These have as many words as TEXTS, in other columns, so a stale model would accept them silently.
OTHER_TEXTS = [" ".join(word[::-1] for word in text.split()) for text in TEXTS]
both = pytest.mark.parametrize("cls", [APHTM, NeuralNCPD])


@pytest.fixture
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


@both
@pytest.mark.parametrize("method", ["fit", "fit_transform"])
@pytest.mark.parametrize(
    "words",
    [CountVectorizer(), TfidfVectorizer(), make_union(make_pipeline(CountVectorizer()))],
    ids=["counts", "tfidf", "nested"],
)
def test_a_refused_fit_leaves_the_old_results(cls, method, words):
    pipe = TopicPipeline([("words", clone(words)), ("topics", cls(4, random_state=0))]).fit(TEXTS)
    weights, tree = pipe.transform(TEXTS), hitopic.get_topic_tree(pipe)
    with pytest.raises(ValueError, match="n_topics"):
        getattr(pipe.set_params(topics__n_topics=-1), method)(OTHER_TEXTS)
    assert_array_equal(pipe.transform(TEXTS), weights)
    assert hitopic.get_topic_tree(pipe) == tree


@pytest.mark.parametrize("has_memory", [False, True])
def test_an_interrupt_in_the_last_step_rolls_back_every_step(has_memory, tmp_path):
    labels = SGDClassifier(warm_start=True, random_state=0)
    steps = [("words", CountVectorizer()), ("topics", APHTM(4, random_state=0)), ("labels", labels)]
    pipe = TopicPipeline(steps, memory=str(tmp_path) if has_memory else None)
    fit = SGDClassifier.fit

    def interrupt():
        def fit_and_stop(*arguments):
            fit(*arguments)
            raise KeyboardInterrupt

        with mock.patch.object(SGDClassifier, "fit", fit_and_stop), pytest.raises(KeyboardInterrupt):
            pipe.fit(OTHER_TEXTS, DATA.themes[::-1])

    interrupt()
    with pytest.raises(NotFittedError):
        pipe.predict(TEXTS)
    scores = pipe.fit(TEXTS, DATA.themes).decision_function(TEXTS)
    interrupt()
    assert_array_equal(pipe.decision_function(TEXTS), scores)


@both
def test_memory_refits_the_model_only_if_its_own_input_changes(cls, tmp_path):
    steps = [("words", CountVectorizer()), ("topics", cls(4, random_state=0)), ("last", LogisticRegression())]
    pipe = TopicPipeline(steps, memory=str(tmp_path))
    with mock.patch.object(cls, "_keep", autospec=True, side_effect=cls._keep) as finished_fits:
        for steps_allowed in (100, 200):
            clone(pipe).set_params(last__max_iter=steps_allowed).fit(TEXTS, DATA.themes)
        pipe.fit(TEXTS, DATA.themes).set_params(last__max_iter=300).fit(TEXTS, DATA.themes)
        assert finished_fits.call_count == 1
    # The counts stay the same, and only the words differ.
    pipe.fit([" ".join(f"z{word}" for word in text.split()) for text in TEXTS], DATA.themes)
    assert pipe["topics"].get_topic_tree()["0"].words[0].startswith("z")


@both
@pytest.mark.parametrize("kind", [Pipeline, TopicPipeline])
@pytest.mark.usefixtures("routing")
def test_a_search_scores_with_routing(cls, kind):
    pipe = kind([("words", CountVectorizer()), ("topics", cls(random_state=0))])
    search = GridSearchCV(pipe, {"topics__n_topics": [1, 4]}, cv=2, error_score="raise").fit(TEXTS)
    best = search.best_estimator_
    assert best[-1].n_topics_ == (4,)
    assert best.score(TEXTS) == best[-1].score(best[0].transform(TEXTS))
    with pytest.raises(ValueError, match="sample_weight"):
        best.score(TEXTS, sample_weight=np.ones(len(TEXTS)))


@pytest.mark.parametrize("name", ["embeddings", "vectors"])
@pytest.mark.usefixtures("routing")
def test_embeddings_reach_transform_also_after_saving(name, tmp_path):
    E = np.eye(4)[DATA.themes] + np.random.default_rng(0).normal(0, 0.3, (len(TEXTS), 4))
    request = {"embeddings": name == "embeddings" or name}
    model = APHTM(4, random_state=0).set_fit_request(**request).set_transform_request(**request)
    pipe = make_pipeline(CountVectorizer(), model).fit(TEXTS, **{name: E})
    expected = model.transform(pipe[0].transform(TEXTS), embeddings=E)
    assert not np.array_equal(expected, pipe.transform(TEXTS))
    with sklearn.config_context(enable_metadata_routing=False):
        hitopic.save(hitopic.edit.rename(pipe, {"0": "First"}), tmp_path / "model.npz")
        opened = hitopic.load(tmp_path / "model.npz")
    for each in (pipe, opened, clone(opened).fit(TEXTS, **{name: E})):
        assert_array_equal(each.transform(TEXTS, **{name: E}), expected)
        assert np.isfinite(each.score(TEXTS))


@pytest.mark.usefixtures("routing")
def test_a_saved_neural_ncpd_keeps_its_requests(tmp_path):
    model = NeuralNCPD(2, n_init=1).set_fit_request(feature_names=False).set_transform_request(mode="by")
    hitopic.save(model.fit(DATA.X), tmp_path / "model.npz")
    requests = hitopic.load(tmp_path / "model.npz").get_metadata_routing()
    assert requests.fit.requests == {"feature_names": False, "embeddings": None}
    assert requests.transform.requests == {"mode": "by", "embeddings": None}
