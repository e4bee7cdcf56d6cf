"""What NeuralNCPD's starts, sharing penalty and linkage each contribute. It varies private constants."""

from unittest.mock import patch

import numpy as np
import torch
from common import load_corpora, parser, print_table
from ncpd_baselines import neural_ncpd
from ncpd_poster import SYNTHETIC_RANKS, TWEET_RANKS, errors, topic_losses

from hitopic import NeuralNCPD
from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.fibres import read_tensor
from hitopic._ncpd import cp, hierarchy, search
from hitopic._ncpd.losses import LOSSES
from hitopic._ncpd.unfolding import Unfolding

HALS = LOSSES["squared"].solver
STARTS, SEEDS = 20, 3
# The best optimum of the noisy synthetic tensor lies about .0025 below the next.
SAME_OPTIMUM = 0.001


def start_rows(corpora):
    X = corpora.synthetic_tensor(0.4)
    data = Unfolding(read_tensor(X / X.max()), torch.device("cpu"), ProcessGroup())
    found = {
        name: [
            search._finish(data, HALS, *search._try_start(data, HALS, 7, seed, number), 1e-4)[0]
            for seed in range(STARTS)
        ]
        for number, name in enumerate(["Random", "Fibre"])
    }
    best = min(map(min, found.values()))
    return [[name, sum(error < best + SAME_OPTIMUM for error in ends)] for name, ends in found.items()]


def surplus_rows(corpora):
    X, _ = corpora.un_tensor()
    for surplus in (0, cp._SURPLUS):
        with patch.object(cp, "_SURPLUS", surplus):
            ends = [
                NeuralNCPD(32, n_init=1, random_state=s).fit(X).reconstruction_errors_ for s in range(SEEDS)
            ]
        yield [f"{surplus:.0%}", f"{np.mean(ends):.4f}"]


def penalty_rows(corpora):
    X, clean = corpora.synthetic_tensor(0.4), corpora.synthetic_tensor()
    for penalty in (0.0, hierarchy._SHARING_PENALTY):
        with patch.object(hierarchy, "_SHARING_PENALTY", penalty):
            fits = [neural_ncpd(X, SYNTHETIC_RANKS, seed, hierarchy="per_mode") for seed in range(SEEDS)]
        yield [penalty, *np.mean([[topic_losses(f, corpora)[1], errors(f, clean)[1]] for f in fits], axis=0)]


def linkage_rows(corpora):
    X, (candidates, _, _) = corpora.tweets_tensor()
    for linkage in ("reconstruction", "ward"):
        model = NeuralNCPD(TWEET_RANKS, level=0, linkage=linkage, random_state=0)
        roots = model.fit_transform(X).argmax(1)
        split = " / ".join(", ".join(np.array(candidates)[roots == root]) for root in (0, 1))
        yield [linkage, *model.reconstruction_errors_[1::-1], split]


if __name__ == "__main__":
    corpora = load_corpora(parser(__doc__).parse_args().data)
    print_table("Synthetic, noise 0.4", ["Start", f"Best optimum, of {STARTS}"], start_rows(corpora))
    print_table("UN, one start", ["Surplus", "Error at 32"], surplus_rows(corpora))
    print_table('"per_mode", noise 0.4', ["Penalty", "Loss 7-4", "Error at 4"], penalty_rows(corpora))
    print_table("Tweets", ["Linkage", "Error at 4", "at 2", "Roots"], linkage_rows(corpora))
