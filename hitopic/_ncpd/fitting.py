"""The course of a NeuralNCPD fit, from checked data to a state."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch

from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.fibres import Fibres
from hitopic._compute.sparse import row_blocks
from hitopic._compute.weighting import inverse_document_frequency, is_count_matrix, tfidf
from hitopic._hierarchy import Hierarchy
from hitopic._keywords import RANKING
from hitopic._leaves.boilerplate import Boilerplate
from hitopic._leaves.census import Census
from hitopic._leaves.counts import LeafWordCounts
from hitopic._ncpd.cp import CP, cosines_between
from hitopic._ncpd.documents import Pooling, related_groups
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


def check_size(shape: tuple[int, ...], n_topics: tuple[int, ...] | None, processes: ProcessGroup) -> None:
    n_leaves = n_topics[-1] if n_topics else MOST_LEAVES
    lengths = (sum(processes.gather(shape[0])), *shape[1:])
    if sum(lengths) * n_leaves > MAX_ENTRIES:
        raise ValueError(
            f"{n_leaves} topics over modes of lengths {lengths} pass the limit of {MAX_ENTRIES:,} "
            "entries in the factors. Lower n_topics, or drop unused positions from X."
        )


def fit(
    given: Fibres,
    pooling: Pooling | None,
    modes: Modes,
    units: Units | None,
    vocabulary: list[str] | None,
    settings: Settings,
    *,
    boilerplate: Boilerplate | None,
    word_support: np.ndarray,
    device: torch.device,
    processes: ProcessGroup,
    seed: int,
    n_jobs: int | None,
    progress: Callable[[], Any],
) -> State:
    """Weight the data, decompose it, and build the levels above. With `pooling`, its rows are documents."""
    loss = LOSSES[settings.loss]
    weighted, idf = _weighted(given, None if loss.needs_counts else settings.weighting, processes)
    # The solver works in float32, on entries of at most 1.
    scale = max(processes.gather(float(weighted.entries.max(initial=0))))
    if scale == 0:
        raise ValueError("X is all zero, so there is nothing to learn topics from.")
    data = weighted.with_entries(weighted.entries / scale)
    unfolding = Unfolding(data, device, processes)
    search = Search(settings.n_init, settings.tol, seed, n_jobs, progress)
    if settings.n_topics is None:
        base, n_topics = fit_chosen_ranks(unfolding, loss, settings.linkage, search)
    else:
        n_topics = settings.n_topics
        base = fit_cp(unfolding, loss.solver, n_topics[-1], **search._asdict())
    trained, losses = _levels(base, n_topics, unfolding, loss, settings, seed)
    progress()
    # Machines can round differently, so all keep the levels of process 0.
    levels, losses = processes.gather((read_levels(trained, n_topics), losses))[0]
    # A tensor of cells has no documents, so its masses stand in for their counts.
    mass, words = levels.topics[-1].mass, levels.topics[-1].profiles[-1]
    if pooling is not None:
        data, levels = pooling.tensor(data), pooling.levels(levels, processes)
    marginals = [processes.total(marginal) for marginal in data.marginals()[1:]]
    state = State(
        hierarchy=Hierarchy.from_parents(levels.parents, levels.sizes()),
        vocabulary=vocabulary,
        ranking=_RANKING,
        leaf_counts=LeafWordCounts.of(sp.csr_array(mass[:, None] * words), mass),
        census=None,
        fit_scale=None,
        boilerplate=boilerplate,
        loss=settings.loss,
        learn_from=settings.learn_from,
        levels=[topics.scaled(scale) for topics in levels.topics],
        approximations=[model.scaled(scale) for model in levels.approximations],
        leaf_shares=levels.shares,
        modes=modes,
        units=units,
        idf=idf,
        marginals=[marginal / marginal.sum() for marginal in marginals],
        errors=_relative_errors(data, levels, processes),
        losses=losses,
        n_folds=_SCORE_FOLDS,
        word_support=word_support,
    )
    return (
        state
        if len(given.shape) > 2
        else _with_counts(state, given, Projector(state, weighted, device), processes)
    )


def _levels(
    base: CP, n_topics: tuple[int, ...], data: Unfolding, loss: Loss, settings: Settings, seed: int
) -> tuple[list[Level], list[float]]:
    """Return the levels, coarsest first, and the loss after each step of their training."""
    *coarse_sizes, _ = n_topics
    max_iter = _AUTO_STEPS if settings.max_iter is None else settings.max_iter
    if settings.learn_from == "cells" and loss.merges is None:
        hierarchy, linkage = settings.hierarchy, settings.linkage
        return fit_hierarchy(
            base, coarse_sizes, hierarchy=hierarchy, linkage=linkage, max_iter=max_iter, tol=settings.tol
        )
    # A position with no data has only what the solver's floor left there.
    factors = [
        (f * (totals > 0)).cpu().double() for f, totals in zip(base.factors, data.marginals, strict=True)
    ]
    leaves, rank = Topics.from_cp(CP(base.weights.cpu().double(), factors)), len(base.weights)
    sizes = [rank, *(min(size, rank) for size in reversed(coarse_sizes))]
    if settings.linkage == "ward":
        groups = cut_merges(ward_merges(cosines_between(factors).numpy()), rank, sizes)
    elif settings.learn_from == "cells" and loss.merges is not None:
        groups = cut_merges(loss.merges(leaves.mass, leaves.profiles), rank, sizes)
    else:
        groups = related_groups(leaves, sizes, np.random.default_rng(seed))
    # Sums need no training, which counts as one step with no loss, if steps are allowed.
    return pooled_levels(leaves.mass, leaves.profiles, groups), [0.0] if max_iter else []


def _weighted(
    data: Fibres, weighting: str | None, processes: ProcessGroup
) -> tuple[Fibres, np.ndarray | None]:
    """Return the data as the fit sees it, and the IDF if that was applied."""
    if weighting == "tfidf" or (weighting == "auto" and all(processes.gather(is_count_matrix(data)))):
        idf = inverse_document_frequency(data, processes)
        return tfidf(data, idf), idf
    return data, None


def _with_counts(state: State, given: Fibres, projector: Projector, processes: ProcessGroup) -> State:
    """File the rows of a matrix as `predict_path` does, and count them and their words by leaf."""
    counts, n_leaves = given.slice_words(), state.hierarchy.n_topics[-1]
    leaves = np.empty(counts.shape[0], dtype=np.intp)
    for rows, block in row_blocks(counts):
        leaves[rows] = projector.leaves(rows, block)
    state = replace(state, leaf_counts=LeafWordCounts.count(counts, leaves, n_leaves, processes))
    if state.modes.labels and not state.has_documents:
        return state  # The rows are the slices of a LabeledTensor, and no documents.
    census = Census.count(counts, leaves, n_leaves, counts.shape[1], processes)
    return replace(state, hierarchy=state.hierarchy.with_counts(census.n_filed), census=census)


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
