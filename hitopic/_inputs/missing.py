"""What programs and people write in a cell that has no value."""

import re
from typing import NamedTuple

import numpy as np

# As R, pandas, databases, SAS and spreadsheets write it, with errors such as #DIV/0!.
_MARK = re.compile(
    r"[-–—.?]*|n/?a|n\.a\.?|<na>|nan|nat|\(?null\)?|none|\\n|#n/a|#[a-z/0]+[!?]", re.IGNORECASE
)
# The numbers by which surveys record "no answer", "don't know" and "refused".
_FAR_CODE = re.compile(r"-?(?:9+[5-9]|([678])\1+)")
_NEAR_CODE = re.compile(r"-[1-9]|[89]")
_PLACEHOLDER = re.compile(rf"(?:{_MARK.pattern})\.?|(?=-|9{{3}}){_FAR_CODE.pattern}(?:\.0)?", re.IGNORECASE)
# A rating has at most this many points, as from 0 to 10.
_MOST_POINTS = 11
# If the last point of a scale has this many rows, a gap after it is not the thin tail of a count.
_FULL_POINT = 10
# An 8 or a 9 in more than this share of the rows is taken for an answer.
_MOST_MISSING = 0.25
# Among amounts, a code such as 999 is this many times their range away, and has this many rows.
_FAR, _FEWEST_ROWS = 5, 3


class MissingCode(NamedTuple):
    """A number that looks like a code for no answer, and the range of the others, as messages show them."""

    code: str
    others: str
    is_sure: bool


def is_mark(text: str) -> bool:
    """Whether a cell is empty, or says that it is, as "NA" does."""
    return bool(_MARK.fullmatch(text.strip()))


def is_placeholder(text: str) -> bool:
    """Whether a text or a code stands for no answer, as "NA" and "-99" do."""
    return bool(_PLACEHOLDER.fullmatch(text.strip()))


def missing_code(numbers: np.ndarray) -> MissingCode | None:
    """Return a value that is spelled like such a code, and lies apart from the rest."""
    values, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    n_low, n_high = _n_codes(values[values < 0]), _n_codes(values[values > 0][::-1])
    for low in range(n_low + 1):
        for high in range(len(values), max(len(values) - n_high, low + 2) - 1, -1):
            rest = values[low:high]
            for at, end in ((low - 1, low), (high, high - 1)):
                if 0 <= at < len(values):
                    is_sure = _judge(values[at], counts[at], rest, counts[end], values)
                    is_usual = counts[at] > _MOST_MISSING * counts.sum() and 0 < values[at] < _MOST_POINTS
                    if is_sure is not None and not is_usual:
                        return MissingCode(f"{values[at]:.0f}", f"{rest[0]:g} to {rest[-1]:g}", is_sure)
    return None


def _n_codes(values: np.ndarray) -> int:
    """Count how many of the first values are spelled like codes."""
    texts = (f"{value:.15g}" for value in values)
    is_code = (_FAR_CODE.fullmatch(text) or _NEAR_CODE.fullmatch(text) for text in texts)
    return next((at for at, found in enumerate(is_code) if not found), len(values))


def _judge(code: float, n_rows: int, rest: np.ndarray, n_at_end: int, values: np.ndarray) -> bool | None:
    """Return True if `code` is surely no value like the `rest`, False if probably, and otherwise None."""
    gap, is_far = max(rest[0] - code, code - rest[-1]), _FAR_CODE.fullmatch(f"{code:.0f}")
    is_scale = rest[-1] - rest[0] < _MOST_POINTS and not (rest % 1).any()
    if is_scale and (np.diff(rest) == 1).all() and abs(rest).max() < _MOST_POINTS:
        if is_far:
            return True
        # In a scale such as -2, -1, 1, 2, the negative numbers mirror the others.
        is_mirror = -code in rest and -rest[-1] in values
        return False if gap > 1 and n_at_end >= _FULL_POINT and not is_mirror else None
    is_lone_negative = code < 0 <= rest[0] and (is_scale or n_rows >= _FEWEST_ROWS)
    is_remote = gap > _FAR * (rest[-1] - rest[0]) and (code < 0 or n_rows >= _FEWEST_ROWS)
    return False if is_far and (is_lone_negative or is_remote) else None
