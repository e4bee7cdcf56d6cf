"""What the page shows."""

import re
from importlib.resources import files

import numpy as np
import pytest
from playwright.sync_api import expect
from sample_trees import MARKUP, SCRIPTS, even_tree, news_tree, tensor_model, topic, tree_of

from explorer.pages import HOST, button, chart, ids, outline, tile
from hitopic.tree import Document, TopicTree
from hitopic.tree._origin import Origin
from hitopic.tree._word_index import WordIndex


def area(page, id):
    box = tile(page, id).bounding_box()
    return box["width"] * box["height"]


def overflows(page):
    return page.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth")


def test_tiles_are_sized_by_share(show):
    page = show(news_tree())
    assert area(page, "0") / area(page, "1") == pytest.approx(3, rel=0.05)
    assert area(page, "0.0") / area(page, "0.1") == pytest.approx(2, rel=0.05)


def test_the_chosen_topic_shows_words_anchors_rates_and_documents(show):
    page = show(news_tree(), fragment="#0")
    expect(page.locator(".chips button")).to_have_text(["game", "team", "season", "coach", "referee"])
    assert chart(page, "author") == ["Bo: 100.0%, in 60.0% of the data", "Ada: 37.5%, in 40.0% of the data"]
    # No topic has any weight in 2003, so that year has no data.
    assert chart(page, "year") == [
        "2001: 50.0%, in 30.0% of the data",
        "2002: 100.0%, in 60.0% of the data",
        "2003: no data",
        "2004: 0.0%, in 10.0% of the data",
    ]
    expect(page.locator(".peak")).to_contain_text("Highest at 2002: 100.0%")
    page.get_by_text("All 4 values").click()
    expect(page.locator(".line", has_text="2001")).to_contain_text("50.0%")
    expect(page.locator("article .note")).to_have_text(["1. Slice 7 · weight 0.9", "2. Slice 2 · weight 0.5"])


def test_a_phone_needs_no_sideways_scrolling(show):
    page = show(tree_of(("w" * 300, "a very long label " * 20)), width=320, title="t" * 200)
    assert not overflows(page)
    tile(page, "0.0").click()
    assert not overflows(page)
    page.get_by_role("button", name="Topics", expanded=False).click()
    expect(page.get_by_role("treeitem")).to_have_count(2)
    page.get_by_role("searchbox").fill("www")
    expect(page.get_by_role("option")).to_have_count(2)
    assert not overflows(page)
    page.get_by_role("searchbox").fill("")
    page.get_by_role("button", name="Topics", expanded=True).click()
    expect(page.locator("#trail [aria-current]")).to_be_in_viewport()


def test_dark_mode_swaps_ink_and_paper(show):
    page = show(news_tree())
    expect(page.locator("body")).to_have_css("color", "rgb(26, 32, 41)")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("color", "rgb(233, 236, 241)")
    expect(page.locator("body")).to_have_css("background-color", "rgb(18, 21, 26)")


def test_unused_topics_can_still_be_chosen(show):
    sizes = {"0": 1, "1": 0, "1.0": 0, "1.1": 0}
    page = show(TopicTree(topic(id, i, size, f"word{id}") for i, (id, size) in enumerate(sizes.items())))
    tile(page, "1").click(position={"x": 3, "y": 3})
    tile(page, "1.1").click()
    expect(page.locator("h2")).to_have_text("word1.1")


@pytest.mark.parametrize("texts", [MARKUP, SCRIPTS, ("$data", "${script}")])
def test_text_is_shown_as_text(show, texts):
    page = show(tree_of(texts), title=texts[0])
    assert page.locator("h1").text_content() == texts[0]
    assert page.title() == f"0 {texts[1]} · {texts[0]}"
    assert page.locator("h2").text_content() == texts[1]
    assert page.locator(".line .label").all_text_contents() == list(texts)
    assert page.locator(".chips button").all_text_contents() == [*texts, *texts]
    assert page.locator("article .text").all_text_contents() == list(texts)
    page.get_by_role("searchbox").fill(texts[1])
    assert texts[1] in page.locator(".chips mark").all_text_contents()
    button(page, "Rename").click()
    page.get_by_role("textbox").fill(texts[0])
    page.keyboard.press("Enter")
    assert page.locator("h2").text_content() == texts[0]
    assert page.locator("img, b").count() == 0


def data_bytes(path):
    """Return the size of a page without its style and script."""
    return len(path.read_bytes().split(b'<script id="data"')[1].split(b"<script>")[0])


def test_long_and_broken_documents_do_not_break_the_page(show, tmp_path):
    documents = (Document(0, 1, "cut \ud83d\x00"), Document(1, 1, "longer " * 200_000))
    page = show(TopicTree([topic("0", 0, 1, "word", documents=documents)]))
    expect(page.locator("article .text").last).to_contain_text("longer longer …")
    assert data_bytes(tmp_path / "tree.html") < 5000


def test_two_trees_in_a_notebook_touch_neither_it_nor_each_other(show):
    page = show(f"{HOST}<p>Cell</p>{news_tree()._repr_html_()}{tree_of(MARKUP)._repr_html_()}", width=900)
    first, second = (page.frame_locator("iframe").nth(i) for i in range(2))
    tile(first, "0.1").click()
    expect(first.locator("h2")).to_have_text("pitch, bat, inning")
    expect(first.locator("h2")).to_be_visible()
    expect(second.locator("h2")).to_have_text(MARKUP[1])
    assert page.locator("body > *").count() == 3
    assert page.locator("body").inner_text().strip() == "Cell"
    assert page.evaluate("document.querySelector('iframe').contentDocument") is None
    assert page.url.endswith("tree.html")


@pytest.mark.parametrize("stripped", ["iframe", "iframe|style"])
def test_a_notebook_that_strips_the_frame_shows_the_tree_as_text(show, stripped):
    tree = tree_of(MARKUP)
    page = show(HOST + re.sub(rf"<({stripped})\b.*?</\1>", "", tree._repr_html_(), flags=re.DOTALL))
    assert page.locator("body").inner_text().strip() == str(tree)


def test_the_scripts_declare_nothing_global(show):
    assets = files("hitopic._explorer").joinpath("assets").iterdir()
    source = "\n".join(path.read_text(encoding="utf-8") for path in assets if path.name.endswith(".js"))
    names = sorted(
        {"modules", *re.findall(r"^(?:export )?(?:const|let|function) ([\w$]+)", source, re.MULTILINE)}
    )
    # An element with an id is a global of the browser's own making.
    probes = ", ".join(
        f'typeof {name} !== "undefined" && !({name} instanceof Element) && "{name}"' for name in names
    )
    built_in = show(HOST, name="empty.html").evaluate(f"[{probes}].filter(Boolean)")
    assert "state" in names
    assert show(news_tree()).evaluate(f"[{probes}].filter(Boolean)") == built_in


def test_the_policy_allows_only_the_pages_own_script_and_style(show):
    policy = show(news_tree()).locator("meta[http-equiv]").get_attribute("content")
    assert re.sub(r"'sha256-\S+'", "HASH", policy) == (
        "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; "
        "style-src HASH; script-src HASH"
    )


def test_a_name_that_equals_the_first_words_is_still_a_name(show):
    page = show(news_tree().relabel({"1": "money, market, taxes"}), fragment="#1")
    assert ids(page, "#outline .row:has(.named)") == ["1"]


def test_documents_mark_whole_keywords_in_any_case_and_script(show):
    text = "Tax, taxes and syntax in New\nYork: c++ (经济增长) Élan élans"
    words = ("tax", "new york", "c++", "经济", "élan")
    page = show(TopicTree([topic("0", 0, 1, words, documents=(Document(0, 1, text),))]))
    assert page.locator("article mark").all_text_contents() == ["Tax", "New\nYork", "c++", "经济", "Élan"]
    page.get_by_role("searchbox").fill("syntax")
    expect(page.locator("article mark:not(.keyword)")).to_have_text("syntax")
    assert page.locator("article .text").text_content() == text


def test_the_order_of_documents_is_explained(show):
    documents = (Document(4, 0.5, "first"), Document(2, 0.9, "second"))
    detail = show(TopicTree([topic("0", 0, 1, "word", documents=documents)])).locator("#documents")
    expect(detail).to_contain_text("Most typical first")
    expect(detail.locator("article .note")).to_have_text(["1. Row 4 · weight 0.5", "2. Row 2 · weight 0.9"])


@pytest.mark.parametrize("width", [1280, 360])
@pytest.mark.parametrize("fan_outs", [(8, 4), (1, 30)])
def test_no_label_is_cut_or_blank(show, width, fan_outs):
    tree = even_tree(*fan_outs)
    page = show(tree, width=width, fragment="#")
    labels = page.locator(".tile .label, .row .label").evaluate_all(
        """(labels) => labels.filter((label) => label.offsetParent).map((label) => {
            const [own, around] = [label, label.parentNode].map((node) => node.getBoundingClientRect());
            const isCut = label.scrollWidth > label.clientWidth
                || label.scrollHeight > label.clientHeight + 2;
            return isCut || own.bottom > around.bottom + 1 ? label.textContent : "whole";
        })"""
    )
    assert set(labels) == {"whole"}
    shown = ids(page, ".tile")
    assert len(shown) >= 8
    assert page.locator(".tile .label").all_text_contents() == [tree[id].label for id in shown]


def test_slices_are_named_by_the_tensor_that_was_passed(show):
    model, tensor = tensor_model()
    tree = TopicTree.from_json(model.get_topic_tree(X=tensor[[3, 1]]).to_json())
    leaf = next(topic for topic in tree.levels[-1] if topic.documents)
    first = show(tree, fragment=f"#{leaf.id}").locator("article .note").first
    expect(first).to_contain_text(f"1. author: {['Di Ng', 'Bo'][leaf.documents[0].row]} ·")


def test_months_that_were_sorted_as_text_are_drawn_in_time_order(show):
    profiles = {"month": {"Apr": 0.1, "Feb": 0.2, "Mar": 0.7}}
    page = show(TopicTree([topic("0", 0, 1, "word", profiles=profiles)]))
    assert chart(page, "month") == [
        f"{month}: 100.0%, in {volume}.0% of the data"
        for month, volume in [("Feb", 20), ("Mar", 70), ("Apr", 10)]
    ]


def test_a_parent_shows_the_sum_of_its_leaves(show):
    sizes = {"0": 0.4, "0.0": 0.3, "0.1": 0.2, "1": 0.6, "1.0": 0.5}
    page = show(TopicTree(topic(id, i, size, "word") for i, (id, size) in enumerate(sizes.items())))
    assert [size for *_, size in outline(page).values()] == [50, 30, 20, 50, 50]


@pytest.mark.parametrize("letters", ["abcdefghijklmnopqrstuvwxyz", "абвгдежзиклмнопрстуф"])
def test_a_large_tree_with_long_documents_takes_about_two_megabytes(letters, tmp_path):
    random = np.random.default_rng(0)
    words = ["".join(word) for word in random.choice(list(letters), (20_000, 8))]
    topics = []
    for each in even_tree(8, 4, 4):
        texts = (" ".join(words[at] for at in random.integers(20_000, size=300)) for _ in range(5))
        documents = tuple(Document(row, 0.5, text) for row, text in enumerate(texts))
        topics.append(topic(each.id, each.index, each.size, tuple(words[:10]), documents=documents))
    leaves = {each.id: each.size for each in topics if each.level == 2}
    vocabulary = WordIndex.of(words, list(leaves), random.exponential(size=(128, 20_000)))
    TopicTree._of(topics, Origin(leaves, {}, vocabulary, {})).to_html(tmp_path / "tree.html")
    assert len(topics) == 168
    assert 1_400_000 < data_bytes(tmp_path / "tree.html") < 1_900_000
