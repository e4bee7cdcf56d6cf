"""Trees, most of them built by hand, for the tests of the tree, the explorer and the plots."""

from functools import cache
from itertools import product

from planted import planted

import hitopic
from hitopic.tree import Document, Topic, TopicTree

MARKUP = (
    "</script><b id=bold>",
    "<img src=x onerror=alert(1)>",
    "$x^2$",
    "$\\oops{$",
    "<!--<script>",
    "&lt;\"'",
)
SCRIPTS = ("经济", "अर्थव्यवस्था", "café", "😀", "new york", "שלום")


def topic(id, index, size, words, **fields):
    words = tuple(words.split()) if isinstance(words, str) else words
    weights = tuple(0.4 / 2**rank for rank in range(len(words)))
    fields = {"label": "", **fields}
    return Topic(id=id, level=id.count("."), index=index, words=words, weights=weights, size=size, **fields)


def profiles(ada, years):
    return {"author": {"Ada": ada, "Bo": 1 - ada}, "year": dict(zip(range(2001, 2005), years, strict=True))}


def news_tree():
    """Two roots and four leaves, whose columns are not in the order of their ids."""
    documents = (Document(7, 0.9, "A late goal won it. " * 40), Document(2, 0.5, None))
    sport = {"anchors": ("referee",), "documents": documents}
    return TopicTree(
        [
            topic("0", 0, 0.75, "game team season coach", profiles=profiles(0.2, [0.2, 0.8, 0, 0]), **sport),
            topic("1", 1, 0.25, "money market taxes bank", profiles=profiles(1, [0.6, 0, 0, 0.4])),
            topic("1.0", 0, 0.15, "budget deficit tax", profiles=profiles(1, [1, 0, 0, 0])),
            topic("0.0", 1, 0.5, "goal puck ice team", profiles=profiles(0.3, [0.3, 0.7, 0, 0])),
            topic("0.1", 2, 0.25, "pitch bat inning", profiles=profiles(0, [0, 1, 0, 0])),
            topic("1.1", 3, 0.1, "tax stock Börse", profiles=profiles(1, [0, 0, 0, 1])),
        ]
    )


def tree_of(texts):
    """A root and a leaf that hold `texts` in every field where a user's text can be."""
    fields = {
        "anchors": texts,
        "documents": tuple(Document(row, 0.5, text) for row, text in enumerate(texts)),
        "profiles": {texts[0]: dict.fromkeys(texts, 1 / len(texts))},
    }
    return TopicTree(
        [topic("0", 0, 1.0, texts, label=texts[1], **fields), topic("0.0", 0, 1.0, texts, **fields)]
    )


def even_tree(*fan_outs):
    """Every topic of a level has the same number of children and the same size."""
    topics = []
    for depth in range(1, len(fan_outs) + 1):
        ids = [".".join(map(str, path)) for path in product(*map(range, fan_outs[:depth]))]
        for index, id in enumerate(ids):
            words = f"key{depth}x{index}x government administration international people year"
            topics.append(topic(id, index, 1 / len(ids), words))
    return TopicTree(topics)


@cache
def tensor_model():
    """Return a NeuralNCPD and its tensor. Each theme of `planted` has its own author and month."""
    corpus = planted()
    metadata = {
        "author": [["Ada", "Bo", "Cy", "Di Ng"][theme] for theme in corpus.themes],
        "month": [["2015-02", "2016-01", "2016-02", "2016-03"][theme] for theme in corpus.themes],
    }
    tensor = hitopic.LabeledTensor.from_documents(corpus.X, metadata, feature_names=corpus.words)
    return hitopic.NeuralNCPD((2, 4), n_init=1, max_iter=5, random_state=0).fit(tensor), tensor
