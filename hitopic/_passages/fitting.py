"""The steps of a fit on passages."""

from __future__ import annotations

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
from hitopic._text.passages import Passages
from hitopic._text.vectorizer import poor_keywords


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
    model.fit(
        counts,
        feature_names=words,
        embeddings=embeddings,
        labels=coded and PassageLabels(coded, passages.rows),
    )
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


def _keep(model: Any, anchored: Anchored) -> None:
    state = model._state
    hierarchy = anchored.sized(state.hierarchy, state.leaf_of_cluster)
    model._state = replace(state, hierarchy=hierarchy, leaves=replace(state.leaves, anchored=anchored))
