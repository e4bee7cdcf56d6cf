"""The labels that a table shows."""

from collections.abc import Iterable

import numpy as np

from hitopic._model.unwrap import Unwrapped
from hitopic._tables.tree_check import check_tree
from hitopic._text.vectorizer import poor_keywords
from hitopic.tree import TopicTree
from hitopic.tree._topic import default_label


def given_labels(found: Unwrapped, tree: TopicTree | None) -> dict[str, str]:
    """Return labels by id: those of `tree`, which must be of this model, and the model's own names."""
    if tree is not None:
        check_tree(found, tree)
    return {**found.topics.hierarchy.names, **{topic.id: topic.label for topic in tree or ()}}


def complete_labels(found: Unwrapped, given: dict[str, str], needed: Iterable[str]) -> dict[str, str]:
    """Add the first keywords of each needed topic that has no label yet. Other topics cost nothing."""
    lacking = set(needed) - given.keys()
    ranked = found.topics.label_words(poor_keywords(found.before))
    keywords = {
        id: (columns[index], weights[index])
        for ids, (columns, weights) in zip(found.topics.hierarchy.ids, ranked, strict=True)
        for index, id in enumerate(ids)
        if id in lacking
    }
    if not keywords:
        return given
    words = found.words_at(np.unique([columns for columns, _ in keywords.values()]))
    return given | {
        id: default_label([words[at] for at in own], weights) for id, (own, weights) in keywords.items()
    }
