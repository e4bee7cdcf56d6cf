"""The explorer's search syntax. query.js is the same in JavaScript, and a test holds the two together.

Terms that stand side by side must all occur. `OR` joins its two neighbours, `-` leaves a term out, and
parentheses group terms. A term is a word or a quoted phrase, in which `*` stands for any letters.
Whether a text matches depends on that text alone, so a query means the same for later data.
"""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import regex
import scipy.sparse as sp

from hitopic._inputs.texts import as_string, read_texts

# Thai, Lao, Myanmar, Khmer, Japanese and Chinese put no spaces between words, and Korean joins its endings.
UNSPACED = "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"
_SPACE, _QUOTE = r"\p{Z}\x00-\x20", '"“”„«»「」『』'
# The page gets these patterns, so they must mean the same in JavaScript.
PATTERNS = {
    # A minus and then a phrase, an opening parenthesis or a word; or else a sign that stands alone.
    "token": (
        rf"([-−–]?)(?:[{_QUOTE}]([^{_QUOTE}]*)[{_QUOTE}]?|(\()"
        rf"|((?:[^{_SPACE}()|,、「『]|(?<=[0-9]),(?=[0-9]))+))|[)|]"
    ),
    # What parts the words of a term, and what may stand between them in a text.
    "divider": rf"[{_SPACE}{_QUOTE}\p{{Pd}}_,、]+",
    "gap": r"[\p{Z}\t-\r\p{P}]+",
    "punctuation": r"^[(\[{'‘’¿¡]+|[.!?;:)\]}'’。]+$",
    # A letter that continues a word. In a script without spaces, any letter may start or end one.
    "letter": rf"(?:(?!{UNSPACED})[\p{{L}}\p{{M}}\p{{N}}])",
}
_LETTER = PATTERNS["letter"]
_EDGE = f"(?:(?<!{_LETTER})|(?!{_LETTER}))"
_is_blank = regex.compile(f"[{_SPACE}]*+").fullmatch

Test = Callable[[str], bool]


def matches(query: str, texts: Any) -> np.ndarray:
    """Return for each raw text whether it matches the query. A blank or missing text matches nothing.

    >>> matches("zipper broke OR broken -pocket", ["The zipper broke.", "A broken pocket zipper"]).tolist()
    [True, False]
    """
    return matches_each([query], texts).toarray()[:, 0] > 0


def matches_each(queries: Sequence[str], texts: Any) -> sp.csr_array:
    """Return texts x queries, with a 1 for each match."""
    tests = []
    for query in queries:
        if (test := _parse(query) if isinstance(query, str) else None) is None:
            raise ValueError(
                f"query must be a text with a word to search for, as in 'zip*'; got {query!r:.80}."
            )
        tests.append(test)
    folded = [fold(as_string(text)) for text in read_texts("texts", texts)]
    pairs = [
        (row, column)
        for column, test in enumerate(tests)
        for row, text in enumerate(folded)
        if test(text) and not _is_blank(text)
    ]
    at = tuple(np.array(pairs, dtype=np.intp).reshape(-1, 2).T)
    return sp.csr_array((np.ones(len(pairs)), at), shape=(len(folded), len(tests)))


def fold(text: str) -> str:
    """Give a text one case and one spelling. JavaScript lacks casefold, but gets what these steps give."""
    lowered = unicodedata.normalize("NFKC", text).lower().upper().lower()
    return lowered.replace("ς", "σ").replace("i\u0307", "i")


class _Group:
    """What has been read between two parentheses: a list of needs, each of which has alternatives."""

    def __init__(self, is_negated: bool = False) -> None:
        self.is_negated, self.follows_or, self.follows_not = is_negated, False, False
        self.needs: list[list[Test]] = []

    def add(self, test: Test | None, is_negated: bool) -> None:
        if test is None:
            return
        if not (self.follows_or and self.needs):
            self.needs.append([])
        self.needs[-1].append((lambda text: not test(text)) if is_negated or self.follows_not else test)
        self.follows_or = self.follows_not = False

    def test(self) -> Test | None:
        if sum(map(len, self.needs)) <= 1:
            return self.needs[0][0] if self.needs else None
        return lambda text: all(any(test(text) for test in need) for need in self.needs)


def _parse(query: str) -> Test | None:
    """Any text is a query, also one that is half typed: an open quote or parenthesis closes at its end."""
    groups = [_Group()]

    def close() -> None:
        group = groups.pop()
        groups[-1].add(group.test(), group.is_negated)

    for token in regex.finditer(PATTERNS["token"], unicodedata.normalize("NFKC", query)):
        minus, phrase, opening, word = token.groups()
        if opening:
            groups.append(_Group(bool(minus)))
        elif token[0] in ("OR", "|"):
            groups[-1].follows_or = True
        elif token[0] == "NOT":
            groups[-1].follows_not = True
        elif token[0] == ")" and len(groups) > 1:
            close()
        elif token[0] != "AND":
            groups[-1].add(_term(phrase or word or ""), bool(minus))
    while len(groups) > 1:
        close()
    return groups[0].test()


def _term(text: str) -> Test | None:
    pieces = filter(None, regex.split(PATTERNS["divider"], regex.sub(r"\*+", "*", fold(text))))
    words = " ".join(regex.sub(PATTERNS["punctuation"], "", piece) or piece for piece in pieces)
    if not (rest := words.lstrip("* ")):
        return None
    # Leading stars need no pattern: the term may then start anywhere in a word.
    start = "" if words.removesuffix(rest).endswith("*") else _EDGE
    pattern = regex.compile(start + PATTERNS["gap"].join(_words(rest.split(" "))) + _EDGE)
    # Looking for the plain letters first is many times faster.
    longest = max(regex.split("[* '’]", rest), key=len)
    return lambda folded: longest in folded and bool(pattern.search(folded))


def _words(words: Iterable[str]) -> Iterable[str]:
    signs = {"*": f"{_LETTER}*", "'": "['’]", "’": "['’]"}
    for word in words:
        yield (
            f"{_LETTER}+" if word == "*" else "".join(signs.get(sign) or regex.escape(sign) for sign in word)
        )
