"""The arrays that describe a tree's clusters of documents, each with its role."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Generic, NamedTuple, Self, TypeVar, cast

import numpy as np
import torch

from hitopic._compute.sparse import row_blocks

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
class ClusterTensors(Generic[Array]):
    """One cluster per leaf. They are NumPy arrays in a fitted model, and torch tensors while in use."""

    # Each leaf's prior weight.
    usage: Array = role(topic_axis=0)
    # The weight of each word in a document, the root of each word's share of a cluster's summed documents,
    # and the total of that sum.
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

    def map(self, convert: Callable[[Array], Any]) -> Any:
        """Return the table with `convert` applied to every tensor."""
        converted: dict[str, Any] = {
            name: [convert(item) for item in value] if isinstance(value, list) else convert(value)
            for name, value in vars(self).items()
            if value is not None
        }
        return replace(self, **converted)

    def map_words(self, convert: Callable[[Array], Array], **others: Any) -> Self:
        """Return the table for another list of words: `convert` maps each tensor that has a row per word."""
        converted: dict[str, Any] = {
            key: convert(tensor) for key, tensor, own, _ in self.entries() if own.by_word
        }
        return replace(self, **converted, **others)

    def on_device(self, device: torch.device, dtype: torch.dtype) -> Any:
        """Return a copy of these NumPy arrays as torch tensors."""
        floats = np.float32 if dtype == torch.float32 else np.float64

        def copy(array: Any) -> torch.Tensor:
            # For the many small arrays, NumPy's copy is several times quicker than `torch.tensor`.
            converted = array.astype(floats if array.dtype.kind == "f" else array.dtype)
            return torch.from_numpy(converted).to(device)

        return self.map(copy)

    def to_arrays(self) -> Any:
        """Return a copy of these torch tensors as NumPy arrays."""
        return self.map(lambda tensor: cast(torch.Tensor, tensor).detach().cpu().numpy().copy())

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


def few_columns(X: Any, n_words: int) -> np.ndarray | None:
    """Return the sorted columns below `n_words` that X uses, or None if X is more than one block."""
    for rows, block in row_blocks(X):
        return np.union1d(block.indices[block.indices < n_words], [0]) if rows.stop == X.shape[0] else None
    return None


def spread(array: np.ndarray, columns: np.ndarray, n_words: int) -> np.ndarray:
    """Return an array with these rows at `columns` of a larger vocabulary, and zeros for the other words."""
    wide = np.zeros((n_words, *array.shape[1:]), dtype=array.dtype)
    wide[columns] = array
    return wide
