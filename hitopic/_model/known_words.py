"""How much of each raw text a model can read, and a warning for texts that it cannot."""

from __future__ import annotations

import copy
from typing import Any, NamedTuple

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

from hitopic._clusters.fit_scale import UnknownWords
from hitopic._compute.arrays import divide
from hitopic._compute.sparse import take_rows
from hitopic._inputs.steps import plain_vocabulary, run_steps
from hitopic._inputs.texts import read_texts
from hitopic._model.unwrap import Unwrapped
from hitopic._validation import warn

# A row fits no topic if its fit is below this.
_POOR_FIT = 0.05
# Fewer such rows than this may be chance.
_FEWEST_POOR_ROWS = 5
# This many rows are enough to tell whether most fit no topic.
_CHECKED_ROWS = 1000


class KnownWords(NamedTuple):
    """The share of each text's tokens that the vocabulary has, and the unknown words that lower its fit."""

    shares: np.ndarray | None = None
    unknown: UnknownWords | None = None


def known_words(found: Unwrapped, X: Any, n_rows: int | None, rows: Any = slice(None)) -> KnownWords:
    """Count the known and unknown words in some `rows` of a pipeline's input.

    The result is empty unless each of the model's `n_rows` rows is one text, read by a CountVectorizer.
    """
    at = next((at for at, step in enumerate(found.before) if isinstance(step, CountVectorizer)), None)
    if at is None or found.before[at].input == "file":
        return KnownWords()
    vectorizer, texts = found.before[at], read_texts("X", run_steps(found.before[:at], X))
    if len(texts) != n_rows:
        return KnownWords()
    # Most pairs of words are rare, so counting longer n-grams would make every text look foreign.
    reader = copy.copy(vectorizer)
    reader.ngram_range = (reader.ngram_range[0],) * 2
    analyze = reader.build_analyzer()
    vocabulary = plain_vocabulary(found.before) or set(found.words() or vectorizer.vocabulary_)
    counts = []
    for row in np.arange(len(texts))[rows]:
        tokens = list(analyze(texts[row]))
        known = [token for token in tokens if token in vocabulary]
        counts.append((len(tokens), len(known), len(set(tokens)), len(set(known))))
    n_tokens, n_known_tokens, n_words, n_known = np.reshape(counts, (-1, 4)).T
    shares, topics = divide(n_known_tokens, n_tokens), found.topics
    # If the words were chosen by hand or by a later step, nothing says how many a usual text lacks.
    is_chosen = vectorizer.fixed_vocabulary_ or len(vectorizer.vocabulary_) != len(topics.frequency)
    if is_chosen or (cutoffs := topics.cutoffs(vectorizer)) is None:
        return KnownWords(shares)
    return KnownWords(shares, UnknownWords(n_words - n_known, n_known, cutoffs.rare + cutoffs.common))


def warn_if_most_fit_nothing(found: Unwrapped, X: Any, words: Any, counted: np.ndarray) -> None:
    """Warn if most `counted` rows are unlike the training documents. `words` is `X` as the model gets it."""

    def count_poor(rows: np.ndarray) -> int:
        unknown, block = known_words(found, X, words.shape[0], rows).unknown, take_rows(words, rows)
        fit = unknown.rank() if unknown else np.ones(len(rows))
        if scale := found.topics.fit_scale:
            fit = scale.lenient_rank(*found.topics.matcher.best(block), unknown)
        return int(np.sum(fit < _POOR_FIT))

    checked = np.random.default_rng(0).permutation(counted)[:_CHECKED_ROWS]
    if len(checked) and count_poor(checked) >= max(_FEWEST_POOR_ROWS, len(checked) // 2 + 1):
        warn(
            f"{count_poor(np.arange(words.shape[0]))} of {words.shape[0]} rows fit no topic: they are unlike "
            "the training documents, so these results say little about them. Check their language and "
            "subject, or fit a model on texts like these."
        )
