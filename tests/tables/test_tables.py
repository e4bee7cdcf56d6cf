import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sample_models import ESTIMATORS, THEMES, corpus, fitted, pipeline
from sample_trees import even_tree
from scipy.spatial.distance import pdist
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV

import hitopic
from hitopic import document_table, to_pyldavis, topic_shares

TEXTS, THEME = corpus()
SIDE = np.where(THEME < 2, "sport", "finance")


def as_shown(words):
    return [word.replace("\N{WORD JOINER}", "") for word in words]


@pytest.fixture(params=ESTIMATORS)
def pipe(request):
    return fitted(request.param)


def test_documents_follow_predict_path_and_keep_their_index_and_text(pipe):
    texts = pd.Series(TEXTS, index=range(500, 380, -1))
    table = document_table(pipe, texts)
    tree, weights = hitopic.get_topic_tree(pipe), hitopic.transform_levels(pipe, TEXTS)
    assert_array_equal(table[["topic_0", "topic_1"]], hitopic.predict_path(pipe, TEXTS))
    assert table["text"].to_dict() == texts.to_dict()
    for level in range(2):
        topics = [tree[id] for id in table[f"topic_{level}"]]
        assert list(table[f"label_{level}"]) == [topic.label for topic in topics]
        expected = [row[topic.index] / row.sum() for row, topic in zip(weights[level], topics, strict=True)]
        assert_allclose(table[f"share_{level}"], expected)
    assert table["topic_1"].nunique() == 4


def test_a_bare_model_with_its_tree_and_an_iterator_give_the_same_table(pipe):
    table = document_table(pipe, iter(TEXTS))
    bare = document_table(pipe[-1], pipe[0].transform(TEXTS), tree=hitopic.get_topic_tree(pipe))
    pd.testing.assert_frame_equal(bare, table.drop(columns=["known_words", "text"]))


def test_a_search_is_unwrapped():
    search = GridSearchCV(pipeline("NeuralNCPD"), {"neuralncpd__level": [0]}, cv=2).fit(TEXTS)
    best = search.best_estimator_
    pd.testing.assert_frame_equal(document_table(search, TEXTS), document_table(best, TEXTS))
    pd.testing.assert_frame_equal(topic_shares(search, TEXTS, SIDE), topic_shares(best, TEXTS, SIDE))
    assert as_shown(to_pyldavis(search, TEXTS)["vocab"]) == list(best[0].get_feature_names_out())


def test_labels_come_from_the_tree_given(pipe):
    tree = hitopic.get_topic_tree(pipe)
    labels = topic_shares(pipe, TEXTS, SIDE, tree=tree.subtree("1").relabel({"1": "<b>经济</b>"}))["label"]
    assert list(labels[:2]) == [tree["0"].label, "<b>经济</b>"]
    with pytest.raises(ValueError, match="tree is from another model"):
        document_table(pipe, TEXTS, tree=even_tree(3))
    with pytest.raises(TypeError, match="tree must be a TopicTree"):
        document_table(pipe, TEXTS, tree={"0": "Sport"})


def test_a_row_without_weight_has_no_share_and_moves_no_interval():
    pipe = fitted("NeuralNCPD")
    assert document_table(pipe, ["", TEXTS[0]])["share_0"].isna().tolist() == [True, False]
    padded = topic_shares(pipe, [*TEXTS, "", "", ""], [*SIDE, "sport", "void", "void"])
    columns = ["share", "low", "high"]
    assert_allclose(padded[columns][:4], topic_shares(pipe, TEXTS, SIDE)[columns], atol=1e-12)
    assert padded[columns][4:].isna().all(axis=None)


@pytest.mark.parametrize("level", [0, -1])
def test_shares_are_the_planted_ones(pipe, level):
    table = topic_shares(pipe, TEXTS, pd.Series(SIDE, index=range(119, -1, -1)), level=level)
    filed = hitopic.predict_path(pipe, TEXTS)[:, level]
    for group, rows in table.groupby("group"):
        assert list(rows["topic"]) == [topic.id for topic in hitopic.get_topic_tree(pipe).levels[level]]
        assert_allclose(
            rows["share"], [np.mean(filed[group == SIDE] == id) for id in rows["topic"]], atol=1e-4
        )
        assert set(rows["n_documents"]) == {60}


@pytest.mark.parametrize("confidence", [0.95, 0.7])
def test_intervals_cover_a_planted_share_as_often_as_they_claim(pipe, confidence):
    # Every group draws from four documents with known odds, so its true share is known exactly.
    odds, n_groups, size = np.array([0.45, 0.25, 0.2, 0.1]), 300, 80
    counts = pipe[0].transform(TEXTS[:4])
    mass = odds @ pipe[-1].transform_levels(counts)[0]
    X = counts[np.random.default_rng(1).choice(4, n_groups * size, p=odds)]
    groups = np.arange(n_groups).repeat(size)
    rows = topic_shares(pipe[-1], X, groups, confidence=confidence, n_resamples=400).query("topic == '0'")
    truth = mass[0] / mass.sum()
    covered = ((rows["low"] <= truth) & (truth <= rows["high"])).mean()
    assert covered == pytest.approx(confidence, abs=3 * np.sqrt(confidence * (1 - confidence) / n_groups))


def test_intervals_are_seeded(pipe):
    first, again, other = (topic_shares(pipe, TEXTS, [1] * 120, random_state=seed) for seed in (0, 0, 1))
    pd.testing.assert_frame_equal(first, again)
    assert first["share"].equals(other["share"])
    assert not first[["low", "high"]].equals(other[["low", "high"]])


def test_memory_does_not_grow_as_resamples_times_rows():
    pipe = fitted("NeuralNCPD")
    X = sp.vstack([pipe[0].transform(TEXTS)] * 50)
    tracemalloc.start()
    topic_shares(pipe[-1], X, np.zeros(6000), n_resamples=4000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6000 * 4000 * 8 / 4


def test_months_run_without_a_gap(pipe):
    dates = pd.Series(pd.to_datetime(["2016-04-02", "2016-01-31", "2016-02-29", "2016-01-01"]))
    periods = dates.dt.to_period("M")
    for months in (periods, list(periods), dates.to_numpy().astype("datetime64[M]")):
        rows = topic_shares(pipe, TEXTS[:4], months).query("topic == '0'")
        assert list(rows["group"].astype(str)) == ["2016-01", "2016-02", "2016-03", "2016-04"]
        assert list(rows["n_documents"]) == [2, 1, 0, 1]
        assert list(rows["share"].isna()) == [False, False, True, False]
        assert list(rows["low"].isna()) == [False, True, True, True]


@pytest.mark.parametrize(
    ("groups", "order"),
    [
        (
            pd.Categorical(["low", "high", "low"], ["low", "mid", "high"], ordered=True),
            ["low", "mid", "high"],
        ),
        (pd.cut([1, 25, 2], [0, 10, 20, 30]), list(pd.interval_range(0, 30, 3))),
        ([10, 9, 100], [9, 10, 100]),
        ([True, False, True], [False, True]),
        (iter("bab"), ["a", "b"]),
        (pd.MultiIndex.from_tuples([("b", 1), ("a", 2), ("a", 1)]), [("a", 1), ("a", 2), ("b", 1)]),
    ],
)
def test_groups_keep_their_order(groups, order):
    table = topic_shares(fitted("NeuralNCPD"), TEXTS[:3], groups)
    assert list(table["group"][::2]) == order
    assert table["n_documents"][::2].sum() == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": ["a", None, "b"]}, "missing for 1 row.*position 1"),
        ({"groups": [1.0, 2.0, np.nan]}, "missing for 1 row.*position 2"),
        ({"groups": pd.PeriodIndex(["2016-01", None, None], freq="M")}, "missing for 2 row"),
        ({"groups": pd.PeriodIndex(["2016-01", "2016-02", "2016-03"], freq="s")}, "Use longer ones"),
        ({"groups": ["a", "b"]}, "2 values, but X has 3 rows"),
        ({"groups": "abc"}, "one value for each row"),
        ({"groups": np.ones((3, 2))}, "one value for each row"),
        ({"groups": [["a"], ["b"], ["c"]]}, "values of one kind"),
        ({"level": 2}, "level must be"),
        ({"confidence": 95}, "confidence must lie between 0 and 1"),
        ({"n_resamples": 0}, "n_resamples must be"),
    ],
)
def test_bad_arguments_name_the_cause(options, message):
    with pytest.raises(ValueError, match=message):
        topic_shares(fitted("NeuralNCPD"), TEXTS[:3], **{"groups": [1, 2, 3], **options})


def test_an_unfitted_model_is_refused():
    with pytest.raises(NotFittedError):
        document_table(pipeline("APHTM"), TEXTS)


def ldavis():
    return pytest.importorskip("pyLDAvis")


def prepared(export):
    return ldavis().prepare(**export, n_jobs=1, lambda_step=0.5)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("level", [0, -1])
def test_pyldavis_shows_our_topics_under_our_numbers(pipe, level):
    shown = prepared(to_pyldavis(pipe, [*TEXTS[::4], *TEXTS, ""], level=level))
    topics = hitopic.get_topic_tree(pipe, words="probable").levels[level]
    assert shown.topic_order == list(shown.topic_coordinates["topics"]) == [topic.index for topic in topics]
    for topic in topics:
        best = shown.sorted_terms(topic.index).set_index("Term")["logprob"]
        best.index = as_shown(best.index)
        assert_allclose(np.exp(best[list(topic.words[:3])]), topic.weights[:3], rtol=1e-3)
    largest = shown.topic_coordinates["Freq"].argmax()
    assert topics[largest].id == hitopic.predict_path(pipe, TEXTS[:1])[0, level]
    assert set(THEMES[3]) <= set(as_shown(json.loads(shown.to_json())["tinfo"]["Term"]))


def test_words_cannot_end_the_script_of_the_pyldavis_page(pipe):
    export = to_pyldavis(pipe, TEXTS)
    page = ldavis().prepared_data_to_html(prepared(export))
    assert page.count("</script") == page.count("<script") == 1
    words = ["<!--<script>", "</SCRIPT ", "<3", *export["vocab"][3:]]
    safe = to_pyldavis(pipe, TEXTS, feature_names=words)["vocab"]
    assert safe[:3] == ["<\u2060!--<\u2060script>", "<\u2060/SCRIPT ", "<3"]


def test_the_layout_is_that_of_pyldavis(pipe):
    export = to_pyldavis(pipe, TEXTS)
    topics = export["topic_term_dists"]
    assert_allclose(pdist(export["mds"](topics)), pdist(ldavis().js_PCoA(topics).real), atol=1e-6)


def test_a_tensor_has_tables_and_an_export():
    vectorizer = fitted("NeuralNCPD")[0]
    counts, metadata = vectorizer.transform(TEXTS), {"author": THEME, "year": np.arange(120) % 3}
    tensor = hitopic.LabeledTensor.from_documents(counts, metadata, feature_names=vectorizer)
    model = hitopic.NeuralNCPD(n_topics=(2, 4), random_state=0).fit(tensor)
    for X in (tensor, tensor.to_coo(), tensor.to_coo().toarray()):
        assert document_table(model, X)["topic_1"].nunique() == 4
        assert topic_shares(model, X, SIDE[:4])["share"].max() > 0.9
        export = to_pyldavis(model, X)
        assert list(export["doc_lengths"]) == [900] * 4
    assert "puck" in set(prepared(export).topic_info["Term"])


def test_pyldavis_takes_a_single_topic():
    shown = prepared(to_pyldavis(pipeline("NeuralNCPD", n_topics=(1, 2)).fit(TEXTS), TEXTS, level=0))
    assert json.loads(shown.to_json())["mdsDat"]["Freq"] == [100]


def test_pyldavis_needs_some_words(pipe):
    with pytest.raises(ValueError, match="none of the model's words"):
        to_pyldavis(pipe, ["unheard of"])
