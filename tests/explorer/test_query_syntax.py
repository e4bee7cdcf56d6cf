"""A query finds the same texts in the page as in Python."""

import json

import numpy as np

from explorer.pages import run_module
from hitopic._text.query import PATTERNS, matches

PLAIN = "zip zipper Zippers broke BROKEN see through or it's c++ #tag 1,000 3.5 a_b e-mail :) ? $20 [x] a\\b"
FOREIGN = "it’s İzmir ısı Straße ΟΔΟΣ café cafe\u0301 ﬁne ｚｉｐ 甲型 流感 ซิป 지퍼가 हिन्दी 😀 𐐀𐐁 \ud83d ^ ™"
WORDS = PLAIN.split() + FOREIGN.split()
BETWEEN = [" "] * 8 + ["", "", "-", ", ", ". ", "\n", "\u3000", "\x85", "\ufeff", "\x00", "—", "/", "、"]
SIGNS = [
    " OR ",
    " OR ",
    " -",
    " NOT ",
    " AND ",
    "*",
    "* ",
    " *",
    ' "',
    '" ',
    " (",
    ") ",
    "|",
    "「",
    "」",
    "“",
    "'",
]
FIND = """({ index, matcher, parse }, [queries, texts]) => {
  const indexed = index(JSON.parse(texts));
  return JSON.parse(queries).map(parse)
    .map((query) => query && [...indexed.hasText.keys()].filter(matcher(indexed, query)));
}"""


def in_python(query, texts):
    try:
        return np.flatnonzero(matches(query, texts)).tolist()
    except ValueError:
        return None


def test_random_queries_find_the_same_random_texts(tab):
    random = np.random.default_rng(0)

    def draw(n_words, between):
        return "".join(
            options[random.integers(len(options))] for _ in range(n_words) for options in (between, WORDS)
        )

    texts = [draw(random.integers(25), BETWEEN) for _ in range(150)] + [" \n", "\x00"]
    queries = [
        draw(random.integers(1, 5), BETWEEN + SIGNS) + random.choice(["", "", *SIGNS]) for _ in range(1200)
    ]
    queries += [*SIGNS, *WORDS, *(f'"{text[:12]}*"' for text in texts)]
    data = {"search": {"patterns": PATTERNS}}
    found = run_module(tab, "query", FIND, [json.dumps(queries), json.dumps(texts)], data=data)
    for query, rows in zip(queries, found, strict=True):
        assert rows == in_python(query, texts), query
    assert np.mean([bool(rows) for rows in found]) > 0.5
