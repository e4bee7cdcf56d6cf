"""What `refile` does to a model with codes: it teaches their classifier, so that corrections spread."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from hitopic._clusters.coding import passage_keys
from hitopic._clusters.leaves import Leaves
from hitopic._clusters.samples import Samples
from hitopic._clusters.teaching import code_scores, taught
from hitopic._compute.sparse import membership_matrix
from hitopic._inputs.codebook import is_list
from hitopic._inputs.columns import column_values, is_missing
from hitopic._model.carried import find_carried
from hitopic._text.passages import Passages
from hitopic.edit._documents import some_rows
from hitopic.edit._subject import Subject

# A text lacks most codes. So that those do not outweigh the few that it has, these count this much.
_GIVEN_WEIGHT = 3.0


def with_lessons(subject: Subject, examples: Samples, targets: np.ndarray) -> tuple[Leaves, np.ndarray]:
    """Teach each example the codes of its target. Also return the examples whose move that does not explain.

    Those move within a code, or from or to a leaf that an edit added.
    """
    leaves = subject.topics.leaves
    if leaves.codes is None or leaves.codes.coding is None:
        return leaves, np.arange(len(targets))
    classes = leaves.codes.of_clusters(len(leaves), leaves.rules)
    sources = subject.found.model._assign(examples).clusters
    n_classes = code_scores(leaves, examples.words[:1], None).shape[1]
    before, after = classes[sources, :n_classes], classes[targets, :n_classes]
    is_explained = (before != after).any(axis=1) & before.any(axis=1) & after.any(axis=1)
    weights = np.ones(after.shape) * after.any(axis=1, keepdims=True)
    if leaves.coded_texts:
        # A passage may carry other codes too, and "other" is only the absence of all.
        weights *= before | after | after[:, -1:]
        weights[:, -1] = 0
    return taught(leaves, examples.words, examples.embeddings, after, weights), np.flatnonzero(
        ~is_explained & (sources != targets)
    )


def lists_codes(topics: Any) -> bool:
    """Whether the argument of `refile` gives the codes of whole texts, as `as_codes` returns them."""
    if not is_list(topics) or isinstance(topics, set | frozenset):
        return False
    return any(is_list(row) or isinstance(row, Mapping) for row in column_values("topics", topics, "ids"))


def as_codes(subject: Subject, topics: Any, n_texts: int) -> list[Any] | None:
    """Return for each text a list of all its codes, or {"with": one more}. If `topics` are no codes, None."""
    texts, coded, names = subject.topics.leaves.coded_texts, subject.coded, subject.topics.hierarchy.names
    if texts is None:
        return None
    if not lists_codes(topics):
        ids = subject.find_each(topics, n_texts)
        if not coded.keys() >= set(ids):
            return None
        return [{"with": names[id]} if texts.have_several else [names[id]] for id in ids]
    given = column_values("topics", topics, "ids")
    if len(given) != n_texts:
        raise ValueError(f"topics has {len(given)} lists, but X has {n_texts} rows. Pass one for each.")
    if any(map(is_missing, given)):
        raise ValueError("topics must have a list for each row. Write [] for no code, or leave the row out.")
    return [[names[_code_id(subject, code)] for code in (row if is_list(row) else [row])] for row in given]


def _code_id(subject: Subject, code: Any) -> str:
    if (id := subject.find(code, "topics", prefer_code=True)) not in subject.coded:
        raise ValueError(f"A list in topics must hold codes, but the topic {id!r} stands for none.")
    return id


def with_text_codes(
    subject: Subject, passages: Any, examples: Samples, codes: list[Any], *, follow: bool
) -> Leaves:
    """Return leaves under which the texts of these passages have the `codes` that `as_codes` gave."""
    leaves = subject.topics.leaves
    if leaves.coded_texts is None or not isinstance(passages, Passages):
        raise ValueError(
            "topics must have one topic for each row. Lists of codes need a ByPassage that was fitted with "
            "labels."
        )
    targets, had = np.zeros((2, len(codes), leaves.coded_texts.has_code.shape[1] + 1), dtype=bool)
    is_whole = np.array([not isinstance(own, Mapping) for own in codes])
    for row, own in enumerate(codes):
        names = own if is_whole[row] else [own["with"]]
        targets[row, [subject.coded[_code_id(subject, name)] for name in names]] = True
    keys = passage_keys(passages.texts, passages.rows, passages.n_texts)
    keys, first, same = np.unique(keys, return_index=True, return_inverse=True)
    if len(clashes := np.flatnonzero(is_whole & (targets != targets[first][same]).any(axis=1))):
        raise ValueError(
            f"Rows {first[same[clashes[0]]]} and {clashes[0]} of X are one text, but have different codes."
        )
    carried = find_carried(leaves, passages, examples)
    had[passages.rows[carried.passages], carried.codes] = True
    has_code = membership_matrix(same) @ (targets | (had & ~is_whole[:, None])) > 0
    leaves, rows = (
        leaves.with_coded_texts(keys, has_code[:, :-1]),
        np.flatnonzero(examples.words @ leaves.space.word_weights),
    )
    if not follow or not len(rows):
        return leaves
    is_told = np.outer(is_whole, np.isin(np.arange(targets.shape[1]), list(subject.coded.values())))
    texts, bags = np.unique(passages.rows[rows], return_inverse=True)
    weights, taken = np.where(targets, _GIVEN_WEIGHT, is_told), some_rows(examples, rows)
    return taught(leaves, taken.words, taken.embeddings, targets[texts], weights[texts], bags)
