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
from explorer.pages import go_to, ids, press

LEAVES = {"0.0": (0.6, 0.1), "0.1": (0.2, 0.1), "1.0": (0.15, 0.3), "1.1": (0.05, 0.5)}


def by_party():
    rows = [
        (party, id, news_tree()[id].label, shares[at], shares[at] - 0.02, shares[at] + 0.03)
        for at, party in enumerate(["Whig", "Green"])
        for id, shares in LEAVES.items()
    ]
    return pd.DataFrame(rows, columns=["group", "topic", "label", "share", "low", "high"])


def shown(page, title="group"):
    table = page.locator(f'h3:text-is("Share by {title}") + p + table')
    return table.locator("tr").evaluate_all("(rows) => rows.map((row) => row.title)")


def test_a_topic_shows_its_shares_and_a_parent_their_sums(show):
    page = show(news_tree(), shares=by_party(), fragment="#1.1")
    assert shown(page) == ["Green: 50.0% (48.0% to 53.0%)", "Whig: 5.0% (3.0% to 8.0%)"]
    go_to(page, "1")
    assert shown(page) == ["Green: 80.0%", "Whig: 20.0%"]
    page.get_by_role("searchbox").fill("green")
    assert ids(page, '[role="option"]') == ["1.1", "1.0"]


def test_shares_and_profiles_follow_the_edits(show):
    page = show(news_tree(), shares=by_party(), fragment="#0.1")
    press(page, "m", *"1.1", "Enter")
    assert shown(page) == ["Green: 60.0%", "Whig: 25.0%"]
    go_to(page, "1")
    assert shown(page) == ["Green: 90.0%", "Whig: 40.0%"]
    expect(page.get_by_role("row", name="Bo")).to_contain_text("50.0%")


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
    assert shown(page, "side")[0] == f"a: {own:.1%}"
    expect(page.get_by_role("img")).to_have_accessible_name(
        f"2016-01 to 2016-04, peak {tables['month'].query('topic == @root')['share'].max():.1%} at 2016-01"
    )
    expect(page.locator(".columns div").nth(2)).to_have_attribute("title", "2016-03: no data")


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
