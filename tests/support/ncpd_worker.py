"""One of two gloo processes: `python ncpd_worker.py RANK FOLDER` fits every case and pickles the outcomes."""

import os
import pickle
import sys
from datetime import timedelta
from pathlib import Path

import numpy as np
import torch
import torch.distributed as dist
from planted import planted
from sample_tensors import planted_tree, thinned

from hitopic import LabeledTensor, NeuralNCPD
from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.fibres import read_tensor
from hitopic._ncpd import cp as _cp
from hitopic._ncpd.unfolding import Unfolding

DENSE = planted_tree(noise=0.1)
SPARSE = np.where(DENSE > 0.3, DENSE, 0)
GAPPY = np.where((thinned(DENSE) > 0) & (np.arange(12) > 8)[:, None, None], np.nan, DENSE)
LABELED = LabeledTensor(SPARSE, {"who": list("abcdefghijkl"), "year": range(12), "word": range(12)})
_RANDOM = np.random.default_rng(0)
POOLED = LabeledTensor.from_documents(
    planted().X, {"who": _RANDOM.integers(6, size=240), "year": _RANDOM.integers(3, size=240)}
)
# The data, how many of its slices process 0 holds, and the options.
CASES = {
    "uneven": (DENSE, 3, {}),
    "first is empty": (LABELED, 0, {}),
    "second is empty": (DENSE, 12, {"hierarchy": "per_mode"}),
    "labeled": (LABELED, 8, {}),
    "counts": (np.random.default_rng(0).poisson(20 * planted_tree(2)), 5, {}),
    "poisson": (np.random.default_rng(0).poisson(20 * planted_tree()), 5, {"loss": "poisson"}),
    "poisson, sparse, and first is empty": (POOLED, 0, {"loss": "poisson", "learn_from": "documents"}),
    "documents": (POOLED, 2, {"learn_from": "documents"}),
    "one has gaps": (GAPPY, 6, {"missing": "impute"}),
    "auto, with gaps": (GAPPY, 6, {"n_topics": "auto", "missing": "impute"}),
    "auto, poisson": (
        np.random.default_rng(0).poisson(9 * SPARSE),
        0,
        {"n_topics": "auto", "loss": "poisson"},
    ),
}


def model(**options):
    return NeuralNCPD(
        **{"n_topics": (2, 4), "n_init": 2, "max_iter": 5, "device": "cpu", "random_state": 0} | options
    )


def statistics(X, processes):
    """Return the MTTKRP of every mode for fixed factors, and a sample of the entries."""
    data = Unfolding(read_tensor(X), torch.device("cpu"), processes)
    rng = np.random.default_rng(0)
    factors = _cp.random_start(data, 3, rng).factors
    products = [data.mttkrp(mode, factors, data.contract_words(factors)) for mode in range(3)]
    return [part.numpy() for part in (*products, *data.sample(50, rng))]


def failure(X, **options):
    try:
        model(distributed=True, **options).fit(X)
    except (ValueError, RuntimeError) as error:
        return str(error)
    return "no error"


def main(rank, folder):
    store = (folder / "store").as_uri()
    dist.init_process_group("gloo", init_method=store, rank=rank, world_size=2, timeout=timedelta(seconds=60))

    def share(X, cut):
        return X[cut:] if rank else X[:cut]

    outcomes = {
        # Only the seed of process 0 counts.
        name: model(distributed=True, random_state=rank, **options).fit(share(X, cut))
        for name, (X, cut, options) in CASES.items()
    }
    outcomes["statistics"] = statistics(share(SPARSE, 5), ProcessGroup(True))
    outcomes["shapes"] = failure(DENSE[:, rank:])
    outcomes["labels"] = failure(LABELED if rank else SPARSE)
    outcomes["settings"] = failure(DENSE, n_init=1 + rank)
    outcomes["bad share"] = failure(-DENSE if rank else DENSE)
    outcomes["all empty"] = failure(DENSE[:0])
    result = folder / f"{rank}.pickle"
    result.write_bytes(pickle.dumps(outcomes))
    if rank:
        _cp.sweep = lambda *_: os._exit(0)
    outcomes["death"] = failure(DENSE)
    result.write_bytes(pickle.dumps(outcomes))
    # Otherwise a thread of gloo can outlive the interpreter and abort the process.
    dist.destroy_process_group()


if __name__ == "__main__":
    main(int(sys.argv[1]), Path(sys.argv[2]))
