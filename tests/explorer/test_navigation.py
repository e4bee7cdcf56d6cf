"""Moving about the page, and keeping one's place in it."""

import pytest
from playwright.sync_api import expect
from sample_trees import even_tree, news_tree

from explorer.pages import button, focused, ids, outline, press, row, tile


def test_a_click_drills_down_and_the_trail_leads_back(show):
    page = show(news_tree())
    tile(page, "1").click(position={"x": 10, "y": 10})
    assert ids(page, ".tile") == ["1.0", "1.1"]
    tile(page, "1.1").click()
    expect(page.locator("h2")).to_have_text("tax, stock, Börse")
    assert ids(page, '[role="treeitem"][aria-selected="true"]') == ids(page, ".tile[aria-current]") == ["1.1"]
    page.get_by_role("navigation").get_by_role("button", name="All topics").click()
    assert len(ids(page, ".tile")) == 6


def test_the_address_follows_the_chosen_topic(show):
    page = show(news_tree(), fragment="#no-such-topic")
    expect(page.locator("#message.problem")).to_contain_text("no topic “no-such-topic”")
    tile(page, "0.1").click()
    assert page.url.endswith("#0.1")
    page.reload()
    expect(page.locator("h2")).to_have_text("pitch, bat, inning")


def test_the_list_follows_the_keys_of_an_aria_tree(show):
    page = show(news_tree())
    button(page, "Load edits").focus()
    steps = [("Tab", "0"), ("ArrowDown", "1"), ("ArrowRight", "1"), ("ArrowRight", "1.0")]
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
    tile(page, "0").focus()
    steps = [("Home", "0"), ("Enter", "0.0"), ("ArrowRight", "0.1"), ("Space", "0.1"), ("Escape", "0.1")]
    for key, expected in [*steps, ("/", "search")]:
        page.keyboard.press(key)
        assert focused(page) == expected, key
    page.keyboard.type("tax")
    for key, expected in [("Enter", "1.1"), ("ArrowDown", "1.0"), ("Escape", "1.0")]:
        page.keyboard.press(key)
        assert focused(page) == expected, key
    expect(page.get_by_role("searchbox")).to_be_empty()
    expect(page.get_by_role("treeitem", selected=True)).to_contain_text("budget")


def test_back_and_forward_walk_the_topics_but_not_the_arrow_keys(show):
    page = show(news_tree(), title="News")
    for id in ("0", "0.1", "1"):
        row(page, id).click()
    press(page, "ArrowDown", "ArrowDown")
    expect(page).to_have_title("1.1 tax, stock, Börse · News")
    for title in (
        "1 money, market, taxes · News",
        "0.1 pitch, bat, inning · News",
        "0 game, team, season · News",
        "News",
    ):
        page.go_back()
        expect(page).to_have_title(title)
    page.go_forward()
    expect(page.locator("h2")).to_have_text("game, team, season")


def test_back_finds_a_topic_whose_id_has_changed(show):
    page = show(news_tree(), fragment="#0.1")
    row(page, "0.0").click()
    row(page, "0").click()
    press(page, "m", "Enter")
    page.go_back()
    expect(page.locator("#detail .id")).to_have_text("Topic 1.2, was 0.0")
    assert page.url.endswith("#1.2")


def test_back_walks_the_topics_that_were_opened_by_keyboard(show):
    page = show(news_tree())
    row(page, "0").focus()
    press(page, "Enter", "ArrowDown", "ArrowDown", "Enter", "ArrowDown", "Enter")
    for label in ("pitch, bat, inning", "game, team, season", "All topics"):
        page.go_back()
        expect(page.locator("h2")).to_have_text(label)


def test_a_history_call_that_throws_stops_nothing_and_the_address_catches_up(show):
    page = show(news_tree(), fragment="#0.0")
    page.evaluate(
        "() => { history.pushState = history.replaceState = () => { throw new Error('Too many'); }; }"
    )
    row(page, "0.1").click()
    expect(page.locator("h2")).to_have_text("pitch, bat, inning")
    press(page, "Delete")
    assert list(outline(page)) == ["0", "0.0", "1", "1.0", "1.1"]
    page.evaluate("delete history.pushState, delete history.replaceState")
    page.wait_for_url("**#0")


def test_a_search_leaves_the_reader_in_place(show):
    page = show(news_tree(), width=800, fragment="#0")
    page.locator("#reader").evaluate("(pane) => pane.scrollTop = 60")
    page.get_by_role("searchbox").fill("goal")
    press(page, "Escape")
    expect(page.get_by_role("searchbox")).to_be_empty()
    assert page.locator("#reader").evaluate("(pane) => pane.scrollTop") == 60


def test_the_arrow_of_a_branch_leaves_the_chosen_topic(show):
    page = show(news_tree(), fragment="#0.1")
    row(page, "1").locator(".twist").click()
    row(page, "0").locator(".twist").click()
    assert ids(page, '[role="treeitem"]') == ["0", "1", "1.0", "1.1"]
    expect(page.locator("h2")).to_have_text("pitch, bat, inning")


@pytest.mark.parametrize("width", [1280, 360])
def test_escape_keeps_the_focus_on_the_readers_topic(show, width):
    page = show(news_tree(), width=width)
    press(page, "/", *"puck", "Enter", "Escape")
    assert focused(page) == "0.0"
    press(page, "Escape", "Escape", "Escape")
    assert focused(page) == "0"


def test_a_double_click_goes_down_one_level(show):
    page = show(even_tree(2, 2, 2))
    tile(page, "0").dblclick(position={"x": 10, "y": 10})
    expect(page.locator("#detail .id")).to_have_text("Topic 0")
