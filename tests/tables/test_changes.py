"""What rose and fell in new rows."""

import numpy as np
import pandas as pd
import pytest
from sample_models import ESTIMATORS, corpus, fitted
from statsmodels.stats.proportion import confint_proportions_2indep

import hitopic

TEXTS, THEMES = corpus()
OLD = [*TEXTS, *TEXTS]
# Theme 0 is twice as common in the new rows, and a word that no model knows appears in theme 1.
NEW = [f"{t} recall" if theme == 1 else t for t, theme in zip(TEXTS, THEMES, strict=True) if theme != 3]
NEW += TEXTS[::4]
IS_NEW = np.arange(len(OLD + NEW)) >= len(OLD)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_it_finds_the_planted_rise_fall_and_word(name):
    model = fitted(name)
    table = hitopic.topic_changes(model, OLD + NEW, IS_NEW).set_index("topic")
    table = table.loc[hitopic.predict_path(model, TEXTS[:4])[:, -1]]
    assert table["share_new"].tolist() == pytest.approx([0.5, 0.25, 0.25, 0])
    assert table["difference"].tolist() == pytest.approx([0.25, 0, 0, -0.25])
    assert table[["n_new", "n_old"]].to_numpy().T.tolist() == [[60, 30, 30, 0], [60] * 4]
    assert (table["q_value"] < 0.05).tolist() == [True, False, False, True]
    assert table["words"].tolist() == [(), ("recall",), (), ()]
    for row in table.itertuples():
        expected = confint_proportions_2indep(row.n_new, 120, row.n_old, 240)
        assert (row.low, row.high) == pytest.approx(expected, abs=0.025)


def test_a_topic_without_old_rows_has_its_own_words():
    texts, is_new = np.array(OLD), np.arange(240) >= 120
    is_kept = is_new | (np.tile(THEMES, 2) != 0)
    table = hitopic.topic_changes(fitted("APHTM"), texts[is_kept], is_new[is_kept], n_words=3)
    words = table.loc[table["n_old"] == 0, "words"].item()
    assert len(words) == 3
    assert set(words) <= set(" ".join(TEXTS[::4]).split())


def test_weights_and_clusters_act_as_in_a_regression():
    weights, cluster = 1 + np.arange(360) % 7, np.arange(360) // 6
    options = {"level": -1, "cluster": cluster, "sample_weight": weights}
    table = hitopic.topic_changes(fitted("APHTM"), OLD + NEW, IS_NEW, **options)
    effects = hitopic.topic_effects(fitted("APHTM"), OLD + NEW, "new", {"new": IS_NEW}, **options)
    np.testing.assert_allclose(table["difference"], effects["effect"], atol=1e-9)
    np.testing.assert_allclose(
        table[["low", "high", "q_value"]], effects[["low", "high", "q_value"]], atol=1e-6
    )


def test_a_random_part_of_the_rows_shows_nothing():
    model, random = fitted("APHTM"), np.random.default_rng(0)
    counts = model[0].transform(TEXTS)
    tables = [hitopic.topic_changes(model[-1], counts, random.random(120) < 0.2) for _ in range(50)]
    assert np.mean([t["q_value"].lt(0.05).any() or t["words"].any() for t in tables]) <= 0.08


@pytest.mark.parametrize("learn_from", ["cells", "documents"])
def test_the_last_months_of_a_tensor(learn_from):
    vectorizer, month = fitted("APHTM")[0], np.append(np.arange(240) // 40, 6 + np.arange(120) % 3)
    tensor = hitopic.LabeledTensor.from_documents(
        vectorizer.transform(OLD + NEW),
        {"month": month, "side": np.arange(360) // 4 % 2},
    )
    model = hitopic.NeuralNCPD(4, learn_from=learn_from, n_init=1, random_state=0).fit(tensor)
    table = hitopic.topic_changes(model, tensor, np.arange(9) >= 6)
    shares = hitopic.topic_shares(model, tensor, np.arange(9) >= 6, level=-1)
    np.testing.assert_allclose([*table["share_old"], *table["share_new"]], shares["share"])
    assert table.loc[table["difference"].idxmin(), "high"] < 0


def test_one_new_cluster_gives_no_test():
    table = hitopic.topic_changes(fitted("APHTM"), OLD + NEW, IS_NEW, cluster=np.arange(360) // 120)
    assert table["q_value"].isna().all()
    assert table["difference"].max() == pytest.approx(0.25)


@pytest.mark.parametrize(
    ("is_new", "message"),
    [
        ([True] * 120, "True for every row"),
        ([0, 5, 7], "got 5 at position 1"),
        (["yes"] * 120, "True or False"),
        (pd.array([True, None] * 60), "at position 1"),
        ([True, False], "is_new has 2 values, but X has 120 rows"),
        (pd.Series(THEMES == 0)[::-1], "in another order"),
    ],
)
def test_bad_flags_are_refused(is_new, message):
    with pytest.raises(ValueError, match=message):
        hitopic.topic_changes(fitted("APHTM"), pd.Series(TEXTS), is_new)


def test_a_leaf_that_only_its_own_texts_match_has_not_fallen():
    # Ten themes are real. A quarter of the texts are rare words that go together by chance.
    random, X = np.random.default_rng(0), np.zeros((3000, 3100))
    for row, theme in enumerate(np.arange(3000) % 14):
        own = 10 * theme + random.integers(10, size=4) if theme < 10 else random.integers(100, size=1)
        X[row, [*own, *random.integers(100, 3100, size=4)]] = 1
    is_new = np.arange(3000) >= 1500
    model = hitopic.APHTM(20, max_iter=1, random_state=0).fit(X[~is_new])
    assert hitopic.topic_effects(model, X, "new", {"new": is_new}, level=-1)["q_value"].min() < 0.01
    assert hitopic.topic_changes(model, X, is_new)["q_value"].min() > 0.05


def test_a_word_that_rose_thinly_in_many_topics_is_listed_in_each():
    new = [f"{text} strike" if row < 16 else text for row, text in enumerate(TEXTS)]
    table = hitopic.topic_changes(fitted("APHTM"), TEXTS + new, np.arange(240) >= 120)
    assert table["words"].tolist() == [("strike",)] * 4
