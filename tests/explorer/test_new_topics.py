"""Topics that the reader makes from a search or from chosen documents, and splits that she asks for."""

import json
import re
import zlib
from functools import cache

import numpy as np
import pandas as pd
from planted import zipf_texts
from playwright.sync_api import expect
from sklearn.pipeline import make_pipeline

import hitopic
from explorer import reviews
from explorer.pages import button, chart, download, go_to, listed, load, outline, press
from hitopic._command import main

QUERY = "zipper broke OR broken"
ENDINGS = [" the zipper broke", " Broken zipper!", " nice zipper", " the heel broke", *[""] * 16]


def month(n, seed):
    """One review in ten has a broken zipper, and one star."""
    rows, texts = np.arange(n), zipf_texts(range(6), n, seed)
    reviews = [text + ENDINGS[row % len(ENDINGS)] for row, text in enumerate(texts)]
    stars = np.where(rows % len(ENDINGS) < 2, 1, 4 + rows % 2)
    return pd.DataFrame({"review": reviews, "stars": stars, "shop": np.where(rows < n / 4, "North", "South")})


FRAME = month(400, 0)
TEXTS = FRAME["review"]


@cache
def fitted():
    model = hitopic.APHTM((2, 4, 6), max_iter=2, random_state=0)
    return make_pipeline(hitopic.TextVectorizer(), model).fit(TEXTS)


def table(model):
    return hitopic.document_table(model, TEXTS, metadata=FRAME)


def page_of(show, model, **options):
    return show(hitopic.get_topic_tree(model), documents=table(model), outcome="stars", **options)


def save_search(page, query, name):
    page.locator("#search").fill(query)
    press(page, "Enter", "n", *name, "Enter")


def edits_in(path):
    return json.loads(path.read_text())["edits"]


def test_a_search_becomes_a_topic_that_takes_next_months_matches(show, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("reviews.csv", index=False)
    month(200, 1).to_csv("next_month.csv", index=False)
    assert not main(["fit", "reviews.csv", "--text", "review", "--outcome", "stars", "--topics", "2,6"])
    report = tmp_path / "reviews-topics" / "report.html"
    page = show(report.read_text(encoding="utf-8"))
    page.locator("#search").fill(QUERY)
    expect(page.locator(".facts")).to_contain_text(re.compile(r"40 matches.*10\.0%.*1\.00.*−3\.50"))
    button(page, "New topic").click()
    press(page, *"Zippers", "Enter")
    expect(page.locator("#news")).to_contain_text("Made topic 2.0 “Zippers” from the 40 texts")
    expect(page.locator("#detail")).to_contain_text(
        re.compile(r"2\.0Zippers.*40 texts.*10\.0%.*1\.00.*−3\.50")
    )
    path = download(page, tmp_path)
    assert edits_in(path) == [{"action": "add", "name": "Zippers", "query": QUERY}]
    assert not main(["update", "reviews-topics", "--edits", str(path)])
    assert not main(["update", "reviews-topics", "next_month.csv"])
    page = show(report.read_text(encoding="utf-8"), fragment="#2.0", name="later.html")
    expect(page.locator("#detail")).to_contain_text(re.compile(rf"Zippers.*60 texts.*1\.00.*matches {QUERY}"))


def test_the_counts_are_pythons_beside_refiled_and_dropped_documents(show, tmp_path):
    model = hitopic.edit.refile(fitted(), TEXTS[:1], "0.0.0", follow=False)
    page = page_of(show, model)
    before = listed(page)
    save_search(page, QUERY, "Broken")
    assert listed(page)["2.0.0"] == 39
    assert "North" in " ".join(chart(page, "shop"))
    page.locator("#refile-0").click()
    press(page, *"0.0.0", "Enter")
    go_to(page, "1")
    press(page, "Delete")
    save_search(page, "zipper -nice", "Later")
    save_search(page, "heel", "Heels")
    press(page, "v", *"0.0", "Enter")
    edited = hitopic.edit.apply(model, download(page, tmp_path), X=TEXTS)
    assert listed(page) == reviews.counts(table(edited))
    assert listed(page)["3.0.0"] == 38
    assert [id for id in outline(page) if id != "none"] == [t.id for t in hitopic.get_topic_tree(edited)]
    press(page, *["Control+z"] * 6)
    assert listed(page) == before


def test_chosen_documents_become_a_topic(show, tmp_path):
    page = page_of(show, fitted(), width=380, fragment="#?q=heel")
    rows = sorted(int(page.locator("article").nth(at).get_attribute("data-row")) for at in range(3))
    for at in range(3):
        page.locator(f"#choose-{at}").press("Space")
    button(page, "New topic from 3 chosen").first.click()
    press(page, *"Heels", "Enter")
    expect(page.locator("#detail")).to_contain_text(re.compile("Heels.*3 texts.*Similar texts join"))
    expect(page.locator("article :checked")).to_have_count(0)
    press(page, "r", *"Soles", "Enter")
    path = download(page, tmp_path)
    checksums = [zlib.crc32(TEXTS[row].encode()) for row in rows]
    assert edits_in(path)[0] == {"action": "add", "name": "Heels", "rows": rows, "checksums": checksums}
    edited = hitopic.edit.apply(fitted(), path, X=TEXTS)
    assert hitopic.predict_path(edited, TEXTS[rows])[:, -1].tolist() == ["2.0.0"] * 3
    assert [t.name for t in hitopic.get_topic_tree(edited).subtree("2")] == ["Heels", "Heels", "Soles"]


def test_a_split_waits_and_later_edits_get_pythons_ids(show, tmp_path):
    tree = hitopic.get_topic_tree(fitted())
    parent = next(topic for topic in tree.levels[1] if len(topic.children) > 1)
    (leaf, sibling, *_), other = parent.children, next(t for t in tree.levels[1] if t is not parent)
    page = page_of(show, fitted(), fragment=f"#{leaf.id}")
    for number, problem in [("1", "from 2 up"), ("x", "from 2 up"), ("900", "too few")]:
        press(page, "s", *number, "Enter")
        expect(page.locator("#news")).to_contain_text(problem)
    press(page, "s", "3", "Enter")
    expect(page.locator("#detail")).to_contain_text("It will be split into 3 topics")
    expect(page.locator("#detail .actions button")).to_have_count(0)
    go_to(page, sibling.id)
    press(page, "r", *"Sibling", "Enter")
    go_to(page, parent.id)
    press(page, "m", *other.id, "Enter")
    save_search(page, QUERY, "Broken")
    press(page, "v", *other.id, "Enter")
    path = download(page, tmp_path)
    assert edits_in(path)[0] == {"action": "split", "topic": leaf.id, "n_topics": 3}
    edited = hitopic.get_topic_tree(hitopic.edit.apply(fitted(), path, X=TEXTS))
    assert len(edited.levels[-1]) == 6 + 2 + 1
    named = {id: label for id, (_, label, _) in outline(page).items() if label in ("Sibling", "Broken")}
    assert named == {topic.id: topic.name for topic in edited if topic.name}
    assert len(named) == 2
    edits = [*edits_in(path)[:1], {"action": "drop", "topics": [leaf.id]}]
    path.write_text(json.dumps(json.loads(path.read_text()) | {"edits": edits}))
    load(page, path)
    expect(page.locator("#news")).to_contain_text("Edit 2 cannot be made")


def test_a_page_offers_only_what_its_model_can_do(show):
    page = show(hitopic.get_topic_tree(reviews.model()), documents=reviews.table(), fragment="#?q=t0w1")
    expect(page.locator("#choose-0")).to_be_visible()
    expect(button(page, "New topic")).to_have_count(0)


def test_a_page_with_a_sample_says_what_it_cannot_count(show):
    page = page_of(show, fitted(), sample=100)
    save_search(page, QUERY, "Broken")
    expect(page.locator("#detail")).to_contain_text("only the matches in its sample")


def test_a_table_that_has_lost_its_refilings_says_so(show):
    page = show(
        hitopic.get_topic_tree(fitted()), documents=table(fitted()).to_dict("list"), fragment="#?q=heel"
    )
    button(page, "New topic").click()
    expect(page.locator("#advice")).to_contain_text("it cannot tell which")
