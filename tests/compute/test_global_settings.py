"""What the caller has set in torch, tensorly or joblib changes no result."""

from contextlib import contextmanager
from functools import cache, partial

import joblib
import numpy as np
import pytest
import tensorly as tl
import torch
from planted import planted
from sample_tensors import planted_tree

from hitopic import APHTM, NeuralNCPD, anchors, cooccurrence, metrics

DATA = planted(n_documents=80)
TENSOR = planted_tree()


@contextmanager
def default_device(device):
    torch.set_default_device(device)
    try:
        yield
    finally:
        torch.set_default_device(None)


@contextmanager
def default_dtype(dtype):
    torch.set_default_dtype(dtype)
    try:
        yield
    finally:
        torch.set_default_dtype(torch.float32)


SETTINGS = {
    "inference_mode": torch.inference_mode,
    "no_grad": torch.no_grad,
    "autocast": partial(torch.autocast, "cpu"),
    "device block": partial(torch.device, "meta"),
    "default device": partial(default_device, "meta"),
    "default dtype": partial(default_dtype, torch.float64),
    "tensorly on torch": partial(tl.backend_context, "pytorch"),
    "multiprocessing": partial(joblib.parallel_config, backend="multiprocessing", n_jobs=2),
}


def readings(model, X):
    trees = [model.get_topic_tree(words=words, X=X) for words in ("typical", "distinct", "probable")]
    weights = [topic.weights for tree in trees for topic in tree]
    return [*model.transform_levels(X), model.components_, model.score(X), weights]


def aphtm():
    model = APHTM((2, 4), max_iter=2, random_state=0).fit(DATA.X).partial_fit(DATA.X)
    single = model.transform(DATA.X.astype(np.float32))
    return [*readings(model, DATA.X), single, *model.hierarchy_, *model.topic_vectors_]


def ncpd(hierarchy):
    model = NeuralNCPD((2, 4), hierarchy=hierarchy, n_init=2, max_iter=2, random_state=0).fit(TENSOR)
    coarse, fine = model.cp_tensors_
    rebuilt = tl.to_numpy(tl.cp_to_tensor(fine))
    loss = metrics.topic_modeling_loss(fine, coarse, [0, 0, 1, 1])
    return [*readings(model, TENSOR), rebuilt, loss]


def ncpd_documents():
    vectors = np.eye(4)[DATA.themes] + 0.5
    model = NeuralNCPD((2, 4), learn_from="documents", random_state=0).fit(DATA.X, embeddings=vectors)
    return [*readings(model, DATA.X), model.score_samples(DATA.X, embeddings=vectors)]


def building_blocks():
    return [
        anchors.find_anchors(DATA.X[:4].toarray()),
        anchors.detect_anchors(DATA.X, 4, random_state=0),
        cooccurrence.word_graph(DATA.X).toarray(),
        cooccurrence.word_vectors(DATA.X, n_dimensions=4, random_state=0),
    ]


JOBS = {
    "APHTM": aphtm,
    "tree": partial(ncpd, "tree"),
    "per_mode": partial(ncpd, "per_mode"),
    "documents": ncpd_documents,
    "building blocks": building_blocks,
}


@cache
def expected(job):
    return JOBS[job]()


def torch_modes():
    made = torch.empty(0)
    return (
        made.device,
        made.dtype,
        made.is_inference(),
        torch.is_grad_enabled(),
        torch.is_autocast_enabled("cpu"),
    )


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("job", JOBS)
def test_a_global_setting_changes_nothing_and_is_kept(job, setting):
    with SETTINGS[setting]():
        before, results = torch_modes(), JOBS[job]()
        assert torch_modes() == before
    for result, right in zip(results, expected(job), strict=True):
        np.testing.assert_allclose(result, right, rtol=0, atol=1e-12)
