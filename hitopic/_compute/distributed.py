"""Sums across the processes of a `torch.distributed` job. With one process, nothing is sent."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np
import torch
import torch.distributed as dist

T = TypeVar("T")


def _wire_device() -> torch.device:
    """Return where a tensor must lie for the group to send it. NCCL takes none from the CPU."""
    # As in "cpu:gloo,cuda:nccl". `get_backend` says "undefined" if torch chose the backend.
    kinds = [pair.partition(":")[0] for pair in dist.get_backend_config().split(",")]
    return torch.device("cpu") if "cpu" in kinds else torch.device("cuda", torch.cuda.current_device())


class ProcessGroup:
    """The processes that share a fit. Each must make the same calls in the same order."""

    def __init__(self, distributed: bool = False) -> None:
        if not isinstance(distributed, bool | np.bool_):
            raise ValueError(f"distributed must be True or False; got {distributed!r}.")
        if distributed and not (dist.is_available() and dist.is_initialized()):
            raise ValueError(
                "distributed=True needs a process group. Start the program with torchrun and call "
                "torch.distributed.init_process_group before fit."
            )
        self.rank = dist.get_rank() if distributed else 0
        self.size = dist.get_world_size() if distributed else 1
        self._wire = _wire_device() if distributed else torch.device("cpu")

    def sum(self, values: torch.Tensor) -> torch.Tensor:
        """Return the elementwise sum over all processes, on the device of `values`."""
        return self._exchange(dist.all_reduce, values) if self.size > 1 else values

    def total(self, values: Any) -> np.ndarray:
        """Return `sum` of a NumPy array or a list."""
        return self.sum(torch.as_tensor(np.asarray(values), device="cpu")).numpy()

    def first(self, values: torch.Tensor) -> torch.Tensor:
        """Return process 0's tensor; all must pass the same shape."""
        return self._exchange(dist.broadcast, values, src=0) if self.size > 1 else values

    def stack(self, rows: torch.Tensor) -> torch.Tensor:
        """Return the rows of all processes, in order of rank, on the device of `rows`."""
        return rows if self.size == 1 else torch.cat(self.gather(rows.cpu())).to(rows.device)

    def gather(self, value: T) -> list[T]:
        """Return every process's small Python value, in order of rank."""
        if self.size == 1:
            return [value]
        values: list[Any] = [None] * self.size
        with self._contact():
            dist.all_gather_object(values, value)
        return values

    def agree(self, **facts: Any) -> None:
        """Raise in every process unless all pass equal plain values."""
        everyone = self.gather(facts)
        for name in facts:
            values = [theirs.get(name) for theirs in everyone]
            if any(value != values[0] for value in values):
                raise ValueError(f"The processes disagree about {name}: by rank they have {values}.")

    @contextmanager
    def together(self) -> Iterator[None]:
        """Run local checks so that a failure in one process stops all. No other call may be inside."""
        try:
            yield
        except Exception as error:
            self.gather(f"{type(error).__name__}: {error}")
            raise
        for rank, failure in enumerate(self.gather(None)):
            if failure is not None:
                raise ValueError(f"Process {rank} could not start the fit. {failure}")

    def _exchange(self, operation: Any, values: torch.Tensor, **options: Any) -> torch.Tensor:
        shared = values.detach().to(self._wire, copy=True).contiguous()
        with self._contact():
            operation(shared, **options)
        return shared.to(values.device)

    @contextmanager
    def _contact(self) -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:
            raise RuntimeError(
                f"Process {self.rank} lost contact with another process of the distributed fit, which "
                f"has died or timed out. See that process's log. torch.distributed said: {error}"
            ) from error
