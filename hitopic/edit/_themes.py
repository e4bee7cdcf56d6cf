"""How the edits call the tree finder: on the documents of a batch, or on the leaves of a model."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from sklearn.utils import check_random_state
from torch import Tensor
from torch.nn.functional import normalize

from hitopic._clusters.finding.finder import find_tree
from hitopic._clusters.finding.kmeans import cluster_sums, clusters_of, spherical_kmeans
from hitopic._clusters.finding.levels import by_family, cluster_tree
from hitopic._clusters.finding.neighbours import Neighbourhood
from hitopic._clusters.leaves import Leaves
from hitopic._clusters.reading.embeddings import principal_axes, reduce_embeddings, unit_embeddings
from hitopic._clusters.samples import Samples
from hitopic._clusters.words.space import GRAPH_STRENGTH, DocumentSpace, beside_embeddings, learn_word_space
from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.runtime import CPU, on_device, torch_defaults
from hitopic._compute.sparse import narrow
from hitopic._compute.weighting import weigh, word_rarity
from hitopic._model.curated import CuratedTopics
from hitopic._validation import is_integer
from hitopic.edit._likeness import leaf_cosines

# Themes are learned from about this many documents at most.
MOST_DOCUMENTS = 20_000
# The finder is given about this many stand-ins for the documents of all leaves.
_STAND_INS = 2000
# A leaf's present root was chosen from links between documents, which the model no longer has. So the
# root's vector joins the leaf's, at this length.
_ROOT_SHARE = 0.15
# The length of the vector that a leaf's words give it, beside its unit vector.
_WORDS_LENGTH = 1.0
# The model's word vectors serve as they are if it has one for all but this share of the documents' words.
_MOST_UNKNOWN = 0.05


def read_seed(random_state: Any) -> int:
    """Return the whole number that stands for `random_state` in `edits_`."""
    random = check_random_state(random_state)
    return int(random_state if is_integer(random_state) else random.randint(2**31))


@torch_defaults()
def find_themes(
    leaves: Leaves, samples: Samples, n_themes: int, seed: int, *, is_new: bool = False
) -> np.ndarray:
    """Return each row's cluster. There are fewer if the rows are too alike.

    If the themes are new to the model, its word vectors are joined to some that these rows teach.
    """
    processes, generator = ProcessGroup(), torch.Generator().manual_seed(seed)
    used, support = np.unique(samples.words.indices, return_counts=True)
    rows, vectors = narrow(samples.words, used), leaves.space.word_vectors
    weights, pretrained = word_rarity(support, rows.shape[0]), np.zeros((len(used), vectors.shape[1]))
    pretrained[used < len(vectors)] = vectors[used[used < len(vectors)]]
    if is_new or support @ ~pretrained.any(axis=1) > _MOST_UNKNOWN * rows.nnz:
        arguments = GRAPH_STRENGTH, pretrained if pretrained.any() else None, processes, generator, CPU
        space = learn_word_space(rows, weights, n_themes, *arguments).documents
    else:
        words = torch.tensor(pretrained, dtype=torch.float32)
        space = DocumentSpace(words, words, weights)
    embeddings = None
    if samples.embeddings is not None:
        embeddings = unit_embeddings(samples.embeddings, CPU)
        embeddings = reduce_embeddings(embeddings, *principal_axes(embeddings, processes))
    themes = find_tree(rows, space, (n_themes,), None, embeddings, processes, generator).tree.leaves
    if themes.max() + 1 < n_themes and not is_new:
        # Smoothing gives all the documents of a small or uniform leaf one vector, so do without it.
        points = space.vectors(weigh(rows, weights), embeddings, untrained_share=0)
        themes = clusters_of(points, spherical_kmeans(points, torch.ones(len(points)), n_themes, generator))
    return np.unique(themes, return_inverse=True)[1]


@torch_defaults()
def find_parents(topics: CuratedTopics, n_topics: Sequence[int]) -> list[np.ndarray]:
    """Return the `parents` of new levels of these sizes, the last of which holds the model's leaves.

    A model keeps no documents, so copies of each leaf's mean document stand in for them.
    """
    sizes = topics.hierarchy.sizes[-1]
    leaves = np.repeat(np.arange(len(sizes)), np.ceil(_STAND_INS * sizes).clip(1).astype(int))
    vectors, roots = _leaf_vectors(topics)[leaves], topics.hierarchy.path_columns(leaves)[0]
    above = normalize(cluster_sums(vectors, roots, topics.hierarchy.n_topics[0]), dim=1)[roots]
    documents = Neighbourhood(normalize(vectors + _ROOT_SHARE * above, dim=1), None)
    no_codes = np.zeros((len(sizes), 0))
    generator, random = torch.Generator().manual_seed(0), np.random.default_rng(0)
    tree, _ = by_family(cluster_tree(documents, n_topics, generator, random, leaves), 0, no_codes)
    # The finder has numbered the leaves anew, but they keep their columns.
    return [*tree.parents[:-1], tree.parents[-1][tree.leaves[np.unique(leaves, return_index=True)[1]]]]


def _leaf_vectors(topics: CuratedTopics) -> Tensor:
    """Return the unit vector of each leaf's mean document."""
    clusters, members = topics.leaves.described().clusters, topics.cluster_members(-1)
    values, axes = torch.linalg.eigh(torch.tensor(leaf_cosines(topics), dtype=torch.float32))
    by_words = normalize(axes * values.clamp_min(0).sqrt(), dim=1)
    # A cluster that was made without embeddings has those of the leaves that it came from.
    inherited = topics.divide(clusters.embeddings[: topics.leaves.n_fitted].T).T
    embeddings = np.where(clusters.embeddings.any(axis=1, keepdims=True), clusters.embeddings, inherited)
    vectors, embedded = (
        normalize(on_device(members @ sums, CPU), dim=1) for sums in (clusters.vectors, embeddings)
    )
    # Training pushes related themes apart, so the words count too.
    vectors = normalize(torch.cat([vectors, _WORDS_LENGTH * by_words], dim=1), dim=1)
    return beside_embeddings(vectors, embedded if embeddings.size else None)
