"""Reads word vectors from GloVe and word2vec text files."""

from __future__ import annotations

import codecs
import gzip
import os
import re
import zlib
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import chain, islice
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from hitopic._validation import warn

# No real line is this long; a binary file's "line" can be the whole file.
_LONGEST_LINE = 2**20
# So many lines tell the length of the vectors, and whether this is a file of vectors at all.
_FIRST_LINES = 100
# NUL, and the bytes that are not UTF-8, as errors="surrogateescape" lets them through.
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")
_EXPECTED = "Expected a GloVe or word2vec text file, with a word and its numbers on each line."


class _Line(NamedTuple):
    number: int
    fields: list[str]
    is_text: bool


def read_vectors(path: str | os.PathLike[str], wanted: Collection[str]) -> dict[str, np.ndarray]:
    """Return the vectors of the `wanted` words; the first of a repeated word counts.

    Odd lines, which published files do hold, are skipped with one warning.
    """
    lines = _lines(path)
    first = list(islice(lines, _FIRST_LINES))
    promised = width = 0
    if first and len(first[0].fields) == 2 and all(field.isdecimal() for field in first[0].fields):
        promised, width = map(int, first.pop(0).fields)
    if not first:
        raise ValueError(f"word_vectors: {path} holds no vectors. {_EXPECTED}")
    width = width or _usual_width(first)
    _check_kind(path, first, width, wanted)
    if first[0].fields[-width:] == [str(column) for column in range(width)] and width > 2:
        first.pop(0)  # The column numbers, which pandas writes above a table.

    vectors: dict[str, np.ndarray] = {}
    # "é" can be one character or two. The other spelling of a word serves if the file lacks its own.
    by_spelling = {normalize("NFC", word): word for word in wanted}
    respelled: dict[str, np.ndarray] = {}
    n_lines, n_odd, example = 0, 0, ""
    for line in chain(first, lines):
        n_lines += 1
        try:
            word = _word(line, width, wanted)
            if word in wanted and word not in vectors:
                vectors[word] = _vector(line, width)
            if not word.isascii() and (same := by_spelling.get(normalize("NFC", word))):
                respelled.setdefault(same, _vector(line, width))
        except ValueError as error:
            n_odd, example = n_odd + 1, example or f"line {line.number}: {error}"
    if n_lines < promised:
        raise ValueError(
            f"word_vectors: the header line of {path} promises {promised} vectors, but the file ends "
            f"after {n_lines}. If you shortened it on purpose, remove that line."
        )
    if n_odd:
        warn(f"word_vectors: skipped {n_odd:,} of the {n_lines:,} lines of {path}. The first is {example}.")
    return respelled | vectors


def _usual_width(lines: list[_Line]) -> int:
    widths = Counter(_trailing_numbers(line.fields[1:]) for line in lines)
    del widths[0]
    return widths.most_common(1)[0][0] if widths else 1


def _check_kind(
    path: str | os.PathLike[str], lines: list[_Line], width: int, wanted: Collection[str]
) -> None:
    """Refuse a file in which most of the first lines are odd."""
    problems = []
    for line in lines:
        try:
            _word(line, width, wanted)
            _vector(line, width)
        except ValueError as error:
            problems.append(f"line {line.number}: {error}")
    if 2 * len(problems) <= len(lines):
        return
    if 2 * sum(not line.is_text for line in lines) >= len(problems):
        raise ValueError(
            f"word_vectors: {path} is a binary file, not UTF-8 text. Unpack it if it is an archive. Or load "
            "it with gensim and pass the KeyedVectors: KeyedVectors.load_word2vec_format(path, binary=True), "
            "KeyedVectors.load(path), or for fastText gensim.models.fasttext.load_facebook_vectors(path)."
        )
    raise ValueError(f"word_vectors: {path}, {problems[0]}. {_EXPECTED}")


def _word(line: _Line, width: int, wanted: Collection[str]) -> str:
    if not line.is_text:
        raise ValueError("it is not UTF-8 text")
    # A phrase holds spaces, so the word is whatever comes before the numbers.
    word = " ".join(line.fields[:-width])
    if len(line.fields) <= width or (word not in wanted and _trailing_numbers(line.fields[1:-width])):
        if not _trailing_numbers(line.fields[-1:]):
            raise ValueError(f"it ends in {line.fields[-1][:40]!r}, not in a number")
        raise ValueError(f"it has {len(line.fields) - 1} values after its word, not {width}")
    return word


def _vector(line: _Line, width: int) -> np.ndarray:
    vector = np.array(line.fields[-width:], dtype=np.float64)
    if not np.isfinite(vector).all():
        raise ValueError("it holds a value that is not finite")
    return vector


def _lines(path: str | os.PathLike[str]) -> Iterator[_Line]:
    """Yield each line that is not blank."""
    with open(path, "rb") as raw:
        opener = gzip.open if raw.read(2) == b"\x1f\x8b" else open
    number = 0
    try:
        with opener(path, "rb") as raw:
            encoding = "utf-16" if raw.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8-sig"
        with opener(path, "rt", encoding=encoding, errors="surrogateescape") as file:
            while line := file.readline(_LONGEST_LINE):
                number += 1
                # Only spaces and tabs part fields: other white space, such as U+00A0, occurs in words.
                fields = line.rstrip("\n").replace("\t", " ").strip(" ").split(" ")
                if "" in fields:
                    fields = [field for field in fields if field]
                if fields:
                    is_text = "\0" not in line if line.isascii() else not _NOT_TEXT.search(line)
                    yield _Line(number, fields, is_text)
    except (UnicodeError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(
            f"word_vectors: {path}, line {number + 1}: the file is cut short or damaged ({error})."
        ) from error


def _trailing_numbers(fields: list[str]) -> int:
    for count, field in enumerate(reversed(fields)):
        try:
            float(field)
        except ValueError:
            return count
    return len(fields)
