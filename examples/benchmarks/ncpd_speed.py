"""NeuralNCPD against tensorly's dense HALS on the UN tensor: wall-clock seconds and peak memory."""

import json
import time
from pathlib import Path

import numpy as np
from common import in_fresh_process, load_corpora, parser

RANKS, TARGET_ERROR = (32, 8, 2), 0.910
TENSORLY_MAX_SWEEPS, TIMED_SWEEPS = 40, 10


def whole_fit(corpora):
    from hitopic import NeuralNCPD

    X, _ = corpora.un_tensor()
    start = time.perf_counter()
    model = NeuralNCPD(RANKS, random_state=0).fit(X)
    return {"seconds": time.perf_counter() - start, "errors": model.reconstruction_errors_[::-1].tolist()}


def one_start(corpora):
    """Time the public fit with one start, which runs on past the target to its own tolerance."""
    from hitopic import NeuralNCPD

    X, _ = corpora.un_tensor()
    start = time.perf_counter()
    model = NeuralNCPD(RANKS[0], n_init=1, random_state=0).fit(X)
    return {"seconds": time.perf_counter() - start, "error": float(model.reconstruction_errors_[0])}


def sweep_seconds(corpora):
    import torch

    from hitopic._compute.distributed import ProcessGroup
    from hitopic._compute.fibres import read_tensor
    from hitopic._ncpd.cp import random_start, sweep
    from hitopic._ncpd.unfolding import Unfolding

    fibres = read_tensor(corpora.un_tensor()[0])
    data = Unfolding(fibres, torch.device("cpu"), ProcessGroup())
    cp = sweep(data, random_start(data, RANKS[0], np.random.default_rng(0)))
    start = time.perf_counter()
    for _ in range(TIMED_SWEEPS):
        cp = sweep(data, cp)
    return (time.perf_counter() - start) / TIMED_SWEEPS


def tensorly_start(corpora):
    """Run one sweep a call until the target is met. Making the tensor dense is not timed."""
    from tensorly.decomposition import non_negative_parafac_hals

    X = corpora.un_tensor()[0].toarray()
    cp, errors = "random", [1.0]
    start = time.perf_counter()
    while errors[-1] > TARGET_ERROR and len(errors) <= TENSORLY_MAX_SWEEPS:
        cp, last = non_negative_parafac_hals(X, RANKS[0], 1, init=cp, random_state=0, return_errors=True)
        errors += last
    return {"seconds": time.perf_counter() - start, "error": float(errors[-1]), "sweeps": len(errors) - 1}


def un_speed(data: Path) -> dict:
    """Measure one start to an error of .910 at rank 32, the whole default fit, and one sweep.

    Each `ratio` is tensorly's seconds over ours. Peaks are in GB, of a fresh process with loading.
    """
    peer, start, whole = (in_fresh_process(job, data) for job in (tensorly_start, one_start, whole_fit))
    ours, theirs = sweep_seconds(load_corpora(data)), peer["seconds"] / peer["sweeps"]
    return {
        "tensorly": peer,
        "one_start": start | {"ratio": peer["seconds"] / start["seconds"]},
        "whole_fit": whole | {"ratio": peer["seconds"] / whole["seconds"]},
        "sweep": {"seconds": ours, "tensorly_seconds": theirs, "ratio": theirs / ours},
    }


if __name__ == "__main__":
    print(json.dumps(un_speed(parser(__doc__).parse_args().data), indent=2))
