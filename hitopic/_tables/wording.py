"""The words by which each group talks about each topic."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp

from hitopic._clusters.counts import Counts
from hitopic._compute.arrays import divide
from hitopic._compute.sparse import row_of_each, select, take_rows
from hitopic._inputs.grouping import Groups
from hitopic._tables.compared import Compared
from hitopic._text.vectorizer import poor_keywords
from hitopic._validation import check_integer
from hitopic.tree import TopicTree

if TYPE_CHECKING:
    import pandas as pd

_BLOCK_ROWS = 2048
# In a topic that holds every document, each word's lift is 1. A little more puts the commonest first.
_NUDGE = 1.001
# One document can use any word by chance, so a word counts as held by this many fewer.
_DISCOUNT = 0.5


def topic_words(
    model: Any,
    X: Any,
    groups: Any,
    *,
    level: int = 0,
    n_words: int = 10,
    tree: TopicTree | None = None,
    embeddings: Any = None,
) -> pd.DataFrame:
    """Return the words that each group or period uses for each topic.

    They come from the group's documents that `predict_path` assigns to the topic. A word ranks high if many
    of those documents contain it, while few of the training documents or of the group's other documents do.
    So a slogan that a group uses everywhere does not come first in all its lists. Under `ByPassage`,
    the words come from the passages that mention the topic, and `n_documents` counts their texts.

    Parameters
    ----------
    model : fitted estimator, pipeline or search
    X, groups, level, tree, embeddings
        As for `topic_shares`.
    n_words : int, default=10
        The largest number of words for each group and topic.

    Returns
    -------
    pandas.DataFrame
        One row for each group and topic: `group`, `topic`, `label`, `words` (a tuple, best first) and
        `n_documents`, the number of documents that they come from. If that is 0, `words` is empty.

    Examples
    --------
    >>> import hitopic
    >>> from sklearn.feature_extraction.text import CountVectorizer
    >>> from sklearn.pipeline import make_pipeline
    >>> texts = ["pet vet cat", "pet vet dog"] * 6 + ["tax debt bank"] * 8
    >>> pipe = make_pipeline(CountVectorizer(), hitopic.APHTM(2, random_state=0)).fit(texts)
    >>> table = hitopic.topic_words(pipe, texts, ["Ann", "Bo"] * 10, n_words=1)
    >>> table.loc[table["topic"] == "0", "words"].tolist()
    [('cat',), ('dog',)]
    """
    n_words, grouped = check_integer("n_words", n_words), Groups(groups)
    compared = Compared(model, X, level, tree, embeddings, **grouped.given)
    documents = np.flatnonzero(np.diff(compared.document_topics.indptr))
    group_rows = compared.rows_of_X("groups", len(grouped.codes))[compared.document_rows[documents]]
    vocabulary, in_corpus = compared.found.vocabulary(), compared.topics.corpus_shares()

    # In texts as short as passages the vectorizer counts stop words, which say nothing about a topic.
    avoided = poor_keywords(compared.found.before) if compared.has_passages else ()

    words: list[tuple[str, ...]] = []
    n_documents: list[int] = []
    for own in grouped.members(documents, group_rows):
        n_holding, in_group = sp.csr_array((len(compared.ids), len(vocabulary))), np.zeros(len(vocabulary))
        for block in np.array_split(own, len(own) // _BLOCK_ROWS + 1):
            holds = take_rows(compared.words, block).sign()
            n_holding += sp.csr_array(compared.document_topics[block].T) @ holds
            in_group += holds.sum(axis=0)
        sizes = compared.document_topics[own].sum(axis=0)
        n_holding = select(n_holding, ~np.isin(n_holding.indices, avoided))
        ranked = _rank(n_holding, sizes, Counts(in_group, len(own)), in_corpus, n_words)
        words += [tuple(vocabulary[at] for at in best) for best in ranked]
        rows = np.unique(compared.document_rows[own])
        n_documents += compared.members[rows].sum(axis=0).astype(int).tolist()
    return grouped.table(compared.ids, compared.labels, words=words, n_documents=n_documents)


def _rank(
    n_holding: sp.csr_array, sizes: np.ndarray, group: Counts, in_corpus: np.ndarray, n_words: int
) -> list[np.ndarray]:
    """Return each topic's best columns by p log(p / q), from how many of its documents hold each word."""
    topics, columns = row_of_each(n_holding), n_holding.indices
    p = n_holding.data / sizes[topics]
    elsewhere = divide(group.document_frequency[columns] - n_holding.data, group.n_documents - sizes[topics])
    # A word that training never saw is taken to be as rare as its rarest.
    q = np.maximum(in_corpus[columns].clip(in_corpus[in_corpus > 0].min(), 1), elsewhere)
    scores = (n_holding.data - _DISCOUNT) * np.log(_NUDGE * p / q)
    order = np.lexsort((columns, -scores, topics))
    return [columns[best[scores[best] > 0][:n_words]] for best in np.split(order, n_holding.indptr[1:-1])]
