"""A fitted model's topics as a `TopicTree`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hitopic._inputs.columns import check_same_order, row_index
from hitopic._inputs.texts import read_documents
from hitopic._keywords import Keywords
from hitopic._model.curated import CuratedTopics
from hitopic._model.examples import best_documents, best_slices
from hitopic._model.history import history_of
from hitopic._model.topics import FittedTopics
from hitopic._validation import check_integer
from hitopic.tensor import LabeledTensor, _Documents
from hitopic.tree import TopicTree
from hitopic.tree._origin import Origin
from hitopic.tree._topic import Document, Topic, set_origin, with_name
from hitopic.tree._word_index import WordIndex

# A word of fewer documents, such as a name or a phone number, is in a tree only as a keyword.
_FEWEST_DOCUMENTS = 3


def build_tree(
    fitted: FittedTopics,
    vocabulary: Sequence[str],
    keywords: Sequence[Keywords],
    documents: Mapping[str, tuple[Document, ...]],
    titles: dict[int, str],
    forms: Mapping[str, str] | None = None,
) -> TopicTree:
    """Return the topics as plain data, with their keywords, their best rows and those rows' titles.

    `forms` gives the word of the vocabulary that each other form is counted as.
    """
    hierarchy, topics = fitted.hierarchy, []
    is_shown = (fitted.document_frequency().round() >= _FEWEST_DOCUMENTS) & (fitted.frequency > 0)
    for columns, _ in keywords:
        is_shown[columns[fitted.frequency[columns] > 0]] = True
    modes = fitted.mode_masses()
    for level, ids in enumerate(hierarchy.ids):
        words, weights = keywords[level]
        anchors = _anchors(fitted, level, vocabulary, is_shown)
        rates = {mode: mass.rates(fitted.cluster_members(level)) for mode, mass in modes.items()}
        for index, (id, columns) in enumerate(zip(ids, words, strict=True)):
            profiles = fitted.profiles(level, index)
            topic = Topic(
                id=id,
                label="",
                level=level,
                index=index,
                words=tuple(vocabulary[column] for column in columns),
                weights=tuple(weights[index].tolist()),
                size=float(hierarchy.sizes[level][index]),
                anchors=tuple(anchors[index]),
                documents=documents.get(id, ()),
                profiles=profiles,
                rates={mode: rows[index] if profiles[mode] else {} for mode, rows in rates.items()},
            )
            set_origin(topic, hierarchy.stamp, hierarchy.next_child.get(id, 0))
            topics.append(with_name(topic, hierarchy.names.get(id)))
    automatic = fitted.curation.automatically_named() if isinstance(fitted, CuratedTopics) else ()
    origin = Origin(
        leaves=dict(zip(hierarchy.ids[-1], hierarchy.sizes[-1].tolist(), strict=True)),
        names=dict(hierarchy.names),
        vocabulary=_word_index(fitted, vocabulary, np.flatnonzero(is_shown), forms or {}),
        slices=titles,
        next_root=hierarchy.next_child.get("", 0),
        volumes={mode: mass.volumes() for mode, mass in modes.items()},
        automatically_named=tuple(sorted(automatic)),
        history=history_of(fitted),
        by_passage=fitted.leaves.anchored is not None,
    )
    return TopicTree._of(topics, origin)


def _anchors(fitted: FittedTopics, level: int, vocabulary: Sequence[str], is_shown: np.ndarray) -> list[Any]:
    """Return each topic's anchors. Under `ByPassage` they give its mentions, so all of them are shown."""
    hierarchy, anchored = fitted.hierarchy, fitted.leaves.anchored
    if anchored is None:
        columns = (fitted.anchor_columns(level, index) for index in range(hierarchy.n_topics[level]))
        return [[vocabulary[at] for at in own if is_shown[at]] for own in columns]
    places = fitted.cluster_members(level)[:, anchored.clusters].tolil().rows
    return [dict.fromkeys(anchored.words[at] for at in sorted(own)) for own in places]


def _word_index(
    fitted: FittedTopics, vocabulary: Sequence[str], seen: np.ndarray, forms: Mapping[str, str]
) -> WordIndex:
    columns = {vocabulary[column]: column for column in seen.tolist()}
    pairs = [(vocabulary[column], column) for column in seen.tolist()]
    pairs += [(form, columns[word]) for form, word in forms.items() if word in columns]
    mass = fitted.leaf_counts.table()[:, [column for _, column in pairs]].astype(np.float32).toarray()
    return WordIndex.of([word for word, _ in pairs], fitted.hierarchy.ids[-1], mass)


def find_examples(
    model: Any,
    topics: FittedTopics,
    X: Any,
    documents: Any,
    embeddings: Any,
    n_documents: int,
    index: Any,
    sources: np.ndarray | None = None,
) -> tuple[dict[str, tuple[Document, ...]], dict[int, str]]:
    """Return each topic's best rows of `X`, and the titles of those rows.

    `index` is the pandas index of the input, which a pipeline's steps drop. If the rows of `X` are passages,
    `sources` has the position of each one's text.
    """
    n = check_integer("n_documents", n_documents)
    if X is None:
        if documents is not None or embeddings is not None:
            raise ValueError("documents and embeddings need X, the rows that they belong to.")
        return {}, {}
    pooled = model._documents_in(X)
    data = pooled.counts if pooled else X
    samples, hierarchy = model._samples(pooled or X, embeddings), topics.hierarchy
    numbers = pooled.rows.tolist() if pooled else range(samples.words.shape[0])
    n_texts = pooled.n_given if pooled else len(numbers)
    if pooled:
        check_same_order("documents", row_index(documents), "the tensor's metadata", pooled.row_labels)
    texts = None if documents is None else read_documents(documents, data, n_texts)
    if samples.are_documents:
        assignment = model._assign(samples, weights=True)
        best = best_documents(samples.words, assignment, n)
        sizes = enumerate(hierarchy.n_topics)
        weights = [np.broadcast_to(assignment.weights[:, [at]], (len(numbers), k)) for at, k in sizes]
    else:
        weights = model.transform_levels(data)
        best = [best_slices(level, n) for level in weights]
    indexes = (pooled.row_labels if pooled else index, row_index(documents), range(n_texts))
    labels = list(
        next(each for each in indexes if each is not None and (len(each) == n_texts or sources is not None))
    )

    def document(row: int, weight: float) -> Document:
        source = row if sources is None else int(sources[row])
        return Document(source, float(weight), texts[row] if texts else None, row_label=labels[source])

    examples = {
        id: tuple(document(numbers[row], weights[level][row, column]) for row in rows)
        for level, by_topic in enumerate(best)
        for column, (id, rows) in enumerate(zip(hierarchy.ids[level], by_topic, strict=True))
    }
    return examples, _row_names(topics, X, pooled, examples)


def _row_names(
    fitted: FittedTopics, X: Any, pooled: _Documents | None, documents: Mapping[str, tuple[Document, ...]]
) -> dict[int, str]:
    """Name a tensor's best slices or documents by the labels of `X`, which need not be those of training."""
    row_labels = {best.row: best.row_label for shown in documents.values() for best in shown}
    rows = list(row_labels)
    if not isinstance(X, LabeledTensor):
        # The page would take the rows of a model with profiles for slices.
        are_documents = rows and getattr(X, "ndim", None) == 2 and fitted.profiles(0, 0)
        return {row: f"Row {row_labels[row]}" for row in rows} if are_documents else {}
    if pooled is None:
        mode, labels = next(iter(X.labels.items()))
        return {row: f"{mode}: {labels[row]}" for row in rows}
    cells = pooled.cells[:, np.searchsorted(pooled.rows, rows)].T
    return {
        row: ", ".join(str(labels[at]) for labels, at in zip(X.labels.values(), cell, strict=False))
        for row, cell in zip(rows, cells, strict=True)
    }
