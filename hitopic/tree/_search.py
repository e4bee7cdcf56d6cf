"""Finding topics by their words.

The whole ranking lies in tables of points, which are made here. A search only looks terms up and adds
points, so the explorer gets the same order from the same tables.
"""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from hitopic._text.query import UNSPACED, fold
from hitopic.tree._origin import Origin
from hitopic.tree._rates import mass_of
from hitopic.tree._topic import Topic, ancestor_at
from hitopic.tree._word_index import WordIndex

POINTS = {
    # For a term that is a key, starts one, or lies inside one. Over up to 100 terms, no sum of one
    # of these three amounts reaches the next: more terms win, then whole words, then starts.
    "whole": 10**10 + 10**8,
    "start": 10**10 + 10**6,
    "inside": 10**10,
    # For the key itself. Keywords get from 100 to 1,100 by rank, and other words their percent.
    "name": 2000,
}
_KEYWORD_POINTS, _FIRST_KEYWORD_POINTS = 100, 1000
# The explorer uses this pattern too, so it must mean the same in JavaScript.
SEPARATORS = '[\\s,"“”„«»「」『』]+'
# Beside other terms, these are left out. So is any word of one or two letters that is in no name or keyword.
SMALL_WORDS = "a about an and are as at by for from in is it my of on or that the this to was with"


class Table(NamedTuple):
    """One place to look.

    Attributes
    ----------
    title : str
        What the keys are, such as "vocabulary" or the name of a mode.
    keys : dict
        `keys[key][id]` is the points of a topic for a folded word.
    is_short : bool
        In a short table a term matches every key that contains it. In a long one that would find most
        topics, so it matches its own key, or else the keys that it starts.
    """

    title: str
    keys: dict[str, dict[str, int]]
    is_short: bool = False


def make_tables(topics: Sequence[Topic], origin: Origin | None) -> list[Table]:
    """Return the tables of keywords, vocabulary and labels of modes. Names change, so they are not here."""
    keywords = (
        (word, {topic.id: _KEYWORD_POINTS + _FIRST_KEYWORD_POINTS // rank})
        for topic in topics
        for rank, word in enumerate((*topic.words, *topic.anchors), 1)
    )
    tables = [Table("keywords", _keys(keywords), is_short=True)]
    if origin is not None:
        tables.append(index_table("vocabulary", origin.vocabulary, topics))
    for mode in dict.fromkeys(mode for topic in topics for mode in topic.profiles):
        tables.append(index_table(mode, _profile_index(topics, mode), topics))
    return tables


def index_table(title: str, index: WordIndex, topics: Sequence[Topic]) -> Table:
    """Return an index as a table. In a tree that was cut, a leaf's percent goes to its ancestor."""
    ids, bottom = {topic.id for topic in topics}, max(topic.level for topic in topics)
    shown = {id: ancestor_at(id, bottom) for id in index.ids}

    def points(entries: list[tuple[str, int]]) -> dict[str, int]:
        sums: dict[str, int] = {}
        for id, percent in entries:
            if shown[id] in ids:
                sums[shown[id]] = min(100, sums.get(shown[id], 0) + percent)
        return sums

    return Table(title, _keys((word, points(entries)) for word, entries in index.entries()))


def search_topics(topics: Sequence[Topic], tables: Sequence[Table], query: str) -> list[Topic]:
    """Return the topics that match, in the order that `TopicTree.search` describes."""
    names = _keys((topic.name, {topic.id: POINTS["name"]}) for topic in topics if topic.name)
    tables = [Table("names", names, is_short=True), *tables]
    totals: Counter[str] = Counter()
    terms = _terms(query, tables)
    for term in terms:
        best: dict[str, int] = {}
        for table in tables:
            for key in _matching_keys(table, term, is_brief=len(terms) > 1 and _is_short(term, 3)):
                match = "whole" if key == term else "start" if key.startswith(term) else "inside"
                for id, points in table.keys[key].items():
                    best[id] = max(best.get(id, 0), POINTS[match] + points)
        totals.update(best)
    return sorted((topic for topic in topics if topic.id in totals), key=lambda topic: -totals[topic.id])


def _matching_keys(table: Table, term: str, *, is_brief: bool) -> list[str]:
    if table.is_short and not is_brief:
        return [key for key in table.keys if term in key]
    if term in table.keys and not table.is_short:
        return [term]
    return [key for key in table.keys if key.startswith(term)]


def _is_short(term: str, n_letters: int) -> bool:
    """Only alphabets with capitals count, since two Chinese characters are a whole word."""
    return len(term) <= n_letters and term != term.upper()


def _terms(query: str, tables: Sequence[Table]) -> list[str]:
    """Keep "covid-19" or "#tax" whole if it is a key, and otherwise split it at its punctuation."""

    def is_key(term: str) -> bool:
        return any(term in table.keys for table in tables)

    def is_small(term: str) -> bool:
        is_keyword = any(term in table.keys for table in tables if table.is_short)
        return term in SMALL_WORDS.split() or (_is_short(term, 2) and not is_keyword)

    terms: list[str] = []
    for chunk in _chunks(query):
        for piece in [chunk] if is_key(chunk) else _pieces(chunk) or [chunk]:
            terms += (re.search(UNSPACED, piece) and _known_words(piece, is_key)) or [piece]
    terms = list(dict.fromkeys(terms))
    return [term for term in terms if not is_small(term)] or terms


def _known_words(text: str, is_key: Callable[[str], bool]) -> list[str]:
    """Split text that has no spaces into keys, each as long as it can be. What no key covers is skipped."""
    words, start = [], 0
    while start < len(text):
        word = next((text[start:end] for end in range(len(text), start, -1) if is_key(text[start:end])), "")
        words += [word] if word else []
        start += len(word) or 1
    return words


def _keys(entries: Iterable[tuple[str, Mapping[str, int]]]) -> dict[str, dict[str, int]]:
    """File the points of each text under each of its words, with and without punctuation."""
    keys: dict[str, dict[str, int]] = {}
    for text, points in entries:
        for chunk in _chunks(text):
            for key in (chunk, *_pieces(chunk)):
                best = keys.setdefault(key, {})
                best |= {id: max(best.get(id, 0), amount) for id, amount in points.items()}
    return keys


def _profile_index(topics: Sequence[Topic], mode: str) -> WordIndex:
    """Index the labels of a mode among the finest topics that have a profile over it."""
    profiled = [topic for topic in topics if mode in topic.profiles]
    finest = [t for t in profiled if not any(mode in child.profiles for child in t.children)]
    labels, mass, *_ = mass_of(finest, mode)
    return WordIndex.of(list(map(str, labels)), [topic.id for topic in finest], mass)


def _chunks(text: str) -> list[str]:
    return [chunk for chunk in re.split(SEPARATORS, fold(text)) if chunk]


def _pieces(chunk: str) -> list[str]:
    if chunk.isalnum():
        return [chunk]
    runs = groupby(chunk, lambda character: unicodedata.category(character).startswith("P"))
    return ["".join(run) for is_punctuation, run in runs if not is_punctuation]
