"""A fitted NeuralNCPD, in NumPy."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from hitopic._clusters.tensors import ClusterTensors
from hitopic._keywords import Keywords, distinct_words, profile_logits
from hitopic._model.topics import FittedTopics
from hitopic._ncpd.filing import StoredClusters
from hitopic._ncpd.levels import Topics
from hitopic._ncpd.modes import Modes
from hitopic._ncpd.units import Units
from hitopic.tree._rates import ModeMass


@dataclass(frozen=True)
class State(FittedTopics):
    """All that a fit leaves, in the units of the weighted data."""

    # The parameters of these names, as they were in the fit.
    loss: str
    learn_from: str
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
    # How many documents, or else cells, hold each word. Formats 1 and 2 did not store it.
    word_support: np.ndarray | None
    # The clusters that file documents. Models of cells, and those of formats 1 and 2, file by projection.
    stored_clusters: StoredClusters | None
    # If those documents came as a tensor, the hashes of their words. An edit knows by them which of its
    # documents are counted already. They are sorted, so that they do not tell who wrote what.
    hashes: np.ndarray | None

    weights_are_shares = False

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the training data."""
        return tuple(profile.shape[1] for profile in self.levels[-1].profiles)

    @property
    def has_documents(self) -> bool:
        return self.learn_from == "documents"

    @property
    def clusters(self) -> ClusterTensors[np.ndarray] | None:
        return self.stored_clusters.tensors if self.stored_clusters else None

    @property
    def frequency(self) -> np.ndarray:
        return self.marginals[-1]

    def cp_models(self) -> list[Topics]:
        """Return each level's approximation of the data."""
        return self.approximations + self.levels[len(self.approximations) :]

    def live_profiles(self, level: int, mode: int = 0) -> list[np.ndarray]:
        """Return the profiles that a slice of `mode` is projected on, with zeros for the dead topics.

        Where the topics came from documents, each document is projected on the words alone.
        """
        topics = self.levels[level]
        others = [profile for at, profile in enumerate(topics.profiles) if at != mode]
        return [p * (topics.mass > 0)[:, None] for p in (others[-1:] if self.has_documents else others)]

    def masses(self) -> list[np.ndarray]:
        leaves = self.levels[-1].mass / self.levels[-1].mass.sum()
        return [self.hierarchy.members(level) @ leaves for level in range(self.hierarchy.n_levels)]

    def document_frequency(self) -> np.ndarray:
        if self.word_support is not None:
            return self.word_support
        if self.ranking.has_typical and (self.has_documents or len(self.shape) == 2):
            return super().document_frequency()
        idf = self.units.idf if self.idf is None and self.units else self.idf
        if idf is None:
            return np.zeros(len(self.frequency))
        # The IDF gives ratios of 1 + the number of cells, and the rarest word is in at least one cell.
        return 2 * np.exp(idf[self.frequency > 0].max(initial=1) - idf) - 1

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
        mass = self.census.n_filed if self.census and self.stored_clusters else self.levels[-1].mass
        return self.modes.masses(mass, self.levels[-1].profiles)

    def document_hashes(self) -> np.ndarray | None:
        return self.hashes
