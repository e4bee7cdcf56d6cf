"""Nested plain data in one npz file with a JSON header. No pickle, so reading runs no code."""

import hashlib
import json
import math
import os
import tokenize
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.lib import format as npy

from hitopic._storage.atomic import replacing
from hitopic._storage.migrations import VERSION, check_version

_HEADER = "header.npy"
_COLLECTIONS: dict[str, type] = {"tuple": tuple, "set": set, "frozenset": frozenset}
# Booleans, numbers and text.
_ARRAY_KINDS = "biufU"
_DAMAGE = (
    zipfile.BadZipFile, zlib.error, tokenize.TokenError, EOFError, OSError, RuntimeError,
    ValueError, KeyError, IndexError, TypeError, AttributeError, OverflowError, SyntaxError,
)  # fmt: skip


class UnstorableError(ValueError):
    """A value that is not plain data."""


def write(path: str | os.PathLike[str], kind: str, value: Any) -> None:
    """Replace the file at `path` in one step, or not at all."""
    arrays: list[np.ndarray] = []
    body = _encode(value, arrays)
    header = {"format": kind, "version": VERSION, "sha256": _digest(body, arrays), "body": body}
    named: dict[str, Any] = {str(number): array for number, array in enumerate(arrays)}
    with replacing(path) as file:
        np.savez(file, header=np.frombuffer(json.dumps(header).encode(), dtype=np.uint8), **named)


def read(path: str | os.PathLike[str], kind: str) -> tuple[int, Any]:
    """Return a file's version and what it stores, or raise ValueError.

    No more memory is taken than the file holds.
    """
    with open(path, "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                if sum(entry.file_size for entry in archive.infolist()) > os.fstat(file.fileno()).st_size:
                    raise ValueError("it claims more data than it holds")
                header = json.loads(_read_array(archive, _HEADER).tobytes())
                if header["format"] != kind:
                    raise ValueError(f"it is a {header['format']}")
                version = check_version(header["version"])
                n_arrays = len(archive.infolist()) - 1
                arrays = [_read_array(archive, f"{number}.npy") for number in range(n_arrays)]
            if header["sha256"] != _digest(header["body"], arrays):
                raise ValueError("its checksum is wrong, so it was altered after it was written")
            return version, _decode(header["body"], arrays)
        except _DAMAGE as error:
            is_no_zip = isinstance(error, zipfile.BadZipFile)
            cause = "it is cut short, damaged or of another type" if is_no_zip else error
            raise ValueError(f"{path} is not a readable {kind}: {cause}.") from error


def fingerprint(value: Any) -> str:
    """Return a digest of plain data; raise `UnstorableError` for anything else."""
    arrays: list[np.ndarray] = []
    return _digest(_encode(value, arrays), arrays)


def _read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    with archive.open(name) as entry:
        if npy.read_magic(entry) != (1, 0):
            raise ValueError(f"array {name} has an unknown layout")
        shape, _, dtype = npy.read_array_header_1_0(entry)
        if dtype.kind not in _ARRAY_KINDS or not dtype.itemsize:
            raise ValueError(f"array {name} has the type {dtype}")
        if math.prod(shape) * dtype.itemsize != archive.getinfo(name).file_size - entry.tell():
            raise ValueError(f"array {name} claims the shape {shape}, which is not what it holds")
        entry.seek(0)
        return npy.read_array(entry, allow_pickle=False)


def _digest(body: Any, arrays: Iterable[np.ndarray]) -> str:
    digest = hashlib.sha256(json.dumps(body).encode())
    for array in arrays:
        digest.update(f"{array.dtype.str}{array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()


def _encode(value: Any, arrays: list[np.ndarray]) -> Any:
    """Return JSON data in which every object has one key, which names its type."""
    if isinstance(value, np.generic) and value.dtype.kind in _ARRAY_KINDS:
        return value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list):
        return [_encode(item, arrays) for item in value]
    if isinstance(value, Mapping):
        return {"dict": [[_encode(key, arrays), _encode(item, arrays)] for key, item in value.items()]}
    for name, collection in _COLLECTIONS.items():
        if isinstance(value, collection) and isinstance(value, Iterable):
            return {name: _encode(list(value), arrays)}
    if isinstance(value, np.ndarray) and value.dtype.kind in _ARRAY_KINDS:
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if isinstance(value, np.ndarray) and value.dtype == object and value.ndim == 1:
        return {"objects": _encode(value.tolist(), arrays)}
    scalar_types = (bool, int, float, *np.sctypeDict.values())
    if isinstance(value, np.dtype) or any(value is scalar for scalar in scalar_types):
        return {"dtype": np.dtype(value).name}
    if isinstance(value, np.random.RandomState):
        return {"random": _encode(value.get_state(), arrays)}
    raise UnstorableError(f"a {type(value).__name__} is not plain data")


def _decode(value: Any, arrays: list[np.ndarray]) -> Any:
    if isinstance(value, list):
        return [_decode(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    ((name, content),) = value.items()
    content = _decode(content, arrays)
    if name == "array":
        return arrays[content]
    if name == "objects":
        return np.array(content, dtype=object)
    if name == "dtype":
        return np.dtype(content).type
    if name == "random":
        state = np.random.RandomState(0)
        state.set_state(content)
        return state
    return {"dict": dict, **_COLLECTIONS}[name](content)
