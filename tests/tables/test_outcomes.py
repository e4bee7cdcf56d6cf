"""Outcomes by topic, and the user's own columns in the tables."""

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from matplotlib.figure import Figure
from sample_models import ESTIMATORS, corpus, fitted
from scipy import stats

import hitopic
from hitopic._compute.means import mean_differences
from hitopic._compute.sparse import membership_matrix

TEXTS, THEMES = corpus()
SIZES, EFFECTS = [0.45, 0.3, 0.15, 0.07, 0.03], np.array([0, 0.5, -0.8, 1.2, -0.3])
KINDS = {
    "normal": lambda z: z,
    "stars": lambda z: np.rint(z + 4.4).clip(1, 5),
    "yes or no": lambda z: 1.0 * (z > -0.8),
}


@pytest.mark.parametrize("name", ESTIMATORS)
def test_the_table_agrees_with_pandas_and_welchs_test(name):
    texts, ratings = [*TEXTS, "unknown"], np.append(THEMES + np.random.default_rng(0).normal(size=120), 99)
    ratings[:3] = np.nan
    table = hitopic.topic_outcomes(fitted(name), texts, ratings, level=-1).set_index("topic")
    assert list(table) == [
        "label",
        "n_documents",
        "mean",
        "difference",
        "low",
        "high",
        "p_value",
        "q_value",
        "impact",
    ]
    rows = hitopic.document_table(fitted(name), texts, metadata={"y": ratings}).dropna(
        subset=["y", "topic_1"]
    )
    for id, own in rows.groupby("topic_1")["y"]:
        others, found = rows["y"].drop(own.index), table.loc[id]
        assert (found["n_documents"], found["mean"]) == pytest.approx((len(own), own.mean()))
        assert found["difference"] == pytest.approx(own.mean() - others.mean())
        as_others = rows["y"].mask(rows["topic_1"] == id, others.mean())
        assert found["impact"] == pytest.approx(as_others.mean() - rows["y"].mean())
        welch = stats.ttest_ind(own, others, equal_var=False).confidence_interval()
        assert (found["low"], found["high"]) == pytest.approx(welch, abs=0.02)
    assert table["q_value"].tolist() == pytest.approx(stats.false_discovery_control(table["p_value"]))


def draw(random, n_rows, n_clusters, kind):
    """Clusters differ in size and in their favourite topic, and each rates each topic in its own way."""
    topics, noise, units = random.choice(5, n_rows, p=SIZES), random.normal(size=n_rows), None
    if n_clusters:
        sizes = random.lognormal(0, 0.7, n_clusters)
        units = random.choice(n_clusters, n_rows, p=sizes / sizes.sum())
        topics = np.where(random.random(n_rows) < 0.4, random.choice(5, n_clusters, p=SIZES)[units], topics)
        noise += (
            0.4 * (random.normal(size=(n_clusters, 5)) + random.normal(size=(n_clusters, 1)))[units, topics]
        )
    return KINDS[kind](noise + EFFECTS[topics]), topics, units


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("n_rows", "n_clusters"), [(200, 0), (2000, 0), (600, 15), (2000, 60)])
def test_the_intervals_cover_the_truth(kind, n_rows, n_clusters):
    random = np.random.default_rng(0)
    values, topics, _ = draw(random, 500_000, n_clusters and 200_000, kind)
    truth = np.array([values[topics == k].mean() - values[topics != k].mean() for k in range(5)])
    covered = []
    for _ in range(400):
        values, topics, units = draw(random, n_rows, n_clusters, kind)
        found = mean_differences(values, membership_matrix(topics, 5).T, units, 0.95)
        covered += ((found["low"] <= truth) & (truth <= found["high"]))[~np.isnan(found["low"])].tolist()
    print(f"{kind}, {n_rows} rows, {n_clusters} clusters: {np.mean(covered):.1%}")
    assert 0.92 <= np.mean(covered) <= 0.98


def test_many_clusters_give_the_errors_of_statsmodels():
    values, topics, units = draw(np.random.default_rng(0), 20_000, 2000, "stars")
    found = mean_differences(values, membership_matrix(topics, 5).T, units, 0.95)
    fit = sm.OLS(values, sm.add_constant(1.0 * (topics == 1))).fit(
        cov_type="cluster", cov_kwds={"groups": units}
    )
    assert found["high"][1] - found["low"][1] == pytest.approx(np.ptp(fit.conf_int()[1]), rel=0.02)


def test_too_few_rows_give_no_interval_and_equal_values_no_finding():
    pipe = fitted("APHTM")
    table = hitopic.topic_outcomes(pipe, [TEXTS[0], *TEXTS[1::4], *TEXTS[2::4]], [0.1] * 61, level=-1)
    table = table.sort_values("n_documents")
    assert table["n_documents"].tolist() == [0, 1, 30, 30]
    assert table["mean"].isna().tolist() == [True, False, False, False]
    assert table["q_value"].fillna(-1).tolist() == [-1, -1, 1, 1]
    assert hitopic.topic_outcomes(pipe, TEXTS, np.arange(120), level=-1, cluster=THEMES)["low"].isna().all()


@pytest.mark.parametrize(
    ("outcome", "message"),
    [
        (["good"] * 120, "outcome must hold numbers"),
        ([np.inf] * 120, "finite"),
        ([None] * 120, "missing for every row"),
        ([1, 2], "outcome has 2 values, but X has 120 rows"),
        (pd.Series(range(120))[::-1], "in another order"),
        ("stars", "flat sequence"),
    ],
)
def test_a_bad_outcome_is_refused(outcome, message):
    with pytest.raises(ValueError, match=message):
        hitopic.topic_outcomes(fitted("APHTM"), pd.Series(TEXTS), outcome)


def test_the_plot_shows_each_difference_and_count_lowest_first():
    table = hitopic.topic_outcomes(fitted("APHTM"), TEXTS, THEMES + np.arange(120) % 3, level=-1)
    ax = hitopic.plot.topic_outcomes(table, ax=Figure().subplots())
    ax.figure.canvas.draw()
    table = table.sort_values("difference")
    labels = [label.get_text() for label in ax.get_yticklabels()]
    assert [label.split()[0] for label in labels] == table["topic"].tolist()
    assert all(label.endswith("(n = 30)") for label in labels)
    drawn = np.array(ax.collections[0].get_segments())[:, :, 0]
    np.testing.assert_allclose(drawn, table[["low", "high"]])


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.DataFrame, dict])
def test_metadata_follows_by_position_and_overwrites_nothing(convert):
    own = {"stars": [1, None, 5], "fit": ["tight", "loose", None], "topic_7": [1, 2, 3], "text": TEXTS[:3]}
    texts = pd.Series(TEXTS[:3], index=[7, 7, 9])
    plain = hitopic.document_table(fitted("APHTM"), texts)
    table = hitopic.document_table(fitted("APHTM"), texts, metadata=convert(own))
    assert list(table) == [*plain, "stars", "metadata_fit", "metadata_topic_7"]
    pd.testing.assert_frame_equal(table[list(plain)], plain)
    assert table["stars"].fillna(0).tolist() == [1, 0, 5]


@pytest.mark.parametrize(
    ("metadata", "message"),
    [({"a": [1]}, "has 1 values"), ([1, 2], "must be a table"), (pd.DataFrame({"a": [1, 2]})[::-1], "order")],
)
def test_bad_metadata_is_refused(metadata, message):
    with pytest.raises(ValueError, match=message):
        hitopic.document_table(fitted("APHTM"), pd.Series(TEXTS[:2]), metadata=metadata)


def test_a_workbook_has_the_metadata_and_a_sample_keeps_all_counts(tmp_path):
    own = {"number": range(120), "note": ["=1+1"] * 120}
    hitopic.to_excel(fitted("APHTM"), TEXTS, tmp_path / "a.xlsx", metadata=own, sample=10)
    book = openpyxl.load_workbook(tmp_path / "a.xlsx")
    header, *rows = book["Documents"].rows
    assert [cell.value for cell in header[-2:]] == ["number", "note"]
    assert [(row[-3].value, row[-1].data_type) for row in rows] == [
        (TEXTS[row[-2].value], "s") for row in rows
    ]
    assert len(rows) == 10
    assert "sample of 10 of 120" in book["About"]["A2"].value
    assert sum(row[5] for row in book["Topics"].values if row[2] == 0) == 120
