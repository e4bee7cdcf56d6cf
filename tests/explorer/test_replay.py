"""Edits made in the page give the same tree in Python."""

import json
import random
from functools import cache
from pathlib import Path

import pytest
from planted import planted
from playwright.sync_api import expect

import hitopic
from explorer import reviews
from explorer.pages import button, download, go_to, listed, load, outline, press, tick

N_EDITS = 10


@cache
def fitted(name="APHTM"):
    corpus = planted(n_roots=4, n_children=5, n_documents=400, n_own=6)
    options = {"n_init": 1} if name == "NeuralNCPD" else {}
    model = getattr(hitopic, name)((4, 9, 20), max_iter=2, random_state=0, **options)
    return model.fit(corpus.X, feature_names=corpus.words)


def curated():
    """Return a model with names, and with ids that are gone and must not come back."""
    model = hitopic.edit.rename(fitted(), lambda topic: f"Old {topic.id}" if topic.index % 3 == 0 else None)
    last_children = [parent.children[-1] for parent in model.get_topic_tree() if len(parent.children) > 1]
    return hitopic.edit.drop(model, [topic.id for topic in last_children if topic.level == 2][:4])


def released():
    return hitopic.load(Path(__file__).parents[1] / "saved" / "v1" / "ncpd-tree.npz")


def largest_root(tree):
    return max(tree.levels[0], key=lambda root: len(tree.subtree(root.id))).id


def edit_at_random(page, draw, action):
    """Make an edit of this kind by keyboard, if the tree allows one."""
    topics = {id: topic for id, topic in outline(page).items() if id != "none"}
    leaves = set(topics) - {parent for parent, *_ in topics.values()}
    pairs = [
        (id, other)
        for id, (parent, *_) in topics.items()
        for other in topics
        if other not in (id, parent) and id.count(".") - other.count(".") == (action == "move")
    ]
    if action == "refile":
        go_to(page, draw.choice(sorted(leaves & set(listed(page)))))
        page.locator("article").get_by_role("button", name="Refile").nth(0).click()
        press(page, *["ArrowDown"] * draw.randrange(4), "Enter")
        return
    if action == "group":
        pairs = [pair for pair in pairs if "." in pair[0]]
    if action == "drop":
        pairs = [pair for pair in pairs if pair[0] in leaves or len(leaves) > 12]
    if not pairs:
        return
    # Each level is as likely as any other.
    level = draw.choice(sorted({id.count(".") for id, _ in pairs}))
    id, other = draw.choice([pair for pair in pairs if pair[0].count(".") == level])
    go_to(page, id)
    press(page, {"rename": "r", "merge": "m", "move": "v", "drop": "Delete", "group": "g"}[action])
    if action != "drop":
        page.locator("#answer").fill(
            draw.choice(["", f"New {id}", f"名 {id}"]) if action == "rename" else other
        )
        press(page, "Enter")
    if action == "group":
        press(page, "Enter", *draw.choice(["", "Set"]), "Enter")


def sum_of_leaves(topic):
    return sum(map(sum_of_leaves, topic.children)) if topic.children else topic.size


def assert_same(page, tree, size_of=lambda topic: topic.size):
    shown = outline(page)
    assert list(shown) == [topic.id for topic in tree]
    assert [parent for parent, *_ in shown.values()] == [topic.parent and topic.parent.id for topic in tree]
    named = page.locator("#outline .named").all_text_contents()
    assert named == [topic.name for topic in tree if topic.name]
    assert all(shown[topic.id][1] == topic.name for topic in tree if topic.name)
    # The page rounds to a tenth of a percent.
    assert [size for *_, size in shown.values()] == pytest.approx([100 * size_of(t) for t in tree], abs=0.051)


@pytest.mark.parametrize(
    ("make_model", "part"),
    [(curated, "whole"), (lambda: fitted("NeuralNCPD"), "whole"), (curated, "cut"), (fitted, "subtree")],
    ids=["curated", "tensor", "cut", "subtree"],
)
def test_a_random_chain_of_edits_replays(show, make_model, part, tmp_path):
    model, draw = make_model(), random.Random(part)
    root = largest_root(model.get_topic_tree())
    take = {"whole": lambda t: t, "cut": lambda t: t.cut(1), "subtree": lambda t: t.subtree(root)}[part]
    page = show(take(model.get_topic_tree()).relabel({root: "Relabelled"}))
    actions = ["rename", "move", "merge", "drop", "move"] * (N_EDITS // 5) + ["group"] * (part != "subtree")
    for action in draw.sample(actions, len(actions)):
        edit_at_random(page, draw, action)
    edited = hitopic.edit.apply(model, download(page, tmp_path))
    assert {edit["action"] for edit in edited.edits_[len(getattr(model, "edits_", ())) :]} == set(actions)
    assert_same(page, take(edited.get_topic_tree()))


def test_a_merge_keeps_the_users_name_over_an_automatic_one(show, tmp_path):
    ids = [root.id for root in fitted().get_topic_tree().levels[0]]
    automatic = {"action": "rename", "names": {id: f"Found {id}" for id in ids}, "automatic": "phrases"}
    model = hitopic.edit.apply(fitted(), [automatic, {"action": "rename", "names": {"1": "Mine"}}])
    page = show(hitopic.TopicTree.from_json(model.get_topic_tree().relabel({"3": "Also mine"}).to_json()))
    for id, into in [("1", "0"), ("3", "2")]:
        go_to(page, id)
        press(page, "m", into, "Enter")
    tree = hitopic.edit.apply(model, download(page, tmp_path)).get_topic_tree()
    assert [root.name for root in tree.levels[0]] == ["Mine", "Also mine"]
    assert_same(page, tree)


def test_group_and_refile_by_hand_and_undo(show, tmp_path):
    page = show(hitopic.get_topic_tree(reviews.model()), documents=reviews.table())
    before, first, second = listed(page), reviews.leaf_of(0), reviews.leaf_of(5)
    go_to(page, first, "?q=t0w5")
    page.locator("#refile").click()
    press(page, *second, "Enter")
    expect(page.locator("#documents")).to_contain_text("No text here matches")
    press(page, "Escape", "g")
    page.locator(f'#choices [data-id="{second}"]').click()
    button(page, "Next").click()
    press(page, *"Both", "Enter")
    expect(page.locator("#trail")).to_contain_text("2.0 Both")
    edited = hitopic.edit.apply(reviews.model(), download(page, tmp_path), X=reviews.reviews()["review"])
    assert listed(page) == reviews.counts(reviews.table(edited)) != before
    press(page, "Control+z", "Control+z")
    assert listed(page) == before


def test_copies_move_with_a_refiled_document_also_outside_a_sample(show, tmp_path):
    model, texts = reviews.model(), ["t0w0 t0w1", "T0W1, so t0w0!", "t0w0 t0w2"] * 20
    page = show(hitopic.get_topic_tree(model), documents=hitopic.document_table(model, texts), sample=12)
    page.locator("article", has_text="so t0w0").first.get_by_role("button", name="Refile").click()
    press(page, "Enter")
    expect(page.locator("#news")).to_contain_text("Refiled 1 text, with 39 others of the same words")
    with pytest.warns(UserWarning, match="move too"):
        edited = hitopic.edit.apply(model, download(page, tmp_path), X=texts)
    assert listed(page) == reviews.counts(hitopic.document_table(edited, texts))


@pytest.mark.parametrize(("seed", "sample"), [(0, None), (2, 300)])
def test_the_counts_are_pythons_after_every_edit(show, seed, sample, tmp_path):
    model, draw, texts = reviews.model(), random.Random(seed), reviews.reviews()["review"]
    page = show(hitopic.get_topic_tree(model), documents=reviews.table(), sample=sample)
    actions = ["refile", "group", "merge", "drop", "move", "refile", "group", "rename", "refile"]
    for action in draw.sample(actions, len(actions)):
        edit_at_random(page, draw, action)
        edited = hitopic.edit.apply(model, download(page, tmp_path), X=texts)
        assert listed(page) == reviews.counts(reviews.table(edited)), action
    assert [id for id in outline(page) if id != "none"] == [t.id for t in hitopic.get_topic_tree(edited)]
    named = [topic.name for topic in hitopic.get_topic_tree(edited) if topic.name]
    assert page.locator("#outline .named").all_text_contents() == named
    tick(page, "shop", "North")
    assert listed(page) == reviews.counts(reviews.table(edited).query("shop == 'North'"))


def test_a_merge_of_several_topics_loads_as_it_applies(show, tmp_path):
    model = curated()
    tree = model.get_topic_tree().relabel({"0": ""})
    middle = [topic.id for topic in tree.levels[1]]
    edits = [
        {"action": "merge", "topics": [middle[4], middle[8], middle[0], middle[3]]},
        {"action": "move", "topic": middle[4], "parent": tree[middle[4]].parent.id},
        {"action": "drop", "topics": [middle[1], tree[middle[1]].children[0].id]},
    ]
    page = show(tree)
    (path := tmp_path / "written.json").write_text(
        json.dumps({"format": "hitopic edits", "version": 2, "model": None, "edits": edits})
    )
    load(page, path)
    expect(page.locator("#download")).to_have_text("Download 3 edits")
    # A file that the page wrote adds nothing to it.
    load(page, path := download(page, tmp_path))
    expect(page.locator("#news")).to_contain_text("Loaded 0 edits. Skipped 4 edits")
    assert_same(page, hitopic.edit.apply(model, path).get_topic_tree())


def test_the_page_of_a_released_model_replays_on_it_and_on_no_other(show, tmp_path):
    page = show(released().get_topic_tree(), fragment="#1.0")
    press(page, "v", "Enter", "r", "A", "Enter")
    path = download(page, tmp_path)
    # This model keeps the sizes that it was stored with, which do not add up between levels.
    assert_same(page, hitopic.edit.apply(released(), path).get_topic_tree(), sum_of_leaves)
    with pytest.raises(ValueError, match="another model"):
        hitopic.edit.apply(fitted(), path)
    load(show(fitted().get_topic_tree(), name="other.html"), path)
    expect(page.locator("#news")).to_contain_text("another model")
