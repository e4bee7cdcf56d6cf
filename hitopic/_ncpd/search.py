"""The best base decomposition of several starts, under whichever loss a `Solver` lowers."""

from collections.abc import Callable
from typing import Any, NamedTuple

import joblib
import numpy as np
import torch

from hitopic._compute.runtime import limit_threads, thread_budget
from hitopic._ncpd.cp import CP
from hitopic._ncpd.unfolding import Unfolding

# Sweeps of a start before it is pruned, and after, until the starts are compared.
_FIRST_SWEEPS, _TRIAL_SWEEPS = 8, 3
# The best starts go on until they converge, for at most this many sweeps.
_FINALISTS, _MAX_SWEEPS = 2, 500
# Above this rank a sweep's cost grows as the rank squared, and on text the starts of a kind end alike.
# So every start gets a few sweeps (a "heat"), the best of each kind is pruned, and only one is finished.
_HEATS_ABOVE_RANK, _HEAT_SWEEPS = 128, 2
# The error is copied from the GPU once in this many sweeps. Nothing else is copied.
_CHECK_EVERY = 5
# Squared relative errors this close are a tie, which the start with fewer components wins.
_TIE = 1e-6

# A relative error, and the fit that has it.
Trial = tuple[float, CP]


class Solver(NamedTuple):
    """The steps that lower one loss. Each takes the data first."""

    # (rank, generator, number): a start, whose kind may depend on its number. It may have a surplus.
    start: Callable[[Unfolding, int, np.random.Generator, int], CP]
    # (model, n): the model after n sweeps.
    sweeps: Callable[[Unfolding, CP, int], CP]
    # The root of the loss relative to the data, which is 0 for an exact fit.
    error: Callable[[Unfolding, CP], float]
    # (model, rank): the model merged down to that rank, and further while that costs nothing.
    prune: Callable[[Unfolding, CP, int], CP]
    # (rank, generator, model): the model with new components up to that rank, if anything is left to fit.
    refill: Callable[[Unfolding, int, np.random.Generator, CP], CP]
    # (model, rank): a converged model merged down to that rank.
    merge: Callable[[Unfolding, CP, int], CP]


class Search(NamedTuple):
    """The options of `fit_cp`."""

    n_init: int
    tol: float
    seed: int
    n_jobs: int | None = None
    progress: Callable[[], Any] = lambda: None


def _try_start(data: Unfolding, solver: Solver, rank: int, seed: int, number: int) -> Trial:
    rng = np.random.default_rng([seed, number])
    return _settle(data, solver, solver.start(data, rank, rng, number), rank, rng, _FIRST_SWEEPS)


def _heat(data: Unfolding, solver: Solver, rank: int, seed: int, number: int) -> Trial:
    start = solver.start(data, rank, np.random.default_rng([seed, number]), number)
    cp = solver.sweeps(data, start, _HEAT_SWEEPS)
    return solver.error(data, cp), cp


def _settle(
    data: Unfolding, solver: Solver, cp: CP, rank: int, rng: np.random.Generator, n_sweeps: int
) -> Trial:
    """Sweep, merge or add components to reach `rank`, and sweep again."""
    cp = solver.prune(data, solver.sweeps(data, cp, n_sweeps), rank)
    if len(cp.weights) < rank:
        cp = solver.refill(data, rank, rng, cp)
    cp = solver.sweeps(data, cp, _TRIAL_SWEEPS)
    return solver.error(data, cp), cp


def converge(
    data: Unfolding, solver: Solver, error: float, cp: CP, tol: float, max_sweeps: int, enough: float = 0.0
) -> Trial:
    """Sweep until a sweep lowers the error by less than the share `tol`, or the error is below `enough`."""
    for _ in range(max_sweeps // _CHECK_EVERY):
        cp = solver.sweeps(data, cp, _CHECK_EVERY)
        before, error = error, solver.error(data, cp)
        if before - error <= tol * _CHECK_EVERY * error or error < enough:
            break
    return error, cp


def _finish(data: Unfolding, solver: Solver, error: float, cp: CP, tol: float) -> Trial:
    error, cp = converge(data, solver, error, cp, tol, _MAX_SWEEPS)
    return error, solver.prune(data, cp, len(cp.weights))


def _badness(trial: Trial) -> float:
    error, cp = trial
    return error**2 + _TIE * len(cp.weights)


def _in_worker(job: Callable[..., Trial], *arguments: Any) -> Trial:
    # A new thread learns of torch's thread limit only when it asks, and a matrix product does not ask.
    torch.get_num_threads()
    return job(*arguments)


def _one_by_one(workers: int) -> joblib.Parallel:
    """Return workers that hand over each result as it comes: the caller's backend if it can, or threads."""
    backend, _ = joblib.parallel.get_active_backend(prefer="threads")
    require = None if backend.supports_return_generator else "sharedmem"
    return joblib.Parallel(workers, prefer="threads", require=require, return_as="generator")


def n_stages(n_init: int) -> int:
    """Return how often `fit_cp` reports progress."""
    return n_init + min(n_init, _FINALISTS)


def fit_cp(data: Unfolding, solver: Solver, rank: int, search: Search) -> CP:
    """Return the best of `n_init` fits, without the components that the data has no use for."""
    n_init, tol, seed, n_jobs, progress = search

    def best_of(job: Callable[..., Trial], calls: list[tuple]) -> list[Trial]:
        budget = thread_budget(n_jobs)
        # The processes of a distributed fit must make their sums in the same order.
        workers = 1 if data.processes.size > 1 else min(joblib.effective_n_jobs(n_jobs), budget, len(calls))
        best: list[Trial] = []
        with limit_threads(budget // workers):
            parallel = _one_by_one(workers)
            for trial in parallel(joblib.delayed(_in_worker)(job, data, solver, *call) for call in calls):
                best = sorted([*best, trial], key=_badness)[:_FINALISTS]
                progress()
        return best

    rank = min(rank, data.max_rank)
    starts = [(rank, seed, number) for number in range(n_init)]
    if rank <= _HEATS_ABOVE_RANK:
        _, best = best_of(_finish, [(*finalist, tol) for finalist in best_of(_try_start, starts)])[0]
    else:
        winners = [best_of(_heat, kind)[0][1] for kind in (starts[::2], starts[1::2]) if kind]
        rest = _FIRST_SWEEPS - _HEAT_SWEEPS
        trials = best_of(_settle, [(cp, rank, np.random.default_rng(seed), rest) for cp in winners])
        _, best = _finish(data, solver, *trials[0], tol)
    return CP(data.processes.first(best.weights), [data.processes.first(factor) for factor in best.factors])
