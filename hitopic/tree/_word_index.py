"""The topics that use each word of a vocabulary most, in a few bytes a word."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

# Enough for a word with several senses, and small enough for a page with 20,000 words.
_TOPICS_PER_WORD = 3
# A runner-up is listed if it stands out at least this much, relative to the best topic.
_RUNNER_UP = 0.1


class WordIndex(NamedTuple):
    """Each word's best topics. The "words" may also be the labels of a mode, or groups.

    Attributes
    ----------
    words : sequence of str
    ids : sequence of str
        The topics among which the words are divided.
    best : ndarray of shape (n_words, n_listed)
        Positions in `ids`.
    percents : ndarray of shape (n_words, n_listed)
        How much of the word each of those topics takes; 0 marks an empty place.
    """

    words: Sequence[str]
    ids: Sequence[str]
    best: np.ndarray
    percents: np.ndarray

    @classmethod
    def of(cls, words: Sequence[str], ids: Sequence[str], mass: np.ndarray) -> WordIndex:
        """Index a topics x words array of masses.

        A topic stands out by its share of the word less its share of everything, so that the largest
        topics do not claim every word.
        """
        totals, columns = mass.sum(axis=0), np.arange(len(words))
        sizes = mass.sum(axis=1) / (totals.sum() or 1)
        excess = mass / np.where(totals > 0, totals, 1)
        excess -= sizes[:, None]
        least = _RUNNER_UP * excess.max(axis=0)
        best = np.zeros((len(words), min(_TOPICS_PER_WORD, len(ids))), dtype=np.int32)
        percents = np.zeros(best.shape, dtype=np.uint8)
        for place in range(best.shape[1]):
            rows = best[:, place] = excess.argmax(axis=0)
            listed = (mass[rows, columns] > 0) & ((excess[rows, columns] > least) | (place == 0))
            shares = excess[rows, columns] + sizes[rows]
            percents[:, place] = listed * np.clip(np.rint(100 * shares), 1, 100)
            excess[rows, columns] = -np.inf
        return cls(tuple(words), tuple(ids), best, percents)

    def entries(self) -> Iterator[tuple[str, list[tuple[str, int]]]]:
        """Yield each word with the ids and percents of its topics."""
        for word, rows, percents in zip(self.words, self.best.tolist(), self.percents.tolist(), strict=True):
            yield word, [(self.ids[row], part) for row, part in zip(rows, percents, strict=True) if part]

    def to_record(self) -> dict[str, Any]:
        # As lists, the numbers would take a line each in an indented file.
        best, percents = (" ".join(map(str, part.ravel().tolist())) for part in (self.best, self.percents))
        return {"words": list(self.words), "ids": list(self.ids), "best": best, "percents": percents}

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> WordIndex:
        words, ids = tuple(map(str, record["words"])), tuple(map(str, record["ids"]))
        best = np.array(record["best"].split(), dtype=np.int32)
        percents = np.array(record["percents"].split(), dtype=np.uint8)
        shape = (len(words), min(_TOPICS_PER_WORD, len(ids)))
        if not len(best) == len(percents) == np.prod(shape) or not np.isin(best, range(len(ids))).all():
            raise ValueError("the lists of its vocabulary do not match one another")
        return cls(words, ids, best.reshape(shape), percents.reshape(shape))
