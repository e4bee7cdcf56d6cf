"""The argument `sample`, by which a page or a sheet holds only some rows of a large table."""

from __future__ import annotations

from typing import Any

import numpy as np

from hitopic._validation import is_integer


def sample_rows(sample: Any, loads: np.ndarray, limits: list[int], too_many: str) -> np.ndarray:
    """Return the positions of the rows to hold, in order. The same table always gives the same sample.

    `loads[i, row]` is how much that row takes of `limits[i]`.
    The message `too_many` says which limit was passed.
    """
    is_auto = isinstance(sample, str) and sample == "auto"
    if not (sample is None or is_auto or (is_integer(sample) and sample > 0)):
        raise ValueError(f'sample must be None, "auto" or a number of rows from 1 up; got {sample!r:.80}.')
    rows = np.random.RandomState(0).permutation(loads.shape[1])[: None if is_auto else sample]
    fits = (limits >= loads[:, rows].cumsum(axis=1).T).all(axis=1)
    if not is_auto and not fits.all():
        raise ValueError(
            f'{too_many} Pass sample="auto" to write as large a random sample as fits, or a smaller number '
            "of rows. The counts will still be those of all rows."
        )
    return np.sort(rows[fits])
