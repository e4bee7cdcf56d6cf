"""The page's tests agree with Python's, and find nothing in noise."""

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy import stats

import hitopic
from explorer.pages import go_to, ids, run_module
from explorer.reviews import N_ROWS, leaf_of, model, reviews, table
from hitopic._compute.means import mean_differences
from hitopic._compute.sparse import membership_matrix

COMPARE = """({ comparer }, { values, codes, topics }) => {
  const rows = codes.map((_, row) => row);
  const compare = comparer(rows, values, (row) => codes[row]);
  return [...new Set(topics)].map((topic) => compare(rows.filter((row) => topics[row] === topic)))
    .map((found) => ({ ...found, ...found.interval?.() }))
    .map(({ difference, low, high, p }) => [difference, low, high, p]);
}"""
KINDS = {
    "flag": lambda z: 1.0 * (z > 2.2),
    "stars": lambda z: np.rint(z + 4.4).clip(1, 5),
    "amounts": lambda z: np.exp(1.5 * z),
    "constant": lambda z: 0 * z + 0.1,
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("is_clustered", [False, True])
def test_the_page_computes_what_python_does(tab, kind, is_clustered):
    random, topics = (
        np.random.default_rng(0),
        np.repeat(range(12), [1, 2, 3, 5, 9, 20, 40, 80, 99, 200, 500, 900]),
    )
    units = (np.arange(len(topics)) + random.integers(30, size=len(topics))) // 25
    values = KINDS[kind](random.normal(size=len(topics)) + topics % 3 / 2 + units % 2 / 2)
    distinct, codes = np.unique(values, return_inverse=True)
    given = {"values": distinct.tolist(), "codes": codes.tolist(), "topics": topics.tolist()}
    corpus = {"units": units.tolist() if is_clustered else None}
    found = np.array(run_module(tab, "means", COMPARE, given, corpus=corpus), dtype=float)
    expected = mean_differences(
        values, membership_matrix(topics, 12).T, units if is_clustered else None, 0.95
    )
    for column, name in zip(found.T, ("difference", "low", "high", "p_value"), strict=True):
        np.testing.assert_allclose(column, expected[name], rtol=1e-4, atol=1e-30, err_msg=name)


@pytest.mark.parametrize("size", [None, 1, 7, 300])
def test_the_page_tests_a_change_as_topic_changes_does(tab, size):
    random, rows = np.random.default_rng(0), table().dropna(subset="topic_2")
    units = size and (np.arange(len(rows)) + random.integers(size, size=len(rows))) // size
    rates = np.geomspace(0.002, 0.5, len(rows["topic_2"].unique()))[rows["topic_2"].factorize()[0]]
    is_new = random.random(len(rows)) < rates
    expected = hitopic.topic_changes(model(), rows["text"], is_new, cluster=units)
    function = """({ contrast }, [sides, topics]) => topics.map((rows) =>
        contrast([...sides.keys()], (row) => sides[row]).compare(rows).p)"""
    topics = [np.flatnonzero(rows["topic_2"] == id).tolist() for id in expected["topic"]]
    given, corpus = [is_new.astype(int).tolist(), topics], {"units": size and units.tolist()}
    found = run_module(tab, "contrast", function, given, corpus=corpus)
    np.testing.assert_allclose(found, expected["p_value"], rtol=1e-3)


def test_discoveries_are_those_of_benjamini_and_hochberg(tab):
    p_values = np.random.default_rng(0).random(200) ** 3
    function = "({ discoveries }, all) => discoveries(all.map((p) => ({ p }))).map(({ p }) => p)"
    found = run_module(tab, "significance", function, p_values.tolist())
    assert found == sorted(p_values[stats.false_discovery_control(p_values) < 0.05])


def test_counts_that_are_noise_seldom_stand_out(tab):
    random, totals = np.random.default_rng(0), np.array([30, 60, 200, 5000])
    counts = random.binomial(totals, np.geomspace(0.001, 0.3, 50)[:, None], (200, 50, 4))
    function = """({ standout }, [runs, totals]) => runs.map((topics) => topics.some((counts) => standout(
      {}, null, counts.map((count, at) => ({ count, total: totals[at], value: count / totals[at] })), 50)))"""
    data = {"fewestDocuments": 30}
    assert (
        np.mean(run_module(tab, "evidence", function, [counts.tolist(), totals.tolist()], data=data)) <= 0.06
    )
    counts[:, 10, 2] = 12
    assert all(run_module(tab, "evidence", function, [counts.tolist(), totals.tolist()], data=data))


def test_the_cards_list_the_findings_of_topic_outcomes_also_under_a_filter(show):
    page = show(
        hitopic.get_topic_tree(model()), documents=table(), outcome="stars", fragment="#?is.shop=South"
    )
    rows = reviews().query("shop == 'South'")
    found = hitopic.topic_outcomes(model(), rows["review"], rows["stars"], level=-1).set_index("topic")
    assert set(ids(page, ":is(.low, .high) .finding")) == set(found.index[found["q_value"] < 0.05])
    expect(page.locator(".low .finding").first).to_contain_text(
        "Mean {mean:.2f} in {n_documents} texts. Difference {difference:+.2f} "
        "(95% interval {low:+.2f} to {high:+.2f})".format(**found.loc[leaf_of(0)]).replace("-", "−")
    )


def test_groups_trends_and_peaks_allow_for_clusters(show):
    """Each leaf has two authors, and each author writes for one party in one year."""
    author = 2 * table()["topic_2"].factorize()[0] + np.arange(N_ROWS) // 8 % 2
    rows = (
        table()
        .iloc[:, :9]
        .assign(author=author, party=np.where(author < 6, "a", "b"), year=2000 + author // 4)
    )
    for cluster in (None, "author"):
        page = show(hitopic.get_topic_tree(model()), documents=rows, cluster=cluster)
        found = [bool(ids(page, f".{card} .finding")) for card in ("groups", "rising", "falling")]
        go_to(page, leaf_of(0))
        assert [*found, "Peak at" in page.locator(".peak").inner_text()] == [cluster is None] * 4
