"""The modules that stored models, searches, trees and tensors name, and where their contents are now."""

import importlib
import sys
from types import ModuleType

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


class _OldModule(ModuleType):
    """Stands for a module that has moved, and imports the new one only when a pickle asks for a name."""

    def __getattr__(self, name: str) -> object:
        if name.startswith("__"):  # Tools that look through all modules ask for these.
            raise AttributeError(name)
        new = _MOVED[self.__name__.removeprefix("hitopic.")]
        return getattr(importlib.import_module(f"hitopic.{new}"), name)


def register_old_modules() -> None:
    """Make the old names importable. Pickle imports `hitopic` before any module inside it."""
    for old in _MOVED:
        sys.modules[f"hitopic.{old}"] = _OldModule(f"hitopic.{old}")
