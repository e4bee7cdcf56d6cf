"""`update --edits`, and the edits that a browser keeps for the folder's page."""

from pathlib import Path
from typing import Any

from hitopic import TopicTree
from hitopic._command import say
from hitopic._explorer.past import read_page
from hitopic._model.lineage import find_position
from hitopic.edit._replay import apply_and_report

# A file of edits names its format first.
_HEAD_BYTES = 100


def holds_edits(path: Path) -> bool:
    """Whether a FILE is one of edits, as are all but the first of `--edits edits-*.json`."""
    if path.suffix.lower() != ".json" or not path.is_file():
        return False
    with path.open("rb") as file:
        return b'"hitopic edits"' in file.read(_HEAD_BYTES)


def apply_files(model: Any, paths: list[Path], texts: Any, embeddings: Any) -> tuple[Any, list[str]]:
    """Return the edited model, and a line for each edit that was left out."""
    clashes = []
    for path in paths:
        say(f"Applying {path}")
        try:
            model, report = apply_and_report(model, path, texts, None, embeddings)
        except ValueError as error:
            raise ValueError(str(error) if str(path) in str(error) else f"{path}: {error}") from error
        say(f"Edits made: {report.n_made:,}. Already in the model: {report.n_skipped:,}.")
        clashes += [f"hitopic: warning: not applied, from {path.name}: {clash}" for clash in report.clashes]
    return model, clashes


def note_old_page(tree: TopicTree, page: Path) -> None:
    """Let the tree's page find the edits that a browser kept for a `page` from before version 0.4.

    Their key depends on rows that the folder may no longer have. So each page hands it on to the next.
    """
    data = read_page(page.read_text(encoding="utf-8", errors="replace")) if page.is_file() else {}
    history = tree._origin.history if tree._origin else None
    if not data or not history or (position := find_position(history, data)) is None:
        return
    handed = data["history"]["replaced_pages"] if "history" in data else {data["fingerprint"]: position}
    history["replaced_pages"] = {key: min(at, position) for key, at in handed.items()}
