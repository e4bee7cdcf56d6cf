"""The forms of a word, such as "zipper" and "zippers", which a fit on passages counts as one."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import islice, product

import Stemmer

from hitopic._text.words import clean, lower

# A query spells a phrase in at most this many ways.
_MOST_SPELLINGS = 64
# In a search, these would end a phrase.
_NOT_IN_ANCHORS = str.maketrans(dict.fromkeys('"“”„«»「」『』-|', " "))


def join_forms(frequency: Mapping[str, int], language: str, stop_words: Collection[str]) -> dict[str, str]:
    """Return, for each word that has a commoner form, that form. Snowball's stemmers tell the forms."""
    if language not in Stemmer.algorithms():
        return {}
    words = sorted(word for word in frequency if word.isalpha() and word not in stop_words)
    words.sort(key=lambda word: -frequency[word])
    commonest: dict[str, str] = {}
    stems = Stemmer.Stemmer(language).stemWords(words)
    heads = [commonest.setdefault(stem, word) for word, stem in zip(words, stems, strict=True)]
    return dict(sorted((word, head) for word, head in zip(words, heads, strict=True) if word != head))


def as_queries(anchors: Sequence[str], forms: Mapping[str, str]) -> list[str]:
    """Return a search that finds each word or phrase in all its forms, as in '"arm hole" OR "arm holes"'."""
    families: dict[str, list[str]] = defaultdict(list)
    for form, head in forms.items():
        families[head].append(form)
    queries = []
    for anchor in anchors:
        words = _words(anchor)
        heads = [forms.get(word, word) for word in words]
        choices = [
            dict.fromkeys([word, head, *families[head]]) for word, head in zip(words, heads, strict=True)
        ]
        spellings = islice(product(*choices), _MOST_SPELLINGS)
        queries.append(" OR ".join(f'"{" ".join(spelling)}"' for spelling in spellings))
    return queries


def anchor_term(anchor: str, forms: Mapping[str, str]) -> str:
    """Return an anchor as a vectorizer with these forms would count it."""
    return " ".join(forms.get(word, word) for word in _words(anchor))


def _words(anchor: str) -> list[str]:
    return lower(clean(anchor)).translate(_NOT_IN_ANCHORS).split()
