import io
import subprocess
import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib import font_manager
from matplotlib.text import Text
from numpy.testing import assert_allclose
from sample_models import ESTIMATORS, corpus, fitted
from sample_trees import MARKUP, SCRIPTS, even_tree, news_tree, tree_of

import hitopic
from hitopic import metrics, plot

TEXTS, THEME = corpus()

# A missing glyph and a collapsed layout are both warnings.
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture(autouse=True)
def _headless():
    plt.switch_backend("agg")
    yield
    plt.close("all")


@pytest.fixture(params=ESTIMATORS)
def pipe(request):
    return fitted(request.param)


def drawn(ax):
    """Render the figure, and return its texts."""
    figure = np.ravel(ax)[0].figure
    figure.savefig(io.BytesIO(), format="raw")
    return [text for text in figure.findobj(Text) if text.get_visible() and text.get_text()]


def strings(texts):
    return [text.get_text() for text in texts]


def overlapping(texts):
    # Text's own extent leaves out the leader line of an annotation.
    boxes = np.array([Text.get_window_extent(text).padded(-1.5).get_points() for text in texts])
    starts_before_end = (boxes[:, None, 0] < boxes[None, :, 1]).all(axis=2)
    pairs = np.argwhere(np.triu(starts_before_end & starts_before_end.T, 1))
    return [(texts[i].get_text(), texts[j].get_text()) for i, j in pairs]


def shares(groups, labels=("first", "second")):
    rows = [
        (group, str(i), label, share, share - 0.05, share + 0.05)
        for step, group in enumerate(groups)
        for i, (label, share) in enumerate(zip(labels, [0.2 + 0.1 * step, 0.8 - 0.1 * step], strict=True))
    ]
    return pd.DataFrame(rows, columns=["group", "topic", "label", "share", "low", "high"])


def test_the_default_tree_size_is_readable():
    tree = even_tree(8, 4, 4)
    ax = plot.topic_tree(tree)
    texts = drawn(ax)
    assert {topic.id for topic in tree} <= set(strings(ax.texts))
    assert {topic.words[0] for topic in tree} <= {text.split(",")[0] for text in strings(texts)}
    assert min(text.get_fontsize() for text in ax.texts) >= 8
    assert overlapping(ax.texts) == []


def test_the_tree_fits_into_the_axes_given():
    _, (ax, other) = plt.subplots(1, 2, figsize=(9, 3))
    assert plot.topic_tree(news_tree().relabel({"0": "Sport"}), n_words=2, ax=ax) is ax
    drawn(ax)
    assert {"Sport:", "game, team", "pitch, bat"} <= set(strings(ax.texts))
    assert all(ax.bbox.padded(2).contains(*text.get_window_extent().max) for text in ax.texts)
    assert overlapping(ax.texts) == []
    assert not other.texts
    assert len(plt.get_fignums()) == 1


def test_a_subtree_keeps_its_ids():
    ax = plot.topic_tree(even_tree(2, 2, 2).subtree("1.1"))
    assert {"1.1", "1.1.0", "1.1.1"} <= set(strings(ax.texts))


def test_bars_are_the_weights_of_the_words():
    topic = news_tree()["0.1"]
    ax = plot.topic_words(topic)
    assert [bar.get_width() for bar in ax.patches] == list(topic.weights)
    assert strings(ax.get_yticklabels()) == list(topic.words)
    assert ax.yaxis_inverted()
    assert ax.get_title() == "0.1 pitch, bat, inning"


def test_each_topic_lies_nearest_to_one_of_its_words(pipe):
    ax = plot.vector_map(pipe, n_words=3)
    drawn(ax)
    where = {text.get_text(): np.array(text.xy) for text in ax.texts}
    tree = hitopic.get_topic_tree(pipe, n_words=3)
    words = [name for name in where if name not in tree]
    for topic in tree.levels[-1]:
        assert min(words, key=lambda word: np.linalg.norm(where[word] - where[topic.id])) in topic.words
    assert overlapping(ax.texts) == []


def test_the_map_takes_topics_of_any_level_and_is_seeded(pipe):
    first = plot.vector_map(pipe, topics=["0", "1.0"], n_words=1)
    again = plot.vector_map(pipe[-1], topics=["0", "1.0"], n_words=1, feature_names=pipe[0])
    assert strings(first.texts)[:2] == ["0", "1.0"]
    assert [(t.get_text(), t.xy) for t in first.texts] == [(t.get_text(), t.xy) for t in again.texts]
    assert len(plot.vector_map(pipe, topics="0", n_words=1).texts) == 2


def test_specialization_shows_every_topic_and_the_means(pipe):
    ax, levels = plot.specialization(pipe), metrics.topic_specialization(pipe)
    assert_allclose(ax.lines[0].get_ydata(), [values.mean() for values in levels])
    for dots, values in zip(ax.collections, levels, strict=True):
        assert_allclose(dots.get_offsets()[:, 1], values)
    assert hitopic.get_topic_tree(pipe).levels[1][levels[1].argmin()].id in strings(drawn(ax))


def test_the_loss_curve_is_the_models(pipe):
    assert_allclose(plot.loss_curve(pipe).lines[0].get_ydata(), pipe[-1].loss_curve_)


def test_heatmaps_keep_siblings_together_and_scale_rows_to_their_peak():
    authors, years = plot.profile_heatmaps(news_tree(), n_words=2)
    assert (authors.get_title(), years.get_title()) == ("author", "year")
    assert strings(authors.get_yticklabels())[::3] == ["goal, puck  0.0", "tax, stock  1.1"]
    assert strings(years.get_xticklabels()) == ["2001", "2002", "2003", "2004"]
    assert_allclose(authors.images[0].get_array(), [[9 / 14, 1], [0, 1], [1, 0], [1, 0]])


def test_heatmaps_fill_the_axes_given_and_say_what_they_leave_out():
    _, grid = plt.subplots(2, 2)
    assert list(plot.profile_heatmaps(news_tree(), level=0, axes=grid[1])) == list(grid[1])
    assert grid[1, 1].images[0].get_array().shape == (2, 4)
    (ax,) = plot.profile_heatmaps(tree_of(tuple(f"name{i}" for i in range(100))))
    assert "60 more not shown" in ax.get_title()
    drawn(ax)
    assert overlapping(ax.get_xticklabels()) == []


def test_a_tensors_time_mode_gives_shares_of_each_period():
    ax = plot.topics_over_time(news_tree())
    assert list(ax.lines[0].get_xdata()) == [2001, 2002, 2003, 2004]
    assert_allclose([line.get_ydata() for line in ax.lines], [[0.5, 1, np.nan, 0], [0.5, 0, np.nan, 1]])
    ax = plot.topics_over_time(news_tree(), level=1, mode="year", topics=news_tree().search("puck"))
    assert strings(ax.get_legend().texts) == ["0.0 goal, puck, ice"]
    assert "1 of 4 topics" in strings(drawn(ax))


def test_an_empty_month_is_a_labeled_gap(pipe):
    months = pd.PeriodIndex(["2016-01", "2016-02", "2016-04"] * 40, freq="M")
    table = hitopic.topic_shares(pipe, TEXTS, months)
    ax = plot.topics_over_time(table.sample(frac=1, random_state=0))
    assert strings(ax.get_xticklabels()) == ["2016-01", "2016-02", "2016-03", "2016-04"]
    rows = table.query("topic == '0'")
    assert_allclose(ax.lines[0].get_ydata(), rows["share"])
    band = np.vstack([path.vertices for path in ax.collections[0].get_paths()])
    assert set(band[:, 1]) == set(rows[["low", "high"]].dropna().to_numpy().ravel())
    (april,) = ax.collections[1].get_segments()
    assert_allclose(april[:, 1], rows[["low", "high"]].iloc[3])


def test_dates_and_numbers_are_spaced_by_their_values():
    for groups in ([1990, 1991, 2000], pd.to_datetime(["2016-01-01", "2016-01-02", "2016-01-11"])):
        ax = plot.topics_over_time(shares(groups))
        drawn(ax)
        steps = np.diff(ax.lines[0].get_xydata()[:, 0])
        assert steps[1] / steps[0] == pytest.approx(9)


def test_groups_are_dots_with_intervals_in_the_order_of_their_categories():
    table = shares(["low", "high"]).astype({"group": pd.CategoricalDtype(["low", "high"], ordered=True)})
    ax = plot.shares_by_group(table.sort_values("share"))
    assert strings(ax.get_legend().texts) == ["low", "high"]
    assert strings(ax.get_yticklabels()) == ["0 first", "1 second"]
    assert_allclose([line.get_xdata() for line in ax.lines], [[0.2, 0.8], [0.3, 0.7]])
    assert_allclose(np.array(ax.collections[0].get_segments())[:, :, 0], [[0.15, 0.25], [0.75, 0.85]])


def test_of_many_topics_the_largest_are_drawn():
    table = pd.DataFrame({"group": 1, "topic": map(str, range(128)), "label": "", "share": range(128)})
    ax = plot.topics_over_time(table.assign(low=np.nan, high=np.nan))
    assert strings(ax.get_legend().texts) == [f"{id} " for id in range(120, 128)]


WITH_TEXT = [
    lambda texts: plot.topic_tree(tree_of(texts)),
    lambda texts: plot.topic_words(tree_of(texts)["0"]),
    lambda texts: plot.profile_heatmaps(tree_of(texts)),
    lambda texts: plot.topics_over_time(shares(texts, texts)),
    lambda texts: plot.shares_by_group(shares(texts, texts)),
]


@pytest.mark.parametrize("draw", WITH_TEXT)
@pytest.mark.parametrize("pair", [MARKUP[2:4], ("_hidden", "</script>")])
def test_markup_is_drawn_as_text(draw, pair):
    texts = drawn(draw(pair))
    for written in pair:
        holders = [text for text in texts if written in text.get_text()]
        assert holders
        assert not any(text.get_parse_math() for text in holders)


def test_markup_in_the_map_is_drawn_as_text(pipe):
    holders = [text for text in drawn(plot.vector_map(pipe, n_words=8)) if "$" in text.get_text()]
    assert set(strings(holders)) == {"$x^2$", "$\\oops{$"}
    assert not any(text.get_parse_math() for text in holders)


@pytest.mark.parametrize("draw", WITH_TEXT)
def test_other_scripts_find_an_installed_font(draw):
    names = " ".join(font.name for font in font_manager.fontManager.ttflist)
    if "CJK" not in names or "Devanagari" not in names:
        pytest.skip("no fonts for Chinese and Hindi are installed")
    before = dict(plt.rcParams)
    pair = (f"{SCRIPTS[0]} {SCRIPTS[3]}", f"{SCRIPTS[1]} {SCRIPTS[2]}")
    shown = "".join(strings(drawn(draw(pair))))
    assert all(text in shown for text in pair)
    assert dict(plt.rcParams) == before


def test_long_and_broken_words_leave_room_for_the_plot():
    ax = plot.topic_words(tree_of(("w" * 5000, "two\nlines \ud83d"))["0"])
    drawn(ax)
    assert strings(ax.get_yticklabels()) == ["w" * 27 + "…", "two\\nlines \\ud83d"]


@pytest.mark.parametrize(
    ("draw", "error", "message"),
    [
        (lambda: plot.topic_tree(fitted("NeuralNCPD")), TypeError, "get_topic_tree"),
        (lambda: plot.topic_tree(news_tree(), n_words=0), ValueError, "n_words"),
        (lambda: plot.topic_tree(news_tree(), ax=plt.subplots(2)[1]), TypeError, "one matplotlib Axes"),
        (lambda: plot.topic_words("0.1"), TypeError, r"such as tree\["),
        (lambda: plot.vector_map(news_tree()), TypeError, "got a TopicTree"),
        (lambda: plot.vector_map(fitted("NeuralNCPD"), topics=[0]), ValueError, r"ids.*got \[0\]"),
        (lambda: plot.profile_heatmaps(even_tree(2)), ValueError, "no profiles"),
        (lambda: plot.profile_heatmaps(news_tree(), axes=[plt.gca()]), ValueError, "one Axes for each"),
        (lambda: plot.topics_over_time(tree_of(("a", "b"))), ValueError, "Pass mode"),
        (lambda: plot.topics_over_time(news_tree(), mode="day"), ValueError, "'author', 'year'"),
        (lambda: plot.topics_over_time(shares([1]), level=1), ValueError, "apply to a tree"),
        (lambda: plot.topics_over_time(shares([1, 1])), ValueError, "only one for each"),
        (lambda: plot.shares_by_group(news_tree().to_frame()), ValueError, "lacks the columns"),
        (lambda: plot.shares_by_group(shares([1]).astype({"topic": int})), ValueError, "must be strings"),
        (lambda: plot.shares_by_group(shares(range(61))), ValueError, "61 groups"),
    ],
)
def test_bad_arguments_name_the_cause(draw, error, message):
    with pytest.raises(error, match=message):
        draw()


def test_a_plot_says_how_to_get_matplotlib(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match="pip install matplotlib"):
        plot.topic_tree(news_tree())


def test_importing_needs_neither_matplotlib_nor_pandas():
    program = "import sys; sys.modules.update(matplotlib=None, pandas=None); import hitopic.plot"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr == ""
