"""Merging, moving, grouping and dropping topics."""

from typing import Any

from hitopic._hierarchy import is_within, parent_id
from hitopic.edit._draft import level_of
from hitopic.edit._rename import clean_name
from hitopic.edit._subject import Subject


def merge(model: Any, topics: Any) -> Any:
    """Return a new model in which several topics of one level are joined, with all their children.

    The merged topic's weight is the sum of their weights, and the other topics of the level keep theirs. It
    has the id and the parent of the first topic, and the name of the first one that has a name. A name
    that you gave wins over one from `name_topics`.

    Parameters
    ----------
    model : fitted estimator, pipeline or search
    topics : sequence of str or Topic

    Examples
    --------
    >>> import hitopic
    >>> X = [[1, 2, 0, 0, 0, 0], [1, 0, 2, 0, 0, 0], [0, 0, 0, 1, 2, 0], [0, 0, 0, 1, 0, 2]] * 15
    >>> model = hitopic.APHTM((2, 4), random_state=0).fit(X)
    >>> hitopic.edit.merge(model, ["0.0", "0.1"]).get_feature_names_out().tolist()
    ['0.0', '1.0', '1.1']
    """
    subject = Subject(model, "merge")
    draft = subject.draft
    if isinstance(topics, set | frozenset):
        raise ValueError("topics must be a list, since the first keeps its id and its parent; got a set.")
    ids = draft.find_all(topics, "topics")
    if len(ids) < 2:
        raise ValueError(f"topics must name two or more different topics to merge; got {ids}.")
    if len({level_of(id) for id in ids}) > 1:
        raise ValueError(
            f"topics must be of one level to be merged; got {ids}. To change a parent, use move."
        )
    first, *others = ids
    for other in others:
        draft.add_up_above(first, other)
        for child in draft.children(other):
            draft.reparent(child, first)
    automatic = subject.topics.curation.automatically_named()
    if named := [id for id in ids if id in draft.names]:
        draft.names[first] = draft.names[min(named, key=automatic.__contains__)]
    draft.remove(dict.fromkeys(others, first))
    return subject.result(draft.finish({"action": "merge", "topics": ids}))


def move(model: Any, topic: Any, parent: Any) -> Any:
    """Return a new model in which a topic and its descendants are under another parent.

    Their weights stay the same, and the weights of their old and new ancestors are updated.

    Parameters
    ----------
    model : fitted estimator, pipeline or search
    topic : str or Topic
    parent : str or Topic
        The new parent, which must be one level above `topic`.

    Examples
    --------
    >>> import hitopic
    >>> X = [[1, 2, 0, 0, 0, 0], [1, 0, 2, 0, 0, 0], [0, 0, 0, 1, 2, 0], [0, 0, 0, 1, 0, 2]] * 15
    >>> model = hitopic.APHTM((2, 4), random_state=0).fit(X)
    >>> hitopic.edit.move(model, "0.1", "1").edits_[0]["ids"]
    {'0.1': '1.2'}
    """
    subject = Subject(model, "move")
    draft = subject.draft
    id, new_parent = draft.find(topic, "topic"), draft.find(parent, "parent")
    if level_of(new_parent) != level_of(id) - 1:
        raise ValueError(
            f"parent must be one level above the topic, but {id!r} is at level {level_of(id)} and "
            f"{new_parent!r} at level {level_of(new_parent)}. To join topics of one level, use merge."
        )
    if new_parent != parent_id(id):
        draft.add_up_above(id, new_parent)
        draft.reparent(id, new_parent)
    return subject.result(draft.finish({"action": "move", "topic": id, "parent": new_parent}))


def group(model: Any, topics: Any, *, name: str | None = None) -> Any:
    """Return a new model in which topics of one level have a new parent, under a new root.

    Their weights stay the same, and the weights of the levels above are updated. Grouping a single topic
    makes it a branch of its own.

    Parameters
    ----------
    model : fitted estimator, pipeline or search
    topics : sequence of str or Topic
        Topics of one level, but not roots. They become the new parent's children in this order.
    name : str, optional
        The name of the new parent.

    Examples
    --------
    >>> import hitopic
    >>> X = [[1, 2, 0, 0, 0, 0], [1, 0, 2, 0, 0, 0], [0, 0, 0, 1, 2, 0], [0, 0, 0, 1, 0, 2]] * 15
    >>> model = hitopic.APHTM((2, 4), random_state=0).fit(X)
    >>> hitopic.edit.group(model, ["1.1", "0.1"], name="Mine").edits_[0]["ids"]
    {'0.1': '2.1', '1.1': '2.0'}
    """
    subject = Subject(model, "group")
    draft = subject.draft
    if isinstance(topics, set | frozenset):
        raise ValueError("topics must be a list, since its order gives the new ids; got a set.")
    ids = draft.find_all(topics, "topics")
    if len({level_of(id) for id in ids}) != 1:
        raise ValueError(f"topics must be one or more topics of one level to be grouped; got {ids}.")
    if not level_of(ids[0]):
        raise ValueError(f"Roots cannot get a parent; got {ids}. Use merge, or group their children.")
    parent = ""
    for _ in range(level_of(ids[0])):
        parent = draft.add(parent)
    draft.add_up_above(ids[0])
    for id in ids:
        draft.reparent(id, parent)
    if name := clean_name(name, parent):
        draft.names[parent] = name
    return subject.result(draft.finish({"action": "group", "topics": ids, "name": name}))


def drop(model: Any, topics: Any) -> Any:
    """Return a new model without some topics and their descendants.

    The documents of a dropped topic then have no topic, so `predict_path` gives them "". In every document,
    the other leaves keep their weights relative to each other.

    Parameters
    ----------
    model : fitted estimator, pipeline or search
    topics : sequence of str or Topic
        The topics to drop, from any levels.

    Examples
    --------
    >>> import hitopic
    >>> X = [[1, 2, 0, 0, 0, 0], [1, 0, 2, 0, 0, 0], [0, 0, 0, 1, 2, 0], [0, 0, 0, 1, 0, 2]] * 15
    >>> model = hitopic.APHTM((2, 4), random_state=0).fit(X)
    >>> hitopic.edit.drop(model, ["0"]).n_topics_
    (1, 2)
    """
    subject = Subject(model, "drop")
    draft = subject.draft
    ids = draft.find_all(topics, "topics")
    draft.remove({id: None for level in draft.ids for id in level if any(is_within(id, top) for top in ids)})
    if not draft.ids[-1]:
        raise ValueError(f"Dropping {ids} would leave no topic. Keep at least one leaf.")
    for id in ids:
        draft.add_up_above(id)
    return subject.result(draft.finish({"action": "drop", "topics": ids}))
