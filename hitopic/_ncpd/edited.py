"""An edited NeuralNCPD's topics in every mode."""

from dataclasses import replace

import numpy as np

from hitopic._model.curated import CuratedTopics
from hitopic._ncpd.levels import Topics
from hitopic._ncpd.state import State


def edited_state(state: State, topics: CuratedTopics | None) -> State:
    """Return the state with the visible topics as its levels. The fitted errors are kept."""
    if topics is None or topics.curation.only_renames:
        return state
    levels = []
    for level in range(topics.hierarchy.n_levels):
        (source, members), (_, shares) = topics.members(level), topics.mixing(level)
        fitted = state.levels[source]
        # The parts of a refile come last, and have no factors.
        members, shares = members[:, : len(fitted.mass)], shares[:, : len(fitted.mass)]
        levels.append(Topics(members @ fitted.mass, [shares @ profile for profile in fitted.profiles]))
    errors = np.array([state.errors[topics.members(level)[0]] for level in range(len(levels))])
    return replace(state, hierarchy=topics.hierarchy, levels=levels, errors=errors)


def known_errors(state: State, topics: CuratedTopics | None) -> np.ndarray:
    """Return each visible level's error, or NaN if an edit changed the level: that would need the data."""
    if topics is None:
        return state.errors
    errors = np.full(topics.hierarchy.n_levels, np.nan)
    for level in range(len(errors)):
        source, members = topics.members(level)
        if members.shape[0] == members.shape[1]:
            errors[level] = state.errors[source]
    return errors
