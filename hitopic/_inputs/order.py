"""Sorts labels that are numbers or dates written as text, for which alphabetical order is wrong."""

import math
import re
from collections.abc import Iterable, Sequence
from datetime import date
from typing import Any

import numpy as np

from hitopic._inputs.dates import is_compact, readings
from hitopic._validation import warn

_YEAR = re.compile(r"(?<!\d)(?:1[5-9]|20)\d\d(?!\d)")
# More dates than this, with under two rows each, were not meant as groups.
_MOST_LONE_DATES = 50
_REMEDY = 'Parse them first, as in pandas.to_datetime(dates, format="%d/%m/%Y").dt.to_period("M").'


def label_order(name: str, labels: Sequence[Any], *, is_time: bool = False) -> list[int]:
    """Return the positions of `labels` by the numbers or dates that they spell. Warn if that is unclear.

    Labels that are not in alphabetical order keep their places, because somebody chose that order. With
    `is_time`, it also warns about labels that are not dates but contain years in the wrong order.
    """
    order = list(range(len(labels)))
    if len(labels) < 2 or not all(isinstance(label, str) for label in labels) or [*labels] != sorted(labels):
        return order
    orders = _number_orders(labels) or _date_orders(labels) or _counting_orders(labels)
    order = orders[0] if len(orders) == 1 else order
    years = [_YEAR.findall(labels[at]) for at in order] if is_time else []
    if len(orders) > 1 or (all(years) and years != sorted(years)):
        warn(
            f"The labels of {name}, such as {labels[0]!r}, are text whose order in time is not clear, so "
            f"they may be out of order. {_REMEDY} An ordered categorical keeps any order."
        )
    return order


def check_binned(name: str, labels: Sequence[Any], n_rows: int) -> None:
    """Refuse distinct `labels` that are timestamps, if nearly every row has its own."""
    if len(labels) <= max(_MOST_LONE_DATES, n_rows / 2):
        return
    first = list(labels[:_MOST_LONE_DATES])
    is_text = all(isinstance(label, str) and _YEAR.search(label) for label in first)
    spells_dates = is_text and not _number_orders(first) and _date_orders(first)
    if spells_dates or isinstance(first[0], date | np.datetime64):
        raise ValueError(
            f"{name} has {len(labels):,} different dates or times in {n_rows:,} rows, so most groups would "
            'have one row. Bin the dates, as in pandas.to_datetime(dates).dt.to_period("M").'
        )


def as_dates(labels: Sequence[Any]) -> list[Any]:
    """Return ISO timestamps, and numbers such as 202001 or 20200131, as dates. Other labels are kept."""
    texts = [str(label).removesuffix(".0") for label in labels]
    is_iso = all(isinstance(label, str) and re.match(r"\d{4}-\d\d-\d\d", label) for label in labels)
    found = readings(texts, ["ymd"]) if texts and (is_iso or all(map(is_compact, texts))) else {}
    return found.get("ymd", list(labels))


def is_series(labels: Iterable[Any]) -> bool:
    """Whether the labels are numbers or dates, and so can make a time axis."""
    texts = [str(label) for label in labels]
    return all(text.lstrip("-")[:1].isdigit() for text in texts) or bool(_date_orders(texts))


def _ranked(keys: Sequence[Any]) -> list[int]:
    return sorted(range(len(keys)), key=keys.__getitem__)


def _number_orders(labels: Sequence[str]) -> list[list[int]]:
    if all(re.fullmatch(r"(0[1-9]|1[0-2])[._](19|20)\d\d", label) for label in labels):  # Months: 01.2020.
        return []
    if all(re.fullmatch(r"(19|20)\d\d[._](0?[1-9]|1[0-2])", label) for label in labels):  # 2020.10.
        return []
    if all(re.fullmatch(r"\d{4}(19|20)?\d\d", label) for label in labels) and min(labels).startswith("0"):
        return _date_orders(labels) or [_ranked([*map(int, labels)])]  # Days: 010324.
    try:
        numbers = [float(label) for label in labels]
    except ValueError:
        return []
    return [_ranked(numbers)] if all(map(math.isfinite, numbers)) else []


def _counting_orders(labels: Sequence[str]) -> list[list[int]]:
    """Put "Week 2" before "Week 10", if the labels differ in nothing but their numbers."""
    if len({re.sub(r"\d+", "0", label) for label in labels}) > 1:
        return []
    return [_ranked([[float(n) for n in re.findall(r"\d+", label)] for label in labels])]


def _date_orders(labels: Sequence[str]) -> list[list[int]]:
    """Return each different order that results from reading all the labels as dates in one way."""
    if any(re.fullmatch(r"(\d\d?[.-])+\d", label) for label in labels):  # A version or a range: 1.2.3, 1-5.
        return []
    return [list(order) for order in {tuple(_ranked(dates)) for dates in readings(labels).values()}]
