"""Adding words to the vectorizer of a pipeline."""

import copy
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.feature_extraction.text import (
    CountVectorizer,
    HashingVectorizer,
    TfidfTransformer,
    TfidfVectorizer,
)

from hitopic._compute.sparse import row_blocks
from hitopic._compute.weighting import idf
from hitopic._inputs.steps import plain_vocabulary, run_steps
from hitopic._inputs.texts import read_texts
from hitopic._model.curated import CuratedTopics
from hitopic._model.cutoffs import Cutoffs
from hitopic._model.unwrap import Unwrapped
from hitopic._text.forms import join_forms
from hitopic._text.passages import Passages
from hitopic._text.shared_words import FEWEST_TEXTS, in_different_texts, shared_words, sources_of
from hitopic._text.stop_words import main_language
from hitopic._text.vectorizer import TextVectorizer, is_poor_keyword, used_min_df
from hitopic._validation import is_integer, warn

# The rows with a fit above this show how common a word was in the training texts, if there are this many.
_FAMILIAR_FIT, _FEWEST_FAMILIAR = 0.5, 20
# A word may have been this many times as common in the training texts as it is in those rows.
# Without such rows the limit also costs a new theme its commonest words, so it is less careful.
_MOST_DRIFT, _MOST_DRIFT_WITHOUT = 3, 2
# By chance, those rows may hold a word only this often, relative to the training texts.
_CHANCE = 0.8
# A word in this share of a batch's texts is a stop word, even if the batch has only one theme.
_NEARLY_ALL = 0.97


def candidate_words(found: Unwrapped, X: Any, fit: np.ndarray, min_df: int | None = None) -> dict[str, float]:
    """Return the words of `X` that the vectorizer lacks and would keep, each with an IDF of 1.

    The vectorizer has no record of the words that `max_df` removed. They are told from a new theme's by
    being common in the rows that fit the tree. `fit` is that of each row, by the words that the model has.
    `min_df` stands in for the vectorizer's. A fixed vocabulary gets no words.
    """
    steps = found.before
    if plain_vocabulary(steps) is None:
        if steps and not any(isinstance(step, HashingVectorizer) for step in steps):
            kinds = ", ".join(type(step).__name__ for step in steps)
            warn(
                f"This edit cannot add words through {kinds}, so it sees a new theme only by the words "
                "that the model already has. Read the topics that it adds, or fit again."
            )
        return {}
    at = _vectorizer_position(steps)
    vectorizer, texts = steps[at], read_texts("X", run_steps(steps[:at], X))
    if vectorizer.fixed_vocabulary_:
        return {}
    counter = CountVectorizer(analyzer=vectorizer.build_analyzer(), binary=True)
    try:
        holds, words = sp.csr_array(counter.fit_transform(texts)), counter.get_feature_names_out()
    except ValueError as error:
        if str(error).startswith("empty vocabulary;"):
            return {}
        raise
    is_known = np.array([word in vectorizer.vocabulary_ for word in words])
    fewest = used_min_df(vectorizer)
    fewest = fewest if is_integer(fewest) else fewest * len(texts)
    # The words are stored, so an edit may not be less careful about private ones than the fit was.
    is_careful = vectorizer.min_df == "auto" or fewest >= FEWEST_TEXTS
    is_new = ~is_known & (holds.sum(axis=0) >= max(min_df or fewest, FEWEST_TEXTS if is_careful else 2))
    if vectorizer.min_df == "auto":
        stop_words = set(vectorizer.stop_words_)
        is_content = np.array([not is_poor_keyword(word, stop_words) for word in words])
        is_new &= shared_words(holds, is_content, sources_of(X), is_known)
    cutoffs = found.topics.cutoffs(vectorizer) or Cutoffs.assumed(vectorizer)
    if cutoffs.ceiling < 1:
        is_familiar = fit > _FAMILIAR_FIT if len(fit) == len(texts) else np.zeros(len(texts), dtype=bool)
        has_familiar = is_familiar.sum() >= _FEWEST_FAMILIAR
        judged = holds[is_familiar] if has_familiar else holds
        frequency, n_texts = judged.sum(axis=0), judged.shape[0]
        if cutoffs.common:
            # Texts that are shorter than the training texts hold each word less often.
            most = cutoffs.ceiling * min(n_texts, frequency.sum() / cutoffs.length)
            most /= _MOST_DRIFT if has_familiar else _MOST_DRIFT_WITHOUT
        else:
            # No known word comes near `max_df`, so only plain evidence shows that it removed one.
            most = n_texts * (cutoffs.ceiling * _CHANCE if has_familiar else _NEARLY_ALL)
        is_new &= frequency <= most
    return dict.fromkeys(words[is_new].tolist(), 1.0)


def word_idfs(topics: CuratedTopics, X: Any, candidates: Iterable[str], n_joining: int) -> dict[str, float]:
    """Return the IDF of each candidate. They are the last columns of `X`.

    Only the `n_joining` rows that join the model add to its documents, since the others may be among those.
    """
    frequency = sum(
        block[:, len(topics.frequency) :].sign().sum(axis=0) for _, block in row_blocks(X, large=True)
    )
    rarity = 1 + idf(frequency, topics.leaves.n_documents + n_joining)
    return dict(zip(candidates, rarity.tolist(), strict=True))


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


def add_forms(steps: Sequence[Any], passages: Passages) -> None:
    """Join the forms of the unknown words that several of these texts share, in place, as a fit would."""
    vectorizer = steps[0]
    if not isinstance(vectorizer, TextVectorizer) or vectorizer.stop_words != "auto" or not len(passages):
        return
    analyze, stop_words = vectorizer.build_analyzer(), set(vectorizer.stop_words_)
    # The empty word keeps the vocabulary from being empty.
    counter = CountVectorizer(analyzer=lambda text: [*analyze(text), ""], binary=True)
    holds, words = sp.csr_array(counter.fit_transform(passages.texts)), counter.get_feature_names_out()
    is_new = in_different_texts(holds, holds, passages.rows)
    is_new &= [word not in vectorizer.vocabulary_ for word in words]
    frequency = dict(zip(words[is_new].tolist(), holds.sum(axis=0)[is_new].tolist(), strict=True))
    vectorizer._forms = vectorizer._forms | join_forms(frequency, main_language(stop_words), stop_words)


def forget_unused_forms(steps: Sequence[Any]) -> None:
    """Keep only the forms of the words that did join the vocabulary."""
    if isinstance(vectorizer := steps[0], TextVectorizer):
        known = {word for term in vectorizer.vocabulary_ for word in term.split(" ")}
        vectorizer._forms = {form: word for form, word in vectorizer._forms.items() if word in known}


def with_words(steps: Sequence[Any], words: dict[str, float]) -> list[Any]:
    """Return copies of the steps that have these words too."""
    copies = copy.deepcopy(list(steps))
    add_words(copies, words)
    return copies


def _vectorizer_position(steps: Sequence[Any]) -> int:
    return max(at for at, step in enumerate(steps) if isinstance(step, CountVectorizer))
