"""Read the files that the benchmarks take. README.md in this folder describes their formats.

A file that does not fit its format ends the program with a message that says what was expected.
"""

import csv
import gzip
import json
import re
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np
import scipy.sparse as sp

TEXTS = "a JSON Lines (.jsonl) or CSV (.csv) file in UTF-8, which may be gzipped (.gz)"
COUNTS = "a .npz file with a sparse matrix of word counts, or a file of texts"
TENSOR = "a .npy or .npz file with one dense or sparse array of two or more modes"
VECTORS = "a .npy or .npz file with one matrix of finite numbers"
# The share of the rows that are held out for testing, unless the file says which they are.
TEST_SHARE = 0.2


class Counts(NamedTuple):
    """Word counts in CSR matrices. The labels are None if the file has none."""

    train: sp.csr_matrix
    test: sp.csr_matrix
    vocabulary: list
    train_labels: np.ndarray | None
    test_labels: np.ndarray | None


@contextmanager
def reading(path, expected):
    """Turn an error in reading a file into a message for the user."""
    try:
        yield
    except (OSError, EOFError, ValueError, KeyError, BadZipFile, csv.Error) as error:
        raise SystemExit(f"Cannot use {path}: {str(error).rstrip('.')}. Pass {expected}.") from None


def name_of(path):
    """Return the name of a file without its extensions, as the tables show it."""
    return Path(Path(path).name.removesuffix(".gz")).stem


def read_records(path):
    kind = Path(str(path).removesuffix(".gz")).suffix
    if kind not in (".jsonl", ".csv"):
        raise ValueError("its name does not end in .jsonl or .csv")
    csv.field_size_limit(2**31 - 1)
    opener = gzip.open if str(path).endswith(".gz") else open
    with opener(path, "rt", encoding="utf-8-sig", newline="") as file:
        lines = csv.DictReader(file) if kind == ".csv" else (json.loads(x) for x in file if x.strip())
        records = list(lines)
    if not records or not all(isinstance(record, dict) for record in records):
        raise ValueError("it must have at least one record, and each record must have named fields")
    return records


def column(records, field):
    """Return the values of one field as strings. Only a text may be empty."""
    for number, record in enumerate(records, 1):
        value = record.get(field)
        if value is None or (value == "" and field != "text"):
            raise ValueError(f'record {number} has no value for "{field}"; its fields are {list(record)}')
        if field == "date" and not re.match(r"\d{4}-(0[1-9]|1[0-2])", str(value)):
            raise ValueError(f'record {number} has the date "{value}", which does not start with YYYY-MM')
    return np.array([str(record[field]) for record in records], dtype=object if field == "text" else str)


def read_texts(path, *fields):
    """Return an array of the texts, and then one array for each further field, such as "label"."""
    with reading(path, f"{TEXTS}, with the fields {['text', *fields]}"):
        records = read_records(path)
        return [column(records, field) for field in ("text", *fields)]


def count_words(texts, **options):
    """Return the word counts of texts, and the fitted vectorizer."""
    # A process that only measures another library's memory should not import scikit-learn.
    from sklearn.feature_extraction.text import CountVectorizer

    words = CountVectorizer(**{"stop_words": "english", "min_df": 5, **options})
    with reading("these texts", "more texts, in a language that puts spaces between its words"):
        return words.fit_transform(texts), words


def read_counts(path):
    """Return training and test counts, from a sparse matrix or from texts."""
    with reading(path, COUNTS):
        if Path(path).suffix == ".npz":
            X = sp.csr_matrix(sp.load_npz(path))
            with np.load(path) as file:
                given = {name: file[name] for name in ("vocabulary", "labels", "is_test") if name in file}
        else:
            records = read_records(path)
            X, words = count_words(column(records, "text"))
            given = {"vocabulary": words.get_feature_names_out()}
            if "label" in records[0]:
                given["labels"] = column(records, "label")
        if X.data.min(initial=0) < 0 or (X.data.dtype.kind == "f" and not np.all(X.data % 1 == 0)):
            raise ValueError("counts must be whole numbers that are not negative")
        for name, values in given.items():
            if values.shape != (size := X.shape[1 if name == "vocabulary" else 0],):
                raise ValueError(f'"{name}" has the shape {values.shape}, but it needs {size} entries')
        is_test = given.get("is_test", np.random.default_rng(0).random(X.shape[0]) < TEST_SHARE)
        parts = [np.flatnonzero(is_test == value) for value in (False, True)]
        if not all(map(len, parts)):
            raise ValueError('it needs both training rows and test rows; "is_test" marks the test rows')
    vocabulary = [str(word) for word in given.get("vocabulary", range(X.shape[1]))]
    labels = [given["labels"][rows].astype(str) if "labels" in given else None for rows in parts]
    return Counts(*(X[rows].astype(np.int64) for rows in parts), vocabulary, *labels)


def read_array(path):
    """Return the one dense or sparse array that a file holds."""
    if Path(path).suffix not in (".npy", ".npz"):
        raise ValueError("its name does not end in .npy or .npz")
    found = np.load(path)
    if not isinstance(found, np.ndarray):
        with found as file:
            if "format" not in file and len(file) != 1:
                raise ValueError(f"it holds the arrays {list(file)}")
            found = sp.coo_array(sp.load_npz(path)) if "format" in file else file[file.files[0]]
    if found.dtype.kind not in "biuf" or found.ndim < 2:
        raise ValueError(f"it holds an array of type {found.dtype} and shape {found.shape}")
    return found


def read_tensor(path):
    """Return a NumPy array, or a `coo_array` if the file is sparse."""
    with reading(path, TENSOR):
        return read_array(path)


def read_vectors(path, n_rows):
    """Return one vector for each of `n_rows` texts or words."""
    with reading(path, VECTORS):
        vectors = read_array(path)
        if sp.issparse(vectors) or vectors.ndim != 2 or len(vectors) != n_rows:
            raise ValueError(f"a dense matrix of {n_rows} rows is needed; its shape is {vectors.shape}")
        if not np.isfinite(vectors).all():
            raise ValueError("it holds NaN or infinite values")
    return vectors.astype(np.float32)


def read_embeddings(path, n_texts):
    """Return one vector of unit length for each text."""
    vectors = read_vectors(path, n_texts)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)


def read_dated_texts(path):
    """Return the word counts of texts, their authors and months, and their author x month x word tensor."""
    from hitopic import LabeledTensor

    texts, authors, dates = read_texts(path, "author", "date")
    counts, words = count_words(texts, min_df=3, token_pattern=r"\b[a-zA-Z]{3,}\b")
    metadata = {"author": authors, "month": dates.astype("U7")}
    tensor = LabeledTensor.from_documents(counts, metadata, feature_names=words, weighting="tfidf")
    return counts, metadata, tensor
