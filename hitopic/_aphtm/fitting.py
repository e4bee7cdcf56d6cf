"""The course of an APHTM fit, from a corpus to a trained state; and of one update by a new batch."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch.nn.functional import normalize

from hitopic._aphtm.batches import Batches
from hitopic._aphtm.checkpoint import Checkpoint
from hitopic._aphtm.corpus import Corpus
from hitopic._aphtm.inference import summarize
from hitopic._aphtm.initialization import Seeds, start
from hitopic._aphtm.network import Network
from hitopic._aphtm.objective import Paths
from hitopic._aphtm.training import Progress, Trainer
from hitopic._compute.sparse import Rows, with_values
from hitopic._keywords import Cohesion, merge_cohesion
from hitopic._wordspace.clustering import assign_parents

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
    paths: Paths
    max_iter: int | None
    tol: float
    batch_size: int | None
    learning_rate: float


@dataclass(frozen=True)
class State:
    """A trained model in NumPy. The names of the fields are part of the file format."""

    network: dict[str, np.ndarray]
    # The data, indices and offsets of the normalised adjacency matrix.
    graph: tuple[np.ndarray, np.ndarray, np.ndarray]
    graph_strength: float
    parents: list[np.ndarray]
    sizes: list[np.ndarray]
    cohesion: list[Cohesion]
    anchors: list[np.ndarray]
    word_counts: np.ndarray
    n_documents: int
    seed: int
    losses: list[float]
    n_passes: int
    # Adam's averages, kept between updates only.
    moments: dict[str, list[np.ndarray]] = field(default_factory=dict)


def adjacency(graph: tuple[np.ndarray, np.ndarray, np.ndarray]) -> sp.csr_array:
    matrix = sp.csr_array(graph, shape=(len(graph[2]) - 1,) * 2, copy=True)
    matrix.check_format(full_check=True)
    return matrix


def fit(
    corpus: Corpus,
    settings: Settings,
    seeds: Seeds,
    pretrained: np.ndarray | None,
    device: torch.device,
    checkpoint: Checkpoint,
    report: Callable[[Progress], None],
) -> State:
    """Start or resume, train, and fix the tree's edges."""
    saved = checkpoint.resume()
    if saved:
        corpus.seed = saved["seed"]  # Nothing has been drawn from it yet.
        network, graph = Network.from_arrays(saved["network"], device), saved["graph"]
    else:
        network, links = start(
            corpus, settings.n_topics, settings.paths.graph_strength, seeds, pretrained, device
        )
        graph = links.data.astype(np.float32), links.indices.astype(np.int32), links.indptr.astype(np.int32)
    batches = Batches(corpus, settings.batch_size, device, hold_out=settings.tol > 0)
    trainer = Trainer(
        network, adjacency(graph), settings.paths, settings.learning_rate, corpus.team, corpus.seed
    )
    progress = Progress(_AUTO_STEPS if settings.max_iter is None else settings.max_iter * batches.per_pass)
    if saved:
        trainer.restore_moments(saved["moments"])
        progress = Progress(**saved["progress"])

    def snapshot() -> dict[str, Any]:
        learned = {"network": network.to_arrays(), "moments": trainer.export_moments(), "graph": graph}
        return {**learned, "progress": asdict(progress), "seed": corpus.seed}

    def keep(progress: Progress) -> None:
        checkpoint.offer(snapshot)
        report(progress)

    trainer.run(batches, progress, settings.tol, keep)
    network = _shared(network, corpus)
    parents = [_parents(network, level) for level in range(network.leaf_level)]
    _hold_edges(network, parents)
    summary = summarize(
        network, adjacency(graph), corpus, settings.paths.graph_strength, settings.paths.n_anchors
    )
    checkpoint.finish()
    return State(
        network=network.to_arrays(),
        graph=graph,
        graph_strength=settings.paths.graph_strength,
        parents=parents,
        word_counts=corpus.word_counts,
        n_documents=corpus.n_documents,
        seed=corpus.seed,
        losses=progress.losses,
        n_passes=math.ceil(progress.step / batches.per_pass),
        **summary._asdict(),
    )


def update(state: State, corpus: Corpus, settings: Settings, device: torch.device) -> State:
    """Make one pass over new documents. The edges, and so the ids, stay."""
    network, graph = Network.from_arrays(state.network, device), adjacency(state.graph)
    word_counts = state.word_counts + corpus.word_counts
    _move_words(network, corpus)
    network["frequency"].copy_(torch.as_tensor(word_counts / word_counts.sum()))
    trainer = Trainer(network, graph, settings.paths, settings.learning_rate, corpus.team, state.seed)
    if state.moments:
        trainer.restore_moments(state.moments)
    batches = Batches(corpus, settings.batch_size, device, hold_out=False)
    # A few documents give a noisy gradient, which Adam would follow as far as a full batch's.
    rate = _UPDATE_RATE * min(1.0, corpus.n_documents / batches.size)
    losses = trainer.one_pass(batches, len(state.losses), rate)
    network = _shared(network, corpus)
    _hold_edges(network, state.parents)
    summary = summarize(network, graph, corpus, settings.paths.graph_strength, settings.paths.n_anchors)
    share = corpus.n_documents / (state.n_documents + corpus.n_documents)
    return replace(
        state,
        network=network.to_arrays(),
        graph_strength=settings.paths.graph_strength,
        sizes=[old + share * (new - old) for old, new in zip(state.sizes, summary.sizes, strict=True)],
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


def _shared(network: Network, corpus: Corpus) -> Network:
    """Return process 0's network: unlike processors can round the same steps differently."""
    return Network({name: corpus.team.first(tensor.detach()) for name, tensor in network.tensors.items()})


def _parents(network: Network, level: int) -> np.ndarray:
    affinity = network.log_hierarchy(level).cpu().numpy()
    seeded = network[f"pins_{level}"][1].unique().cpu().numpy()
    affinity[seeded, seeded] = -affinity.min() * len(affinity) + 1
    return assign_parents(affinity)


def _hold_edges(network: Network, all_parents: list[np.ndarray]) -> None:
    """Make each row of Pi largest at the child's parent."""
    for level, parents in enumerate(all_parents):
        logits, at = network[f"hierarchy_{level}"], torch.tensor(parents, device=network.device)[:, None]
        rival = logits.scatter(1, at, -math.inf).amax(dim=1, keepdim=True)
        logits.scatter_(1, at, torch.maximum(logits.gather(1, at), rival + _PARENT_LEAD))


def _move_words(network: Network, corpus: Corpus) -> None:
    """Average each word's vector with that of its new documents, by the numbers of old and new ones.

    This is one step of the SVD that gave the vectors, which gradient steps alone cannot make up for.
    It also gives a vector to a word that first occurs now.
    """
    team, words, before = corpus.team, network["words"], network["support"]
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
