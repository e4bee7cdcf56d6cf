"""Score the mentions of a tree against the codes that people gave to texts with several themes."""

import time
from collections import Counter

import numpy as np
import scipy.sparse as sp
from common import parser, print_table, timed
from datafiles import TEXTS, column, name_of, read_records, reading
from scipy.cluster.hierarchy import cut_tree, linkage
from sklearn.decomposition import NMF
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize
from tree_peers import SIZES

import hitopic

# A code is scored if it has this many texts, and at most this share of them.
FEWEST_TEXTS, LARGEST_SHARE = 40, 0.75
# A peer's topic is mentioned if it has this share of a text's weight.
LEAST_WEIGHT = 0.05
COMPLAINTS = {
    "zipper": r"\bzip",
    "pilling": r"\bpill(?:s|ed|ing|y)?\b",
    "shrinking": r"shr[iau]nk",
    "itch": r"\bitch|scratchy",
    "sheer": r"\bsheer|see.?thr",
    "pockets": "pocket",
    "buttons": "button",
    "wrinkles": "wrinkl",
    "armholes": "arm ?hole",
    "price": r"\bprice|expensive",
}


def read_coded(path):
    """Return the texts, and texts x codes."""
    with reading(path, f'{TEXTS}, in which each record has a list of "codes"'):
        records = read_records(path)
        texts, codes = column(records, "text"), [set(record["codes"]) for record in records]
    sizes = Counter(code for own in codes for code in own)
    scored = sorted(code for code, n in sizes.items() if FEWEST_TEXTS <= n <= LARGEST_SHARE * len(texts))
    return texts, np.array([[code in own for code in scored] for own in codes])


def f1(found, truth):
    """Return the F1 of each column of `found` against one column of `truth`."""
    return 2 * (truth @ found) / np.maximum(found.sum(axis=0) + truth.sum(), 1)


def score(levels, codes):
    """Choose topics for each code on one half of the texts, and score them on the other half, both ways."""
    topics, is_even = np.hstack(levels).astype(np.float32), np.random.default_rng(1).random(len(codes)) < 0.5
    results = []
    for chooses in (is_even, ~is_even):
        known, other, by_code = topics[chooses], topics[~chooses], []
        for code in codes.T.astype(np.float32):
            taken, best, scores = [], 0, []
            for _ in range(3):
                joined = f1(
                    np.maximum(known, known[:, taken].max(axis=1, keepdims=True, initial=0)), code[chooses]
                )
                if joined.max() > best:
                    taken, best = [*taken, joined.argmax()], joined.max()
                scores.append(f1(other[:, taken].max(axis=1, keepdims=True, initial=0), code[~chooses])[0])
            by_code.append([scores[0], scores[2]])
        surplus = (codes - codes.mean(axis=0)) / (1 - codes.mean(axis=0))
        first, second = (levels[-1][rows].T @ surplus[rows] for rows in (chooses, ~chooses))
        precision = second[np.arange(len(second)), first.argmax(axis=1)].sum() / levels[-1][~chooses].sum()
        results.append([*np.mean(by_code, axis=0), precision, levels[-1].sum() / len(codes)])
    return np.mean(results, axis=0)


def pipeline(n_topics=SIZES, seed=0, **options):
    return make_pipeline(hitopic.TextVectorizer(), hitopic.APHTM(n_topics, random_state=seed, **options))


def mentioned(model, texts):
    """Return texts x topics for each level."""
    table, levels = hitopic.mentions(model.fit(texts), texts), []
    for depth in range(table["topic"][0].count(".") + 1):
        topics, ids = table["topic"].str.split(".").str[: depth + 1].str.join(".").factorize()
        levels.append(np.zeros((len(texts), len(ids)), dtype=bool))
        levels[-1][table["row"], topics] = True
    return levels


def with_parents(weights, words):
    """Give a peer's topics two levels of parents, by Ward's linkage of their words."""
    leaves, merges = normalize(weights, norm="l1") >= LEAST_WEIGHT, linkage(normalize(words), "ward")
    parents = (cut_tree(merges, min(size, len(words)))[:, 0] for size in SIZES[:-1])
    return [*(leaves @ (own[:, None] == np.unique(own)) for own in parents), leaves]


def with_minilm(texts, seed):
    from embed import ENCODER
    from sentence_transformers import SentenceTransformer

    vectors = SentenceTransformer(ENCODER, device="cpu").encode
    return mentioned(hitopic.ByPassage(pipeline(seed=seed, word_vectors=vectors)), texts)


def nmf(texts, seed):
    tfidf = TfidfVectorizer(stop_words="english", min_df=3, sublinear_tf=True).fit_transform(texts)
    model = NMF(SIZES[-1], init="nndsvda", tol=1e-3, random_state=seed)
    return with_parents(model.fit_transform(tfidf) * model.components_.sum(axis=1), model.components_)


def bertopic(texts, seed):
    """BERTopic without stop words, and with topics small enough to be about as many as ours."""
    from bertopic import BERTopic

    model = BERTopic(vectorizer_model=CountVectorizer(stop_words="english"), min_topic_size=5).fit(texts)
    weights = model.approximate_distribution(texts)[0]
    return with_parents(weights, sp.csr_array(model.c_tf_idf_)[-weights.shape[1] :].toarray())


def commonest_words(texts, seed):
    counter = CountVectorizer(stop_words="english", binary=True, max_features=sum(SIZES))
    return [counter.fit_transform(texts).toarray() > 0]


# Each method's name, its function and its number of seeds.
METHODS = {
    "passages": (
        "**ByPassage**",
        lambda texts, seed: mentioned(hitopic.ByPassage(pipeline(seed=seed)), texts),
        2,
    ),
    "minilm": ("ByPassage with MiniLM vectors of the words", with_minilm, 1),
    "whole": ("APHTM on whole texts", lambda texts, seed: mentioned(pipeline(seed=seed), texts), 1),
    "words": (f"The {sum(SIZES)} commonest words", commonest_words, 1),
    "nmf": ("NMF", nmf, 1),
    "bertopic": ("BERTopic, `approximate_distribution`", bertopic, 1),
}


def score_rows(corpora, methods):
    for name, method, n_seeds in map(METHODS.get, methods):
        runs = [[score(method(texts, seed), codes) for seed in range(n_seeds)] for texts, codes in corpora]
        means = np.mean(runs, axis=1)
        yield [name, *means.mean(axis=0)[:3].tolist(), f"{means[:, 3].mean():.1f}", *means[:, 0].tolist()]


def review_tables(path, field):
    import pandas as pd

    texts = pd.read_csv(path)[field].dropna()
    truth = [texts.str.contains(pattern, case=False).to_numpy(np.float32) for pattern in COMPLAINTS.values()]
    texts, rows = texts.tolist(), []
    for name, model in [
        ("**ByPassage**", hitopic.ByPassage(pipeline("auto"))),
        ("Whole texts", pipeline("auto")),
    ]:
        levels = mentioned(model, texts)
        best = [float(f1(np.hstack(levels).astype(np.float32), own).max()) for own in truth]
        rows.append(
            [name, levels[-1].shape[1], f"{levels[-1].sum() / len(texts):.1f}", float(np.mean(best)), *best]
        )
    print_table("F1 of the best topic", ["Method", "Leaves", "Leaves per text", "Mean", *COMPLAINTS], rows)

    def seconds(model, own):
        return timed(model.fit, own, clock=time.process_time)[1]

    part, by_passage = len(texts) // 10, hitopic.ByPassage(pipeline("auto"), split="clauses")
    joined = [" ".join(texts[row::part]) for row in range(part)]
    every, tenth = seconds(by_passage, texts), seconds(by_passage, texts[:part])
    cases = [
        ("All texts", every, "a fit of whole texts", seconds(pipeline("auto"), texts)),
        ("All texts", every, "a tenth of them", tenth),
        ("A tenth as many, ten times as long", seconds(by_passage, joined), "a tenth of them", tenth),
    ]
    rows = [
        [what, f"{own:.1f}", other, f"{base:.1f}", f"{own / base:.1f}"] for what, own, other, base in cases
    ]
    print_table(
        "The time of a fit", ["ByPassage on", "CPU seconds", "Compared with", "Its seconds", "Ratio"], rows
    )


def main():
    arguments = parser(__doc__)
    arguments.add_argument("files", nargs="*", help='JSON Lines files with the fields "text" and "codes"')
    arguments.add_argument("--methods", nargs="+", choices=METHODS, default=["passages", "whole", "words"])
    arguments.add_argument(
        "--clothing", nargs=2, metavar=("CSV", "COLUMN"), help="find complaints, and time the fit"
    )
    given = arguments.parse_args()
    if not (given.files or given.clothing):
        arguments.error("pass files of coded texts, or --clothing")
    if given.files:
        header = [
            "Method",
            "Best topic",
            "Best three",
            "Precision",
            "Leaves per text",
            *map(name_of, given.files),
        ]
        print_table(
            "Means, and the best topic's F1 on each corpus",
            header,
            score_rows(list(map(read_coded, given.files)), given.methods),
        )
    if given.clothing:
        review_tables(*given.clothing)


if __name__ == "__main__":
    main()
