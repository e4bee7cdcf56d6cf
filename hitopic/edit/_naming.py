"""Naming every topic from its documents."""

from collections.abc import Callable, Mapping
from typing import Any

import scipy.sparse as sp

from hitopic._compute.sparse import membership_matrix
from hitopic._inputs.columns import rereadable
from hitopic._inputs.texts import read_documents, texts_in
from hitopic._model.base import curated_topics
from hitopic._model.functions import get_topic_tree
from hitopic._model.unwrap import Unwrapped, unwrap
from hitopic._text.shared_words import sources_of
from hitopic._text.vectorizer import TextVectorizer, joined_forms
from hitopic._validation import warn
from hitopic.edit._naming_answers import read_answer
from hitopic.edit._naming_phrases import PhraseNamer, Rows
from hitopic.edit._naming_prompts import EXAMPLES, write_prompt
from hitopic.edit._rename import rename
from hitopic.edit._subject import Subject
from hitopic.tree import Topic, TopicTree


def name_topics(
    model: Any,
    X: Any,
    *,
    ask: Callable[[str], str] | None = None,
    renew: bool = True,
    documents: Any = None,
    feature_names: Any = None,
    embeddings: Any = None,
) -> Any:
    """Name each topic that you have not named, by phrases from its documents or by a language model.

    A name has up to three phrases, each of which is in a tenth of the topic's texts and keeps its "not". If
    no phrase is that common, the name is the best single one. A parent's phrases are chosen to cover its
    children, and may be in only a twentieth of its texts. A topic with one child takes that child's name.

    No two topics of a level get the same name. Names that you gave through `rename`, seed words or labels are
    never replaced.

    Parameters
    ----------
    model : fitted estimator, pipeline or search
        Under `ByPassage`, a topic is named by the phrases in which its passages use its anchors.
    X : documents
        What `model.transform` takes.
    ask : function from str to str, optional
        Sends a prompt to a language model of your choice, and returns the answer. A prompt quotes some
        documents. The function is called once for each topic, leaves first, and once more if its answer is
        another topic's name. JSON, code fences, quotes or a sentence around the name are removed. If it
        fails, or its answer holds no short name, the topic keeps its name or is named by phrases, with a
        warning. Ctrl+C stops the calls and keeps the finished names.
    renew : bool, default=True
        Whether to replace the names that an earlier call gave. If False, only unnamed topics get one.
    documents, feature_names, embeddings : optional
        As in `get_topic_tree`. If `X` is a matrix of counts, pass its texts as `documents`.

    Returns
    -------
    estimator or pipeline

    Examples
    --------
    >>> import hitopic
    >>> from sklearn.pipeline import make_pipeline
    >>> texts = ["The litter box smells."] * 12 + ["Is my Visa card blocked?"] * 8
    >>> pipe = make_pipeline(hitopic.TextVectorizer(), hitopic.APHTM(2, random_state=0)).fit(texts)
    >>> [topic.name for topic in hitopic.get_topic_tree(hitopic.edit.name_topics(pipe, texts))]
    ['litter box smells', 'Visa card blocked']
    """
    if ask is not None and not callable(ask):
        raise TypeError(f"ask must be a function from a prompt to an answer; got {ask!r:.80}.")
    subject, X = Subject(model, "rename"), rereadable(X)
    found, draft = subject.found, subject.draft
    if found.by_passage is None:
        documents = texts_in(X) if documents is None and found.before else rereadable(documents)
        rows = _whole_texts(found, X, documents, embeddings)
    else:
        if documents is not None:
            raise ValueError("ByPassage names its topics by the passages of X, so leave out documents.")
        mentions = found.mentions(X := found.passages(X), embeddings)
        rows = Rows(X.texts, mentions.by_passage(), mentions.samples.words, X.rows, by_anchor=True)
    if not rows.members.nnz:
        raise ValueError("No row of X has a topic, so there is nothing to name the topics by.")

    examples = {"X": X, "documents": documents, "embeddings": embeddings} if ask else {}
    tree = get_topic_tree(model, feature_names, n_documents=EXAMPLES, **examples)
    namer = PhraseNamer(rows, found.topics.hierarchy, _stop_words(found.before), joined_forms(found.before))
    asker = _Asker(ask, tree)
    renewed = subject.topics.curation.automatically_named() if renew else set()
    names = {id: name for id, name in draft.names.items() if id not in renewed}
    new = {}
    for level in reversed(tree.levels):
        taken = {names[topic.id].casefold(): topic for topic in level if topic.id in names}
        for topic in sorted((each for each in level if each.id not in names), key=lambda each: -each.size):
            below = [names[child.id] for child in topic.children]
            if len(below) == 1 and below[0].casefold() not in taken:
                name = below[0]
            else:
                phrases = namer.name(topic, taken, below)
                name = asker.name(topic, phrases, names, taken) if ask else phrases
            names[topic.id] = new[topic.id] = name
            taken[name.casefold()] = topic
    if asker.failures:
        warn(
            f"ask gave no usable name for {len(asker.failures)} of {len(new)} topics, which keep their "
            f"earlier names or get phrases. The first time, {asker.failures[0]:.200}."
        )
    return rename_automatically(model, new, "ask" if ask else "phrases")


def _whole_texts(found: Unwrapped, X: Any, documents: Any, embeddings: Any) -> Rows:
    if documents is None:
        raise ValueError("X holds no raw text. Pass the text of each row as documents=, or pass a pipeline.")
    data = found.prepare(X, documents=documents, embeddings=embeddings)
    pooled = found.model._documents_in(data)
    samples = found.model._samples(pooled or data, embeddings)
    leaves = found.model._assign(samples).leaves
    texts = read_documents(documents, X, pooled.n_given if pooled else len(leaves))
    members = sp.csr_array(membership_matrix(leaves, found.topics.hierarchy.n_topics[-1]).T)
    if pooled:
        return Rows([texts[row] for row in pooled.rows], members, samples.words, None)
    return Rows(texts, members, samples.words, sources_of(X))


def _stop_words(steps: list[Any]) -> set[str]:
    words: set[str] = set()
    for step in steps:
        words.update(getattr(step, "get_stop_words", set)() or ())
        if isinstance(step, TextVectorizer):  # It may count its stop words.
            words.update(getattr(step, "stop_words_", ()))
    return words


def rename_automatically(model: Any, names: Any, source: str) -> Any:
    """Rename, and note in the log that the names are not the user's own."""
    named = rename(model, names)
    curated_topics(unwrap(named).model).curation.log[-1]["automatic"] = source
    return named


class _Asker:
    """Calls the user's function, and notes why it gave no name."""

    def __init__(self, ask: Any, tree: TopicTree) -> None:
        self._ask, self._tree, self._is_stopped = ask, tree, False
        self.failures: list[str] = []

    def name(self, topic: Topic, phrases: str, names: Mapping[str, str], taken: Mapping[str, Topic]) -> str:
        clash, cause = None, "it was interrupted"
        for _ in range(0 if self._is_stopped else 2):
            try:
                answer = self._ask(write_prompt(topic, self._tree, phrases, names, clash))
            except (Exception, KeyboardInterrupt) as error:
                self._is_stopped, cause = isinstance(error, KeyboardInterrupt), f"it raised {error!r}"
                break
            name, cause = read_answer(answer), f"it answered {answer!r}"
            if name is None:
                break
            if (clash := taken.get(name.casefold())) is None:
                return name
            cause += ", which is another topic's name"
        self.failures.append(cause)
        return topic.name if topic.name and topic.name.casefold() not in taken else phrases
