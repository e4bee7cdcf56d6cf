"""The estimators' own methods as functions, which also take a pipeline or a search."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from hitopic._inputs.columns import rereadable, row_index
from hitopic._inputs.steps import flatten
from hitopic._inputs.texts import texts_in
from hitopic._model.known_words import known_words
from hitopic._model.tree import build_tree, find_examples
from hitopic._model.unwrap import unwrap
from hitopic._text.vectorizer import joined_forms, poor_keywords
from hitopic.tree import TopicTree


def get_topic_tree(
    estimator: Any,
    feature_names: Any = None,
    *,
    n_words: int = 10,
    words: str = "auto",
    X: Any = None,
    documents: Any = None,
    n_documents: int = 5,
    embeddings: Any = None,
) -> TopicTree:
    """Return the topic tree of an estimator, a pipeline or a fitted search.

    The other arguments are those of the estimators' `get_topic_tree`. With a pipeline, you need not pass the
    vocabulary or `documents`, because `X` is then the raw texts.

    Examples
    --------
    >>> import hitopic
    >>> from sklearn.feature_extraction.text import CountVectorizer
    >>> from sklearn.pipeline import make_pipeline
    >>> texts = ["cat dog pet"] * 12 + ["tax debt bank"] * 8
    >>> pipe = make_pipeline(CountVectorizer(), hitopic.APHTM(2, random_state=0)).fit(texts)
    >>> sorted(hitopic.get_topic_tree(pipe, n_words=3)["0"].words)
    ['cat', 'dog', 'pet']
    """
    found, index = unwrap(estimator), row_index(X)
    rows = None
    if X is not None and found.by_passage is not None:
        if documents is not None:
            raise ValueError("The example documents of ByPassage are passages of X, so leave out documents.")
        X = found.passages(X)
        rows, index = X.rows, range(X.n_texts) if index is None else index
    if X is not None and found.before:
        X = rereadable(X)
        documents = texts_in(X) if documents is None else documents
        X = found.prepare(X, documents=documents, embeddings=embeddings)
    vocabulary = found.vocabulary(feature_names)
    avoided = poor_keywords(found.before or flatten(feature_names))
    keywords = found.topics.weighted_keywords(n_words, words, avoided)
    examples = find_examples(found.model, found.topics, X, documents, embeddings, n_documents, index, rows)
    return build_tree(found.topics, vocabulary, keywords, *examples, joined_forms(found.before))


def transform_levels(estimator: Any, X: Any, *, embeddings: Any = None) -> list[np.ndarray]:
    """Return one array of topic weights per level, from an estimator, a pipeline or a fitted search.

    Examples
    --------
    >>> import hitopic
    >>> from sklearn.feature_extraction.text import CountVectorizer
    >>> from sklearn.pipeline import make_pipeline
    >>> texts = ["cat dog pet"] * 12 + ["tax debt bank"] * 8
    >>> pipe = make_pipeline(CountVectorizer(), hitopic.APHTM(2, random_state=0)).fit(texts)
    >>> [weights.shape for weights in hitopic.transform_levels(pipe, ["my cat"])]
    [(1, 2)]
    """
    found = unwrap(estimator)
    if found.by_passage is not None:
        return found.by_passage.transform_levels(X, embeddings=embeddings)
    return found.model.transform_levels(found.prepare(X, embeddings=embeddings), embeddings=embeddings)


def predict_path(
    estimator: Any, X: Any, *, min_fit: float | None = None, embeddings: Any = None
) -> np.ndarray:
    """Return the ids of the topics that each sample is assigned to, from its root to its leaf.

    It takes an estimator, a pipeline or a fitted search, and returns an array of shape (n_samples, n_levels).
    A sample gets "" at every level if it has no topic, or if its fit score is below `min_fit`. Words that the
    vectorizer does not know lower that score. Under `ByPassage`, this is the text's main topic: the leaf
    whose passages have the most weight, among those that reach `min_fit`.

    Examples
    --------
    >>> import hitopic
    >>> from sklearn.feature_extraction.text import CountVectorizer
    >>> from sklearn.pipeline import make_pipeline
    >>> texts = ["cat dog pet"] * 12 + ["tax debt bank"] * 8
    >>> pipe = make_pipeline(CountVectorizer(), hitopic.APHTM(2, random_state=0)).fit(texts)
    >>> hitopic.predict_path(pipe, ["my cat", "the bank"]).tolist()
    [['0'], ['1']]
    """
    found = unwrap(estimator)
    if found.by_passage is not None:
        mentions = found.mentions(X, embeddings, fit=min_fit is not None)
        passages = mentions.passages
        unknown = known_words(found, passages, len(passages)).unknown if min_fit else None
        mentions = replace(mentions, assignment=mentions.assignment.with_min_fit(min_fit, unknown))
        paths = mentions.assignment.paths()
        return np.vstack([paths, np.full(paths.shape[1], "")])[mentions.main]
    X = rereadable(X) if min_fit else X
    data = found.prepare(X, embeddings=embeddings)
    assignment = found.assign(data, embeddings, fit=min_fit is not None)
    unknown = known_words(found, X, len(assignment.leaves)).unknown if min_fit else None
    return assignment.with_min_fit(min_fit, unknown).paths()
