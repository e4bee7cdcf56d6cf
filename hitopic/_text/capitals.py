"""Lower case for words whose capitals hide their spelling, as in "ISITMA", "STRASSE" and "ΚΑΛΟΣ"."""

from __future__ import annotations

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

import regex

from hitopic._text.words import lower

# Spellings are compared in the first characters of this many texts.
_SAMPLE_TEXTS, _SAMPLE_CHARACTERS = 20_000, 2000
_IN_LOWER_CASE = regex.compile(r"(?<!\p{L})\p{Ll}{2,}+(?!\p{L})")
# A word in capitals, or one whose first letter may be the capital of the Turkish dotless i.
_IN_DOUBT = regex.compile(r"\p{Lu}(?<!\p{L}.)(?:\p{Lu}++|(?<=I)\p{Ll}++)(?!\p{L})")
# Latin and Greek capitals are often written without these.
_ACCENTS = regex.compile(r"(?<=[\p{Latin}\p{Greek}])[\u0300-\u0302\u0308\u0327]+")


class Capitals:
    """Knows some words in lower case, and recognizes them in capitals."""

    def __init__(self, words: Iterable[str]) -> None:
        self.words = sorted(words)
        # Where two words have the same capitals, the one that keeps its accents comes first.
        self._spelling = {_without_accents(word.upper()): word for word in self.words}
        self._spelling |= {form: word for word in self.words for form in _exact_capitals(word)}

    @classmethod
    def learn(cls, texts: Sequence[str]) -> Capitals:
        """Take each word that the texts write more often than the word that its capitals seem to spell."""
        if all(map(str.isascii, texts)):
            return cls(())
        distinct = sorted({text[:_SAMPLE_CHARACTERS] for text in texts})
        sample = (
            unicodedata.normalize("NFKC", text) for text in distinct[:: len(distinct) // _SAMPLE_TEXTS + 1]
        )
        counts = Counter(word for text in sample for word in _IN_LOWER_CASE.findall(text))
        best: dict[str, str] = {}
        for word in sorted(counts, key=lambda word: (-counts[word], word)):
            for plain in [word] if word.isascii() else misreadings(word):
                best.setdefault(plain, word)
        return cls({word for plain, word in best.items() if word != plain})

    def lower(self, text: str) -> str:
        """Return a clean text in lower case."""
        if self._spelling or "İ" in text or "ı" in text:
            text = _IN_DOUBT.sub(self._respell, text)
        return lower(text)

    def _respell(self, match: regex.Match[str]) -> str:
        word = match[0]
        # In a word with one of the two Turkish letters, a plain "I" is the dotless one.
        return self._spelling.get(word) or (word.replace("I", "ı") if "İ" in word or "ı" in word else word)


def misreadings(word: str) -> list[str]:
    """Return what a word's capitals seem to spell, with and without their accents."""
    return [lower(word.upper()), lower(_without_accents(word.upper()))]


def _exact_capitals(word: str) -> list[str]:
    forms = [word.upper(), word.replace("i", "İ").upper()]
    return [*forms, word.capitalize()] if word.startswith("ı") else forms


def _without_accents(word: str) -> str:
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFD", word)))
