"""Finds the topic model, and its vocabulary, inside a pipeline or a search."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import scipy.sparse as sp
from sklearn.utils.validation import check_is_fitted

from hitopic._clusters.samples import Samples
from hitopic._inputs.columns import check_row_order, count_rows, rereadable
from hitopic._inputs.steps import WordsLostError, flatten, plain_vocabulary, run_steps, words_out
from hitopic._inputs.texts import as_string, texts_in
from hitopic._inputs.vocabulary import read_vocabulary
from hitopic._model.assignment import Assignment
from hitopic._model.base import fitted_topics
from hitopic._model.carried import assign_by_codes
from hitopic._model.mentions import Anchors, Mentions
from hitopic._model.topics import FittedTopics
from hitopic._text.passages import Passages
from hitopic._validation import warn
from hitopic.tensor import LabeledTensor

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
    # The ByPassage that holds them, if any.
    by_passage: Any = None

    @property
    def topics(self) -> FittedTopics:
        return fitted_topics(self.model)

    def prepare(self, X: Any, **beside: Any) -> Any:
        """Turn the pipeline's input into the model's, whose rows are passages under ByPassage.

        `beside` names other arguments with the rows of X.
        """
        check_row_order({"X": X, **beside})
        if isinstance(X, LabeledTensor) and plain_vocabulary(self.before) is not None:
            raise ValueError(
                "A tensor was given, but this pipeline takes raw texts. Pass texts, or use the topic model "
                "itself with the tensor, as in pipe[-1]."
            )
        if self.by_passage is not None:
            X = self.passages(X)
            check_passage_embeddings(beside.get("embeddings"), X)
            if not len(X):
                return sp.csr_array((0, len(self.topics.frequency)))
        return run_steps(self.before, X)

    def passages(self, X: Any, n_rows: int | None = None) -> Passages:
        """Return the passages of `X`. Without ByPassage, each of the model's `n_rows` rows is one."""
        if self.by_passage is not None:
            return self.by_passage._cut(X)
        if isinstance(X, Passages):
            return X
        texts = texts_in(X) if self.before else None
        n_rows = (count_rows(X) or 0) if n_rows is None else n_rows
        return Passages.whole(texts if texts is not None and len(texts) == n_rows else [""] * n_rows)

    def mentions(self, X: Any, embeddings: Any = None, **wanted: bool) -> Mentions:
        """Find the topics that the pipeline's input mentions. `wanted` is as in `Reading.assign`."""
        check_row_order({"X": X, "embeddings": embeddings})
        X = rereadable(X) if self.by_passage is None else self.passages(X)
        data = self.prepare(X, embeddings=embeddings)
        is_empty = self.by_passage is not None and not len(X)
        samples = Samples(data) if is_empty else self.model._samples(data, embeddings)
        return self.mentions_in(self.passages(X, samples.words.shape[0]), samples, **wanted)

    def mentions_in(self, passages: Passages, samples: Samples, **wanted: bool) -> Mentions:
        """Do the same for passages that the model has read."""
        anchors = Anchors.of(self.topics, self.before)
        held = anchors.held_by(passages, samples.words, self.before)
        if self.topics.leaves.coded_texts and len(passages):
            samples, assignment, further = assign_by_codes(self.model, passages, samples, **wanted)
            return Mentions(passages, samples, assignment, anchors, held, further)
        return Mentions(passages, samples, self.model._assign(samples, **wanted), anchors, held)

    def assign(self, data: Any, embeddings: Any = None, **wanted: bool) -> Assignment:
        """Check and file the model's input, which `prepare` has made."""
        return self.model._assign(self.model._samples(data, embeddings), **wanted)

    def words(self) -> list[str] | None:
        """Return the words that reach the model, or else its own vocabulary, or else None."""
        try:
            return self._words()
        except WordsLostError:
            return None

    def vocabulary(self, feature_names: Any = None) -> list[str]:
        """Return `feature_names`, or else `words()`, or else "x0", "x1", ..."""
        if feature_names is not None:
            return read_vocabulary(
                feature_names, len(self.topics.frequency), self.words(), self.topics.frequency[None]
            )
        try:
            return self._words() or self.topics.word_list()
        except WordsLostError as error:
            warn(
                f"{error} Topics show column numbers instead. Give that step a get_feature_names_out (for a "
                "FunctionTransformer, feature_names_out=), or pass feature_names= to get_topic_tree and that "
                "tree to the tables."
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
        if hasattr(step, "passages") and hasattr(step, "get_topic_tree"):
            check_is_fitted(step)
            if position:
                raise ValueError(
                    "ByPassage must get the raw texts, so that each passage is a part of one. Move the "
                    "pipeline's earlier steps into its model, or apply them to the texts first."
                )
            return replace(unwrap(step.model_), by_passage=step)
        if hasattr(step, "get_topic_tree"):
            fitted_topics(step)  # This raises an error if the model cannot be used.
            _check_vectorizer(step, steps[:position])
            return Unwrapped(step, steps[:position])
    raise TypeError(
        "Expected APHTM, NeuralNCPD or ByPassage, or a Pipeline or fitted search that holds one; "
        f"got a {type(estimator).__name__} with none of them."
    )


def check_passage_embeddings(embeddings: Any, passages: Passages) -> None:
    if embeddings is not None and count_rows(embeddings) != len(passages):
        raise ValueError(
            f"embeddings has {count_rows(embeddings)} rows, but the {passages.n_texts:,} texts have "
            f'{len(passages):,} passages. Encode model.passages(X)["text"], and pass those vectors.'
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
            "another column. Use that vectorizer, and call its transform on new texts, not fit_transform. "
            "Or fit again."
        )
