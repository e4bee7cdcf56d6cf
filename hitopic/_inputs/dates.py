"""Dates that are written as text. A column is read as a whole, in each way that fits all of its cells."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import cache

from dateutil import parser

from hitopic._inputs.columns import CellError

ORDERS = ("dmy", "mdy", "ymd")
# This supplies the parts that a date lacks. It is a Monday, and its year has a 29 February.
_DEFAULT = datetime(24, 1, 1)
# Excel counts days from the first of these. Five digits reach from 1927 to 2173.
_EXCEL_START, _UNIX_START = datetime(1899, 12, 30), datetime(1970, 1, 1)
# pandas before 3.0 holds no dates outside these years.
_YEARS = range(1678, 2262)
# A quarter or a half of a year is read as its first month.
_FIRST_MONTHS = {"q1": "jan", "q2": "apr", "q3": "jul", "q4": "oct", "h1": "jan", "h2": "jul"}

_AFTERNOON = r"p\.?\s?m\b\.?|午後|下午|晚上|오후"
_HALF_DAY = rf"a\.?\s?m\b\.?|午前|上午|凌晨|오전|{_AFTERNOON}"
_CLOCK = re.compile(
    rf"""(?:(?<=\d)t|(?<=\d{{4}}):|\bat\ |(?P<before>{_HALF_DAY})\ ?)?
    (?<!\d)(?P<h>\d\d?)[:時时시]\ ?(?P<m>\d\d)(?:[:分분]\ ?(?P<s>\d\d)(?:[.,]\d+)?)?[分분秒초]?
    \ ?(?P<after>{_HALF_DAY})?
    (?:\ ?(?:z|utc|msk|(?!oct|sept|sat)[a-z]{{1,3}}t)\b)?(?:\ ?[+-]\d\d?(?::?\d\d)?\b)?""",
    re.VERBOSE,
)
_THREE = re.compile(
    r"(?:[^\W\d]+\.?,? )?(\d{4}|\d\d?)([-/. ]) ?(\d\d?)\2 ?(\d{4}|\d\d?)\.?(?: (\D.*|\d\d? ?[ap]m))?"
)
_TWO = re.compile(r"(\d{4}|\d\d?)[-/.](\d{4}|\d\d?)")
_MONTH_AND_NUMBER = re.compile(r"([a-z]{3,})\.?([- /]'?|')(\d\d)")
_COMPACT = re.compile(
    r"((?:1[5-9]|20)\d\d)(0[1-9]|1[0-2])(?:(0[1-9]|[12]\d|3[01])(?:t?([01]\d|2[0-3])([0-5]\d)?([0-5]\d)?z?)?)?"
)


def readings(texts: Sequence[str], orders: Sequence[str] = ORDERS) -> dict[str, list[datetime]]:
    """Return the dates for each order of day, month and year that is plausible for all of the texts.

    A date without a year gets one before the year 100. The time is that of the clock, in whatever zone.
    """
    found = {order: dates for order, dates in _attempts(texts, orders).items() if len(dates) == len(texts)}
    if (
        "mdy" in found
        and "dmy" in found
        and not any(re.search(r"\d[-/]\d|^\d+$|\d \d\d? ", t) for t in texts)
    ):
        del found["mdy"]  # Those who write dates with points put the day first.
    usual = [dates for order, dates in found.items() if order != "ymd"]
    if "ymd" in found and usual and not any(_rivals(found["ymd"], dates) for dates in usual):
        del found["ymd"]
    return found


def read_dates(texts: Sequence[str], order: str | None) -> list[datetime]:
    """Return the one thing that the texts can mean. `order` is one of `ORDERS`, or None to find it."""
    orders = [order] if order else ORDERS
    months = {text[5:]: text for text in texts if re.fullmatch(r"\d{4}\.\d\d?", text)}
    if "1" in months and months.keys() & {"11", "12"} and not any("0" in month for month in months):
        raise CellError(months["1"], "may be January or October. Write the months as 2024-10", ())
    found = readings(texts, orders)
    if not found:
        order, dates = max(_attempts(texts, orders).items(), key=lambda attempt: len(attempt[1]))
        cell = texts[len(dates)]
        is_date = bool(readings([cell]))
        raise CellError(cell, f"is not a date in the order {order}" if is_date else "is not a date")
    for cell, *dates in zip(texts, *found.values(), strict=True):
        if any(each.year == _DEFAULT.year for each in dates):
            raise CellError(cell, "has no year, or none that is clear. Write the year with four digits", ())
        if len(set(dates)) > 1:
            meanings = " or ".join(dict.fromkeys(f"{each.day} {each:%B %Y}" for each in dates))
            raise CellError(cell, f"may be {meanings}", tuple(found))
        if dates[0].year not in _YEARS:
            raise CellError(cell, f"is not a date between {_YEARS[0]} and {_YEARS[-1]}")
    return next(iter(found.values()))


def is_compact(text: str) -> bool:
    """Whether this is a month or a day such as 202001 or 20200131."""
    return len(text) <= len("20200131") and bool(_COMPACT.fullmatch(text))


def _rivals(year_first: list[datetime], usual: list[datetime]) -> bool:
    """Whether 24/01/31 may start with its year. Most such columns can be read so, but then span decades."""
    if min(usual).year == _DEFAULT.year:
        return True
    is_old, is_usual_old = (min(dates).year < 2000 for dates in (year_first, usual))
    if is_old != is_usual_old:
        return is_usual_old
    is_monthly = all(each.day == 1 for each in year_first)
    return is_monthly or max(year_first) - min(year_first) <= max(usual) - min(usual)


def _attempts(texts: Sequence[str], orders: Sequence[str]) -> dict[str, list[datetime]]:
    """Read the texts in each order, up to the first that fails."""
    cells = [_split_clock(text) for text in _spelled_out([_tidy(text) for text in texts])]
    found: dict[str, list[datetime]] = {order: [] for order in orders}
    day = cache(_day)
    for order, dates in found.items():
        with suppress(ValueError, OverflowError):
            for text, clock in cells:
                dates.append(day(text, order) + clock)
    return found


def _tidy(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).lower().replace("’", "'").replace("_", "/")
    # Brackets hold the name of a weekday or of a time zone.
    text = re.sub(r"\(\D*\)|\[\D*\]|星期.|.曜日|.요일", " ", text)
    text = re.sub("[年년] ?(?=\\d)|[月월] ?(?=\\d+ ?[日일])", "-", text)
    return " ".join(re.sub("[年년月월日일]", " ", text).split())


def _spelled_out(texts: list[str]) -> list[str]:
    """Rewrite the forms whose meaning only the whole column shows."""
    compact = [match for text in texts if (match := _COMPACT.fullmatch(text))]
    if len(compact) == len(texts):
        return [f"{m[1]}-{m[2]}-{m[3] or 1} {m[4] or 0}:{m[5] or '00'}:{m[6] or '00'}" for m in compact]
    # A spreadsheet takes these for numbers, and so drops the first 0 of 010324 and the last of 2024.10.
    for width in (6, 8):
        if all(text.isdecimal() and width - len(text) in (0, 1) for text in texts) and width in map(
            len, texts
        ):
            return [text.zfill(width) for text in texts]
    if all(re.fullmatch(r"\d{4}\.\d\d?", text) for text in texts) and any(text[5] == "0" for text in texts):
        return [text.ljust(len("2024.10"), "0") for text in texts]
    named = [match for text in texts if (match := _MONTH_AND_NUMBER.fullmatch(text))]
    if named and len(named) == len(texts):
        with suppress(ValueError):
            # A spreadsheet writes months as "Jan-24". Days in that form would be years apart.
            dates = {_day(text, "ymd") for text in texts}
            is_dense = (max(dates) - min(dates)).days <= 92 * (len(dates) - 1)
            if any(not 0 < int(match[3]) <= 31 or (is_dense and match[2] != " ") for match in named):
                return [f"{match[1]} {_year(match[3])}" for match in named]
    return texts


def _split_clock(text: str) -> tuple[str, timedelta]:
    match = _CLOCK.search(text)
    if not match or int(match["h"]) > 24 or int(match["m"]) > 59:
        return text, timedelta()
    hour, half = int(match["h"]), match["before"] or match["after"]
    if half:
        hour = hour % 12 + 12 * bool(re.fullmatch(_AFTERNOON, half))
    rest = " ".join(f"{text[: match.start()]} {text[match.end() :]}".split()).strip(" ,-/:")
    return rest or "jan", timedelta(hours=hour, minutes=int(match["m"]), seconds=int(match["s"] or 0))


def _year(digits: str) -> int:
    """Texts are written in the past, so 65 is 1965."""
    if len(digits) == 1:
        raise ValueError(digits)
    latest = date.today().year + 1
    return int(digits) if len(digits) > 2 else latest - (latest - int(digits)) % 100


class _Centuries(parser.parserinfo):
    def convertyear(self, year: int, century_specified: bool = False) -> int:
        return year if century_specified or year >= 100 else _year(f"{year:02}")


_PARSER = parser.parser(_Centuries())


def _day(text: str, order: str) -> datetime:
    if re.fullmatch(r"\d{5}(?:[.,]\d+)?", text):
        return _EXCEL_START + timedelta(seconds=round(float(text.replace(",", ".")) * 86400))
    if re.fullmatch(r"-?\d{9,19}(?:\.\d+)?", text):
        # Seconds since 1970 have up to 10 digits, and each finer unit has three more.
        count = text.partition(".")[0]
        return _UNIX_START + timedelta(seconds=int(count) // 1000 ** ((len(count.lstrip("-")) - 8) // 3))
    if re.fullmatch(r"\d{4}-?w\d\d(?:-?\d)?", text):
        return datetime.fromisoformat(text.upper())
    if re.fullmatch(r"\d{6}|\d{8}", text):
        is_iso = len(text) == 8 and is_compact(text)
        return datetime.fromisoformat(text) if is_iso else _day(f"{text[:2]}/{text[2:4]}/{text[4:]}", order)
    if match := _THREE.fullmatch(text):
        if len(match[1]) == 4 or len(match[4]) == 4:
            order = "ymd" if len(match[1]) == 4 else order.replace("ymd", "")
        parts = dict(zip(order, match.group(1, 3, 4), strict=True))
        day = datetime(_year(parts["y"]), int(parts["m"]), int(parts["d"]))
        return _PARSER.parse(match[5], default=day, ignoretz=True) if match[5] else day
    if match := _TWO.fullmatch(text):
        first, second = match.groups()
        if len(first) == 4 or len(second) == 4 or order == "ymd":
            year, month = (first, second) if len(first) == 4 else (second, first)
            return datetime(_year(year), int(month), 1)
        parts = dict(zip(order, match.groups(), strict=False))
        return _DEFAULT.replace(month=int(parts["m"]), day=int(parts["d"]))
    if match := _MONTH_AND_NUMBER.fullmatch(text):
        is_year = order == "ymd" or "'" in text or not 0 < int(match[3]) <= 31
        text = f"{match[1]} {_year(match[3])}" if is_year else text
    if quarter := re.search(r"(?<![a-z])[qh][1-4](?!\d{1,3}$|\d{5})", text):
        rest = text.replace(quarter[0], "").strip(" -/'")
        text = f"{_FIRST_MONTHS.get(quarter[0])} {_year(rest) if rest else ''}"
    if not re.search(r"[a-z]|^\d{4}$", text):  # dateutil would guess the order of any other numbers.
        raise ValueError(text)
    return _PARSER.parse(text, default=_DEFAULT, ignoretz=True)
