"""Which words a topic shows."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

import numpy as np
import scipy.sparse as sp

# Pairs give a weight at the root and at the leaves; levels between get even steps.
# A word's corpus frequency: broad words go on top.
_FREQUENCY = (1.0, 0.25)
# A least-squares profile is zero for most words, so every word of its own has the same lift, and
# only frequency tells the typical ones from the rare ones.
PROFILE_FREQUENCY = (1.0, 0.7)
# A word's mean NPMI with the topic's core words. A root must span its children, so it cares less.
_COHESION = (4.0, 36.0)
# How much it costs a word that other topics of the level want it too.
_RIVALRY = 0.5
# What it costs a word that a coarser level lists it among its first `_CORE` words, and that a topic
# of the same level has already taken it for one of its first `_CONTESTED`.
_REPEAT_PENALTY, _SHARING_PENALTY = 3.0, 3.0
# Only a topic's best `_CANDIDATES` words are measured for cohesion, and contested.
_CORE, _CONTESTED, _CANDIDATES = 10, 15, 64
# Beyond any sum of the terms above: it puts seed words first, and words that a topic avoids last.
_DECISIVE = 200.0
# The share of the corpus distribution mixed into a profile, which keeps its zeros finite.
_SMOOTHING = 0.05

# For one level: each topic's candidate columns, and their cohesion. Both are topics x candidates.
Cohesion = tuple[np.ndarray, np.ndarray]
# Given a level, its candidates and their scores, return the cohesion to rank by.
Judge = Callable[[int, np.ndarray, np.ndarray], Cohesion]


def top_columns(scores: np.ndarray, n: int) -> np.ndarray:
    """Return the columns of each row's `n` highest scores, best first; a tie goes to the lower column."""
    n = min(n, scores.shape[1])
    best = np.empty((len(scores), n), dtype=np.intp)
    for row, values in zip(best, scores, strict=True):
        candidates = np.flatnonzero(values >= np.partition(values, -n)[-n])
        row[:] = candidates[np.argsort(-values[candidates], kind="stable")[:n]]
    return best


def profile_logits(components: np.ndarray, frequency: np.ndarray) -> np.ndarray:
    """Return the log ratio of smoothed topic-word distributions to the corpus frequency."""
    return np.log(_SMOOTHING + (1 - _SMOOTHING) * components / np.where(frequency > 0, frequency, np.inf))


def distinct_words(
    logits: Sequence[np.ndarray],
    frequency: np.ndarray,
    n_words: int,
    judge: Judge | None = None,
    pins: Sequence[np.ndarray] | None = None,
    breadth: tuple[float, float] = _FREQUENCY,
) -> list[np.ndarray]:
    """Rank words from the root down, so that each level says something new.

    `logits[l]` is topics x words, the log lift of a word in a topic up to a constant a topic.
    `pins[l]` holds the words, and below them the topics, that must list them first. A word that the
    corpus lacks comes last. `breadth` weights the frequency, at the root and at the leaves.
    """
    log_frequency = np.log(frequency, where=frequency > 0, out=np.full(len(frequency), -np.inf))
    listed = np.zeros(len(frequency), dtype=bool)
    ranked = []
    for level, lift in enumerate(logits):
        odds = np.exp(lift)
        bonus = _at(breadth, level, len(logits)) * log_frequency - _RIVALRY * np.log(odds.sum(axis=0))
        scores = lift + (bonus - _REPEAT_PENALTY * listed).astype(lift.dtype)
        if len(lift) > 1:
            scores[odds < (odds @ frequency.astype(lift.dtype))[:, None]] -= _DECISIVE
        if pins is not None:
            scores[pins[level][1], pins[level][0]] += 2 * _DECISIVE
        if judge is not None:
            candidates = top_columns(scores, _CANDIDATES)
            columns, cohesion = judge(level, candidates, np.take_along_axis(scores, candidates, axis=1))
            scores[np.arange(len(scores))[:, None], columns] += _at(_COHESION, level, len(logits)) * cohesion
        best = _take_turns(scores, top_columns(scores, max(n_words, _CANDIDATES)))
        listed[best[:, :_CORE]] = True
        ranked.append(best[:, :n_words])
    return ranked


def measure_cohesion(
    logits: Sequence[np.ndarray],
    frequency: np.ndarray,
    X: sp.csr_array,
    total: Callable[[np.ndarray], np.ndarray] = np.asarray,
    pins: Sequence[np.ndarray] | None = None,
) -> list[Cohesion]:
    """Measure, in the documents X, how well each likely keyword goes with its topic's core words.

    `total` sums an array over the processes that share X.
    """
    by_word = sp.csr_array((np.ones(X.nnz, dtype=np.float32), X.indices, X.indptr), shape=X.shape).T.tocsr()
    n_documents = int(total(np.array([X.shape[0]]))[0])
    measured = []

    def judge(level: int, candidates: np.ndarray, scores: np.ndarray) -> Cohesion:
        tables = _shrunk_npmi(total(_joint_counts(by_word[words] for words in candidates)), n_documents)
        measured.append((candidates, _settle(tables, scores, _at(_COHESION, level, len(logits)))))
        return measured[-1]

    distinct_words(logits, frequency, _CORE, judge, pins)
    return measured


def merge_cohesion(old: Cohesion, new: Cohesion, new_share: float) -> Cohesion:
    """Average two measurements for the new candidates; one not measured before starts at its topic's mean."""
    same = new[0][:, :, None] == old[0][:, None, :]
    before = np.where(
        same.any(axis=2), (same * old[1][:, None, :]).sum(axis=2), old[1].mean(axis=1, keepdims=True)
    )
    return new[0], before + new_share * (new[1] - before)


def _at(ends: tuple[float, float], level: int, n_levels: int) -> float:
    return float(np.linspace(*ends, n_levels)[level]) if n_levels > 1 else sum(ends) / 2


def _joint_counts(blocks: Iterable[sp.csr_array]) -> np.ndarray:
    return np.stack([(block @ block.T).toarray() for block in blocks])


def _shrunk_npmi(joint: np.ndarray, n_documents: int) -> np.ndarray:
    """NPMI with one document added to both the seen and the expected count, so rare pairs are near 0."""
    alone = joint.diagonal(axis1=1, axis2=2).astype(np.float64)
    expected = alone[:, :, None] * alone[:, None, :] / n_documents
    npmi = np.log((joint + 1) / (expected + 1)) / -np.log((joint + 0.5) / (n_documents + 1))
    return npmi * (1 - np.eye(joint.shape[1]))


def _settle(npmi: np.ndarray, scores: np.ndarray, weight: float) -> np.ndarray:
    """Alternate between picking each topic's core words and scoring its candidates against them."""
    wanted = scores > -_DECISIVE / 2
    cohesion = np.zeros(scores.shape)
    for _ in range(4):
        place = np.argsort(np.argsort(-(scores + weight * cohesion), axis=1, kind="stable"), axis=1)
        core = ((place < _CORE) & wanted).astype(np.float64)
        others = np.maximum(core.sum(axis=1, keepdims=True) - core, 1)
        cohesion = (np.einsum("kij,kj->ki", npmi, core) / others).clip(0, 1)
    return cohesion


def _take_turns(scores: np.ndarray, ranked: np.ndarray) -> np.ndarray:
    """Reorder each topic's words: topics pick one at a time, and pay for a word that another has."""
    pool = ranked[:, :_CANDIDATES]
    # The floor keeps a word that the corpus lacks apart from one that is already picked.
    left = np.take_along_axis(scores, pool, axis=1).clip(-1e6, None)
    taken = np.zeros(scores.shape[1])
    turn = np.full(ranked.shape, _CONTESTED)
    for place in range(min(_CONTESTED, pool.shape[1])):
        for topic in np.argsort(-left.max(axis=1), kind="stable"):
            pick = (left[topic] - _SHARING_PENALTY * taken[pool[topic]]).argmax()
            turn[topic, pick], left[topic, pick] = place, -np.inf
            taken[pool[topic, pick]] += 1
    return np.take_along_axis(ranked, np.argsort(turn, axis=1, kind="stable"), axis=1)
