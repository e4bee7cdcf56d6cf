"""Adding the themes that a tree lacks."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from hitopic._clusters.samples import Samples
from hitopic._compute.sparse import take_rows
from hitopic.edit._documents import Documents
from hitopic.edit._labels import with_labels
from hitopic.edit._likeness import leaf_cosines
from hitopic.edit._new_words import candidate_words, word_idfs
from hitopic.edit._novelty import fit_by_known_words, new_themes, rival_addition
from hitopic.edit._placing import place_leaves
from hitopic.edit._subject import Subject
from hitopic.edit._themes import read_seed

# A small theme's documents hold few of its words, so it matches new ones less well than a large leaf would.
# This much of a score is forgiven, divided by the root of the number of documents.
_ALLOWANCE = 3.0


def grow(model: Any, X: Any, *, embeddings: Any = None, random_state: Any = 0) -> Any:
    """Add leaves for the themes of `X` that the tree lacks.

    If `X` has no new theme, nothing is added. A theme needs ten documents, or up to thirty if the tree's
    leaves are large. Each theme gets one leaf, under a similar parent or else under new parents. In every
    document, the old leaves keep their weights relative to each other.

    Parameters
    ----------
    model : fitted estimator, pipeline or search
        A pipeline's TextVectorizer, CountVectorizer or TfidfVectorizer also learns the words of the new
        themes that reach its `min_df`, unless you gave it a fixed `vocabulary`. Words that `max_df` removed
        are not added.
    X : documents
        What `model.transform` takes.
    embeddings : array-like of shape (n_documents, n_dimensions), optional
        The embeddings of `X`, for a model that was fitted with embeddings. They help to find the themes.
    random_state : int, RandomState or None, default=0

    Returns
    -------
    estimator or pipeline

    Examples
    --------
    >>> import hitopic
    >>> from sklearn.feature_extraction.text import CountVectorizer
    >>> from sklearn.pipeline import make_pipeline
    >>> texts = ["pet cat purr", "pet dog bark", "cash tax levy", "cash bank loan"] * 15
    >>> pipe = make_pipeline(CountVectorizer(), hitopic.APHTM((2, 4), random_state=0)).fit(texts)
    >>> grown = hitopic.edit.grow(pipe, texts + ["golf club swing"] * 15)
    >>> grown[-1].edits_[0]["added"], sorted(hitopic.get_topic_tree(grown)["2"].words[:3])
    (['2', '2.0'], ['club', 'golf', 'swing'])
    """
    subject, documents, seed = Subject(model, "grow"), Documents.of(X, embeddings), read_seed(random_state)
    found, topics, draft = subject.found, subject.topics, subject.draft
    edit, samples = (
        {"action": "grow", "random_state": seed, **documents.entry(found)},
        documents.samples(found),
    )
    fit = fit_by_known_words(topics, samples.words)
    candidates = candidate_words(found, documents.X, fit)
    batch = documents.words(found, candidates)
    rows, themes = new_themes(topics, Samples(batch, samples.embeddings), fit, seed)
    if not len(rows):
        return subject.result(draft.finish(edit))

    # Of the candidates, only the words of the new themes join the vocabulary.
    n_known, idfs = topics.parts.n_words, list(word_idfs(topics, batch, candidates, len(rows)).items())
    counts = take_rows(batch, rows)
    kept = np.flatnonzero(counts[:, n_known:].sign().sum(axis=0) > 1)
    words, columns = dict(idfs[at] for at in kept), np.append(np.arange(n_known), n_known + kept)
    addition = rival_addition(topics, counts[:, columns], themes)
    addition = replace(addition, lead=addition.lead - _ALLOWANCE / np.bincount(themes).max() ** 0.5)
    draft.add_parts(addition, place_leaves(draft, leaf_cosines(topics, addition.leaf_counts.table())))
    if candidates:
        samples = samples._replace(words=take_rows(batch, np.arange(batch.shape[0]))[:, columns])
    curation = subject.counted(draft.finish(edit, words), samples)
    return subject.result(with_labels(subject, curation, documents), words)
