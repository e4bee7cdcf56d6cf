"""Whether shares and effects are right: on simulated corpora, and on real texts that are cut short."""

import time
import warnings

import numpy as np
import pandas as pd
import scipy.sparse as sp
from common import load_corpora, parser, print_table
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


def true_shares(shares, mixed):
    """A document counts for its strongest theme."""
    if not mixed:
        return shares
    strongest = np.random.default_rng(0).dirichlet(shares, 200_000).argmax(axis=1)
    return np.bincount(strongest, minlength=N_THEMES) / len(strongest)


def theme_of_topic(model):
    return model.components_[:, : N_THEMES * N_OWN].reshape(-1, N_THEMES, N_OWN).sum(axis=2).argmax(axis=1)


def one_corpus(seed, mixed):
    """Fit a new model to a new corpus; return its misses and false findings."""
    random, size = np.random.default_rng(seed), 300
    X = np.vstack([draw(shares, size, length, random, mixed) for length, shares in GROUPS.values()])
    model, groups = hitopic.APHTM(N_THEMES, random_state=seed).fit(X), np.repeat(list(GROUPS), size)
    theme = theme_of_topic(model)
    truth = np.concatenate([true_shares(shares, mixed)[theme] for _, shares in GROUPS.values()])
    table = hitopic.topic_shares(model, X, groups)
    covered = table["low"].le(truth) & table["high"].ge(truth)

    never = draw(np.array([0.5, 0.3, 0.2, 0]), size, 6, random, mixed)
    beside_long = hitopic.topic_shares(model, np.vstack([X[:size], never]), groups)
    unused = beside_long["share"][N_THEMES:][theme == 3].sum()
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

    # One table holds the whole texts and the cut ones, as groups of their own.
    names, codes = np.unique(branches, return_inverse=True)
    table = hitopic.topic_shares(model, sp.vstack([X, short]), np.append(codes, len(names) + codes))
    estimates = table["share"], table["n_filed"] / table["n_documents"]
    drifts = [np.abs(np.subtract(*np.split(each.to_numpy(), 2))).sum() / 2 / len(names) for each in estimates]
    # The groups are random, so each should show the shares of the whole corpus.
    truth = hitopic.topic_shares(model, X, [0] * len(branches))["share"].to_numpy()
    covered = []
    for size in (30, 200):
        rows = random.integers(len(branches), size=100 * size)
        table = hitopic.topic_shares(model, X[rows], np.repeat(range(100), size))
        covered.append(np.mean(table["low"].le(np.tile(truth, 100)) & table["high"].ge(np.tile(truth, 100))))
    return [name, *drifts, *covered]


def speed(corpora):
    """Time 200,000 rows in ten groups: titles alone, and titles mixed with as many reviews."""
    titles, reviews = (
        [row["text"] for row in corpora.records(name)[:200_000]] for name in ("titles", "reviews")
    )
    groups, rows = np.arange(200_000) % 10, []
    for name, texts in {"titles": titles, "titles and reviews": titles[:100_000] + reviews}.items():
        X = CountVectorizer(stop_words="english", min_df=5).fit_transform(texts)
        X = X[np.append(np.arange(100_000), np.resize(np.arange(100_000, len(texts)), 100_000))]
        model = hitopic.APHTM(random_state=0).fit(X[::19])
        seconds = cpu_seconds(model.predict_path, X), cpu_seconds(hitopic.topic_shares, model, X, groups)
        rows.append([name, *seconds, seconds[1] / seconds[0]])
    print_table("CPU seconds", ["200,000 rows", "`predict_path`", "`topic_shares`", "Ratio"], rows)


def cpu_seconds(call, *arguments):
    start = time.process_time()
    call(*arguments)
    return time.process_time() - start


if __name__ == "__main__":
    command = parser(__doc__)
    command.add_argument("--corpora", type=int, default=100, help="how many to simulate")
    arguments = command.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    header = ["Corpus", "Drift", "of plain counts", "Coverage, 30 documents", "200 documents"]
    corpora = load_corpora(arguments.data)
    print_table("Real texts", header, [real_texts(corpora, name) for name in ("reviews", "posts")])
    speed(corpora)
    simulations(arguments.corpora)
