"""Score NeuralNCPD("auto") on planted tensors and on noise, and show what it chooses for your tensors."""

import time
import warnings

import numpy as np
import scipy.sparse as sp
from common import parser, print_table, timed
from datafiles import name_of, read_dated_texts, read_tensor
from synthetic import synthetic_tensor
from tensorly import cp_to_tensor, datasets

from hitopic import NeuralNCPD

SHAPES = [(30, 30, 30), (40, 30, 50), (20, 25, 30), (60, 10, 80), (7, 30, 200), (7, 10, 500)]
SHAPES += [(12, 14, 10, 16), (150, 100)]
# The size of the noise, as a share of the norm of the planted tensor.
LEVELS = (0.0, 0.01, 0.05, 0.1, 0.2, 0.3, 0.5)
# The largest weight of a component is up to this many times the smallest.
SPREADS = (1, 1, 3, 5)
FACTORS = {
    "uniform": lambda rng, size: rng.random(size),
    "half-normal": lambda rng, size: np.abs(rng.normal(size=size)),
    "gamma": lambda rng, size: rng.gamma(rng.choice([0.3, 1]), size=size),
    "sparse": lambda rng, size: (
        rng.random(size) * (rng.permuted(np.indices(size)[0], axis=0) < 0.3 * size[0])
    ),
    "correlated": lambda rng, size: rng.gamma(0.5, size=size) + 0.7 * rng.gamma(0.5, size=(size[0], 1)),
}
# Each takes a tensor whose mean square is 1.
NOISES = {
    "normal, cut at 0": lambda rng, X, level: rng.normal(X, level).clip(0),
    "half-normal": lambda rng, X, level: X + level * np.abs(rng.normal(size=X.shape)),
    "uniform": lambda rng, X, level: X + level * 3**0.5 * rng.random(X.shape),
    "multiplicative": lambda rng, X, level: X * rng.gamma(level**-2, level**2, X.shape),
    "counts": lambda rng, X, level: rng.poisson(X * X.mean() / level**2),
}
PURE_NOISES = {
    "uniform": lambda rng, shape: rng.random(shape),
    "half-normal": lambda rng, shape: np.abs(rng.normal(size=shape)),
    "sparse": lambda rng, shape: rng.random(shape) * (rng.random(shape) < 0.05),
    "counts": lambda rng, shape: rng.poisson(2, shape),
    "sparse counts": lambda rng, shape: rng.poisson(0.05, shape),
}
SEEDS = 3


def fit(X, n_topics, seed, **options):
    """Return the chosen sizes, the processor seconds, and whether there was a warning."""
    model = NeuralNCPD(n_topics, device="cpu", n_jobs=1, random_state=seed, **options)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        _, seconds = timed(model.fit, X, clock=time.process_time)
    return model.n_topics_, seconds, bool(caught)


def planted_case(seed, level):
    """Return the chosen rank less the true one, and the time of "auto" in fits of the true rank."""
    rng = np.random.default_rng(seed)

    def pick(choices):
        return list(choices)[rng.integers(len(choices))]

    shape, rank, draw, noise = pick(SHAPES), int(rng.integers(3, 16)), pick(FACTORS.values()), pick(NOISES)
    factors = [draw(rng, (size, rank)) for size in shape]
    X = cp_to_tensor((pick(SPREADS) ** rng.random(rank), [f / np.linalg.norm(f, axis=0) for f in factors]))
    X = NOISES[noise](rng, X / np.sqrt(np.mean(X**2)), level) if level else X
    loss = pick(["squared", "poisson"]) if noise == "counts" else "squared"
    (sizes, seconds, _), (_, one_fit, _) = (fit(X, n_topics, seed, loss=loss) for n_topics in ("auto", rank))
    return sizes[-1] - rank, seconds / one_fit


def planted_rows(n_cases, first_seed):
    def row(name, cases):
        misses, ratios = np.array(cases).T
        counts = [int(np.sum(mask)) for mask in (misses == 0, abs(misses) <= 1, misses < -1, misses > 1)]
        return [name, len(cases), *counts, f"{np.median(ratios):.1f}", f"{ratios.max():.1f}"]

    with_noise = []
    for number, level in enumerate(LEVELS):
        cases = [planted_case(first_seed + number * n_cases + case, level) for case in range(n_cases)]
        with_noise += cases if level else []
        yield row(f"{level:.0%}", cases)
    yield row("All with noise", with_noise)


def noise_rows(first_seed):
    for name, draw in PURE_NOISES.items():
        rng, losses = np.random.default_rng(first_seed), ["squared", "poisson"][: 1 + ("counts" in name)]
        fits = [fit(draw(rng, shape), "auto", first_seed, loss=loss) for shape in SHAPES for loss in losses]
        yield [name, len(fits), sum(sizes == (1,) and warned for sizes, _, warned in fits)]


def own_tensors(given):
    for noise in (0, 0.1, 0.4):
        yield f"The poster's tensor, noise {noise}", synthetic_tensor(noise), {}
    yield "IL-2", np.array(datasets.load_IL2data().tensor), {"missing": "impute"}
    rng, shape = np.random.default_rng(0), (2000, 200, 20000)
    cells = tuple(rng.integers(size, size=100_000) for size in shape)
    yield "100,000 random nonzeros", sp.coo_array((rng.random(100_000), cells), shape=shape), {}
    yield from ((name_of(path), read_dated_texts(path)[2], {}) for path in given.authors)
    yield from ((name_of(path), read_tensor(path), {}) for path in given.tensors)
    yield from (
        (f"{name_of(path)}, Poisson loss", read_tensor(path), {"loss": "poisson"}) for path in given.counts
    )


def choice_rows(given):
    for name, X, options in own_tensors(given):
        sizes, seconds, warned = zip(*(fit(X, "auto", seed, **options) for seed in range(SEEDS)), strict=True)
        times = (f"{value:.1f}" for value in (seconds[0], fit(X, sizes[0], 0, **options)[1]))
        yield [name, " x ".join(map(str, X.shape)), ", ".join(map(str, sizes)), sum(warned), *times]


def main():
    arguments = parser(__doc__)
    arguments.add_argument("tensors", nargs="*", help="files with a tensor each")
    arguments.add_argument("--counts", nargs="+", default=[], help="tensors to fit under the Poisson loss")
    arguments.add_argument("--authors", nargs="+", default=[], help="files of texts with authors and dates")
    arguments.add_argument("--cases", type=int, default=30, help="planted tensors per level of noise, or 0")
    arguments.add_argument("--seed", type=int, default=10_000, help="the seed of the first planted tensor")
    given = arguments.parse_args()
    # The first fit of a process also pays for imports.
    fit(synthetic_tensor(), (2, 4), 0)
    if given.cases > 0:
        header = ["Noise", "Tensors", "Exact", "Within one", "Too few", "Too many", "Median time", "Longest"]
        print_table("Planted tensors; times are in fits", header, planted_rows(given.cases, given.seed))
        print_table("Pure noise", ["Noise", "Tensors", "One topic and a warning"], noise_rows(given.seed))
    header = [
        "Tensor",
        "Shape",
        f"Choices of {SEEDS} seeds",
        "Warnings",
        "CPU seconds",
        "With the ranks given",
    ]
    print_table("Choices", header, choice_rows(given))


if __name__ == "__main__":
    main()
