"""The search syntax in Python."""

import numpy as np
import pandas as pd
import pytest

from hitopic._text.query import matches

TEXTS = [
    "The zipper broke.",
    "A BROKEN zipper, or so",
    "Zippers break; it is see-through",
    "I can see through it. It’s C++ for 1,000 women",
    "甲型流感疫苗iPhone手机",
    "İstanbul Straße order AB-1234",
    "",
    None,
]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("zipper", [0, 1]),
        ("broken zipper", [1]),
        ("broken AND zipper", [1]),
        ("zipper broke OR broken", [0, 1]),
        ("broke|break", [0, 2]),
        ("or", [1]),
        ("(zipper broke) OR (see women)", [0, 3]),
        ("zip* -broke", [1, 2]),
        ("zip* NOT (broke OR break)", [1]),
        ('zip* -"zipper broke"', [1, 2]),
        ("-zip*", [3, 4, 5]),
        ('"zipper brok*"', [0]),
        ('"the * broke"', [0]),
        ("*ppers wom*n OR break", [2]),
        ("zipp", []),
        ("see-through", [2, 3]),
        ('"see-through"', [2, 3]),
        ("“see through”", [2, 3]),
        ("it's c++ 1,000", [3]),
        ("zipper, broke!", [0]),
        ("「甲型流感」", [4]),
        ("流感　ｉｐｈｏｎｅ", [4]),
        ("流感 -疫苗", []),
        ("istanbul STRASSE", [5]),
        ("ab-1234", [5]),
        ("123", []),
        ('OR (zipper "broke', [0]),
        ("zipper - broke OR", [0]),
        ("(" * 5000 + "broke", [0]),
        (".+ [", []),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_a_query_finds(query, expected):
    assert np.flatnonzero(matches(query, pd.Series(TEXTS))).tolist() == expected


@pytest.mark.parametrize("query", ["", " * ", '""', "OR", "-", None, ["zipper"]])
def test_a_query_needs_a_word(query):
    with pytest.raises(ValueError, match="query must be a text with a word"):
        matches(query, TEXTS)
