"""A tensor's charts, on a corpus whose busiest month and most prolific author must not win."""

import numpy as np
from playwright.sync_api import expect
from sample_trees import topic
from uneven import corpus, fitted, subject

import hitopic
from explorer.pages import chart, go_to, press
from hitopic import NeuralNCPD, TopicTree, edit


def storm_page(show, **options):
    tree = fitted(learn_from="documents").get_topic_tree()
    storm = subject(tree, "storm")
    return tree, storm, show(tree, fragment=f"#{storm.id}", **options)


def test_neither_volume_nor_five_documents_make_a_peak(show):
    _, storm, page = storm_page(show)
    table = corpus().table
    n_keen, n_sixth = table["author"].eq("Keen").sum(), table["month"].eq(6).sum()
    first, *_, last = chart(page, "author")
    assert first == f"Keen: {storm.rates['author']['Keen']:.1%}, in {n_keen} documents"
    assert last.startswith("Rare: ")
    assert last.endswith("in 5 documents")
    assert chart(page, "month")[3] == "4: no data"
    expect(page.locator(".peak")).to_contain_text(
        f"at 6: {storm.rates['month'][6]:.1%}, in {n_sixth} documents."
    )
    expect(page.locator(".few")).to_have_count(2)
    page.get_by_text("All topics").first.click()
    expect(page.locator(".groups .finding", has_text="storm")).to_contain_text("Keen")


def test_of_two_clear_peaks_the_higher_wins_and_not_the_busier(show):
    rows = [(1, 10, 500), (2, 1500, 5000), (3, 120, 300), (4, 10, 500)]
    shares = {
        "group": [2000 + year for year, _, _ in rows] * 2,
        "topic": ["0"] * 4 + ["1"] * 4,
        "n_filed": [part for _, part, _ in rows] + [n - part for _, part, n in rows],
        "n_documents": [n for _, _, n in rows] * 2,
    }
    shares["share"] = np.divide(shares["n_filed"], shares["n_documents"])
    page = show(TopicTree([topic("0", 0, 0.25, "a"), topic("1", 1, 0.75, "b")]), shares=shares, fragment="#0")
    expect(page.locator(".peak")).to_contain_text("Peak at 2003: 40.0%")


def test_the_page_s_edits_give_the_rates_that_the_model_s_edits_give(show):
    tree, storm, page = storm_page(show)
    other = next(leaf for leaf in tree.levels[-1] if leaf.parent is not storm.parent)
    sibling = next(leaf for leaf in other.parent.children if leaf is not other)
    press(page, "m", *other.id, "Enter")
    go_to(page, sibling.id)
    press(page, "Delete")
    go_to(page, other.parent.id)
    shown = chart(page, "month")
    model = edit.drop(edit.merge(fitted(learn_from="documents"), [other.id, storm.id]), [sibling.id])
    assert shown == chart(
        show(model.get_topic_tree(), fragment=f"#{other.parent.id}", name="b.html"), "month"
    )


def test_a_table_of_shares_takes_the_place_of_the_mode_of_its_name(show):
    X, table, _ = corpus()
    shares = hitopic.topic_shares(fitted(learn_from="documents"), X, table["author"], level=-1, n_resamples=2)
    *_, page = storm_page(show, shares={"author": shares})
    expect(page.locator("#charts h3")).to_have_text(["By month", "By author"])
    assert chart(page, "author")[-1].endswith("5 of 5")


def test_the_positions_of_an_array_are_not_taken_for_periods(show):
    X = np.random.default_rng(0).poisson(np.eye(2).repeat(3, axis=0).repeat(4, axis=1)[:, None] * [[20], [9]])
    page = show(NeuralNCPD(2, n_init=1, random_state=0).fit(X).get_topic_tree())
    expect(page.locator(".groups .finding")).to_have_count(2)
    expect(page.locator(".rising")).to_have_count(0)


def test_a_subtree_without_rates_shows_its_profiles_and_names_no_peak(show):
    profiles = {"year": {2001: 0.2, 2002: 0.7, 2003: 0.1}}
    page = show(TopicTree([topic("0", 0, 0.4, "word", profiles=profiles)]), fragment="#0")
    assert chart(page, "year") == ["2001: 20.0%", "2002: 70.0%", "2003: 10.0%"]
    expect(page.locator(".peak")).to_have_text("")
