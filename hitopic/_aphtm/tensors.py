"""The table of APHTM's tensors: which are trained, at what rate, and which axis holds the topics."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Generic, NamedTuple, TypeVar, cast

Array = TypeVar("Array")
Other = TypeVar("Other")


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
    """NumPy arrays in a fitted model, and torch tensors in a `Network`. Lists have one item per level."""

    # Word vectors move slowly, since the SVD saw more of each word than a few batches do.
    word_vectors: Array = role(rate=0.2, by_word=True)
    # Each word's share of the tokens, and its number of documents.
    frequency: Array = role(by_word=True)
    support: Array = role(by_word=True)
    # The part of a word's evidence that the encoder ignores, since a footer says one thing in many words.
    discounts: Array = role(by_word=True)
    # Each leaf's prior weight.
    usage: Array = role(topic_axis=0)

    # The decoders (Eq. 6, 11). A topic's logits are its scale times its cosines with the words.
    topic_vectors: list[Array] = role(rate=2.0, topic_axis=0)
    log_scales: list[Array] = role(rate=4.0, topic_axis=0)
    # Shape (2, n): the columns of seed words, then those of their topics.
    pins: list[Array] = role()
    # The logits of Pi (Eq. 17), children x parents, for each level that has children.
    edge_logits: list[Array] = role(rate=6.0, topic_axis=1)

    # The encoder (Eq. 1-3).
    hidden_weight: Array = role(rate=1.0, topic_axis=0)
    hidden_bias: Array = role(rate=1.0)
    mean_weight: Array = role(rate=1.0, topic_axis=1)
    mean_bias: Array = role(rate=1.0, topic_axis=0)
    spread_weight: Array = role(rate=1.0, topic_axis=1)
    spread_bias: Array = role(rate=1.0, topic_axis=0)
    # The Gaussian-mixture prior. Row 1 is for the component's own leaf, and row 0 for the other leaves.
    prior_mean: Array = role(rate=6.0, topic_axis=1)
    prior_spread: Array = role(rate=6.0, topic_axis=1)
    # The fusion of a topic with its anchors (Eq. 16).
    fusion_weight: Array = role(rate=1.0)
    fusion_bias: Array = role(rate=1.0)

    # The mixture's components (Eq. 2), one cluster of documents per leaf: the weight of each word in a
    # document, the root of each word's share of a cluster's summed documents, and the total of that sum.
    word_weights: Array = role(by_word=True)
    leaf_words: Array = role(by_word=True, topic_axis=1)
    leaf_mass: Array = role(topic_axis=0)
    # The word vectors that give a document its vector, and each cluster's sum of its documents' vectors.
    document_words: Array = role(by_word=True)
    leaf_vectors: Array = role(topic_axis=0)
    # The leaf of a frequent text takes the documents that match it this well, and no others. Others have 0.
    least_match: Array = role(topic_axis=0)
    # If the fit had embeddings: their mean and principal axes, and each cluster's sum on those axes.
    embedding_mean: Array | None = role()
    embedding_axes: Array | None = role()
    leaf_embeddings: Array | None = role(topic_axis=0)
    # If the fit had labels or seed words: leaves x levels of each leaf's classes, and the weights of the
    # classifiers that choose them. Those of the second, which also reads an embedding, follow in the columns.
    leaf_classes: Array | None = role(topic_axis=0)
    class_words: Array | None = role(by_word=True)
    # The rows are for a document's vector, its embedding if the fit had any, and a constant.
    class_vectors: Array | None = role()

    def map(self, convert: Callable[[Array], Other]) -> Tensors[Other]:
        """Return the table with `convert` applied to every tensor."""
        converted: dict[str, Any] = {
            name: [convert(item) for item in value] if isinstance(value, list) else convert(value)
            for name, value in vars(self).items()
            if value is not None
        }
        return cast("Tensors[Other]", replace(self, **converted))

    def map_words(self, convert: Callable[[Array], Array], pins: list[Array]) -> Tensors[Array]:
        """Return the table for another list of words: `convert` maps each tensor that has a row per word."""
        converted: dict[str, Any] = {
            key: convert(tensor) for key, tensor, own, _ in self.entries() if own.by_word
        }
        return replace(self, pins=pins, **converted)

    def entries(self) -> Iterator[Entry]:
        """Yield every tensor, with those of a list one by one."""
        for column in fields(self):
            value, own_role = getattr(self, column.name), column.metadata["role"]
            if isinstance(value, list):
                for level, tensor in enumerate(value):
                    yield Entry(f"{column.name}.{level}", tensor, own_role, level)
            elif value is not None:
                yield Entry(column.name, value, own_role, -1)

    def check_sizes(self, n_topics: Sequence[int]) -> None:
        """Refuse tensors that do not belong to a tree of these sizes."""
        for key, tensor, (_, axis, _), level in self.entries():
            if axis is not None and tensor.shape[axis] != n_topics[level]:
                raise ValueError(f"{key} has {tensor.shape[axis]} topics, not {n_topics[level]}")


class Entry(NamedTuple):
    """One tensor of the table. Its `key` is "usage" or, in a list, "topic_vectors.0"."""

    key: str
    tensor: Any
    role: Role
    level: int
