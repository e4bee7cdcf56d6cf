"""The page of a `ByPassage`. The table of `hitopic.mentions` is the oracle for every count and mark."""

import io
import pickle
import re
from functools import cache

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from several_themes import leaf_of, reviews, unfitted

import hitopic
from explorer.pages import button, chart, download, go_to, held_texts, ids, listed, load, press, tick

pytestmark = pytest.mark.filterwarnings("ignore:.*have the same word counts as a refiled")

ODD_TEXTS = [
    "",
    "nothing known here",
    "😀😀 the price is a bargain, 𝒜 parcel arrived late and Zippers 😀; <b>faded</b> dye \ud83d",
    "the zipper is stuck, the price is expensive",
    "the zipper is stuck; refund with a voucher",
]


@cache
def frame():
    """Zippers cost two stars, and three in the shop "North". Every fifth text has a clause of two themes."""
    (texts, truth), random = reviews(500), np.random.default_rng(1)
    mixed = random.choice(["zipper", "price", "faded", "loose", "late"], len(texts))
    texts = [f"{text} {mixed[row]}" if row % 5 == 0 else text for row, text in enumerate(texts)] + ODD_TEXTS
    has_zipper = np.array(["zipper" in own for own in truth] + [False] * len(ODD_TEXTS))
    shops = random.choice(["North", "South", "East"], len(texts))
    stars = random.integers(4, 6, len(texts)) - has_zipper * (2 + (shops == "North"))
    table = pd.DataFrame({"stars": stars, "shop": shops, "author": random.integers(150, size=len(texts))})
    return table.assign(review=pd.Series(texts, dtype=object)).set_axis(table.index + 1000)


@cache
def model():
    return unfitted().fit(frame()["review"])


def table(fitted=None):
    return hitopic.document_table(fitted or model(), frame()["review"], metadata=frame())


def counts(fitted, texts):
    found = hitopic.mentions(fitted, texts)
    pairs = pd.concat(
        [found[["row", "topic"]], found[["row"]].assign(topic=found["topic"].str.partition(".")[0])]
    )
    n_none = len(texts) - found["row"].nunique()
    return pairs.drop_duplicates()["topic"].value_counts().to_dict() | ({"none": n_none} if n_none else {})


@pytest.fixture
def report(show):
    def report(part=lambda tree: tree, **options):
        return show(part(model().get_topic_tree()), **{"documents": table(), "outcome": "stars", **options})

    return report


def test_the_table_has_each_texts_main_topic_and_all_that_it_mentions():
    rows, texts = table(), frame()["review"]
    assert rows.index.equals(texts.index)
    assert rows["text"].tolist() == texts.tolist()
    assert (rows[["topic_0", "topic_1"]].fillna("").to_numpy() == model().predict_path(texts)).all()
    listed = pd.concat([rows["mentions_0"], rows["mentions_1"]]).explode().value_counts().to_dict()
    assert listed | {"none": 2} == counts(model(), texts)
    assert rows["share_1"].min() < 0.5 < rows["share_1"].max() == 1
    clauses = pd.Series([text for text in texts if re.fullmatch("the [a-z ]+", text)])
    whole, cut = (hitopic.document_table(each, clauses) for each in (model().model_, model()))
    assert cut["fit"].tolist() == pytest.approx(whole["fit"].tolist())
    strict = hitopic.document_table(model(), texts, min_fit=0.5)
    assert (strict["topic_1"].fillna("") == model().predict_path(texts, min_fit=0.5)[:, 1]).all()
    assert hitopic.document_table(model(), ["", None])["mentions_1"].tolist() == [[], []]


@pytest.mark.parametrize("cluster", [None, pytest.param("author", marks=pytest.mark.slow)])
def test_counts_and_findings_are_pythons_under_filters(report, cluster):
    page = report(cluster=cluster)
    for address, rows in {"": frame(), "is.shop=South": frame().query("shop == 'South'")}.items():
        page.goto(f"{page.url.partition('#')[0]}#?{address}")
        expect(page.locator(".fact strong").first).to_have_text(str(len(rows)))
        assert listed(page) == counts(model(), rows["review"])
        found = hitopic.topic_outcomes(
            model(), rows["review"], rows["stars"], level=-1, cluster=cluster and rows[cluster]
        )
        for card, sign in [("low", 1), ("high", -1)]:
            clear = found[(found["q_value"] < 0.05) & (sign * found["impact"] > 0)]
            assert ids(page, f".{card} .finding") == list(clear.sort_values("impact", key=abs)["topic"])[::-1]
        worst = found.loc[found["impact"].idxmax()]
        expect(page.locator(".low .finding .strong").first).to_have_text(f"+{worst['impact']:.2f}")
        expect(page.locator(".low .finding").first).to_contain_text(
            "Mean {mean:.2f} in {n_documents} texts. Difference {difference:+.2f} "
            "(95% interval {low:+.2f} to {high:+.2f})".format(**worst).replace("-", "−")
        )
    go_to(page, "0")
    shares = hitopic.topic_shares(model(), frame()["review"], frame()["shop"]).query("topic == '0'")
    bar = "{group}: {share:.1%}, {n_filed} of {n_documents}"
    assert set(chart(page, "shop")) == {bar.format(**row) for row in shares.to_dict("records")}


def test_passages_and_anchors_are_marked_in_the_whole_text_of_a_sorted_table(report):
    rows, leaf = table().iloc[::-1].iloc[:40], leaf_of(model(), "zipper")
    page = report(documents=rows, fragment=f"#{leaf}")
    while page.locator("#more").count():
        page.locator("#more").click()
    shown = page.locator("article").evaluate_all(
        """(all) => all.map((each) => [Number(each.dataset.row), ...[".text", ".passage", ".anchor", ".home"]
            .map((name) => [...each.querySelectorAll(name)]
            .map((at) => at.dataset.id ?? at.textContent.toWellFormed()))])"""
    )
    found = hitopic.mentions(model(), rows["text"])
    own = found[found["topic"] == leaf]
    assert {row for row, *_ in shown} == set(own["row"])
    for row, [text], passages, anchors, others in shown:
        assert text == rows["text"].iloc[row].replace("\ud83d", "\ufffd")
        assert passages == own.loc[own["row"] == row, "text"].tolist()
        assert bool(anchors) == own.loc[own["row"] == row, "anchor"].notna().any()
        assert set(others) == set(found.loc[found["row"] == row, "topic"]) - {leaf}
    assert {row: anchors for row, _, _, anchors, _ in shown}[2] == ["Zippers"]
    saved = pd.read_csv(download(page, page.url[7:].rpartition("/")[0], control="#csv"), index_col="row")
    assert saved.loc[rows.index[0], "passages"] == "the zipper is stuck"
    assert saved.loc[rows.index[0], "mentions_1"].count(";") == 1


def random_edit(
    page, random, actions=("anchor", "anchor", "refile", "refile", "query", "merge", "move", "drop")
):
    """Make one edit with the page's own controls."""
    leaves = [id for id in listed(page) if "." in id]
    leaf = str(random.choice(leaves))
    action = random.choice(actions)
    go_to(page, leaf)
    controls = page.locator(
        {"anchor": ".remove", "refile": "[id^=refile-]", "query": "#rename"}.get(action, f"#{action}")
    )
    if not controls.count() or (action in ("merge", "drop") and len(leaves) < 5):
        return
    if action == "query":
        page.locator("#search").fill(str(random.choice(["stuck -snag", '"is pretty"', "refund* OR dye"])))
        controls = page.locator("#save-search")
    controls.nth(int(random.integers(controls.count()))).click()
    if action == "refile" and page.locator("#question").inner_text() == "Which passage?":
        press(page, "ArrowDown", "Enter")
    if action != "anchor":
        press(page, "Enter")
    if page.locator("dialog[open]").count():
        press(page, "Escape")


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (1, 2, 3))])
def test_random_edits_count_as_python_does(report, tmp_path, seed):
    rows, random = table().query("stars > 1").sort_values("shop"), np.random.default_rng(seed)
    page = report(documents=rows)
    for _ in range(8):
        random_edit(page, random)
    edited = hitopic.edit.apply(model(), download(page, tmp_path), X=rows["text"])
    assert len(edited.edits_) >= 4
    assert listed(page) == counts(edited, rows["text"])
    tick(page, "shop", "North")
    assert listed(page) == counts(edited, rows.query("shop == 'North'")["text"])


@pytest.mark.slow
def test_a_removed_anchor_is_an_edit_like_the_others(report, show, tmp_path):
    texts, leaf = frame()["review"], leaf_of(model(), "zipper")
    word = next(word for word in model().get_topic_tree()[leaf].anchors if word.startswith("zipper"))
    page, before = report(fragment=f"#{leaf}"), counts(model(), texts)
    n_holders = sum(bool(re.search(r"\bzippers?\b", text.lower())) for text in texts)
    expect(page.locator(".chips .anchor", has_text=word)).to_contain_text(f"{word} {n_holders}")
    button(page, f"Remove the anchor {word}").click()
    news = page.locator("#news").inner_text()
    edited = hitopic.edit.apply(model(), file := download(page, tmp_path), X=texts)
    n_left = before[leaf] - counts(edited, texts)[leaf]
    assert f"Of its {n_holders} texts, {n_left} left the topic." in news
    assert word not in edited.get_topic_tree()[leaf].anchors
    page.reload()
    expect(page.locator("#download")).to_have_text("Download 1 edit")
    assert listed(page) == counts(edited, texts) != before
    button(page, "Undo").click()
    assert listed(page) == before
    button(page, "Redo").click()
    # The edit follows a merge, and leaves the page once the model has it.
    merged = hitopic.edit.merge(model(), [leaf_of(model(), "price"), leaf])
    page = show(merged.get_topic_tree(), documents=table(merged))
    assert listed(page) == counts(hitopic.edit.apply(merged, file, X=texts), texts) != counts(merged, texts)
    page.evaluate("localStorage.clear()")
    page = show(edited.get_topic_tree(), documents=table(edited))
    load(page, file)
    expect(page.locator("#news")).to_contain_text("Loaded 0 edits. Skipped 1 edit")


@pytest.mark.slow
def test_a_sample_counts_all_texts_also_after_a_refiling(report, tmp_path):
    page, texts = report(sample=60, fragment=f"#{leaf_of(model(), 'price')}"), frame()["review"]
    assert listed(page) == counts(model(), texts)
    expect(page.locator(".remove")).to_have_count(0)
    tick(page, "stars", "4", "5")
    button(page, "Done").click()
    page.locator("#refile").click()
    expect(page.locator("#question")).to_contain_text("with the same words")
    press(page, "ArrowDown", "Enter")
    edited = hitopic.edit.apply(model(), download(page, tmp_path), X=texts)
    page.locator("#filters .clear").click()
    assert listed(page) == counts(edited, texts) != counts(model(), texts)


@pytest.mark.slow
def test_a_passage_with_two_codes_counts_for_both(show, tmp_path):
    texts, truth = reviews(400)
    texts = [re.sub("[,!;]", " and", text) if row % 3 == 0 else text for row, text in enumerate(texts)]
    coded = unfitted((7, 8)).fit(texts, labels=truth[:200] + [None] * 200)
    assert hitopic.mentions(coded, texts).duplicated(["row", "start"]).any()
    page = show(coded.get_topic_tree(), documents=hitopic.document_table(coded, texts), fragment="#0.0")
    assert listed(page) == counts(coded, texts)
    for seed, action in enumerate(["refile", "query", "refile", "refile"]):
        random_edit(page, np.random.default_rng(seed), [action])
    assert listed(page) == counts(hitopic.edit.apply(coded, download(page, tmp_path), X=texts), texts)


def test_a_cut_and_a_subtree_count_a_text_once(report):
    expected = counts(model(), frame()["review"])
    assert listed(report(lambda tree: tree.cut(0))) == {id: n for id, n in expected.items() if "." not in id}
    page = report(lambda tree: tree.subtree("1"))
    assert listed(page) == {id: n for id, n in expected.items() if id.startswith("1")}
    expect(page.locator(".facts")).to_contain_text(f"of all {len(frame()) - expected['none']}")


@pytest.mark.parametrize("change", [{"sample": 20}, {"documents": lambda: table().drop(columns="text")}])
def test_a_row_without_its_text_keeps_no_anchor_and_no_passage(change, tmp_path):
    options = {"documents": table} | change
    model().get_topic_tree().to_html(
        tmp_path / "page.html", **options | {"documents": options["documents"]()}
    )
    content = held_texts(tmp_path / "page.html")
    packed = pd.io.json.ujson_loads(content[content.index("</html>") + len("</html>") :])
    passages, n_held = packed["passages"], change.get("sample", 0)
    n_shown = sum(passages["counts"][:n_held])
    assert len(passages["starts"]) == len(packed["strengths"]) == n_shown
    assert sum(passages["nHeld"][:n_shown]) == len(passages["held"])
    assert set(packed["copies"][n_shown:]) <= {0, *packed["copies"][:n_shown]}
    assert sum(map(bool, packed["texts"])) <= n_held


def test_a_saved_table_carries_no_passages_and_still_counts(show):
    rows, tree = table().iloc[:300].drop(columns="review"), model().get_topic_tree()
    assert b"voucher" not in pickle.dumps(rows.drop(columns=["text", "label_0", "label_1"]))
    for saved in (pickle.loads(pickle.dumps(rows)), pd.read_csv(io.StringIO(rows.to_csv()), dtype=str)):
        with pytest.warns(UserWarning, match="no longer knows its passages"):
            page = show(
                tree, documents=saved.drop(columns=["fit", "share_1", "known_words"]), fragment="#0.0"
            )
        assert listed(page) == counts(model(), rows["text"])
        expect(page.locator(".passage, [id^=refile-]")).to_have_count(0)
    with pytest.raises(ValueError, match="lacks the column mentions_1"):
        show(tree, documents=rows.drop(columns="mentions_1"))


def test_without_texts_a_parent_keeps_its_own_size(show):
    tree = hitopic.TopicTree.from_json(model().get_topic_tree().to_json())
    page = show(tree, fragment="#0.0")
    assert listed(page) == {topic.id: round(100 * topic.size, 1) for topic in tree}
    press(page, "m", "Enter")
    expect(page.locator(".fact strong")).to_contain_text("≤")


def test_a_low_topic_has_a_quote_and_the_group_in_which_it_is_lowest(report):
    page, leaf = report(), leaf_of(model(), "zipper")
    finding, found = page.locator(f'.low [data-id="{leaf}"]'), hitopic.mentions(model(), frame()["review"])
    own = found[found["topic"] == leaf]
    assert finding.locator(".quote bdi").inner_text() in set(own["text"])
    north = frame().iloc[own["row"].unique()].query("shop == 'North'")["stars"]
    expect(finding.locator(".worst")).to_have_text(
        f"Lowest stars in: shop North (mean {north.mean():.2f} in {len(north)} texts)."
    )
    shuffled = table().assign(shop=np.random.default_rng(0).permutation(frame()["shop"]))
    expect(report(documents=shuffled).locator(".worst")).to_have_count(0)
