"""Adding the themes that a tree lacks."""

from __future__ import annotations

from typing import Any

import numpy as np

from hitopic._compute.sparse import row_blocks, take_rows
from hitopic.edit._documents import Documents
from hitopic.edit._likeness import leaf_cosines
from hitopic.edit._new_words import candidate_words, word_idfs
from hitopic.edit._novelty import fit_by_known_words, new_themes, rival_addition
from hitopic.edit._placing import place_leaves
from hitopic.edit._subject import Subject
from hitopic.edit._themes import read_seed, sample_rows


def grow(model: Any, X: Any, *, embeddings: Any = None, random_state: Any = 0) -> Any:
    """Add leaves to an APHTM for the themes of `X` that its tree lacks, and none if it lacks none.

    A theme needs ten documents, and a tenth as many as the tree's average leaf has. A new leaf goes
    under the parent that is like it, or else gets new parents.
    In each row the old leaves keep their ratios.

    Parameters
    ----------
    model : fitted estimator, pipeline or search
        A pipeline's CountVectorizer or TfidfVectorizer also gains the words of the new themes, under
        its own `min_df`, unless you gave it a fixed `vocabulary`. Words that `max_df` removed stay out.
    X : documents
        What `model.transform` takes.
    embeddings : array-like of shape (n_documents, n_dimensions), optional
        Those of `X`, for a model that was fitted with embeddings. They help to find the themes.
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
    candidates = candidate_words(found, documents.X, fit_by_known_words(topics, samples.words))
    batch = documents.words(found, candidates)
    filled = np.concatenate([np.diff(block.indptr) > 0 for _, block in row_blocks(batch, large=True)])
    counts = take_rows(batch, sample_rows(np.flatnonzero(filled), seed))
    rows, themes = new_themes(topics, counts, seed)
    if not len(rows):
        return subject.result(draft.finish(edit))

    # Of the candidates, only the words of the new themes join the vocabulary.
    n_known, idfs = topics.parts.n_words, list(word_idfs(topics, batch, candidates, len(rows)).items())
    kept = np.flatnonzero(counts[rows][:, n_known:].sign().sum(axis=0) > 1)
    words, columns = dict(idfs[at] for at in kept), np.append(np.arange(n_known), n_known + kept)
    addition = rival_addition(topics, counts[rows][:, columns], themes)
    draft.add_parts(addition, place_leaves(draft, leaf_cosines(topics, addition.leaf_counts.table())))
    if candidates:
        samples = samples._replace(words=take_rows(batch, np.arange(batch.shape[0]))[:, columns])
    return subject.result(subject.counted(draft.finish(edit, words), samples), words)
