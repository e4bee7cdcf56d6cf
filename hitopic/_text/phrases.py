"""The short phrases of a text, and their usual spelling."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from functools import cache

import regex

from hitopic._text.capitals import Capitals
from hitopic._text.words import UNSPACED, WORD, is_fragment, is_unspaced, syllables, tokenize

# A phrase has at most this many words; or, in a script without spaces, this many syllables.
_MOST_WORDS, _MOST_SYLLABLES = 3, 6
# A run of words with no punctuation between them. "Men's" and "t-shirt" are single words.
_COMPOUND = rf"{WORD}(?:['&-]{WORD})*+"
_RUN = regex.compile(rf"{UNSPACED}++|{_COMPOUND}(?: {_COMPOUND})*+", regex.V1)
# Japanese endings and Chinese particles, and Thai signs that end a syllable, cannot be a phrase's edge.
_BAD_START = regex.compile(r"[\p{Hiragana}的了是吗呢]").match
_BAD_END = regex.compile(r"[\p{Hiragana}的了是吗呢在和与被]").match
# A word that is in lower case this often has capitals only in titles and at the start of a sentence.
_LOWER_CASE_SHARE = 0.15


class Phrases:
    """A function from a clean text to its phrases, which neither start nor end with a stop word or number."""

    def __init__(self, stop_words: Collection[str], capitals: Capitals) -> None:
        self.stop_words, self.lower = stop_words, capitals.lower
        self.is_content = cache(
            lambda word: any(token not in stop_words and not is_fragment(token) for token in tokenize(word))
        )

    def __call__(self, text: str) -> Iterator[str]:
        for run in _RUN.findall(self.lower(text)):
            if is_unspaced(run):
                units = syllables(run)
                for start in (at for at, unit in enumerate(units) if not _BAD_START(unit)):
                    for end in range(start + 1, min(start + _MOST_SYLLABLES, len(units))):
                        if not _BAD_END(units[end]):
                            yield "".join(units[start : end + 1])
                continue
            words = run.split(" ")
            edges = [at for at, word in enumerate(words) if self.is_content(word)]
            for place, start in enumerate(edges):
                for end in edges[place : place + _MOST_WORDS]:
                    if end - start < _MOST_WORDS:
                        yield " ".join(words[start : end + 1])


def phrase_length(phrase: str) -> float:
    """Return about how many words a phrase has. Without spaces, a word has about two syllables."""
    return len(syllables(phrase)) / 2 if is_unspaced(phrase) else phrase.count(" ") + 1


def usual_spelling(phrase: str, texts: Iterable[str]) -> str:
    """Return a phrase with the capitals that it usually has in these clean texts, as in "NASA budget"."""
    pattern = regex.compile(rf"(?<![\p{{Lu}}\p{{Ll}}]){regex.escape(phrase)}(?![\p{{Lu}}\p{{Ll}}])", regex.I)
    found = Counter(spelling for text in texts for spelling in set(pattern.findall(text)))
    return (
        phrase
        if found[phrase] >= _LOWER_CASE_SHARE * found.total()
        else max(sorted(found), key=found.__getitem__)
    )
