"""Cutting texts into clauses, sentences or paragraphs."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import regex
import sentencex

from hitopic._compute import memo
from hitopic._inputs.missing import is_placeholder
from hitopic._inputs.texts import as_string, read_strings
from hitopic._text.words import UNSPACED, mask_markup

SPLITS = ("clauses", "sentences", "paragraphs")
# "auto" takes clauses up to the first median length, in words, and sentences up to the second.
_MOST_FOR_CLAUSES, _MOST_FOR_SENTENCES = 300, 1000
_MEASURED_TEXTS = 1000
_WORD = regex.compile(rf"{UNSPACED}{{1,2}}|[\S--{UNSPACED}]+", regex.V1)

# Text is hard-wrapped at a width in this range. A line is full if the next word would take it this far.
_WIDTHS, _FULL = range(30, 121), 0.85
_ENDS_SENTENCE = regex.compile(r"[\p{Sentence_Terminal}:][\p{Pe}\p{Pf}\"']*\s*$").search
_STARTS_ITEM = re.compile(r"\s*(?:[-*•–]|\d{1,2}[.)])\s").match
# sentencex never cuts inside these, so that the inches in 5'4" would hold sentences together. It also cannot
# read half of a surrogate pair.
_ENCLOSING = re.compile("[\"'`“”„‘’«»‹›()\\[\\]（）「」『』《》\ud800-\udfff]")
_OPENING = "\"'“„‘«‹([（「『《"
_CLAUSE_END = regex.compile(
    r"""[;，、；،؛|•…]++ | \.\.++ | —++ | (?<=\s)[-–]++(?=\s) | --++
    | (?<!\d),++ | ,++(?!\d)
    # A slash divides answers, but not "1/2", "s/m", "w/o" or "and/or".
    | //++ | (?<=\s)/ | (?<=\p{L}{2}[\p{P}--/]?)/(?=\s|\p{L}{3})
    # People often type no space, or no capital, after a full stop.
    | (?<=\p{L}{3})[.!?]++(?=\p{L}{2}|\s++\p{Ll})""",
    regex.VERBOSE | regex.V1,
)
# Thai and Lao have no full stop, and put a space where a clause ends.
_THAI_SPACE = re.compile(r"(?<=[\u0e01-\u0eff]{12}) +(?=[\u0e01-\u0eff]{6})")
_HAS_CONTENT = regex.compile(r"[\p{L}\p{N}\p{Extended_Pictographic}]").search
_DIVIDERS = " \t\r\n\f\v\xa0\u3000,;，、；،؛|•/—–-"


@dataclass(frozen=True, eq=False)
class Passages(Sequence[str]):
    """The passages of some texts, in order. As a sequence, it gives their strings.

    Attributes
    ----------
    rows : ndarray of int
        The position of each passage's text.
    starts, ends : ndarray of int
        A passage is `text[start:end]`.
    texts : list of str
        The passages themselves. They are empty strings if the rows are not texts.
    n_texts : int
        The number of whole texts, including those that have no passage.
    """

    rows: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    texts: list[str]
    n_texts: int

    @classmethod
    def cut(cls, texts: Any, split: str) -> Passages:
        """Cut each text, whatever the others are. A missing text, or one without a word, has no passage."""
        texts = read_strings("X", texts)
        return memo.once(("cut", len(texts)), (split, texts), lambda: cls._cut(texts, split))

    @classmethod
    def _cut(cls, texts: list[str], split: str) -> Passages:
        found = [(row, *span) for row, text in enumerate(texts) for span in _spans(text, split)]
        rows, starts, ends = np.array(found, dtype=np.intp).reshape(-1, 3).T
        return cls(rows, starts, ends, [texts[row][start:end] for row, start, end in found], len(texts))

    @classmethod
    def whole(cls, texts: Sequence[Any]) -> Passages:
        """Take each text as one passage."""
        strings = [as_string(text) for text in texts]
        ends = np.fromiter(map(len, strings), dtype=np.intp, count=len(strings))
        return cls(np.arange(len(strings)), np.zeros_like(ends), ends, strings, len(strings))

    def take(self, at: np.ndarray) -> Passages:
        """Return the passages at these positions. They keep their `rows`."""
        texts = [self.texts[place] for place in at.tolist()]
        return Passages(self.rows[at], self.starts[at], self.ends[at], texts, self.n_texts)

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, at: Any) -> Any:
        return self.texts[at]

    def __iter__(self) -> Iterator[str]:
        return iter(self.texts)


def choose_split(texts: Sequence[str]) -> str:
    """Return the split for "auto". The longer the texts are, the more words they spend on each theme."""
    filled = [text for text in texts if text.strip()]
    sample = sorted(filled, key=len)[:: len(filled) // _MEASURED_TEXTS + 1]
    length = np.median([len(_WORD.findall(text)) for text in sample] or [0])
    if length <= _MOST_FOR_CLAUSES:
        return "clauses"
    if length <= _MOST_FOR_SENTENCES:
        return "sentences"
    # Long texts that have lost their line breaks have no paragraphs.
    n_paragraphs = np.median([len(_spans(text, "paragraphs")) for text in sample])
    return "paragraphs" if length / n_paragraphs <= _MOST_FOR_CLAUSES else "sentences"


def _spans(text: str, split: str) -> list[tuple[int, int]]:
    """Return the start and end of each passage. Every mask here keeps the text's length."""
    if is_placeholder(text):
        return []
    masked = _unwrapped(mask_markup(text))
    cuts = {0, len(text), *(match.end() for match in re.finditer("\n+", masked))}
    if split != "paragraphs":
        cuts.update(_sentence_ends(masked))
    if split == "clauses":
        cuts.update(match.end() for match in _CLAUSE_END.finditer(masked))
    spans = []
    for start, end in pairwise(sorted(cuts)):
        if _HAS_CONTENT(piece := masked[start:end]):
            spans.append((end - len(piece.lstrip(_DIVIDERS)), start + len(piece.rstrip(_DIVIDERS))))
    return spans


def _sentence_ends(text: str) -> Iterator[int]:
    for sentence in sentencex.get_sentence_boundaries("en", _ENCLOSING.sub(" ", text)):
        end = sentence["end_index"]
        # An opening quotation mark belongs to the next sentence.
        yield end - (1 < end < len(text) and text[end - 1] in _OPENING and text[end - 2].isspace())
    if not text.isascii():
        yield from (match.end() for match in _THAI_SPACE.finditer(text))


def _unwrapped(text: str) -> str:
    """Replace by spaces the line breaks that only wrap a paragraph."""
    if "\n" not in text:
        return text
    lines = text.split("\n")
    lengths = sorted(length for line in lines if (length := len(line.rstrip())))
    # A few lines, such as links, may be longer than the width.
    width = lengths[-1 - len(lengths) // 10] if lengths else 0
    if width not in _WIDTHS:
        return text
    is_full = [
        bool(line.strip() and after.strip())
        and len(line.rstrip()) + 1 + len(after.split(maxsplit=1)[0]) > _FULL * width
        and not (_STARTS_ITEM(after) or after.startswith(("\t", "  ")) > line.startswith(("\t", "  ")))
        for line, after in pairwise(lines)
    ]
    # A list of answers has long lines too, but few of them go on in the next.
    goes_on = [
        not _ENDS_SENTENCE(line) and not after.lstrip()[0].isupper()
        for (line, after), full in zip(pairwise(lines), is_full, strict=True)
        if full
    ]
    if 3 * sum(goes_on) < max(len(goes_on), 1):
        return text
    return "".join(line + "\n "[full] for line, full in zip(lines, is_full, strict=False)) + lines[-1]
