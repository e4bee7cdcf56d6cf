"""Dates, numbers and missing values that are written as text."""

from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from planted import zipf_texts
from sample_models import corpus, fitted

import hitopic
from hitopic._inputs.columns import CellError
from hitopic._inputs.dates import read_dates
from hitopic._inputs.missing import missing_code
from hitopic._inputs.numbers import as_numbers, number_ranges
from hitopic._inputs.periods import stray_dates

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

TIMES = pd.date_range("2023-11-03 08:15:20", periods=90, freq="55h")


@pytest.mark.parametrize(
    "form",
    [
        *["%Y-%m-%dT%H:%M:%S.%fZ", "%Y-%m-%d %H:%M:%S-05:00", "%Y/%m/%d %I:%M:%S %p GMT+9", "%Y%m%d%H%M%S"],
        *["%d/%m/%Y %H:%M", "%m/%d/%y %I:%M %p", "%d.%m.%y", "%d-%b-%y", "%d%b%Y:%H:%M:%S", "%d/%m/%y"],
        *["%a %b %d %H:%M:%S +0000 %Y", "%a, %d %b %Y %H:%M:%S GMT", "%B %d, %Y at %I:%M%p EST", "%Y%m%d"],
        *["%d%m%y", "%m%d%y", "%d%m%Y", "%Y年%m月%d日 %H時%M分", "%Y. %m. %d.", "%Y%m%d%H%M", "%A %d/%m/%Y"],
    ],
)
def test_dates_come_back_from_every_form(form):
    texts = TIMES.strftime(form).tolist()
    expected = TIMES.floor("s" if "%S" in form else "min" if "%M" in form else "D")
    assert read_dates(texts, None) == expected.tolist()


@pytest.mark.parametrize(
    ("cells", "order", "expected"),
    [
        ("13/02/65|01/03/65", None, "1965-02-13|1965-03-01"),
        ("13-Feb-65", None, "1965-02-13"),
        ("24/01/31|24/02/01", "ymd", "2024-01-31|2024-02-01"),
        ("010324|310124", "dmy", "2024-03-01|2024-01-31"),
        ("10324|310124|150224", None, "2024-03-01|2024-01-31|2024-02-15"),
        ("2024.09|2024.10|2024.11", None, "2024-09|2024-10|2024-11"),
        ("2024.09|2024.1", None, "2024-09|2024-10"),
        ("Dec-23|Jan-24", None, "2023-12|2024-01"),
        ("Mar '15|Q3 2015|2015Q4|2016-W01", None, "2015-03|2015-07|2015-10|2016-01-04"),
        ("2024/03/15 2:05:11 午後 GMT+9|2024. 4. 2 오전 12:05", None, "2024-03-15 14:05:11|2024-04-02 00:05"),
        ("946684800000|-86400000000|1706702400|1706702400000000000", None,
         "2000-01-01|1967-04-07|2024-01-31 12:00|2024-01-31 12:00"),
        ("45322|45323.5", None, "2024-01-31|2024-02-01 12:00"),
    ],
)  # fmt: skip
def test_dates_that_are_easy_to_misread(cells, order, expected):
    assert read_dates(cells.split("|"), order) == [*map(pd.Timestamp, expected.split("|"))]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ("24/01/31|24/02/01", "may be 24 January .* or 31 January 2024"),
        ("15/03/01|16/04/01|24/05/01", "may be"),
        ("01/02/2024|03/04/2024", "may be 1 February 2024 or 2 January 2024"),
        ("Mar 15|Apr 16", "no year"),
        ("Mar-15|Mar-16", "no year"),
        ("15 Mar", "no year"),
        ("08:15", "no year"),
        ("2024.1|2024.11|2024.2", "January or October"),
        ("31/01/2024|01/31/2024", "not a date in the order"),
        ("2024-01-31|soon", "'soon' is not a date"),
        ("9999-12-31", "not a date between"),
    ],
)
def test_an_unclear_date_is_not_guessed(cells, message):
    with pytest.raises(CellError, match=message):
        read_dates(cells.split("|"), None)


@pytest.mark.parametrize(
    "labels",
    [["2024.9", "2024.10"], ["310124", "010324", "150324"], ["13/02/65", "14/01/99", "15/01/05"]],
    ids=str,
)
def test_the_library_orders_labels_by_the_same_dates(labels):
    tensor = hitopic.LabeledTensor.from_documents(np.eye(len(labels)), {"when": labels})
    assert list(tensor.labels["when"]) == labels


def test_only_a_date_far_from_all_others_is_a_stray():
    year = pd.date_range("2024-01-01", periods=366).to_numpy()
    for strays in (["1970-01-01"] * 200, ["2004-05-06"], ["2042-01-09", "1924-03-03"]):
        found = stray_dates(np.append(year, np.array([*strays, "NaT"], dtype=year.dtype)))
        assert found.tolist() == [False] * 366 + [True] * len(strays) + [False]
    growing = np.datetime64("2024") - np.random.default_rng(0).exponential(700, 2000).astype("m8[D]")
    waves = np.array([datetime(year, 1, 1) for year in [1970, 2020, 2021] * 20], dtype="M8[s]")
    assert not any(stray_dates(dates).any() for dates in (year, growing, waves, year[:1]))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("1,234|5,5|n/a|#DIV/0!", [1.234, 5.5, np.nan, np.nan]),
        ("1,234|5.5|1e3", [1234, 5.5, 1000]),
        ("1.234|4.125|3.000", [1.234, 4.125, 3]),
        ("1 234,50 €|−3|(2)|12,- €", [1234.5, -3, -2, 12]),
        ("1.200 €|15.000,50 €", [1200, 15000.5]),
        ("Yes|FALSE", [1, 0]),
        ("1 - Poor|2|3. Fair|Good (4)|5=Excellent|-1 (Bad)", [1, 2, 3, 4, 5, -1]),
        ("1 star|5 stars", [1, 5]),
        ("4/5|3.5/5", [4, 3.5]),
    ],
)
def test_numbers(cells, expected):
    np.testing.assert_array_equal(as_numbers(cells.split("|")), expected)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        *((cells, "thousands mark") for cells in ("1.200 €|15.000 €", "5|1,234", "950|1.234", "50|1.200")),
        *((cells, "another unit") for cells in ("3 days|2 weeks", "$5|€5", "500|800|1.2k", "4/5|7/10")),
        *((cells, "not a number") for cells in ("1-5|3", "3|4 5", "5|6 - Don't know")),
    ],
)
def test_an_unclear_number_is_not_guessed(cells, message):
    with pytest.raises(CellError, match=message):
        as_numbers(cells.split("|"))


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        *((range(1, 6), codes) for codes in ([-99], [99], [-1], [9], [-9], [-99, 98, 99], [-8, -9])),
        *[(range(11), [99]), ([0, 1], [-999]), (range(18, 90), [999] * 3), (np.arange(0.5, 900), [-99] * 3)],
    ],
    ids=str,
)
def test_a_code_for_no_answer_is_found(values, codes):
    assert float(missing_code(np.array([*values] * 12 + codes, dtype=float))[0]) in codes


def test_real_values_are_not_taken_for_codes():
    random = np.random.default_rng(0)
    for size in [10, 30, 300, 3000] * 50:
        for numbers in (
            random.poisson(2, size),
            random.geometric(0.4, size),
            random.integers(0, 11, size),
            random.integers(-3, 4, size),
            random.choice([-2, -1, 1, 2], size),
            random.choice([-1, 1], size),
            random.normal(60, 50, size).round(),
            random.lognormal(3, 1.5, size).round(),
        ):
            assert missing_code(numbers.astype(float)) is None, np.unique(numbers)


def test_an_outcome_is_read_as_the_command_reads_it():
    pipe, texts, ratings = fitted("NeuralNCPD"), corpus()[0], np.resize([1.0, 2, 3, 4, 5, np.nan, 3], 120)
    written = np.resize(["1 - Poor", "2", "3", "4", "5 - Excellent", "NA", "3"], 120)
    pd.testing.assert_frame_equal(*(hitopic.topic_outcomes(pipe, texts, each) for each in (written, ratings)))
    with pytest.raises(ValueError, match="holds -99 among values from 1 to 5"):
        hitopic.topic_outcomes(pipe, texts, np.nan_to_num(ratings, nan=-99))


@pytest.mark.parametrize("common", [0, 50, 150])
def test_a_common_number_is_a_range_of_its_own(common):
    numbers = np.append(np.full(850, common), np.arange(151))
    ranges = number_ranges(numbers, 5)
    assert set(numbers[ranges == ranges[0]]) == {common}
    assert 5 <= len(set(ranges)) <= 6
    assert (np.diff(ranges[np.argsort(numbers)]) >= 0).all()
    assert number_ranges(np.arange(100), 5).tolist() == np.repeat(range(5), 20).tolist()


@pytest.mark.parametrize("mark", ["NA", "nan", "None", "#N/A", -99])
def test_a_mark_for_no_value_is_no_code(mark):
    counts = hitopic.TextVectorizer().fit_transform(zipf_texts([0, 1], 60, 0))
    model = hitopic.APHTM(2, random_state=0).fit(counts, labels=["Price", "Fit"] * 10 + [mark] * 40)
    assert [topic.name for topic in model.get_topic_tree()] == ["Fit", "Price"]


def test_a_mark_for_no_value_is_an_empty_text():
    texts = [f"{text} na null" for text in zipf_texts([0, 1], 60, 0)] + ["NA", " NULL", "#N/A", "nan"] * 5
    vectorizer = hitopic.TextVectorizer()
    for counts in (vectorizer.fit_transform(texts), vectorizer.transform(texts)):
        assert (counts.getnnz(axis=1) > 0).tolist() == [True] * 60 + [False] * 20
