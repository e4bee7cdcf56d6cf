"""Topics that repeat each other."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize
from sklearn.utils.validation import check_array

from hitopic._compute.arrays import divide
from hitopic._validation import check_counts, check_number
from hitopic.metrics._scores import check_components

# With fewer documents than this, a topic's likeness to another is mostly chance.
_FEWEST_DOCUMENTS = 3


def near_duplicates(
    components: Any, *, threshold: float = 0.9, weights: Any = None, X: Any = None
) -> np.ndarray:
    """Return the pairs of topics that are nearly the same.

    Likeness is the cosine of two word distributions, after dividing each word by the root of its mean
    probability so that common words do not make all topics alike. Given `weights` and `X`, it also
    finds topics that cover the same documents, under whatever words.

    Parameters
    ----------
    components : array-like of shape (n_topics, n_words)
    threshold : float, default=0.9
        The least likeness of a pair.
    weights : array-like of shape (n_documents, n_topics), optional
        The result of `transform(X)`.
    X : array-like or sparse of shape (n_documents, n_words), optional

    Returns
    -------
    ndarray of shape (n_pairs, 2)
        Topic columns, the lower first.

    Examples
    --------
    >>> near_duplicates([[5, 5, 0], [0, 1, 9], [5, 4, 0]]).tolist()
    [[0, 2]]
    """
    topics = normalize(check_components(components), norm="l1")
    unit = normalize(topics / np.sqrt(topics.mean(axis=0).clip(np.finfo(float).tiny)))
    likeness = unit @ unit.T
    if (weights is None) != (X is None):
        raise ValueError("weights and X go together: pass both, or neither.")
    if X is not None:
        counts, weights = check_counts(X), check_array(weights, input_name="weights")
        if weights.shape != (counts.shape[0], len(topics)):
            raise ValueError(
                f"weights must have the shape {(counts.shape[0], len(topics))}; got {weights.shape}."
            )
        likeness = np.maximum(likeness, document_likeness(weights.argmax(axis=1), len(topics), counts))
    return np.argwhere(np.triu(likeness >= check_number("threshold", threshold, positive=True), k=1))


def document_likeness(topics: np.ndarray, n_topics: int, counts: sp.csr_array) -> np.ndarray:
    """Return how alike documents are across two topics, relative to how alike they are within each.

    Both are mean TF-IDF cosines between different documents, so two random halves of one theme score 1.
    """
    rows = np.flatnonzero(np.diff(counts.indptr))
    if not len(rows):
        return np.zeros((n_topics, n_topics))
    at = topics[rows], np.arange(len(rows))
    filing = sp.csr_array((np.ones(len(rows)), at), shape=(n_topics, len(rows)))
    sums, sizes = filing @ TfidfTransformer().fit_transform(counts[rows]), filing.sum(axis=1)
    # Each document's cosine of 1 with itself is taken off.
    cosines = divide((sums @ sums.T).toarray() - np.diag(sizes), np.outer(sizes, sizes) - np.diag(sizes))
    within = np.sqrt(cosines.diagonal().clip(0)) * (sizes >= _FEWEST_DOCUMENTS)
    scale = np.outer(within, within)
    return divide(cosines * (scale > 0), scale)
