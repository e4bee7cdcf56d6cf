import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sample_models import corpus, fitted

import hitopic
from hitopic import plot

TEXTS, THEME = corpus()
DATA = pd.DataFrame({"side": np.where(THEME < 2, "$x^2$", "$\\oops{$"), "year": 2000 + np.arange(120) % 3})


@pytest.fixture(autouse=True)
def no_window():
    plt.switch_backend("Agg")
    yield
    plt.close("all")


def names(labels):
    return [label.get_text() for label in labels]


def test_a_heatmap_has_every_share_and_greys_an_empty_group():
    groups = pd.Categorical(np.arange(120) % 70, range(71), ordered=True)
    table = hitopic.topic_shares(fitted("APHTM"), TEXTS, groups, level=-1, n_resamples=2)
    ax = plot.shares_heatmap(table.sample(frac=1, random_state=0))
    ax.figure.canvas.draw()
    cells = ax.images[0].get_array()
    assert_allclose(cells.filled(np.nan), table.pivot(index="topic", columns="group", values="share"))
    assert cells.mask[:, -1].all()
    assert names(ax.get_xticklabels()) == list(map(str, range(71)))


def test_combinations_are_named_and_one_side_of_them_has_plain_years(tmp_path):
    table = hitopic.topic_shares(fitted("APHTM"), TEXTS, DATA)
    ax = plot.shares_heatmap(table)
    ax.figure.canvas.draw()
    assert "$x^2$ / 2001" in names(ax.get_xticklabels())
    one_side = table[table["side"] == "$x^2$"]
    assert list(plot.topics_over_time(one_side).lines[0].get_xdata()) == [2000, 2001, 2002]
    hitopic.get_topic_tree(fitted("APHTM")).to_html(tmp_path / "page.html", shares=table)
    assert " / 2001" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_effects_are_drawn_with_their_intervals_and_filled_if_found():
    table = hitopic.topic_effects(fitted("APHTM"), TEXTS, "side + C(year)", DATA, level=-1)
    ax = plot.topic_effects(table)
    ax.figure.canvas.draw()
    side = table[table["term"].str.startswith("side")]
    assert names(ax.get_legend().get_texts()) == ["side[T.$x^2$]"]
    assert_allclose([line[:, 0] for line in ax.collections[0].get_segments()], side[["low", "high"]])
    assert_allclose(ax.lines[0].get_xdata(), side["effect"])
    years = plot.topic_effects(table, terms="C(year)", topics=["1.0"])
    assert [len(line.get_xdata()) for line in years.lines[:4]] == [0, 1, 0, 1]
    with pytest.raises(ValueError, match="terms must be among"):
        plot.topic_effects(table, terms="party")
    with pytest.raises(ValueError, match=r"from hitopic\.topic_effects"):
        plot.topic_effects(DATA)


def test_a_table_by_side_and_year_has_a_line_for_each_side():
    rows = np.flatnonzero((THEME < 2) | (DATA["year"] != 2001))
    table = hitopic.topic_shares(fitted("APHTM"), [TEXTS[row] for row in rows], DATA.iloc[rows, ::-1])
    ax = plot.topics_over_time(table, topics="0")
    for line, name in zip(ax.lines, names(ax.get_legend().get_texts()), strict=True):
        own = table[table["side"].eq(name.partition(":")[0]) & table["topic"].eq("0")].set_index("year")
        assert_allclose(line.get_ydata(), own["share"].reindex(line.get_xdata()))
    assert [list(line.get_xdata()) for line in ax.lines] == [[2000, 2001, 2002]] * 2


def test_a_tensor_s_timestamps_keep_their_distances():
    days = pd.to_datetime(["2020-01-01", "2020-01-02", "2020-03-01"])
    counts = fitted("APHTM")[0].transform(TEXTS)
    tensor = hitopic.LabeledTensor.from_documents(counts, {"theme": THEME, "day": days.repeat(40)})
    tree = hitopic.NeuralNCPD(2, n_init=1, random_state=0).fit(tensor).get_topic_tree()
    assert list(plot.topics_over_time(tree, mode="day").lines[0].get_xdata()) == list(days)
