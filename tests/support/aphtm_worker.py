"""One process of a two-process job: python aphtm_worker.py RANK FOLDER."""

import os
import pickle
import sys
from datetime import timedelta
from pathlib import Path

import numpy as np
import torch
import torch.distributed as dist
from planted import planted

from hitopic import APHTM
from hitopic._aphtm.batches import Batches
from hitopic._aphtm.checkpoint import Checkpoint
from hitopic._aphtm.course import Course, progress_bar
from hitopic._aphtm.encoding import ENCODING
from hitopic._aphtm.initialization import initial_tensors
from hitopic._aphtm.network import Network
from hitopic._aphtm.training import Trainer
from hitopic._clusters.fitting import fit_leaves
from hitopic._clusters.reading.boilerplate import Boilerplate
from hitopic._clusters.reading.corpus import Corpus
from hitopic._clusters.scorer import Scorer
from hitopic._clusters.words.space import learn_word_space
from hitopic._compute.distributed import ProcessGroup
from hitopic._keywords import RANKING, measure_cohesion

DATA = planted(n_documents=600)
EMBEDDINGS = np.eye(8)[DATA.themes] + np.eye(8)[4 + DATA.themes // 2]
EMBEDDINGS += np.random.default_rng(0).normal(0, 0.1, EMBEDDINGS.shape)
# The first rows have one code, and the last ones another.
CODES = np.full(len(DATA.themes), None)
CODES[0:24:4], CODES[-21::4] = "first", "last"
# Only rows of process 1 have this footer.
SIGNED = np.hstack([DATA.X.toarray(), np.outer(np.arange(600) >= 300, np.ones(20))])
CPU = torch.device("cpu")
SHARES = {"uneven": [slice(0, 130), slice(130, 600)], "empty": [slice(0, 0), slice(0, 600)]}


def start(corpus):
    course = Course(Checkpoint(None, corpus.processes, list), progress_bar(False), corpus.seed)
    fitted = fit_leaves(corpus, (2, 4), 0.4, None, None, CPU, course)
    tensors = initial_tensors(fitted, corpus, (), CPU).map(torch.tensor)
    return Network(tensors, ENCODING, fitted.leaves.parents), Scorer(fitted.leaves, CPU, torch.float32)


def statistics(X, processes):
    """Everything that is summed over processes."""
    corpus = Corpus(X, processes, seed=0)
    weights, generator = np.ones(X.shape[1]), torch.Generator().manual_seed(0)
    space = learn_word_space(corpus.sample, weights, 4, 0.4, None, processes, generator, CPU)
    logits = [np.kron(np.eye(6), np.linspace(5, 3, 12))]
    cohesion = measure_cohesion(
        logits, corpus.word_counts / corpus.word_counts.sum(), corpus.sample, RANKING, corpus.processes.total
    )
    words = space.documents.words.numpy()
    return {
        "counts": corpus.word_counts,
        "graph": space.graph.toarray(),
        "cosines": words @ words.T,
        "cohesion": cohesion[0].values,
    }


def gradients(X, processes):
    """The summed gradient, and this process's own part of it."""
    corpus = Corpus(X, processes, seed=0)
    network, scorer = start(corpus)
    batch = Batches(corpus, None, CPU, hold_out=False)[0]
    trainer = Trainer(network, scorer, 0.01, processes, 0)
    summed = trainer.gradients(batch, 0)[0]
    trainer.processes = alone = ProcessGroup()
    alone.rank = processes.rank
    return summed, trainer.gradients(batch, 0)[0]


def failure(X, embeddings=None, **options):
    try:
        APHTM(**{"n_topics": (2, 4), **options}, distributed=True).fit(X, embeddings=embeddings)
    except (ValueError, RuntimeError) as error:
        return str(error)
    return "no error"


def main(rank, folder):
    dist.init_process_group("gloo", f"file://{folder}/store", timedelta(seconds=120), world_size=2, rank=rank)
    results = {}
    for name, shares in SHARES.items():
        X = DATA.X[shares[rank]]
        model = APHTM((2, 4), distributed=True, checkpoint=folder / "fit.npz").fit(X).partial_fit(X)
        results[name] = {
            "model": model,
            "from words": APHTM(
                (2, 4), learn_from="words", distributed=True, max_iter=60, random_state=0
            ).fit(X),
            "auto": APHTM("auto", distributed=True, max_iter=1).fit(X, embeddings=EMBEDDINGS[shares[rank]]),
            "coded": APHTM((3, 4), distributed=True, max_iter=1).fit(X, labels=CODES[shares[rank]]),
            "footer": Boilerplate.learn(SIGNED[shares[rank]], ProcessGroup(True)),
            "statistics": statistics(X, ProcessGroup(True)),
            "gradients": gradients(X, ProcessGroup(True)),
        }
    results["words"] = failure(DATA.X[:, : 72 - rank])
    results["topics"] = failure(DATA.X, n_topics=(2, 4 + rank))
    results["embeddings"] = failure(DATA.X, EMBEDDINGS if rank else None)
    results["negative"] = failure(DATA.X * (1 - 2 * rank))
    if rank:
        (folder / "1.pickle").write_bytes(pickle.dumps(results))
        step = Trainer.step
        Trainer.step = lambda *arguments: os._exit(3) if arguments[2] == 5 else step(*arguments)
    results["death"] = failure(DATA.X)
    (folder / "0.pickle").write_bytes(pickle.dumps(results))
    # Otherwise a thread of gloo can outlive the interpreter and abort the process.
    dist.destroy_process_group()


if __name__ == "__main__":
    main(int(sys.argv[1]), Path(sys.argv[2]))
