"""Two real gloo processes on the loopback interface."""

import os
import pickle
import subprocess
import sys

import aphtm_worker
import numpy as np
import pytest
import torch
from aphtm_worker import DATA, SHARES
from planted import assert_same_model
from sklearn.metrics import adjusted_rand_score

from hitopic._compute.distributed import ProcessGroup

shares = pytest.mark.parametrize("share", SHARES)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("job")
    environment = {
        **os.environ,
        "OMP_NUM_THREADS": "1",
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
    }
    workers = [
        subprocess.Popen([sys.executable, aphtm_worker.__file__, rank, folder], env=environment)
        for rank in "01"
    ]
    try:
        assert [worker.wait(timeout=240) for worker in workers] == [0, 3]
    finally:
        for worker in workers:
            worker.kill()
    return [pickle.loads((folder / f"{rank}.pickle").read_bytes()) for rank in "01"]


@shares
@pytest.mark.parametrize("model", ["model", "from words"])
def test_all_end_with_the_same_good_model(results, share, model):
    first, second = (result[share][model] for result in results)
    assert_same_model(first, second, DATA.X)
    assert first.get_topic_tree() == second.get_topic_tree()
    paths = first.predict_path(DATA.X)
    assert adjusted_rand_score(DATA.themes // 2, paths[:, 0]) > 0.95
    assert adjusted_rand_score(DATA.themes, paths[:, 1]) > 0.95


@shares
def test_the_processes_choose_one_shape_and_share_their_embeddings(results, share):
    first, second = (result[share]["auto"] for result in results)
    assert_same_model(first, second, DATA.X)
    assert first.n_topics_ == (2, 4)
    leaves = first.transform(0 * DATA.X, embeddings=aphtm_worker.EMBEDDINGS).argmax(axis=1)
    assert adjusted_rand_score(DATA.themes, leaves) == 1


@shares
def test_summed_statistics_equal_those_of_one_process(results, share):
    for name, expected in aphtm_worker.statistics(DATA.X, ProcessGroup()).items():
        for result in results:
            np.testing.assert_allclose(
                result[share]["statistics"][name], expected, rtol=0, atol=1e-3 if name == "cosines" else 0
            )


@shares
def test_gradients_are_summed(results, share):
    (summed, first), (_, second) = (result[share]["gradients"] for result in results)
    assert summed["topic_vectors.1"].abs().max() > 1e-3
    for name, gradient in summed.items():
        torch.testing.assert_close(gradient, first[name] + second[name], rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("share", SHARES)
def test_every_process_learns_a_footer_that_only_one_has(results, share):
    for own in results:
        assert own[share]["footer"].columns.tolist() == list(range(72, 92))


def test_every_process_learns_why_the_fit_stopped(results):
    for result in results:
        assert "the number of words: by rank they have [72, 71]" in result["words"]
        assert "n_topics" in result["topics"]
        assert "width of embeddings" in result["embeddings"]
        assert "Negative values" in result["negative"]
    assert "Process 1" in results[0]["negative"]
    assert "lost contact" in results[0]["death"]


@shares
def test_each_process_may_have_other_codes(results, share):
    first, second = (result[share]["coded"] for result in results)
    assert_same_model(first, second, DATA.X)
    tree = first.get_topic_tree()
    names = [tree[id].name for id in first.predict_path(DATA.X)[:, 0]]
    assert names == [["first", None, None, "last"][theme] for theme in DATA.themes]
