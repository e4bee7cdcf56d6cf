"""The model that an edit works on, inside whatever holds it."""

from __future__ import annotations

import copy
from dataclasses import replace
from typing import Any

import numpy as np

from hitopic._clusters.census import Census
from hitopic._clusters.samples import Samples
from hitopic._compute.distributed import ProcessGroup
from hitopic._inputs.steps import flatten
from hitopic._inputs.vocabulary import by_column
from hitopic._model.base import curated_topics, with_curation
from hitopic._model.curation import Curation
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

    def result(self, curation: Curation, new_words: dict[str, float] | None = None, **parameters: Any) -> Any:
        """Return a copy of the estimator or pipeline, with these edits, words and parameters."""
        model = with_curation(self.found.model, curation).set_params(**parameters)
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

    def counted(self, curation: Curation, samples: Samples) -> Curation:
        """Give the newest addition its census, by filing the documents that it was made from."""
        *earlier, addition = curation.additions
        if self.topics.census is None:
            return curation
        before, n_parts = self.topics.census, len(curation.leaf_of_part)
        nothing = Census(np.zeros(n_parts), before.sketch[:0])
        curation = replace(curation, additions=[*earlier, replace(addition, census=nothing)])
        parts = with_curation(self.found.model, curation)._assign(samples).parts
        batch = Census.count(samples.words, parts, n_parts, len(self.topics.fitted.frequency), ProcessGroup())
        old = np.pad(before.n_filed, (0, n_parts - len(before.n_filed)))
        if addition.is_split:
            # The siblings divide the leaf's documents, which no split adds to.
            batch = replace(nothing, n_filed=batch.n_filed * old[addition.rivals].sum() / batch.n_filed.sum())
        else:
            # Training documents that the batch repeats are counted once, where they are filed now.
            old *= 1 - before.share_among(batch)
        change = old + batch.n_filed - addition.expected_counts(before.n_filed)
        return replace(
            curation, additions=[*earlier, replace(addition, census=replace(batch, n_filed=change))]
        )

    def _check(self, action: str) -> None:
        model = self.found.model
        if action in ("split", "grow", "add") and self.topics.fitted.clusters is None:
            raise ValueError(
                f'{action} needs APHTM, or NeuralNCPD with learn_from="documents". This NeuralNCPD learned '
                "from cells, or comes from an older hitopic. Fit it again with that option."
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
