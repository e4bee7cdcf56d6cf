"""Score and time APHTM's tree beside the trees of other tools, on files of labelled texts.

Roots are scored against the part of a label before its "/". No fit sees a label.
"""

from functools import partial
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np
import tree_peers as peers
from common import parser, print_table, timed, with_embeddings
from datafiles import count_words, name_of, read_embeddings, read_texts
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

from hitopic import APHTM, metrics

SEEDS = (0, 1, 2)
COLUMNS = [
    "Root NMI",
    "Middle NMI",
    "Leaf NMI",
    "Purity",
    "Root agreement between runs",
    "Leaf agreement between runs",
    "Describes",
    "Identifies",
    "Single-child parents",
    "Near-empty leaves",
]


class Corpus(NamedTuple):
    texts: list
    labels: np.ndarray
    counts: object
    embeddings: object


def load(path, embeddings=None):
    """Read labelled texts and any file of their embeddings. Texts with no counted word are left out."""
    texts, labels = read_texts(path, "label")
    counts = count_words(texts)[0]
    kept = np.flatnonzero(counts.getnnz(axis=1))
    vectors = read_embeddings(embeddings, len(texts))[kept] if embeddings else None
    return Corpus(texts[kept].tolist(), labels[kept], counts[kept], vectors)


def fit_and_file(corpus, train, seed, estimator=APHTM, embeddings=(), **options):
    """Fit on the rows `train`, and assign all rows. `embeddings` names the steps that get them."""
    model = estimator(random_state=seed, **options)
    model.fit(corpus.counts[train], embeddings=corpus.embeddings[train] if "fit" in embeddings else None)
    return filing_of(model, corpus.counts, corpus.embeddings if "predict" in embeddings else None)


def filing_of(model, counts, embeddings=None):
    tree = model.get_topic_tree([str(column) for column in range(counts.shape[1])])
    # A row that is nothing but boilerplate has no topic, and is scored as the first one's.
    index = {"": 0} | {topic.id: topic.index for topic in tree}
    keywords = [np.array([topic.words for topic in level], dtype=int) for level in tree.levels]
    return peers.Filing(np.vectorize(index.get)(model.predict_path(counts, embeddings=embeddings)), keywords)


WORDS_ONLY = {
    "**APHTM**": fit_and_file,
    '... `n_topics="auto"`': partial(fit_and_file, n_topics="auto"),
    "LSA, k-means, Ward": peers.on_lsa,
}
WITH_EMBEDDINGS = {
    "**APHTM**, embeddings in `fit` only": partial(fit_and_file, embeddings=["fit"]),
    "**APHTM**, embeddings in every call": partial(fit_and_file, embeddings=["fit", "predict"]),
    "Embeddings, k-means, Ward": peers.on_embeddings,
    "BERTopic": peers.bertopic,
    "EVoC": peers.evoc,
}


def score_one(filing, corpus):
    paths, labels = filing.paths, corpus.labels
    levels = list(zip(filing.keywords, paths.T, strict=True))
    edges = [np.unique([above, below], axis=1) for above, below in pairwise(paths.T)]
    n_children = [count for parents, _ in edges for count in np.unique(parents, return_counts=True)[1]]
    return {
        "Root NMI": normalized_mutual_info_score([label.partition("/")[0] for label in labels], paths[:, 0]),
        "Middle NMI": normalized_mutual_info_score(labels, paths[:, -2:][:, 0]),
        "Leaf NMI": normalized_mutual_info_score(labels, paths[:, -1]),
        "Purity": metrics.dendrogram_purity(paths, labels),
        "Describes": np.mean([metrics.describes(*level, corpus.counts) for level in levels]),
        "Identifies": np.mean([metrics.identifies(*level, corpus.counts) for level in levels]),
        "Single-child parents": np.mean(np.equal(n_children, 1)) if n_children else 0.0,
        "Near-empty leaves": np.mean(np.bincount(paths[:, -1], minlength=len(filing.keywords[-1])) < 3),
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
    for name, level in (("Root agreement between runs", 0), ("Leaf agreement between runs", -1)):
        pairs = combinations([filing.paths[:, level] for filing in filings], 2)
        scores[name] = np.mean([adjusted_rand_score(*pair) for pair in pairs])
    # The median leaves out the imports and the compiling of a first call.
    return [*(scores[name] for name in COLUMNS), np.median(seconds)]


def row(name, scores):
    return [name, *scores[:-1], f"{scores[-1]:.1f}"]


def main():
    arguments = parser(__doc__)
    arguments.add_argument("files", nargs="+", help="files of labelled texts")
    arguments.add_argument("--embeddings", nargs="+", help="one file of embeddings for each file of texts")
    arguments.add_argument(
        "--skip", nargs="*", default=[], help="leave out the methods whose names contain these words"
    )
    given = arguments.parse_args()
    methods = WORDS_ONLY | (WITH_EMBEDDINGS if given.embeddings else {})
    methods = {
        name: method for name, method in methods.items() if not any(word in name for word in given.skip)
    }
    header, results = ["Method", *COLUMNS, "Seconds"], []
    for path, embeddings in with_embeddings(given):
        corpus = load(path, embeddings)
        results.append({name: score(method, corpus) for name, method in methods.items()})
        print_table(name_of(path), header, [row(*result) for result in results[-1].items()])
    print_table(
        "Mean", header, [row(name, np.mean([each[name] for each in results], axis=0)) for name in methods]
    )


if __name__ == "__main__":
    main()
