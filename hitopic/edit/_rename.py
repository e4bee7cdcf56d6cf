"""Naming topics."""

from collections.abc import Callable, Mapping
from typing import Any

from hitopic._inputs.columns import is_missing
from hitopic._model.functions import get_topic_tree
from hitopic.edit._subject import Subject
from hitopic.tree import Topic


def rename(
    model: Any,
    names: Mapping[str, str | None] | Callable[[Topic], str | None],
    *,
    X: Any = None,
    documents: Any = None,
    feature_names: Any = None,
) -> Any:
    """Return a new model with names for its topics. Its trees, tables, plots and files show them.

    Parameters
    ----------
    model : fitted estimator, pipeline or search
    names : mapping from id to str, or function
        In a mapping, None or "" removes a name. A function is called with each `Topic`, and returns a name,
        or None to change nothing. Parents come first, so `topic.parent.name` is already the new name.
    X, documents, feature_names : optional
        Only for a function; see `get_topic_tree`. With `X`, each topic has example documents.

    Examples
    --------
    >>> import hitopic
    >>> X = [[1, 2, 0, 0, 0, 0], [1, 0, 2, 0, 0, 0], [0, 0, 0, 1, 2, 0], [0, 0, 0, 1, 0, 2]] * 15
    >>> model = hitopic.APHTM((2, 4), random_state=0).fit(X)
    >>> named = hitopic.edit.rename(model, {"0": "First"})
    >>> named = hitopic.edit.rename(named, lambda t: t.parent and t.parent.name and f"In {t.parent.name}")
    >>> [topic.name for topic in hitopic.get_topic_tree(named)]
    ['First', 'In First', 'In First', None, None, None]
    """
    subject = Subject(model, "rename")
    if hasattr(names, "items"):
        if any(given is not None for given in (X, documents, feature_names)):
            raise ValueError(
                "X, documents and feature_names are for a function. A mapping needs none of them."
            )
        given = {subject.draft.find(id, "names"): clean_name(name, id) for id, name in names.items()}
    elif callable(names):
        given, tree = {}, get_topic_tree(model, feature_names, X=X, documents=documents)
        for level in range(len(tree.levels)):
            answers = {topic.id: clean_name(names(topic), topic.id) for topic in tree.levels[level]}
            chosen = {id: name for id, name in answers.items() if name}
            given, tree = given | chosen, tree.relabel(chosen)
    else:
        raise TypeError(
            f"names must map ids to names, as {{'0': 'Trade'}} does, or be a function; got {names!r:.80}."
        )
    subject.draft.names = {id: name for id, name in (subject.draft.names | given).items() if name}
    return subject.result(subject.draft.finish({"action": "rename", "names": given}))


def clean_name(name: Any, id: Any) -> str | None:
    if is_missing(name):
        return None
    if not isinstance(name, str):
        raise TypeError(f"The name of topic {id!r} must be a string or None; got {name!r:.80}.")
    return str(name).strip() or None
