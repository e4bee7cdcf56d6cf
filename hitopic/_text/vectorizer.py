"""A CountVectorizer that needs no options."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.utils.validation import check_is_fitted

from hitopic._inputs.steps import plain_vocabulary
from hitopic._inputs.texts import as_string, read_texts
from hitopic._inputs.vocabulary import by_column
from hitopic._text.stop_words import find_stop_words
from hitopic._text.words import clean, is_fragment, lower, tokenize

# The languages and the usual length are judged from the first characters of this many texts.
_SAMPLE_TEXTS, _SAMPLE_CHARACTERS = 3000, 2000
# In texts of up to this many words, such as "what is my name", stop words carry much of the meaning.
_SHORT_TEXT = 12
# Reading a whole vocabulary takes longer than filing a text, so each vectorizer's result is kept.
_POOR_COLUMNS: WeakKeyDictionary[Any, tuple[dict[str, int], tuple[int, ...]]] = WeakKeyDictionary()


class TextVectorizer(CountVectorizer):
    """Count the words of raw texts in any language, with no option to set.

    Markup, links, e-mail addresses, @names and long numbers are removed, and entities such as `&amp;`
    are decoded. In Chinese, Japanese and Thai, it counts characters or syllables, and pairs of them. A
    missing text is read as an empty one. Even if stop words, numbers and single characters are counted, a
    pipeline does not show them as keywords.

    Parameters
    ----------
    stop_words : "auto", "english", list of str or None, default="auto"
        "auto" finds the stop words of the texts' languages. It removes them unless the texts are very
        short. Other values mean what they do in `CountVectorizer`.
    min_df : "auto", int or float, default="auto"
        A word must occur in at least this many texts, or in this fraction of them. "auto" rises from 1 for
        100 texts to 4 for ten thousand and 10 for 400,000.
    max_df, max_features, ngram_range, vocabulary, binary, dtype
        As in `sklearn.feature_extraction.text.CountVectorizer`.

    Attributes
    ----------
    vocabulary_ : dict from str to int
        The column of each word.
    stop_words_ : list of str
        The stop words that were found or given.
    counts_stop_words_ : bool
        Whether the stop words are counted anyway, because the texts are very short.
    min_df_ : int or float
        The value of `min_df` that was used.

    Examples
    --------
    >>> import hitopic
    >>> texts = ["<b>Fish</b> &amp; chips: https://example.com/menu", "北京烤鸭", None]
    >>> hitopic.TextVectorizer().fit(texts).get_feature_names_out().tolist()
    ['chips', 'fish', '京', '京烤', '北', '北京', '烤', '烤鸭', '鸭']
    """

    # CountVectorizer's methods read these. Here they are not options.
    input, encoding, decode_error, analyzer = "content", "utf-8", "replace", "word"

    def __init__(
        self,
        *,
        stop_words: Any = "auto",
        min_df: float | str = "auto",
        max_df: float = 1.0,
        max_features: int | None = None,
        ngram_range: tuple[int, int] = (1, 1),
        vocabulary: Any = None,
        binary: bool = False,
        dtype: Any = np.int64,
    ) -> None:
        self.stop_words = stop_words
        self.min_df = min_df
        self.max_df = max_df
        self.max_features = max_features
        self.ngram_range = ngram_range
        self.vocabulary = vocabulary
        self.binary = binary
        self.dtype = dtype

    def fit_transform(self, raw_documents: Any, y: Any = None) -> Any:
        """Learn the vocabulary, and return the counts as a sparse matrix of texts x words."""
        texts = _read(raw_documents)
        is_auto = isinstance(self.stop_words, str) and self.stop_words == "auto"
        if is_auto:
            sample = sample_tokens(texts)
            stop_words = find_stop_words(sample)
        else:
            given = CountVectorizer(stop_words=self.stop_words).get_stop_words() or ()
            stop_words = {_prepare(word) for word in given}
        is_short = is_auto and np.median([len(tokens) for tokens in sample] or [0]) <= _SHORT_TEXT
        counts_all = bool(is_short or (is_auto and self.vocabulary is not None))
        min_df = max(round(len(texts) ** 0.25 * 0.4), 1) if self.min_df == "auto" else self.min_df
        counter = self._counter(frozenset(() if counts_all else stop_words)).set_params(min_df=min_df)
        try:
            counts = counter.fit_transform(texts)
        except ValueError as error:
            if not str(error).startswith(("empty vocabulary;", "After pruning")) or self.min_df != "auto":
                raise
            # scikit-learn's message would blame a `min_df` that the user did not set.
            raise ValueError(
                f"No word is in {min_df} or more of the {len(texts):,} texts, apart from stop words. "
                f"Check that these are the texts; the first is {next(iter(texts), '')!r:.80}."
            ) from error
        # In the order of first use, the vocabulary would spell out the first texts.
        self.vocabulary_ = {word: int(column) for word, column in by_column(counter.vocabulary_).items()}
        self.fixed_vocabulary_, self.min_df_ = counter.fixed_vocabulary_, min_df
        self.stop_words_, self.counts_stop_words_ = sorted(stop_words), counts_all
        return counts

    def transform(self, raw_documents: Any) -> Any:
        """Return the counts of the known words, as a sparse matrix of texts x words."""
        if self.vocabulary is None:
            check_is_fitted(self)
        return super().transform(_read(raw_documents))

    def build_preprocessor(self) -> Callable[[str], str]:
        """Return the function that cleans a text and converts it to lower case."""
        return _prepare

    def build_tokenizer(self) -> Callable[[str], list[str]]:
        """Return the function that splits a cleaned text into words."""
        return tokenize

    def build_analyzer(self) -> Callable[[Any], list[str]]:
        """Return the function from a raw text to the terms that are counted."""
        return self._counter(self.get_stop_words()).build_analyzer()

    def get_stop_words(self) -> frozenset[str]:
        """Return the words that are not counted."""
        return frozenset(() if getattr(self, "counts_stop_words_", True) else self.stop_words_)

    def _counter(self, removed: frozenset[str]) -> CountVectorizer:
        return CountVectorizer(
            preprocessor=_prepare,
            tokenizer=lambda text: [token for token in tokenize(text) if token not in removed],
            token_pattern=None,
            decode_error=self.decode_error,
            **self.get_params() | {"stop_words": None},
        )


TextVectorizer.__module__ = "hitopic"


def sample_tokens(texts: Sequence[str]) -> list[list[str]]:
    """Return the words of a sample of the texts that have any. The order of the texts does not matter."""
    distinct = sorted({text[:_SAMPLE_CHARACTERS] for text in texts})
    sample = (tokenize(_prepare(text)) for text in distinct[:: len(distinct) // _SAMPLE_TEXTS + 1])
    return [tokens for tokens in sample if tokens]


def poor_keywords(steps: Sequence[Any]) -> tuple[int, ...]:
    """Return the columns that a pipeline's TextVectorizer counts, but that would make poor keywords."""
    vocabulary = plain_vocabulary(steps)
    for step in steps:
        if isinstance(step, TextVectorizer) and vocabulary and hasattr(step, "stop_words_"):
            known = _POOR_COLUMNS.get(step)
            if known is None or known[0] is not vocabulary:
                stop_words = set(step.stop_words_)
                poor = (
                    column
                    for term, column in vocabulary.items()
                    if is_fragment(term) or term in stop_words or stop_words.issuperset(term.split())
                )
                known = _POOR_COLUMNS[step] = vocabulary, tuple(poor)
            return known[1]
    return ()


def used_min_df(vectorizer: CountVectorizer) -> Any:
    """Return a fitted vectorizer's `min_df` as a number."""
    return vectorizer.min_df_ if isinstance(vectorizer, TextVectorizer) else vectorizer.min_df


def _prepare(text: Any) -> str:
    return lower(clean(as_string(text)))


def _read(texts: Any) -> list[str]:
    given = list(texts) if isinstance(texts, Iterator) else texts
    return [as_string(text) for text in read_texts("raw_documents", given)]
