"""The modules that released pickles name, and where their contents are now."""

from __future__ import annotations

import importlib
import sys

_MOVED = {
    "_comparison": "metrics._comparison",
    "_fibres": "_compute.fibres",
    "_plot_map": "plot",
    "_plot_shares": "plot",
    "_plot_tree": "plot",
    "_scores": "metrics",
    "_topic_loss": "metrics._topic_loss",
}


def register_old_modules() -> None:
    """Make the old names importable. Pickle imports `hitopic` before any module inside it."""
    for old, new in _MOVED.items():
        sys.modules[f"hitopic.{old}"] = importlib.import_module(f"hitopic.{new}")
