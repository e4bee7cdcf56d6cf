"""Shares, effects and words by group, against planted truths."""

import copy
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from sample_models import ESTIMATORS, corpus, fitted
from scipy.stats import false_discovery_control

import hitopic
from hitopic import edit, topic_effects, topic_shares, topic_words

TEXTS, THEME = corpus()
EVEN = np.full(4, 0.25)
# Four themes of 15 words each, and 20 words that all of them use.
WORDS = np.hstack([np.kron(np.eye(4), np.linspace(2, 1, 15) * 0.7 / 22.5), np.full((4, 20), 0.3 / 20)])


def draw(shares, n, length, random, mixed=False):
    weights = random.dirichlet(np.add(shares, 1e-9), n) if mixed else random.multinomial(1, shares, n)
    return random.multinomial(length, weights @ WORDS)


@cache
def planted_model(name):
    """Return a model, and the column of each theme's topic."""
    X = draw(EVEN, 800, 60, np.random.default_rng(0))
    model = getattr(hitopic, name)(4, random_state=0).fit(X)
    return model, model.transform(np.round(300 * WORDS)).argmax(axis=1)


@pytest.mark.parametrize("name", ESTIMATORS)
@pytest.mark.parametrize("length", [3, 100])
def test_shares_do_not_depend_on_length(name, length):
    model, column = planted_model(name)
    truth = [0.6, 0.3, 0.1, 0]
    X = draw(truth, 6000, length, np.random.default_rng(1))
    shares = topic_shares(model, X, [0] * 6000, n_resamples=2)["share"].to_numpy()[column]
    assert_allclose(shares, truth, atol=0.025)
    assert shares[3] < 0.005


def test_intervals_cover_the_truth_for_short_texts_and_for_clusters():
    model, random = planted_model("APHTM")[0], np.random.default_rng(2)
    speakers = np.arange(100 * 12).repeat(10)
    X = np.vstack([draw(random.dirichlet(4 * EVEN), 10, 6, random) for _ in range(100 * 12)])

    def coverage(groups, **options):
        table = topic_shares(model, X, groups, n_resamples=300, **options)
        return np.mean((table["low"] <= 0.25) & (table["high"] >= 0.25))

    assert 0.9 <= coverage(random.permutation(speakers // 12)) <= 0.98
    assert 0.9 <= coverage(speakers // 12, cluster=speakers) <= 0.98
    assert coverage(speakers // 12) < 0.85
    assert coverage(speakers // 2, cluster=speakers) >= 0.88


def test_a_topic_that_a_few_rows_lack_is_not_ruled_out():
    table = topic_shares(fitted("APHTM"), TEXTS[:40:4], [0] * 10)
    # The exact binomial bounds for none of ten, and for all of ten.
    assert table.sort_values("share")[["low", "high"]].round(3).to_numpy().tolist() == [
        [0, 0.308],
        [0.692, 1],
    ]
    assert topic_shares(fitted("APHTM"), TEXTS, [0] * 120, cluster=[7] * 120)["low"].isna().all()


def test_shares_follow_edits_and_further_training():
    pipe, rows = fitted("APHTM"), np.flatnonzero(np.arange(120) % 12 != 0)
    texts = [TEXTS[row] for row in rows]

    def shares(model, level=-1):
        return topic_shares(model, texts, [0] * len(texts), level=level).set_index("topic")["share"]

    before, merged = shares(pipe), shares(edit.merge(pipe, ["0.0", "0.1"]))
    assert_allclose(shares(pipe, 0), before.groupby(lambda id: id[0]).sum())
    assert_allclose(merged, [before["0.0"] + before["0.1"], before["1.0"], before["1.1"]])
    assert_allclose(shares(edit.drop(pipe, "0.0")), before[1:] / before[1:].sum(), atol=1e-3)
    halves = shares(edit.split(edit.merge(pipe, ["0.0", "0.1"]), "0.0", TEXTS, n_topics=2))
    assert_allclose(np.sort(halves), np.sort(before), atol=1e-3)
    further = copy.deepcopy(pipe)
    further[-1].partial_fit(pipe[0].transform(TEXTS[::4]))
    assert_allclose(shares(further), before, atol=1e-3)


MONTHS = pd.PeriodIndex(["2020-01", "2020-03"], freq="M").repeat(60)
SIDE = np.where(THEME < 2, "sport", "money")


@pytest.mark.parametrize(
    "table", [pd.DataFrame, dict, lambda t: [pd.Series(v, name=k) for k, v in t.items()]]
)
def test_several_group_columns(table):
    pipe = fitted("APHTM")
    shares = topic_shares(pipe, TEXTS, table({"label": SIDE, "month": MONTHS}))
    assert list(shares.columns[-2:]) == ["group_label", "month"]
    groups = shares[::2]
    assert list(groups["group"]) == list(zip(groups["group_label"], groups["month"], strict=True))
    assert list(groups["month"].astype(str)) == ["2020-01", "2020-02", "2020-03"] * 2
    assert list(groups["n_documents"]) == [30, 0, 30] * 2
    sport = np.flatnonzero(SIDE == "sport")
    alone = topic_shares(pipe, [TEXTS[row] for row in sport], MONTHS[sport])
    assert_allclose(shares.loc[shares["group_label"] == "sport", "share"], alone["share"])


@pytest.mark.parametrize("table", [pl.DataFrame, pa.table])
def test_only_combinations_that_occur_are_groups(table):
    shares = topic_shares(fitted("APHTM"), TEXTS, table({"side": SIDE, "theme": THEME}))
    assert list(shares["group"][::2]) == [("money", 2), ("money", 3), ("sport", 0), ("sport", 1)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": {"a": THEME, "b": THEME[1:]}}, "of one length"),
        ({"groups": {"a": THEME, "b": [None] * 120}}, r"groups\['b'\] is missing"),
        ({"groups": dict(enumerate(THEME))}, "one value for each row"),
        ({"cluster": "speech"}, "cluster must hold one value for each row"),
        ({"cluster": [1, 2]}, "cluster has 2 values"),
        ({"groups": pd.Series(THEME), "cluster": pd.Series(THEME)[::-1]}, "in another order"),
    ],
)
def test_bad_groups_name_the_cause(options, message):
    with pytest.raises(ValueError, match=message):
        topic_shares(fitted("APHTM"), TEXTS, **{"groups": THEME, **options})


@pytest.mark.parametrize("cluster", [None, "speech"])
def test_effects_are_those_of_statsmodels_on_known_shares(cluster):
    # With no common words, a document's topic is known exactly.
    random = np.random.default_rng(3)
    model = hitopic.APHTM(2, random_state=0).fit(np.kron(np.eye(2), np.ones((20, 3))))
    data = pd.DataFrame(
        {"party": random.choice(["a", "b", "c"], 200), "year": random.integers(1990, 2020, 200)}
    )
    data["speech"], first = np.arange(200) // 8, 10 * random.binomial(1, 0.3 + 0.2 * (data["party"] == "b"))
    X = np.column_stack([first, 10 - first]).repeat(3, axis=1)
    data["share"] = X[:, 3 * model.transform(np.eye(6)[[0]]).argmax()] / 10
    table = topic_effects(model, X, "party + year", data, cluster=cluster)
    errors = (
        {"cov_type": "cluster-crv3", "cov_kwds": {"groups": data["speech"]}}
        if cluster
        else {"cov_type": "HC3"}
    )
    oracle = smf.ols("share ~ party + year", data).fit(use_t=True, **errors)
    rows = table[table["topic"] == "0"]
    assert list(table.columns)[:8] == [
        "topic",
        "label",
        "term",
        "effect",
        "low",
        "high",
        "p_value",
        "q_value",
    ]
    assert list(rows["term"]) == ["party[T.b]", "party[T.c]", "year"]
    expected = np.column_stack([oracle.params, oracle.conf_int(), oracle.pvalues])[1:]
    found = rows[["effect", "low", "high", "p_value"]].to_numpy()
    assert_allclose(found[:, 0], expected[:, 0], atol=1e-5)
    # An interval is somewhat wider where the pooled variance exceeds the jackknife's.
    widths = (found[:, 2] - found[:, 1]) / (expected[:, 2] - expected[:, 1])
    assert ((widths > 0.999) & (widths < 1.2)).all()


def test_a_difference_that_the_year_explains_is_not_the_party_s():
    (model, column), random = planted_model("APHTM"), np.random.default_rng(4)
    late = np.arange(4000) >= 2000
    party = np.where(random.random(4000) < np.where(late, 0.8, 0.2), "b", "a")
    X = np.vstack([draw([0.1, 0.3, 0.3, 0.3], 2000, 60, random), draw([0.4, 0.2, 0.2, 0.2], 2000, 6, random)])
    data, topic = {"party": party, "late": late}, str(column[0])
    alone = topic_effects(model, X, "party", data).set_index("topic")
    both = topic_effects(model, X, "party + late", data).set_index(["term", "topic"])
    shares = topic_shares(model, X, party).set_index(["group", "topic"])["share"]
    assert_allclose(alone["effect"], shares["b"] - shares["a"], atol=0.005)
    assert alone.loc[topic, "q_value"] < 1e-6
    assert both.loc[("party[T.b]", topic), "low"] < 0 < both.loc[("party[T.b]", topic), "high"]
    assert both.loc[("late[T.True]", topic), "effect"] == pytest.approx(0.3, abs=0.03)
    for _, rows in both.groupby("term"):
        assert_allclose(rows["q_value"], false_discovery_control(rows["p_value"]))


def test_a_few_short_texts_without_a_topic_are_no_finding():
    """The correction for short texts puts their share of the topic below 0."""
    (model, column), random = planted_model("APHTM"), np.random.default_rng(0)
    long, short = draw([0.05, 0.35, 0.3, 0.3], 20_000, 60, random), draw([0, 0.4, 0.3, 0.3], 200, 2, random)
    paths = model.predict_path(short)[:, 0]
    X = np.vstack([long, short[(paths != str(column[0])) & (paths != "")][:8]])
    data = {"is_short": np.arange(len(X)) >= len(long), "age": random.normal(size=len(X))}
    found = topic_effects(model, X, "is_short + age", data).iloc[2 * column[0]]
    assert found["effect"] < -np.mean(model.predict_path(long)[:, 0] == str(column[0]))
    assert found["p_value"] > 0.05


DATA = pd.DataFrame({"side": SIDE, "theme": THEME, "the year": 2000 + np.arange(120) % 7, "month": MONTHS})


@pytest.mark.parametrize("name", ESTIMATORS)
def test_data_and_formulas_as_users_write_them(name):
    pipe = fitted(name)
    expected = topic_effects(pipe, TEXTS, "side + `the year`", DATA)["effect"]
    plain = DATA.drop(columns="month")
    unused = DATA.assign(side=pd.Categorical(SIDE, ["empty", "money", "sport"]), notes=None)
    for data in (
        pl.from_pandas(plain),
        pa.table(plain),
        plain.to_dict("list"),
        plain.convert_dtypes(),
        unused,
    ):
        assert_allclose(topic_effects(pipe, TEXTS, "~ side + Q('the year')", data)["effect"], expected)
    padded = topic_effects(
        pipe, ["", *TEXTS], "side + `the year`", pd.concat([DATA[:1].assign(side="x"), DATA])
    )
    assert_allclose(padded["effect"], expected)
    for formula in (
        "month * side",
        "bs(`the year`, df=3)",
        "`the year` + I(`the year`**2)",
        "np.log(theme + 1)",
    ):
        assert topic_effects(pipe, TEXTS, formula, DATA)["p_value"].between(0, 1).all()
    flipped = topic_effects(pipe, TEXTS, "C(side, Treatment('sport')) + `the year`", DATA)
    assert_allclose(flipped["effect"][::2], -expected[::2])


def test_a_share_that_never_varies_has_no_effect():
    table = topic_effects(edit.merge(fitted("APHTM"), ["0", "1"]), TEXTS, "side", DATA)
    assert table[["effect", "p_value"]].to_numpy().tolist() == [[0, 1]]


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("share ~ side", {}, "right-hand side"),
        ("side +", {}, "cannot be read"),
        ("party", {}, "names none of the columns"),
        ("side + party", {}, "party"),
        ("side + C(theme)", {}, "follows from those before it"),
        ("np.log(theme)", {}, "infinite"),
        ("side", {"cluster": "side"}, r"'side\[T.sport\]' rests on the cluster"),
        ("side", {"cluster": "speech"}, "not among the columns"),
        ("side", {"data": DATA[1:]}, "data has 119 values, but X has 120 rows"),
        ("side", {"data": DATA.assign(side=[*SIDE[1:], None])}, "missing for 1 row.*position 119"),
        ("side", {"data": DATA.assign(side=["third", *SIDE[1:]])}, r"third.*rests on row 0"),
        ("side", {"data": DATA.assign(side="one")}, "a column that varies"),
        ("side", {"data": DATA.assign(side=TEXTS)}, "fewer terms than rows"),
        ("month", {"data": DATA.assign(month=MONTHS.to_timestamp())}, "holds dates"),
        ("side", {"data": SIDE}, "data must be a table"),
        ("side", {"data": DATA[::-1], "X": pd.Series(TEXTS)}, "in another order"),
    ],
)
@pytest.mark.filterwarnings("ignore:divide by zero")
def test_a_bad_regression_names_the_cause(formula, options, message):
    with pytest.raises(ValueError, match=message):
        topic_effects(fitted("APHTM"), formula=formula, **{"X": TEXTS, "data": DATA, **options})


@pytest.mark.parametrize("name", ESTIMATORS)
def test_each_group_has_its_own_words_for_a_topic(name):
    random, groups = np.random.default_rng(5), np.arange(400) % 2
    X = draw(EVEN, 400, 12, random)
    # Each group avoids half of theme 0's words, and group 1 signs everything with the last word.
    X[groups == 0, :7] = X[groups == 1, 7:15] = X[:, -1] = 0
    X[groups == 1, -1] = 1
    model = getattr(hitopic, name)(4, random_state=0).fit(draw(EVEN, 800, 60, random))
    filed = model.predict_path(X)[:, 0]
    topic = model.predict_path(np.round(300 * WORDS[:1]))[0, 0]
    table = topic_words(model, sp.csr_array(X), pd.Categorical(groups, [0, 1, 2]), n_words=5)
    rows = table[table["topic"] == topic]
    assert list(table.columns) == ["group", "topic", "label", "words", "n_documents"]
    assert list(rows["n_documents"]) == [np.sum(filed[groups == group] == topic) for group in range(3)]
    columns = [{int(word[1:]) for word in words} for words in rows["words"]]
    assert [len(own) for own in columns] == [5, 5, 0]
    assert columns[0] <= set(range(7, 15))
    assert columns[1] <= set(range(7))
    assert not any("x79" in words for words in table["words"])
    alone = topic_words(model, X[groups == 1], groups[groups == 1], n_words=5)
    assert list(alone["words"]) == list(table.loc[table["group"] == 1, "words"])
