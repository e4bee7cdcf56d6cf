"""`learn_from="documents"`: subjects come from a tensor's documents, and its other modes say who and when."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from hitopic._clustering.grouping import contract, merge_closest, partition
from hitopic._compute.arrays import distributions, divide
from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.fibres import Fibres, from_entries, read_tensor
from hitopic._compute.sparse import membership_matrix
from hitopic._leaves.boilerplate import Boilerplate
from hitopic._ncpd.levels import TopicLevels, Topics
from hitopic.tensor import LabeledTensor, _Documents


class Pooling(NamedTuple):
    """Where documents lie in a tensor. `cells` is modes x documents, and `lengths` are those modes'."""

    cells: np.ndarray
    lengths: tuple[int, ...]

    def sums(self, rows: np.ndarray, mode: int) -> np.ndarray:
        """Return the sum of the documents' rows at each position of a mode."""
        return membership_matrix(self.cells[mode], self.lengths[mode]) @ rows

    def tensor(self, documents: Fibres) -> Fibres:
        entries = documents.to_coo()
        rows, words = entries.coords
        return from_entries((*self.lengths, documents.shape[-1]), (*self.cells[:, rows], words), entries.data)

    def levels(self, levels: TopicLevels, processes: ProcessGroup) -> TopicLevels:
        """Replace each topic's profile over the documents of all processes by one over each mode."""
        cells, lengths = zip(*processes.gather((self.cells, self.lengths[0])), strict=True)
        joined = np.hstack(cells)
        joined[0] += np.repeat(np.cumsum([0, *lengths[:-1]]), [own.shape[1] for own in cells])
        whole, topics = Pooling(joined, (sum(lengths), *self.lengths[1:])), []
        for level in levels.topics:
            by_document, words = level.profiles
            profiles = [distributions(whole.sums(by_document.T, mode).T) for mode in range(len(joined))]
            topics.append(Topics(level.mass, [*profiles, words]))
        return replace(levels, topics=topics)


def read_documents(X: Any, data: Fibres) -> tuple[Fibres, Pooling | None]:
    """Return the documents of `X`, whose entries are `data`, and how it pools them, if it does."""
    if (kept := documents_of(X, len(data.shape))) is None:
        return data, None
    return read_tensor(kept.counts, min_samples=0), Pooling(kept.cells, data.shape[:-1])


def without_boilerplate(documents: Fibres, boilerplate: Boilerplate | None) -> Fibres:
    """Strip a document-term matrix. One with missing entries stays as it is."""
    if boilerplate is None or documents.observed is not None:
        return documents
    return read_tensor(boilerplate.strip(documents.slice_words().sorted_indices()), min_samples=0)


def documents_of(X: Any, order: int) -> _Documents | None:
    """Return the documents that a tensor pools, or None for a plain matrix, whose rows are documents."""
    if not isinstance(X, LabeledTensor) and order == 2:
        return None
    if not isinstance(X, LabeledTensor) or X._documents is None:
        raise ValueError(
            'learn_from="documents" needs the documents of X, but this tensor has only their sums. Build it '
            'by LabeledTensor.from_documents(counts, table[["author", "month"]], feature_names=vectorizer), '
            "with a row of counts for each document."
        )
    return X._documents


def related_groups(leaves: Topics, sizes: Sequence[int], random: np.random.Generator) -> list[np.ndarray]:
    """Return each leaf's group for the falling `sizes`. Subjects that share documents go together.

    The roots have the best modularity, which keeps one from swallowing all. Levels between nest in them.
    """
    weights = leaves.profiles[0] * leaves.mass[:, None]
    shares = divide(weights, weights.sum(axis=0))
    links = shares @ weights.T
    np.fill_diagonal(links, 0)
    # Leaves that share no document still have a nearest one.
    links = (links + links.T) / leaves.mass.sum() + 1e-12
    # A leaf's link to itself doubles what chance gives a group. Without that, modularity prefers two
    # or three large roots, and fills the rest with single leaves.
    roots = partition(links + np.diag(links.sum(axis=1)), sizes[-1], random)
    groups = [np.arange(len(links))]
    for size in sizes[1:]:
        first = np.unique(groups[-1], return_index=True)[1]
        groups.append(merge_closest(contract(links, groups[-1]), size, families=roots[first])[groups[-1]])
    return groups
