"""The topics that go with low and high values of an outcome."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from hitopic.plot import _style as style
from hitopic.plot._effects import DEFAULT_ROWS, FALSE_DISCOVERY_RATE, draw_intervals
from hitopic.plot._share_table import check_table
from hitopic.plot._style import MUTED, NAME_LETTERS, shorten

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


def topic_outcomes(table: pd.DataFrame, *, topics: Any = None, ax: Axes | None = None) -> Axes:
    """Draw each topic's difference with its interval, count and impact. A dot is filled if q < 0.05.

    Parameters
    ----------
    table : pandas.DataFrame
        From `hitopic.topic_outcomes`.
    topics : sequence of str or Topic, optional
        The topics to draw. By default, the 32 with the largest `impact` in either direction. The topic that
        lowers the overall mean the most comes first.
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
    >>> ax = topic_outcomes(hitopic.topic_outcomes(pipe, texts, [4, 5] * 6 + [1, 2] * 4))
    """
    columns = ["label", "n_documents", "difference", "low", "high", "q_value", "impact"]
    check_table(table, "topic_outcomes", ["topic"], columns)
    table = table.set_index("topic")
    if topics is None:
        largest = table["impact"].abs().fillna(0).nlargest(DEFAULT_ROWS).index
        topics = table.loc[largest, "impact"].sort_values(ascending=False, kind="stable").index.tolist()
    rows = table.loc[style.check_ids(topics, list(table.index))]
    ax = style.axes_or_new(ax, 10, 0.28 * len(rows) + 1.3)
    draw_intervals(ax, rows, "difference", np.arange(len(rows)), 0)
    ax.axvline(0, color=MUTED, linewidth=0.8)
    names = zip(rows.index, rows["label"], rows["n_documents"], strict=True)
    style.stripe_rows(ax, [f"{shorten(f'{id} {label}', NAME_LETTERS)} (n = {n:,})" for id, label, n in names])
    impacts = [f"{impact:+.2g}" if np.isfinite(impact) else "" for impact in rows["impact"]]
    side = ax.secondary_yaxis("right")
    side.set_yticks(range(len(rows)), impacts)
    side.set_ylabel("Impact")
    side.tick_params(length=0, labelsize=8)
    side.spines["right"].set_visible(False)
    style.note_selection(ax, rows, table)
    ax.set_xlabel(f"Difference from all the rest (filled: q < {FALSE_DISCOVERY_RATE})")
    style.open_frame(ax, "x")
    return ax
