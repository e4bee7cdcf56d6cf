"""Groups and metadata: their containers, their rows, and the order of their labels."""

import subprocess
import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sample_models import ESTIMATORS, corpus, fitted

import hitopic
from hitopic import LabeledTensor, plot, topic_effects, topic_shares, topic_words

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

TEXTS, THEME = corpus()
COLUMNS = {"author": [f"author {theme}" for theme in THEME], "year": [2000 + at % 3 for at in range(120)]}
SHUFFLED = pd.DataFrame({"text": TEXTS, **COLUMNS}).sample(frac=1, random_state=0)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def counts(texts=TEXTS):
    return fitted("NeuralNCPD")[0].transform(texts)


@pytest.mark.parametrize("table", [pl.DataFrame, pl.LazyFrame, pa.table, pa.record_batch])
def test_every_table_reads_as_a_dict_does(table):
    tensor, expected = (LabeledTensor.from_documents(counts(), data) for data in (table(COLUMNS), COLUMNS))
    assert tensor.labels == expected.labels
    np.testing.assert_array_equal(tensor.to_coo().toarray(), expected.to_coo().toarray())
    pipe, years = fitted("NeuralNCPD"), COLUMNS["year"]
    pd.testing.assert_frame_equal(
        topic_shares(pipe, TEXTS, table({"year": years})), topic_shares(pipe, TEXTS, years)
    )


LEVELS = ["low", "mid", "high"]


@pytest.mark.parametrize(
    "column",
    [
        pl.Series(["high", "low"], dtype=pl.Enum(LEVELS)),
        pa.DictionaryArray.from_arrays([2, 0], LEVELS, ordered=True),
        pa.chunked_array([pa.DictionaryArray.from_arrays([2, 0], LEVELS, ordered=True)]),
        pd.Series(
            pd.arrays.ArrowExtensionArray(pa.DictionaryArray.from_arrays([2, 0], LEVELS, ordered=True))
        ),
    ],
)
def test_ordered_categories_of_every_library_keep_their_order_and_gaps(column):
    assert LabeledTensor.from_documents(np.eye(2), {"size": column}).labels["size"] == tuple(LEVELS)
    table = topic_shares(fitted("NeuralNCPD"), TEXTS[:2], column)[::2]
    assert (list(table["group"]), list(table["n_documents"])) == (LEVELS, [1, 0, 1])


@pytest.mark.parametrize("container", [pl.Series, pa.array])
def test_a_null_label_is_named(container):
    with pytest.raises(ValueError, match="first at position 1"):
        LabeledTensor.from_documents(np.eye(2), {"who": container(["a", None])})
    with pytest.raises(ValueError, match="first at position 1"):
        topic_shares(fitted("NeuralNCPD"), TEXTS[:2], container(["a", None]))


def frame_of_counts():
    return pd.DataFrame(counts(SHUFFLED["text"]).toarray(), index=SHUFFLED.index)


PAIRINGS = [
    lambda pipe, other: topic_shares(pipe, SHUFFLED["text"], other["author"]),
    lambda pipe, other: topic_shares(pipe[-1], frame_of_counts(), other["author"]),
    lambda pipe, other: hitopic.get_topic_tree(pipe, X=SHUFFLED["text"], documents=other["text"]),
    lambda pipe, other: pipe[-1].get_topic_tree(X=frame_of_counts(), documents=other["text"]),
    lambda _, other: LabeledTensor.from_documents(frame_of_counts(), other[["author"]]),
    lambda _, other: LabeledTensor.from_documents(counts(), {"a": SHUFFLED["author"], "y": other["year"]}),
]


@pytest.mark.parametrize("pair", PAIRINGS)
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_one_index_in_two_orders_is_refused(estimator, pair):
    pair(fitted(estimator), SHUFFLED)
    pair(fitted(estimator), SHUFFLED.set_axis(range(500, 620)))
    with pytest.raises(ValueError, match="in another order"):
        pair(fitted(estimator), SHUFFLED.sort_index())


IN_TIME_ORDER = [
    ["01/11/2020", "01/02/2021"],
    ["28/12/2020", "13/01/2021", "02/03/2021"],
    ["12/28/20", "1/13/21", "10/2/21"],
    ["9/1/2020 11:30 AM", "9/1/2020 1:00 PM"],
    ["31.01.2020", "01.02.2020"],
    ["Feb", "Apr", "Aug"],
    ["JANUARY", "Sept.", "december"],
    ["Nov 2020", "Feb 2021", "Apr 2021"],
    ["Nov-98", "Feb-99"],
    ["March 3rd, 2020", "April 1st, 2020"],
    ["2020-2", "2020-10"],
    ["Q4 2020", "Q1 2021"],
    ["Mon", "Wed", "Fri"],
    ["1", "2", "10"],
    ["-2", "-1", "0.5"],
    ["Week 2", "Week 10"],
    ["13/01/2021", "03/02/2021", "02/03/2021"],
    ["2020-01-02", "2020-02-01"],
    ["2020Q4", "2021Q1"],
    ["H2 2020", "H1 2021"],
    ["Dec-98", "Feb-01"],
    ["11/2020", "02/2021"],
    ["31Jan2020", "01Feb2020"],
    ["9 AM", "12 PM", "1 PM"],
    ["1-5", "6-10", "11-50"],
    ["v1.2", "v1.10"],
    ["1.2.3", "1.10.1", "2.1.1"],
    ["11.2020", "02.2021"],
    ["Nov_2020", "Feb_2021"],
    ["Q1", "Q2", "Q10"],
]


def ticks(ax):
    return [label.get_text() for label in ax.get_xticklabels()]


def table_of(groups):
    """Group i has only texts of theme i."""
    return topic_shares(fitted("NeuralNCPD"), TEXTS[: len(groups)], groups, level=-1)


@pytest.mark.parametrize("labels", IN_TIME_ORDER, ids=str)
@pytest.mark.parametrize("container", [list, pd.Categorical])
def test_dates_and_numbers_written_as_text_are_plotted_in_order(labels, container):
    ax = plot.topics_over_time(table_of(container(labels)))
    expected = plot.topics_over_time(table_of(range(len(labels))))
    assert ticks(ax) == labels
    assert list(table_of(container(labels))["group"].unique()) == labels
    tensor = LabeledTensor.from_documents(np.eye(len(labels)), {"when": container(labels)})
    assert list(tensor.labels["when"]) == labels
    for line, other in zip(ax.lines, expected.lines, strict=True):
        np.testing.assert_allclose(line.get_ydata(), other.get_ydata())


@pytest.mark.parametrize(
    "labels", [["01/02/2021", "02/01/2021"], ["Feb-21", "Mar-20"], ["20-12-21", "21-01-13"]], ids=str
)
def test_dates_of_unclear_order_warn(labels):
    with pytest.warns(UserWarning, match="Parse them"):
        table = table_of(labels)
    with pytest.warns(UserWarning, match="Parse them"):
        plot.topics_over_time(table)
    with pytest.warns(UserWarning, match="Parse them"):
        LabeledTensor.from_documents(np.eye(2), {"when": labels})


def test_a_time_axis_whose_years_run_backward_warns():
    table = table_of(["Fall 2021", "Spring 2020"])
    with pytest.warns(UserWarning, match="Parse them"):
        plot.topics_over_time(table)


def test_a_chosen_order_stays():
    fiscal_year = ["Oct", "Dec", "Jan"]
    groups = pd.Categorical(fiscal_year, fiscal_year, ordered=True)
    assert ticks(plot.topics_over_time(table_of(groups))) == fiscal_year


def test_a_model_whose_labels_are_sorted_as_text_plots_in_order_and_reads_new_tensors():
    months, steps = ["Feb", "Apr", "Aug"], ["1", "2", "10"]
    metadata = {"month": [months[theme % 3] for theme in THEME], "step": steps * 40}
    as_text = {name: pd.Categorical(values, ordered=True) for name, values in metadata.items()}
    tensor = LabeledTensor.from_documents(counts(), as_text)
    model = hitopic.NeuralNCPD(2, n_init=1, learn_from="cells", random_state=0).fit(tensor)
    in_order = LabeledTensor.from_documents(counts(), metadata)
    np.testing.assert_allclose(model.transform(in_order), model.transform(tensor)[[2, 0, 1]], atol=1e-5)
    tree = model.get_topic_tree()
    heatmaps = plot.profile_heatmaps(tree)
    assert [ticks(ax) for ax in heatmaps] == [months, steps]
    profile = np.array([tree["0"].rates["month"][month] for month in months])
    np.testing.assert_allclose(heatmaps[0].images[0].get_array()[0], profile / profile.max())
    assert ticks(plot.topics_over_time(tree, mode="month")) == months


PERIODS = pd.DataFrame({"month": pd.PeriodIndex(["2020-01", "2020-02", "2020-04"] * 40, freq="M")})


@pytest.mark.parametrize(
    "read", [lambda path: pd.read_parquet(path, dtype_backend="pyarrow"), pq.read_table, pl.read_parquet]
)
def test_periods_read_from_parquet_are_periods(read, tmp_path):
    PERIODS.to_parquet(tmp_path / "months.parquet")
    data, pipe = read(tmp_path / "months.parquet"), fitted("NeuralNCPD")
    for function, first in ((topic_shares, ()), (topic_words, ()), (topic_effects, ("month",))):
        pd.testing.assert_frame_equal(*(function(pipe, TEXTS, *first, table) for table in (data, PERIODS)))
    labels = LabeledTensor.from_documents(counts(), data).labels["month"]
    assert labels == ("2020-01", "2020-02", "2020-03", "2020-04")


def test_arrow_periods_are_read_before_pandas_has_registered_their_type(tmp_path):
    PERIODS.to_parquet(path := tmp_path / "months.parquet")
    code = (
        "import sys, numpy, pyarrow.parquet, hitopic; data = pyarrow.parquet.read_table(sys.argv[1]);"
        "print(hitopic.LabeledTensor.from_documents(numpy.eye(120), data).labels['month'][0])"
    )
    assert subprocess.check_output([sys.executable, "-c", code, path], text=True).strip() == "2020-01"


STAMPS = pd.Series(pd.date_range("2020-01-01", periods=120, freq="31h"))


@pytest.mark.parametrize(
    "stamps", [STAMPS, STAMPS.to_numpy(), STAMPS.dt.date, STAMPS.astype(str), pa.array(STAMPS)], ids=type
)
def test_raw_timestamps_must_be_binned(stamps):
    for function in (topic_shares, topic_words):
        with pytest.raises(ValueError, match="Bin the dates"):
            function(fitted("NeuralNCPD"), TEXTS, {"theme": THEME, "when": stamps})
    with pytest.raises(ValueError, match="Bin the dates"):
        LabeledTensor.from_documents(counts(), {"when": stamps})


def test_days_and_ids_may_have_one_row_each():
    for groups in (STAMPS.dt.to_period("D"), [f"speech {at}" for at in range(120)]):
        table = topic_shares(fitted("NeuralNCPD"), TEXTS, groups, cluster=STAMPS)
        assert table.query("topic == '0'")["n_documents"].sum() == 120


@pytest.mark.parametrize("function", [topic_shares, topic_words])
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_swapped_arguments_are_refused(estimator, function):
    with pytest.raises(ValueError, match="No row of X has a known word"):
        function(fitted(estimator), COLUMNS["author"], [text[:20] for text in TEXTS])
    with pytest.raises(ValueError, match="Pass the texts first"):
        function(fitted(estimator), [text.split()[0] for text in TEXTS], [f"{t} {t}" for t in TEXTS])


def test_months_written_as_numbers_have_no_false_gap():
    months = [202011, 202012, 202101, 202103]
    tensor = LabeledTensor.from_documents(counts(), {"author": COLUMNS["author"], "month": months * 30})
    tree = hitopic.NeuralNCPD(4, n_init=1, random_state=0).fit(tensor).get_topic_tree()
    for source in (table_of(months), tree):
        days, shares = plot.topics_over_time(source).lines[0].get_xydata().T
        assert list(np.diff(days[~np.isnan(shares)])) == [30, 31, 59]
