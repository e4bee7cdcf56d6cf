"""What a fit found out about the codes: whether they cover the corpus, and how well it learned them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from hashlib import blake2b
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import murmurhash3_32

from hitopic._clusters.hashes import row_hashes
from hitopic._compute.sparse import row_blocks
from hitopic._inputs.codebook import CodedRows

# One text in this many has the mark of a coded text by chance, so a mark proves nothing about a text.
_ONE_IN = 20


class PassageLabels(NamedTuple):
    """What `ByPassage` hands to its model as `labels`: the codes of the texts, and each passage's text."""

    coded: CodedRows
    texts: np.ndarray


@dataclass(frozen=True)
class Coding:
    """The arrays of counts have an entry for each of the `names`, and count coded texts.

    Attributes
    ----------
    names : list of str
        The codes of all levels, coarsest first, as they were called at the fit.
    columns : ndarray of int
        Each code's class in the rule `Codes`.
    covers : bool
        Whether the coded texts cover the corpus. If not, the rest has topics of its own. It is also True if
        `n_topics` left no room for those.
    n_coded : int
        The number of coded texts that were cross-validated.
    n_given, n_found, n_right : ndarray of int
        The texts that the user gave the code, those that a classifier gave it which had not seen them, and
        those that got it from both.
    marks : Marks
    texts : CodedTexts or None
        None unless the documents are passages.
    """

    names: list[str]
    columns: np.ndarray
    covers: bool
    n_coded: int
    n_given: np.ndarray
    n_found: np.ndarray
    n_right: np.ndarray
    marks: Marks
    texts: CodedTexts | None

    @property
    def precision(self) -> np.ndarray:
        """It is NaN for a code that no text got."""
        return self.n_right / np.where(self.n_found > 0, self.n_found, np.nan)

    @property
    def recall(self) -> np.ndarray:
        """It is NaN for a seeded topic without coded texts."""
        return self.n_right / np.where(self.n_given > 0, self.n_given, np.nan)

    def summary(self) -> dict[str, Any]:
        """Return `codebook_`."""
        columns = {"precision": self.precision, "recall": self.recall, "n_coded": self.n_given}
        by_code = {key: dict(zip(self.names, each.tolist(), strict=True)) for key, each in columns.items()}
        return {"covers_corpus": self.covers, **by_code}


@dataclass(frozen=True)
class CodedTexts:
    """Where a whole text overrules the codes of its passages.

    Attributes
    ----------
    need_codes : bool
        Whether a text always gets a code, because the coded texts cover the corpus and all have one.
    have_several : bool
        Whether any coded text has more than one code.
    keys : ndarray
        The sorted `passage_keys` of the texts whose codes the user gave, and the classifier would not.
    has_code : ndarray of bool, of shape (n_keys, n_codes)
    """

    need_codes: bool
    have_several: bool
    keys: np.ndarray
    has_code: np.ndarray

    def find(self, keys: np.ndarray) -> np.ndarray:
        """Return the position of each key among these, or -1."""
        return np.where(np.isin(keys, self.keys), self.keys.searchsorted(keys), -1)

    def told(self, keys: np.ndarray, has_code: np.ndarray) -> CodedTexts:
        """Add more texts. Where a text is in both, the later codes hold."""
        keys, first = np.unique(np.append(keys, self.keys), return_index=True)
        return replace(self, keys=keys, has_code=np.vstack([has_code, self.has_code])[first])


def passage_keys(passages: list[str], texts: np.ndarray, n_texts: int) -> np.ndarray:
    """Return a 64-bit hash of each text's passages, or 0 if it has none. `texts` has each passage's text."""
    digests = (blake2b(each.encode(errors="surrogatepass"), digest_size=8).digest() for each in passages)
    keys = np.zeros(n_texts, dtype=np.uint64)
    np.add.at(keys, texts, np.frombuffer(b"".join(digests), dtype="<u8"))
    return keys


@dataclass(frozen=True)
class Marks:
    """Hashes of the coded texts, so short that they tell a set of those texts from others, but not one text.

    They are remainders by the `modulus`, of hashes of the first `n_words` columns.
    """

    values: np.ndarray
    modulus: int
    n_words: int

    @classmethod
    def of(cls, hashes: np.ndarray, n_words: int) -> Marks:
        """Keep the `text_hashes` of the coded texts."""
        modulus = _ONE_IN * max(len(hashes), 1)
        return cls(np.unique(hashes[hashes > 0] % modulus), modulus, n_words)

    def has(self, words: Any, texts: np.ndarray | None = None, n_texts: int = 0) -> np.ndarray:
        """Return True for each text that was coded, and for about 5% of the others.

        `words` is `Samples.words`. If its rows are passages, `texts` has the text of each.
        """
        hashes = text_hashes(words, self.n_words, texts, n_texts)
        return (hashes > 0) & np.isin(hashes % self.modulus, self.values)


def text_hashes(words: Any, n_words: int, texts: np.ndarray | None = None, n_texts: int = 0) -> np.ndarray:
    """Return a hash of the words in each text's rows, or 0 if it has none."""
    blocks = (row_hashes(block[:, :n_words]) for _, block in row_blocks(words, large=True))
    hashes = np.concatenate([np.zeros(0, np.uint32), *blocks])
    if texts is None:
        return hashes
    sums = np.zeros(n_texts, dtype=np.uint32)
    np.add.at(sums, texts, murmurhash3_32(hashes.view(np.int32), positive=True) * (hashes > 0))
    return sums
