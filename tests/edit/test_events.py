"""`grow` finds an event by the words that burst, although its texts fit old leaves."""

from functools import cache

import numpy as np
import pytest
from planted import zipf_texts
from several_themes import reviews, unfitted
from sklearn.pipeline import make_pipeline

import hitopic
from hitopic import APHTM, TextVectorizer, edit

TRAIN, BATCH, LATER = (zipf_texts(range(6), n, seed) for seed, n in enumerate([900, 300, 120]))
NEWS = [
    "Earthquake in Zagreb.",
    "The earthquake!",
    "Zagreb, after the earthquake.",
    "Quake: Zagreb earthquake.",
]


@cache
def archive(by_passage=False):
    pipe = make_pipeline(TextVectorizer(), APHTM((2, 6), random_state=0))
    return (hitopic.ByPassage(pipe, split="clauses") if by_passage else pipe).fit(TRAIN)


def with_news(texts, news=NEWS):
    return [f"{text} {news[row % len(news)]}" for row, text in enumerate(texts)]


def new_leaves(grown, old):
    return [
        leaf
        for leaf in hitopic.get_topic_tree(grown).levels[-1]
        if leaf.id not in hitopic.get_topic_tree(old)
    ]


def share_in(leaf, model, texts):
    found = hitopic.mentions(model, texts)
    return found["row"][found["topic"] == leaf.id].nunique() / len(texts)


@pytest.mark.parametrize("by_passage", [False, True])
@pytest.mark.parametrize("repeated", [[], TRAIN], ids=["new rows", "all rows"])
def test_an_event_gets_one_leaf_under_an_old_parent(by_passage, repeated, tmp_path):
    old, batch = archive(by_passage), repeated + with_news(BATCH[:24]) + BATCH[24:]
    hitopic.save(edit.grow(old, batch), tmp_path / "model")
    grown = hitopic.load(tmp_path / "model")
    (leaf,) = new_leaves(grown, old)
    assert set(leaf.words[:2]) == {"earthquake", "zagreb"}
    assert by_passage or leaf.parent.id in hitopic.get_topic_tree(old)
    assert share_in(leaf, grown, with_news(LATER)) > 0.8
    assert share_in(leaf, grown, LATER) < 0.05
    assert new_leaves(edit.grow(grown, batch), grown) == []


def test_two_events_get_two_leaves_and_the_edit_can_be_made_again():
    batch = with_news(BATCH[:20]) + with_news(BATCH[20:40], ["Brexit!"]) + BATCH[40:]
    grown = edit.grow(archive(), batch)
    assert {leaf.words[0] for leaf in new_leaves(grown, archive())} == {"earthquake", "brexit"}
    again = edit.apply(archive(), grown[-1].edits_, X=batch)
    assert hitopic.get_topic_tree(again) == hitopic.get_topic_tree(grown)


NO_NEWS = {
    "more of one topic": zipf_texts([2], 300, 5),
    "a month": with_news(BATCH[:30], ["In June."]) + BATCH[30:],
    "copies": with_news(BATCH[:1]) * 9 + with_news(BATCH[1:3]) + BATCH,
    "a footer": with_news(BATCH[:100], ["Zphone mobile"]) + BATCH[100:],
    "a tag": [f"[EXTERNAL] {text}" for text in BATCH],
}


@pytest.mark.parametrize("case", NO_NEWS)
def test_a_burst_that_is_no_news_adds_nothing(case):
    assert new_leaves(edit.grow(archive(), NO_NEWS[case]), archive()) == []


def test_the_passages_of_a_few_texts_are_no_event():
    long = [". ".join(with_news(BATCH[start : start + 8], ["earthquake"])) for start in (0, 8, 16)]
    assert new_leaves(edit.grow(archive(True), long + BATCH[24:]), archive(True)) == []


def test_a_random_part_of_the_training_texts_adds_nothing():
    for seed in range(8):
        rows = np.random.default_rng(seed).choice(len(TRAIN), len(TRAIN) // 5, replace=False)
        assert new_leaves(edit.grow(archive(), [TRAIN[row] for row in rows]), archive()) == []


def test_training_passages_that_have_no_topic_or_many_copies_are_no_event():
    random = np.random.default_rng(0)
    asides = ["for reference"] * 6 + [f"keeper {word}" for word in ("sure", "really", "indeed")]
    texts = [
        f"{text}, {random.choice(asides)}" if row % 3 == 0 else text for row, text in enumerate(reviews()[0])
    ]
    old = unfitted().fit(texts)
    for batch in (texts, texts[::4]):
        assert new_leaves(edit.grow(old, batch), old) == []
