"""A column of numbers, some of which may be missing."""

from __future__ import annotations

from typing import Any

import numpy as np

from hitopic._inputs.columns import column_values, is_missing


def read_numbers(name: str, data: Any) -> np.ndarray:
    """Return the column as floats, with NaN for a missing value."""
    values = column_values(name, data, "numbers")
    try:
        numbers = np.array([np.nan if is_missing(value) else float(value) for value in values])
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers ({error}). Turn its values into numbers.") from error
    if len(wrong := np.flatnonzero(np.isinf(numbers))):
        raise ValueError(f"{name} must hold finite numbers; got {numbers[wrong[0]]} at position {wrong[0]}.")
    return numbers
