"""Both estimators give on a stand-in GPU what they give on the CPU.

To cover a new feature, add a line to `SCENARIOS`: a function from a device to a list of arrays.
"""

import pickle
from functools import partial
from unittest.mock import patch

import numpy as np
import pytest
import torch
from planted import planted
from sample_tensors import planted_tree, thinned
from second_device import DEVICE, DeviceError, second_device

from hitopic import APHTM, LabeledTensor, NeuralNCPD
from hitopic._aphtm.checkpoint import Checkpoint
from hitopic._compute import nnls
from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.fibres import read_tensor
from hitopic._ncpd.holdout import HeldOut
from hitopic._ncpd.losses import LOSSES
from hitopic._ncpd.unfolding import Unfolding

DENSE, SPARSE = planted(n_documents=60), planted(n_documents=60, n_own=60, length=20)
TENSOR = planted_tree()
POOLED = LabeledTensor.from_documents(SPARSE.X, {"who": np.arange(60) % 3, "when": np.arange(60) % 5})
VECTORS = np.random.default_rng(0).normal(size=(len(DENSE.words), 8))


def readings(model, X):
    """Return what users read off a fitted model, after the pickling that takes it to another machine."""
    model = pickle.loads(pickle.dumps(model))
    tree = model.get_topic_tree(X=X)
    weights = [weight for topic in tree for weight in topic.weights]
    rows = [document.row for topic in tree for document in topic.documents]
    return [*model.transform_levels(X), model.components_, model.score(X), model.loss_curve_, weights, rows]


def fit_aphtm(device, data=DENSE, **options):
    model = APHTM(**{"n_topics": (2, 4), "max_iter": 2, "random_state": 0, **options}, device=device)
    return model.fit(data.X, feature_names=data.words)


def aphtm(device, data=DENSE, **options):
    model = fit_aphtm(device, data, **options)
    return [*readings(model, data.X), model.transform(data.X.astype(np.float32)), model.perplexity(data.X)]


def stream(device):
    # The second update starts from Adam's stored averages, and its rows have no half to predict.
    model = fit_aphtm(device, SPARSE).partial_fit(SPARSE.X[:30]).partial_fit(np.eye(2, len(SPARSE.words)))
    return readings(model, SPARSE.X)


def embedded(device):
    embeddings = np.eye(4)[DENSE.themes] + np.random.default_rng(0).normal(0, 0.1, (len(DENSE.themes), 4))
    model = APHTM((2, 4), max_iter=2, random_state=0, device=device).fit(DENSE.X, embeddings=embeddings)
    model.partial_fit(DENSE.X, embeddings=embeddings)
    return [*readings(model, DENSE.X), *model.transform_levels(DENSE.X, embeddings=embeddings)]


def ncpd(device, X=TENSOR, **options):
    options = {"n_topics": (2, 4), "n_init": 2, "max_iter": 2, "tol": 0.01, "random_state": 0, **options}
    return readings(NeuralNCPD(**options, device=device).fit(X), X)


def held_out(device, name="squared"):
    """Take each kind of step of "auto" once. Its whole search is too slow on the stand-in."""
    where, loss = DEVICE if device != "cpu" else torch.device("cpu"), LOSSES[name]
    data, solver = HeldOut(read_tensor(TENSOR), where, ProcessGroup(), 0), loss.solver
    cp = solver.sweeps(data.damped(0.3), solver.start(data, 3, np.random.default_rng(0), 1), 1)
    cp = solver.merge(data, cp, 2)
    score, plain = loss.score(data, cp), loss.score(data, data.constant())
    return [solver.error(data, cp), score.loss, data.standard_error(score, plain)]


def nnls_by_active_set(device):
    gram = torch.tensor(VECTORS.T @ VECTORS, device=DEVICE if device != "cpu" else "cpu")
    with patch.object(nnls, "_ROUNDS", 0):
        return [nnls.nnls(gram, gram[:3] - 1).cpu().numpy()]


SCENARIOS = {
    "APHTM, dense products": aphtm,
    "APHTM, sparse products": partial(aphtm, data=SPARSE, n_topics=(2, 3, 4)),
    "APHTM, seed words": partial(aphtm, seed_words={"First": ["r0w0", "r0w1"]}),
    "APHTM, word vectors": partial(aphtm, word_vectors=VECTORS),
    "APHTM, partial_fit": stream,
    "APHTM from words": partial(aphtm, data=SPARSE, learn_from="words"),
    "APHTM from words, word vectors": partial(aphtm, learn_from="words", word_vectors=VECTORS),
    "APHTM, embeddings": embedded,
    "APHTM, automatic sizes": partial(aphtm, n_topics="auto"),
    "NeuralNCPD, dense": ncpd,
    "NeuralNCPD, sparse": partial(ncpd, X=thinned(planted_tree(order=4), 0.1)),
    "NeuralNCPD, a matrix and many leaves": partial(ncpd, X=SPARSE.X, n_topics=34, n_init=1, tol=1),
    "NeuralNCPD, Poisson": partial(ncpd, loss="poisson"),
    "NeuralNCPD, Poisson on documents": partial(ncpd, X=POOLED, loss="poisson", learn_from="documents"),
    "NeuralNCPD, documents": partial(ncpd, X=POOLED, learn_from="documents"),
    "NeuralNCPD, held-out cells": held_out,
    "NeuralNCPD, held-out counts": partial(held_out, name="poisson"),
    "NeuralNCPD, per_mode": partial(ncpd, hierarchy="per_mode"),
    "NeuralNCPD, missing entries": partial(
        ncpd, X=np.where(thinned(TENSOR), np.nan, TENSOR), missing="impute"
    ),
    "NNLS that does not settle": nnls_by_active_set,
}


def assert_same(results, expected):
    for result, right in zip(results, expected, strict=True):
        np.testing.assert_allclose(result, right, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("name", SCENARIOS)
def test_the_second_device_agrees_with_the_cpu(name):
    with second_device() as operations:
        results = SCENARIOS[name]("cuda")
    assert operations.total() > 0
    assert_same(results, SCENARIOS[name]("cpu"))


def test_a_fit_resumes_from_its_checkpoint(tmp_path):
    offer, path = Checkpoint.offer, tmp_path / "fit.npz"

    def write_and_stop(*arguments):
        offer(*arguments)
        raise KeyboardInterrupt

    fit = partial(fit_aphtm, max_iter=8, batch_size=30, tol=0)
    with second_device():
        with patch.object(Checkpoint, "offer", write_and_stop), pytest.raises(KeyboardInterrupt):
            fit("cuda", checkpoint=path)
        assert path.exists()
        resumed = fit("cuda", checkpoint=path)
    assert_same(readings(resumed.set_params(device="cpu"), DENSE.X), readings(fit("cpu"), DENSE.X))


def test_a_planted_bug_passes_on_the_cpu_and_fails_here(monkeypatch):
    def forgets_the_device(self):
        return torch.full((1,), self.squared_norm, dtype=torch.float64)

    expected = ncpd("cpu")
    monkeypatch.setattr(Unfolding, "filled_squared_norm", forgets_the_device)
    assert_same(ncpd("cpu"), expected)
    with second_device(), pytest.raises(DeviceError, match="two devices"):
        ncpd("cuda")


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda x: x + torch.ones(3), "two devices"),
        (lambda x: torch.ones(()).add_(x.sum()), "two devices"),
        (lambda x: torch.ones(3)[x.long()], "two devices"),
        (lambda x: x.index_select(0, torch.arange(2)), "two devices"),
        (lambda x: torch.rand(3, device=x.device, generator=torch.Generator()), "generator"),
        (lambda x: torch.rand(3, generator=torch.Generator(x.device)), "generator"),
        (lambda x: x.numpy(), "NumPy"),
        (lambda x: (x > 0).sort(), "booleans"),
    ],
)
def test_the_stand_in_refuses_what_cuda_refuses(mistake, message):
    mistake(torch.ones(3))
    with second_device(), pytest.raises(DeviceError, match=message):
        mistake(torch.ones(3, device=DEVICE))
