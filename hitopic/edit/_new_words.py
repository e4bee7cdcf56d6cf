"""Adding words to the vectorizer of a pipeline."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer

from hitopic._validation import is_integer


def candidate_words(steps: Sequence[Any], texts: Sequence[Any]) -> dict[str, float]:
    """Return the words of the texts that the vectorizer lacks and would keep, each with its IDF.

    There are none if the steps cannot take new words, or the user fixed the vocabulary.
    """
    if not steps or not isinstance(steps[0], CountVectorizer) or steps[0].fixed_vocabulary_:
        return {}
    if not all(isinstance(step, TfidfTransformer) for step in steps[1:]):
        return {}
    vectorizer, holding = steps[0], dict[str, int]()
    for words in map(vectorizer.build_analyzer(), texts):
        for word in set(words).difference(vectorizer.vocabulary_):
            holding[word] = holding.get(word, 0) + 1
    fewest, most = (
        limit if is_integer(limit) else limit * len(texts) for limit in (vectorizer.min_df, vectorizer.max_df)
    )
    kept = sorted(word for word, count in holding.items() if max(fewest, 2) <= count <= most)
    return {word: np.log((1 + len(texts)) / (1 + holding[word])) + 1 for word in kept}


def add_words(steps: Sequence[Any], words: dict[str, float]) -> None:
    """Append words to fitted steps, in place. Nothing that the steps held is written to."""
    for step in steps if words else ():
        # A TfidfVectorizer weights through a transformer of its own.
        weighter = step._tfidf if isinstance(step, TfidfVectorizer) else step
        if isinstance(step, CountVectorizer):
            step.vocabulary_ = step.vocabulary_ | {
                word: at for at, word in enumerate(words, len(step.vocabulary_))
            }
        if isinstance(weighter, TfidfTransformer):
            if hasattr(weighter, "n_features_in_"):
                weighter.n_features_in_ += len(words)
            if weighter.use_idf:
                weighter.idf_ = np.append(weighter.idf_, list(words.values())).astype(weighter.idf_.dtype)


def with_words(steps: Sequence[Any], words: dict[str, float]) -> list[Any]:
    """Return copies of the steps that have these words too."""
    copies = copy.deepcopy(list(steps)) if words else list(steps)
    add_words(copies, words)
    return copies
