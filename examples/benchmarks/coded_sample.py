"""Fit with a random sample of coded texts, correct the mistakes among some more, and score the rest.

A file with a "label" for each text gives one codebook for each level of its labels. A file with a list of
"codes" is fitted by passage. Corrections are compared with a new fit that gets the corrected texts too.
"""

import warnings
from collections import Counter

import numpy as np
from checked import codebooks
from common import parser, print_table
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.pipeline import make_pipeline

import hitopic

CORRECTED = ["Gain from refile", "Gain from a new fit"]
# Only the codes of at least this many texts, and of at most this share, are scored.
FEWEST_TEXTS, LARGEST_SHARE = 40, 0.75


def one_code(texts, codes, coded, more, seed):
    counts, codes = hitopic.TextVectorizer().fit_transform(texts), np.array(codes, dtype=object)
    rest = ~coded & ~more

    def fit(rows, n_topics="auto"):
        return hitopic.APHTM(n_topics, random_state=seed).fit(counts, labels=np.where(rows, codes, None))

    def is_right(model):
        names = {topic.id: topic.name for topic in model.get_topic_tree().levels[0]}
        return np.array([names.get(id) for id in model.predict_path(counts)[:, 0]]) == codes

    model, n_codes = fit(coded), len(set(codes[coded]))
    scores = [is_right(each)[rest].mean() for each in (model, fit(coded, (n_codes, 3 * n_codes)))]
    wrong = more & ~is_right(model) & np.isin(codes, codes[coded]) & (counts.getnnz(axis=1) > 0)
    refiled = hitopic.edit.refile(model, counts[wrong], codes[wrong]) if wrong.any() else model
    corrected = refiled, fit(coded | wrong)
    recall, n_coded = (list(model.codebook_[key].values()) for key in ("recall", "n_coded"))
    gains = (is_right(each)[rest].mean() - scores[0] for each in corrected)
    return [*scores, np.average(recall, weights=n_coded), *gains]


def several_codes(texts, codes, coded, more, seed):
    sizes, rest = Counter(code for own in codes for code in own), ~coded & ~more
    scored = [code for code, size in sizes.items() if FEWEST_TEXTS <= size <= LARGEST_SHARE * len(texts)]
    truth = np.array([[code in own for code in scored] for own in codes])

    def fit(rows):
        pipeline = make_pipeline(hitopic.TextVectorizer(), hitopic.APHTM("auto", random_state=seed))
        labels = [own if is_given else None for own, is_given in zip(codes, rows, strict=True)]
        return hitopic.ByPassage(pipeline).fit(texts, labels=labels)

    def found_by(model):
        roots, is_mentioned = model.get_topic_tree().levels[0], model.transform_levels(texts)[0] > 0
        return is_mentioned @ np.array([[root.name == code for code in scored] for root in roots])

    def score(found):
        return f1_score(truth[rest], found[rest], average="macro", zero_division=0)

    model = fit(coded)
    found, known = found_by(model), model.codebook_["n_coded"]
    wrong = more & (found != truth).any(axis=1) & np.isin(range(len(texts)), model.passages(texts)["row"])
    rows = np.flatnonzero(wrong)
    lists = [[code for code in codes[row] if code in known] for row in rows]
    refiled = hitopic.edit.refile(model, [texts[row] for row in rows], lists) if lists else model
    corrected = refiled, fit(coded | wrong)
    gains = (score(found_by(each)) - score(found) for each in corrected)
    return [score(found), score(peer(texts, truth, coded)), *gains]


def peer(texts, truth, coded):
    """Fit a logistic regression for each code, and give the code to as many texts as the sample suggests."""
    features, found = TfidfVectorizer(sublinear_tf=True).fit_transform(texts), np.zeros_like(truth)
    for code in np.flatnonzero(truth[coded].any(axis=0)):
        model = LogisticRegression(C=3, class_weight="balanced").fit(features[coded], truth[coded, code])
        scores = model.decision_function(features)
        found[:, code] = scores > np.quantile(scores[~coded], 1 - truth[coded, code].mean())
    return found


def main():
    arguments = parser(__doc__)
    arguments.add_argument("files", nargs="+", help="files of coded texts")
    arguments.add_argument("--coded", type=int, default=300, help="the texts that the fit learns from")
    arguments.add_argument("--more", type=int, default=200, help="the texts whose mistakes are corrected")
    arguments.add_argument("--seeds", type=int, default=1)
    given, tables = arguments.parse_args(), {one_code: [], several_codes: []}
    warnings.simplefilter("ignore", UserWarning)
    for name, texts, codes in (book for path in given.files for book in codebooks(path)):
        method, runs = several_codes if isinstance(codes[0], list) else one_code, []
        for seed in range(given.seeds):
            order = np.random.default_rng(seed).permutation(len(texts)) - given.coded
            runs.append(method(texts, codes, order < 0, (order >= 0) & (order < given.more), seed))
        tables[method].append([name, *np.mean(runs, axis=0)])
    if tables[one_code]:
        header = ["Corpus", '"auto"', "As many roots as codes", "Cross-validated", *CORRECTED]
        print_table(
            "One code to a text: the share of the other texts that get theirs", header, tables[one_code]
        )
    if rows := tables[several_codes]:
        rows.append(["Mean", *np.mean([row[1:] for row in rows], axis=0)])
        header = ["Corpus", "ByPassage", "Logistic regression", *CORRECTED]
        print_table("Several codes to a text: the mean F1 of the codes on the other texts", header, rows)


if __name__ == "__main__":
    main()
