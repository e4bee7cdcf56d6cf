"""A Pipeline that passes the vocabulary to its topic model, and that a failed fit leaves unchanged."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from sklearn import get_config
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import has_fit_parameter

from hitopic._inputs.columns import rereadable, table_shape
from hitopic._inputs.steps import flatten, takes_texts, words_out
from hitopic._inputs.vocabulary import by_column
from hitopic._model.base import TopicModel
from hitopic._model.known_words import known_words
from hitopic._model.unwrap import unwrap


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

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle as the words alone. `memory=` hashes this value, and must not see the later steps."""
        return list, (list(self.get_feature_names_out()),)


@contextmanager
def _rollback_on_failure(pipeline: Pipeline) -> Iterator[None]:
    """Put every step, however nested, back as it was if the fit fails or is interrupted."""
    steps = [pipeline, *(part for part in pipeline.get_params().values() if _is_step(part))]
    before = [_attributes(step) for step in steps]
    try:
        yield
    except BaseException:
        for step, attributes in zip(steps, before, strict=True):
            step.__dict__ = attributes
        raise


def _is_step(value: Any) -> bool:
    return hasattr(value, "fit") and hasattr(value, "__dict__") and not isinstance(value, type)


def _attributes(step: Any) -> dict[str, Any]:
    """Copy what a fit can change in place: a list of steps, or the coefficients under `warm_start`."""
    if getattr(step, "warm_start", False):
        return copy.deepcopy(vars(step))
    return {name: list(value) if type(value) is list else value for name, value in vars(step).items()}


def _first_step(step: Any) -> Any:
    """Return the first step. Unlike `flatten`, this works before the fit, when a search has no winner yet."""
    if isinstance(step, Pipeline):
        return _first_step(step.steps[0][1]) if step.steps else None
    return step.estimator if isinstance(step, FrozenEstimator) else step


def _inherits(method: str) -> Any:
    return available_if(lambda self: hasattr(super(TopicPipeline, self), method))


class TopicPipeline(Pipeline):
    """A Pipeline that tells its topic model the vocabulary during `fit`.

    Use it for options that refer to words: `seed_words`, and `word_vectors` that are looked up by word. It
    takes the arguments of `sklearn.pipeline.Pipeline`, and works with `clone` and grid search. If a fit fails
    or is interrupted, every step keeps the results of the previous fit.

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
        with _rollback_on_failure(self):
            return super().fit(self._checked(X), y, **self._with_vocabulary(params))

    @_inherits("fit_transform")
    def fit_transform(self, X: Any, y: Any = None, **params: Any) -> Any:
        """Fit every step and transform `X`, as `Pipeline.fit_transform` does."""
        with _rollback_on_failure(self):
            return super().fit_transform(self._checked(X), y, **self._with_vocabulary(params))

    @_inherits("fit_predict")
    def fit_predict(self, X: Any, y: Any = None, **params: Any) -> Any:
        """Fit every step and label `X`, as `Pipeline.fit_predict` does."""
        with _rollback_on_failure(self):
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
        """Return each row's fit score. Unlike in a plain Pipeline, words outside the vocabulary lower it."""
        X = rereadable(self._checked(X))
        if not isinstance(flatten(self)[-1], TopicModel):
            return super().score_samples(X)
        found = unwrap(self)
        assignment = found.assign(found.prepare(X), fit=True)
        return assignment.fit(known_words(found, X, len(assignment.leaves)).unknown)

    def __getstate__(self) -> dict[str, Any]:
        """Sort the words of each vectorizer, so that a pickle does not spell out the first texts."""
        for step in self.get_params().values():
            if takes_texts(step) and hasattr(step, "vocabulary_"):
                step.vocabulary_ = by_column(step.vocabulary_)
        return super().__getstate__()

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


TopicPipeline.__module__ = "hitopic"
