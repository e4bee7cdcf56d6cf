"""The matches of a search get the figures of a topic. pandas and SciPy are the oracles."""

import re
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from sample_trees import topic
from scipy import stats
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

import hitopic
from explorer.pages import button, chart, ids, press, tick, wait_until_open
from explorer.reviews import N_ROWS, leaf_of, model, reviews
from hitopic.tree import TopicTree

CLOTHING = Path(__file__).parents[3] / "shared" / "data" / "clothing.csv.gz"
# What every so many reviews add, and whether that is a broken zipper.
REMARKS = [("The zipper broke.", 1), ("A broken zipper!", 1), ("Both zippers broke", 1), ("Nice zipper", 0)]


@cache
def table():
    """Those with a broken zipper rate low, and half of them are from one month."""
    rows, frame = np.arange(N_ROWS), reviews().copy()
    kinds = np.where((rows % 5 == 0) & (rows < N_ROWS - 10), rows // 5 % 4, len(REMARKS))
    frame["review"] += np.array([*(f" {text}" for text, _ in REMARKS), ""])[kinds]
    is_broken = np.array([*(flag for _, flag in REMARKS), 0], bool)[kinds]
    frame["stars"] = frame["stars"].mask(is_broken, 1 + rows % 7 // 4)
    frame["day"] = frame["day"].mask(is_broken & (rows % 3 == 0), pd.Timestamp("2020-06-05"))
    frame["order"] = [f"AB-{7000 + row}" for row in rows]
    return hitopic.document_table(model(), frame["review"], metadata=frame.assign(product=500 + rows // 4))


def broken(rows):
    return rows["text"].str.contains("zipper") & rows["text"].str.contains("broke")


@pytest.fixture
def report(show):
    return lambda **more: show(hitopic.get_topic_tree(model()), documents=table(), outcome="stars", **more)


def offer(page, label):
    return page.locator("#offers button", has=page.locator(f'bdi:text-is("{label}")'))


def assert_figures(page, matches, texts, base):
    """`matches` says which of the rows `texts` are counted. `base` is how the page must name those rows."""
    own, others = texts["stars"][matches].dropna(), texts["stars"][~matches].dropna()
    facts = page.locator(".fact").all_inner_texts()
    assert int(facts[0].split()[0]) == matches.sum()
    assert facts[1] == f"{matches.mean():.1%} of all {len(texts)} {base}"
    assert facts[2].startswith(f"{own.mean():.2f} mean stars")
    pattern = rf"(\S+) against the other {len(others)} {base} \(95% interval (\S+) to (\S+)\)"
    difference, *ends = map(float, re.fullmatch(pattern, facts[3].replace("−", "-")).groups())
    assert difference == pytest.approx(own.mean() - others.mean(), abs=0.005)
    assert ends == pytest.approx(
        stats.ttest_ind(own, others, equal_var=False).confidence_interval(), abs=0.06
    )


@pytest.mark.parametrize("width", [1280, 375])
def test_a_reader_learns_how_many_reviews_have_a_broken_zipper_and_how_they_rate(report, width):
    page, texts = report(width=width), table().query("text != ''")
    page.locator("#search").press_sequentially("broken zipper")
    for form, text in [("broke", "zipper broke"), ("zippers", "zippers broke")]:
        expect(offer(page, form)).to_have_text(f"{form} +{texts['text'].str.contains(text).sum()}")
        offer(page, form).click()
    expect(page.locator("#search")).to_have_value("(broken OR broke) (zipper OR zippers)")
    assert_figures(page, broken(texts), texts, "texts")
    for selector in ("#found", "#syntax", ".facts"):
        expect(page.locator(selector)).to_be_in_viewport(ratio=1)
    north = broken(texts)[texts["shop"] == "North"]
    assert f"North: {north.mean():.1%}, {north.sum()} of {len(north)}" in chart(page, "shop")
    expect(page.locator(".peak")).to_contain_text("Peak at 2020-06")


@pytest.mark.skipif(not CLOTHING.exists(), reason="the clothing reviews are not beside the repository")
def test_so_does_a_reader_of_the_real_clothing_reviews(show):
    frame = pd.read_csv(CLOTHING)
    texts, stars = frame["Review Text"].fillna(""), frame["Rating"]
    steps = CountVectorizer(min_df=10), hitopic.APHTM(3, max_iter=1, random_state=0)
    pipe = make_pipeline(*steps).fit(texts[:500])
    rows = hitopic.document_table(pipe, texts, metadata=stars)
    page = show(hitopic.get_topic_tree(pipe), documents=rows, outcome="Rating")
    page.locator("#search").fill("broken zipper")
    offer(page, "broke").click()
    found = texts.str.contains(r"(?i)\bzipper\b") & texts.str.contains(r"(?i)\bbroken?\b")
    others = stars[~found & (texts != "")]
    expect(page.locator(".facts")).to_contain_text(
        f"{found.sum()} matches{found.sum() / (texts != '').sum():.2%} of all {(texts != '').sum():,} texts"
        f"{stars[found].mean():.2f} mean Rating−{others.mean() - stars[found].mean():.2f} against the other"
    )


def test_under_a_filter_and_in_a_topic_the_base_is_all_texts_that_pass(report):
    page = report(fragment="#?q=zip*+brok*&is.shop=North&is.shop=South")
    texts = table().query("text != '' and shop in ('North', 'South')")
    assert_figures(page, broken(texts), texts, "texts that pass the filters")
    inside = texts["topic_2"] == leaf_of(2)
    result = page.locator(f'#results [data-id="{leaf_of(2)}"]')
    expect(result).to_contain_text(f"{(broken(texts) & inside).sum()} of {inside.sum()} texts")
    result.click()
    assert_figures(page, broken(texts) & inside, texts, "texts that pass the filters")
    button(page, f"Show all {broken(texts).sum()}").click()
    assert_figures(page, broken(texts), texts, "texts that pass the filters")


def test_in_a_sample_the_base_is_the_sample(report):
    page = report(fragment="#?q=-xyz", sample=100)
    assert re.fullmatch(
        r"100.0% of all (99|100) texts in the sample", page.locator(".fact").nth(1).inner_text()
    )


def test_a_few_matches_have_no_peak_and_filtered_months_are_no_gaps(report):
    page = report(fragment="#?q=t3w0+nice")
    assert 0 < page.locator("article").count() < 30
    expect(page.locator(".peak")).to_have_text("No period clearly stands out.")
    for id in ("", leaf_of(0)):
        page = report(fragment=f"#{id}?from.day=2021-01-01")
        assert chart(page, "day")[0] == "2020-01: filtered out"
        expect(page.locator(".peak")).to_contain_text("The filters hide 12 periods.")
        expect(page.locator(".gap")).to_have_count(0)


def test_a_search_covers_all_topics_whatever_came_before(report):
    page = report()
    page.locator("#search").fill(leaf_of(0))
    press(page, "Enter")
    expect(page.locator("h2")).to_contain_text("Search")
    page.get_by_role("button", name=f"Open topic {leaf_of(0)}").click()
    expect(page.locator("#search")).to_be_empty()
    page.locator("#search").fill("zipper")
    press(page, "ArrowDown")
    page.locator("#search").fill("nice")
    expect(page.locator(".fact").first).to_have_text(f"{table()['text'].str.contains('Nice').sum()} matches")


def test_ids_row_labels_parts_of_words_and_titles_are_offered(report):
    page = report()
    for query, rows in {
        "1017": [17],
        "row 1017": [17],
        "ab-7017": [17],
        "504": [16, 17],
        "zipper": [],
    }.items():
        page.locator("#search").fill(query)
        assert page.locator("#named article").evaluate_all("(all) => all.map((a) => +a.dataset.row)") == rows
    page.locator("#search").fill("inal")
    expect(offer(page, "*inal*")).to_have_text("*inal* +1")
    page.locator("#search").fill('"title 797"')
    expect(page.locator(".fact").first).to_have_text("0 matches")
    offer(page, "in title and order").click()
    page.reload()
    wait_until_open(page)
    expect(page.locator("#documents article")).to_have_attribute("data-row", "797")


def test_back_returns_to_each_search_and_the_address_has_the_order_and_the_level(report):
    page = report()
    button(page, "4 finer").click()
    button(page, "Typical").click()
    for query in ("zipper", "broke"):
        page.locator("#search").select_text()
        page.locator("#search").press_sequentially(query)
    for query in ("zipper", ""):
        page.go_back()
        expect(page.locator("#search")).to_have_value(query)
    page.reload()
    assert page.url.endswith("#?order=typical&level=1")
    expect(page.locator('[aria-pressed="true"]')).to_have_text(["4 finer", "Typical"])


def test_on_a_phone_every_filter_can_be_cleared_and_a_lacking_word_is_named(report):
    page = report(width=320)
    for column, group in [("shop", "North"), ("day", "2020-06"), ("stars", "1")]:
        tick(page, column, group)
        press(page, "Escape")
    page.locator("#search").fill("zipper qqq")
    expect(page.locator("#found")).to_contain_text("No text has “qqq”.")
    assert page.locator(".clear").count() == 3
    for each in [page.locator("#found"), *page.locator(".clear").all()]:
        expect(each).to_be_in_viewport(ratio=1)


def test_a_map_too_narrow_for_areas_shows_the_sizes_as_bars(show):
    sizes = [0.24, 0.18, 0.18, 0.15, 0.13, 0.12]
    words = "extraordinarily uncomfortable underneathwear"
    page = show(TopicTree(topic(str(at), at, size, words * 2) for at, size in enumerate(sizes)), width=320)
    expect(page.locator("#hint")).to_have_text("The bars show size.")
    bars = page.locator(".tile").evaluate_all("(all) => all.map((t) => getComputedStyle(t.lastChild).width)")
    lengths = np.array([float(bar.removesuffix("px")) for bar in bars])
    assert lengths / lengths.sum() == pytest.approx([sizes[int(id)] for id in ids(page, ".tile")], abs=0.002)
