"""The periods that the labels of a series skip, which a chart must show as gaps."""

from __future__ import annotations

import re
from contextlib import suppress

import numpy as np

# Labels that would need more places than this are too far apart to be one series.
_MOST_PLACES = 1000
# How labels are written, and their unit in NumPy. The first day of a month or year stands for all of it.
_LAYOUTS = (
    (r"(\d{4})(-01-01(?: 00:00:00)?|)", "Y"),
    (r"(\d{4}-\d\d)(-01(?: 00:00:00)?|)", "M"),
    (r"(\d{4}-\d\d-\d\d)( 00:00:00|)", "D"),
)


def with_gaps(labels: list[str]) -> list[str]:
    """Return years, months or days with those between them. Other labels are returned as they are."""
    if all(re.fullmatch(r"(19|20)\d\d(0[1-9]|1[0-2])", label) for label in labels):
        return [month.replace("-", "") for month in with_gaps([f"{at[:4]}-{at[4:]}" for at in labels])]
    for pattern, unit in _LAYOUTS:
        matches = [match for label in labels if (match := re.fullmatch(pattern, label))]
        if len(matches) == len(labels) > 1 and len({match[2] for match in matches}) == 1:
            with suppress(ValueError):
                times = np.unique(np.array([match[1] for match in matches], dtype=f"datetime64[{unit}]"))
                # Every fourth year, or every seventh day, is a series without gaps.
                steps = np.diff(times)
                step = np.gcd.reduce(steps.astype(int)).astype(steps.dtype)
                every = np.arange(times[0], times[-1] + step, step)
                return [f"{time}{matches[0][2]}" for time in every] if len(every) <= _MOST_PLACES else labels
    return labels
