"""Measure score_samples and the edits on a file of labelled texts, some of which are kept from the fit."""

import numpy as np
from common import parser, print_table, timed
from datafiles import count_words, name_of, read_texts
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import adjusted_rand_score, f1_score, normalized_mutual_info_score, roc_auc_score
from sklearn.pipeline import make_pipeline

import hitopic
from hitopic import edit

SEEDS, N_HELD_OUT, MIN_FIT = (0, 1, 2), 2000, 0.05


def fit(texts, sizes, seed):
    words = CountVectorizer(stop_words="english", min_df=5)
    return make_pipeline(words, hitopic.APHTM(sizes, random_state=seed)).fit(texts)


def auc(known, others):
    return roc_auc_score([1] * len(known) + [0] * len(others), np.append(known, others))


def branches_of(labels):
    return np.char.partition(labels, "/")[:, 0]


def leaves(model, X):
    return hitopic.predict_path(model, X)[:, -1]


def withheld_branch(texts, labels, unrelated, branch, seed):
    order = np.random.default_rng(seed).permutation(len(texts))
    is_new = branches_of(labels[order]) == branch
    n_held_out = min(N_HELD_OUT, len(texts) // 5)
    new, (known, train) = texts[order[is_new]], np.split(texts[order[~is_new]], [n_held_out])
    pipe = fit(train, (6, 24), seed)
    scores, lengths = pipe.score_samples(known), pipe[0].transform(known).getnnz(axis=1)
    is_short, half = lengths < np.median(lengths), len(new) // 2
    grown = edit.grow(pipe, [*new[:half], *known[:half]])
    added = grown[-1].edits_[0]["added"]
    if seed == SEEDS[0]:
        print(branch, *(hitopic.get_topic_tree(grown)[id] for id in added), sep="\n  ")
    return {
        "AUC against the missing branch": auc(scores, pipe.score_samples(new)),
        "AUC against unrelated texts": auc(scores, pipe.score_samples(unrelated)),
        "Short known texts that are flagged": np.mean(scores[is_short] < MIN_FIT),
        "Long known texts that are flagged": np.mean(scores[~is_short] < MIN_FIT),
        "Unseen texts of the branch in new leaves": np.mean(np.isin(leaves(grown, new[half:]), added)),
        "Old texts that keep their leaf": np.mean(leaves(grown, train) == leaves(pipe, train)),
        "Topics added for known texts": float(len(edit.grow(pipe, known)[-1].edits_[0]["added"])),
    }


def split_rows(model, X, labels, pairs):
    filed = leaves(model, X)
    for pair in pairs:
        groups = [np.unique(filed[labels == name], return_counts=True) for name in pair]
        ids = [names[counts.argmax()] for names, counts in groups]
        if ids[0] != ids[1]:
            rows = np.flatnonzero(np.isin(filed, ids))
            again = edit.split(edit.merge(model, ids), ids[0], X)
            yield [" + ".join(pair), len(rows), adjusted_rand_score(filed[rows], leaves(again, X[rows]))]


def added_group(texts, labels, group):
    """Fit without one class, and add it from ten of its texts, in several draws."""
    is_new = labels == group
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


def draw(rows, most, random):
    return random.choice(rows, min(most, len(rows)), replace=False)


def corrections(X, labels, seed):
    """Fit with five codes a class, and refile 200 wrong rows, each to its code's strongest leaf."""
    random, classes = np.random.default_rng(seed), np.unique(labels)
    given = np.concatenate([draw(np.flatnonzero(labels == code), 5, random) for code in classes])
    codes = np.where(np.isin(np.arange(len(labels)), given), labels, "")
    model = hitopic.APHTM((len(classes), 3 * len(classes)), random_state=seed)
    _, fit_seconds = timed(lambda: model.fit(X, labels=codes))
    code_of = {leaf.id: leaf.parent.name for leaf in model.get_topic_tree().levels[1]}
    ids, was_right = np.array(list(code_of)), np.vectorize(code_of.get)(leaves(model, X)) == labels
    # A text that occurs in two classes cannot be assigned to both, so only one copy is drawn.
    misfiled = {X[row].indices.tobytes(): row for row in np.flatnonzero(~was_right)}
    if not misfiled:
        return [np.nan, 1.0, np.nan, np.nan]
    rows = draw(list(misfiled.values()), 200, random)
    told = ids[
        np.where(labels[rows, None] == list(code_of.values()), model.transform(X[rows]), -1).argmax(axis=1)
    ]
    edited, seconds = timed(edit.refile, model, X[rows], told)
    after = leaves(edited, X)
    is_right = np.vectorize(code_of.get)(after) == labels
    accuracies = [np.delete(right, rows).mean() for right in (was_right, is_right)]
    return [np.mean(after[rows] == told), *accuracies, seconds / fit_seconds]


def regroup_row(path):
    texts, labels = read_texts(path, "label")
    X = count_words(texts)[0]
    filled = X.getnnz(axis=1) > 0
    X, branches, runs = X[filled], branches_of(labels[filled]), []
    for seed in SEEDS:
        model = hitopic.APHTM(random_state=seed).fit(X)
        both = model, edit.regroup(model, (8, 32))
        runs.append([normalized_mutual_info_score(branches, each.predict_path(X)[:, 0]) for each in both])
    return [name_of(path), *np.mean(runs, axis=0)]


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
    random, total = np.random.default_rng(0), 0
    for count, row in enumerate(draw(np.arange(X.shape[0]), 300, random), 1):
        model, seconds = timed(edit.refile, model, X[row], random.choice(model.get_feature_names_out()))
        total += seconds
        if count in (30, 300):
            yield [f"{count} refiles of one text each", f"{total / fit_seconds:.1%}"]


def main():
    arguments = parser(__doc__)
    arguments.add_argument("file", help="a file of labelled texts")
    arguments.add_argument("--grow", nargs="+", default=[], metavar="BRANCH", help="withhold each, and grow")
    arguments.add_argument("--unrelated", metavar="FILE", help="texts on other subjects, which --grow needs")
    arguments.add_argument(
        "--split", nargs=2, action="append", default=[], metavar="LABEL", help="merge two classes, and split"
    )
    arguments.add_argument("--add", nargs="+", default=[], metavar="LABEL", help="withhold each, and add it")
    arguments.add_argument(
        "--regroup", nargs="+", default=[], metavar="FILE", help="labelled texts to regroup"
    )
    given = arguments.parse_args()
    texts, labels = read_texts(given.file, "label")
    unknown = set(given.grow) - set(branches_of(labels)) | set(given.add).union(*given.split) - set(labels)
    if unknown:
        arguments.error(f"{sorted(unknown)} do not occur among the labels {np.unique(labels).tolist()}")
    if given.grow and not given.unrelated:
        arguments.error("--grow needs --unrelated")
    if given.grow:
        (unrelated,) = read_texts(given.unrelated)
        results = [[withheld_branch(texts, labels, unrelated, b, seed) for seed in SEEDS] for b in given.grow]
        rows = [[name, *(np.mean([run[name] for run in runs]) for runs in results)] for name in results[0][0]]
        print_table("Without one branch", ["", *given.grow], rows)
    X = count_words(texts)[0]
    if given.split:
        rows = split_rows(fit(texts, (6, 24), seed=0)[-1], X, labels, given.split)
        print_table("Merge, then split", ["Leaves", "Texts", "ARI"], rows)
    if given.add:
        rows = (added_group(texts, labels, group) for group in given.add)
        print_table("Add from ten texts", ["Class", "F1", "Other texts that keep their leaf"], rows)
    filled = X.getnnz(axis=1) > 0
    print_table("Default sizes", ["Edit", "Time relative to one fit"], time_rows(X[filled]))
    header = [
        "Assigned as told",
        "Other rows right before",
        "Other rows right after",
        "Time relative to the fit",
    ]
    runs = [corrections(X[filled], labels[filled], seed) for seed in SEEDS]
    print_table("Refile 200 texts", header, [np.mean(runs, axis=0).tolist()])
    if given.regroup:
        print_table("Root NMI", ["Corpus", "The fit", "After `regroup`"], map(regroup_row, given.regroup))


if __name__ == "__main__":
    main()
