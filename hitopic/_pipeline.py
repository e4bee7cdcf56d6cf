"""Finds the topic model, and its vocabulary, inside a pipeline or a search."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.pipeline import Pipeline
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from hitopic._base import fitted_topics, levels_of
from hitopic._fitted import FittedTopics
from hitopic._validation import is_text
from hitopic.tree import TopicTree


@dataclass(frozen=True)
class Unwrapped:
    """A fitted topic model, and the fitted steps that feed it."""

    model: Any
    before: list[Any]

    @property
    def topics(self) -> FittedTopics:
        return fitted_topics(self.model)

    def prepare(self, X: Any) -> Any:
        """Turn the pipeline's input into the model's."""
        for step in self.before:
            X = step.transform(X)
        return X

    def vocabulary(self, feature_names: Any = None) -> list[str]:
        """Return `feature_names`, or else the words that reach the model, or else those it knows."""
        return self.topics.word_list(_names_out(self.before) if feature_names is None else feature_names)


def unwrap(estimator: Any) -> Unwrapped:
    """Find the first topic model in an estimator, a pipeline or a fitted search, however nested."""
    steps = _flatten(estimator)
    for position, step in enumerate(steps):
        if hasattr(step, "get_topic_tree"):
            check_is_fitted(step)
            return Unwrapped(step, steps[:position])
    raise TypeError(
        "Expected APHTM or NeuralNCPD, or a Pipeline or fitted search that holds one; "
        f"got a {type(estimator).__name__} with neither."
    )


def _flatten(estimator: Any) -> list[Any]:
    if estimator is None or isinstance(estimator, str):
        return []
    if isinstance(estimator, Pipeline):
        return [inner for _, step in estimator.steps for inner in _flatten(step)]
    if hasattr(estimator, "refit") and hasattr(estimator, "estimator"):
        check_is_fitted(estimator, "best_estimator_", msg="Fit this %(name)s first, with refit=True.")
        return _flatten(estimator.best_estimator_)
    return [estimator]


def _names_out(steps: list[Any]) -> Any:
    """Follow the column names through `steps`; None if they give none, as a hashing vectorizer does."""
    names = None
    for step in steps:
        names = step.get_feature_names_out(names) if hasattr(step, "get_feature_names_out") else None
    return names


def get_topic_tree(
    estimator: Any,
    feature_names: Any = None,
    *,
    n_words: int = 10,
    words: str = "typical",
    X: Any = None,
    documents: Any = None,
    n_documents: int = 5,
    embeddings: Any = None,
) -> TopicTree:
    """Return the topic tree of an estimator, a pipeline or a fitted search.

    The other arguments are those of the estimators' `get_topic_tree`. A pipeline supplies the
    vocabulary, and its `X` is raw text, which also serves as `documents`.

    Examples
    --------
    >>> import hitopic
    >>> from sklearn.feature_extraction.text import CountVectorizer
    >>> from sklearn.pipeline import make_pipeline
    >>> texts = ["cat dog pet"] * 12 + ["tax debt bank"] * 8
    >>> pipe = make_pipeline(CountVectorizer(), hitopic.APHTM(2, random_state=0)).fit(texts)
    >>> sorted(hitopic.get_topic_tree(pipe, n_words=3)["0"].words)
    ['cat', 'dog', 'pet']
    """
    found = unwrap(estimator)
    if X is not None and found.before:
        X = list(X) if hasattr(X, "__next__") else X
        if documents is None and is_text(X) and getattr(X, "ndim", 1) == 1:
            documents = X
        X = found.prepare(X)
    return found.model.get_topic_tree(
        found.vocabulary(feature_names),
        n_words=n_words,
        words=words,
        X=X,
        documents=documents,
        n_documents=n_documents,
        embeddings=embeddings,
    )


def transform_levels(estimator: Any, X: Any, *, embeddings: Any = None) -> list[np.ndarray]:
    """Return topic weights, one array a level, from an estimator, a pipeline or a fitted search.

    Examples
    --------
    >>> import hitopic
    >>> from sklearn.feature_extraction.text import CountVectorizer
    >>> from sklearn.pipeline import make_pipeline
    >>> texts = ["cat dog pet"] * 12 + ["tax debt bank"] * 8
    >>> pipe = make_pipeline(CountVectorizer(), hitopic.APHTM(2, random_state=0)).fit(texts)
    >>> [weights.shape for weights in hitopic.transform_levels(pipe, ["my cat"])]
    [(1, 2)]
    """
    found = unwrap(estimator)
    return levels_of(found.model, found.prepare(X), embeddings)


def predict_path(
    estimator: Any, X: Any, *, min_fit: float | None = None, embeddings: Any = None
) -> np.ndarray:
    """Return topic ids of shape (n_samples, n_levels) from an estimator, a pipeline or a fitted search.

    Examples
    --------
    >>> import hitopic
    >>> from sklearn.feature_extraction.text import CountVectorizer
    >>> from sklearn.pipeline import make_pipeline
    >>> texts = ["cat dog pet"] * 12 + ["tax debt bank"] * 8
    >>> pipe = make_pipeline(CountVectorizer(), hitopic.APHTM(2, random_state=0)).fit(texts)
    >>> hitopic.predict_path(pipe, ["my cat", "the bank"]).tolist()
    [['0'], ['1']]
    """
    found = unwrap(estimator)
    return found.model.predict_path(found.prepare(X), min_fit=min_fit, embeddings=embeddings)


@dataclass(frozen=True)
class _WordsBefore:
    """The words that reach a step, read only once the steps before it have been fitted."""

    pipeline: Pipeline
    position: int

    def get_feature_names_out(self) -> Any:
        names = _names_out(_flatten(self.pipeline[: self.position]))
        if names is None:
            raise ValueError(
                "TopicPipeline needs the steps before the topic model to name their columns "
                "(get_feature_names_out), as CountVectorizer does."
            )
        return names


def _inherits(method: str) -> Any:
    return available_if(lambda self: hasattr(super(TopicPipeline, self), method))


class TopicPipeline(Pipeline):
    """A Pipeline that tells its topic model the vocabulary during `fit`.

    Use it for options that name words: `seed_words`, and `word_vectors` given by word. It takes the
    arguments of `sklearn.pipeline.Pipeline`, and works under `clone` and grid search.

    Examples
    --------
    >>> import hitopic
    >>> from sklearn.feature_extraction.text import CountVectorizer
    >>> model = hitopic.APHTM(2, seed_words={"Money": ["tax"]}, random_state=0)
    >>> pipe = hitopic.TopicPipeline([("words", CountVectorizer()), ("topics", model)])
    >>> hitopic.get_topic_tree(pipe.fit(["cat dog pet", "tax debt bank"] * 10))["0"].name
    'Money'
    """

    def fit(self, X: Any, y: Any = None, **params: Any) -> TopicPipeline:
        """Fit every step, as `Pipeline.fit` does."""
        return super().fit(X, y, **self._with_vocabulary(params))

    @_inherits("fit_transform")
    def fit_transform(self, X: Any, y: Any = None, **params: Any) -> Any:
        """Fit every step and transform `X`, as `Pipeline.fit_transform` does."""
        return super().fit_transform(X, y, **self._with_vocabulary(params))

    @_inherits("fit_predict")
    def fit_predict(self, X: Any, y: Any = None, **params: Any) -> Any:
        """Fit every step and label `X`, as `Pipeline.fit_predict` does."""
        return super().fit_predict(X, y, **self._with_vocabulary(params))

    def _with_vocabulary(self, params: dict[str, Any]) -> dict[str, Any]:
        for position, (name, step) in enumerate(self.steps):
            if position and hasattr(step, "get_topic_tree") and has_fit_parameter(step, "feature_names"):
                key = "feature_names" if get_config()["enable_metadata_routing"] else f"{name}__feature_names"
                return {key: _WordsBefore(self, position), **params}
        return params
