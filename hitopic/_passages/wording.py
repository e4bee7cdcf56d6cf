"""Reads from the passages what their counts do not hold: the order of the words, and which are fillers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from hitopic._clusters.words.company import Wording
from hitopic._inputs.steps import takes_texts
from hitopic._text.passages import Passages
from hitopic._text.stop_words import find_stop_words
from hitopic._text.talk import FILLERS, PRAISE
from hitopic._text.vectorizer import is_poor_keyword

# The order of words is read from passages with about this many characters in all.
_READ_CHARACTERS = 3_000_000
# The stop words of another vectorizer than ours are found from this many passages.
_SAMPLE = 3000


def read_wording(passages: Passages, steps: Sequence[Any], vocabulary: Sequence[str]) -> Wording:
    vectorizer, columns = steps[0], {word: column for column, word in enumerate(vocabulary)}
    analyze = vectorizer.build_analyzer() if takes_texts(vectorizer) else lambda text: text.lower().split()
    terms = list(
        map(analyze, passages[:: int((passages.ends - passages.starts).sum()) // _READ_CHARACTERS + 1])
    )
    stop_words = FILLERS.union(getattr(vectorizer, "stop_words_", None) or find_stop_words(terms[:_SAMPLE]))
    # Two unknown words end each passage, so that no pair reaches into the next.
    order = np.array([columns.get(term, -1) for own in terms for term in (*own, "", "")])
    tables = []
    for distance in (1, 2):
        pairs = np.array([order[:-distance], order[distance:]])
        pairs = pairs[:, (pairs >= 0).all(axis=0)]
        table = sp.csr_array((np.ones(pairs.shape[1]), tuple(pairs)), shape=(len(vocabulary),) * 2)
        tables += [table, table.T]
    is_content = np.array([not is_poor_keyword(word, stop_words) for word in vocabulary])
    return Wording(
        passages.rows, is_content, np.isin(vocabulary, list(PRAISE)), sp.hstack(tables, format="csr")
    )
