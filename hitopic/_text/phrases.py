"""The short phrases of some texts. All texts form one array of word numbers, so counting is fast."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import chain, count
from typing import Any

import numpy as np
import regex
import scipy.sparse as sp

from hitopic._text.capitals import Capitals
from hitopic._text.negation import JAPANESE_ENDINGS, MOST_SKIPPED, denied, ends_denial, negators
from hitopic._text.shared_words import FEWEST_TEXTS
from hitopic._text.talk import FIRST_PERSON, TALK
from hitopic._text.words import UNSPACED, WORD, clean, is_fragment, syllables, tokenize

# A phrase has at most this many words, or more with its "not". Without spaces, a word has two syllables.
_MOST_WORDS, _MOST_DENIED_WORDS = 3, 2 + MOST_SKIPPED
# No phrase reaches across this token, which stands for punctuation and the end of a text.
_BREAK, _NEW_LINE = "|", "\0"
_NO_SPACES = rf"[{UNSPACED}\p{{Katakana}}ー]"
_is_unspaced = regex.compile(_NO_SPACES, regex.V1).match
# "Men's" and "t-shirt" are single words.
_PARTS = regex.compile(rf"({_NO_SPACES}++)|({WORD}(?:['&-]{WORD})*+)|[^\p{{L}}\p{{N}}]++", regex.V1)
# A Japanese ending is one token, and so is a word in Katakana.
_KANA = regex.compile(
    rf"(\p{{Hiragana}}{{0,6}}?(?:{'|'.join(JAPANESE_ENDINGS)})|\p{{Hiragana}}++|[\p{{Katakana}}ー]++)"
)
# Japanese endings and Chinese particles cannot be a phrase's edge.
_is_particle = regex.compile(r"[\p{Hiragana}的了是吗呢]").match
_BAD_ENDS = frozenset("在和与被")
# This many words in a row that several texts have are a signature, a footer or a quotation; but not among
# the first tokens of a text's first line, where a form or a subject line names the subject.
_COPIED_WORDS, _OPENING = 8, 30
# A word that is in lower case this often has capitals only in titles and at the start of a sentence.
_LOWER_CASE_SHARE, _SPELLINGS = 0.15, 50


class Phrases:
    """The phrases that occur three times. None starts or ends with a number, or a stop word but "not".

    Attributes
    ----------
    holds, denies, writes : CSR arrays of shape (n_texts, n_phrases)
        Whether a text has the phrase; whether it has it beside a "not" that the phrase lacks, which does not
        count as having it; and whether it has it in its own prose or its first line, and not only in a
        quotation or a signature.
    lengths : ndarray
        About how many words each phrase has.
    talk : ndarray
        From 0 to 1, how far a phrase shows only how people talk.
    bound : ndarray
        The share of its uses that go on, at one end, with the same further word.
    """

    def __init__(self, texts: Sequence[str], stop_words: Collection[str], capitals: Capitals) -> None:
        self._stop_words = stop_words
        self._spellings, self._spelled, lines, rows = _read(texts)
        self._rows = rows[lines]
        numbers: dict[str, int] = defaultdict(count().__next__)
        self._tokens = np.array([numbers[capitals.lower(each)] for each in self._spellings])[self._spelled]
        self._words = list(numbers)
        self._classify()
        starts, sizes, columns = self._find()
        is_cut = self._is_denied[0][starts] | self._is_denied[1][starts + sizes - 1]
        is_aside = self._aside((np.diff(rows, prepend=-1) > 0)[lines])
        first = np.zeros(columns.max(initial=-1) + 1, dtype=int)
        first[columns] = np.arange(len(columns))
        self._starts, self._sizes, shape = starts[first], sizes[first], (len(texts), len(first))
        self.holds, self.denies, self.writes = (
            _counted(self._rows[starts[at]], columns[at], shape).sign()
            for at in (~is_cut, is_cut, ~is_cut & ~is_aside[starts])
        )
        self._uses = _counted(columns, starts, (len(first), len(self._tokens)))
        self._describe(starts, sizes, columns)

    def is_content(self, word: str) -> bool:
        return any(token not in self._stop_words and not is_fragment(token) for token in tokenize(word))

    def text(self, column: int) -> str:
        """Return a phrase in lower case."""
        return _joined([self._words[token] for token in self._tokens_of(column)])

    def content(self, column: int) -> list[str]:
        """Return a phrase's words as a vectorizer has them, without stop words, fragments and "not"."""
        tokens = self._tokens_of(column)
        kept = tokens[self._is_content[tokens] | self._is_unspaced[tokens]]
        return list(filter(self.is_content, tokenize(_joined([self._words[token] for token in kept]))))

    def spelling(self, column: int, rows: np.ndarray) -> str:
        """Return a phrase with the capitals that it usually has in these texts, as in "NASA budget"."""
        starts = self._uses.indices[self._uses.indptr[column] : self._uses.indptr[column + 1]]
        starts = starts[np.isin(self._rows[starts], rows)]
        uses = self._spelled[starts[:: len(starts) // _SPELLINGS + 1, None] + np.arange(self._sizes[column])]
        found, plain = (
            Counter(_joined([self._spellings[at] for at in use]) for use in uses),
            self.text(column),
        )
        is_plain = found[plain] >= _LOWER_CASE_SHARE * found.total()
        return plain if is_plain else max(sorted(found), key=found.__getitem__)

    def _tokens_of(self, column: int) -> np.ndarray:
        return self._tokens[self._starts[column] :][: self._sizes[column]]

    def _classify(self) -> None:
        """Find what each word can do in a phrase, and which of its uses are denied."""
        words, tokens, counts = self._words, self._tokens, np.bincount(self._tokens)
        common = np.flatnonzero(counts >= FEWEST_TEXTS)

        def where(test: Callable[[str], Any]) -> np.ndarray:
            return np.isin(np.arange(len(words)), [at for at in common.tolist() if test(words[at])])

        before, after = negators(dict(zip(words, counts.tolist(), strict=True)))
        self._is_negator, self._is_unspaced = before | after, where(_is_unspaced)
        self._is_syllable = self._is_unspaced & where(lambda word: not _KANA.match(word))
        self._is_content = ~self._is_negator & where(
            lambda word: not _is_particle(word) if _is_unspaced(word) else self.is_content(word)
        )
        self._is_prose = self._is_unspaced | where(self._stop_words.__contains__)
        self._can_start = self._is_content | before
        self._can_end = (self._is_content & ~where(_BAD_ENDS.__contains__)) | after
        is_talk, is_word = where(TALK.__contains__), counts >= FEWEST_TEXTS
        self._ends_denial = where(ends_denial)
        is_small = is_word & (is_talk | ~self._is_content) & ~self._ends_denial
        is_small[0] = False
        self._is_denied = (
            denied(before[tokens], is_small[tokens]) & ~self._is_negator[tokens],
            denied(after[tokens[::-1]], is_small[tokens[::-1]])[::-1] & ~self._is_negator[tokens],
        )
        follows_writer = denied(
            where(FIRST_PERSON.__contains__)[tokens], (is_small & ~self._is_content)[tokens]
        )
        self._talk = np.maximum(is_talk & ~self._is_unspaced, np.bincount(tokens, follows_writer) / counts)

    def _find(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the start, the number of tokens and the column of each use of a phrase."""
        tokens, found, n_columns = self._tokens, [], 0
        starts = np.flatnonzero(self._can_start[tokens])
        prefixes, width, n_content, has_not = np.zeros((4, len(starts)), dtype=np.int64)
        for size in count(1):
            last = tokens[starts + size - 1]
            width = width + np.where(self._is_syllable[last], 1, 2)
            n_content, has_not = n_content + self._is_content[last], has_not | self._is_negator[last]
            _, prefixes, uses = np.unique(prefixes * len(self._words) + last, False, True, True)
            kept = (uses[prefixes] >= FEWEST_TEXTS) & (last != 0) & (width <= 2 * _MOST_DENIED_WORDS)
            kept &= ~(self._ends_denial[last] & (has_not > 0))
            starts, prefixes, width, n_content, has_not, last = (
                each[kept] for each in (starts, prefixes, width, n_content, has_not, last)
            )
            is_short = (width <= 2 * _MOST_WORDS) | (has_not > 0)
            is_phrase = self._can_end[last] & (n_content > 0) & (width > 1) & is_short
            distinct, columns = np.unique(prefixes[is_phrase], return_inverse=True)
            found.append((starts[is_phrase], np.full(len(columns), size), n_columns + columns))
            n_columns += len(distinct)
            if not len(starts):
                break
        starts, sizes, columns = map(np.concatenate, zip(*found, strict=True))
        return starts, sizes, columns

    def _copied(self) -> np.ndarray:
        """Return which tokens are in a run of words that occurs several times."""
        places, is_copied = np.flatnonzero(self._tokens), np.zeros(len(self._tokens), dtype=bool)
        values = np.random.default_rng(0).integers(2**63, size=len(self._words), dtype=np.uint64)
        values, n_runs = values[self._tokens[places]], max(len(places) - _COPIED_WORDS + 1, 0)
        keys = sum(values[at : at + n_runs] * np.uint64(2 * at + 1) for at in range(_COPIED_WORDS))
        _, runs, uses = np.unique(keys, return_inverse=True, return_counts=True)
        repeated = np.flatnonzero(uses[runs] >= FEWEST_TEXTS)
        is_copied[places[repeated[:, None] + np.arange(_COPIED_WORDS)]] = True
        return is_copied

    def _aside(self, in_first_line: np.ndarray) -> np.ndarray:
        """Return which tokens are copied, or stand among no small words as a name under a letter does."""
        runs, firsts = np.cumsum(self._tokens == 0), np.flatnonzero(np.diff(self._rows, prepend=-1))
        is_alone = np.bincount(runs, self._is_prose[self._tokens])[runs] == 0
        is_opening = in_first_line & (np.arange(len(runs)) - firsts[self._rows] < _OPENING)
        return (self._copied() & ~is_opening) | (is_alone & ~in_first_line)

    def _describe(self, starts: np.ndarray, sizes: np.ndarray, columns: np.ndarray) -> None:
        n_phrases, ends = len(self._starts), self._starts + self._sizes
        self.bound = np.zeros(n_phrases)
        for beside in (self._tokens[starts - 1], self._tokens[starts + sizes]):
            at = self._is_content[beside]
            pairs = _counted(columns[at], beside[at], (n_phrases, len(self._words))).tocoo()
            np.maximum.at(self.bound, pairs.row, pairs.data / np.diff(self._uses.indptr)[pairs.row])

        def total(by_word: np.ndarray) -> np.ndarray:
            sums = np.append(0, np.cumsum(by_word[self._tokens]))
            return sums[ends] - sums[self._starts]

        self.lengths = self._sizes - total(self._is_syllable) / 2
        self.talk = total(self._talk * self._is_content) / total(self._is_content | self._is_negator)


def _read(texts: Sequence[str]) -> tuple[list[str], np.ndarray, np.ndarray, np.ndarray]:
    """Return the distinct tokens, with `_BREAK` first; each token's number and line; and each line's text."""
    cleaned = [clean(text).strip().replace(_NEW_LINE, " ") + "\n" for text in texts]
    chunks: dict[str, int] = defaultdict(count(1).__next__, {_NEW_LINE: 0})
    split = (text.replace("\n", f" {_NEW_LINE} ").split() for text in cleaned)
    used = np.fromiter(map(chunks.__getitem__, chain.from_iterable(split)), np.intp)
    # What stands between two spaces is cut into tokens once, however often it occurs.
    numbers: dict[str, int] = defaultdict(count(1).__next__, {_BREAK: 0})
    parts = [[numbers[token] for token in _tokens_in(chunk)] for chunk in chunks]
    sizes = np.array(list(map(len, parts)))
    firsts, ends = (np.cumsum(sizes) - sizes)[used], np.cumsum(sizes[used])
    places = np.arange(ends[-1]) + np.repeat(firsts - ends + sizes[used], sizes[used])
    lines = np.repeat(np.cumsum(used == 0) - (used == 0), sizes[used])
    rows = np.repeat(np.arange(len(texts)), [text.count("\n") for text in cleaned])
    return list(numbers), np.fromiter(chain.from_iterable(parts), np.intp)[places], lines, rows


def _tokens_in(chunk: str) -> Iterator[str]:
    if chunk.isascii() and chunk.isalnum():
        yield chunk
        return
    for run, word in _PARTS.findall(chunk):
        if run:
            pieces = ([piece] if at % 2 else syllables(piece) for at, piece in enumerate(_KANA.split(run)))
            yield from (_BREAK, *chain.from_iterable(pieces), _BREAK)
        else:
            yield word or _BREAK


def _joined(tokens: Sequence[str]) -> str:
    return ("" if _is_unspaced(tokens[0]) else " ").join(tokens)


def _counted(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sp.csr_array:
    return sp.csr_array((np.ones(len(rows), dtype=np.float32), (rows, columns)), shape)
