"""Score APHTM on corpora with copies, footers, stop words, a very small theme or a few huge texts."""

import numpy as np
import scipy.sparse as sp
from common import parser, print_table
from datafiles import count_words, read_counts, read_texts
from sklearn.metrics import normalized_mutual_info_score

from hitopic import APHTM

N_COPIES, N_SMALL, N_HELD_OUT = 460, 40, 3000


def agreement(X, labels):
    """Return the root and leaf NMI of the labelled rows, which come first."""
    X = sp.csr_array(X)
    roots, _, leaves = APHTM(random_state=1).fit(X).transform_levels(X[: len(labels)])
    return " / ".join(
        f"{normalized_mutual_info_score(labels, w.argmax(axis=1)):.3f}" for w in (roots, leaves)
    )


def copy_rows(path):
    corpus, random = read_counts(path), np.random.default_rng(1)
    X, labels = corpus.train, corpus.train_labels
    if labels is None:
        raise SystemExit(f"Cannot use {path}: it has no labels. Pass labelled counts or labelled texts.")
    clean = agreement(X, labels)
    copies = X[np.repeat(random.choice(len(labels), 10), N_COPIES)]
    yield [
        f"{10 * N_COPIES:,} copies of ten rows are added",
        clean,
        agreement(sp.vstack([X, copies]), labels),
    ]
    copies.data = random.binomial(copies.data, 0.9)
    yield ["... each without a random tenth of its words", clean, agreement(sp.vstack([X, copies]), labels)]
    footer = np.outer(random.random(len(labels)) < 0.5, np.ones(40))
    yield ["Half of the rows get a footer of 40 words", clean, agreement(sp.hstack([X, footer]), labels)]


def small_theme_f1(texts, labels, themes, theme, seed):
    """Hide a few texts of a class among five other classes, and return the F1 of their best leaf."""
    random, classes = np.random.default_rng(seed), np.setdiff1d(labels, themes)
    others, members = random.choice(classes, min(5, len(classes)), False), np.flatnonzero(labels == theme)
    own = random.choice(members, min(N_SMALL, len(members)), replace=False)
    X = count_words(texts[[*own, *np.flatnonzero(np.isin(labels, others))]])[0]
    leaves = APHTM((6, 24), random_state=seed).fit_transform(X).argmax(axis=1)
    found, totals = (np.bincount(part, minlength=24) for part in (leaves[: len(own)], leaves))
    return max(2 * found / (len(own) + totals))


def text_rows(texts, labels, themes):
    scores = (agreement(count_words(texts, stop_words=words)[0], labels) for words in ("english", None))
    yield ["Stop words are left in", *scores]
    scores = [small_theme_f1(texts, labels, themes, theme, seed) for theme in themes for seed in range(5)]
    yield [f"A theme of {N_SMALL} texts among five whole classes: F1", "", np.mean(scores)]


def huge_text_row(short, texts):
    """Each huge text joins a twentieth of the longer texts."""
    short, n_held_out = np.random.default_rng(1).permutation(short), min(N_HELD_OUT, len(short) // 5)
    huge = [" ".join(texts[first::20]) for first in range(5)]
    X = count_words(short[n_held_out:])[1].transform([*short, *huge])
    fits = (APHTM(random_state=1).fit(rows) for rows in (X[n_held_out : len(short)], X[n_held_out:]))
    scores = (f"{fit.perplexity(X[:n_held_out]):,.0f}" for fit in fits)
    return ["Five huge texts are added to short ones: perplexity", *scores]


def main():
    arguments = parser(__doc__)
    arguments.add_argument("texts", help="a file of labelled texts")
    arguments.add_argument(
        "--counts", help="labelled counts for the copies and the footer (default: the texts)"
    )
    arguments.add_argument("--themes", nargs="+", help="the labels to make small (default: the first)")
    arguments.add_argument("--short", metavar="FILE", help="short texts, to which huge texts are added")
    given = arguments.parse_args()
    texts, labels = read_texts(given.texts, "label")
    themes = given.themes or [min(labels)]
    if not set(themes) < set(labels):
        arguments.error(f"--themes must be some, but not all, of the labels {np.unique(labels).tolist()}")
    rows = [huge_text_row(*read_texts(given.short), texts)] if given.short else []
    rows = [*copy_rows(given.counts or given.texts), *text_rows(texts, labels, themes), *rows]
    print_table("Root NMI / leaf NMI, unless a row names another score", ["Case", "Clean", "Untidy"], rows)


if __name__ == "__main__":
    main()
