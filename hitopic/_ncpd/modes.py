"""The names and labels of a model's modes, and the checks of new slices against them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.fibres import Fibres
from hitopic._compute.sparse import membership_matrix
from hitopic._validation import is_integer
from hitopic.tensor import LabeledTensor
from hitopic.tree._rates import ModeMass, number_labels


@dataclass(frozen=True)
class Modes:
    """The name of each mode and its labels.

    An unlabeled tensor has None for labels, and its positions serve. An unlabeled matrix has no names.
    `counts` has the number of "documents" or "events", as `unit` says, at each position of every mode but
    the words. Both are None if the data were not counts.
    """

    names: list[str]
    labels: list[list[Any]] | None
    counts: list[np.ndarray] | None
    unit: str | None

    @classmethod
    def of(cls, X: Any, data: Fibres) -> Modes:
        if isinstance(X, LabeledTensor):
            return cls(list(X.labels), [list(labels) for labels in X.labels.values()], *_counts(X, data))
        if len(data.shape) == 2:
            return cls([], None, None, None)
        return cls([f"mode {mode}" for mode in range(len(data.shape))], None, *_counts(X, data))

    def joined(self, processes: ProcessGroup, vocabulary: list[str] | None) -> Modes:
        """Check that all processes label their slices alike, and join their labels and counts."""
        shared = processes.gather((self.names, self.labels and self.labels[1:], vocabulary))
        if any(theirs != shared[0] for theirs in shared):
            raise ValueError("The processes disagree about the words, or the labels of X after mode 0.")
        all_counts, units = zip(*processes.gather((self.counts, self.unit)), strict=True)
        counts, unit = None, None
        if self.counts is not None and len(set(units)) == 1:
            first, *others = zip(*all_counts, strict=True)
            counts, unit = [np.concatenate(first), *(np.sum(mode, axis=0) for mode in others)], self.unit
        if self.labels is None:
            return replace(self, counts=counts, unit=unit)
        samples = [label for share in processes.gather(self.labels[0]) for label in share]
        return Modes(self.names, [samples, *self.labels[1:]], counts, unit)

    def with_words(self, words: list[str]) -> Modes:
        """Return the modes with the words that edits added after the fitted ones."""
        if self.labels is None or not words:
            return self
        return replace(self, labels=[*self.labels[:-1], self.labels[-1] + words])

    def check(self, X: Any) -> None:
        """Refuse a labeled tensor whose positions mean something else than in training."""
        if self.labels is None or not isinstance(X, LabeledTensor):
            return
        for mode, (name, labels) in enumerate(X.labels.items()):
            if mode and list(labels) != self.labels[mode]:
                raise ValueError(
                    f"The labels of X in mode {mode} ({name!r}) are not those of the training data. "
                    "Build X by LabeledTensor.from_documents(..., like=model); or, to project new labels "
                    "of another mode than the first, pass mode= to transform."
                )

    def are_reordered_in(self, X: Any) -> bool:
        """Whether a tensor has these labels between its first and last modes, but in another order."""
        if self.labels is None or not isinstance(X, LabeledTensor) or list(X.labels) != self.names:
            return False
        given, own = list(map(list, X.labels.values()))[1:-1], self.labels[1:-1]
        return given != own and list(map(set, given)) == list(map(set, own))

    def number(self, mode: Any, order: int) -> int:
        """Return the position of the argument `mode`, a name or a number."""
        if isinstance(mode, str) and mode in self.names[:-1]:
            return self.names.index(mode)
        if is_integer(mode) and 0 <= mode < order - 1:
            return int(mode)
        raise ValueError(
            f"mode must be one of {[*self.names[:-1], *range(order - 1)]}: any mode but the last, which "
            f"holds the words; got {mode!r}."
        )

    def turned(self, X: Any, data: Fibres, mode: int, fitted: tuple[int, ...]) -> Fibres:
        """Return `data` with `mode` first. Labeled modes are matched with training's by name and label."""
        order = [mode, *(other for other in range(len(fitted) - 1) if other != mode)]
        if self.labels is None or not isinstance(X, LabeledTensor):
            check_shape(data.shape, fitted, mode)
            lengths = [data.shape[at] for at in order]
            return data.rearranged(order, [np.arange(length) for length in lengths], lengths)
        self.check_words(X)
        sources = [self.place_in(X, at) for at in order]
        labels = list(X.labels.values())
        others = zip(order[1:], sources[1:], strict=True)
        places = [np.arange(len(labels[sources[0]])), *(self._places(at, labels[own]) for at, own in others)]
        return data.rearranged(sources, places, [len(places[0]), *(fitted[at] for at in order[1:])])

    def place_in(self, X: LabeledTensor, mode: int) -> int:
        """Return where a labeled tensor has one of these modes."""
        if set(names := list(X.labels)[:-1]) != set(self.names[:-1]):
            raise ValueError(f"X has the modes {names}, but the model was fitted on {self.names[:-1]}.")
        return names.index(self.names[mode])

    def check_words(self, X: LabeledTensor) -> None:
        if self.labels is not None and list(list(X.labels.values())[-1]) != self.labels[-1]:
            raise ValueError(
                "The words of X are not those of the training data. Count the new texts with `transform` of "
                "the same vectorizer, and give from_documents the same feature_names."
            )

    def _places(self, mode: int, labels: Sequence[Any]) -> np.ndarray:
        assert self.labels is not None
        known = self.labels[mode]
        if list(labels) == known:
            return np.arange(len(known))
        position = {label: at for at, label in enumerate(known)}
        if unknown := [label for label in labels if label not in position]:
            raise ValueError(
                f"{self.names[mode]!r} has {len(unknown)} label(s) that training lacked, such as "
                f"{unknown[0]!r}. Only the mode that is projected can have new labels: drop those documents."
            )
        if len(position) < len(known) or len(set(labels)) < len(labels):
            raise ValueError(
                f"{self.names[mode]!r} has repeated labels, so X must have them all as in training."
            )
        return np.array([position[label] for label in labels], dtype=np.intp)

    def by_label(self, rows: Sequence[np.ndarray]) -> dict[str, dict]:
        """Return a topic's weight by label in every mode but the words. Equal labels are pooled."""
        profiles: dict[str, dict] = {name: {} for name in self.names[:-1]}
        for mode, (profile, row) in enumerate(zip(profiles.values(), rows, strict=False)):
            labels = self.labels[mode] if self.labels else range(len(row))
            for label, weight in zip(labels, row.tolist(), strict=True):
                profile[label] = profile.get(label, 0.0) + weight
        return profiles

    def masses(self, mass: np.ndarray, profiles: Sequence[np.ndarray]) -> dict[str, ModeMass]:
        """Return the leaves' mass by label in every mode but the words. Equal labels are pooled."""
        masses = {}
        for mode, (name, profile) in enumerate(zip(self.names[:-1], profiles, strict=False)):
            labels, numbers = number_labels(self.labels[mode] if self.labels else range(profile.shape[1]))
            pooling = membership_matrix(numbers).T
            counts = None if self.counts is None else self.counts[mode] @ pooling
            masses[name] = ModeMass(labels, (mass[:, None] * profile) @ pooling, counts, self.unit)
        return masses


def _counts(X: Any, data: Fibres) -> tuple[list[np.ndarray] | None, str | None]:
    """Return the `counts` and `unit` of a tensor. A document with no known word has no topic to count for."""
    if isinstance(X, LabeledTensor) and (documents := X._documents):
        cells = documents.cells[:, documents.counts.sum(axis=1) > 0]
        lengths = zip(cells, data.shape, strict=False)
        return [np.bincount(at, minlength=length).astype(np.float64) for at, length in lengths], "documents"
    if data.is_whole:
        return data.marginals()[:-1], "events"
    return None, None


def check_shape(shape: tuple[int, ...], fitted: tuple[int, ...], free: int = 0) -> None:
    """Refuse slices that differ from the training data in any mode but `free`."""
    if len(shape) != len(fitted):
        raise ValueError(
            f"X has the shape {shape}, but the model was fitted on {len(fitted)} modes, {fitted}. "
            "To pass one slice, keep its first mode, as X[:1] does."
        )
    if shape[-1] != fitted[-1]:
        raise ValueError(
            f"X has {shape[-1]} features, but NeuralNCPD is expecting {fitted[-1]} features as input, "
            f"along mode {len(fitted) - 1}. If the vectorizer has changed, fit again."
        )
    for mode in range(len(fitted) - 1):
        if mode != free and shape[mode] != fitted[mode]:
            raise ValueError(
                f"X has the length {shape[mode]} in mode {mode}, but the model was fitted on "
                f"{fitted[mode]}. Only mode {free} may differ; transform(X, mode=...) chooses which."
            )
