"""JSON in the shapes that exports and pandas give it, and other lists of records."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import Any

import pandas as pd

from hitopic._command import say
from hitopic._command.tables import Wanted, from_grid, from_rows, matching

_GAP = re.compile(r"[\s,]*")


def read_json(name: str, content: str, wanted: Wanted) -> pd.DataFrame:
    """Read one value, or several that follow each other as in JSON Lines."""
    values, decoder, at = [], json.JSONDecoder(), 0
    while (at := _GAP.match(content, at).end()) < len(content):  # type: ignore[union-attr]
        try:
            value, at = decoder.raw_decode(content, at)
        except json.JSONDecodeError as error:
            line = content.count("\n", 0, min(error.pos, len(content.rstrip()))) + 1
            raise ValueError(f"line {line} is not valid JSON ({error.msg}).") from error
        values.append(value)
    if len(values) == 1 and isinstance(values[0], list):
        values = values[0]
    if values and all(isinstance(value, list) and not any(map(_is_record, value)) for value in values):
        return from_grid(name, values, wanted)
    # Only if no value is a record with a text are the records sought inside them.
    if not any(_is_record(value) and _has_text(value, wanted.text) for value in values):
        inside = [_unwrapped(value, wanted.text) for value in values]
        values = [record for _, records in inside for record in records]
        if places := [place for place, _ in inside if place]:
            say(f"Took the records under {places[0]!r:.60} in {name}")
    if not values:
        raise ValueError("it is empty.")
    if all(isinstance(value, str | None) for value in values):
        values = [{wanted.text or "text": value} for value in values]
    if not all(map(_is_record, values)):
        raise ValueError('each record must be a JSON object, such as {"text": "..."}.')
    return from_records(name, values, wanted)


def from_records(name: str, records: Iterable[Mapping[Any, Any]], wanted: Wanted) -> pd.DataFrame:
    """Return a row for each record. A record inside another gives columns such as "author.name"."""
    flat = [dict(_fields(record)) for record in records]
    header = list(dict.fromkeys(chain.from_iterable(flat)))
    if not header:
        raise ValueError("it is empty.")
    return from_rows(name, [header], ([*map(record.get, header)] for record in flat), wanted)


def _is_record(value: Any) -> bool:
    return isinstance(value, dict)


def _fields(record: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if type(value) in (str, int, float):
            yield f"{prefix}{key}", value
        elif _is_record(value):
            yield from _fields(value, f"{prefix}{key}.")
        else:
            is_list = pd.api.types.is_list_like(value)
            yield (
                f"{prefix}{key}",
                json.dumps([*value], ensure_ascii=False, default=str) if is_list else value,
            )


def _has_text(record: dict[str, Any], text: str | None, prefix: str = "") -> bool:
    """Whether a record has one value for the column of texts. If that has no name, whether it is flat."""
    if text is None:
        return not any(isinstance(value, list | dict) for value in record.values())
    return any(
        _has_text(value, text, f"{prefix}{key}.")
        if _is_record(value)
        else not isinstance(value, list) and matching(text, [prefix + key])
        for key, value in record.items()
    )


def _unwrapped(value: Any, text: str | None) -> tuple[str, list[Any]]:
    """Return the records in a value, and the key under which they were found."""
    if not _is_record(value) or not value:
        return "", value if isinstance(value, list) else [value]
    if value.keys() - {"index"} == {"columns", "data"}:
        return "", [dict(zip(value["columns"], row, strict=True)) for row in value["data"]]
    parts = list(value.values())
    has_key = text is not None and matching(text, list(value))
    if all(map(_is_record, parts)) and not any(_record_lists(value)):
        keys = list(dict.fromkeys(key for part in parts for key in part))
        if has_key or (text is None and all(map(str.isdecimal, keys))):
            return "", [{column: cells.get(key) for column, cells in value.items()} for key in keys]
        return "", parts
    is_columns = all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts)
    if is_columns and not any(_record_lists(value)):
        return "", [dict(zip(value, row, strict=True)) for row in zip(*parts, strict=True)]
    lists = dict(_record_lists(value))
    named = [key for key, records in lists.items() if text and any(_has_text(r, text) for r in records)]
    if len(named) > 1:  # As in {"train": [...], "test": [...]}.
        return ", ".join(named), [{"list": key} | record for key in named for record in lists[key]]
    return max(((key, lists[key]) for key in named or lists), key=lambda x: len(x[1]), default=("", [value]))


def _record_lists(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    for key, value in record.items():
        if _is_record(value):
            yield from _record_lists(value, f"{prefix}{key}.")
        elif isinstance(value, list) and value and all(map(_is_record, value)):
            yield prefix + key, value
