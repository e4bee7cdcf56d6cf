"""A fitted NeuralNCPD, in NumPy."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from hitopic._fitted import FittedTopics
from hitopic._keywords import distinct_words, profile_logits
from hitopic._ncpd.levels import Topics
from hitopic._ncpd.modes import Modes
from hitopic._ncpd.units import Units


@dataclass(frozen=True)
class State(FittedTopics):
    """All that a fit leaves, in the units of the weighted data."""

    levels: list[Topics]
    # Only hierarchy="per_mode" has these two, for its coarse levels; see `TopicLevels`.
    approximations: list[Topics]
    leaf_shares: list[np.ndarray]
    modes: Modes
    # What the training tensor held. A version-1 model does not know, and takes new slices as they come.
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

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the training data."""
        return tuple(profile.shape[1] for profile in self.levels[-1].profiles)

    @property
    def frequency(self) -> np.ndarray:
        return self.marginals[-1]

    def cp_models(self) -> list[Topics]:
        """Return each level's approximation of the data."""
        return self.approximations + self.levels[len(self.approximations) :]

    def live_profiles(self, level: int) -> list[np.ndarray]:
        """Return the profiles of every mode but the first, with zeros for the dead topics."""
        topics = self.levels[level]
        return [profile * (topics.mass > 0)[:, None] for profile in topics.profiles[1:]]

    def components(self, level: int) -> np.ndarray:
        return self.levels[level].profiles[-1].copy()

    def distinct_words(self, n_words: int) -> list[np.ndarray]:
        logits = [
            profile_logits(self.components(level), self.frequency, self.ranking.smoothing)
            for level in range(self.hierarchy.n_levels)
        ]
        return distinct_words(logits, self.frequency, n_words, self.ranking)

    def profiles(self, level: int, index: int) -> dict[str, dict]:
        return self.modes.by_label([profile[index] for profile in self.levels[level].profiles])
