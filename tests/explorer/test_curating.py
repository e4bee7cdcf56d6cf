"""Editing in the page, and keeping the edits."""

import json

import pytest
from playwright.sync_api import expect
from sample_trees import even_tree, news_tree, tensor_model

from explorer.pages import HOST, button, download, focused, ids, load, outline, press, row, tile
from hitopic.tree import TopicTree

EDITS = [
    {"action": "rename", "names": {"0.1": "Baseball"}},
    {"action": "move", "topic": "0.1", "parent": "1"},
    {"action": "merge", "topics": ["1.0", "1.2"]},
    {"action": "drop", "topics": ["0.0"]},
]
EDITED = {
    "1": (None, "money, market, taxes", 100),
    "1.0": ("1", "Baseball", 80),
    "1.1": ("1", "tax, stock, Börse", 20),
}


def edits_file(folder, edits=EDITS, **fields):
    content = {"format": "hitopic edits", "version": 2, "model": None, "edits": edits, **fields}
    (path := folder / "loaded.json").write_text(json.dumps(content), encoding="utf-8-sig")
    return path


def edit_by_mouse(page):
    tile(page, "0.1").click()
    button(page, "Rename").click()
    page.get_by_role("textbox").fill(" Baseball ")
    button(page.get_by_role("dialog"), "Rename").click()
    button(page, "Move").click()
    page.get_by_role("option").dblclick()
    button(page, "Merge").click()
    page.get_by_role("option", name="budget").click()
    button(page.get_by_role("dialog"), "Merge").click()
    row(page, "0.0").click()
    button(page, "Drop").click()
    button(page.get_by_role("dialog"), "Drop").click()


def edit_by_keyboard(page):
    press(page, "/", *"inning", "Enter", "Escape", "F2", *"Baseball", "Enter", "v", "Enter")
    assert focused(page) == "1.2"
    press(page, "m", "ArrowDown", "ArrowUp", "Enter", "ArrowUp", "ArrowUp", "Delete")
    assert focused(page) == "1"


@pytest.mark.parametrize("edit", [edit_by_mouse, edit_by_keyboard])
def test_the_four_edits_change_the_tree_and_download(show, edit, tmp_path):
    edit(page := show(news_tree()))
    assert outline(page) == EDITED
    expect(page.locator("#summary")).to_have_text("3 topics on 2 levels: 1 › 2")
    file = json.loads(download(page, tmp_path).read_bytes())
    assert file == {"format": "hitopic edits", "version": 3, "model": None, "names": None, "edits": EDITS}


def test_dragging_moves_to_the_level_above_and_merges_within_a_level(show, tmp_path):
    outline(page := show(news_tree()))
    for id, onto in [("1", "0.0"), ("0.1", "0"), ("0.1", "1"), ("1.2", "1.0")]:
        row(page, id).drag_to(row(page, onto))
    assert json.loads(download(page, tmp_path).read_bytes())["edits"] == EDITS[1:3]


def test_edits_outlive_a_reload_and_can_still_be_undone(show):
    before = outline(page := show(news_tree()))
    edit_by_keyboard(page)
    page.reload()
    assert outline(page) == EDITED
    press(page, *["Control+z"] * 5)
    assert outline(page) == before
    expect(button(page, "Undo")).to_be_disabled()
    press(page, *["Control+Shift+z"] * 3)
    button(page, "Redo").click()
    assert outline(page) == EDITED
    assert len(outline(show(even_tree(2, 2), name="other.html"))) == 6


def test_a_second_tab_does_not_overwrite_the_edits_of_the_first(show):
    page = show(news_tree(), fragment="#0")
    with page.context.new_page() as second:
        second.goto(page.url)
        press(second, "r", "A", "Enter")
        expect(page.locator("h2")).to_have_text("A")
    press(page, "m", "Enter")
    expect(page.locator("#download")).to_have_text("Download 2 edits")


def test_a_cancelled_edit_changes_nothing_and_an_empty_name_clears(show):
    page = show(news_tree().relabel({"1": "Cash"}), fragment="#1")
    press(page, "r", *"drop", "Escape", "m", *"zebra", "Enter", "Escape")
    expect(page.locator("h2")).to_have_text("Cash")
    expect(button(page, "Undo")).to_be_hidden()
    press(page, "r", "Delete", "Enter")
    expect(page.locator("h2")).to_have_text("money, market, taxes")


def test_the_last_topics_cannot_be_dropped(show):
    page = show(news_tree().subtree("1"), fragment="#1.0")
    press(page, "Delete", "Delete")
    assert outline(page) == {
        "1": (None, "money, market, taxes", 11.8),
        "1.1": ("1", "tax, stock, Börse", 11.8),
    }
    expect(page.locator("#detail .actions button")).to_have_text(["Rename"])


def test_a_tree_that_lacks_some_children_can_only_be_renamed(show, tmp_path):
    data = tensor_model()[0].get_topic_tree().to_dict()
    del data["topics"][1]
    page = show(TopicTree.from_dict(data), fragment="#0.1")
    expect(page.locator("#detail .actions button")).to_have_text(["Rename"])
    load(page, edits_file(tmp_path))
    expect(page.locator("#clashing")).to_contain_text(
        "Move 0.1 “Baseball” under 1: This page can only rename"
    )


def test_a_notebook_frame_edits_and_downloads_without_storage(show, tmp_path):
    page = show(HOST + news_tree()._repr_html_())
    edit_by_mouse(frame := page.frame_locator("iframe"))
    expect(frame.get_by_role("alert")).to_contain_text("not kept")
    assert json.loads(download(page, tmp_path, frame).read_bytes())["edits"] == EDITS


def test_a_file_adds_to_the_edits_and_undo_takes_it_back(show, tmp_path):
    page = show(news_tree(), fragment="#1")
    press(page, "r", *"Cash", "Enter")
    load(page, edits_file(tmp_path))
    expect(page.locator("#news")).to_contain_text("Loaded 4 edits.")
    assert outline(page) == EDITED | {"1": (None, "Cash", 100)}
    button(page, "Undo").click()
    assert ids(page, "#outline .row:has(.named)") == ["1"]


def test_a_file_that_does_not_fit_is_refused_and_changes_nothing(show, tmp_path):
    page = show(tensor_model()[0].get_topic_tree(), fragment="#0")
    press(page, "r", "A", "Enter")
    before = outline(page)
    for fields, message in [
        ({"model": "0123456789abcdef"}, "made for another model"),
        ({"format": None}, "not a file of hitopic edits"),
        ({"version": 4}, "has version 4"),
        (
            {"edits": [EDITS[0], {"action": "drop", "topics": ["7"]}]},
            'Edit 2 cannot be made. This tree has no topic "7"',
        ),
        ({"edits": [{"action": "merge", "topics": ["0", "1.0"]}]}, "one level"),
        ({"edits": [{"action": "move", "topic": "0.0", "parent": "1.0"}]}, "one level above"),
        ({"edits": [{"action": "group", "topics": ["0"]}]}, "below the roots"),
        ({"edits": [{"action": "refile"}]}, "needs the field “rows”"),
        ({"edits": [{"action": "grow"}]}, "must be rename, merge, move, drop, group, refile, add, split or"),
    ]:
        load(page, edits_file(tmp_path, **fields))
        expect(page.locator("#message.problem")).to_contain_text(message)
        assert outline(page) == before
    (tmp_path / "cut.json").write_text('{"format": ')
    load(page, tmp_path / "cut.json")
    expect(page.locator("#news")).to_contain_text("cut.json was not loaded. Its JSON is broken")
    for text, message in [('{"edits": [1], "edits": []}', "a key twice"), ('["Café"]', "encoding UTF-8")]:
        (tmp_path / "typed.json").write_text(text, encoding="cp1252")
        load(page, tmp_path / "typed.json")
        expect(page.locator("#message.problem")).to_contain_text(message)
