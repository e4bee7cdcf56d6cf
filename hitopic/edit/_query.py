"""A leaf that takes whatever matches a query.

A model sees only counts, so the vectorizer gets a column that says whether a text matches. The model takes
that column out of each row before it reads the words, and its rule `Query` files the rows that had it.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse as sp

from hitopic._compute.sparse import MappedRows
from hitopic._inputs.steps import plain_vocabulary
from hitopic._inputs.texts import texts_in
from hitopic._model.unwrap import Unwrapped
from hitopic._text.query import matches
from hitopic._text.vectorizer import QUERY_PREFIX, reads_queries
from hitopic.edit._counting import Recount
from hitopic.edit._documents import Documents, some_rows
from hitopic.edit._learning import with_query
from hitopic.edit._subject import Subject

# With this IDF, a TfidfTransformer scales a text's words as it would without the column.
_IDF = 1e-9


def add_query(subject: Subject, documents: Documents, name: str, query: str, above: str) -> Any:
    """Return the model with a new leaf for `query` below the topic `above`, or below a new root for ""."""
    found, draft = subject.found, subject.draft
    vocabulary = _vocabulary(found)
    if (texts := texts_in(documents.X)) is None:
        raise ValueError(f"With a query, X must be a column of raw texts; got {documents.X!r:.80}.")
    if not (is_match := matches(query, texts)).any():
        raise ValueError(f"No text of X matches the query {query!r}. Check it, or pass texts that match.")
    term, samples = QUERY_PREFIX + str(query), documents.samples(found)
    new_words = {} if term in vocabulary else {term: _IDF}
    words = _widened(samples.words, len(vocabulary) + len(new_words))
    own = some_rows(samples._replace(words=words), np.flatnonzero(is_match))
    leaves = with_query(subject.topics.leaves, subject.shown, own, vocabulary.get(term, len(vocabulary)))
    draft.add_clusters([draft.add_leaf(above)])
    draft.name_branch(name)
    edit = {"action": "add", "name": name, "query": str(query), "parent": above, **documents.entry(found)}
    recount = Recount(subject, draft.finish(edit, new_words), leaves)
    return subject.result(*recount.matches(documents, words, is_match), new_words)


def _vocabulary(found: Unwrapped) -> dict[str, int]:
    if not reads_queries(found.before):
        got = ", ".join(type(step).__name__ for step in [*found.before, found.model])
        raise ValueError(
            "A query is matched with the raw texts, so it needs a pipeline whose first step is a "
            f"hitopic.TextVectorizer, and whose other steps keep its columns; got {got}. Fit "
            "make_pipeline(hitopic.TextVectorizer(), model), or leave out query and pass examples as X."
        )
    return plain_vocabulary(found.before) or {}


def _widened(X: Any, width: int) -> MappedRows:
    def widen(block: sp.csr_array) -> sp.csr_array:
        return sp.csr_array((block.data, block.indices, block.indptr), (block.shape[0], width))

    return MappedRows(X, widen, width)
