"""Warnings for the positions of a tensor at which every entry is missing."""

import numpy as np

from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.fibres import Fibres
from hitopic._validation import warn

# A warning lists this many positions of a mode.
_SHOWN = 5


def warn_of_unobserved_positions(data: Fibres, processes: ProcessGroup) -> None:
    """Warn if the training data says nothing of some position, whose profile is then made up."""
    if not any(processes.gather(data.observed is not None)):
        return
    slices, *others = _observed(data)
    counts = [np.concatenate(processes.gather(slices)), *map(processes.total, others)]
    gaps = [f"mode {mode} at {_listed(seen == 0)}" for mode, seen in enumerate(counts) if not seen.all()]
    if gaps:
        warn(
            f"Every entry of X is missing in {', and in '.join(gaps)}. Nothing can be imputed there, so "
            "the topics' values at those positions mean nothing. Drop them from X, or ignore those values."
        )


def warn_of_unobserved_slices(data: Fibres) -> None:
    """Warn of new slices that have nothing to be projected on."""
    if data.observed is not None and not (seen := _observed(data)[0]).all():
        warn(f"Every entry of X is missing in mode 0 at {_listed(seen == 0)}. Those slices get weights of 0.")


def _observed(data: Fibres) -> list[np.ndarray]:
    """Return, for each mode, a number for each position that is 0 if nothing is observed there."""
    if data.observed is None:
        return [np.full(size, float(data.shape[0] > 0)) for size in data.shape]
    return Fibres(data.shape, data.index, data.observed).marginals()


def _listed(mask: np.ndarray) -> str:
    positions = np.flatnonzero(mask).tolist()
    more = f" and {len(positions) - _SHOWN} more" if len(positions) > _SHOWN else ""
    return f"position{'s' if len(positions) > 1 else ''} {', '.join(map(str, positions[:_SHOWN]))}{more}"
