"""A CountVectorizer that needs no options."""

from collections.abc import Callable, Container, Iterator, Sequence, Set
from numbers import Integral, Real
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.utils.validation import check_is_fitted, check_scalar

from hitopic._compute import memo
from hitopic._compute.sparse import membership_matrix
from hitopic._inputs.missing import is_placeholder
from hitopic._inputs.steps import plain_vocabulary
from hitopic._inputs.texts import as_string, read_strings
from hitopic._inputs.vocabulary import by_column
from hitopic._legacy import text as format_3
from hitopic._storage import migrations
from hitopic._text.capitals import Capitals, misreadings
from hitopic._text.forms import join_forms
from hitopic._text.passages import Passages
from hitopic._text.query import matches
from hitopic._text.shared_words import FEWEST_TEXTS, choose_words, sources_of
from hitopic._text.stop_words import find_stop_words, main_language
from hitopic._text.talk import FILLERS
from hitopic._text.words import clean, is_fragment, lower, tokenize
from hitopic._validation import is_integer, warn

# The languages and the usual length are judged from the first characters of this many texts.
_SAMPLE_TEXTS, _SAMPLE_CHARACTERS = 3000, 2000
# In texts of up to this many words, such as "what is my name", stop words carry much of the meaning.
_SHORT_TEXT = 12
# An answer that stands for no answer has at most this many words.
_PLACEHOLDER_WORDS = 3
# Reading a whole vocabulary takes longer than filing a text, so each vectorizer's result is kept.
_POOR_COLUMNS: WeakKeyDictionary[Any, tuple[dict[str, int], tuple[int, ...]]] = WeakKeyDictionary()
_QUERY_COLUMNS: WeakKeyDictionary[Any, tuple[dict[str, int], dict[str, int]]] = WeakKeyDictionary()
# A term that starts so is no word. Its column says whether a text matches the query that follows.
QUERY_PREFIX = "<query> "
# The function that cleans a raw text, and the one that returns the counted words of the result.
_Rules = tuple[Callable[[Any], str], Callable[[str], list[str]]]


class TextVectorizer(CountVectorizer):
    """Count the words of raw texts in any language, with no option to set.

    Markup, links, e-mail addresses, @names and long numbers are removed, and entities such as `&amp;`
    are decoded. In Chinese, Japanese and Thai, it counts characters or syllables, and pairs of them. A
    missing text is read as an empty one, and so is "NA", a lone number such as "-99", or a lone stop word.
    Even if stop words, numbers and single characters are counted, a pipeline does not show them as keywords.

    Parameters
    ----------
    stop_words : "auto", "english", list of str or None, default="auto"
        "auto" finds the stop words of the texts' languages. It removes them unless the texts are very
        short. Other values mean what they do in `CountVectorizer`.
    min_df : "auto", int or float, default="auto"
        A word must occur in at least this many texts, or in this fraction of them. "auto" rises from 3 to
        4 for ten thousand texts and 10 for 400,000. It also requires three texts that are not copies of each
        other, so that a saved model holds no private word; see "What a file reveals" in the manual.
    max_df, max_features, ngram_range, vocabulary, binary, dtype
        As in `sklearn.feature_extraction.text.CountVectorizer`.

    Attributes
    ----------
    vocabulary_ : dict from str to int
        The column of each word. `edit.add(query=)` appends a term such as "<query> zip*", whose column has
        a 1 for each text that matches. Fitting again removes it.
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
        capitals = Capitals.learn(texts)
        is_auto = isinstance(self.stop_words, str) and self.stop_words == "auto"
        if is_auto:
            sample = sample_tokens(texts, capitals)
            stop_words = find_stop_words(sample)
            stop_words |= FILLERS if isinstance(raw_documents, Passages) else set()
        else:
            stop_words = self._given_stop_words()
        is_short = is_auto and np.median([len(tokens) for tokens in sample] or [0]) <= _SHORT_TEXT
        counts_all = bool(is_short or (is_auto and self.vocabulary is not None))
        counter = self._counter(*self._new_rules(capitals, stop_words, counts_all, None))
        min_df: Any
        if self.min_df == "auto" and self.vocabulary is None:
            counts, vocabulary, min_df = self._count_shared(counter, texts, stop_words, raw_documents)
        else:
            min_df = 1 if self.min_df == "auto" else self.min_df
            counts, vocabulary = counter.set_params(min_df=min_df).fit_transform(texts), counter.vocabulary_
        # In the order of first use, the vocabulary would spell out the first texts.
        self.vocabulary_ = {word: int(column) for word, column in by_column(vocabulary).items()}
        self.fixed_vocabulary_, self.min_df_ = counter.fixed_vocabulary_, min_df
        self.stop_words_, self.counts_stop_words_ = sorted(stop_words), counts_all
        known = stop_words.union(word for term in vocabulary for word in term.split())
        # The words that are told from their capitals; None in a vectorizer of format 3.
        self._respelled: list[str] | None = sorted(known.intersection(capitals.words))
        # A rare word is forgotten, so from now on its capitals count as the word that they seem to spell.
        is_changed = any(known.intersection(misreadings(word)) for word in set(capitals.words) - known)
        self._forms: dict[str, str] = {}
        if is_changed:
            counts = self.transform(texts)
        # Only the finished vocabulary shows that a text such as "no idea" is left with one stop word.
        elif len(rows := np.flatnonzero(np.diff(counts.indptr) == 1)):
            is_empty = np.diff(self.transform([texts[row] for row in rows]).indptr) == 0
            counts.data[counts.indptr[rows[is_empty]]] = 0
            counts.eliminate_zeros()
        if isinstance(raw_documents, Passages) and self.vocabulary is None:
            listed = stop_words if is_auto else find_stop_words(sample_tokens(texts, capitals))
            counts = self._join_forms(counts, main_language(listed), listed | stop_words)
            counts = counts if self.ngram_range[1] == 1 else self.transform(texts)
        return memo.keep(("count", len(texts)), (dict(vars(self)), texts), counts)

    def _join_forms(self, counts: Any, language: str, stop_words: set[str]) -> Any:
        """Give the forms of each word one column, since a passage is too short to use several of them."""
        terms, frequency = list(self.vocabulary_), np.bincount(counts.indices, minlength=counts.shape[1])
        self._forms = join_forms(dict(zip(terms, frequency.tolist(), strict=True)), language, stop_words)
        joined = [" ".join(self._forms.get(word, word) for word in term.split(" ")) for term in terms]
        self.vocabulary_ = {term: column for column, term in enumerate(sorted(set(joined)))}
        columns = np.array([self.vocabulary_[term] for term in joined])
        counts = (counts @ membership_matrix(columns).T).astype(counts.dtype).sorted_indices()
        return sp.csr_matrix(counts.sign() if self.binary else counts)

    def _count_shared(
        self, counter: CountVectorizer, texts: list[str], stop_words: set[str], given: Any
    ) -> tuple[Any, dict[str, int], int]:
        """Count the words that several different texts share. Also return their columns and `min_df`."""
        min_df = max(round(len(texts) ** 0.25 * 0.4), FEWEST_TEXTS)
        # scikit-learn's message would blame a `min_df` that the user did not set.
        no_words = ValueError(
            f"No word is in {min_df} or more of the {len(texts):,} texts, apart from stop words and copies. "
            f"Check that these are the texts; the first is {next(iter(texts), '')!r:.80}."
        )
        try:
            # Rare words are counted too, since they tell one text from another.
            counts = counter.set_params(min_df=1, max_df=1.0, max_features=None).fit_transform(texts)
        except ValueError as error:
            raise no_words if str(error).startswith("empty vocabulary;") else error from None
        terms = counter.get_feature_names_out()
        is_content = np.array([not is_poor_keyword(term, stop_words) for term in terms])
        is_kept, is_shared = choose_words(counts, is_content, sources_of(given))
        is_kept |= [term in stop_words for term in terms]
        min_df = min_df if is_shared else 1
        frequency = np.bincount(counts.indices, minlength=len(terms))
        check_scalar(self.max_df, "max_df", Real, min_val=0, max_val=None if is_integer(self.max_df) else 1)
        most = self.max_df if is_integer(self.max_df) else self.max_df * len(texts)
        columns = np.flatnonzero(is_kept & (frequency >= min_df) & (frequency <= most))
        if self.max_features is not None:
            check_scalar(self.max_features, "max_features", Integral, min_val=1)
            totals = np.asarray(counts.sum(axis=0)).ravel()[columns]
            columns = np.sort(columns[(-totals).argsort()[: self.max_features]])
        if not len(columns):
            raise no_words
        return counts[:, columns], {term: at for at, term in enumerate(terms[columns])}, min_df

    def transform(self, raw_documents: Any) -> Any:
        """Return the counts of the known words, as a sparse matrix of texts x words."""
        if self.vocabulary is None:
            check_is_fitted(self)
        texts = _read(raw_documents)
        return memo.once(("count", len(texts)), (dict(vars(self)), texts), lambda: self._count(texts))

    def _count(self, texts: list[str]) -> Any:
        counts = super().transform(texts)
        for query, column in _query_columns(self).items():
            rows = np.flatnonzero(matches(query, texts))
            ones = np.ones(len(rows), counts.dtype)
            counts += sp.coo_matrix((ones, (rows, np.full(len(rows), column))), counts.shape)
        return counts

    def build_preprocessor(self) -> Callable[[str], str]:
        """Return the function that cleans a text and converts it to lower case."""
        return self._rules()[0]

    def build_tokenizer(self) -> Callable[[str], list[str]]:
        """Return the function that splits a cleaned text into words."""
        return format_3.tokenize if self._is_format_3() else tokenize

    def build_analyzer(self) -> Callable[[Any], list[str]]:
        """Return the function from a raw text to the terms that are counted."""
        return self._counter(*self._rules()).build_analyzer()

    def get_stop_words(self) -> frozenset[str]:
        """Return the words that are not counted."""
        if not hasattr(self, "stop_words_"):
            return frozenset(self._given_stop_words())
        return frozenset(() if self.counts_stop_words_ else self.stop_words_)

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), migrations.VERSION_KEY: migrations.VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(migrations.upgrade("TextVectorizer", state))

    def _given_stop_words(self) -> set[str]:
        if isinstance(self.stop_words, str) and self.stop_words == "auto":
            return set()
        given = CountVectorizer(stop_words=self.stop_words).get_stop_words() or ()
        return {lower(clean(as_string(word))) for word in given}

    def _is_format_3(self) -> bool:
        return getattr(self, "_respelled", ()) is None

    def _rules(self) -> _Rules:
        removed = self.get_stop_words()
        if self._is_format_3():
            return (
                lambda text: format_3.prepare(as_string(text)),
                lambda text: [token for token in format_3.tokenize(text) if token not in removed],
            )
        capitals = Capitals(getattr(self, "_respelled", ()))
        stop_words = frozenset(getattr(self, "stop_words_", removed))
        return self._new_rules(capitals, stop_words, not removed, getattr(self, "vocabulary_", None))

    def _new_rules(
        self, capitals: Capitals, stop_words: Set[str], counts_all: bool, known: Container[str] | None
    ) -> _Rules:
        # A fit starts without the forms that an earlier one joined.
        forms = {} if known is None else getattr(self, "_forms", {})

        def counted(text: str) -> list[str]:
            tokens = [forms.get(token, token) for token in tokenize(text)] if forms else tokenize(text)
            kept = tokens if counts_all else [token for token in tokens if token not in stop_words]
            if len(tokens) <= _PLACEHOLDER_WORDS and self.vocabulary is None:
                # Counted, "-99", "none" or "no idea" would join whatever texts use that number or stop word.
                left = [token for token in kept if known is None or token in known]
                if len(left) == 1 and (left[0] in stop_words or left[0].isdigit()):
                    return []
            return kept

        def prepare(text: Any) -> str:
            is_empty = self.vocabulary is None and is_placeholder(as_string(text))
            return "" if is_empty else capitals.lower(clean(as_string(text)))

        return prepare, counted

    def _counter(self, prepare: Callable[[Any], str], split: Callable[[str], list[str]]) -> CountVectorizer:
        return CountVectorizer(
            preprocessor=prepare,
            tokenizer=split,
            token_pattern=None,
            decode_error=self.decode_error,
            **self.get_params() | {"stop_words": None},
        )


TextVectorizer.__module__ = "hitopic"


def sample_tokens(texts: Sequence[str], capitals: Capitals) -> list[list[str]]:
    """Return the words of a sample of the texts that have any. The order of the texts does not matter."""
    distinct = sorted({text[:_SAMPLE_CHARACTERS] for text in texts})
    sample = (
        tokenize(capitals.lower(clean(text))) for text in distinct[:: len(distinct) // _SAMPLE_TEXTS + 1]
    )
    return [tokens for tokens in sample if tokens]


def poor_keywords(steps: Sequence[Any]) -> tuple[int, ...]:
    """Return the columns that a pipeline's TextVectorizer counts, but that would make poor keywords."""
    vocabulary = plain_vocabulary(steps)
    for step in steps:
        if isinstance(step, TextVectorizer) and vocabulary and hasattr(step, "stop_words_"):
            known = _POOR_COLUMNS.get(step)
            if known is None or known[0] is not vocabulary:
                stop_words = set(step.stop_words_)
                poor = (column for term, column in vocabulary.items() if is_poor_keyword(term, stop_words))
                known = _POOR_COLUMNS[step] = vocabulary, tuple(poor)
            return known[1]
    return ()


def joined_forms(steps: Sequence[Any]) -> dict[str, str]:
    """Return the commonest form of each word that a pipeline's TextVectorizer counts under that form."""
    return next((getattr(step, "_forms", {}) for step in steps if isinstance(step, TextVectorizer)), {})


def reads_queries(steps: Sequence[Any]) -> bool:
    """Whether a TextVectorizer gets the raw texts, and its columns surely reach the end of `steps`."""
    return plain_vocabulary(steps) is not None and isinstance(steps[0], TextVectorizer)


def _query_columns(vectorizer: TextVectorizer) -> dict[str, int]:
    vocabulary, known = vectorizer.vocabulary_, _QUERY_COLUMNS.get(vectorizer)
    if known is None or known[0] is not vocabulary:
        terms = (term for term in vocabulary if str(term).startswith(QUERY_PREFIX))
        columns = {term.removeprefix(QUERY_PREFIX): vocabulary[term] for term in terms}
        known = _QUERY_COLUMNS[vectorizer] = vocabulary, columns
    return known[1]


def as_stored(vectorizer: TextVectorizer) -> TextVectorizer:
    """Return a vectorizer with every fitted attribute, for `save`. Warn if it may hold private words."""
    if not hasattr(vectorizer, "stop_words_"):  # With a fixed vocabulary, it works without a fit.
        return clone(vectorizer).fit([""])
    is_chosen = vectorizer.min_df != "auto" or vectorizer.fixed_vocabulary_
    if not is_chosen and vectorizer.min_df_ < FEWEST_TEXTS and not vectorizer._is_format_3():
        warn(
            "The model was fitted on so few different texts that it needs their rare words, and its file "
            "holds them. Treat the file as you would the texts."
        )
    return vectorizer


def used_min_df(vectorizer: CountVectorizer) -> Any:
    """Return a fitted vectorizer's `min_df` as a number."""
    return vectorizer.min_df_ if isinstance(vectorizer, TextVectorizer) else vectorizer.min_df


def is_poor_keyword(term: str, stop_words: set[str] | frozenset[str]) -> bool:
    """Whether a term is a number, a fragment or made of stop words."""
    return is_fragment(term) or term in stop_words or stop_words.issuperset(term.split())


def _read(texts: Any) -> list[str]:
    given = list(texts) if isinstance(texts, Iterator) else texts
    return read_strings("raw_documents", given)
