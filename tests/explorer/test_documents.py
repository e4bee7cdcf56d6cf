"""A page with all documents: reading, searching and filtering. pandas is the oracle for every count."""

import io
import re
from urllib.parse import quote

import numpy as np
import pandas as pd
import polars as pl
import pytest
from playwright.sync_api import expect
from sample_trees import tensor_model

import hitopic
from explorer.pages import (
    button,
    chart,
    download,
    go_to,
    held_texts,
    ids,
    listed,
    press,
    row,
    tick,
    wait_until_open,
)
from explorer.reviews import N_ROWS, counts, leaf_of, model, reviews, table
from hitopic._explorer import documents


@pytest.fixture
def report(show):
    def report(part=lambda tree: tree, **options):
        tree = part(hitopic.get_topic_tree(model(), X=reviews()["review"]))
        return show(tree, **{"documents": table(), "outcome": "stars", **options})

    return report


def shown_rows(page):
    return page.locator("article").evaluate_all("(all) => all.map((each) => Number(each.dataset.row))")


def test_the_counts_are_those_of_pandas_under_every_filter(report):
    page, rows = report(), table()
    expect(page.locator("#holds")).to_have_text("This file holds 800 texts in full.")
    for address, kept in {
        "": rows,
        "is.stars=1&is.stars=2": rows[rows["stars"] <= 2],
        "is.stars=(blank)": rows[rows["stars"].isna()],
        "is.shop=%3DEast&is.stars=4": rows.query("shop == '=East' and stars == 4"),
        "is.day=2020-03": rows[rows["day"].dt.to_period("M") == "2020-03"],
        "from.day=2020-06-01&to.day=2020-07-01": rows.query("'2020-06-01' <= day < '2020-07-02'"),
        "from.price=9&to.price=100": rows.query("9 <= price <= 100"),
    }.items():
        page.goto(f"{page.url.partition('#')[0]}#?{address}")
        expect(page.locator(".fact strong").first).to_have_text(str(len(kept)))
        assert listed(page) == counts(kept), address
        assert set(ids(page, ".tile.outer")) == set(kept["topic_0"].dropna())


def test_filters_are_set_by_hand_and_kept_in_the_address(report):
    page, rows = report(fragment=f"#{leaf_of(0)}"), table()
    tick(page, "stars", "1", "2")
    tick(page, "price")
    page.get_by_label("From", exact=True).fill("5")
    press(page, "Enter", "Escape")
    page.reload()
    wait_until_open(page)
    kept = rows.query("stars <= 2 and price >= 5")
    assert listed(page) == counts(kept)
    assert len(shown := shown_rows(page)) == 10
    assert set(rows.index[shown]) <= set(kept.index[kept["topic_2"] == leaf_of(0)])
    button(page, "Clear all").click()
    assert listed(page) == counts(rows)


def test_every_bar_opens_the_documents_that_it_counts(report):
    page, rows = report(fragment=f"#{leaf_of(3)}"), table().dropna(subset="topic_2")
    own = rows[rows["topic_2"] == leaf_of(3)]
    n, all_south = ((part["shop"] == "South").sum() for part in (own, rows))
    assert f"South: {n / all_south:.1%}, {n} of {all_south}" in chart(page, "shop")
    page.get_by_text("By price").click()
    expect(page.locator('[data-title="price"] .line').first).to_be_visible()
    for name in ("shop", "day", "price"):
        bar = page.locator(f'[data-title="{name}"] details button').first
        label, n = re.fullmatch(r"(.*): .*, (\d+) of \d+", bar.get_attribute("title")).groups()
        bar.click()
        expect(page.locator("#shown")).to_contain_text(f"of {n} shown")
        page.go_back()
        expect(page.locator("#shown")).to_contain_text(f"of {len(own)} shown")
    assert own["price"].between(*map(float, label.split(" to "))).sum() == int(n)


def test_documents_come_in_three_orders_and_as_many_as_wanted(report):
    page, rows = report(fragment=f"#{leaf_of(4)}"), table().reset_index()
    strength = (rows["share_2"] * rows["fit"])[rows["topic_2"] == leaf_of(4)]
    assert shown_rows(page) != sorted(shown_rows(page))
    for order, expected in [("Typical", strength.nlargest(10)), ("Doubtful", strength.nsmallest(10))]:
        button(page, order).click()
        assert strength[shown_rows(page)].tolist() == pytest.approx(expected.tolist(), abs=1e-3)
    while page.locator("#more").count():
        page.locator("#more").click()
    assert sorted(shown_rows(page)) == list(strength.index)
    assert page.locator("article .text").all_text_contents() == rows["text"][shown_rows(page)].tolist()
    row(page, "none").click()
    assert sorted(shown_rows(page)) == [N_ROWS - 6, N_ROWS - 5]
    expect(button(page, "Refile")).to_have_count(0)


def test_back_returns_to_the_place_in_the_documents(report):
    page = report(fragment=f"#{leaf_of(0)}")
    page.locator("#more").click()
    page.locator("#reader").evaluate("(pane) => pane.scrollTop = 1200")
    before = shown_rows(page)
    row(page, "none").click()
    page.go_back()
    expect(page.locator("article")).to_have_count(20)
    assert shown_rows(page) == before
    assert page.locator("#reader").evaluate("(pane) => pane.scrollTop") == 1200


def test_words_and_phrases_are_found_in_any_script(report):
    page, first = report(fragment=f"#{leaf_of(5)}"), N_ROWS - 4
    for query, expected in {
        "runs small": [0, 3],
        '"runs small"': [0],
        "“small runs”": [3],
        '"small, she said"': [0],
        "small*": [0, 1, 3],
        "smalle": [],
        "*mall*r OR finale -cafe": [1, 3],
        "café it's c++": [0],
        "「甲型流感」": [2],
        "</script>": [2],
        "finale": [3],
        "(.+ [": [],
    }.items():
        page.locator("#search").fill(query)
        assert sorted(shown_rows(page)) == [first + at for at in expected], query
        assert page.locator("article mark:not(.keyword)").count() >= len(expected)
    assert page.locator("img").count() == 0


def test_a_search_shows_where_its_matches_fall_and_stays_in_the_address(report):
    page, rows = report(fragment="#?is.shop=North"), table()
    page.locator("#search").press_sequentially("r0w1 t1w0")
    page.reload()
    wait_until_open(page)
    hits = rows[rows["text"].str.contains("r0w1") & rows["text"].str.contains("t1w0")].query(
        "shop == 'North'"
    )
    found = dict(
        zip(ids(page, "#results .row"), page.locator("#results .number").all_inner_texts(), strict=True)
    )
    assert found == hits["topic_2"].value_counts().astype(str).to_dict()
    assert next(iter(found)) == leaf_of(1)
    page.go_back()
    expect(page.locator("#search")).to_be_empty()


def test_a_long_text_starts_folded_at_a_word_and_opens_whole(report):
    page = report(fragment=f"#?q={quote('small runs long')}")
    expect(page.locator("article .text")).to_contain_text("long long …")
    button(page, "Read all").click()
    assert page.locator("article .text").text_content() == reviews()["review"].iloc[-1]


def test_the_csv_has_the_rows_shown_and_no_formula(report, tmp_path):
    page, rows = report(fragment="#?is.stars=2&is.stars=3&is.stars=4"), table().query("2 <= stars <= 4")
    saved = pd.read_csv(download(page, tmp_path, control="#csv"), index_col="row").sort_index()
    assert list(saved.index) == list(rows.index)
    for name in ("text", "shop"):
        assert saved[name].fillna("").tolist() == [re.sub("^=", "'=", x) for x in rows[name].fillna("")]
    assert saved["text"].str.startswith("'=SUM").any()
    assert saved["price"].equals(rows["price"])
    assert saved["topic_2"].dropna().tolist() == (rows["topic_2"] + " " + rows["label_2"]).dropna().tolist()


def test_the_opening_view_finds_what_was_planted(report):
    page = report()
    for card, theme in [("low", 0), ("high", 1), ("groups", 2), ("rising", 3)]:
        assert ids(page, f".{card} .finding")[0] == leaf_of(theme), card
    assert ids(page, ".groups .finding") == [leaf_of(2)]
    page.locator(".groups .finding").click()
    assert page.url.endswith(f"#{leaf_of(2)}?is.shop=North")


def test_the_opening_view_finds_nothing_in_noise(report):
    random = np.random.default_rng(1)
    noise = {f"y{at}": random.normal(size=N_ROWS) for at in range(5)}
    others = {"group": random.choice(list("abc"), N_ROWS), "year": random.integers(2000, 2010, N_ROWS)}
    rows = hitopic.document_table(model(), reviews()["review"], metadata=noise | others)
    page = report(documents=rows, outcome=list(noise))
    expect(page.locator("#findings .card")).to_have_count(14)
    assert ids(page, ".card:not(.largest) .finding") == []


def test_the_slices_of_a_tensor_can_be_the_documents(show):
    fitted, tensor = tensor_model()
    rows = hitopic.document_table(fitted, tensor)
    page = show(fitted.get_topic_tree(), documents=rows)
    assert listed(page) == pd.concat([rows["topic_0"], rows["topic_1"]]).value_counts().to_dict()


def test_pythons_intervals_are_shown_until_a_filter_or_an_edit_outdates_them(report):
    texts, known = reviews()["review"], reviews().dropna(subset="shop")
    units = np.arange(N_ROWS) // 7
    shares = hitopic.topic_shares(model(), known["review"], known["shop"], level=-1, n_resamples=50)
    page = report(documents=table().assign(unit=units), cluster="unit", shares={"shop": shares})
    for level in (1, 2):
        found = hitopic.topic_outcomes(model(), texts, reviews()["stars"], level=level, cluster=units).iloc[0]
        go_to(page, found["topic"])
        expect(page.locator(".facts")).to_contain_text(
            "{mean:.2f} mean stars of {n_documents} texts{difference:+.2f} against all others "
            "(95% interval {low:+.2f} to {high:+.2f})".format(**found).replace("-", "−")
        )
    north = shares[(shares["topic"] == found["topic"]) & (shares["group"] == "North")].iloc[0]
    bar = "North: {share:.1%} ({low:.1%} to {high:.1%}), {n_filed} of {n_documents}".format(**north)
    assert bar in chart(page, "shop")
    for outdate, restore in [
        (lambda: tick(page, "shop", "North"), lambda: page.locator(".clear").click()),
        (lambda: press(page, "m", "Enter"), lambda: press(page, "Control+z")),
    ]:
        outdate()
        expect(page.locator("#charts")).not_to_contain_text("interval")
        expect(page.locator(".interval")).to_have_count(0)
        restore()
        expect(page.locator("#charts")).to_contain_text("Lines are confidence intervals")


def test_a_sample_says_so_and_counts_all_rows(report, tmp_path):
    page, rows = report(sample=50, fragment="#?is.shop=South&is.day=2020-05"), table()
    expect(page.locator("#holds")).to_contain_text("a random sample of 50 of 800 texts")
    assert listed(page) == counts(rows.query("shop == 'South' and '2020-05' <= day < '2020-06'"))
    content = held_texts(tmp_path / "tree.html")
    assert len(re.findall(r'"Title \d+"', content)) == 50
    assert sum(text in content for text in set(rows["text"][:-6])) <= 50


def test_a_subtree_holds_no_other_text_and_a_cut_adds_up(report, tmp_path):
    page, rows = report(lambda tree: tree.subtree("0")), table()
    own = rows["topic_0"] == "0"
    assert listed(page) == counts(rows[own])
    expect(page.locator(".facts")).to_contain_text(f"{own.sum() / (N_ROWS - 2):.1%} of all {N_ROWS - 2}")
    content = held_texts(tmp_path / "tree.html")
    assert [text in content for text in rows["text"][:20]] == own[:20].tolist()
    page = report(lambda tree: tree.cut(1))
    assert listed(page) == {id: n for id, n in counts(rows).items() if id.count(".") < 2}
    expect(button(page, "Refile")).to_have_count(0)


def test_odd_columns_and_a_table_without_texts_work_on_a_phone(report):
    cycle = lambda *values: [values[at % len(values)] for at in range(N_ROWS)]  # noqa: E731
    odd = {
        "<b>" + "x" * 90: cycle("<img src=x>", "y" * 200, "\ud83d"),
        "flag": cycle(True, False, None),
        "empty": cycle(None),
        "id": np.arange(N_ROWS) + 2**60,
        "year": cycle(2001, 2003, 2004),
        "month": cycle("2020-01", "2020-04"),
        "zoned": pd.date_range("2020-01-01", periods=N_ROWS, freq="h", tz="Asia/Tokyo"),
        "written": cycle("2020-01-01T23:30:00-05:00", "2020-01-03 01:00:00+02:00", "2020-01-03", None),
        "size": pd.Categorical(cycle("S", "L", "M"), ["S", "M", "L"], ordered=True),
        "wild": cycle(1.5, np.inf, -2),
        "lists": cycle(["a"], ["b"]),
    }
    rows = hitopic.document_table(model(), reviews()["review"], metadata=odd).drop(columns="text")
    page = report(documents=rows, outcome="flag", width=320)
    expect(page.locator("#holds")).to_contain_text("no texts")
    labels = {
        name: [bar.partition(":")[0] for bar in chart(page, name)] for name in ("year", "month", "size")
    }
    assert labels["year"] == ["2001", "2002", "2003", "2004"]
    assert labels["month"] == ["2020-01", "2020-02", "2020-03", "2020-04"]
    assert labels["size"] == ["S", "M", "L"]
    assert [bar[-10:] for bar in chart(page, "written")] == ["200 of 800", "2: no data", "400 of 800"]
    assert chart(page, "zoned")[0] == "2020-01-01: 3.0%, 24 of 800"
    assert page.locator("img, b").count() == 0
    assert page.locator("html, #reader").evaluate_all(
        "(all) => all.every((e) => e.scrollWidth <= e.clientWidth)"
    )
    page = report(documents=rows.assign(text="some text"), outcome=None)
    expect(page.locator("article").first).to_contain_text(str(2**60 + shown_rows(page)[0]))


@pytest.mark.parametrize(
    "write",
    [
        lambda times: times,
        lambda times: times.tz_localize("Asia/Tokyo"),
        lambda times: times.strftime("%Y-%m-%dT%H:%M:%S.250-05:00"),
    ],
)
def test_a_document_shows_its_own_time_while_the_chart_counts_weeks(report, write):
    times = write(pd.date_range("2020-01-06", periods=N_ROWS, freq="495min"))
    page = report(documents=table().assign(day=times))
    shown = page.locator("article .of-date .value").all_inner_texts()
    assert shown == [str(times[row]) for row in shown_rows(page)]
    assert chart(page, "day")[0] == "2020-01-06/2020-01-12: 2.6%, 21 of 800"


def test_a_table_from_polars_gives_the_same_page(tmp_path):
    rows, tree = table().reset_index(drop=True), hitopic.get_topic_tree(model())
    # Only a pandas table carries what the model says about the edits that it can make.
    del rows.attrs["hitopic_editing"]
    tree.to_html(tmp_path / "pandas.html", documents=rows, outcome="stars")
    tree.to_html(tmp_path / "polars.html", documents=pl.from_pandas(rows), outcome="stars")
    assert (tmp_path / "polars.html").read_bytes() == (tmp_path / "pandas.html").read_bytes()


@pytest.mark.parametrize(("limit", "value"), [("MOST_TEXTS", 500), ("MOST_MEGABYTES", 0.048)])
def test_past_a_limit_the_error_says_how_to_pass_a_sample(limit, value, monkeypatch, tmp_path):
    monkeypatch.setattr(documents, limit, value)
    tree, path = hitopic.get_topic_tree(model()), tmp_path / "tree.html"
    with pytest.raises(ValueError, match=r'documents has 800 rows.*sample="auto"'):
        tree.to_html(path, documents=table())
    tree.to_html(path, documents=table(), sample="auto")
    assert 450 < len(re.findall(r'"Title \d+"', held_texts(path))) <= 500


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (lambda t: {"documents": list(t["text"])}, "must be a table from hitopic.document_table"),
        (lambda t: {"documents": t[:0]}, "has no rows"),
        (lambda t: {"documents": t.drop(columns="topic_2")}, "lacks the column topic_2"),
        (lambda t: {"documents": t.assign(topic_2="9.9.9")}, "which the tree lacks"),
        (lambda t: {"documents": t.assign(label_2="other, words")}, "pass tree=tree to document_table"),
        (lambda t: {"documents": pd.read_csv(io.StringIO(t.iloc[:, :3].to_csv()))}, "dtype=str"),
        (lambda t: {"documents": t, "outcome": "Stars"}, r"one of \['stars', 'shop'"),
        (lambda t: {"documents": t, "outcome": "shop"}, "must hold numbers"),
        (lambda t: {"documents": t, "outcome": "stars", "cluster": "shop"}, "is missing for"),
        (lambda t: {"documents": t, "sample": 0.5}, "sample must be"),
        (lambda t: {"outcome": "stars"}, "outcome needs documents"),
    ],
)
def test_bad_arguments_are_refused(options, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        hitopic.get_topic_tree(model()).to_html(tmp_path / "tree.html", **options(table()))
    assert not (tmp_path / "tree.html").exists()
