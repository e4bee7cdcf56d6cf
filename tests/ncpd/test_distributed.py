"""NeuralNCPD across two real gloo processes on the loopback interface."""

import os
import pickle
import subprocess
import sys

import ncpd_worker as worker
import numpy as np
import pytest
from scipy.spatial.distance import cdist

from hitopic._compute.distributed import ProcessGroup


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ncpd")
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    env = os.environ | {"GLOO_SOCKET_IFNAME": loopback, "OMP_NUM_THREADS": "1"}
    processes = [subprocess.Popen([sys.executable, worker.__file__, rank, folder], env=env) for rank in "01"]
    try:
        assert [process.wait(timeout=180) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()
    return [pickle.loads((folder / f"{rank}.pickle").read_bytes()) for rank in "01"]


@pytest.mark.parametrize("name", worker.CASES)
def test_all_end_with_the_model_of_one_process(name, outcomes):
    X, _, options = worker.CASES[name]
    first, second = (outcome[name] for outcome in outcomes)
    alone = worker.model(**options).fit(X)
    assert first.get_topic_tree() == second.get_topic_tree()
    np.testing.assert_array_equal(first.transform(X), second.transform(X))
    np.testing.assert_array_equal(first.reconstruction_errors_, second.reconstruction_errors_)
    assert first.weighting_ == alone.weighting_
    np.testing.assert_allclose(first.reconstruction_errors_, alone.reconstruction_errors_, atol=1e-3)
    # Topics of one size may come in either order.
    order = cdist(alone.components_, first.components_).argmin(axis=1)
    np.testing.assert_allclose(first.components_[order], alone.components_, atol=2e-3)
    leaves = first.get_topic_tree().levels[-1]
    for leaf, at in zip(alone.get_topic_tree().levels[-1], order, strict=True):
        for mode, profile in leaf.parent.profiles.items():
            assert leaves[at].parent.profiles[mode] == pytest.approx(profile, abs=2e-3)


def test_summed_statistics_equal_those_of_one_process(outcomes):
    for outcome in outcomes:
        for shared, alone in zip(
            outcome["statistics"], worker.statistics(worker.SPARSE, ProcessGroup()), strict=True
        ):
            np.testing.assert_allclose(shared, alone, rtol=1e-5)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("shapes", "[(12, 12), (11, 12)]"),
        ("labels", "labels of X"),
        ("settings", "n_init"),
        ("bad share", "Negative values"),
        ("all empty", "all zero"),
    ],
)
def test_a_fault_stops_every_process(name, message, outcomes):
    assert all(message in outcome[name] for outcome in outcomes)


def test_the_survivor_of_a_death_stops_with_an_error(outcomes):
    assert "lost contact" in outcomes[0]["death"]
