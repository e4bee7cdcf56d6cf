"""Heatmaps of a tensor model's topics over each mode."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from hitopic._compute.arrays import divide
from hitopic._inputs.order import is_series, label_order
from hitopic._validation import check_integer, check_level
from hitopic.plot import _style as style
from hitopic.plot._style import NAME_LETTERS, TICK_LETTERS, matplotlib, shorten
from hitopic.tree import Topic, TopicTree

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_KEYWORD_LETTERS = 52
# Up to this many columns are all named; a longer series gets evenly spaced ticks.
_HEATMAP_COLUMNS, _SERIES_TICKS = 40, 20


def profile_heatmaps(
    tree: TopicTree, *, level: int = -1, n_words: int = 5, axes: Sequence[Axes] | None = None
) -> np.ndarray:
    """Draw one heatmap for each mode of a tensor, with a row a topic beside its keywords.

    This is Figure 4 of the Neural NCPD poster, for one level. Each row is scaled to its own
    peak. Of more than 40 names in a mode, such as countries, the 40 that weigh most in some topic
    are shown; numbers and dates are all shown.

    Parameters
    ----------
    tree : TopicTree
        The tree of a NeuralNCPD that was fitted to a tensor.
    level : int, default=-1
        Which of `tree.levels` to draw.
    n_words : int, default=5
        Number of keywords per row, at most.
    axes : sequence of matplotlib Axes, optional
        One for each mode but the words. By default, a new figure. They are returned as an array.

    Examples
    --------
    >>> import hitopic, numpy as np
    >>> model = hitopic.NeuralNCPD(2, random_state=0).fit(np.random.default_rng(0).random((5, 4, 30)))
    >>> len(profile_heatmaps(model.get_topic_tree()))
    2
    """
    topics = profiled_topics(tree, level)
    n_words = check_integer("n_words", n_words)
    maps = {mode: _heatmap(topics, mode) for mode in topics[0].profiles}
    if axes is None:
        widths = [min(0.17 * len(labels) + 0.7, 6.5) for labels, _ in maps.values()]
        size = (sum(widths) + 4.6, 0.24 * len(topics) + 2.2)
        options = {"width_ratios": widths, "figsize": size, "layout": "constrained"}
        axes = matplotlib("pyplot").subplots(1, len(maps), **options)[1]
    panels = np.ravel(np.array(axes, dtype=object))
    if len(panels) != len(maps):
        raise ValueError(f"axes must hold one Axes for each of the modes {list(maps)}; got {len(panels)}.")
    for ax, (mode, (labels, weights)) in zip(panels, maps.items(), strict=True):
        image = style.draw_heatmap(style.check_axes(ax), weights, cmap="Blues", vmax=1)
        style.name_ticks(ax, labels, _HEATMAP_COLUMNS if len(labels) <= _HEATMAP_COLUMNS else _SERIES_TICKS)
        ax.set_yticks([])
        hidden = len(topics[0].profiles[mode]) - len(labels)
        title = shorten(mode, NAME_LETTERS) + (f" ({hidden} more not shown)" if hidden else "")
        style.literal([ax.set_title(title, fontsize=10)])
    style.name_rows(panels[0], [_keywords(topic, n_words) for topic in topics])
    scale = ax.figure.colorbar(image, cax=ax.inset_axes((1.03, 0, 0.03, 1)), ticks=[0, 1])
    scale.set_ticklabels(["0", "row's\npeak"], fontsize=8)
    return panels


def profiled_topics(tree: TopicTree, level: int) -> list[Topic]:
    """Return the topics of a level with siblings together."""
    style.check_tree(tree)
    wanted = tree.levels[check_level(level, len(tree.levels))][0].level
    topics = [topic for topic in tree if topic.level == wanted]
    if not topics[0].profiles:
        raise ValueError(
            "This tree has no profiles, which come from NeuralNCPD fitted to a tensor. For documents "
            "with authors or dates, plot the table from hitopic.topic_shares."
        )
    return topics


def _heatmap(topics: Sequence[Topic], mode: str) -> tuple[list[Any], np.ndarray]:
    labels = list(topics[0].profiles[mode])
    weights = np.array([list(topic.profiles[mode].values()) for topic in topics], dtype=float)
    order = label_order(repr(mode), labels)
    labels, weights = [labels[column] for column in order], weights[:, order]
    weights = divide(weights, weights.max(axis=1, keepdims=True))
    if is_series(topics[0].profiles[mode]):
        return labels, weights
    kept = np.sort(np.argsort(-weights.max(axis=0), kind="stable")[:_HEATMAP_COLUMNS])
    return [labels[column] for column in kept], weights[:, kept]


def _keywords(topic: Topic, n_words: int) -> str:
    name = "" if topic.name is None else f"{shorten(topic.label, TICK_LETTERS)}: "
    words = style.wrap_words(topic.words[:n_words], _KEYWORD_LETTERS - style.text_width(name), 1)
    return f"{name}{''.join(words)}  {topic.id}"
