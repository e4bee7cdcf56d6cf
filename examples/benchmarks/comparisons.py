"""Whether shares and effects are right: on simulated corpora, and on real texts that are cut short."""

import warnings

import numpy as np
import pandas as pd
import scipy.sparse as sp
from common import load_corpora, parser, print_table, timed
from sklearn.feature_extraction.text import CountVectorizer

import hitopic

N_THEMES, N_OWN, N_COMMON = 4, 40, 60
EVEN = np.full(N_THEMES, 1 / N_THEMES)
# Tokens per document, and the true shares.
GROUPS = {"long": (60, np.array([0.1, 0.2, 0.3, 0.4])), "short": (6, np.array([0.4, 0.3, 0.2, 0.1]))}


def themes():
    """Each theme draws 70% of its tokens from words of its own, and the rest from words that all use."""
    own, common = 1 / np.arange(1, N_OWN + 1) ** 0.7, 1 / np.arange(1, N_COMMON + 1)
    shared = np.tile(0.3 * common / common.sum(), (N_THEMES, 1))
    return np.hstack([np.kron(np.eye(N_THEMES), 0.7 * own / own.sum()), shared])


def draw(shares, n, length, random, mixed=False):
    """A document has one theme or, if `mixed`, a Dirichlet mixture of them."""
    weights = random.dirichlet(shares + 1e-9, n) if mixed else random.multinomial(1, shares, n)
    return random.multinomial(length, weights @ themes())


def theme_of_topic(model):
    return model.components_[:, : N_THEMES * N_OWN].reshape(-1, N_THEMES, N_OWN).sum(axis=2).argmax(axis=1)


def one_corpus(seed, mixed):
    """Fit a new model to a new corpus; return its misses and false findings."""
    random, size = np.random.default_rng(seed), 300
    X = np.vstack([draw(shares, size, length, random, mixed) for length, shares in GROUPS.values()])
    model, groups = hitopic.APHTM(N_THEMES, random_state=seed).fit(X), np.repeat(list(GROUPS), size)
    theme = theme_of_topic(model)
    truth = np.concatenate([shares[theme] for _, shares in GROUPS.values()])
    table = hitopic.topic_shares(model, X, groups)
    covered = table["low"].le(truth) & table["high"].ge(truth)
    weights = model.transform(X).reshape(2, size, -1)
    errors = 1.96 * weights.std(axis=1).ravel() / np.sqrt(size)

    never = draw(np.array([0.5, 0.3, 0.2, 0]), size, 6, random, mixed)
    unused = hitopic.topic_shares(model, never, [0] * size)["share"][theme == 3].sum()
    alike = np.vstack([draw(EVEN, size, length, random, mixed) for length, _ in GROUPS.values()])
    plain = hitopic.topic_effects(model, alike, "group", {"group": groups})

    # Ten speakers a group, each with shares and a number of documents of their own.
    counts = random.integers(10, 50, 20)
    lengths, speakers = np.repeat([60, 6], 10), np.repeat(np.arange(20), counts)
    nested = np.vstack(
        [draw(random.dirichlet(10 * EVEN), n, L, random, mixed) for n, L in zip(counts, lengths, strict=True)]
    )
    data = {"group": np.where(speakers < 10, "long", "short"), "speaker": speakers}
    whole = hitopic.topic_shares(model, nested, data["group"], cluster=speakers)
    found = [hitopic.topic_effects(model, nested, "group", data, cluster=c) for c in ("speaker", None)]
    return {
        "Intervals that cover the share, long texts": covered[:N_THEMES].mean(),
        "... six-word texts": covered[N_THEMES:].mean(),
        "... 10 speakers a group, with `cluster=`": (whole["low"].le(0.25) & whole["high"].ge(0.25)).mean(),
        "... around the mean of `transform`": np.mean(abs(weights.mean(axis=1).ravel() - truth) <= errors),
        "Share of a theme that six-word texts never use": unused,
        "... by the mean of `transform`": model.transform(never)[:, theme == 3].sum(axis=1).mean(),
        "p < .05 with no true effect": plain["p_value"].lt(0.05).mean(),
        "... clustered rows, with `cluster=`": found[0]["p_value"].lt(0.05).mean(),
        "... the same without `cluster=`": found[1]["p_value"].lt(0.05).mean(),
    }


def simulations(n_corpora):
    runs = [pd.DataFrame(one_corpus(seed, mixed) for seed in range(n_corpora)) for mixed in (False, True)]
    rows = [[name, *(f"{100 * run[name].mean():.2f}%" for run in runs)] for name in runs[0]]
    print_table(f"{n_corpora} corpora", ["", "One theme a document", "Mixed documents"], rows)


def real_texts(corpora, name):
    records, random = corpora.records(name), np.random.default_rng(0)
    X = CountVectorizer(stop_words="english", min_df=5).fit_transform(row["text"] for row in records)
    branches = np.array([row["label"].partition("/")[0] for row in records])
    model = hitopic.APHTM(random_state=0).fit(X)
    kept = np.repeat(np.minimum(1, 6 / X.sum(axis=1).A1.clip(1)), X.getnnz(1))
    short = sp.csr_matrix((random.binomial(X.data, kept), X.indices, X.indptr), X.shape, copy=True)
    short.eliminate_zeros()

    def mean_weights(counts):
        rows = counts.getnnz(1) > 0
        return pd.DataFrame(model.transform_levels(counts[rows])[0]).groupby(branches[rows]).mean().to_numpy()

    whole, seconds = timed(hitopic.topic_shares, model, X, branches)
    cut, n_branches = hitopic.topic_shares(model, short, branches), len(set(branches))
    drifts = whole["share"] - cut["share"], mean_weights(X) - mean_weights(short)
    # The groups are random, so each should show the shares of the whole corpus.
    truth = hitopic.topic_shares(model, X, [0] * len(branches))["share"].to_numpy()
    covered = []
    for size in (30, 200):
        rows = random.integers(len(branches), size=100 * size)
        table = hitopic.topic_shares(model, X[rows], np.repeat(range(100), size))
        covered.append(np.mean(table["low"].le(np.tile(truth, 100)) & table["high"].ge(np.tile(truth, 100))))
    return [name, *(np.abs(drift).sum() / 2 / n_branches for drift in drifts), *covered, f"{seconds:.1f}"]


if __name__ == "__main__":
    command = parser(__doc__)
    command.add_argument("--corpora", type=int, default=200, help="how many to simulate")
    arguments = command.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    header = ["Corpus", "Drift", "of mean weights", "Coverage, 30 documents", "200 documents", "Seconds"]
    corpora = load_corpora(arguments.data)
    print_table("Real texts", header, [real_texts(corpora, name) for name in ("reviews", "posts")])
    simulations(arguments.corpora)
