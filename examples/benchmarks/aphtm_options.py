"""What seed words, pretrained vectors, streaming and two processes do to APHTM's scores."""

import json
import os
import tempfile
from pathlib import Path

import numpy as np
import torch
from aphtm_quality import COLUMNS, SEEDS, row, score_aphtm
from common import parser, print_table
from datafiles import name_of, read_counts, read_vectors

from hitopic import APHTM, metrics

# The most rows in one batch of the stream, and in the smaller share of two processes.
STREAM_BATCH, SMALLER_SHARE = 2000, 3000


def quality(model, corpus):
    return metrics.report(model, corpus.test, words="distinct")["all"]["tq"]


def recall_and_precision(model, corpus, label, root=None):
    """Score `root` as a class of the test rows. By default it is the root that has most rows of the label."""
    roots, own = model.transform_levels(corpus.test)[0].argmax(axis=1), corpus.test_labels == label
    inside = roots == (np.bincount(roots[own]).argmax() if root is None else root)
    return inside[own].mean(), own[inside].mean()


def seed_rows(corpus, plain, themes):
    plain_quality = np.mean([quality(model, corpus) for model in plain])
    for label, *words in themes:
        models = [APHTM(seed_words={label: words}, random_state=seed) for seed in SEEDS]
        seeded = [model.fit(corpus.train, feature_names=corpus.vocabulary) for model in models]
        before = np.mean([recall_and_precision(model, corpus, label) for model in plain], axis=0)
        after = np.mean([recall_and_precision(model, corpus, label, 0) for model in seeded], axis=0)
        yield [label, *before, *after, plain_quality, np.mean([quality(model, corpus) for model in seeded])]


def share_of_a_job(rank, corpus, n_first, folder):
    torch.set_num_threads(1)
    torch.distributed.init_process_group("gloo", f"file://{folder}/store", world_size=2, rank=rank)
    mine = [corpus.train[:n_first], corpus.train[n_first:]][rank]
    scores = [summary(APHTM(distributed=True, random_state=seed).fit(mine), corpus) for seed in SEEDS]
    Path(folder, f"{rank}.json").write_text(json.dumps(scores))
    torch.distributed.destroy_process_group()


def summary(model, corpus):
    return [quality(model, corpus), model.score(corpus.test)]


def scale_rows(corpus, plain):
    def mean(models):
        return np.mean([summary(model, corpus) for model in models], axis=0)

    yield ["One process", *mean(plain)]
    n_rows = corpus.train.shape[0]
    n_first, step = min(SMALLER_SHARE, n_rows // 3), min(STREAM_BATCH, n_rows // 2)
    os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.spawn(share_of_a_job, (corpus, n_first, folder), nprocs=2)
        scores = np.mean(json.loads(Path(folder, "0.json").read_text()), axis=0)
    yield [f"Two processes, with {n_first:,} and {n_rows - n_first:,} rows", *scores]
    order = np.random.default_rng(0).permutation(n_rows)
    first, *later = (corpus.train[order[at : at + step]] for at in range(0, n_rows, step))
    models = [APHTM(random_state=seed).partial_fit(first) for seed in SEEDS]
    yield [f"`partial_fit` on the first {step:,} rows", *mean(models)]
    for batch in later:
        for model in models:
            model.partial_fit(batch)
    yield ["... and then once on all the others", *mean(models)]


def main():
    arguments = parser(__doc__)
    arguments.add_argument("file", help="a file of counts or of texts")
    arguments.add_argument(
        "--seed", nargs="+", action="append", default=[], metavar="WORD", help="a label, then its seed words"
    )
    arguments.add_argument(
        "--word-vectors", metavar="FILE", help="one vector for each word of the vocabulary"
    )
    arguments.add_argument("--scale", action="store_true", help="score two processes, and a stream")
    given = arguments.parse_args()
    if not (given.seed or given.word_vectors or given.scale):
        arguments.error("pass at least one of --seed, --word-vectors and --scale")
    corpus, name = read_counts(given.file), name_of(given.file)
    for label, *words in given.seed:
        if not words or corpus.test_labels is None or label not in corpus.test_labels:
            arguments.error(f"--seed needs a label of the test rows, and then words; got {[label, *words]}")
    if given.word_vectors:
        scores = score_aphtm(corpus, word_vectors=read_vectors(given.word_vectors, len(corpus.vocabulary)))
        print_table("Pretrained word vectors", ["Corpus", *COLUMNS], [row(name, scores[0])])
    plain = [APHTM(random_state=seed).fit(corpus.train) for seed in SEEDS if given.seed or given.scale]
    if given.seed:
        header = [f"{model}: {score}" for model in ("Plain", "Seeded") for score in ("recall", "precision")]
        header = ["Label", *header, "Plain: TQ", "Seeded: TQ"]
        print_table("Seed words", header, seed_rows(corpus, plain, given.seed))
    if given.scale:
        print_table("Streams and processes", [name, "TQ", "`score`"], scale_rows(corpus, plain))


if __name__ == "__main__":
    main()
