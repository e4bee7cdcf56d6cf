"""One level's topics (Eq. 6, 11), and the likelihood of documents under them (Eq. 7, 23)."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from hitopic._compute.sparse import Rows


class Decoder:
    """p(word | topic) = frequency x affinity / normaliser, where affinity = exp(words @ topics.T).

    The product is never formed. Filling a fresh words x topics array is most of a step's time, so
    the other two factors are applied to whichever small array is at hand. `pins` has the shape (2, n):
    word columns, then the topics in which each gets `pin_logit` more. Given the `normaliser` of the whole
    vocabulary, `words` may be any part of it.
    """

    def __init__(
        self,
        words: Tensor,
        topics: Tensor,
        frequency: Tensor,
        pins: Tensor | None = None,
        pin_logit: float = 0.0,
        normaliser: Tensor | None = None,
    ) -> None:
        self.words, self.topics, self.frequency = words, topics, frequency
        with torch.no_grad():
            logits = words @ topics.T
            if pins is not None and pins.shape[1]:
                logits.index_put_((pins[0], pins[1]), logits.new_full((), pin_logit), accumulate=True)
            self.affinity = logits.exp_()
            self.normaliser = frequency @ self.affinity if normaliser is None else normaliser

    def lift(self) -> Tensor:
        """Return p(word | topic) / p(word), as words x topics."""
        return self.affinity / self.normaliser

    def probabilities(self) -> Tensor:
        """Eq. 6: p(word | topic), as topics x words."""
        return self.lift().mul_(self.frequency[:, None]).T.contiguous()

    def predict(self, documents: Rows, weights: Tensor) -> Tensor:
        """Eq. 7: p(word | document) / p(word) at the nonzeros of `documents`."""
        return documents.sampled(weights / self.normaliser, self.affinity).clamp_min_(1e-30)

    def gather(self, documents: Rows, values: Tensor) -> Tensor:
        """Return the sum of `values` x lift over each document's words, as documents x topics."""
        return documents.times(self.affinity, values) / self.normaliser

    def log_likelihood_gain(self, counts: Rows, weights: Tensor) -> Tensor:
        """One level's likelihood in Eq. 23, less that of plain word frequencies."""
        return _Gain.apply(self, counts, weights, self.words, self.topics)


class _Gain(torch.autograd.Function):
    """Autograd would fill five words x topics arrays for this gradient; by hand it takes one."""

    @staticmethod
    def forward(ctx: Any, decoder: Decoder, counts: Rows, weights: Tensor, *vectors: Tensor) -> Tensor:
        predicted = decoder.predict(counts, weights)
        ctx.decoder, ctx.counts = decoder, counts
        ctx.save_for_backward(weights, predicted, *vectors)
        return counts.values @ predicted.log()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        decoder, counts, (weights, predicted, words, topics) = ctx.decoder, ctx.counts, ctx.saved_tensors
        surprise = gradient * counts.values / predicted
        by_weights = decoder.gather(counts, surprise)
        # The gradient by the logits: the counts that a topic explains, less those that it expects.
        explained = (weights * by_weights).sum(dim=0)
        by_logits = counts.transposed_times(weights / decoder.normaliser, surprise)
        by_logits.addcmul_(decoder.frequency[:, None], explained / decoder.normaliser, value=-1)
        by_logits *= decoder.affinity
        return None, None, by_weights, by_logits @ topics, by_logits.T @ words
