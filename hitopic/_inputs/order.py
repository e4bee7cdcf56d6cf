"""Sorts labels that are numbers or dates written as text, for which alphabetical order is wrong."""

import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime
from typing import Any

import numpy as np
from dateutil.parser import parse

from hitopic._validation import warn

# A quarter or a half of a year is read as its first month.
_FIRST_MONTHS = {"q1": "jan", "q2": "apr", "q3": "jul", "q4": "oct", "h1": "jan", "h2": "jul"}
# This supplies the parts that a label lacks. It is a Monday, and its year has a 29 February.
_DEFAULT_DATE = datetime(2024, 1, 1)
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
    with suppress(ValueError):
        if all(re.fullmatch(r"(1[5-9]|20)(\d{4}|\d{6})", text) for text in texts):
            return [datetime.fromisoformat((text + "01")[:8]) for text in texts]
        if all(isinstance(label, str) and "-" in label for label in labels):
            return [datetime.fromisoformat(label) for label in labels]
    return list(labels)


def is_series(labels: Iterable[Any]) -> bool:
    """Whether the labels are numbers or dates, and so can make a time axis."""
    texts = [str(label) for label in labels]
    return all(text.lstrip("-")[:1].isdigit() for text in texts) or bool(_date_orders(texts))


def _ranked(keys: Sequence[Any]) -> list[int]:
    return sorted(range(len(keys)), key=keys.__getitem__)


def _number_orders(labels: Sequence[str]) -> list[list[int]]:
    if all(re.fullmatch(r"(0[1-9]|1[0-2])[._](19|20)\d\d", label) for label in labels):  # Months: 01.2020.
        return []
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
    texts = [re.sub(r"[qh]\d+", lambda m: f" {_FIRST_MONTHS.get(m[0], m[0])} ", x.lower()) for x in labels]
    texts = [re.sub(r"_|(?<=^\d\d)\.(?=\d{4}$)", "/", text) for text in texts]
    readings: list[tuple[list[str], dict[str, Any]]] = [(texts, {})]
    if re.match(r"(?!\d{4}).*\d", texts[0]):  # It has a number, and does not start with the year.
        # With a day in front, "Feb-21" is a month of 2021.
        readings += [(texts, {"dayfirst": True}), ([f"1 {text}" for text in texts], {"dayfirst": True})]
    if re.match(r"\d\d-\d\d-\d\d\b", texts[0]):
        readings.append((texts, {"yearfirst": True}))
    orders = set()
    for written, options in readings:
        with suppress(ValueError, OverflowError):
            dates = [parse(text, default=_DEFAULT_DATE, ignoretz=True, **options) for text in written]
            if _have_one_layout(written, dates):
                orders.add(tuple(_ranked(dates)))
    return [list(order) for order in orders]


def _have_one_layout(texts: Sequence[str], dates: Sequence[datetime]) -> bool:
    """Whether each number means the same in every text. dateutil swaps day and month where it must."""
    parts = [(d.year, d.year % 100, d.month, d.day, d.hour, d.hour % 12 or 12, d.minute) for d in dates]
    numbers = [map(int, re.findall(r"\d+", text)[:3]) for text in texts]
    return set(zip(*numbers, strict=False)) <= set(zip(*parts, strict=True))
