"""Keeps a model of passages true to the user's codes: coded texts keep theirs, and no anchor gives one."""

from __future__ import annotations

from itertools import compress

import numpy as np

from hitopic._clusters.coding import passage_keys
from hitopic._clusters.leaves import Leaves
from hitopic._clusters.samples import Samples
from hitopic._compute.sparse import membership_matrix
from hitopic._inputs.codebook import CodedRows
from hitopic._model.carried import find_carried
from hitopic._model.topics import FittedTopics
from hitopic._text.passages import Passages


def keeping_codes(leaves: Leaves, passages: Passages, samples: Samples, coded: CodedRows) -> Leaves:
    """Return leaves under which the coded texts have their codes. Only the classifier's mistakes are stored.

    If copies of a text were coded differently, it has the codes that at least half of them got.
    """
    carried, found = find_carried(leaves, passages, samples), np.zeros_like(coded.has_code)
    found[passages.rows[carried.passages], carried.codes] = True
    keys, rows = passage_keys(passages.texts, passages.rows, passages.n_texts), np.flatnonzero(coded.is_coded)
    keys, first, same = np.unique(keys[rows], return_index=True, return_inverse=True)
    has_code = 2 * (membership_matrix(same) @ coded.has_code[rows]) >= np.bincount(same)[:, None]
    is_wrong = (has_code != found[rows[first]]).any(axis=1) & (keys > 0)
    return leaves.with_coded_texts(keys[is_wrong], has_code[is_wrong])


def outside_codes(
    topics: FittedTopics, words: list[str], clusters: np.ndarray
) -> tuple[list[str], np.ndarray]:
    """Return the anchors that are not below a code. One that is would give a text the code."""
    coded, is_free = list(topics.coded_topics()), np.ones(len(clusters), dtype=bool)
    for level, ids in enumerate(topics.hierarchy.ids):
        is_free &= (np.isin(ids, coded) @ topics.cluster_members(level))[clusters] == 0
    return list(compress(words, is_free)), clusters[is_free]
