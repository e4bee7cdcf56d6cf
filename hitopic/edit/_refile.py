"""The edits that learn from examples: assigning documents to a leaf, and making a new leaf from them."""

from __future__ import annotations

from typing import Any

import numpy as np

from hitopic._clusters.hashes import row_keys
from hitopic._clusters.samples import Samples
from hitopic._compute.sparse import take_rows
from hitopic._inputs.columns import check_row_order
from hitopic.edit._counting import Recount
from hitopic.edit._documents import Documents, some_rows
from hitopic.edit._learning import scores_of, with_corrections, with_new_leaves, with_pins
from hitopic.edit._new_words import candidate_words, word_idfs
from hitopic.edit._novelty import fit_by_known_words
from hitopic.edit._passages import on_passages
from hitopic.edit._placing import place_leaves
from hitopic.edit._query import add_query
from hitopic.edit._recode import lists_codes, with_lessons, with_text_codes
from hitopic.edit._subject import Subject


@on_passages
def refile(
    model: Any, X: Any, topics: Any, *, follow: bool = True, corpus: Any = None, embeddings: Any = None
) -> Any:
    """Return a new model that assigns these documents, and similar ones, to the topics that you choose.

    Later edits and `partial_fit` leave the documents where you put them. The model recognizes each document
    by a hash of its word counts, so texts with the same counts move together.

    If the model was fitted with `labels`, the documents also teach their codes, much as if they had been
    coded for the fit. Those that already have the right code teach it too.

    Parameters
    ----------
    model : fitted estimator, pipeline or search
    X : documents
        What `model.transform` takes.
    topics : str or Topic, or a sequence with one for each row of `X`
        The topics to assign the documents to, by id or by name, such as that of a code. Below a parent, each
        goes to the leaf that it matches best. Under `ByPassage`, only the passage of a text that best matches
        the topic moves. But a code is given to the whole text, which keeps its other codes if texts may have
        several. A list for each text, as in `labels`, gives it those codes and no others.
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
    if lists_codes(topics):
        return _recode(subject, documents, corpus, examples, topics, follow=bool(follow))
    given = subject.find_each(topics, examples.words.shape[0])
    _refuse_unreadable(examples.words @ (subject.topics.frequency > 0))
    leaves, targets = subject.topics.leaves, _targets(subject, examples, given)
    ids = [draft.ids[-1][leaf] for leaf in subject.topics.leaf_of_cluster[targets]]
    if follow:
        leaves, rows = with_lessons(subject, examples, targets)
        if len(rows):
            leaves = with_corrections(leaves, subject.shown, some_rows(examples, rows), targets[rows])
            draft.add_clusters([None] * len(set(targets[rows])))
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


def _recode(
    subject: Subject,
    documents: Documents,
    corpus: Documents | None,
    examples: Samples,
    topics: Any,
    *,
    follow: bool,
) -> Any:
    """Give whole texts their lists of codes. The `documents` are all their passages."""
    leaves = with_text_codes(subject, documents.X, examples, topics, follow=follow)
    edit = {
        "action": "recode",
        "codes": topics,
        "n_passages": np.bincount(documents.X.rows).tolist(),
        "follow": follow,
    }
    recount = Recount(subject, subject.draft.finish(edit | _entry(subject, documents, corpus)), leaves)
    return subject.result(*recount.examples(documents, corpus, {}, np.zeros(0, dtype=int)))


def _read(subject: Subject, X: Any, corpus: Any, embeddings: Any) -> tuple[Documents, Documents | None]:
    """Return the examples and any corpus. The embeddings are the corpus's, if there is one."""
    whole = None if corpus is None else Documents.of(corpus, embeddings)
    documents = Documents.of(X, None if whole else embeddings)
    if not all(each.samples(subject.found).are_documents for each in (documents, whole or documents)):
        raise ValueError("X must hold documents; got a tensor, whose slices cannot be assigned by hand.")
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
    """Return each example's new cluster: of those in its topic, the one that it matches best.

    One that is in a parent already keeps its cluster.
    """
    _, first, same = np.unique(row_keys(examples.words), return_index=True, return_inverse=True)
    if len(clashes := np.flatnonzero(np.array(ids) != np.array(ids)[first][same])):
        raise ValueError(
            f"Rows {first[same[clashes[0]]]} and {clashes[0]} of X have the same words, but different "
            "topics. The model cannot tell them apart, so give both one topic."
        )
    is_own, is_parent = subject.below(ids), ~np.isin(ids, subject.draft.ids[-1])
    scores = scores_of(subject.topics.leaves.described(), examples) if is_own.sum() > len(ids) else 0
    targets = np.where(is_own, scores, -np.inf).argmax(axis=1)
    if is_parent.any():
        now = subject.found.model._assign(examples).clusters
        targets = np.where(is_parent & is_own[np.arange(len(ids)), now], now, targets)
    return targets[first][same]


def _entry(subject: Subject, documents: Documents, corpus: Documents | None) -> dict[str, Any]:
    """Return the fields by which `edits_` knows the examples and the corpus again."""
    others = corpus.entry(subject.found) if corpus else {"embeddings": documents.embeddings is not None}
    return {"examples": documents.checksums(subject.found).tolist(), **others}
