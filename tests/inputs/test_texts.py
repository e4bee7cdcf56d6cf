"""Texts give the same results in every container, or an error that says what to pass."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from sample_models import ESTIMATORS, corpus, fitted, pipeline
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import hitopic

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

TEXTS, THEME = corpus()
CONTAINERS = {
    "index": pd.Index,
    "values": lambda texts: pd.Series(texts, dtype="string").values,
    "categorical": pd.Categorical,
    "dict values": lambda texts: dict(enumerate(texts)).values(),
    "2-D array": lambda texts: np.array(texts, dtype=object)[:, None],
    "pandas frame": lambda texts: pd.DataFrame({"text": texts}),
    "polars": pl.Series,
    "polars frame": lambda texts: pl.DataFrame({"text": texts}),
    "polars lazy frame": lambda texts: pl.LazyFrame({"text": texts}),
    "arrow": pa.array,
    "arrow chunks": lambda texts: pa.chunked_array([texts[:5], texts[5:]]),
    "arrow table": lambda texts: pa.table({"text": texts}),
    "arrow batch": lambda texts: pa.record_batch({"text": texts}),
}
READERS = [
    hitopic.document_table,
    hitopic.predict_path,
    hitopic.transform_levels,
    hitopic.to_pyldavis,
    lambda pipe, X: hitopic.topic_shares(pipe, X, THEME),
    lambda pipe, X: hitopic.get_topic_tree(pipe, X=X),
]


@pytest.fixture(params=ESTIMATORS)
def pipe(request):
    return fitted(request.param)


@pytest.mark.parametrize("name", CONTAINERS)
def test_every_container_reads_as_a_list_does(pipe, name):
    texts, tree = CONTAINERS[name](TEXTS), hitopic.get_topic_tree(pipe, X=TEXTS)
    pd.testing.assert_frame_equal(hitopic.document_table(pipe, texts), hitopic.document_table(pipe, TEXTS))
    assert_array_equal(hitopic.predict_path(pipe, texts), hitopic.predict_path(pipe, TEXTS))
    assert hitopic.get_topic_tree(pipe, X=texts) == tree
    assert pipe[-1].get_topic_tree(pipe[0], X=pipe[0].transform(TEXTS), documents=texts) == tree


@pytest.mark.parametrize("name", sorted(CONTAINERS.keys() - {"polars lazy frame"}))
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_texts_in_place_of_counts_point_to_a_vectorizer(estimator, name):
    with pytest.raises(ValueError, match="CountVectorizer"):
        getattr(hitopic, estimator)(2).fit(CONTAINERS[name](TEXTS))


@pytest.mark.parametrize("container", [list, pd.Series, pl.Series, pa.array])
def test_a_missing_text_is_an_empty_one(pipe, container):
    table = hitopic.document_table(pipe, container([None, TEXTS[0]]))
    pd.testing.assert_frame_equal(table, hitopic.document_table(pipe, ["", TEXTS[0]]))


@pytest.mark.parametrize("read", READERS)
@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, pa.table, dict])
def test_a_header_is_never_read_as_texts(pipe, read, table):
    with pytest.raises(ValueError, match=r"Pass the column|Pass its values"):
        read(pipe, table({"text": TEXTS, "title": TEXTS}))


def test_nor_is_it_by_a_step_of_the_users_own(pipe):
    lower = FunctionTransformer(lambda texts: [text.lower() for text in texts])
    cleaning = make_pipeline(lower, *(step for _, step in pipe.steps))
    assert list(hitopic.document_table(cleaning, pl.Series(TEXTS))["text"]) == TEXTS
    with pytest.raises(ValueError, match="Pass the column"):
        hitopic.predict_path(cleaning, pd.DataFrame({"text": TEXTS}))


def test_a_step_that_picks_the_column_gets_the_whole_table(pipe):
    picking = make_pipeline(FunctionTransformer(lambda table: table["text"]), pipe)
    table = hitopic.document_table(picking, pd.DataFrame({"text": TEXTS, "year": 2000}))
    assert_array_equal(table[["topic_0", "topic_1"]], hitopic.predict_path(pipe, TEXTS))


@pytest.mark.parametrize("method", ["fit", "fit_transform", "transform"])
def test_a_topic_pipeline_refuses_a_table(method):
    with pytest.raises(ValueError, match="Pass the column"):
        getattr(hitopic.TopicPipeline(pipeline("APHTM").steps), method)(pd.DataFrame({"text": TEXTS}))


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_hashing_vectorizers_signs_are_explained(estimator):
    with pytest.raises(ValueError, match="alternate_sign=False"):
        make_pipeline(HashingVectorizer(n_features=64), getattr(hitopic, estimator)(2)).fit(TEXTS)
