import numpy as np
import pytest
import scipy.optimize
import torch
from hypothesis import given
from hypothesis import strategies as st

from hitopic._compute import nnls as _nnls
from hitopic._compute.nnls import nnls


def solve(A, B, guess=None):
    return nnls(torch.tensor(A.T @ A), torch.tensor(B @ A), guess).numpy()


def assert_optimal(A, B, X):
    # On wide matrices, SciPy 1.15 can miss the optimum, and report a residual that it did not reach.
    theirs = np.array([scipy.optimize.nnls(A, b)[0] for b in B])
    ours, bound = (np.linalg.norm(solution @ A.T - B, axis=1) for solution in (X, theirs))
    assert X.min() >= 0
    np.testing.assert_array_less(ours, bound + 1e-6)


def problem(seed=0, n_rows=20, rank=6, n_problems=15):
    rng = np.random.default_rng(seed)
    return rng.standard_normal((n_rows, rank)), rng.standard_normal((n_problems, n_rows))


@pytest.mark.parametrize("guess", [None, torch.zeros(15, 6), torch.ones(15, 6)])
def test_matches_scipy_from_any_guess(guess):
    A, B = problem()
    expected = np.array([scipy.optimize.nnls(A, b)[0] for b in B])
    assert 0.2 < np.mean(expected == 0) < 0.8
    np.testing.assert_allclose(solve(A, B, guess), expected, atol=1e-9)


@given(
    st.integers(0, 999), st.integers(1, 12), st.integers(1, 30), st.sampled_from(["zero", "twin", "scale"])
)
def test_degenerate_problems_reach_scipys_residual(seed, n_rows, rank, flaw):
    A, B = problem(seed, n_rows, rank)
    A = np.abs(A)
    A[:, 0] = {"zero": 0, "twin": A[:, -1], "scale": 1e-9 * A[:, 0]}[flaw]
    B[0] = 0
    assert_optimal(A, B, solve(A, B))


def test_problems_that_pivoting_leaves_open_are_finished(monkeypatch):
    monkeypatch.setattr(_nnls, "_ROUNDS", 1)
    A, B = problem(rank=15)
    assert_optimal(A, B, solve(A, B))


def test_one_gram_matrix_a_problem_in_several_batches(monkeypatch):
    monkeypatch.setattr(_nnls, "_BATCH_ENTRIES", 2 * 6**2)
    problems = [problem(seed, n_problems=1) for seed in range(5)]
    grams, targets = np.array([A.T @ A for A, _ in problems]), np.array([B[0] @ A for A, B in problems])
    expected = [scipy.optimize.nnls(A, B[0])[0] for A, B in problems]
    np.testing.assert_allclose(nnls(torch.tensor(grams), torch.tensor(targets)), expected, atol=1e-9)


def test_a_high_rank_starts_from_gradient_steps_and_matches_scipy():
    A, B = problem(n_rows=60, rank=40)
    np.testing.assert_allclose(solve(A, B), [scipy.optimize.nnls(A, b)[0] for b in B], atol=1e-8)


def test_an_empty_support_has_a_zero_gradient():
    gram = torch.eye(3, dtype=torch.float64, requires_grad=True)
    nnls(gram, -torch.ones(2, 3, dtype=torch.float64)).sum().backward()
    assert not gram.grad.any()


def test_gradcheck():
    A, B = (torch.tensor(part, requires_grad=True) for part in problem(n_rows=7, rank=4, n_problems=3))
    assert torch.autograd.gradcheck(lambda A, B: nnls(A.T @ A, B @ A), (A, B))


@pytest.mark.parametrize("second", [0.0, 1.0], ids=["zero column", "twin column"])
def test_gradcheck_of_the_fit_with_a_degenerate_column(second):
    def fitted(A, B):
        A = torch.cat([A, second * A[:, :1]], dim=1)
        return nnls(A.T @ A, B @ A) @ A.T

    A, B = (
        torch.tensor(np.abs(part), requires_grad=True) for part in problem(n_rows=6, rank=2, n_problems=2)
    )
    assert torch.autograd.gradcheck(fitted, (A, B), atol=1e-4)
