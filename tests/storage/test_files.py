import io
import json
import os
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import assert_same_model, planted
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import (
    CountVectorizer,
    HashingVectorizer,
    TfidfTransformer,
    TfidfVectorizer,
)
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import hitopic
from hitopic import APHTM, LabeledTensor, NeuralNCPD, TopicPipeline
from hitopic._storage import archive

DATA = planted()
TEXTS = [text.replace("t0w0", "经济").replace("t1w0", "café") for text in DATA.texts]
SAVED = Path(__file__).parents[1] / "saved"


def aphtm(**options):
    return APHTM((2, 4), max_iter=4, **{"random_state": 0, **options})


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "model.npz"
    hitopic.save(aphtm().fit(DATA.X), path)
    return path


def reopened(model, folder):
    hitopic.save(model, folder / "model")
    assert os.listdir(folder) == ["model"]
    return hitopic.load(folder / "model")


PIPELINES = {
    "counts": lambda: make_pipeline(
        CountVectorizer(stop_words=["r0w0"], ngram_range=(1, 2), min_df=20), aphtm()
    ),
    "tfidf": lambda: make_pipeline(TfidfVectorizer(sublinear_tf=True), NeuralNCPD((2, 4))),
    "no idf": lambda: make_pipeline(
        TfidfVectorizer(use_idf=False), aphtm(random_state=np.random.RandomState(0))
    ),
    "nested": lambda: make_pipeline(
        make_pipeline(CountVectorizer(), TfidfTransformer()), "passthrough", aphtm()
    ),
    "hashed": lambda: make_pipeline(HashingVectorizer(n_features=64, alternate_sign=False), aphtm()),
    "seeded": lambda: TopicPipeline(
        [("words", CountVectorizer()), ("topics", aphtm(seed_words={"钱": {"经济"}}))]
    ),
}


@pytest.mark.parametrize("name", PIPELINES)
def test_a_pipeline_comes_back_whole(name, tmp_path):
    pipe = PIPELINES[name]().fit(TEXTS)
    opened = reopened(pipe, tmp_path)
    assert type(opened) is type(pipe)
    assert opened[0].get_params().keys() == pipe[0].get_params().keys()
    assert vars(opened[-1]).keys() == vars(pipe[-1]).keys()
    np.testing.assert_array_equal(opened.transform(TEXTS), pipe.transform(TEXTS))
    assert hitopic.get_topic_tree(opened) == hitopic.get_topic_tree(pipe)


@pytest.mark.parametrize("hierarchy", ["tree", "per_mode"])
def test_a_tensor_model_keeps_its_labels(hierarchy, tmp_path):
    columns = {
        "author": np.arange(240) % 8,
        "month": pd.period_range("2020-01", periods=3, freq="M").repeat(80),
    }
    tensor = LabeledTensor.from_documents(DATA.X, columns, feature_names=DATA.words)
    model = NeuralNCPD((2, 4), hierarchy=hierarchy).fit(tensor)
    opened = reopened(model, tmp_path)
    assert_same_model(opened, model, tensor)
    assert opened.get_topic_tree() == model.get_topic_tree()


def test_a_stream_goes_on_after_loading_with_its_names_and_output_format(tmp_path):
    frame = pd.DataFrame(DATA.X.toarray(), columns=DATA.words)
    vectors = {"t0w0": np.ones(2), "t3w0": -np.ones(2), "unrelated": np.ones(2)}
    model = aphtm(word_vectors=vectors).set_output(transform="pandas").fit(frame).partial_fit(frame)
    opened = reopened(model, tmp_path)
    assert list(opened.word_vectors) == ["t0w0", "t3w0"]
    pd.testing.assert_frame_equal(
        opened.partial_fit(frame).transform(frame),
        model.partial_fit(frame).transform(frame),
        check_exact=True,
    )


def test_a_new_process_gives_identical_output(saved, tmp_path):
    code = (
        f"import hitopic, numpy as np; np.save('out.npy', hitopic.load({str(saved)!r}).transform(np.eye(72)))"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), aphtm().fit(DATA.X).transform(np.eye(72)))


@pytest.mark.parametrize("name", ["aphtm", "aphtm-pipeline", "ncpd-tensor", "ncpd-pipeline"])
def test_version_1_files_open(name):
    """These files stay for good. Never write them again: migrate in `load` instead."""
    model, expected = (
        hitopic.load(SAVED / f"v1-{name}.npz"),
        json.loads((SAVED / f"v1-{name}.json").read_bytes()),
    )
    for weights, recorded in zip(
        hitopic.transform_levels(model, expected["X"]), expected["weights"], strict=True
    ):
        np.testing.assert_allclose(weights, recorded, atol=1e-7)
    for topic, recorded in zip(
        hitopic.get_topic_tree(model), hitopic.TopicTree.from_dict(expected["tree"]), strict=True
    ):
        for field in ("id", "label", "index", "words", "anchors", "size", "profiles"):
            assert getattr(topic, field) == getattr(recorded, field)
        np.testing.assert_allclose(topic.weights, recorded.weights, atol=1e-7)


def test_what_cannot_be_stored_is_refused_by_name(tmp_path):
    function = aphtm(word_vectors=lambda words: np.eye(len(words))).fit(DATA.X, feature_names=DATA.words)
    refused = {
        "tokenizer of 'countvectorizer'": make_pipeline(
            CountVectorizer(tokenizer=str.split, token_pattern=None), aphtm()
        ).fit(TEXTS),
        "'logisticregression', a LogisticRegression": make_pipeline(aphtm(), LogisticRegression()).fit(
            DATA.X, DATA.themes
        ),
        r"set_params\(word_vectors=None\)": function,
    }
    for cause, model in refused.items():
        with pytest.raises(ValueError, match=cause):
            hitopic.save(model, tmp_path / "model")
    with pytest.raises(NotFittedError):
        hitopic.save(APHTM(), tmp_path / "model")
    assert not os.listdir(tmp_path)


def test_a_failed_save_leaves_the_old_file(saved, tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError("No space left on device")

    (path := tmp_path / "model").write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        hitopic.save(hitopic.load(saved), path)
    assert (path.read_bytes(), os.listdir(tmp_path)) == (b"old", ["model"])


@given(st.floats(0, 0.9999))
def test_damage_is_found_or_harmless(saved, place):
    data, damaged = bytearray(saved.read_bytes()), saved.with_name("damaged")
    at = int(place * len(data))
    damaged.write_bytes(data[:at])
    with pytest.raises(ValueError, match="not a readable hitopic model"):
        hitopic.load(damaged)
    data[at] ^= 0xFF
    damaged.write_bytes(data)
    try:
        opened = hitopic.load(damaged)
    except ValueError:
        return
    assert_same_model(opened, hitopic.load(saved), DATA.X)


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def huge_claim(_):
    np.lib.format.write_array_header_1_0(
        buffer := io.BytesIO(), {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
    )
    return buffer.getvalue()


class Trap:
    def __reduce__(self):
        return pytest.fail, ("code from the file ran",)


@pytest.mark.parametrize(
    ("entry", "change", "cause"),
    [
        ("header.npy", lambda old: old.replace(b'"version": 4', b'"version": 5'), "version 5.*upgrade"),
        ("header.npy", lambda old: old.replace(b'["max_iter", 4]', b'["max_iter", 5]'), "altered"),
        ("0.npy", lambda old: npy(np.load(io.BytesIO(old)) * 2), "altered"),
        ("0.npy", huge_claim, "claims the shape"),
        ("0.npy", lambda _: npy(np.array([Trap()])), "type object"),
        ("0.npy", lambda _: npy(np.zeros(10**7, dtype=np.uint8)), "claims more data"),
    ],
)
def test_a_rewritten_file_is_refused(saved, tmp_path, entry, change, cause):
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(tmp_path / "new", "w") as new:
        for name in old.namelist():
            data = change(old.read(name)) if name == entry else old.read(name)
            new.writestr(name, data, zipfile.ZIP_DEFLATED if len(data) > 10**6 else zipfile.ZIP_STORED)
    with pytest.raises(ValueError, match=cause):
        hitopic.load(tmp_path / "new")


def test_a_file_can_name_only_known_classes(tmp_path):
    archive.write(tmp_path / "model", "hitopic model", {"class": "Popen", "parameters": {}, "state": {}})
    with pytest.raises(ValueError, match="Popen"):
        hitopic.load(tmp_path / "model")


def test_a_hashing_pipeline_saves_where_scikit_learn_calls_it_unfitted(tmp_path, monkeypatch):
    def tags_of_1_6(self):
        return replace(newer_tags(self), requires_fit=True)

    pipe, newer_tags = PIPELINES["hashed"]().fit(TEXTS), HashingVectorizer.__sklearn_tags__
    monkeypatch.setattr(HashingVectorizer, "__sklearn_tags__", tags_of_1_6)
    np.testing.assert_array_equal(reopened(pipe, tmp_path).transform(TEXTS), pipe.transform(TEXTS))
