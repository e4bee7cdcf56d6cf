"""The codes that each passage carries, in a model of passages that was fitted with labels.

A passage carries each code whose score is above 0. It is assigned to a leaf of the best one, and also
mentions a leaf of each other one.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
import torch

from hitopic._clusters.coding import passage_keys
from hitopic._clusters.leaves import Leaves
from hitopic._clusters.rules import Filed, Split
from hitopic._clusters.samples import Samples
from hitopic._clusters.scorer import Filer
from hitopic._clusters.teaching import code_scores
from hitopic._compute import memo
from hitopic._compute.runtime import CPU, torch_defaults
from hitopic._compute.sparse import row_blocks, take_rows
from hitopic._inputs.codebook import NO_CODE
from hitopic._model.assignment import Assignment
from hitopic._text.passages import Passages


class Carried(NamedTuple):
    """Each pair of a passage and a code that it carries, with its score."""

    passages: np.ndarray
    codes: np.ndarray
    scores: np.ndarray

    def take(self, at: Any) -> Carried:
        return Carried(*(field[at] for field in self))


def assign_by_codes(
    model: Any, passages: Passages, samples: Samples, **wanted: bool
) -> tuple[Samples, Assignment, sp.csr_array]:
    """Return the samples with their best codes, their assignment, and `Mentions.further`."""
    leaves = model._state.leaves
    inputs = leaves, samples, passages.rows, passages.texts
    samples, best, others = memo.once(
        ("codes", len(passages)), inputs, lambda: _with_codes(leaves, passages, samples)
    )
    assignment = model._assign(samples, **wanted)
    # A leaf that an edit added takes a passage, but does not take its code away. Only a refile does.
    best = best.take(~assignment.is_pinned[best.passages])
    is_taken = assignment.origins[best.passages] >= leaves.n_fitted
    stayed, others = best.passages[~is_taken], _joined([others, best.take(is_taken)])
    cells = (
        np.append(stayed, others.passages),
        np.append(assignment.clusters[stayed], _clusters(leaves, samples, others)),
    )
    return (
        samples,
        assignment,
        sp.csr_array((np.ones(len(cells[0])), cells), shape=(len(passages), len(leaves))),
    )


def _with_codes(leaves: Leaves, passages: Passages, samples: Samples) -> tuple[Samples, Carried, Carried]:
    """Return the samples with each passage's class, the pairs that have those, and the other pairs."""
    assert leaves.codes and leaves.coded_texts  # noqa: PT018
    carried, other = find_carried(leaves, passages, samples), leaves.coded_texts.has_code.shape[1]
    is_best = np.diff(carried.passages, prepend=-1) > 0
    # A passage without a code has no leaf if it has no known word, or if every training passage had a code.
    has_words = np.concatenate(
        [block @ leaves.space.word_weights > 0 for _, block in row_blocks(samples.words, large=True)]
    )
    classes = np.where(has_words & (other in leaves.codes.classes), other, NO_CODE)
    classes[carried.passages[is_best]] = carried.codes[is_best]
    return samples._replace(classes=classes), carried.take(is_best), carried.take(~is_best)


def find_carried(leaves: Leaves, passages: Passages, samples: Samples) -> Carried:
    """Return the pairs in the order of the passages, with the best code of each first."""
    texts = leaves.coded_texts
    assert texts is not None
    told, n_codes = (
        texts.find(passage_keys(passages.texts, passages.rows, passages.n_texts)),
        texts.has_code.shape[1],
    )
    found: list[Carried] = []
    reserves: list[Carried] = []
    for rows, block in row_blocks(samples.words):
        embeddings = None if samples.embeddings is None else samples.embeddings[rows]
        scores, own = code_scores(leaves, block, embeddings)[:, :n_codes], told[passages.rows[rows]]
        has_words = block @ leaves.space.word_weights > 0
        scores[~has_words] = -np.inf
        is_allowed = np.ones(scores.shape, dtype=bool)
        is_allowed[own >= 0] = texts.has_code[own[own >= 0]]
        is_reserve = is_allowed & (own >= 0)[:, None]
        is_reserve[np.arange(len(own)), scores.argmax(axis=1)] |= texts.need_codes & has_words & (own < 0)
        for pairs, mask in ((found, is_allowed & (scores > 0)), (reserves, is_reserve)):
            at, codes = mask.nonzero()
            pairs.append(Carried(rows.start + at, codes, scores[at, codes]))
    # Whatever its score, the best passage carries each code that the user gave to its text. If every text
    # needs a code, so does the best pair of each other text.
    best = _joined(reserves)
    best = best.take(np.argsort(-best.scores, kind="stable"))
    own = passages.rows[best.passages]
    best = best.take(np.unique(own * n_codes + best.codes * (told[own] >= 0), return_index=True)[1])
    carried = _joined([*found, best.take(best.scores <= 0)])
    return carried.take(np.lexsort((-carried.scores, carried.passages)))


def _joined(parts: list[Carried]) -> Carried:
    return Carried(*map(np.concatenate, zip(*parts, strict=True)))


@torch_defaults()
@torch.inference_mode()
def _clusters(leaves: Leaves, samples: Samples, pairs: Carried) -> np.ndarray:
    """Return the best cluster of each pair's code. Like a mention by an anchor, it follows only a split."""
    if not len(pairs.codes):
        return pairs.codes
    embeddings = None if samples.embeddings is None else samples.embeddings[pairs.passages]
    own = Samples(take_rows(samples.words, pairs.passages), embeddings, classes=pairs.codes)
    filer, splits, clusters = (
        Filer(leaves, own, CPU),
        [rule for rule in leaves.rules if isinstance(rule, Split)],
        [],
    )
    for rows, block in filer.blocks():
        filed = Filed.at(filer.leaves(rows, block))
        scores = filer.scores(rows, block) if splits else np.zeros(0)
        for rule in splits:
            rule.apply(filed, scores)
        clusters.append(filed.clusters)
    return np.concatenate(clusters)
