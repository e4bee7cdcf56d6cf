"""`--embed` and `--device`, with a stand-in for sentence-transformers that reads 20 tokens at a time."""

import json
import sys
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from commands import sheet
from planted import zipf_texts

import hitopic
from hitopic._command import main


class Encoder:
    """Its vector counts the words of each theme, among those that fit beside two special tokens."""

    max_seq_length, default_prompt_name = 20, None

    def __init__(self):
        self.prompts, self.calls = {"query": "", "document": ""}, []

    def load(self, name, device=None):
        self.device = device
        return self

    def tokenizer(self, text, add_special_tokens, verbose):
        return {"input_ids": [0] * (len(text.split()) + 2 * add_special_tokens)}

    def encode(self, texts, prompt=None, **_):
        self.calls.append((prompt, texts))
        read = [" ".join(f"{prompt or ''}{text}".split()[:18]) for text in texts]
        vectors = np.array([[text.count(f"t{theme}w") + 0.01 for theme in range(3)] for text in read])
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@pytest.fixture
def encoder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    module = SimpleNamespace(
        __spec__=ModuleSpec("stand_in", None), SentenceTransformer=(one := Encoder()).load
    )
    monkeypatch.setitem(sys.modules, "sentence_transformers", module)
    speech = " ".join(["t0w1"] * 30 + ["t1w1"] * 270)
    pd.DataFrame({"text": [speech, "", *zipf_texts([0, 1, 2], 90, 0)], "n": 1}).to_csv("a.csv", index=False)
    return one


def fit(*options):
    return main(["fit", "a.csv", "--text", "text", "--topics", "3", *options])


def stored():
    return np.load("a-topics/embeddings.npy")


def test_all_of_a_text_counts_and_later_files_are_embedded_alike(encoder):
    assert fit("--embed", "intfloat/e5-small-v2") == 0
    first, (prompt, pieces) = stored(), encoder.calls[0]
    np.testing.assert_allclose(first[0], np.array([1, 9, 0]) / np.hypot(1, 9), atol=0.03)
    assert prompt == "query: "
    assert max(len(piece.split()) for piece in pieces) <= 17
    assert " ".join(pieces).split() == " ".join(pd.read_csv("a.csv")["text"].dropna()).split()
    encoder.prompts = {"document": "a prompt of a later release: "}
    assert main(["update", "a-topics"]) == main(["update", "a-topics", "a.csv", "--replace"]) == 0
    assert encoder.calls == [(prompt, pieces)] * 2
    np.testing.assert_array_equal(stored(), first)
    assert fit() == 0
    assert not Path("a-topics/embeddings.npy").exists()


def test_only_the_rows_that_are_added_are_embedded(encoder):
    assert fit("--embed", "any") == 0
    first, table = stored(), pd.read_csv("a.csv")
    pd.concat([pd.DataFrame({"text": ["t2w1 t2w2"]}), table]).to_csv("b.csv", index=False)
    assert main(["update", "a-topics", "a.csv"]) == main(["update", "a-topics", "b.csv"]) == 0
    assert [texts for _, texts in encoder.calls[1:]] == [["t2w1 t2w2"]]
    np.testing.assert_array_equal(stored()[:-1], first)
    assert stored()[-1].argmax() == 2


def test_each_passage_is_embedded_once(encoder):
    def write(name, themes):
        parts = np.reshape(zipf_texts(themes, 120, len(themes), length=9), (-1, 2))
        pd.DataFrame({"text": ["NA", *map(", ".join, parts)]}).to_csv(name, index=False)
        return parts.ravel().tolist()

    first, added = write("a.csv", [0, 1, 2]), write("b.csv", [1, 9])
    assert fit("--embed", "any", "--unit", "passage") == 0
    assert main(["update", "a-topics", "b.csv"]) == main(["update", "a-topics", "--grow"]) == 0
    assert [texts for _, texts in encoder.calls] == [first, added]
    model, mentions = hitopic.load("a-topics/model.npz"), sheet("Mentions", "a-topics")
    expected = hitopic.mentions(model, pd.read_parquet("a-topics/rows.parquet")["text"], embeddings=stored())
    assert mentions["topic"].tolist() == expected["topic"].tolist()
    assert model.model[-1].device == model.model_[-1].device == "auto"


@pytest.mark.parametrize(
    ("prompts", "default", "used"),
    [
        ({"query": "find: "}, None, ""),
        ({"query": "find: ", "document": "text: "}, None, "text: "),
        ({"any": "say: ", "document": "text: "}, "any", "say: "),
        ({"clustering": "group: ", "any": "say: "}, "any", "group: "),
    ],
)
def test_a_declared_prompt_is_used(encoder, prompts, default, used):
    from hitopic._command.embedding import embed

    encoder.prompts, encoder.default_prompt_name = prompts, default
    embed(["t0w1"], "any", "cpu", None)
    assert encoder.calls == [(used, ["t0w1"])]


def test_a_folder_without_a_recipe_goes_on_reading_the_start(encoder, capsys):
    assert fit("--embed", "intfloat/e5-small-v2") == 0
    settings = json.loads(Path("a-topics/settings.json").read_text())
    del settings["embedding"]
    Path("a-topics/settings.json").write_text(json.dumps(settings))
    assert main(["update", "a-topics"]) == main(["update", "a-topics", "a.csv", "--replace"]) == 0
    assert (encoder.calls[-1][0], stored()[0].argmax()) == (None, 0)
    assert "only the start of" in capsys.readouterr().err


def test_embeddings_of_the_users_own_are_not_replaced(encoder):
    assert fit() == 0
    np.save("a-topics/embeddings.npy", np.arange(3))
    assert (fit("--embed", "any"), encoder.calls, stored().tolist()) == (1, [], [0, 1, 2])


def test_a_gpu_that_fails_is_reported_once_and_used_for_nothing(encoder, monkeypatch, capsys):
    def no_driver():
        raise RuntimeError("The driver is too old")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "current_device", no_driver)
    assert (fit("--embed", "any"), encoder.device) == (0, "cpu")
    (warning,) = [line for line in capsys.readouterr().err.splitlines() if "warning" in line]
    assert "--device cpu silences this" in warning
    assert hitopic.load("a-topics/model.npz")[-1].device == "auto"
    assert main(["update", "a-topics", "a.csv", "--device", "cpu"]) == 0
    assert "warning" not in capsys.readouterr().err
    assert fit("--device", "cuda") == 1
    assert "The driver is too old. Pass --device cpu." in capsys.readouterr().err
