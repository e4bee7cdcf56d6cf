"""The folder that the command writes: all of its files, or none."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import hitopic

PAGE, WORKBOOK, MODEL = "report.html", "report.xlsx", "model.npz"
# What `update` reads: the settings, and the documents of the reports with their embeddings.
SETTINGS, ROWS, EMBEDDINGS = "settings.json", "rows.parquet", "embeddings.npy"
_FILES = (WORKBOOK, PAGE, ROWS, EMBEDDINGS, SETTINGS, MODEL)


def check_replaceable(folder: Path) -> None:
    """Refuse a folder in which `fit` would replace the user's work."""
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"--out must be a folder, but {folder} is a file.")
    present = [name for name in _FILES if (folder / name).exists()]
    remedy = "Choose another folder with --out, or delete"
    if present and not {MODEL, SETTINGS} <= set(present):
        raise ValueError(
            f"{folder / present[0]} is not from hitopic fit, and would be replaced. {remedy} it."
        )
    try:
        edits = hitopic.load(folder / MODEL)[-1].edits_ if present else []
    except ValueError as error:
        raise ValueError(
            f"{folder / MODEL} cannot be read, and may hold your edits. {remedy} the folder."
        ) from error
    if not all(edit.get("automatic") == "phrases" for edit in edits):
        raise ValueError(
            f"{folder} holds a model with your edits, which a new fit would lose. {remedy} this one. "
            "To keep the topics, use hitopic update."
        )


@contextmanager
def replacing_files(folder: Path) -> Iterator[Path]:
    """Yield an empty folder. Its files replace those in `folder` if the block ends without an error."""
    with ExitStack() as undo:
        for parent in reversed([path for path in (folder, *folder.parents) if not path.exists()]):
            parent.mkdir()
            undo.callback(parent.rmdir)
        with TemporaryDirectory(prefix=".hitopic-", dir=folder) as scratch, ExitStack() as moves:
            new, old = Path(scratch, "new"), Path(scratch, "old")
            new.mkdir()
            old.mkdir()
            yield new
            for name in _FILES:
                # On Windows, a workbook that is open in Excel cannot be moved.
                for source, target in ((folder, old), (new, folder)):
                    if (source / name).is_file():
                        os.replace(source / name, target / name)
                        moves.callback(os.replace, target / name, source / name)
            moves.pop_all()
        undo.pop_all()
