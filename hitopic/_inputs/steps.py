"""The steps of a pipeline before its topic model: what they take, and the words that they give."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer, TfidfTransformer
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import Binarizer, FunctionTransformer, Normalizer
from sklearn.utils.validation import check_is_fitted

from hitopic._inputs.columns import count_rows, table_shape
from hitopic._inputs.texts import read_texts


class WordsLostError(ValueError):
    """A step after the vectorizer changes the columns and does not name them."""


def flatten(estimator: Any) -> list[Any]:
    """Return the steps of an estimator, a pipeline or a fitted search, however nested or frozen."""
    if estimator is None or isinstance(estimator, str):
        return []
    if isinstance(estimator, FrozenEstimator):
        return flatten(estimator.estimator)
    if isinstance(estimator, Pipeline):
        return [inner for _, step in estimator.steps for inner in flatten(step)]
    if hasattr(estimator, "refit") and hasattr(estimator, "estimator"):
        check_is_fitted(estimator, "best_estimator_", msg="Fit this %(name)s first, with refit=True.")
        return flatten(estimator.best_estimator_)
    return [estimator]


def takes_texts(step: Any) -> bool:
    return isinstance(step, CountVectorizer | HashingVectorizer)


def run_steps(steps: Sequence[Any], X: Any) -> Any:
    """Transform `X` by each step. A vectorizer gets a list of texts, whatever held them."""
    for step in steps:
        if takes_texts(step) and not isinstance(X, Iterator):
            X = read_texts("X", X)
        shape, X = table_shape(X), step.transform(X)
        if shape is not None and shape[0] != shape[1] == count_rows(X):
            raise ValueError(
                f"X is a table of {shape[0]} rows, but {type(step).__name__} gave {shape[1]}: it read the "
                'names of the columns as the texts. Pass the column, as in table["text"].'
            )
    return X


def words_out(steps: Sequence[Any]) -> Any:
    """Follow the column names through `steps`; None if they give none, as a hashing vectorizer does."""
    names = None
    unnamed: list[Any] = []
    for step in steps:
        if takes_texts(step):
            names, unnamed = None, []
        if not hasattr(step, "get_feature_names_out"):
            unnamed.append(step)
            continue
        names = _through_unnamed(unnamed, names)
        unnamed = []
        if isinstance(step, ColumnTransformer | FeatureUnion):
            names = _joined_words(step, names)
        else:
            names = step.get_feature_names_out() if names is None else step.get_feature_names_out(names)
    return _through_unnamed(unnamed, names)


def plain_vocabulary(steps: Sequence[Any]) -> dict[str, int] | None:
    """Return a vectorizer's `vocabulary_` if its columns surely reach the end of `steps` as they are.

    That avoids a call to `words_out`, which sorts the whole vocabulary.
    """
    for step in reversed(steps):
        if isinstance(step, CountVectorizer):
            is_stock = type(step).get_feature_names_out is CountVectorizer.get_feature_names_out
            return getattr(step, "vocabulary_", None) if is_stock else None
        is_elementwise = isinstance(step, FunctionTransformer) and isinstance(step.func, np.ufunc)
        if not (is_elementwise or type(step) in (TfidfTransformer, Normalizer, Binarizer)):
            break
    return None


def _through_unnamed(steps: Sequence[Any], names: Any) -> Any:
    """Return `names` if steps that name no columns, such as a square root, leave each in its place."""
    if names is None or not steps:
        return names
    # Column j holds the binary digits of j + 1, so no two columns have their nonzeros in the same rows.
    digits = np.arange(1, len(names) + 1) >> np.arange(len(names).bit_length())[:, None] & 1
    try:
        result = run_steps(steps, sp.csr_matrix(digits, dtype=np.float64))
        dense = result.toarray() if sp.issparse(result) else np.asarray(result)
        is_kept = np.array_equal(dense != 0, digits)
    except Exception:  # The steps are the user's own, and may refuse made-up counts in any way.
        is_kept = False
    if not is_kept:
        kinds = ", ".join(type(step).__name__ for step in steps)
        raise WordsLostError(f"The words are lost in {kinds}, which does not name its columns.")
    return names


def _joined_words(step: Any, names: Any) -> Any:
    """Return the columns of steps that run side by side. Only words that repeat need their step's name."""
    if isinstance(step, FeatureUnion):
        parts = [(name, part) for name, part in step.transformer_list if part != "drop"]
    else:
        widths = {name: at.stop - at.start for name, at in step.output_indices_.items()}
        parts = [(name, part) for name, part, _ in step.transformers_ if widths[name]]
    try:
        full = list(step.get_feature_names_out(names))
    except AttributeError:  # A part holds a step that names no columns.
        found = [(name, words_out(flatten(part))) for name, part in parts]
        if any(words is None for _, words in found):
            return None
        full = [f"{name}__{word}" for name, words in found for word in words]
    prefixes = {name for name, _ in parts}
    split = (name.partition("__") for name in full)
    words = [rest if rest and head in prefixes else head + mark + rest for head, mark, rest in split]
    return np.array(words if len(set(words)) == len(words) else full, dtype=object)
