"""Typed state to plain data and back. The fields of its dataclasses are the schema."""

from functools import cache
from importlib import import_module
from typing import Any, ClassVar, TypeVar

import cattrs
import numpy as np
import scipy.sparse as sp
from cattrs.gen import make_dict_structure_fn, make_dict_unstructure_fn

State = TypeVar("State")
_TAG = "stored_as"
_CLASSES: dict[str, Any] = {}


class Tagged:
    """A dataclass with several kinds. A subclass that gives `stored_as=` is restored by that name."""

    stored_as: ClassVar[str]

    def __init_subclass__(cls, stored_as: str | None = None) -> None:
        if stored_as:
            cls.stored_as, _CLASSES[stored_as] = stored_as, cls


def _check_type(value: Any, kind: type) -> Any:
    if not isinstance(value, kind):
        raise TypeError
    return value


def _restore_matrix(plain: dict[str, Any], _: type) -> sp.csr_array:
    matrix = sp.csr_array((plain["data"], plain["indices"], plain["indptr"]), tuple(plain["shape"]))
    # The products do not check their bounds.
    matrix.check_format(full_check=True)
    return matrix


@cache
def _converters(kind: Any) -> tuple[Any, Any]:
    return make_dict_unstructure_fn(kind, _converter), make_dict_structure_fn(kind, _converter)


def _restore_tagged(plain: dict[str, Any], base: type) -> Any:
    if plain[_TAG] not in _CLASSES:
        import_module("hitopic._legacy.models")
    kind: Any = _CLASSES.get(plain[_TAG], object)
    if not issubclass(kind, base):
        raise ValueError(f"{plain[_TAG]!r} is unknown")
    return _converters(kind)[1]({key: value for key, value in plain.items() if key != _TAG}, kind)


def _is_tagged(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, Tagged)


_converter = cattrs.Converter(forbid_extra_keys=True)
# By default, any value would be turned into a string.
_converter.register_structure_hook(str, _check_type)
_converter.register_structure_hook(np.ndarray, _check_type)
_converter.register_structure_hook(sp.csr_array, _restore_matrix)
_converter.register_unstructure_hook(
    sp.csr_array,
    lambda matrix: {name: getattr(matrix, name) for name in ("data", "indices", "indptr", "shape")},
)
_converter.register_structure_hook_func(_is_tagged, _restore_tagged)
_converter.register_unstructure_hook_func(
    _is_tagged, lambda value: {_TAG: value.stored_as, **_converters(value.__class__)[0](value)}
)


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
