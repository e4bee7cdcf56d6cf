"""Counts the documents that an edit moves or brings, so that sizes and keywords stay true.

A model stores no documents, so it counts those that the edit is given.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from hitopic._clusters.anchored import census_of
from hitopic._clusters.census import Census
from hitopic._clusters.counts import LeafWordCounts
from hitopic._clusters.hashes import row_keys
from hitopic._clusters.leaves import Leaves
from hitopic._clusters.rules import Growth, Split
from hitopic._clusters.samples import NO_LEAF
from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.sparse import row_blocks, row_of_each, take_rows
from hitopic._model.base import with_curation
from hitopic._model.curation import Curation
from hitopic.edit._documents import Documents, some_rows
from hitopic.edit._labels import Labels
from hitopic.edit._subject import Subject

# A batch that repeats under this share of the training texts is new. Short texts are repeated by chance.
_FEW_REPEATED = 0.25


class _Moves(NamedTuple):
    """Some rows with their new clusters. `sources` has their old ones, or `NO_LEAF` if they are new."""

    counts: sp.csr_array
    sources: np.ndarray
    targets: np.ndarray

    def take(self, rows: Any) -> _Moves:
        return _Moves(*(field[rows] for field in self))


class Recount:
    """Files documents with and without an edit, whose `curation` and `leaves` have counted nothing yet."""

    def __init__(self, subject: Subject, curation: Curation, leaves: Leaves) -> None:
        self._subject, self._curation, self._leaves = subject, curation, leaves
        self._edited, self._labels = (
            with_curation(subject.found.model, curation, leaves),
            Labels(subject.topics),
        )

    def split(self, documents: Documents, rows: np.ndarray) -> tuple[Curation, Leaves]:
        """Divide the old leaf's counts as its `rows` among the documents are divided."""
        found, leaves, rule = self._subject.found, self._leaves, self._leaves.rules[-1]
        assert isinstance(rule, Split)
        samples = some_rows(documents.samples(found), rows)
        after = self._edited._assign(samples).clusters
        batch = LeafWordCounts.count(samples.words, after, len(leaves), ProcessGroup())
        scale = max(leaves.counts.n_documents[rule.rivals].sum(), 1) / len(rows)
        counts = leaves.counts.plus(batch.with_table(scale * batch.table(), scale * batch.n_documents))
        rule, census = replace(rule, shares=batch.n_documents[rule.clusters] / len(rows)), leaves.census
        if census:
            n_filed = census.n_filed.copy()
            rule.divide(n_filed[None])
            n_filed[rule.rivals] = 0
            census = replace(census, n_filed=n_filed)
        # The documents may hold words that the training documents did not.
        in_corpus = np.where(leaves.in_corpus > 0, leaves.in_corpus, counts.total().document_frequency)
        self._labels.split(
            rule,
            {mode: (own, at[rows]) for mode, (own, at) in documents.places(found).items()},
            samples.words,
            after,
        )
        return self._result(
            replace(
                leaves, counts=counts, in_corpus=in_corpus, census=census, rules=[*leaves.rules[:-1], rule]
            )
        )

    def batch(self, documents: Documents, words: Any) -> tuple[Curation, Leaves]:
        """Count the batch of a `grow`. Its training documents count once, where they are filed now."""
        targets = np.arange(len(self._subject.topics.leaves), len(self._leaves))
        moves, after = self._moves(documents, words, targets)
        anchored, X = self._leaves.anchored, documents.X
        # A passage has too few words to tell whether the fit counted it, but whole texts do tell.
        if anchored and anchored.texts.share_among(census_of(X.texts, X.rows, X.n_texts)) < _FEW_REPEATED:
            moves = moves._replace(sources=np.full_like(moves.sources, NO_LEAF))
        leaves, before = self._moved(moves), self._leaves.census
        if before and leaves.census and not self._labels.have_changed:
            batch = Census.count(
                documents.samples(self._subject.found).words, after, len(leaves), ProcessGroup()
            )
            kept = replace(before, n_filed=before.n_filed * (1 - before.share_among(batch)))
            leaves = replace(leaves, census=kept.plus(batch))
        return self._result(leaves)

    def examples(
        self, examples: Documents, corpus: Documents | None, new_words: dict[str, float], targets: np.ndarray
    ) -> tuple[Curation, Leaves]:
        """Count the examples of a `refile` or an `add`, and the training documents that move with them."""
        found = self._subject.found
        if corpus:
            moves, _ = self._moves(corpus, corpus.words(found, new_words), targets, may_be_whole=True)
        own, _ = self._moves(examples, examples.words(found, new_words), targets)
        if not corpus:
            return self._result(self._moved(own))
        # Examples that the corpus lacks join the training documents. So do all new rows of a tensor.
        keys, own_keys = row_keys(moves.counts), row_keys(own.counts)
        is_kept = (moves.sources != NO_LEAF) | np.isin(keys, own_keys) | bool(corpus.places(found))
        if not examples.places(found):
            own = own._replace(sources=np.full(len(own_keys), NO_LEAF))
        both = zip(moves.take(is_kept), own.take(~np.isin(own_keys, keys)), strict=True)
        counts, *others = both
        return self._result(
            self._moved(_Moves(sp.vstack(counts, format="csr"), *map(np.concatenate, others)))
        )

    def matches(self, documents: Documents, words: Any, is_match: np.ndarray) -> tuple[Curation, Leaves]:
        """Count the documents that the newest cluster takes, because they match its query."""
        target, earlier = len(self._leaves) - 1, documents.samples(self._subject.found).matched
        matched = np.where(is_match, target, NO_LEAF if earlier is None else earlier)
        moves, _ = self._moves(documents, words, np.array([target]), may_be_whole=True, matched=matched)
        if not len(moves.targets):
            raise ValueError("Every text of X that matches the query was refiled by hand, and stays there.")
        return self._result(self._moved(moves))

    def _moves(
        self,
        documents: Documents,
        words: Any,
        targets: np.ndarray,
        *,
        may_be_whole: bool = False,
        **read: Any,
    ) -> tuple[_Moves, np.ndarray]:
        """Return the rows that are now in the `targets` or have another code, and the cluster of every row.

        `words` and `read` are the fields of their `Samples` that the edit changes.
        """
        found, old = self._subject.found, self._subject.topics.leaves
        samples = documents.samples(found)
        after = self._edited._assign(samples._replace(words=words, **read)).clusters
        is_moved = np.isin(after, targets)
        if self._leaves.codes is not old.codes and words is samples.words:
            # The codes have learned, so any row may have moved.
            is_moved |= after != found.model._assign(samples).clusters
        rows = np.flatnonzero(is_moved)
        before, counts, is_counted = after.copy(), take_rows(words, rows), np.zeros(len(after), dtype=bool)
        if len(rows):
            was = found.model._assign(some_rows(samples, rows))
            before[rows], is_counted[rows] = (
                was.clusters,
                _seem_counted(old, counts, was.clusters, was.origins),
            )
        if may_be_whole and old.census:
            # A corpus of the very size of the census is the one that it counted.
            is_filled = np.concatenate(
                [np.diff(block.indptr) > 0 for _, block in row_blocks(words, large=True)]
            )
            n_filled = np.sum(
                is_filled if samples.matched is None else is_filled | (samples.matched != NO_LEAF)
            )
            is_counted |= round(old.census.n_filed.sum()) == n_filled
        known = self._labels.move(documents.places(found), samples.words, before, after, len(self._leaves))
        is_counted = is_counted if known is None else known
        return _Moves(counts, np.where(is_counted, before, NO_LEAF)[rows], after[rows]), after

    def _moved(self, moves: _Moves) -> Leaves:
        """Return the leaves with these rows counted in their new clusters, and not in their old ones."""
        leaves, moves = self._leaves, moves.take(moves.sources != moves.targets)
        left, joined = (
            LeafWordCounts.count(moves.counts, at, len(leaves), ProcessGroup()) for at in moves[1:]
        )
        # A cluster cannot lose more than it has.
        table = joined.table() - left.table().minimum(leaves.counts.table())
        change = joined.with_table(
            table, joined.n_documents - np.minimum(left.n_documents, leaves.counts.n_documents)
        )
        census = leaves.census and Census(
            joined.n_documents - np.minimum(left.n_documents, leaves.census.n_filed), leaves.census.sketch
        )
        return leaves.with_counts(change, census)

    def _result(self, leaves: Leaves) -> tuple[Curation, Leaves]:
        if self._labels.have_changed and leaves.census:
            # The sizes also count the documents without labels that edits have brought.
            n_filed = np.maximum(leaves.census.n_filed, self._labels.totals(len(leaves)))
            leaves = replace(leaves, census=replace(leaves.census, n_filed=n_filed))
        is_longer = len(leaves.rules) > len(self._subject.topics.leaves.rules)
        if is_longer and isinstance(rule := leaves.rules[-1], Growth):
            sizes = leaves.census.n_filed if leaves.census else leaves.counts.n_documents
            shares = sizes[rule.clusters] / (sizes[rule.clusters].sum() + sizes[rule.rivals].sum())
            leaves = replace(leaves, rules=[*leaves.rules[:-1], replace(rule, shares=shares)])
        return replace(self._curation, by_label=self._labels.result(len(leaves))), leaves


def _seem_counted(
    leaves: Leaves, counts: sp.csr_array, clusters: np.ndarray, origins: np.ndarray
) -> np.ndarray:
    """Tell training documents from new ones: their cluster has counted every one of their words."""
    table, own = leaves.counts.table(), counts[:, : leaves.counts.n_words]
    # A word that an edit taught was not counted in the documents that came before it.
    at = np.flatnonzero(~leaves.space.is_added[own.indices])
    rows, columns = row_of_each(own)[at], own.indices[at]
    is_unseen = table[clusters[rows], columns] + table[origins[rows], columns] == 0 if len(at) else at
    return (np.bincount(rows, is_unseen, len(clusters)) == 0) & (clusters != NO_LEAF)
