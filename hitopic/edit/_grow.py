"""Adding the themes that a tree lacks."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils import check_random_state

from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.sparse import row_blocks, take_rows
from hitopic._compute.weighting import idf
from hitopic._inputs.columns import rereadable
from hitopic._leaves.boilerplate import stripped
from hitopic._leaves.counts import LeafWordCounts
from hitopic._leaves.matching import MATCHING
from hitopic._leaves.samples import Samples
from hitopic._model.curated import CuratedTopics
from hitopic._model.curation import GONE, Addition
from hitopic._model.unwrap import Unwrapped, unwrap
from hitopic.edit._likeness import leaf_cosines
from hitopic.edit._new_words import add_words, candidate_words, with_words
from hitopic.edit._novelty import fit_by_known_words, new_themes
from hitopic.edit._placing import place_leaves
from hitopic.edit._subject import Subject
from hitopic.edit._themes import sample_rows

# See `Addition`.
_SHARPNESS, _LEAD = 10.0, 0.1


def grow(model: Any, X: Any, *, random_state: Any = 0) -> Any:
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
    subject, seed = Subject(model, "grow"), int(check_random_state(random_state).randint(2**31))
    topics, draft = subject.topics, subject.draft
    batch, candidates = _read(subject.found, topics, X)
    filled = np.concatenate([np.diff(block.indptr) > 0 for _, block in row_blocks(batch, large=True)])
    counts = take_rows(batch, sample_rows(np.flatnonzero(filled), seed))
    rivals = np.flatnonzero(topics.curation.leaf_of_part != GONE)
    rows, themes = new_themes(topics, rivals, counts, seed)
    if not len(rows):
        return subject.result(draft.finish({"action": "grow"}))

    # Of the candidates, only the words of the new themes join the vocabulary.
    n_known = topics.parts.n_words
    frequency, counts = counts[:, n_known:].sign().sum(axis=0), counts[rows]
    kept = np.flatnonzero(counts[:, n_known:].sign().sum(axis=0) > 1)
    # The IDF counts only the rows that join the model, since the others may be its training rows.
    rarity = 1 + idf(frequency, topics.parts.corpus().n_documents + len(rows))
    words, columns = (
        {candidates[at]: rarity[at] for at in kept},
        np.append(np.arange(n_known), n_known + kept),
    )
    counts, batch = counts[:, columns], batch[:, columns] if candidates else batch
    leaf_counts = LeafWordCounts.count(counts, themes, themes.max() + 1, ProcessGroup())
    n_others = float(topics.parts.n_documents[rivals].sum())
    addition = Addition(leaf_counts, False, rivals, n_others, MATCHING, _SHARPNESS, _LEAD)
    draft.add_parts(addition, place_leaves(draft, leaf_cosines(topics, leaf_counts.table())))
    grown = subject.result(subject.counted(draft.finish({"action": "grow"}, words), Samples(batch)))
    add_words(unwrap(grown).before, words)
    return grown


def _read(found: Unwrapped, topics: CuratedTopics, X: Any) -> tuple[Any, list[str]]:
    """Return the rows, over the model's words and then the candidates; and those."""
    X = rereadable(X)
    words = found.model._samples(found.prepare(X), None).words
    if candidates := candidate_words(found, X, fit_by_known_words(topics, words)):
        words = sp.csr_array(Unwrapped(found.model, with_words(found.before, candidates)).prepare(X))
        words = take_rows(stripped(words, topics.boilerplate), np.arange(words.shape[0]))
    return words, candidates
