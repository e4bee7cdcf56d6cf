"""Topics' shares of groups and periods."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from hitopic._inputs.order import as_dates
from hitopic.plot import _style as style
from hitopic.plot._profiles import ModeRates
from hitopic.plot._share_table import Shares, from_table, from_tree, over_time
from hitopic.plot._style import MARKERS, NAME_LETTERS, PALETTE, TICK_LETTERS, matplotlib, shorten
from hitopic.tree import TopicTree

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

# More lines than this cannot be told apart.
_DEFAULT_LINES = 8
_DEFAULT_ROWS = 32
_TIME_TICKS = 10
# Tick names that are longer than this together would overlap, so they are slanted.
_AXIS_LETTERS = 70
# A heatmap names at most this many of its columns, and grows no wider than they need.
_NAMED_COLUMNS = 100


def topics_over_time(
    source: pd.DataFrame | TopicTree,
    *,
    topics: Any = None,
    mode: str | None = None,
    level: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each topic's share of each period as a line. An empty period leaves a gap.

    Dates and numbers that were written as text are put in order; if their order is not clear, it warns.

    Parameters
    ----------
    source : pandas.DataFrame or TopicTree
        A table from `hitopic.topic_shares`, whose intervals become bands; or the tree of a
        NeuralNCPD that was fitted to a tensor with a time mode. A table by party and year gets a line
        for each party. A tree gives its `Topic.rates`, under bars that show each period's volume. Its lines
        are faint at a period with too little data, such as under 30 documents.
    topics : sequence of str or Topic, optional
        The topics to draw. By default the largest, up to eight lines.
    mode : str, optional
        For a tree, the mode that holds time. By default, the only one labeled by numbers or dates.
    level : int, optional
        For a tree, which of `tree.levels` to draw; by default the coarsest.
    ax : matplotlib Axes, optional
        Where to draw. By default, a new figure. The axes are returned.

    Examples
    --------
    >>> import hitopic
    >>> X = [[3, 2, 1, 0, 0, 0]] * 12 + [[0, 0, 0, 3, 2, 1]] * 8  # The word counts of 20 documents.
    >>> model = hitopic.APHTM(2, random_state=0).fit(X)
    >>> ax = hitopic.plot.topics_over_time(hitopic.topic_shares(model, X, [2020, 2021] * 10))
    """
    tables: dict[str, Any] = {"": None}
    rates: ModeRates | None = None
    if isinstance(source, TopicTree):
        every, rates = from_tree(source, 0 if level is None else level, mode)
    elif mode is not None or level is not None:
        raise ValueError("mode and level apply to a tree. For a table, pass level to hitopic.topic_shares.")
    else:
        merged, tables = over_time(source)
        every = from_table(merged)
    shares = every.pick(topics, max(1, _DEFAULT_LINES // len(tables))).in_order(is_time=True)
    if len(tables) > 1 and len(tables) * len(shares.labels) > len(PALETTE):
        raise ValueError(
            f"{len(shares.labels)} topic(s) for {len(tables)} groups are more than the {len(PALETTE)} lines "
            "that can be told apart. Pass fewer topics, filter the table's rows, or use shares_heatmap."
        )
    ax = style.axes_or_new(ax, 10, 4.4)
    # As numbers, 202012 and 202101 would be 89 apart.
    times = as_dates(shares.groups) if isinstance(shares.groups[0], Real) else shares.groups
    if all(isinstance(time, Real) for time in times):
        x = np.array(times, dtype=float)
        ax.xaxis.set_major_locator(matplotlib("ticker").MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
        ax.ticklabel_format(axis="x", style="plain", useOffset=False)
    elif all(hasattr(time, "toordinal") for time in times):
        x = np.array(times)
    else:
        x = np.arange(len(shares.groups))
        names = style.name_ticks(ax, shares.groups, _TIME_TICKS)
        if len(names) * max(map(style.text_width, names)) >= _AXIS_LETTERS:
            ax.set_xticks(ax.get_xticks(), names, rotation=35, ha="right", rotation_mode="anchor")
            style.literal(ax.get_xticklabels())
    if len(tables) == 1:
        lines, names = _draw_lines(ax, x, shares, style.series_colors(list(shares.labels))), shares.names()
    else:
        lines, names = [], []
        for name, table in tables.items():
            lines += _draw_lines(ax, x, from_table(table).like(shares), PALETTE[len(lines) :])
            names += [f"{shorten(name, TICK_LETTERS)}: {topic}" for topic in shares.names()]
    ax.set_ylim(bottom=0)
    if rates is not None:
        amounts = dict(zip(every.groups, rates.amounts, strict=True))
        _show_volumes(ax, x, lines, rates._replace(amounts=np.array([amounts[at] for at in shares.groups])))
    ax.set_ylabel("Share of the period")
    style.as_percent(ax.yaxis)
    style.open_frame(ax, "y")
    style.side_legend(ax, lines, names)
    style.note_selection(ax, shares.labels, every.labels)
    return ax


def _draw_lines(ax: Axes, x: np.ndarray, shares: Shares, colors: Sequence[str]) -> list[Any]:
    lines = []
    for share, low, high, color in zip(shares.share, shares.low, shares.high, colors, strict=False):
        ax.fill_between(x, low, high, color=color, alpha=0.16, linewidth=0)
        # A period between two empty ones has neither line nor band, so it needs a marker and a bar.
        empty = np.pad(np.isnan(low), 1, constant_values=True)
        alone = empty[:-2] & ~empty[1:-1] & empty[2:]
        if alone.any():
            ax.vlines(x[alone], low[alone], high[alone], color=color, alpha=0.4)
        lines += ax.plot(x, share, color=color, marker="o", markersize=2.5, linewidth=1.6)
    return lines


def _show_volumes(ax: Axes, x: np.ndarray, lines: Sequence[Any], rates: ModeRates) -> None:
    """Draw the volumes, and keep the periods with too little data from ruling the lines and the scale."""
    rates.draw_volumes(ax, x, 0.14)
    if not rates.is_few.any():
        return
    for line in lines:
        share = line.get_ydata()
        ax.plot(x, share, color=line.get_color(), alpha=0.35, marker="o", markersize=2.5, linewidth=1)
        line.set_ydata(np.where(rates.is_few, np.nan, share))
    if top := np.nan_to_num([line.get_ydata() for line in lines]).max():
        ax.set_ylim(0, 1.1 * top)


def shares_by_group(table: pd.DataFrame, *, topics: Any = None, ax: Axes | None = None) -> Axes:
    """Compare a few groups: one row per topic, with a dot and an interval for each group.

    Parameters
    ----------
    table : pandas.DataFrame
        From `hitopic.topic_shares`. Filter its rows to leave groups out.
    topics : sequence of str or Topic, optional
        The topics to draw. By default, the 32 largest.
    ax : matplotlib Axes, optional
        Where to draw. By default, a new figure. The axes are returned.

    Examples
    --------
    >>> import hitopic
    >>> X = [[3, 2, 1, 0, 0, 0]] * 12 + [[0, 0, 0, 3, 2, 1]] * 8  # The word counts of 20 documents.
    >>> model = hitopic.APHTM(2, random_state=0).fit(X)
    >>> ax = hitopic.plot.shares_by_group(hitopic.topic_shares(model, X, ["left", "right"] * 10))
    """
    every = from_table(table)
    n_groups = len(every.groups)
    if n_groups > len(PALETTE) * len(MARKERS):
        raise ValueError(
            f"table has {n_groups} groups, but only {len(PALETTE) * len(MARKERS)} can be told apart. "
            "Filter its rows, or use shares_heatmap or topics_over_time."
        )
    shares = every.pick(topics, _DEFAULT_ROWS).in_order(is_time=False)
    rows = np.arange(len(shares.labels))
    ax = style.axes_or_new(ax, 9, max(len(rows) * (0.16 + 0.08 * n_groups), 0.22 * n_groups) + 1)
    dots = []
    for i in range(n_groups):
        y = rows + 0.8 * ((i + 0.5) / n_groups - 0.5)
        color, marker = PALETTE[i % len(PALETTE)], MARKERS[i % len(MARKERS)]
        ax.hlines(y, shares.low[:, i], shares.high[:, i], color=color, linewidth=1.4)
        dots += ax.plot(shares.share[:, i], y, color=color, marker=marker, markersize=4, linestyle="none")
    style.stripe_rows(ax, shares.names())
    ax.set_xlabel("Share of the group")
    ax.set_xlim(left=0)
    style.as_percent(ax.xaxis)
    style.open_frame(ax, "x")
    style.side_legend(ax, dots, [shorten(group, NAME_LETTERS) for group in shares.groups])
    style.note_selection(ax, shares.labels, every.labels)
    return ax


def shares_heatmap(table: pd.DataFrame, *, topics: Any = None, ax: Axes | None = None) -> Axes:
    """Compare many groups: a row per topic, a column per group, and a darker cell for a larger share.

    An empty group is grey. Of more than 100 groups, evenly spaced ones are named. It shows no intervals.
    The arguments and the result are those of `shares_by_group`.

    Examples
    --------
    >>> import hitopic
    >>> X = [[3, 2, 1, 0, 0, 0]] * 12 + [[0, 0, 0, 3, 2, 1]] * 8  # The word counts of 20 documents.
    >>> model = hitopic.APHTM(2, random_state=0).fit(X)
    >>> ax = hitopic.plot.shares_heatmap(hitopic.topic_shares(model, X, list("abcde") * 4))
    """
    every = from_table(table)
    shares = every.pick(topics, _DEFAULT_ROWS).in_order(is_time=False)
    n_topics, n_groups = shares.share.shape
    letters = min(max(style.text_width(str(group)) for group in shares.groups), 2 * TICK_LETTERS)
    width = 5.5 + 0.17 * min(n_groups, _NAMED_COLUMNS)
    ax = style.axes_or_new(ax, width, 0.24 * n_topics + 1.2 + 0.07 * letters)
    colors = matplotlib("pyplot").get_cmap("Blues").with_extremes(bad="#c9ccd1")
    image = style.draw_heatmap(ax, shares.share, cmap=colors)
    style.name_ticks(ax, shares.groups, _NAMED_COLUMNS, 2 * TICK_LETTERS)
    style.name_rows(ax, shares.names())
    style.note_selection(ax, shares.labels, every.labels)
    style.as_percent(ax.figure.colorbar(image, ax=ax, label="Share of the group", pad=0.02).ax.yaxis)
    return ax
