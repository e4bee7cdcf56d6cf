"""Comparisons, plots and scores for texts that mention several topics."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from matplotlib.figure import Figure
from scipy import stats
from several_themes import THEMES, leaf_of, reviews, unfitted
from statsmodels.stats.proportion import proportion_confint

import hitopic
from hitopic import metrics, plot
from hitopic._compute.memo import remembering

TEXTS, TRUTH = reviews()
TEXTS, TRUTH = [*TEXTS, "", "unheard"], [*TRUTH, [], []]
RANDOM = np.random.default_rng(0)
SIDE, WEIGHTS = RANDOM.choice(["a", "b"], len(TEXTS)), RANDOM.uniform(1, 3, len(TEXTS))
STARS = RANDOM.normal(4, 1, len(TEXTS)) - 2 * np.array(["zipper" in own for own in TRUTH])


@cache
def model():
    return unfitted().fit(TEXTS)


def mentioned(level, count="texts", texts=TEXTS):
    """Return texts or passages x topics from the table of mentions, and the text of each row."""
    table = hitopic.mentions(model(), texts)
    topics = table["topic"].str.split(".").str[: level + 1].str.join(".")
    found = pd.crosstab([table["row"], table["start"] * (count == "passages")], topics).gt(0)
    return found, found.index.get_level_values(0).to_numpy()


@pytest.mark.parametrize("count", ["texts", "passages"])
@pytest.mark.parametrize("level", [0, 1])
def test_shares_count_what_mentions_a_topic(level, count):
    found, rows = mentioned(level, count)
    table = hitopic.topic_shares(model(), TEXTS, SIDE, level=level, count=count, sample_weight=WEIGHTS)
    for row in table.itertuples():
        own = SIDE[rows] == row.group
        assert row.share == pytest.approx(np.average(found[row.topic][own], weights=WEIGHTS[rows][own]))
        assert (row.n_filed, row.n_documents) == (found[row.topic][own].sum(), own.sum())
    assert count == "passages" or table["share"].sum() > 2.2


def test_the_interval_of_a_share_of_texts_is_binomial():
    table = hitopic.topic_shares(model(), TEXTS, level=-1)
    expected = proportion_confint(table["n_filed"], table["n_documents"], method="wilson")
    np.testing.assert_allclose(table[["low", "high"]].T, expected, atol=0.003)
    assert table["share"].tolist() == pytest.approx([t.size for t in model().get_topic_tree().levels[-1]])


@pytest.mark.parametrize("count", ["texts", "passages"])
def test_effects_and_outcomes_agree_with_statsmodels(count):
    found, rows = mentioned(1, count)
    effects = hitopic.topic_effects(model(), TEXTS, "side", {"side": SIDE}, level=1, count=count)
    outcomes = hitopic.topic_outcomes(model(), TEXTS, STARS, level=1, count=count)
    for effect, outcome in zip(effects.itertuples(), outcomes.itertuples(), strict=True):
        inside = 1.0 * found[effect.topic].to_numpy()
        for y, x, ours in (
            (inside, 1.0 * (SIDE[rows] == "b"), (effect.effect, effect.high - effect.low)),
            (STARS[rows], inside, (outcome.difference, outcome.high - outcome.low)),
        ):
            fit = sm.OLS(y, sm.add_constant(x)).fit(cov_type="cluster", cov_kwds={"groups": rows})
            assert ours[0] == pytest.approx(fit.params[1])
            assert ours[1] == pytest.approx(np.ptp(fit.conf_int()[1]), rel=0.1)
        assert outcome.impact == pytest.approx(STARS[rows][inside == 0].mean() - STARS[rows].mean())
    assert outcomes.loc[outcomes["impact"].idxmax(), "topic"] == leaf_of(model(), "zipper")


@pytest.mark.parametrize("count", ["texts", "passages"])
def test_saying_everything_five_times_adds_no_certainty(count):
    def widths(texts):
        options = {"level": -1, "count": count}
        tables = (
            hitopic.topic_shares(model(), texts, SIDE, **options),
            hitopic.topic_effects(model(), texts, "side", {"side": SIDE}, **options),
            hitopic.topic_outcomes(model(), texts, STARS, **options),
            hitopic.topic_changes(model(), texts, SIDE == "b", **options),
        )
        return np.array([(table["high"] - table["low"]).mean() for table in tables])

    assert widths([f"{text}! " * 5 for text in TEXTS]) == pytest.approx(widths(TEXTS), rel=0.16)


def test_a_group_that_only_writes_more_differs_in_texts_but_not_in_passages():
    more = reviews(len(TEXTS), seed=1)[0]
    texts = [f"{a}! {b}" if side == "b" else a for a, b, side in zip(TEXTS, more, SIDE, strict=True)]
    data = {"side": SIDE, "n": [len(text) for text in texts]}
    with pytest.warns(UserWarning, match='more passages than those of .a.*count="passages"'):
        assert hitopic.topic_effects(model(), texts, "side", data, level=-1)["q_value"].max() < 0.05
    passages = hitopic.topic_effects(model(), texts, "side", data, level=-1, count="passages")
    adjusted = hitopic.topic_effects(model(), texts, "side + np.log(n + 1)", data, level=-1)
    assert min(passages["q_value"].min(), adjusted["q_value"][::2].min()) > 0.05


def test_a_topics_words_come_from_its_passages_and_count_its_texts():
    table = hitopic.topic_words(model(), TEXTS, SIDE, level=-1, n_words=3).set_index(["topic", "group"])
    found, rows = mentioned(1)
    for theme, words in THEMES.items():
        own = table.loc[leaf_of(model(), theme), "a"]
        assert set(own["words"]) <= set(words.split())
        assert own["n_documents"] == found[leaf_of(model(), theme)][SIDE[rows] == "a"].sum()


def test_a_stop_word_is_not_one_of_a_topics_words():
    texts = [f"{THEMES['zipper']} {'with' if side == 'a' else ''}" for side in SIDE]
    fitted = unfitted().fit([*TEXTS, *(text.replace(" is ", " with ") for text in TEXTS[:20])])
    assert "with" in fitted.model_[0].vocabulary_
    assert "with" not in hitopic.topic_words(fitted, texts, SIDE)["words"].sum()


def test_a_word_rises_only_in_the_topic_of_its_passage():
    texts = [
        t.replace("snag", "snag rusty") if side == "b" else t for t, side in zip(TEXTS, SIDE, strict=True)
    ]
    words = hitopic.topic_changes(model(), texts, SIDE == "b").set_index("topic")["words"]
    assert words[words.astype(bool)].to_dict() == {leaf_of(model(), "zipper"): ("rusty",)}


def test_plots_draw_shares_that_sum_to_more_than_one_as_they_are():
    table = hitopic.topic_shares(model(), TEXTS, np.arange(len(TEXTS)) % 3, level=-1)
    expected = table.pivot(index="topic", columns="group", values="share").to_numpy()
    lines = plot.topics_over_time(table, ax=Figure().subplots()).lines
    np.testing.assert_allclose([line.get_ydata() for line in lines], expected)
    dots = plot.shares_by_group(table, ax=Figure().subplots()).lines
    np.testing.assert_allclose([line.get_xdata() for line in dots], expected.T)
    np.testing.assert_allclose(
        plot.shares_heatmap(table, ax=Figure().subplots()).images[0].get_array(), expected
    )
    drawn = {
        text.get_text() for text in plot.topic_tree(model().get_topic_tree(), ax=Figure().subplots()).texts
    }
    assert drawn >= {f"{share:.1%}" for share in mentioned(0)[0].mean()}
    for draw in (plot.vector_map, plot.specialization, plot.loss_curve):
        assert draw(model(), ax=Figure().subplots()).has_data()


def test_the_plot_of_outcomes_ranks_by_impact_and_not_by_difference():
    table = hitopic.topic_outcomes(model(), TEXTS, STARS, level=-1).assign(impact=[1, 3, -2, 5, 0, 4])
    labels = plot.topic_outcomes(table, ax=Figure().subplots()).get_yticklabels()
    assert [label.get_text().split()[0] for label in labels] == table["topic"][[3, 5, 1, 0, 4, 2]].tolist()


@pytest.mark.slow
def test_coherence_counts_whole_texts_and_other_scores_count_passages():
    inner, passages = model().model_, model().passages(TEXTS)["text"]
    assert metrics.coherence_scorer(model(), TEXTS) == pytest.approx(metrics.coherence_scorer(inner, TEXTS))
    ours, whole, cut = (
        metrics.report(*given)["all"] for given in ((model(), TEXTS), (inner, TEXTS), (inner, passages))
    )
    assert ours["npmi"] == pytest.approx(whole["npmi"]) != cut["npmi"]
    assert ours["identifies"] == pytest.approx(cut["identifies"]) != whole["identifies"]
    assert (
        min(
            metrics.topic_stability(model(), TEXTS, n_seeds=1, random_state=0)[leaf_of(model(), t)]
            for t in THEMES
        )
        > 0.8
    )


def test_pyldavis_gets_the_passages_as_documents():
    given, passages = hitopic.to_pyldavis(model(), TEXTS[:50]), model().passages(TEXTS[:50])["text"]
    strongest = model().get_feature_names_out()[given["doc_topic_dists"].argmax(axis=1)]
    assert strongest.tolist() == hitopic.predict_path(model(), passages)[:, -1].tolist()
    assert given["doc_lengths"].sum() == given["term_frequency"].sum()


@pytest.mark.slow
def test_shuffled_groups_and_outcomes_give_no_findings():
    with remembering():
        tables = [
            table
            for _ in range(20)
            for count in ("texts", "passages")
            for table in (
                hitopic.topic_outcomes(
                    model(), TEXTS, RANDOM.random(len(TEXTS)) < 0.03, level=-1, count=count
                ),
                hitopic.topic_effects(
                    model(), TEXTS, "x", {"x": RANDOM.permutation(SIDE)}, level=-1, count=count
                ),
            )
        ]
    assert np.mean([table["q_value"].min() < 0.05 for table in tables]) <= 0.08
    assert stats.describe(pd.concat(tables)["p_value"]).mean == pytest.approx(0.5, abs=0.07)


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match="count must be"):
        hitopic.topic_shares(model(), TEXTS, SIDE, count="clauses")
    with pytest.raises(ValueError, match="outcome has 2 values, but X has 602 rows"):
        hitopic.topic_outcomes(model(), TEXTS, [1, 2], count="passages")
    with pytest.raises(ValueError, match="No row of X has a known word"):
        hitopic.topic_shares(model(), ["", "!"], ["a", "b"])
