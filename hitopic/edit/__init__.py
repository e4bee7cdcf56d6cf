"""Curate a fitted tree.

Each function takes an estimator, a pipeline or a fitted search, and returns a new fitted model of
that kind (for a search, its best estimator). The old one stays as it was. An edit changes only the
ids of topics whose parent it changes, never reuses an id, and removes a parent left with no child.
The model's `edits_` lists what was done.
"""

from hitopic.edit._grow import grow
from hitopic.edit._naming import name_topics
from hitopic.edit._rearrange import drop, group, merge, move
from hitopic.edit._refile import add, refile
from hitopic.edit._regroup import regroup
from hitopic.edit._rename import rename
from hitopic.edit._replay import apply
from hitopic.edit._split import split

__all__ = [
    "add",
    "apply",
    "drop",
    "group",
    "grow",
    "merge",
    "move",
    "name_topics",
    "refile",
    "regroup",
    "rename",
    "split",
]
