"""Score and time APHTM's tree beside other tools', on any files of labelled texts.

A file has one JSON object a line, such as {"text": "...", "label": "sport/hockey"}, and may be gzipped.
Roots are scored against the part of a label before its "/". No fit sees a label.
"""

import argparse
import gzip
import json
from functools import partial
from itertools import combinations, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tree_peers as peers
from common import print_table, timed
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score
from sklearn.preprocessing import normalize

from hitopic import APHTM, metrics

SEEDS = (0, 1, 2)
ENCODER, ENCODER_TOKENS = "sentence-transformers/all-MiniLM-L6-v2", 128
COLUMNS = [
    "Root",
    "Middle",
    "Leaf",
    "Purity",
    "Steady roots",
    "Steady leaves",
    "Describes",
    "Identifies",
    "Lonely",
    "Idle",
]


class Corpus(NamedTuple):
    texts: list
    labels: np.ndarray
    counts: object
    embeddings: object


def read_records(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
        records = [json.loads(line) for line in file if line.strip()]
    for number, record in enumerate(records, 1):
        if not isinstance(record.get("text"), str) or record.get("label") is None:
            raise SystemExit(f'{path}: record {number} needs a "text" and a "label".')
    return [record["text"] for record in records], np.array([str(record["label"]) for record in records])


def embed(texts, cache):
    if not cache.exists():
        from sentence_transformers import SentenceTransformer

        encoder = SentenceTransformer(ENCODER)
        encoder.max_seq_length = ENCODER_TOKENS
        cache.parent.mkdir(parents=True, exist_ok=True)
        np.save(cache, encoder.encode(texts, show_progress_bar=True))
    vectors = np.load(cache)
    if len(vectors) != len(texts):
        raise SystemExit(f"{cache} has {len(vectors)} rows for {len(texts)} texts. Delete it.")
    return normalize(vectors)


def load(path, cache):
    texts, labels = read_records(path)
    counts = CountVectorizer(stop_words="english", min_df=5).fit_transform(texts)
    kept = np.flatnonzero(counts.getnnz(axis=1))
    vectors = embed(texts, cache / f"{path.name}.npy")[kept] if cache else None
    return Corpus([texts[row] for row in kept], labels[kept], counts[kept], vectors)


def aphtm(corpus, train, seed, taught=False, told=False, **options):
    """With `taught` the fit gets the embeddings, and with `told` the filing gets them too."""
    model = APHTM(random_state=seed, **options)
    model.fit(corpus.counts[train], embeddings=corpus.embeddings[train] if taught else None)
    return filing_of(model, corpus.counts, corpus.embeddings if told else None)


def filing_of(model, counts, embeddings=None):
    tree = model.get_topic_tree([str(column) for column in range(counts.shape[1])])
    # A row that is nothing but boilerplate has no topic, and is scored as the first one's.
    index = {"": 0} | {topic.id: topic.index for topic in tree}
    keywords = [np.array([topic.words for topic in level], dtype=int) for level in tree.levels]
    return peers.Filing(np.vectorize(index.get)(model.predict_path(counts, embeddings=embeddings)), keywords)


WORDS_ONLY = {
    "**APHTM**": aphtm,
    '... `n_topics="auto"`': partial(aphtm, n_topics="auto"),
    "LSA, k-means, Ward": peers.on_lsa,
}
WITH_EMBEDDINGS = {
    "**APHTM**, MiniLM in the fit only": partial(aphtm, taught=True),
    "**APHTM**, MiniLM throughout": partial(aphtm, taught=True, told=True),
    "MiniLM, k-means, Ward": peers.on_embeddings,
    "BERTopic on MiniLM": peers.bertopic,
    "EVoC on MiniLM": peers.evoc,
}


def score_one(filing, corpus):
    paths, labels = filing.paths, corpus.labels
    levels = list(zip(filing.keywords, paths.T, strict=True))
    edges = [np.unique([above, below], axis=1) for above, below in pairwise(paths.T)]
    n_children = [count for parents, _ in edges for count in np.unique(parents, return_counts=True)[1]]
    return {
        "Root": normalized_mutual_info_score([label.partition("/")[0] for label in labels], paths[:, 0]),
        "Middle": normalized_mutual_info_score(labels, paths[:, -2:][:, 0]),
        "Leaf": normalized_mutual_info_score(labels, paths[:, -1]),
        "Purity": metrics.dendrogram_purity(paths, labels),
        "Describes": np.mean([metrics.describes(*level, corpus.counts) for level in levels]),
        "Identifies": np.mean([metrics.identifies(*level, corpus.counts) for level in levels]),
        "Lonely": np.mean(np.equal(n_children, 1)) if n_children else 0.0,
        "Idle": np.mean(np.bincount(paths[:, -1], minlength=len(filing.keywords[-1])) < 3),
    }


def score(method, corpus):
    """Each fit has its own seed and its own nine tenths of the rows."""
    n_rows = len(corpus.labels)
    samples = [np.sort(np.random.default_rng(seed).permutation(n_rows)[: n_rows * 9 // 10]) for seed in SEEDS]
    filings, seconds = zip(
        *(timed(method, corpus, rows, seed) for rows, seed in zip(samples, SEEDS, strict=True)), strict=True
    )
    runs = [score_one(filing, corpus) for filing in filings]
    scores = {name: np.mean([run[name] for run in runs]) for name in runs[0]}
    for name, level in (("Steady roots", 0), ("Steady leaves", -1)):
        pairs = combinations([filing.paths[:, level] for filing in filings], 2)
        scores[name] = np.mean([adjusted_rand_score(*pair) for pair in pairs])
    # The median leaves out the imports and the compiling of a first call.
    return [*(scores[name] for name in COLUMNS), np.median(seconds)]


def row(name, scores):
    return [name, *scores[:-1], f"{scores[-1]:.1f}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument(
        "--embeddings",
        type=Path,
        metavar="FOLDER",
        help="also compare on MiniLM, whose vectors are kept here",
    )
    parser.add_argument(
        "--skip", nargs="*", default=[], help="leave out the methods whose names hold these words"
    )
    given = parser.parse_args()
    methods = WORDS_ONLY | (WITH_EMBEDDINGS if given.embeddings else {})
    methods = {
        name: method for name, method in methods.items() if not any(word in name for word in given.skip)
    }
    header, results = ["Method", *COLUMNS, "Seconds"], []
    for path in given.files:
        corpus = load(path, given.embeddings)
        results.append({name: score(method, corpus) for name, method in methods.items()})
        print_table(path.name, header, [row(*result) for result in results[-1].items()])
    print_table(
        "Mean", header, [row(name, np.mean([each[name] for each in results], axis=0)) for name in methods]
    )


if __name__ == "__main__":
    main()
