"""The edits that read documents, for a `ByPassage`. Each of them sees only a pipeline and its passages."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

from hitopic._compute.sparse import membership_matrix
from hitopic._inputs.columns import check_row_order
from hitopic._model.unwrap import Unwrapped, check_passage_embeddings, unwrap
from hitopic._text.passages import Passages
from hitopic._text.vectorizer import poor_keywords
from hitopic.edit._anchors import follow_clusters
from hitopic.edit._documents import Documents
from hitopic.edit._learning import scores_of
from hitopic.edit._new_words import add_forms, forget_unused_forms
from hitopic.edit._recode import as_codes
from hitopic.edit._subject import Subject

Edit = TypeVar("Edit", bound=Callable[..., Any])


def on_passages(edit: Edit) -> Edit:
    """Let an edit take a ByPassage: cut its texts, and afterwards count the texts that mention each topic."""
    signature = inspect.signature(edit)

    @wraps(edit)
    def wrapper(model: Any, *args: Any, **kwargs: Any) -> Any:
        if (by_passage := unwrap(model).by_passage) is None:
            return edit(model, *args, **kwargs)
        subject, given = Subject(model, edit.__name__), signature.bind(model, *args, **kwargs).arguments
        has_examples = "corpus" in signature.parameters and given.get("query") is None
        whole = "X" if given.get("corpus") is None else "corpus"
        if has_examples and not isinstance(given["X"], Documents):
            given |= _examples(subject, given, has_embeddings=whole == "X")
        given[whole] = documents = as_documents(subject.found, given[whole], given.pop("embeddings", None))
        pipeline = by_passage.model_
        if edit.__name__ == "grow":
            pipeline = copy.deepcopy(pipeline, {id(subject.found.model): subject.found.model})
            add_forms(unwrap(pipeline).before, documents.X)
        edited = edit(**given | {"model": pipeline})
        forget_unused_forms(unwrap(edited).before)
        is_corpus = whole == "corpus" or not has_examples
        edited = follow_clusters(subject.found, edited, documents if is_corpus else None)
        return copy.deepcopy(getattr(model, "best_estimator_", model), {id(by_passage.model_): edited})

    return cast(Edit, wrapper)


def as_documents(found: Unwrapped, X: Any, embeddings: Any) -> Documents:
    """Return the rows that an edit reads, which are passages under ByPassage."""
    if found.by_passage is not None and not isinstance(X, Documents):
        X = found.passages(X)
        check_passage_embeddings(embeddings, X)
    return Documents.of(X, embeddings)


def _examples(subject: Subject, given: dict[str, Any], *, has_embeddings: bool) -> dict[str, Any]:
    """Return the arguments for the one passage of each example that it is an example for.

    Its other passages say other things. Moving them would also move every text that says those.
    """
    found, topics = subject.found, given.get("topics")
    passages, embeddings = found.passages(given["X"]), given.get("embeddings") if has_embeddings else None
    if len(lacking := np.setdiff1d(np.arange(passages.n_texts), passages.rows)):
        raise ValueError(f"{len(lacking)} row(s) of X, first row {lacking[0]}, have no word. Leave them out.")
    if topics is not None and (codes := as_codes(subject, topics, passages.n_texts)):
        check_row_order({"X": given["X"], "topics": topics})
        return {"X": passages, "topics": codes}
    if topics is None:
        scores = _in_common(found, passages)
    else:
        check_row_order({"X": given["X"], "topics": topics})
        scores = _match_topics(subject, as_documents(found, passages, embeddings), topics)
    order = np.lexsort((-scores, passages.rows))
    best = order[np.unique(passages.rows[order], return_index=True)[1]]
    return {"X": passages.take(best)} | (
        {} if embeddings is None else {"embeddings": np.asarray(embeddings)[best]}
    )


def _match_topics(subject: Subject, documents: Documents, topics: Any) -> np.ndarray:
    """Return how well each passage matches the topic that its text is to get."""
    samples = documents.samples(subject.found)
    is_own = subject.below(subject.find_each(topics, documents.X.n_texts))[documents.X.rows]
    scores = np.where(is_own, scores_of(subject.topics.leaves.described(), samples), -np.inf).max(axis=1)
    return np.where(subject.found.model._assign(samples).n_known > 0, scores, -np.inf)


def _in_common(found: Unwrapped, passages: Passages) -> np.ndarray:
    """Return how much each passage has of the words that the examples share and the corpus seldom has."""
    analyzer = getattr(found.before[0], "build_analyzer", CountVectorizer().build_analyzer)()
    counter = CountVectorizer(analyzer=lambda text: [*analyzer(text), ""], binary=True)
    holds, vocabulary = counter.fit_transform(passages.texts), found.vocabulary()
    shares = dict(zip(vocabulary, found.topics.corpus_shares().tolist(), strict=True))
    shares |= dict.fromkeys(["", *(vocabulary[at] for at in poor_keywords(found.before))], 1.0)
    rarest = 1 / found.topics.leaves.n_documents
    usual = np.array([shares.get(word, 0) for word in counter.get_feature_names_out()]).clip(rarest)
    n_texts = np.asarray((membership_matrix(passages.rows) @ holds > 0).sum(axis=0)).ravel()
    return holds @ (n_texts**2 * np.log(n_texts / len(passages) / usual).clip(0))
