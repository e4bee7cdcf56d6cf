"""The steps of a fit on passages."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from sklearn.pipeline import Pipeline

from hitopic._clusters.anchored import Anchored, census_of
from hitopic._clusters.coding import PassageLabels
from hitopic._inputs.codebook import CodedRows
from hitopic._inputs.steps import flatten, words_out
from hitopic._model.unwrap import Unwrapped, check_passage_embeddings
from hitopic._passages.anchoring import find_anchors
from hitopic._passages.codes import keeping_codes, outside_codes
from hitopic._passages.wording import read_wording
from hitopic._text.passages import Passages
from hitopic._text.vectorizer import joined_forms, poor_keywords


def fit_passages(
    pipeline: Pipeline, passages: Passages, embeddings: Any, coded: CodedRows | None
) -> Pipeline:
    """Fit the pipeline, find the anchors of its leaves, and count the texts that mention each."""
    check_passage_embeddings(embeddings, passages)
    steps, model = Pipeline(pipeline.steps[:-1]), pipeline[-1]
    counts = steps.fit_transform(passages)
    found = Unwrapped(model, flatten(steps))
    if (words := words_out(found.before)) is None:
        raise ValueError("The steps of model must name their columns, as TextVectorizer does.")
    wording = None if coded else read_wording(passages, found.before, list(words))
    seed_words = model.seed_words
    model.seed_words = _in_counted_forms(seed_words, joined_forms(found.before))
    model._fit(counts, words, embeddings, coded and PassageLabels(coded, passages.rows), wording)
    model.seed_words = seed_words
    samples, state = model._samples(counts, embeddings), model._state
    if coded:
        model._state = replace(state, leaves=keeping_codes(state.leaves, passages, samples, coded))
    anchors = find_anchors(state.leaves, found.vocabulary(), poor_keywords(found.before))
    anchored = Anchored.of(*outside_codes(state, *anchors))
    _keep(model, anchored)
    mentions = found.mentions_in(passages, samples)
    _keep(
        model,
        anchored.counting(mentions.by_cluster(), census_of(passages.texts, passages.rows, passages.n_texts)),
    )
    return pipeline


def _in_counted_forms(seed_words: Any, forms: dict[str, str]) -> Any:
    """Spell each seed word as the vectorizer counts it. APHTM reports what is wrong with any other value."""
    if isinstance(seed_words, Mapping):
        return {name: _in_counted_forms(words, forms) for name, words in seed_words.items()}
    if isinstance(seed_words, list | tuple | set):
        return [forms.get(word.lower(), word) if isinstance(word, str) else word for word in seed_words]
    return seed_words


def _keep(model: Any, anchored: Anchored) -> None:
    state = model._state
    hierarchy = anchored.sized(state.hierarchy, state.leaf_of_cluster)
    model._state = replace(state, hierarchy=hierarchy, leaves=replace(state.leaves, anchored=anchored))
