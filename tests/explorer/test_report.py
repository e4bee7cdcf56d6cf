"""A page that can be sent as it is: on paper, in pictures, after an update, and with a codebook."""

import re
import subprocess

import numpy as np
import pytest
from matplotlib.image import imread
from playwright.sync_api import expect

import hitopic
from explorer.pages import button, download, go_to, ids, press, program, row, tick
from explorer.reviews import leaf_of, model, reviews, table
from hitopic import edit
from hitopic._explorer.extras import Extras
from hitopic._explorer.page import render_page

IS_NEW = (reviews()["day"] >= "2021-06").to_numpy()


@pytest.fixture
def report(show):
    def report(fragment="", **extras):
        tree = hitopic.get_topic_tree(model())
        options = {"documents": table(), "outcome": "stars", "extras": Extras(**extras)}
        page = show(render_page(list(tree), tree._origin, "Reviews", **options), fragment=fragment)
        expect(page.locator("h2")).to_be_visible()
        return page

    return report


def n_coloured(picture):
    return int((np.ptp(picture[..., :3], axis=-1) > 0.25).sum())


@pytest.mark.slow
@pytest.mark.parametrize("fragment", ["", "#0"])
def test_a_view_prints_whole_with_its_bars(report, tmp_path, fragment):
    page = report(fragment)
    page.emulate_media(color_scheme="dark")
    titles = page.locator(":is(#findings, #charts details[open]) h3").all_inner_texts()
    rows = [f"Row {1000 + int(each.get_attribute('data-row'))}" for each in page.locator("article").all()]
    page.pdf(path=tmp_path / "page.pdf", format="A4")
    subprocess.run([program("pdftotext"), "-raw", "page.pdf"], cwd=tmp_path, check=True)
    printed = " ".join((tmp_path / "page.txt").read_text(encoding="utf-8").split())
    assert len(rows) == 10
    assert [text for text in titles + rows if text not in printed] == []
    assert printed.index("By shop") < printed.index(rows[0])
    assert "The bars show size." in printed
    assert not re.search("Save picture|Refile|Rename", printed)
    subprocess.run([program("pdftoppm"), "-r", "40", "-png", "page.pdf", "sheet"], cwd=tmp_path, check=True)
    sheets = [imread(path) for path in sorted(tmp_path.glob("sheet*.png"))]
    assert n_coloured(sheets[0]) > 500
    assert min(sheet.mean() for sheet in sheets) > 0.85
    assert page.evaluate("documents.nextElementSibling.tagName") == "ASIDE"


def test_a_chart_is_saved_as_a_picture_with_its_bars(report, tmp_path):
    page = report(f"#{leaf_of(0)}?is.shop=North&is.shop=South")
    chart = page.locator('[data-title="shop"]')
    sizes = chart.locator(".bar").evaluate_all(
        "(all) => all.map((bar) => bar.offsetWidth * bar.offsetHeight)"
    )
    before = chart.bounding_box()["height"]
    path = download(page, tmp_path, chart, ".picture")
    picture = imread(path)
    assert path.name == f"{leaf_of(0)}-By-shop.png"
    assert n_coloured(picture) == pytest.approx(9 * sum(sizes), rel=0.05)
    assert (picture[..., :3].max(axis=-1) < 0.3).sum() > 2000, "It has text."
    assert chart.bounding_box()["height"] == before


def test_a_chain_of_single_children_is_listed_once(show):
    leaf = leaf_of(0)
    tree = hitopic.get_topic_tree(edit.group(model(), [leaf]))
    page = show(tree)
    assert ids(page, "#outline .row") == ["0", "1", "2.0.0"]
    row(page, "2.0.0").click()
    press(page, "ArrowLeft")
    expect(page.locator("#trail")).to_have_text(f"All topics22.02.0.0 {tree['2.0.0'].label}")
    button(page, "2").click()
    assert ids(page, "#outline .row")[2:] == ["2", "2.0.0"]
    page = show(tree.relabel({"2": "Own name"}))
    assert ids(page, "#outline .row") == ["0", "1", "2"]


def test_an_update_leads_with_new_topics_and_the_changes_of_topic_changes(report):
    changes = hitopic.topic_changes(model(), reviews()["review"], IS_NEW)
    clear = changes[changes["q_value"] < 0.05].set_index("topic")
    given = changes.assign(words=[("strike",)] * len(changes))
    page = report(is_new=IS_NEW, new_name="june.csv", new_topics=[leaf_of(3)], changes=given)
    expect(page.locator(".cards > .card > .head h3").first).to_have_text("1 new topic")
    assert ids(page, ".new .finding") == ids(page, ".rising .finding") == [leaf_of(3)]
    assert set(ids(page, ".falling .finding")) == set(clear.index[clear["difference"] < 0])
    risen = page.locator(".rising .finding")
    own = clear.loc[leaf_of(3)]
    expect(risen).to_contain_text(
        re.compile(
            r"{share_old:.1%} \({n_old} of \d+\) before, {share_new:.1%} \({n_new} of \d+\) in june.csv. "
            "Words that rose: strike".format(**own)
        )
    )
    assert reviews()["review"][IS_NEW].str.contains(risen.locator(".quote bdi").inner_text()).any()
    # Under a filter, Python's table no longer holds.
    tick(page, "shop", "South")
    is_south = (reviews()["shop"] == "South").to_numpy()
    own = hitopic.topic_changes(model(), reviews()["review"][is_south], IS_NEW[is_south]).set_index("topic")
    expect(risen).to_contain_text("{share_new:.1%} ({n_new} of".format(**own.loc[leaf_of(3)]))
    expect(risen).not_to_contain_text("strike")


@pytest.mark.parametrize("month", ["2021-06", "2020-09"])
def test_a_reader_can_compare_any_period_with_those_before_it(report, month):
    page, months = report(), reviews()["day"].dt.strftime("%Y-%m")
    page.locator("#by-period").select_option(f"{month} against all before")
    texts = reviews()["review"][months <= month]
    found = hitopic.topic_changes(model(), texts, months[months <= month] == month).set_index("topic")
    clear = found[found["q_value"] < 0.05]
    assert (
        ids(page, ":is(.rising, .falling) .finding") == list(clear.index) == [leaf_of(3)] * (month > "2021")
    )
    for id, own in clear.iterrows():
        expect(page.locator(f'.rising [data-id="{id}"]')).to_contain_text(
            f"+{100 * own['difference']:.1f} points"
        )


def test_a_named_column_is_shown_searched_and_downloaded_but_makes_no_chart(report, tmp_path):
    page = report("#?q=south&in=all", shown=["shop", "price"])
    expect(page.locator(".fact strong").first).to_have_text(str((reviews()["shop"] == "South").sum()))
    expect(page.locator("article").first).to_contain_text("shop South")
    expect(page.locator('[data-title="shop"], [data-title="price"]')).to_have_count(0)
    assert '"South"' in download(page, tmp_path, control="#csv").read_text(encoding="utf-8")


def test_the_figures_of_codes_are_shown_only_while_they_hold(report):
    accuracy = {"0": (0.8, 0.62, 40), "1": (np.nan, 0.0, 3)}
    page = report(accuracy=accuracy, corrected={"0": (0.4, 0.35, 0.46)}, n_checked=200, checked_in="may.csv")
    expect(page.locator('.codes [data-id="0"]')).to_contain_text("40.0% (35.0% to 46.0%)80%62%40")
    expect(page.locator('.codes [data-id="1"]')).to_contain_text("unknown0%3")
    tick(page, "shop", "North")
    expect(page.locator(".codes")).not_to_contain_text(re.compile("46.0%|62%"))
    go_to(page, "0")
    expect(page.locator(".facts")).to_contain_text(
        re.compile("by the model’s count40.0% in may.csv as corrected by 200 checked texts.*62%")
    )
    go_to(page, "0", "?q=t0w0")
    expect(page.locator(".facts")).not_to_contain_text(re.compile("corrected|recall"))
    go_to(page, "1")
    page.locator("#refile-0").click()
    press(page, "Enter")
    go_to(page, "0")
    expect(page.locator(".facts")).not_to_contain_text(re.compile("corrected|recall"))
    expect(page.locator("#detail")).to_contain_text("hold only for all texts")
