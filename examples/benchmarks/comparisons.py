"""Whether shares and effects are right: on simulated corpora, and on real texts that are cut short."""

import time
import warnings

import numpy as np
import pandas as pd
import scipy.sparse as sp
from common import parser, print_table, timed
from datafiles import count_words, name_of, read_texts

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


def real_texts(path):
    (texts, labels), random = read_texts(path, "label"), np.random.default_rng(0)
    X, branches = count_words(texts)[0], np.char.partition(labels, "/")[:, 0]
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
    return [name_of(path), *drifts, *covered]


def speed(short_file, long_file):
    """Time up to 200,000 rows in ten groups: short texts alone, and then with long texts as one half."""
    short, long = (read_texts(path)[0][:200_000] for path in (short_file, long_file))
    half = len(short) // 2
    groups, rows = np.arange(2 * half) % 10, []
    for name, texts in {"Short texts": short, "Short and long texts": [*short[:half], *long]}.items():
        X = count_words(texts)[0][np.append(np.arange(half), np.resize(np.arange(half, len(texts)), half))]
        model = hitopic.APHTM(random_state=0).fit(X[:: max(1, 2 * half // 10_500)])
        calls = (model.predict_path, X), (hitopic.topic_shares, model, X, groups)
        seconds = [timed(*call, clock=time.process_time)[1] for call in calls]
        rows.append([name, *seconds, seconds[1] / seconds[0]])
    print_table("CPU seconds", [f"{2 * half:,} rows", "`predict_path`", "`topic_shares`", "Ratio"], rows)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("files", nargs="*", help="files of labelled texts")
    arguments.add_argument("--speed", nargs=2, metavar=("SHORT", "LONG"), help="two files of texts to time")
    arguments.add_argument("--simulations", type=int, default=100, help="how many corpora to simulate")
    given = arguments.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    if given.files:
        header = ["Corpus", "Drift of `share`", "Drift of plain counts"]
        header += [f"Coverage with {size} documents" for size in (30, 200)]
        print_table("Real texts", header, map(real_texts, given.files))
    if given.speed:
        speed(*given.speed)
    if given.simulations:
        simulations(given.simulations)


if __name__ == "__main__":
    main()
