"""Typed state to plain data and back. The fields of its dataclasses are the schema."""

from typing import Any, TypeVar

import cattrs
import numpy as np

State = TypeVar("State")


def _check_type(value: Any, kind: type) -> Any:
    if not isinstance(value, kind):
        raise TypeError
    return value


_converter = cattrs.Converter(forbid_extra_keys=True)
# By default, any value would be turned into a string.
_converter.register_structure_hook(str, _check_type)
_converter.register_structure_hook(np.ndarray, _check_type)


def export(state: Any) -> dict[str, Any]:
    """Return a dataclass as dicts and lists of numbers, strings and arrays. Arrays are not copied."""
    return _converter.unstructure(state)


def restore(plain: dict[str, Any], kind: type[State]) -> State:
    """Rebuild a dataclass from `export`'s result, or name the fields that are missing or wrong."""
    try:
        return _converter.structure(plain, kind)
    except cattrs.BaseValidationError as error:
        faults = cattrs.transform_error(error, path="state")
        raise ValueError(f"The stored model is not whole: {'; '.join(faults[:5])}") from error
