"""`partial_fit`: one more batch joins the clusters and trains the network. The tree and its ids stay."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import torch

from hitopic._aphtm.batches import Batches
from hitopic._aphtm.fitting import Settings, trained_fields
from hitopic._aphtm.inference import keyword_cohesion
from hitopic._aphtm.state import State
from hitopic._clusters.fitting import count_rows, join_rows, measure_fit
from hitopic._clusters.reading.corpus import Corpus
from hitopic._clusters.samples import NO_LEAF, Samples
from hitopic._clusters.scorer import Scorer
from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.sparse import take_rows
from hitopic._keywords import merge_cohesion
from hitopic._model.assignment import Assignment

# The learning rate of an update does not fall at the end, so it is smaller throughout.
_UPDATE_RATE = 0.5


def learn(
    state: State,
    samples: Samples,
    rows: np.ndarray,
    assignment: Assignment,
    settings: Settings,
    processes: ProcessGroup,
    device: torch.device,
) -> State:
    """Learn from some `rows` of a batch, which the model and its edits have filed as in `assignment`."""

    def read(rows: np.ndarray, n_words: int) -> Corpus:
        X, embeddings = samples.words, samples.embeddings
        if len(rows) < X.shape[0] or n_words < X.shape[1]:
            X, embeddings = take_rows(X, rows)[:, :n_words], None if embeddings is None else embeddings[rows]
        return state.corpus_class(X, processes, state.seed + len(state.losses), embeddings)

    corpus = read(rows, samples.words.shape[1])
    if not corpus.n_documents:
        return state
    # A row that has only unseen words teaches them to the largest leaf, where the scorer would put it.
    is_lost, largest = (
        (assignment.lengths > 0) & (assignment.clusters == NO_LEAF),
        state.hierarchy.sizes[-1].argmax(),
    )
    filed, origins = np.where(is_lost, largest, [assignment.clusters, assignment.origins])[:, rows]
    leaves = count_rows(join_rows(state.leaves, corpus, origins, device), corpus, filed)
    fit_scale = state.fit_scale and state.fit_scale.plus(measure_fit(leaves, corpus, filed))
    state = replace(state, leaves=leaves, fit_scale=fit_scale)
    if len(leaves) > leaves.n_fitted:
        # The rows of an added theme must not reach the network, which would drift toward them.
        is_fitted = origins < leaves.n_fitted
        corpus, origins = read(rows[is_fitted], len(state.word_counts)), origins[is_fitted]
    return _train(state, corpus, origins, settings, device) if corpus.n_documents else state


def _train(
    state: State, corpus: Corpus, filed: np.ndarray, settings: Settings, device: torch.device
) -> State:
    """Make one pass over new documents, which are `filed` in these fitted leaves."""
    network, word_counts = state.network_after(corpus, device), state.word_counts + corpus.word_counts
    scorer = Scorer(state.leaves, device, torch.float32, np.arange(corpus.n_words))
    trainer = state.trainer_class(network, scorer, settings.learning_rate, corpus.processes, state.seed)
    trainer.resume(state, settings)
    batches = Batches(corpus, settings.batch_size, device, hold_out=False)
    # A few documents give a noisy gradient, which Adam would follow as far as a full batch's.
    rate = _UPDATE_RATE * min(1.0, corpus.n_documents / batches.size)
    losses = trainer.one_pass(batches, len(state.losses), rate)
    state = replace(state, **trained_fields(network, corpus, settings, np.float32), word_counts=word_counts)
    tensors, share = state.tensors, corpus.n_filled / (state.n_documents + corpus.n_filled)
    cohesion = keyword_cohesion(
        state.keyword_logits(device), tensors.support, tensors.pins, corpus, state.ranking
    )
    return replace(
        state,
        hierarchy=state.sized(corpus, filed, device),
        cohesion=[merge_cohesion(*pair, share) for pair in zip(state.cohesion, cohesion, strict=True)],
        n_documents=state.n_documents + corpus.n_filled,
        losses=state.losses + losses,
        n_passes=state.n_passes + 1,
        moments=trainer.export_moments(),
    )
