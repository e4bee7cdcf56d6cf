"""Tensors with a planted answer."""

import numpy as np
from tensorly import cp_to_tensor


def low_rank(shape, rank, seed=0):
    """Return an exact nonnegative CP tensor and its factors."""
    rng = np.random.default_rng(seed)
    factors = [rng.random((size, rank)) ** 3 for size in shape]
    return cp_to_tensor((None, factors)), factors


def planted_tree(order=3, noise=0.01, seed=0):
    """Return a 12 x ... x 12 tensor of four leaves.

    In every mode, leaf k has the positions 3k..3k+2, and shares the first with its sibling under root k // 2.
    """
    at = np.arange(12)[:, None]
    factor = 1.0 * (at // 3 == np.arange(4)) + 0.8 * (at // 6 == np.arange(4) // 2) * (at % 3 == 0)
    X = cp_to_tensor((np.array([1.0, 1.3, 1.1, 1.25]), [factor] * order))
    return X + noise * np.random.default_rng(seed).random(X.shape)


def relative_error(X, cp):
    """Return the error on the entries that are not NaN."""
    return np.sqrt(np.nansum((X - cp_to_tensor(cp)) ** 2) / np.nansum(X**2))


def thinned(X, share=0.2, seed=0):
    """Keep about this share of the entries."""
    return X * (np.random.default_rng(seed).random(X.shape) < share)
