"""What each part of APHTM's start adds to the tree, on files of labelled texts as `trees.py` reads them."""

import argparse
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import trees
from common import print_table

from hitopic._clustering import levels as tree
from hitopic._clustering import neighbours


def without_words(vectors, words, link=neighbours.link_documents):
    return link(vectors, None)


CHANGES = {
    "no smoothing": partial(patch.object, neighbours, "_SMOOTHING_STEPS", 0),
    "neighbours by vector alone": partial(patch.object, neighbours, "link_documents", without_words),
    "one voter": partial(patch.object, tree, "_VOTERS", 1),
    "leaves by k-means alone": partial(patch.object, tree, "_PIECES_PER_LEAF", 1),
}


def rows(corpora):
    def mean(**options):
        return np.mean([trees.score(partial(trees.aphtm, **options), corpus) for corpus in corpora], axis=0)

    yield trees.row("**APHTM**", mean())
    # Training hardly moves the tree, so the other rows leave it out.
    for name, change in ({"untrained": nullcontext} | {f"... {n}": c for n, c in CHANGES.items()}).items():
        with change():
            yield trees.row(name, mean(max_iter=0))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    corpora = [trees.load(path, None) for path in parser.parse_args().files]
    print_table("Mean", ["Model", *trees.COLUMNS, "Seconds"], rows(corpora))
