"""The course of a NeuralNCPD fit, from checked data to a state."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch

from hitopic._compute.distributed import Team
from hitopic._compute.fibres import Fibres
from hitopic._compute.weighting import inverse_document_frequency, is_count_matrix, tfidf
from hitopic._hierarchy import Hierarchy
from hitopic._keywords import RANKING, Presence
from hitopic._ncpd.cp import fit_cp
from hitopic._ncpd.hierarchy import fit_hierarchy
from hitopic._ncpd.levels import TopicLevels, Topics, read_levels
from hitopic._ncpd.modes import Modes
from hitopic._ncpd.projection import squared_error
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

    n_topics: tuple[int, ...]
    hierarchy: str
    linkage: str
    weighting: str | None
    n_init: int
    max_iter: int | None
    tol: float


def check_size(shape: tuple[int, ...], n_leaves: int, team: Team) -> None:
    lengths = (sum(team.gather(shape[0])), *shape[1:])
    if sum(lengths) * n_leaves > MAX_ENTRIES:
        raise ValueError(
            f"{n_leaves} topics over modes of lengths {lengths} pass the limit of {MAX_ENTRIES:,} "
            "entries in the factors. Lower n_topics, or drop unused positions from X."
        )


def fit(
    data: Fibres,
    modes: Modes,
    units: Units | None,
    vocabulary: list[str] | None,
    settings: Settings,
    *,
    device: torch.device,
    team: Team,
    seed: int,
    n_jobs: int | None,
    progress: Callable[[], Any],
) -> State:
    """Weight the data, decompose it, and build the levels above."""
    data, idf = _weighted(data, settings.weighting, team)
    # The solver works in float32, on entries of at most 1.
    scale = max(team.gather(float(data.entries.max(initial=0))))
    if scale == 0:
        raise ValueError("X is all zero, so there is nothing to learn topics from.")
    data = data.with_entries(data.entries / scale)
    unfolding = Unfolding(data, device, team)
    *coarse_sizes, n_leaves = settings.n_topics
    base = fit_cp(
        unfolding,
        n_leaves,
        n_init=settings.n_init,
        tol=settings.tol,
        seed=seed,
        n_jobs=n_jobs,
        progress=progress,
    )
    trained, losses = fit_hierarchy(
        base,
        coarse_sizes,
        hierarchy=settings.hierarchy,
        linkage=settings.linkage,
        max_iter=_AUTO_STEPS if settings.max_iter is None else settings.max_iter,
        tol=settings.tol,
    )
    progress()
    # Machines can round differently, so all keep the levels of process 0.
    levels, losses = team.gather((read_levels(trained, settings.n_topics), losses))[0]
    marginals = [team.total(marginal) for marginal in data.marginals()[1:]]
    return State(
        hierarchy=Hierarchy.from_parents(levels.parents, levels.sizes()),
        vocabulary=vocabulary,
        ranking=_RANKING,
        presence=_presence(data, unfolding, levels.topics[-1]),
        levels=[topics.scaled(scale) for topics in levels.topics],
        approximations=[model.scaled(scale) for model in levels.approximations],
        leaf_shares=levels.shares,
        modes=modes,
        units=units,
        idf=idf,
        marginals=[marginal / marginal.sum() for marginal in marginals],
        errors=_relative_errors(data, unfolding, levels),
        losses=losses,
        n_folds=_SCORE_FOLDS,
    )


def _weighted(data: Fibres, weighting: str | None, team: Team) -> tuple[Fibres, np.ndarray | None]:
    """Return the data as the fit sees it, and the IDF if that was applied."""
    if weighting == "tfidf" or (weighting == "auto" and all(team.gather(is_count_matrix(data)))):
        idf = inverse_document_frequency(data, team)
        return tfidf(data, idf), idf
    return data, None


def _presence(data: Fibres, unfolding: Unfolding, leaves: Topics) -> Presence:
    """Count the words of a matrix's documents by leaf. A tensor has no documents, so its masses stand in."""
    if len(data.shape) > 2:
        return Presence.of(sp.csr_array(leaves.mass[:, None] * leaves.profiles[-1]), leaves.mass)
    weights = leaves.profiles[0].T[unfolding.offset + data.index[0]] * leaves.mass
    return Presence.count(sp.csr_array(data.values), weights.argmax(axis=1), len(leaves.mass), unfolding.team)


def _relative_errors(data: Fibres, unfolding: Unfolding, levels: TopicLevels) -> np.ndarray:
    own_slices = slice(unfolding.offset, unfolding.offset + data.shape[0])
    errors = [
        squared_error(data, model.profiles[0].T[own_slices] * model.mass, model.profiles[1:])
        for model in levels.approximations + levels.topics[len(levels.approximations) :]
    ]
    return np.sqrt(unfolding.team.total(errors).clip(0) / unfolding.squared_norm)
