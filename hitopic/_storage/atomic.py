"""The one way in which files are written: whole, or not at all."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

# Root may write to any file, so the bits themselves say whether the user has protected it.
_WRITE_BITS = 0o222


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
    with _naming(path):
        if os.path.exists(path) and not os.path.isfile(path):
            # A pipe or a device, such as /dev/stdout, has no content to lose and must not be replaced.
            with open(path, "wb") as file:
                yield file
            return
        target = _target(path)
        partial = target.with_name(f".hitopic-{secrets.token_hex(6)}.partial")
        try:
            with _successor(target, partial) as file:
                yield file
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)


def check_writable(path: Path) -> None:
    """Raise now the error that `replace_together` would raise for this path. Nothing is changed."""
    with _naming(path):
        target = _target(path)
        _check_permitted(target)
        if not os.access(target.parent, os.W_OK):
            raise PermissionError(errno.EACCES, f"the folder {target.parent} is read-only")
        if target.exists():
            if not target.is_file():
                raise OSError(errno.EINVAL, "it is not an ordinary file")
            try:
                # Windows refuses these while a program such as Excel has the file open.
                target.open("r+b").close()
                os.replace(target, target)
            except PermissionError as error:
                raise PermissionError(errno.EACCES, "it is locked; close the program that has it") from error


def replace_together(sources: Mapping[Path, Path | None]) -> None:
    """Give each path the content of its source, or delete it if it has none: all of them, or none.

    The change counts once the last path, which needs a source, is in place. If the process is killed,
    `recover` cleans up. The caller must keep other processes away from these paths.
    """
    targets = {path: _target(path) for path in sources}
    try:
        for path, target in targets.items():
            if source := sources[path]:
                with _naming(path), source.open("rb") as old, _successor(target, _new(target)) as new:
                    shutil.copyfileobj(old, new)
        for path, target in targets.items():
            with _naming(path):
                if target.exists():
                    os.replace(target, _old(target))
                else:
                    _absent(target).touch()
                if sources[path]:
                    os.replace(_new(target), target)
    finally:
        recover(list(sources))


def recover(paths: Sequence[Path]) -> None:
    """Undo a `replace_together` that did not reach the last of these paths, and remove what it left."""
    targets = [_target(path) for path in paths]
    is_unfinished = _new(targets[-1]).exists()
    for target in targets:
        if is_unfinished and _old(target).exists():
            os.replace(_old(target), target)
        elif is_unfinished and _absent(target).exists():
            target.unlink(missing_ok=True)
        for leftover in filter(Path.exists, (_old(target), _absent(target), _new(target))):
            leftover.unlink()


def _target(path: str | os.PathLike[str]) -> Path:
    """Follow links. Files are written beside the result, as a rename is atomic only in one file system."""
    return Path(os.path.realpath(path))


def _new(target: Path) -> Path:
    return target.with_name(f".hitopic-{target.name}.new")


def _old(target: Path) -> Path:
    return target.with_name(f".hitopic-{target.name}.old")


def _absent(target: Path) -> Path:
    """Return the mark which says that there was no older file."""
    return target.with_name(f".hitopic-{target.name}.absent")


def _check_permitted(target: Path) -> None:
    if not target.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, f"the folder {target.parent} does not exist")
    if target.exists() and not (os.access(target, os.W_OK) and target.stat().st_mode & _WRITE_BITS):
        raise PermissionError(errno.EACCES, "it is read-only")


@contextmanager
def _successor(target: Path, path: Path) -> Iterator[BinaryIO]:
    """Yield a new file at `path`, which has the target's permissions before it has any content."""
    _check_permitted(target)
    with path.open("xb") as file:
        if target.exists():
            if hasattr(os, "chown"):
                with suppress(OSError):  # Only a member of the group may give a file to it.
                    os.chown(path, -1, target.stat().st_gid)
            shutil.copymode(target, path)
        yield file
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def _naming(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = error.strerror or str(error)
        if error.errno is None:
            raise OSError(f"Cannot write {path}: {cause}") from None
        raise OSError(error.errno, f"Cannot write the file ({cause})", os.fspath(path)) from None
