"""Changing the anchors of a `ByPassage`, and keeping its counts of texts true after any edit."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from hitopic._clusters.anchored import ASSIGNED, BY_ANCHOR, Anchored, census_of
from hitopic._clusters.leaves import Leaves
from hitopic._clusters.rules import NewLeaves, Split
from hitopic._inputs.columns import column_values
from hitopic._model.base import curated_topics, with_curation
from hitopic._model.mentions import Anchors
from hitopic._model.unwrap import Unwrapped, check_passage_embeddings, unwrap
from hitopic._passages.anchoring import find_anchors
from hitopic._passages.codes import outside_codes
from hitopic._text.forms import anchor_term
from hitopic._text.vectorizer import joined_forms, poor_keywords
from hitopic.edit._documents import Documents
from hitopic.edit._subject import Subject

# Texts that hold this share of the training texts are counted in their place.
_NEARLY_ALL = 0.95


def set_anchors(model: Any, anchors: Mapping[Any, Any], *, corpus: Any = None, embeddings: Any = None) -> Any:
    """Return a new `ByPassage` in which these leaves have these anchors, and no others.

    A passage mentions each leaf whose anchor it holds, and also the leaf that it is assigned to. Anchors
    do not change that assignment; `refile` does.

    Parameters
    ----------
    model : fitted ByPassage, or a pipeline or search that holds one
    anchors : mapping from a leaf, or its id, to a list of str
        An anchor is a word or a phrase, in any case. It stands for all its forms that the model knows, and
        `*` stands for any letters, as in "zip*". Several leaves may have the same anchor.
    corpus : sequence of str, optional
        The training texts. Without them, the tree's sizes for these leaves and their parents are estimates.
        Mentions, tables and the explorer always count the texts that they are given.
    embeddings : array-like of shape (n_passages, n_dimensions), optional
        The embeddings of the passages of `corpus`, for a model that was fitted with embeddings.

    Examples
    --------
    >>> import hitopic
    >>> from sklearn.pipeline import make_pipeline
    >>> texts = ["Friendly staff, tasty breakfast.", "The staff was friendly.", "Breakfast is tasty."] * 9
    >>> pipe = make_pipeline(hitopic.TextVectorizer(), hitopic.APHTM(2, random_state=0))
    >>> model = hitopic.edit.set_anchors(hitopic.ByPassage(pipe).fit(texts), {"0": ["front desk"]})
    >>> hitopic.mentions(model, ["No front desk"])[["topic", "anchor"]].to_numpy().tolist()
    [['0', 'front desk']]
    """
    subject = Subject(model, "set_anchors")
    found, leaves, draft = subject.found, subject.topics.leaves, subject.draft
    if (old := leaves.anchored) is None:
        raise ValueError("set_anchors needs a ByPassage. In other models, anchors only describe a topic.")
    if not isinstance(anchors, Mapping):
        raise TypeError(f"anchors must map leaves to words, as {{'0.1': ['zip']}} does; got {anchors!r:.80}.")
    forms = joined_forms(found.before)
    given = {draft.find(id, "anchors"): _read_words(words, id, forms) for id, words in anchors.items()}
    if parents := sorted(given.keys() - set(draft.ids[-1])):
        raise ValueError(f"Only a leaf has anchors of its own, but {parents[0]!r} has children.")
    pairs, of_cluster = (
        list(zip(old.words, old.clusters.tolist(), strict=True)),
        subject.topics.leaf_of_cluster,
    )
    for id, words in given.items():
        own = np.flatnonzero(of_cluster == draft.ids[-1].index(id)).tolist()
        # In a merged leaf, an anchor stays with its part.
        homes = {word: cluster for word, cluster in pairs if cluster in own}
        pairs = [pair for pair in pairs if pair[1] not in own]
        pairs += [(word, homes.get(word, own[0])) for word in words]
    clusters = np.array([cluster for _, cluster in pairs], dtype=np.intp)
    new = replace(old, words=[word for word, _ in pairs], clusters=clusters)
    documents = None if corpus is None else Documents.of(corpus, embeddings)
    if documents and not isinstance(corpus, Documents):
        documents = Documents(found.passages(documents.X), embeddings)
        check_passage_embeddings(embeddings, documents.X)
    curation = draft.finish({"action": "set_anchors", "anchors": given})
    edited = Unwrapped(with_curation(found.model, curation, replace(leaves, anchored=new)), found.before)
    return subject.result(curation, _recounted(found, edited, documents, adds_texts=False))


def without_anchors(model: Any, without: Mapping[str, Any]) -> dict[str, list[str]]:
    """Return the argument of `set_anchors` that removes only these words from each leaf."""
    return {
        id: [word for word in anchors_of(model, id) if word not in words] for id, words in without.items()
    }


def anchors_of(model: Any, id: str) -> list[str]:
    found = unwrap(model)
    anchors, ids = Anchors.of(found.topics, found.before), found.topics.hierarchy.ids[-1]
    return [word for word, leaf in zip(anchors.words, anchors.leaves, strict=True) if ids[leaf] == id]


def follow_clusters(before: Unwrapped, pipeline: Any, corpus: Documents | None) -> Any:
    """Give anchors to the clusters that an edit has added to a pipeline of passages, and count the texts."""
    found = unwrap(pipeline)
    old, leaves, curation = before.topics.leaves, found.topics.leaves, curated_topics(found.model).curation
    assert old.anchored is not None
    action, words, clusters = curation.log[-1]["action"], old.anchored.words, old.anchored.clusters
    if action == "grow" and len(leaves) == len(old):
        return pipeline
    rule = leaves.rules[-1] if len(leaves) > len(old) else None
    if isinstance(rule, Split):
        # Each anchor goes where most of its passages went, so together the new leaves keep every mention.
        counts = _with_columns(leaves.counts.table()[rule.clusters].toarray(), found, words)
        heirs = rule.clusters[(counts + rule.shares[:, None]).argmax(axis=0)]
        clusters = np.where(np.isin(clusters, rule.rivals), heirs, clusters)
    elif isinstance(rule, NewLeaves):
        more, homes = find_anchors(leaves, found.vocabulary(), poor_keywords(found.before))
        more, homes = outside_codes(found.topics, more, homes)
        is_new = np.flatnonzero(homes >= len(old))
        words, clusters = [*words, *(more[at] for at in is_new)], np.append(clusters, homes[is_new])
        if action == "grow" and leaves.word_leaves is not None:
            word_leaves, columns = (
                leaves.word_leaves.copy(),
                {word: at for at, word in enumerate(found.vocabulary())},
            )
            word_leaves[[columns[more[at]] for at in is_new]] = homes[is_new]
            leaves = replace(leaves, word_leaves=word_leaves)
    leaves = replace(leaves, anchored=replace(old.anchored, words=words, clusters=clusters))
    edited = Unwrapped(with_curation(found.model, curation, leaves), found.before)
    leaves = _recounted(before, edited, corpus, adds_texts=action == "grow")
    return Subject(pipeline, "rename").result(curation, leaves)


def _recounted(before: Unwrapped, after: Unwrapped, corpus: Documents | None, *, adds_texts: bool) -> Leaves:
    """Return the edited leaves with the texts counted. Only a corpus of the training texts is exact."""
    leaves, anchored = after.topics.leaves, after.topics.leaves.anchored
    assert anchored is not None
    old = anchored.texts
    if corpus is None:
        return replace(leaves, anchored=_estimated(before, after, anchored))
    texts = census_of(corpus.X.texts, corpus.X.rows, corpus.X.n_texts)
    repeated, mentioned = (
        old.share_among(texts),
        after.mentions_in(corpus.X, corpus.samples(after)).by_cluster(),
    )
    if repeated < _NEARLY_ALL and not adds_texts:
        is_split = len(leaves) > len(before.topics.leaves) and isinstance(leaves.rules[-1], Split)
        guess = (
            _divided(anchored, leaves.rules[-1], mentioned)
            if is_split
            else _estimated(before, after, anchored)
        )
        return replace(leaves, anchored=guess)
    both = sp.vstack([_widened(anchored.mentioned, len(leaves)), mentioned], format="csr")
    weights = np.append(old.n_filed * (1 - repeated) * (repeated < _NEARLY_ALL), texts.n_filed)
    sketch = replace(old, n_filed=texts.n_filed).plus(texts).sketch
    return replace(leaves, anchored=anchored.counting(both, replace(old, n_filed=weights, sketch=sketch)))


def _divided(anchored: Anchored, split: Any, sample: sp.csr_array) -> Anchored:
    """Let each text that mentioned a split leaf mention its parts as a random text of the `sample` does."""
    old, parts = (
        _widened(anchored.mentioned, sample.shape[1]),
        sample * np.isin(np.arange(sample.shape[1]), split.clusters),
    )
    drawn = np.random.default_rng(0).choice(np.flatnonzero(parts.sum(axis=1)), old.shape[0])
    had_leaf = old[:, split.rivals].sum(axis=1) > 0
    return anchored.counting(sp.csr_array(old + parts.tocsr()[drawn] * had_leaf[:, None]), anchored.texts)


def _estimated(before: Unwrapped, after: Unwrapped, anchored: Anchored) -> Anchored:
    """Change the number of each cluster's mentions as that of its passages, and of its anchors', changed."""
    old, new = before.topics.leaves, after.topics.leaves
    assert old.census is not None
    assert new.census is not None
    entries, weights = _widened(anchored.mentioned, len(new)).tocoo(), anchored.texts.n_filed
    rows, clusters, kinds = entries.row, entries.col.copy(), entries.data
    # The same texts are drawn whenever the same edit is made.
    random = np.random.default_rng(len(new))
    changes = [
        (ASSIGNED, old.census.n_filed, new.census.n_filed),
        (BY_ANCHOR, _anchored_elsewhere(before), _anchored_elsewhere(after)),
    ]
    for kind, was, now in changes:
        was = np.pad(was, (0, len(now) - len(was)))
        for cluster in np.flatnonzero(np.abs(now - was) >= 0.5):
            own = np.flatnonzero((clusters == cluster) & (kinds == kind))
            n_texts = weights[rows[own]].sum()
            change = (now[cluster] - was[cluster]) * (
                n_texts / was[cluster] if n_texts and was[cluster] else 1
            )
            if change < 0:
                own = random.permutation(own)
                is_kept = ~np.isin(np.arange(len(rows)), own[weights[rows[own]].cumsum() <= 0.5 - change])
                rows, clusters, kinds = rows[is_kept], clusters[is_kept], kinds[is_kept]
            else:
                others = random.permutation(np.setdiff1d(np.arange(len(weights)), rows[clusters == cluster]))
                more = others[weights[others].cumsum() <= 0.5 + change]
                rows = np.append(rows, more)
                clusters, kinds = (
                    np.append(a, [b] * len(more)) for a, b in [(clusters, cluster), (kinds, kind)]
                )
    mentioned = sp.csr_array((kinds, (rows, clusters.astype(int))), shape=entries.shape).minimum(ASSIGNED)
    return anchored.counting(mentioned, anchored.texts)


def _anchored_elsewhere(found: Unwrapped) -> np.ndarray:
    """Return, for each cluster, how often its anchors occur in the passages of other clusters."""
    leaves, anchored = found.topics.leaves, found.topics.leaves.anchored
    assert anchored is not None
    counts = _with_columns(leaves.counts.table(), found, anchored.words)
    elsewhere = counts.sum(axis=0) - counts[anchored.clusters, np.arange(len(anchored.words))]
    return np.bincount(anchored.clusters, elsewhere, len(leaves))


def _with_columns(table: Any, found: Unwrapped, anchors: list[str]) -> np.ndarray:
    """Return the column of each anchor in a table over the model's words; zeros if it is none of them."""
    columns = {word: at for at, word in enumerate(found.vocabulary())}
    forms = joined_forms(found.before)
    at = np.array([columns.get(anchor_term(anchor, forms), -1) for anchor in anchors], dtype=np.intp)
    return sp.csr_array(table)[:, at].toarray() * (at >= 0)


def _widened(matrix: sp.csr_array, n_columns: int) -> sp.csr_array:
    return sp.csr_array((matrix.data, matrix.indices, matrix.indptr), shape=(matrix.shape[0], n_columns))


def _read_words(words: Any, id: Any, forms: dict[str, str]) -> list[str]:
    """Return a leaf's anchors with one of each set of forms."""
    kept: dict[str, str] = {}
    for word in [words] if isinstance(words, str) else column_values(f"anchors[{id!r}]", words, "words"):
        if not isinstance(word, str) or not any(map(str.isalnum, anchor_term(word, forms))):
            raise ValueError(f"An anchor must be a word or a phrase, but {id!r} was given {word!r:.80}.")
        kept.setdefault(anchor_term(word, forms), " ".join(word.split()))
    return list(kept.values())
