import os
import subprocess
import sys

import numpy as np
import pytest
import several_themes
import torch
from planted import planted
from sklearn.metrics import adjusted_rand_score

import hitopic
from hitopic import APHTM
from hitopic._aphtm.training import Trainer

pytestmark = pytest.mark.cuda


@pytest.mark.parametrize("n_own", [12, 200], ids=["dense products", "sparse products"])
def test_the_gpu_agrees_with_the_cpu(n_own):
    data = planted(n_own=n_own, n_documents=800)
    cpu, gpu = (APHTM((2, 4), device=device, random_state=0).fit(data.X) for device in ("cpu", "cuda"))
    assert gpu.partial_fit(data.X).score(data.X) == pytest.approx(cpu.score(data.X), abs=0.05)
    assert adjusted_rand_score(data.themes, gpu.transform(data.X).argmax(axis=1)) > 0.95
    np.testing.assert_allclose(
        gpu.transform(data.X), gpu.set_params(device="cpu").transform(data.X), atol=1e-9
    )


def test_a_step_does_not_synchronise(monkeypatch):
    step = Trainer.step

    def strict(*arguments):
        torch.cuda.set_sync_debug_mode("error")
        try:
            return step(*arguments)
        finally:
            torch.cuda.set_sync_debug_mode("default")

    monkeypatch.setattr(Trainer, "step", strict)
    assert APHTM((2, 4), device="cuda", max_iter=8).fit(planted(n_own=200).X).n_iter_ == 8


def test_a_gpu_model_loads_in_a_process_without_one(tmp_path):
    model = APHTM((2, 4), device="cuda").fit(planted().X)
    hitopic.save(model, tmp_path / "model.npz")
    code = "import hitopic, numpy as np; np.save('out.npy', hitopic.load('model.npz').transform(np.eye(72)))"
    subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, env={**os.environ, "CUDA_VISIBLE_DEVICES": ""}, check=True
    )
    np.testing.assert_allclose(np.load(tmp_path / "out.npy"), model.transform(np.eye(72)), atol=1e-9)


def test_the_papers_method_finds_the_themes_on_the_gpu():
    data = planted()
    model = APHTM((2, 4), learn_from="words", device="cuda", random_state=0).fit(data.X)
    assert adjusted_rand_score(data.themes, model.predict_path(data.X)[:, -1]) > 0.9


@pytest.mark.parametrize("given", ["texts", "embeddings", "labels"])
def test_passages_and_their_edits_on_the_gpu(given):
    texts, truth = several_themes.reviews()
    themes = [list(several_themes.THEMES).index(theme) for own in truth for theme in own]
    noise = np.random.default_rng(0).normal(0, 0.05, (len(themes), 8))
    read = {"embeddings": np.eye(8)[themes] + noise} if given == "embeddings" else {}
    labels = [*truth[:200], *[None] * 400] if given == "labels" else None
    model = several_themes.unfitted("auto", device="cuda").fit(texts, labels=labels, **read)
    table = hitopic.mentions(model, texts, **read).drop_duplicates(["row", "start"])
    assert adjusted_rand_score(themes, table["topic"].str.split(".").str[0]) > 0.95
    leaf = several_themes.leaf_of(model, "price")
    edited = hitopic.edit.refile(
        hitopic.edit.split(model, leaf, texts, **read), ["late cost"], table["topic"][0]
    )
    on_gpu = hitopic.mentions(edited, texts)
    edited.model_[-1].set_params(device="cpu")
    assert hitopic.mentions(edited, texts).equals(on_gpu)
