"""The folder that the command writes: one run at a time, all files or none, and none of the user's."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from filelock import FileLock, Timeout

import hitopic
from hitopic._command import say
from hitopic._model.unwrap import unwrap
from hitopic._storage import atomic
from hitopic._storage.json_files import read_json

PAGE, WORKBOOK, MODEL = "report.html", "report.xlsx", "model.npz"
# What `update` reads: the settings, and the documents of the reports with their embeddings.
SETTINGS, ROWS, EMBEDDINGS = "settings.json", "rows.parquet", "embeddings.npy"
# A checksum of each file as it was written, and of the path of each file that was read.
RECORD = "checksums.json"
_FILES = (WORKBOOK, PAGE, ROWS, EMBEDDINGS, SETTINGS, MODEL, RECORD)
_LOCK, _SCRATCH = ".hitopic.lock", ".hitopic-"
_ELSEWHERE = "Choose another folder with --out, or delete"


@contextmanager
def opened(path: Path) -> Iterator["Folder"]:
    """Make the folder if need be, lock it, and remove what a killed run has left in it."""
    if path.exists() and not path.is_dir():
        raise ValueError(f"--out must be a folder, but {path} is a file.")
    with ExitStack() as stack:
        for parent in reversed([each for each in (path, *path.parents) if not each.exists()]):
            parent.mkdir(exist_ok=True)
            stack.callback(_tidy, parent.rmdir)  # It is empty only if the run has failed.
        if not os.access(path, os.W_OK):
            raise ValueError(f"The folder {path} is read-only.")
        try:
            stack.enter_context(FileLock(path / _LOCK, timeout=0))
        except Timeout:
            raise ValueError(
                f"Another run of hitopic is using {path}. Try again when it has ended."
            ) from None
        # On Windows this fails, and filelock removes the file itself.
        stack.callback(_tidy, (path / _LOCK).unlink)
        atomic.recover([path / name for name in _FILES])
        for scratch in path.glob(f"{_SCRATCH}*/new"):
            # hitopic 0.3 moved the earlier files to "old" for a moment, and may have been killed then.
            for moved in scratch.parent.glob("old/*"):
                if not (path / moved.name).exists():
                    moved.rename(path / moved.name)
            shutil.rmtree(scratch.parent)
        new = Path(stack.enter_context(TemporaryDirectory(prefix=_SCRATCH, dir=path)), "new")
        new.mkdir()
        yield Folder(path, new)


class Folder:
    """A locked folder. A run checks it, writes its files to `new`, and then commits them."""

    def __init__(self, path: Path, new: Path) -> None:
        self.path, self.new = path, new
        self._found = {name: _checksum(path / name) for name in _FILES}
        # hitopic 0.3 kept no record. A damaged one says as little.
        self._written: dict[str, str] = {}
        self._sources: set[str] = set()
        with suppress(FileNotFoundError, KeyError, TypeError, ValueError):
            record = read_json((path / RECORD).read_bytes())
            self._written, self._sources = dict(record["written"]), set(record["read"])

    def check_fit(self, files: Sequence[Path], rows: pd.DataFrame, embeds: bool) -> None:
        """Refuse a folder in which a fit to these rows of `files` would replace anything but its own work."""
        names = _names(embeds)
        present = [name for name in names if self._found[name]]
        if present and not {MODEL, SETTINGS} <= set(present):
            if unknown := [name for name in present if name not in self._written and name != RECORD]:
                raise self._foreign(unknown[0])
            if self._found[RECORD] and not self._written:
                raise self._foreign(RECORD)
        if self._found[MODEL]:
            self._check_unedited()
        if set(present) - {RECORD} and not self._came_from(files, rows):
            raise ValueError(
                f"{self.path} holds the topics of another file than {files[0]}, and a new fit would replace "
                f"them. {_ELSEWHERE} this one. To assign the file to those topics, use hitopic update."
            )
        if embeds and self._found[EMBEDDINGS] and not self._written and not self._settings().get("embed"):
            raise self._foreign(EMBEDDINGS)
        self._check(names, carried=())
        self._sources = set(map(_source, files))

    def check_update(self, files: Sequence[Path], embeds: bool, keeps_rows: bool) -> None:
        """Refuse a folder in which an update would lose a change. What it reads, it also writes back."""
        self._check(_names(embeds), carried=(MODEL, SETTINGS) + ((ROWS, EMBEDDINGS) if keeps_rows else ()))
        # Without a record, the file of the first fit is unknown.
        self._sources = (self._sources or {""}) | set(map(_source, files))

    def commit(self) -> None:
        """Put the files of `new` in their places."""
        written = {name: checksum for name in _FILES if (checksum := _checksum(self.new / name))}
        record = {"written": written, "read": sorted(self._sources)}
        (self.new / RECORD).write_text(json.dumps(record, indent=1), encoding="utf-8")
        sources: dict[Path, Path | None] = {}
        for name in _FILES:
            now = _checksum(self.path / name)
            if name in written or name == RECORD:
                if now and now != self._found[name]:
                    raise ValueError(f"{self.path / name} was changed during the run, so nothing is written.")
                sources[self.path / name] = self.new / name
            elif now and now == self._written.get(name) and not (self.path / name).is_symlink():
                sources[self.path / name] = None  # The embeddings of an earlier fit.
        with ExitStack() as undo:
            # Without a record, nothing tells whether the user has written in the reports.
            unsure = [name for name in (WORKBOOK, PAGE) if self._found[name] and not self._written]
            copies = [_keep_copy(self.path / name, undo) for name in unsure if (self.path / name).exists()]
            atomic.replace_together(sources)
            undo.pop_all()
        if copies:
            say(f"In case you wrote in them, the earlier reports are kept: {', '.join(map(str, copies))}")

    def _check(self, names: Sequence[str], carried: Collection[str]) -> None:
        for name in names:
            atomic.check_writable(self.path / name)
            if name == RECORD and self._found[name] and not self._written:
                raise ValueError(f"{self.path / name} is not readable. Move it away, and run this again.")
            is_changed = self._written and self._found[name] not in (None, self._written.get(name))
            if is_changed and name not in (*carried, RECORD):
                raise ValueError(
                    f"{self.path / name} has changes that hitopic did not make, and would be replaced. "
                    "Rename it to keep them, or delete it, and run this again."
                )

    def _check_unedited(self) -> None:
        try:
            edits = unwrap(hitopic.load(self.path / MODEL)).model.edits_
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"{self.path / MODEL} cannot be read, and may hold your edits. {_ELSEWHERE} the folder."
            ) from error
        if not all(edit.get("automatic") == "phrases" for edit in edits):
            raise ValueError(
                f"{self.path} holds a model with your edits, which a new fit would lose. {_ELSEWHERE} this "
                "one. To keep the topics, use hitopic update."
            )

    def _came_from(self, files: Sequence[Path], rows: pd.DataFrame) -> bool:
        """Whether only these files were read: they have the same path, or else the same name and texts."""
        if self._sources == set(map(_source, files)):
            return True
        settings = self._settings()
        if (
            len(self._sources) > 1
            or settings.get("title") != files[0].resolve().name
            or not self._found[ROWS]
        ):
            return False
        text, old = settings.get("text"), pd.read_parquet(self.path / ROWS)
        return text in rows and text in old and _words(old[text]) == _words(rows[text])

    def _settings(self) -> dict:
        with suppress(FileNotFoundError, TypeError, ValueError):
            return dict(read_json((self.path / SETTINGS).read_bytes()))
        return {}

    def _foreign(self, name: str) -> ValueError:
        return ValueError(
            f"{self.path / name} is not from hitopic fit, and would be replaced. {_ELSEWHERE} it."
        )


def _names(embeds: bool) -> list[str]:
    return [name for name in _FILES if embeds or name != EMBEDDINGS]


def _checksum(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _source(file: Path) -> str:
    """Identify a file without spelling out its path, which may name a person or a client."""
    return hashlib.sha256(os.fsencode(os.path.normcase(file.resolve()))).hexdigest()


def _words(texts: pd.Series) -> str:
    """Return the texts without white space, so that it does not matter how they were cut into paragraphs."""
    return "".join("".join(str(text).split()) for text in texts)


def _keep_copy(path: Path, undo: ExitStack) -> Path:
    names = (path.with_stem(f"{path.stem}-earlier{f'-{n}' if n > 1 else ''}") for n in count(1))
    copy = next(name for name in names if not os.path.lexists(name))
    copy.touch(mode=0o600)
    undo.callback(copy.unlink)
    shutil.copy2(path, copy)
    return copy


def _tidy(remove: Callable[[], None]) -> None:
    with suppress(OSError):
        remove()
