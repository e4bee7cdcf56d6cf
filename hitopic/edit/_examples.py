"""Turning example documents into new parts, and counting the documents that those parts take."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from hitopic._clusters.census import Census
from hitopic._clusters.counts import LeafWordCounts
from hitopic._clusters.samples import NO_LEAF, Samples
from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.sparse import row_blocks, take_rows, with_values
from hitopic._model.curation import Addition
from hitopic._model.parts import Parts, widened
from hitopic._model.pins import Pins, row_keys
from hitopic.edit._documents import Documents
from hitopic.edit._labels import with_labels
from hitopic.edit._novelty import gains, rival_addition
from hitopic.edit._subject import Subject

# A part's lead is set so that it would take all but this share of its examples if each were new, and by
# this margin. That needs this many examples.
_MISSED, _MARGIN, _FEWEST_TO_TRY = 0.1, 0.25, 3


class Examples:
    """The documents of a `refile` or an `add`, over the model's words and then the `new_words`."""

    def __init__(
        self, subject: Subject, documents: Documents, corpus: Documents | None, new_words: dict[str, float]
    ) -> None:
        self._subject, self._documents, self._corpus, self._new_words = subject, documents, corpus, new_words
        if not all(each.samples(subject.found).are_documents for each in (documents, corpus or documents)):
            raise ValueError("X must hold documents; got a tensor, whose slices cannot be filed by hand.")
        words = documents.words(subject.found, new_words)
        self.counts = take_rows(words, np.arange(words.shape[0]))
        self._keys = row_keys(self.counts)

    def addition(self, parts: np.ndarray, allowance: float | None, *, is_refile: bool = False) -> Addition:
        """Return the new parts, given that of each example.

        Another document follows if it scores at most `allowance` lower there than in its best rival.
        With None, no document follows.
        """
        topics, (keys, first, same) = self._subject.topics, np.unique(self._keys, True, True)
        is_known = np.pad(topics.frequency > 0, (0, len(self._new_words))) | (not is_refile)
        if len(empty := np.flatnonzero(self.counts @ is_known == 0)):
            raise ValueError(
                f"{len(empty)} row(s) of X, first row {empty[0]}, hold no word that the model knows, so it "
                "cannot tell them from other texts. Leave them out."
            )
        if len(clashes := np.flatnonzero(parts != parts[first][same])):
            raise ValueError(
                f"Rows {first[same[clashes[0]]]} and {clashes[0]} of X have the same words, but different "
                "topics. The model cannot tell them apart, so give both one topic."
            )
        addition = rival_addition(topics, self.counts, parts)
        leads = np.full(parts.max() + 1, np.inf if allowance is None else addition.lead)
        addition = replace(addition, pins=Pins(keys, parts[first], leads, is_refile, None))
        tried = np.flatnonzero(np.bincount(parts[first]) >= _FEWEST_TO_TRY)
        if allowance is not None and len(tried):
            gain = gains(topics, addition, self.counts, parts)
            for part in tried:
                lead = np.quantile(gain[parts == part], _MISSED) - _MARGIN
                leads[part] = np.clip(lead, -allowance, addition.lead)
        return addition

    def result(self, edit: dict[str, Any]) -> Any:
        """Log the edit, whose addition is in the draft, and return the new model."""
        subject, found = self._subject, self._subject.found
        edit = {**edit, "examples": self._documents.checksums(found).tolist()}
        if self._corpus:
            edit |= self._corpus.entry(found)
        else:
            edit["embeddings"] = self._documents.embeddings is not None
        curation = subject.draft.finish(edit, self._new_words)
        *earlier, addition = curation.additions
        counted = self._counted(
            addition, Parts(subject.topics.fitted, curation.additions, len(curation.new_words))
        )
        curation = replace(curation, additions=[*earlier, counted])
        curation = with_labels(subject, curation, self._corpus, self._documents)
        return subject.result(curation, self._new_words)

    def _counted(self, addition: Addition, parts: Parts) -> Addition:
        """Move the counts of the documents that the addition takes, from their old parts to its own."""
        topics, pins, own = self._subject.topics, addition.pins, addition.leaf_counts
        assert pins is not None
        counts, targets, sources = self._taken(pins, parts)
        before = topics.parts.filed
        left = LeafWordCounts.count(counts, sources, len(before.n_documents), ProcessGroup())
        joined = LeafWordCounts.count(counts, targets, len(own.n_documents), ProcessGroup())
        # A part cannot lose more than it has.
        lost = left.table().minimum(widened(before.document_frequency, own.n_words))
        n_joined = joined.n_documents - own.n_documents
        moved = LeafWordCounts.of(
            sp.vstack([-lost, joined.table() - own.table()]),
            np.append(-np.minimum(left.n_documents, before.n_documents), n_joined),
        )
        census = topics.census and Census(
            np.append(-np.minimum(left.n_documents, topics.census.n_filed), n_joined),
            topics.census.sketch[:0],
        )
        return replace(addition, pins=replace(pins, moved=moved), census=census)

    def _taken(self, pins: Pins, parts: Parts) -> tuple[sp.csr_array, np.ndarray, np.ndarray]:
        """Return the rows that move, their new parts, and the old parts of those that had been counted."""
        found, topics, targets = self._subject.found, self._subject.topics, pins.find(self._keys)
        if self._corpus is None:
            sources, is_counted = self._sources(self.counts, self._documents, np.arange(len(targets)))
            return self.counts, targets, np.where(is_counted, sources, NO_LEAF)
        words = self._corpus.words(found, self._new_words)
        taken, n_filled = np.zeros(words.shape[0], dtype=int), 0
        for at, block in row_blocks(words):
            gate = parts.gates(block)[-1]
            taken[at] = np.where(gate.sum(axis=1) > 0.5, gate.argmax(axis=1), NO_LEAF)
            n_filled += int(np.count_nonzero(np.diff(block.indptr)))
        counts = take_rows(words, rows := np.flatnonzero(taken != NO_LEAF))
        sources, is_counted = self._sources(counts, self._corpus, rows)
        if topics.census:
            # A corpus of the very size of the census is the one that it counted.
            n_filed = topics.census.n_filed
            n_twice = sum(n_filed[each.rivals].sum() for each in topics.parts.additions if each.is_split)
            is_counted |= round(n_filed.sum() - n_twice) == n_filled
        # Examples that the corpus lacks join the training documents. Other new rows do not.
        keys = row_keys(counts)
        kept, new = is_counted | np.isin(keys, self._keys), ~np.isin(self._keys, keys)
        return (
            sp.vstack([counts[kept], self.counts[new]], format="csr"),
            np.append(taken[rows[kept]], targets[new]),
            np.append(np.where(is_counted, sources, NO_LEAF)[kept], np.full(new.sum(), NO_LEAF)),
        )

    def _sources(
        self, counts: sp.csr_array, documents: Documents, rows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the part that each of these rows is in now, and whether it is a training document.

        The model keeps no list of those. But a training document's part has counted every one of its words,
        which is seldom true of a new one.
        """
        found, topics = self._subject.found, self._subject.topics
        if not len(rows):
            return rows, rows.astype(bool)
        embeddings = documents.samples(found).embeddings
        samples = Samples(counts[:, : topics.parts.n_words], None if embeddings is None else embeddings[rows])
        filed, width = found.model._assign(samples), len(topics.fitted.frequency)
        table, own = topics.parts.filed.document_frequency[:, :width], counts[:, :width]
        at = np.repeat(np.arange(len(rows)), np.diff(own.indptr))
        seen = (
            table[filed.parts[at], own.indices] + table[filed.origins[at], own.indices]
            if own.nnz
            else own.data
        )
        return filed.parts, (with_values(own, seen == 0).sum(axis=1) == 0) & (filed.parts != NO_LEAF)
