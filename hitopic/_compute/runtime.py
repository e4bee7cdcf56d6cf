"""Where a computation runs: its device and its threads."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import joblib
import torch
from threadpoolctl import threadpool_limits

from hitopic._validation import is_integer


def resolve_device(device: Any, *, fall_back: bool = False) -> torch.device:
    """Return the torch device; with `fall_back`, the CPU stands in for a GPU that is absent."""
    if isinstance(device, str) and device == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    wrong = f'device must be "auto", "cpu", "cuda" or "cuda:N"; got {device!r}.'
    try:
        chosen = torch.device(device)
    except (RuntimeError, TypeError) as error:
        raise ValueError(wrong) from error
    if chosen.type not in ("cpu", "cuda"):
        raise ValueError(wrong)
    if chosen.type == "cuda" and (chosen.index or 0) >= torch.cuda.device_count():
        if fall_back:
            return torch.device("cpu")
        raise ValueError(f'device={device!r}, but torch finds no such CUDA device. Use "auto" or "cpu".')
    return chosen


def thread_budget(n_jobs: Any) -> int:
    """Return how many threads `n_jobs` may use.

    It is never more than torch already has, which inside a joblib worker is that worker's share.
    """
    if n_jobs is None:
        return torch.get_num_threads()
    if not is_integer(n_jobs) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a whole number other than 0; got {n_jobs!r}.")
    wanted = n_jobs if n_jobs > 0 else joblib.cpu_count() + 1 + n_jobs
    return max(1, min(int(wanted), torch.get_num_threads()))


@contextmanager
def limit_threads(n_jobs: Any) -> Iterator[None]:
    """Hold torch, BLAS and OpenMP to the budget of `n_jobs`, and restore them afterwards."""
    before, budget = torch.get_num_threads(), thread_budget(n_jobs)
    if budget == before:
        yield
        return
    try:
        with threadpool_limits(budget):
            torch.set_num_threads(budget)
            yield
    finally:
        torch.set_num_threads(before)
