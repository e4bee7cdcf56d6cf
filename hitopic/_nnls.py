"""Nonnegative least squares on Gram matrices: batched, and differentiable."""

from __future__ import annotations

import numpy as np
import scipy.optimize
import torch

# Added to a unit diagonal, so that repeated or dependent columns still have one solution.
_RIDGE = 1e-11
# A gradient this small beside the largest target is rounding, and no reason to change the support.
_ROUNDING = 1e-13
# Full exchanges settle nearly every problem within five rounds, but can cycle on singular ones.
_ROUNDS = 12
# Entries in the stack of masked Gram matrices that is solved at once: 16 MB.
_BATCH_ENTRIES = 2**21


def nnls(gram: torch.Tensor, targets: torch.Tensor, guess: torch.Tensor | None = None) -> torch.Tensor:
    """Minimise `|A x - b|` over `x >= 0` for many `b`, given `A'A` and each `A'b`.

    The support is found without gradients. One solve on it is then recorded by autograd, which gives
    the exact derivative wherever the support is stable.

    Parameters
    ----------
    gram : float64 tensor of shape (rank, rank) or (n_problems, rank, rank)
    targets : float64 tensor of shape (n_problems, rank)
    guess : tensor of shape (n_problems, rank), optional
        An earlier solution, from whose support the search starts.

    Returns
    -------
    tensor of shape (n_problems, rank)
        Zero for a column of `A` that is zero.
    """
    n_problems, rank = targets.shape
    diagonal = gram.diagonal(dim1=-2, dim2=-1)
    scale = torch.where(diagonal > 0, diagonal, torch.inf).detach().rsqrt()
    ridge = _RIDGE * torch.eye(rank, dtype=gram.dtype, device=gram.device)
    unit = (gram * scale[..., None] * scale[..., None, :] + ridge).expand(n_problems, rank, rank)
    targets = targets * scale
    start = (targets if guess is None else guess * scale) > 0
    size = max(1, _BATCH_ENTRIES // rank**2)
    batches = zip(unit.split(size), targets.split(size), start.split(size), strict=True)
    return torch.cat([_solve_batch(*batch) for batch in batches]) * scale


def _solve_batch(gram: torch.Tensor, targets: torch.Tensor, start: torch.Tensor) -> torch.Tensor:
    with torch.no_grad():
        solution = _pivot(gram, targets, start.clone())
    if gram.requires_grad or targets.requires_grad:
        solution = _masked_solve(gram, targets, solution > 0)
    return solution.clamp(min=0)


def _masked_solve(gram: torch.Tensor, targets: torch.Tensor, support: torch.Tensor) -> torch.Tensor:
    """Solve the normal equations on each support, with zeros elsewhere."""
    identity = torch.eye(gram.shape[-1], dtype=gram.dtype, device=gram.device)
    masked = torch.where(support[:, :, None] & support[:, None, :], gram, identity)
    return torch.cholesky_solve((targets * support)[..., None], torch.linalg.cholesky(masked))[..., 0]


def _pivot(gram: torch.Tensor, targets: torch.Tensor, support: torch.Tensor) -> torch.Tensor:
    """Block principal pivoting: swap every variable that breaks the optimality conditions."""
    solution = torch.zeros_like(targets)
    rows = torch.arange(len(targets), device=targets.device)
    for _ in range(_ROUNDS):
        solution[rows] = x = _masked_solve(gram, targets, support)
        gradient = (gram * x[:, None, :]).sum(-1) - targets
        wrong = torch.where(support, x < 0, gradient < -_ROUNDING * targets.abs().amax(1, keepdim=True))
        again = wrong.any(1)
        if not again.any():
            return solution
        rows, gram, targets, support = rows[again], gram[again], targets[again], (support ^ wrong)[again]
    solution[rows] = _active_set(gram, targets)
    return solution


def _active_set(gram: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """Solve one problem at a time by Lawson and Hanson's method, which cannot cycle."""
    lower = torch.linalg.cholesky(gram)
    right = torch.linalg.solve_triangular(lower, targets[..., None], upper=False)[..., 0]
    problems = zip(lower.mT.cpu().numpy(), right.cpu().numpy(), strict=True)
    solutions = [scipy.optimize.nnls(A, b, maxiter=100 * len(b))[0] for A, b in problems]
    return torch.from_numpy(np.array(solutions)).to(targets.device)
