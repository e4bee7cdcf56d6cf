"""The labels that a table shows."""

from __future__ import annotations

from hitopic._pipeline import Unwrapped
from hitopic.tree import TopicTree


def topic_labels(found: Unwrapped, tree: TopicTree | None) -> dict[str, str]:
    """Return the label of every id: from `tree` where that has the topic, or else the model's own."""
    own = found.model.get_topic_tree(found.vocabulary())
    if tree is not None and not isinstance(tree, TopicTree):
        raise TypeError(f"tree must be a TopicTree from get_topic_tree; got a {type(tree).__name__}.")
    for topic in tree or ():
        if topic.id not in own or own[topic.id].index != topic.index:
            raise ValueError(f"tree is from another model: its topic {topic.id!r} does not match this one.")
    return {topic.id: topic.label for topic in (*own, *(tree or ()))}
