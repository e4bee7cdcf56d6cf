"""What the leaves of short passages are made of."""

import numpy as np
import pytest
from several_themes import THEMES, leaf_of, reviews, unfitted
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import adjusted_rand_score

import hitopic
from hitopic._clusters.finding.grouping import merge_by_ward


def test_ward_with_masses_equals_ward_on_repeated_points():
    random = np.random.default_rng(0)
    vectors, masses = random.normal(size=(40, 5)), random.integers(1, 6, 40)
    expected = AgglomerativeClustering(7).fit_predict(np.repeat(vectors, masses, axis=0))
    assert adjusted_rand_score(np.repeat(merge_by_ward(vectors, masses, 7), masses), expected) == 1


def test_auto_finds_the_themes_and_their_words(texts):
    model = unfitted("auto").fit(texts)
    assert model.n_topics_ == (6,)
    for theme, words in THEMES.items():
        anchors = model.get_topic_tree()[leaf_of(model, theme)].anchors
        assert set(anchors) <= set(words.split())
        assert len(anchors) >= 5


def test_a_rare_theme_beside_common_ones_gets_a_leaf(texts):
    rare = [
        f"{text}, the {words}"
        for text, words in zip(texts, ["seam ripped", "ripped seam frayed"] * 6, strict=False)
    ]
    model = unfitted("auto").fit([*rare, *texts[len(rare) :]])
    table = hitopic.mentions(model, [*rare, *texts[len(rare) :]])
    leaf = model.predict_path(["ripped seam"])[0, -1]
    assert table.loc[table["topic"] == leaf, "row"].tolist() == list(range(len(rare)))


def test_words_that_suit_any_theme_get_no_leaf_in_any_language(texts):
    random = np.random.default_rng(0)
    padded = [text.replace("the ", f"the {random.choice(['blorp', 'zwim'])} ") for text in texts]
    model = unfitted(6).fit(padded)
    assert len({leaf_of(model, theme) for theme in THEMES}) == 6
    assert hitopic.mentions(model, ["the blorp is zwim", "honestly it is"]).empty


def test_all_praise_shares_one_leaf(texts):
    praise = ["I love it", "it is great", "perfect", "so good"]
    model = unfitted("auto").fit([f"{text}. {praise[row % 4]}" for row, text in enumerate(texts)])
    assert len(set(model.predict_path(praise)[:, -1]) - {leaf_of(model, theme) for theme in THEMES}) == 1
    assert model.n_topics_ == (7,)


def test_answers_of_one_word_are_themes_too(texts):
    model = unfitted("auto").fit([*texts, *["Parking"] * 25, *["parking!"] * 25, *["Wifi"] * 40])
    parking, wifi = model.predict_path(["no parking", "wifi"])[:, -1]
    assert len({"", parking, wifi, *(leaf_of(model, theme) for theme in THEMES)}) == 9


def test_pretrained_vectors_decide_what_the_texts_leave_open(texts):
    vectors = {word: np.eye(2)[at % 2] for at, words in enumerate(THEMES.values()) for word in words.split()}
    model = unfitted(2, word_vectors=vectors).fit(texts)
    leaves = [leaf_of(model, theme) for theme in THEMES]
    assert leaves == leaves[:2] * 3
    assert leaves[0] != leaves[1]


def test_seed_words_name_a_topic(texts):
    model = unfitted((3, 6), seed_words={"Money": ["prices", "refunded"]}).fit(texts)
    roots = model.predict_path(["an expensive bargain price", "refund voucher", "late courier"])[:, 0]
    assert [model.get_topic_tree()[root].name for root in roots] == ["Money", "Money", None]


def test_chinese_clauses():
    themes = [
        ["房间干净", "房间很大", "房间安静"],
        ["早餐好吃", "早餐丰富", "早餐太少"],
        ["位置方便", "位置偏僻", "位置很好"],
    ]
    random = np.random.default_rng(0)
    truth = [sorted(random.choice(3, 2, replace=False)) for _ in range(300)]
    texts = ["，".join(random.choice(themes[theme]) for theme in own) + "。" for own in truth]
    table = hitopic.mentions(unfitted(3).fit(texts), texts)
    assert adjusted_rand_score(table["topic"], np.ravel(truth)) == 1


@pytest.mark.parametrize("split", ["sentences", "paragraphs"])
def test_long_passages_are_clustered_as_documents(split):
    random, joint = np.random.default_rng(0), {"sentences": ". ", "paragraphs": "\n\n"}[split]
    words = [[f"{letter}{a}{b}x" for a in "abcdef" for b in "ghijk"] for letter in "pqrs"]
    truth = random.integers(4, size=(100, 3))
    texts = [joint.join(" ".join(random.choice(words[t], 25)).capitalize() for t in own) for own in truth]
    table = hitopic.mentions(unfitted(4).set_params(split=split).fit(texts), texts)
    assert adjusted_rand_score(table["topic"], truth.ravel()) == 1


def test_the_order_of_the_texts_does_not_decide_the_themes():
    texts = reviews(300)[0]
    first, second = (unfitted("auto").fit(own).get_topic_tree().levels[-1] for own in (texts, texts[::-1]))
    assert {frozenset(leaf.anchors) for leaf in first} == {frozenset(leaf.anchors) for leaf in second}
