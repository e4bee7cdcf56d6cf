"""Topics that repeat each other."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize

from hitopic._compute.arrays import divide
from hitopic._compute.sparse import membership_matrix
from hitopic._validation import check_counts, check_number
from hitopic.metrics._documents import read_topics
from hitopic.metrics._scores import check_components

# With fewer documents than this, a topic's likeness to another is mostly chance.
_FEWEST_DOCUMENTS = 3


def near_duplicates(
    components: Any, *, threshold: float = 0.9, weights: Any = None, X: Any = None
) -> np.ndarray:
    """Return the pairs of topics that are nearly the same.

    Their similarity is the cosine between their word distributions. Each word's probability is first divided
    by the square root of its mean, so that common words do not make all topics similar. If you pass `weights`
    and `X`, the result also includes topics whose documents are similar, even if their word distributions
    differ.

    Parameters
    ----------
    components : array-like of shape (n_topics, n_words)
    threshold : float, default=0.9
        The smallest similarity at which two topics count as a pair.
    weights : array-like of shape (n_documents, n_topics) or (n_documents,), optional
        The result of `transform(X)`, or the column of each document's topic.
    X : array-like or sparse of shape (n_documents, n_words), optional

    Returns
    -------
    ndarray of shape (n_pairs, 2)
        The two topics' column numbers, with the smaller first.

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
        counts = check_counts(X)
        filed = read_topics(weights, counts.shape[0], len(topics))
        likeness = np.maximum(likeness, document_likeness(filed, len(topics), counts))
    return np.argwhere(np.triu(likeness >= check_number("threshold", threshold, positive=True), k=1))


def document_likeness(topics: np.ndarray, n_topics: int, counts: sp.csr_array) -> np.ndarray:
    """Return how alike documents are across two topics, relative to how alike they are within each.

    Both are mean TF-IDF cosines between different documents, so two random halves of one theme score 1.
    """
    rows = np.flatnonzero(np.diff(counts.indptr))
    if not len(rows):
        return np.zeros((n_topics, n_topics))
    filing = membership_matrix(topics[rows], n_topics)
    sums, sizes = filing @ TfidfTransformer().fit_transform(counts[rows]), filing.sum(axis=1)
    # Each document's cosine of 1 with itself is taken off.
    cosines = divide((sums @ sums.T).toarray() - np.diag(sizes), np.outer(sizes, sizes) - np.diag(sizes))
    within = np.sqrt(cosines.diagonal().clip(0)) * (sizes >= _FEWEST_DOCUMENTS)
    scale = np.outer(within, within)
    return divide(cosines * (scale > 0), scale)
