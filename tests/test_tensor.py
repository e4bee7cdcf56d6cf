import json
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.model_selection import train_test_split

from hitopic import LabeledTensor

COUNTS = np.array([[1, 0, 2], [0, 3, 0], [4, 0, 0], [0, 1, 1]])
METADATA = {"author": ["bo", "al", "bo", "al"], "year": [2001, 2000, 2001, 2001]}
DATES = ["2024-04-30", "2024-01-05", "2024-02-29", "2024-01-31"]


def build(metadata=METADATA, counts=COUNTS, **options):
    return LabeledTensor.from_documents(counts, metadata, **options)


def dense(tensor):
    return tensor.to_coo().toarray()


@given(st.integers(0, 999), st.integers(1, 3), st.sampled_from([0.1, 3.0]))
def test_pooling_and_tfidf_match_numpy_and_scikit_learn(seed, n_columns, rate):
    rng = np.random.default_rng(seed)
    counts, codes = rng.poisson(rate, (9, 7)), rng.integers(3, size=(n_columns, 9))
    metadata = {f"m{i}": pd.Categorical(c, categories=range(3), ordered=True) for i, c in enumerate(codes)}
    pooled = np.zeros((3,) * n_columns + (7,))
    np.add.at(pooled, tuple(codes), counts)
    np.testing.assert_array_equal(dense(build(metadata, sp.csr_array(counts))), pooled)
    weighted = TfidfTransformer().fit_transform(pooled.reshape(-1, 7)).toarray()
    np.testing.assert_allclose(dense(build(metadata, counts, weighting="tfidf")).reshape(-1, 7), weighted)


def test_labels_are_sorted_and_plain():
    vectorizer = CountVectorizer().fit(["ant 北京 café"])
    tensor = build(pd.DataFrame(METADATA, index=[9, 3, 5, 1]), feature_names=vectorizer)
    assert tensor.labels == {"author": ("al", "bo"), "year": (2000, 2001), "word": ("ant", "café", "北京")}
    assert json.loads(json.dumps(tensor.labels))["year"] == [2000, 2001]
    assert repr(tensor) == "<LabeledTensor author (2) x year (2) x word (3), 5 nonzeros>"
    np.testing.assert_array_equal(dense(pickle.loads(pickle.dumps(tensor))), dense(build()))


def test_a_dataframe_of_counts_names_the_words():
    assert build(counts=pd.DataFrame(COUNTS, columns=list("abc"))).labels["word"] == ("a", "b", "c")


@pytest.mark.parametrize(
    "months",
    [
        pd.PeriodIndex(DATES, freq="M"),
        pd.Series(pd.to_datetime(DATES)).dt.to_period("M"),
        list(pd.PeriodIndex(DATES, freq="M")),
        np.array(DATES, dtype="datetime64[D]").astype("datetime64[M]"),
    ],
)
def test_months_keep_their_empty_bin_and_all_counts(months):
    tensor = build({"month": months})
    assert tensor.labels["month"] == ("2024-01", "2024-02", "2024-03", "2024-04")
    assert dense(tensor).sum(1).tolist() == [5, 4, 0, 3]


def test_categories_keep_their_order_and_if_ordered_their_empty_bins():
    sizes = pd.Categorical(["low", "high", "low", "high"], categories=["low", "mid", "high"])
    assert build({"size": sizes}).labels["size"] == ("low", "high")
    assert build({"size": sizes.as_ordered()}).labels["size"] == ("low", "mid", "high")
    assert build({"age": pd.cut([1, 2, 25, 3], [0, 10, 20, 30])}).labels["age"][1] == "(10, 20]"


def test_like_reuses_labels_and_idf_and_takes_new_samples():
    tensor = build(weighting="tfidf", feature_names=list("abc"))
    new = build({"year": [2001, 2001], "guest": ["cy", "cy"]}, COUNTS[[0, 2]], like=tensor)
    assert new.labels == {"guest": ("cy",), "year": (2000, 2001), "word": ("a", "b", "c")}
    assert new.weighting == tensor[:1].weighting == "tfidf"
    np.testing.assert_allclose(dense(new), dense(tensor[1]))


@pytest.mark.parametrize(
    "key", [1, -1, slice(1, None), slice(None, None, -1), slice(0), [3, 0, 0], np.arange(4) % 2 == 0]
)
def test_slicing_matches_numpy(key):
    X = np.random.default_rng(0).poisson(0.4, (4, 3, 5)) * np.array([1, 1, 0, 1])[:, None, None]
    part = LabeledTensor(X, {"a": list("wxyz"), "b": range(3), "c": range(5)})[key]
    rows = np.atleast_1d(np.arange(4)[key])
    np.testing.assert_array_equal(dense(part), X[rows])
    assert part.labels["a"] == tuple("wxyz"[row] for row in rows)


def test_scikit_learn_can_split_it():
    train, test = train_test_split(build(), test_size=1, shuffle=False)
    assert (train.labels["author"], test.labels["author"]) == (("al",), ("bo",))


@pytest.mark.parametrize("key", [(0, 1), (slice(None), 0), 2, "al", None])
def test_other_indexing_is_refused(key):
    with pytest.raises(IndexError):
        build()[key]


def test_to_coo_is_a_copy():
    tensor = build(counts=np.eye(4, 30))
    tensor.to_coo().data[:] = 0
    assert dense(tensor).sum() == 4


@pytest.mark.parametrize(
    "column",
    [
        ["a", None, "b", "a"],
        np.array([1, np.nan, 2, 1]),
        ["a", pd.NA, "b", "a"],
        pd.Series(["a", None, "b", "a"], dtype="category"),
        pd.PeriodIndex(["2024-01", None, "2024-02", "2024-01"], freq="M"),
        np.array(["2024-01", "NaT", "2024-02", "2024-01"], dtype="datetime64[M]"),
    ],
)
def test_missing_metadata_is_named(column):
    with pytest.raises(ValueError, match="'who' is missing for 1 of 4 documents, first at position 1"):
        build({"who": column})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metadata": {}}, "one or more"),
        ({"metadata": ["a", "b", "c", "d"]}, "DataFrame or a dict"),
        ({"metadata": {"a": [1, 2]}}, "2 labels for 4 documents"),
        ({"metadata": {"a": "abcd"}}, "flat sequence"),
        ({"metadata": {"a": [1, "b", 2, 3]}}, "one kind"),
        ({"metadata": {"word": [1, 2, 3, 4]}}, "Rename"),
        ({"metadata": {"t": pd.PeriodIndex(DATES, freq="s")}}, "limit is 100,000"),
        ({"metadata": {"t": pd.PeriodIndex(DATES, freq="2M")}}, "overlap"),
        ({"counts": ["some text"] * 4}, "CountVectorizer"),
        ({"counts": -COUNTS}, "Negative"),
        ({"feature_names": ["a"]}, "1 words.*3 columns"),
        ({"weighting": "bm25"}, "weighting"),
        ({"like": COUNTS}, "must be a LabeledTensor"),
        ({"like": build(), "metadata": {"author": list("abcd")}}, r"needs \['year'\]"),
        ({"like": build(), "metadata": METADATA | {"year": [1999] * 4}}, "'year' has 1 label.*1999"),
        ({"like": build(), "counts": COUNTS[:, :2]}, "2 words.*3 words"),
        ({"like": build(), "feature_names": list("abc")}, "not the 3 words"),
        ({"like": build(), "weighting": "tfidf"}, "not weighted"),
    ],
)
def test_bad_documents(options, message):
    with pytest.raises(ValueError, match=message):
        build(**options)


@pytest.mark.parametrize(
    ("labels", "message"),
    [({"a": range(4)}, "2 different mode names"), ({"a": range(4), "b": [1]}, "1 labels for 3")],
)
def test_bad_labels(labels, message):
    with pytest.raises(ValueError, match=message):
        LabeledTensor(COUNTS, labels)
