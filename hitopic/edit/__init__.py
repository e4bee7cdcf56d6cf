"""Edit the topics of a fitted model.

Each function takes an estimator, a pipeline or a fitted search, and returns a new fitted estimator or
pipeline. For a search, it edits the best estimator. The old model is not changed.

A topic's id changes only if the topic or an ancestor gets another parent, and an old id is never used again.
A parent with no children left is removed. The new model's `edits_` lists the edits.

`split`, `grow` and `add` need an APHTM, or a NeuralNCPD with `learn_from="documents"`.

For a `ByPassage`, pass whole texts, and embeddings for their passages. `refile` and `add` take one passage
from each example: the one that best matches the topic, or the other examples. To choose it yourself, pass
only that passage.
"""

from hitopic.edit._anchors import set_anchors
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
    "set_anchors",
    "split",
]
