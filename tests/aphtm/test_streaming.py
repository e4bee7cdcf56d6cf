"""APHTM past memory and time: memory maps, partial_fit and checkpoints."""

import os
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from planted import assert_same_model, planted
from sklearn.metrics import adjusted_rand_score

from hitopic import APHTM
from hitopic._aphtm.batches import Batches
from hitopic._clusters.reading import corpus as _corpus
from hitopic._clusters.reading.corpus import Corpus
from hitopic._compute import sparse as _sparse
from hitopic._compute.distributed import ProcessGroup

DATA = planted()


def mapped(X, folder):
    folder.mkdir()
    for part in ("data", "indices", "indptr"):
        np.save(folder / f"{part}.npy", getattr(X, part))
    parts = (np.load(folder / f"{part}.npy", mmap_mode="r") for part in ("data", "indices", "indptr"))
    return sp.csr_array(tuple(parts), shape=X.shape)


def traced(call, *arguments):
    tracemalloc.start()
    result = call(*arguments)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return result, peak


def test_a_memory_map_is_read_in_place(tmp_path, monkeypatch):
    monkeypatch.setattr(_corpus, "_SAMPLE_NONZEROS", 30_000)
    monkeypatch.setattr(_sparse, "_BLOCK_NONZEROS", 30_000)
    monkeypatch.setattr("hitopic._clusters.reading.boilerplate._MOST_NONZEROS", 30_000)
    monkeypatch.setattr(_corpus, "_BLOCK_NONZEROS", 30_000)
    for module in ("corpus_tree", "finder"):
        monkeypatch.setattr(f"hitopic._clusters.finding.{module}.MOST_LINKED", 300)
    monkeypatch.setattr("hitopic._clusters.finding.corpus_tree._CLUSTERED_BOUNDS", (500, 500))
    monkeypatch.setattr("hitopic._clusters.words.contrast._MOST_GROUPS", 1)
    monkeypatch.setattr("hitopic._clusters.words.contrast._ENOUGH_DOCUMENTS", 1)
    X = planted(n_documents=500, n_own=100, length=400).X
    small, large = (mapped(sp.vstack([X] * n, format="csr"), tmp_path / str(n)) for n in (4, 40))
    model = APHTM((2, 4), tol=1, random_state=0)
    in_memory = model.fit(sp.vstack([X] * 4, format="csr")).components_
    fit_small = traced(model.fit, small)[1]
    np.testing.assert_array_equal(model.components_, in_memory)
    assert traced(model.fit, large)[1] - fit_small < large.indices.nbytes / 10
    (few, working_small), (many, working_large) = (
        traced(model.transform, matrix) for matrix in (small, large)
    )
    assert working_large - many.nbytes < 1.2 * (working_small - few.nbytes)
    np.testing.assert_allclose(many[-500:], model.transform(X), atol=1e-9)


def test_a_map_given_too_narrow_a_shape_is_refused():
    model = APHTM(2, max_iter=0).fit(DATA.X[:, :50])
    wrong = sp.csr_array((DATA.X.data, DATA.X.indices, DATA.X.indptr), shape=(240, 50))
    with pytest.raises(ValueError, match="outside its 50 columns"):
        model.transform(wrong)


@pytest.mark.parametrize("first", ["fit", "partial_fit"])
def test_a_stream_improves_the_model_and_keeps_its_tree(first):
    def edges():
        return [
            (topic.id, topic.index, topic.parent and topic.parent.index) for topic in model.get_topic_tree()
        ]

    model = getattr(APHTM((2, 4), max_iter=1, random_state=0), first)(DATA.X[:40])
    before, score, paths = edges(), model.score(DATA.X), model.predict_path(DATA.X)
    for seed in range(1, 20):
        model.partial_fit(planted(seed=seed, n_documents=512).X)
    assert edges() == before
    assert model.score(DATA.X) > score + 0.02
    assert adjusted_rand_score(paths[:, 1], model.predict_path(DATA.X)[:, 1]) > 0.9
    assert (model.n_iter_, len(model.loss_curve_)) == (20, 20)


def test_edges_hold_even_when_the_stream_disagrees():
    model = APHTM((2, 4), learning_rate=0.5, max_iter=0, random_state=0).fit(DATA.X)
    parents = model.hierarchy_[0].argmax(axis=1)
    for _ in range(20):
        model.partial_fit(DATA.X[:, np.random.default_rng(0).permutation(72)])
    assert model.hierarchy_[0].argmax(axis=1).tolist() == parents.tolist()


def test_a_word_that_first_occurs_late_joins_its_topic():
    early = DATA.X.toarray()
    early[:, 0] = 0
    model = APHTM((2, 4), random_state=0).fit(early).partial_fit(DATA.X)
    late, known = model.transform(np.eye(72)[:2])
    assert late.argmax() == known.argmax()
    assert late.max() > 0.5


def test_a_refused_or_empty_batch_changes_nothing():
    model, same = (
        APHTM((2, 4), max_iter=3, random_state=0).fit(DATA.X, feature_names=DATA.words) for _ in "ab"
    )
    model.partial_fit(np.zeros((3, 72)))
    with pytest.raises(ValueError, match="72"):
        model.partial_fit(np.ones((3, 5)))
    with pytest.raises(ValueError, match="vocabulary"):
        model.partial_fit(DATA.X, feature_names=DATA.words[::-1])
    with pytest.raises(ValueError, match="Call fit"):
        model.set_params(n_topics=(2, 5)).partial_fit(DATA.X)
    assert_same_model(model, same, DATA.X)


KILLED_FIT = """
import os, signal, sys
from planted import planted
from hitopic import APHTM
from hitopic._aphtm import training as _training

step = _training.Trainer.step
_training.Trainer.step = lambda *a: os.kill(os.getpid(), signal.SIGKILL) if a[2] == 30 else step(*a)
APHTM((2, 4), batch_size=100, checkpoint=sys.argv[1], random_state=0, n_jobs=1).fit(planted().X)
"""


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_killed_fit_resumes_to_the_same_model(tmp_path, monkeypatch):
    from hitopic._aphtm.training import Trainer

    path = tmp_path / "fit.npz"
    assert (
        subprocess.run(
            [sys.executable, "-c", KILLED_FIT, path], cwd=Path(__file__).parents[1] / "support"
        ).returncode
        == -9
    )
    options = {"n_topics": (2, 4), "batch_size": 100, "random_state": 0, "n_jobs": 1}
    unbroken = APHTM(**options).fit(DATA.X)
    for X, change in [(DATA.X[::-1], {}), (DATA.X, {"learning_rate": 0.1}), (DATA.X, {"random_state": 1})]:
        with pytest.raises(ValueError, match="other data or parameters"):
            APHTM(**options | change, checkpoint=path).fit(X)

    steps, step = [], Trainer.step
    monkeypatch.setattr(Trainer, "step", lambda *arguments: steps.append(arguments[2]) or step(*arguments))
    resumed = APHTM(**options, checkpoint=path).fit(DATA.X)
    assert steps[0] in (12, 24)
    assert_same_model(resumed, unbroken, DATA.X)
    assert resumed.loss_curve_ == unbroken.loss_curve_
    assert resumed.get_topic_tree() == unbroken.get_topic_tree()
    assert not path.exists()


def test_a_checkpoint_never_overwrites_another_file(tmp_path):
    (path := tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(ValueError, match="not a readable hitopic checkpoint"):
        APHTM(2, checkpoint=path).fit(DATA.X)
    assert path.read_text() == "mine"
    with pytest.raises(ValueError, match="folder that does not exist"):
        APHTM(2, checkpoint=tmp_path / "absent" / "fit.npz").fit(DATA.X)


def test_a_later_batch_can_name_the_words():
    model = APHTM((2, 4), max_iter=0).fit(DATA.X).partial_fit(DATA.X, feature_names=DATA.words)
    assert set(model.get_topic_tree()["0"].words) <= set(DATA.words)


def test_a_gpu_keeps_only_batches_that_come_again_and_only_while_half_is_free(monkeypatch):
    def kept(n_steps, free):
        batches = Batches(Corpus(DATA.X, ProcessGroup(), 0), 120, torch.device("cpu"), hold_out=False)
        monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (free, 100))
        monkeypatch.setattr(batches, "_on_gpu", True)
        batches.n_steps = n_steps
        return [step for step in range(32) if batches[step] is batches[step]]

    assert (kept(32, free=90), kept(35, free=90), kept(35, free=40)) == ([], [0, 1, 2], [])


def test_a_fit_that_is_stopped_while_it_trains_word_vectors_resumes_there(tmp_path, monkeypatch):
    from hitopic._clusters.words.contrast import ContrastiveTraining

    X, options = planted(n_documents=1000).X, {"n_topics": (2, 4), "max_iter": 1, "random_state": 0}
    unbroken, done, train = APHTM(**options).fit(X), [], ContrastiveTraining._train

    def train_until_stopped(self, chunk):
        done.append(self.n_done)
        if done == [0, 1, 2]:
            raise KeyboardInterrupt
        train(self, chunk)

    monkeypatch.setattr(ContrastiveTraining, "_train", train_until_stopped)
    model = APHTM(**options, checkpoint=tmp_path / "fit.npz")
    with pytest.raises(KeyboardInterrupt):
        model.fit(X)
    assert_same_model(model.fit(X), unbroken, X)
    assert done[3] in (1, 2)
