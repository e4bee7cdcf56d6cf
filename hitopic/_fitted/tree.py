"""A fitted model's topics as a `TopicTree`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from hitopic._fitted.topics import FittedTopics
from hitopic._topics.topic import Document, Topic, set_origin, with_name
from hitopic.tree import TopicTree


def build_tree(
    fitted: FittedTopics,
    vocabulary: Sequence[str],
    keywords: Sequence[np.ndarray],
    documents: Mapping[str, tuple[Document, ...]],
) -> TopicTree:
    """Return the topics as plain data, with these keyword columns and these documents by id."""
    hierarchy, topics = fitted.hierarchy, []
    for level, ids in enumerate(hierarchy.ids):
        components = fitted.components(level)
        for index, (id, columns) in enumerate(zip(ids, keywords[level], strict=True)):
            topic = Topic(
                id=id,
                label="",
                level=level,
                index=index,
                words=tuple(vocabulary[column] for column in columns),
                weights=tuple(components[index, columns].tolist()),
                size=float(hierarchy.sizes[level][index]),
                anchors=tuple(vocabulary[column] for column in fitted.anchor_columns(level, index)),
                documents=documents.get(id, ()),
                profiles=fitted.profiles(level, index),
            )
            set_origin(topic, hierarchy.stamp, hierarchy.next_child.get(id, 0))
            topics.append(with_name(topic, hierarchy.names.get(id)))
    return TopicTree(topics)
