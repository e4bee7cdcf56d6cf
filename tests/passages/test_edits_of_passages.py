import zlib

import pytest
from several_themes import NEW_THEME, THEMES, counted_sizes, leaf_of, reviews, sizes

import hitopic
from hitopic import edit


def topics(model, text):
    return hitopic.mentions(model, [text])["topic"].tolist()


def anchors(model, id):
    return model.get_topic_tree()[id].anchors


def other_root(model, leaf):
    return next(root.id for root in model.get_topic_tree().levels[0] if root.id != leaf.split(".")[0])


EDITS = {
    "merge": lambda m, X: edit.merge(m, [leaf_of(m, "zipper"), leaf_of(m, "price")]),
    "move": lambda m, X: edit.move(m, leaf_of(m, "price"), other_root(m, leaf_of(m, "price"))),
    "drop": lambda m, X: edit.drop(m, leaf_of(m, "price")),
    "group": lambda m, X: edit.group(m, [leaf_of(m, "zipper"), leaf_of(m, "price")]),
    "regroup": lambda m, X: edit.regroup(m, 3),
    "split": lambda m, X: edit.split(m, leaf_of(m, "price"), X),
    "refile": lambda m, X: edit.refile(m, X[:3], leaf_of(m, "price"), corpus=X),
    "add": lambda m, X: edit.add(m, [x for x in X if "late courier" in x], "Late", corpus=X),
    "query": lambda m, X: edit.add(m, X, "Stuck", query="zip* stuck"),
    "set_anchors": lambda m, X: edit.set_anchors(
        m, {leaf_of(m, "price"): ["refund", "is totally"]}, corpus=X
    ),
}


@pytest.mark.parametrize("name", EDITS)
def test_sizes_stay_true_and_the_edit_is_replayed_and_saved(model, texts, name, tmp_path):
    before = hitopic.mentions(model, texts)
    edited = EDITS[name](model, texts)
    table = hitopic.mentions(edited, texts)
    assert isinstance(edited, hitopic.ByPassage)
    assert not table.equals(before)
    assert hitopic.mentions(model, texts).equals(before)
    assert sizes(edited) == pytest.approx(counted_sizes(edited, texts))
    hitopic.save(edited, tmp_path / "model.npz")
    for copy in (edit.apply(model, edited.edits_, X=texts), hitopic.load(tmp_path / "model.npz")):
        assert hitopic.mentions(copy, texts).equals(table)
        assert sizes(copy) == pytest.approx(sizes(edited))


def test_anchors_may_be_phrases_in_any_form_or_unknown_words(model):
    price = leaf_of(model, "price")
    edited = edit.set_anchors(model, {price: ["Zippers stuck", "overpric*", "太贵"]})
    assert anchors(edited, price) == ("Zippers stuck", "overpric*", "太贵")
    for text in ("the zipper stuck", "jammed zippers stuck", "Overpriced!", "这个太贵了"):
        assert price in topics(edited, text)
    for text in ("stuck zipper", "the stuck jammed zipper teeth snag the price"):
        assert price not in topics(edited, text)


@pytest.mark.parametrize("words", [[], ["refund"], ["honestly", "late"]])
def test_without_the_corpus_sizes_are_near(model, texts, words):
    price = leaf_of(model, "price")
    wide = edit.set_anchors(model, {price: ["zipper"]}, corpus=texts)
    edited = edit.set_anchors(wide, {price: words})
    assert sizes(edited)[price] == pytest.approx(
        counted_sizes(edited, texts)[price], abs=0.12 if words else 1e-9
    )


def test_merged_and_split_leaves_keep_every_anchor(model, texts):
    zipper, price = leaf_of(model, "zipper"), leaf_of(model, "price")
    merged = edit.merge(edit.set_anchors(model, {price: ["rip off"]}), [zipper, price])
    assert set(anchors(merged, zipper)) == {*anchors(model, zipper), "rip off"}
    split = edit.split(merged, zipper, texts)
    parts = [anchors(split, id) for id in split.edits_[-1]["added"]]
    assert sorted(parts[0] + parts[1]) == sorted(anchors(merged, zipper))
    assert set(anchors(model, zipper)) <= set(anchors(split, leaf_of(split, "zipper")))
    split = edit.split(merged, zipper, reviews(200, seed=3)[0])
    assert sizes(split) == pytest.approx(counted_sizes(split, texts), abs=0.07)


def test_only_the_telling_passage_of_an_example_moves(model):
    price, text = leaf_of(model, "price"), "the late parcel arrived, the refund voucher receipt cost"
    edited = edit.refile(model, [text], price, follow=False)
    assert hitopic.mentions(edited, [text]).drop_duplicates("start")["topic"].tolist() == [
        leaf_of(model, "delivery"),
        price,
    ]
    assert edited.predict_path([text])[0, -1] == price
    smells = reviews(12, seed=2, themes=NEW_THEME)[0]
    added = edit.add(
        model, [f"{a}, {b}" for a, b in zip(reviews(12, seed=4)[0], smells, strict=True)], "Smell"
    )
    assert added.get_topic_tree()[leaf_of(added, "smell")].name == "Smell"
    assert all(leaf_of(added, theme) == leaf_of(model, theme) for theme in THEMES)


@pytest.mark.parametrize("has_old_texts", [False, True])
def test_grow_gives_a_new_theme_a_leaf_and_anchors(model, texts, has_old_texts):
    new = reviews(200, seed=5, themes=THEMES | NEW_THEME)[0]
    grown = edit.grow(model, texts + new if has_old_texts else new)
    assert grown.n_topics_[-1] == 7
    assert leaf_of(grown, "smell") in topics(grown, "the stuck jammed zipper teeth snag stinks")
    assert sizes(grown) == pytest.approx(counted_sizes(grown, texts + new), abs=0.01)


def test_a_grown_leaf_leaves_old_uses_of_its_words_alone(model, texts):
    said = [
        "bugs crawling in the parcel",
        "the parcel had bugs",
        "parcel full of bugs and insects",
        "crawling insects",
    ]
    new = [f"{text}, {said[row % 4]}" for row, text in enumerate(reviews(120, seed=6)[0])]
    grown = edit.grow(model, new)
    table = hitopic.mentions(grown, [*new, *texts, "the parcel"])
    assert set(table.loc[table["topic"].isin(grown.edits_[-1]["added"]), "row"]) == set(range(120))


def test_grow_joins_the_forms_of_new_words(model):
    said = ["it reeks of mothballs", "a mothball stench", "mothballs everywhere", "one crushed mothball"]
    new = [f"{text}, {said[row % 4]}" for row, text in enumerate(reviews(80, seed=6)[0])]
    forms, grown = dict(model.model_[0]._forms), edit.grow(model, new)
    table = hitopic.mentions(grown, ["mothball", "mothballs"])
    assert len(table) == 2
    assert len(table.drop_duplicates(["topic", "anchor"])) == 1
    assert model.model_[0]._forms == forms


def test_a_file_of_edits_removes_anchors_after_other_edits(model, texts):
    zipper, price = leaf_of(model, "zipper"), leaf_of(model, "price")
    passage = model.passages(texts)["text"][5]
    file = {
        "format": "hitopic edits",
        "version": 4,
        "model": model.get_topic_tree()[price]._stamp,
        "edits": [
            {"action": "set_anchors", "without": {price: ["bargain"]}},
            {"action": "refile", "rows": [5], "checksums": [zlib.crc32(passage.encode())], "topics": [price]},
        ],
    }
    merged = edit.merge(model, [zipper, price])
    with pytest.warns(UserWarning, match="same word counts"):
        edited = edit.apply(merged, file, X=texts)
    assert set(anchors(merged, zipper)) - set(anchors(edited, zipper)) == {"bargain"}
    assert edited.predict_path([passage])[0, -1] == zipper
    assert edit.apply(edited, file, X=texts).edits_ == edited.edits_
    split = edit.apply(edit.split(model, price, texts), {**file, "edits": file["edits"][:1]}, X=texts)
    assert not any("bargain" in topic.anchors for topic in split.get_topic_tree())


def test_bad_anchors_are_refused(model):
    for given, message in [
        ({"0": ["zip"]}, "has children"),
        ({"0.0": ["*"]}, "word or a phrase"),
        ({"9": []}, "no topic"),
    ]:
        with pytest.raises(ValueError, match=message):
            edit.set_anchors(model, given)
    with pytest.raises(ValueError, match="needs a ByPassage"):
        edit.set_anchors(hitopic.APHTM(2).fit([[1, 0], [0, 1]] * 9), {"0": ["x0"]})
