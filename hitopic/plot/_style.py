"""What all plots share: axes, colors, and text that shows as it was written."""

from __future__ import annotations

import math
import unicodedata
from collections.abc import Iterable, Sequence, Sized
from functools import cache
from types import ModuleType
from typing import TYPE_CHECKING, Any

from hitopic._hierarchy import root_number
from hitopic._validation import require
from hitopic.tree import TopicTree
from hitopic.tree._topic import one_line

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.text import Text

# In the order of the explorer's hues, so that a root has one color everywhere.
PALETTE = (
    *("#3f7fd0", "#d9772b", "#3c9a5b", "#d1504f", "#9567c9", "#1b9fab"),
    *("#a88d14", "#cc62a4", "#17705f", "#4a4aa8", "#76891f", "#8c4a32"),
)
MARKERS = "osD^v"
MUTED = "#6b7480"
# The longest name in a legend or a title, and at a tick.
NAME_LETTERS, TICK_LETTERS = 38, 24


def matplotlib(module: str) -> ModuleType:
    """Import a module of matplotlib when a plot first needs it."""
    return require(f"matplotlib.{module}", extra="plot")


def axes_or_new(ax: Axes | None, width: float, height: float) -> Axes:
    """Return `ax`, or else the axes of a new figure of that many inches."""
    if ax is None:
        return matplotlib("pyplot").subplots(figsize=(width, height), layout="constrained")[1]
    return check_axes(ax)


def check_axes(ax: Any) -> Axes:
    if not isinstance(ax, matplotlib("axes").Axes):
        raise TypeError(f"ax must be one matplotlib Axes; got a {type(ax).__name__}.")
    return ax


def check_tree(tree: Any) -> None:
    if not isinstance(tree, TopicTree):
        raise TypeError(
            f"tree must be a TopicTree; got a {type(tree).__name__}. Use hitopic.get_topic_tree(model)."
        )


def check_ids(topics: Any, known: Sequence[str]) -> list[str]:
    """Return the ids of one or more topics, each given as an id or a `Topic`."""
    given = topics if isinstance(topics, Iterable) and not isinstance(topics, str) else [topics]
    ids: list[Any] = list(dict.fromkeys(getattr(topic, "id", topic) for topic in given))
    unknown = [id for id in ids if id not in known]
    if unknown or not ids:
        raise ValueError(f"topics must be ids of these topics, such as {known[-1]!r}; got {unknown}.")
    return ids


def root_color(id: str) -> str:
    return PALETTE[root_number(id) % len(PALETTE)]


def series_colors(ids: Sequence[str]) -> list[str]:
    """Color topics by their roots if that tells them apart, or else in turn."""
    colors = [root_color(id) for id in ids]
    return colors if len(set(colors)) == len(ids) else [PALETTE[i % len(PALETTE)] for i in range(len(ids))]


def as_percent(axis: Any) -> None:
    axis.set_major_formatter(matplotlib("ticker").FuncFormatter(lambda share, _: f"{100 * share:.4g}%"))


def open_frame(ax: Axes, grid: Any) -> None:
    """Drop the top and right edges, and put a faint grid along "x" or "y" behind the data."""
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(axis=grid, color=MUTED, alpha=0.2, linewidth=0.6)
    ax.set_axisbelow(True)


def text_width(text: str) -> int:
    """Return the width in Latin letters: a Chinese character takes two, and a combining mark none."""
    return sum(
        0 if unicodedata.category(c) in ("Mn", "Cf") else 1 + (unicodedata.east_asian_width(c) in "WF")
        for c in text
    )


def shorten(text: Any, width: int) -> str:
    """Return one line of at most `width` letters, which ends in an ellipsis if it was cut."""
    line = one_line(str(text))
    if text_width(line) <= width:
        return line
    line = line[: 3 * width]
    while line and text_width(line) >= width:
        line = line[:-1]
    return f"{line.rstrip(', ')}…"


def wrap_words(words: Iterable[str], width: int, n_lines: int) -> list[str]:
    """Fill lines with whole keywords, and leave out those that find no room."""
    lines: list[str] = []
    for word in (shorten(word, width - 1) for word in words):
        if lines and text_width(f"{lines[-1]}, {word},") <= width:
            lines[-1] += f", {word}"
        elif len(lines) < n_lines:
            lines.append(word)
        else:
            break
    return [f"{line}," for line in lines[:-1]] + lines[-1:]


def literal(texts: Iterable[Text]) -> None:
    """Keep dollar signs from starting a formula, and add fonts for the characters that lack one."""
    for text in texts:
        text.set_parse_math(False)
        text.set_usetex(False)
        if text.get_text().isascii():
            continue
        in_main = _characters(str(matplotlib("font_manager").findfont(text.get_fontproperties())))
        lacking = [c for c in dict.fromkeys(text.get_text()) if c != "\n" and ord(c) not in in_main]
        fallbacks = dict.fromkeys(filter(None, map(_family_with, lacking)))
        text.set_fontfamily([*text.get_fontfamily(), *fallbacks])


@cache
def _characters(path: str) -> frozenset[int]:
    try:
        return frozenset(matplotlib("ft2font").FT2Font(path).get_charmap())
    except (OSError, RuntimeError):
        # matplotlib's list of fonts is a cache, and can name a file that has gone.
        return frozenset()


@cache
def _family_with(character: str) -> str | None:
    """Return an installed family that has the character, sans-serif if possible."""
    fonts = [
        font
        for font in matplotlib("font_manager").fontManager.ttflist
        # Last Resort claims every character, and draws a box for it.
        if font.style == "normal" and not font.name.lstrip(".").startswith(("Last Resort", "LastResort"))
    ]
    fonts.sort(
        key=lambda f: (f.weight not in (400, "normal"), "Sans" not in f.name, "Mono" in f.name, f.name)
    )
    return next((font.name for font in fonts if ord(character) in _characters(str(font.fname))), None)


def name_ticks(ax: Axes, labels: Sequence[Any], most: int, letters: int = TICK_LETTERS) -> list[str]:
    """Name at most `most` evenly spaced positions of the x axis, and return those names."""
    ticks = range(0, len(labels), math.ceil(len(labels) / most))
    names = [shorten(labels[tick], letters) for tick in ticks]
    ax.set_xticks(ticks, names)
    literal(ax.get_xticklabels())
    return names


def side_legend(ax: Axes, handles: list[Any], names: list[str]) -> None:
    # Older versions of matplotlib drop an entry whose name starts with an underscore.
    legend = ax.legend(
        handles, ["-"] * len(names), loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False, fontsize=9
    )
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(name)
    literal(legend.get_texts())


def note_selection(ax: Axes, shown: Sized, every: Sized) -> None:
    """Say how many of the topics are shown, if some are left out."""
    if len(shown) < len(every):
        ax.set_title(f"{len(shown)} of {len(every)} topics", loc="right", fontsize=9, color=MUTED)


def draw_heatmap(ax: Axes, values: Any, **colors: Any) -> Any:
    ax.tick_params(axis="x", labelrotation=90, labelsize=8)
    ax.tick_params(length=0)
    return ax.imshow(values, vmin=0, aspect="auto", interpolation="nearest", **colors)


def name_rows(ax: Axes, names: Sequence[str]) -> None:
    ax.set_yticks(range(len(names)), names, fontsize=9)
    literal(ax.get_yticklabels())


def stripe_rows(ax: Axes, names: Sequence[str]) -> None:
    """Name the rows 0, 1, ... from the top down, and shade every other one."""
    for row in range(0, len(names), 2):
        ax.axhspan(row - 0.5, row + 0.5, color=MUTED, alpha=0.07, linewidth=0)
    name_rows(ax, names)
    ax.set_ylim(len(names) - 0.5, -0.5)
