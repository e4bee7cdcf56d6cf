"""What a formula means, on rows whose topics are known."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

from hitopic import APHTM, topic_effects

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

RANDOM, N = np.random.default_rng(0), 600
DATA = pd.DataFrame(
    {
        "party": RANDOM.choice(["D", "R"], N),
        "year": RANDOM.integers(1990, 2020, N),
        "age": RANDOM.integers(18, 80, N),
        "flag": RANDOM.random(N) < 0.5,
        "month": pd.period_range("2020-01", periods=3, freq="M")[RANDOM.integers(3, size=N)],
        "stamp": RANDOM.choice([202011, 202012, 202101], N),
    }
)
DATA["y"] = 1.0 * (RANDOM.random(N) < 0.3 + (DATA["party"] == "R") * (0.3 + 0.02 * (DATA["year"] - 2005)))
ROWS = np.kron(np.eye(2), np.full(5, 8))


@cache
def model():
    return APHTM(2, random_state=0).fit(ROWS.repeat(30, axis=0))


def effects(formula, data=DATA):
    """Return the table's rows for the topic that the rows with y = 1 have."""
    table = topic_effects(model(), ROWS[DATA["y"].astype(int)], formula, data)
    return table[table["topic"] == model().predict_path(ROWS)[1, 0]].set_index("term")


@pytest.mark.parametrize(
    ("formula", "oracle"),
    [
        ("party * year", "party * center(year)"),
        ("party / year", "party / center(year)"),
        ("0 + party * year", "0 + party * center(year)"),
        ("party * year * age", "party * center(year) * center(age)"),
        ("party * I(year - age)", "party * center(year - age)"),
        ("(party + year + age)**2", "(party + center(year) + center(age))**2"),
        ("party * np.log(age)", "party * np.log(age / age.mean())"),
        ("party:year", "party:year"),
        ("age + I(age**2)", "age + I(age**2)"),
        ("I((age * 10**9)**2 / 10**18)", "I(age**2)"),
        ("flag + I(~flag & (year > 2000))", "flag + I(1 * (~flag & (year > 2000)))"),
        ("I((year > 2000).astype(int))", "I(1 * (year > 2000))"),
        ("I(month > '2020-01')", "I(1 * (month > '2020-01'))"),
        ("I(stamp // 100 * 12 + stamp % 100)", "I(stamp // 100 * 12 + stamp % 100)"),
    ],
)
def test_effects_are_those_of_least_squares_with_interacting_numbers_centred(formula, oracle):
    expected = smf.ols(f"y ~ {oracle}", DATA).fit().params.drop("Intercept", errors="ignore")
    assert_allclose(np.sort(effects(formula)["effect"]), np.sort(expected), rtol=0.02, atol=1e-7)


def test_a_main_effect_is_at_the_mean_and_the_table_says_so():
    table = effects("party * year")
    assert table.loc["party[T.R]", "low"] < 0.3 < table.loc["party[T.R]", "high"] < 0.45
    assert list(table["reference"]) == ["D", "", "D"]
    assert list(table["at"]) == [f"year = {DATA['year'].mean():.6g}", "party = D", ""]
    for formula in ("party * bs(year, df=4)", "party * (year + I(year**2))", "party * year + C(year // 10)"):
        assert effects(formula).loc["party[T.R]", "effect"] == pytest.approx(0.3, abs=0.1)


def test_terms_keep_their_names_and_name_their_reference():
    table = effects("C(month, Treatment('2020-02')) + flag + C(stamp)")
    assert list(table["reference"]) == ["2020-02", "2020-02", "False", "202011", "202011"]
    assert list(table.index[2:]) == ["flag[T.True]", "C(stamp)[T.202012]", "C(stamp)[T.202101]"]


def test_unused_columns_do_not_matter():
    formula = "C(party, Treatment('R')) + bs(year, df=4) + scale(np.log(Q('first name')))"
    data = DATA.assign(**{"first name": DATA["age"]})
    unused = dict.fromkeys(["R", "df", "name", "scale", "np", "log", "C"])
    pd.testing.assert_frame_equal(effects(formula, data.assign(**unused)), effects(formula, data))


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("age + I(age^2)", r"I\(age\*\*2\)"),
        ("age + age**2", r"I\(age\*\*2\)"),
        ("age + age^2", r"I\(age\*\*2\)"),
        ("age + age*age", r"I\(age\*\*2\)"),
        ("(age - 40)**2", r"I\(age\*\*2\)"),
        ("party | age", "cluster="),
        ("party + (1|age)", "cluster="),
        ("party + (age", "cannot be read"),
        ("", "names none"),
        (None, "right-hand side"),
        ("party + stamp", r"C\(stamp\)"),
    ],
)
def test_a_formula_that_would_mislead_is_refused(formula, message):
    with pytest.raises(ValueError, match=message) as caught:
        effects(formula)
    assert "\x1b" not in str(caught.value)
