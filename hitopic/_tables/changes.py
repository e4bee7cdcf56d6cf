"""What is different in new rows: the topics that rose or fell, and the words that rose in each."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp
from scipy import stats
from sklearn.feature_extraction.text import CountVectorizer

from hitopic._compute.bursts import bursting_words
from hitopic._compute.sparse import membership_matrix, row_blocks
from hitopic._inputs.columns import column_values, is_missing
from hitopic._inputs.steps import run_steps
from hitopic._inputs.texts import read_texts
from hitopic._tables.compared import Compared
from hitopic._tables.design import INTERCEPT, Design
from hitopic._tables.regression import Regression
from hitopic._tables.tally import MentionTally, Tally
from hitopic._text.vectorizer import is_poor_keyword
from hitopic._validation import check_confidence, check_integer, require
from hitopic.tree import TopicTree

if TYPE_CHECKING:
    import pandas as pd

# A word has risen in a topic if it is this many times as common there. The chance that any word of any
# topic rises by accident is at most the second value.
_LEAST_RISE, _FALSE_WORDS = 2.0, 0.05
# Fewer old texts than this cannot show a topic's usual words.
_FEWEST_OLD = 20
# A word that rose in all the texts is listed for each topic that has it in so many new ones.
_FEWEST_NEW = 3


def topic_changes(
    model: Any,
    X: Any,
    is_new: Any,
    *,
    level: int = -1,
    count: str = "texts",
    cluster: Any = None,
    sample_weight: Any = None,
    n_words: int = 5,
    confidence: float = 0.95,
    tree: TopicTree | None = None,
    embeddings: Any = None,
) -> pd.DataFrame:
    """Compare each topic's share of the new rows with its share of the others, and name the words that rose.

    The shares are those of `topic_shares`, and the test is that of `topic_effects`, with one addition. A leaf
    holds on to the texts that it was fitted on, so it can take fewer of any others. A change therefore counts
    only if it remains when each training text is assigned as if the fit had not seen it.

    An event can change a topic's words and not its share, so read both. In a pipeline of raw texts, the words
    include those that the model does not know.

    Parameters
    ----------
    model : fitted estimator, pipeline or search
    X : array-like, sparse or sequence of str
        The old and the new rows together, as `model.transform` takes them.
    is_new : array-like of bool, of shape (n_samples,)
        True for the new rows, such as `dates >= "2024-06"`.
    level : int, default=-1
        The level of the topics; 0 means the roots and -1 the leaves.
    count, cluster, sample_weight : optional
        As for `topic_shares`. They apply to the shares; the words are counted once for each text.
    n_words : int, default=5
        The largest number of words for each topic.
    confidence : float, default=0.95
        The confidence level of the intervals.
    tree, embeddings : optional
        As for `topic_shares`.

    Returns
    -------
    pandas.DataFrame
        One row per topic: `topic`, `label`, `share_new`, `share_old`, `difference` (new minus old), `low`,
        `high`, `p_value`, `q_value`, `n_new`, `n_old` (the numbers of rows in the topic) and `words`.
        `q_value` is Benjamini and Hochberg's false discovery rate. The interval and the test are NaN if
        either side is a single row or cluster. `words` is a tuple of the words that became at least twice as
        common in the topic, and rose by more than chance there or in all the texts. It is often empty.

    Examples
    --------
    >>> import hitopic
    >>> from sklearn.feature_extraction.text import CountVectorizer
    >>> from sklearn.pipeline import make_pipeline
    >>> old, new = ["cat dog pet", "tax debt bank"] * 30, ["cat dog pet"] * 4 + ["tax debt fraud"] * 16
    >>> pipe = make_pipeline(CountVectorizer(), hitopic.APHTM(2, random_state=0)).fit(old)
    >>> table = hitopic.topic_changes(pipe, old + new, [False] * 60 + [True] * 20)
    >>> table.nlargest(1, "difference")[["share_old", "share_new", "words"]].to_numpy().tolist()
    [[0.5, 0.8, ('fraud',)]]
    """
    pandas = require("pandas", extra="pandas")
    confidence, n_words = check_confidence(confidence), check_integer("n_words", n_words)
    flags, beside = _read_flags(is_new), {"cluster": cluster, "sample_weight": sample_weight}
    compared = Compared(model, X, level, tree, embeddings, count, is_new=is_new, **beside)
    given_rows = compared.rows_of_X("is_new", len(flags))
    new, weights = flags[given_rows], compared.row_weights(sample_weight)
    rows, clusters = compared.counted[weights[compared.counted] > 0], compared.row_clusters(cluster)
    if new[rows].all() or not new[rows].any():
        raise ValueError(
            f"is_new is {new[rows].all()} for every row that has a topic, so there is nothing to compare. "
            "Pass the old and the new rows together as X."
        )
    tally, readable, sides = compared.tally(), compared.readable, (rows[new[rows]], rows[~new[rows]])
    share_new, share_old = (
        tally.shares(own, weights[own]) for own in (readable[new[readable]], readable[~new[readable]])
    )
    n_new, n_old = (compared.members[own].sum(axis=0).astype(np.int64) for own in sides)
    difference, (low, high, p_value, q_value) = share_new - share_old, np.full((4, len(n_new)), np.nan)
    if all(len(np.unique(own if clusters is None else clusters[own])) > 1 for own in sides):
        matrix = np.column_stack([np.ones(len(rows)), new[rows]])
        design = Design([INTERCEPT, "new rows"], matrix, np.eye(2), ["", "old rows"], ["", ""])
        regression = Regression(design, rows, weights[rows], None if clusters is None else clusters[rows])
        regression.warn_of_lengths(compared)
        low, high, p_value = _test(regression, compared, tally, confidence)
        q_value = stats.false_discovery_control(p_value)
    return pandas.DataFrame(
        {
            "topic": compared.ids,
            "label": compared.labels,
            "share_new": share_new,
            "share_old": share_old,
            "difference": difference,
            # A corrected share is kept from falling below 0, which the regression does not do.
            "low": np.minimum(low, difference),
            "high": np.maximum(high, difference),
            "p_value": p_value,
            "q_value": q_value,
            "n_new": n_new,
            "n_old": n_old,
            "words": _rising_words(compared, given_rows, flags, n_words),
        }
    )


def _test(regression: Regression, compared: Compared, tally: Tally, confidence: float) -> list[np.ndarray]:
    """Return low, high and p-value. A change must also hold if the fit had seen none of the rows."""
    moves = MentionTally(compared.left_out() - compared.members)
    effect, low, high, p_value = np.concatenate(
        [
            regression.effects(values, len(compared.ids), confidence)
            for values in (tally.values, lambda *at: tally.values(*at) + moves.values(*at))
        ],
        axis=2,
    )
    return [low.min(axis=1), high.max(axis=1), np.where(effect.prod(axis=1) > 0, p_value.max(axis=1), 1)]


def _read_flags(is_new: Any) -> np.ndarray:
    values = column_values("is_new", is_new, "True and False")
    for position, value in enumerate(values):
        if is_missing(value) or np.ndim(value) or value not in (0, 1):
            raise ValueError(
                f"is_new must hold True or False for each row of X; got {value!r:.80} at position "
                f'{position}. Pass a comparison, such as dates >= "2024-06".'
            )
    return np.array(values, dtype=bool)


def _rising_words(
    compared: Compared, given_rows: np.ndarray, is_new: np.ndarray, n_words: int
) -> list[tuple[str, ...]]:
    holds, words = _all_words(compared)
    text_of = given_rows[compared.document_rows]
    if not compared.has_passages:
        # The documents of a tensor each count, though several share a row of X.
        text_of, is_new = compared.document_rows, is_new[text_of]
    by_topic, found = sp.csr_array(compared.document_topics.T), []

    def count(documents: np.ndarray) -> tuple[np.ndarray, int, np.ndarray, int]:
        """Return how many new texts hold each word and how many there are, and then the same for old ones."""
        texts, places = np.unique(text_of[documents], return_inverse=True)
        held, new = (membership_matrix(places, len(texts)) @ holds[documents]).sign(), is_new[texts]
        return held[new].sum(axis=0), new.sum(), held[~new].sum(axis=0), np.sum(~new)

    # The texts of an event are often spread over many topics, and too few in each to prove anything.
    in_all = count(np.unique(by_topic.indices))
    news, alpha = bursting_words(*in_all, least_rise=_LEAST_RISE, alpha=_FALSE_WORDS / 2), _FALSE_WORDS / 2
    for documents in np.split(by_topic.indices, by_topic.indptr[1:-1]):
        in_new, n_new, in_old, n_old = count(documents)
        if n_old < _FEWEST_OLD:
            # A topic that is nearly all new has no usual words, so its words are set against all texts.
            n_new, n_old = in_all[1::2]
        own = bursting_words(
            in_new, n_new, in_old, n_old, least_rise=_LEAST_RISE, alpha=alpha / len(compared.ids)
        )
        shared = news[
            (in_new[news] >= _FEWEST_NEW) & (in_new[news] * n_old >= _LEAST_RISE * in_old[news] * n_new)
        ]
        columns = np.union1d(own, shared)
        gains = in_new[columns] - in_old[columns] * n_new / n_old
        found.append(tuple(words[at] for at in columns[np.argsort(-gains, kind="stable")[:n_words]]))
    return found


def _all_words(compared: Compared) -> tuple[sp.csr_array, list[str]]:
    """Return documents x words, and those words. Raw texts are read again, for words that the model lacks."""
    found, n_documents = compared.found, compared.words.shape[0]
    at, reader = next(
        ((at, s) for at, s in enumerate(found.before) if isinstance(s, CountVectorizer)), (0, None)
    )
    if reader is not None and reader.input == "content" and not reader.fixed_vocabulary_:
        texts = read_texts("X", run_steps(found.before[:at], compared.texts))
        if len(texts) == n_documents:
            counter = CountVectorizer(analyzer=reader.build_analyzer(), binary=True)
            holds, terms = sp.csr_array(counter.fit_transform(texts)), counter.get_feature_names_out()
            stop_words = set(getattr(reader, "stop_words_", ()))
            is_kept = np.array([not is_poor_keyword(term, stop_words) for term in terms])
            return holds[:, is_kept], terms[is_kept].tolist()
    blocks = [block.sign() for _, block in row_blocks(compared.words, large=True)]
    return sp.vstack(blocks, format="csr"), found.vocabulary()
