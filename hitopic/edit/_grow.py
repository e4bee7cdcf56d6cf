"""Adding the themes that a tree lacks."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils import check_random_state

from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.sparse import row_blocks, take_rows
from hitopic._inputs.columns import rereadable
from hitopic._leaves.counts import LeafWordCounts
from hitopic._leaves.matching import MATCHING
from hitopic._leaves.samples import Samples
from hitopic._model.curation import GONE, Addition
from hitopic._model.unwrap import Unwrapped, unwrap
from hitopic.edit._likeness import leaf_cosines
from hitopic.edit._new_words import add_words, candidate_words, with_words
from hitopic.edit._novelty import new_themes
from hitopic.edit._placing import place_leaves
from hitopic.edit._subject import Subject
from hitopic.edit._themes import sample_rows

# See `Addition`.
_SHARPNESS, _LEAD = 10.0, 0.1


def grow(model: Any, X: Any, *, random_state: Any = 0) -> Any:
    """Add leaves to an APHTM for the themes of `X` that its tree lacks, and none if it lacks none.

    A theme needs ten documents, and a tenth as many as the tree's average leaf has. A new leaf goes
    under the parent that is like it, or else gets new parents.
    In each row the old leaves keep their ratios.

    Parameters
    ----------
    model : fitted estimator, pipeline or search
        A pipeline's CountVectorizer or TfidfVectorizer also gains the words of the new themes, under
        its own `min_df` and `max_df`, unless you gave it a fixed `vocabulary`.
    X : documents
        What `model.transform` takes.
    random_state : int, RandomState or None, default=0

    Returns
    -------
    estimator or pipeline

    Examples
    --------
    >>> import hitopic
    >>> from sklearn.feature_extraction.text import CountVectorizer
    >>> from sklearn.pipeline import make_pipeline
    >>> texts = ["pet cat purr", "pet dog bark", "cash tax levy", "cash bank loan"] * 15
    >>> pipe = make_pipeline(CountVectorizer(), hitopic.APHTM((2, 4), random_state=0)).fit(texts)
    >>> grown = hitopic.edit.grow(pipe, texts + ["golf club swing"] * 15)
    >>> grown[-1].edits_[0]["added"], sorted(hitopic.get_topic_tree(grown)["2"].words[:3])
    (['2', '2.0'], ['club', 'golf', 'swing'])
    """
    subject, seed = Subject(model, "grow"), int(check_random_state(random_state).randint(2**31))
    topics, draft = subject.topics, subject.draft
    counts, candidates = _read(subject.found, X, topics.parts.corpus().n_documents, seed)
    rivals = np.flatnonzero(topics.curation.leaf_of_part != GONE)
    rows, themes = new_themes(topics, rivals, counts, seed)
    if not len(rows):
        return subject.result(draft.finish({"action": "grow"}))

    # Of the candidates, only the words of the new themes join the vocabulary.
    counts, n_known = counts[rows], topics.parts.n_words
    is_kept = counts[:, n_known:].sign().sum(axis=0) > 1
    words = {word: idf for (word, idf), kept in zip(candidates.items(), is_kept, strict=True) if kept}
    counts = counts[:, np.append(np.arange(n_known), n_known + np.flatnonzero(is_kept))]
    presence = LeafWordCounts.count(counts, themes, themes.max() + 1, ProcessGroup())
    n_others = float(topics.parts.n_documents[rivals].sum())
    addition = Addition(presence, False, rivals, n_others, MATCHING, _SHARPNESS, _LEAD)
    draft.add_parts(addition, place_leaves(draft, leaf_cosines(topics, presence.table())))
    grown = subject.result(draft.finish({"action": "grow"}, words))
    add_words(unwrap(grown).before, words)
    return grown


def _read(found: Unwrapped, X: Any, n_trained: float, seed: int) -> tuple[sp.csr_array, dict[str, float]]:
    """Return the rows that hold a word, over the model's words and then the candidates; and those."""
    X = rereadable(X)
    candidates = candidate_words(found.before, X, n_trained)
    data = Unwrapped(found.model, with_words(found.before, candidates)).prepare(X)
    # The model checks what it would be given, and names any fault.
    found.model.transform_levels(data[:, : found.model.n_features_in_] if candidates else data)
    words = Samples.of(data).words
    filled = np.concatenate([np.diff(block.indptr) > 0 for _, block in row_blocks(words)])
    return take_rows(words, sample_rows(np.flatnonzero(filled), seed)), candidates
