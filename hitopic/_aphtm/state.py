"""A fitted APHTM, in NumPy."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np
import torch

from hitopic._aphtm import inference
from hitopic._aphtm.encoding import Encoding
from hitopic._aphtm.network import Network
from hitopic._aphtm.tensors import Tensors
from hitopic._aphtm.training import Trainer
from hitopic._aphtm.word_updates import move_words
from hitopic._clusters.leaves import Leaves
from hitopic._clusters.reading.corpus import Corpus
from hitopic._clusters.scorer import Filer
from hitopic._compute.arrays import spread
from hitopic._compute.runtime import CPU, on_device, torch_defaults
from hitopic._hierarchy import Hierarchy
from hitopic._keywords import Cohesion, Keywords, distinct_words
from hitopic._model.topics import FittedTopics


@dataclass(frozen=True)
class State(FittedTopics, stored_as="aphtm"):
    """The whole result of a fit. Lists have one item per level."""

    tensors: Tensors[np.ndarray]
    encoding: Encoding
    cohesion: list[Cohesion]
    anchors: list[np.ndarray]
    # Totals over all the training batches.
    word_counts: np.ndarray
    n_documents: int
    # `partial_fit` continues from these. Adam's averages, by tensor key, are kept only between updates.
    seed: int
    losses: list[float]
    n_passes: int
    moments: dict[str, list[np.ndarray]]
    # The leaves' softmax denominators (Eq. 6), with which a few rows need only their own words.
    leaf_normaliser: np.ndarray

    network_class: ClassVar = Network
    encoder_class: ClassVar = inference.Encoder
    trainer_class: ClassVar = Trainer
    corpus_class: ClassVar = Corpus

    def __post_init__(self) -> None:
        self.tensors.check_sizes(self.hierarchy.n_topics)

    def network(self, device: torch.device = CPU, dtype: torch.dtype = torch.float64) -> Network:
        """Return a copy of the tensors on a device."""
        tensors = self.tensors.map(partial(on_device, device=device, dtype=dtype))
        return self.network_class(tensors, self.encoding, self.hierarchy.parents)

    def _narrow_network(self, device: torch.device, dtype: torch.dtype, columns: np.ndarray) -> Network:
        """Return a network for the sorted `columns`. Those that edits added are unseen words to it."""
        put, known = partial(on_device, device=device, dtype=dtype), columns[columns < len(self.word_counts)]
        if (device, dtype) not in self._without_words:
            tensors = self.tensors.map(put, lambda array: array[:0])
            network = self._without_words[device, dtype] = self.network_class(
                tensors, self.encoding, self.hierarchy.parents
            )
            network.leaf_topics = network.scaled_topics(network.leaf_level)
        own: dict[str, Any] = {
            name: put(spread(array[known], slice(len(known)), len(columns))) for name, array in self._by_word
        }
        if any(level.size for level in self.tensors.pins):
            own["pins"] = [put(_narrowed(level, columns)) for level in self.tensors.pins]
        network = copy.copy(self._without_words[device, dtype])
        network.tensors = replace(network.tensors, **own)
        return network

    @cached_property
    def _without_words(self) -> dict[tuple[torch.device, torch.dtype], Network]:
        return {}

    @cached_property
    def _by_word(self) -> list[tuple[str, np.ndarray]]:
        return [(name, array) for name, array, role, _ in self.tensors.entries() if role.by_word]

    def network_after(self, corpus: Corpus, device: torch.device) -> Network:
        """Return a network to train on a later batch, with that batch's words counted in."""
        network, word_counts = self.network(device, torch.float32), self.word_counts + corpus.word_counts
        move_words(network, corpus)
        network.tensors.frequency.copy_(torch.as_tensor(word_counts / word_counts.sum()))
        return network

    def encoder(self, filer: Filer) -> inference.Encoder:
        def build() -> Network:
            columns, n_words = filer.columns, self.leaves.counts.n_words
            if columns is None and n_words > len(self.word_counts):
                columns = np.arange(n_words)
            if columns is None:
                return self.network(filer.device, filer.dtype)
            return self._narrow_network(filer.device, filer.dtype, columns)

        return self.encoder_class(filer, build, self.leaf_normaliser)

    def spread(self, columns: np.ndarray, leaves: Leaves) -> State:
        """Return the model with its words at `columns` of the vocabulary of these `leaves`."""
        if len(columns) == (n_words := leaves.counts.n_words):
            return replace(self, leaves=leaves)
        word_counts = spread(self.word_counts, columns, n_words)
        pins = [np.stack([columns[words], topics]) for words, topics in self.tensors.pins]
        # An unseen word has no vector, so its affinity with every leaf is 1.
        unseen = self.encoding.unseen * (np.mean(word_counts == 0) - np.mean(self.word_counts == 0))
        return replace(
            self,
            leaves=leaves,
            tensors=replace(self.tensors, pins=pins).map(
                np.asarray, lambda rows: spread(rows, columns, n_words)
            ),
            cohesion=[Cohesion(columns[level.columns], level.values) for level in self.cohesion],
            anchors=[columns[level] for level in self.anchors],
            word_counts=word_counts,
            leaf_normaliser=self.leaf_normaliser + unseen,
        )

    def sized(self, corpus: Corpus, filed: np.ndarray, device: torch.device) -> Hierarchy:
        """Return the fitted tree with the sizes that it has after a batch, whose rows have these leaves."""
        batch = corpus.processes.total(np.bincount(filed[filed >= 0], minlength=self.leaves.n_fitted))
        return self.hierarchy.with_counts((self.hierarchy.sizes[-1] * self.n_documents).round() + batch)

    @cached_property
    def frequency(self) -> np.ndarray:
        return self.word_counts / self.word_counts.sum()

    def baseline(self, shown: FittedTopics, level: int) -> np.ndarray:
        """Return the word frequencies that `score` compares the `shown` topics with."""
        frequency = self.tensors.frequency.astype(np.float64)
        # As in the topics themselves, a word that training never saw is rare but not impossible.
        unseen = self.encoding.unseen / len(frequency)
        frequency = frequency if shown is self else shown.frequency
        return np.where(frequency > 0, frequency, unseen)

    @torch_defaults()
    def components(self, level: int) -> np.ndarray:
        return self.network().decoder(level).probabilities().numpy()

    @torch_defaults()
    def keyword_logits(self, device: torch.device = CPU) -> list[np.ndarray]:
        network = self.network(device, torch.float32)
        return inference.keyword_logits(
            network, self._keyword_vectors(network), self.leaves, self.ranking.cosine_scale
        )

    def distinct_words(self, n_words: int) -> list[Keywords]:
        frequency, pins = inference.keyword_frequency(self.tensors.support), self.tensors.pins
        return distinct_words(
            self.keyword_logits(),
            frequency,
            n_words,
            self.ranking,
            lambda level, *_: self.cohesion[level],
            pins,
        )

    def document_frequency(self) -> np.ndarray:
        return self.tensors.support

    def seed_columns(self) -> list[np.ndarray]:
        return self.tensors.pins

    def anchor_columns(self, level: int, index: int) -> Sequence[int]:
        return self.anchors[level][index]

    def _keyword_vectors(self, network: Network) -> torch.Tensor:
        return network.tensors.word_vectors


def _narrowed(pins: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return the pins of the words among the sorted `columns`, with those words numbered by their places."""
    words, topics = pins[:, np.isin(pins[0], columns)]
    return np.stack([np.searchsorted(columns, words), topics])
