"""The coverage of corrected shares and differences, in simulations whose truth is known."""

import numpy as np
import pytest
from scipy import optimize, stats

from hitopic._compute.corrected import Checked, CorrectedSum, corrected_mean, possible_shares, rate_limits

SHARES, N_ROWS = np.array([0.01, 0.05, 0.3]), 1500


def draw(random, n_checked=200, recall=0.6, n_clusters=0, is_weighted=False, by_cluster=False):
    """Clusters have their own shares and their own recall. The model misses more of the heavy rows."""
    units = random.integers(n_clusters, size=N_ROWS) if n_clusters else np.arange(N_ROWS)
    weights = random.lognormal(0, 0.8 * is_weighted, N_ROWS)
    shares, false_alarms = SHARES, 0.4 * recall * SHARES / (1 - SHARES)
    if n_clusters:
        shares = random.beta(6 * SHARES, 6 * (1 - SHARES), (n_clusters, 3))[units]
        recall = random.beta(4 * recall, 4 * (1 - recall), (n_clusters, 1))[units]
    truth = random.random((N_ROWS, 3)) < shares
    assigned = random.random(truth.shape) < np.where(
        truth, recall / (1 + (weights[:, None] > 1.5)), false_alarms
    )
    is_checked = np.isin(
        np.arange(N_ROWS), (np.argsort(units) if by_cluster else np.arange(N_ROWS))[:n_checked]
    )
    return Checked(assigned, truth & is_checked[:, None], is_checked, np.zeros(N_ROWS)), weights, units


@pytest.mark.parametrize(
    "setting",
    [
        {},
        {"recall": 0.15},
        {"n_checked": 8},
        {"is_weighted": True},
        {"n_clusters": 8},
        {"n_clusters": 60, "by_cluster": True},
    ],
    ids=str,
)
def test_the_intervals_of_shares_cover(setting):
    random = np.random.default_rng(0)
    share, low, high = np.stack([corrected_mean(*draw(random, **setting), 0.95) for _ in range(200)], axis=1)
    coverage = np.mean((low <= SHARES) & (high >= SHARES), axis=0)
    assert coverage.min() >= 0.88
    assert 0.92 <= coverage.mean() <= (1 if setting else 0.98)
    assert share[:, 2].mean() == pytest.approx(0.3, abs=0.03)


def test_equal_groups_do_not_differ_because_the_model_misses_more_in_one():
    random, side, p_values = np.random.default_rng(0), np.repeat([0, 1], N_ROWS), []
    for _ in range(200):
        codes = Checked(
            *map(np.concatenate, zip(draw(random, 100, 0.9)[0], draw(random, 100, 0.3)[0], strict=True))
        )
        total = CorrectedSum(
            codes,
            (2 * side - 1) / N_ROWS,
            side,
            np.arange(2 * N_ROWS),
            lambda v: v - np.bincount(side, v)[side] / N_ROWS,
            0.95,
        )
        (low, high), p_value = total.limits(), total.p_value()
        assert ((p_value < 0.05) == ((low > 0) | (high < 0))).all()
        p_values.append(p_value)
    assert np.mean(np.less(p_values, 0.05), axis=0).max() <= 0.08
    assert np.median(p_values, axis=0)[2] == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("n_events", [0, 1, 3, 40])
def test_the_limits_are_close_to_the_mid_p_limits(n_events):
    def excess(rate):
        return stats.binom.cdf(n_events, 200, rate) - stats.binom.pmf(n_events, 200, rate) / 2 - 0.025

    high = rate_limits(np.array(n_events / 200), np.array(200), 0.025)[1]
    assert high == pytest.approx(optimize.brentq(excess, 0, 1), rel=0.03)


def test_the_possible_shares_hold_the_truth_however_bad_the_codes_are():
    random, truth, recall = np.random.default_rng(0), np.array([0.04, 0.3, 0.3]), np.array([0.15, 0.6, 0.98])
    false_alarms, found = np.array([0.002, 0.3, 0.005]), []
    for _ in range(200):
        given = random.binomial(300, truth)
        trial = [
            random.binomial(given, recall),
            given,
            random.binomial(300 - given, false_alarms),
            300 - given,
        ]
        share = random.binomial(10_000, truth * recall + (1 - truth) * false_alarms) / 10_000
        counted = np.vstack([share, *rate_limits(share, np.array(10_000), 0.025)])
        found.append(possible_shares(counted, np.array(trial), 0.025))
    low, high = np.stack(found, axis=1)
    assert np.mean((low <= truth) & (truth <= high), axis=0).min() >= 0.92
    assert np.mean(high - low, axis=0)[2] < 0.06
