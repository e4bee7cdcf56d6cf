"""Finds the topic model, and its vocabulary, inside a pipeline or a search."""

from __future__ import annotations

import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from sklearn import get_config
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from hitopic._base import fitted_topics, levels_of
from hitopic._fitted import FittedTopics
from hitopic._inputs.columns import check_row_order, rereadable, table_shape
from hitopic._inputs.steps import WordsLostError, flatten, plain_vocabulary, run_steps, takes_texts, words_out
from hitopic._inputs.texts import as_string, texts_in
from hitopic._inputs.vocabulary import read_vocabulary
from hitopic.tree import TopicTree

# Inverting a large vocabulary takes longer than filing a text, so each model's is kept. A word is
# checked against the vectorizer whenever it is used.
_WORDS_BY_COLUMN: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()
# This many of a model's words are looked up in its vectorizer. Names that were given for display can
# match other columns by chance, so a few may be misplaced.
_CHECKED_WORDS, _MOST_MOVED = 256, 0.1


@dataclass(frozen=True)
class Unwrapped:
    """A fitted topic model, and the fitted steps that feed it."""

    model: Any
    before: list[Any]

    @property
    def topics(self) -> FittedTopics:
        return fitted_topics(self.model)

    def prepare(self, X: Any, **beside: Any) -> Any:
        """Turn the pipeline's input into the model's. `beside` names other arguments with the rows of X."""
        check_row_order({"X": X, **beside})
        return run_steps(self.before, X)

    def words(self) -> list[str] | None:
        """Return the words that reach the model, or else those that it knows, or else None."""
        try:
            return self._words()
        except WordsLostError:
            return None

    def vocabulary(self, feature_names: Any = None) -> list[str]:
        """Return `feature_names`, or else `words()`, or else "x0", "x1", ..."""
        if feature_names is not None:
            return read_vocabulary(feature_names, len(self.topics.frequency), self.words())
        try:
            return self._words() or self.topics.word_list()
        except WordsLostError as error:
            warnings.warn(
                f"{error} Topics show column numbers instead. Give that step a get_feature_names_out (for a "
                "FunctionTransformer, feature_names_out=), or pass feature_names= to get_topic_tree and that "
                "tree to the tables.",
                stacklevel=3,
            )
            return self.topics.word_list()

    def words_at(self, columns: np.ndarray) -> dict[int, str]:
        """Return the words of a few columns, without sorting a vectorizer's whole vocabulary."""
        mapping = plain_vocabulary(self.before)
        if mapping is None or len(mapping) != len(self.topics.frequency):
            vocabulary = self.vocabulary()
            return {column: vocabulary[column] for column in columns.tolist()}
        words = _WORDS_BY_COLUMN.get(self.model, [])
        if len(words) != len(mapping) or any(mapping.get(words[at]) != at for at in columns.tolist()):
            numbers = np.fromiter(mapping.values(), dtype=np.intp, count=len(mapping))
            words = np.empty(len(mapping), dtype=object)
            words[numbers] = np.fromiter(mapping, dtype=object, count=len(mapping))
            _WORDS_BY_COLUMN[self.model] = words
        return {column: as_string(words[column]) for column in columns.tolist()}

    def _words(self) -> list[str] | None:
        own = self.topics.vocabulary
        try:
            names = words_out(self.before)
        except WordsLostError:
            if own is None:
                raise
            return own
        # A step that was given no names makes up "x0", "x1", ...
        if names is None or (own is not None and all(re.fullmatch(r"x\d+", str(name)) for name in names)):
            return own
        return read_vocabulary(names, len(self.topics.frequency))


def unwrap(estimator: Any) -> Unwrapped:
    """Find the first topic model in an estimator, a pipeline or a fitted search, however nested."""
    steps = flatten(estimator)
    for position, step in enumerate(steps):
        if hasattr(step, "get_topic_tree"):
            check_is_fitted(step)
            _check_vectorizer(step, steps[:position])
            return Unwrapped(step, steps[:position])
    raise TypeError(
        "Expected APHTM or NeuralNCPD, or a Pipeline or fitted search that holds one; "
        f"got a {type(estimator).__name__} with neither."
    )


def _check_vectorizer(model: Any, before: list[Any]) -> None:
    """Refuse a vectorizer that has the model's words in other columns, as after it was fitted again."""
    mapping = plain_vocabulary(before)
    words = fitted_topics(model).vocabulary if mapping else None
    if not mapping or not words or len(words) != len(mapping):
        return
    columns = range(0, len(words), len(words) // _CHECKED_WORDS + 1)
    moved = [words[at] for at in columns if mapping.get(words[at], at) != at]
    # A model that was told `list(vocabulary_)` has wrong names, but the right columns.
    if len(moved) > _MOST_MOVED * len(columns) and words != list(mapping):
        raise ValueError(
            f"The pipeline's vectorizer is not the one that the model was fitted with: {moved[0]!r} is in "
            "another column. Use that vectorizer, and call its transform on new texts, not fit_transform."
        )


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
        X = rereadable(X)
        documents = texts_in(X) if documents is None else documents
        X = found.prepare(X, documents=documents, embeddings=embeddings)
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
    return levels_of(found.model, found.prepare(X, embeddings=embeddings), embeddings)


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
    data = found.prepare(X, embeddings=embeddings)
    return found.model.predict_path(data, min_fit=min_fit, embeddings=embeddings)


@dataclass(frozen=True)
class _WordsBefore:
    """The words that reach a step, read only once the steps before it have been fitted."""

    pipeline: Pipeline
    position: int

    def get_feature_names_out(self) -> Any:
        names = words_out(flatten(self.pipeline[: self.position]))
        if names is None:
            raise ValueError(
                "TopicPipeline needs the steps before the topic model to name their columns "
                "(get_feature_names_out), as CountVectorizer does."
            )
        return names


def _first_step(step: Any) -> Any:
    """Unlike `flatten`, this works before the fit, when a search has no best estimator yet."""
    if isinstance(step, Pipeline):
        return _first_step(step.steps[0][1]) if step.steps else None
    return step.estimator if isinstance(step, FrozenEstimator) else step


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
        return super().fit(self._checked(X), y, **self._with_vocabulary(params))

    @_inherits("fit_transform")
    def fit_transform(self, X: Any, y: Any = None, **params: Any) -> Any:
        """Fit every step and transform `X`, as `Pipeline.fit_transform` does."""
        return super().fit_transform(self._checked(X), y, **self._with_vocabulary(params))

    @_inherits("fit_predict")
    def fit_predict(self, X: Any, y: Any = None, **params: Any) -> Any:
        """Fit every step and label `X`, as `Pipeline.fit_predict` does."""
        return super().fit_predict(self._checked(X), y, **self._with_vocabulary(params))

    @_inherits("transform")
    def transform(self, X: Any, **params: Any) -> Any:
        """Transform `X` by every step, as `Pipeline.transform` does."""
        return super().transform(self._checked(X), **params)

    @_inherits("predict")
    def predict(self, X: Any, **params: Any) -> Any:
        """Label `X`, as `Pipeline.predict` does."""
        return super().predict(self._checked(X), **params)

    @_inherits("predict_proba")
    def predict_proba(self, X: Any, **params: Any) -> Any:
        """Return class probabilities, as `Pipeline.predict_proba` does."""
        return super().predict_proba(self._checked(X), **params)

    @_inherits("score")
    def score(self, X: Any, y: Any = None, sample_weight: Any = None, **params: Any) -> Any:
        """Score `X`, as `Pipeline.score` does."""
        return super().score(self._checked(X), y, sample_weight, **params)

    @_inherits("score_samples")
    def score_samples(self, X: Any) -> Any:
        """Score each row, as `Pipeline.score_samples` does."""
        return super().score_samples(self._checked(X))

    def _checked(self, X: Any) -> Any:
        """Refuse a table before a vectorizer, which would read its header as the texts."""
        is_table = table_shape(X) is not None or isinstance(X, Mapping)
        if is_table and takes_texts(_first_step(self)):
            raise ValueError(
                f'X is a {type(X).__name__}, but a vectorizer takes texts. Pass the column, as in X["text"].'
            )
        return X

    def _with_vocabulary(self, params: dict[str, Any]) -> dict[str, Any]:
        for position, (name, step) in enumerate(self.steps):
            if position and hasattr(step, "get_topic_tree") and has_fit_parameter(step, "feature_names"):
                key = "feature_names" if get_config()["enable_metadata_routing"] else f"{name}__feature_names"
                return {key: _WordsBefore(self, position), **params}
        return params
