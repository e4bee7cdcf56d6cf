"""Dividing a leaf into siblings."""

from __future__ import annotations

from typing import Any

import numpy as np

from hitopic._hierarchy import parent_id
from hitopic._validation import check_integer
from hitopic.edit._counting import Recount
from hitopic.edit._documents import Documents, some_rows
from hitopic.edit._learning import with_split
from hitopic.edit._passages import on_passages
from hitopic.edit._subject import Subject
from hitopic.edit._themes import MOST_DOCUMENTS, find_themes, read_seed

_FEWEST_DOCUMENTS = 2


@on_passages
def split(
    model: Any, topic: Any, X: Any, n_topics: int = 2, *, embeddings: Any = None, random_state: Any = 0
) -> Any:
    """Divide a leaf into several leaves, which are learned from its documents in `X`.

    The new leaves' weights sum to the old leaf's, and all other weights stay the same. The new leaves have
    the old one's parent, new ids and no names. Their columns come last.

    Parameters
    ----------
    model : fitted estimator, pipeline or search
    topic : str or Topic
        A leaf.
    X : documents
        What `model.transform` takes; usually the training data.
    n_topics : int, default=2
    embeddings : array-like of shape (n_documents, n_dimensions), optional
        The embeddings of `X`, for a model that was fitted with embeddings. They help to find the themes.
    random_state : int, RandomState or None, default=0

    Returns
    -------
    estimator or pipeline

    Examples
    --------
    >>> import hitopic
    >>> X = [[1, 2, 0, 0, 0, 0], [1, 0, 2, 0, 0, 0], [0, 0, 0, 1, 2, 0], [0, 0, 0, 1, 0, 2]] * 15
    >>> model = hitopic.APHTM((2, 4), random_state=0).fit(X)
    >>> merged = hitopic.edit.merge(model, ["0.0", "0.1"])
    >>> hitopic.edit.split(merged, "0.0", X).get_feature_names_out().tolist()
    ['1.0', '1.1', '0.2', '0.3']
    """
    subject = Subject(model, "split")
    draft, topics, n_topics = subject.draft, subject.topics, check_integer("n_topics", n_topics, minimum=2)
    id, seed = draft.find(topic, "topic"), read_seed(random_state)
    if id not in draft.ids[-1]:
        raise ValueError(
            f"topic must be a leaf, but {id!r} has children. To divide those, use move or regroup."
        )
    documents = Documents.of(X, embeddings)
    leaf, samples = draft.ids[-1].index(id), documents.samples(subject.found)
    filed = np.flatnonzero(subject.found.model._assign(samples).leaves == leaf)
    rows = np.sort(np.random.default_rng(seed).permutation(filed)[:MOST_DOCUMENTS])
    if len(rows) < _FEWEST_DOCUMENTS * n_topics:
        raise ValueError(
            f"X has {len(rows)} documents in topic {id!r}, too few for n_topics={n_topics}. "
            f"Pass at least {_FEWEST_DOCUMENTS} for each new topic."
        )
    learned = some_rows(samples, rows)
    themes = find_themes(topics.leaves, learned, n_topics, seed)
    if themes.max() + 1 < n_topics:
        raise ValueError(
            f"The documents of topic {id!r} are of only {themes.max() + 1} kind(s), "
            f"so it cannot be split in {n_topics}."
        )

    leaves = with_split(topics.leaves, np.flatnonzero(topics.leaf_of_cluster == leaf), learned, themes)
    draft.add_clusters([draft.add(parent_id(id)) for _ in range(n_topics)])
    draft.remove({id: None})
    edit = {"action": "split", "topic": id, "n_topics": n_topics, "random_state": seed}
    curation = draft.finish(edit | documents.entry(subject.found))
    return subject.result(*Recount(subject, curation, leaves).split(documents, filed))
