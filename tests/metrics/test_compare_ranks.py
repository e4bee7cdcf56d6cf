"""`metrics.compare_ranks`, its measures and its plot."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from matplotlib.figure import Figure
from sample_tensors import low_rank, thinned
from tensorly import cp_to_tensor
from tensorly.tenalg import multi_mode_dot

from hitopic import LabeledTensor, NeuralNCPD, plot
from hitopic._compute.fibres import read_tensor
from hitopic._ncpd import diagnostics
from hitopic.metrics import compare_ranks

CLEAN = low_rank((14, 16, 18), 3)[0]
NOISY = CLEAN * np.random.default_rng(1).gamma(25, 1 / 25, CLEAN.shape)


def compare(X, ranks, **options):
    return compare_ranks(X, ranks, **{"n_init": 2, "random_state": 0} | options)


def example(shape):
    """Return a tensor, its weights and unit factors, and noisy copies of those in another order."""
    random = np.random.RandomState(0)
    weights, factors = random.rand(3) + 1, [random.rand(size, 3) ** 3 for size in shape]
    factors = [factor / np.linalg.norm(factor, axis=0) for factor in factors]
    X = cp_to_tensor((weights, factors)) + 0.02 * random.rand(*shape)
    return X, weights, factors, [(factor + 0.3 * random.rand(*factor.shape))[:, ::-1] for factor in factors]


# From TLViz 0.1.8: `core_consistency`, and `factor_match_score` with `consider_weights=False`.
@pytest.mark.parametrize(
    ("shape", "consistency", "match"),
    [
        ((6, 7), 99.96633, 0.94107645),
        ((6, 7, 8), 99.916542, 0.88502811),
        ((5, 6, 7, 8), 98.77489, 0.83727898),
    ],
)
def test_the_measures_equal_those_of_tlviz(shape, consistency, match):
    X, weights, factors, others = example(shape)
    assert diagnostics.core_consistency(read_tensor(X), weights, factors, 3) == pytest.approx(consistency)
    assert diagnostics.factor_match(factors, others, 3) == pytest.approx(match)


@pytest.mark.parametrize("is_missing", [False, True])
def test_the_core_of_sparse_or_incomplete_data_equals_tensorlys(is_missing, monkeypatch):
    monkeypatch.setattr(diagnostics, "_BLOCK_ENTRIES", 100)
    X, weights, factors, _ = example((6, 7, 8))
    gaps = thinned(X) == 0
    given, meant = (np.nan, cp_to_tensor((weights, factors))) if is_missing else (0, 0)
    inverses = [np.linalg.pinv(factor) for factor in (factors[0] * weights, *factors[1:])]
    core = multi_mode_dot(np.where(gaps, meant, X), inverses) - cp_to_tensor((None, [np.eye(3)] * 3))
    data = read_tensor(np.where(gaps, given, X), allow_missing=True)
    assert diagnostics.core_consistency(data, weights, factors, 3) == pytest.approx(
        100 - 100 * np.sum(core**2) / 3
    )


def test_a_dead_component_matches_nothing():
    factors = [factor[:, :2] for factor in example((6, 7, 8))[2]]
    assert diagnostics.factor_match(factors, factors, 4) == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("X", "loss"),
    [
        (NOISY, "squared"),
        (np.where(thinned(NOISY) > 0, np.nan, NOISY), "squared"),
        (sp.coo_array(np.random.default_rng(0).poisson(10 * CLEAN)), "poisson"),
    ],
)
def test_every_measure_points_at_the_planted_rank(X, loss):
    table = compare(X, [5, 2, 3, 3], loss=loss).set_index("rank")
    assert list(table.index) == [2, 3, 5]
    assert (table["error"].idxmin(), table["held_out_error"].idxmin()) == (5, 3)
    scores = table[["start_match", "half_match", "core_consistency"]] / [1, 1, 100]
    assert (scores.loc[3] > 0.9).all()
    assert (scores.loc[5] < scores.loc[3] - 0.05).all()


@pytest.mark.parametrize("X", [NOISY, np.random.default_rng(0).poisson(low_rank((30, 40), 3)[0] * 9)])
def test_the_error_is_that_of_the_estimator(X):
    model = NeuralNCPD(2, n_init=2, random_state=0).fit(X)
    assert compare(X, 2)["error"].item() == pytest.approx(model.reconstruction_errors_[-1], rel=1e-4)


def test_mode_says_which_positions_are_halved():
    # Each author has a topic of their own, so only the months are samples of the same topics.
    _, (_, months, words) = low_rank((3, 20, 30), 3)
    labels = {"author": list("abc"), "month": range(20), "word": range(30)}
    X = LabeledTensor(cp_to_tensor((None, [np.eye(3), months, words])), labels)
    assert (
        compare(X, [3])["half_match"].item() < 0.5 < 0.99 < compare(X, [3], mode="month")["half_match"].item()
    )


def test_measures_that_are_not_defined_are_nan():
    row = compare(NOISY[:1], [2]).iloc[0]
    assert list(row.index[row.isna()]) == ["half_match", "core_consistency"]


@pytest.mark.parametrize(
    ("X", "ranks", "options", "message"),
    [
        *((NOISY, ranks, {}, "ranks must") for ranks in ([], [0], [2.5], [513], "auto", None)),
        (NOISY, [2], {"loss": "huber"}, "loss must"),
        (NOISY, [2], {"mode": 2}, "mode must"),
        (NOISY, [2], {"n_init": 0}, "n_init must"),
        (NOISY * np.nan, [2], {"loss": "poisson"}, "NaN"),
        (-NOISY, [2], {}, "Negative"),
        (0 * NOISY, [2], {}, "all zero"),
    ],
)
def test_bad_input(X, ranks, options, message):
    with pytest.raises(ValueError, match=message):
        compare(X, ranks, **options)


def test_the_plot_draws_every_column():
    columns = ["rank", "error", "held_out_error", "start_match", "half_match", "core_consistency"]
    table = pd.DataFrame([[4, 0.1, 0.4, 0.5, np.nan, -900], [2, 0.2, 0.3, 1, 0.9, 80]], columns=columns)
    plt.switch_backend("Agg")
    ax = plot.compare_ranks(table)
    ax.figure.canvas.draw()
    drawn = [line.get_xydata() for panel in ax.child_axes for line in panel.get_lines()]
    plt.close("all")
    np.testing.assert_array_equal(drawn[2][:, 0], [2, 2])
    curves = [drawn[at] for at in (0, 1, 3, 4, 5)]
    np.testing.assert_array_equal([curve[:, 0] for curve in curves], [[2, 4]] * 5)
    expected = [[0.3, 0.4], [0.2, 0.1], [1, 0.5], [0.9, np.nan], [0.8, 0]]
    np.testing.assert_allclose([curve[:, 1] for curve in curves], expected)
    for wrong, message in ((table.drop(columns="error"), "lacks"), (table[:0], "at least one row")):
        with pytest.raises(ValueError, match=message):
            plot.compare_ranks(wrong)


def test_the_plot_marks_the_first_rank_of_a_plateau():
    table = pd.DataFrame({"rank": [1, 3, 5, 7], "held_out_error": [0.6, 0.4, 0.327, 0.326]})
    table[["error", "start_match", "half_match", "core_consistency"]] = 1
    upper, _ = plot.compare_ranks(table, ax=Figure().subplots()).child_axes
    assert list(upper.get_lines()[-1].get_xdata()) == [5, 5]


def test_thin_counts_of_two_themes_are_predicted_best_by_two():
    # Each author has one theme, and most of its words are too rare to be seen twice.
    words = 1 / np.arange(1, 401)
    rates = np.kron(np.eye(2), words).repeat(3, axis=0)[:, None] * np.ones((1, 6, 1))
    counts = np.random.default_rng(0).poisson(10 * (rates + np.tile(words, 2)))
    table = compare_ranks(counts, [1, 2], loss="poisson", n_init=1, random_state=0)
    assert table["held_out_error"].idxmin() == 1
