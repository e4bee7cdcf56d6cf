"""Where in the tree a new leaf belongs."""

from collections.abc import Collection

import numpy as np
import scipy.sparse as sp

from hitopic._clusters.rules import Growth
from hitopic._clusters.samples import Samples
from hitopic._compute.arrays import divide
from hitopic._compute.sparse import membership_matrix
from hitopic._hierarchy import is_within
from hitopic._model.curated import CuratedTopics
from hitopic.edit._likeness import leaf_cosines
from hitopic.edit._subject import Subject

# A parent suits a new leaf whose mean cosine with its leaves is this share of that between its present ones.
_KINSHIP, _LEAST_COSINE = 0.75, 0.1
# It also does if one of its leaves is that alike, and it held this share of the new leaf's documents, and
# twice its share of all.
_MOST_HELD = 0.6
# Small added leaves resemble each other by chance, so a parent that has only those needs a higher cosine.
_LEAST_AMONG_ADDED = 0.15
# Texts are of another kind than the corpus, as posts are among reviews, if they use its commonest words
# less than this much. Two such leaves share their kind's words whatever their subjects, so they need more.
_COMMON_WORDS, _FOREIGN_USE, _LEAST_AMONG_FOREIGN = 50, 0.35, 0.5


def place_leaves(
    subject: Subject, samples: Samples, groups: np.ndarray, events: Collection[int] = ()
) -> list[str]:
    """Add a leaf for each group of documents, under the finest topic that suits it. Return their ids.

    The documents of the `events` fit the old tree, so these go where most of them were, if nothing suits.
    """
    topics, draft, members = subject.topics, subject.draft, membership_matrix(groups)
    counts, n_old = members @ samples.words.sign(), len(draft.ids[-1])
    cosines, is_foreign = leaf_cosines(topics, counts), _use_of_common_words(topics, counts) < _FOREIGN_USE
    least = [_least_kinship(draft.ids[-1], cosines[:n_old, :n_old], ids) for ids in draft.ids[:-1]]
    was = subject.found.model._assign(
        Samples(samples.words[:, : len(topics.frequency)], samples.embeddings)
    ).leaves
    held = (members @ membership_matrix(was, n_old).T).toarray() / np.bincount(groups)[:, None]
    added = [cluster for rule in topics.leaves.rules if isinstance(rule, Growth) for cluster in rule.clusters]
    is_fitted = topics.cluster_members(-1) @ np.isin(np.arange(len(topics.leaves)), added, invert=True) > 0
    for group, leaf in enumerate(range(n_old, len(cosines))):
        parent = ""
        for level, ids in enumerate(draft.ids[:-1]):
            under = np.array([[is_within(id, topic) for id in draft.ids[-1]] for topic in ids])
            own, old = cosines[leaf, :leaf], under[:, :n_old]
            kinship, size = under @ own / under.sum(axis=1), old @ topics.hierarchy.sizes[-1]
            among_added = _LEAST_AMONG_FOREIGN if is_foreign[group] else _LEAST_AMONG_ADDED
            has_fitted = old @ is_fitted
            suits = kinship >= np.where(has_fitted, least[level], max(least[level], among_added))
            is_home = has_fitted & (old @ held[group] >= np.maximum(_MOST_HELD, 2 * size))
            suits |= is_home & ((under * own).max(axis=1) >= _LEAST_COSINE) & ~is_foreign[group]
            if suits.any():
                parent = ids[np.where(suits, kinship + is_home, -np.inf).argmax()]
            elif group in events and not is_foreign[group]:
                within = (old @ held[group]) * [not parent or is_within(id, parent) for id in ids]
                parent = ids[within.argmax()] if within.any() else parent
        draft.add_leaf(parent)
    return draft.ids[-1][n_old:]


def _use_of_common_words(topics: CuratedTopics, counts: sp.csr_array) -> np.ndarray:
    """Return the share of the corpus's commonest words in each row of `counts`, over that in the corpus."""
    in_corpus = topics.leaves.in_corpus
    common = np.argsort(-in_corpus, kind="stable")[:_COMMON_WORDS]
    return (
        divide(counts[:, common].sum(axis=1), counts.sum(axis=1)) * in_corpus.sum() / in_corpus[common].sum()
    )


def _least_kinship(leaves: list[str], cosines: np.ndarray, topics: list[str]) -> float:
    families = np.array([[is_within(leaf, topic) for leaf in leaves] for topic in topics])
    related = np.triu(families.T @ families, k=1)
    return max(_KINSHIP * float(np.median(cosines[related])) if related.any() else 0.0, _LEAST_COSINE)
