"""Saves a model, or a pipeline of text vectorizers and a model, as plain data."""

import os
from collections.abc import Mapping
from typing import Any

import torch
from sklearn import clone, config_context
from sklearn.feature_extraction.text import (
    CountVectorizer,
    HashingVectorizer,
    TfidfTransformer,
    TfidfVectorizer,
)
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from hitopic._aphtm import APHTM
from hitopic._aphtm.guidance import is_lookup
from hitopic._inputs.steps import plain_vocabulary
from hitopic._inputs.vocabulary import by_column
from hitopic._model.base import TopicModel, fitted_topics
from hitopic._model.pipeline import TopicPipeline
from hitopic._model.unwrap import unwrap
from hitopic._ncpd import NeuralNCPD
from hitopic._passages import ByPassage
from hitopic._storage import archive
from hitopic._storage.migrations import VERSION_KEY, upgrade
from hitopic._text.vectorizer import TextVectorizer, as_stored

_KIND = "hitopic model"
# The fitted attributes kept of scikit-learn's steps. All are public, so they outlast its versions.
_TEXT_STEPS: dict[type, tuple[str, ...]] = {
    CountVectorizer: ("vocabulary_", "fixed_vocabulary_"),
    TextVectorizer: (
        "vocabulary_",
        "fixed_vocabulary_",
        "stop_words_",
        "counts_stop_words_",
        "min_df_",
        "_respelled",
        "_forms",
    ),
    TfidfVectorizer: ("vocabulary_", "fixed_vocabulary_", "idf_"),
    TfidfTransformer: ("idf_", "n_features_in_"),
    HashingVectorizer: (),
}
# What is kept of a topic model, beside its parameters.
_MODEL_ATTRIBUTES = ("_state", "_curated", "n_features_in_", "feature_names_in_", "_sklearn_output_config")
# Its requests for metadata routing are kept as plain dicts, under this key and by these methods.
_REQUESTS, _ROUTED_METHODS = "metadata_requests", ("fit", "partial_fit", "transform", "score")
# The only classes that a file can name.
_CLASSES = {
    cls.__name__: cls
    for cls in (APHTM, NeuralNCPD, ByPassage, Pipeline, TopicPipeline, FrozenEstimator, *_TEXT_STEPS)
}


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted model to one file, which `load` reads without running any code from it.

    The file is replaced in one step, so a failed save does not damage an existing file.

    Parameters
    ----------
    model : APHTM, NeuralNCPD, ByPassage or Pipeline
        The other steps of a pipeline may be TextVectorizer, CountVectorizer, TfidfVectorizer,
        TfidfTransformer or HashingVectorizer, also inside a FrozenEstimator. For a search, pass its
        `best_estimator_`.
    path : str or path
        Used as it is; no suffix is added.

    Raises
    ------
    ValueError
        If a step or a parameter, such as a custom tokenizer, cannot be stored without code.

    Examples
    --------
    >>> import hitopic
    >>> from sklearn.feature_extraction.text import CountVectorizer
    >>> from sklearn.pipeline import make_pipeline
    >>> texts = ["cat dog pet"] * 12 + ["tax debt bank"] * 8
    >>> pipe = make_pipeline(CountVectorizer(), hitopic.APHTM(2, random_state=0)).fit(texts)
    >>> hitopic.save(pipe, "topics.npz")
    >>> hitopic.load("topics.npz")[-1].n_topics_
    (2,)
    """
    archive.write(path, _KIND, _describe(model, "model", plain_vocabulary(unwrap(model).before) or {}))


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model or pipeline that `save` wrote.

    Raises
    ------
    ValueError
        If the file is truncated or altered, lacks a field, or has a newer format.
    """
    version, description = archive.read(path, _KIND)
    try:
        model = _build(description, version)
        unwrap(model)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        cause = f"the field {error} is missing" if isinstance(error, KeyError) else error
        raise ValueError(f"{path} is not a readable {_KIND}: {cause}") from error
    return model


def _describe(step: Any, name: str, columns: dict[str, int]) -> Any:
    """Return a step as plain data. `columns` is the `vocabulary_` that reaches the topic model, if any."""
    if step is None or isinstance(step, str):
        return step
    kind = type(step).__name__
    if type(step) not in list(_CLASSES.values()):
        raise ValueError(
            f"Cannot save {name!r}, a {kind}. A file can hold {', '.join(_CLASSES)}. "
            "Of a search, save best_estimator_; of a longer pipeline, a slice such as pipeline[:-1]."
        )
    parameters = step.get_params(deep=False)
    state = {}
    if isinstance(step, Pipeline):
        parameters["steps"] = [(key, _describe(inner, key, columns)) for key, inner in step.steps]
    elif isinstance(step, FrozenEstimator):
        parameters["estimator"] = _describe(step.estimator, name, columns)
    elif isinstance(step, ByPassage):
        # `load` takes the unfitted model from the fitted one.
        parameters["model"] = step.model is not None
        state = {"model_": _describe(step.model_, "model_", columns), "split_": step.split_}
    elif type(step) in _TEXT_STEPS:
        # A hashing vectorizer learns nothing, but scikit-learn 1.6 calls it unfitted.
        if not isinstance(step, HashingVectorizer):
            check_is_fitted(step)
        if isinstance(step, TextVectorizer):
            step = as_stored(step)
        state = {key: getattr(step, key) for key in _TEXT_STEPS[type(step)] if hasattr(step, key)}
        for fields, key in ((state, "vocabulary_"), (parameters, "vocabulary")):
            if isinstance(fields.get(key), Mapping):
                fields[key] = by_column(fields[key])
    else:
        state = {key: value for key, value in step.__getstate__().items() if key in _MODEL_ATTRIBUTES}
        if "_metadata_request" in vars(step):
            routing = step.get_metadata_routing()
            state[_REQUESTS] = {method: getattr(routing, method).requests for method in _ROUTED_METHODS}
        # A model that was told `list(vocabulary_)` has the vectorizer's words in the order of the texts.
        if (own := fitted_topics(step).vocabulary) and own == list(columns):
            state["_state"]["vocabulary"] = list(by_column(columns))[: len(state["_state"]["vocabulary"])]
        if is_lookup(source := parameters.get("word_vectors")):
            words = fitted_topics(step).word_list()
            parameters["word_vectors"] = {word: source[word] for word in words if word in source}
    return {
        "class": kind,
        "parameters": {key: _plain(value, key, f"{name!r} ({kind})") for key, value in parameters.items()},
        "state": state,
    }


def _plain(value: Any, parameter: str, owner: str) -> Any:
    if isinstance(value, os.PathLike | torch.device):
        return str(value)
    if isinstance(value, range):
        return tuple(value)
    try:
        archive.fingerprint(value)
    except archive.UnstorableError as error:
        remedy = (
            "A fitted model no longer needs it: call set_params(word_vectors=None) on the model first. In a "
            "ByPassage, that is model_[-1]."
            if parameter == "word_vectors"
            else "Prepare the texts before the pipeline, or use joblib.dump if you trust the file."
        )
        raise ValueError(f"Cannot save the parameter {parameter} of {owner}: {error}. {remedy}") from error
    return value


def _build(description: Any, version: int) -> Any:
    if description is None or isinstance(description, str):
        return description
    kind, parameters, state = description["class"], description["parameters"], description["state"]
    if kind not in _CLASSES:
        raise ValueError(f"it names the unknown class {kind!r}")
    cls = _CLASSES[kind]
    if issubclass(cls, Pipeline):
        steps = [(name, _build(inner, version)) for name, inner in parameters["steps"]]
        return cls(**{**parameters, "steps": steps})
    if cls is ByPassage:
        state = upgrade(kind, {**state, VERSION_KEY: version})
        fitted = _build(state["model_"], version)
        model = cls(clone(fitted) if parameters["model"] else None, split=parameters["split"])
        model.model_, model.split_ = fitted, state["split_"]
        return model
    if cls is FrozenEstimator:
        return cls(_build(parameters["estimator"], version))
    if issubclass(cls, TopicModel):
        return _build_model(cls, {**parameters, **state, VERSION_KEY: version})
    return _build_text_step(cls, parameters, upgrade(kind, {**state, VERSION_KEY: version}))


def _build_model(cls: type[TopicModel], stored: dict[str, Any]) -> TopicModel:
    model, requests = cls.__new__(cls), stored.pop(_REQUESTS, {})
    model.__setstate__(stored)
    for name in (*cls().get_params(), "_state", "_curated", "n_features_in_"):
        if name not in vars(model):
            raise KeyError(name)
    with config_context(enable_metadata_routing=True):
        for method in _ROUTED_METHODS:
            if requests.get(method):
                getattr(model, f"set_{method}_request")(**requests[method])
    return model


def _build_text_step(cls: type, parameters: dict[str, Any], state: dict[str, Any]) -> Any:
    step = cls(**parameters)
    if cls is TfidfVectorizer and not step.use_idf:
        # Without IDF there is no public way to mark its inner transformer as fitted, but to fit it.
        step.set_params(vocabulary=state["vocabulary_"], input="content").fit([""]).set_params(**parameters)
    for key in _TEXT_STEPS[cls]:
        if key != "idf_" or step.use_idf:
            setattr(step, key, state[key])
    return step
