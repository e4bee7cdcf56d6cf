"""Training batches as a function of the step number, so that a resumed fit sees the same ones."""

from __future__ import annotations

import math

import numpy as np
import scipy.sparse as sp
import torch

from hitopic._aphtm.objective import Batch
from hitopic._clusters.reading.corpus import Corpus, Stream
from hitopic._compute.sparse import Rows, proportions, select

# An automatic batch has this many documents, or fewer if they are long.
_MOST_DOCUMENTS, _FEWEST_DOCUMENTS, _NONZEROS = 512, 64, 65_536
# At most this fraction of the rows is held out. With fewer documents than the second value, early stopping
# uses the training rows.
_HELD_OUT_SHARE, _FEWEST_TO_HOLD_OUT = 0.1, 500
# The shuffles and splits repeat after this many passes, so that all batches can be cached on a GPU.
_DISTINCT_PASSES = 16


class Batches:
    """This process's share of every batch. A batch that will be used again is cached on the GPU."""

    def __init__(
        self, corpus: Corpus, batch_size: int | None, device: torch.device, *, hold_out: bool
    ) -> None:
        self._corpus, self._device, self._on_gpu = corpus, device, device.type == "cuda"
        # How many steps will be taken at most, if more than one pass.
        self.n_steps = 0
        affordable = _NONZEROS * corpus.n_documents // corpus.n_nonzeros
        automatic = int(np.clip(affordable, _FEWEST_DOCUMENTS, _MOST_DOCUMENTS))
        rows = corpus.random(Stream.HOLD_OUT).permutation(corpus.rows)
        self._rows, watched, n_watched = rows, rows, corpus.n_documents
        if corpus.n_documents >= _FEWEST_TO_HOLD_OUT:
            share = min(_HELD_OUT_SHARE, automatic / corpus.n_documents)
            watched = rows[: round(share * len(rows))]
            n_watched = max(1, sum(corpus.processes.gather(len(watched))))
            self._rows = rows[len(watched) :] if hold_out else rows
        n_training = sum(corpus.processes.gather(len(self._rows)))
        self.size = batch_size or automatic
        self.per_pass = math.ceil(n_training / self.size)
        self._documents = n_training / self.per_pass
        self.watched = self._split(watched, n_watched, corpus.random(Stream.HOLD_OUT, 1))
        self._shuffled_pass = -1
        self._shuffled: list[np.ndarray] = []
        self._resident: dict[tuple[int, int], Batch] = {}

    def __getitem__(self, step: int) -> Batch:
        period = _DISTINCT_PASSES * self.per_pass
        key = number, place = divmod(step % period, self.per_pass)
        if key in self._resident:
            return self._resident[key]
        if self._shuffled_pass != number:
            order = self._corpus.random(Stream.SHUFFLE, number).permutation(self._rows)
            self._shuffled_pass, self._shuffled = number, np.array_split(order, self.per_pass)
        batch = self._split(self._shuffled[place], self._documents, self._corpus.random(Stream.SPLIT, *key))
        if self._on_gpu and step + period < self.n_steps and self._has_room():
            self._resident[key] = batch
        return batch

    def _has_room(self) -> bool:
        """Whether half of the GPU is free, whichever process holds the rest."""
        free, total = torch.cuda.mem_get_info(self._device)
        return free > total / 2

    def _split(self, rows: np.ndarray, n_documents: float, random: np.random.Generator) -> Batch:
        rows = np.sort(rows)
        seen, hidden = _halves(self._corpus.take(rows), random)
        token_share = 2 * self._corpus.n_documents / (self._corpus.word_counts.sum() * n_documents)
        return Batch(
            rows,
            Rows(proportions(seen), self._device),
            Rows(hidden * token_share, self._device, transposable=True),
            2 * self._corpus.n_documents / (self._corpus.n_nonzeros * n_documents),
            1 / n_documents,
        )


def _halves(block: sp.csr_array, random: np.random.Generator) -> tuple[sp.csr_array, sp.csr_array]:
    """Give each distinct word of a document at random either to the encoder or to the likelihood.

    A model that predicts the words that it reads would learn to copy them, instead of learning related words.
    """
    heads = random.random(block.nnz) < 0.5
    return select(block, heads), select(block, ~heads)
