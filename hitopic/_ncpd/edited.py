"""An edited NeuralNCPD's topics in every mode."""

from collections import Counter
from dataclasses import replace

import numpy as np

from hitopic._compute.arrays import distributions
from hitopic._model.curated import CuratedTopics
from hitopic._ncpd.levels import Topics
from hitopic._ncpd.state import State


def edited_state(state: State, topics: CuratedTopics | None) -> State:
    """Return the state with the visible topics as its levels. The fitted errors are kept."""
    if topics is None or topics.curation.only_renames:
        return state
    levels = [_edited_level(state, topics, level) for level in range(topics.hierarchy.n_levels)]
    errors = np.array([state.errors[topics.members(level)[0]] for level in range(len(levels))])
    marginals = [*state.marginals[:-1], topics.frequency]
    return replace(state, hierarchy=topics.hierarchy, levels=levels, errors=errors, marginals=marginals)


def _edited_level(state: State, topics: CuratedTopics, level: int) -> Topics:
    (source, members), (_, shares) = topics.members(level), topics.mixing(level)
    mass, (*profiles, _) = state.levels[source].mass, state.levels[source].profiles
    if members.shape[1] > len(mass):
        # An added cluster takes its mass, and its place in the other modes, from the fitted leaves.
        taken = topics.divide(np.diag(mass)).T
        mass, profiles = taken.sum(axis=1), [distributions(taken @ profile) for profile in profiles]
    profiles = [shares @ profile for profile in profiles]
    if state.learns_leaves:
        _use_filed_documents(profiles, state, topics, level)
    return Topics(members @ mass, [*profiles, topics.components(level)])


def _use_filed_documents(profiles: list[np.ndarray], state: State, topics: CuratedTopics, level: int) -> None:
    """Overwrite a tensor's profiles with those that the tree shows, where the labels are known."""
    for profile, mode, labels in zip(profiles, state.modes.names, state.modes.labels or (), strict=False):
        repeats = Counter(labels)
        for index in range(len(profile)):
            by_label = topics.profiles(level, index)[mode]
            if (row := np.array([by_label.get(label, 0) / repeats[label] for label in labels])).any():
                profile[index] = row / row.sum()


def known_errors(state: State, topics: CuratedTopics | None) -> np.ndarray:
    """Return each visible level's error, or NaN if an edit changed the level: that would need the data."""
    if topics is None:
        return state.errors
    errors = np.full(topics.hierarchy.n_levels, np.nan)
    for level in range(len(errors)):
        source, members = topics.members(level)
        if members.shape[0] == members.shape[1] == len(state.levels[source].mass):
            errors[level] = state.errors[source]
    return errors
