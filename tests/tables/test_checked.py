"""Shares, effects and scores of codes, from a checked sample."""

import warnings
from functools import cache

import numpy as np
import pandas as pd
import pytest
from several_themes import THEMES, leaf_of, reviews, unfitted
from sklearn.metrics import precision_recall_fscore_support
from statsmodels.stats.proportion import proportion_confint

import hitopic
from hitopic.metrics import code_accuracy

N_ROWS, NAMES = 3000, np.array(["app", "bill", "rare"])
RANDOM = np.random.default_rng(0)
SIDE = RANDOM.choice(["east", "west"], N_ROWS)
THEME = RANDOM.choice(3, N_ROWS, p=[0.6, 0.37, 0.03])
# The words say one code. For a third of the western rows about the app, a person says another.
TRUTH = NAMES[np.where((THEME == 0) & (SIDE == "west") & (RANDOM.random(N_ROWS) < 1 / 3), 2, THEME)]
X = RANDOM.poisson(0.5 * np.eye(3)[THEME].repeat(30, axis=1))
CODED, OTHERS = np.split(RANDOM.permutation(N_ROWS), [300])


def only(rows, codes=TRUTH):
    column = [None] * len(codes)
    for row in rows:
        column[row] = codes[row]
    return column


@cache
def model():
    return hitopic.APHTM(3, max_iter=1, random_state=0).fit(X, labels=only(CODED))


@cache
def assigned():
    names = {topic.id: topic.name for topic in model().get_topic_tree()}
    return np.array([names[id] for id in model().predict_path(X)[:, 0]])


def holds(table, truth):
    return ((table["low"] <= truth) & (truth <= table["high"])).all()


def true_shares(table, weights=None):
    return [
        np.average(
            (r.label == TRUTH)[r.group == SIDE], weights=None if weights is None else weights[r.group == SIDE]
        )
        for r in table.itertuples()
    ]


def test_a_checked_sample_corrects_the_group_in_which_the_model_errs():
    checked = only(OTHERS[:400])
    table = hitopic.topic_shares(model(), X, SIDE, checked=checked)
    assert table["is_checked"].all()
    thirds = [hitopic.topic_shares(model(), X, SIDE, checked=only(OTHERS[at::3]))["share"] for at in range(3)]
    assert np.mean(thirds, axis=0) == pytest.approx(true_shares(table), abs=0.025)
    assert table.groupby("group")["share"].sum().tolist() == pytest.approx([1, 1])
    effects = hitopic.topic_effects(model(), X, "side", {"side": SIDE}, checked=checked)
    np.testing.assert_allclose(effects["effect"], np.diff(table["share"].to_numpy().reshape(2, 3), axis=0)[0])
    assert effects.set_index("label")["q_value"].lt(0.05).to_dict() == {
        "app": True,
        "bill": False,
        "rare": True,
    }
    assert hitopic.topic_effects(model(), X, "side", {"side": SIDE})["q_value"].min() > 0.05


def test_without_a_sample_the_share_is_the_count_and_the_interval_allows_for_mistakes():
    table = hitopic.topic_shares(model(), X)
    assert table["share"].tolist() == pytest.approx(
        [np.mean(assigned() == name) for name in NAMES], abs=0.005
    )
    truth = np.array([np.mean(name == TRUTH) for name in NAMES])
    assert truth[2] > proportion_confint(table["n_filed"][2], N_ROWS, 0.001, "wilson")[1]
    assert holds(table, truth)
    assert table["high"][1] - table["low"][1] < 0.1
    renamed = hitopic.edit.rename(model(), {"2": "Seldom"})
    np.testing.assert_array_equal(hitopic.topic_shares(renamed, X)["high"], table["high"])


def test_checking_every_row_gives_the_plain_weighted_statistics():
    weights, year = RANDOM.uniform(1, 4, N_ROWS), RANDOM.normal(size=N_ROWS)
    table = hitopic.topic_shares(model(), X, SIDE, checked=TRUTH, sample_weight=weights)
    np.testing.assert_allclose(table["share"], true_shares(table, weights))
    data = {"side": SIDE, "year": year}
    effects = hitopic.topic_effects(model(), X, "side + year", data, checked=TRUTH, sample_weight=weights)
    roots = np.sqrt(weights)[:, None]
    design = np.column_stack([np.ones(N_ROWS), SIDE == "west", year])
    expected = np.linalg.lstsq(roots * design, roots * (TRUTH[:, None] == NAMES), rcond=None)[0][1:].T
    np.testing.assert_allclose(effects["effect"], expected.ravel(), atol=1e-8)
    plain = hitopic.topic_shares(model(), X, checked=TRUTH)
    limits = proportion_confint((TRUTH[:, None] == NAMES).sum(axis=0), N_ROWS, method="wilson")
    np.testing.assert_allclose(plain[["low", "high"]].T, limits, atol=0.002)


def test_few_checked_rows_give_wide_intervals_and_groups_may_be_sampled_unevenly():
    east = OTHERS[SIDE[OTHERS] == "east"]
    table = hitopic.topic_shares(model(), X, SIDE, checked=only(east[:200]))
    assert holds(table, true_shares(table))
    assert (table["high"] - table["low"]).gt(0.8).tolist() == [False] * 3 + [True] * 3
    table = hitopic.topic_shares(model(), X, SIDE, checked=only(OTHERS[:6]))
    assert holds(table, true_shares(table))
    assert (
        hitopic.topic_effects(model(), X, "s", {"s": SIDE}, checked=only(east[:200]))["p_value"].min() > 0.05
    )
    with pytest.raises(ValueError, match=r"not a random sample: 0% of its rows lie on the high side of 's\["):
        hitopic.topic_effects(
            model(), X, "s + t", {"s": SIDE, "t": np.arange(N_ROWS)}, checked=only(east[:200])
        )


def test_the_scores_are_those_of_scikit_learn():
    rows = OTHERS[:400]
    table = code_accuracy(model(), X, only(rows))
    *scores, n_coded = precision_recall_fscore_support(TRUTH[rows], assigned()[rows], labels=NAMES)
    np.testing.assert_allclose(table[["precision", "recall", "f1"]].T, scores)
    assert table["n_coded"].tolist() == n_coded.tolist()
    limits = proportion_confint(table["n_both"], table["n_coded"], method="jeffreys")
    np.testing.assert_allclose(table[["recall_low", "recall_high"]].T, limits, atol=0.01)
    pd.testing.assert_frame_equal(code_accuracy(model(), X[rows], TRUTH[rows]), table)
    weights = 1 + np.arange(N_ROWS) % 4
    by_side = code_accuracy(model(), X, only(rows), groups=SIDE, sample_weight=weights)
    west = rows[SIDE[rows] == "west"]
    scores = precision_recall_fscore_support(
        TRUTH[west], assigned()[west], labels=NAMES, sample_weight=weights[west]
    )
    np.testing.assert_allclose(
        by_side.loc[by_side["group"] == "west", ["precision", "recall", "f1"]].T, scores[:3]
    )
    clustered = code_accuracy(model(), X, only(rows), cluster=SIDE)
    assert clustered["precision_low"][0] < table["precision_low"][0] - 0.2


CALLS = {
    "shares": lambda model, X, checked: hitopic.topic_shares(model, X, checked=checked),
    "effects": lambda model, X, checked: hitopic.topic_effects(
        model, X, "x", {"x": np.arange(len(X)) % 2}, checked=checked
    ),
    "accuracy": code_accuracy,
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_sample_that_is_learned_or_not_random_is_refused(call):
    by_topic = np.concatenate([OTHERS[assigned()[OTHERS] == name][:50] for name in NAMES])
    longest = OTHERS[np.argsort(-(X[OTHERS] > 0).sum(axis=1))[:100]]
    samples = {
        "were among the labels of the fit": CODED,
        "seem to be among the labels of the fit": [*CODED[:60], *OTHERS[:140]],
        "have the topic 'rare'": by_topic,
        "are among the longest": longest,
    }
    for message, rows in samples.items():
        with pytest.raises(ValueError, match=message):
            call(model(), X, only(rows))
    with pytest.raises(ValueError, match="were among the labels of the fit"):
        call(model(), X[CODED], TRUTH[CODED])


def test_a_sample_whose_mistakes_were_corrected_is_refused():
    rows = OTHERS[:200]
    wrong = rows[assigned()[rows] != TRUTH[rows]]
    refiled = hitopic.edit.refile(model(), X[wrong], "2")
    with pytest.raises(ValueError, match="were reassigned by hand"):
        hitopic.topic_shares(refiled, X, checked=only(rows))


def test_random_samples_are_accepted_with_or_without_coded_rows_and_as_whole_clusters():
    cluster = np.argsort(np.argsort(THEME, kind="stable")) // 30
    with warnings.catch_warnings(action="error"):
        for _ in range(10):
            code_accuracy(model(), X, only(RANDOM.choice(N_ROWS, 200, replace=False)))
            rows = np.flatnonzero(np.isin(cluster, RANDOM.choice(100, 8, replace=False)))
            code_accuracy(model(), X, only(rows), cluster=cluster)
    with pytest.warns(UserWarning, match="from 0 to 199"):
        code_accuracy(model(), X, only(range(200)))


def test_the_codes_of_the_fit_are_not_corrected_by_the_mistakes_on_other_rows():
    # The fit is told half of the rows, and gets those right. In the other half, a person gives other codes.
    told, rest = np.arange(1500), np.arange(1500, N_ROWS)
    fitted = hitopic.APHTM(3, max_iter=1, random_state=0).fit(X, labels=only(told, NAMES[THEME]))
    truth = NAMES[np.where(np.arange(N_ROWS) < 1500, THEME, THEME.clip(1))]
    with pytest.warns(UserWarning, match="No checked row has"):
        table = hitopic.topic_shares(fitted, X, checked=only(rest[::3], truth))
    assert table["share"][0] == pytest.approx(np.mean(truth == "app"), abs=0.03)


@pytest.mark.parametrize("by_passage", [False, True])
def test_texts_that_the_model_cannot_read_count_and_empty_ones_do_not(by_passage):
    fitted = unfitted().fit(reviews(200)[0])
    fitted = hitopic.edit.rename(fitted, {leaf_of(fitted, "price"): "Price"})
    fitted = fitted if by_passage else fitted.model_
    texts = [THEMES["price"], THEMES["zipper"], "zu teuer", "", "N/A"] * 60
    checked, side = [["Price"], [], ["Price"], None, None] * 60, np.arange(300) < 150
    table = hitopic.topic_shares(fitted, texts, checked=checked, level=-1).set_index("label")
    assert table.loc["Price", ["share", "n_documents"]].tolist() == pytest.approx([2 / 3, 180])
    checked[2:150:5] = [[]] * 30
    effects = hitopic.topic_effects(fitted, texts, "side", {"side": side}, checked=checked, level=-1)
    assert effects.loc[effects["is_checked"], "effect"].item() == pytest.approx(-1 / 3)
    checked[2::5] = [None] * 60
    table = hitopic.topic_shares(fitted, texts, checked=checked, level=-1).set_index("label")
    assert table.loc["Price", ["share", "n_documents"]].tolist() == pytest.approx([1 / 2, 120])


def test_codes_are_matched_by_name():
    rows = OTHERS[:200]
    expected = hitopic.topic_shares(model(), X, checked=only(rows))["share"]
    renamed = hitopic.edit.rename(model(), {"0": "Software"})
    for codes in (
        np.char.upper(TRUTH),
        np.where(TRUTH == "app", "software", TRUTH),
        [[code] for code in TRUTH],
    ):
        assert hitopic.topic_shares(renamed, X, checked=only(rows, codes))["share"].equals(expected)
    with pytest.warns(UserWarning, match=r"code\(s\) \['rear'\], for which there is no topic"):
        hitopic.topic_shares(model(), X, checked=only(rows, np.char.replace(TRUTH, "rare", "rear")))
    with pytest.warns(UserWarning, match=r"No checked row has the code\(s\) \['app'\]"):
        hitopic.topic_shares(model(), X, checked=only(rows, [[] if c == "app" else [c] for c in TRUTH]))
    for checked, message in (
        (only(rows, THEME), "None of the codes in checked"),
        ([None] * N_ROWS, "every value is missing"),
        (TRUTH[:5], "checked has 5 values, but X has 3000 rows"),
    ):
        with pytest.raises(ValueError, match=message):
            hitopic.topic_shares(model(), X, checked=checked)


def test_texts_with_several_codes_and_topics_without_one():
    texts, truth = reviews()
    fitted = unfitted().fit(texts)
    fitted = hitopic.edit.rename(fitted, {leaf_of(fitted, theme): theme.title() for theme in THEMES})
    # A person also finds a complaint about the price in each text about a refund.
    codes = [sorted({"price" if t == "refund" else t for t in own} & {"zipper", "price"}) for own in truth]
    checked = only(RANDOM.choice(600, 200, replace=False), codes)
    table = hitopic.topic_shares(fitted, texts, checked=checked, level=-1).set_index("label")
    plain = hitopic.topic_shares(fitted, texts, level=-1).set_index("label")
    assert set(table.index[table["is_checked"]]) == {"Zipper", "Price"}
    pd.testing.assert_frame_equal(
        table.drop(["Zipper", "Price"])[plain.columns], plain.drop(["Zipper", "Price"])
    )
    share = np.mean(["price" in own for own in codes])
    assert holds(table.loc[["Price"]], share)
    assert not holds(plain.loc[["Price"]], share)
    scores = code_accuracy(fitted, texts, checked).set_index("label")
    assert scores.loc["Price", "recall_high"] < 0.75 < scores.loc["Zipper", "recall_low"]
    with pytest.raises(ValueError, match="Pass level=1"):
        hitopic.topic_shares(fitted, texts, checked=checked)
    with pytest.raises(ValueError, match='needs count="texts"'):
        hitopic.topic_shares(fitted, texts, checked=checked, level=-1, count="passages")
