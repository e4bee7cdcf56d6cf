"""Measure score_samples and the edits on newsgroup posts, with one branch kept from the fit."""

import numpy as np
from common import load_corpora, parser, print_table, timed
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score, roc_auc_score
from sklearn.pipeline import make_pipeline

import hitopic
from hitopic import edit

SEEDS, N_HELD_OUT, MIN_FIT = (0, 1, 2), 2000, 0.05
PAIRS = [("hockey", "baseball"), ("space", "med"), ("autos", "motorcycles"), ("guns", "mideast")]


def fit(texts, sizes, seed):
    words = CountVectorizer(stop_words="english", min_df=5)
    return make_pipeline(words, hitopic.APHTM(sizes, random_state=seed)).fit(texts)


def auc(known, others):
    return roc_auc_score([1] * len(known) + [0] * len(others), np.append(known, others))


def leaves(model, X):
    return model.get_feature_names_out()[model.transform(X).argmax(axis=1)]


def withheld_branch(texts, labels, reviews, branch, seed):
    order = np.random.default_rng(seed).permutation(len(texts))
    is_new = np.char.startswith(labels[order], f"{branch}/")
    new, (known, train) = texts[order[is_new]], np.split(texts[order[~is_new]], [N_HELD_OUT])
    pipe = fit(train, (6, 24), seed)
    scores, lengths = pipe.score_samples(known), pipe[0].transform(known).getnnz(axis=1)
    is_short, half = lengths < np.median(lengths), len(new) // 2
    grown = edit.grow(pipe, [*new[:half], *known[:half]])
    added = grown[-1].edits_[0]["added"]
    if seed == SEEDS[0]:
        print(branch, *(hitopic.get_topic_tree(grown)[id] for id in added), sep="\n  ")
    return {
        "AUC, the branch": auc(scores, pipe.score_samples(new)),
        "AUC, reviews": auc(scores, pipe.score_samples(reviews)),
        "Flagged, short": np.mean(scores[is_short] < MIN_FIT),
        "Flagged, long": np.mean(scores[~is_short] < MIN_FIT),
        "Unseen posts in new leaves": np.mean(np.isin(leaves(grown, new[half:]), added)),
        "Old posts keep their leaf": np.mean(leaves(grown, train) == leaves(pipe, train)),
        "Added for known posts": float(len(edit.grow(pipe, known)[-1].edits_[0]["added"])),
    }


def split_rows(model, X, labels):
    filed = leaves(model, X)
    for pair in PAIRS:
        groups = [np.unique(filed[np.char.endswith(labels, name)], return_counts=True) for name in pair]
        ids = [names[counts.argmax()] for names, counts in groups]
        if ids[0] != ids[1]:
            rows = np.flatnonzero(np.isin(filed, ids))
            again = edit.split(edit.merge(model, ids), ids[0], X)
            yield [" + ".join(pair), len(rows), adjusted_rand_score(filed[rows], leaves(again, X[rows]))]


def time_rows(X, branches):
    model, fit_seconds = timed(hitopic.APHTM(random_state=0).fit, X)
    leaf, other = model.get_feature_names_out()[:2]
    calls = {
        "rename": ({"0": "Name"},),
        "merge": ([leaf, other],),
        "move": ("0.0", "1"),
        "drop": (["0.0"],),
        "regroup": ((8, 32),),
        "split": (leaf, X),
    }
    for name, arguments in calls.items():
        seconds = np.median([timed(getattr(edit, name), model, *arguments)[1] for _ in range(3)])
        yield [name, f"{seconds / fit_seconds:.1%}"]
    for name, each in (("the fit", model), ("regroup", edit.regroup(model, (8, 32)))):
        yield [f"Root NMI of {name}", normalized_mutual_info_score(branches, each.predict_path(X)[:, 0])]


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("branches", nargs="*", default=["sport", "religion", "vehicles"])
    given = arguments.parse_args()
    corpora = load_corpora(given.data)
    posts, reviews = corpora.records("posts"), [row["text"] for row in corpora.records("reviews")]
    texts, labels = (
        np.array([row["text"] for row in posts], dtype=object),
        np.array([row["label"] for row in posts]),
    )
    results = {
        branch: [withheld_branch(texts, labels, reviews, branch, seed) for seed in SEEDS]
        for branch in given.branches
    }
    rows = [
        [name, *(np.mean([run[name] for run in runs]) for runs in results.values())]
        for name in results[given.branches[0]][0]
    ]
    print_table("Without one branch", ["", *given.branches], rows)

    pipe = fit(texts, (6, 24), seed=0)
    X = pipe[0].transform(texts)
    filled = X.getnnz(axis=1) > 0
    print_table("Merge, then split", ["Leaves", "Posts", "ARI"], split_rows(pipe[-1], X, labels))
    branches = np.char.partition(labels, "/")[filled, 0]
    print_table("Default sizes", ["Edit", "Time against one fit"], time_rows(X[filled], branches))
