"""Finding events by the words that burst in a batch, even where their texts fit old leaves."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from hitopic._clusters.census import Census
from hitopic._clusters.hashes import all_keys
from hitopic._clusters.leaves import Leaves
from hitopic._clusters.samples import NO_LEAF, Samples
from hitopic._compute.arrays import distributions, divide
from hitopic._compute.bursts import bursting_words
from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.sparse import membership_matrix, row_blocks, take_rows
from hitopic._model.curated import CuratedTopics
from hitopic._text.talk import CALENDAR, TALK
from hitopic._text.vectorizer import poor_keywords
from hitopic._text.words import is_fragment
from hitopic.edit._documents import some_rows
from hitopic.edit._learning import scores_of, with_new_leaves
from hitopic.edit._novelty import REACH, as_in_fit, fewest_documents
from hitopic.edit._subject import Subject
from hitopic.edit._themes import MOST_DOCUMENTS

# A batch of known themes has a burst by chance this often, at most.
_ALPHA = 0.01
# A batch that repeats this share of the training documents is taken to hold them all. A word
# must then be in this many times as many rows as before.
_REPEATED, _BEYOND_REPEATED = 0.9, 1.5
# A word belongs to an earlier event if this share of its rows have that event's first word.
_SAME_EVENT = 0.5
# A burst has been found if one new theme takes this share of its rows. Otherwise it absorbs a theme that
# has the second share of its rows in it, and is at most this many times as large as an event must be.
_FOUND, _ABSORBED, _SMALL = 0.8, 1 / 3, 5
# To be an event, it then needs this many more rows for each but one that belongs to another new leaf.
_OTHERS = 2
# A word is no news if an old leaf has it in this share of its documents, and in enough for an event.
_HAS_LEAF = 0.4
# Words are a fixed wording if they share this much of their rows. With this many, it is a signature.
_FIXED, _SIGNATURE_WORDS = 0.9, 10
# A word in over this share of the batch may be a new footer or tag. It is an event only if it has no fixed
# wording, and if two of its rows are in one leaf this many times as often as two training documents are.
_WIDESPREAD, _CONCENTRATED = 0.2, 3
# An event's leaf reads only the words of which its rows have this share of all uses, old and new.
_OWN_WORD = 0.1
# Its bonus lets this share of its rows win, by this margin. With the limit, no row wins without one of them.
_TAKEN, _MARGIN, _MOST_BONUS = 0.9, 0.3, 4.0


class Groups(NamedTuple):
    """The rows of a batch that make new leaves, each one's leaf, and which leaves are events."""

    rows: np.ndarray
    labels: np.ndarray
    is_event: np.ndarray


def with_events(
    subject: Subject,
    known: Samples,
    batch: Samples,
    themes: Groups,
    vocabulary: Sequence[str],
    sources: np.ndarray | None,
) -> Groups:
    """Add events to the `themes`. `batch` has the words that `known` lacks, and `sources` its whole texts."""
    old, clusters = subject.topics.leaves, subject.found.model._assign(known).clusters
    units, n_texts = _count_texts(batch, sources, known.words.shape[1])
    fewest, columns = fewest_documents(subject.topics), _bursts(subject.topics, known, n_texts, clusters)
    columns = columns[(n_texts[columns] >= fewest) & ~np.isin(columns, poor_keywords(subject.found.before))]
    table = old.counts.table().tocoo()
    has_leaf = table.data >= np.maximum(fewest, _HAS_LEAF * old.counts.n_documents[table.row])
    columns = columns[~np.isin(columns, table.col[has_leaf])]
    if len(vocabulary) == len(n_texts):
        columns = columns[np.array([_is_news(vocabulary[column]) for column in columns], dtype=bool)]
    if not len(columns):
        return themes
    holds = sp.vstack([block[:, columns].sign() for _, block in row_blocks(batch.words, large=True)], "csc")
    labels, is_event = np.full(len(clusters), -1), themes.is_event.tolist()
    labels[themes.rows] = themes.labels
    taken = _taken(subject, batch, themes, np.setdiff1d(holds.indices, themes.rows))
    for own in _rows_of_events(holds):
        owners = np.where(labels[own] >= 0, labels[own], taken[own])
        inside, sizes, n_owned = (
            np.bincount(of + 1, minlength=len(is_event) + 1)[1:] for of in (labels[own], labels, owners)
        )
        if n_owned.max(initial=0) >= _FOUND * len(own) or _is_wording(old, batch, own, clusters, units):
            continue
        small = np.flatnonzero(sizes <= _SMALL * fewest)
        absorbed = small[inside[small] >= _ABSORBED * sizes[small]]
        # Two themes that share a word stay apart.
        absorbed = absorbed[np.argsort(-inside[absorbed], kind="stable")[:1]]
        is_free = (owners < 0) | np.isin(owners, absorbed) | ((labels[own] < 0) & np.isin(owners, small))
        free, n_others = own[is_free], int(np.sum(~is_free))
        if len(np.setdiff1d(units[free], [-1])) >= fewest + _OTHERS * max(n_others - 1, 0):
            labels[np.isin(labels, absorbed)], taken[np.isin(taken, absorbed)] = -1, -1
            labels[free] = len(is_event)
            is_event.append(True)
    if not any(is_event):
        return themes
    kept, numbers = np.unique(labels[rows := np.flatnonzero(labels >= 0)], return_inverse=True)
    return Groups(rows, numbers, np.array(is_event)[kept])


def focused(leaves: Leaves, shown: np.ndarray, samples: Samples, groups: Groups) -> Leaves:
    """Let each event among the newest clusters take the rows that have its own words, and no others.

    Its texts share their other words with old leaves, so by all their words they would stay there.
    """
    if not len(events := np.flatnonzero(groups.is_event)):
        return leaves
    clusters, at = leaves.clusters, len(leaves) - len(groups.is_event) + events
    n_holding = (membership_matrix(groups.labels)[events] @ samples.words.sign()).toarray()
    shares = n_holding / (n_holding + leaves.in_corpus + 1) * (n_holding > 1)
    weights = n_holding * shares * (shares >= np.minimum(_OWN_WORD, shares.max(axis=1, keepdims=True)))
    roots = sp.csr_array(np.sqrt(distributions(weights)).astype(np.float32))
    is_other = ~np.isin(np.arange(len(leaves)), at)
    words = sp.csr_array(
        clusters.words * is_other + roots.T @ membership_matrix(at, len(leaves)).T, dtype=np.float32
    )
    words.eliminate_zeros()
    clusters = replace(
        clusters,
        words=words,
        embeddings=clusters.embeddings * is_other[:, None],
        bonuses=clusters.bonuses * is_other,
    )
    rows = np.flatnonzero(groups.is_event[groups.labels])
    scores = scores_of(replace(leaves, clusters=clusters), Samples(samples.words[rows]))
    behind, bonuses = scores[:, shown].max(axis=1, keepdims=True) - scores[:, at], clusters.bonuses.copy()
    for event, cluster, own in zip(events, at, behind.T, strict=True):
        bonuses[cluster] = min(np.quantile(own[groups.labels[rows] == event], _TAKEN) + _MARGIN, _MOST_BONUS)
    return replace(leaves, clusters=replace(clusters, bonuses=bonuses))


def _count_texts(batch: Samples, sources: np.ndarray | None, n_known: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's text, or -1 if that does not count, and how many texts hold each word.

    Copies of a text count once. A row that matches a query does not count, since no new leaf can take it.
    """
    keys = all_keys(batch.words)
    units = np.arange(len(keys)) if sources is None else sources
    np.add.at(by_text := np.zeros(units.max(initial=0) + 1, dtype=np.uint64), units, keys)
    is_counted = np.isin(units, np.unique(by_text, return_index=True)[1])
    is_counted &= True if batch.matched is None else batch.matched == NO_LEAF
    units, counts = np.where(is_counted, units, -1), np.zeros((2, batch.words.shape[1]))
    distinct = units.copy()
    distinct[is_counted] = np.where(as_in_fit(keys[is_counted]), units[is_counted], -1)
    for rows, block in row_blocks(batch.words, large=True):
        counts += [
            (membership_matrix(own[rows], len(by_text)) @ block).sign().sum(axis=0)
            for own in (distinct, units)
        ]
    return units, np.append(counts[0, :n_known], counts[1, n_known:])


def _bursts(topics: CuratedTopics, known: Samples, in_new: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """Return the words that burst in the batch, against the training documents of the same leaves.

    So a batch that only has more of an old topic has no burst.
    """
    old, n_old = topics.leaves, topics.leaves.counts.n_documents
    n_new = np.bincount(clusters[clusters != NO_LEAF], minlength=len(old)) * (n_old > 0)
    in_corpus = np.maximum(topics.document_frequency(), old.in_corpus)
    # A word that the vectorizer left out may have been nearly as common as the rarest that it kept.
    left_out = np.full(
        len(in_new) - len(in_corpus), in_corpus[in_corpus > 0].min(initial=old.n_documents) - 1
    )
    if (
        old.census
        and old.census.share_among(Census.count(known.words, clusters, len(old), ProcessGroup())) > _REPEATED
    ):
        # The counts are not exact, so what is left must be more than an error in them.
        n_new, repeated = (n_new - n_old).clip(0), np.append(in_corpus, left_out)
        in_new = (in_new - repeated) * (in_new > _BEYOND_REPEATED * repeated)
    if not n_new.any():
        return np.zeros(0, dtype=int)
    per_document = divide(n_new / n_new.sum(), n_old)
    # The old documents are weighted, so they are worth this many of equal weight.
    n_effective = 1 / (per_document**2 @ n_old)
    # Passages may have a word and no topic.
    rates = per_document @ old.counts.table() + (in_corpus - old.in_corpus) / old.n_documents
    in_old = np.append(np.ceil(n_effective * rates), left_out)
    return bursting_words(in_new, n_new.sum(), in_old, n_effective, alpha=_ALPHA)


def _is_news(word: str) -> bool:
    return not (is_fragment(word) or word in TALK or word in CALENDAR)


def _taken(subject: Subject, batch: Samples, themes: Groups, rows: np.ndarray) -> np.ndarray:
    """Return the new theme whose leaf would take each of these rows, and -1 for all others."""
    taken, old, n_themes = np.full(batch.words.shape[0], -1), subject.topics.leaves, len(themes.is_event)
    if n_themes and len(rows):
        learned, shown = some_rows(batch, themes.rows), subject.shown
        leaves = with_new_leaves(old, shown, learned, themes.labels, [None] * n_themes, REACH)
        for part in np.array_split(rows, len(rows) // MOST_DOCUMENTS + 1):
            scores = scores_of(leaves, some_rows(batch, part))
            taken[part] = (
                np.column_stack([scores[:, shown].max(axis=1), scores[:, len(old) :]]).argmax(axis=1) - 1
            )
    return taken


def _rows_of_events(holds: sp.csc_array) -> list[np.ndarray]:
    """Join the rows of the words that burst together. The columns come strongest first."""
    events: list[np.ndarray] = []
    firsts: list[np.ndarray] = []
    for rows in np.split(holds.indices, holds.indptr[1:-1]):
        # A word is compared with each event's first, or a chain of words could join everything.
        shares = [len(np.intersect1d(rows, own, assume_unique=True)) / len(rows) for own in firsts]
        if max(shares, default=0) >= _SAME_EVENT:
            at = int(np.argmax(shares))
            events[at] = np.union1d(events[at], rows)
        else:
            events.append(rows)
            firsts.append(rows)
    return events


def _is_wording(
    old: Leaves, batch: Samples, rows: np.ndarray, clusters: np.ndarray, units: np.ndarray
) -> bool:
    """Whether these rows share only a signature, a footer or a tag."""
    n_holding = take_rows(batch.words, rows).sign().sum(axis=0)
    usual = np.pad(old.in_corpus, (0, len(n_holding) - len(old.in_corpus))) / old.n_documents
    n_fixed = np.sum((n_holding >= _FIXED * len(rows)) & (usual < _FIXED / 2))
    if len(np.unique(units[rows])) <= _WIDESPREAD * len(np.unique(units)):
        return bool(n_fixed >= _SIGNATURE_WORDS)
    # A tag is in each text's first passage, and those are alike in any case.
    rows = np.flatnonzero(np.isin(units, units[rows]) & (units >= 0))
    sizes, usual = np.bincount(clusters[rows] + 1)[1:], old.counts.n_documents / old.counts.n_documents.sum()
    return bool(
        n_fixed > 1 or sizes @ (sizes - 1) <= _CONCENTRATED * (usual @ usual) * len(rows) * (len(rows) - 1)
    )
