"""Rare events and skewed amounts give no more findings than chance allows, and true effects are found."""

from functools import cache

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

import hitopic
from hitopic._compute.means import mean_differences
from hitopic._compute.significance import likelihood_ratio, make_bins
from hitopic._compute.sparse import membership_matrix

SIZES = np.geomspace(10, 400, 40).astype(int)
LEAVES = np.repeat(np.arange(len(SIZES)), SIZES)
MEMBERS = membership_matrix(LEAVES, len(SIZES)).T
N_ROWS, HUNDRED = len(LEAVES), np.abs(SIZES - 100).argmin()
# Half of a leaf's rows are in clusters of its own, and the others in large clusters that all leaves share.
UNITS = np.where(np.arange(N_ROWS) % 2, np.arange(N_ROWS) // 16 + 50, np.arange(N_ROWS) // 2 % 50)
KINDS = {
    "1% flag": lambda random: 1.0 * (random.random(N_ROWS) < 0.01),
    "4% flag": lambda random: 1.0 * (random.random(N_ROWS) < 0.04),
    "stars": lambda random: random.choice(5, N_ROWS, p=[0.04, 0.07, 0.13, 0.21, 0.55]) + 1.0,
    "counts": lambda random: 1.0 * random.negative_binomial(0.3, 0.1, N_ROWS),
    "amounts": lambda random: random.lognormal(0, 1.5, N_ROWS),
}


@cache
def planted():
    """Return a model and rows of which each has one word, which is that of its leaf."""
    X = 5 * np.eye(len(SIZES))[LEAVES].repeat(3, axis=1)
    model = hitopic.APHTM(len(SIZES), max_iter=1, random_state=0).fit(X, labels=LEAVES.astype(str))
    return model, X


def assert_calibrated(tables):
    p_value, low, high = (np.array([table[name] for table in tables]) for name in ("p_value", "low", "high"))
    assert np.mean(stats.false_discovery_control(p_value, axis=1).min(axis=1) < 0.05) <= 0.08
    assert np.mean((low <= 0) & (high >= 0)) >= 0.92
    assert ((p_value < 0.05) == ((low > 0) | (high < 0))).all()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("setting", ["rows", "clusters", "one value a cluster"])
def test_outcomes_that_are_noise(kind, setting):
    random, units = np.random.default_rng(0), None if setting == "rows" else UNITS
    rows = UNITS if setting == "one value a cluster" else slice(None)
    draws = (KINDS[kind](random)[rows] for _ in range(100))
    assert_calibrated([mean_differences(values, MEMBERS, units, 0.95) for values in draws])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("cluster", [None, UNITS], ids=["rows", "clusters"])
def test_effects_that_are_noise(kind, cluster):
    random, rows = np.random.default_rng(0), slice(None) if cluster is None else UNITS
    draws = (KINDS[kind](random)[rows] for _ in range(200))
    # Each term is a family of tests of its own. A flag must be set in more than one cluster.
    data = dict(
        zip((f"x{at}" for at in range(40)), (x for x in draws if len(set(UNITS[x > 0])) > 2), strict=False)
    )
    names = np.reshape(list(data), (-1, 4 if cluster is not None else 20))
    tables = [hitopic.topic_effects(*planted(), " + ".join(some), data, cluster=cluster) for some in names]
    assert_calibrated([rows for table in tables for _, rows in table.groupby("term")])


def test_two_groups_that_are_alike_beside_one_that_is_not():
    """A topic that is rare overall is common in the small group and the reference, and the reverse."""
    (model, X), random = planted(), np.random.default_rng(0)
    tables = []
    for _ in range(25):
        is_compared = random.random(N_ROWS) < np.where(LEAVES % 5, 0.1, 0.9)
        group = np.where(is_compared, np.where(random.random(N_ROWS) < 0.1, "b", "a"), "c")
        table = hitopic.topic_effects(model, X, "group", {"group": group})
        tables.append(table[table["term"] == "group[T.b]"])
    assert_calibrated(tables)


def test_a_topic_that_only_varies_more_is_no_finding():
    random, scales = np.random.default_rng(0), np.where(LEAVES < 20, 4, 1)
    draws = [scales * random.normal(size=N_ROWS) for _ in range(200)]
    assert_calibrated([mean_differences(values, MEMBERS, None, 0.95) for values in draws])


@pytest.mark.parametrize("cluster", [None, UNITS], ids=["rows", "clusters"])
def test_15_percent_against_1_is_found_in_a_hundred_texts(cluster):
    (model, X), row = planted(), np.flatnonzero(LEAVES == HUNDRED)[0]
    flag = np.where(LEAVES == HUNDRED, np.arange(N_ROWS) % 7 == 0, np.arange(N_ROWS) % 101 == 0)
    for table in (
        hitopic.topic_outcomes(model, X, flag, cluster=cluster),
        hitopic.topic_effects(model, X, "flag", {"flag": flag}, cluster=cluster),
    ):
        assert table["topic"][table["q_value"] < 0.05].tolist() == [model.predict_path(X[[row]])[0, 0]]


@pytest.mark.parametrize("kind", ["1% flag", "counts", "amounts"])
def test_intervals_cover_true_differences(kind):
    random, factors, covered = np.random.default_rng(0), np.resize([0.5, 1, 3], len(SIZES)), []
    means = factors * {"1% flag": 0.01, "counts": 2.7, "amounts": np.exp(1.5**2 / 2)}[kind]
    truth = means - (means @ SIZES - means * SIZES) / (N_ROWS - SIZES)
    for _ in range(50):
        is_set = 1.0 * (random.random(N_ROWS) < means[LEAVES])
        values = is_set if kind == "1% flag" else factors[LEAVES] * KINDS[kind](random)
        found = mean_differences(values, MEMBERS, None, 0.95)
        covered.append((found["low"] <= truth) & (truth <= found["high"]))
    assert np.mean(covered) >= 0.92


def test_the_statistic_is_that_of_a_logistic_regression():
    values, inside = KINDS["amounts"](np.random.default_rng(0)) * (1 + (LEAVES == 30)), LEAVES == 30
    bins = make_bins(values - values.mean())
    chances = np.full((1, len(bins.sizes)), inside.mean())
    ratio, _ = likelihood_ratio(bins, chances, np.array([(values - values.mean())[inside].sum()]))
    assert ratio[0] == pytest.approx(sm.Logit(inside, sm.add_constant(values)).fit(disp=0).llr, rel=0.01)


def test_the_unit_of_an_outcome_and_one_huge_value_do_not_upset_the_test():
    values = KINDS["stars"](np.random.default_rng(0))
    plain = mean_differences(values, MEMBERS, None, 0.95)["p_value"]
    for scaled in (1e-9 * values, 1e12 - 1e9 * values):
        assert mean_differences(scaled, MEMBERS, None, 0.95)["p_value"] == pytest.approx(plain, abs=1e-4)
    values[-1] = 1e12
    p_value = mean_differences(values, MEMBERS, None, 0.95)["p_value"]
    assert stats.false_discovery_control(p_value).min() > 0.05


def test_slices_that_are_mixtures_show_small_effects_and_no_false_ones():
    random, is_late = np.random.default_rng(0), np.arange(60) >= 30
    words, days = np.kron(np.eye(3), np.ones(4)), np.array([[3, 1, 1], [1, 3, 1], [1, 1, 3]])
    shares = np.array([random.dirichlet([60 + 12 * late, 60 - 12 * late, 60]) for late in is_late])
    model = hitopic.NeuralNCPD(3, random_state=0).fit(
        np.einsum("ik,kj,kw->ijw", np.eye(3).repeat(5, 0), days, words)
    )
    tensor = np.einsum("ik,kj,kw->ijw", shares, days, words)
    table = hitopic.topic_effects(model, tensor, "late", {"late": is_late}).sort_values("effect")
    assert (table["q_value"] < 1e-4).tolist() == [True, False, True]
    tables = [hitopic.topic_effects(model, tensor, "x", {"x": random.lognormal(size=60)}) for _ in range(60)]
    assert_calibrated(tables)
