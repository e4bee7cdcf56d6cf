"""Nonnegative least squares on Gram matrices: batched, and differentiable."""

import numpy as np
import scipy.optimize
import torch

# Added to a unit diagonal, so that repeated or dependent columns still have one solution.
_RIDGE = 1e-11
# A gradient this small, relative to the largest target, is a rounding error and does not change the support.
_ROUNDING = 1e-13
# Swapping all wrong variables at once solves nearly every problem within five rounds, but can cycle on
# singular ones.
_ROUNDS = 12
# From this rank on, this many gradient steps give the first support.
_ROUGH_FROM_RANK, _ROUGH_STEPS = 16, 30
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
    unit, targets = gram * scale[..., None] * scale[..., None, :] + ridge, targets * scale
    start = (_rough_solution(unit.detach(), targets.detach()) if guess is None else guess * scale) > 0
    size = max(1, _BATCH_ENTRIES // rank**2)
    batches = (slice(first, first + size) for first in range(0, max(1, n_problems), size))
    return torch.cat([_solve_batch(_select(unit, at), targets[at], start[at]) for at in batches]) * scale


def _select(gram: torch.Tensor, problems: slice | torch.Tensor) -> torch.Tensor:
    return gram if gram.ndim == 2 else gram[problems]


def _gradient(gram: torch.Tensor, targets: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
    return (x @ gram if gram.ndim == 2 else (gram * x[:, None, :]).sum(-1)) - targets


def _rough_solution(gram: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """Take accelerated projected gradient steps, where they cost less than the solves that they save."""
    if gram.ndim > 2 or len(gram) < _ROUGH_FROM_RANK:
        return targets
    step = 1 / gram.abs().sum(1)
    x = ahead = torch.zeros_like(targets)
    for k in range(_ROUGH_STEPS):
        before, x = x, (ahead - step * _gradient(gram, targets, ahead)).clamp_(min=0)
        ahead = torch.lerp(x, before, -k / (k + 3))
    return x


def _solve_batch(gram: torch.Tensor, targets: torch.Tensor, start: torch.Tensor) -> torch.Tensor:
    with torch.no_grad():
        solution = _pivot(gram, targets, start)
    if gram.requires_grad or targets.requires_grad:
        solution = _masked_solve(gram, targets, solution > 0)
    return solution.clamp(min=0)


def _masked_solve(gram: torch.Tensor, targets: torch.Tensor, support: torch.Tensor) -> torch.Tensor:
    """Solve the normal equations on each support, with zeros elsewhere."""
    # Each support is moved to the front, so that the systems are only as wide as the widest.
    width = int(support.sum(1).max()) if len(support) else 0
    # Before torch 2.6, CUDA cannot sort booleans.
    at = support.to(torch.uint8).argsort(dim=1, descending=True, stable=True)[:, :width]
    inside = support.gather(1, at)
    problems = () if gram.ndim == 2 else (torch.arange(len(at), device=at.device)[:, None, None],)
    identity = torch.eye(width, dtype=gram.dtype, device=gram.device)
    block = gram[*problems, at[:, :, None], at[:, None, :]]
    lower = torch.linalg.cholesky(torch.where(inside[:, :, None] & inside[:, None, :], block, identity))
    x = torch.cholesky_solve((targets.gather(1, at) * inside)[..., None], lower)[..., 0]
    return torch.zeros_like(targets).scatter(1, at, x)


def _pivot(gram: torch.Tensor, targets: torch.Tensor, support: torch.Tensor) -> torch.Tensor:
    """Block principal pivoting: swap every variable that breaks the optimality conditions."""
    solution = torch.zeros_like(targets)
    rows = torch.arange(len(targets), device=targets.device)
    for _ in range(_ROUNDS):
        solution[rows] = x = _masked_solve(gram, targets, support)
        gradient = _gradient(gram, targets, x)
        wrong = torch.where(support, x < 0, gradient < -_ROUNDING * targets.abs().amax(1, keepdim=True))
        again = wrong.any(1)
        if not again.any():
            return solution
        rows, targets, support = rows[again], targets[again], (support ^ wrong)[again]
        gram = _select(gram, again)
    solution[rows] = _active_set(gram, targets)
    return solution


def _active_set(gram: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """Solve one problem at a time by Lawson and Hanson's method, which cannot cycle."""
    lower = torch.linalg.cholesky(gram).expand(len(targets), -1, -1)
    right = torch.linalg.solve_triangular(lower, targets[..., None], upper=False)[..., 0]
    problems = zip(lower.mT.cpu().numpy(), right.cpu().numpy(), strict=True)
    solutions = [scipy.optimize.nnls(A, b, maxiter=100 * len(b))[0] for A, b in problems]
    return torch.from_numpy(np.array(solutions)).to(targets.device)
