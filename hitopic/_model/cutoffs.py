"""An estimate of the words that a vectorizer removed, since it keeps no record of them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

from hitopic._clusters.counts import Counts
from hitopic._text.vectorizer import used_min_df
from hitopic._validation import is_integer

# Natural text has many rare words: most are in a smaller share of the documents than this.
_RARE_SHARE = 0.02


class Cutoffs(NamedTuple):
    """How many words a vectorizer removed for being too rare or too common.

    Attributes
    ----------
    ceiling : float
        `max_df`, as a share of the training documents.
    rare, common : float
        For each known word in a text of the training kind, the number of unknown words that were too
        rare, and too common.
    length : float
        The mean number of distinct words in a training text, known or not.
    """

    ceiling: float
    rare: float
    common: float
    length: float

    @classmethod
    def assumed(cls, vectorizer: CountVectorizer) -> Cutoffs:
        """Without counts, assume that any `max_df` removed words."""
        return cls(
            _RARE_SHARE if is_integer(vectorizer.max_df) else vectorizer.max_df, rare=0, common=1, length=1
        )

    @classmethod
    def estimate(cls, vectorizer: CountVectorizer, corpus: Counts) -> Cutoffs:
        """Estimate the cutoffs from the word counts of a model's corpus.

        By Zipf's law, each doubling of document frequency holds about as many occurrences of words.
        So the first and the last doubling that were kept show how many were removed beyond them.
        """
        shares, n_documents = corpus.document_frequency / corpus.n_documents, corpus.n_documents
        frequency = np.round(shares[_single_words(vectorizer, len(shares))] * n_documents)
        fewest, most = (
            limit if is_integer(limit) else limit * n_documents
            for limit in (used_min_df(vectorizer), vectorizer.max_df)
        )
        # `max_features` raises the floor that `min_df` sets, and so does `partial_fit`, which adds
        # documents but no words. The rarer half of the words then spans about one doubling.
        median = np.median(frequency)
        if len(shares) >= (vectorizer.max_features or np.inf) or median < _RARE_SHARE * n_documents:
            fewest = max(fewest, median // 2)
        fewest, ceiling = max(np.ceil(fewest), 1), min(most / n_documents, 1)
        # A word at the floor was lucky to be kept, and is rarer in new texts (Good and Turing).
        n_known = max(frequency[frequency > fewest].sum(), 1)
        rare = frequency[frequency <= 2 * fewest].sum() * np.log2(1 + fewest) / n_known
        common = frequency[frequency > most / 2].sum() * np.log2(1 / ceiling) / n_known
        return cls(ceiling, rare, common, shares.sum() * (1 + rare + common))


def _single_words(vectorizer: CountVectorizer, n_columns: int) -> slice | list[int]:
    """Return the columns of the shortest n-grams. Zipf's law does not hold for a mix of lengths."""
    shortest, longest = vectorizer.ngram_range
    if shortest == longest or callable(vectorizer.analyzer):
        return slice(None)
    length = (lambda term: term.count(" ") + 1) if vectorizer.analyzer == "word" else len
    terms = vectorizer.vocabulary_.items()
    return [at for term, at in terms if at < n_columns and length(term) <= shortest] or slice(None)
