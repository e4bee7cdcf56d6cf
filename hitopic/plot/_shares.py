"""Topics' shares of groups and periods."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from hitopic._hierarchy import id_numbers
from hitopic._inputs.order import axis_order, is_series
from hitopic._validation import check_choice
from hitopic.plot._profiles import profiled_topics
from hitopic.plot._style import (
    MUTED,
    NAME_LETTERS,
    PALETTE,
    as_percent,
    axes_or_new,
    check_ids,
    literal,
    matplotlib,
    name_ticks,
    open_frame,
    series_colors,
    shorten,
    text_width,
)
from hitopic.tree import Topic, TopicTree

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

# More lines than this cannot be told apart.
_DEFAULT_LINES = 8
_DEFAULT_ROWS = 32
_TIME_TICKS = 10
# Tick names that are longer than this together would overlap, so they are slanted.
_AXIS_LETTERS = 70
_MARKERS = "osD^v"


class _Shares(NamedTuple):
    """Arrays of topics x groups, and the names along both sides."""

    groups: list[Any]
    labels: dict[str, str]
    share: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def pick(self, topics: Any, n_default: int) -> _Shares:
        """Keep `topics`, or else the largest ones in the order of the tree."""
        ids = list(self.labels)
        if topics is None:
            largest = np.argsort(-np.nansum(self.share, axis=1), kind="stable")[:n_default]
            topics = sorted((ids[row] for row in largest), key=id_numbers)
        rows = [ids.index(id) for id in check_ids(topics, ids)]
        labels = {ids[row]: self.labels[ids[row]] for row in rows}
        return _Shares(self.groups, labels, self.share[rows], self.low[rows], self.high[rows])

    def in_order(self, *, is_time: bool) -> _Shares:
        """Put groups that were sorted as text in the order of their dates or numbers."""
        order = axis_order("the groups", self.groups, is_time=is_time)
        arrays = (values[:, order] for values in (self.share, self.low, self.high))
        return _Shares([self.groups[column] for column in order], self.labels, *arrays)

    def names(self) -> list[str]:
        return [shorten(f"{id} {label}", NAME_LETTERS) for id, label in self.labels.items()]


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
        NeuralNCPD that was fitted to a tensor with a time mode.
    topics : sequence of str or Topic, optional
        The topics to draw. By default, the eight largest.
    mode : str, optional
        For a tree, the mode that holds time. By default, the only one labeled by numbers or dates.
    level : int, optional
        For a tree, which of `tree.levels` to draw; by default the coarsest. The shares of that
        level's topics sum to 1 in each period.
    ax : matplotlib Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> import hitopic
    >>> from sklearn.feature_extraction.text import CountVectorizer
    >>> from sklearn.pipeline import make_pipeline
    >>> texts = ["cat dog pet"] * 12 + ["tax debt bank"] * 8
    >>> pipe = make_pipeline(CountVectorizer(), hitopic.APHTM(2, random_state=0)).fit(texts)
    >>> ax = topics_over_time(hitopic.topic_shares(pipe, texts, [2020, 2021] * 10))
    """
    if isinstance(source, TopicTree):
        every = _from_profiles(profiled_topics(source, 0 if level is None else level), mode)
    elif mode is not None or level is not None:
        raise ValueError("mode and level apply to a tree. For a table, pass level to hitopic.topic_shares.")
    else:
        every = _from_table(source)
    shares = every.pick(topics, _DEFAULT_LINES).in_order(is_time=True)
    ax = axes_or_new(ax, 10, 4.4)
    if all(isinstance(group, Real) for group in shares.groups):
        x = np.array(shares.groups, dtype=float)
        ax.xaxis.set_major_locator(matplotlib("ticker").MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
        ax.ticklabel_format(axis="x", style="plain", useOffset=False)
    elif all(hasattr(group, "toordinal") for group in shares.groups):
        x = np.array(shares.groups)
    else:
        x = np.arange(len(shares.groups))
        names = name_ticks(ax, shares.groups, _TIME_TICKS)
        if len(names) * max(map(text_width, names)) > _AXIS_LETTERS:
            ax.set_xticks(ax.get_xticks(), names, rotation=35, ha="right", rotation_mode="anchor")
            literal(ax.get_xticklabels())
    lines = []
    for row, color in enumerate(series_colors(list(shares.labels))):
        ax.fill_between(x, shares.low[row], shares.high[row], color=color, alpha=0.16, linewidth=0)
        # A period between two empty ones has neither line nor band, so it needs a marker and a bar.
        empty = np.pad(np.isnan(shares.low[row]), 1, constant_values=True)
        alone = empty[:-2] & ~empty[1:-1] & empty[2:]
        if alone.any():
            ax.vlines(x[alone], shares.low[row, alone], shares.high[row, alone], color=color, alpha=0.4)
        lines += ax.plot(x, shares.share[row], color=color, marker="o", markersize=2.5, linewidth=1.6)
    ax.set_ylim(bottom=0)
    ax.set_ylabel("Share of the period")
    as_percent(ax.yaxis)
    open_frame(ax, "y")
    _legend(ax, lines, shares.names(), _selection(shares, every))
    return ax


def shares_by_group(table: pd.DataFrame, *, topics: Any = None, ax: Axes | None = None) -> Axes:
    """Compare a few groups: one row a topic, with a dot and an interval for each group.

    Parameters
    ----------
    table : pandas.DataFrame
        From `hitopic.topic_shares`. Filter its rows to leave groups out.
    topics : sequence of str or Topic, optional
        The topics to draw. By default, the 32 largest.
    ax : matplotlib Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> import hitopic
    >>> from sklearn.feature_extraction.text import CountVectorizer
    >>> from sklearn.pipeline import make_pipeline
    >>> texts = ["cat dog pet"] * 12 + ["tax debt bank"] * 8
    >>> pipe = make_pipeline(CountVectorizer(), hitopic.APHTM(2, random_state=0)).fit(texts)
    >>> ax = shares_by_group(hitopic.topic_shares(pipe, texts, ["left", "right"] * 10))
    """
    every = _from_table(table)
    n_groups = len(every.groups)
    if n_groups > len(PALETTE) * len(_MARKERS):
        raise ValueError(
            f"table has {n_groups} groups, but only {len(PALETTE) * len(_MARKERS)} can be told apart. "
            "Filter its rows, or use topics_over_time for periods."
        )
    shares = every.pick(topics, _DEFAULT_ROWS).in_order(is_time=False)
    rows = np.arange(len(shares.labels))
    ax = axes_or_new(ax, 9, max(len(rows) * (0.16 + 0.08 * n_groups), 0.22 * n_groups) + 1)
    dots = []
    for i in range(n_groups):
        y = rows + 0.8 * ((i + 0.5) / n_groups - 0.5)
        color, marker = PALETTE[i % len(PALETTE)], _MARKERS[i % len(_MARKERS)]
        ax.hlines(y, shares.low[:, i], shares.high[:, i], color=color, linewidth=1.4)
        dots += ax.plot(shares.share[:, i], y, color=color, marker=marker, markersize=4, linestyle="none")
    for row in rows[::2]:
        ax.axhspan(row - 0.5, row + 0.5, color=MUTED, alpha=0.07, linewidth=0)
    ax.set_yticks(rows, shares.names(), fontsize=9)
    literal(ax.get_yticklabels())
    ax.set(ylim=(len(rows) - 0.5, -0.5), xlabel="Share of the group")
    ax.set_xlim(left=0)
    as_percent(ax.xaxis)
    open_frame(ax, "x")
    _legend(ax, dots, [shorten(group, NAME_LETTERS) for group in shares.groups], _selection(shares, every))
    return ax


def _from_table(table: Any) -> _Shares:
    needed = ["group", "topic", "label", "share", "low", "high"]
    missing = [column for column in needed if column not in getattr(table, "columns", ())]
    if missing:
        raise ValueError(
            f"Expected a table from hitopic.topic_shares; this {type(table).__name__} lacks the "
            f"columns {missing}."
        )
    if table.empty or table.duplicated(["group", "topic"]).any():
        raise ValueError("The table must have at least one row, and only one for each group and topic.")
    if not all(isinstance(id, str) for id in table["topic"]):
        raise ValueError("Topic ids must be strings. Read a saved table with dtype={'topic': str}.")
    # Sorting undoes any shuffling of numbers, periods and categories; plain names keep the table's order.
    column, groups = table["group"].factorize(sort=not all(isinstance(g, str) for g in table["group"]))
    row, ids = table["topic"].factorize()
    values = np.full((3, len(ids), len(groups)), np.nan)
    values[:, row, column] = table[needed[3:]].to_numpy(dtype=float).T
    return _Shares(list(groups), dict(zip(table["topic"], table["label"], strict=True)), *values)


def _from_profiles(topics: Sequence[Topic], mode: str | None) -> _Shares:
    profiles = topics[0].profiles
    if mode is None:
        timed = [name for name, profile in profiles.items() if is_series(profile)]
        if len(timed) != 1:
            raise ValueError(f"Pass mode to say which of {list(profiles)} holds time.")
        mode = timed[0]
    check_choice("mode", mode, list(profiles))
    mass = np.array([[topic.size * weight for weight in topic.profiles[mode].values()] for topic in topics])
    unknown = np.full(mass.shape, np.nan)
    share = np.divide(mass, mass.sum(axis=0), out=unknown.copy(), where=mass.sum(axis=0) > 0)
    return _Shares(list(profiles[mode]), {topic.id: topic.label for topic in topics}, share, unknown, unknown)


def _selection(shown: _Shares, every: _Shares) -> str | None:
    n_shown, n_all = len(shown.labels), len(every.labels)
    return f"{n_shown} of {n_all} topics" if n_shown < n_all else None


def _legend(ax: Axes, handles: list[Any], names: list[str], title: str | None) -> None:
    # Older versions of matplotlib drop an entry whose name starts with an underscore.
    legend = ax.legend(
        handles, ["-"] * len(names), loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False, fontsize=9
    )
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(name)
    literal(legend.get_texts())
    if title:
        ax.set_title(title, loc="right", fontsize=9, color=MUTED)
