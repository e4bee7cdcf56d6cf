"""Hands a corpus to the tree finder: trains its word vectors, and chooses the rows to cluster."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn.functional import normalize

from hitopic._clusters.finding.carriers import learn_carriers
from hitopic._clusters.finding.codes import Guide
from hitopic._clusters.finding.finder import MOST_LINKED, FoundTree, find_tree
from hitopic._clusters.finding.frequent import OwnTopics
from hitopic._clusters.finding.kmeans import clusters_of
from hitopic._clusters.finding.shape import largest_shape
from hitopic._clusters.reading.corpus import Corpus, Stream
from hitopic._clusters.reading.embeddings import principal_axes, reduce_embeddings, unit_embeddings
from hitopic._clusters.reading.screening import beyond_first
from hitopic._clusters.words.contrast import ContrastiveTraining
from hitopic._clusters.words.graph import strongest
from hitopic._clusters.words.space import DocumentSpace, WordSpace, learn_word_space
from hitopic._compute.sparse import Rows, membership_matrix
from hitopic._compute.weighting import weigh, word_rarity
from hitopic._inputs.codebook import NO_CODE
from hitopic._validation import warn

# A corpus is clustered by its neighbours, on a sample if need be, unless it is this many times too large, or
# that would leave fewer than this many documents per leaf.
_MOST_TIMES_LINKED, _LINKED_PER_LEAF = 2, 50
# A larger one is clustered on this many documents per leaf, within these bounds. The rest join afterwards.
_CLUSTERED_PER_LEAF, _CLUSTERED_BOUNDS = 200, (100_000, 400_000)
# Training reads a document by this many of its strongest words.
_CONTRASTED_WORDS = 48
# Of each code, at least this many labelled rows are clustered.
_FEWEST_LABELLED = 100
# The clustered documents keep their strongest words: about this many in all, and at least this many each.
_CLUSTERED_NONZEROS, _FEWEST_WORDS = 6_000_000, 24
# Under "auto", frequent texts get the topics that they would get in a tree of this shape, or in the
# largest one that a small corpus can have.
_USUAL_SHAPE = (8, 16, 64)


class Course(Protocol):
    """Follows a fit. `saved` is what an interrupted run of it left in a checkpoint, or empty."""

    saved: dict[str, Any]

    def report(self, stage: str, share: float, snapshot: Callable[[], dict[str, Any]] | None = None) -> None:
        """Take note that this `share` of a stage is done. `snapshot` gives what a checkpoint must keep."""


class Clustered(NamedTuple):
    """The tree of a corpus, with the leaves of the local `rows`. Frequent texts have the last leaves.

    `word_sums` is leaves x words: the sum of the leaf's local documents, as `weigh` gives them.
    """

    found: FoundTree
    rows: np.ndarray
    n_frequent: int
    word_sums: sp.csr_array
    word_space: WordSpace
    space: DocumentSpace
    embedding_mean: Tensor | None
    embedding_axes: Tensor | None
    word_leaves: np.ndarray | None = None


def cluster_corpus(
    corpus: Corpus,
    n_topics: Sequence[int] | None,
    graph_strength: float,
    guide: Guide | None,
    pretrained: np.ndarray | None,
    device: torch.device,
    generator: torch.Generator,
    course: Course,
) -> Clustered:
    """Find the tree. Frequent texts get topics of their own, and the other documents share the rest."""
    processes, n_leaves = corpus.processes, (n_topics or largest_shape(corpus.n_documents))[-1]
    weights = word_rarity(corpus.word_support, corpus.n_documents)
    word_space = learn_word_space(
        corpus.sample, weights, n_leaves, graph_strength, pretrained, processes, generator, device
    )
    space = _train_words(corpus, word_space.documents, course)
    course.report("tree", 0)

    labelled = _labelled_rows(corpus, guide)
    own, text_of = _frequent_texts(corpus, n_topics, guide, labelled)
    n_drawn = _n_clustered(corpus, n_leaves)
    free = np.setdiff1d(corpus.rows[text_of[corpus.rows] < 0], labelled, assume_unique=True)
    drawn = np.union1d(
        labelled, corpus.draw(free, max(n_drawn - sum(processes.gather(len(labelled))), n_drawn // 2))
    )
    rows, reduced, mean, axes = _read(corpus, drawn, space.weights, device)
    guide = guide and guide._replace(book=guide.book._replace(codes=guide.book.codes[drawn]))
    if guide and guide.passages:
        learned = learn_carriers(guide.passages, corpus, space, (mean, axes), (rows, reduced))
        guide = guide._replace(learned=learned)
    sizes = n_topics and (n_topics - own.n_topics).tolist()
    found = find_tree(rows, space, sizes, guide, reduced, processes, generator, corpus.n_documents)
    if guide is None and n_topics is None and found.tree.n_leaves == 1:
        warn(
            'n_topics="auto" found no words that go together more than by chance, so the tree has no real '
            "topics. Check the texts and the vectorizer, add documents, or give n_topics a number."
        )

    copies, n_found = corpus.rows[text_of[corpus.rows] >= 0], found.tree.n_leaves
    leaves = np.append(found.tree.leaves, n_found + text_of[copies])
    weighted = weigh(sp.vstack([rows, corpus.take(copies)], format="csr"), space.weights)
    word_sums = membership_matrix(leaves, n_found + own.n_topics[-1]) @ weighted
    centres = normalize(processes.sum(Rows(word_sums, device).times(space.words)), dim=1)
    nearest = clusters_of(centres[n_found:], centres[:n_found])
    found = found._replace(
        tree=own.added_to(found.tree, nearest)._replace(leaves=leaves),
        leaf_codes=np.vstack([found.leaf_codes, found.leaf_codes[nearest]]),
    )
    return Clustered(found, np.append(drawn, copies), len(nearest), word_sums, word_space, space, mean, axes)


def _labelled_rows(corpus: Corpus, guide: Guide | None) -> np.ndarray:
    """Return the local rows with a code, which are always clustered; or some of each code, if many."""
    if guide is None:
        return corpus.rows[:0]
    codes, random = guide.book.codes, corpus.random(Stream.LABELLED)
    is_labelled = (codes != NO_CODE).any(axis=1)
    # Of the copies of a repeated text that the fit leaves out, one keeps its code.
    copies = np.flatnonzero(is_labelled & (corpus.copy_of >= 0))
    first = copies[np.unique(corpus.copy_of[copies], return_index=True)[1]]
    rows = np.union1d(corpus.rows[is_labelled[corpus.rows]], first)
    paths, groups = np.unique(codes[rows], axis=0, return_inverse=True)
    most = max(_FEWEST_LABELLED, MOST_LINKED // (2 * max(len(paths), 1) * corpus.processes.size))
    return np.setdiff1d(rows, rows[beyond_first(groups.ravel(), most, random)])


def _frequent_texts(
    corpus: Corpus, n_topics: Sequence[int] | None, guide: Guide | None, labelled: np.ndarray
) -> tuple[OwnTopics, np.ndarray]:
    """Return their topics, and the number of the text with a leaf that each local row is a copy of, or -1."""
    n_copies = corpus.n_copies()
    sizes = n_topics or list(map(min, _USUAL_SHAPE, largest_shape(corpus.n_filled - n_copies.sum())))
    # A text with a code belongs to that code.
    is_free = ~np.isin(
        np.arange(len(n_copies)), np.concatenate(corpus.processes.gather(corpus.copy_of[labelled]))
    )
    # Any passage may carry a code, and must then be in one of that code's leaves.
    is_free &= not (guide and guide.passages)
    n_needed = [len(guide.seeds) + 1 if guide else 1] * len(sizes)
    if guide and any(corpus.processes.gather(len(labelled))):
        n_fixed = guide.level + len(guide.book.names) if n_topics else len(sizes) - 1
        n_needed[:n_fixed] = sizes[:n_fixed]
    own = OwnTopics.of(n_copies[is_free], corpus.n_filled, sizes, n_needed)
    numbers = np.cumsum(is_free) - 1
    return own, np.append(np.where(is_free & (numbers < own.n_topics[-1]), numbers, -1), -1)[corpus.copy_of]


def _train_words(corpus: Corpus, space: DocumentSpace, course: Course) -> DocumentSpace:
    """Train the word vectors by contrast on all rows, or go on from where a checkpoint left off."""
    training = ContrastiveTraining(space.words, corpus.rows, corpus.processes, [corpus.seed, Stream.CONTRAST])
    if saved := course.saved.get("contrast"):
        training.words, training.squares = (
            torch.tensor(part, device=space.words.device) for part in saved[:2]
        )
        training.n_done = saved[2]

    def snapshot() -> dict[str, Any]:
        return {"contrast": [training.words.cpu().numpy(), training.squares.cpu().numpy(), training.n_done]}

    def read(rows: np.ndarray) -> sp.csr_array:
        return strongest(weigh(corpus.take(rows), space.weights), _CONTRASTED_WORDS)

    # A corpus that is small enough to be its own sample is read once, and not in every pass.
    whole = read(corpus.rows) if len(corpus.sample_rows) == len(corpus.rows) else None
    words = training.run(
        read if whole is None else lambda rows: whole[np.searchsorted(corpus.rows, rows)],
        lambda: course.report("words", training.n_done / training.n_chunks, snapshot),
    )
    return space._replace(words=words)


def _n_clustered(corpus: Corpus, n_leaves: int) -> int:
    if corpus.n_documents <= _MOST_TIMES_LINKED * MOST_LINKED and n_leaves * _LINKED_PER_LEAF <= MOST_LINKED:
        # Each process rounds its share up.
        return MOST_LINKED - corpus.processes.size + 1
    return int(np.clip(_CLUSTERED_PER_LEAF * n_leaves, *_CLUSTERED_BOUNDS))


def _read(
    corpus: Corpus, rows: np.ndarray, weights: np.ndarray, device: torch.device
) -> tuple[sp.csr_array, Tensor | None, Tensor | None, Tensor | None]:
    """Return the rows' strongest words; and any reduced embeddings, with their mean and principal axes."""
    n_words = max(_FEWEST_WORDS, _CLUSTERED_NONZEROS // max(len(rows), 1))
    counts = [corpus.take(rows[:0])]
    for block in corpus.blocks(rows, device):
        counts.append(
            strongest(block.counts, n_words, np.sqrt(block.counts.data) * weights[block.counts.indices])
        )
    if corpus.embeddings is None:
        return sp.vstack(counts, format="csr"), None, None, None
    spaced = rows[:: len(rows) // MOST_LINKED + 1]
    mean, axes = principal_axes(unit_embeddings(corpus.embeddings[spaced], device), corpus.processes)
    parts = np.array_split(rows, len(rows) // MOST_LINKED + 1)
    reduced = [reduce_embeddings(unit_embeddings(corpus.embeddings[at], device), mean, axes) for at in parts]
    return sp.vstack(counts, format="csr"), torch.cat(reduced), mean, axes
