"""Scores that compare topics with the documents that are assigned to them. They take plain arrays."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils.validation import check_array

from hitopic._compute.sparse import row_blocks
from hitopic._compute.weighting import idf
from hitopic._hierarchy import LABEL_WORDS
from hitopic._validation import check_counts
from hitopic.metrics._scores import check_words


def coverage(top_words: Any, weights: Any, X: Any) -> float:
    """Return the fraction of documents that contain a keyword of their topic.

    Rare keywords that describe few documents raise NPMI and TU, but they lower this score.

    Parameters
    ----------
    top_words : array-like of int, of shape (n_topics, n_top)
    weights : array-like of shape (n_documents, n_topics) or (n_documents,)
        The result of `transform(X)`, or the column of each document's topic.
    X : array-like or sparse of shape (n_documents, n_words)

    Examples
    --------
    >>> coverage([[0], [1]], weights=[[1, 0], [0, 1]], X=[[2, 0, 0], [0, 0, 1]])
    0.5
    """
    return _share_holding(*_read_filing(top_words, weights, X))


def describes(top_words: Any, weights: Any, X: Any) -> float:
    """Return the fraction of documents that contain one of the first three keywords of their topic.

    Rare keywords lower this score. The arguments are those of `coverage`.

    Examples
    --------
    >>> describes([[0], [1]], [0, 1], X=[[2, 0, 0], [0, 0, 1]])
    0.5
    """
    words, topics, counts = _read_filing(top_words, weights, X)
    return _share_holding(words[:, :LABEL_WORDS], topics, counts)


def identifies(top_words: Any, weights: Any, X: Any) -> float:
    """Return the fraction of documents that would get the same topic if only the keywords were used.

    A document's score for a topic is the summed IDF of those keywords of the topic that it contains. Common
    keywords lower this score. The arguments are those of `coverage`.

    Examples
    --------
    >>> identifies([[0], [1]], [0, 0, 1, 1], X=[[1, 0], [1, 0], [0, 1], [0, 0]])
    0.75
    """
    words, topics, counts = _read_filing(top_words, weights, X)
    holds = counts.sign()
    lists = sp.dok_array((holds.shape[1], len(words)))
    lists[words, np.arange(len(words))[:, None]] = idf(holds.sum(axis=0), len(topics) - 1)[words]
    ballots, n_right = lists.tocsr(), 0
    for rows, block in row_blocks(holds):
        votes = (block @ ballots).toarray()
        n_right += int(np.sum((votes.argmax(axis=1) == topics[rows]) & (votes.max(axis=1) > 0)))
    return n_right / len(topics)


def dendrogram_purity(paths: Any, labels: Any) -> float:
    """Return how well a tree keeps known classes together, from 0 to 1.

    For two documents of one class, take the narrowest topic that contains both, or the whole corpus if none
    does. Then take the fraction of that topic's documents that are in the class. The score is the mean over
    all such pairs.

    Parameters
    ----------
    paths : array-like of shape (n_documents, n_levels)
        Each document's topic at each level, roots first, as `predict_path` gives them.
    labels : array-like of shape (n_documents,)
        The true classes.

    Examples
    --------
    >>> paths = [["0", "0.0"], ["0", "0.1"], ["1", "1.0"], ["1", "1.0"]]
    >>> dendrogram_purity(paths, ["pets", "pets", "money", "money"])
    1.0
    """
    paths, labels = np.asarray(paths), np.asarray(labels)
    if paths.ndim != 2 or labels.shape != paths.shape[:1]:
        raise ValueError(
            "paths must have a row of topics, and labels one class, for each document; "
            f"got the shapes {paths.shape} and {labels.shape}."
        )
    classes = _codes(labels, "labels")
    n_alike = np.bincount(classes)[classes] - 1
    if not n_alike.any():
        raise ValueError("labels puts no two documents in one class, so there is no pair to score.")
    # Going down, a document's classmates that do not follow it met it last in the topic above.
    topic, total, n_together = np.zeros(len(classes), dtype=np.int64), 0.0, n_alike
    for level in (*paths.T, np.arange(len(classes))):
        purity = (n_together + 1) / np.bincount(topic)[topic]
        topic = _pair_codes(topic, _codes(level, "paths"))
        classmates = _pair_codes(topic, classes)
        n_following = np.bincount(classmates)[classmates] - 1
        total += (n_together - n_following) @ purity
        n_together = n_following
    return float(total / n_alike.sum())


def unused_topics(weights: Any) -> np.ndarray:
    """Return the columns of `transform`'s result in which no document has its largest weight.

    Examples
    --------
    >>> unused_topics([[0.7, 0.3], [0.6, 0.4]]).tolist()
    [1]
    """
    weights = check_array(weights, input_name="weights")
    return np.setdiff1d(np.arange(weights.shape[1]), weights.argmax(axis=1)[weights.any(axis=1)])


def _codes(values: np.ndarray, name: str) -> np.ndarray:
    try:
        if not (values == values).all():
            raise TypeError("some are NaN")
        return np.unique(values, return_inverse=True)[1]
    except TypeError as error:
        raise ValueError(f"{name} must hold values of one kind, with none missing: {error}.") from error


def _pair_codes(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.unique(first * (second.max() + 1) + second, return_inverse=True)[1]


def _read_filing(top_words: Any, weights: Any, X: Any) -> tuple[np.ndarray, np.ndarray, sp.csr_array]:
    """Return the keywords, each document's topic, and the counts."""
    counts = check_counts(X)
    # SciPy cannot index with an array that shares the memory of a pickle, so this is a copy.
    words = check_words(top_words, counts.shape[1]).copy()
    return words, read_topics(weights, counts.shape[0], len(words)), counts


def read_topics(weights: Any, n_rows: int, n_topics: int) -> np.ndarray:
    """Return each document's topic, given either those columns or the weights of all topics."""
    if np.shape(weights) == (n_rows,):
        topics = np.asarray(weights)
        if topics.dtype.kind not in "iu" or topics.min() < 0 or topics.max() >= n_topics:
            raise ValueError(f"weights with one value per document must be columns from 0 to {n_topics - 1}.")
        return topics
    weights = check_array(weights, input_name="weights")
    if weights.shape != (n_rows, n_topics):
        raise ValueError(f"weights must have the shape {(n_rows, n_topics)}; got {weights.shape}.")
    return weights.argmax(axis=1)


def _share_holding(words: np.ndarray, topics: np.ndarray, counts: sp.csr_array) -> float:
    held = counts[np.arange(len(topics))[:, None], words[topics]]
    return float((held.sum(axis=1) > 0).mean())
