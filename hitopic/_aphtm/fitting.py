"""The course of an APHTM fit, from a corpus to a trained state; and of one update by a new batch."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import torch
from torch.nn.functional import normalize

from hitopic._aphtm.batches import Batches
from hitopic._aphtm.checkpoint import Checkpoint
from hitopic._aphtm.corpus import Corpus
from hitopic._aphtm.inference import summarize
from hitopic._aphtm.initialization import Seeds, start
from hitopic._aphtm.network import ENCODING, Network
from hitopic._aphtm.objective import PathWeights
from hitopic._aphtm.state import Graph, State
from hitopic._aphtm.tensors import Tensors
from hitopic._aphtm.training import Progress, Trainer
from hitopic._compute.sparse import Rows, with_values
from hitopic._hierarchy import Hierarchy, assign_parents
from hitopic._keywords import RANKING, merge_cohesion
from hitopic._storage.schema import export, restore

# `max_iter="auto"` takes at most this many steps, however large the corpus.
_AUTO_STEPS = 360
# A parent's logit in Pi leads every other by at least this.
_PARENT_LEAD = 0.01
# An update has no cooling at its end, so its steps are smaller throughout.
_UPDATE_RATE = 0.5
# The mean of a batch's document vectors is shrunk as if by this many more at the origin.
_SHRINKING_DOCUMENTS = 10


@dataclass(frozen=True)
class Settings:
    """The checked parameters that decide what a fit learns."""

    n_topics: tuple[int, ...]
    paths: PathWeights
    max_iter: int | None
    tol: float
    batch_size: int | None
    learning_rate: float


def fit(
    corpus: Corpus,
    settings: Settings,
    seeds: Seeds,
    pretrained: np.ndarray | None,
    vocabulary: list[str] | None,
    device: torch.device,
    checkpoint: Checkpoint,
    report: Callable[[Progress], None],
) -> State:
    """Start or resume, train, and fix the tree's edges."""
    saved = checkpoint.resume()
    if saved:
        corpus.seed = saved["seed"]  # Nothing has been drawn from it yet.
        network = Network.from_arrays(restore(saved["tensors"], Tensors[np.ndarray]), ENCODING, device)
        graph = restore(saved["graph"], Graph)
    else:
        network, links = start(
            corpus, settings.n_topics, settings.paths.graph_strength, seeds, pretrained, device
        )
        graph = Graph.from_matrix(links)
    batches = Batches(corpus, settings.batch_size, device, hold_out=settings.tol > 0)
    trainer = Trainer(
        network, graph.matrix(), settings.paths, settings.learning_rate, corpus.team, corpus.seed
    )
    progress = Progress(_AUTO_STEPS if settings.max_iter is None else settings.max_iter * batches.per_pass)
    if saved:
        trainer.restore_moments(saved["moments"])
        progress = Progress(**saved["progress"])

    def snapshot() -> dict[str, Any]:
        return {
            "tensors": export(network.to_arrays()),
            "graph": export(graph),
            "moments": trainer.export_moments(),
            "progress": asdict(progress),
            "seed": corpus.seed,
        }

    def keep(progress: Progress) -> None:
        checkpoint.offer(snapshot)
        report(progress)

    trainer.run(batches, progress, settings.tol, keep)
    network = _from_first_process(network, corpus)
    parents = [_parents(network, level) for level in range(network.leaf_level)]
    _hold_edges(network, parents)
    summary = summarize(
        network, graph.matrix(), corpus, settings.paths.graph_strength, settings.paths.n_anchors, RANKING
    )
    checkpoint.finish()
    hierarchy = Hierarchy.from_parents(parents, summary.sizes)
    names = dict(zip(hierarchy.ids[seeds.level], seeds.names, strict=False))
    return State(
        hierarchy=replace(hierarchy, names=names),
        vocabulary=vocabulary,
        ranking=RANKING,
        presence=summary.presence,
        tensors=network.to_arrays(),
        encoding=network.encoding,
        graph=graph,
        graph_strength=settings.paths.graph_strength,
        cohesion=summary.cohesion,
        anchors=summary.anchors,
        word_counts=corpus.word_counts,
        n_documents=corpus.n_documents,
        seed=corpus.seed,
        losses=progress.losses,
        n_passes=math.ceil(progress.step / batches.per_pass),
        moments={},
    )


def update(state: State, corpus: Corpus, settings: Settings, device: torch.device) -> State:
    """Make one pass over new documents. The edges, and so the ids, stay."""
    network, graph = state.network(device, torch.float32), state.graph.matrix()
    word_counts = state.word_counts + corpus.word_counts
    _move_words(network, corpus)
    network.tensors.frequency.copy_(torch.as_tensor(word_counts / word_counts.sum()))
    trainer = Trainer(network, graph, settings.paths, settings.learning_rate, corpus.team, state.seed)
    if state.moments:
        trainer.restore_moments(state.moments)
    batches = Batches(corpus, settings.batch_size, device, hold_out=False)
    # A few documents give a noisy gradient, which Adam would follow as far as a full batch's.
    rate = _UPDATE_RATE * min(1.0, corpus.n_documents / batches.size)
    losses = trainer.one_pass(batches, len(state.losses), rate)
    network = _from_first_process(network, corpus)
    _hold_edges(network, state.hierarchy.parents)
    summary = summarize(
        network, graph, corpus, settings.paths.graph_strength, settings.paths.n_anchors, state.ranking
    )
    share = corpus.n_documents / (state.n_documents + corpus.n_documents)
    sizes = [old + share * (new - old) for old, new in zip(state.hierarchy.sizes, summary.sizes, strict=True)]
    return replace(
        state,
        hierarchy=replace(state.hierarchy, sizes=sizes),
        presence=state.presence and state.presence.plus(summary.presence),
        tensors=network.to_arrays(),
        graph_strength=settings.paths.graph_strength,
        cohesion=[
            merge_cohesion(*pair, share) for pair in zip(state.cohesion, summary.cohesion, strict=True)
        ],
        anchors=summary.anchors,
        word_counts=word_counts,
        n_documents=state.n_documents + corpus.n_documents,
        losses=state.losses + losses,
        n_passes=state.n_passes + 1,
        moments=trainer.export_moments(),
    )


def _from_first_process(network: Network, corpus: Corpus) -> Network:
    """Return process 0's network: unlike processors can round the same steps differently."""
    return Network(network.tensors.map(lambda tensor: corpus.team.first(tensor.detach())), network.encoding)


def _parents(network: Network, level: int) -> np.ndarray:
    affinity = network.log_hierarchy(level).cpu().numpy()
    _, seeded_topics = network.tensors.pins[level]
    return assign_parents(affinity, kept=seeded_topics.unique().tolist())


def _hold_edges(network: Network, all_parents: list[np.ndarray]) -> None:
    """Make each row of Pi largest at the child's parent."""
    for level, parents in enumerate(all_parents):
        logits, at = network.tensors.edge_logits[level], torch.tensor(parents, device=network.device)[:, None]
        rival = logits.scatter(1, at, -math.inf).amax(dim=1, keepdim=True)
        logits.scatter_(1, at, torch.maximum(logits.gather(1, at), rival + _PARENT_LEAD))


def _move_words(network: Network, corpus: Corpus) -> None:
    """Average each word's vector with that of its new documents, by the numbers of old and new ones.

    This is one step of the SVD that gave the vectors, which gradient steps alone cannot make up for.
    It also gives a vector to a word that first occurs now.
    """
    team, words, before = corpus.team, network.tensors.word_vectors, network.tensors.support
    added = torch.as_tensor(corpus.word_support, device=network.device).to(before.dtype)
    counts = Rows(with_values(corpus.sample, np.log1p(corpus.sample.data)), network.device, transposable=True)
    rarity = torch.log(2 * (before + added).max() / (before + added + 1))
    documents = normalize(counts.times(words * (rarity * network.reliability())[:, None]), dim=1)
    # Centring and whitening keep all words from drifting toward the commonest theme. A handful of
    # documents cannot tell what is common, so both are shrunk.
    documents -= team.sum(documents.sum(dim=0)) / (sum(team.gather(len(documents))) + _SHRINKING_DOCUMENTS)
    squares, axes = torch.linalg.eigh(team.sum(documents.T @ documents))
    documents = normalize(documents @ (axes * (squares + 1).rsqrt()) @ axes.T, dim=1)
    company = normalize(team.sum(counts.transposed_times(documents)), dim=1)
    length = torch.where(before > 0, words.norm(dim=1), 1)[:, None]
    words.copy_(normalize(words * before[:, None] + company * added[:, None], dim=1) * length)
    before += added
