"""NeuralNCPD's Poisson loss beside pyttb's cp_apr, and its topics from documents beside those from cells."""

import numpy as np
import pandas as pd
import pyttb
import tensorly as tl
from common import load_corpora, parser, print_table, timed
from scipy.special import kl_div
from sklearn.feature_extraction.text import CountVectorizer

from hitopic import LabeledTensor, NeuralNCPD

SEEDS, TARGET = range(5), 2.19
# cp_apr is looked at every few iterations, and given up after many.
PEER_STEP, PEER_MOST = 5, 100


def mean_deviance(X, model):
    # Least squares can predict a rate of 0 for a count, which would make the deviance infinite.
    return 2 * kl_div(X, model.clip(1e-9)).mean()


def ours(X, seed, **options):
    model, seconds = timed(NeuralNCPD((2, 4, 12), random_state=seed, **options).fit, X)
    return [mean_deviance(X, tl.cp_to_tensor(cp)) for cp in model.cp_tensors_[::-1]], seconds


def cp_apr(X, seed):
    """Return the deviance, iterations and seconds of one start, which stops once it reaches the target."""
    random, tensor = np.random.default_rng(seed), pyttb.tensor(X.astype(float))
    model, seconds, iterations = pyttb.ktensor([random.random((size, 12)) for size in X.shape]), 0.0, 0
    while iterations < PEER_MOST:
        (model, *_), more = timed(
            lambda m: pyttb.cp_apr(tensor, 12, init=m, maxiters=PEER_STEP, printitn=0), model
        )
        seconds, iterations = seconds + more, iterations + PEER_STEP
        if (deviance := mean_deviance(X, model.full().data)) <= TARGET:
            break
    return deviance, iterations, seconds


def taxi_rows(X):
    for name, options in {
        '`loss="poisson"`': {"loss": "poisson"},
        '... `linkage="ward"`': {"loss": "poisson", "linkage": "ward"},
        "... `n_init=1`": {"loss": "poisson", "n_init": 1},
        '`loss="squared"`': {},
    }.items():
        deviances, seconds = zip(*(ours(X, seed, **options) for seed in SEEDS), strict=True)
        reached = f"{sum(levels[0] <= TARGET for levels in deviances)} of {len(SEEDS)}"
        yield [name, *np.mean(deviances, axis=0), reached, f"{np.mean(seconds):.1f}"]
    for seed in SEEDS[:3]:
        deviance, iterations, seconds = cp_apr(X, seed)
        reached = "yes" if deviance <= TARGET else "no"
        yield [f"`cp_apr`, seed {seed}, {iterations} iterations", deviance, "", "", reached, f"{seconds:.1f}"]


def tweet_rows(tweets):
    words = CountVectorizer(stop_words="english", min_df=3, token_pattern=r"\b[a-zA-Z]{3,}\b")
    counts, cells = (
        words.fit_transform(tweets["text"]),
        {"author": tweets["author"], "month": tweets["date"].str[:7]},
    )
    tensor = LabeledTensor.from_documents(counts, cells, feature_names=words, weighting="tfidf")
    for name, options in {
        '`"cells"`': {},
        '`"documents"`': {"learn_from": "documents"},
        '... `loss="poisson"`': {"learn_from": "documents", "loss": "poisson"},
    }.items():
        runs = []
        for seed in SEEDS[:3]:
            model, seconds = timed(NeuralNCPD((4, 24), random_state=seed, **options).fit, tensor)
            roots, leaves = model.get_topic_tree().levels
            n_authors = sum(max(leaf.profiles["author"].values()) > 0.7 for leaf in leaves)
            runs.append(
                [n_authors, *(max(topic.size for topic in level) for level in (roots, leaves)), seconds]
            )
        n_authors, root, leaf, seconds = np.max(runs, axis=0)
        yield [name, int(n_authors), f"{root:.0%}", f"{leaf:.0%}", f"{seconds:.1f}"]


if __name__ == "__main__":
    corpora = load_corpora(parser(__doc__).parse_args().data)
    header = [
        "`learn_from`",
        "Leaves with over 70% from one author",
        "Largest root",
        "Largest leaf",
        "Seconds",
    ]
    print_table(
        "Tweets, the worst of 3 seeds", header, tweet_rows(pd.DataFrame(corpora.records("tweets2016")))
    )
    header = ["Model", "Deviance at 12", "at 4", "at 2", f"Reaches {TARGET}", "Seconds"]
    print_table("Taxi", header, taxi_rows(corpora.taxi_tensor()))
