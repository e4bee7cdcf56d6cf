"""Checks that each embedding belongs to the text in its row.

Texts with similar words have similar embeddings. So a row's *agreement* is the cosine of its embedding with
the one that its words predict. Embeddings are refused only on clear evidence, from a sample of the rows.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import normalize

from hitopic._clusters.reading.embeddings import check_embeddings, unit_embeddings
from hitopic._clusters.samples import Samples
from hitopic._clusters.scorer import Filer
from hitopic._compute.runtime import CPU, torch_defaults
from hitopic._compute.sparse import take_rows
from hitopic._compute.weighting import weigh, word_rarity
from hitopic._model.topics import FittedTopics

# The sample has at most this many rows, and fewer if they are long. Under the last number, nothing is tested.
_MOST_ROWS, _MOST_NONZEROS, _FEWEST_ROWS = 1000, 100_000, 5
# A mistake often starts in the middle of a file, so up to 8 runs of at least 50 rows are also tested alone.
_MOST_RUNS, _SHORTEST_RUN = 8, 50
# Standard errors for one test, and for the many comparisons with other orders of the rows.
_CLEAR, _VERY_CLEAR = 3, 6
# The words of a new text predict the mean embedding of this many neighbours.
_N_NEIGHBOURS = 8
# Short texts share so few words that a neighbour is this many times as similar as the average text.
_SHORT_TEXT_CONTRAST = 8
# A useful encoder has a significant agreement, or could have this mean and this many standard deviations.
_LEAST_AGREEMENT, _LEAST_EFFECT = 0.035, 0.3
# A run must reach this share of the whole sample's agreement, or in a fitted model of the training rows'.
_SHARE_OF_SAMPLE, _SHARE_OF_TRAINING = 0.2, 0.5
# A fitted model judges a row that is longer, and fits better, than this share of its training rows. It needs
# such rows to be common and in several leaves, because words mislead it on a foreign theme.
_FAMILIAR_QUANTILE, _LEAST_FAMILIAR, _FEWEST_LEAVES = 0.25, 0.35, 4
# The leaves of a model with fewer training rows are too rough to judge new rows by.
_FEWEST_TRAINING_ROWS = 200


def training_embeddings(X: Any, embeddings: Any) -> np.ndarray | None:
    """Return the checked embeddings of the documents of a fit."""
    checked = check_embeddings(embeddings, X.shape[0])
    if checked is not None:
        check_agreement(X, checked)
    return checked


def new_embeddings(state: FittedTopics, X: Any, embeddings: Any) -> np.ndarray | None:
    """Return the checked embeddings of documents that a fitted model is to read."""
    if embeddings is None:
        return None
    if (mean := state.leaves.space.embedding_mean) is None:
        raise ValueError(
            "embeddings were given, but the model was fitted without any. "
            "Leave them out, or fit again with them."
        )
    checked = check_embeddings(embeddings, X.shape[0], len(mean))
    assert checked is not None
    check_agreement_with_model(state, X, checked)
    return checked


def check_agreement(X: Any, embeddings: np.ndarray) -> None:
    """Refuse training embeddings if the rows that have similar words do not have similar embeddings."""
    rows, counts = _sample(X, embeddings)
    if len(rows) <= 2 * _N_NEIGHBOURS:
        return
    rarity = word_rarity(np.bincount(counts.indices, minlength=X.shape[1]), len(rows))
    weighted = weigh(counts, rarity)
    halves = (weighted[:, start::2] for start in (0, 1))
    first, second = ((half @ half.T).toarray() for half in halves)
    similarity = first + second
    neighbours, mean = _neighbours(similarity), _units(embeddings[rows]).mean(axis=0)

    def agreement(at: np.ndarray) -> np.ndarray:
        vectors = normalize(_units(embeddings[at]) - mean)
        return np.sum(vectors * (neighbours @ vectors), axis=1)

    # Words predict nothing unless they have themes. Then one half of the vocabulary predicts the other half,
    # or in texts too short to halve, the neighbours stand out.
    second -= second.mean(axis=0)
    second -= second.mean(axis=1, keepdims=True)
    between_halves = _neighbours(first).multiply(second).sum(axis=1)
    contrast = neighbours.multiply(similarity).sum(axis=1) - _SHORT_TEXT_CONTRAST * similarity.mean(axis=1)
    overall = agreement(rows)
    least = max(_LEAST_AGREEMENT, _LEAST_EFFECT * overall.std())
    if _bounds(overall)[0] > 0:
        least = _SHARE_OF_SAMPLE * overall.mean()
    _check_orders(agreement, rows, len(embeddings))
    for run in _runs(len(rows)):
        has_themes = _bounds(between_halves[run])[0] > 0 or _bounds(contrast[run])[0] > 0
        if has_themes and _bounds(overall[run])[1] < least:
            raise _disagreement(rows[run], "texts with similar words have unrelated vectors")


@torch_defaults()
def check_agreement_with_model(state: FittedTopics, X: Any, embeddings: np.ndarray) -> None:
    """Refuse embeddings that are far from those of the leaves to which the words of their rows belong."""
    rows, counts = _sample(X, embeddings)
    if len(rows) < _FEWEST_ROWS:
        return
    space, scale, sums = state.leaves.space, state.fit_scale, state.leaves.clusters.embeddings
    assert scale is not None
    sums, lengths = sums[: state.leaves.n_fitted], np.diff(counts.indptr)
    leaves = Filer(state.leaves, Samples(counts), CPU).leaves(slice(0, len(rows)), counts)
    centres = normalize(sums)
    is_familiar = scale.rank(*state.matcher.best(counts)) > _FAMILIAR_QUANTILE
    is_familiar &= lengths >= np.quantile(scale.lengths, _FAMILIAR_QUANTILE)

    def agreement(at: np.ndarray) -> np.ndarray:
        vectors = normalize((_units(embeddings[at]) - space.embedding_mean) @ space.embedding_axes)
        return np.sum(vectors * centres[leaves], axis=1)

    # A leaf stores the sum of its unit vectors, whose length is the sum of their agreements.
    in_training = np.linalg.norm(sums, axis=1).sum() / state.leaves.n_documents
    least, overall = max(_SHARE_OF_TRAINING * in_training, _LEAST_AGREEMENT), agreement(rows)
    _check_orders(agreement, rows, len(embeddings))
    for run in _runs(len(rows)) if state.leaves.n_documents >= _FEWEST_TRAINING_ROWS else ():
        judged = run[is_familiar[run]]
        if len(judged) < max(_LEAST_FAMILIAR * len(run), _FEWEST_ROWS):
            continue
        effective_leaves = len(judged) ** 2 / np.sum(np.bincount(leaves[judged]) ** 2)
        is_varied = effective_leaves > min(_FEWEST_LEAVES, len(centres) / 2 + 0.5)
        if is_varied and _bounds(overall[judged])[1] < least:
            raise _disagreement(rows[run], "they are in another order, or not from the encoder of the fit")


def _check_orders(agreement: Callable[[np.ndarray], np.ndarray], rows: np.ndarray, n_rows: int) -> None:
    """Refuse embeddings that agree better in another order. In a file sorted by class, only this shows it."""
    given, runs = agreement(rows), _runs(len(rows))
    orders = [(f"they are off by {abs(n)} row(s)", (rows + n) % n_rows, runs) for n in (1, -1, 2, -2)]
    for cause, at, tested in [*orders, ("they are in reverse order", n_rows - 1 - rows, runs[:1])]:
        gain = agreement(at) - given
        for run in tested:
            if _bounds(gain[run], _VERY_CLEAR)[0] > 1e-9:
                raise _disagreement(rows[run], cause)


def _sample(X: Any, embeddings: np.ndarray) -> tuple[np.ndarray, sp.csr_array]:
    """Return sorted rows that have both words and an embedding, and their counts. The draw is fixed."""
    rows = np.random.default_rng(0).choice(X.shape[0], min(X.shape[0], _MOST_ROWS), replace=False)
    lengths = np.diff(take_rows(X, rows).indptr)
    is_within_budget = (lengths.cumsum() <= _MOST_NONZEROS) | (np.arange(len(rows)) < _SHORTEST_RUN)
    rows = np.sort(rows[is_within_budget & (lengths > 0) & embeddings[rows].any(axis=1)])
    return rows, take_rows(X, rows)


def _units(embeddings: np.ndarray) -> np.ndarray:
    return unit_embeddings(embeddings, CPU).numpy()


def _neighbours(similarity: np.ndarray) -> sp.csr_array:
    """Return the matrix that averages each row's nearest other rows, weighted by their similarity."""
    np.fill_diagonal(similarity, 0)
    nearest = np.argpartition(-similarity, _N_NEIGHBOURS, axis=1)[:, :_N_NEIGHBOURS]
    weights = normalize(np.take_along_axis(similarity, nearest, axis=1), "l1")
    offsets = np.arange(len(nearest) + 1) * _N_NEIGHBOURS
    return sp.csr_array((weights.ravel(), nearest.ravel(), offsets), shape=similarity.shape)


def _runs(n_rows: int) -> list[np.ndarray]:
    """Return all positions of the sample, and then its consecutive parts."""
    whole, n_runs = np.arange(n_rows), min(_MOST_RUNS, n_rows // _SHORTEST_RUN)
    return [whole, *np.array_split(whole, n_runs)] if n_runs > 1 else [whole]


def _bounds(values: np.ndarray, n_errors: int = _CLEAR) -> tuple[float, float]:
    """Return a confidence interval of the mean. Like Student's, it is wider for few values."""
    margin = n_errors * values.std() / np.sqrt(len(values) - 1) * (1 + n_errors / len(values))
    return values.mean() - margin, values.mean() + margin


def _disagreement(rows: np.ndarray, cause: str) -> ValueError:
    return ValueError(
        f"embeddings do not agree with the words of X in rows {rows[0]} to {rows[-1]}: {cause}. Row i of "
        "embeddings must be the vector of text i, since rows are matched by position. Encode the texts "
        "again as they are now, after any sorting or filtering, or leave embeddings out."
    )
