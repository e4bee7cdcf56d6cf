"""Pictures of a fit: how its levels specialize, and how its loss fell."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from hitopic import metrics
from hitopic._model.unwrap import unwrap
from hitopic.plot._style import PALETTE, axes_or_new, matplotlib, open_frame, root_color

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def specialization(estimator: Any, *, ax: Axes | None = None) -> Axes:
    """Draw how far each topic is from the corpus as a whole, and the mean of each level.

    This is Figure 6 of the AP-HTM paper. In a good tree the line rises from the roots to the
    leaves. The values are those of `hitopic.metrics.topic_specialization`; a dot has the color of
    its root, and the least specialized topic of each level shows its id.

    Parameters
    ----------
    estimator : fitted estimator, pipeline or search
        The topic model.
    ax : matplotlib Axes, optional
        Where to draw. By default, a new figure. The axes are returned.

    Examples
    --------
    >>> import hitopic
    >>> X = [[3, 2, 1, 0, 0, 0]] * 12 + [[0, 0, 0, 3, 2, 1]] * 8  # The word counts of 20 documents.
    >>> model = hitopic.APHTM(2, random_state=0).fit(X)
    >>> ax = hitopic.plot.specialization(model)
    """
    ids = unwrap(estimator).topics.hierarchy.ids
    levels = metrics.topic_specialization(estimator)
    ax = axes_or_new(ax, 6, 4)
    for level, values in enumerate(levels):
        x = level + 0.5 * ((np.argsort(np.argsort(ids[level])) + 0.5) / len(values) - 0.5)
        ax.scatter(x, values, s=16, c=[root_color(id) for id in ids[level]], alpha=0.75, linewidths=0)
        least = int(np.argmin(values))
        place: dict[str, Any] = {"textcoords": "offset points", "ha": "center", "va": "top", "fontsize": 8}
        ax.annotate(ids[level][least], (x[least], values[least]), (0, -4), **place)
    ink = ax.xaxis.label.get_color()
    ax.plot([np.mean(values) for values in levels], color=ink, marker="D", markersize=5, label="Mean")
    ax.set_xticks(range(len(levels)), [f"Level {i}\n{len(values)} topics" for i, values in enumerate(levels)])
    ax.set(xlim=(-0.5, len(levels) - 0.5), ylim=(-0.06, 1.02), ylabel="Specialization")
    ax.legend(frameon=False, loc="upper left")
    open_frame(ax, "y")
    return ax


def loss_curve(estimator: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the training loss, `loss_curve_`. The arguments and the result are those of `specialization`.

    Examples
    --------
    >>> import hitopic
    >>> X = [[3, 2, 1, 0, 0, 0]] * 12 + [[0, 0, 0, 3, 2, 1]] * 8  # The word counts of 20 documents.
    >>> model = hitopic.APHTM(2, random_state=0).fit(X)
    >>> ax = hitopic.plot.loss_curve(model)
    """
    losses = np.asarray(unwrap(estimator).model.loss_curve_)
    if not len(losses):
        raise ValueError("This model took no training step (see its max_iter), so it has no loss curve.")
    ax = axes_or_new(ax, 6, 3.6)
    color = PALETTE[len(ax.lines) % len(PALETTE)]
    ax.plot(np.arange(1, len(losses) + 1), losses, color=color, marker="o", markersize=2.5)
    ax.set(xlabel="Step", ylabel="Training loss")
    ticks = matplotlib("ticker").MaxNLocator(integer=True, steps=[1, 2, 5, 10], min_n_ticks=1)
    ax.xaxis.set_major_locator(ticks)
    open_frame(ax, "y")
    return ax
