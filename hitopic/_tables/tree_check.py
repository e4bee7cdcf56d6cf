"""Whether a tree describes a model, so that its labels are true of the model's topics."""

from hitopic._model.unwrap import Unwrapped
from hitopic.tree import Topic, TopicTree

REMEDY = "Get a tree of this model from get_topic_tree, and relabel that."


def check_tree(found: Unwrapped, tree: TopicTree) -> None:
    """Refuse a tree, or a part of one, that is another model's or from before an edit."""
    if not isinstance(tree, TopicTree):
        raise TypeError(f"tree must be a TopicTree from get_topic_tree; got a {type(tree).__name__}.")
    hierarchy = found.topics.hierarchy
    columns = {id: index for ids in hierarchy.ids for index, id in enumerate(ids)}
    for topic in tree:
        if columns.get(topic.id) != topic.index or topic._stamp not in (None, hierarchy.stamp):
            raise mismatch(topic)
    if any(topic._stamp is None for topic in tree):
        from hitopic._legacy.trees import check_unstamped

        check_unstamped(found, tree)


def mismatch(topic: Topic) -> ValueError:
    return ValueError(
        f"tree is from another model, or from before an edit: its topic {topic.id!r} does not match "
        f"this one. {REMEDY}"
    )
