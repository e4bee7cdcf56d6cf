"""What every fitted model can say about its topics. Tables, metrics and plots use only this."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hitopic._hierarchy import Hierarchy
from hitopic._keywords import Ranking, top_columns
from hitopic._validation import check_choice, check_integer, check_vocabulary


@dataclass(frozen=True)
class FittedTopics(ABC):
    """The base of each model's fitted state. Its fields, and a subclass's, are the file format.

    Attributes
    ----------
    hierarchy : Hierarchy
    vocabulary : list of str or None
        The words, if the fit was told them.
    ranking : Ranking
        The settings by which `words="distinct"` ranks this model's keywords.
    """

    hierarchy: Hierarchy
    vocabulary: list[str] | None
    ranking: Ranking

    @property
    @abstractmethod
    def frequency(self) -> np.ndarray:
        """Each word's share of the training data."""

    @abstractmethod
    def components(self, level: int) -> np.ndarray:
        """Return topics x words for a level counted from 0; rows sum to 1."""

    @abstractmethod
    def distinct_words(self, n_words: int) -> list[np.ndarray]:
        """Return the columns of each topic's keywords under `words="distinct"`, one array a level."""

    def anchor_columns(self, level: int, index: int) -> Sequence[int]:
        """Return a topic's anchor words, if the model has any."""
        return ()

    def profiles(self, level: int, index: int) -> dict[str, dict]:
        """Return a topic's weight by label in each mode but the words, if the model has such modes."""
        return {}

    def keywords(self, n_words: int, words: str) -> list[np.ndarray]:
        """Return the columns of each topic's keywords, one array a level."""
        n_words = check_integer("n_words", n_words)
        check_choice("words", words, ("distinct", "probable"))
        if words == "distinct":
            return self.distinct_words(n_words)
        return [top_columns(self.components(level), n_words) for level in range(self.hierarchy.n_levels)]

    def word_list(self, feature_names: Any = None) -> list[str]:
        """Return `feature_names` as a list, or else the model's own vocabulary, or else "x0", "x1", ..."""
        n_words = len(self.frequency)
        if feature_names is not None:
            return check_vocabulary(feature_names, n_words)
        return self.vocabulary or [f"x{column}" for column in range(n_words)]
