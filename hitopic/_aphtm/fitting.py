"""The steps of an APHTM fit, from a corpus to a trained state."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch

from hitopic._aphtm.batches import Batches
from hitopic._aphtm.course import Course
from hitopic._aphtm.encoding import ENCODING
from hitopic._aphtm.inference import anchor_words, keyword_cohesion
from hitopic._aphtm.initialization import initial_tensors
from hitopic._aphtm.network import Network
from hitopic._aphtm.state import State
from hitopic._aphtm.tensors import Tensors
from hitopic._aphtm.training import Progress, Trainer
from hitopic._clusters.finding.codes import Guide
from hitopic._clusters.fit_scale import FitScale
from hitopic._clusters.fitting import fit_leaves
from hitopic._clusters.leaves import Leaves
from hitopic._clusters.reading.corpus import Corpus
from hitopic._clusters.scorer import Scorer
from hitopic._compute.runtime import on_device
from hitopic._hierarchy import Hierarchy
from hitopic._keywords import RANKING
from hitopic._storage.schema import export, restore
from hitopic._validation import warn

# `max_iter="auto"` takes few steps, since the tree is found before them. A step's time grows with the
# words x topics, so these are the steps for models of these sizes.
_SIZES, _STEPS = (1e5, 7e5, 1e6, 4e6, 1e7), (72, 30, 22, 18, 8)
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

    learn_from: str
    # None for "auto".
    n_topics: tuple[int, ...] | None
    # The weights of the paper's four paths, in its order.
    paths: tuple[float, ...]
    graph_strength: float
    n_anchors: int
    max_iter: int | None
    tol: float
    batch_size: int | None
    learning_rate: float


@dataclass(frozen=True)
class _Start:
    """What the network's training starts from. With the trainer's state, a checkpoint keeps this."""

    leaves: Leaves
    fit_scale: FitScale
    tensors: Tensors[np.ndarray]
    code_level: int


def fit(
    corpus: Corpus,
    settings: Settings,
    guide: Guide | None,
    pretrained: np.ndarray | None,
    vocabulary: list[str] | None,
    device: torch.device,
    course: Course,
) -> State:
    """Find the leaves, and train the network on them. Only the columns that hold a word take part."""
    columns = corpus.drop_empty_columns()
    guide = guide and guide._replace(seeds=[np.searchsorted(columns, words) for words in guide.seeds])
    corpus.seed = course.seed  # Nothing has been drawn from it yet.
    if "start" in course.saved:
        start = restore(course.saved["start"], _Start)
    else:
        pretrained = None if pretrained is None else pretrained[columns]
        fitted = fit_leaves(
            corpus, settings.n_topics, settings.graph_strength, guide, pretrained, device, course
        )
        tensors = initial_tensors(fitted, corpus, guide.seeds if guide else (), device)
        start = _Start(fitted.leaves, fitted.fit_scale, tensors, fitted.clustered.found.code_level)
    leaves = start.leaves
    assert leaves.census is not None
    _warn_if_idle(leaves.census.n_filed, corpus, settings)
    network = Network(start.tensors.map(partial(on_device, device=device)), ENCODING, leaves.parents)
    scorer = Scorer(leaves, device, torch.float32, corpus.columns)
    trainer = Trainer(network, scorer, settings.learning_rate, corpus.processes, corpus.seed)
    progress, n_passes = train(trainer, start, _count_steps(network), corpus, settings, course, "network")

    course.report("keywords", 0)
    fields = trained_fields(network, corpus, settings, np.float16)
    # Two fits can have the same counts, so the stamp that identifies a fit uses the mean weights.
    usage = [
        level.double().cpu().numpy()
        for level in network.all_levels(corpus.processes.first(network.tensors.usage))
    ]
    hierarchy = Hierarchy.from_parents(leaves.parents, usage).with_counts(leaves.census.n_filed)
    if guide and leaves.codes:
        names = _code_names(hierarchy, leaves.codes.classes, guide._replace(level=start.code_level))
        hierarchy = replace(hierarchy, names=names)
    state = State(
        hierarchy=hierarchy,
        vocabulary=vocabulary,
        ranking=_RANKING,
        # Until the keywords are measured, the state has only the corpus's words.
        leaves=replace(leaves, clusters=replace(leaves.clusters, words=leaves.clusters.words[columns])),
        fit_scale=start.fit_scale,
        boilerplate=None,  # The estimator has stripped the corpus, and adds what it found.
        encoding=ENCODING,
        cohesion=[],
        word_counts=corpus.word_counts,
        n_documents=corpus.n_filled,
        seed=corpus.seed,
        losses=progress.losses,
        n_passes=n_passes,
        moments={},
        **fields,
    )
    cohesion = keyword_cohesion(
        state.keyword_logits(device), state.tensors.support, state.tensors.pins, corpus, _RANKING
    )
    course.finish()
    return replace(state, cohesion=cohesion).spread(columns, leaves)


def trained_fields(network: Network, corpus: Corpus, settings: Settings, precision: type) -> dict[str, Any]:
    """Return the fields of a `State` that a trained network gives, with word vectors of this `precision`."""
    # Processors can round the same steps differently, so all keep the tensors of process 0.
    arrays = network.tensors.map(lambda tensor: corpus.processes.first(tensor.detach()).cpu().numpy().copy())
    arrays = replace(arrays, word_vectors=arrays.word_vectors.astype(precision))
    single, double = (
        type(network)(
            arrays.map(partial(on_device, device=network.device, dtype=dtype)),
            network.encoding,
            network.parents,
        )
        for dtype in (torch.float32, torch.float64)
    )
    normaliser = double.decoder(double.leaf_level).normaliser.cpu().numpy()
    return {
        "tensors": arrays,
        "anchors": anchor_words(single, settings.n_anchors),
        "leaf_normaliser": normaliser,
    }


def train(
    trainer: Trainer, start: Any, n_steps: int, corpus: Corpus, settings: Settings, course: Course, stage: str
) -> tuple[Progress, int]:
    """Start or resume the training, and return its progress and its number of passes.

    `n_steps` is the limit under `max_iter="auto"`. A checkpoint keeps `start`, with the latest `tensors`.
    """
    network = trainer.network
    batches = Batches(corpus, settings.batch_size, network.device, hold_out=settings.tol > 0)
    progress = Progress(n_steps if settings.max_iter is None else settings.max_iter * batches.per_pass)
    if "start" in course.saved:
        trainer.restore_moments(course.saved["moments"])
        progress = Progress(**course.saved["progress"])
    batches.n_steps = progress.last_step

    def snapshot() -> dict[str, Any]:
        tensors = network.tensors.map(lambda tensor: tensor.detach().cpu().numpy())
        moments = trainer.export_moments()
        return {
            "start": export(replace(start, tensors=tensors)),
            "moments": moments,
            "progress": asdict(progress),
        }

    trainer.run(
        batches,
        progress,
        settings.tol,
        lambda done: course.report(stage, done.step / done.last_step, snapshot),
    )
    return progress, math.ceil(progress.step / batches.per_pass)


def _count_steps(network: Network) -> int:
    size = len(network.tensors.frequency) * sum(len(level) for level in network.tensors.log_scales)
    return round(np.interp(np.log(size), np.log(_SIZES), _STEPS))


def _code_names(hierarchy: Hierarchy, classes: np.ndarray, guide: Guide) -> dict[str, str]:
    """Return the name of each code by the id of its topic. `classes` has those of each leaf."""
    codes = classes - guide.first_classes()
    names: dict[str, str] = {}
    for at, own in enumerate(guide.book.names):
        first_leaves = np.unique(codes[:, at], return_index=True)[1][: len(own)]
        names |= dict(zip(hierarchy.path_ids(first_leaves)[:, guide.level + at].tolist(), own, strict=True))
    return names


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
