"""NeuralNCPD on the UN tensor, 20 Newsgroups, tensorly's data sets and a very sparse tensor."""

import numpy as np
import scipy.sparse as sp
from common import in_fresh_process, load_corpora, parser, print_table
from ncpd_speed import RANKS, whole_fit
from sklearn.decomposition import NMF
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import normalized_mutual_info_score
from sklearn.pipeline import make_pipeline
from tensorly import datasets

from hitopic import NeuralNCPD

SEEDS = 3
HUGE_SHAPE, HUGE_NONZEROS = (2000, 200, 20000), 100_000


def huge_fit(_corpora):
    rng = np.random.default_rng(0)
    coords = tuple(rng.integers(size, size=HUGE_NONZEROS) for size in HUGE_SHAPE)
    X = sp.coo_array((rng.random(HUGE_NONZEROS), coords), shape=HUGE_SHAPE)
    return {"finite": bool(np.isfinite(NeuralNCPD(random_state=0).fit_transform(X)).all())}


def error_rows(corpora):
    tensors = {
        "UN, 32/8/2": (corpora.un_tensor()[0], RANKS),
        "Indian Pines, 8/4/2": (np.array(datasets.load_indian_pines().tensor), (8, 4, 2)),
        "IL-2 with missing entries, 8/4/2": (np.array(datasets.load_IL2data().tensor), (8, 4, 2)),
    }
    for name, (X, ranks) in tensors.items():
        for steps in ("auto", 0):
            fits = [NeuralNCPD(ranks, max_iter=steps, missing="impute", random_state=s) for s in range(SEEDS)]
            worst = np.max([model.fit(X).reconstruction_errors_[::-1] for model in fits], axis=0)
            yield [name if steps else "the same, no backpropagation", *(f"{e:.4f}" for e in worst)]


def newsgroup_rows(corpora):
    news = corpora.load("20news")
    models = {
        "NeuralNCPD, 20/6/2, on counts": lambda seed: NeuralNCPD((20, 6, 2), random_state=seed),
        "NMF(20) on TF-IDF": lambda seed: make_pipeline(TfidfTransformer(), NMF(20, random_state=seed)),
    }
    parts = ((news.train, news.y_train), (news.test, news.y_test))
    for name, make in models.items():
        fits = [make(seed).fit(news.train) for seed in range(SEEDS)]
        scores = [[normalized_mutual_info_score(y, m.transform(X).argmax(1)) for X, y in parts] for m in fits]
        yield [name, *np.mean(scores, axis=0)]


if __name__ == "__main__":
    data = parser(__doc__).parse_args().data
    corpora = load_corpora(data)
    print_table(
        f"Error, worst of {SEEDS} seeds", ["Tensor", "Leaves", "Middle", "Roots"], error_rows(corpora)
    )
    print_table(f"Leaf NMI, mean of {SEEDS} seeds", ["Model", "Training", "Test"], newsgroup_rows(corpora))
    jobs = {"UN, 32/8/2": whole_fit, f"{HUGE_SHAPE} with {HUGE_NONZEROS:,} nonzeros": huge_fit}
    peaks = [[name, f"{in_fresh_process(job, data)['peak_gb']:.2f}"] for name, job in jobs.items()]
    print_table("Peak memory of the whole process", ["Fit", "GB"], peaks)
