"""The search in the page."""

import pytest
from playwright.sync_api import expect
from sample_trees import even_tree, news_tree, tensor_model, topic

from explorer.pages import go_to, ids, press, tile
from hitopic.tree import TopicTree


def found(page, query):
    page.locator("#search").fill(query)
    return ids(page, '#results:not([hidden]) [role="option"]')


def test_search_agrees_with_the_tree(show):
    tree = news_tree().relabel({"1.1": "Team finances"})
    page = show(tree)
    for query in [
        "tax",
        "tax budget",
        "ice,team",
        "team",
        "BO\u0308RSE",
        "referee",
        "e",
        '"tax".',
        "#ice-bat",
        "ada 2002",
    ]:
        page.locator("#search").fill(query)
        assert ids(page, '[role="option"]') == [topic.id for topic in tree.search(query)] != []
    page.locator("#search").fill("(.*")
    expect(page.get_by_role("status")).to_have_text(
        "No topic found. This tree has no vocabulary, "
        "so only its names, keywords, author, and year were searched."
    )


def test_search_lights_its_branches_and_finds_ids(show):
    page = show(news_tree())
    page.locator("#search").fill("puck")
    assert ids(page, ".tile:not(.faded)") == ["0", "0.0"]
    page.get_by_role("option").click()
    page.locator("#detail").get_by_role("button", name="team").click()
    assert ids(page, '[role="option"]') == ["0", "0.0"]
    page.locator("#search").fill("1.0")
    assert ids(page, '[role="option"]') == ["1.0"]


@pytest.mark.parametrize("fan_outs", [(10, 10, 10), (1000,)])
def test_a_thousand_topics_can_be_searched_and_reached(show, fan_outs):
    tree = even_tree(*fan_outs)
    last = tree.levels[-1][-1]
    page = show(tree)
    page.locator("#search").fill("government")
    expect(page.get_by_role("status")).to_have_text(f"{len(tree):,} topics found; the best 200 are listed.")
    page.locator("#search").fill(last.words[0])
    page.keyboard.press("Enter")
    page.keyboard.press("Escape")
    expect(page.locator("h2")).to_have_text(last.label)
    expect(page.locator('#outline [aria-selected="true"]')).to_be_in_viewport()
    expect(tile(page, last.id)).to_be_in_viewport()


def test_small_words_do_not_decide_and_text_without_spaces_is_found(show):
    words = ["ones war", "drugs war", "waste money", "profit cash", "流感 甲型", "tv prices", "prices"]
    tree = TopicTree(topic(str(at), at, 0.1, each) for at, each in enumerate(words))
    page = show(tree := tree.relabel({"3": "Cost of a loan"}))
    for query, expected in [
        ("war on drugs", ["1", "0"]),
        ("a waste of money", ["2"]),
        ("甲型流感", ["4"]),
        ("新的甲型流感疫苗", ["4"]),
        ("prices tv", ["5", "6"]),
        ("on", ["0", "2"]),
    ]:
        assert found(page, query) == [topic.id for topic in tree.search(query)] == expected


def test_search_agrees_with_the_tree_on_odd_words(show):
    words = ["Straße", "ısı", "İzmir", "ΟΔΟΣ", "c#", "covid-19", "__proto__", "ﬁne", "l’état", "经济"]
    tree = TopicTree(topic(str(at), at, 0.1, (word,)) for at, word in enumerate(words))
    page = show(tree)
    for query in [*words, *map(str.upper, words), "état", "经", "#"]:
        assert found(page, query) == [topic.id for topic in tree.search(query)] != [], query
    assert found(page, "constructor") == []


def test_any_word_or_label_finds_its_topics_and_a_lacking_word_says_so(show):
    tree = tensor_model()[0].get_topic_tree(n_words=1)
    page = show(tree)
    for query, place in [("t2w11", "vocabulary: t2w11"), ("Di", "author: di"), ("2016-02", "month: 2016-02")]:
        assert found(page, query) == [topic.id for topic in tree.search(query)] != []
        expect(page.locator("#results .note").first).to_have_text(place)
    assert found(page, "zebra t2w11") == [topic.id for topic in tree.search("t2w11")]
    expect(page.get_by_role("status")).to_contain_text("The model’s vocabulary lacks “zebra”.")
    other = next(root for root in tree.levels[0] if root != tree.search("t2w11")[0].parent)
    assert found(show(tree.subtree(other.id), name="branch.html"), "t2w11") == []
    expect(page.get_by_role("status")).to_contain_text("not in this tree")


def test_search_follows_the_edits(show):
    page = show(news_tree(), fragment="#0.1")
    press(page, "m", *"budget", "Enter", "r", *"Mixed bag", "Enter")
    go_to(page, "1.1")
    press(page, "Delete")
    assert found(page, "inning") == found(page, "bag") == ["1.0"]
    assert found(page, "stock") == []
