"""The table of mentions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from hitopic._compute.sparse import row_of_each
from hitopic._model.mentions import Mentions
from hitopic._model.unwrap import Unwrapped, unwrap
from hitopic._passages.estimator import passage_table
from hitopic._tables.labels import complete_labels, given_labels
from hitopic.tree import TopicTree

if TYPE_CHECKING:
    import pandas as pd


def mentions(model: Any, X: Any, *, tree: TopicTree | None = None, embeddings: Any = None) -> pd.DataFrame:
    """Return one row for each passage of `X` and each leaf that it mentions.

    Under `ByPassage`, a passage mentions the leaf that it is assigned to, and each leaf whose anchor it
    holds. For another model, each text is one passage, and mentions only its own leaf.

    Parameters
    ----------
    model : fitted estimator, pipeline or search
    X : sequence of str, or what `model.transform` takes
    tree : TopicTree, optional
        A tree of this model, such as one from `relabel`. The table then uses its labels.
    embeddings : array-like of shape (n_passages, n_dimensions), optional
        For a model that was fitted with embeddings.

    Returns
    -------
    pandas.DataFrame
        `row` is the position of the text in `X`, and `text` is its passage from `start` to `end`. `topic` is
        the id of the leaf, and `label` its label. `anchor` is the first of the leaf's anchors that the
        passage holds in any form, and is missing if it holds none. A passage's own leaf comes first.

    Examples
    --------
    >>> import hitopic
    >>> from sklearn.pipeline import make_pipeline
    >>> texts = ["Friendly staff, tasty breakfast.", "The staff was friendly.", "Breakfast is tasty."] * 9
    >>> pipe = make_pipeline(hitopic.TextVectorizer(), hitopic.APHTM(2, random_state=0))
    >>> table = hitopic.mentions(hitopic.ByPassage(pipe).fit(texts), ["Rude staff; cold breakfast"])
    >>> table[["row", "text", "anchor"]].to_numpy().tolist()
    [[0, 'Rude staff', 'staff'], [0, 'cold breakfast', 'breakfast']]
    """
    found = unwrap(model)
    return mention_table(found, found.mentions(X, embeddings), given_labels(found, tree))


def mention_table(found: Unwrapped, mentioned: Mentions, given: dict[str, str]) -> pd.DataFrame:
    """Return the table of `mentions`, with the `given` labels."""
    pairs, ids = mentioned.by_passage(), found.topics.hierarchy.ids[-1]
    at, leaves = row_of_each(pairs), pairs.indices
    held = mentioned.held.sorted_indices()
    keys, first = np.unique(
        row_of_each(held) * len(ids) + mentioned.anchors.leaves[held.indices], return_index=True
    )
    anchors, own = np.full(len(at), None, dtype=object), at * len(ids) + leaves
    anchors[np.searchsorted(own, keys)] = np.array(mentioned.anchors.words, dtype=object)[held.indices[first]]
    order = np.lexsort((leaves != mentioned.assignment.leaves[at], at))
    labels = complete_labels(found, given, ids)
    return passage_table(mentioned.passages.take(at[order])).assign(
        topic=np.array(ids, dtype=object)[leaves[order]],
        label=np.array([labels[id] for id in ids], dtype=object)[leaves[order]],
        anchor=anchors[order],
    )
