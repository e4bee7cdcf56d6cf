"""What is read from each kept object, by the public API alone. make.py and the tests both use it.

A reading is a flat dict of arrays. To edit a function here is to change what the kept results mean.
"""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import Pipeline

import hitopic

FOLDER = Path(__file__).parent
# Each kept model, and the form of input that it takes.
MODELS = {
    "aphtm-plain": "counts",
    "aphtm-seeded": "texts",
    "aphtm-updated": "counts",
    "aphtm-frame": "frame",
    "ncpd-tree": "tensor",
    "ncpd-per-mode": "tensor",
    "ncpd-pipeline": "texts",
    "ncpd-crowded": "counts",
}
CHECKPOINT_PARAMETERS = {"n_topics": (2, 4), "batch_size": 100, "max_iter": 6, "tol": 0, "device": "cpu"}
# More than the places for which topics compete, so that the order of the rest is read too.
MANY_WORDS = 20


@cache
def corpus():
    """Return the vocabulary, and the columns of the parts "train", "update", "later" and "test"."""
    return json.loads((FOLDER / "corpus.json").read_text(encoding="utf-8"))


def texts(part):
    return list(corpus()[part]["text"])


def counts(part):
    return CountVectorizer(vocabulary=corpus()["words"]).transform(texts(part))


def frame(part):
    return pd.DataFrame(counts(part).toarray(), columns=corpus()["words"])


def pooled(part, **options):
    metadata = {name: corpus()[part][name] for name in ("author", "year")}
    return hitopic.LabeledTensor.from_documents(
        counts(part), metadata, feature_names=corpus()["words"], **options
    )


def tensor(part):
    training = pooled("train", weighting="tfidf")
    return training if part == "train" else pooled(part, like=training)


def data(name, part):
    """Return a part of the corpus in the form that the model `name` takes."""
    return {"texts": texts, "counts": counts, "frame": frame, "tensor": tensor}[MODELS[name]](part)


def split(model, X):
    """Return the topic model of a pipeline, and `X` as it reaches that model."""
    return (model[-1], model[:-1].transform(X)) if isinstance(model, Pipeline) else (model, X)


def flatten(value, name=""):
    """Turn nested dicts and lists into arrays named by their paths. A tuple becomes one array."""
    if not isinstance(value, dict | list):
        array = np.asarray(value)
        return {name: array.astype(str) if array.dtype == object else array}
    flat = {}
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        flat |= flatten(item, f"{name}/{key}" if name else key)
    return flat


def read_parameters(estimator):
    return flatten(
        {
            "class": type(estimator).__name__,
            "repr": " ".join(repr(estimator).split()),
            "parameters": {name: repr(value) for name, value in estimator.get_params().items()},
        }
    )


def read_keywords(tree):
    fields = ("id", "label", "words", "weights")
    return {field: tuple(getattr(topic, field) for topic in tree) for field in fields}


def read_topics(topics):
    """Read every field but `documents`, which depends on how the tree was asked for."""
    topics = list(topics)
    fields = ("level", "index", "size", "anchors")
    return flatten(
        {
            **read_keywords(topics),
            **{field: tuple(getattr(topic, field) for topic in topics) for field in fields},
            "parent": tuple(topic.parent.id if topic.parent else "" for topic in topics),
            "children": tuple(" ".join(child.id for child in topic.children) for topic in topics),
            "modes": tuple(topics[0].profiles),
            "profiles": {
                mode: {
                    "labels": tuple(repr(list(topic.profiles[mode])) for topic in topics),
                    "weights": tuple(list(topic.profiles[mode].values()) for topic in topics),
                }
                for mode in topics[0].profiles
            },
        }
    )


def read_documents(topics):
    rows = [(topic.id, found.row, found.weight, found.text) for topic in topics for found in topic.documents]
    columns = zip(("topic", "row", "weight", "text"), zip(*rows, strict=True), strict=True)
    return flatten({"documents": dict(columns)})


def read_attributes(estimator):
    names = ["components_", "n_features_in_", "n_iter_"]
    if isinstance(estimator, hitopic.APHTM):
        names += ["anchors_", "hierarchy_", "word_vectors_", "topic_vectors_"]
        own = {}
    else:
        names += ["reconstruction_errors_", "weighting_"]
        own = {"cp_tensors_": [[cp.weights, *cp.factors] for cp in estimator.cp_tensors_]}
    return {
        **{name: getattr(estimator, name) for name in names},
        **own,
        "loss_curve_": tuple(estimator.loss_curve_),
        "feature_names_in_": getattr(estimator, "feature_names_in_", None),
    }


def read_model(model, X):
    """Read what a fitted estimator or pipeline shows, and what it makes of the new rows `X`."""
    estimator, prepared = split(model, X)
    numbers = prepared.to_coo().toarray() if isinstance(prepared, hitopic.LabeledTensor) else prepared
    output = model.transform(X)
    reading = {
        "outer class": type(model).__name__,
        "transform_levels": hitopic.transform_levels(model, X),
        "float32": estimator.transform_levels(numbers.astype(np.float32)),
        "transform": output,
        "output": (type(output).__name__, *getattr(output, "columns", ())),
        "get_feature_names_out": model.get_feature_names_out(),
        "inverse_transform": estimator.inverse_transform(np.asarray(output)[-1:]),
        "predict_path": hitopic.predict_path(model, X),
        "score": model.score(X),
        "tree": read_topics(hitopic.get_topic_tree(model)),
        **read_attributes(estimator),
        **read_parameters(estimator),
    }
    for words in ("distinct", "probable"):
        reading[words] = read_keywords(hitopic.get_topic_tree(model, words=words, n_words=MANY_WORDS))
    if isinstance(estimator, hitopic.APHTM):
        reading["perplexity"] = estimator.perplexity(prepared)
    level = estimator.level
    reading["root score"] = estimator.set_params(level=0).score(prepared)
    estimator.set_params(level=level)
    return flatten(reading)


def update(model, name):
    """Call `partial_fit` with the part of the corpus that no kept model has seen."""
    estimator, batch = split(model, data(name, "later"))
    estimator.partial_fit(batch)
    return model


def read_update(model, X):
    estimator, _ = split(model, X)
    return flatten(
        {
            "transform_levels": hitopic.transform_levels(model, X),
            "score": model.score(X),
            "loss_curve_": tuple(estimator.loss_curve_),
            "topic_vectors_": estimator.topic_vectors_,
            "hierarchy_": estimator.hierarchy_,
            "tree": read_topics(hitopic.get_topic_tree(model, words="distinct")),
        }
    )


def read_draws():
    """Sample the kinds of random numbers that an update uses. Their streams can differ by platform."""
    noise, random = torch.Generator().manual_seed(0), np.random.default_rng(0)
    return np.concatenate(
        [
            torch.empty(32).exponential_(generator=noise).numpy(),
            torch.randn(32, generator=noise).numpy(),
            random.permutation(32),
            random.random(32),
        ]
    )


def read_search(search, X):
    return flatten(
        {
            "best_params_": repr(search.best_params_),
            "best_score_": search.best_score_,
            "score": search.score(X),
            "transform_levels": hitopic.transform_levels(search, X),
            "predict_path": hitopic.predict_path(search, X),
            "tree": read_topics(hitopic.get_topic_tree(search)),
        }
    )


def read_tensor(labeled):
    def summary(each):
        entries = each.to_coo().toarray()
        return {"repr": repr(each), "totals": [entries.sum(axis=(0, 1)), entries.sum(axis=2)]}

    return flatten(
        {
            "shape": labeled.shape,
            "modes": tuple(labeled.labels),
            "labels": dict(labeled.labels),
            "weighting": labeled.weighting,
            "whole": summary(labeled),
            "rows": summary(labeled[[3, 1]]),
            "like": summary(pooled("test", like=labeled)),
        }
    )
