"""The explorer in real Chromium. A request, a dialog or a console message fails any test."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from sample_trees import MARKUP, SCRIPTS, even_tree, news_tree, topic, tree_of

from hitopic.tree import Document, TopicTree

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def tab():
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET).new_page(offline=True)


@pytest.fixture
def show(tab, tmp_path):
    """Open a tree, or a page given as text."""
    page, path, surprises = tab, tmp_path / "tree.html", []
    page.set_default_timeout(10_000)
    page.emulate_media(color_scheme="light")
    listeners = dict.fromkeys(["console", "pageerror", "dialog"], lambda event: surprises.append(repr(event)))
    listeners["request"] = lambda r: r.url.startswith(path.as_uri()) or surprises.append(r.url)
    for event, listener in listeners.items():
        page.on(event, listener)

    def show(source, *, width=1280, fragment="", **options):
        if isinstance(source, str):
            path.write_text(source, encoding="utf-8")
        else:
            source.to_html(path, **options)
        page.set_viewport_size({"width": width, "height": 760})
        page.goto(path.as_uri() + fragment)
        # The overview is drawn once more after the first layout.
        page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
        return page

    yield show
    for event, listener in listeners.items():
        page.remove_listener(event, listener)
    assert surprises == []


def tile(page, id):
    return page.locator(f'#map [data-id="{id}"]')


def ids(page, selector):
    return page.locator(selector).evaluate_all("(nodes) => nodes.map((node) => node.dataset.id)")


def focused(page):
    return page.evaluate("document.activeElement.dataset.id ?? document.activeElement.id")


def area(page, id):
    box = tile(page, id).bounding_box()
    return box["width"] * box["height"]


def overflows(page):
    return page.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth")


def test_tiles_are_sized_by_share(show):
    page = show(news_tree())
    assert area(page, "0") / area(page, "1") == pytest.approx(3, rel=0.05)
    assert area(page, "0.0") / area(page, "0.1") == pytest.approx(2, rel=0.05)


def test_a_click_drills_down_and_the_trail_leads_back(show):
    page = show(news_tree())
    tile(page, "1").click(position={"x": 10, "y": 10})
    assert ids(page, ".tile") == ["1.0", "1.1"]
    tile(page, "1.1").click()
    expect(page.locator("h2")).to_have_text("tax, stock, Börse")
    assert ids(page, '[role="treeitem"][aria-selected="true"]') == ids(page, ".tile[aria-current]") == ["1.1"]
    page.get_by_role("navigation").get_by_role("button", name="All topics").click()
    assert len(ids(page, ".tile")) == 6
    page.locator("#strip div").first.click()
    assert ids(page, ".tile") == ["0.0", "0.1"]


def test_the_chosen_topic_shows_words_anchors_profiles_and_documents(show):
    detail = show(news_tree(), fragment="#0").locator("#detail")
    expect(detail.get_by_role("row", name="team")).to_contain_text("20.0%")
    expect(detail.locator(".chips")).to_have_text("referee")
    expect(detail.locator("table").nth(1).get_by_role("rowheader")).to_have_text(["Bo", "Ada"])
    expect(detail.get_by_role("img", name="2001 to 2004, peak 80.0% at 2002")).to_be_visible()
    detail.get_by_text("All 4 values").click()
    expect(detail.get_by_role("row", name="2001")).to_contain_text("20.0%")
    expect(detail.locator("article .note")).to_have_text(["Row 7 · weight 0.9", "Row 2 · weight 0.5"])
    before = detail.locator(".text").bounding_box()["height"]
    detail.get_by_role("button", name="More").click()
    assert detail.locator(".text").bounding_box()["height"] > 2 * before


def test_the_address_follows_the_chosen_topic(show):
    page = show(news_tree(), fragment="#no-such-topic")
    tile(page, "0.1").click()
    assert page.url.endswith("#0.1")
    page.reload()
    expect(page.locator("h2")).to_have_text("pitch, bat, inning")


def test_search_agrees_with_the_tree(show):
    tree = news_tree().relabel({"1.1": "Team finances"})
    page = show(tree)
    for query in ["tax", "tax budget", "ice,team", "team", "BO\u0308RSE", "referee", "e"]:
        page.get_by_role("searchbox").fill(query)
        assert ids(page, '[role="option"]') == [topic.id for topic in tree.search(query)] != []
    page.get_by_role("searchbox").fill("(.*")
    expect(page.get_by_role("status")).to_contain_text("No topic")


def test_search_lights_its_branches_and_finds_ids(show):
    page = show(news_tree())
    page.get_by_role("searchbox").fill("puck")
    assert ids(page, ".tile:not(.faded)") == ["0", "0.0"]
    page.get_by_role("option").click()
    page.locator("#detail").get_by_role("button", name="team").click()
    assert ids(page, '[role="option"]') == ["0", "0.0"]
    page.get_by_role("searchbox").fill("1.0")
    assert ids(page, '[role="option"]') == ["1.0"]


def test_the_list_follows_the_keys_of_an_aria_tree(show):
    page = show(news_tree())
    steps = [("Tab", "search"), ("Tab", "0"), ("ArrowDown", "1"), ("ArrowRight", "1"), ("ArrowRight", "1.0")]
    for key, expected in [*steps, ("End", "1.1"), ("ArrowUp", "1.0"), ("ArrowLeft", "1")]:
        page.keyboard.press(key)
        assert focused(page) == expected, key
    expect(page.get_by_role("treeitem", expanded=True, selected=True, level=1)).to_contain_text("money")
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("Home")
    assert ids(page, '[role="treeitem"]') == ["0", "1"]
    expect(page.locator("h2")).to_have_text("game, team, season")


def test_the_overview_and_the_search_work_by_keyboard(show):
    page = show(news_tree())
    page.get_by_role("navigation").get_by_role("button").focus()
    steps = [("Tab", "0"), ("Enter", "0.0"), ("ArrowRight", "0.1"), ("Space", "0.1"), ("Escape", "0.0")]
    for key, expected in [*steps, ("Tab", "detail"), ("/", "search")]:
        page.keyboard.press(key)
        assert focused(page) == expected, key
    page.keyboard.type("tax")
    for key, expected in [("Enter", "1.1"), ("ArrowDown", "1.0"), ("Escape", "search")]:
        page.keyboard.press(key)
        assert focused(page) == expected, key
    expect(page.get_by_role("searchbox")).to_be_empty()
    expect(page.get_by_role("treeitem", selected=True)).to_contain_text("budget")


def test_a_phone_needs_no_sideways_scrolling(show):
    page = show(tree_of(("w" * 300, "a very long label " * 20)), width=320, title="t" * 200)
    assert not overflows(page)
    tile(page, "0.0").click()
    assert not overflows(page)
    page.get_by_role("button", name="List", expanded=False).click()
    expect(page.get_by_role("treeitem")).to_have_count(2)
    page.get_by_role("searchbox").fill("www")
    expect(page.get_by_role("option")).to_have_count(2)
    assert not overflows(page)
    page.get_by_role("searchbox").fill("")
    expect(tile(page, "0.0")).to_be_in_viewport()


def test_dark_mode_swaps_ink_and_paper(show):
    page = show(news_tree())
    expect(page.locator("body")).to_have_css("color", "rgb(26, 32, 41)")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("color", "rgb(233, 236, 241)")
    expect(page.locator("body")).to_have_css("background-color", "rgb(18, 21, 26)")


@pytest.mark.parametrize("fan_outs", [(10, 10, 10), (1000,)])
def test_a_thousand_topics_can_be_searched_and_reached(show, fan_outs):
    tree = even_tree(*fan_outs)
    last = tree.levels[-1][-1]
    page = show(tree)
    page.get_by_role("searchbox").fill("government")
    expect(page.get_by_role("status")).to_have_text(f"{len(tree):,} topics found; the best 200 are listed")
    page.get_by_role("searchbox").fill(last.words[0])
    page.keyboard.press("Enter")
    page.keyboard.press("Escape")
    expect(page.locator("h2")).to_have_text(last.label)
    expect(page.get_by_role("treeitem", selected=True)).to_be_in_viewport()
    expect(tile(page, last.id)).to_be_in_viewport()


def test_unused_topics_can_still_be_chosen(show):
    sizes = {"0": 1, "1": 0, "1.0": 0, "1.1": 0}
    page = show(TopicTree(topic(id, i, size, f"word{id}") for i, (id, size) in enumerate(sizes.items())))
    tile(page, "1").click(position={"x": 3, "y": 3})
    tile(page, "1.1").click()
    expect(page.locator("h2")).to_have_text("word1.1")


@pytest.mark.parametrize("texts", [MARKUP, SCRIPTS, ("$data", "${script}")])
def test_text_is_shown_as_text(show, texts):
    page = show(tree_of(texts), title=texts[0])
    assert page.title() == page.locator("h1").text_content() == texts[0]
    assert page.locator("h2").text_content() == texts[1]
    assert page.locator("#detail th").all_text_contents() == [*texts, *texts]
    assert page.locator(".chips button").all_text_contents() == list(texts)
    assert page.locator("article .text").all_text_contents() == list(texts)
    page.get_by_role("searchbox").fill(texts[1])
    assert texts[1] in page.locator("#results mark").all_text_contents()
    assert page.locator("img, b").count() == 0


def test_long_and_broken_documents_do_not_break_the_page(show, tmp_path):
    documents = (Document(0, 1, "cut \ud83d\x00"), Document(1, 1, "long " * 200_000))
    page = show(TopicTree([topic("0", 0, 1, "word", documents=documents)]))
    expect(page.locator("article .text").last).to_contain_text("long …")
    assert (tmp_path / "tree.html").stat().st_size < 50_000


def test_two_trees_in_a_notebook_touch_neither_it_nor_each_other(show):
    host = "<!doctype html><meta charset=utf-8><link rel=icon href=data:,><style>h2 {display: none}</style>"
    page = show(f"{host}<p>Cell</p>{news_tree()._repr_html_()}{tree_of(MARKUP)._repr_html_()}", width=900)
    first, second = (page.frame_locator("iframe").nth(i) for i in range(2))
    tile(first, "0.1").click()
    expect(first.locator("h2")).to_have_text("pitch, bat, inning")
    expect(first.locator("h2")).to_be_visible()
    expect(second.locator("h2")).to_have_text(MARKUP[1])
    assert page.locator("body > *").count() == 3
    assert page.evaluate("[typeof topics, document.querySelector('iframe').contentDocument]") == [
        "undefined",
        None,
    ]
    assert page.url.endswith("tree.html")
