"""The course of a NeuralNCPD fit, from checked data to a state."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
import torch

from hitopic._clusters.census import Census
from hitopic._clusters.counts import LeafWordCounts
from hitopic._clusters.finding.shape import largest_shape
from hitopic._clusters.leaves import Leaves
from hitopic._clusters.reading.boilerplate import Boilerplate
from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.fibres import Fibres
from hitopic._compute.sparse import row_blocks
from hitopic._compute.weighting import inverse_document_frequency, tfidf
from hitopic._hierarchy import Hierarchy
from hitopic._keywords import RANKING
from hitopic._ncpd.cp import CP, cosines_between
from hitopic._ncpd.documents import Pooling
from hitopic._ncpd.hierarchy import Level, fit_hierarchy
from hitopic._ncpd.inference import Projector
from hitopic._ncpd.levels import TopicLevels, Topics, read_levels
from hitopic._ncpd.losses import LOSSES, Loss
from hitopic._ncpd.merging import cut_merges, ward_merges
from hitopic._ncpd.modes import Modes
from hitopic._ncpd.pooling import pooled_levels
from hitopic._ncpd.projection import squared_error
from hitopic._ncpd.ranks import MOST_LEAVES, fit_chosen_ranks
from hitopic._ncpd.search import Search, fit_cp
from hitopic._ncpd.state import State
from hitopic._ncpd.unfolding import Unfolding
from hitopic._ncpd.units import Units

# The most entries in the factors of a fit, and in the result of `inverse_transform`: 4 GB of float64.
MAX_ENTRIES = 500_000_000
# Backpropagation steps under max_iter="auto"; `tol` usually ends them sooner.
_AUTO_STEPS = 200
# A least-squares profile is zero for most words, so every word of its own has the same lift, and
# only frequency tells the typical ones from the rare ones.
_RANKING = replace(RANKING, breadth=(1.0, 0.7))
_SCORE_FOLDS = 4


@dataclass(frozen=True)
class Settings:
    """The checked parameters that decide what a fit learns."""

    # None for "auto".
    n_topics: tuple[int, ...] | None
    loss: str
    learn_from: str
    hierarchy: str
    linkage: str
    weighting: str | None
    n_init: int
    max_iter: int | None
    tol: float


class TrainingData(NamedTuple):
    """What a fit learns from. `rows` holds the cells of a tensor, or its documents if `pooling` is given."""

    rows: Fibres
    pooling: Pooling | None
    embeddings: np.ndarray | None
    modes: Modes
    units: Units | None
    vocabulary: list[str] | None
    boilerplate: Boilerplate | None
    word_support: np.ndarray
    # Those that share the fit. Each has rows of its own.
    processes: ProcessGroup


def check_size(shape: tuple[int, ...], settings: Settings, processes: ProcessGroup) -> None:
    """Refuse a fit whose factors are too large."""
    lengths = (sum(processes.gather(shape[0])), *shape[1:])
    most = largest_shape(lengths[0])[-1] if settings.learn_from == "documents" else MOST_LEAVES
    n_leaves = settings.n_topics[-1] if settings.n_topics else most
    if sum(lengths) * n_leaves > MAX_ENTRIES:
        raise ValueError(
            f"{n_leaves} topics over modes of lengths {lengths} pass the limit of {MAX_ENTRIES:,} "
            "entries in the factors. Lower n_topics, or drop unused positions from X."
        )


def fit(training: TrainingData, settings: Settings, search: Search, device: torch.device) -> State:
    """Decompose the cells of the weighted data."""
    given, processes, weighted = training.rows, training.processes, weigh_data(training, settings)
    levels, losses = _decompose(Unfolding(weighted.scaled, device, processes), settings, search)
    # A tensor of cells has no documents, so its masses stand in for their counts.
    mass, words = levels.topics[-1].mass, levels.topics[-1].profiles[-1]
    state = State(
        hierarchy=Hierarchy.from_parents(levels.parents, levels.sizes()),
        leaves=Leaves.counted(LeafWordCounts.of(sp.csr_array(mass[:, None] * words), mass), None),
        fit_scale=None,
        losses=losses,
        **tensor_fields(training, settings, weighted, levels),
    )
    if len(given.shape) > 2:
        return state
    return _with_counts(state, given, Projector(state, weighted.data, device), processes)


class Weighted(NamedTuple):
    """The data as the loss sees them, and the IDF if that was applied. `scaled` has entries of at most 1."""

    data: Fibres
    idf: np.ndarray | None
    scale: float
    scaled: Fibres


def weigh_data(training: TrainingData, settings: Settings) -> Weighted:
    data, idf, processes = training.rows, None, training.processes
    weighting = None if LOSSES[settings.loss].needs_counts else settings.weighting
    is_count_matrix = len(data.shape) == 2 and data.observed is None and data.is_whole
    if weighting == "tfidf" or (weighting == "auto" and all(processes.gather(is_count_matrix))):
        idf = inverse_document_frequency(data, processes)
        data = tfidf(data, idf)
    # The solver works in float32.
    scale = max(processes.gather(float(data.entries.max(initial=0))))
    if scale == 0:
        raise ValueError("X is all zero, so there is nothing to learn topics from.")
    return Weighted(data, idf, scale, data.with_entries(data.entries / scale))


def tensor_fields(
    training: TrainingData, settings: Settings, weighted: Weighted, levels: TopicLevels
) -> dict[str, Any]:
    """Return the fields of a `State` that describe the tensor and its decomposition."""
    data = weighted.scaled if training.pooling is None else training.pooling.tensor(weighted.scaled)
    marginals = [training.processes.total(marginal) for marginal in data.marginals()[1:]]
    return {
        "vocabulary": training.vocabulary,
        "ranking": _RANKING,
        "boilerplate": training.boilerplate,
        "loss": settings.loss,
        "levels": [topics.scaled(weighted.scale) for topics in levels.topics],
        "approximations": [model.scaled(weighted.scale) for model in levels.approximations],
        "leaf_shares": levels.shares,
        "modes": training.modes,
        "units": training.units,
        "idf": weighted.idf,
        "marginals": [marginal / marginal.sum() for marginal in marginals],
        "errors": _relative_errors(data, levels, training.processes),
        "n_folds": _SCORE_FOLDS,
        "word_support": training.word_support,
    }


def _decompose(data: Unfolding, settings: Settings, search: Search) -> tuple[TopicLevels, list[float]]:
    """Return the topics of a tensor's cells, and the loss after each step of training the coarse levels."""
    loss = LOSSES[settings.loss]
    if settings.n_topics is None:
        base, n_topics = fit_chosen_ranks(data, loss, settings.linkage, search)
    else:
        n_topics = settings.n_topics
        base = fit_cp(data, loss.solver, n_topics[-1], search)
    trained, losses = _levels(base, n_topics, data, loss, settings)
    search.progress()
    # Machines can round differently, so all keep the levels of process 0.
    return data.processes.gather((read_levels(trained, n_topics), losses))[0]


def _levels(
    base: CP, n_topics: tuple[int, ...], data: Unfolding, loss: Loss, settings: Settings
) -> tuple[list[Level], list[float]]:
    """Return the levels, coarsest first, and the loss after each step of their training."""
    # The sizes run from the leaves up. No level gets more topics than the base has.
    rank = len(base.weights)
    sizes = [min(size, rank) for size in reversed(n_topics)]
    max_iter = _AUTO_STEPS if settings.max_iter is None else settings.max_iter
    if loss.merges is None:
        hierarchy, linkage = settings.hierarchy, settings.linkage
        return fit_hierarchy(
            base, sizes, hierarchy=hierarchy, linkage=linkage, max_iter=max_iter, tol=settings.tol
        )
    # A position with no data has only what the solver's floor left there.
    factors = [
        (f * (totals > 0)).cpu().double() for f, totals in zip(base.factors, data.marginals, strict=True)
    ]
    leaves = Topics.from_cp(CP(base.weights.cpu().double(), factors))
    if settings.linkage == "ward":
        groups = cut_merges(ward_merges(cosines_between(factors).numpy()), rank, sizes)
    else:
        groups = cut_merges(loss.merges(leaves.mass, leaves.profiles), rank, sizes)
    return pooled_levels(leaves.mass, leaves.profiles, groups), losses_of_sums(settings)


def losses_of_sums(settings: Settings) -> list[float]:
    """Parents that are sums need no training. That counts as one step with no loss, if steps are allowed."""
    return [] if settings.max_iter == 0 else [0.0]


def _with_counts(state: State, given: Fibres, projector: Projector, processes: ProcessGroup) -> State:
    """File the rows of a matrix as `predict_path` does, and count them and their words by leaf."""
    counts, n_leaves = given.slice_words(), state.hierarchy.n_topics[-1]
    leaves = np.empty(counts.shape[0], dtype=np.intp)
    for rows, block in row_blocks(counts):
        leaves[rows] = projector.leaves(rows, block)
    # The rows of a LabeledTensor are its slices, and no documents.
    census = None if state.modes.labels else Census.count(counts, leaves, n_leaves, processes)
    return replace(
        state,
        hierarchy=state.hierarchy.with_counts(census.n_filed) if census else state.hierarchy,
        leaves=Leaves.counted(LeafWordCounts.count(counts, leaves, n_leaves, processes), census),
    )


def _relative_errors(data: Fibres, levels: TopicLevels, processes: ProcessGroup) -> np.ndarray:
    lengths, squares = zip(
        *processes.gather((data.shape[0], float(data.entries @ data.entries))), strict=True
    )
    own_slices = slice(sum(lengths[: processes.rank]), sum(lengths[: processes.rank + 1]))
    errors = [
        squared_error(data, model.profiles[0].T[own_slices] * model.mass, model.profiles[1:])
        for model in levels.approximations + levels.topics[len(levels.approximations) :]
    ]
    return np.sqrt(processes.total(errors).clip(0) / sum(squares))
