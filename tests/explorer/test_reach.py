"""An edit says how much it will change before it is made, and the keyboard keeps its place."""

from playwright.sync_api import expect
from sample_trees import news_tree

import hitopic
from explorer.pages import button, download, focused, go_to, listed, outline, press
from explorer.reviews import leaf_of, model, reviews, table


def test_the_number_of_refiled_documents_comes_before_the_choice(show):
    texts = [*reviews()["review"][8:100], *["so t0w0"] * 9, "unknown"]
    rows = hitopic.document_table(model(), texts, metadata={"shop": ["a"] * 96 + ["b"] * 6})
    page = show(hitopic.get_topic_tree(model()), documents=rows, fragment="#?is.shop=b")
    page.locator("article", has_text="so t0w0").first.get_by_role("button", name="Refile").click()
    expect(page.locator("#question")).to_have_text("Refile this text and 8 others with the same words under…")
    press(page, "Escape")
    button(page, "Refile the 5 with known words").click()
    page.locator("#answer").fill(leaf_of(1))
    button(page, "Refile 9 texts").click()
    page.locator(".clear").click()
    assert listed(page)[leaf_of(1)] == (rows["topic_2"] == leaf_of(1)).sum() + 9


def test_a_second_delete_does_not_drop_the_parent_unasked(show, tmp_path):
    page = show(news_tree(), fragment="#0.1")
    press(page, "Delete", "Delete", "Delete")
    expect(page.locator("#question")).to_contain_text("Drop 0 ")
    press(page, "Escape")
    assert list(outline(page)) == ["0", "0.0", "1", "1.0", "1.1"]
    go_to(page, "1.0")
    press(page, "Delete")
    assert "1.0" not in outline(page)
    download(page, tmp_path)
    expect(page.locator("#news")).to_contain_text("hitopic update FOLDER --edits edits-")


def test_the_keyboard_reaches_the_documents_at_once_and_keeps_its_place_after_a_refiling(show):
    page = show(hitopic.get_topic_tree(model()), documents=table(), fragment=f"#{leaf_of(0)}")
    press(page, "Tab", "Enter")
    assert focused(page) == "documents"
    page.locator('#outline [aria-selected="true"]').focus()
    press(page, "d", *["Tab"] * 14)
    following = page.locator("article").nth(6).get_attribute("data-row")
    assert focused(page) == "refile-5"
    press(page, "Enter", "Enter")
    expect(page.locator("article:has(:focus)")).to_have_attribute("data-row", following)
    expect(page.locator("article:has(:focus)")).to_be_in_viewport()
