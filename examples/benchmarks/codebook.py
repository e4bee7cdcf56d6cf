"""Compare `fit(labels=)` with a linear SVM that gets the same examples, on files of labelled texts.

Both learn from nine tenths of the rows. In those, a few rows of each class are given their code.
"""

import time

import numpy as np
import scipy.sparse as sp
import trees
from common import parser, print_table, with_embeddings
from datafiles import name_of
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.svm import LinearSVC

from hitopic import APHTM

COLUMNS = [
    "Unlabelled rows right",
    "Unseen rows right",
    "Examples that keep their code",
    "SVM: unlabelled rows right",
    "Open: rows of coded classes right",
    "Open: other rows get no code",
    "Time relative to a fit without labels",
]


def draw(labels, classes, per_class, random):
    """Return a mask of `per_class` rows of each class, and of at most about half of it."""
    members = (random.permutation(np.flatnonzero(labels == name)) for name in classes)
    chosen = [rows[: min(per_class, len(rows) // 2 + 1)] for rows in members]
    return np.isin(np.arange(len(labels)), np.concatenate(chosen))


def codes(corpus, seen, given, n_topics, seed):
    """Return the name of each row's root, and the CPU seconds of the fit."""
    labels = np.where(given, corpus.labels.astype(object), None)[seen] if given.any() else None
    vectors, start = None if corpus.embeddings is None else corpus.embeddings[seen], time.process_time()
    model = APHTM(n_topics, random_state=seed).fit(corpus.counts[seen], labels=labels, embeddings=vectors)
    seconds = time.process_time() - start
    names = {topic.id: topic.name or "" for topic in model.get_topic_tree().levels[0]}
    return np.array(
        [names[id] for id in model.predict_path(corpus.counts, embeddings=corpus.embeddings)[:, 0]]
    ), seconds


def score(corpus, per_class, seed):
    random, truth = np.random.default_rng(seed), corpus.labels
    seen = random.random(len(truth)) < 0.9
    classes, known = np.unique(truth[seen]), np.where(seen, truth, "")
    given, shape = draw(known, classes, per_class, random), (len(classes), 3 * len(classes))
    found, seconds = codes(corpus, seen, given, shape, seed)
    features = TfidfTransformer(sublinear_tf=True).fit(corpus.counts[seen]).transform(corpus.counts)
    if corpus.embeddings is not None:
        features = sp.hstack([features, corpus.embeddings], format="csr")
    svm = LinearSVC(tol=0.01).fit(features[given], truth[given]).predict(features)
    closed = [np.mean((found == truth)[rows]) for rows in (seen & ~given, ~seen, given)]

    half, is_coded = draw(known, classes[::2], per_class, random), np.isin(truth, classes[::2])
    partly = codes(corpus, seen, half, "auto", seed)[0]
    opened = np.mean((partly == truth)[is_coded & ~half]), np.mean(partly[~is_coded] == "")
    plain_seconds = codes(corpus, seen, np.zeros_like(given), shape, seed)[1]
    return [*closed, np.mean((svm == truth)[~given]), *opened, seconds / plain_seconds]


def main():
    arguments = parser(__doc__)
    arguments.add_argument("files", nargs="+", help="files of labelled texts")
    arguments.add_argument("--examples", nargs="+", type=int, default=[5, 30], help="coded rows per class")
    arguments.add_argument("--embeddings", nargs="+", help="one file of embeddings for each file of texts")
    arguments.add_argument("--seeds", type=int, default=1)
    given = arguments.parse_args()
    corpora = {name_of(path): trees.load(path, embeddings) for path, embeddings in with_embeddings(given)}
    for per_class in given.examples:
        rows = {
            name: np.mean([score(corpus, per_class, seed) for seed in range(given.seeds)], axis=0)
            for name, corpus in corpora.items()
        }
        rows["Mean"] = np.mean(list(rows.values()), axis=0)
        print_table(
            f"{per_class} examples", ["Corpus", *COLUMNS], ([name, *row] for name, row in rows.items())
        )


if __name__ == "__main__":
    main()
