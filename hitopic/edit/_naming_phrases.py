"""Names that are made of phrases from each topic's documents."""

from collections import Counter
from collections.abc import Mapping, Sequence, Set

import numpy as np
import scipy.sparse as sp
from sklearn.feature_extraction.text import CountVectorizer

from hitopic._hierarchy import LABEL_WORDS
from hitopic._keywords import top_columns
from hitopic._model.assignment import Assignment
from hitopic._text.phrases import Phrases, phrase_length, usual_spelling
from hitopic._text.shared_words import FEWEST_TEXTS, in_different_texts
from hitopic._text.words import clean, is_fragment, is_unspaced, tokenize
from hitopic.tree import Topic

# Phrases are counted in this many random documents of each leaf, and in this many characters of each.
_ROWS_PER_LEAF, _CHARACTERS = 200, 5000
# A name is chosen among a topic's best phrases, and spelled as in some of its documents.
_CANDIDATES, _SPELLING_ROWS = 60, 30
# A reader learns more from "litter box" than from "litter", so 1, 2 and 3 words count this much.
_BONUS = (1.0, 2.0, 2.1)
# A higher lift than this earns nothing more, or one product or one author would name a whole topic.
_MOST_LIFT = 20
# A document that holds an earlier phrase of the name counts this much for the next one.
_REACHED = 0.3
# A phrase counts this much less for each sibling whose name has it.
_REPEATED = 0.75
# A further phrase needs this share of the first one's score.
_LEAST_SCORE = 0.05
# In a topic that holds every document, each phrase's lift is 1. A little more puts the commonest first.
_NUDGE = 1.001


class PhraseNamer:
    """Counts the phrases of a sample of each leaf, and names any topic by them."""

    def __init__(
        self, texts: Sequence[str], assignment: Assignment, read: Phrases, sources: np.ndarray | None
    ) -> None:
        self._hierarchy, leaves = assignment.topics.hierarchy, assignment.leaves
        rows = np.random.default_rng(0).permutation(np.flatnonzero(assignment.in_tree))
        rows = rows[np.argsort(leaves[rows], kind="stable")]
        rows = rows[np.arange(len(rows)) - np.searchsorted(leaves[rows], leaves[rows]) < _ROWS_PER_LEAF]
        self._leaves, self._read = leaves[rows], read
        # Each row stands for the rows of its leaf that were not drawn.
        self._weights = np.maximum(np.bincount(leaves[assignment.in_tree]) / _ROWS_PER_LEAF, 1)[self._leaves]
        self._texts = [" ".join(clean(texts[row][:_CHARACTERS]).replace("\n", " | ").split()) for row in rows]
        counter = CountVectorizer(analyzer=self._read, binary=True, min_df=FEWEST_TEXTS, dtype=np.float32)
        try:
            self._holds = sp.csr_array(counter.fit_transform(self._texts))
            self._phrases = counter.get_feature_names_out()
        except ValueError:  # No phrase is in enough documents.
            self._holds, self._phrases = sp.csr_array((len(rows), 0)), np.array([])
        self._is_shared = self._shared_phrases(None if sources is None else sources[rows])
        lengths = np.array([phrase_length(phrase) for phrase in self._phrases])
        self._bonus = np.interp(lengths, [1, 2, 3], _BONUS)
        self._in_corpus = self._weights @ self._holds / self._weights.sum()

    def _shared_phrases(self, sources: np.ndarray | None) -> np.ndarray:
        """Return which phrases are in several different texts. Another may be private, as a surname is."""
        if not self._holds.nnz:
            return np.zeros(0, dtype=bool)
        counter = CountVectorizer(analyzer=lambda text: tokenize(self._read.lower(text)))
        return in_different_texts(self._holds, counter.fit_transform(self._texts), sources)

    def name(self, topic: Topic, taken: Mapping[str, Topic]) -> str:
        """Return up to three phrases. `taken` holds the level's names so far, in `casefold` form."""
        siblings = (name for name, other in taken.items() if other.parent is topic.parent)
        shown = Counter(phrase for name in siblings for phrase in name.split(", "))
        # A keyword with no weight only fills up the list: the topic's texts do not have it.
        own = [word for word, weight in zip(topic.words, topic.weights, strict=True) if weight > 0]
        content = list(filter(self._read.is_content, own or topic.words))
        phrases = self._best_phrases(topic, shown, set(own)) or content
        *first, last = (phrases or own or topic.words)[:LABEL_WORDS]
        used = {frozenset(name.split(", ")) for name in taken}
        for other in (last, *phrases[LABEL_WORDS:], *content):
            parts = dict.fromkeys([*first, other])
            if frozenset(map(str.casefold, parts)) not in used:
                return ", ".join(parts)
        return f"{', '.join([*first, last])} ({topic.id})"

    def _best_phrases(self, topic: Topic, shown: Counter[str], keywords: Set[str]) -> list[str]:
        """Rank phrases by p log(p / q), where p of the topic's documents hold one, and q of all documents.

        Each pick favours the documents that the earlier ones miss. There is one spare, in case of a clash.
        """
        rows = np.flatnonzero(self._hierarchy.path_columns(self._leaves)[topic.level] == topic.index)
        holds, weights = self._holds[rows], self._weights[rows] / self._weights[rows].sum()
        shares = weights @ holds
        columns = np.flatnonzero(shares)
        is_allowed = self._is_shared[columns]
        for at in np.flatnonzero(~is_allowed):
            is_allowed[at] = self._is_made_of(self._phrases[columns[at]], keywords)
        if not len(columns := columns[is_allowed]):
            return []
        lift = np.minimum(shares[columns] / self._in_corpus[columns], _MOST_LIFT)
        merit = self._bonus[columns] * np.log(_NUDGE * lift)
        best = top_columns((merit * shares[columns])[None], _CANDIDATES)[0]
        phrases, merit, held = (
            self._phrases[columns[best]],
            merit[best],
            holds[:, columns[best]].toarray() > 0,
        )
        least = _LEAST_SCORE * max(merit[0] * shares[columns[best[0]]], 0)
        merit = merit * _REPEATED ** np.array([shown[phrase] for phrase in phrases])
        chosen: list[str] = []
        while len(chosen) <= LABEL_WORDS and (scores := merit * (weights @ held)).max() > least:
            at = scores.argmax()
            holders = rows[held[:, at]]
            some = holders[:: len(holders) // _SPELLING_ROWS + 1]
            chosen.append(usual_spelling(phrases[at], (self._texts[row] for row in some)))
            weights = np.where(held[:, at], _REACHED * weights, weights)
            merit = merit * [not _overlap(phrases[at], other) for other in phrases]
        return chosen

    def _is_made_of(self, phrase: str, keywords: Set[str]) -> bool:
        """Whether a phrase shows nothing but these keywords and stop words."""
        if is_unspaced(phrase):
            return all(word in keywords or is_fragment(word) for word in tokenize(phrase))
        return all(word in keywords or word in self._read.stop_words for word in phrase.split())


def _overlap(first: str, second: str) -> bool:
    """Whether two phrases share a word, in any form such as the plural; or, without spaces, two letters."""
    if is_unspaced(first):
        return any(first[at : at + 2] in second for at in range(len(first) - 1))
    return any(_is_same_word(ours, theirs) for ours in first.split() for theirs in second.split())


def _is_same_word(first: str, second: str) -> bool:
    """Whether one word is the other with a short ending. A long word may also change its last letter."""
    shorter, longer = sorted([first, second], key=len)
    stem = shorter[:-1] if len(shorter) > 5 else shorter
    return longer in (shorter, f"{shorter}es") or (
        longer.startswith(stem) and len(longer) - len(stem) <= min(len(stem) - 2, 3)
    )
