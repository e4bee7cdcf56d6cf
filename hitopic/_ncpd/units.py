"""Brings new slices into the units of the training tensor, which may have come weighted."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.fibres import Fibres
from hitopic._compute.weighting import inverse_document_frequency, tfidf
from hitopic.tensor import LabeledTensor

# TF-IDF gives every fibre a length of 1, to this precision in float32.
_UNIT_TOLERANCE = 1e-5
# A model's approximation of such fibres is far shorter than this.
_LONGEST_WEIGHTED = 2.0
# The value of 1 + log(count) for a count of about 20,000.
_LARGEST_SUBLINEAR = 11.0
# Entries are TF-IDF if this share of them are multiples of a weight that is within this share of their word's
# IDF. Only the words of this many fibres can show that.
_MOST_ENTRIES, _IDF_TOLERANCE, _FEWEST_FIBRES = 0.7, 0.2, 5


@dataclass(frozen=True)
class Units:
    """What the tensor that `fit` was given held: counts, or TF-IDF by this `idf`."""

    idf: np.ndarray | None

    @classmethod
    def of(cls, X: Any, data: Fibres) -> Units | None:
        """Return the units of `X`, whose entries are `data`, or None if they cannot be told."""
        labeled = isinstance(X, LabeledTensor)
        if labeled and X._idf is not None:
            return cls(X._idf)
        if data.is_whole:
            return cls(None)
        # The entries of a weighted tensor may have been given new labels.
        is_raw = labeled and not np.allclose(_lengths(data), 1, rtol=0, atol=_UNIT_TOLERANCE)
        return cls(None) if is_raw else None

    def equals(self, other: Units | None) -> bool:
        if other is None or self.idf is None or other.idf is None:
            return other is not None and self.idf is other.idf
        return np.array_equal(self.idf, other.idf)


def evident_weighting(data: Fibres) -> str | None:
    """Say how the entries were weighted, if they show it. Other fractions may be counts, as in a survey."""
    if _is_whole(data.entries).all():
        return None
    if np.allclose(_lengths(data), 1, rtol=0, atol=_UNIT_TOLERANCE):
        return "TF-IDF or other rows that were scaled to length 1"
    if np.allclose(data.values.sum(axis=1), 1, rtol=0, atol=_UNIT_TOLERANCE):
        return "TF-IDF or other rows that were scaled to sum to 1"
    matrix = sp.csc_array(data.values)
    entries, frequency = matrix.data, np.diff(matrix.indptr)
    if _is_sublinear(entries).all():
        return "the logarithms that TF-IDF takes with sublinear_tf=True"
    idf = np.repeat(inverse_document_frequency(data, ProcessGroup()), frequency)
    if _is_whole(entries / idf).all() or _is_sublinear(entries / idf).all():
        return "TF-IDF"
    # An IDF from more documents, or by another formula, is near this one. It is most words' smallest entry.
    used = frequency[frequency > 0]
    smallest = np.repeat(np.minimum.reduceat(entries, matrix.indptr[:-1][frequency > 0]), used)
    fits = (np.abs(smallest - idf) < _IDF_TOLERANCE * idf) & ~_is_whole(entries / entries.min())
    fits &= _is_whole(entries / smallest) | _is_sublinear(entries / smallest)
    is_telling = np.repeat(used >= _FEWEST_FIBRES, used)
    return "TF-IDF" if fits[is_telling].sum() > _MOST_ENTRIES * is_telling.sum() else None


def _is_whole(numbers: np.ndarray) -> np.ndarray:
    """Which are whole numbers, apart from rounding errors of at most a hundredth."""
    return np.abs(numbers - np.round(numbers)) <= np.minimum(_UNIT_TOLERANCE * numbers, 0.01)


def _is_sublinear(numbers: np.ndarray) -> np.ndarray:
    """Which are 1 + log(count). Any large number is close to one of those, so it does not count."""
    return (numbers < _LARGEST_SUBLINEAR) & _is_whole(np.exp(np.minimum(numbers, _LARGEST_SUBLINEAR) - 1))


def training_units(X: Any, data: Fibres, processes: ProcessGroup) -> Units | None:
    """Return the units of the training data, if all processes that have any data share them."""
    shares = processes.gather((Units.of(X, data), bool(data.entries.any())))
    first, *others = [units for units, has_data in shares if has_data] or [None]
    return first if first is not None and all(map(first.equals, others)) else None


def weighted_as_in_training(X: Any, data: Fibres, trained: Units | None, idf: np.ndarray | None) -> Fibres:
    """Return the entries of `X` in the `trained` units, and then under the model's own `idf`."""
    given = None if trained is None else Units.of(X, data)
    if trained is not None and given is None and trained.idf is not None:
        _check_is_weighted(data)
    elif trained is not None and given is not None and not trained.equals(given):
        if trained.idf is None and idf is None:
            raise ValueError(
                "X is weighted by TF-IDF, but the model was fitted on plain counts. "
                "Build X by LabeledTensor.from_documents(..., like=model), with no weighting."
            )
        # TF-IDF ends by scaling each fibre, so dividing by one IDF and multiplying by another is exact.
        wanted, present = (np.ones(data.shape[-1]) if u.idf is None else u.idf for u in (trained, given))
        data = tfidf(data, wanted / present)
    return data if idf is None else tfidf(data, idf)


def _check_is_weighted(data: Fibres) -> None:
    if (length := np.median(_lengths(data))) > _LONGEST_WEIGHTED:
        raise ValueError(
            "The model was fitted on a TF-IDF tensor, but X holds neither whole counts nor TF-IDF: its "
            f"fibres have a length near {length:.3g}, not 1. If they are counts, pass them as a "
            "LabeledTensor, and the model weights them."
        )


def _lengths(data: Fibres) -> np.ndarray:
    """Return the Euclidean length of each stored fibre. Some entry must be above zero."""
    peak = data.entries.max()
    return peak * np.sqrt(data.with_entries((data.entries / peak) ** 2).values.sum(axis=1))


def widened_idf(idf: np.ndarray, n_words: int) -> np.ndarray:
    """A word that an edit added is taken to be as rare as the rarest fitted word."""
    return np.pad(idf, (0, n_words - len(idf)), mode="maximum")
