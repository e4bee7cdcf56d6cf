"""What seed words, pretrained vectors, streaming and two processes do to APHTM's scores."""

import json
import os
import tempfile
from pathlib import Path

import numpy as np
import torch
from aphtm_quality import COLUMNS, SEEDS, row, score_aphtm
from common import load_corpora, parser, print_table

from hitopic import APHTM, metrics

THEMES = {
    "sci.med": ["medical", "disease", "doctor", "patients", "treatment"],
    "sci.space": ["space", "nasa", "orbit", "launch", "moon"],
    "rec.motorcycles": ["bike", "motorcycle", "ride", "riding", "helmet"],
}
EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
STREAM_BATCH = 2000


def quality(model, corpus):
    return metrics.report(model, corpus.test, words="distinct")["all"]["tq"]


def held(model, corpus, newsgroup, root=None):
    """Return a newsgroup's share in `root` (or the likeliest), and its purity."""
    roots, own = model.transform_levels(corpus.test)[0].argmax(axis=1), np.array(corpus.y_test) == newsgroup
    inside = roots == (np.bincount(roots[own]).argmax() if root is None else root)
    return inside[own].mean(), own[inside].mean()


def seed_rows(corpora, _data):
    news = corpora.load("20news")
    plain = [APHTM(random_state=seed).fit(news.train) for seed in SEEDS]
    plain_quality = np.mean([quality(model, news) for model in plain])
    for newsgroup, words in THEMES.items():
        models = [APHTM(seed_words={newsgroup: words}, random_state=seed) for seed in SEEDS]
        seeded = [model.fit(news.train, feature_names=news.vocabulary) for model in models]
        before = np.mean([held(model, news, newsgroup) for model in plain], axis=0)
        after = np.mean([held(model, news, newsgroup, 0) for model in seeded], axis=0)
        yield [newsgroup, *before, *after, plain_quality, np.mean([quality(model, news) for model in seeded])]


def vector_rows(corpora, data):
    from sentence_transformers import SentenceTransformer

    clinc, news = corpora.load("clinc"), corpora.load("20news")
    yield row("clinc", score_aphtm(clinc)[0])
    yield row(
        "... with MiniLM",
        score_aphtm(clinc, word_vectors=SentenceTransformer(EMBEDDER).encode(clinc.vocabulary))[0],
    )
    yield row(
        "20news with 300-d vectors",
        score_aphtm(news, word_vectors=np.load(data / "data/20news/vectors.npy"))[0],
    )


def share_of_a_job(rank, data, folder):
    torch.set_num_threads(1)
    torch.distributed.init_process_group("gloo", f"file://{folder}/store", world_size=2, rank=rank)
    news = load_corpora(data).load("20news")
    mine = [news.train[:3000], news.train[3000:]][rank]
    scores = [summary(APHTM(distributed=True, random_state=seed).fit(mine), news) for seed in SEEDS]
    Path(folder, f"{rank}.json").write_text(json.dumps(scores))
    torch.distributed.destroy_process_group()


def summary(model, corpus):
    return [quality(model, corpus), model.score(corpus.test)]


def scale_rows(corpora, data):
    news = corpora.load("20news")
    yield [
        "One process",
        *np.mean([summary(APHTM(random_state=s).fit(news.train), news) for s in SEEDS], axis=0),
    ]
    os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.spawn(share_of_a_job, (data, folder), nprocs=2)
        yield [
            "Two processes, with 3,000 and 7,730 rows",
            *np.mean(json.loads(Path(folder, "0.json").read_text()), axis=0),
        ]
    order = np.random.default_rng(0).permutation(news.train.shape[0])
    first, *later = (news.train[order[at : at + STREAM_BATCH]] for at in range(0, len(order), STREAM_BATCH))
    models = [APHTM(random_state=seed).partial_fit(first) for seed in SEEDS]
    yield [
        f"`partial_fit` on the first {STREAM_BATCH:,} rows",
        *np.mean([summary(m, news) for m in models], axis=0),
    ]
    for batch in later:
        for model in models:
            model.partial_fit(batch)
    yield ["... and then once on all the others", *np.mean([summary(m, news) for m in models], axis=0)]


TABLES = {
    "seeds": (
        ["Newsgroup", "Plain: held", "purity", "Seeded: held", "purity", "Plain TQ", "Seeded TQ"],
        seed_rows,
    ),
    "vectors": (["Corpus", *COLUMNS], vector_rows),
    "scale": (["20news", "TQ", "`score`"], scale_rows),
}

if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="+", choices=list(TABLES), default=list(TABLES))
    given = arguments.parse_args()
    for name in given.only:
        header, rows = TABLES[name]
        print_table(name, header, rows(load_corpora(given.data), given.data))
