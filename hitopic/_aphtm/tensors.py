"""The table of APHTM's tensors: which are trained, at what rate, and which axis holds the topics."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Generic, NamedTuple, TypeVar

Array = TypeVar("Array")


class Role(NamedTuple):
    """How a tensor is trained and laid out."""

    # Its learning rate, as a multiple of `learning_rate`; 0 if no gradient trains it.
    rate: float
    # The axis with one entry per topic: per leaf, or in a list, per topic of that level.
    topic_axis: int | None
    # Whether the first axis has one entry per word.
    by_word: bool


def role(*, rate: float = 0.0, topic_axis: int | None = None, by_word: bool = False) -> Any:
    return field(metadata={"role": Role(rate, topic_axis, by_word)})


@dataclass(frozen=True)
class Tensors(Generic[Array]):
    """NumPy arrays in a fitted model, and torch tensors while in use. Lists have one item per level."""

    # Word vectors move slowly, since the SVD saw more of each word than a few batches do.
    word_vectors: Array = role(rate=0.2, by_word=True)
    # Each word's share of the tokens, and its number of documents.
    frequency: Array = role(by_word=True)
    support: Array = role(by_word=True)

    # The decoders (Eq. 6, 11). A topic's logits are its scale times its cosines with the words.
    topic_vectors: list[Array] = role(rate=2.0, topic_axis=0)
    log_scales: list[Array] = role(rate=4.0, topic_axis=0)
    # Shape (2, n): the columns of seed words, then those of their topics.
    pins: list[Array] = role()

    # The encoder (Eq. 1-3). `usage` is each leaf's mean weight.
    usage: Array = role(topic_axis=0)
    hidden_weight: Array = role(rate=1.0, topic_axis=0)
    hidden_bias: Array = role(rate=1.0)
    mean_weight: Array = role(rate=1.0, topic_axis=1)
    mean_bias: Array = role(rate=1.0, topic_axis=0)
    spread_weight: Array = role(rate=1.0, topic_axis=1)
    spread_bias: Array = role(rate=1.0, topic_axis=0)
    # The Gaussian-mixture prior. Row 1 is for the component's own leaf, and row 0 for the other leaves.
    prior_mean: Array = role(rate=6.0, topic_axis=1)
    prior_spread: Array = role(rate=6.0, topic_axis=1)

    def map(self, convert: Callable[[Any], Any], by_word: Callable[[Any], Any] | None = None) -> Any:
        """Apply `convert` to every tensor; and before that, `by_word` to those with a row per word."""
        converted: dict[str, Any] = {}
        for column in fields(self):
            value = getattr(self, column.name)
            value = by_word(value) if by_word and column.metadata["role"].by_word else value
            converted[column.name] = list(map(convert, value)) if isinstance(value, list) else convert(value)
        return type(self)(**converted)

    def entries(self) -> Iterator[tuple[str, Any, Role, int]]:
        """Yield each tensor's key, such as "usage" or "topic_vectors.0", itself, its role and its level."""
        for column in fields(self):
            value, own_role = getattr(self, column.name), column.metadata["role"]
            if isinstance(value, list):
                yield from ((f"{column.name}.{at}", each, own_role, at) for at, each in enumerate(value))
            else:
                yield column.name, value, own_role, -1

    def check_sizes(self, n_topics: Sequence[int]) -> None:
        """Refuse tensors that do not belong to a tree of these sizes."""
        for key, tensor, (_, axis, _), level in self.entries():
            if axis is not None and tensor.shape[axis] != n_topics[level]:
                raise ValueError(f"{key} has {tensor.shape[axis]} topics, not {n_topics[level]}")
