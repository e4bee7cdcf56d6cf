"""The tree as boxes of keywords."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from hitopic._validation import check_integer
from hitopic.plot import _style as style
from hitopic.plot._style import MUTED, matplotlib, shorten
from hitopic.tree import Topic, TopicTree

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The drawing is laid out in letters across and lines down, and then scaled to its axes.
_FONT_POINTS, _MAX_FONT_POINTS = 8.5, 12
_LETTER, _LINE = 0.56, 1.3  # in font sizes
_PARENT_WIDTH, _LEAF_WIDTH, _EDGE_WIDTH = 30, 58, 5
_PARENT_LINES = 3
_BASELINE = 0.27  # below the middle of a line
_PADDING, _GAP, _ROOT_GAP = 0.3, 0.2, 0.6
# At 100 dots an inch, a taller picture would pass the 32,767 pixels that many viewers can open.
_MAX_INCHES = 320
_MARGIN_INCHES = 0.1


def topic_tree(tree: TopicTree, *, n_words: int = 6, ax: Axes | None = None) -> Axes:
    """Draw the tree from left to right, each topic as a box with its id, share and keywords.

    This is Figure 4 of the AP-HTM paper. A new figure grows by one line per leaf, so the text keeps its size.
    In axes that you pass, the text shrinks to fit: draw a `subtree` or a `cut` there.

    Parameters
    ----------
    tree : TopicTree
        The topics.
    n_words : int, default=6
        The largest number of keywords in a box.
    ax : matplotlib Axes, optional
        Where to draw. By default, a new figure. The axes are returned.

    Examples
    --------
    >>> import hitopic
    >>> X = [[3, 2, 1, 0, 0, 0]] * 12 + [[0, 0, 0, 3, 2, 1]] * 8  # The word counts of 20 documents.
    >>> model = hitopic.APHTM(2, random_state=0).fit(X)
    >>> ax = hitopic.plot.topic_tree(hitopic.get_topic_tree(model))
    """
    style.check_tree(tree)
    n_words = check_integer("n_words", n_words)
    lines = {topic.id: _lines(topic, n_words) for topic in tree}
    spans = _spans(tree, lines)
    top = tree.levels[0][0].level
    step = _PARENT_WIDTH + _EDGE_WIDTH
    indent = _heading_width(tree)
    width = step * (len(tree.levels) - 1) + indent + _LEAF_WIDTH + 2
    height = max(end for _, end in spans.values())
    inches_a_point = np.array([width * _LETTER, height * _LINE]) / 72
    if ax is None:
        points = min(_FONT_POINTS, _MAX_INCHES / inches_a_point[1])
        ax = style.axes_or_new(None, *(points * inches_a_point + _MARGIN_INCHES))
    else:
        room = np.array(style.check_axes(ax).bbox.size) / ax.figure.dpi
        # matplotlib draws no text under one point.
        points = max(1, min(_MAX_FONT_POINTS, *(room / inches_a_point)))
    ax.set(xlim=(-0.5, width + 0.5), ylim=(height, 0))
    ax.set_axis_off()

    for topic in tree:
        x, y, color = step * (topic.level - top), sum(spans[topic.id]) / 2, style.root_color(topic.id)
        half = (len(lines[topic.id]) + _PADDING) / 2
        box = matplotlib("patches").Rectangle(
            (x, y - half),
            _PARENT_WIDTH if topic.children else indent + _LEAF_WIDTH + 2,
            2 * half,
            facecolor=(color, 0.28 if topic.level == top and topic.children else 0.13),
            edgecolor=color if topic.children else "none",
            linewidth=0.7,
        )
        ax.add_artist(box)
        first = y - (len(lines[topic.id]) - 1) / 2 + _BASELINE
        left = x + 1 + (0 if topic.children else indent)
        for i, line in enumerate(lines[topic.id]):
            if line:
                text = ax.text(left, first + i, line, fontsize=points, clip_on=True, in_layout=False)
                text.set_clip_path(box)
                style.literal([text])
        end = x + (_PARENT_WIDTH if topic.children else indent) - 1
        ax.text(x + 1, first, topic.id, fontsize=points, fontweight="bold", in_layout=False)
        style.literal([ax.text(end, first, f"{topic.size:.1%}", fontsize=points, color=MUTED, ha="right")])
        if topic.parent:
            _edge(ax, (x - _EDGE_WIDTH, sum(spans[topic.parent.id]) / 2), (x, y), color)
    return ax


def _heading_width(tree: TopicTree) -> int:
    """Return the room for a leaf's id and share, which stand before its words."""
    return max(len(f"{topic.id}{topic.size:.1%}") for topic in tree.levels[-1]) + 6


def _lines(topic: Topic, n_words: int) -> list[str]:
    """Return a box's text. A parent's first line is left to its id and share."""
    words = list(topic.words[:n_words])
    name = [] if topic.name is None else [f"{topic.label}:"]
    if topic.children:
        width = _PARENT_WIDTH - 2
        return ["", *(shorten(line, width) for line in name), *style.wrap_words(words, width, _PARENT_LINES)]
    return style.wrap_words([" ".join(name + words[:1]), *words[1:]], _LEAF_WIDTH, 1)


def _spans(tree: TopicTree, lines: dict[str, list[str]]) -> dict[str, tuple[float, float]]:
    """Return the lines from which and to which each topic's branch reaches."""
    needed: dict[str, float] = {}
    for topic in reversed(list(tree)):
        own = len(lines[topic.id]) + _PADDING + _GAP
        below = sum(needed[child.id] for child in topic.children)
        needed[topic.id] = max(own, below) + (_GAP if topic.children else 0)
    spans: dict[str, tuple[float, float]] = {}

    def place(topic: Topic, start: float) -> float:
        spans[topic.id] = (start, start + needed[topic.id])
        at = start + (needed[topic.id] - sum(needed[child.id] for child in topic.children)) / 2
        for child in topic.children:
            at = place(child, at)
        return spans[topic.id][1]

    start = 0.0
    for root in tree.levels[0]:
        start = place(root, start) + (_ROOT_GAP if root.children else 0)
    return spans


def _edge(ax: Axes, start: tuple[float, float], end: tuple[float, float], color: str) -> None:
    middle = (start[0] + end[0]) / 2
    ax.plot([start[0], middle, middle, end[0]], [start[1], start[1], end[1], end[1]], color=color, lw=0.8)
