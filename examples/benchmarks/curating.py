"""Measure score_samples and the edits on newsgroup posts, some of which are kept from the fit."""

import numpy as np
from common import load_corpora, parser, print_table, timed
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import adjusted_rand_score, f1_score, normalized_mutual_info_score, roc_auc_score
from sklearn.pipeline import make_pipeline

import hitopic
from hitopic import edit

SEEDS, N_HELD_OUT, MIN_FIT = (0, 1, 2), 2000, 0.05
PAIRS = [("hockey", "baseball"), ("space", "med"), ("autos", "motorcycles"), ("guns", "mideast")]
GROUPS = ["hockey", "space", "guns", "graphics"]


def fit(texts, sizes, seed):
    words = CountVectorizer(stop_words="english", min_df=5)
    return make_pipeline(words, hitopic.APHTM(sizes, random_state=seed)).fit(texts)


def auc(known, others):
    return roc_auc_score([1] * len(known) + [0] * len(others), np.append(known, others))


def leaves(model, X):
    return hitopic.predict_path(model, X)[:, -1]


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


def added_group(texts, labels, group):
    """Fit without one newsgroup, and add it from ten of its posts, in several draws."""
    is_new = np.char.endswith(labels, group)
    pipe, runs = fit(texts[~is_new], (6, 24), seed=0), []
    old = texts[~is_new]
    before = leaves(pipe, old)
    for seed in SEEDS:
        examples, others = np.split(np.random.default_rng(seed).permutation(texts[is_new]), [10])
        edited = edit.add(pipe, examples, group)
        after = leaves(edited, [*others, *old])
        is_taken = after == edited[-1].edits_[0]["added"][-1]
        f1 = f1_score(np.arange(len(after)) < len(others), is_taken)
        runs.append([f1, np.mean(after[len(others) :] == before)])
    return [group, *np.mean(runs, axis=0)]


def corrections(X, labels, seed):
    """Fit with five codes a class, and refile 200 misfiled rows, each to its code's strongest leaf."""
    random, classes = np.random.default_rng(seed), np.unique(labels)
    given = np.concatenate(
        [random.choice(np.flatnonzero(labels == code), 5, replace=False) for code in classes]
    )
    codes = np.where(np.isin(np.arange(len(labels)), given), labels, "")
    model = hitopic.APHTM((len(classes), 3 * len(classes)), random_state=seed)
    _, fit_seconds = timed(lambda: model.fit(X, labels=codes))
    name_of = {leaf.id: leaf.parent.name for leaf in model.get_topic_tree().levels[1]}
    ids, was_right = np.array(list(name_of)), np.vectorize(name_of.get)(leaves(model, X)) == labels
    # A post that was sent to two newsgroups cannot be filed under both, so only one copy is drawn.
    misfiled = {X[row].indices.tobytes(): row for row in np.flatnonzero(~was_right)}
    rows = random.choice(list(misfiled.values()), 200, replace=False)
    told = ids[
        np.where(labels[rows, None] == list(name_of.values()), model.transform(X[rows]), -1).argmax(axis=1)
    ]
    edited, seconds = timed(edit.refile, model, X[rows], told)
    after = leaves(edited, X)
    is_right = np.vectorize(name_of.get)(after) == labels
    accuracies = [np.delete(right, rows).mean() for right in (was_right, is_right)]
    return [np.mean(after[rows] == told), *accuracies, seconds / fit_seconds]


def regroup_row(name, X, labels):
    filled = X.getnnz(axis=1) > 0
    X, branches, runs = X[filled], np.char.partition(labels, "/")[filled, 0], []
    for seed in SEEDS:
        model = hitopic.APHTM(random_state=seed).fit(X)
        both = model, edit.regroup(model, (8, 32))
        runs.append([normalized_mutual_info_score(branches, each.predict_path(X)[:, 0]) for each in both])
    return [name, *np.mean(runs, axis=0)]


def counted(corpora, name):
    if name == "wikipedia":
        return (corpus := corpora.load(name)).train, np.array(corpus.y_train)
    rows = corpora.records(name)
    X = CountVectorizer(stop_words="english", min_df=5).fit_transform([row["text"] for row in rows])
    return X, np.array([row["label"] for row in rows])


def time_rows(X):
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
    print_table("Default sizes", ["Edit", "Time against one fit"], time_rows(X[filled]))
    rows = [added_group(texts, labels, group) for group in GROUPS]
    print_table("Add from ten posts", ["Newsgroup", "F1", "Other posts that keep their leaf"], rows)
    header = ["Filed as told", "Other rows right, before", "after", "Time against the fit"]
    runs = [corrections(X[filled], labels[filled], seed) for seed in SEEDS]
    print_table("Refile 200 posts", header, [np.mean(runs, axis=0).tolist()])
    rows = [
        regroup_row(name, *counted(corpora, name)) for name in ("reviews", "posts", "queries", "wikipedia")
    ]
    print_table("Root NMI", ["Corpus", "The fit", "regroup"], rows)
