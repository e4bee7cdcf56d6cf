"""How much of each text a model can read."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

from hitopic._inputs.steps import plain_vocabulary, run_steps
from hitopic._inputs.texts import read_texts
from hitopic._model.unwrap import Unwrapped


def known_shares(found: Unwrapped, X: Any) -> np.ndarray | None:
    """Return the share of each text's tokens that the vocabulary has; 0 for a text with no token.

    It is None if no vectorizer with a vocabulary reads the texts, or if they are open files.
    """
    at = next((at for at, step in enumerate(found.before) if isinstance(step, CountVectorizer)), None)
    if at is None or found.before[at].input == "file":
        return None
    # Most pairs of words are rare, so counting longer n-grams would make every text look foreign.
    reader = copy.copy(found.before[at])
    reader.ngram_range = (reader.ngram_range[0],) * 2
    known = plain_vocabulary(found.before) or set(found.words() or reader.vocabulary_)
    texts = read_texts("X", run_steps(found.before[:at], X))
    tokenized = (list(tokens) for tokens in map(reader.build_analyzer(), texts))
    return np.array([sum(token in known for token in tokens) / max(len(tokens), 1) for tokens in tokenized])
