"""The checks of a tensor's ranks."""

from __future__ import annotations

from typing import TYPE_CHECKING

from hitopic.plot import _style as style
from hitopic.plot._share_table import check_table
from hitopic.plot._style import MARKERS, MUTED, PALETTE

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

# A held-out error is close to the lowest if it is above that by at most this share of the errors' range.
_CLOSE = 0.02
_ERRORS = {"held_out_error": "Held-out error", "error": "Error of the fit"}
# Each measure's name, and its value for a perfect model.
_MEASURES = {
    "start_match": ("Match between starts", 1),
    "half_match": ("Match between halves", 1),
    "core_consistency": ("Core consistency", 100),
}


def compare_ranks(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw the errors of each rank, and below them the matches and the core consistency.

    A dotted line marks the smallest rank whose held-out error is close to the lowest. A core consistency
    below 0 is drawn at 0.

    Parameters
    ----------
    table : pandas.DataFrame
        From `hitopic.metrics.compare_ranks`.
    ax : matplotlib Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib Axes
        Its `child_axes` are the two panels.

    Examples
    --------
    >>> import hitopic, numpy as np
    >>> X = np.random.default_rng(0).random((8, 6, 10))
    >>> ax = compare_ranks(hitopic.metrics.compare_ranks(X, [1, 2], n_init=1, random_state=0))
    """
    check_table(table, "metrics.compare_ranks", ["rank"], [*_ERRORS, *_MEASURES])
    table = table.set_index("rank").sort_index()
    ax = style.axes_or_new(ax, 8, 5.5)
    ax.set_axis_off()
    upper = ax.inset_axes((0, 0.54, 1, 0.46))
    lower = ax.inset_axes((0, 0, 1, 0.46), sharex=upper)
    for column, color, marker in zip(_ERRORS, (PALETTE[0], MUTED), MARKERS, strict=False):
        upper.plot(table[column], color=color, marker=marker, markersize=4, label=_ERRORS[column])
    for (column, (name, best)), color, marker in zip(_MEASURES.items(), PALETTE[1:], MARKERS, strict=False):
        lower.plot(table[column].clip(lower=0) / best, color=color, marker=marker, markersize=4, label=name)
    errors = table["held_out_error"].dropna()
    close = errors.index[errors <= errors.min() + _CLOSE * (errors.max() - errors.min())]
    for rank in close[:1]:
        upper.axvline(rank, color=MUTED, linestyle=":", linewidth=1, label="First rank near the lowest")
    for panel in (upper, lower):
        lines = list(panel.get_lines())
        style.side_legend(panel, lines, [str(line.get_label()) for line in lines])
        style.open_frame(panel, "y")
    upper.set_ylabel("Lower is better")
    upper.tick_params(labelbottom=False)
    lower.set(xlabel="Rank (number of leaves)", ylabel="Higher is better", ylim=(-0.05, 1.05))
    lower.xaxis.set_major_locator(style.matplotlib("ticker").MaxNLocator(integer=True, min_n_ticks=1))
    style.as_percent(lower.yaxis)
    return ax
