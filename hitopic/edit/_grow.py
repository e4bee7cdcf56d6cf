"""Adding the themes that a tree lacks."""

from __future__ import annotations

from typing import Any

import numpy as np

from hitopic._clusters.samples import Samples
from hitopic._compute.sparse import MappedRows
from hitopic._text.shared_words import sources_of
from hitopic.edit._counting import Recount
from hitopic.edit._documents import Documents, some_rows
from hitopic.edit._events import Groups, focused, with_events
from hitopic.edit._learning import with_new_leaves
from hitopic.edit._new_words import candidate_words, word_idfs
from hitopic.edit._novelty import REACH, fit_by_known_words, new_themes, trust
from hitopic.edit._passages import on_passages
from hitopic.edit._placing import place_leaves
from hitopic.edit._subject import Subject
from hitopic.edit._themes import read_seed


@on_passages
def grow(model: Any, X: Any, *, embeddings: Any = None, random_state: Any = 0) -> Any:
    """Add leaves for the themes of `X` that the tree lacks.

    A theme is a group of documents that fit no leaf well. It may also be an event whose documents do fit old
    leaves, but share words that are five times as common as they were in those leaves. An event's leaf takes
    the documents that have its words, old ones too.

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
    return grown(model, X, embeddings=embeddings, random_state=random_state, events=True)


def grown(model: Any, X: Any, *, embeddings: Any = None, random_state: Any = 0, events: bool = False) -> Any:
    """Do as `grow`. An entry of `edits_` that does not say "events" was made without looking for them."""
    subject, documents, seed = Subject(model, "grow"), Documents.of(X, embeddings), read_seed(random_state)
    found, topics, draft = subject.found, subject.topics, subject.draft
    edit, samples = (
        {"action": "grow", "random_state": seed, **documents.entry(found)}
        | ({"events": True} if events else {}),
        documents.samples(found),
    )
    fit = fit_by_known_words(topics, samples.words)
    candidates = candidate_words(found, documents.X, fit)
    batch = Samples(documents.words(found, candidates), samples.embeddings, matched=samples.matched)
    fit = fit * trust(subject, samples, batch)
    vocabulary = [*(found.words() or ()), *candidates]
    rows, themes = new_themes(subject, batch, fit, seed, vocabulary)
    groups = Groups(rows, themes, np.zeros(themes.max(initial=-1) + 1, dtype=bool))
    if events:
        rows, themes, _ = groups = with_events(
            subject, samples, batch, groups, vocabulary, sources_of(documents.X)
        )
    if not len(rows):
        curation = draft.finish(edit)
        # A tensor's new authors and months count all the same.
        if documents.places(found):
            return subject.result(*Recount(subject, curation, topics.leaves).batch(documents, samples.words))
        return subject.result(curation)

    # Of the candidates, only the words of the new themes join the vocabulary.
    n_known, idfs = len(topics.frequency), list(word_idfs(topics, batch.words, candidates, len(rows)).items())
    learned = some_rows(batch, rows)
    kept = np.flatnonzero(learned.words[:, n_known:].sign().sum(axis=0) > 1)
    words, columns = dict(idfs[at] for at in kept), np.append(np.arange(n_known), n_known + kept)
    learned = learned._replace(words=learned.words[:, columns])
    draft.add_clusters(ids := place_leaves(subject, learned, themes, np.flatnonzero(groups.is_event)))
    leaves = with_new_leaves(
        topics.leaves, subject.shown, learned, themes, list(map(subject.kin, ids)), REACH
    )
    leaves = focused(leaves, subject.shown, learned, groups)
    narrowed = MappedRows(batch.words, lambda block: block[:, columns], len(columns))
    return subject.result(
        *Recount(subject, draft.finish(edit, words), leaves).batch(documents, narrowed), words
    )
