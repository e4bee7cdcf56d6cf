"""APHTM's network before training, built around the tree that the finder gives."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize, one_hot

from hitopic._aphtm.network import new_encoder
from hitopic._aphtm.tensors import Tensors
from hitopic._clusters.finding.corpus_tree import Clustered
from hitopic._clusters.fitting import Fitted
from hitopic._clusters.reading.corpus import Corpus
from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.sparse import Rows

# The network's word vectors start this far from the SVD's toward the trained ones, which saw every row.
_TRAINED_SHARE = 0.25
# Cosines times this are the logits of a topic that has not been trained (Eq. 11).
_START_SCALE = 7.0


def initial_tensors(
    fitted: Fitted, corpus: Corpus, seeds: Sequence[np.ndarray], device: torch.device
) -> Tensors[np.ndarray]:
    """Return an untrained network whose leaves are the fitted clusters."""
    processes, generator, clustered = (
        corpus.processes,
        torch.Generator().manual_seed(corpus.seed),
        fitted.clustered,
    )
    tree, space = clustered.found.tree, clustered.word_space

    def array(values: np.ndarray) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=device)

    counts = array(processes.total(np.bincount(tree.leaves, minlength=tree.n_leaves)))
    word_vectors = normalize(
        space.vectors.lerp(normalize(clustered.space.words, dim=1), _TRAINED_SHARE), dim=1
    )
    sums = processes.sum(Rows(clustered.word_sums, device).times(word_vectors))
    # A topic's vector is that of its documents, without what all documents share.
    sums -= counts[:, None] * sums.sum(dim=0) / counts.sum()
    topic_vectors = _topic_vectors(sums.cpu(), tree.parents, generator)
    return Tensors(
        word_vectors=word_vectors,
        frequency=array(corpus.word_counts / corpus.word_counts.sum()),
        support=array(corpus.word_support),
        topic_vectors=topic_vectors,
        log_scales=[level.new_full((len(level),), math.log(_START_SCALE)) for level in topic_vectors],
        pins=_pins(clustered, seeds, processes),
        usage=array(fitted.leaves.clusters.priors),
        **new_encoder(tree.n_leaves, generator),
    ).map(lambda tensor: tensor.cpu().numpy())


def _pins(clustered: Clustered, seeds: Sequence[np.ndarray], processes: ProcessGroup) -> list[Tensor]:
    """Pin seed words to their topic, and to its descendants down to the leaf that uses them most."""
    found, pairs = clustered.found, []
    for code, words in enumerate(seeds):
        use = processes.total(clustered.word_sums[:, words].sum(axis=1))[
            : found.tree.n_leaves - clustered.n_frequent
        ]
        leaf = np.where(found.leaf_codes[: len(use), 0] == code, use, -1).argmax()
        pairs += [(word, leaf) for word in words]
    words, leaves = np.array(pairs, dtype=np.int64).reshape(-1, 2).T
    return [
        torch.as_tensor(np.stack([words, columns[leaves]])[:, : None if level >= found.code_level else 0])
        for level, columns in enumerate(found.tree.path_columns())
    ]


def _topic_vectors(sums: Tensor, all_parents: list[np.ndarray], generator: torch.Generator) -> list[Tensor]:
    """Return each level's unit vectors from the leaves' sums. A topic with no document gets a random one."""
    levels = [sums + 1e-3 * torch.randn(sums.shape, generator=generator, dtype=sums.dtype)]
    for parents in reversed(all_parents):
        levels.insert(0, one_hot(torch.as_tensor(parents)).T.to(sums.dtype) @ levels[0])
    return [normalize(level, dim=1) for level in levels]
