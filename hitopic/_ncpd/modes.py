"""The names and labels of a model's modes, and the checks of new slices against them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hitopic._compute.distributed import Team
from hitopic.tensor import LabeledTensor


@dataclass(frozen=True)
class Modes:
    """The name of each mode and its labels.

    An unlabeled tensor has None for labels, and its positions serve. An unlabeled matrix has no names.
    """

    names: list[str]
    labels: list[list[Any]] | None

    @classmethod
    def of(cls, X: Any, order: int) -> Modes:
        if isinstance(X, LabeledTensor):
            return cls(list(X.labels), [list(labels) for labels in X.labels.values()])
        return cls([f"mode {mode}" for mode in range(order)] if order > 2 else [], None)

    def joined(self, team: Team, vocabulary: list[str] | None) -> Modes:
        """Check that all processes label their slices alike, and join their labels of mode 0."""
        shared = team.gather((self.names, self.labels and self.labels[1:], vocabulary))
        if any(theirs != shared[0] for theirs in shared):
            raise ValueError("The processes disagree about the words, or the labels of X after mode 0.")
        if self.labels is None:
            return self
        samples = [label for share in team.gather(self.labels[0]) for label in share]
        return Modes(self.names, [samples, *self.labels[1:]])

    def check(self, X: Any) -> None:
        """Refuse a labeled tensor whose positions mean something else than in training."""
        if self.labels is None or not isinstance(X, LabeledTensor):
            return
        for mode, (name, labels) in enumerate(X.labels.items()):
            if mode and list(labels) != self.labels[mode]:
                raise ValueError(
                    f"The labels of X in mode {mode} ({name!r}) are not those of the training data. "
                    "Build X by LabeledTensor.from_documents(..., like=model)."
                )

    def by_label(self, rows: Sequence[np.ndarray]) -> dict[str, dict]:
        """Return a topic's weight by label in every mode but the words. Equal labels are pooled."""
        profiles: dict[str, dict] = {name: {} for name in self.names[:-1]}
        for mode, (profile, row) in enumerate(zip(profiles.values(), rows, strict=False)):
            labels = self.labels[mode] if self.labels else range(len(row))
            for label, weight in zip(labels, row.tolist(), strict=True):
                profile[label] = profile.get(label, 0.0) + weight
        return profiles


def check_shape(shape: tuple[int, ...], fitted: tuple[int, ...]) -> None:
    """Refuse slices that differ from the training data in any mode but the first."""
    if len(shape) != len(fitted):
        raise ValueError(
            f"X has the shape {shape}, but the model was fitted on {len(fitted)} modes, {fitted}. "
            "To pass one slice, keep its first mode, as X[:1] does."
        )
    if shape[-1] != fitted[-1]:
        raise ValueError(
            f"X has {shape[-1]} features, but NeuralNCPD is expecting {fitted[-1]} features as input, "
            f"along mode {len(fitted) - 1}."
        )
    for mode in range(1, len(fitted) - 1):
        if shape[mode] != fitted[mode]:
            raise ValueError(
                f"X has the length {shape[mode]} in mode {mode}, but the model was fitted on "
                f"{fitted[mode]}. Only mode 0 may differ."
            )
