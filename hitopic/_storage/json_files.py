"""The one reader of the JSON that people edit by hand: trees and files of edits."""

import json
from typing import Any


def read_json(content: str | bytes) -> Any:
    """Parse JSON. An error gives only the cause, so that the caller can first say what was being read."""
    try:
        return json.loads(content, object_pairs_hook=_unique_fields)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(
            f"it is not in the encoding UTF-8 (line {line} has the byte {error.object[error.start]:#x}). "
            "Save it as UTF-8, not as ANSI or Windows-1252"
        ) from error
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"its JSON is broken ({error})") from error


def _unique_fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Build a JSON object. By default, `json` would silently keep the last value of a repeated key."""
    fields = dict(pairs)
    for name, value in pairs:
        if value is not fields[name] and value != fields[name]:
            place = f" in topic {fields['id']!r}" if "id" in fields else ""
            raise ValueError(
                f"the key {name!r} is given twice{place}, as {value!r:.60} and as {fields[name]!r:.60}. "
                "Keep one of them, or join them"
            )
    return fields
