"""Scores of a fitted model, level by level."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import normalize

from hitopic._compute.sparse import membership_matrix
from hitopic._model.unwrap import Unwrapped, unwrap
from hitopic._text.vectorizer import poor_keywords
from hitopic._validation import check_counts, check_integer
from hitopic.metrics import _scores
from hitopic.metrics._documents import coverage, describes, identifies
from hitopic.metrics._duplicates import near_duplicates
from hitopic.metrics._scores import npmi, topic_uniqueness
from hitopic.tensor import _fibres_of

# The words that a tree shows by default, on which coverage and the scorer judge it.
_SHOWN_WORDS = 10


def report(
    estimator: Any,
    X: Any,
    *,
    n_words: int | Sequence[int] = (5, 10, 15),
    words: str = "auto",
    never_met: float = 0.0,
    embeddings: Any = None,
) -> dict[int | str, dict[str, float]]:
    """Score every level of a fitted tree, and the tree as a whole.

    Parameters
    ----------
    estimator : fitted model, pipeline or search
    X : documents
        The documents to score on, preferably held-out ones. For a pipeline, pass the raw texts. In a tensor,
        each cell (such as one author's month) counts as a document. Under `ByPassage`, NPMI counts the words
        that share a text, and the scores that compare a topic with its documents use the passages.
    n_words : int or sequence of int, default=(5, 10, 15)
        NPMI, CLNPMI and TU are means over keyword lists of these lengths, as in the AP-HTM paper.
    words : {"auto", "typical", "distinct", "probable"}, default="auto"
        The ranking of keywords; see `get_topic_tree`.
    never_met : float, default=0.0
        See `npmi`.
    embeddings : array-like of shape (n_documents, n_dimensions), optional
        For a model that was fitted with embeddings.

    Returns
    -------
    dict
        `report[level]` and `report["all"]` are dicts with the keys "n_topics", "npmi", "tu", "tq", "clnpmi"
        (NaN for the roots), "specialization", "coverage", "describes", "identifies",
        "near_duplicates" (topics that repeat an earlier one of their level) and "unused". TU counts
        repeats over the whole tree. For a table, use `pandas.DataFrame(report).T`.

    Examples
    --------
    >>> import hitopic
    >>> X = [[3, 2, 1, 0, 0, 0]] * 12 + [[0, 0, 0, 3, 2, 1]] * 8  # The word counts of 20 documents.
    >>> model = hitopic.APHTM(2, random_state=0).fit(X)
    >>> round(hitopic.metrics.report(model, X, n_words=3)["all"]["npmi"], 2)
    1.0
    """
    found = unwrap(estimator)
    lengths = [check_integer("n_words", n, minimum=2) for n in np.ravel(n_words).tolist() or [n_words]]
    X = X if found.by_passage is None else found.passages(X)
    data = found.prepare(X, embeddings=embeddings)
    pooled = found.model._documents_in(data)
    assignment, data = found.assign(pooled or data, embeddings), pooled.counts if pooled else data
    (cells, samples), filed = _documents(data), np.flatnonzero(assignment.in_tree)
    if not len(filed):
        raise ValueError("X holds none of the model's words, so there is nothing to score the tree on.")
    samples, paths = samples[filed], found.topics.hierarchy.path_columns(assignment.leaves[filed])
    cells = _whole_texts(found, X, cells)
    reference = _scores.Reference(cells[cells.sum(axis=1) > 0], never_met)
    tops = found.topics.keywords(max(*lengths, _SHOWN_WORDS), words, poor_keywords(found.before))
    uniqueness = np.mean([topic_uniqueness(np.vstack(tops)[:, :n]) for n in lengths], axis=0)
    by_level = np.split(uniqueness, np.cumsum([len(top) for top in tops]))
    levels = []
    for level, (top, specialization) in enumerate(zip(tops, topic_specialization(found.model), strict=True)):
        above = tops[level - 1][found.topics.hierarchy.parents[level - 1]] if level else []
        pairs = near_duplicates(found.topics.components(level), weights=paths[level], X=samples)
        scores = {
            "npmi": [reference.npmi(own, lengths) for own in top],
            "tu": by_level[level],
            "clnpmi": [reference.clnpmi(*pair, lengths) for pair in zip(top, above, strict=False)],
            "specialization": specialization,
            "coverage": [coverage(top[:, :_SHOWN_WORDS], paths[level], samples)],
            "describes": [describes(top, paths[level], samples)],
            "identifies": [identifies(top[:, :_SHOWN_WORDS], paths[level], samples)],
        }
        counts = {
            "n_topics": len(top),
            "near_duplicates": len(np.unique(pairs[:, 1])),
            "unused": len(top) - len(np.unique(paths[level])),
        }
        levels.append((scores, counts))
    return {**{at: _row([level]) for at, level in enumerate(levels)}, "all": _row(levels)}


def coherence_scorer(estimator: Any, X: Any, y: Any = None) -> float:
    """Return the topics' mean coherence (NPMI) in `X`. Pass this function to a search as `scoring`.

    It takes a pipeline and raw text, or a model and counts. It scores ten keywords per topic, ranked by
    `words="distinct"`. Two words that never occur together count -1, so that rare words do not win.

    Examples
    --------
    >>> import hitopic
    >>> X = [[3, 2, 1, 0, 0, 0]] * 12 + [[0, 0, 0, 3, 2, 1]] * 8  # The word counts of 20 documents.
    >>> model = hitopic.APHTM(2, random_state=0).fit(X)
    >>> round(hitopic.metrics.coherence_scorer(model, X), 2)  # Each topic lists all six words.
    -0.2
    """
    found = unwrap(estimator)
    X = X if found.by_passage is None else found.passages(X)
    cells = _whole_texts(found, X, _documents(found.prepare(X))[0])
    if cells.shape[1] != found.model.n_features_in_:
        raise ValueError(f"X has {cells.shape[1]} words, but the model has {found.model.n_features_in_}.")
    return float(npmi(np.vstack(found.topics.keywords(_SHOWN_WORDS, "distinct")), cells, never_met=-1).mean())


def topic_specialization(topics: Any, X: Any = None) -> list[np.ndarray]:
    """Return the cosine distance of each topic's word distribution from the corpus's, per level.

    Parameters
    ----------
    topics : fitted model, pipeline or search, or list of arrays of shape (n_topics, n_words)
    X : array-like or sparse of shape (n_documents, n_words), optional
        The corpus, as counts. It is required if `topics` is a list of arrays. For a model, the default is its
        training corpus.

    Examples
    --------
    >>> topic_specialization([[[1, 1], [1, 0]]], X=[[5, 5]])[0].round(2).tolist()
    [0.0, 0.29]
    """
    if hasattr(topics, "fit"):
        fitted = unwrap(topics).topics
        levels = [fitted.components(level) for level in range(fitted.hierarchy.n_levels)]
        frequency = fitted.frequency
    elif X is None:
        raise ValueError("topic_specialization needs X, the corpus, when topics is a list of arrays.")
    else:
        levels = [_scores.check_components(level) for level in topics]
    if X is not None:
        frequency = check_counts(X).sum(axis=0)
    if any(level.shape[1] != len(frequency) for level in levels):
        raise ValueError(f"X has {len(frequency)} words, but the topics have {levels[0].shape[1]}.")
    return [1 - normalize(level) @ normalize(frequency[None])[0] for level in levels]


def _documents(X: Any) -> tuple[sp.csr_array, sp.csr_array]:
    """Return the words of each cell of a tensor, and of each sample. For a matrix both are its rows."""
    fibres = _fibres_of(X, allow_missing=True)
    samples = fibres.slice_words()
    return samples if len(fibres.shape) == 2 else sp.csr_array(fibres.values), samples


def _whole_texts(found: Unwrapped, X: Any, words: sp.csr_array) -> sp.csr_array:
    """Join the passages of each text, so that coherence does not depend on how a model cuts them."""
    return words if found.by_passage is None else membership_matrix(X.rows, X.n_texts) @ words


def _row(levels: list[tuple[dict[str, Any], dict[str, int]]]) -> dict[str, float]:
    """Average the scores of some levels, and add up their counts."""
    per_topic, counted = zip(*levels, strict=True)
    values = {name: np.concatenate([level[name] for level in per_topic]) for name in per_topic[0]}
    means = {name: float(value.mean()) if value.size else np.nan for name, value in values.items()}
    totals = {name: sum(level[name] for level in counted) for name in counted[0]}
    return {"npmi": means["npmi"], "tu": means["tu"], "tq": means["npmi"] * means["tu"], **means, **totals}
