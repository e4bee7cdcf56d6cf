"""The model that an edit works on, inside whatever holds it."""

from __future__ import annotations

import copy
from typing import Any

from hitopic._aphtm import APHTM
from hitopic._inputs.steps import flatten
from hitopic._inputs.vocabulary import by_column
from hitopic._model.base import curated_topics, with_curation
from hitopic._model.curation import Curation
from hitopic._model.unwrap import unwrap
from hitopic._ncpd import NeuralNCPD
from hitopic.edit._draft import Draft


class Subject:
    """An estimator, a pipeline or a search that an edit applies to. Anything else is refused."""

    def __init__(self, estimator: Any, action: str) -> None:
        self.found = unwrap(estimator)
        self._holder = getattr(estimator, "best_estimator_", estimator)
        self.topics = curated_topics(self.found.model)
        self.draft = Draft(self.topics.curation)
        if action != "rename":
            self._check(action)

    def result(self, curation: Curation, **parameters: Any) -> Any:
        """Return a copy of the estimator or pipeline, with these edits and parameters in its model."""
        model = with_curation(self.found.model, curation).set_params(**parameters)
        # deepcopy takes these as done. It would go through a vocabulary word by word.
        done = {id(self.found.model): model}
        told = (
            self.topics.vocabulary
        )  # `unwrap` knows a model that was told `list(vocabulary_)` by that order.
        for step in self.found.before:
            if isinstance(vocabulary := getattr(step, "vocabulary_", None), dict):
                done[id(vocabulary)] = by_column(vocabulary) if list(vocabulary) != told else dict(vocabulary)
        return copy.deepcopy(self._holder, done)

    def _check(self, action: str) -> None:
        model = self.found.model
        if action in ("split", "grow") and not isinstance(model, APHTM):
            raise ValueError(
                f"{action} works for APHTM only; got {type(model).__name__}. Fit it again instead."
            )
        if isinstance(model, NeuralNCPD) and getattr(self.topics.fitted, "leaf_shares", None):
            raise ValueError(
                f'{action} does not apply to hierarchy="per_mode", which has a tree for each mode. '
                'Fit with hierarchy="tree"; rename works for both.'
            )
        if (last := flatten(self._holder)[-1]) is not model:
            raise ValueError(
                f"{action} changes the topics that the pipeline's {type(last).__name__} was fitted on. "
                "Edit the pipeline up to the topic model, as in pipe[:-1], and fit the later steps again."
            )
