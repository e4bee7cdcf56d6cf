"""The word of each column, in whatever container the words come."""

from collections.abc import Iterable, KeysView, Mapping, Sequence, ValuesView
from collections.abc import Set as AbstractSet
from typing import Any

import numpy as np
from scipy.stats import rankdata

from hitopic._inputs.columns import column_values, row_index
from hitopic._inputs.steps import flatten, words_out
from hitopic._inputs.texts import as_string
from hitopic._validation import is_integer

# If words are listed in the order of their first occurrence, about half of the words come after their
# predecessor in the alphabet.
_MOST_ASCENDING = 0.6
# The number of standard errors that count as proof of that order.
_PROOF = 4


def read_vocabulary(
    feature_names: Any, n_words: int, known: Sequence[str] | None = None, X: Any = None
) -> list[str]:
    """Return one word a column, from a sequence, a fitted vectorizer or a pipeline prefix.

    `known` has the words of the columns if they are known from elsewhere, such as the header of `X`.
    Different words may replace them, but the same words in another order are a mistake. Without `known`, the
    counts in `X`, or one row of their totals, are used to detect that mistake.
    """
    if hasattr(feature_names, "get_feature_names_out"):
        feature_names = _words_of(feature_names)
    feature_names = in_column_order(feature_names)
    if isinstance(feature_names, str | Mapping | AbstractSet) or not hasattr(feature_names, "__len__"):
        raise ValueError(
            "feature_names must be a sequence of words in column order, or a fitted vectorizer; "
            f"got a {type(feature_names).__name__}."
        )
    words = [as_string(word) for word in column_values("feature_names", feature_names, "words")]
    if len(words) != n_words:
        raise ValueError(
            f"feature_names has {len(words)} words, but the model has {n_words} columns. "
            "Pass the vectorizer that made its training data, or fit again."
        )
    if known is not None and words != list(known) and set(words) == set(known):
        column = next(at for at, word in enumerate(words) if word != known[at])
        raise ValueError(
            f"feature_names has the words of the columns in another order: column {column} is "
            f"{known[column]!r}, not {words[column]!r}. Pass the fitted vectorizer, or leave it out. "
            "A vectorizer's vocabulary_ is not in column order."
        )
    if known is None and X is not None and _is_in_order_of_first_use(words, X):
        raise ValueError(
            "feature_names has the words in another order than the columns, as list(vectorizer.vocabulary_) "
            "has. Pass the fitted vectorizer, or its get_feature_names_out()."
        )
    return words


def _is_in_order_of_first_use(words: list[str], X: Any) -> bool:
    """Whether `words` seems to be in order of first occurrence, while the columns of `X` are alphabetical.

    Such a list starts with words that are common in `X` or occur early in it. This tests whether that is true
    when the columns are taken as alphabetical, and not when they are taken in the list's order.
    """
    if sum(map(str.__lt__, words, words[1:])) >= _MOST_ASCENDING * (len(words) - 1):
        return False
    columns = np.argsort(sorted(range(len(words)), key=words.__getitem__))
    # The first weights count all rows alike. Under the second, a word's first row outweighs the others.
    weights = np.arange(1.0, X.shape[0] + 1) ** np.array([[0], [-8]])
    ranks = rankdata(weights @ X, axis=1) - (len(words) + 1) / 2
    earliness = np.linspace(1, -1, len(words))
    errors = np.linalg.norm(ranks, axis=1) * earliness.std()
    return bool(np.any(ranks[:, columns] @ earliness > abs(ranks @ earliness) + _PROOF * errors))


def by_column(vocabulary: Mapping[str, int]) -> dict[str, int]:
    """Return a vectorizer's `vocabulary_` in column order. Its original order reveals the first texts."""
    return {word: vocabulary[word] for word in sorted(vocabulary, key=vocabulary.__getitem__)}


def _words_of(transformer: Any) -> Any:
    words = words_out(flatten(transformer))
    if words is None:
        raise ValueError(f"feature_names is a {type(transformer).__name__} that names no words. Pass a list.")
    return words


def in_column_order(words: Any) -> Any:
    """Sort words that come with their column numbers, as `vocabulary_.keys()` does."""
    if isinstance(words, KeysView | ValuesView):
        # The views of a dict show it as `mapping`, and those of other mappings as `_mapping`.
        mapping = getattr(words, "mapping", None) or getattr(words, "_mapping", {})
        columns: Iterable[Any] = mapping.values() if isinstance(words, KeysView) else mapping.keys()
        return _sorted_by(list(words), list(columns)) or list(words)
    index = row_index(words)
    if index is not None and words.ndim == 1 and index.inferred_type == "string":
        return _sorted_by(list(index), list(words)) or words
    return words


def _sorted_by(words: list[Any], columns: list[Any]) -> list[Any] | None:
    """Return the words by column, or None if `columns` are not the numbers 0, 1, 2, ... in some order."""
    if not all(map(is_integer, columns)) or sorted(columns) != list(range(len(words))):
        return None
    return [word for _, word in sorted(zip(columns, words, strict=True))]
