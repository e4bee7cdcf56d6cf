"""Converts the user's labels, seed words and pretrained vectors into columns and arrays."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from hitopic._aphtm.vector_files import read_vectors
from hitopic._clusters.coding import PassageLabels
from hitopic._clusters.finding.carriers import rarest_codes
from hitopic._clusters.finding.codes import Guide
from hitopic._clusters.finding.guided import check_room
from hitopic._clusters.reading.corpus import Corpus
from hitopic._compute.sparse import membership_matrix
from hitopic._compute.weighting import weigh, word_rarity
from hitopic._inputs.codebook import NO_CODE, Codebook, build_codebook
from hitopic._inputs.columns import column_names, column_values, row_index, table_columns
from hitopic._validation import is_text, warn

# The smallest and largest number of rows on which labels are checked against words, and the number of
# shuffles in that permutation test.
_FEWEST_COMPARED, _COMPARED_ROWS, _SHUFFLES = 50, 600, 20


def read_guide(
    columns: list[list[Any]],
    seeds: dict[str, np.ndarray],
    level: int,
    n_topics: Sequence[int] | None,
    corpus: Corpus,
    labels: Any,
) -> Guide | None:
    """Return the codes of the `columns` of `labels` and of the seeded topics; None if there are neither."""
    if isinstance(labels, PassageLabels):
        return _guide_of_passages(labels, seeds, level, n_topics, corpus)
    processes = corpus.processes
    processes.agree(**{"the number of columns of labels": len(columns)})
    if not columns and not seeds:
        return None
    book = build_codebook(
        processes.gather(Counter(zip(*columns, strict=True))), columns, corpus.X.shape[0], list(seeds)
    )
    if n_topics:
        check_room(book, level, n_topics)
    usable = np.union1d(corpus.rows, np.flatnonzero(corpus.copy_of >= 0))
    for at, names in enumerate(book.names):
        n_examples = processes.total(np.bincount(book.codes[usable, at] + 1, minlength=len(names) + 2))[1:-1]
        if lacking := [names[code] for code in np.flatnonzero(n_examples == 0) if names[code] not in seeds]:
            raise ValueError(
                f"labels gives the code {lacking[0]!r} only to rows with no known word, so nothing says what "
                "it means. Code a longer text, or keep more words in the vectorizer."
            )
    is_reordered = not getattr(row_index(labels), "is_monotonic_increasing", True)
    with processes.together():
        _check_agreement(corpus, book.codes[:, -1], is_reordered)
    return Guide(book, list(seeds.values()), level)


def _guide_of_passages(
    labels: PassageLabels,
    seeds: dict[str, np.ndarray],
    level: int,
    n_topics: Sequence[int] | None,
    corpus: Corpus,
) -> Guide:
    names, has_code, is_coded = labels.coded
    if seeds or corpus.processes.size > 1:
        other = "seed_words" if seeds else "distributed=True"
        raise ValueError(f"Under ByPassage, labels cannot be combined with {other}. Leave out one of them.")
    if not names:
        raise ValueError("labels gives no text a code. Code some texts, or leave it out.")
    if n_topics and n_topics[level] <= len(names):
        raise ValueError(
            f"labels needs {len(names) + 1} topics at level {level}: one for each code, and one for the "
            f"passages that carry none. But n_topics has only {n_topics[level]}. Ask for more, or use "
            'n_topics="auto".'
        )
    codes = np.where(is_coded, rarest_codes(has_code), NO_CODE)[labels.texts, None]
    return Guide(Codebook([names], [np.full(len(names), NO_CODE)], codes), [], level, labels)


def _check_agreement(corpus: Corpus, codes: np.ndarray, is_reordered: bool) -> None:
    """Warn or raise if rows with the same code share no more words than other rows do."""
    random = np.random.default_rng(0)
    rows = np.sort(random.permutation(corpus.rows[codes[corpus.rows] != NO_CODE])[:_COMPARED_ROWS])
    sizes = np.bincount(codes[rows])
    if len(rows) < _FEWEST_COMPARED or sizes @ (sizes - 1) < 4 * _FEWEST_COMPARED or sizes.max() == len(rows):
        return
    units = weigh(corpus.take(rows), word_rarity(corpus.word_support, corpus.n_documents))
    orders = [codes[rows], *(random.permutation(codes[rows]) for _ in range(_SHUFFLES))]
    # As in an analysis of variance. Without the division, chance in a large code would hide the small ones.
    sums = ((membership_matrix(order) @ units).power(2).sum(axis=1) for order in orders)
    given, *shuffled = (np.sum(squares / sizes.clip(1)) for squares in sums)
    if given <= np.mean(shuffled) + 2 * np.std(shuffled) and np.std(shuffled) > 1e-9:
        message = (
            "labels do not agree with the words of X: rows with the same code are no more alike than others. "
            "Codes are matched to rows by position, so check that both are in the same order."
        )
        if is_reordered:
            raise ValueError(f"{message} The index of labels is not sorted.")
        warn(message)


def seed_columns(
    seed_words: Any, vocabulary: Sequence[str] | None, word_counts: np.ndarray, n_topics: int
) -> dict[str, np.ndarray]:
    """Return each seeded topic's word columns. Both are sorted, so the given order does not matter."""
    if seed_words is None:
        return {}
    if not isinstance(seed_words, Mapping) or not all(
        isinstance(name, str) and name and isinstance(words, Iterable) and not isinstance(words, str)
        for name, words in seed_words.items()
    ):
        raise ValueError(
            'seed_words must map each topic\'s name to a list of words, as in {"space": ["orbit", "nasa"]}; '
            f"got {seed_words!r}."
        )
    if len(seed_words) > n_topics:
        raise ValueError(
            f"seed_words names {len(seed_words)} topics, but seed_level has only {n_topics}. "
            "Choose a finer seed_level, or more topics."
        )
    if not seed_words:
        return {}
    column = {word: at for at, word in enumerate(_needed(vocabulary, "seed_words")) if word_counts[at]}
    groups = {}
    for name in sorted(seed_words):
        words = list(seed_words[name])
        missing = [word for word in words if word not in column]
        hint = "A vectorizer lowers the case, and drops stop words and rare words."
        if len(missing) == len(words):
            raise ValueError(
                f"None of the seed words of {name!r} is in the training vocabulary: {words}. {hint}"
            )
        if missing:
            warn(f"The training vocabulary lacks these seed words of {name!r}: {missing}. {hint}")
        groups[name] = np.unique([column[word] for word in words if word in column])
    return groups


def is_lookup(source: Any) -> bool:
    """Whether `source[word]` gives a vector, as in a dict or gensim's KeyedVectors."""
    return isinstance(source, Mapping) or hasattr(source, "key_to_index")


def pretrained_vectors(source: Any, vocabulary: Sequence[str] | None, n_words: int) -> np.ndarray | None:
    """Return words x dimensions, scaled to at most 1, with zeros for a word that `source` lacks."""
    if source is None:
        return None
    if isinstance(source, str | os.PathLike):
        source = read_vectors(source, set(_needed(vocabulary, "word_vectors from a file")))
    elif callable(source) and not is_lookup(source):
        source = source(list(_needed(vocabulary, "word_vectors from a function")))
    source = _table_by_word(source, vocabulary, n_words)
    if is_lookup(source):
        words = _needed(vocabulary, "word_vectors by word")
        source = [source[word] if word in source else None for word in words]  # noqa: SIM401 (KeyedVectors has no get)
    try:
        rows = _fill_gaps(source) if isinstance(source, list | tuple) else source
        vectors = np.array(rows, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"word_vectors must give equally long vectors of numbers: {error}") from error
    if vectors.ndim != 2 or len(vectors) != n_words:
        raise ValueError(
            f"word_vectors must give one row for each of the {n_words} words; got shape {vectors.shape}."
        )
    vectors[np.isnan(vectors).all(axis=1)] = 0
    if not np.isfinite(vectors).all():
        raise ValueError(
            "word_vectors holds NaN or infinity. Mark an unknown word by a whole row of zeros or NaN."
        )
    if not vectors.any():
        raise ValueError(
            "word_vectors knows none of the words of the vocabulary. Check their case and language."
        )
    return (vectors / np.abs(vectors).max()).astype(np.float32)


def _table_by_word(source: Any, vocabulary: Sequence[str] | None, n_words: int) -> Any:
    """Return a table that names its words as a mapping, and anything else as it is."""
    named = _words_and_rows(source, vocabulary or ())
    if named is None:
        return source
    words, rows = named
    if vocabulary is None and len(words) == n_words and words == sorted(words, key=str):
        # There is no vocabulary to match them with, but this is the order of a vectorizer's columns.
        return list(rows)
    # The order is reversed so that a repeated word keeps its first vector.
    return dict(zip(words[::-1], rows[::-1], strict=True))


def _words_and_rows(source: Any, vocabulary: Sequence[str]) -> tuple[list[Any], Any] | None:
    """Find the words of a table in its index, in a column of text, or in its header."""
    index = row_index(source)
    if index is not None and any(isinstance(word, str) for word in index):
        return list(index), source.to_numpy()
    header = column_names(source)
    if header is None:
        return None
    is_header = bool(vocabulary) and set(header) >= set(vocabulary)
    # Two of pandas' columns may have one name, which `table_columns` refuses. For columns of numbers that
    # does no harm.
    columns = dict(table_columns("word_vectors", source) or {}) if len(set(header)) == len(header) else {}
    text = next((name for name, column in columns.items() if is_text(column)), None)
    if text is not None and len(columns) > 1:
        words = column_values("word_vectors", columns.pop(text), "words")
        # The numbers have one column each, or are all in one column of lists.
        return words, np.column_stack([np.array(np.asarray(column).tolist()) for column in columns.values()])
    return (list(header), np.asarray(source).T) if is_header else None


def _fill_gaps(rows: Sequence[Any]) -> list[Any]:
    widths = Counter(len(row) for row in rows if row is not None)
    if len(widths) > 1:
        raise ValueError(f"their lengths are {sorted(widths)}")
    return [np.zeros(next(iter(widths), 1)) if row is None else row for row in rows]


def _needed(vocabulary: Sequence[str] | None, option: str) -> Sequence[str]:
    if vocabulary is None:
        raise ValueError(
            f"{option} needs the vocabulary, which a plain Pipeline does not pass on. Use "
            'hitopic.TopicPipeline([("words", CountVectorizer()), ("topics", APHTM(...))]), '
            "or call fit(X, feature_names=vectorizer)."
        )
    return vocabulary
