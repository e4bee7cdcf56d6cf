"""The edits that learn from examples: assigning documents to a leaf, and making a new leaf from them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from hitopic._inputs.columns import check_row_order, column_values
from hitopic.edit._documents import Documents
from hitopic.edit._examples import Examples
from hitopic.edit._likeness import leaf_cosines
from hitopic.edit._new_words import candidate_words, word_idfs
from hitopic.edit._novelty import fit_by_known_words
from hitopic.edit._placing import place_leaves
from hitopic.edit._subject import Subject

# A few examples hold few of their theme's words, so they match its other documents less well than a large
# leaf does. `refile` forgives at most this much of a score.
_REFILE_ALLOWANCE = 0.5
# `add` forgives at most this much, divided by the fourth root of the number of examples.
_ADD_ALLOWANCE = 3.5


def refile(
    model: Any, X: Any, topics: Any, *, follow: bool = True, corpus: Any = None, embeddings: Any = None
) -> Any:
    """Return a new model that assigns these documents, and similar ones, to the leaves that you choose.

    Later edits and `partial_fit` leave the documents where you put them. The model recognizes each document
    by a hash of its word counts, so texts with the same counts move together.

    Parameters
    ----------
    model : fitted estimator, pipeline or search
    X : documents
        What `model.transform` takes.
    topics : str or Topic, or a sequence with one for each row of `X`
        The leaf or leaves to assign the documents to.
    follow : bool, default=True
        Whether similar documents move too. With False, only these documents move.
    corpus : documents, optional
        The training documents. If given, sizes and keywords also count the similar documents that move.
    embeddings : array-like of shape (n_documents, n_dimensions), optional
        The embeddings of `corpus` if that is given, and otherwise of `X`. They are used to find the leaves
        that the documents were in before.

    Returns
    -------
    estimator or pipeline

    Examples
    --------
    >>> import hitopic
    >>> X = [[1, 2, 0, 0, 0, 0], [1, 0, 2, 0, 0, 0], [0, 0, 0, 1, 2, 0], [0, 0, 0, 1, 0, 2]] * 15
    >>> model = hitopic.APHTM((2, 4), random_state=0).fit(X)
    >>> hitopic.edit.refile(model, X[:2], "1.1").predict_path(X[:2]).tolist()
    [['1', '1.1'], ['1', '1.1']]
    """
    subject = Subject(model, "refile")
    if not isinstance(follow, bool | np.bool_):
        raise TypeError(f"follow must be True or False; got {follow!r:.80}.")
    check_row_order({"X": X, "topics": topics})
    draft, examples = subject.draft, Examples(subject, *_read(X, corpus, embeddings), {})
    n_rows = examples.counts.shape[0]
    several = isinstance(topics, Iterable) and not isinstance(topics, str)
    if isinstance(topics, set | frozenset):
        raise ValueError("topics must be one id, or a list with one for each row of X; got a set.")
    given = column_values("topics", topics, "ids") if several else [topics] * n_rows
    if len(given) != n_rows:
        raise ValueError(f"topics has {len(given)} ids, but X has {n_rows} rows. Pass one, or one for each.")
    ids = [draft.find(topic, "topics") for topic in given]
    if parents := sorted(set(ids) - set(draft.ids[-1])):
        raise ValueError(f"topics must be leaves, but {parents[0]!r} has children. Choose one of its leaves.")
    leaves, parts = np.unique(ids, return_inverse=True)
    addition = examples.addition(parts, _REFILE_ALLOWANCE if follow else None, is_refile=True)
    draft.add_parts(addition, leaves.tolist())
    draft.add_up_above(ids[0])
    return examples.result({"action": "refile", "topics": ids, "follow": bool(follow)})


def add(
    model: Any, X: Any, name: str, *, parent: Any = None, corpus: Any = None, embeddings: Any = None
) -> Any:
    """Add a new leaf, which takes these example documents and similar ones.

    About ten examples are enough. In every document, the old leaves keep their weights relative to each
    other.

    Parameters
    ----------
    model : fitted estimator, pipeline or search
        A pipeline's vectorizer learns the new words that occur in two or more examples, as in `grow`.
    X : documents
        What `model.transform` takes.
    name : str
    parent : str or Topic, optional
        A topic above the leaves. By default the new leaf goes under the most similar topic, or under new
        parents if none is similar.
    corpus, embeddings : optional
        As in `refile`.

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
    >>> pipe = hitopic.edit.add(pipe, ["golf club swing", "golf club putt", "golf swing"], "Golf")
    >>> hitopic.get_topic_tree(pipe)[hitopic.predict_path(pipe, ["a golf club"])[0, -1]].name
    'Golf'
    """
    subject = Subject(model, "add")
    found, topics, draft = subject.found, subject.topics, subject.draft
    if not isinstance(name, str) or not name.strip():
        raise ValueError(f"name must be the text to call the new leaf by; got {name!r:.80}.")
    above = None if parent is None else draft.find(parent, "parent")
    if above in draft.ids[-1]:
        raise ValueError(f"parent must be a topic above the leaves, but {above!r} is a leaf.")
    documents, corpus = _read(X, corpus, embeddings)
    fit = fit_by_known_words(topics, documents.samples(found).words)
    candidates = candidate_words(found, documents.X, fit, min_df=2)
    words = word_idfs(topics, documents.words(found, candidates), candidates, len(fit))
    examples = Examples(subject, documents, corpus, words)
    addition = examples.addition(np.zeros(len(fit), dtype=int), _ADD_ALLOWANCE / len(fit) ** 0.25)
    if above is None:
        (leaf,) = place_leaves(draft, leaf_cosines(topics, addition.leaf_counts.table()))
    else:
        leaf = draft.add_leaf(above)
    draft.add_parts(addition, [leaf])
    draft.names[leaf] = name.strip()
    return examples.result({"action": "add", "name": name.strip(), "parent": above})


def _read(X: Any, corpus: Any, embeddings: Any) -> tuple[Documents, Documents | None]:
    if corpus is None:
        return Documents.of(X, embeddings), None
    return Documents.of(X), Documents.of(corpus, embeddings)
