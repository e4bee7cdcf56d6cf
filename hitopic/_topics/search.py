"""Finding topics by their words."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from hitopic._topics.topic import Topic


class _Strength(NamedTuple):
    """How well a topic matches a query. Earlier fields count first."""

    n_terms: int
    n_whole_words: int
    earliness: float


def search_topics(topics: Iterable[Topic], query: str) -> list[Topic]:
    """Return the topics that match, in the order that `TopicTree.search` describes."""
    terms = list(dict.fromkeys(_terms(_fold(query))))
    strengths = {topic: _strength(topic, terms) for topic in topics}
    found = [topic for topic, strength in strengths.items() if strength.n_terms]
    return sorted(found, key=strengths.__getitem__, reverse=True)


def _strength(topic: Topic, terms: list[str]) -> _Strength:
    name = () if topic.name is None else (topic.name,)
    words = [_fold(word) for word in (*name, *topic.words, *topic.anchors)]
    best_hits = []
    for term in terms:
        hits = [(term in _terms(word), 1 / rank) for rank, word in enumerate(words, 1) if term in word]
        if hits:
            best_hits.append(max(hits))
    return _Strength(
        len(best_hits), sum(whole for whole, _ in best_hits), sum(early for _, early in best_hits)
    )


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _terms(text: str) -> list[str]:
    return text.replace(",", " ").split()
