"""One level of a model, as pyLDAvis takes it."""

import re
from typing import Any

import numpy as np
from scipy.linalg import eigh
from scipy.special import entr

from hitopic._compute.arrays import distributions
from hitopic._model.unwrap import unwrap
from hitopic._validation import check_level
from hitopic.tensor import _fibres_of

# pyLDAvis takes the logarithm of every probability.
_LEAST_PROBABILITY = 1e-12
# pyLDAvis copies the words into a script of its page without escaping them, so "</script>" would end that
# script, and the rest would run as HTML. After an invisible word joiner, "<" starts no tag.
_TAG_START, _NO_TAG = re.compile(r"<(?=[A-Za-z/!?])"), "<\u2060"


def to_pyldavis(
    estimator: Any, X: Any, *, level: int = -1, feature_names: Any = None, embeddings: Any = None
) -> dict[str, Any]:
    """Return the arguments of `pyLDAvis.prepare` for one level.

    Call `pyLDAvis.prepare(**to_pyldavis(pipe, texts))`. Its topic `k` is column `k` of the level,
    which is `tree.levels[level][k]`. Under `ByPassage` its documents are the passages, so the circles show
    how much is written about each topic, and not how many texts mention it.

    Parameters
    ----------
    estimator : fitted estimator, pipeline or search
        The topic model.
    X : array-like, sparse or sequence of str
        What `estimator.transform` takes. Its counts set the sizes of the circles.
    level : int, default=-1
        The level of the topics; 0 means the roots and -1 the leaves.
    feature_names : sequence of str or fitted vectorizer, optional
        The vocabulary, if no pipeline supplies it.
    embeddings : array-like of shape (n_samples, n_dimensions), optional
        The embeddings of `X`, for a model that was fitted with embeddings.

    Returns
    -------
    dict
        The five arrays that pyLDAvis needs, the options that keep the topic numbers, and `mds`.

    Examples
    --------
    >>> import hitopic
    >>> X = [[3, 2, 1, 0, 0, 0]] * 12 + [[0, 0, 0, 3, 2, 1]] * 8  # The word counts of 20 documents.
    >>> model = hitopic.APHTM(2, random_state=0).fit(X)
    >>> hitopic.to_pyldavis(model, X)["topic_term_dists"].shape
    (2, 6)
    """
    found = unwrap(estimator)
    level = check_level(level, found.topics.hierarchy.n_levels)
    vocabulary = found.vocabulary(feature_names)
    counts = found.prepare(X, embeddings=embeddings)
    weights = found.model.transform_levels(counts, embeddings=embeddings)[level]
    data = _fibres_of(counts, allow_missing=True)
    lengths, *_, frequency = data.marginals()
    if not lengths.any():
        raise ValueError("X holds none of the model's words, so pyLDAvis has nothing to size the topics by.")
    words = np.setdiff1d(np.arange(len(vocabulary)), list(found.topics.leaves.queries))
    return {
        "topic_term_dists": _positive_distributions(found.topics.components(level)[:, words]),
        "doc_topic_dists": _positive_distributions(weights),
        "doc_lengths": lengths,
        "vocab": [_TAG_START.sub(_NO_TAG, vocabulary[at]) for at in words],
        "term_frequency": frequency[words],
        "sort_topics": False,
        "start_index": 0,
        "mds": _principal_coordinates,
    }


def _positive_distributions(weights: np.ndarray) -> np.ndarray:
    """Return rows that sum to 1 and hold no zero."""
    return distributions(distributions(weights.astype(np.float64)).clip(_LEAST_PROBABILITY))


def _principal_coordinates(topics: Any) -> np.ndarray:
    """Lay topics out as pyLDAvis does by default, by classical scaling of Jensen-Shannon divergences.

    Its own function uses a solver for unsymmetric matrices, whose result can turn complex when
    topics are alike, and then cannot be saved. It also fails for a single topic.
    """
    rows = np.asarray(topics)
    entropy = entr(rows).sum(axis=1)
    divergence = np.zeros((len(rows), len(rows)))
    for i, row in enumerate(rows):
        divergence[i, :i] = entr((rows[:i] + row) / 2).sum(axis=1) - (entropy[:i] + entropy[i]) / 2
    centering = np.eye(len(rows)) - 1 / len(rows)
    values, vectors = eigh(-centering @ (divergence + divergence.T) ** 2 @ centering / 2)
    best = (vectors * np.sqrt(values.clip(min=0)))[:, ::-1][:, :2]
    return np.pad(best, ((0, 0), (0, 2 - best.shape[1])))
