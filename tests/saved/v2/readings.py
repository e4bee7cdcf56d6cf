"""What is read from each kept object, beside all that version 1 reads. make.py and the tests both use it.

To edit a function here is to change what the kept results mean.
"""

import json
from pathlib import Path

import numpy as np
from saved.v1 import readings as v1

import hitopic

FOLDER = Path(__file__).parent
# Each kept model, and the form of input that it takes.
MODELS = {
    "aphtm-auto": "counts",
    "aphtm-embedded": "counts",
    "aphtm-seeded-updated": "texts",
    "aphtm-edited": "texts",
    "aphtm-regrouped": "counts",
    "aphtm-grown": "texts",
    "aphtm-v1-edited": "counts",
    "ncpd-tree-edited": "tensor",
    "ncpd-per-mode": "tensor",
    "ncpd-pipeline": "texts",
    "ncpd-poisson": "tensor of counts",
    "ncpd-documents": "counts",
    "ncpd-documents-poisson-edited": "counts",
}
NEW_THEME = [f"comet orbit star{i % 5} moon{i % 3} telescope sky{i % 7}" for i in range(60)]
FOOTER = " ".join(f"footer{i}" for i in range(12))


def data(name, part):
    if MODELS[name] == "texts":
        return [*v1.texts(part), *NEW_THEME[:2], f"{v1.texts(part)[-5]} {FOOTER}"]
    return {"counts": v1.counts, "tensor": v1.tensor, "tensor of counts": v1.pooled}[MODELS[name]](part)


def embeddings(part):
    """Return vectors that follow the words, with no random draw."""
    words = np.arange(v1.counts(part).shape[1])
    return 0.1 + v1.counts(part) @ np.cos(np.outer(words % 8, np.arange(1, 13)) + words[:, None] / 100)


def read_tree(tree):
    names = {"name": tuple(topic.name or "" for topic in tree), "text": str(tree)}
    return v1.read_topics(tree) | v1.read_documents(tree) | v1.flatten(names)


def read_model(name, model):
    X = data(name, "test")
    estimator, prepared = v1.split(model, X)
    groups = np.arange(prepared.shape[0]) % 2
    reading = {
        "n_topics_": estimator.n_topics_,
        "edits_": json.dumps(estimator.edits_),
        "names": tuple(topic.name or "" for topic in hitopic.get_topic_tree(model)),
        # In float32, since EM stops within a millionth.
        "shares": hitopic.topic_shares(model, X, groups, level=-1, n_resamples=2)["share"].to_numpy("f4"),
    }
    if hasattr(estimator, "score_samples"):
        reading["score_samples"] = estimator.score_samples(prepared)
    if name == "aphtm-embedded":
        reading["with embeddings"] = estimator.transform_levels(X, embeddings=embeddings("test"))
    if name.startswith("ncpd") and MODELS[name] != "texts":
        reading["by year"] = estimator.transform_levels(v1.pooled("later"), mode="year")
    return v1.read_model(model, X) | v1.flatten(reading)


def read_tensor(tensor, model):
    """A tensor's documents show only through a model that learned from documents."""
    tree = model.get_topic_tree(X=tensor, documents=v1.texts("update"), n_documents=2)
    weights = {"by year": model.transform(tensor, mode="year"), "repr": repr(tensor)}
    return v1.read_documents(tree) | v1.flatten(weights)
