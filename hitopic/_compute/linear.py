"""Linear classifiers for bags of rows, where a bag has a class if any of its rows does."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.optimize import minimize
from scipy.special import expit

# The scores have settled after this many steps of L-BFGS, which remembers the second number of them.
_STEPS, _MEMORY = 50, 5
# Takes margins, which are positive for a right answer, and returns their losses and slopes.
Loss = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


def logistic(margins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.logaddexp(0, -margins), -expit(-margins)


def squared_hinge(margins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    shortfall = (1 - margins).clip(0)
    return shortfall**2, -2 * shortfall


class Bags(NamedTuple):
    """Rows with sparse and dense features. `bags` has each row's bag, numbered in order and without a gap."""

    words: sp.csr_array
    vectors: np.ndarray
    bags: np.ndarray

    def take(self, is_taken: np.ndarray) -> Bags:
        """Return the bags of a mask."""
        rows = np.flatnonzero(is_taken[self.bags])
        return Bags(self.words[rows], self.vectors[rows], (np.cumsum(is_taken) - 1)[self.bags[rows]])

    def scores(self, weights: np.ndarray) -> np.ndarray:
        """Return rows x classes from features x classes."""
        return self.words @ weights[: self.words.shape[1]] + self.vectors @ weights[self.words.shape[1] :]

    def pool(self, function: np.ufunc, values: np.ndarray) -> np.ndarray:
        """Reduce the `values` of each bag's rows."""
        return function.reduceat(values, np.flatnonzero(np.diff(self.bags, prepend=-1)))


def fit_bags(
    bags: Bags, targets: np.ndarray, costs: np.ndarray, loss: Loss, offsets: np.ndarray | float = 0.0
) -> np.ndarray:
    """Return features x classes: the weights that minimise their squares / 2 plus `costs` times the losses.

    `targets` (of bool) and `costs` are bags x classes. A row's score is its `offsets` plus the weights' part.
    A bag's score is the soft maximum of its rows', so the rows that suit a class best learn the most.
    """
    used, signs = np.unique(bags.words.indices), np.where(targets, 1.0, -1.0)
    own = bags._replace(words=bags.words[:, used], vectors=bags.vectors.astype(float))
    by_word, shape = own.words.T.tocsr(), (len(used) + bags.vectors.shape[1], targets.shape[1])

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        scores = own.scores(flat.reshape(shape)) + offsets
        best = own.pool(np.maximum, scores)
        odds = np.exp(scores - best[own.bags])
        totals = own.pool(np.add, odds)
        losses, slopes = loss(signs * (best + np.log(totals)))
        pulls = odds * (costs * signs * slopes / totals)[own.bags]
        gradient = np.vstack([by_word @ pulls, own.vectors.T @ pulls]).ravel()
        return np.sum(costs * losses) + flat @ flat / 2, gradient + flat

    options = {"maxiter": _STEPS, "maxcor": _MEMORY}
    found = minimize(objective, np.zeros(np.prod(shape)), jac=True, method="L-BFGS-B", options=options)
    weights = np.zeros((bags.words.shape[1] + bags.vectors.shape[1], shape[1]), dtype=np.float32)
    weights[np.append(used, np.arange(bags.words.shape[1], len(weights)))] = found.x.reshape(shape)
    return weights
