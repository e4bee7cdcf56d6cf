"""Score APHTM's word lists and weights beside those of its peers."""

import aphtm_peers as peers
import numpy as np
from common import parser, print_table
from datafiles import name_of, read_counts
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import normalized_mutual_info_score

from hitopic import APHTM, _keywords, metrics
from hitopic._model.base import fitted_topics
from hitopic._validation import check_counts

LENGTHS, SEEDS = (5, 10, 15), (0, 1, 2)
N_WORDS = max(LENGTHS)
COLUMNS = [
    "NPMI",
    "TU",
    "TQ",
    "CLNPMI",
    "Root coverage",
    "Leaf coverage",
    "Accuracy",
    "Leaf NMI",
    "Path agreement",
    "Perplexity",
]


def word_scores(tops, parents, weights, X):
    every, children = np.vstack(tops), np.vstack(tops[1:])
    above = np.vstack([level[up] for level, up in zip(tops, parents, strict=False)])
    npmi = np.mean([metrics.npmi(every[:, :n], X) for n in LENGTHS])
    tu = np.mean([metrics.topic_uniqueness(every[:, :n]) for n in LENGTHS])
    clnpmi = np.mean([metrics.clnpmi(children[:, :n], above[:, :n], X) for n in LENGTHS])
    levels = {"Root coverage": 0, "Leaf coverage": 2} if weights else {}
    covers = {name: metrics.coverage(tops[at][:, :10], weights[at], X) for name, at in levels.items()}
    return {"NPMI": npmi, "TU": tu, "TQ": npmi * tu, "CLNPMI": clnpmi, **covers}


def document_scores(fitted, weights, corpus):
    best = [level.argmax(axis=1) for level in weights]
    scores = {
        "Path agreement": np.mean([up[best[at + 1]] == best[at] for at, up in enumerate(fitted.parents)])
    }
    if corpus.train_labels is not None:
        features = np.sqrt(fitted.transform_levels(corpus.train)[-1])
        classifier = LogisticRegression(C=10, max_iter=300).fit(features, corpus.train_labels)
        scores["Accuracy"] = classifier.score(np.sqrt(weights[-1]), corpus.test_labels)
        scores["Leaf NMI"] = normalized_mutual_info_score(corpus.test_labels, best[-1])
    return scores


def perplexity(fitted, X):
    """Predict a random half of each document's tokens from the other half."""
    seen = X.copy()
    seen.data = np.random.default_rng(0).binomial(X.data, 0.5)
    hidden = (X - seen).tocoo()
    seen.eliminate_zeros()
    predicted = (fitted.transform_levels(seen)[-1] @ fitted.components[-1])[hidden.row, hidden.col]
    return np.exp(-hidden.data @ np.log(predicted.clip(1e-12)) / hidden.data.sum())


def score(fitted, rankings, corpus, *, is_probabilistic=True):
    """Return one dict of scores for each ranking of a model's words."""
    weights = fitted.transform_levels and fitted.transform_levels(corpus.test)
    shared = document_scores(fitted, weights, corpus) if weights else {}
    if weights and is_probabilistic:
        shared["Perplexity"] = perplexity(fitted, corpus.test)
    first, *others = (word_scores(tops, fitted.parents, weights, corpus.test) for tops in rankings)
    return [first | shared, *others]


def score_aphtm(corpus, rankings):
    runs = []
    for seed in SEEDS:
        model = APHTM(random_state=seed).fit(corpus.train)
        topics = fitted_topics(model)
        fitted = peers.Fitted([model.components_], topics.hierarchy.parents, model.transform_levels)
        runs.append(score(fitted, [topics.keywords(N_WORDS, words) for words in rankings], corpus))
    return [
        {name: np.mean([run[name] for run in same]) for name in same[0]} for same in zip(*runs, strict=True)
    ]


def our_ranking(components, X):
    frequency, ranking = X.sum(axis=0) / X.sum(), _keywords.RANKING
    logits = [_keywords.profile_logits(level, frequency, ranking.smoothing) for level in components]
    cohesion = _keywords.measure_cohesion(logits, frequency, X, ranking)
    ranked = _keywords.distinct_words(logits, frequency, N_WORDS, ranking, lambda level, *_: cohesion[level])
    return [level.columns for level in ranked]


def row(name, scores):
    formats = {"Perplexity": "{:,.0f}"}
    return [name, *(formats.get(c, "{:.3f}").format(scores[c]) if c in scores else "" for c in COLUMNS)]


def peer_rows(corpus, skipped):
    yield from map(
        row, ["**APHTM**", '... `words="probable"`'], score_aphtm(corpus, ("distinct", "probable"))
    )
    for name, fit in (peers.FLAT | {"tomotopy HLDA": peers.tomotopy_hlda}).items():
        if any(word in name for word in skipped):
            continue
        fitted = fit(corpus.train)
        own = [_keywords.top_columns(level, N_WORDS) for level in fitted.components]
        rankings = [own, our_ranking(fitted.components, check_counts(corpus.train))]
        scores = score(fitted, rankings, corpus, is_probabilistic=fit is not peers.sklearn_nmf)
        sizes = "" if fitted.transform_levels else f" ({'/'.join(str(len(level)) for level in own)} topics)"
        yield from map(row, [name + sizes, "... our ranking"], scores)
    random = np.random.default_rng(0)
    tops = [
        _keywords.top_columns(random.random((size, corpus.train.shape[1])), N_WORDS) for size in peers.SIZES
    ]
    parents = [np.arange(size) // 4 for size in peers.SIZES[1:]]
    yield row("Random words", word_scores(tops, parents, None, corpus.test))


def main():
    arguments = parser(__doc__)
    arguments.add_argument("files", nargs="+", help="files of counts or of texts")
    arguments.add_argument("--skip", nargs="*", default=[], help="leave out the peers with these names")
    given = arguments.parse_args()
    for path in given.files:
        print_table(name_of(path), ["Model", *COLUMNS], peer_rows(read_counts(path), given.skip))


if __name__ == "__main__":
    main()
