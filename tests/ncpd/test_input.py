"""NeuralNCPD on awkward and wrong tensors, and its effect on the process around it."""

import pickle
import tracemalloc

import joblib
import numpy as np
import pytest
import pyttb
import scipy.sparse as sp
import sparse
import torch
from sample_tensors import low_rank, planted_tree, relative_error
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import hitopic
from hitopic import LabeledTensor, NeuralNCPD
from hitopic._ncpd import cp as _cp

X = planted_tree()
MODEL = NeuralNCPD((2, 4), n_init=2, max_iter=10, device="cpu", random_state=0)


def model(**options):
    return clone(MODEL).set_params(**options)


@pytest.fixture(scope="module")
def fitted():
    return model().fit(X)


@pytest.fixture
def two_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


def test_fit_transform_is_fit_then_transform_in_any_batches(fitted):
    weights = fitted.transform(X)
    np.testing.assert_array_equal(model().fit_transform(X), weights)
    np.testing.assert_allclose(np.vstack([fitted.transform(x[None]) for x in X]), weights, atol=1e-9)
    np.testing.assert_allclose(fitted.transform(X[::-1])[::-1], weights, atol=1e-9)


def test_a_fit_neither_reads_nor_changes_global_state(fitted):
    torch.set_default_dtype(torch.float64)
    try:
        torch_state, numpy_state = torch.get_rng_state(), pickle.dumps(np.random.get_state())
        with torch.no_grad():
            again = model().fit(X)
        assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)
    assert torch.equal(torch.get_rng_state(), torch_state)
    assert pickle.dumps(np.random.get_state()) == numpy_state
    np.testing.assert_array_equal(again.components_, fitted.components_)


@pytest.mark.usefixtures("two_threads")
@pytest.mark.parametrize(("n_jobs", "threads"), [(None, 2), (1, 1), (2, 1), (64, 1)])
def test_parallel_starts_share_the_threads(n_jobs, threads, fitted, monkeypatch):
    seen, sweep = set(), _cp.sweep
    monkeypatch.setattr(_cp, "sweep", lambda *a: seen.add(torch.get_num_threads()) or sweep(*a))
    np.testing.assert_allclose(model(n_jobs=n_jobs).fit(X).components_, fitted.components_, atol=1e-4)
    assert (seen, torch.get_num_threads()) == ({threads}, 2)


@pytest.mark.usefixtures("two_threads")
def test_starts_run_in_other_processes_too(fitted):
    with joblib.parallel_config("loky", n_jobs=2):
        np.testing.assert_allclose(model().fit(X).components_, fitted.components_, atol=1e-4)


def untidy_coo(counts):
    """Shuffled, with every entry stored as two halves, and an explicit zero."""
    coo = sp.coo_array(counts)
    order = np.random.default_rng(0).permutation(2 * coo.nnz + 1)
    coords = tuple(np.r_[at, at, 0].astype(np.int64)[order] for at in coo.coords)
    return sp.coo_array((np.r_[coo.data / 2, coo.data / 2, 0][order], coords), shape=counts.shape)


def read_only(counts):
    return np.broadcast_to(counts.astype(float), counts.shape)


@pytest.mark.parametrize("rate", [0.5, 10], ids=["sparse", "dense"])
def test_every_container_gives_the_same_model_and_is_left_alone(rate):
    counts = np.random.default_rng(0).poisson(rate * (X + 0.1))
    forms = [
        *(counts.astype(dtype) for dtype in (np.int16, np.float32)),
        *(convert(counts) for convert in (np.asfortranarray, np.ndarray.tolist, read_only, untidy_coo)),
        *(sparse.COO(counts), sparse.GCXS(counts)),
        torch.tensor(counts, dtype=torch.bfloat16, requires_grad=True),
        torch.tensor(counts).to_sparse(),
        LabeledTensor(counts, dict.fromkeys("abc", range(12))),
    ]
    quick = model(n_topics=3, n_init=1)
    expected = quick.fit_transform(counts)
    for form in forms:
        before = joblib.hash(form if isinstance(form, np.ndarray | sp.coo_array | LabeledTensor) else None)
        np.testing.assert_allclose(quick.fit_transform(form), expected, rtol=1e-6, atol=1e-6)
        assert before in (joblib.hash(None), joblib.hash(form))
    np.testing.assert_array_equal(quick.fit_transform(counts > 0), quick.fit_transform(1.0 * (counts > 0)))


@pytest.mark.filterwarnings("error")
def test_a_labeled_tensor_works_from_a_read_only_memory_map(tmp_path):
    tensor = LabeledTensor(np.where(X > 1, X, 0), dict.fromkeys("abc", range(12)))
    joblib.dump(tensor, tmp_path / "tensor")
    mapped = joblib.load(tmp_path / "tensor", mmap_mode="r")
    np.testing.assert_array_equal(model().fit_transform(mapped), model().fit_transform(tensor))


def test_empty_slices_unseen_words_and_huge_counts_stay_finite():
    odd = X.copy()
    odd[0], odd[1], odd[:, 2], odd[:, :, 3] = 0, 0, 0, 0
    odd[1, 0, 0] = 1e6
    new = np.zeros((2, 12, 12))
    new[1, 2, 3] = 5
    with np.errstate(all="raise", under="ignore"):
        fitted = model().fit(odd)
    weights = fitted.transform(odd)
    assert not weights[0].any()
    assert weights[1].sum() == pytest.approx(1e6, rel=1e-3)
    assert not fitted.transform(new).any()


@pytest.mark.parametrize(("shape", "n_nonzeros"), [((2000, 200, 20000), 100_000), ((100, 100, 100), 24)])
def test_a_sparse_tensor_is_never_made_dense(shape, n_nonzeros):
    rng = np.random.default_rng(0)
    coords = tuple(rng.integers(size, size=n_nonzeros) for size in shape)
    tensor = sp.coo_array((rng.random(n_nonzeros), coords), shape=shape)
    tracemalloc.start()
    try:
        weights = (fitted := model()).fit_transform(tensor)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 2e6 + 500 * n_nonzeros
    assert np.isfinite(weights).all()
    assert weights.any()
    assert not np.delete(weights, coords[0], axis=0).any()
    with pytest.raises(ValueError, match="limit is 500,000,000"):
        fitted.inverse_transform(np.ones((100_000, 4)))


@pytest.mark.parametrize("scale", [1e-200, 1e-12, 1e12, 1e200])
def test_scale_changes_only_the_weights(scale, fitted):
    scaled = model().fit(X * scale)
    np.testing.assert_allclose(scaled.components_, fitted.components_, atol=1e-5)
    np.testing.assert_allclose(scaled.transform(X * scale) / scale, fitted.transform(X), atol=1e-2)
    assert scaled.score(X * scale) == pytest.approx(fitted.score(X), rel=1e-3)


@pytest.mark.parametrize("options", [{"n_init": 1}, {"hierarchy": "per_mode"}, {"linkage": "ward"}])
@pytest.mark.parametrize("plain", [np.ones((5, 4, 6)), low_rank((5, 4, 6), 1)[0], np.ones((1, 1))])
def test_a_rank_one_tensor_leaves_dead_components(plain, options):
    with pytest.warns(UserWarning, match="7 of the 8 finest topics are dead"):
        fitted = model(n_topics=(2, 4, 8), **options).fit(plain)
    assert all(relative_error(plain, cp) < 1e-5 for cp in fitted.cp_tensors_)
    assert not any(weights[:, 1:].any() for weights in fitted.transform_levels(plain))
    np.testing.assert_allclose(fitted.components_.sum(1), 1)
    assert all(topic.children for topic in fitted.get_topic_tree() if topic.level < 2)
    assert np.isfinite(fitted.score(plain))


def test_new_slices_must_match_in_every_later_mode():
    fitted = model(n_topics=3).fit(low_rank((10, 7, 3), 3)[0])
    before = pickle.dumps(fitted)
    assert fitted.transform(np.ones((2, 7, 3))).shape == (2, 3)
    assert pickle.dumps(fitted) == before
    wrong = {(2, 8, 3): "8 in mode 1.*7", (2, 7, 4): "4 features.*3 features.*mode 2", (7, 3): "3 modes"}
    for shape, message in wrong.items():
        with pytest.raises(ValueError, match=message):
            fitted.transform(np.ones(shape))


def spoiled(value):
    return np.where(X.max() == X, value, X)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (spoiled(-1), {}, "Negative"),
        (sp.coo_array(spoiled(-1)), {}, "Negative"),
        (spoiled(np.inf), {"missing": "impute"}, "infinity"),
        (spoiled(np.nan), {}, 'missing="impute"'),
        (sp.coo_array(spoiled(np.nan)), {"missing": "impute"}, "dense array"),
        (sp.coo_array(X + 1j), {}, "real numbers"),
        (0 * X, {}, "all zero"),
        (sp.coo_array((3, 3, 3)), {}, "all zero"),
        (np.nan * X, {"missing": "impute"}, "all zero"),
        (X[:, :0], {}, "every mode"),
        (X[0, 0], {}, "2D"),
        (["raw text"], {}, "CountVectorizer"),
        (sparse.COO.from_numpy(X, fill_value=1.0), {}, "fill_value"),
        (torch.tensor(X).to_sparse(1), {}, "hybrid"),
        (sp.coo_array(([1.0], ([0], [0], [0])), shape=(2, 2, 10**10)), {}, "limit"),
        (sp.coo_array(([1.0], ([0],) * 5), shape=(10**6,) * 5), {}, r"2\*\*63"),
        *((X, {"n_topics": n}, "n_topics") for n in [(8, 8), (8, 2, 32), (0,), 513]),
        *(
            (X, {name: "wrong"}, name)
            for name in MODEL.get_params()
            if name not in ("verbose", "random_state")
        ),
        (X, {"distributed": True}, "process group"),
        (X, {"device": "cuda:99"}, "no such CUDA device"),
    ],
)
def test_bad_input_is_named_and_leaves_the_model_unfitted(data, options, message):
    estimator = model(**options)
    with pytest.raises(ValueError, match=message):
        estimator.fit(data)
    with pytest.raises(NotFittedError):
        estimator.transform(X)


@pytest.mark.usefixtures("two_threads")
@pytest.mark.parametrize("n_jobs", [None, 2])
def test_an_interrupted_refit_leaves_the_old_model(n_jobs, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    estimator = model(n_jobs=n_jobs).fit(X)
    before = estimator.transform(X)
    monkeypatch.setattr(_cp, "sweep", interrupt)
    with pytest.raises(KeyboardInterrupt):
        estimator.fit(X[:, :5])
    np.testing.assert_array_equal(estimator.transform(X), before)
    assert torch.get_num_threads() == 2


@pytest.mark.parametrize("hierarchy", ["tree", "per_mode"])
def test_a_saved_model_of_an_absent_gpu_still_works(hierarchy, tmp_path):
    tensor = LabeledTensor(X, {"who": list("abcdefghijkl"), "year": range(12), "word": list("mnopqrstuvwx")})
    original = model(hierarchy=hierarchy).fit(tensor)
    weights = original.transform(tensor)
    hitopic.save(original.set_params(device="cuda:99"), tmp_path / "model.npz")
    for loaded in (hitopic.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(original))):
        np.testing.assert_array_equal(loaded.transform(tensor), weights)
        assert loaded.get_topic_tree() == original.get_topic_tree()
        assert relative_error(X, loaded.cp_tensors_[0]) == pytest.approx(original.reconstruction_errors_[0])


@pytest.mark.cuda
@pytest.mark.parametrize(
    "data", [X, np.where(X > 0.5, X, 0), spoiled(np.nan)], ids=["dense", "sparse", "missing"]
)
def test_cuda_agrees_with_the_cpu(data):
    cpu, gpu = (model(device=device, missing="impute").fit(data) for device in ("cpu", "cuda"))
    np.testing.assert_allclose(gpu.reconstruction_errors_, cpu.reconstruction_errors_, atol=1e-3)
    np.testing.assert_allclose(gpu.components_, cpu.components_, atol=1e-3)
    on_gpu = gpu.transform(torch.tensor(data, device="cuda"))
    assert b"torch" not in pickle.dumps(gpu)
    np.testing.assert_allclose(gpu.set_params(device="cpu").transform(data), on_gpu, atol=1e-8)


@pytest.mark.parametrize("kind", ["dense", "sparse", "factors"])
def test_a_pyttb_tensor_is_read_as_its_entries(kind):
    random = np.random.default_rng(0)
    factors = [np.asfortranarray(random.poisson(1, (size, 2)), dtype=float) for size in (6, 5, 7)]
    X = np.einsum("ir,jr,kr->ijk", *factors)
    dense = pyttb.tensor(np.asfortranarray(X))
    given = {"dense": dense, "sparse": dense.to_sptensor(), "factors": pyttb.ktensor(factors)}[kind]
    model, expected = (NeuralNCPD(2, n_init=1, random_state=0).fit(data) for data in (given, X))
    np.testing.assert_array_equal(model.transform(given), expected.transform(X))
    assert model.get_topic_tree(X=given) == expected.get_topic_tree(X=X)
    assert hitopic.document_table(model, given).equals(hitopic.document_table(expected, X))
    assert not model.transform(pyttb.sptensor(shape=X.shape)).any()
