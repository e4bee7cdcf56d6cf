"""The benchmarks run on a user's own files, and their tables show what was planted there."""

import json
import runpy
import sys
from importlib import import_module

import numpy as np
import pytest
import several_themes


@pytest.fixture
def run(scripts, folder, monkeypatch, capsys):
    """Run a command with two seeds, and return its tables' rows by their first cell."""
    monkeypatch.setattr(import_module("trees"), "SEEDS", (0, 1))

    def run(command):
        name, *arguments = command.split()
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        runpy.run_path(str(scripts / name), run_name="__main__")
        lines = [line[2:-2].split(" | ") for line in capsys.readouterr().out.splitlines() if line[:1] == "|"]
        return {first: cells for first, *cells in lines}

    return run


def test_every_script_imports(scripts):
    for module in ("playwright", "pyttb", "tomotopy"):
        pytest.importorskip(module)
    for path in scripts.glob("*.py"):
        assert runpy.run_path(str(path))["__doc__"]


def test_trees(run, monkeypatch):
    monkeypatch.setattr(import_module("tree_peers"), "SIZES", (2, 3, 4))
    rows = run("trees.py texts.jsonl.gz --embeddings vectors.npy --skip APHTM BERTopic EVoC")
    for method in ("LSA, k-means, Ward", "Embeddings, k-means, Ward"):
        scores = dict(zip(rows["Method"], rows[method], strict=True))
        assert scores["Leaf NMI"] == scores["Leaf agreement between runs"] == "1.000"
    assert scores["Root NMI"] == "1.000"


def test_each_file_needs_its_embeddings(run):
    with pytest.raises(SystemExit, match="one file for each of the 2 files"):
        run("trees.py texts.jsonl.gz texts.jsonl.gz --embeddings vectors.npy")


def test_coded_sample(run):
    auto, closed, *_ = run("coded_sample.py texts.jsonl.gz --coded 60 --more 20")["texts, level 1"]
    assert auto == closed == "1.000"


def test_codebook(run):
    unlabelled, unseen, kept, *_ = run("codebook.py texts.jsonl.gz --examples 5")["texts"]
    assert unlabelled == unseen == kept == "1.000"


def test_comparisons(run):
    coverage = run("comparisons.py texts.jsonl.gz --simulations 0")["texts"][-1]
    assert float(coverage) == pytest.approx(0.95, abs=0.05)


def test_topics_from_documents(run, monkeypatch):
    monkeypatch.setattr(import_module("trees"), "SEEDS", (0,))
    rows = run("ncpd_documents.py --authors texts.jsonl.gz --author-topics 2,4")
    # Each theme has 80% of its texts from one author.
    assert rows["Leaves of one author"][1:] == ["4", "4"]
    assert rows["Top author by rate agrees with `topic_shares`"][1:] == ["100%", "100%"]
    assert rows["Peak in the busiest month, by profile"][1:] == ["100%", "100%"]


def test_counts(run):
    pytest.importorskip("pyttb")
    np.save("counts.npy", np.kron(np.eye(2, dtype=int)[:, :, None], np.full((3, 3, 4), 5)))
    rows = run("ncpd_counts.py counts.npy --target 0.01 --ranks 1,2 --seeds 1 --peer-seeds 1")
    # One topic spreads each count of 5 over twice as many cells.
    assert rows['`loss="poisson"`'][:3] == ["0.000", f"{5 * np.log(2):.3f}", "1 of 1"]


def test_the_synthetic_tensor_has_the_posters_tree():
    poster, tensor = import_module("ncpd_poster"), import_module("synthetic").synthetic_tensor
    assert np.unique(tensor()).tolist() == [0, 0.75, 2, 3.5]
    assert poster.finds_true_tree(tensor(0.1), seed=0)


def test_themes(run, monkeypatch):
    monkeypatch.setattr(import_module("tree_peers"), "SIZES", (2, 3, 6))
    with open("coded.jsonl", "w") as file:
        pairs = zip(*several_themes.reviews(), strict=True)
        file.writelines(json.dumps({"text": text, "codes": codes}) + "\n" for text, codes in pairs)
    rows = run("themes.py coded.jsonl --methods passages whole")
    assert rows["**ByPassage**"][:4] == ["1.000", "1.000", "1.000", "2.0"]
    assert float(rows["APHTM on whole texts"][0]) < 0.8
