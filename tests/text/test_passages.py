import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hitopic._text.passages import SPLITS, Passages, choose_split


def cut(text, split="clauses"):
    return Passages.cut([text], split).texts


@pytest.mark.parametrize(
    ("text", "clauses"),
    [
        ("Nice colour, bad zip; too dear - sorry", ["Nice colour", "bad zip", "too dear", "sorry"]),
        ("Dr. Smith was kind. The wait was long!", ["Dr. Smith was kind.", "The wait was long!"]),
        ("the war// taxes/health care", ["the war", "taxes", "health care"]),
        ("It cost 1,200.50 for a 1/2 size s/m", ["It cost 1,200.50 for a 1/2 size s/m"]),
        ("I am 5'4\". It fits. She is 5'6\" too.", ["I am 5'4\".", "It fits.", "She is 5'6\" too."]),
        ("love the colour.the zip broke", ["love the colour", "the zip broke"]),
        ("see http://a.com/one/two,three now", ["see http://a.com/one/two,three now"]),
        ("fish &amp; chips<br/>cold tea", ["fish &amp; chips", "cold tea"]),
        ("one\r\ntwo", ["one", "two"]),
        ("房间很干净，早餐不好吃。位置方便", ["房间很干净", "早餐不好吃。", "位置方便"]),
        ("部屋は清潔で、朝食は最高。駅に近い", ["部屋は清潔で", "朝食は最高。", "駅に近い"]),
        ("कमरा साफ है। खाना बुरा है।", ["कमरा साफ है।", "खाना बुरा है।"]),
        ("الغرفة نظيفة، الطعام سيء؟ نعم", ["الغرفة نظيفة", "الطعام سيء؟", "نعم"]),
        ("ห้องพักสะอาดมากเลย อาหารเช้าไม่อร่อย", ["ห้องพักสะอาดมากเลย", "อาหารเช้าไม่อร่อย"]),
        ("😀 fine, half \ud83d pair. Next", ["😀 fine", "half \ud83d pair.", "Next"]),
        ("N/A", []),
        (" ... ", []),
        (None, []),
    ],
)
def test_clauses(text, clauses):
    assert [clause.rstrip(".") for clause in cut(text)] == [clause.rstrip(".") for clause in clauses]


def test_a_sentence_keeps_its_commas():
    assert cut("Red, big. Too dear!", "sentences") == ["Red, big.", "Too dear!"]


PARAGRAPHS = [
    "The ship left the harbour at dawn, and nobody on the quay could say where it was bound. " * 3,
    "In the evening a storm came up from the west, and the crew took in all the sails they had. " * 4,
]


@pytest.mark.parametrize("width", [40, 72, 100])
@pytest.mark.parametrize("between", ["\n\n", "\r\n\r\n", "\n    "])
def test_wrapped_lines_are_one_paragraph(width, between):
    text = between.join(textwrap.fill(paragraph, width) for paragraph in PARAGRAPHS)
    assert [found.split() for found in cut(text, "paragraphs")] == [own.split() for own in PARAGRAPHS]
    assert len(cut(text, "sentences")) == 7


def test_lines_that_are_not_wrapped_stay_apart():
    answers = ["The parking is far too expensive here", "Nobody answers the phone after lunch", "Good tea"]
    assert cut("\n".join(answers), "paragraphs") == answers
    assert len(cut("\n".join(PARAGRAPHS), "paragraphs")) == 2


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.text('ab \n\r.,;/-!"(<>&北。😀é1', max_size=40), max_size=4), st.sampled_from(SPLITS))
def test_passages_are_ordered_parts_of_their_texts(texts, split):
    passages = Passages.cut(texts, split)
    spans = list(zip(passages.rows, passages.starts, passages.ends, strict=True))
    assert [texts[row][start:end] for row, start, end in spans] == passages.texts
    assert all((a[0], a[2]) <= (b[0], b[1]) for a, b in zip(spans, spans[1:], strict=False))  # noqa: RUF007
    for row, text in enumerate(texts):
        own = "".join(passage for at, passage in zip(passages.rows, passages, strict=True) if at == row)
        assert "<" in text or own.count("北") == text.count("北")


def test_longer_texts_get_longer_passages():
    assert choose_split(PARAGRAPHS) == "clauses"
    assert choose_split(["\n\n".join(PARAGRAPHS * 4)]) == "sentences"
    assert choose_split(["\n\n".join(PARAGRAPHS * 20)]) == "paragraphs"
    assert choose_split([" ".join(PARAGRAPHS * 20)]) == "sentences"
