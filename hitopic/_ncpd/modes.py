"""The names and labels of a model's modes, and the checks of new slices against them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from hitopic.tensor import LabeledTensor

# One list a mode, or None for an unlabeled tensor, whose positions serve as labels.
Labels = list[list[Any]] | None


def read_modes(X: Any, order: int) -> tuple[list[str], Labels]:
    """Return the name of each mode and its labels. An unlabeled matrix has no names."""
    if isinstance(X, LabeledTensor):
        return list(X.labels), [list(labels) for labels in X.labels.values()]
    return [f"mode {mode}" for mode in range(order)] if order > 2 else [], None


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


def check_labels(X: Any, fitted: Labels) -> None:
    """Refuse a labeled tensor whose positions mean something else than in training."""
    if fitted is None or not isinstance(X, LabeledTensor):
        return
    for mode, (name, labels) in enumerate(X.labels.items()):
        if mode and list(labels) != list(fitted[mode]):
            raise ValueError(
                f"The labels of X in mode {mode} ({name!r}) are not those of the training data. "
                "Build X by LabeledTensor.from_documents(..., like=training_tensor)."
            )


def labeled_profiles(names: Sequence[str], labels: Labels, rows: Sequence[Any]) -> dict[str, dict]:
    """Return a topic's weight by label in every mode but the words. Equal labels are pooled."""
    profiles: dict[str, dict] = {name: {} for name in names[:-1]}
    for mode, (profile, row) in enumerate(zip(profiles.values(), rows, strict=False)):
        for label, weight in zip(labels[mode] if labels else range(len(row)), row.tolist(), strict=True):
            profile[label] = profile.get(label, 0.0) + weight
    return profiles
