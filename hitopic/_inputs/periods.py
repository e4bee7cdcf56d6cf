"""Calendar periods, which run from the first to the last with no gap."""

from typing import Any

import numpy as np

# NumPy dates in these units are periods; finer ones are instants. Each maps to its name in pandas.
CALENDAR_UNITS = {"Y": "Y", "M": "M", "W": "W-WED", "D": "D"}
# More periods than this between the first and the last come from a wrong frequency or a wrong date.
_MAX_PERIODS = 100_000


def is_period(value: Any) -> bool:
    """Whether this is a pandas period, or a NumPy date of a day or longer."""
    if isinstance(value, np.datetime64):
        return np.datetime_data(value.dtype)[0] in CALENDAR_UNITS
    return hasattr(value, "ordinal") and hasattr(value, "freq")


def every_period(name: str, first: Any, last: Any) -> list[Any]:
    """Return the periods from `first` to `last`, one for each unit of time."""
    is_numpy = isinstance(first, np.datetime64)
    count = 1 + (int((last - first).astype(np.int64)) if is_numpy else last.ordinal - first.ordinal)
    if count > _MAX_PERIODS:
        raise ValueError(
            f"{name} runs over {count:,} periods from {first} to {last}, and the limit is "
            f'{_MAX_PERIODS:,}. Use longer ones, such as dates.dt.to_period("M").'
        )
    if is_numpy:
        return list(first + np.arange(count).astype((last - first).dtype))
    return [first + offset * first.freq.base for offset in range(count)]
