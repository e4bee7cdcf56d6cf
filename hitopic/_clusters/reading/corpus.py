"""The training rows of one process, and the totals over all processes."""

from __future__ import annotations

import math
import zlib
from collections.abc import Iterator, Sequence
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch

from hitopic._clusters.hashes import all_keys
from hitopic._clusters.reading.embeddings import unit_embeddings
from hitopic._clusters.reading.screening import number_copies, surplus_copies
from hitopic._clusters.samples import Block
from hitopic._clusters.words.company import Wording
from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.sparse import MappedRows, narrow, row_blocks, take_rows, with_values
from hitopic._compute.weighting import word_rarity
from hitopic._validation import warn

# The first word vectors and the cohesion of keywords come from a random sample of rows with about this many
# nonzeros, so that their time and memory stop growing with the corpus.
_SAMPLE_NONZEROS = 3_000_000
# A row's mean count is limited to this multiple of the typical count, which is measured on this many rows.
# Whole books stay below it; one word pasted a million times would otherwise take over a topic.
_MOST_REPEATS, _TYPICAL_ROWS = 30, 256
# A row's total is limited to this multiple of the typical one, so that a few books do not outweigh the rest.
_MOST_LENGTHS = 20
# Training takes about 30 bytes for each word and topic, so this is some 6 GB. Word vectors take as
# much as this many topics, even if there are fewer.
_MAX_WORDS_TIMES_TOPICS, _FEWEST_TOPICS = 200_000_000, 100
_BLOCK_ROWS, _BLOCK_NONZEROS = 2048, 2**18


def check_size(n_words: int, n_topics: Sequence[int]) -> None:
    if n_words * max(sum(n_topics), _FEWEST_TOPICS) > _MAX_WORDS_TIMES_TOPICS:
        raise ValueError(
            f"{n_words:,} words and {sum(n_topics):,} topics are past APHTM's limit: words x topics (counted "
            f"as at least {_FEWEST_TOPICS}) may be {_MAX_WORDS_TIMES_TOPICS:,}. Raise the vectorizer's "
            "min_df, or set its max_features."
        )


class Stream(IntEnum):
    """The purposes for which a fit draws random numbers."""

    SHUFFLE = 2
    SPLIT = 3
    HOLD_OUT = 4
    CLUSTER = 7
    CONTRAST = 11
    LABELLED = 12


class Corpus:
    """A validated document-term matrix, which is read in blocks and never copied whole.

    `rows` holds the local rows that the fit learns from; the other attributes count those over all
    processes. The rows leave out most copies of a repeated text, and huge rows shrink.
    """

    most_lengths: float = _MOST_LENGTHS

    def __init__(
        self,
        X: Any,
        processes: ProcessGroup,
        seed: int,
        embeddings: np.ndarray | None = None,
        wording: Wording | None = None,
    ) -> None:
        if isinstance(X, MappedRows) and sp.issparse(X.matrix) and 0 < X.matrix.nnz <= _SAMPLE_NONZEROS:
            # A small corpus is stripped of its boilerplate once, and not in every pass.
            X = take_rows(X, slice(None)).astype(
                np.float32 if X.dtype == np.float32 else np.float64, copy=False
            )
        self.X, self.processes, self.seed, self.embeddings = X, processes, seed, embeddings
        # What is known of the rows if they are passages.
        self.wording = wording
        self.n_words: int = X.shape[1]
        # The columns of X that are read, if not all.
        self.columns: np.ndarray | None = None
        spaced = take_rows(X, np.arange(0, X.shape[0], X.shape[0] // _TYPICAL_ROWS + 1))
        self._highest_mean = _MOST_REPEATS * self._typical(spaced.data)
        self._highest_total = self.most_lengths * self._typical(spaced.sum(axis=1))
        self._count(np.ones(X.shape[0], dtype=bool))
        self.sample_rows = self._sample_rows()
        self.n_filled, self._is_used = self.n_documents, self.word_support > 0
        # The repeated text that each local row is a copy of, or -1; see `number_copies`.
        self.copy_of = np.full(X.shape[0], -1)
        self._leave_out_repeats()

    def _typical(self, values: np.ndarray) -> float:
        """Return the geometric mean of the positive values of all processes."""
        logs = np.log(values[values > 0])
        log_sum, n_values = self.processes.total(np.array([logs.sum(), len(logs)]))
        return np.exp(log_sum / n_values) if n_values else np.inf

    def _count(self, wanted: np.ndarray) -> None:
        """Set the totals from the rows where `wanted` is true, and which hold a word."""
        counts, support = np.zeros(self.n_words), np.zeros(self.n_words, dtype=np.int64)
        for rows, block in row_blocks(self.X):
            wanted[rows] &= np.diff(block.indptr) > 0
            block = self._capped(block if wanted[rows].all() else block[wanted[rows]])
            counts += np.bincount(block.indices, block.data, minlength=self.n_words)
            support += np.bincount(block.indices, minlength=self.n_words)
        self.rows = np.flatnonzero(wanted)
        self.word_counts, self.word_support = self.processes.total(counts), self.processes.total(support)
        self.n_documents = sum(self.processes.gather(len(self.rows)))
        self.n_nonzeros = int(self.word_support.sum())

    def _leave_out_repeats(self) -> None:
        # The same rows are compared whatever the seed, since a resumed fit learns its seed only later.
        rarity, random = word_rarity(self.word_support, self.n_documents), np.random.default_rng(0)
        self.copy_of = number_copies(self.X, self.sample, rarity, self.processes, random)
        surplus = surplus_copies(self.copy_of, random)
        if any(self.processes.gather(len(surplus))):
            wanted = np.ones(self.X.shape[0], dtype=bool)
            wanted[surplus] = False
            self._count(wanted)
            self.sample_rows = self._sample_rows()
            del self.sample

    def n_copies(self) -> np.ndarray:
        """Return the number of copies of each repeated text, over all processes."""
        n_texts = max(self.processes.gather(self.copy_of.max(initial=-1))) + 1
        return self.processes.total(np.bincount(self.copy_of[self.copy_of >= 0], minlength=n_texts))

    def _sample_rows(self) -> np.ndarray:
        """Return all of `rows`, or a share of them if the corpus is large: random, but always the same."""
        if self.n_nonzeros <= _SAMPLE_NONZEROS:
            return self.rows
        size = int(np.ceil(len(self.rows) * _SAMPLE_NONZEROS / self.n_nonzeros))
        return np.sort(np.random.default_rng(self.processes.rank).choice(self.rows, size, replace=False))

    def drop_empty_columns(self) -> np.ndarray:
        """From now on, read only the columns in which X holds a word, and return them."""
        columns = np.flatnonzero(self._is_used)
        if len(columns) < self.n_words:
            self.sample = narrow(self.sample, columns)
            self.word_counts, self.word_support = self.word_counts[columns], self.word_support[columns]
            self.columns, self.n_words = columns, len(columns)
        return columns

    def check_supports(self, n_topics: int) -> None:
        """Refuse a corpus without words, and warn about one that cannot give `n_topics` good topics."""
        if not self.n_documents:
            raise ValueError("X is all zeros: no document holds a word. Check the vectorizer's settings.")
        n_rows, n_used = sum(self.processes.gather(self.X.shape[0])), int(np.count_nonzero(self.word_support))
        n_rows -= self.n_filled - self.n_documents  # The words of the surplus copies were not counted.
        if self.n_nonzeros < n_rows:
            warn(
                f"The documents have {self.n_nonzeros / n_rows:.2f} words on average, and topics are learned "
                "from words that occur together. Check that the texts are not mostly empty, and that the "
                "vectorizer's min_df, max_features or stop_words do not remove most of their words. For a "
                "language without spaces, use hitopic.TextVectorizer and not scikit-learn's vectorizers."
            )
        if n_topics > min(self.n_documents, n_used):
            warn(
                f"n_topics asks for {n_topics} topics from {self.n_documents} documents and {n_used} words, "
                "so some topics will stay empty or repeat others. Ask for fewer."
            )

    def take(self, rows: np.ndarray) -> sp.csr_array:
        """Return local rows as training sees them. Those of the sample have been read already."""
        first, after = self.sample_rows.searchsorted(rows), self.sample_rows.searchsorted(rows, "right")
        return self.sample[first] if (first < after).all() else self._read(rows)

    def _read(self, rows: np.ndarray) -> sp.csr_array:
        block = self._capped(take_rows(self.X, rows))
        return block if self.columns is None else narrow(block, self.columns)

    def _capped(self, block: sp.csr_array) -> sp.csr_array:
        """Scale down the rows whose mean count, or whose total, is far above the typical one."""
        lengths = np.diff(block.indptr)
        totals = block.sum(axis=1)
        excess = np.maximum(totals / lengths.clip(1) / self._highest_mean, totals / self._highest_total)
        if not (excess > 1).any():
            return block
        return with_values(block, block.data / np.repeat(excess.clip(1), lengths))

    def random(self, *purpose: int) -> np.random.Generator:
        """Return this process's generator for a purpose; asking again restarts it."""
        return np.random.default_rng([self.seed, self.processes.rank, *purpose])

    def digest(self) -> int:
        """Return a checksum of the local rows, in order."""
        return zlib.crc32(all_keys(self.X).tobytes())

    def draw(self, rows: np.ndarray, n_documents: int) -> np.ndarray:
        """Return a sorted sample of some local rows, with about `n_documents` over all processes."""
        size = math.ceil(len(rows) * n_documents / max(sum(self.processes.gather(len(rows))), 1))
        return np.sort(self.random(Stream.CLUSTER).permutation(rows)[:size])

    def blocks(self, rows: np.ndarray, device: torch.device) -> Iterator[Block]:
        """Yield some local rows, with their embeddings, a few at a time."""
        size = int(np.clip(_BLOCK_NONZEROS * self.n_documents // self.n_nonzeros, 1, _BLOCK_ROWS))
        for at in (rows[start : start + size] for start in range(0, len(rows), size)):
            yield Block(
                self.take(at),
                None if self.embeddings is None else unit_embeddings(self.embeddings[at], device),
            )

    @cached_property
    def sample(self) -> sp.csr_array:
        """The counts of `sample_rows`."""
        return self._read(self.sample_rows)
