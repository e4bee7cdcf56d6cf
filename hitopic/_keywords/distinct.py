"""`words="distinct"`: coherent keywords that no other topic shows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from hitopic._keywords.top import Keywords, top_columns

# This is larger than any score. It puts seed words first, and words that are rare in the topic last.
_DECISIVE = 200.0
# Rounds of picking a topic's core words and scoring its candidates against them.
_SETTLING_ROUNDS = 4


@dataclass(frozen=True)
class Ranking:
    """The settings by which a model ranks keywords, which it stores. Most are for `words="distinct"`.

    A pair gives the weight for the roots and for the leaves. The levels between are interpolated.
    """

    # The weight of a word's log frequency, which gives the upper levels more common words.
    breadth: tuple[float, float]
    # The weight of a word's mean NPMI with the core words. It is lower for a root, whose keywords must cover
    # all its children.
    cohesion: tuple[float, float]
    # The penalty for a word that also scores high in other topics of the level.
    rivalry: float
    # The penalties for a core word of a higher level, and for a word that another topic of the level has
    # taken.
    repeat_penalty: float
    sharing_penalty: float
    # A topic's first words are its core. Topics take turns to pick their first `n_contested` words from their
    # best `n_candidates`. Cohesion is measured only for those candidates.
    n_core: int
    n_contested: int
    n_candidates: int
    # If topics are vectors, all use this scale, so that a broad topic competes evenly with a narrow one.
    cosine_scale: float
    # If topics are word distributions, this fraction of the corpus is mixed in, so that no log is infinite.
    smoothing: float


RANKING = Ranking(
    breadth=(1.0, 0.25),
    cohesion=(4.0, 36.0),
    rivalry=0.5,
    repeat_penalty=3.0,
    sharing_penalty=3.0,
    n_core=10,
    n_contested=15,
    n_candidates=64,
    cosine_scale=10.0,
    smoothing=0.05,
)


@dataclass(frozen=True)
class Cohesion:
    """Each topic's candidate words, and how well each goes with its core. Both are topics x candidates."""

    columns: np.ndarray
    values: np.ndarray


# A function that takes a level, its candidates and their scores, and returns the cohesion to rank by.
Judge = Callable[[int, np.ndarray, np.ndarray], Cohesion]


def profile_logits(components: np.ndarray, frequency: np.ndarray, smoothing: float) -> np.ndarray:
    """Return the log ratio of smoothed topic-word distributions to the corpus frequency."""
    return np.log(smoothing + (1 - smoothing) * components / np.where(frequency > 0, frequency, np.inf))


def distinct_words(
    logits: Sequence[np.ndarray],
    frequency: np.ndarray,
    n_words: int,
    ranking: Ranking,
    judge: Judge | None = None,
    pins: Sequence[np.ndarray] | None = None,
) -> list[Keywords]:
    """Rank words from the root down, so that each level says something new.

    `logits[l]` is topics x words, the log lift of a word in a topic up to a constant for each topic.
    `pins[l]` has the shape (2, n): word columns, then the topics that must list them first.
    A word that the corpus lacks comes last. A word's weight is 1 + its lead over the last candidate.
    """
    log_frequency = np.log(frequency, where=frequency > 0, out=np.full(len(frequency), -np.inf))
    listed = np.zeros(len(frequency), dtype=bool)
    ranked = []
    for level, lift in enumerate(logits):
        odds = np.exp(lift)
        breadth = _level_weight(ranking.breadth, level, len(logits))
        bonus = breadth * log_frequency - ranking.rivalry * np.log(odds.sum(axis=0))
        scores = lift + (bonus - ranking.repeat_penalty * listed).astype(lift.dtype)
        if len(lift) > 1:
            scores[odds < (odds @ frequency.astype(lift.dtype))[:, None]] -= _DECISIVE
        if pins is not None:
            scores[pins[level][1], pins[level][0]] += 2 * _DECISIVE
        if judge is not None:
            candidates = top_columns(scores, ranking.n_candidates)
            cohesion = judge(level, candidates, np.take_along_axis(scores, candidates, axis=1))
            weight = _level_weight(ranking.cohesion, level, len(logits))
            scores[np.arange(len(scores))[:, None], cohesion.columns] += weight * cohesion.values
        best, values = _take_turns(scores, top_columns(scores, max(n_words, ranking.n_candidates)), ranking)
        listed[best[:, : ranking.n_core]] = True
        # Seed words and avoided words are placed by rule, so their scores say nothing.
        is_scored = np.abs(values) < _DECISIVE * 3 / 4
        last = np.where(is_scored, values, _DECISIVE)[:, : ranking.n_candidates].min(axis=1, keepdims=True)
        ranked.append(Keywords.in_order(best, np.where(is_scored, values - last + 1, 0), n_words))
    return ranked


def measure_cohesion(
    logits: Sequence[np.ndarray],
    frequency: np.ndarray,
    X: sp.csr_array,
    ranking: Ranking,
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
        blocks = (by_word[words] for words in candidates)
        tables = _shrunk_npmi(total(np.stack([(block @ block.T).toarray() for block in blocks])), n_documents)
        weight = _level_weight(ranking.cohesion, level, len(logits))
        measured.append(Cohesion(candidates, _settle(tables, scores, weight, ranking.n_core)))
        return measured[-1]

    distinct_words(logits, frequency, ranking.n_core, ranking, judge, pins)
    return measured


def merge_cohesion(old: Cohesion, new: Cohesion, new_share: float) -> Cohesion:
    """Average two measurements for the new candidates. A missing old value is taken as the topic's mean."""
    same = new.columns[:, :, None] == old.columns[:, None, :]
    measured = (same * old.values[:, None, :]).sum(axis=2)
    before = np.where(same.any(axis=2), measured, old.values.mean(axis=1, keepdims=True))
    return Cohesion(new.columns, before + new_share * (new.values - before))


def _level_weight(ends: tuple[float, float], level: int, n_levels: int) -> float:
    """Return a level's weight, between that of the roots and that of the leaves."""
    return float(np.linspace(*ends, n_levels)[level]) if n_levels > 1 else sum(ends) / 2


def _shrunk_npmi(joint: np.ndarray, n_documents: int) -> np.ndarray:
    """NPMI with one document added to both the seen and the expected count, so rare pairs are near 0."""
    alone = joint.diagonal(axis1=1, axis2=2).astype(np.float64)
    expected = alone[:, :, None] * alone[:, None, :] / n_documents
    npmi = np.log((joint + 1) / (expected + 1)) / -np.log((joint + 0.5) / (n_documents + 1))
    return npmi * (1 - np.eye(joint.shape[1]))


def _settle(npmi: np.ndarray, scores: np.ndarray, weight: float, n_core: int) -> np.ndarray:
    """Alternate between picking each topic's core words and scoring its candidates against them."""
    wanted = scores > -_DECISIVE / 2
    cohesion = np.zeros(scores.shape)
    for _ in range(_SETTLING_ROUNDS):
        place = np.argsort(np.argsort(-(scores + weight * cohesion), axis=1, kind="stable"), axis=1)
        core = ((place < n_core) & wanted).astype(np.float64)
        others = np.maximum(core.sum(axis=1, keepdims=True) - core, 1)
        cohesion = (np.einsum("kij,kj->ki", npmi, core) / others).clip(0, 1)
    return cohesion


def _take_turns(scores: np.ndarray, ranked: np.ndarray, ranking: Ranking) -> tuple[np.ndarray, np.ndarray]:
    """Return each topic's words in a new order, and their scores.

    Topics pick one word at a time. A word's score is lowered each time that another topic picks it.
    """
    pool = ranked[:, : ranking.n_candidates]
    # The floor keeps a word that the corpus lacks apart from one that is already picked.
    left = np.take_along_axis(scores, pool, axis=1).clip(-1e6, None)
    taken = np.zeros(scores.shape[1])
    turn, price = np.full(ranked.shape, ranking.n_contested), np.zeros(ranked.shape)
    for place in range(min(ranking.n_contested, pool.shape[1])):
        for topic in np.argsort(-left.max(axis=1), kind="stable"):
            pick = (left[topic] - ranking.sharing_penalty * taken[pool[topic]]).argmax()
            turn[topic, pick], left[topic, pick] = place, -np.inf
            price[topic, pick] = taken[pool[topic, pick]]
            taken[pool[topic, pick]] += 1
    price = ranking.sharing_penalty * np.where(turn < ranking.n_contested, price, taken[ranked])
    order = np.argsort(turn, axis=1, kind="stable")
    values = np.take_along_axis(scores, ranked, axis=1) - price
    return np.take_along_axis(ranked, order, axis=1), np.take_along_axis(values, order, axis=1)
