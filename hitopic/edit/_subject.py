"""The model that an edit works on, inside whatever holds it."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np

from hitopic._clusters.leaves import Leaves
from hitopic._hierarchy import is_within
from hitopic._inputs.steps import flatten
from hitopic._inputs.vocabulary import by_column
from hitopic._model.base import curated_topics, with_curation
from hitopic._model.curation import GONE, Curation
from hitopic._model.unwrap import unwrap
from hitopic._ncpd import NeuralNCPD
from hitopic.edit._draft import Draft
from hitopic.edit._new_words import add_words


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
