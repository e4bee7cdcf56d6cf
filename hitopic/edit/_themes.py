"""Clusters a few documents, quickly and with no model."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize
from sklearn.utils import check_random_state
from sklearn.utils.extmath import randomized_svd

from hitopic._compute.sparse import with_values
from hitopic._validation import is_integer

# The documents are compared in this many dimensions more than there are clusters.
_SPARE_DIMENSIONS = 6
_STARTS = 8
# The weight of those dimensions beside a model's word vectors.
_OWN_WEIGHT = 0.5
# The clusters are learned from at most about this many documents.
_MOST_DOCUMENTS = 20_000


def find_themes(
    counts: sp.csr_array, n_themes: int, seed: int, word_vectors: np.ndarray | None = None
) -> np.ndarray:
    """Return each row's cluster, numbered from the largest. There are fewer if the rows are too alike.

    `word_vectors` add what a whole corpus knows of the words to what these rows do.
    """
    used, columns, n_holding = np.unique(counts.indices, return_inverse=True, return_counts=True)
    # A word in one document links it to no other. Weighting by the count's logarithm also keeps the
    # words of a single thread from making a theme.
    weights = np.log((counts.shape[0] + 1) / n_holding) * np.log(n_holding + 0.1)
    narrow = sp.csr_array((counts.data, columns, counts.indptr), shape=(counts.shape[0], len(used)))
    tfidf = normalize(with_values(narrow, weights[columns]))
    n_dimensions = min(n_themes + _SPARE_DIMENSIONS, *tfidf.shape)
    _, values, axes = randomized_svd(tfidf, n_dimensions, random_state=seed)
    vectors = normalize(tfidf @ axes.T * values)
    if word_vectors is not None:
        vectors = np.hstack([_OWN_WEIGHT * vectors, normalize(tfidf @ word_vectors[used])])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        themes = KMeans(n_themes, n_init=_STARTS, random_state=seed).fit_predict(vectors.round(9))
    return np.argsort(np.argsort(-np.bincount(themes), kind="stable"))[themes]


def read_seed(random_state: Any) -> int:
    """Return the whole number that stands for `random_state` in `edits_`."""
    random = check_random_state(random_state)
    return int(random_state if is_integer(random_state) else random.randint(2**31))


def sample_rows(rows: np.ndarray, seed: int) -> np.ndarray:
    """Return all rows, or a sorted random sample of them if they are many."""
    return np.sort(np.random.default_rng(seed).permutation(rows)[:_MOST_DOCUMENTS])
