"""What is read from each kept object, beside all that version 1 reads. make.py and the tests both use it.

To edit a function here is to change what the kept results mean.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from saved.v1 import readings as v1
from saved.v2.readings import FOOTER, NEW_THEME, embeddings

import hitopic
from hitopic._command import main

FOLDER = Path(__file__).parent
# Each kept model, and the form of input that it takes.
MODELS = {
    "aphtm-labels": "counts",
    "aphtm-labels-embedded": "counts",
    "aphtm-text": "texts",
    "aphtm-text-edited": "texts",
    "aphtm-v2-edited": "texts",
    "ncpd-auto-refiled": "counts",
    "ncpd-documents-edited": "counts",
    "ncpd-documents-grown": "texts",
}
STOCK_ANSWER = "No comment, thanks"
EXAMPLES = [f"violin cello bow{i % 2} tune{i % 3}" for i in range(6)]
# Texts that a TextVectorizer must clean or cut in its own way.
UNTIDY = ["SEA0 <b>río1</b> https://example.org/tax2 sea8", "ｓｅａ０ 细胞7 今天天气很好", "the of and"]


def data(name):
    """Return new rows, and the training rows that the edits refiled."""
    if MODELS[name] == "counts":
        return v1.counts("train")[:6].toarray().tolist() + v1.counts("test").toarray().tolist()
    signed = f"{v1.texts('test')[-5]} {FOOTER}"
    return [
        *v1.texts("train")[:6],
        *v1.texts("test"),
        *NEW_THEME[:2],
        *EXAMPLES[:2],
        *UNTIDY,
        STOCK_ANSWER,
        signed,
    ]


def by_label(values):
    return {"labels": tuple(map(repr, values)), "values": tuple(values.values())}


def read_tree(tree):
    reading = {
        "name": tuple(topic.name or "" for topic in tree),
        "text": str(tree),
        "rates": {topic.id: {mode: by_label(own) for mode, own in topic.rates.items()} for topic in tree},
        "volumes": {mode: by_label(own) for mode, own in tree.volumes.items()},
        "row labels": tuple(repr(best.row_label) for topic in tree for best in topic.documents),
    }
    return v1.read_topics(tree) | v1.flatten(reading)


def read_model(name, model):
    X = data(name) if MODELS[name] == "texts" else np.array(data(name))
    estimator, prepared = v1.split(model, X)
    table = hitopic.document_table(model, X)
    reading = {
        "n_topics_": estimator.n_topics_,
        "edits_": json.dumps(estimator.edits_),
        "paths": hitopic.predict_path(model, X),
        "table": {column: table[column].to_numpy() for column in ("fit", "known_words") if column in table},
        "whole tree": read_tree(hitopic.get_topic_tree(model)),
    }
    if MODELS[name] == "texts":
        reading["words"] = model[0].get_feature_names_out()
        reading["counts"] = prepared.toarray()
    if name in ("aphtm-labels-embedded", "ncpd-documents-edited"):
        vectors = embeddings("test")
        reading["with embeddings"] = estimator.transform_levels(v1.counts("test"), embeddings=vectors)
    if name == "ncpd-documents-edited":
        reading["by year"] = estimator.transform_levels(v1.pooled("later"), mode="year")
    reading = v1.read_model(model, X) | v1.flatten(reading)
    # These scores are computed in float32, so they are compared to that precision.
    return reading | {"distinct/weights": reading["distinct/weights"].astype(np.float32)}


def write_table(path, part):
    """Write a part of the corpus as a user's file."""
    rows = pd.DataFrame({"Review": v1.texts(part), "Shop": v1.corpus()[part]["author"]})
    rows["Day"] = pd.date_range("2024-01-01", periods=len(rows)).strftime("%d/%m/%Y")
    rows["Stars"] = 1 + rows.index % 5
    rows.to_csv(path, index=False)
    return path


def read_update(folder, *arguments):
    """Run `hitopic update` on a folder, and read the reports that it writes."""
    assert main(["update", str(folder), *map(str, arguments)]) == 0
    sheet = pd.read_excel(folder / "report.xlsx", "Documents", dtype=str, engine="openpyxl").fillna("")
    tree = hitopic.get_topic_tree(hitopic.load(folder / "model.npz"))
    columns = {column: sheet[column].to_numpy() for column in ("topic_0", "topic_1", "Shop", "Stars")}
    return v1.flatten({"rows": columns, "names": {topic.id: topic.name for topic in tree}})
