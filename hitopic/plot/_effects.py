"""The effects of a regression on the topics' shares."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from hitopic._hierarchy import id_numbers
from hitopic.plot import _style as style
from hitopic.plot._share_table import check_table
from hitopic.plot._style import MARKERS, MUTED, NAME_LETTERS, PALETTE, matplotlib, shorten

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

DEFAULT_ROWS = 32
# A dot is filled if its q-value is below this.
FALSE_DISCOVERY_RATE = 0.05


def topic_effects(
    table: pd.DataFrame, *, terms: Any = None, topics: Any = None, ax: Axes | None = None
) -> Axes:
    """Draw effects with their intervals, one row per topic. A dot is filled if `q_value` is below 0.05.

    Parameters
    ----------
    table : pandas.DataFrame
        From `hitopic.topic_effects`.
    terms : str or sequence of str, optional
        Up to 12 terms, or a column such as "party" for all its terms. By default, those of the first
        column: terms of different columns have different units.
    topics : sequence of str or Topic, optional
        The topics to draw. By default, the 32 with the largest effects.
    ax : matplotlib Axes, optional
        Where to draw. By default, a new figure. The axes are returned.

    Examples
    --------
    >>> import hitopic
    >>> X = [[3, 2, 1, 0, 0, 0]] * 12 + [[0, 0, 0, 3, 2, 1]] * 8  # The word counts of 20 documents.
    >>> model = hitopic.APHTM(2, random_state=0).fit(X)
    >>> table = hitopic.topic_effects(model, X, "job", {"job": ["vet", "clerk"] * 10})
    >>> ax = hitopic.plot.topic_effects(table)
    """
    check_table(table, "topic_effects", ["term", "topic"], ["label", "effect", "low", "high", "q_value"])
    terms = _pick_terms(list(table["term"].unique()), terms)
    table = table[table["term"].isin(terms)]
    labels = dict(zip(table["topic"], table["label"], strict=True))
    if topics is None:
        largest = table["effect"].abs().groupby(table["topic"]).max().nlargest(DEFAULT_ROWS)
        topics = sorted(largest.index, key=id_numbers)
    ids = style.check_ids(topics, list(labels))
    ax = style.axes_or_new(ax, 10, len(ids) * (0.2 + 0.08 * len(terms)) + 1.3)
    dots = []
    for i, term in enumerate(terms):
        rows = table[table["term"] == term].set_index("topic").reindex(ids)
        y = np.arange(len(ids)) + 0.8 * ((i + 0.5) / len(terms) - 0.5)
        dots += draw_intervals(ax, rows, "effect", y, i)
    ax.axvline(0, color=MUTED, linewidth=0.8)
    style.stripe_rows(ax, [shorten(f"{id} {labels[id]}", NAME_LETTERS) for id in ids])
    ax.set_xlabel(f"Effect on the share, in percentage points (filled: q < {FALSE_DISCOVERY_RATE})")
    ax.xaxis.set_major_formatter(matplotlib("ticker").FuncFormatter(lambda x, _: f"{round(100 * x, 9):.4g}"))
    style.open_frame(ax, "x")
    style.side_legend(ax, dots, [shorten(term, 2 * NAME_LETTERS) for term in terms])
    style.note_selection(ax, ids, labels)
    return ax


def draw_intervals(ax: Axes, rows: pd.DataFrame, column: str, y: np.ndarray, series: int) -> list[Any]:
    """Draw a column as dots with intervals, in the style of a series. Return the dots for a legend."""
    color, marker = PALETTE[series], MARKERS[series % len(MARKERS)]
    dot: dict[str, Any] = {"color": color, "marker": marker, "markersize": 5, "linestyle": "none"}
    values, is_found = rows[column].to_numpy(), rows["q_value"].to_numpy() < FALSE_DISCOVERY_RATE
    ax.hlines(y, rows["low"], rows["high"], color=color, linewidth=1.4)
    dots = ax.plot(values[is_found], y[is_found], **dot)
    ax.plot(values[~is_found], y[~is_found], markerfacecolor="white", **dot)
    return dots


def _pick_terms(known: list[str], wanted: Any) -> list[str]:
    def column(term: str) -> str:
        """Return "party:year" for "party[T.Whig]:year"."""
        return ":".join(part.partition("[")[0] for part in term.split("]:"))

    names = [column(known[0])] if wanted is None else [wanted] if isinstance(wanted, str) else list(wanted)
    unknown = [name for name in names if name not in known and name not in map(column, known)]
    if unknown or not names:
        raise ValueError(f"terms must be among {known!r:.200}; got {unknown}.")
    terms = [term for term in known if term in names or column(term) in names]
    if len(terms) > len(PALETTE):
        raise ValueError(f"Only {len(PALETTE)} of these {len(terms)} terms can be told apart. Pass terms=.")
    return terms
