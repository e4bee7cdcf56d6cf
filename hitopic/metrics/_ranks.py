"""Compares the ranks of a tensor's CP decomposition."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils import check_random_state

from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.runtime import limit_threads, resolve_device
from hitopic._ncpd.arguments import MAX_RANK, read_settings
from hitopic._ncpd.diagnostics import diagnose
from hitopic._ncpd.estimator import NeuralNCPD
from hitopic._ncpd.fitting import weigh_data
from hitopic._ncpd.losses import LOSSES
from hitopic._ncpd.missing import warn_of_unobserved_positions
from hitopic._ncpd.search import Search
from hitopic._ncpd.training_data import read_training_data
from hitopic._ncpd.unfolding import Unfolding
from hitopic._validation import is_integer, require
from hitopic.tensor import _fibres_of

if TYPE_CHECKING:
    import pandas as pd


def compare_ranks(
    X: Any,
    ranks: Iterable[int],
    *,
    loss: str = "squared",
    mode: int | str = 0,
    weighting: str | None = "auto",
    n_init: int = 6,
    device: Any = "auto",
    n_jobs: int | None = None,
    random_state: int | np.random.RandomState | None = None,
) -> pd.DataFrame:
    """Fit the leaves of `NeuralNCPD` at several ranks, and check each rank in four ways.

    Choose a rank near the lowest held-out error, and before the other three measures drop. Each rank takes
    about six times as long as one fit.

    Parameters
    ----------
    X : array-like, sparse or LabeledTensor
        A nonnegative matrix or tensor, as `NeuralNCPD.fit` takes it. Under the squared loss, NaN in a dense
        array marks a missing entry.
    ranks : iterable of int
        The numbers of leaves to compare, such as `range(1, 11)`.
    loss : {"squared", "poisson"}, default="squared"
        As in `NeuralNCPD`.
    mode : int or str, default=0
        The number or name of the mode that is divided into two halves; any but the last. Choose one whose
        positions are many samples of the same topics, such as months.
    weighting, n_init, device, n_jobs, random_state
        As in `NeuralNCPD`.

    Returns
    -------
    pandas.DataFrame
        One row per rank, in rising order, with these columns. A measure is NaN where it is not defined.

        - `rank`
        - `error`: the relative error of the fit. Under the Poisson loss, it is the square root of the
          Kullback-Leibler divergence per count.
        - `held_out_error`: the same measure on a sixth of the cells, for a fit that did not see them.
        - `start_match`: how well fits from other random starts find the same components, from 0 to 1.
        - `half_match`: how well fits to the two halves find the same components, from 0 to 1.
        - `core_consistency`: 100 if the components need no interactions, and far lower if there are too
          many. It says little about a matrix, and is NaN for a rank above the length of a mode.

    See Also
    --------
    hitopic.plot.compare_ranks : Draws the table.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> X = np.einsum("ir,jr,kr->ijk", *rng.random((3, 20, 3)) ** 3) * rng.uniform(0.9, 1.1, (20, 20, 20))
    >>> table = compare_ranks(X, [2, 3, 4], n_init=2, random_state=0)
    >>> int(table.set_index("rank")["held_out_error"].idxmin())
    3
    """
    pandas = require("pandas", extra="pandas")
    sizes, alone = _check_ranks(ranks), ProcessGroup()
    settings = read_settings(NeuralNCPD(sizes, loss=loss, weighting=weighting, n_init=n_init, n_jobs=n_jobs))
    data = _fibres_of(X, allow_missing=not LOSSES[loss].needs_counts)
    training = read_training_data(X, data, settings, alone)
    number = training.modes.number(mode, len(data.shape))
    warn_of_unobserved_positions(data, alone)
    if not training.rows.entries.any():
        raise ValueError("X is all zero, so there are no ranks to compare.")
    seed = int(check_random_state(random_state).randint(2**31 - 1))
    search = Search(settings.n_init, settings.tol, seed, n_jobs)
    with limit_threads(n_jobs):
        unfolding = Unfolding(weigh_data(training, settings).scaled, resolve_device(device), alone)
        return pandas.DataFrame(diagnose(unfolding, LOSSES[loss], sizes, number, search))


def _check_ranks(ranks: Any) -> tuple[int, ...]:
    sizes = list(ranks) if np.iterable(ranks) else [ranks]
    if not sizes or not all(is_integer(size) and 1 <= size <= MAX_RANK for size in sizes):
        raise ValueError(
            f"ranks must hold whole numbers from 1 to {MAX_RANK}, as range(1, 11) does; got {ranks!r}."
        )
    return tuple(sorted(set(map(int, sizes))))
