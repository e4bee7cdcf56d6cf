"""Names that are made of phrases from each topic's documents."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from hitopic._compute.arrays import divide
from hitopic._compute.sparse import membership_matrix, row_of_each, take_rows
from hitopic._hierarchy import LABEL_WORDS, Hierarchy
from hitopic._keywords import top_columns
from hitopic._text.capitals import Capitals
from hitopic._text.phrases import Phrases
from hitopic._text.shared_words import in_different_texts
from hitopic._text.stop_words import find_stop_words
from hitopic._text.vectorizer import sample_tokens
from hitopic._text.words import is_unspaced, lower, tokenize
from hitopic.tree import Topic

# About this many characters are read, within these limits on each leaf's rows and on each row's characters.
_CHARACTERS, _FEWEST_ROWS, _MOST_ROWS, _FEWEST_CHARACTERS = 5_000_000, 120, 250, 2000
# The languages are judged from this many of those rows.
_LANGUAGE_ROWS = 1000
# A phrase must be in this share of its topic's texts, by this many standard errors of the sample.
_FAIR_SHARE, _ERRORS = 0.1, 1.5
# Where a parent's children have little in common, a phrase with this share may stand for one of them.
_PARENT_SHARE, _PARENT_MERIT = 0.05, 0.6
# A name is chosen among this many phrases, of which this many are ranked.
_CANDIDATES, _PICKS = 40, 5
# A reader learns more from "litter box" than from "litter", so 1, 2 and 3 words count this much.
_BONUS = (1.0, 2.5, 2.6)
# A higher lift than this earns nothing more, or one product or one author would name a whole topic.
_MOST_LIFT = 20
# A phrase counts this much if it is only talk, if it is a piece of a longer one (which this share of its
# uses shows), and where it stands in a signature or a quotation.
_TALK, _PIECE, _BOUND, _ASIDE = 0.12, 0.3, 0.7, 0.1
# It counts this much with 0, 1 and 2 words from the topic's keywords or its children's names.
_BY_KEYWORDS = (0.4, 0.9, 1.5)
# Only phrases with an anchor are used, if their shares add up to this.
_ANCHORED = 0.2
# A document that holds an earlier phrase of the name counts this much for the next one.
_REACHED = 0.5
# So does a parent's child, once this share of its documents hold one.
_COVERED, _COVERING = 0.2, 0.4
# A phrase counts this much less for each sibling whose name has it.
_REPEATED = 0.75
# A further phrase needs this share of the first one's score, in a leaf and in a parent.
_LEAST_SCORE = (0.08, 0.03)
# It also needs this share of that one's log lift, or it is just a common word.
_LEAST_LIFT = 0.3
# The company of a lone word needs this log lift.
_COMPANY = 1.3
# A phrase that joins two words of the name counts this much.
_JOINING = 4
# In a topic that holds every document, each phrase's lift is 1. A little more puts the commonest first.
_NUDGE = 1.001


class Rows(NamedTuple):
    """The documents that names are taken from.

    `members` is rows x leaves, and `words` are the model's counts. `sources` number the rows' whole texts.
    """

    texts: Sequence[str]
    members: sp.csr_array
    words: Any
    sources: np.ndarray | None
    # Whether a row is in a leaf for holding one of its anchors.
    by_anchor: bool = False


class PhraseNamer:
    """Counts the phrases of a sample of each leaf, and names any topic by them."""

    def __init__(
        self, rows: Rows, hierarchy: Hierarchy, stop_words: Collection[str], forms: Mapping[str, str]
    ) -> None:
        self._hierarchy, self._forms, self._by_anchor = hierarchy, forms, rows.by_anchor
        drawn, self._weights = _sample(rows)
        texts = [rows.texts[row][: max(_FEWEST_CHARACTERS, _CHARACTERS // len(drawn))] for row in drawn]
        capitals = Capitals.learn(some := texts[:: len(texts) // _LANGUAGE_ROWS + 1])
        found = find_stop_words(sample_tokens(some, capitals))
        self._phrases = phrases = Phrases(texts, found.union(stop_words), capitals)
        self._in_corpus = self._weights.sum(axis=0) @ phrases.holds / self._weights.sum()
        bonus = np.interp(phrases.lengths, [1, 2, 3], _BONUS)
        self._merit = bonus * (_TALK / bonus) ** (phrases.talk**2)
        # Without spaces, an odd number of syllables often ends inside a word.
        self._is_piece = phrases.bound > np.where(phrases.lengths % 1, _BOUND / 2, _BOUND)
        self._merit[self._is_piece] *= _PIECE
        self._content = cache(lambda column: [forms.get(word, word) for word in phrases.content(column)])
        self._is_shared = _in_different_texts(phrases.holds, rows, drawn)
        # A text with several passages in a parent has that many chances to hold a phrase.
        self._per_text = [np.ones(n) for n in hierarchy.n_topics]
        if rows.sources is not None:
            for level in range(hierarchy.n_levels - 1):
                members = rows.members @ hierarchy.members(level).T
                n_texts = (membership_matrix(rows.sources) @ members).sign().sum(axis=0)
                self._per_text[level] = divide(members.sign().sum(axis=0), n_texts)

    def name(self, topic: Topic, taken: Mapping[str, Topic], below: Collection[str]) -> str:
        """Return up to three phrases.

        `taken` holds the level's names so far, in `casefold` form, and `below` those of the topic's children.
        """
        siblings = (name for name, other in taken.items() if other.parent is topic.parent)
        shown = Counter(phrase for name in siblings for phrase in name.split(", "))
        # A keyword with no weight only fills up the list: the topic's texts do not have it.
        own = [word for word, weight in zip(topic.words, topic.weights, strict=True) if weight > 0]
        inherited = [word for name in below for word in tokenize(lower(name))]
        phrases, n_good = self._best_phrases(topic, shown, own + inherited)
        if not phrases:
            phrases = list(filter(self._phrases.is_content, own or topic.words)) or own or list(topic.words)
            n_good = LABEL_WORDS
        used = {frozenset(name.casefold().split(", ")) for name in taken}
        children = {frozenset(name.casefold().split(", ")) for name in below}
        for avoided in (used | children, used):
            for parts in _variants(phrases, min(n_good, len(phrases))):
                if frozenset(map(str.casefold, parts)) not in avoided:
                    return ", ".join(parts)
        return f"{', '.join(phrases[:n_good])} ({topic.id})"

    def _best_phrases(self, topic: Topic, shown: Counter[str], keywords: list[str]) -> tuple[list[str], int]:
        """Return the best phrases, and how many are good enough. The others are spares for a clash."""
        phrases, paths = self._phrases, self._hierarchy.path_columns(np.arange(self._weights.shape[0]))
        leaves = np.flatnonzero(paths[topic.level] == topic.index)
        entries = self._weights[leaves].tocoo()
        rows, weights = entries.col, entries.data
        columns, merit, is_fair = self._candidates(topic, rows, weights, keywords)
        if not len(columns):
            return [], 0
        held = phrases.holds[rows][:, columns].toarray()
        counted = _ASIDE * held + (1 - _ASIDE) * phrases.writes[rows][:, columns].toarray()
        least = _LEAST_SCORE[bool(topic.children)] * (merit * (weights @ counted)).max()
        merit = merit * _REPEATED ** np.array([shown[phrases.text(column)] for column in columns])
        contents = list(map(self._content, columns))
        children = paths[topic.level + 1][leaves[entries.row]] if topic.children else None
        picks = _pick(merit, contents, counted, weights, children)
        # "Runs, small, large" reads better as "runs small, runs large".
        words = {contents[at][0] for at in list(picks)[:LABEL_WORDS] if len(contents[at]) == 1}
        if any(joins := [len(own) > 1 and words.issuperset(own) for own in contents]):
            picks = _pick(np.where(joins, _JOINING * merit, merit), contents, counted, weights, children)
        lift = np.log(weights @ held / weights.sum() / self._in_corpus[columns])
        is_good = is_fair & (phrases.talk[columns] < 1) & (lift >= _LEAST_LIFT * lift[next(iter(picks))])
        is_good &= ~(self._is_piece[columns] & (phrases.lengths[columns] > 1))
        first, *others = picks
        good = [first, *(at for at in others if is_good[at] and picks[at] > least)][:LABEL_WORDS]
        # One word alone says little, so its company follows it, as in "room, dressing room" or "hit, knee".
        ranked = [
            at for at in np.argsort(-(weights @ counted), kind="stable") if is_good[at] and at not in good
        ]
        longer = [at for at in ranked if {*contents[first]} < {*contents[at]}]
        company = [at for at in ranked if lift[at] > _COMPANY and not _overlap(contents[first], contents[at])]
        if len(good) == 1 == phrases.lengths[columns[first]]:
            good += (longer or company)[:1]
        ordered = dict.fromkeys([*good, *others, *longer[:1], *company[:2]])
        return [phrases.spelling(columns[at], rows) for at in ordered], len(good)

    def _candidates(
        self, topic: Topic, rows: np.ndarray, weights: np.ndarray, keywords: list[str]
    ) -> tuple[np.ndarray, np.ndarray, bool]:
        """Return the best phrases of these rows and their merits, and whether they have a fair share.

        A phrase in p of these rows and q of all has the merit log(p / q), and its score is p times that.
        """
        phrases, holds, total = self._phrases, self._phrases.holds[rows], max(weights.sum(), 1)
        n_holding = weights @ holds
        # A phrase that mostly comes with a "not" would say the opposite of the texts.
        columns = np.flatnonzero(n_holding > weights @ phrases.denies[rows])
        shares = np.minimum(n_holding[columns] / total, 1)
        lift = np.minimum(shares / self._in_corpus[columns], _MOST_LIFT)
        merit = self._merit[columns] * np.log(_NUDGE * lift).clip(_NUDGE - 1)
        error = np.sqrt((weights * (weights - 1)).sum() * shares * (1 - shares)) / total
        # In a small topic, one text less must be enough too.
        sure = (shares - np.maximum(_ERRORS * error, 1 / total)) * self._per_text[topic.level][topic.index]
        fairness = np.where(
            sure >= _FAIR_SHARE, 1, _PARENT_MERIT * (sure >= _PARENT_SHARE) * (len(topic.children) > 1)
        )
        known, anchors = self._words_of(keywords), self._words_of(topic.anchors if self._by_anchor else ())
        for is_fair, factors in ((True, fairness), (False, shares)):
            best = top_columns((merit * factors * shares)[None], _CANDIDATES)[0] if len(columns) else columns
            # A phrase that few different texts share may be private, as a surname is.
            is_safe = [self._is_shared[own] or known.issuperset(self._content(own)) for own in columns[best]]
            if not len(best := best[(factors[best] > 0) & np.array(is_safe, dtype=bool)]):
                continue
            n_known, n_anchors = (
                np.array([len(words.intersection(self._content(own))) for own in columns[best]])
                for words in (known, anchors)
            )
            if n_anchors.any() and shares[best[n_anchors > 0]].sum() >= _ANCHORED:
                # The anchors say what is counted. A phrase stands for one only if it is many of its uses.
                return columns[best], (self._merit[columns] * factors)[best] * (n_anchors > 0), is_fair
            return (
                columns[best],
                (merit * factors)[best] * np.interp(n_known, [0, 1, 2], _BY_KEYWORDS),
                is_fair,
            )
        return columns[:0], merit[:0], False

    def _words_of(self, terms: Iterable[str]) -> set[str]:
        return {self._forms.get(word, word) for term in terms for word in term.lower().split()}


def _sample(rows: Rows) -> tuple[np.ndarray, sp.csr_array]:
    """Return some rows of each leaf, and leaves x those rows: how many of the leaf's rows each stands for."""
    order = np.random.default_rng(0).permutation(len(rows.texts))
    members = sp.csr_array(rows.members[order].T)
    length = np.mean([min(len(rows.texts[row]), _FEWEST_CHARACTERS) + 1 for row in order[:_LANGUAGE_ROWS]])
    most = int(np.clip(_CHARACTERS / length / members.shape[0], _FEWEST_ROWS, _MOST_ROWS))
    leaves, sizes = row_of_each(members), np.diff(members.indptr)
    is_drawn = np.arange(members.nnz) - members.indptr[leaves] < most
    drawn, columns = np.unique(order[members.indices[is_drawn]], return_inverse=True)
    weights = (sizes / most).clip(1)[leaves[is_drawn]]
    return drawn, sp.csr_array((weights, (leaves[is_drawn], columns)), (len(sizes), len(drawn)))


def _in_different_texts(holds: sp.csr_array, rows: Rows, drawn: np.ndarray) -> np.ndarray:
    """Return which phrases are in several different texts. Passages are compared by their whole texts."""
    if rows.sources is None:
        return in_different_texts(holds, take_rows(rows.words, drawn), None)
    sources, numbers = np.unique(rows.sources[drawn], return_inverse=True)
    parts = np.flatnonzero(np.isin(rows.sources, sources))
    words = membership_matrix(np.searchsorted(sources, rows.sources[parts])) @ take_rows(rows.words, parts)
    return in_different_texts(membership_matrix(numbers) @ holds, words, None)


def _pick(
    merit: np.ndarray,
    contents: list[list[str]],
    held: np.ndarray,
    weights: np.ndarray,
    children: np.ndarray | None,
) -> dict[int, float]:
    """Pick phrases one by one, with their scores. Each favours the rows and children that the others miss."""
    picks: dict[int, float] = {}
    while len(picks) < _PICKS and (scores := merit * (weights @ held)).max() > 0:
        picks[at := int(scores.argmax())] = scores.max()
        if children is not None:
            reached = divide(np.bincount(children, weights * held[:, at]), np.bincount(children, weights))
            weights = weights * np.interp(reached, [0, _COVERING], [1, _COVERED])[children]
        weights = weights * (1 - (1 - _REACHED) * held[:, at])
        merit = merit * [
            value > 0 and not _overlap(contents[at], own) for value, own in zip(merit, contents, strict=True)
        ]
    return picks


def _variants(phrases: list[str], n_good: int) -> Iterator[tuple[str, ...]]:
    """Yield the best name, and then others that start with the same phrase."""
    for size in (*range(n_good, LABEL_WORDS + 1), *range(n_good - 1, 0, -1)):
        for others in combinations(phrases[1:], size - 1):
            yield phrases[0], *others


def _overlap(first: list[str], second: list[str]) -> bool:
    """Whether two phrases say the same. "Runs small" and "runs large" do not, since each has its own word."""
    n_same = sum(any(_is_same_word(ours, theirs) for theirs in second) for ours in first)
    if not n_same:
        return "".join(first) == "".join(second)
    return n_same > 1 or len(first) * len(second) != 4 or bool(is_unspaced(first[0]))


def _is_same_word(first: str, second: str) -> bool:
    """Whether one word is the other with a short ending. A long word may also change its last letter."""
    shorter, longer = sorted([first, second], key=len)
    stem = shorter[:-1] if len(shorter) > 5 else shorter
    return longer in (shorter, f"{shorter}es", f"{shorter}ing", f"{shorter.removesuffix('e')}ing") or (
        longer.startswith(stem) and len(longer) - len(stem) <= min(len(stem) - 2, 3)
    )
