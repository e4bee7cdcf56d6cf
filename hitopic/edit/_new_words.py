"""Adding words to the vectorizer of a pipeline."""

from __future__ import annotations

import copy
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import (
    CountVectorizer,
    HashingVectorizer,
    TfidfTransformer,
    TfidfVectorizer,
)

from hitopic._inputs.steps import plain_vocabulary, run_steps
from hitopic._inputs.texts import read_texts
from hitopic._validation import is_integer, warn


def candidate_words(steps: Sequence[Any], X: Any, n_trained: float) -> dict[str, float]:
    """Return the words of `X` that the vectorizer lacks and would keep, each with its IDF.

    `max_df` and the IDF count the `n_trained` earlier documents too. A fixed vocabulary gets no words.
    """
    if plain_vocabulary(steps) is None:
        if steps and not any(isinstance(step, HashingVectorizer) for step in steps):
            kinds = ", ".join(type(step).__name__ for step in steps)
            warn(
                f"grow cannot add words through {kinds}, so it sees a new theme only by the words that the "
                "model already has. Read the topics that it adds, or fit again."
            )
        return {}
    at = _vectorizer_position(steps)
    vectorizer, texts = steps[at], read_texts("X", run_steps(steps[:at], X))
    if vectorizer.fixed_vocabulary_:
        return {}
    holding = Counter(word for words in map(vectorizer.build_analyzer(), texts) for word in set(words))
    n_all = n_trained + len(texts)
    fewest = vectorizer.min_df if is_integer(vectorizer.min_df) else vectorizer.min_df * len(texts)
    most = vectorizer.max_df if is_integer(vectorizer.max_df) else vectorizer.max_df * n_all
    new = sorted(holding.keys() - vectorizer.vocabulary_.keys())
    return {
        word: np.log((1 + n_all) / (1 + holding[word])) + 1
        for word in new
        if max(fewest, 2) <= holding[word] <= most
    }


def add_words(steps: Sequence[Any], words: dict[str, float]) -> None:
    """Append words to fitted steps, in place. Nothing that the steps held is written to."""
    if not words:
        return
    vectorizer, *later = steps[_vectorizer_position(steps) :]
    columns = {word: at for at, word in enumerate(words, len(vectorizer.vocabulary_))}
    vectorizer.vocabulary_ = vectorizer.vocabulary_ | columns
    # A TfidfVectorizer weights through a transformer of its own.
    for step in [vectorizer._tfidf, *later] if isinstance(vectorizer, TfidfVectorizer) else later:
        if hasattr(step, "n_features_in_"):
            step.n_features_in_ += len(words)
        if isinstance(step, TfidfTransformer) and step.use_idf:
            step.idf_ = np.append(step.idf_, list(words.values())).astype(step.idf_.dtype)


def with_words(steps: Sequence[Any], words: dict[str, float]) -> list[Any]:
    """Return copies of the steps that have these words too."""
    copies = copy.deepcopy(list(steps)) if words else list(steps)
    add_words(copies, words)
    return copies


def _vectorizer_position(steps: Sequence[Any]) -> int:
    return max(at for at, step in enumerate(steps) if isinstance(step, CountVectorizer))
