"""Trains word vectors by contrast: each half of a document must pick out its other half."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.sparse import Rows

# Training makes enough passes to read `_ENOUGH_DOCUMENTS`, within these bounds. With more passes, the vectors
# of a small corpus would memorise its documents.
_FEWEST_PASSES, _MOST_PASSES, _ENOUGH_DOCUMENTS = 3, 8, 1_200_000
# Each half must identify its partner among this many. Larger groups are slower and give no better vectors.
_GROUP = 128
# A step takes this share of the documents, but at most this many groups.
_STEP_SHARE, _MOST_GROUPS = 1 / 16, 16
# Documents are read, and processes average their vectors, once in this many steps.
_CHUNK_STEPS = 8
_TEMPERATURE, _LEARNING_RATE = 0.3, 0.1


class ContrastiveTraining:
    """Adagrad on the InfoNCE loss, with one step size for each word.

    `words`, `squares` and `n_done` are all of its state, so a checkpoint can restore them.
    """

    def __init__(self, words: Tensor, rows: np.ndarray, processes: ProcessGroup, seed: list[int]) -> None:
        self.words, self.squares, self.n_done = words.clone(), words.new_zeros(len(words), 1), 0
        self._rows, self._processes, self._seed = rows, processes, [*seed, processes.rank]
        n_documents = sum(processes.gather(len(rows)))
        n_groups = int(np.clip(round(_STEP_SHARE * n_documents / _GROUP), 1, _MOST_GROUPS))
        n_read = np.clip(_ENOUGH_DOCUMENTS, _FEWEST_PASSES * n_documents, _MOST_PASSES * n_documents)
        self.n_chunks = max(1, round(n_read / (n_groups * _GROUP * _CHUNK_STEPS)))
        self._group = min(_GROUP, len(rows))
        self._batch = self._group * max(1, round(n_groups * len(rows) / max(n_documents, 1)))

    def run(
        self, read: Callable[[np.ndarray], sp.csr_array], report: Callable[[], None] = lambda: None
    ) -> Tensor:
        """Train on this process's rows, whose weighted words `read` gives, and return the word vectors."""
        order = np.random.default_rng(self._seed).permutation(self._rows)
        size = self._batch * _CHUNK_STEPS
        while self.n_done < self.n_chunks:
            if self._group > 1:
                random = np.random.default_rng([*self._seed, self.n_done])
                rows = order.take(np.arange(size) + size * self.n_done, mode="wrap")
                # Shuffling gives each document new rivals in each pass. It is skipped if the chunk repeats
                # documents, because two copies could then fall in one group.
                self._train(halves(read(random.permutation(rows) if size <= len(order) else rows), random))
            self.words = self._processes.sum(self.words) / self._processes.size
            self.n_done += 1
            report()
        return self.words

    def _train(self, chunk: sp.csr_array) -> None:
        device, squares = self.words.device, self.squares.view(-1)
        for step in range(_CHUNK_STEPS):
            block = chunk[2 * self._batch * step : 2 * self._batch * (step + 1)]
            by_half = contrast_gradient(Rows(block, device).times(self.words), self._group)
            # Only the words of this step have a gradient.
            by_word = block.T.tocsr()
            in_use = np.flatnonzero(np.diff(by_word.indptr))
            used, gradient = (
                torch.as_tensor(in_use, device=device),
                Rows(by_word[in_use], device).times(by_half),
            )
            squares.index_add_(0, used, gradient.norm(dim=1).square_() / gradient.shape[1])
            # The rate falls to zero over the second half.
            left = 1 - (self.n_done + step / _CHUNK_STEPS) / self.n_chunks
            rates = _LEARNING_RATE * min(1, 2 * left) / squares[used].sqrt_().add_(1e-8)
            self.words.index_add_(0, used, gradient.mul_(-rates[:, None]))


def contrast_gradient(sums: Tensor, group: int) -> Tensor:
    """Return the gradient of the two-way InfoNCE loss for the halves' vectors, times the temperature."""
    lengths = sums.norm(dim=1, keepdim=True)
    scale = torch.where(lengths > 1e-6, 1 / lengths, 0)
    units = sums * scale
    first, second = units.view(-1, group, 2, units.shape[1]).unbind(dim=2)
    by_logits = (first @ second.mT).div_(_TEMPERATURE).exp_()
    by_logits *= 1 / by_logits.sum(dim=1, keepdim=True) + 1 / by_logits.sum(dim=2, keepdim=True)
    by_logits.diagonal(dim1=1, dim2=2).sub_(2)
    by_units = torch.stack([by_logits @ second, by_logits.mT @ first], dim=2).view_as(units)
    return by_units.addcmul_(units, (units * by_units).sum(dim=1, keepdim=True), value=-1).mul_(scale)


def halves(block: sp.csr_array, random: np.random.Generator) -> sp.csr_array:
    """Split the words of row i at random into rows 2i and 2i + 1.

    If the row has two or more words, neither half is empty.
    """
    starts, lengths = block.indptr[:-1], np.diff(block.indptr)
    side, some = random.integers(2, size=block.nnz), lengths > 1
    one = random.integers(lengths[some])
    side[starts[some] + one] = 0
    side[starts[some] + (one + random.integers(1, lengths[some])) % lengths[some]] = 1
    at = 2 * np.repeat(np.arange(len(lengths)), lengths) + side, block.indices
    return sp.csr_array((block.data, at), shape=(2 * len(lengths), block.shape[1]))
