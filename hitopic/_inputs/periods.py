"""Calendar periods, which run from the first to the last with no gap."""

from typing import Any

import numpy as np

# NumPy dates in these units are periods; finer ones are instants. Each maps to its name in pandas.
CALENDAR_UNITS = {"Y": "Y", "M": "M", "W": "W-WED", "D": "D"}
# More periods than this between the first and the last come from a wrong frequency or a wrong date.
_MAX_PERIODS = 100_000
# At most this share of the dates at each end can be strays, and only after a gap of at least a year.
_MOST_STRAYS, _LEAST_GAP = 0.05, np.timedelta64(366, "D")
# Programs write these days for a date that is zero, in any number of rows.
_ZERO_DAYS = np.array(["1899-12-30", "1899-12-31", "1900-01-01", "1904-01-01", "1970-01-01"], dtype="M8[D]")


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


def stray_dates(dates: np.ndarray) -> np.ndarray:
    """Mark the few dates that are further from the others than those are from each other."""
    days = dates.astype("M8[D]")
    known = np.sort(days[~np.isnat(days)])
    usual = known[~np.isin(known, _ZERO_DAYS)]
    n_cut = max(int(len(usual) * _MOST_STRAYS), len(usual) >= 10)
    if len(core := usual[n_cut : len(usual) - n_cut]) < 2:
        return np.zeros(len(days), dtype=bool)
    # Dates that all start a year may stand for waves that are decades apart.
    if (known.astype("M8[Y]") == known).all():
        return np.zeros(len(days), dtype=bool)
    runs = known[1:][np.diff(known) > max(core[-1] - core[0], _LEAST_GAP)]
    return ~np.isnat(days) & (np.searchsorted(runs, days, "right") != np.searchsorted(runs, core[0], "right"))
