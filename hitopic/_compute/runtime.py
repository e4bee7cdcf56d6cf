"""Where a computation runs: its device, its threads and torch's modes."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import joblib
import numpy as np
import torch
from threadpoolctl import threadpool_limits

from hitopic._validation import is_integer, warn

CPU = torch.device("cpu")


def resolve_device(device: Any, *, fall_back: bool = False) -> torch.device:
    """Return the CPU, or a GPU that works, with its index.

    Under "auto" or `fall_back`, the CPU stands in for a GPU that is absent or that fails a trial.
    """
    if isinstance(device, str) and device == "auto":
        return _tried(torch.device("cuda"), fall_back=True) if torch.cuda.is_available() else CPU
    wrong = f'device must be "auto", "cpu", "cuda" or "cuda:N"; got {device!r}.'
    try:
        chosen = torch.device(device)
    except (RuntimeError, TypeError) as error:
        raise ValueError(wrong) from error
    if chosen.type == "cpu":
        return chosen
    if chosen.type != "cuda":
        raise ValueError(wrong)
    if (chosen.index or 0) < torch.cuda.device_count():
        return _tried(chosen, fall_back=fall_back)
    if fall_back:
        return CPU
    raise ValueError(f'device={device!r}, but torch finds no such CUDA device. Use "auto" or "cpu".')


def _tried(gpu: torch.device, *, fall_back: bool) -> torch.device:
    """Run one small product on a GPU. torch also lists those that it has no kernels or driver for."""
    try:
        # Each thread has a current device of its own, so a bare "cuda" would mean GPU 0 in a worker.
        if gpu.index is None:
            gpu = torch.device("cuda", torch.cuda.current_device())
        square = torch.ones(2, 2, device=gpu)
        (square @ square).sum().item()
    except Exception as error:  # CUDA's failures share no narrower class.
        cause = f"torch {torch.__version__} cannot compute on the GPU {gpu}: {error}"
        if not fall_back:
            raise ValueError(f'{cause}\nUse device="cpu", or a build of torch for this GPU.') from error
        warn(f'{cause}\nThe CPU is used instead; device="cpu" silences this.')
        return CPU
    return gpu


def on_device(array: Any, device: torch.device, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    """Return a copy of a NumPy array. Only floats are converted to `dtype`."""
    floats = np.float32 if dtype == torch.float32 else np.float64
    # For a small array, NumPy's copy is several times quicker than `torch.tensor`.
    return torch.from_numpy(array.astype(floats if array.dtype.kind == "f" else array.dtype)).to(device)


@contextmanager
def torch_defaults() -> Iterator[None]:
    """Suspend the caller's `inference_mode`, `no_grad`, `autocast` and default device, in this thread.

    It also serves as a decorator, `@torch_defaults()`.
    """
    with ExitStack() as modes:
        modes.enter_context(torch.inference_mode(False))
        modes.enter_context(torch.enable_grad())
        for kind in ("cpu", "cuda"):
            if torch.is_autocast_enabled(kind):
                modes.enter_context(torch.autocast(kind, enabled=False))
        # A default device slows every call to torch, so it is set only to undo another.
        if torch.empty(0).device != CPU:
            modes.enter_context(CPU)
        yield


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
    """Compute under `torch_defaults`, with torch, BLAS and OpenMP held to the budget of `n_jobs`."""
    before, budget = torch.get_num_threads(), thread_budget(n_jobs)
    with ExitStack() as limits:
        if budget < before:
            limits.callback(torch.set_num_threads, before)
            limits.enter_context(threadpool_limits(budget))
            torch.set_num_threads(budget)
        with torch_defaults():
            yield
