"""The training rows of one process, and the totals over all processes."""

from __future__ import annotations

import warnings
import zlib
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from hitopic._compute.distributed import Team
from hitopic._compute.sparse import row_blocks, take_rows, with_values

# The start and the keywords are worked out on a random sample of rows with about this many
# nonzeros, so that their time and memory stop growing with the corpus.
_SAMPLE_NONZEROS = 3_000_000
# A row's mean count is held to this multiple of the typical count, which is read off this many rows.
# Whole books stay below it; one word pasted a million times would otherwise take over a topic.
_MOST_REPEATS, _TYPICAL_ROWS = 30, 256
# Training takes about 30 bytes for each word and topic, so this is some 6 GB. Word vectors take as
# much as this many topics, even if there are fewer.
_MAX_WORDS_TIMES_TOPICS, _FEWEST_TOPICS = 200_000_000, 100


def check_size(n_words: int, n_topics: Sequence[int]) -> None:
    if n_words * max(sum(n_topics), _FEWEST_TOPICS) > _MAX_WORDS_TIMES_TOPICS:
        raise ValueError(
            f"{n_words:,} words and {sum(n_topics):,} topics are past APHTM's limit: words x topics (counted "
            f"as at least {_FEWEST_TOPICS}) may be {_MAX_WORDS_TIMES_TOPICS:,}. Raise the vectorizer's "
            "min_df, or set its max_features."
        )


class Corpus:
    """A validated document-term matrix, which is read in blocks and never copied whole."""

    def __init__(self, X: Any, team: Team, seed: int) -> None:
        self.X, self.team, self.seed = X, team, seed
        self.n_words: int = X.shape[1]
        spaced = take_rows(X, np.arange(0, X.shape[0], X.shape[0] // _TYPICAL_ROWS + 1)).data
        log_sum, n_counts = team.total(np.array([np.log(spaced).sum(), len(spaced)]))
        self._highest_mean = _MOST_REPEATS * np.exp(log_sum / n_counts) if n_counts else np.inf
        counts, support = np.zeros(self.n_words), np.zeros(self.n_words, dtype=np.int64)
        filled = np.zeros(X.shape[0], dtype=bool)
        for rows, block in row_blocks(X):
            counts += np.bincount(block.indices, self._capped(block).data, minlength=self.n_words)
            filled[rows] = np.diff(block.indptr) > 0
            support += np.bincount(block.indices, minlength=self.n_words)
        # The local rows that hold a word; the other attributes count over all processes.
        self.rows = np.flatnonzero(filled)
        self.word_counts, self.word_support = team.total(counts), team.total(support)
        self.n_documents, self.n_nonzeros = sum(team.gather(len(self.rows))), int(self.word_support.sum())

    def check_supports(self, n_topics: int) -> None:
        """Refuse a corpus without words, and warn about one that cannot give `n_topics` good topics."""
        if not self.n_documents:
            raise ValueError("X is all zeros: no document holds a word. Check the vectorizer's settings.")
        n_rows, n_used = sum(self.team.gather(self.X.shape[0])), int(np.count_nonzero(self.word_support))
        if self.n_nonzeros < n_rows:
            warnings.warn(
                f"The documents have {self.n_nonzeros / n_rows:.2f} words on average, and topics are learned "
                "from words that occur together. Check the vectorizer: a language written without spaces "
                "needs its own tokenizer.",
                stacklevel=3,
            )
        if n_topics > min(self.n_documents, n_used):
            warnings.warn(
                f"n_topics asks for {n_topics} topics from {self.n_documents} documents and {n_used} words, "
                "so some topics will stay empty or repeat others. Ask for fewer.",
                stacklevel=3,
            )

    def take(self, rows: np.ndarray) -> sp.csr_array:
        """Return local rows as training sees them."""
        return self._capped(take_rows(self.X, rows))

    def _capped(self, block: sp.csr_array) -> sp.csr_array:
        """Scale down the rows whose mean count is far above the typical one."""
        lengths = np.diff(block.indptr)
        excess = block.sum(axis=1) / lengths.clip(1) / self._highest_mean
        return (
            with_values(block, block.data / np.repeat(excess.clip(1), lengths))
            if (excess > 1).any()
            else block
        )

    def random(self, *purpose: int) -> np.random.Generator:
        """Return this process's generator for a purpose; asking again restarts it."""
        return np.random.default_rng([self.seed, self.team.rank, *purpose])

    def digest(self) -> int:
        """Return a checksum of the local rows, in order."""
        checksum = 0
        for _, block in row_blocks(self.X):
            for part in (block.indptr.astype(np.int64), block.indices.astype(np.int64), block.data):
                checksum = zlib.crc32(part.tobytes(), checksum)
        return checksum

    @cached_property
    def sample_rows(self) -> np.ndarray:
        """All local rows that hold a word, or a random share of them if the corpus is large."""
        if self.n_nonzeros <= _SAMPLE_NONZEROS:
            return self.rows
        size = int(np.ceil(len(self.rows) * _SAMPLE_NONZEROS / self.n_nonzeros))
        return np.sort(self.random().choice(self.rows, size, replace=False))

    @cached_property
    def sample(self) -> sp.csr_array:
        """The counts of `sample_rows`."""
        return self.take(self.sample_rows)
