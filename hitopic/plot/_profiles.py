"""Heatmaps of a tensor model's topics over each mode."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from hitopic._compute.arrays import divide
from hitopic._explorer.gaps import with_gaps
from hitopic._inputs.order import is_series
from hitopic._validation import check_integer, check_level, is_integer
from hitopic.plot import _style as style
from hitopic.plot._style import NAME_LETTERS, TICK_LETTERS, matplotlib, shorten
from hitopic.tree import Topic, TopicTree
from hitopic.tree._rates import Volumes, mode_table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_KEYWORD_LETTERS = 52
# Up to this many columns are all named; a longer series gets evenly spaced ticks.
_HEATMAP_COLUMNS, _SERIES_TICKS = 40, 20
# The height of the bars of volume, in rows of the heatmap.
_VOLUME_ROWS = 1.5
# More bars than this are too thin to tell apart and slow to draw, so they become one area.
_MOST_BARS = 200
_STRIPES: dict[str, Any] = {"facecolor": "none", "hatch": "////", "edgecolor": "#c9ccd1"}


def profile_heatmaps(
    tree: TopicTree, *, level: int = -1, n_words: int = 5, axes: Sequence[Axes] | None = None
) -> np.ndarray:
    """Draw one heatmap for each mode of a tensor, with a row per topic beside its keywords.

    The layout is that of Figure 4 of the Neural NCPD poster. The color is the topic's share of each author
    or period (`Topic.rates`), and bars above show their volumes. Each row is scaled to its own peak. A
    column with too little data, such as under 30 documents, is drawn faint and sets no peak. A column
    or row without data is striped. Of more than 40 names in a mode, such as countries, the 40 with the
    highest rates are shown. Numbers and dates are all shown.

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
    maps = {mode: _scaled(ModeRates.of(tree, topics, mode)) for mode in topics[0].profiles}
    if axes is None:
        widths = [min(max(0.17 * len(rates.labels) + 0.7, 2.4), 6.5) for rates in maps.values()]
        size = (sum(widths) + 4.6, 0.24 * len(topics) + 2.8)
        options = {"width_ratios": widths, "figsize": size, "layout": "constrained"}
        figure, axes = matplotlib("pyplot").subplots(1, len(maps), **options)
        # The layout allows too little for a title above an inset.
        figure.get_layout_engine().set(h_pad=0.12)
    panels = np.ravel(np.array(axes, dtype=object))
    if len(panels) != len(maps):
        raise ValueError(f"axes must hold one Axes for each of the modes {list(maps)}; got {len(panels)}.")
    for ax, (mode, rates) in zip(panels, maps.items(), strict=True):
        labels, x = rates.labels, np.arange(len(rates.labels))
        image = style.draw_heatmap(style.check_axes(ax), rates.values, cmap="Blues", vmax=1)
        _cover(ax, x[rates.is_few], facecolor="white", alpha=0.7)
        _cover(ax, x[np.isnan(rates.values).all(axis=0)], **_STRIPES)
        for at in np.flatnonzero(np.isnan(rates.values).all(axis=1)):
            ax.axhspan(at - 0.5, at + 0.5, linewidth=0, **_STRIPES)
        rates.draw_volumes(ax, x, min(0.3, _VOLUME_ROWS / len(topics)))
        ax.set(xlim=(-0.5, len(labels) - 0.5), ylim=(len(topics) - 0.5, -0.5))
        style.name_ticks(ax, labels, _HEATMAP_COLUMNS if len(labels) <= _HEATMAP_COLUMNS else _SERIES_TICKS)
        ax.set_yticks([])
        hidden = max(0, len(topics[0].profiles[mode]) - len(labels))
        title = shorten(mode, NAME_LETTERS) + (f" ({hidden} more not shown)" if hidden else "")
        style.literal([ax.set_title(title, fontsize=10)])
    style.name_rows(panels[0], [_keywords(topic, n_words) for topic in topics])
    scale = ax.figure.colorbar(image, cax=ax.inset_axes((1.03, 0, 0.03, 1)), ticks=[0, 1])
    scale.set_ticklabels(["0", "row's\npeak rate" if rates.volumes else "row's\nmost mass"], fontsize=8)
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


class ModeRates(NamedTuple):
    """One mode of a tree: `values` is topics x labels, with NaN for a gap. See `mode_table`."""

    labels: list[Any]
    values: np.ndarray
    amounts: np.ndarray
    volumes: Volumes | None

    @classmethod
    def of(cls, tree: TopicTree, topics: Sequence[Topic], mode: str) -> ModeRates:
        """Read a mode, and add the years, months or days that its labels skip."""
        volumes = tree._volumes().get(mode)
        labels, values, amounts = mode_table(topics, mode, volumes)
        given = {str(label): at for at, label in enumerate(labels)}
        # Labels that skip most periods are irregular times, which have no gaps.
        if not len(labels) < len(every := with_gaps(list(given))) <= 2 * len(labels):
            return cls(labels, values, amounts, volumes)
        places = [given.get(label, -1) for label in every]
        values = np.pad(values, ((0, 0), (0, 1)), constant_values=np.nan)[:, places]
        labels = [int(each) for each in every] if is_integer(labels[0]) else every
        return cls(labels, values, np.append(amounts, 0)[places], volumes)

    @property
    def is_few(self) -> np.ndarray:
        """Which labels have some data, but too little for a reliable rate."""
        return (self.amounts > 0) & (self.amounts < (self.volumes.least_reliable if self.volumes else 0))

    def draw_volumes(self, ax: Axes, x: np.ndarray, height: float) -> None:
        """Draw the volumes as bars above `ax`, whose height is 1, and say their scale below it."""
        if self.volumes is None:
            return
        strip, most = ax.inset_axes((0, 1.01, 1, height), sharex=ax), np.nanmax(self.amounts)
        heights = np.nan_to_num(self.amounts)
        if len(x) > _MOST_BARS:
            strip.fill_between(x, heights, step="mid", color=style.MUTED, alpha=0.5, linewidth=0)
        else:
            width = 0.8 * (np.diff(x).min() if len(x) > 1 else 1)
            strip.bar(x, heights, width, color=style.MUTED, alpha=0.5, linewidth=0)
        strip.set_axis_off()
        text = f"Bars: volume, up to {_amount(most, self.volumes.unit)}"
        if self.is_few.any():
            text += f"\nFaint: under {_amount(self.volumes.least_reliable, self.volumes.unit)}"
        style.literal([ax.set_xlabel(text, fontsize=8, color=style.MUTED)])


def _cover(ax: Axes, columns: np.ndarray, **look: Any) -> None:
    spans = [(column - 0.5, 1.0) for column in columns]
    ax.broken_barh(spans, (0, 1), transform=ax.get_xaxis_transform(), linewidth=0, **look)


def _amount(amount: float, unit: str | None) -> str:
    return f"{amount:,.0f} {unit}" if unit else f"{100 * amount:.2g}% of the data"


def _scaled(rates: ModeRates) -> ModeRates:
    """Scale each row to its highest reliable rate, and keep the names that have the highest."""
    known = np.nan_to_num(rates.values)
    peaks = (known * ~rates.is_few).max(axis=1, keepdims=True)
    values = divide(rates.values, np.where(peaks > 0, peaks, known.max(axis=1, keepdims=True))).clip(max=1)
    if is_series(rates.labels):
        return rates._replace(values=values)
    # Among labels with too little data, the highest rates are chance, so those with the most data are kept.
    merit = np.where(rates.is_few, rates.amounts, np.nan_to_num(values).max(axis=0))
    kept = np.sort(np.lexsort((-merit, rates.is_few, np.isnan(values).all(axis=0)))[:_HEATMAP_COLUMNS])
    return ModeRates([rates.labels[at] for at in kept], values[:, kept], rates.amounts[kept], rates.volumes)


def _keywords(topic: Topic, n_words: int) -> str:
    name = "" if topic.name is None else f"{shorten(topic.label, TICK_LETTERS)}: "
    words = style.wrap_words(topic.words[:n_words], _KEYWORD_LETTERS - style.text_width(name), 1)
    return f"{name}{''.join(words)}  {topic.id}"
