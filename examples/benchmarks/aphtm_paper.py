"""Score APHTM(learn_from="words") as the paper does, with each path turned off and each departure undone."""

import time
import warnings
from dataclasses import replace
from functools import partial
from unittest.mock import patch

import numpy as np
import trees
from common import parser, print_table, timed
from datafiles import name_of, read_counts, read_vectors
from sklearn.decomposition import NMF
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import normalized_mutual_info_score

from hitopic import APHTM, metrics
from hitopic._aphtm import objective
from hitopic._aphtm.words import fitting, network, training

SIZES = (8, 32, 128)
COLUMNS = ["NPMI", "TU", "TQ", "CLNPMI", "Root NMI", "Leaves used", "`score`"]
PATHS = {
    "no anchor clustering": {"cluster_weight": 0},
    "no intra-topic path": {"intra_weight": 0, "graph_strength": 0},
    "no inter-topic path": {"inter_weight": 0},
    "no contrastive path": {"contrastive_weight": 0},
}


def setting(owner, name, value):
    return partial(patch.object, owner, name, value)


DEPARTURES = {
    "predicts the words that it reads": partial(patch, "hitopic._aphtm.batches._halves", lambda X, _: (X, X)),
    "encoder is not bounded": setting(
        fitting, "WORD_ENCODING", replace(network.WORD_ENCODING, max_correction=100.0)
    ),
    "words weigh the same": setting(network, "word_rarity", lambda support, _: 1.0 * (support > 0)),
    "logits have no frequency": setting(network, "_FREQUENCY_POWER", 0.0),
    "no likelihood of the leaves": setting(training, "_LEAF_WEIGHT", 0.0),
    "all levels cluster alike": setting(training, "_UPPER_CLUSTERING", 1.0),
    "KL at full weight": setting(objective, "_KL_WEIGHT", 3.3),
}


def score_fit(corpus, **options):
    """Return the scores of the test rows, the number of topics without a child, and the fit's CPU seconds."""
    model = APHTM(SIZES, learn_from="words", **options)
    seconds = timed(model.fit, corpus.train, clock=time.process_time)[1]
    words = metrics.report(model, corpus.test, words="probable")["all"]
    roots, *_, leaves = (level.argmax(axis=1) for level in model.transform_levels(corpus.test))
    nmi = np.nan if corpus.test_labels is None else normalized_mutual_info_score(corpus.test_labels, roots)
    childless = sum(edges.shape[1] - len(set(edges.argmax(axis=1))) for edges in model.hierarchy_)
    scores = [words[name] for name in ("npmi", "tu", "tq", "clnpmi")]
    return [*scores, nmi, len(set(leaves)) / SIZES[-1], model.score(corpus.test), childless, seconds]


def row(name, corpus, n_seeds, **options):
    runs = np.array([score_fit(corpus, random_state=seed, **options) for seed in range(n_seeds)])
    *means, _, seconds = runs.mean(axis=0)
    quality = runs[:, COLUMNS.index("TQ")]
    spread = f"{quality.min():.3f} to {quality.max():.3f}" if n_seeds > 1 else ""
    return [name, *means, spread, int(runs[:, -2].sum()), f"{seconds:.0f}"]


def rows(corpus, given):
    yield row("The corpus's vectors", corpus, given.seeds)
    if given.word_vectors:
        vectors = read_vectors(given.word_vectors, len(corpus.vocabulary))
        yield row("With pretrained vectors", corpus, given.seeds, word_vectors=vectors)
    for name, options in PATHS.items() if given.paths else ():
        yield row(name, corpus, given.seeds, **options)
    for name, change in DEPARTURES.items() if given.departures else ():
        with change():
            yield row(name, corpus, given.seeds)


def fit_nmf(X):
    weighted = TfidfTransformer().fit_transform(X)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return [NMF(size, init="nndsvda", random_state=0).fit(weighted) for size in SIZES]


def tree_rows(path):
    corpus = trees.load(path)
    for source in ("documents", "words"):
        yield trees.row(f'`"{source}"`', trees.score(partial(trees.fit_and_file, learn_from=source), corpus))


def main():
    arguments = parser(__doc__)
    arguments.add_argument("files", nargs="+", help="files of counts or of texts")
    arguments.add_argument("--word-vectors", metavar="FILE", help="one vector for each word")
    arguments.add_argument("--paths", action="store_true", help="turn each of the four paths off")
    arguments.add_argument("--departures", action="store_true", help="undo each departure from the paper")
    arguments.add_argument("--nmf", action="store_true", help="time three fits of NMF, one for each level")
    arguments.add_argument("--trees", action="store_true", help="score both models' trees on labelled texts")
    arguments.add_argument("--seeds", type=int, default=3, help="the number of fits for each row")
    given = arguments.parse_args()
    for path in given.files:
        if given.trees:
            print_table(name_of(path), ["`learn_from`", *trees.COLUMNS, "Seconds"], tree_rows(path))
            continue
        corpus = read_counts(path)
        header = ["Model", *COLUMNS, "TQ by seed", "Childless", "CPU seconds"]
        print_table(name_of(path), header, rows(corpus, given))
        if given.nmf:
            print(f"\nNMF: {timed(fit_nmf, corpus.train, clock=time.process_time)[1]:.0f} CPU seconds")


if __name__ == "__main__":
    main()
