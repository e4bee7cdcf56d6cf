"""What is read from each kept object, beside all that versions 1 and 3 read. make.py and the tests use it.

To edit a function here is to change what the kept results mean.
"""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from saved.v1 import readings as v1
from saved.v2.readings import NEW_THEME
from saved.v3 import readings as v3

import hitopic
from hitopic._command import main

FOLDER = Path(__file__).parent
# Each kept model, and the form of input that it takes.
MODELS = {
    "aphtm-words": "counts",
    "aphtm-words-edited": "counts",
    "aphtm-codes-refiled": "counts",
    "aphtm-every-rule": "texts",
    "ncpd-documents-edited": "counts",
    "passages": "reviews",
    "passages-edited": "reviews",
    "passages-embedded": "reviews",
    "passages-codes": "reviews",
    "passages-codes-edited": "reviews",
}
# Texts that must be cut, or whose words must be joined, in their own way.
UNTIDY = [
    "Dr. Lee's ZIPPERS broke.the price is fine // 1,200.50 for s/m<br>late - as ever",
    "房间很干净，早餐不好吃。the refunded voucher",
    "what a rip off, honestly",
    "N/A",
]


@cache
def reviews():
    """Return the columns "text" and "codes" of the parts "train", "later" and "test"."""
    return json.loads((FOLDER / "reviews.json").read_text(encoding="utf-8"))


def embeddings(model, texts):
    """Return a vector for each passage, from the letters that its words start with."""
    passages = model.passages(texts)["text"].str.lower().str.split()
    return (
        np.array([np.bincount([ord(word[0]) % 16 for word in words], minlength=16) for words in passages])
        + 0.1
    )


def read_columns(table, columns):
    return {
        name: table[name].fillna("" if table[name].dtype.kind != "f" else -1).to_numpy() for name in columns
    }


def read_tree(tree):
    """Read a tree of passages, whose topics have different numbers of anchors."""
    reading = {
        **v1.read_keywords(tree),
        **{field: tuple(getattr(topic, field) for topic in tree) for field in ("level", "index", "size")},
        "anchors": tuple(" | ".join(topic.anchors) for topic in tree),
        "name": tuple(topic.name or "" for topic in tree),
        "row labels": tuple(repr(best.row_label) for topic in tree for best in topic.documents),
        "search": tuple(topic.id for topic in tree.search("refunded")),
    }
    return v1.flatten(reading)


def read_passages(name, model):
    texts = [*reviews()["train"]["text"][:12], *reviews()["test"]["text"], *UNTIDY]
    given = {"embeddings": embeddings(model, texts)} if name == "passages-embedded" else {}
    table, groups = hitopic.mentions(model, texts, **given), np.arange(len(texts)) % 2
    reading = {
        "split_": model.split_,
        "edits_": json.dumps(model.edits_),
        "mentions": read_columns(table, table.columns),
        "paths": model.predict_path(texts, **given),
        "transform_levels": model.transform_levels(texts, **given),
        "share table": hitopic.topic_shares(model, texts, groups, level=-1, **given)["share"].to_numpy(),
        "codebook_": json.dumps(model.codebook_),
        "tree": read_tree(model.get_topic_tree()),
    }
    return v1.flatten(reading) | v1.read_parameters(model.model_[-1])


def read_model(name, model):
    if MODELS[name] == "reviews":
        return read_passages(name, model)
    if MODELS[name] == "texts":
        X = [
            *v1.texts("train")[:8],
            *v1.texts("test"),
            *NEW_THEME[:2],
            *v3.EXAMPLES[:2],
            *v3.UNTIDY,
            v3.STOCK_ANSWER,
        ]
    else:
        X = np.vstack([v1.counts("train")[:8].toarray(), v1.counts("test").toarray()])
    estimator, _ = v1.split(model, X)
    reading = {
        "edits_": json.dumps(estimator.edits_),
        "paths": hitopic.predict_path(model, X),
        "fit": hitopic.document_table(model, X)["fit"].to_numpy(),
        "codebook_": json.dumps(getattr(estimator, "codebook_", None)),
        "whole tree": v3.read_tree(hitopic.get_topic_tree(model)),
    }
    reading = v1.read_model(model, X) | v1.flatten(reading)
    # These scores are computed in float32, so they are compared to that precision.
    return reading | {"distinct/weights": reading["distinct/weights"].astype(np.float32)}


def write_table(path, part):
    """Write a part of the reviews as a user's file. A third of the rows are coded, and a third checked."""
    rows = pd.DataFrame({"Review": reviews()[part]["text"]})
    codes = pd.Series([";".join(own) for own in reviews()[part]["codes"]])
    rows = rows.assign(Shop=np.where(rows.index % 2, "North", "Süd"), Stars=1 + rows.index % 5)
    rows["Day"] = pd.date_range(
        "2025-01-01" if part == "later" else "2024-01-01", periods=len(rows), freq="12h"
    )
    rows.assign(Code=codes[::3], Check=codes[1::3], Title=[f"{part} {row}" for row in rows.index]).to_csv(
        path, index=False
    )
    return path


def read_update(folder, *arguments):
    """Run `hitopic update` on a folder, and read the reports that it writes."""
    assert main(["update", str(folder), *map(str, arguments)]) == 0
    sheets = pd.read_excel(folder / "report.xlsx", None, dtype=str, engine="openpyxl")
    tree = hitopic.get_topic_tree(hitopic.load(folder / "model.npz"))
    reading = {
        "rows": read_columns(sheets["Documents"], ["topic_0", "Shop", "Stars", "Title"]),
        "mentions": read_columns(sheets["Mentions"], ["topic"]),
        "names": {topic.id: topic.name for topic in tree},
        "anchors": {topic.id: " ".join(topic.anchors) for topic in tree},
    }
    return v1.flatten(reading)
