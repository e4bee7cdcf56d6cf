"""The part of `speed.py` that times NeuralNCPD against tensorly's HALS, which needs a dense tensor."""

import time

import numpy as np
import scipy.sparse as sp
from common import in_fresh_process
from datafiles import read_tensor

RANKS, TENSORLY_MAX_SWEEPS, TIMED_SWEEPS = (32, 8, 2), 40, 10


def whole_fit(path):
    from hitopic import NeuralNCPD

    X = read_tensor(path)
    start = time.perf_counter()
    NeuralNCPD(RANKS, random_state=0).fit(X)
    return {"seconds": time.perf_counter() - start}


def one_start(path):
    """Time the public fit with one start, which runs on past the target to its own tolerance."""
    from hitopic import NeuralNCPD

    X = read_tensor(path)
    start = time.perf_counter()
    model = NeuralNCPD(RANKS[0], n_init=1, random_state=0).fit(X)
    return {"seconds": time.perf_counter() - start, "error": float(model.reconstruction_errors_[0])}


def sweep_seconds(path):
    import torch

    from hitopic._compute import fibres
    from hitopic._compute.distributed import ProcessGroup
    from hitopic._ncpd.cp import random_start, sweep
    from hitopic._ncpd.unfolding import Unfolding

    data = Unfolding(fibres.read_tensor(read_tensor(path)), torch.device("cpu"), ProcessGroup())
    cp = sweep(data, random_start(data, RANKS[0], np.random.default_rng(0)))
    start = time.perf_counter()
    for _ in range(TIMED_SWEEPS):
        cp = sweep(data, cp)
    return (time.perf_counter() - start) / TIMED_SWEEPS


def tensorly_start(path, target):
    """Run one sweep a call until the target is met. Making the tensor dense is not timed."""
    from tensorly.decomposition import non_negative_parafac_hals

    X = read_tensor(path)
    X = (X.toarray() if sp.issparse(X) else X).astype(float, copy=False)
    cp, errors = "random", [1.0]
    start = time.perf_counter()
    while errors[-1] > target and len(errors) <= TENSORLY_MAX_SWEEPS:
        cp, last = non_negative_parafac_hals(X, RANKS[0], 1, init=cp, random_state=0, return_errors=True)
        errors += last
    return {"seconds": time.perf_counter() - start, "error": float(errors[-1]), "sweeps": len(errors) - 1}


def against_tensorly(path, target):
    """Measure a start of tensorly, a start of ours, our whole fit, and one of our sweeps."""
    peer = in_fresh_process(tensorly_start, path, target)
    return peer, in_fresh_process(one_start, path), in_fresh_process(whole_fit, path), sweep_seconds(path)
