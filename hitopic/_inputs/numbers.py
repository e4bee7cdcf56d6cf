"""A column of numbers, some of which may be missing or written as text. Nothing unclear is guessed."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from hitopic._inputs.columns import CellError, column_values, is_missing
from hitopic._inputs.missing import is_mark, missing_code
from hitopic._validation import warn

DECIMAL_MARKS = {"point": ".", "comma": ","}
_TRUTH = {"true": "1", "yes": "1", "y": "1", "false": "0", "no": "0", "n": "0"}
_CURRENCY = re.compile(r"(?:\b(?:us|[acr]))?\$|[%€£¥₹₩₽₺]|(?<![a-z])(?:usd|eur|gbp|chf|kr\b\.?|zł)")
_SAME_CURRENCY = {"usd": "$", "us$": "$", "eur": "€", "gbp": "£", "kr.": "kr"}
# A number with each decimal mark. The other mark may stand between groups of digits.
_NUMBERS = {
    mark: re.compile(
        rf"[-+]?(?:[1-9]\d{{0,2}}(?:[{other}]\d\d)*(?:[{other}]\d{{3}})+|\d+|(?=[{mark}]\d))"
        rf"(?:[{mark}]\d*)?(?:e[-+]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
# A point of a scale with its label: "1 - Poor", "1 (Poor)" or "Poor (1)".
_LABELLED = re.compile(r"\(?([-+]?\d\d?) ?[-–—=:.)(] ?([^\W\d]\D*)|([^\W\d]\D*?) ?[(=] ?([-+]?\d\d?)\)?")
_NO_OPINION = re.compile(
    r"n/a|not applicable|(?:don.?t|do not) know|no (?:answer|opinion)|refused|prefer not"
)
# A number and its unit, as in "5 stars" and "4/5".
_WITH_UNIT = re.compile(r"(.*?\d\)?) ?(/ ?\d+|(?!e[-+]?\d)[^\W\d].*?)s?")


def read_numbers(name: str, data: Any) -> np.ndarray:
    """Return the column as floats, with NaN for a missing value."""
    try:
        numbers = as_numbers(column_values(name, data, "numbers"))
    except (TypeError, CellError) as error:
        raise ValueError(f"{name} must hold numbers ({error}). Turn its values into numbers.") from error
    if len(wrong := np.flatnonzero(np.isinf(numbers))):
        raise ValueError(f"{name} must hold finite numbers; got {numbers[wrong[0]]} at position {wrong[0]}.")
    if found := missing_code(numbers):
        code, others, is_sure = found
        message = (
            f"{name} holds {code} among values from {others}, which looks like a code for no answer. "
            f"Replace it with NaN, as in column.mask(column == {code})."
        )
        if is_sure:
            raise ValueError(message)
        warn(message)
    return numbers


def as_numbers(values: Sequence[Any], decimal: str | None = None) -> np.ndarray:
    """Return floats. Text may have either decimal mark, a unit or a label; yes and no are 1 and 0.

    `decimal` is a key of `DECIMAL_MARKS`, or None to see the mark from the values.
    """
    texts = dict.fromkeys(value for value in values if isinstance(value, str))
    read = _read_texts([text for text in texts if not is_mark(text)], decimal)
    numbers = (read.get(value, np.nan) if isinstance(value, str) else value for value in values)
    return np.array([np.nan if is_missing(number) else float(number) for number in numbers])


def _read_texts(cells: list[str], decimal: str | None) -> dict[str, float]:
    split = {cell: _split_unit(cell) for cell in cells}
    bare = {cell: number for cell, (number, _) in split.items()}
    fits = {mark: [cell for cell in cells if form.fullmatch(bare[cell])] for mark, form in _NUMBERS.items()}
    mark = DECIMAL_MARKS[decimal] if decimal else max(fits, key=lambda mark: len(fits[mark]))
    units = Counter(split[cell][1] for cell in fits[mark])
    # A sign of money may be left out, but "2 weeks" is not like "3".
    usual = max(units, key=lambda unit: (bool(_CURRENCY.fullmatch(unit)), units[unit]), default="")
    has_sign = bool(_CURRENCY.fullmatch(usual))
    for cell, (number, unit) in split.items():
        if not _NUMBERS[mark].fullmatch(number):
            raise CellError(cell, "is not a number like the others" if fits[mark] else "is not a number")
        if unit != usual and (unit or not has_sign):
            raise CellError(cell, "has another unit than the other numbers")
    if (
        not decimal
        and len(fits["."]) == len(fits[","])
        and (unclear := _unclear(bare, has_sign and usual != "%"))
    ):
        raise CellError(unclear, "may have a decimal mark or a thousands mark", tuple(DECIMAL_MARKS))
    other = "," if mark == "." else "."
    return {cell: float(number.replace(other, "").replace(mark, ".")) for cell, number in bare.items()}


def _unclear(bare: dict[str, str], is_money: bool) -> str | None:
    """Return a cell such as "1,234". But "1.234" is a decimal, unless other cells speak against that."""
    whole = [number for number in bare.values() if re.fullmatch(r"[-+]?\d+", number)]
    has_hundreds = any(len(number.lstrip("+-")) == 3 for number in whole)
    for cell, number in bare.items():
        # A program that writes 50 without decimals would not write 1.2 as 1.200.
        is_padded = bool(whole) and number.endswith("0")
        if re.search(r",\d", number) or (
            re.search(r"\.\d", number) and (is_money or has_hundreds or is_padded)
        ):
            return cell
    return None


def _split_unit(cell: str) -> tuple[str, str]:
    text = " ".join(unicodedata.normalize("NFKC", cell).lower().replace("−", "-").split())
    text, unit = _TRUTH.get(text, text), ""
    if sign := _CURRENCY.search(text):
        text, unit = text.replace(sign[0], "", 1), _SAME_CURRENCY.get(sign[0], sign[0])
    elif (match := _LABELLED.fullmatch(text)) and not _NO_OPINION.search(text):
        text = match[1] or match[4]
    elif match := _WITH_UNIT.fullmatch(text):
        text, unit = match.groups()
    # A space or an apostrophe stands only before a group of digits. Prices may end in ",-".
    text = re.sub(r"(?<=\d)[ '’](?=\d{3}(?!\d))|(?<!\d) | (?!\d)|[.,]-(?= *$)", "", text)
    # Accountants write a negative number as (5) or as 5-.
    return re.sub(r"^\((.+)\)$|^(.+)-$", r"-\1\2", text), unit


def number_ranges(numbers: np.ndarray, n_ranges: int) -> np.ndarray:
    """Number about `n_ranges` ranges of equally many rows. A value that would fill one stands alone."""
    _, inverse, counts = np.unique(numbers, return_inverse=True, return_counts=True)
    is_common = counts * n_ranges >= len(numbers)
    others = np.where(is_common, 0, counts)
    # The other values share the ranges that are left, by where the middle of their rows lies.
    shared = (2 * others.cumsum() - others) * (n_ranges - is_common.sum()) // max(2 * others.sum(), 1)
    starts = (np.diff(shared) > 0) | is_common[1:] | is_common[:-1]
    return np.append(0, starts.cumsum())[inverse]


def read_weights(sample_weight: Any) -> np.ndarray:
    """Return `sample_weight` as floats, of which the largest is 1."""
    try:
        weights = np.array(column_values("sample_weight", sample_weight, "numbers"), dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"sample_weight must hold one number for each row of X: {error}") from error
    wrong = np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))
    if weights.ndim != 1 or len(wrong) or not weights.any():
        found = f"; got {weights.flat[wrong[0]]} at position {wrong[0]}" if len(wrong) else ""
        raise ValueError(f"sample_weight must hold one number from 0 up for each row, not all 0{found}.")
    return weights / weights.max()
