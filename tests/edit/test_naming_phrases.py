"""Phrase names are true of their texts. Each test says which texts each leaf has, so no fit is needed."""

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.feature_extraction.text import CountVectorizer

import hitopic
from hitopic._hierarchy import Hierarchy
from hitopic.edit._naming_phrases import PhraseNamer, Rows


def varied(texts, seed=0):
    """Give each text some words of its own, so that it is no copy of another."""
    random = np.random.default_rng(seed)
    return [f"{text}. {'; '.join(f'w{n}x' for n in random.integers(10**6, size=9))}" for text in texts]


def names_of(*leaves, anchors=()):
    """Return the names of a root over these leaves, and then theirs. Another root has unrelated texts."""
    leaves = [*leaves, ["the delivery was late"] * 100]
    texts, n_leaves = varied([text for leaf in leaves for text in leaf]), len(leaves)
    members = sp.csr_array(np.repeat(np.eye(n_leaves), list(map(len, leaves)), axis=0))
    hierarchy = Hierarchy.from_parents(
        [np.array([0] * (n_leaves - 1) + [1])], [np.ones(2), np.ones(n_leaves)]
    )
    tree = hitopic.TopicTree(
        hitopic.Topic(id, "", level, at, ("keyword",), (1.0,), 0.1, anchors)
        for level, ids in enumerate(hierarchy.ids)
        for at, id in enumerate(ids)
    )
    rows = Rows(texts, members, CountVectorizer().fit_transform(texts), None, bool(anchors))
    namer = PhraseNamer(rows, hierarchy, (), {"arm": "arms"})
    below = [namer.name(leaf, {}, []) for leaf in tree["0"].children]
    return [namer.name(tree["0"], {}, below), *below]


@pytest.mark.parametrize(
    ("denied", "plain", "names"),
    [
        ("it is not flattering", "it is flattering", ("not flattering", "flattering")),
        ("it didn’t shrink at all", "it will shrink", ("didn't shrink", "shrink")),
        ("it is not very warm", "it is not only warm", ("not very warm", "warm")),
        ("aber das funktioniert nicht", "aber das funktioniert", ("funktioniert nicht", "funktioniert")),
        ("das ist doch nicht bequem", "das ist doch bequem", ("nicht bequem", "bequem")),
        ("mais elle ne fonctionne pas", "mais elle fonctionne", ("ne fonctionne pas", "fonctionne")),
        ("pero esto ya no funciona", "pero esto ya funciona", ("no funciona", "funciona")),
        ("mas ele não funciona", "mas ele é uma, no celular", ("não funciona", "celular")),
        ("но оно уже не работает", "но оно уже работает", ("не работает", "работает")),
        ("ama bu çok rahat değil", "ama bu çok rahat", ("rahat değil", "rahat")),
        ("无法登录", "登录", ("无法登录", "登录")),
        ("不好用", "好用", ("不好用", "好用")),
        ("ログインできません", "ログインできます", ("ログインできません", "ログイン")),
    ],
)
def test_a_name_keeps_its_not(denied, plain, names):
    assert tuple(names_of([denied] * 40, [plain] * 40)[1:]) == names


def test_a_word_that_is_mostly_denied_is_no_name():
    forms = ["not", "never", "doesn't", "didn't", "won't", "hardly", "does not really", "did not ever"]
    texts = [f"cotton that {form} shrink" for form in forms] * 8 + ["cotton will shrink"] * 20
    assert "shrink" not in names_of(texts)[1].split(", ")


@pytest.mark.parametrize("size", [33, 3000])
def test_each_phrase_is_in_a_tenth_of_the_texts(size):
    rare = [f"the zipper; {phrase}" for phrase in ("faux fur", "rib cage", "lint roller", "flip flops")]
    texts = rare * (size // 11) + ["the zipper"] * (size - 4 * (size // 11))
    assert names_of(texts)[1] == "zipper"
    assert names_of(rare[:1] * (size // 4) + ["the zipper"] * size)[1] == "zipper, faux fur"


def test_a_name_says_what_the_texts_are_about_and_not_how_they_talk():
    texts = [f"I really wanted to love it, and I ordered it, but {fault}" for fault in ("it is itchy", "no")]
    assert names_of(texts * 30)[1].split(", ")[0] == "itchy"
    assert "love" not in names_of(texts * 30)[1]


def test_a_signature_does_not_name_a_topic():
    texts = [f"It is about {subject}\n\nGordon Banks" for subject in ("the diet", "the diet", "that")]
    assert names_of(texts * 20)[1].split(", ")[0] == "diet"


def test_a_parent_covers_its_children():
    large = ["the orbit; the shuttle", "the orbit; the moon", "the shuttle; the moon", "the rocket"] * 25
    root = names_of(large, ["the doctor"] * 40, ["the cipher"] * 25)[0].split(", ")
    assert {"doctor", "cipher"} < set(root)
    assert {"orbit", "shuttle", "moon"} & set(root)


@pytest.mark.parametrize("text", ["", "?!", "the of and", "12 34", "\0", "x" * 50_000])
def test_a_leaf_without_phrases_is_named_by_its_keywords(text):
    assert names_of([text] * 5)[1] == "keyword"


def test_a_leaf_of_anchors_is_named_by_them_and_not_by_one_narrow_use():
    texts = ["my arms"] * 65 + ["the arm holes"] * 15 + ["my arms, in the store"] * 20
    assert names_of(texts, anchors=("arms",))[1] == "arms, arm holes"
    assert names_of(["the rib cage"] * 50, anchors=("rib",))[1] == "rib cage"
