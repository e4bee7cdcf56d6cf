"""The steps of an APHTM fit, from a corpus to a trained state, and of an update with a new batch."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import torch
from torch.nn.functional import normalize

from hitopic._aphtm.batches import Batches
from hitopic._aphtm.course import Course
from hitopic._aphtm.encoding import encoding_for
from hitopic._aphtm.inference import Encoder, anchor_words, keyword_cohesion
from hitopic._aphtm.initialization import initial_network
from hitopic._aphtm.network import Network
from hitopic._aphtm.objective import PathWeights
from hitopic._aphtm.state import Graph, State
from hitopic._aphtm.tensors import Tensors
from hitopic._aphtm.training import Progress, Trainer
from hitopic._clusters.finding.codes import Guide
from hitopic._clusters.fitting import count_rows, file_rows, fit_scale
from hitopic._clusters.reading.corpus import Corpus
from hitopic._compute.sparse import Rows, row_blocks, with_values
from hitopic._compute.weighting import idf
from hitopic._hierarchy import Hierarchy
from hitopic._keywords import RANKING, merge_cohesion
from hitopic._storage.schema import export, restore
from hitopic._validation import warn

# `max_iter="auto"` takes few steps, since the tree is found before them. A step's time grows with the
# words x topics, so these are the steps for models of these sizes.
_SIZES, _STEPS = (1e5, 7e5, 1e6, 4e6, 1e7), (72, 30, 22, 18, 8)
# A parent's logit in Pi leads every other by at least this.
_PARENT_LEAD = 0.01
# The learning rate of an update does not fall at the end, so it is smaller throughout.
_UPDATE_RATE = 0.5
# The mean of a batch's document vectors is shrunk as if by this many more at the origin.
_SHRINKING_DOCUMENTS = 10
# A leaf with fewer documents than this is idle, and a fit warns if more than this share of them are.
_IDLE_BELOW, _MOST_IDLE = 3, 0.1
# It also warns if there are more than a few leaves, with fewer documents each than this.
_FEW_LEAVES, _THIN_BELOW = 16, 10
# Clusters of documents share more words than other topics do, so the penalty for a shared keyword is higher,
# and roots favour common words more.
_RANKING = replace(RANKING, breadth=(1.4, 0.25), cohesion=(6.0, 64.0), sharing_penalty=8.0)


@dataclass(frozen=True)
class Settings:
    """The checked parameters that decide what a fit learns."""

    # None for "auto".
    n_topics: tuple[int, ...] | None
    paths: PathWeights
    max_iter: int | None
    tol: float
    batch_size: int | None
    learning_rate: float


def fit(
    corpus: Corpus,
    settings: Settings,
    guide: Guide | None,
    pretrained: np.ndarray | None,
    vocabulary: list[str] | None,
    device: torch.device,
    course: Course,
) -> State:
    """Start or resume, and train. Only the columns that hold a word take part."""
    n_words, columns = corpus.n_words, corpus.drop_empty_columns()
    guide = guide and guide._replace(seeds=[np.searchsorted(columns, words) for words in guide.seeds])
    pretrained = None if pretrained is None else pretrained[columns]
    corpus.seed = course.seed  # Nothing has been drawn from it yet.
    saved = course.saved if "tensors" in course.saved else None
    if saved:
        network = Network.from_arrays(
            restore(saved["tensors"], Tensors[np.ndarray]), encoding_for(corpus.n_documents), device
        )
        graph, code_level = restore(saved["graph"], Graph), saved["code_level"]
    else:
        network, links, code_level = initial_network(
            corpus, settings.n_topics, settings.paths.graph_strength, guide, pretrained, device, course
        )
        graph = Graph.from_matrix(links)
    batches = Batches(corpus, settings.batch_size, device, hold_out=settings.tol > 0)
    trainer = Trainer(
        network, graph.matrix(), settings.paths, settings.learning_rate, corpus.processes, corpus.seed
    )
    progress = Progress(_count_steps(settings.max_iter, batches.per_pass, network))
    if saved:
        trainer.restore_moments(saved["moments"])
        progress = Progress(**saved["progress"])

    batches.n_steps = progress.last_step

    def snapshot() -> dict[str, Any]:
        return {
            "tensors": export(network.to_arrays()),
            "graph": export(graph),
            "moments": trainer.export_moments(),
            "progress": asdict(progress),
            "code_level": code_level,
        }

    def report(progress: Progress) -> None:
        course.report("network", progress.step / progress.last_step, snapshot)

    trainer.run(batches, progress, settings.tol, report)
    course.report("counts", 0)
    network = _from_first_process(network, corpus)
    parents = [logits.argmax(dim=1).cpu().numpy() for logits in network.tensors.edge_logits]
    # Two fits can have the same counts, so the stamp that identifies a fit uses the prior's weights.
    usage = [level.double().cpu().numpy() for level in network.all_levels(network.tensors.usage)]
    hierarchy = Hierarchy.from_parents(parents, usage)
    names = {} if guide is None else _code_names(hierarchy, network, guide._replace(level=code_level))
    leaves = _file_rows(network, corpus)
    census, leaf_counts = count_rows(corpus, leaves, hierarchy.n_topics[-1])
    _warn_if_idle(census.n_filed, corpus, settings)
    state = State(
        hierarchy=replace(hierarchy, names=names).with_counts(census.n_filed),
        vocabulary=vocabulary,
        ranking=_RANKING,
        leaf_counts=leaf_counts,
        census=census,
        boilerplate=None,  # The estimator has stripped the corpus, and adds what it found.
        fit_scale=fit_scale(leaf_counts, corpus, leaves),
        tensors=network.to_arrays(),
        encoding=network.encoding,
        graph=graph,
        graph_strength=settings.paths.graph_strength,
        cohesion=keyword_cohesion(network, graph.matrix(), corpus, settings.paths.graph_strength, _RANKING),
        anchors=anchor_words(network, settings.paths.n_anchors),
        word_counts=corpus.word_counts,
        n_documents=corpus.n_filled,
        seed=corpus.seed,
        losses=progress.losses,
        n_passes=math.ceil(progress.step / batches.per_pass),
        moments={},
        leaf_normaliser=network.in_precision(torch.float64).leaf_normaliser(),
    )
    course.finish()
    return state.widen(columns, n_words)


def update(state: State, corpus: Corpus, settings: Settings, device: torch.device) -> State:
    """Make one pass over new documents. The edges, and so the ids, stay."""
    network, graph = state.network(device, torch.float32), state.graph.matrix()
    word_counts = state.word_counts + corpus.word_counts
    _move_words(network, corpus)
    network.join_clusters(
        corpus.blocks(corpus.rows, device), state.n_documents + corpus.n_documents, corpus.processes
    )
    network.tensors.frequency.copy_(torch.as_tensor(word_counts / word_counts.sum()))
    trainer = Trainer(network, graph, settings.paths, settings.learning_rate, corpus.processes, state.seed)
    if state.moments:
        trainer.restore_moments(state.moments)
    batches = Batches(corpus, settings.batch_size, device, hold_out=False)
    # A few documents give a noisy gradient, which Adam would follow as far as a full batch's.
    rate = _UPDATE_RATE * min(1.0, corpus.n_documents / batches.size)
    losses = trainer.one_pass(batches, len(state.losses), rate)
    network = _from_first_process(network, corpus)
    _hold_edges(network, state.hierarchy.parents)
    leaves, share = _file_rows(network, corpus), corpus.n_filled / (state.n_documents + corpus.n_filled)
    batch, counts = count_rows(corpus, leaves, state.hierarchy.n_topics[-1])
    leaf_counts, census = state.leaf_counts.plus(counts), state.census and state.census.plus(batch)
    cohesion = keyword_cohesion(network, graph, corpus, settings.paths.graph_strength, state.ranking)
    return replace(
        state,
        hierarchy=state.hierarchy.with_counts(census.n_filed)
        if census
        else _with_mean_weights(state.hierarchy, network, corpus, share),
        leaf_counts=leaf_counts,
        census=census,
        fit_scale=state.fit_scale and state.fit_scale.plus(fit_scale(leaf_counts, corpus, leaves)),
        tensors=network.to_arrays(),
        graph_strength=settings.paths.graph_strength,
        cohesion=[merge_cohesion(*pair, share) for pair in zip(state.cohesion, cohesion, strict=True)],
        anchors=anchor_words(network, settings.paths.n_anchors),
        word_counts=word_counts,
        n_documents=state.n_documents + corpus.n_filled,
        losses=state.losses + losses,
        n_passes=state.n_passes + 1,
        moments=trainer.export_moments(),
        leaf_normaliser=network.in_precision(torch.float64).leaf_normaliser(),
    )


def _count_steps(max_iter: int | None, per_pass: int, network: Network) -> int:
    if max_iter is not None:
        return max_iter * per_pass
    size = len(network.tensors.frequency) * sum(len(level) for level in network.tensors.log_scales)
    return round(np.interp(np.log(size), np.log(_SIZES), _STEPS))


def _code_names(hierarchy: Hierarchy, network: Network, guide: Guide) -> dict[str, str]:
    """Return the name of each code by the id of its topic."""
    assert network.tensors.leaf_classes is not None
    codes = network.tensors.leaf_classes.cpu().numpy() - guide.first_classes()
    names: dict[str, str] = {}
    for at, own in enumerate(guide.book.names):
        first_leaves = np.unique(codes[:, at], return_index=True)[1][: len(own)]
        names |= dict(zip(hierarchy.path_ids(first_leaves)[:, guide.level + at].tolist(), own, strict=True))
    return names


def _file_rows(network: Network, corpus: Corpus) -> np.ndarray:
    """Return the leaf of every local row, in the precision in which `predict_path` would find it."""
    network = network if corpus.X.dtype == np.float32 else network.in_precision(torch.float64)
    return file_rows(Encoder(network, corpus.embeddings, columns=corpus.columns).leaves, corpus)


def _with_mean_weights(hierarchy: Hierarchy, network: Network, corpus: Corpus, share: float) -> Hierarchy:
    """Move sizes that are mean weights, as those of formats 1 and 2 are, by `share` toward the batch's."""
    encoder, totals = Encoder(network, corpus.embeddings), [np.zeros(size) for size in hierarchy.n_topics]
    for rows, block in row_blocks(corpus.X):
        for total, weights in zip(totals, encoder.weights(rows, block), strict=True):
            total += weights[np.diff(block.indptr) > 0].sum(axis=0)
    means = [total / total.sum() for total in map(corpus.processes.total, totals)]
    sizes = [old + share * (new - old) for old, new in zip(hierarchy.sizes, means, strict=True)]
    return replace(hierarchy, sizes=sizes)


def _warn_if_idle(n_filed: np.ndarray, corpus: Corpus, settings: Settings) -> None:
    """Warn if the documents are too few for the leaves, unless `check_supports` has already done so."""
    n_leaves = len(n_filed)
    if settings.n_topics is None or n_leaves > min(
        corpus.n_filled, int(np.count_nonzero(corpus.word_support))
    ):
        return
    n_idle = np.count_nonzero(n_filed < _IDLE_BELOW)
    is_thin = n_leaves > _FEW_LEAVES and corpus.n_filled < _THIN_BELOW * n_leaves
    if is_thin or n_idle > _MOST_IDLE * n_leaves:
        idle = f", and {n_idle} of them hold under {_IDLE_BELOW}" if n_idle else ""
        warn(
            f"n_topics asks for {n_leaves} leaves, which is more than these {corpus.n_filled:,} documents "
            f"can fill: half of the leaves hold at most {np.median(n_filed):.0f} documents{idle}. "
            'Ask for fewer, or use n_topics="auto".'
        )


def _from_first_process(network: Network, corpus: Corpus) -> Network:
    """Return process 0's network, because different processors can round the same steps differently."""
    return type(network)(
        network.tensors.map(lambda tensor: corpus.processes.first(tensor.detach())), network.encoding
    )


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
    processes, words, before = corpus.processes, network.tensors.word_vectors, network.tensors.support
    added = torch.as_tensor(corpus.word_support, device=network.device).to(before.dtype)
    counts = Rows(with_values(corpus.sample, np.log1p(corpus.sample.data)), network.device, transposable=True)
    # An IDF that takes the commonest word to be in half of the documents, as formats 1 and 2 did.
    support = (before + added).cpu().numpy()
    rarity = torch.as_tensor(idf(support, 2 * support.max() - 1)).to(before)
    documents = normalize(counts.times(words * (rarity * network.reliability())[:, None]), dim=1)
    # Centring and whitening keep all words from drifting toward the commonest theme. A handful of
    # documents cannot tell what is common, so both are shrunk.
    documents -= processes.sum(documents.sum(dim=0)) / (
        sum(processes.gather(len(documents))) + _SHRINKING_DOCUMENTS
    )
    squares, axes = torch.linalg.eigh(processes.sum(documents.T @ documents))
    documents = normalize(documents @ (axes * (squares + 1).rsqrt()) @ axes.T, dim=1)
    context = normalize(processes.sum(counts.transposed_times(documents)), dim=1)
    length = torch.where(before > 0, words.norm(dim=1), 1)[:, None]
    words.copy_(normalize(words * before[:, None] + context * added[:, None], dim=1) * length)
    before += added
