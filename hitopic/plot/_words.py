"""One topic's keywords as bars."""

from __future__ import annotations

from typing import TYPE_CHECKING

from hitopic.plot._style import as_percent, axes_or_new, literal, open_frame, root_color, shorten
from hitopic.tree import Topic

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_WORD_LETTERS, _TITLE_LETTERS = 28, 44


def topic_words(topic: Topic, *, ax: Axes | None = None) -> Axes:
    """Draw a topic's keywords as bars of their weights, best keyword on top.

    Parameters
    ----------
    topic : Topic
        Such as `tree["0.2"]`.
    ax : matplotlib Axes, optional
        Where to draw. By default, a new figure. The axes are returned.

    Examples
    --------
    >>> import hitopic
    >>> X = [[3, 2, 1, 0, 0, 0]] * 12 + [[0, 0, 0, 3, 2, 1]] * 8  # The word counts of 20 documents.
    >>> model = hitopic.APHTM(2, random_state=0).fit(X)
    >>> ax = hitopic.plot.topic_words(hitopic.get_topic_tree(model)["0"])
    """
    if not isinstance(topic, Topic):
        raise TypeError(f"topic must be a Topic, such as tree['0']; got a {type(topic).__name__}.")
    rows = range(len(topic.words))
    ax = axes_or_new(ax, 5.5, 0.26 * len(rows) + 1.1)
    ax.barh(rows, topic.weights, height=0.7, color=root_color(topic.id))
    ax.set_yticks(rows, [shorten(word, _WORD_LETTERS) for word in topic.words])
    ax.set(ylim=(len(rows) - 0.4, -0.6), xlabel="Weight in the topic")
    ax.tick_params(axis="y", length=0)
    title = ax.set_title(shorten(f"{topic.id} {topic.label}", _TITLE_LETTERS), fontsize=11)
    literal([title, *ax.get_yticklabels()])
    as_percent(ax.xaxis)
    ax.locator_params(axis="x", nbins=5)
    open_frame(ax, "x")
    return ax
