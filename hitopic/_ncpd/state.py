"""A fitted NeuralNCPD, in NumPy."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from hitopic._keywords import Keywords, distinct_words, profile_logits
from hitopic._model.topics import FittedTopics
from hitopic._ncpd.levels import Topics
from hitopic._ncpd.modes import Modes
from hitopic._ncpd.units import Units
from hitopic.tree._rates import ModeMass


@dataclass(frozen=True)
class State(FittedTopics, stored_as="ncpd"):
    """All that a fit leaves, in the units of the weighted data."""

    # The parameter of this name, as it was in the fit.
    loss: str
    levels: list[Topics]
    # Only hierarchy="per_mode" has these two, for its coarse levels; see `TopicLevels`.
    approximations: list[Topics]
    leaf_shares: list[np.ndarray]
    modes: Modes
    # What the training tensor held. If that is not known, new slices are taken as they come.
    units: Units | None
    # The weight of each word, if the fit applied TF-IDF.
    idf: np.ndarray | None
    # The distribution of the training data over each mode but the first.
    marginals: list[np.ndarray]
    # Each level's relative error, and the loss after each backpropagation step.
    errors: np.ndarray
    losses: list[float]
    # `score` predicts each of this many groups of words from the others.
    n_folds: int
    # How many documents, or else cells, hold each word; or a lower bound.
    word_support: np.ndarray

    weights_are_shares = False

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the training data."""
        return tuple(profile.shape[1] for profile in self.levels[-1].profiles)

    @property
    def learns_leaves(self) -> bool:
        return False

    @property
    def frequency(self) -> np.ndarray:
        return self.marginals[-1]

    def cp_models(self) -> list[Topics]:
        """Return each level's approximation of the data."""
        return self.approximations + self.levels[len(self.approximations) :]

    def live_profiles(self, level: int, mode: int = 0) -> list[np.ndarray]:
        """Return the profiles that a slice of `mode` is projected on, with zeros for the dead topics."""
        topics = self.levels[level]
        return [
            profile * (topics.mass > 0)[:, None] for at, profile in enumerate(topics.profiles) if at != mode
        ]

    def noise(self, level: int) -> tuple[Topics, float] | None:
        """Return a level's topics and their error, from which `score` knows how noisy a slice is."""
        return self.levels[level], self.errors[level]

    def masses(self) -> list[np.ndarray]:
        return self.hierarchy.with_counts(self.levels[-1].mass).sizes

    def document_frequency(self) -> np.ndarray:
        return self.word_support

    def components(self, level: int) -> np.ndarray:
        return self.levels[level].profiles[-1].copy()

    def distinct_words(self, n_words: int) -> list[Keywords]:
        logits = [
            profile_logits(self.components(level), self.frequency, self.ranking.smoothing)
            for level in range(self.hierarchy.n_levels)
        ]
        return distinct_words(logits, self.frequency, n_words, self.ranking)

    def profiles(self, level: int, index: int) -> dict[str, dict]:
        return self.modes.by_label([profile[index] for profile in self.levels[level].profiles])

    def mode_masses(self) -> dict[str, ModeMass]:
        return self.modes.masses(self.levels[-1].mass, self.levels[-1].profiles)
