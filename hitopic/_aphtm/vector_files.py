"""Reads word vectors from GloVe and word2vec text files."""

from __future__ import annotations

import codecs
import gzip
import os
import zlib
from collections.abc import Collection, Iterator

import numpy as np

# No real line is this long; a binary file's "line" can be the whole file.
_LONGEST_LINE = 2**20
_EXPECTED = "Expected a GloVe or word2vec text file, with a word and its numbers on each line."


def read_vectors(path: str | os.PathLike[str], wanted: Collection[str]) -> dict[str, np.ndarray]:
    """Return the vectors of the `wanted` words; the first of a repeated word counts."""
    vectors: dict[str, np.ndarray] = {}
    width, promised, n_read = 0, None, 0
    for number, fields in _lines(path):
        if not width and len(fields) == 2 and all(field.isdecimal() for field in fields):
            promised, width = map(int, fields)
            continue
        width = width or _trailing_numbers(fields[1:])
        if not width:
            raise _error(path, number, f"it ends in {fields[-1][:40]!r}, not in a number")
        # A phrase holds spaces, so the word is whatever comes before the numbers.
        word = " ".join(fields[:-width])
        if len(fields) <= width or (word not in wanted and _trailing_numbers(fields[1:-width])):
            raise _error(path, number, f"it has {len(fields) - 1} values after its word, not {width}")
        n_read += 1
        if word in wanted and word not in vectors:
            try:
                vectors[word] = np.array(fields[-width:], dtype=np.float64)
            except ValueError as error:
                raise _error(path, number, str(error)) from error
            if not np.isfinite(vectors[word]).all():
                raise _error(path, number, "it holds a value that is not finite")
    if not n_read:
        raise ValueError(f"word_vectors: {path} holds no vectors. {_EXPECTED}")
    if promised is not None and n_read < promised:
        raise ValueError(
            f"word_vectors: the header line of {path} promises {promised} vectors, but the file ends "
            f"after {n_read}. If you shortened it on purpose, remove that line."
        )
    return vectors


def _lines(path: str | os.PathLike[str]) -> Iterator[tuple[int, list[str]]]:
    """Yield the number and fields of each line that is not blank."""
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
                line.encode()  # Fails on the bytes that surrogateescape let through.
                if fields:
                    yield number, fields
    except UnicodeError as error:
        raise _error(path, max(number, 1), "it is not UTF-8 text") from error
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise _error(path, number + 1, "the gzip data is cut short or damaged") from error


def _trailing_numbers(fields: list[str]) -> int:
    for count, field in enumerate(reversed(fields)):
        try:
            float(field)
        except ValueError:
            return count
    return len(fields)


def _error(path: str | os.PathLike[str], number: int, problem: str) -> ValueError:
    return ValueError(f"word_vectors: {path}, line {number}: {problem}. {_EXPECTED}")
