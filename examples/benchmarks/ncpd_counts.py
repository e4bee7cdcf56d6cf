"""Score and time NeuralNCPD's Poisson loss beside pyttb's cp_apr, on a tensor of counts."""

import numpy as np
import pyttb
import scipy.sparse as sp
import tensorly as tl
from common import parser, print_table, sizes, timed
from datafiles import name_of, read_tensor
from scipy.special import kl_div

from hitopic import NeuralNCPD

MODELS = {
    '`loss="poisson"`': {"loss": "poisson"},
    '... `linkage="ward"`': {"loss": "poisson", "linkage": "ward"},
    "... `n_init=1`": {"loss": "poisson", "n_init": 1},
    '`loss="squared"`': {},
}
# The fit of cp_apr is checked after every PEER_STEP iterations, and stopped after PEER_MOST.
PEER_STEP, PEER_MOST = 5, 100


def mean_deviance(X, model):
    # Least squares can predict a rate of 0 for a count, which would make the deviance infinite.
    return 2 * kl_div(X, model.clip(1e-9)).mean()


def ours(X, ranks, seed, **options):
    model, seconds = timed(NeuralNCPD(ranks, random_state=seed, **options).fit, X)
    return [mean_deviance(X, tl.cp_to_tensor(cp)) for cp in model.cp_tensors_[::-1]], seconds


def cp_apr(X, rank, seed, target):
    """Return the deviance, iterations and seconds of one start, which stops once it reaches the target."""
    random, tensor = np.random.default_rng(seed), pyttb.tensor(X.astype(float))
    model, seconds, iterations = pyttb.ktensor([random.random((size, rank)) for size in X.shape]), 0.0, 0
    while iterations < PEER_MOST:
        (model, *_), more = timed(
            lambda m: pyttb.cp_apr(tensor, rank, init=m, maxiters=PEER_STEP, printitn=0), model
        )
        seconds, iterations = seconds + more, iterations + PEER_STEP
        if (deviance := mean_deviance(X, model.full().data)) <= target:
            break
    return deviance, iterations, seconds


def rows(X, given):
    for name, options in MODELS.items():
        fits = [ours(X, given.ranks, seed, **options) for seed in range(given.seeds)]
        deviances, seconds = zip(*fits, strict=True)
        reached = f"{sum(levels[0] <= given.target for levels in deviances)} of {given.seeds}"
        yield [name, *np.mean(deviances, axis=0), reached, f"{np.mean(seconds):.1f}"]
    for seed in range(given.peer_seeds):
        deviance, iterations, seconds = cp_apr(X, max(given.ranks), seed, given.target)
        cells = [deviance, *[""] * (len(given.ranks) - 1), "yes" if deviance <= given.target else "no"]
        yield [f"`cp_apr`, seed {seed}, {iterations} iterations", *cells, f"{seconds:.1f}"]


def main():
    arguments = parser(__doc__)
    arguments.add_argument("file", help="a tensor of counts, which is made dense")
    arguments.add_argument("--target", type=float, required=True, help="the mean deviance to reach")
    arguments.add_argument("--ranks", type=sizes, default=(2, 4, 12))
    arguments.add_argument("--seeds", type=int, default=5)
    arguments.add_argument("--peer-seeds", type=int, default=3)
    given = arguments.parse_args()
    X = read_tensor(given.file)
    X = (X.toarray() if sp.issparse(X) else X).astype(np.int64 if X.dtype.kind in "biu" else float)
    deviances = [f"Deviance at {rank}" for rank in sorted(given.ranks, reverse=True)]
    header = ["Model", *deviances, f"Reaches {given.target}", "Seconds"]
    print_table(name_of(given.file), header, rows(X, given))


if __name__ == "__main__":
    main()
