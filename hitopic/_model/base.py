"""The base class of both estimators, and the functions that reach its fitted topics."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, ClassVar, TypeVar

import numpy as np
import torch
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_array, check_is_fitted

from hitopic._clusters.leaves import Leaves
from hitopic._clusters.samples import Reader, Samples
from hitopic._clusters.scorer import Filer
from hitopic._compute import memo
from hitopic._compute.runtime import limit_threads, resolve_device
from hitopic._inputs.columns import row_index
from hitopic._inputs.steps import flatten
from hitopic._model.assignment import Assignment, Reading
from hitopic._model.curated import CuratedTopics
from hitopic._model.curation import Curation
from hitopic._model.refit import has_other_columns
from hitopic._model.topics import FittedTopics
from hitopic._model.tree import build_tree, find_examples
from hitopic._storage import migrations, schema
from hitopic._text.vectorizer import poor_keywords
from hitopic._validation import check_level
from hitopic.tensor import _Documents
from hitopic.tree import TopicTree

Model = TypeVar("Model", bound="TopicModel")
_MUTABLE = ("_sklearn_output_config", "_metadata_request")


def _can_score_samples(model: Any) -> bool:
    if model.__sklearn_is_fitted__():
        return model._state.fit_scale is not None
    return getattr(model, "learn_from", "documents") != "cells"


class TopicModel(TransformerMixin, BaseEstimator, ABC):
    """An estimator whose fit leaves one immutable value, `_state`."""

    # The model's name in the table of migrations. Subclasses inherit it.
    _kind: ClassVar[str]

    # With metadata routing, `Pipeline.score` always passes `sample_weight=None`, and raises unless a step
    # declares that name. Real weights are still refused, since they are not requested.
    __metadata_request__score: ClassVar = {"sample_weight": None}

    level: int
    device: Any
    n_jobs: int | None
    _state: FittedTopics
    # The fitted topics as the edits have left them; None if there were no edits.
    _curated: CuratedTopics | None = None
    # Whether a later fit failed on other columns, so that the vectorizer no longer matches the model.
    _is_outdated = False

    @abstractmethod
    def transform_levels(self, X: Any, *, embeddings: Any = None) -> list[np.ndarray]:
        """Return the topic weights of each sample, as one array per level, roots first."""

    @abstractmethod
    def _samples(self, X: Any, embeddings: Any) -> Samples:
        """Check new rows against the fitted model."""

    @abstractmethod
    def _reader(self, samples: Samples, filer: Filer) -> Reader:
        """Return the object that finds the fitted leaves and weights of these rows."""

    @property
    def n_topics_(self) -> tuple[int, ...]:
        return fitted_topics(self).hierarchy.n_topics

    @property
    def components_(self) -> np.ndarray:
        return fitted_topics(self).components(self._level())

    @property
    def edits_(self) -> list[dict[str, Any]]:
        check_is_fitted(self)
        return [] if self._curated is None else copy.deepcopy(self._curated.curation.log)

    def transform(self, X: Any) -> np.ndarray:
        """Return the weight of each topic of `level` in each sample.

        Parameters
        ----------
        X : array-like or sparse
            Samples with the same words as the training data.

        Returns
        -------
        ndarray of shape (n_samples, n_topics)
        """
        return self.transform_levels(X)[self._level()]

    def predict_path(self, X: Any, *, min_fit: float | None = None, embeddings: Any = None) -> np.ndarray:
        """Return the ids of the topics that each sample is assigned to, from its root to its leaf.

        A sample gets "" at every level if it has no known word, or if its topic was dropped.

        Parameters
        ----------
        X : array-like or sparse
            Samples with the same words as the training data.
        min_fit : float, optional
            A sample whose fit score is below this gets "" at every level. It needs `score_samples`.
        embeddings : array-like of shape (n_samples, n_dimensions), optional
            For a model that was fitted with embeddings.

        Returns
        -------
        ndarray of str, of shape (n_samples, n_levels)
        """
        assignment = self._assign(self._samples(X, embeddings), fit=min_fit is not None)
        return assignment.with_min_fit(min_fit).paths()

    @available_if(_can_score_samples)
    def score_samples(self, X: Any, *, embeddings: Any = None) -> np.ndarray:
        """Return each document's fit score: how well it matches the leaf it is assigned to, from 0 to 1.

        The score is the fraction of training documents of similar length that match their leaves less well.
        It is 0 for a row with no leaf. A slice of a tensor gets the mean over its documents.

        APHTM has this method, and so has a NeuralNCPD with `learn_from="documents"`. Some models from
        older format versions lack it.
        """
        return self._assign(self._samples(X, embeddings), fit=True).fit()

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the ids of the topics of `level`, in column order.

        Parameters
        ----------
        input_features : array-like of str, optional
            Not used, except to check that it matches the columns that `fit` saw.

        Returns
        -------
        ndarray of str objects
        """
        level = self._level()
        if input_features is not None:
            if not np.array_equal(getattr(self, "feature_names_in_", input_features), input_features):
                raise ValueError("input_features is not equal to feature_names_in_.")
            if len(input_features) != self.n_features_in_:
                raise ValueError(
                    "input_features should have length equal to number of features "
                    f"({self.n_features_in_}), got {len(input_features)}."
                )
        return np.array(fitted_topics(self).hierarchy.ids[level], dtype=object)

    def get_topic_tree(
        self,
        feature_names: Any = None,
        *,
        n_words: int = 10,
        words: str = "auto",
        X: Any = None,
        documents: Sequence[str] | None = None,
        n_documents: int = 5,
        embeddings: Any = None,
    ) -> TopicTree:
        """Return the tree of topics, with each topic's id, size and keywords.

        Parameters
        ----------
        feature_names : sequence of str, fitted vectorizer or pipeline prefix, optional
            The vocabulary. By default the one seen in `fit`, or else "x0", "x1", ...
        n_words : int, default=10
            Number of keywords per topic.
        words : {"auto", "typical", "distinct", "probable"}, default="auto"
            "typical" picks words that occur in many of a topic's documents and in few others. "distinct"
            picks words that occur together and that no other topic shows, even if they are rare. "probable"
            picks the words with the highest probability in the topic. "auto" is "probable" for
            `APHTM(learn_from="words")`, and otherwise "typical".
        X : array-like or sparse, optional
            If given, each topic gets example documents: typical rows of `X` that differ from each other.
        documents : sequence of str, optional
            The text of each row of `X`. If `X` is a tensor and the model learned from documents, give the
            texts of the documents that you passed to `from_documents`.
        n_documents : int, default=5
            The largest number of example documents per topic.
        embeddings : array-like of shape (n_samples, n_dimensions), optional
            The embeddings of `X`, for a model that was fitted with embeddings.

        Returns
        -------
        TopicTree
        """
        topics = fitted_topics(self)
        keywords = topics.weighted_keywords(n_words, words, poor_keywords(flatten(feature_names)))
        vocabulary = topics.word_list(feature_names)
        examples = find_examples(self, topics, X, documents, embeddings, n_documents, row_index(X))
        return build_tree(topics, vocabulary, keywords, *examples)

    def _documents_in(self, X: Any) -> _Documents | None:
        """Return the documents of a tensor, if this model shows them in place of its slices."""
        return None

    def _assign(
        self, samples: Samples, *, weights: bool = False, fit: bool = False, rough: bool = False
    ) -> Assignment:
        """Assign rows that `_samples` has checked; see `Reading.assign`.

        `rough` weights have single precision, and take half the time. The leaves are the same.
        """
        # A new name moves no row, and weights or fit scores that were not asked for do no harm.
        log = self._curated.curation.log if self._curated else []
        inputs = self._state, [edit for edit in log if edit["action"] != "rename"], samples
        n_rows = samples.words.shape[0]
        for wanted in ((True, True), (weights, True), (weights, fit)):
            if known := memo.recall(("assign", n_rows, *wanted), inputs):
                return replace(known, topics=fitted_topics(self))
        with limit_threads(self.n_jobs), torch.inference_mode():
            reading = self._reading(samples, torch.float32 if rough else None)
            assignment = reading.assign(weights=weights, fit=fit)
        return memo.keep(("assign", n_rows, weights, fit), inputs, assignment)

    def _reading(self, samples: Samples, dtype: torch.dtype | None = None) -> Reading:
        filer = Filer(self._state.leaves, samples, resolve_device(self.device, fall_back=True), dtype)
        return Reading(fitted_topics(self), samples, self._reader(samples, filer), filer)

    def _keep(self, state: FittedTopics, curation: Curation | None = None) -> None:
        """Store a fit. The labels are ranked now, so that the first table is as quick as later ones."""
        curated = None if curation is None else _arranged(state, curation)
        (curated or state).label_words()
        self._state, self._curated = state, curated

    def _level(self) -> int:
        return check_level(self.level, len(self.n_topics_))

    def _check_weights(self, X: Any) -> np.ndarray:
        """Check the argument of `inverse_transform`."""
        n_topics = self.n_topics_[self._level()]
        weights = check_array(X, dtype=[np.float64, np.float32], input_name="X")
        if weights.shape[1] != n_topics:
            raise ValueError(
                f"X has {weights.shape[1]} columns, but level {self.level} has {n_topics} topics."
            )
        return weights

    @contextmanager
    def _rollback_on_failure(self, X: Any) -> Iterator[None]:
        """Leave the estimator as it was if the fit fails or is interrupted."""
        before = dict(vars(self))
        self.__dict__.pop("_is_outdated", None)
        try:
            yield
        except BaseException:
            self.__dict__ = before
            if self.__sklearn_is_fitted__() and has_other_columns(
                X, (self._curated or self._state).document_frequency()
            ):
                self._is_outdated = True
            raise

    def __getstate__(self) -> dict[str, Any]:
        attributes = {**super().__getstate__(), migrations.VERSION_KEY: migrations.VERSION}
        if self.__sklearn_is_fitted__():
            attributes["_state"] = schema.export(self._state)
            attributes["_curated"] = self._curated and schema.export(self._curated.curation)
        return attributes

    def __setstate__(self, stored: dict[str, Any]) -> None:
        """Restore a model of any format version. Both pickle and `hitopic.load` come through here."""
        attributes = migrations.upgrade(self._kind, stored)
        if "_state" in attributes:
            state = attributes["_state"] = schema.restore(attributes["_state"], FittedTopics)  # type: ignore[type-abstract]
            if edits := attributes.get("_curated"):
                attributes["_curated"] = _arranged(state, schema.restore(edits, Curation))
        super().__setstate__(attributes)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_state")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.positive_only = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def fitted_topics(model: TopicModel) -> FittedTopics:
    """Return what a model has learned, or raise NotFittedError."""
    if not model.__sklearn_is_fitted__():
        check_is_fitted(model)
    if model._is_outdated:
        raise NotFittedError(
            "The last fit failed or was interrupted, and its X had other words in its columns than the "
            "model has. In a Pipeline, the vectorizer no longer matches the model. Fit again."
        )
    return model._curated or model._state


def curated_topics(model: TopicModel) -> CuratedTopics:
    """Return a model's topics with their edits, which may be none."""
    topics = fitted_topics(model)
    return model._curated or _arranged(topics, Curation.untouched(topics.hierarchy))


def with_curation(model: Model, curation: Curation, leaves: Leaves | None = None) -> Model:
    """Return a copy of a model with these edits and any new leaves. The two share all else."""
    edited = object.__new__(type(model))
    # set_output and the requests for metadata change their attributes in place.
    edited.__dict__.update(
        vars(model), **copy.deepcopy({name: vars(model)[name] for name in _MUTABLE if name in vars(model)})
    )
    edited._state = model._state if leaves is None else replace(model._state, leaves=leaves)
    edited._curated = _arranged(edited._state, curation)
    edited.n_features_in_ = edited._state.leaves.counts.n_words
    if hasattr(model, "feature_names_in_"):
        new_words = curation.new_words[
            len(curation.new_words) - (edited.n_features_in_ - model.n_features_in_) :
        ]
        edited.feature_names_in_ = np.array([*model.feature_names_in_, *new_words], dtype=object)
    return edited


def _arranged(state: FittedTopics, curation: Curation) -> CuratedTopics:
    return (curation.curated_class or state.curated_class or CuratedTopics).of(state, curation)
