"""Topics among their words, on a plane."""

from __future__ import annotations

from itertools import chain, zip_longest
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.manifold import TSNE
from sklearn.preprocessing import normalize

from hitopic._hierarchy import root_number
from hitopic._model.unwrap import Unwrapped, unwrap
from hitopic._validation import check_integer, check_level
from hitopic.plot._style import axes_or_new, check_ids, literal, series_colors, shorten, text_width
from hitopic.tree import Topic, TopicTree

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DEFAULT_TOPICS = 10
_FONT_POINTS = 9
_LABEL_LETTERS = 24
# Where a label may stand, in points from its dot; the nearest free place wins.
_RADII, _ANGLES = (5, 11, 19, 29, 41, 55), np.radians([0, 180, 90, 270, 35, 145, 325, 215])


def vector_map(
    estimator: Any,
    *,
    topics: Any = None,
    level: int = -1,
    n_words: int = 5,
    feature_names: Any = None,
    random_state: Any = 0,
    ax: Axes | None = None,
) -> Axes:
    """Map topics (stars) and their keywords (dots) by t-SNE of their vectors.

    This is Figure 3 of the AP-HTM paper. NeuralNCPD learns no vectors, so there a word or a topic
    stands for the way in which its mass divides among the leaves, compared by Hellinger distance.

    Parameters
    ----------
    estimator : fitted estimator, pipeline or search
        The topic model.
    topics : sequence of str or Topic, optional
        The topics to show, from any levels. By default, ten large ones of `level`, taken from
        each root in turn.
    level : int, default=-1
        The level of the default topics.
    n_words : int, default=5
        Number of keywords per topic.
    feature_names : sequence of str or fitted vectorizer, optional
        The vocabulary, if no pipeline supplies it.
    random_state : int, RandomState or None, default=0
        Seeds t-SNE.
    ax : matplotlib Axes, optional
        Where to draw. By default, a new figure. The axes are returned.

    Examples
    --------
    >>> import hitopic
    >>> X = [[3, 2, 1, 0, 0, 0]] * 12 + [[0, 0, 0, 3, 2, 1]] * 8  # The word counts of 20 documents.
    >>> model = hitopic.APHTM(2, random_state=0).fit(X)
    >>> ax = hitopic.plot.vector_map(model, n_words=3)
    """
    found = unwrap(estimator)
    vocabulary = found.vocabulary(feature_names)
    tree = found.model.get_topic_tree(vocabulary, n_words=check_integer("n_words", n_words))
    if topics is None:
        shown = _large_topics(tree, check_level(level, len(tree.levels)))
    else:
        shown = [tree[id] for id in check_ids(topics, [topic.id for topic in tree])]
    colors = series_colors([topic.id for topic in shown])
    # A keyword of several topics is drawn once, in the color of the first.
    owner: dict[str, int] = {}
    for position, topic in enumerate(shown):
        for word in topic.words:
            owner.setdefault(word, position)
    column = {word: i for i, word in enumerate(vocabulary)}
    points = _flatten(_vectors(found, shown, [column[word] for word in owner]), random_state)
    stars, dots = points[: len(shown)], points[len(shown) :]

    ax = axes_or_new(ax, 9, 7)
    for topic, star, color in zip(shown, stars, colors, strict=True):
        for dot in (dots[list(owner).index(word)] for word in topic.words):
            ax.plot(*np.transpose([star, dot]), color=color, alpha=0.25, linewidth=0.7, zorder=1)
    word_colors = [colors[position] for position in owner.values()]
    ax.scatter(stars[:, 0], stars[:, 1], s=170, c=colors, marker="*", zorder=3)
    ax.scatter(dots[:, 0], dots[:, 1], s=16, c=word_colors, zorder=2)
    ax.set(xticks=[], yticks=[], xlim=(-0.12, 1.12), ylim=(-0.07, 1.07))
    names = [*(topic.id for topic in shown), *(shorten(word, _LABEL_LETTERS) for word in owner)]
    _label(ax, points, names, [*colors, *word_colors], n_bold=len(shown))
    return ax


def _large_topics(tree: TopicTree, level: int) -> list[Topic]:
    by_root: dict[int, list[Topic]] = {}
    for topic in sorted(tree.levels[level], key=lambda topic: -topic.size):
        by_root.setdefault(root_number(topic.id), []).append(topic)
    return [topic for topic in chain(*zip_longest(*by_root.values())) if topic][:_DEFAULT_TOPICS]


def _vectors(found: Unwrapped, topics: list[Topic], columns: list[int]) -> np.ndarray:
    """Return unit vectors: the topics', then those of the words in `columns`."""
    model, hierarchy = found.model, found.topics.hierarchy
    if hasattr(model, "word_vectors_"):
        own = [model.topic_vectors_[topic.level][topic.index] for topic in topics]
        return normalize(np.vstack([*own, model.word_vectors_[columns]]))
    sizes = hierarchy.sizes[-1]
    ancestors = hierarchy.path_columns(np.arange(len(sizes)))
    below = [ancestors[topic.level] == topic.index for topic in topics]
    words = found.topics.components(hierarchy.n_levels - 1).T[columns]
    return normalize(np.sqrt(sizes * np.vstack([*below, words])))


def _flatten(vectors: np.ndarray, random_state: Any) -> np.ndarray:
    """Return points in the unit square."""
    # Fewer neighbours than this would squeeze each topic's words into one spot.
    perplexity = min(30, (len(vectors) - 1) / 3)
    tsne = TSNE(perplexity=max(perplexity, 1), init="random", method="exact", random_state=random_state)
    points = tsne.fit_transform(vectors.astype(np.float64))
    return (points - points.min(axis=0)) / np.maximum(np.ptp(points, axis=0), np.finfo(np.float32).tiny)


def _label(ax: Axes, points: np.ndarray, names: list[str], colors: list[str], n_bold: int) -> None:
    """Put each name near its point, where it covers the least of the other names and points."""
    spots = ax.transData.transform(points) * 72 / ax.figure.dpi
    frame = ax.bbox.get_points() * 72 / ax.figure.dpi
    # Boxes are centres and half sizes, in points.
    centres = spots.copy()
    halves = np.where(np.arange(len(spots))[:, None] < n_bold, 6.0, 2.5) * np.ones(2)
    directions = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
    for i, (name, color) in enumerate(zip(names, colors, strict=True)):
        half = np.array([0.3 * text_width(name) + 0.15, 0.58]) * _FONT_POINTS
        offsets = np.vstack([directions * radius + np.sign(directions.round(3)) * half for radius in _RADII])
        places = spots[i] + offsets
        covered = (half + halves - abs(places[:, None] - centres)).clip(min=0).prod(axis=2).sum(axis=1)
        outside = ((places - half < frame[0]) | (places + half > frame[1])).any(axis=1)
        best = int(np.lexsort((covered, outside))[0])
        centres, halves = np.vstack([centres, places[best]]), np.vstack([halves, half])
        leader = {"arrowstyle": "-", "color": color, "linewidth": 0.5, "linestyle": ":", "shrinkA": 0}
        text = ax.annotate(
            name,
            tuple(points[i]),
            tuple(offsets[best]),
            textcoords="offset points",
            ha="center",
            va="center",
            fontsize=_FONT_POINTS,
            fontweight="bold" if i < n_bold else "normal",
            color=color,
            arrowprops=leader if best >= 2 * len(_ANGLES) else None,
            in_layout=False,
        )
        literal([text])
