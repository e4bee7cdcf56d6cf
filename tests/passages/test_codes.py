"""`ByPassage.fit(X, labels=)`: several codes to a text."""

import pickle

import numpy as np
import pandas as pd
import pytest
from several_themes import NEW_THEME, THEMES, counted_sizes, leaf_of, reviews, sizes, unfitted

import hitopic
from hitopic import edit
from hitopic._model.unwrap import unwrap

# "Fault" has two themes, and "Money" shares one with "Refund". Colour and delivery have no code.
CODEBOOK = {"Fault": {"zipper", "button"}, "Money": {"price", "refund"}, "Refund": {"refund"}}
(TEXTS, TRUTH), (NEW, NEW_TRUTH) = reviews(), reviews(200, seed=1)


def codes_for(truth):
    return [sorted(code for code, themes in CODEBOOK.items() if themes & set(own)) for own in truth]


LABELS = [*codes_for(TRUTH[:200]), *[None] * 400]


def codes_of(model, texts, **options):
    """Return the names of the roots that each text mentions, from the table of mentions alone."""
    table, tree = hitopic.mentions(model, texts, **options), hitopic.get_topic_tree(model)
    codes = [set() for _ in texts]
    for row, leaf in zip(table["row"], table["topic"], strict=True):
        codes[row].add(tree[leaf.split(".")[0]].name)
    return [sorted(own - {None}) for own in codes]


def agreement(found, expected):
    return np.mean([own == other for own, other in zip(found, expected, strict=True)])


@pytest.fixture(scope="module")
def model():
    return unfitted((5, 8)).fit(TEXTS, labels=LABELS)


def test_new_texts_get_their_codes_also_one_at_a_time(model):
    found = codes_of(model, NEW)
    assert agreement(found, codes_for(NEW_TRUTH)) > 0.97
    assert [codes_of(model, [text])[0] for text in NEW[:8]] == found[:8]
    assert model.codebook_["covers_corpus"]
    assert min(*model.codebook_["precision"].values(), *model.codebook_["recall"].values()) > 0.95


def test_the_quotes_of_a_code_are_the_passages_on_its_themes(model):
    table, tree = hitopic.mentions(model, NEW), hitopic.get_topic_tree(model)
    for root in tree.levels[0][:3]:
        words = {word for theme in CODEBOOK[root.name] for word in THEMES[theme].split()}
        quotes = table.loc[table["topic"].str.startswith(f"{root.id}."), "text"]
        assert np.mean([quote.split()[1] in words for quote in quotes]) > 0.97


def test_a_passage_may_carry_two_codes_and_a_stray_word_gives_none(model):
    assert codes_of(model, [THEMES["refund"], f"{THEMES['colour']} zipper"]) == [["Money", "Refund"], []]
    assert hitopic.get_topic_tree(model)[leaf_of(model, "colour")].anchors


def test_sizes_and_weights_count_the_same_mentions(model):
    assert sizes(model) == pytest.approx(counted_sizes(model, TEXTS))
    roots = model.transform_levels(NEW)[0][:, :3] > 0
    assert [list(np.array(list(CODEBOOK))[row]) for row in roots] == codes_of(model, NEW)


def test_coded_texts_keep_codes_that_no_classifier_would_give():
    texts, labels = (
        [*TEXTS, "xyzzy", "", "the same", "the same"],
        [*LABELS, ["Fault"], ["Fault"], ["Odd"], ["Odd"]],
    )
    labels[:3] = [[], ["Fault", "Money", "Refund"], ["Refund"]]
    with pytest.warns(UserWarning, match="'Odd'.*no known word"):
        model = unfitted("auto").fit(texts, labels=labels)
    found = codes_of(model, texts)
    assert found[:200] == labels[:200]
    assert found[-4:] == [["Fault"], [], ["Odd"], ["Odd"]]
    assert len(unwrap(model).topics.coding.texts.keys) < 20


def test_if_every_coded_text_has_a_code_so_has_every_other():
    labels = [*TRUTH[:200], *[None] * 400]
    model = unfitted("auto").fit(TEXTS, labels=labels)
    assert [len(own) for own in codes_of(model, ["honestly the is basically", "unheard of"])] == [1, 0]
    assert agreement(codes_of(model, NEW), [sorted(own) for own in NEW_TRUTH]) > 0.97


def test_chosen_examples_of_one_code_leave_the_rest_without():
    examples = [at for at, own in enumerate(TRUTH) if "zipper" in own][:25]
    model = unfitted("auto").fit(TEXTS, labels=["Zip" if at in examples else None for at in range(600)])
    assert not model.codebook_["covers_corpus"]
    assert agreement(codes_of(model, NEW), [["Zip"] * ("zipper" in own) for own in NEW_TRUTH]) > 0.9


def test_shuffled_codes_get_a_warning_and_poor_figures():
    labels = [LABELS[at] for at in np.random.default_rng(0).permutation(600)]
    with pytest.warns(UserWarning, match="same order"):
        model = unfitted((5, 8)).fit(TEXTS, labels=labels)
    assert model.codebook_["precision"]["Refund"] < 0.5


def test_embeddings_can_carry_a_code_that_the_words_do_not_show():
    model, random = unfitted((3, 6)), np.random.default_rng(0)
    rows = model.passages(TEXTS)["row"].to_numpy()
    is_angry = random.random(len(rows)) < 0.15
    vectors = random.normal(0, 0.1, (len(rows), 4)) + np.eye(4)[is_angry.astype(int)]
    truth = [["Angry"] * bool(is_angry[rows == row].any()) for row in range(600)]
    model.fit(TEXTS, labels=[*truth[:200], *[None] * 400], embeddings=vectors)
    assert agreement(codes_of(model, TEXTS, embeddings=vectors), truth) > 0.97


def test_marks_show_the_coded_texts(model):
    found = unwrap(model).mentions(TEXTS)
    is_marked = unwrap(model).topics.coding.marks.has(found.samples.words, found.passages.rows, 600)
    assert is_marked[:200].all()
    assert is_marked[200:].mean() < 0.15


def test_saving_and_pickling(model, tmp_path):
    hitopic.save(model, tmp_path / "model")
    for opened in (hitopic.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        pd.testing.assert_frame_equal(hitopic.mentions(opened, TEXTS), hitopic.mentions(model, TEXTS))


def test_edits_within_the_codes_change_no_code(model):
    edited = edit.split(model, leaf_of(model, "refund"), TEXTS)
    edited = edit.merge(edited, [leaf.id for leaf in hitopic.get_topic_tree(edited)["0"].children])
    edited = edit.set_anchors(edited, {leaf_of(edited, "colour"): ["hue"]}, corpus=TEXTS)
    assert codes_of(edited, NEW) == codes_of(model, NEW)
    assert sizes(edited) == pytest.approx(counted_sizes(edited, TEXTS))
    without = [[code for code in own if code != "Money"] for own in codes_of(model, NEW)]
    assert codes_of(edit.drop(edited, "1"), NEW) == without


def test_a_query_takes_no_code_away_but_a_refile_does(model):
    edited = edit.add(model, TEXTS, "Vouchers", query="voucher")
    assert [[code for code in own if code != "Vouchers"] for own in codes_of(edited, NEW)] == codes_of(
        model, NEW
    )
    assert sizes(edited) == pytest.approx(counted_sizes(edited, TEXTS))
    assert codes_of(edit.refile(model, [THEMES["zipper"]], leaf_of(model, "colour")), [THEMES["zipper"]]) == [
        []
    ]


def test_if_every_passage_carries_a_code_no_root_is_left_over():
    model = unfitted("auto").fit(TEXTS, labels=TRUTH)
    assert [root.name for root in hitopic.get_topic_tree(model).levels[0]] == sorted(THEMES)
    assert hitopic.mentions(model, [f"honestly, {THEMES['price']}"])["text"].tolist() == [THEMES["price"]]
    smells = reviews(60, themes=NEW_THEME)[0]
    assert leaf_of(edit.grow(model, [*NEW, *smells]), "smell") not in ["", *sizes(model)]


def test_new_themes_can_be_added_beside_the_codes(model):
    smells = reviews(60, themes=NEW_THEME)[0]
    for edited in (edit.grow(model, [*NEW, *smells]), edit.add(model, smells[:10], "Smell")):
        assert leaf_of(edited, "smell") not in sizes(model)
        assert agreement(codes_of(edited, NEW), codes_of(model, NEW)) > 0.98


@pytest.fixture(scope="module")
def faults():
    """Texts on colour, which turns out to be a fault too, and all their codes."""
    rows = [at for at, own in enumerate(TRUTH) if "colour" in own and at >= 200][:40]
    return [TEXTS[at] for at in rows], [
        sorted({"Fault", *own}) for own in codes_for(TRUTH[at] for at in rows)
    ]


@pytest.mark.parametrize("as_lists", [True, False])
def test_a_refile_teaches_the_code_from_the_right_passages(model, faults, as_lists):
    texts, codes = faults
    edited = edit.refile(model, texts, codes if as_lists else "fault", corpus=TEXTS)
    assert codes_of(edited, texts) == codes
    expected = codes_for([{"zipper" if theme == "colour" else theme for theme in own} for own in NEW_TRUTH])
    assert agreement(codes_of(edited, NEW), expected) > 0.9 > agreement(codes_of(model, NEW), expected)
    assert sizes(edited) == pytest.approx(counted_sizes(edited, TEXTS))


def test_lists_of_codes_can_be_replayed_and_need_not_spread(model, faults, tmp_path):
    texts, codes = faults[0], [[], *faults[1][1:]]
    edited = edit.refile(model, texts, codes, follow=False)
    assert codes_of(edited, texts) == codes
    assert codes_of(edited, NEW) == codes_of(model, NEW)
    edited = edit.refile(edited, texts[:9], faults[1][:9], corpus=TEXTS)
    hitopic.save(edit.apply(model, edited.edits_, X=TEXTS), tmp_path / "model")
    replayed = hitopic.load(tmp_path / "model")
    pd.testing.assert_frame_equal(hitopic.mentions(replayed, TEXTS), hitopic.mentions(edited, TEXTS))
    hitopic.get_topic_tree(replayed).to_html(
        tmp_path / "page.html", documents=hitopic.document_table(replayed, NEW)
    )


@pytest.mark.parametrize(
    ("codes", "cause"),
    [
        ([["Fault"], None], "a list for each row"),
        ([["Fault"]], "1 lists, but X has 2"),
        ([["Fault"], ["4"]], "stands for none"),
        ([["Fault"], []], "one text, but have different codes"),
    ],
)
def test_bad_lists_of_codes_name_the_cause(model, codes, cause):
    with pytest.raises(ValueError, match=cause):
        edit.refile(model, TEXTS[:1] * 2, codes)


@pytest.mark.parametrize(
    ("options", "labels", "cause"),
    [
        ({"n_topics": (3, 6)}, LABELS, "needs 4 topics"),
        ({"seed_words": {"Late": ["late"]}}, LABELS, "seed_words"),
        ({}, LABELS[:200], "200 values, but X has 600"),
        ({}, [[]] * 600, "no text a code"),
    ],
)
def test_bad_labels_name_the_cause(options, labels, cause):
    with pytest.raises(ValueError, match=cause):
        unfitted(**options).fit(TEXTS, labels=labels)
