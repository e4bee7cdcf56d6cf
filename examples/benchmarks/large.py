"""Score and time APHTM on a large file of labelled texts, and measure its memory.

Each fit sees all rows, runs in a fresh process, and is scored on the first 100,000 rows. Under torchrun,
each process fits its share of the rows instead.
"""

import os
import time

import numpy as np
import torch
import tree_peers as peers
import trees
from common import in_fresh_process, memory_gb, parser, print_table, sizes
from datafiles import count_words, name_of, read_texts
from sklearn.cluster import MiniBatchKMeans

from hitopic import APHTM

N_SCORED, N_HIDDEN = 100_000, 6
SCORES = ["Root NMI", "Middle NMI", "Leaf NMI", "Purity", "Describes", "Near-empty leaves"]


def scored(filing, corpus):
    head = corpus._replace(labels=corpus.labels[:N_SCORED], counts=corpus.counts[:N_SCORED])
    scores = trees.score_one(filing._replace(paths=filing.paths[:N_SCORED]), head)
    return [len(filing.keywords[-1]), *(scores[name] for name in SCORES)]


def aphtm(corpus, n_topics):
    APHTM(2, max_iter=1).fit(corpus.counts[:200])
    model, start = APHTM(n_topics, random_state=0), time.process_time()
    model.fit(corpus.counts)
    seconds, peak = time.process_time() - start, memory_gb("VmHWM")
    scores = scored(trees.filing_of(model, corpus.counts[:N_SCORED]), corpus)
    return {"cells": [*scores, f"{seconds:.1f}", f"{peak:.2f}"]}


def lsa(corpus):
    start = time.process_time()
    filing = peers.on_lsa(corpus, np.arange(len(corpus.labels)), 0, MiniBatchKMeans)
    seconds = time.process_time() - start
    return {"cells": [*scored(filing, corpus), f"{seconds:.1f}", f"{memory_gb('VmHWM'):.2f}"]}


def hidden_themes(corpus, path):
    """Hide a few classes of another file among the texts. Return the leaves, and the best leaf's mean F1."""
    texts, labels = read_texts(path, "label")
    classes = np.random.default_rng(0).choice(
        np.unique(labels), min(N_HIDDEN, len(set(labels))), replace=False
    )
    rows = np.flatnonzero(np.isin(labels, classes))
    counts = count_words([*texts[rows], *corpus.texts])[0]
    model = APHTM("auto", random_state=0).fit(counts)
    _, leaves, totals = np.unique(model.predict_path(counts)[:, -1], return_inverse=True, return_counts=True)
    held = [np.bincount(leaves[: len(rows)][labels[rows] == name], minlength=len(totals)) for name in classes]
    return [model.n_topics_, float(np.mean([np.max(2 * own / (own.sum() + totals)) for own in held]))]


def share_of_a_job(corpus):
    torch.distributed.init_process_group("gloo")
    rank, size = torch.distributed.get_rank(), torch.distributed.get_world_size()
    model = APHTM(distributed=True, random_state=0).fit(corpus.counts[rank::size])
    if rank == 0:
        scores = scored(trees.filing_of(model, corpus.counts[:N_SCORED]), corpus)
        print_table(f"{size} processes", ["Leaves", *SCORES], [scores])
    torch.distributed.destroy_process_group()


def main():
    arguments = parser(__doc__)
    arguments.add_argument("file", help="a file of labelled texts")
    arguments.add_argument("--topics", nargs="*", default=["8,32,128", "10,100,1000", "auto"])
    arguments.add_argument("--hide", metavar="FILE", help="hide six classes of this file among the texts")
    given = arguments.parse_args()
    corpus = trees.load(given.file)
    if "RANK" in os.environ:
        share_of_a_job(corpus)
        return
    counts = corpus._replace(texts=None)
    rows = [["LSA, MiniBatchKMeans, Ward", *in_fresh_process(lsa, counts)["cells"]]] if given.topics else []
    for text in given.topics:
        n_topics = text if text == "auto" else sizes(text)
        rows.append([f"APHTM({n_topics!r})", *in_fresh_process(aphtm, counts, n_topics)["cells"]])
    print_table(name_of(given.file), ["Method", "Leaves", *SCORES, "CPU seconds", "Peak GB"], rows)
    if given.hide:
        print_table("Hidden themes", ["Topics", "Mean F1"], [hidden_themes(corpus, given.hide)])


if __name__ == "__main__":
    main()
