import pickle

import joblib
import numpy as np
import pytest
import sklearn
import torch
from planted import planted
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer, TfidfTransformer
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import hitopic
from hitopic import APHTM, NeuralNCPD, metrics
from hitopic._compute.runtime import limit_threads, thread_budget

DATA = planted()
TEXTS = DATA.texts
both = pytest.mark.parametrize("cls", [APHTM, NeuralNCPD])
pytestmark = pytest.mark.filterwarnings("ignore:.*stay empty")


@estimator_checks.parametrize_with_checks(
    [
        APHTM(),
        APHTM((2, 3), learn_from="words", max_iter=3),
        NeuralNCPD(),
        NeuralNCPD(loss="poisson", learn_from="documents", n_init=1),
    ]
)
def test_estimator_checks(estimator, check):
    check(estimator)


@both
@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize(
    "check",
    [
        "check_dataframe_column_names_consistency",
        "check_get_feature_names_out_error",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_global_output_transform_pandas",
    ],
)
def test_checks_that_check_estimator_leaves_out(cls, check):
    getattr(estimator_checks, check)(cls.__name__, cls((2, 3)))


@both
def test_a_pipeline_with_a_classifier(cls):
    pipe = make_pipeline(CountVectorizer(), cls((2, 4), random_state=0), LogisticRegression())
    pipe = pickle.loads(pickle.dumps(clone(pipe).fit(TEXTS, DATA.themes)))
    new = planted(seed=1)
    assert pipe.score(new.texts, new.themes) > 0.95
    tree = hitopic.get_topic_tree(pipe, X=iter(new.texts))
    assert tree["0.0"].documents[0].text in new.texts
    assert list(pipe[:-1].get_feature_names_out()) == [topic.id for topic in tree.levels[1]]
    np.testing.assert_array_equal(
        hitopic.transform_levels(pipe, new.texts)[1], pipe[:-1].transform(new.texts)
    )


@both
@pytest.mark.parametrize("scoring", [None, metrics.coherence_scorer])
def test_a_parallel_search_on_raw_text_without_labels(cls, scoring):
    grid = {f"{cls.__name__.lower()}__n_topics": [1, (2, 4)]}
    search = GridSearchCV(
        make_pipeline(CountVectorizer(), cls(random_state=0)), grid, scoring=scoring, cv=2, n_jobs=2
    )
    search.fit(TEXTS)
    assert search.best_index_ == 1
    tree = hitopic.get_topic_tree(search)
    assert {tree[leaf].words[0][:2] for leaf in hitopic.predict_path(search, TEXTS[:1])[:, 1]} == {"t0"}


def test_the_vocabulary_follows_selection_and_nesting():
    words = make_pipeline(CountVectorizer(), SelectKBest(chi2, k=48), "passthrough", TfidfTransformer())
    pipe = make_pipeline(words, APHTM(4, random_state=0)).fit(TEXTS, DATA.themes)
    tree = hitopic.get_topic_tree(pipe, n_words=3)
    for theme, (leaf,) in enumerate(hitopic.predict_path(pipe, TEXTS[:4])):
        assert {word[:2] for word in tree[leaf].words} == {f"t{theme}"}


def test_hashed_words_get_placeholder_names():
    pipe = make_pipeline(HashingVectorizer(n_features=256, alternate_sign=False), APHTM(2)).fit(TEXTS)
    assert all(word[0] == "x" for word in hitopic.get_topic_tree(pipe)["0"].words)


def test_what_is_not_a_fitted_topic_model_is_refused():
    with pytest.raises(TypeError, match="APHTM, NeuralNCPD or ByPassage"):
        hitopic.get_topic_tree(CountVectorizer())
    for unfitted in (APHTM(), make_pipeline(CountVectorizer(), APHTM()), GridSearchCV(APHTM(), {})):
        with pytest.raises(NotFittedError):
            hitopic.predict_path(unfitted, TEXTS)


@both
@pytest.mark.parametrize("routing", [False, True])
def test_topic_pipeline_hands_over_the_vocabulary(cls, routing, tmp_path):
    steps = [("words", CountVectorizer()), ("topics", cls(4, random_state=0))]
    with sklearn.config_context(enable_metadata_routing=routing):
        for pipe in (
            hitopic.TopicPipeline(steps),
            hitopic.TopicPipeline([*steps, ("labels", LogisticRegression())], memory=str(tmp_path)),
        ):
            fitted = clone(pipe).fit(TEXTS, DATA.themes)
            assert fitted["topics"].get_topic_tree()["0"].words[0] in DATA.words
        assert hitopic.TopicPipeline(steps).fit_transform(TEXTS).shape == (240, 4)


def test_threads_are_not_oversubscribed():
    share = max(1, joblib.cpu_count() // 2)
    assert max(joblib.Parallel(n_jobs=2)(joblib.delayed(thread_budget)(n) for n in (None, -1, 64))) <= share
    with limit_threads(1):
        assert torch.get_num_threads() == 1


@both
def test_transform_and_search_on_dask(cls):
    from distributed import Client, LocalCluster

    model = cls((2, 4), random_state=0).fit(DATA.X)
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster), joblib.parallel_config(backend="dask"):
        parts = joblib.Parallel(n_jobs=2)(
            joblib.delayed(model.transform)(DATA.X[at : at + 60]) for at in range(0, 240, 60)
        )
        search = GridSearchCV(
            cls(random_state=0), {"n_topics": [1, 4]}, cv=2, n_jobs=2, error_score="raise"
        ).fit(DATA.X)
    np.testing.assert_allclose(np.vstack(parts), model.transform(DATA.X), atol=1e-9)
    assert search.best_params_ == {"n_topics": 4}
