"""The one way in which a file is written: whole, or not at all."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


def write_bytes(path: str | os.PathLike[str], data: bytes) -> None:
    """Replace the file at `path` by `data` in one step."""
    with replacing(path) as file:
        file.write(data)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` once the block has ended without an error.

    A link is followed, and an older file's permissions are kept. An `OSError` keeps its kind and
    names `path`, never the temporary file.
    """
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"path must be the path of a file; got a {type(path).__name__}.")
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            # A pipe or a device, such as /dev/stdout, has no content to lose and must not be replaced.
            with open(path, "wb") as file:
                yield file
        else:
            with _beside(Path(os.path.realpath(path))) as partial:
                yield partial
    except OSError as error:
        cause = error.strerror or str(error)
        if error.errno is None:
            raise OSError(f"Cannot write {path}: {cause}") from None
        raise OSError(error.errno, f"Cannot write the file ({cause})", os.fspath(path)) from None


@contextmanager
def _beside(target: Path) -> Iterator[BinaryIO]:
    """Write in the target's folder, since a rename is atomic only within one file system."""
    if not target.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, f"the folder {target.parent} does not exist")
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, "it is read-only")
    partial = target.with_name(f".hitopic-{secrets.token_hex(6)}.partial")
    try:
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, partial)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
