"""The order of labels that spell numbers or dates, which sorting them as text gets wrong."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import product
from typing import Any

from hitopic._validation import warn

_MONTHS = [
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
]  # fmt: skip
_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
# A quarter or a half of a year is read as its first month.
_FIRST_MONTHS = {"q1": "jan", "q2": "apr", "q3": "jul", "q4": "oct", "h1": "jan", "h2": "jul"}
# Layouts for `strptime`, once every separator has become one space.
_DATES = [
    "%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%Y %m", "%m %Y", "%m %y",
    "%Y %b %d", "%d %b %Y", "%b %d %Y", "%d %b %y", "%b %d %y", "%Y %b", "%b %Y", "%b %y",
    "%d %b", "%b %d", "%b",
]  # fmt: skip
_TIMES = ["%H %M", "%H %M %S", "%I %M %p", "%I %M %S %p", "%I %p"]
_LAYOUTS = [*_DATES, *map(" ".join, product(_DATES[:5], _TIMES)), *_TIMES[2:]]
# Stands in where labels have no year. It has a 29 February.
_LEAP_YEAR = "2000"
_YEAR = re.compile(r"(?<!\d)(?:1[5-9]|20)\d\d(?!\d)")
_REMEDY = 'Parse them first, as in pandas.to_datetime(dates, format="%d/%m/%Y").dt.to_period("M").'


def value_order(labels: Sequence[Any]) -> list[int]:
    """Return the positions of `labels` by the number or date that each spells.

    Labels keep their places if they spell neither, if their dates can be read in two orders, or if
    they are not sorted as text, since somebody then chose their order.
    """
    orders = (_number_orders(labels) or _date_orders(labels)) if _is_text_sorted(labels) else []
    return orders[0] if len(orders) == 1 else list(range(len(labels)))


def axis_order(name: str, labels: Sequence[Any], *, is_time: bool) -> list[int]:
    """Return `value_order` for a plot, with "Week 2" before "Week 10". Warn where time may run backward."""
    if not _is_text_sorted(labels):
        return list(range(len(labels)))
    orders = _number_orders(labels) or _date_orders(labels)
    order = orders[0] if len(orders) == 1 else _counting_order(labels)
    years = [_YEAR.findall(labels[at]) for at in order]
    if len(orders) > 1 or (is_time and not orders and all(years) and years != sorted(years)):
        warn(
            f"The labels of {name}, such as {labels[0]!r}, are text whose order in time is not clear, "
            f"so the plot may show them out of order. {_REMEDY}"
        )
    return order


def warn_if_dates_are_text(name: str, labels: Sequence[Any]) -> None:
    """Warn if sorting as text has put dates out of order."""
    is_candidate = _is_text_sorted(labels) and not _number_orders(labels)
    if is_candidate and any(order != sorted(order) for order in _date_orders(labels)):
        warn(
            f"The labels of {name}, such as {labels[0]!r}, are dates written as text, so they are sorted "
            f"as text and not by time. {_REMEDY} An ordered categorical keeps any order."
        )


def is_series(labels: Iterable[Any]) -> bool:
    """Whether the labels are numbers or dates, and so can make a time axis."""
    texts = [str(label) for label in labels]
    return all(text.lstrip("-")[:1].isdigit() for text in texts) or bool(_date_orders(texts))


def _is_text_sorted(labels: Sequence[Any]) -> bool:
    return len(labels) > 1 and all(isinstance(label, str) for label in labels) and [*labels] == sorted(labels)


def _ranked(keys: Sequence[Any]) -> list[int]:
    return sorted(range(len(keys)), key=keys.__getitem__)


def _number_orders(labels: Sequence[str]) -> list[list[int]]:
    try:
        numbers = [float(label) for label in labels]
    except ValueError:
        return []
    return [_ranked(numbers)] if all(map(math.isfinite, numbers)) else []


def _counting_order(labels: Sequence[str]) -> list[int]:
    """Compare runs of digits as numbers, if the labels differ in nothing else."""
    if len({re.sub(r"\d+", "0", label) for label in labels}) > 1:
        return list(range(len(labels)))
    return _ranked([[float(digits) for digits in re.findall(r"\d+", label)] for label in labels])


def _date_orders(labels: Sequence[str]) -> list[list[int]]:
    """Return each different order that results from a layout which fits every label."""
    texts = [_plain_date(label) for label in labels]
    weekdays = [name[:3] for name in _WEEKDAYS]
    if all(text in weekdays for text in texts):
        return [_ranked([weekdays.index(text) for text in texts])]
    orders = []
    for layout in _LAYOUTS:
        year, year_layout = ("", "") if "%y" in layout.lower() else (f" {_LEAP_YEAR}", " %Y")
        try:
            order = _ranked([datetime.strptime(text + year, layout + year_layout) for text in texts])
        except ValueError:
            continue
        if order not in orders:
            orders.append(order)
    return orders


def _plain_date(label: str) -> str:
    """Return "1 sep 2020" for "1st Sept., 2020"."""
    text = re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", label.lower())
    parts = re.findall(r"[qh][1-4](?!\d)|\d+|[^\W\d_]+", text)
    return " ".join(_FIRST_MONTHS.get(part) or _short_name(part) for part in parts)


def _short_name(word: str) -> str:
    return word[:3] if any(name.startswith(word) for name in (*_MONTHS, *_WEEKDAYS)) else word
