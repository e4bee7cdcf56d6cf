"""The model that an edit works on, inside whatever holds it."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from hitopic._clusters.leaves import Leaves
from hitopic._hierarchy import is_within
from hitopic._inputs.codebook import code_name
from hitopic._inputs.columns import column_values
from hitopic._inputs.steps import flatten
from hitopic._inputs.vocabulary import by_column
from hitopic._model.base import curated_topics, with_curation
from hitopic._model.curation import GONE, Curation
from hitopic._model.unwrap import unwrap
from hitopic._ncpd import NeuralNCPD
from hitopic._validation import warn
from hitopic.edit._draft import Draft
from hitopic.edit._new_words import add_words
from hitopic.tree import Topic


class Subject:
    """An estimator, a pipeline or a search that an edit applies to. Anything else is refused."""

    def __init__(self, estimator: Any, action: str) -> None:
        self.found = unwrap(estimator)
        self._holder = getattr(estimator, "best_estimator_", estimator)
        self.topics = curated_topics(self.found.model)
        self.draft = Draft(self.topics.curation)
        if action != "rename":
            self._check(action)

    def result(
        self,
        curation: Curation,
        leaves: Leaves | None = None,
        new_words: dict[str, float] | None = None,
        **parameters: Any,
    ) -> Any:
        """Return a copy of the estimator or pipeline, with these edits, words and parameters."""
        model = with_curation(self.found.model, curation, leaves).set_params(**parameters)
        # deepcopy takes these as done. It would go through a vocabulary word by word.
        done = {id(self.found.model): model}
        # `unwrap` knows a model that was told `list(vocabulary_)` by that order.
        told = self.topics.vocabulary
        for step in self.found.before:
            if isinstance(vocabulary := getattr(step, "vocabulary_", None), dict):
                done[id(vocabulary)] = by_column(vocabulary) if list(vocabulary) != told else dict(vocabulary)
        edited = copy.deepcopy(self._holder, done)
        add_words(flatten(edited)[: len(self.found.before)], new_words or {})
        return edited

    def find(self, topic: Any, argument: str, *, prefer_code: bool = False) -> str:
        """Return the id of a topic that is given as such, by its id or by its name."""
        hierarchy, name = self.topics.hierarchy, None if isinstance(topic, Topic) else code_name(topic)
        named = [id for id, own in hierarchy.names.items() if name and own.casefold() == name.casefold()]
        codes = [id for id in named if id in self.coded]
        is_id = isinstance(topic, str) and any(topic in level for level in hierarchy.ids)
        if is_id and codes and topic not in codes and not prefer_code:
            clash = f"{argument}: {topic!r} is the id of one topic, and the name of the code in {codes[0]!r}."
            if topic not in hierarchy.ids[-1]:
                raise ValueError(f"{clash} Pass a Topic of the tree, or the code as a number.")
            warn(f"{clash} It was read as the id. For the code, pass a number.")
        if not named or (is_id and not (codes and prefer_code)):
            return self.draft.find(topic, argument)
        # A code comes before a topic that only has its name, and a parent before its child.
        first, *others = sorted(codes or named, key=len)
        if others := [id for id in others if not is_within(id, first)]:
            raise ValueError(f"{argument}: both {first!r} and {others[0]!r} are called {name!r}. Pass an id.")
        return first

    def find_each(self, topics: Any, n_rows: int) -> list[str]:
        """Return the id for each row from the argument `topics`, which may be one for all."""
        if isinstance(topics, set | frozenset):
            raise ValueError("topics must be one id, or a list with one for each row of X; got a set.")
        if not isinstance(topics, Iterable) or isinstance(topics, str):
            return [self.find(topics, "topics")] * n_rows
        given = column_values("topics", topics, "ids")
        if len(given) != n_rows:
            raise ValueError(
                f"topics has {len(given)} ids, but X has {n_rows} rows. Pass one, or one for each."
            )
        found = {
            topic: self.find(topic, "topics")
            for topic in dict.fromkeys(t for t in given if isinstance(t, str))
        }
        return [found[topic] if isinstance(topic, str) else self.find(topic, "topics") for topic in given]

    def below(self, ids: list[str]) -> np.ndarray:
        """Return topics x clusters: whether the cluster is in that topic."""
        leaves = self.topics.leaf_of_cluster
        paths = np.where((leaves != GONE)[:, None], self.topics.hierarchy.path_ids(leaves), "")
        distinct, same = np.unique(ids, return_inverse=True)
        return np.array([(paths == id).any(axis=1) for id in distinct])[same]

    @cached_property
    def coded(self) -> dict[str, int]:
        return self.topics.coded_topics()

    @property
    def shown(self) -> np.ndarray:
        """The clusters that are in a visible leaf."""
        return np.flatnonzero(self.topics.leaf_of_cluster != GONE)

    def kin(self, leaf: str) -> np.ndarray | None:
        """Return the clusters below the finest old ancestor of a new leaf, or None if it has none."""
        for level, ids in reversed(list(enumerate(self.topics.hierarchy.ids))):
            for column in (at for at, id in enumerate(ids) if is_within(leaf, id)):
                return self.topics.cluster_members(level)[[column]].indices
        return None

    def _check(self, action: str) -> None:
        model = self.found.model
        if action in ("split", "grow", "add") and not self.topics.fitted.learns_leaves:
            raise ValueError(
                f'{action} needs APHTM, or NeuralNCPD with learn_from="documents". This NeuralNCPD learned '
                "from cells, or comes from an older hitopic. Fit it again with that option."
            )
        if isinstance(model, NeuralNCPD) and getattr(self.topics.fitted, "leaf_shares", None):
            raise ValueError(
                f'{action} does not apply to hierarchy="per_mode", which has a tree for each mode. '
                'Fit with hierarchy="tree"; rename works for both.'
            )
        if (last := flatten(self._holder)[-1]) not in (model, self.found.by_passage):
            raise ValueError(
                f"{action} changes the topics that the pipeline's {type(last).__name__} was fitted on. "
                "Edit the pipeline up to the topic model, as in pipe[:-1], and fit the later steps again."
            )
