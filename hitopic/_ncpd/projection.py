"""Least squares of a tensor's slices on fixed topics: their weights, errors and held-out errors.

`profiles` holds one topics x positions array for every mode but the first. All is in float64.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch

from hitopic._compute.arrays import distributions, divide
from hitopic._compute.fibres import Fibres
from hitopic._compute.nnls import nnls
from hitopic._compute.sparse import membership_matrix
from hitopic._ncpd.levels import Topics

# A held-out error below this share of the data's squared norm is rounding.
_EXACT = 1e-12


def normal_equations(data: Fibres, profiles: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Return the topics' Gram matrix, and their inner products with each slice.

    With missing entries, each slice has a Gram matrix of its own over the entries that it has.
    """
    *middle, words = profiles
    by_slice = membership_matrix(data.index[0], data.shape[0])
    loadings = np.ones((1, len(words)))
    for profile, at in zip(middle, data.index[1:], strict=True):
        loadings = loadings * profile.T[at]
    targets = by_slice @ (data.values @ words.T * loadings)
    if data.observed is None:
        return np.prod([profile @ profile.T for profile in profiles], axis=0), targets
    observed = data.observed.astype(np.float64)
    pairs = (observed @ (words * row).T * loadings * loadings[:, [k]] for k, row in enumerate(words))
    return np.stack([by_slice @ pair for pair in pairs], axis=1), targets


def _solve(gram: np.ndarray, targets: np.ndarray, device: torch.device) -> np.ndarray:
    return nnls(torch.as_tensor(gram, device=device), torch.as_tensor(targets, device=device)).cpu().numpy()


def _explained(weights: np.ndarray, gram: np.ndarray, targets: np.ndarray) -> float:
    """Return by how much the weighted topics lower the squared norm of the slices."""
    fitted = weights @ gram if gram.ndim == 2 else np.einsum("ni,nij->nj", weights, gram)
    return float(np.sum(weights * (2 * targets - fitted)))


def project(data: Fibres, profiles: Sequence[np.ndarray], device: torch.device) -> np.ndarray:
    """Return the nonnegative weights, slices x topics, that fit each slice best."""
    return _solve(*normal_equations(data, profiles), device)


def squared_error(data: Fibres, weights: np.ndarray, profiles: Sequence[np.ndarray]) -> float:
    """Return the squared error, on the observed entries, of the topics with these weights."""
    return float(data.entries @ data.entries) - _explained(weights, *normal_equations(data, profiles))


def shrinkage(mass: np.ndarray, profiles: Sequence[np.ndarray], error: float) -> np.ndarray:
    """Return each topic's ridge: the noise variance of a cell over the mean square of its weights.

    Without it, a topic that rests on one word gets wild weights whenever that word is held out.
    Here `profiles` includes mode 0, and `error` is the relative error of the fit.
    """
    explained = mass @ np.prod([profile @ profile.T for profile in profiles], axis=0) @ mass
    noise = divide(explained * error**2, 1 - error**2) / math.prod(profile.shape[1] for profile in profiles)
    return divide(noise, mass**2 * np.mean(profiles[0] ** 2, axis=1))


def word_folds(n_words: int, n_folds: int) -> np.ndarray:
    """Return each word's fold. They are shuffled, because neighbouring columns are often alike."""
    return np.random.RandomState(0).permutation(n_words) % n_folds


def held_out_error(
    data: Fibres, profiles: Sequence[np.ndarray], ridge: np.ndarray, n_folds: int, device: torch.device
) -> float:
    """Return the squared error when each word is predicted by weights fitted without its fold."""
    *middle, words = profiles
    folds = word_folds(words.shape[1], n_folds)
    parts = [normal_equations(data, [*middle, words * (folds == fold)]) for fold in range(n_folds)]
    error = float(data.entries @ data.entries)
    for fold, part in enumerate(parts):
        grams, targets = zip(*parts[:fold], *parts[fold + 1 :], strict=True)
        error -= _explained(_solve(sum(grams) + np.diag(ridge), np.sum(targets, axis=0), device), *part)
    return error


def held_out_gain(
    data: Fibres,
    profiles: Sequence[np.ndarray],
    marginals: Sequence[np.ndarray],
    n_folds: int,
    device: torch.device,
    training: tuple[Topics, float] | None,
) -> float:
    """Return the Gaussian log-likelihood gained per fibre over the `marginals`, each fold given the others.

    The ridge comes from the `training` fit and its relative error, or else from a fit to `data`.
    """
    if training is None:
        weights = project(data, profiles, device)
        relative = math.sqrt(max(squared_error(data, weights, profiles), 0) / (data.entries @ data.entries))
        training = Topics(weights.sum(axis=0), [distributions(weights.T), *profiles]), relative
    topics, error = training
    ridge = shrinkage(divide(topics.mass, topics.mass.sum()), topics.profiles, error)
    errors = [
        held_out_error(data, [marginal[None] for marginal in marginals], np.zeros(1), n_folds, device),
        held_out_error(data, profiles, ridge, n_folds, device),
    ]
    before, after = np.maximum(errors, _EXACT * (data.entries @ data.entries))
    return data.shape[-1] / 2 * math.log(before / after)
