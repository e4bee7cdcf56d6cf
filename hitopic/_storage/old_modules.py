"""The modules that stored models, searches, trees and tensors name, and where their contents are now."""

import importlib
import sys

_MOVED = {
    "_comparison": "metrics._comparison",
    "_fibres": "_compute.fibres",
    "_pipeline": "_model.pipeline",
    "_scores": "metrics",
    "_topics": "tree",
    "_topics.origin": "tree._origin",
    "_topics.topic": "tree._topic",
    "_topics.word_index": "tree._word_index",
}


def register_old_modules() -> None:
    """Make the old names importable. Pickle imports `hitopic` before any module inside it."""
    for old, new in _MOVED.items():
        sys.modules[f"hitopic.{old}"] = importlib.import_module(f"hitopic.{new}")
