"""What each part of the tree finder adds, on files of labelled texts as `trees.py` reads them."""

import argparse
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import trees
from common import print_table

from hitopic._aphtm import clustering, encoding
from hitopic._clustering import finder, leaves, levels


def filing(**changes):
    return partial(patch.object, encoding, "ENCODING", replace(encoding.ENCODING, **changes))


CHANGES = {
    "word vectors untrained": partial(patch.object, clustering, "_train_words", lambda _, space, __: space),
    "no neighbours": partial(patch.object, finder, "MOST_LINKED", 0),
    "one voter": partial(patch.object, levels, "_VOTERS", 1),
    "leaves by k-means alone": partial(patch.object, leaves, "_PIECES_PER_LEAF", 1),
    "filed by the leaf's words alone": filing(path_weight=0.0, vector_weight=1e-9),
}


def rows(corpora):
    def mean(**options):
        return np.mean([trees.score(partial(trees.aphtm, **options), corpus) for corpus in corpora], axis=0)

    # The network does not change the tree, so it is left untrained.
    for name, change in ({"**APHTM**": nullcontext} | {f"... {n}": c for n, c in CHANGES.items()}).items():
        with change():
            yield trees.row(name, mean(max_iter=0))
    for size in trees.peers.SIZES[:-1]:
        yield trees.row(f"A flat fit of {size} topics", mean(max_iter=0, n_topics=size))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    corpora = [trees.load(path, None) for path in parser.parse_args().files]
    print_table("Mean", ["Model", *trees.COLUMNS, "Seconds"], rows(corpora))
