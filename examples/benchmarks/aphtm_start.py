"""What each part of the tree finder adds, on files of labelled texts."""

from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from unittest.mock import patch

import numpy as np
import trees
from common import parser, print_table

from hitopic._clusters import fitting
from hitopic._clusters.finding import corpus_tree as clustering
from hitopic._clusters.finding import finder, levels
from hitopic._clusters.finding import pieces as leaves


def filing(**changes):
    return partial(patch.object, fitting, "SCORING", replace(fitting.SCORING, **changes))


CHANGES = {
    "word vectors untrained": partial(patch.object, clustering, "_train_words", lambda _, space, __: space),
    "no links between neighbours": partial(patch.object, finder, "MOST_LINKED", 0),
    "one trial tree instead of a vote": partial(patch.object, levels, "_VOTERS", 1),
    "leaves by k-means alone": partial(patch.object, leaves, "_PIECES_PER_LEAF", 1),
    "assigned by the leaf's words alone": filing(path_weight=0.0, vector_weight=1e-9),
}


def rows(corpora):
    def mean(**options):
        return np.mean(
            [trees.score(partial(trees.fit_and_file, **options), corpus) for corpus in corpora], axis=0
        )

    # The network does not change the tree, so it is left untrained.
    for name, change in ({"**APHTM**": nullcontext} | {f"... {n}": c for n, c in CHANGES.items()}).items():
        with change():
            yield trees.row(name, mean(max_iter=0))
    for size in trees.peers.SIZES[:-1]:
        yield trees.row(f"A flat fit of {size} topics", mean(max_iter=0, n_topics=size))


def main():
    arguments = parser(__doc__)
    arguments.add_argument("files", nargs="+", help="files of labelled texts")
    corpora = [trees.load(path) for path in arguments.parse_args().files]
    print_table("Mean", ["Model", *trees.COLUMNS, "Seconds"], rows(corpora))


if __name__ == "__main__":
    main()
