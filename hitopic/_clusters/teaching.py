"""The classifier of the codes outside a fit: its scores, and what it learns from corrections."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import normalize

from hitopic._clusters.finding.codes import FEW_LABELS
from hitopic._clusters.leaves import Leaves
from hitopic._clusters.reading.embeddings import unit_embeddings
from hitopic._compute.linear import Bags, fit_bags, squared_hinge
from hitopic._compute.runtime import CPU, torch_defaults
from hitopic._compute.weighting import weigh

# The cost of a mistake, and the length of a document's vector. The model keeps no coded rows to hold the old
# weights in place. Those settled the weights of the vector far more than those of the words, so here the
# vector is shorter than in the fit, and the constant stays.
_USUAL = 0.4, 0.35
# The same for whole documents, if the fit had so few coded rows that it added examples of its own.
_IF_FEW = 1.2, 0.5


def code_scores(leaves: Leaves, counts: sp.csr_array, embeddings: np.ndarray | None) -> np.ndarray:
    """Return rows x classes, as `Codes` scores them."""
    return _scores(leaves, _features(leaves, counts, embeddings), _columns(leaves, embeddings is not None))


def taught(
    leaves: Leaves,
    counts: sp.csr_array,
    embeddings: np.ndarray | None,
    targets: np.ndarray,
    weights: np.ndarray,
    texts: np.ndarray | None = None,
) -> Leaves:
    """Return leaves whose codes have learned from these rows, with as little change as that takes.

    `targets` and their `weights` are rows x classes. If the rows are passages of `texts`, which are numbered
    without a gap, those two have a row for each text.
    """
    assert leaves.codes and leaves.codes.coding  # noqa: PT018
    coding = leaves.codes.coding
    cost, length = _IF_FEW if not coding.texts and coding.n_given.mean() < FEW_LABELS else _USUAL
    by_word, by_vector = leaves.codes.by_word.copy(), leaves.codes.by_vector.copy()
    for has_embeddings in {False, leaves.space.embedding_axes is not None}:
        given, columns = embeddings if has_embeddings else None, _columns(leaves, has_embeddings)
        rows = _features(leaves, counts, given)
        bags = Bags(rows.words, length * rows.vectors, rows.bags if texts is None else texts)
        scores = _scores(leaves, rows, columns)
        # The soft maximum of a text's passages starts at their maximum, which is what decides its codes.
        scores -= (bags.pool(np.logaddexp, scores) - bags.pool(np.maximum, scores))[bags.bags]
        change = fit_bags(bags, targets, cost * weights, squared_hinge, scores)
        by_word[:, columns] += change[: len(by_word)]
        by_vector[: rows.vectors.shape[1], columns] += length * change[len(by_word) :]
    return replace(leaves, codes=replace(leaves.codes, by_word=by_word, by_vector=by_vector))


def _scores(leaves: Leaves, rows: Bags, columns: slice) -> np.ndarray:
    assert leaves.codes is not None
    by_word, by_vector = leaves.codes.by_word[:, columns], leaves.codes.by_vector[:, columns]
    return rows.words @ by_word + rows.vectors @ by_vector[: rows.vectors.shape[1]] + by_vector[-1]


@torch_defaults()
def _features(leaves: Leaves, counts: sp.csr_array, embeddings: np.ndarray | None) -> Bags:
    space = leaves.space
    words = weigh(counts, space.word_weights * ~space.is_added)
    used = np.unique(words.indices)
    parts = [normalize(words[:, used] @ space.word_vectors[used].astype(float))]
    if embeddings is not None:
        parts.append(space.reduce(unit_embeddings(embeddings, CPU)).numpy())
    return Bags(words, np.hstack(parts), np.arange(counts.shape[0]))


def _columns(leaves: Leaves, has_embeddings: bool) -> slice:
    """Return the columns of the classifier for rows with or without embeddings."""
    assert leaves.codes is not None
    n_classes = leaves.codes.by_word.shape[1] // (1 + (leaves.space.embedding_axes is not None))
    return slice(n_classes * has_embeddings, n_classes * (1 + has_embeddings))
