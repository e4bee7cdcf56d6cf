import numpy as np
import pytest
import scipy.optimize
import scipy.sparse as sp
import tensorly as tl
import torch
from hypothesis import given
from hypothesis import strategies as st
from sample_tensors import low_rank, relative_error, thinned
from tensorly.decomposition import non_negative_parafac_hals
from tensorly.metrics import congruence_coefficient
from tensorly.tenalg import unfolding_dot_khatri_rao

from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.fibres import read_tensor
from hitopic._ncpd import cp as _cp
from hitopic._ncpd import search
from hitopic._ncpd.hierarchy import PerMode, Tree
from hitopic._ncpd.losses import LOSSES
from hitopic._ncpd.merging import cheapest_merges, nested_groups, rank_one_fit
from hitopic._ncpd.unfolding import Unfolding


def unfolding(X, device="cpu"):
    return Unfolding(read_tensor(X, allow_missing=True), torch.device(device), ProcessGroup())


def to_tensorly(cp):
    return cp.weights.double().numpy(), [factor.double().numpy().T for factor in cp.factors]


def unit_model(rank=5, seed=0):
    """Return a float64 CP model of norm 1 with unit factors."""
    X, factors = low_rank((6, 5, 7), rank, seed)
    weights, factors = tl.cp_normalize((np.full(rank, 1 / np.linalg.norm(X)), factors))
    return _cp.CP(torch.tensor(weights), [torch.tensor(factor.T.copy()) for factor in factors])


@given(st.lists(st.integers(1, 5), min_size=2, max_size=5), st.sampled_from([0.15, 1.0]))
def test_products_errors_and_fibres_match_dense_arithmetic(shape, share):
    X = thinned(low_rank(shape, 2)[0], share)
    cell = [size // 2 for size in shape]
    X[tuple(cell)] = 1
    data = unfolding(X)
    cp = _cp.random_start(data, 3, np.random.default_rng(0))
    for mode, fibre in enumerate(data.fibres_through(cell)):
        expected = unfolding_dot_khatri_rao(X, (None, to_tensorly(cp)[1]), mode).T
        np.testing.assert_allclose(
            data.mttkrp(mode, cp.factors, data.contract_words(cp.factors)), expected, 1e-5
        )
        np.testing.assert_allclose(fibre, X[(*cell[:mode], slice(None), *cell[mode + 1 :])], 1e-6)
    assert _cp.relative_error(data, cp) == pytest.approx(relative_error(X, to_tensorly(cp)), abs=1e-3)
    cells, values = data.sample(4, np.random.default_rng(0))
    np.testing.assert_allclose(values, X[tuple(cells.numpy())], 1e-6)


def test_the_product_follows_the_density_and_not_the_container():
    X = low_rank((6, 5, 40), 2)[0]
    assert sp.issparse(read_tensor(thinned(X)).values)
    assert isinstance(read_tensor(sp.coo_array(X)).values, np.ndarray)


@pytest.mark.parametrize("missing", [0, 0.3])
def test_every_sweep_lowers_the_error(missing):
    X = low_rank((8, 7, 9), 6)[0]
    X[np.random.default_rng(1).random(X.shape) < missing] = np.nan
    data, errors = unfolding(X), []
    cp = _cp.random_start(data, 3, np.random.default_rng(0))
    for _ in range(10):
        cp = _cp.sweep(data, cp)
        errors.append(relative_error(X, to_tensorly(cp)))
    assert np.all(np.diff(errors) < 0)
    assert _cp.relative_error(data, cp) == pytest.approx(errors[-1], abs=1e-5)


@pytest.mark.parametrize("share", [0.2, 1.0])
def test_a_sweep_never_reads_a_value_on_the_host(share):
    # Tensors on the meta device have no values, so any such read would raise.
    data = unfolding(thinned(low_rank((5, 4, 30), 2)[0], share), "meta")
    cp = _cp.CP(torch.ones(3, device="meta"), [torch.ones(3, size, device="meta") for size in data.shape])
    after = _cp.sweep(data, cp)
    assert [(f.device.type, *f.shape) for f in after.factors] == [("meta", 3, size) for size in data.shape]


def test_planted_factors_come_back():
    X, factors = low_rank((15, 12, 20), 4)
    cp = search.fit_cp(unfolding(X), LOSSES["squared"].solver, 4, search.Search(n_init=2, tol=1e-4, seed=0))
    assert congruence_coefficient(factors, to_tensorly(cp)[1])[0] > 0.999


def test_as_good_as_tensorly_on_noisy_data():
    X = thinned(low_rank((10, 9, 12), 4)[0], 0.4)
    peer = min(
        relative_error(X, non_negative_parafac_hals(X, 3, init="random", random_state=s)) for s in range(2)
    )
    cp = search.fit_cp(unfolding(X), LOSSES["squared"].solver, 3, search.Search(n_init=6, tol=1e-4, seed=0))
    assert relative_error(X, to_tensorly(cp)) < peer + 1e-3


def test_a_fibre_start_is_exact_on_separate_blocks_and_then_stops():
    X = np.zeros((6, 6, 6))
    X[:2, :3, :2], X[2:, 3:, 4:] = low_rank((2, 3, 2), 1)[0], 0.5
    cp = _cp.fibre_start(unfolding(X), 5, np.random.default_rng(0))
    assert len(cp.weights) == 2
    assert relative_error(X, to_tensorly(cp)) < 1e-4


def test_rank_one_fit_matches_the_leading_singular_value():
    weights, (left, right, _) = unit_model()
    fitted, _ = rank_one_fit(weights.numpy(), _cp.cosines_between([left, right]).numpy())
    assert fitted == pytest.approx(np.linalg.norm((left.T * weights) @ right, 2), rel=1e-6)


def test_the_first_merge_is_the_pair_with_the_smallest_second_singular_value():
    weights, (left, right, _) = unit_model()
    pairs = [[a, b] for a in range(5) for b in range(a + 1, 5)]
    costs = [float(torch.linalg.svdvals((left[p].T * weights[p]) @ right[p])[1]) ** 2 for p in pairs]
    cost, groups = next(cheapest_merges(weights.numpy(), _cp.cosines_between([left, right]).numpy()))
    assert cost == pytest.approx(min(costs), rel=1e-4)
    assert len(set(groups[pairs[np.argmin(costs)]])) == 1


@pytest.mark.parametrize(("model", "penalty"), [(Tree, 0), (PerMode, 0.002 * 3 * 2)])
def test_the_compressed_loss_and_its_gradient_match_the_dense_ones(model, penalty):
    base = unit_model()
    groups = nested_groups(base.weights.numpy(), _cp.cosines_between(base.factors).numpy(), [5, 3, 2], "ward")
    hierarchy = model(base, groups)
    parameters = [(start + 0.05).requires_grad_() for start in hierarchy.start]
    levels = hierarchy.levels([parameter.detach() for parameter in parameters])
    dense = sum(relative_error(tl.cp_to_tensor(to_tensorly(base)), to_tensorly(v.cp)) ** 2 for v in levels)
    assert -1e-9 < hierarchy.loss(parameters).item() - dense < penalty + 1e-9
    assert torch.autograd.gradcheck(lambda *p: hierarchy.loss(p), parameters, fast_mode=True)


def test_an_update_in_blocks_lowers_the_error_and_converges_to_nnls():
    rng = np.random.default_rng(0)
    A, B = thinned(rng.random((300, 90))), rng.random((300, 3))
    A /= np.linalg.norm(A, axis=0)
    factor, errors = torch.zeros(90, 3, dtype=torch.float64), []
    for _ in range(40):
        _cp.hals_update(factor, torch.tensor(A.T @ B), torch.tensor(A.T @ A))
        errors.append(np.linalg.norm(A @ factor.numpy() - B))
    assert np.all(np.diff(errors) < 1e-12)
    np.testing.assert_allclose(factor.T, [scipy.optimize.nnls(A, b)[0] for b in B.T], atol=1e-4)


@pytest.mark.parametrize("n_init", [1, 4])
def test_planted_factors_come_back_through_heats(n_init, monkeypatch):
    monkeypatch.setattr(search, "_HEATS_ABOVE_RANK", 3)
    monkeypatch.delattr(search, "_try_start")
    (X, factors), reports = low_rank((15, 12, 20), 4), []
    options = search.Search(n_init=n_init, tol=1e-4, seed=0, progress=lambda: reports.append(1))
    cp = search.fit_cp(unfolding(X), LOSSES["squared"].solver, 4, options)
    assert congruence_coefficient(factors, to_tensorly(cp)[1])[0] > 0.999
    assert len(reports) == search.n_stages(n_init)
