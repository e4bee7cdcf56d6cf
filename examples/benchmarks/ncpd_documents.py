"""Score the topics that NeuralNCPD learns from documents, beside those from cells and those of APHTM."""

from functools import partial

import numpy as np
import pandas as pd
import trees
from common import parser, print_table, sizes, timed, with_embeddings
from datafiles import name_of, read_dated_texts

from hitopic import APHTM, NeuralNCPD, topic_shares

MODELS = {
    '`learn_from="cells"`': {"learn_from": "cells"},
    '`learn_from="documents"`': {"learn_from": "documents"},
    '... `loss="poisson"`': {"learn_from": "documents", "loss": "poisson"},
}
SCORES = ["Root NMI", "Leaf NMI", "Describes", "Seconds"]
# A leaf belongs to one author if that author has more than this share of it.
ONE_AUTHOR = 0.7


def label_rows(corpus, n_topics):
    methods = {"APHTM": {"estimator": APHTM}}
    methods |= {name: {"estimator": NeuralNCPD, **options} for name, options in MODELS.items()}
    if corpus.embeddings is not None:
        methods |= {
            f"{name}, with embeddings": {**options, "embeddings": ["fit", "predict"]}
            for name, options in methods.items()
            if options.get("learn_from") != "cells"
        }
    for name, options in methods.items():
        scores = trees.score(partial(trees.fit_and_file, n_topics=n_topics, **options), corpus)
        named = dict(zip([*trees.COLUMNS, "Seconds"], scores, strict=True))
        yield trees.row(name, [named[column] for column in SCORES])


def highest(values):
    return max(values, key=values.get)


def author_scores(model, counts, metadata):
    roots, leaves = model.get_topic_tree().levels
    busiest = pd.Series(metadata["month"]).mode()[0]
    agreement = np.nan
    # A model of cells files whole authors and not documents, so it has no shares of documents.
    if model.learn_from == "documents":
        table = topic_shares(model, counts, metadata["author"], level=-1, n_resamples=2)
        author_of = table.pivot(index="topic", columns="group", values="share").idxmax(axis=1)
        agreement = np.mean([highest(leaf.rates["author"]) == author_of[leaf.id] for leaf in leaves])
    return {
        "Top author by rate agrees with `topic_shares`": agreement,
        "Leaves of one author": sum(max(leaf.profiles["author"].values()) > ONE_AUTHOR for leaf in leaves),
        "Peak in the busiest month, by profile": np.mean(
            [highest(x.profiles["month"]) == busiest for x in leaves]
        ),
        "Peak in the busiest month, by rate": np.mean([highest(x.rates["month"]) == busiest for x in leaves]),
        "Largest root": max(root.size for root in roots),
        "Largest leaf": max(leaf.size for leaf in leaves),
    }


def author_table(path, n_topics):
    """Each cell has the lowest and the highest value over the seeds."""
    counts, metadata, tensor = read_dated_texts(path)
    columns = []
    for options in MODELS.values():
        fits = [timed(NeuralNCPD(n_topics, random_state=s, **options).fit, tensor) for s in trees.SEEDS]
        runs = pd.DataFrame(
            author_scores(model, counts, metadata) | {"Seconds": time} for model, time in fits
        )
        columns.append([span(name, values.dropna()) for name, values in runs.items()])
    print_table(name_of(path), ["", *MODELS], zip(runs.columns, *columns, strict=True))


def span(name, values):
    form = {"Leaves of one author": "{:.0f}", "Seconds": "{:.1f}"}.get(name, "{:.0%}")
    return " to ".join(dict.fromkeys(map(form.format, values.agg(["min", "max"]).dropna())))


def main():
    arguments = parser(__doc__)
    arguments.add_argument("files", nargs="*", help="files of labelled texts")
    arguments.add_argument("--embeddings", nargs="+", help="one file of embeddings for each of those files")
    arguments.add_argument("--topics", type=sizes, default=(6, 30), help="the sizes for those files")
    arguments.add_argument("--authors", metavar="FILE", help="a file of texts with authors and dates")
    arguments.add_argument("--author-topics", type=sizes, default=(4, 24), help="two sizes for that file")
    given = arguments.parse_args()
    if not (given.files or given.authors):
        arguments.error("pass a file of labelled texts, or --authors")
    if len(given.author_topics) != 2:
        arguments.error(f"--author-topics needs two sizes, such as 4,24; got {given.author_topics}")
    if given.authors:
        author_table(given.authors, given.author_topics)
    for path, embeddings in with_embeddings(given):
        print_table(name_of(path), ["Model", *SCORES], label_rows(trees.load(path, embeddings), given.topics))


if __name__ == "__main__":
    main()
