"""A tensor's plots, on a corpus whose busiest month and most prolific author must not win."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sample_trees import topic
from uneven import MONTHS, fitted, subject

from hitopic import TopicTree, plot


@pytest.fixture(autouse=True)
def _headless():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def ticks(ax):
    return [label.get_text() for label in ax.get_xticklabels()]


def volumes(ax):
    return [bar.get_height() for bar in ax.child_axes[0].patches]


def test_a_heatmap_is_scaled_to_the_highest_rate_that_has_enough_data():
    tree = fitted(learn_from="documents").get_topic_tree()
    storm = subject(tree, "storm")
    authors, months = plot.profile_heatmaps(tree.subtree(storm.id))
    rates = np.array([storm.rates["month"].get(month, np.nan) for month in MONTHS])
    assert_allclose(months.images[0].get_array().filled(np.nan)[0], (rates / rates[5]).clip(max=1))
    assert ticks(authors)[authors.images[0].get_array()[0].argmax()] == "Keen"
    assert volumes(months) == list(tree.volumes["month"].values())
    assert "under 30 documents" in months.get_xlabel()


def test_a_line_has_the_rates_of_the_whole_tree_and_five_documents_do_not_set_its_scale():
    tree = fitted(learn_from="documents").get_topic_tree()
    storm = subject(tree, "storm")
    ax = plot.topics_over_time(tree.subtree(storm.id))
    rates = [storm.rates["month"].get(month, np.nan) for month in MONTHS]
    solid, faint = ax.lines
    assert_allclose(solid.get_ydata(), [*rates[:-1], np.nan])
    assert_allclose(faint.get_ydata(), rates)
    assert rates[5] < ax.get_ylim()[1] < rates[7]
    assert volumes(ax) == list(tree.volumes["month"].values())


@pytest.mark.parametrize(
    "labels",
    [["2016-01", "2016-02", "2016-04"], [2001, 2002, 2004], ["2016-01-01", "2016-01-02", "2016-01-04"]],
)
def test_a_period_that_the_labels_skip_is_a_gap(labels):
    tree = TopicTree([topic("0", 0, 1, "word", profiles={"time": dict.fromkeys(labels, 1 / 3)})])
    ax = plot.topics_over_time(tree)
    ax.figure.canvas.draw()
    assert_allclose(ax.lines[0].get_ydata(), [1, 1, np.nan, 1])
    assert plot.profile_heatmaps(tree)[0].images[0].get_array().mask.tolist() == [[False, False, True, False]]


def test_a_subtree_without_rates_has_heatmaps_but_no_shares_of_periods():
    tree = TopicTree([topic("0", 0, 0.4, "word", profiles={"year": {2001: 0.2, 2002: 0.8}})])
    assert_allclose(plot.profile_heatmaps(tree)[0].images[0].get_array(), [[0.25, 1]])
    with pytest.raises(ValueError, match="no rates"):
        plot.topics_over_time(tree)
