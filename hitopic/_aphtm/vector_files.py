"""Reads word vectors from GloVe and word2vec text files."""

import codecs
import gzip
import os
import re
import zlib
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import chain, islice
from unicodedata import normalize

import numpy as np

from hitopic._validation import warn

# No real line is this long, but a "line" of a binary file can be the whole file.
_LONGEST_LINE = 2**20
# This many lines tell the length of the vectors, and whether this is a file of vectors at all.
_FIRST_LINES = 100
_EXPECTED = (
    "Expected a GloVe or word2vec text file, with a word and its numbers on each line. Unpack an archive. "
    "Load a binary file with gensim, and pass the KeyedVectors."
)


def read_vectors(path: str | os.PathLike[str], wanted: Collection[str]) -> dict[str, np.ndarray]:
    """Return the vectors of the `wanted` words. Of a repeated word, the first vector counts.

    Malformed lines, which published files do hold, are skipped with one warning.
    """
    lines = _lines(path)
    first = list(islice(lines, _FIRST_LINES))
    promised = width = 0
    if first and re.fullmatch(r"\d+ \d+", " ".join(first[0][1])):
        promised, width = map(int, first.pop(0)[1])
    if not first:
        raise ValueError(f"word_vectors: {path} holds no vectors. {_EXPECTED}")
    width = width or max(1, Counter(len(fields) - 1 for _, fields in first).most_common(1)[0][0])
    if width > 2 and first[0][1][-width:] == [str(column) for column in range(width)]:
        first.pop(0)  # These are the column numbers, which pandas writes above a table.

    vectors: dict[str, np.ndarray] = {}
    spellings = {normalize("NFC", word) for word in wanted}  # "é" can be one character or two.
    n_lines, n_skipped, example = 0, 0, ""
    for n_lines, (number, fields) in enumerate(chain(first, lines), 1):
        try:
            word = _word(fields, width, wanted)
            if normalize("NFC", word) in spellings or n_lines <= len(first):
                vector = np.array(fields[-width:], dtype=np.float64)
                if not np.isfinite(vector).all():
                    raise ValueError("it holds a value that is not finite")
                vectors.setdefault(word, vector)
        except ValueError as error:
            n_skipped, example = n_skipped + 1, example or f"line {number}: {error!s:.100}"
        if n_lines == len(first) < 2 * n_skipped:
            raise ValueError(f"word_vectors: {path}, {example}. {_EXPECTED}")
    if n_lines < promised:
        raise ValueError(
            f"word_vectors: the header line of {path} promises {promised} vectors, but the file ends "
            f"after {n_lines}. If you shortened it on purpose, remove that line."
        )
    if n_skipped:
        warn(f"word_vectors: skipped {n_skipped:,} of the {n_lines:,} lines of {path}, first {example}.")
    vectors = {normalize("NFC", word): vector for word, vector in vectors.items()} | vectors
    return {w: vectors[key] for w in wanted if (key := w if w in vectors else normalize("NFC", w)) in vectors}


def _word(fields: list[str], width: int, wanted: Collection[str]) -> str:
    """Return what comes before a line's numbers. It may be a phrase, unless that ends in a number."""
    word = " ".join(fields[:-width])
    if "\ufffd" in word:
        raise ValueError("it is not UTF-8 text")
    if not word or (word not in wanted and re.search(r" [-+]?\.?\d[-+.\deE]*$", word)):
        raise ValueError(f"it has {len(fields) - 1} values after its word, not {width}")
    return word


def _lines(path: str | os.PathLike[str]) -> Iterator[tuple[int, list[str]]]:
    """Yield the number and the fields of each line that is not blank."""
    with open(path, "rb") as raw:
        opener = gzip.open if raw.read(2) == b"\x1f\x8b" else open
    number = 0
    try:
        with opener(path, "rb") as raw:
            encoding = "utf-16" if raw.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8-sig"
        with opener(path, "rt", encoding=encoding, errors="replace") as file:
            for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE), ""), 1):
                # Only spaces and tabs separate fields. Other white space, such as U+00A0, occurs in words.
                if fields := list(filter(None, line.rstrip("\n").replace("\t", " ").split(" "))):
                    yield number, fields
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(
            f"word_vectors: {path}, line {number + 1}: the file is cut short or damaged ({error})."
        ) from error
