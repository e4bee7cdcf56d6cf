"""Scores of keyword lists. Each row of `top_words` has one topic's keywords as column numbers, best first."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils.validation import check_array

from hitopic._validation import check_counts


def npmi(top_words: Any, X: Any, *, never_met: float = 0.0) -> np.ndarray:
    """Return each topic's coherence: the mean NPMI over all pairs of its keywords.

    NPMI is the normalized pointwise mutual information of two words occurring in the same document.

    Parameters
    ----------
    top_words : array-like of int, of shape (n_topics, n_top)
        The column numbers of each topic's keywords.
    X : array-like or sparse of shape (n_documents, n_words)
        The documents in which pairs are counted. It is best not to use the training documents.
    never_met : float, default=0.0
        The value for two words that never occur together. With 0, the score can be compared with the AP-HTM
        paper's, but rare words get too good a score. -1 is the usual definition. A pair that occurs in every
        document counts 0.

    Examples
    --------
    >>> X = [[3, 2, 0, 0], [2, 3, 0, 0], [0, 0, 3, 2], [0, 0, 2, 3]] * 5
    >>> npmi([[0, 1], [1, 2]], X).round(2).tolist()
    [1.0, 0.0]
    """
    reference = Reference(X, never_met)
    return np.array([reference.npmi(words, [len(words)]) for words in reference.check(top_words)])


def clnpmi(child_words: Any, parent_words: Any, X: Any, *, never_met: float = 0.0) -> np.ndarray:
    """Return each child's cross-level NPMI: the mean NPMI between its keywords and its parent's.

    Keywords that both topics have are left out. A child that has no others scores 0.

    Parameters
    ----------
    child_words, parent_words : array-like of int, of shape (n_children, n_top)
        The column numbers of each child's keywords and, in the same row, those of its parent's.
    X, never_met
        As in `npmi`.

    Examples
    --------
    >>> X = [[3, 2, 0, 0], [2, 3, 0, 0], [0, 0, 3, 2], [0, 0, 2, 3]] * 5
    >>> clnpmi([[0]], [[1]], X).round(2).tolist()
    [1.0]
    """
    reference = Reference(X, never_met)
    children, parents = reference.check(child_words), reference.check(parent_words)
    if len(children) != len(parents):
        raise ValueError(
            f"parent_words needs one row for each of {len(children)} children; got {len(parents)}."
        )
    longest = max(children.shape[1], parents.shape[1])
    return np.array([reference.clnpmi(*pair, [longest]) for pair in zip(children, parents, strict=True)])


def topic_uniqueness(top_words: Any) -> np.ndarray:
    """Return each topic's uniqueness (TU), which is 1 if no other topic has any of its keywords.

    It is the mean, over the keywords, of 1 / the number of topics that have that keyword. `top_words` is as
    in `npmi`.

    Examples
    --------
    >>> topic_uniqueness([[0, 1], [1, 2]]).tolist()
    [0.75, 0.75]
    """
    words = check_words(top_words)
    _, inverse, counts = np.unique(words, return_inverse=True, return_counts=True)
    return (1 / counts[inverse]).reshape(words.shape).mean(axis=1)


def topic_quality(top_words: Any, X: Any, *, never_met: float = 0.0) -> float:
    """Return the topic quality (TQ): the mean of `npmi` times the mean of `topic_uniqueness`.

    The arguments are those of `npmi`.

    Examples
    --------
    >>> X = [[3, 2, 0, 0], [2, 3, 0, 0], [0, 0, 3, 2], [0, 0, 2, 3]] * 5
    >>> round(topic_quality([[0, 1], [2, 3]], X), 2)
    1.0
    """
    return float(npmi(top_words, X, never_met=never_met).mean() * topic_uniqueness(top_words).mean())


class Reference:
    """The reference documents, against which word lists are scored."""

    def __init__(self, X: Any, never_met: float) -> None:
        if not -1 <= never_met <= 0:
            raise ValueError(f"never_met must be from -1 to 0; got {never_met!r}.")
        self._by_word = sp.csr_array((check_counts(X) > 0).T, dtype=np.float64)
        self._never_met = never_met

    def check(self, top_words: Any) -> np.ndarray:
        return check_words(top_words, self._by_word.shape[0])

    def npmi(self, words: np.ndarray, lengths: Sequence[int]) -> float:
        """Return the mean coherence of the first n words, for each n in `lengths`."""
        table = self._table(words, words)
        return float(np.mean([_mean(table[np.triu_indices(len(words[:n]), k=1)]) for n in lengths]))

    def clnpmi(self, child: np.ndarray, parent: np.ndarray, lengths: Sequence[int]) -> float:
        table = self._table(child, parent)
        own = [np.ix_(~np.isin(child[:n], parent[:n]), ~np.isin(parent[:n], child[:n])) for n in lengths]
        return float(np.mean([_mean(table[pairs]) for pairs in own]))

    def _table(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Return the NPMI of each word of `first` with each of `second`."""
        n_documents = self._by_word.shape[1]
        rows, columns = self._by_word[first], self._by_word[second]
        together = (rows @ columns.T).toarray()
        expected = np.outer(np.diff(rows.indptr).astype(np.float64), np.diff(columns.indptr)) / n_documents
        table = np.where(together == 0, float(self._never_met), 0.0)
        met = (together > 0) & (together < n_documents)
        table[met] = np.log(together[met] / expected[met]) / np.log(n_documents / together[met])
        return table


def _mean(values: np.ndarray) -> float:
    return float(values.mean()) if values.size else 0.0


def check_components(components: Any, name: str = "components") -> np.ndarray:
    return check_array(components, dtype=np.float64, ensure_non_negative=True, input_name=name)


def check_words(top_words: Any, n_words: float = np.inf) -> np.ndarray:
    words = np.asarray(top_words)
    if words.ndim != 2 or not words.size or words.dtype.kind not in "iu":
        raise ValueError(
            "top_words must be whole numbers, one row of word columns a topic, such as "
            f"np.argsort(-components)[:, :10]; got shape {words.shape} and dtype {words.dtype}."
        )
    if words.min() < 0 or words.max() >= n_words:
        raise ValueError(
            f"top_words has columns from {words.min()} to {words.max()}, but X has {n_words} words."
        )
    return words
