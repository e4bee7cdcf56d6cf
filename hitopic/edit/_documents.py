"""The documents of an edit, and the checksums by which its entry in `edits_` knows them again."""

from __future__ import annotations

import zlib
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils import _safe_indexing

from hitopic._clusters.hashes import all_keys
from hitopic._clusters.reading.boilerplate import stripped
from hitopic._clusters.samples import Samples
from hitopic._compute.sparse import take_rows
from hitopic._inputs.columns import rereadable
from hitopic._inputs.texts import as_string, read_documents, texts_in
from hitopic._model.unwrap import Unwrapped
from hitopic._text.passages import Passages
from hitopic.edit._new_words import with_words
from hitopic.tree._history import DIGEST_BYTES, digest
from hitopic.tree._rates import number_labels

_MASK = np.uint64(256**DIGEST_BYTES - 1)
OTHER_DOCUMENTS = "It was made on other documents than X holds."
# For each mode of a tensor but the words: its distinct labels, and the number of each document's label.
Places = dict[str, tuple[list[Any], np.ndarray]]


class Documents:
    """The user's `X`, with any embeddings. However many edits read it, it is vectorized once."""

    def __init__(self, X: Any, embeddings: Any = None, places: Places | None = None) -> None:
        self.X, self.embeddings, self._places = rereadable(X), embeddings, places or {}
        self._samples: dict[tuple[int, ...], Samples] = {}

    @classmethod
    def of(cls, X: Any, embeddings: Any = None) -> Documents:
        return X if isinstance(X, cls) else cls(X, embeddings)

    @cached_property
    def texts(self) -> list[bytes] | None:
        """The rows in UTF-8, if they are texts."""
        texts = texts_in(self.X)
        return utf8(texts) if texts else None

    def raw_texts(self, found: Unwrapped, given: Any) -> list[bytes]:
        """Return the text of each row in UTF-8. Those of a matrix must be `given`."""
        texts = self.texts if given is None else utf8(read_documents(given, self.X, len(self.keys(found))))
        if texts is None:
            raise ValueError("It knows its rows by their texts, and X has none. Pass the texts as documents.")
        return texts

    def samples(self, found: Unwrapped) -> Samples:
        """Return the rows as the model reads them."""
        reading = len(found.topics.frequency), *found.topics.leaves.queries.values()
        if reading not in self._samples:
            data = found.prepare(self.X, embeddings=self.embeddings)
            self._samples[reading] = found.model._samples(
                found.model._documents_in(data) or data, self.embeddings
            )
        return self._samples[reading]

    def places(self, found: Unwrapped) -> Places:
        """Return where the documents lie in the modes of their tensor; nothing if X is no tensor."""
        if not (pooled := found.model._documents_in(self.X)):
            return self._places
        places = {}
        for (mode, labels), positions in zip(self.X.labels.items(), pooled.cells, strict=False):
            distinct, numbers = number_labels(labels)
            places[mode] = distinct, numbers[positions]
        return places

    def without_embeddings(self) -> Documents:
        return Documents(self.X, None, self._places)

    def words(self, found: Unwrapped, new_words: dict[str, float]) -> Any:
        """Return the rows over the model's words and then these, which come with their IDFs."""
        if not new_words:
            return self.samples(found).words
        wider = Unwrapped(found.model, with_words(found.before, new_words))
        words = found.topics.leaves.without_queries(sp.csr_array(wider.prepare(self.X)))
        return stripped(words, found.topics.boilerplate)

    def keys(self, found: Unwrapped) -> np.ndarray:
        """Return the hashes by which a model knows the rows."""
        return all_keys(self.samples(found).words)

    def checksums(self, found: Unwrapped) -> np.ndarray:
        """Return a hash of each text, or of each row of numbers."""
        return self._text_checksums if self.texts else self.keys(found) & _MASK

    def entry(self, found: Unwrapped) -> dict[str, Any]:
        """Return the fields of `edits_` that stand for all these rows in their order."""
        return {"documents": _digest(self.checksums(found)), "embeddings": self.embeddings is not None}

    def stretch(self, found: Unwrapped, entry: Any) -> Documents:
        """Return the consecutive rows that an entry's "documents" stand for."""
        checksums, (n_rows, total, _) = self.checksums(found), entry
        sums = np.append(np.uint64(0), np.cumsum(checksums))
        for first in np.flatnonzero((sums[n_rows:] - sums[:-n_rows]) & _MASK == total):
            if _digest(checksums[first : first + n_rows]) == list(entry):
                return self if n_rows == len(checksums) else self.take(found, first + np.arange(n_rows))
        raise ValueError(f"{OTHER_DOCUMENTS} X must hold those {n_rows:,} rows, together and in their order.")

    def find(self, found: Unwrapped, checksums: list[int]) -> Documents:
        """Return one row for each of these checksums."""
        rows = {checksum: row for row, checksum in enumerate(self.checksums(found).tolist())}
        if n_missing := sum(checksum not in rows for checksum in checksums):
            raise ValueError(f"{OTHER_DOCUMENTS} X lacks {n_missing} of its {len(checksums)} examples.")
        return self.take(found, np.array([rows[checksum] for checksum in checksums], dtype=np.intp))

    def take(self, found: Unwrapped, rows: np.ndarray) -> Documents:
        if pooled := found.model._documents_in(self.X):
            X = pooled.counts[rows]
        elif isinstance(self.X, Passages):
            X = self.X.take(rows)
        elif len(getattr(self.X, "shape", ())) == 2:
            X = _safe_indexing(self.X.tocsr() if sp.issparse(self.X) else self.X, rows)
        else:
            X = _safe_indexing(texts_in(self.X) or list(self.X), rows)
        embeddings = None if self.embeddings is None else self.samples(found).embeddings
        places = {mode: (labels, at[rows]) for mode, (labels, at) in self.places(found).items()}
        return Documents(X, None if embeddings is None else embeddings[rows], places)

    @cached_property
    def _text_checksums(self) -> np.ndarray:
        return np.array(list(map(digest, self.texts or ())), dtype=np.uint64)


def utf8(texts: list[Any]) -> list[bytes]:
    return [as_string(text).encode(errors="surrogatepass") for text in texts]


def some_rows(samples: Samples, rows: np.ndarray) -> Samples:
    """Return a copy of some documents, with their embeddings."""
    by_row = samples.embeddings, samples.matched, samples.classes
    embeddings, matched, classes = (None if each is None else each[rows] for each in by_row)
    return Samples(take_rows(samples.words, rows), embeddings, matched=matched, classes=classes)


def _digest(checksums: np.ndarray) -> list[int]:
    """Return their number, their sum, by which they are found among other rows, and a hash of their order."""
    return [len(checksums), int(checksums.sum() & _MASK), zlib.crc32(checksums.astype("<u8").tobytes())]
