"""Score NeuralNCPD on your tensor and counts, on the data sets of tensorly, and on a huge sparse tensor."""

import time

import numpy as np
import scipy.sparse as sp
from common import in_fresh_process, parser, print_table, sizes, timed
from datafiles import name_of, read_counts, read_tensor
from sklearn.decomposition import NMF
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import normalized_mutual_info_score
from sklearn.pipeline import make_pipeline
from tensorly import datasets

from hitopic import NeuralNCPD

SEEDS = 3
COARSE, FEW, MANY = (2, 8), 32, 256
HUGE_SHAPE, HUGE_NONZEROS = (2000, 200, 20000), 100_000


def huge_fit():
    rng = np.random.default_rng(0)
    coords = tuple(rng.integers(size, size=HUGE_NONZEROS) for size in HUGE_SHAPE)
    X = sp.coo_array((rng.random(HUGE_NONZEROS), coords), shape=HUGE_SHAPE)
    return {"finite": bool(np.isfinite(NeuralNCPD(random_state=0).fit_transform(X)).all())}


def error_rows(path, ranks):
    tensors = {
        **({name_of(path): (read_tensor(path), ranks)} if path else {}),
        "Indian Pines": (np.array(datasets.load_indian_pines().tensor), (8, 4, 2)),
        "IL-2, which has missing entries": (np.array(datasets.load_IL2data().tensor), (8, 4, 2)),
    }
    for name, (X, ranks) in tensors.items():
        for steps in ("auto", 0):
            fits = [NeuralNCPD(ranks, max_iter=steps, missing="impute", random_state=s) for s in range(SEEDS)]
            worst = np.max([model.fit(X).reconstruction_errors_[::-1] for model in fits], axis=0)
            yield [name if steps else "... without backpropagation", ranks, *(f"{e:.4f}" for e in worst)]


def label_rows(corpus):
    models = {
        "NeuralNCPD((20, 6, 2)) on counts": lambda seed: NeuralNCPD((20, 6, 2), random_state=seed),
        "NMF(20) on TF-IDF": lambda seed: make_pipeline(TfidfTransformer(), NMF(20, random_state=seed)),
    }
    parts = ((corpus.train, corpus.train_labels), (corpus.test, corpus.test_labels))
    for name, make in models.items():
        fits = [make(seed).fit(corpus.train) for seed in range(SEEDS)]
        scores = [[normalized_mutual_info_score(y, m.transform(X).argmax(1)) for X, y in parts] for m in fits]
        yield [name, *np.mean(scores, axis=0)]


def leaves_row(path):
    X, seconds, errors = read_counts(path).train, [], []
    for n_leaves in (FEW, MANY):
        model = NeuralNCPD((*COARSE, n_leaves), device="cpu", n_jobs=1, random_state=0)
        seconds.append(timed(model.fit, X, clock=time.process_time)[1])
        errors.append(f"{model.reconstruction_errors_[-1]:.4f}")
    return [name_of(path), *(f"{value:.1f}" for value in (*seconds, seconds[1] / seconds[0])), *errors]


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--tensor", help="a file with a tensor")
    arguments.add_argument("--ranks", type=sizes, default=(32, 8, 2), help="its three ranks, largest first")
    arguments.add_argument("--labelled", metavar="COUNTS", help="compare the leaves with this file's labels")
    arguments.add_argument("--leaves", nargs="+", metavar="COUNTS", help=f"time {FEW} and {MANY} leaves")
    given = arguments.parse_args()
    if len(given.ranks) != 3:
        arguments.error(f"--ranks needs three numbers, such as 32,8,2; got {given.ranks}")
    if given.labelled:
        corpus = read_counts(given.labelled)
        if corpus.train_labels is None:
            arguments.error(f"--labelled needs a file with labels, and {given.labelled} has none")
        print_table(
            f"Leaf NMI, mean of {SEEDS} seeds", ["Model", "Training rows", "Test rows"], label_rows(corpus)
        )
    header = ["Tensor", "Ranks", "Error of the leaves", "Error of the middle level", "Error of the roots"]
    print_table(f"The worst of {SEEDS} seeds", header, error_rows(given.tensor, given.ranks))
    peak = in_fresh_process(huge_fit)["peak_gb"]
    print(f"\nA tensor of shape {HUGE_SHAPE} with {HUGE_NONZEROS:,} nonzeros needs {peak:.2f} GB.")
    if given.leaves:
        header = [f"CPU seconds, {FEW} leaves", f"CPU seconds, {MANY} leaves", "Ratio"]
        header = ["Corpus", *header, f"Error, {FEW} leaves", f"Error, {MANY} leaves"]
        print_table("Many leaves", header, map(leaves_row, given.leaves))


if __name__ == "__main__":
    main()
