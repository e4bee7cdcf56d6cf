"""Algorithm 1, from a corpus to a trained state."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp
import torch

from hitopic._aphtm.batches import Batches
from hitopic._aphtm.course import Course
from hitopic._aphtm.fitting import Settings, train, trained_fields
from hitopic._aphtm.inference import keyword_cohesion
from hitopic._aphtm.state import State
from hitopic._aphtm.words.network import WORD_ENCODING, WordNetwork, WordTensors, random_tensors, word_totals
from hitopic._aphtm.words.state import WordState
from hitopic._aphtm.words.training import PathTrainer
from hitopic._clusters.census import Census
from hitopic._clusters.counts import LeafWordCounts
from hitopic._clusters.fitting import count_rows, file_rows, measure_fit
from hitopic._clusters.leaves import Leaves
from hitopic._clusters.reading.corpus import Corpus
from hitopic._clusters.samples import Samples
from hitopic._clusters.scorer import Filer
from hitopic._clusters.words.graph import adjacency, link_words
from hitopic._clusters.words.space import blend
from hitopic._clusters.words.svd import choose_dimensions, embed_words
from hitopic._compute.runtime import on_device
from hitopic._hierarchy import Hierarchy, assign_parents
from hitopic._keywords import RANKING
from hitopic._storage.schema import restore

# The most steps under `max_iter="auto"`. After these, topics gain little in coherence.
_STEPS = 500
# The graph counts the pairs among this many of a document's strongest words. Fewer give less coherent topics.
_GRAPH_WORDS = 100
# A poor start costs a small tree a large share of its topics, so it tries several, with about this many
# leaves in all. Each trial takes a few steps at a multiple of the learning rate.
_TRIAL_LEAVES, _MOST_TRIALS, _TRIAL_STEPS, _TRIAL_RATE = 128, 16, 12, 3.0


@dataclass(frozen=True)
class _Start:
    """What training starts from. With the trainer's state, a checkpoint keeps this."""

    tensors: WordTensors[np.ndarray]
    graph: sp.csr_array


def fit(
    corpus: Corpus,
    settings: Settings,
    pretrained: np.ndarray | None,
    vocabulary: list[str] | None,
    device: torch.device,
    course: Course,
) -> State:
    """Train the network from a random start. Only the columns that hold a word take part."""
    columns = corpus.drop_empty_columns()
    corpus.seed = course.seed  # Nothing has been drawn from it yet.
    if "start" in course.saved:
        start = restore(course.saved["start"], _Start)
    else:
        start = _start(corpus, settings, None if pretrained is None else pretrained[columns], device)
    trainer = _trainer(start, corpus, settings, device)
    network = trainer.network
    progress, n_passes = train(trainer, start, _STEPS, corpus, settings, course, "paths")

    course.report("keywords", 0)
    edges = (corpus.processes.first(network.hierarchy(level).detach()) for level in range(network.leaf_level))
    parents = [assign_parents(shares.cpu().numpy()) for shares in edges]
    network.hold_edges(parents)
    fields = trained_fields(network, corpus, settings, np.float32)
    n_leaves, n_words = len(start.tensors.usage), corpus.X.shape[1]
    no_counts = LeafWordCounts.of(sp.csr_array((n_leaves, n_words)), np.zeros(n_leaves))
    state = WordState(
        # The sizes are counted below. Until then they make the stamp, which must tell any two fits apart.
        hierarchy=Hierarchy.from_parents(parents, [level[:, 0] for level in fields["tensors"].topic_vectors]),
        vocabulary=vocabulary,
        ranking=RANKING,
        leaves=Leaves.counted(no_counts, Census.empty(n_leaves)),
        fit_scale=None,
        boilerplate=None,  # The estimator has stripped the corpus, and adds what it found.
        encoding=WORD_ENCODING,
        cohesion=[],
        word_counts=corpus.word_counts,
        n_documents=corpus.n_filled,
        seed=corpus.seed,
        losses=progress.losses,
        n_passes=n_passes,
        moments={},
        graph=start.graph,
        graph_strength=settings.graph_strength,
        **fields,
    )
    tensors = state.tensors
    cohesion = keyword_cohesion(state.keyword_logits(device), tensors.support, tensors.pins, corpus, RANKING)
    counted = _with_documents(replace(state, cohesion=cohesion).spread(columns, state.leaves), corpus, device)
    course.finish()
    return counted


def _start(corpus: Corpus, settings: Settings, pretrained: np.ndarray | None, device: torch.device) -> _Start:
    """Lines 1 and 2 of Algorithm 1."""
    n_topics = settings.n_topics
    assert n_topics is not None
    generator, processes = torch.Generator().manual_seed(corpus.seed), corpus.processes
    width = choose_dimensions(n_topics[-1], corpus.n_words)
    words, _ = embed_words(corpus.sample, processes, width, generator, device)
    if pretrained is not None:
        words = blend(words, on_device(pretrained, device), on_device(corpus.word_support > 0, device))
    totals = word_totals(corpus.word_counts, corpus.word_support, corpus.n_documents)
    graph = adjacency(link_words(corpus.sample, processes, max_words=_GRAPH_WORDS))
    words, graph = processes.first(words), graph.astype(np.float32)

    def draw() -> _Start:
        return _Start(random_tensors(words, totals, n_topics, generator), graph)

    batches = Batches(corpus, settings.batch_size, device, hold_out=settings.tol > 0)
    n_steps = _STEPS if settings.max_iter is None else settings.max_iter * batches.per_pass
    n_trials = min(_MOST_TRIALS, _TRIAL_LEAVES // n_topics[-1], n_steps // (2 * _TRIAL_STEPS))
    if n_trials < 2:
        return draw()
    trials = (_trainer(draw(), corpus, settings, device) for _ in range(n_trials))
    best = max(trials, key=lambda trainer: _try(trainer, batches)).network.tensors
    return _Start(best.map(lambda tensor: processes.first(tensor.detach()).cpu().numpy()), graph)


def _trainer(start: _Start, corpus: Corpus, settings: Settings, device: torch.device) -> PathTrainer:
    network = WordNetwork(start.tensors.map(lambda array: on_device(array, device)), WORD_ENCODING, [])
    trainer = PathTrainer(network, None, settings.learning_rate, corpus.processes, corpus.seed)
    trainer.follow(start.graph, settings)
    return trainer


def _try(trainer: PathTrainer, batches: Batches) -> float:
    """Take a few long steps, and return the held-out score."""
    steps = range(_TRIAL_STEPS)
    trainer.take_steps([batches[step] for step in steps], steps, [_TRIAL_RATE] * _TRIAL_STEPS)
    return trainer.gain(batches.watched)


def _with_documents(state: State, corpus: Corpus, device: torch.device) -> State:
    """File each row under its largest weight, and count the rows for sizes, tables and fit scores."""
    filed = file_rows(state.encoder(Filer(state.leaves, Samples(corpus.X), device)).leaves, corpus)
    leaves = count_rows(state.leaves, corpus, filed)
    assert leaves.census is not None
    return replace(
        state,
        hierarchy=state.hierarchy.with_counts(leaves.census.n_filed),
        leaves=leaves,
        fit_scale=measure_fit(leaves, corpus, filed),
    )
