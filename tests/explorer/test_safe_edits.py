"""No edit is lost, made twice, or put on another topic."""

import json
import re

import pytest
from playwright.sync_api import expect
from sample_trees import even_tree, news_tree, tensor_model

import hitopic
from explorer.pages import button, download, go_to, ids, load, outline, press, row, tile, wait_until_open
from explorer.test_curating import edits_file


@pytest.fixture
def second_tab(tab):
    with tab.context.new_page() as second:

        def open_beside(page):
            second.goto(page.url)
            wait_until_open(second)
            return second

        yield open_beside


def test_quick_undo_and_redo_lose_nothing_beside_an_idle_tab(show, second_tab):
    page = show(news_tree(), fragment="#0")
    idle = second_tab(page)
    for letter in "abcdefghijklmnopqrs":
        press(page, "r", letter, "Enter")
    press(page, *["Control+z"] * 19, *["Control+Shift+z"] * 19)
    for each in (idle, page):
        expect(each.locator("#download")).to_have_text("Download 19 edits")
        expect(each.locator("h2")).to_have_text("s")
    press(page, "Control+z")
    button(idle, "Redo").click()
    expect(page.locator("h2")).to_have_text("s")


def test_an_open_dialog_stays_with_its_topic_when_another_tab_edits(show, second_tab):
    page = show(news_tree(), fragment="#0.1")
    other = second_tab(page)
    press(page, "r", *"Bats")
    press(other, "v", "Enter")
    expect(page.locator("#download")).to_have_text("Download 1 edit")
    press(page, "Enter")
    assert ids(page, "#outline .row:has(.named)") == ["1.2"]
    press(page, "r", "X")
    expect(other.locator("h2")).to_have_text("Bats")
    press(other, "m", *"1.0", "Enter")
    expect(page.locator("#download")).to_have_text("Download 3 edits")
    press(page, "Enter")
    expect(page.locator("#message.problem")).to_contain_text("another tab has merged or removed 1.2 Bats")
    assert outline(page)["1.0"][1] == "Bats"


def test_a_loaded_file_can_be_undone_after_a_reload(show, tmp_path):
    page = show(news_tree(), fragment="#1")
    press(page, "r", *"Cash", "Enter")
    load(page, edits_file(tmp_path))
    expect(page.locator("#download")).to_have_text("Download 5 edits")
    page.reload()
    button(page, "Undo").click()
    expect(page.locator("#download")).to_have_text("Download 1 edit")
    assert outline(page)["1"][1] == "Cash"


def test_edits_that_an_older_page_kept_still_return(show):
    page = show(news_tree(), fragment="#1")
    press(page, "r", "A", "Enter")
    kept = json.dumps([{"action": "rename", "names": {"1": "Old"}}])
    page.evaluate("(kept) => localStorage.setItem(localStorage.key(0), kept)", kept)
    page.reload()
    expect(page.locator("h2")).to_have_text("Old")


def test_a_key_acts_on_the_highlighted_topic(show):
    page = show(even_tree(3, 2))
    tile(page, "1").click(position={"x": 10, "y": 10})
    press(page, "Delete")
    row(page, "0").click()
    row(page, "0.1").click()
    row(page, "2").locator(".twist").click()
    press(page, "Delete")
    assert list(outline(page)) == ["0", "0.0", "2", "2.0", "2.1"]


def test_a_held_enter_or_a_second_tap_drops_one_topic(show):
    page = show(even_tree(2, 2, 2), width=360, fragment="#0.0.0")
    button(page, "Drop").focus()
    for _ in range(2):
        for _ in range(6):
            page.keyboard.down("Enter")
        page.keyboard.up("Enter")
    expect(page.locator("#download")).to_have_text("Download 1 edit")
    go_to(page, "1.0.0")
    box = button(page, "Drop").bounding_box()
    button(page, "Drop").click()
    button(page.get_by_role("dialog"), "Drop").dblclick()
    page.mouse.click(box["x"] + 5, box["y"] + 5)
    assert len(outline(page)) == 12


def test_a_second_enter_does_not_answer_a_closed_dialog(show):
    page = show(even_tree(4), fragment="#0")
    press(page, "r", "A", "Enter")
    page.locator("#answer").dispatch_event("keydown", {"key": "Enter"})
    expect(page.locator("#download")).to_have_text("Download 1 edit")


def test_the_picker_puts_an_exact_name_first(show):
    page = show(even_tree(4).relabel({"1": "Sales tax", "2": "Taxes", "3": "Tax"}), fragment="#0")
    press(page, "m", *"tax")
    assert ids(page, "#choices .row") == ["3", "2", "1"]


def test_the_enter_that_confirms_chinese_input_does_not_submit(show):
    page = show(news_tree(), fragment="#1")
    press(page, "r", "A")
    page.locator("#answer").dispatch_event("keydown", {"key": "Enter", "keyCode": 229})
    expect(page.get_by_role("dialog")).to_be_visible()


def test_a_message_names_all_that_went_and_offers_undo_on_a_phone(show):
    tree = news_tree().relabel({"0": "Sport", "0.0": "Hockey", "0.1": "Baseball"})
    page = show(tree, width=360, fragment="#0.1")
    press(page, "m", *"Hockey", "Enter")
    expect(page.locator("#news")).to_have_text(
        "Merged 0.1 “Baseball” into 0.0 “Hockey”. The name “Baseball” went too."
    )
    press(page, "Delete")
    expect(page.locator("#news")).to_have_text(
        "Dropped 0.0 “Hockey”. That left 0 “Sport” empty, so it was removed."
    )
    button(page, "Undo this edit").click()
    page.locator("#reader").evaluate("(pane) => pane.scrollTop = 9999")
    for selector in ("#undo", "#trail [aria-current]"):
        expect(page.locator(selector)).to_be_in_viewport()
    expect(page.locator("#trail [aria-current]")).to_have_text("0.0 Hockey")


def test_the_last_rounds_file_is_skipped_after_renames_and_has_another_name(show, tmp_path):
    models, paths = [tensor_model()[0]], []
    for name in "AB":
        page = show(models[-1].get_topic_tree(), fragment="#0")
        press(page, "r", name, "Enter")
        paths.append(download(page, tmp_path))
        models.append(hitopic.edit.apply(models[-1], paths[-1]))
    assert len({re.fullmatch(r"edits-[\d-]{17}-(\w{6})\.json", path.name)[1] for path in paths}) == 2
    assert hitopic.edit.apply(models[-1], paths[0]).edits_ == models[-1].edits_
    load(page, paths[0])
    expect(page.locator("#news")).to_contain_text("Loaded 0 edits. Skipped 1 edit")
