"""What NeuralNCPD's starts, sharing penalty and linkage each contribute. It varies private constants."""

from unittest.mock import patch

import numpy as np
import torch
from common import parser, print_table
from datafiles import read_dated_texts, read_tensor
from ncpd_baselines import neural_ncpd
from ncpd_poster import SYNTHETIC_RANKS, TEXT_RANKS, authors_by_root, errors, topic_losses
from synthetic import synthetic_tensor

from hitopic import NeuralNCPD
from hitopic._compute import fibres
from hitopic._compute.distributed import ProcessGroup
from hitopic._ncpd import cp, hierarchy, search
from hitopic._ncpd.losses import LOSSES
from hitopic._ncpd.unfolding import Unfolding

HALS = LOSSES["squared"].solver
STARTS, SEEDS = 20, 3
# The best optimum of the noisy synthetic tensor lies about .0025 below the next.
SAME_OPTIMUM = 0.001


def start_rows():
    X = synthetic_tensor(0.4)
    data = Unfolding(fibres.read_tensor(X / X.max()), torch.device("cpu"), ProcessGroup())
    found = {
        name: [
            search._finish(data, HALS, *search._try_start(data, HALS, 7, seed, number), 1e-4)[0]
            for seed in range(STARTS)
        ]
        for number, name in enumerate(["Random", "Fibre"])
    }
    best = min(map(min, found.values()))
    return [[name, sum(error < best + SAME_OPTIMUM for error in ends)] for name, ends in found.items()]


def surplus_rows(X):
    for surplus in (0, cp._SURPLUS):
        with patch.object(cp, "_SURPLUS", surplus):
            ends = [
                NeuralNCPD(32, n_init=1, random_state=s).fit(X).reconstruction_errors_ for s in range(SEEDS)
            ]
        yield [f"{surplus:.0%}", f"{np.mean(ends):.4f}"]


def penalty_rows():
    X, clean = synthetic_tensor(0.4), synthetic_tensor()
    for penalty in (0.0, hierarchy._SHARING_PENALTY):
        with patch.object(hierarchy, "_SHARING_PENALTY", penalty):
            fits = [neural_ncpd(X, SYNTHETIC_RANKS, seed, hierarchy="per_mode") for seed in range(SEEDS)]
        yield [penalty, *np.mean([[topic_losses(f)[1], errors(f, clean)[1]] for f in fits], axis=0)]


def linkage_rows(tensor):
    for linkage in ("reconstruction", "ward"):
        model = NeuralNCPD(TEXT_RANKS, linkage=linkage, random_state=0)
        split = authors_by_root(model, tensor)
        yield [linkage, *model.reconstruction_errors_[1::-1], split]


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--tensor", help="a tensor on which to vary the extra components of a start")
    arguments.add_argument("--texts", help="texts with authors and dates, on which to vary the linkage")
    given = arguments.parse_args()
    header = ["Start", f"Starts that reach the best optimum, of {STARTS}"]
    print_table("The synthetic tensor, noise 0.4", header, start_rows())
    print_table('"per_mode", noise 0.4', ["Penalty", "Loss 7 to 4", "Error at 4"], penalty_rows())
    if given.tensor:
        print_table("One start", ["Extra components", "Error at 32"], surplus_rows(read_tensor(given.tensor)))
    if given.texts:
        header = ["Linkage", "Error at 4", "Error at 2", "The authors of the two roots"]
        print_table("Linkage", header, linkage_rows(read_dated_texts(given.texts)[2]))


if __name__ == "__main__":
    main()
