"""Shares by group or period in the page."""

import io

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from playwright.sync_api import expect
from sample_models import corpus, fitted
from sample_trees import news_tree

import hitopic
from explorer.pages import chart, go_to, ids, press

LEAVES = {"0.0": (0.6, 0.1), "0.1": (0.2, 0.1), "1.0": (0.15, 0.3), "1.1": (0.05, 0.5)}


def by_party():
    rows = [
        (party, id, news_tree()[id].label, shares[at], shares[at] - 0.02, shares[at] + 0.03)
        for at, party in enumerate(["Whig", "Green"])
        for id, shares in LEAVES.items()
    ]
    return pd.DataFrame(rows, columns=["group", "topic", "label", "share", "low", "high"])


def test_a_topic_shows_its_shares_and_a_parent_their_sums(show):
    page = show(news_tree(), shares=by_party(), fragment="#1.1")
    assert chart(page, "group") == ["Green: 50.0% (48.0% to 53.0%)", "Whig: 5.0% (3.0% to 8.0%)"]
    go_to(page, "1")
    assert chart(page, "group") == ["Green: 80.0%", "Whig: 20.0%"]
    page.get_by_role("searchbox").fill("green")
    assert ids(page, '[role="option"]') == ["1.1", "1.0"]


def test_shares_and_rates_follow_the_edits(show):
    page = show(news_tree(), shares=by_party(), fragment="#0.1")
    press(page, "m", *"1.1", "Enter")
    assert chart(page, "group") == ["Green: 60.0%", "Whig: 25.0%"]
    go_to(page, "1")
    assert chart(page, "group") == ["Green: 90.0%", "Whig: 40.0%"]
    assert "Bo: 41.7%, in 60.0% of the data" in chart(page, "author")


def test_a_cut_tree_adds_up_the_shares_of_a_real_table(show):
    (texts, themes), pipe = corpus(), fitted("NeuralNCPD")
    months = pd.PeriodIndex([["2016-01", "2016-02", "2016-02", "2016-04"][t] for t in themes], freq="M")
    tables = {
        "month": hitopic.topic_shares(pipe, texts, months, n_resamples=2),
        "side": hitopic.topic_shares(pipe, texts, ["ab"[t // 2] for t in themes], level=-1, n_resamples=2),
    }
    root = hitopic.predict_path(pipe, texts[:1])[0, 0]
    page = show(
        hitopic.get_topic_tree(pipe).cut(0).relabel({root: "Sport"}), shares=tables, fragment=f"#{root}"
    )
    own = tables["side"].query("group == 'a' and topic.str.startswith(@root)")["share"].sum()
    assert chart(page, "side")[0] == f"a: {own:.1%}, 60 of 60"
    assert chart(page, "month")[2] == "2016-03: no data"


def series(groups, n_filed, n_documents):
    rows = [
        (group, id, part / n, part, n)
        for group, filed, n in zip(groups, n_filed, n_documents, strict=True)
        for id, part in [("0", filed), ("1", n - filed)]
    ]
    return pd.DataFrame(rows, columns=["group", "topic", "share", "n_filed", "n_documents"])


@pytest.mark.parametrize(
    ("groups", "gap"),
    [
        ([2000, 2004, 2012], "2008"),
        (["2016-11", "2016-12", "2017-02"], "2017-01"),
        ([201611, 201612, 201702], "201701"),
        (pd.to_datetime(["2016-11", "2016-12", "2017-02"]), "2017-01-01 00:00:00"),
    ],
)
def test_a_period_that_the_table_lacks_is_a_gap(show, groups, gap):
    page = show(news_tree(), shares=series(groups, [1, 0, 1], [2, 2, 2]), fragment="#0")
    assert chart(page, "group")[1:3] == [f"{groups[1]}: 0.0%, 0 of 2", f"{gap}: no data"]


def test_a_peak_needs_evidence_and_numbers_are_rounded_once(show):
    years, sizes = [2001, 2002, 2003], [5, 1_000_000, 1000]
    peak = (
        show(news_tree(), shares=series(years, [4, 44_496, 50], sizes), fragment="#0").locator(".peak").last
    )
    expect(peak).to_have_text("No period clearly stands out.")
    assert chart(peak.page, "group")[1] == "2002: 4.4%, 44,496 of 1,000,000"
    show(news_tree(), shares=series(years, [4, 44_496, 200], sizes), fragment="#0")
    expect(peak).to_have_text("Clearest peak at 2003: 20.0%, 200 of 1,000.")


def test_a_drop_outdates_every_interval(show):
    page = show(news_tree(), shares=by_party(), fragment="#0.1")
    press(page, "Delete")
    go_to(page, "1.1")
    assert chart(page, "group") == ["Green: 50.0%", "Whig: 5.0%"]


def through_csv(table, **options):
    return pd.read_csv(io.StringIO(table.to_csv(index=False)), **options)


@pytest.mark.parametrize(
    "convert",
    [pl.from_pandas, pa.Table.from_pandas, lambda t: t.to_dict("list"), lambda t: through_csv(t, dtype=str)],
)
def test_a_table_of_any_library_gives_the_same_page(convert, tmp_path):
    news_tree().to_html(tmp_path / "pandas.html", shares=by_party())
    news_tree().to_html(tmp_path / "other.html", shares=convert(by_party()))
    assert (tmp_path / "other.html").read_bytes() == (tmp_path / "pandas.html").read_bytes()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t.replace("1.1", "1.2"), "has the topic '1.2', which the tree lacks"),
        (lambda t: t[t["topic"] != "1.1"], "no rows for the tree's topic '1.1'"),
        (lambda t: t.assign(label=t["label"].to_numpy()[::-1]), "calls topic '0.0' 'tax, stock, Börse'"),
        (through_csv, "ids such as '0.1'.*got 0.0.*dtype"),
        (lambda t: pd.concat([t, t]), "several rows for one group and topic"),
        (lambda t: t.assign(share=100 * t["share"]), "from 0 to 1 in its column share; got 60"),
        (lambda t: t.drop(columns="share"), "with the columns group, topic and share"),
        (lambda t: t[:0], "must have rows"),
        (lambda t: {"party": "shares.csv"}, "got a str"),
    ],
)
def test_a_table_that_does_not_match_the_tree_is_refused(spoil, message, tmp_path):
    with pytest.raises(ValueError, match=f"^shares.*{message}"):
        news_tree().to_html(tmp_path / "tree.html", shares=spoil(by_party()))
    assert not (tmp_path / "tree.html").exists()
