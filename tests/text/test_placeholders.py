"""An answer that stands for no answer has no topic, or one that is named by that answer."""

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

import hitopic

THEMES = [
    "refund invoice payment charged card subscription twice billing",
    "parcel courier driver damaged delayed tracking shipping doorstep",
    "login password crashes android screen freezes update button",
]
RANDOM = np.random.default_rng(0)
ANSWERS = [
    " ".join([*RANDOM.choice(THEMES[row % 3].split(), 5, replace=False), RANDOM.choice(["no", "none", "99"])])
    for row in range(120)
]


def names(vectorizer, placeholder, n_copies, n_topics="auto"):
    texts = ANSWERS + [placeholder] * n_copies
    model = make_pipeline(vectorizer, hitopic.APHTM(n_topics, random_state=0)).fit(texts)
    assert (vectorizer.fit_transform(texts) != vectorizer.transform(texts)).nnz == 0
    table = hitopic.document_table(hitopic.edit.name_topics(model, texts), texts)
    return table[f"label_{len(model[-1].n_topics_) - 1}"].fillna("").tolist()


@pytest.mark.parametrize(
    ("placeholder", "n_copies"), [("-99", 22), ("none", 22), ("n/a", 60), ("No idea", 4), ("keine Angabe", 4)]
)
def test_it_has_no_topic(placeholder, n_copies):
    given = names(hitopic.TextVectorizer(), placeholder, n_copies)
    assert set(given[120:]) == {""}
    assert "" not in given[:120]


@pytest.mark.parametrize("placeholder", ["unanswered", "keine Angabe"])
def test_a_frequent_one_has_a_topic_to_itself_in_a_small_corpus(placeholder):
    given = names(hitopic.TextVectorizer(), placeholder, 60)
    assert set(given[120:]) == {placeholder}
    assert not any(placeholder in name for name in given[:120])


def test_a_topic_without_words_of_content_does_not_borrow_any():
    assert set(names(CountVectorizer(), "-77", 40, n_topics=4)[120:]) == {"77"}
