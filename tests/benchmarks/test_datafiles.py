from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

X = sp.csr_array(np.arange(30).reshape(10, 3) % 4)


@pytest.fixture
def files(folder):
    return import_module("datafiles")


def save_counts(path, X=X, **arrays):
    np.savez(path, format="csr", shape=X.shape, data=X.data, indices=X.indices, indptr=X.indptr, **arrays)


def test_csv_and_json_lines_give_the_same_texts(files, records):
    pd.DataFrame(records).to_csv("texts.csv", encoding="utf-8-sig")
    for path in ("texts.csv", "texts.jsonl.gz"):
        texts, authors = files.read_texts(path, "author")
        assert list(zip(texts, authors, strict=True)) == [(each["text"], each["author"]) for each in records]
        assert files.name_of(path) == "texts"


def test_counts_keep_their_split_labels_and_words(files):
    save_counts("counts.npz", vocabulary=list("xyz"), labels=np.arange(10), is_test=np.arange(10) < 2)
    counts = files.read_counts("counts.npz")
    assert np.array_equal(sp.vstack([counts.test, counts.train]).toarray(), X.toarray())
    assert (counts.vocabulary, counts.test_labels.tolist()) == (list("xyz"), ["0", "1"])


def test_a_bare_matrix_and_texts_are_split_at_random(files):
    sp.save_npz("bare.npz", X)
    bare, counted = files.read_counts("bare.npz"), files.read_counts("texts.jsonl.gz")
    assert (bare.train.sum() + bare.test.sum(), bare.train_labels) == (X.sum(), None)
    assert 16 < counted.test.shape[0] < 48
    strongest = counted.test[:, 16:].toarray().argmax(axis=1) + 16
    assert [counted.vocabulary[at][5] for at in strongest] == [label[-1] for label in counted.test_labels]


def test_tensors_are_dense_or_sparse(files):
    dense = np.arange(24).reshape(2, 3, 4)
    np.save("a.npy", dense)
    np.savez("b.npz", anything=dense)
    sp.save_npz("c.npz", X)
    assert np.array_equal(files.read_tensor("a.npy"), dense)
    assert np.array_equal(files.read_tensor("b.npz"), dense)
    assert np.array_equal(files.read_tensor("c.npz").toarray(), X.toarray())


def test_dated_texts_are_pooled_by_author_and_month(files):
    counts, _, tensor = files.read_dated_texts("texts.jsonl.gz")
    assert (tensor.labels["author"], tensor.labels["month"]) == (("Ann", "Bo"), ("2020-03", "2020-04"))
    assert (counts.shape, tensor.shape) == ((160, 48), (2, 2, 48))


@pytest.mark.parametrize(
    ("reader", "arguments", "message"),
    [
        ("read_texts", ["absent.csv"], "No such file"),
        ("read_texts", ["vectors.npy"], "does not end in .jsonl or .csv"),
        ("read_texts", ["texts.jsonl.gz", "party"], 'record 1 has no value for "party"'),
        ("read_texts", ["dates.csv", "date"], "does not start with YYYY-MM"),
        ("read_texts", ["broken.jsonl"], "JSON Lines"),
        ("read_counts", ["fractions.npz"], "whole numbers"),
        ("read_counts", ["short.npz"], '"vocabulary" has the shape .* needs 3 entries'),
        ("read_counts", ["two.npz"], "sparse matrix of word counts"),
        ("read_tensor", ["two.npz"], "holds the arrays"),
        ("read_tensor", ["dates.csv"], "does not end in .npy or .npz"),
        ("read_embeddings", ["vectors.npy", 7], "7 rows is needed"),
    ],
)
def test_a_wrong_file_is_named_with_its_fault(files, reader, arguments, message):
    Path("dates.csv").write_text("text,date\nHello,3/1/2020\n")
    Path("broken.jsonl").write_text("text\n")
    save_counts("fractions.npz", X / 2)
    save_counts("short.npz", vocabulary=["x"])
    np.savez("two.npz", a=np.eye(2), b=np.eye(2))
    with pytest.raises(SystemExit, match=f"Cannot use {arguments[0]}: .*{message}"):
        getattr(files, reader)(*arguments)
