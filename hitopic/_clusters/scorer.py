"""The one scorer. The fit, every edit and both models ask it how well a document matches a cluster."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn.functional import normalize

from hitopic._clusters.leaves import Leaves
from hitopic._clusters.reading.embeddings import unit_embeddings
from hitopic._clusters.samples import Samples
from hitopic._compute.arrays import divide
from hitopic._compute.runtime import on_device
from hitopic._compute.sparse import Rows, dense_rows, row_blocks

# The weight of a document's own leaf is at least this multiple of any other.
_LEAD = 1.001
# A block of this many rows is first filed in single precision. Its rounding error is below `_NEAR_TIE`, so
# only rows with a closer runner-up need double precision.
_MANY_ROWS, _NEAR_TIE = 1000, 1e-3


class _Products(NamedTuple):
    """The products of some rows' weighted words with each part of the scorer's table."""

    matches: Tensor
    vectors: Tensor
    by_class: Tensor
    ancestors: Tensor


class _Constants(NamedTuple):
    """What the scorer needs of `Leaves`, apart from their words. It is small, so `Leaves` keep it."""

    floors: Tensor
    bonuses: Tensor
    # Unit columns, as dimensions x clusters.
    vectors: Tensor
    embeddings: Tensor
    # Fitted clusters x ancestors: each one's share of it. And levels x fitted clusters: their ancestors.
    shares: Tensor
    paths: Tensor

    @classmethod
    def of(cls, leaves: Leaves, device: torch.device, dtype: torch.dtype) -> _Constants:
        clusters, scoring, n = leaves.clusters, leaves.scoring, leaves.n_fitted
        paths, above, first = np.zeros((0, n), dtype=int), np.arange(n), 0
        for parents in reversed(leaves.parents):
            above = parents[above]
            paths, first = np.vstack([paths, first + above]), first + parents.max() + 1
        masses = np.zeros((n, first))
        masses[np.arange(n), paths] = clusters.mass[:n]
        floors = scoring.no_match * clusters.priors.astype(float) ** (1 / scoring.word_power)
        parts = (
            floors,
            clusters.bonuses,
            clusters.vectors.T,
            clusters.embeddings.T,
            divide(masses, masses.sum(axis=0)),
            paths,
        )
        own = cls(*(on_device(part, device, dtype) for part in parts))
        return own._replace(
            vectors=normalize(own.vectors, dim=0), embeddings=normalize(own.embeddings, dim=0)
        )


class Scorer:
    """`Leaves` on a device. If `columns` is given, it holds only those words, and so do the rows it reads."""

    def __init__(
        self, leaves: Leaves, device: torch.device, dtype: torch.dtype, columns: np.ndarray | None = None
    ) -> None:
        if (device, dtype) not in leaves.cache:
            leaves.cache[device, dtype] = _Constants.of(leaves, device, dtype)
        self._leaves, self._scoring, self._own = leaves, leaves.scoring, leaves.cache[device, dtype]
        at: Any = slice(None) if columns is None else columns
        space, put = leaves.space, partial(on_device, device=device, dtype=dtype)
        self._weights = put(space.word_weights[at])
        self._is_fitted = put(~space.is_added[at]) if space.is_added[at].any() else None
        words = leaves.clusters.words
        words = put(words.toarray() if columns is None else dense_rows(words, columns))
        classes = words[:, :0] if leaves.codes is None else put(leaves.codes.by_word[at])
        # An ancestor is the sum of its leaves.
        ancestors = (words[:, : leaves.n_fitted].square() @ self._own.shares).sqrt_()
        parts = [words, put(space.word_vectors[at]), classes, ancestors]
        self._table, self._widths = torch.cat(parts, dim=1), [part.shape[1] for part in parts]

    def logits(self, documents: Rows, embeddings: Tensor | None, classes: np.ndarray | None = None) -> Tensor:
        """Return rows x fitted clusters. A row belongs to its largest logit. `classes` is as in `Samples`."""
        leaves, scoring, products = self._leaves, self._scoring, self._products(documents)
        scores, above = (
            self._word_scores(products)[:, : leaves.n_fitted],
            (products.ancestors + scoring.no_match).log_(),
        )
        for ancestors in self._own.paths:
            scores.add_(above.index_select(1, ancestors), alpha=scoring.path_weight)
        if embeddings is None:
            logits = scores.mul_(scoring.word_power)
        else:
            embeddings = leaves.space.reduce(embeddings)
            scores += self._embedding_scores(embeddings)[:, : leaves.n_fitted]
            logits = scores.mul_(scoring.word_power_beside_embedding)
        # Copies go to their own leaf. Then the code limits the leaves, unless that would leave none.
        if leaves.copies:
            logits.masked_fill_(~leaves.copies.allowed(products.matches[:, : leaves.n_fitted]), -torch.inf)
        if leaves.codes:
            has_code = leaves.codes.allowed(products.by_class, products.vectors, embeddings, classes)
            has_any = (has_code & logits.isfinite()).any(dim=1, keepdim=True)
            logits.masked_fill_(~has_code & has_any, -torch.inf)
        return logits

    def scores(self, documents: Rows, embeddings: Tensor | None) -> Tensor:
        """Return rows x all clusters, for the edits' rules. Ancestors do not count: an edit's has none."""
        leaves, products, n_fitted = self._leaves, self._products(documents), self._leaves.n_fitted
        scores = self._word_scores(products)
        if leaves.copies:
            is_other = products.matches[:, leaves.copies.first : n_fitted] < leaves.copies.least_match
            scores[:, leaves.copies.first : n_fitted].masked_fill_(is_other, np.log(self._scoring.no_match))
        if embeddings is not None:
            both = scores + self._embedding_scores(leaves.space.reduce(embeddings))
            # A cluster that was made without embeddings keeps the lead that its words give it.
            rise = both[:, :n_fitted].amax(dim=1, keepdim=True) - scores[:, :n_fitted].amax(
                dim=1, keepdim=True
            )
            scores = torch.where(self._own.embeddings.any(dim=0), both, scores + rise)
        return scores + self._own.bonuses

    def _products(self, documents: Rows) -> _Products:
        """Weigh the rows as `weigh` does, and multiply them by the table."""
        values = documents.values.sqrt() * self._weights.index_select(0, documents.columns)
        squares = documents.row_sums(values.square())
        if self._is_fitted is not None:
            fitted = documents.row_sums(values.square() * self._is_fitted.index_select(0, documents.columns))
            squares = torch.where(fitted > 0, fitted, squares)
        products = documents.times(self._table, values).div_(squares.sqrt_().clamp_min_(1e-30)[:, None])
        matches, vectors, by_class, ancestors = products.split(self._widths, dim=1)
        return _Products(matches, normalize(vectors, dim=1), by_class, ancestors)

    def _word_scores(self, products: _Products) -> Tensor:
        # With the floors, a document without words falls to each cluster by that cluster's prior.
        scores = (products.matches + self._own.floors).log_()
        return scores.addmm_(products.vectors, self._own.vectors, alpha=self._scoring.vector_weight)

    def _embedding_scores(self, reduced: Tensor) -> Tensor:
        scoring = self._scoring
        return (reduced @ self._own.embeddings).mul_(
            scoring.embedding_scale / scoring.word_power_beside_embedding
        )


class Filer:
    """Hands blocks of `samples` to the scorer. For a few rows, only their words go to the device."""

    def __init__(
        self, leaves: Leaves, samples: Samples, device: torch.device, dtype: torch.dtype | None = None
    ) -> None:
        self._leaves, self._samples, self.device = leaves, samples, device
        self.dtype = dtype or (torch.float32 if samples.words.dtype == np.float32 else torch.float64)
        self._scorers: dict[torch.dtype, Scorer] = {}

    @cached_property
    def _only_block(self) -> tuple[slice, sp.csr_array] | None:
        first = next(row_blocks(self._samples.words), None)
        return first if first and first[0].stop == self._samples.words.shape[0] else None

    @cached_property
    def columns(self) -> np.ndarray | None:
        """The sorted columns that the samples use, or None if they are more than one block."""
        if self._only_block is None:
            return None
        block = self._only_block[1]
        return np.unique(block.indices) if block.nnz else np.zeros(1, dtype=int)

    def blocks(self) -> Iterable[tuple[slice, sp.csr_array]]:
        """Return the samples' `row_blocks`. A few rows are read only once."""
        return [self._only_block] if self._only_block else row_blocks(self._samples.words)

    def scorer(self, dtype: torch.dtype) -> Scorer:
        if dtype not in self._scorers:
            self._scorers[dtype] = Scorer(self._leaves, self.device, dtype, self.columns)
        return self._scorers[dtype]

    def read(self, rows: Any, block: sp.csr_array, dtype: torch.dtype) -> tuple[Rows, Tensor | None]:
        """Return a block, which has the words of these `rows`, and their embeddings, on the device."""
        documents, embeddings = (
            Rows.proportions(block, self.columns, self.device, dtype),
            self._samples.embeddings,
        )
        return documents, None if embeddings is None else unit_embeddings(
            embeddings[rows], self.device, dtype
        )

    def classes(self, rows: Any) -> np.ndarray | None:
        return None if self._samples.classes is None else self._samples.classes[rows]

    def scores(self, rows: slice, block: sp.csr_array) -> np.ndarray:
        """Return `Scorer.scores`, in double precision, so that no rule depends on the input's type."""
        return self.scorer(torch.float64).scores(*self.read(rows, block, torch.float64)).cpu().numpy()

    def leaves(self, rows: slice, block: sp.csr_array, is_dead: np.ndarray | None = None) -> np.ndarray:
        """Return each row's fitted cluster. No row goes to one that `is_dead`."""
        if block.shape[0] < _MANY_ROWS or self.dtype == torch.float32:
            return self._logits(rows, block, self.dtype, is_dead).argmax(axis=1)
        return self._settle(rows, block, self._logits(rows, block, torch.float32, is_dead), is_dead)

    def best(self, rows: slice, block: sp.csr_array, logits: Tensor) -> Tensor:
        """Return the column of each row's largest logit. Near ties are settled in the samples' precision."""
        if self.dtype == torch.float64 or self._samples.words.dtype == np.float32:
            return logits.argmax(dim=1)
        return torch.as_tensor(
            self._settle(rows, block, logits.cpu().numpy().copy(), None), device=self.device
        )

    def _settle(
        self, rows: slice, block: sp.csr_array, rough: np.ndarray, is_dead: np.ndarray | None
    ) -> np.ndarray:
        leaves, best = rough.argmax(axis=1), rough.max(axis=1)
        np.put_along_axis(rough, leaves[:, None], -np.inf, axis=1)
        if len(ties := np.flatnonzero(rough.max(axis=1) > best - _NEAR_TIE)):
            leaves[ties] = self._logits(rows.start + ties, block[ties], torch.float64, is_dead).argmax(axis=1)
        return leaves

    def _logits(
        self, rows: Any, block: sp.csr_array, dtype: torch.dtype, is_dead: np.ndarray | None
    ) -> np.ndarray:
        values = self.scorer(dtype).logits(*self.read(rows, block, dtype), self.classes(rows)).cpu().numpy()
        return values if is_dead is None else np.where(is_dead, -np.inf, values)


def with_largest(weights: Tensor, leaves: Tensor) -> Tensor:
    """Return rows that sum to 1, in which the weight of each row's leaf is raised until it is the largest."""
    rival = weights.scatter(1, leaves[:, None], 0).amax(dim=1, keepdim=True)
    own = weights.gather(1, leaves[:, None]).maximum(_LEAD * rival)
    raised = weights.scatter(1, leaves[:, None], torch.where(own > 0, own, 1))
    return raised / raised.sum(dim=1, keepdim=True)
