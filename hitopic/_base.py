"""What both estimators share: levels, ids, paths and the tree."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted

from hitopic._keywords import PROFILE_FREQUENCY, distinct_words, profile_logits, top_columns
from hitopic._validation import check_choice, check_integer, check_level, check_vocabulary
from hitopic.tree import Document, Topic, TopicTree


class TopicModel(TransformerMixin, BaseEstimator, ABC):
    """A fitted tree of topics.

    Fitted state is made of NumPy arrays, numbers, strings, None, and lists, tuples and dicts of
    those, so that `hitopic.save` can write it. The names of those attributes are part of the file
    format. Every list runs coarsest level first.
    """

    level: int
    # _parents[l][k] is the column of the level-l parent of topic k of level l + 1.
    _parents: list[np.ndarray]
    # Each topic's share of the training data, and each word's.
    _sizes: list[np.ndarray]
    _frequency: np.ndarray
    # The words, if the fit was told them.
    _vocabulary: list[str] | None

    @abstractmethod
    def transform_levels(self, X: Any) -> list[np.ndarray]:
        """Return the topic weights of each sample, one array a level, coarsest first."""

    @abstractmethod
    def _components(self, level: int) -> np.ndarray:
        """Return topics x words for a level counted from 0; rows sum to 1."""

    @abstractmethod
    def _details(self, level: int, index: int, vocabulary: Sequence[str]) -> dict[str, Any]:
        """Return the fields of a `Topic` that only this model knows: label, anchors, profiles."""

    def _distinct_words(self, n_words: int) -> list[np.ndarray]:
        """Return the columns of each topic's keywords under `words="distinct"`."""
        logits = [profile_logits(self._components(i), self._frequency) for i in range(len(self._sizes))]
        return distinct_words(logits, self._frequency, n_words, breadth=PROFILE_FREQUENCY)

    def _typicality(self, X: Any, weights: list[np.ndarray]) -> list[np.ndarray]:
        """Return the scores by which a topic's documents are ranked."""
        return weights

    @property
    def components_(self) -> np.ndarray:
        return self._components(self._level())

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

    def predict_path(self, X: Any) -> np.ndarray:
        """Return the id of each sample's strongest leaf, after the ids of that leaf's ancestors.

        Parameters
        ----------
        X : array-like or sparse
            Samples with the same words as the training data.

        Returns
        -------
        ndarray of str, of shape (n_samples, n_levels)
        """
        columns = self._path_columns(self.transform_levels(X)[-1].argmax(axis=1))
        return np.column_stack([np.array(ids)[at] for ids, at in zip(self._ids(), columns, strict=True)])

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the ids of the topics of `level`, in column order.

        Parameters
        ----------
        input_features : array-like of str, optional
            Only checked against what `fit` saw.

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
        return np.array(self._ids()[level], dtype=object)

    def get_topic_tree(
        self,
        feature_names: Any = None,
        *,
        n_words: int = 10,
        words: str = "distinct",
        X: Any = None,
        documents: Sequence[str] | None = None,
        n_documents: int = 5,
    ) -> TopicTree:
        """Return the fitted tree as plain data.

        Parameters
        ----------
        feature_names : sequence of str, fitted vectorizer or pipeline prefix, optional
            The vocabulary. By default the one seen in `fit`, or else "x0", "x1", ...
        n_words : int, default=10
            Keywords a topic.
        words : {"distinct", "probable"}, default="distinct"
            "distinct" picks words that tell a topic from its parent and its neighbours.
            "probable" ranks by probability, which suits a topic shown alone.
        X : array-like or sparse, optional
            If given, each topic carries its most representative rows.
        documents : sequence of str, optional
            The text of each row of `X`.
        n_documents : int, default=5
            Rows a topic, at most.

        Returns
        -------
        TopicTree
        """
        check_is_fitted(self)
        vocabulary, keywords = self._words(feature_names), self._keywords(n_words, words)
        best_rows = self._best_documents(X, documents, check_integer("n_documents", n_documents))
        topics = []
        for level, ids in enumerate(self._ids()):
            components = self._components(level)
            for index, columns in enumerate(keywords[level]):
                fields: dict[str, Any] = {"label": "", **self._details(level, index, vocabulary)}
                topics.append(
                    Topic(
                        id=ids[index],
                        level=level,
                        index=index,
                        words=tuple(vocabulary[column] for column in columns),
                        weights=tuple(components[index, columns].tolist()),
                        size=float(self._sizes[level][index]),
                        documents=best_rows.get((level, index), ()),
                        **fields,
                    )
                )
        return TopicTree(topics)

    def _keywords(self, n_words: int, words: str) -> list[np.ndarray]:
        """Return the columns of each topic's keywords, one array a level."""
        n_words = check_integer("n_words", n_words)
        check_choice("words", words, ("distinct", "probable"))
        if words == "distinct":
            return self._distinct_words(n_words)
        return [top_columns(self._components(level), n_words) for level in range(len(self._sizes))]

    def _best_documents(
        self, X: Any, documents: Sequence[str] | None, n: int
    ) -> dict[tuple[int, int], tuple[Document, ...]]:
        if X is None:
            if documents is not None:
                raise ValueError("documents needs X, the rows that those texts belong to.")
            return {}
        weights = self.transform_levels(X)
        # A list, so that a pandas Series is read by position and not by its index.
        texts = None if documents is None else list(documents)
        if texts is not None and len(texts) != len(weights[0]):
            raise ValueError(f"documents has {len(texts)} texts, but X has {len(weights[0])} rows.")
        return {
            (level, index): tuple(
                Document(row, float(weights[level][row, index]), None if texts is None else str(texts[row]))
                for row in rows.tolist()
                if scores[row, index] > 0
            )
            for level, scores in enumerate(self._typicality(X, weights))
            for index, rows in enumerate(top_columns(scores.T, n))
        }

    def _words(self, feature_names: Any = None) -> list[str]:
        """Return the best vocabulary at hand."""
        n_words = len(self._frequency)
        if feature_names is None:
            feature_names = self._vocabulary or getattr(self, "feature_names_in_", None)
        if feature_names is None:
            return [f"x{column}" for column in range(n_words)]
        return check_vocabulary(feature_names, n_words)

    def _level(self) -> int:
        check_is_fitted(self)
        return check_level(self.level, len(self._sizes))

    def _ids(self) -> list[list[str]]:
        """Return each topic's id: its parent's, then its place among its siblings in column order."""
        ids = [[str(root) for root in range(len(self._sizes[0]))]]
        for parents in self._parents:
            born = [0] * len(ids[-1])
            level = []
            for parent in parents:
                level.append(f"{ids[-1][parent]}.{born[parent]}")
                born[parent] += 1
            ids.append(level)
        return ids

    def _path_columns(self, leaves: np.ndarray) -> list[np.ndarray]:
        """Return the column, at each level, of the path that ends in each of `leaves`."""
        columns = [leaves]
        for parents in reversed(self._parents):
            columns.insert(0, parents[columns[0]])
        return columns

    def _check_weights(self, X: Any) -> np.ndarray:
        """Check the argument of `inverse_transform`."""
        n_topics = len(self._sizes[self._level()])
        weights = check_array(X, dtype=[np.float64, np.float32], input_name="X")
        if weights.shape[1] != n_topics:
            raise ValueError(
                f"X has {weights.shape[1]} columns, but level {self.level} has {n_topics} topics."
            )
        return weights

    @contextmanager
    def _fitting(self) -> Iterator[None]:
        """Leave the estimator as it was if the fit fails or is interrupted."""
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_sizes")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.positive_only = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
