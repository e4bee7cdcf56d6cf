"""The edits that learn from examples: assigning documents to a leaf, and making a new leaf from them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from hitopic._clusters.hashes import row_keys
from hitopic._clusters.samples import Samples
from hitopic._compute.sparse import take_rows
from hitopic._inputs.columns import check_row_order, column_values
from hitopic.edit._counting import Recount
from hitopic.edit._documents import Documents
from hitopic.edit._learning import scores_of, with_corrections, with_new_leaves, with_pins
from hitopic.edit._new_words import candidate_words, word_idfs
from hitopic.edit._novelty import fit_by_known_words
from hitopic.edit._passages import on_passages
from hitopic.edit._placing import place_leaves
from hitopic.edit._query import add_query
from hitopic.edit._subject import Subject


@on_passages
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
        The embeddings of `corpus` if that is given, and otherwise of `X`. They help to find the similar
        documents.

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
    draft, (documents, corpus) = subject.draft, _read(subject, X, corpus, embeddings)
    examples = _examples(subject, documents, corpus, {})
    n_rows = examples.words.shape[0]
    several = isinstance(topics, Iterable) and not isinstance(topics, str)
    if isinstance(topics, set | frozenset):
        raise ValueError("topics must be one id, or a list with one for each row of X; got a set.")
    given = column_values("topics", topics, "ids") if several else [topics] * n_rows
    if len(given) != n_rows:
        raise ValueError(f"topics has {len(given)} ids, but X has {n_rows} rows. Pass one, or one for each.")
    ids = [draft.find(topic, "topics") for topic in given]
    if parents := sorted(set(ids) - set(draft.ids[-1])):
        raise ValueError(f"topics must be leaves, but {parents[0]!r} has children. Choose one of its leaves.")
    _refuse_unreadable(examples.words @ (subject.topics.frequency > 0))
    leaves, targets = subject.topics.leaves, _targets(subject, examples, ids)
    if follow:
        leaves = with_corrections(leaves, subject.shown, examples, targets)
        draft.add_clusters([None] * len(set(targets)))
    draft.add_up_above(ids[0])
    curation = draft.finish(
        {"action": "refile", "topics": ids, "follow": bool(follow), **_entry(subject, documents, corpus)}
    )
    recount = Recount(subject, curation, with_pins(leaves, examples.words, targets))
    return subject.result(*recount.examples(documents, corpus, {}, targets))


@on_passages
def add(
    model: Any,
    X: Any,
    name: str,
    *,
    query: str | None = None,
    parent: Any = None,
    corpus: Any = None,
    embeddings: Any = None,
) -> Any:
    """Add a new leaf, which takes these example documents and similar ones, or whatever matches a query.

    About ten examples are enough. In every document, the old leaves keep their weights relative to each
    other.

    Parameters
    ----------
    model : fitted estimator, pipeline or search
        A pipeline's vectorizer learns the new words that occur in two or more examples, as in `grow`.
    X : documents
        What `model.transform` takes. With a query, these are the texts to count the leaf's size and keywords
        on: all texts, or only the matches.
    name : str
    query : str, optional
        A search as in the explorer, such as "zip* broke OR broken". The leaf then takes every text that
        matches, also in later data, and no other. Only texts that you refile by hand, and the matches of a
        later query, go elsewhere. It needs a pipeline that starts with a `TextVectorizer`.
    parent : str or Topic, optional
        A topic above the leaves, or "" for a new root with the leaf's name. By default the leaf of a query
        gets such a root. Another goes under the most similar topic, or under new parents if none is similar.
    corpus, embeddings : optional
        As in `refile`. A query takes no `corpus`.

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
    above = None if parent is None else "" if parent == "" else draft.find(parent, "parent")
    if above in draft.ids[-1]:
        raise ValueError(f"parent must be a topic above the leaves, but {above!r} is a leaf.")
    if query is not None:
        if corpus is not None:
            raise ValueError("With a query, X is the corpus. Pass all texts as X, and leave out corpus.")
        return add_query(subject, Documents.of(X, embeddings), name.strip(), query, above or "")
    documents, corpus = _read(subject, X, corpus, embeddings)
    fit = fit_by_known_words(topics, documents.samples(found).words)
    candidates = candidate_words(found, documents.X, fit, min_df=2)
    words = word_idfs(topics, documents.words(found, candidates), candidates, len(fit))
    examples, groups = _examples(subject, documents, corpus, words), np.zeros(len(fit), dtype=int)
    _refuse_unreadable(examples.words.sum(axis=1))
    leaf = place_leaves(subject, examples, groups)[0] if above is None else draft.add_leaf(above)
    draft.add_clusters([leaf])
    draft.names[leaf] = name.strip()
    if above == "":
        draft.name_branch(name.strip())
    leaves = with_new_leaves(topics.leaves, subject.shown, examples, groups, [subject.kin(leaf)])
    edit = {"action": "add", "name": name.strip(), "parent": above, **_entry(subject, documents, corpus)}
    targets = groups + len(topics.leaves)
    recount = Recount(subject, draft.finish(edit, words), with_pins(leaves, examples.words, targets))
    return subject.result(*recount.examples(documents, corpus, words, targets), words)


def _read(subject: Subject, X: Any, corpus: Any, embeddings: Any) -> tuple[Documents, Documents | None]:
    """Return the examples and any corpus. The embeddings are the corpus's, if there is one."""
    whole = None if corpus is None else Documents.of(corpus, embeddings)
    documents = Documents.of(X, None if whole else embeddings)
    if not all(each.samples(subject.found).are_documents for each in (documents, whole or documents)):
        raise ValueError("X must hold documents; got a tensor, whose slices cannot be filed by hand.")
    return documents, whole


def _examples(
    subject: Subject, documents: Documents, corpus: Documents | None, new_words: dict[str, float]
) -> Samples:
    """Return the examples over the model's words and then the new ones, with any embeddings."""
    found = subject.found
    words, embeddings = documents.words(found, new_words), documents.samples(found).embeddings
    if embeddings is None and corpus and (given := corpus.samples(found).embeddings) is not None:
        rows = {key: row for row, key in enumerate(corpus.keys(found).tolist())}
        at = np.array([rows.get(key, -1) for key in documents.keys(found).tolist()])
        embeddings = given[at] if (at >= 0).all() else None
    return Samples(take_rows(words, np.arange(words.shape[0])), embeddings)


def _refuse_unreadable(amounts: np.ndarray) -> None:
    if len(empty := np.flatnonzero(amounts == 0)):
        raise ValueError(
            f"{len(empty)} row(s) of X, first row {empty[0]}, hold no word that the model knows, so it "
            "cannot tell them from other texts. Leave them out."
        )


def _targets(subject: Subject, examples: Samples, ids: list[str]) -> np.ndarray:
    """Return each example's new cluster: of those in its leaf, the one that it matches best."""
    column = {id: at for at, id in enumerate(subject.draft.ids[-1])}
    leaves = np.array([column[id] for id in ids])
    _, first, same = np.unique(row_keys(examples.words), return_index=True, return_inverse=True)
    if len(clashes := np.flatnonzero(leaves != leaves[first][same])):
        raise ValueError(
            f"Rows {first[same[clashes[0]]]} and {clashes[0]} of X have the same words, but different "
            "topics. The model cannot tell them apart, so give both one topic."
        )
    is_own = subject.topics.leaf_of_cluster == leaves[:, None]
    scores = scores_of(subject.topics.leaves.described(), examples) if is_own.sum() > len(ids) else 0
    return np.where(is_own, scores, -np.inf).argmax(axis=1)[first][same]


def _entry(subject: Subject, documents: Documents, corpus: Documents | None) -> dict[str, Any]:
    """Return the fields by which `edits_` knows the examples and the corpus again."""
    others = corpus.entry(subject.found) if corpus else {"embeddings": documents.embeddings is not None}
    return {"examples": documents.checksums(subject.found).tolist(), **others}
