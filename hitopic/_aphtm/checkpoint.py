"""A fit's state on disk, so that an interrupted fit can be resumed."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from hitopic._compute.distributed import ProcessGroup
from hitopic._storage import archive
from hitopic._storage.migrations import VERSION
from hitopic._validation import warn

_KIND = "hitopic checkpoint"
# The wait between two writes, as a multiple of the time that a write takes.
_PATIENCE = 20


class Checkpoint:
    """Process 0 reads and writes the file. With no path, nothing is kept."""

    def __init__(self, path: Any, processes: ProcessGroup, identity: Callable[[], Any]) -> None:
        self._processes, self._due, self._has_warned = processes, 0.0, False
        self._path = None if path is None or processes.rank else Path(path)
        # Each process has its own rows, so the fit's identity is that of them all.
        self._identity = None if path is None else processes.gather(archive.fingerprint(identity()))

    def resume(self) -> dict[str, Any] | None:
        """Return the saved state of this same fit, if there is one."""
        state = None
        with self._processes.together():
            if self._path is not None and not self._path.parent.is_dir():
                raise ValueError(f"checkpoint={str(self._path)!r} is in a folder that does not exist.")
            if self._path is not None and self._path.exists():
                version, state = archive.read(self._path, _KIND)
                if version != VERSION:
                    raise ValueError(
                        f"checkpoint={str(self._path)!r} has format version {version}, from an older hitopic "
                        "whose fit this one cannot go on with. Delete it to start again, or finish the fit "
                        "with that hitopic and save the model."
                    )
                if state["identity"] != self._identity:
                    raise ValueError(
                        f"checkpoint={str(self._path)!r} belongs to a fit with other data or parameters. "
                        "Delete it, or choose another path."
                    )
        return self._processes.gather(state)[0]

    def offer(self, state: Callable[[], dict[str, Any]]) -> None:
        """Write the state, unless that would make writing more than a twentieth of the fit."""
        if self._path is not None and (began := time.monotonic()) >= self._due:
            try:
                archive.write(self._path, _KIND, {**state(), "identity": self._identity})
            except OSError as error:
                if not self._has_warned:
                    self._warn(f"written ({error}). The fit goes on, but if stopped it may lose its progress")
            self._due = began + _PATIENCE * (time.monotonic() - began)

    def finish(self) -> None:
        if self._path is not None:
            try:
                self._path.unlink(missing_ok=True)
            except OSError as error:
                self._warn(f"removed ({error}). The fit is complete; delete the file before the next one")

    def _warn(self, problem: str) -> None:
        """Warn instead of raising, because the fit can finish without a checkpoint."""
        self._has_warned = True
        warn(f"checkpoint={str(self._path)!r} cannot be {problem}.")


def check_checkpoint(path: Any) -> None:
    if path is not None and not isinstance(path, str | os.PathLike):
        raise ValueError(f"checkpoint must be the path of a file, or None; got {path!r}.")
