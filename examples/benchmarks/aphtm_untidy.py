"""APHTM on corpora as they come, and its speed beside another checkout of hitopic."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

import numpy as np
import scipy.sparse as sp
from common import load_corpora, parser, print_table, timed
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import normalized_mutual_info_score

from hitopic import APHTM

SMALL_THEMES = ("sci.med", "sci.space", "rec.sport.hockey")
HASHED_COLUMNS = 2**17


def count(texts, stop_words="english"):
    return CountVectorizer(stop_words=stop_words, min_df=5).fit_transform(texts)


def texts_and_labels(corpora, name):
    records = corpora.records(name)
    return [record["text"] for record in records], np.array([record.get("label") for record in records])


def agreement(X, labels):
    """Return the root and leaf NMI of the labelled rows, which come first."""
    X = sp.csr_array(X)
    roots, _, leaves = APHTM(random_state=1).fit(X).transform_levels(X[: len(labels)])
    return " / ".join(
        f"{normalized_mutual_info_score(labels, w.argmax(axis=1)):.3f}" for w in (roots, leaves)
    )


def small_theme_f1(texts, labels, theme, seed):
    """Hide 40 posts of a newsgroup among five whole others, and return the best leaf's F1 for them."""
    random = np.random.default_rng(seed)
    others = random.choice([name for name in np.unique(labels) if not name.endswith(SMALL_THEMES)], 5, False)
    own = random.choice(np.flatnonzero(np.char.endswith(labels, theme)), 40, replace=False)
    X = count(texts[row] for row in [*own, *np.flatnonzero(np.isin(labels, others))])
    leaves = APHTM((6, 24), random_state=seed).fit_transform(X).argmax(axis=1)
    return max(2 * np.bincount(leaves[:40], minlength=24) / (40 + np.bincount(leaves, minlength=24)))


def quality_rows(corpora):
    news, random = corpora.load("20news"), np.random.default_rng(1)
    X, labels = news.train, news.y_train
    clean = agreement(X, labels)
    copies = X[np.repeat(random.choice(len(labels), 10), 460)]
    yield ["20news and 4,600 copies of ten rows", clean, agreement(sp.vstack([X, copies]), labels)]
    copies.data = random.binomial(copies.data, 0.9)
    yield ["... each without a random tenth of its words", clean, agreement(sp.vstack([X, copies]), labels)]
    footer = np.outer(random.random(len(labels)) < 0.5, np.ones(40))
    yield ["20news, half with a footer of 40 words", clean, agreement(sp.hstack([X, footer]), labels)]

    posts, groups = texts_and_labels(corpora, "posts")
    yield ["posts with stop words", agreement(count(posts), groups), agreement(count(posts, None), groups)]
    scores = [small_theme_f1(posts, groups, theme, seed) for theme in SMALL_THEMES for seed in range(5)]
    yield ["A theme of 40 posts among five groups: F1", "", np.mean(scores)]

    tweets = random.permutation(np.array(texts_and_labels(corpora, "tweets2016")[0], dtype=object)).tolist()
    books = [" ".join(posts[first::20]) for first in range(5)]
    X = CountVectorizer(stop_words="english", min_df=5).fit(tweets[3000:]).transform([*tweets, *books])
    fits = (APHTM(random_state=1).fit(rows) for rows in (X[3000 : len(tweets)], X[3000:]))
    yield ["Tweets and five huge texts: perplexity", *(f"{fit.perplexity(X[:3000]):,.0f}" for fit in fits)]


def fit_seconds(X):
    return timed(APHTM(random_state=0).fit, X)[1]


def speeds(corpora):
    """Return the times of whichever hitopic this process imported."""
    posts, news = count(texts_and_labels(corpora, "posts")[0]), corpora.load("20news").train
    APHTM(2, max_iter=1).fit(news[:200])
    model, seconds = timed(APHTM(random_state=0).fit, posts)
    times = {"Fit, posts (s)": seconds, "Fit, 20news (s)": median(fit_seconds(news) for _ in range(3))}
    columns = np.sort(np.random.default_rng(0).choice(HASHED_COLUMNS, news.shape[1], replace=False))
    hashed = sp.csr_array((news.data, columns[news.indices], news.indptr), (news.shape[0], HASHED_COLUMNS))
    wide, times["... spread over 131,072 columns (s)"] = timed(APHTM(random_state=0).fit, hashed)
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            times["... beside a busy process (s)"] = fit_seconds(news)
        finally:
            busy.kill()
    time.sleep(1)
    for name, fitted, X in (("posts", model, posts), ("131,072 columns", wide, hashed)):
        calls = [timed(fitted.transform, X[[row]])[1] for row in range(30)]
        times[f"`transform` of one row, {name} (ms)"] = 1000 * median(calls)
    return times


def speed_rows(data, other):
    command, results = [sys.executable, __file__, "--data", data, "--print-speeds"], []
    for checkout in (other, Path(__file__).parents[2]):
        environment = {**os.environ, "PYTHONPATH": str(checkout.resolve())}
        results.append(json.loads(subprocess.check_output(command, env=environment)))
    theirs, ours = results
    return [
        [name, *(f"{t:.1f}" for t in (theirs[name], ours[name], theirs[name] / ours[name]))] for name in ours
    ]


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--against", type=Path, help="time this checkout and that one, and score nothing")
    arguments.add_argument("--print-speeds", action="store_true", help="print the times as JSON")
    given = arguments.parse_args()
    if given.print_speeds:
        print(json.dumps(speeds(load_corpora(given.data))))
    elif given.against:
        print_table("Speed", ["Work", "Other", "This", "Ratio"], speed_rows(given.data, given.against))
    else:
        print_table(
            "Root / leaf NMI, unless named",
            ["Case", "Clean", "As it came"],
            quality_rows(load_corpora(given.data)),
        )
