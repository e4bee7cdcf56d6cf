"""The coarse levels above a base CP model, trained by backpropagation through NNLS.

They see the base through its factors and Gram matrices and never the data, so they run on the CPU in
float64. Factors have one row a component. Inside a hierarchy, lists run from the base upwards.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import scipy.optimize
import torch
from torch.nn.functional import normalize

from hitopic._compute.arrays import divide
from hitopic._compute.nnls import nnls
from hitopic._compute.runtime import limit_threads
from hitopic._hierarchy import assign_parents
from hitopic._ncpd.cp import CP, cosines_between, hadamard
from hitopic._ncpd.merging import fit_groups, nested_groups

# The cost of a leaf that is shared between parents. Without it, training blurs a per-mode tree.
_SHARING_PENALTY = 0.002
# Keeps a division finite where a component has fallen to zero.
_TINY = 1e-30


@dataclass
class Level:
    """One level of a fitted hierarchy."""

    # Its approximation of the data. The rows of its factors may have any length.
    cp: CP
    # For each topic of the next finer level, its parent here. Empty for the leaves.
    parents: np.ndarray
    # Only a coarse level of a per-mode hierarchy has these: topics x words, and topics x leaves, which says
    # how each leaf is divided among the topics.
    words: np.ndarray | None = None
    shares: np.ndarray | None = None


def level_loss(
    weights: torch.Tensor, coarse: torch.Tensor, cross: torch.Tensor, gram: torch.Tensor
) -> torch.Tensor:
    """Return the squared distance of a level from a base of norm 1.

    `cross` holds the inner products of the level's components with the base's, and `gram` with each other.
    """
    return 1 - 2 * coarse @ cross @ weights + coarse @ gram @ coarse


def sharing(shares: torch.Tensor) -> torch.Tensor:
    """Return the mean over the leaves of 1 - sum(share^2), which is 0 if each has one parent."""
    return (1 - shares.square().sum(0)).mean()


class Tree:
    """All modes share one tree. A parent's factors are nonnegative mixtures of its children's."""

    def __init__(self, base: CP, groups: Sequence[np.ndarray]) -> None:
        self.base, self.grams = base, cosines_between(base.factors)
        self.parents = parents_of(groups)
        self.start = []
        weights, grams = base.weights.numpy(), self.grams.numpy()
        for parents in self.parents:
            weights, mixing = fit_groups(weights, grams, parents)
            grams = mixing @ grams @ mixing.transpose(0, 2, 1)
            self.start.append(torch.from_numpy(mixing.sum(1)))
        self._edges = [_edges(parents) for parents in self.parents]

    def forward(self, parameters: Sequence[torch.Tensor]) -> Sequence[tuple[torch.Tensor, ...]]:
        """Return each level's mixing of the leaves in every mode, its NNLS weights and its loss."""
        levels, mixing = [], None
        for links, edges in zip(parameters, self._edges, strict=True):
            step = links[:, None, :] * edges
            mixing = step if mixing is None else step @ mixing
            overlap = mixing @ self.grams
            cross, gram = hadamard(overlap), hadamard(overlap @ mixing.mT)
            weights = nnls(gram, (cross @ self.base.weights)[None])[0]
            levels.append((mixing, weights, level_loss(self.base.weights, weights, cross, gram)))
        return levels

    def loss(self, parameters: Sequence[torch.Tensor]) -> torch.Tensor:
        return torch.stack([loss for _, _, loss in self.forward(parameters)]).sum()

    def levels(self, parameters: Sequence[torch.Tensor]) -> list[Level]:
        return [
            Level(CP(weights, [mix @ f for mix, f in zip(mixing, self.base.factors, strict=True)]), parents)
            for (mixing, weights, _), parents in zip(self.forward(parameters), self.parents, strict=True)
        ]


class PerMode:
    """The poster's model (Eq. 2): each mode's factor has a hierarchical NMF of its own.

    The parameters are the transposed A matrices, mode after mode.
    """

    def __init__(self, base: CP, groups: Sequence[np.ndarray]) -> None:
        self.base, self.depth = base, len(groups) - 1
        first, *others = (_edges(parents).double() for parents in parents_of(groups))
        self.start = [normalize(A, dim=1) for factor in base.factors for A in (first @ factor, *others)]
        self._guesses: dict[tuple[int, int], torch.Tensor] = {}

    def forward(
        self, parameters: Sequence[torch.Tensor], mode: int
    ) -> list[tuple[torch.Tensor, torch.Tensor]]:
        """Algorithm 1 for one mode: each layer's S is the NNLS fit of the one before by its A.

        Returns each layer's topics, `(A0 ... Al)'`, and its `S'`, of shape (leaves, topics).
        """
        layers: list[tuple[torch.Tensor, torch.Tensor]] = []
        S = self.base.factors[mode]
        for layer, A in enumerate(parameters[mode * self.depth : (mode + 1) * self.depth]):
            S = nnls(A @ A.T, S @ A.T, self._guesses.get((mode, layer)))
            self._guesses[mode, layer] = S.detach()
            layers.append((A @ layers[-1][0] if layers else A, S))
        return layers

    def loss(self, parameters: Sequence[torch.Tensor]) -> torch.Tensor:
        weights, factors = self.base
        terms = []
        for layer in zip(*(self.forward(parameters, mode) for mode in range(len(factors))), strict=True):
            cross = hadamard(S @ (topics @ U.T) for (topics, S), U in zip(layer, factors, strict=True))
            gram = hadamard(S @ (topics @ topics.T) @ S.T for topics, S in layer)
            blur = torch.stack([sharing(_shares(*pair)) for pair in layer]).sum()
            terms.append(level_loss(weights, weights, cross, gram) + _SHARING_PENALTY * blur)
        return torch.stack(terms).sum()

    def levels(self, parameters: Sequence[torch.Tensor]) -> list[Level]:
        modes = [self.forward(parameters, mode) for mode in range(len(self.base.factors))]
        levels = []
        for depth, layer in enumerate(zip(*modes, strict=True)):
            words, S = layer[-1]
            shares = _shares(words, S)
            # Above the first layer, the word mode's A says how much of each finer topic a topic holds.
            links = shares if depth == 0 else parameters[depth - self.depth] * S.sum(0)[:, None]
            cp = CP(self.base.weights, [S @ topics for topics, S in layer])
            parents = assign_parents(divide(links.numpy(), links.numpy().sum(0)).T)
            levels.append(Level(cp, parents, words.numpy(), shares.numpy()))
        return levels


def _shares(topics: torch.Tensor, S: torch.Tensor) -> torch.Tensor:
    """Return topics x leaves: the part of each leaf's mass that each topic supplies."""
    mass = S.T * topics.sum(1, keepdim=True) + _TINY
    return mass / mass.sum(0)


def _edges(parents: np.ndarray) -> torch.Tensor:
    """Return parents x children, true where there is an edge."""
    return torch.from_numpy(parents == np.arange(parents.max() + 1)[:, None])


def parents_of(groups: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Turn each leaf's group at every level into each group's parent."""
    return [coarse[np.unique(fine, return_index=True)[1]] for fine, coarse in pairwise(groups)]


def train(model: Tree | PerMode, max_iter: int, tol: float) -> tuple[list[torch.Tensor], list[float]]:
    """Algorithm 2: minimise the loss over nonnegative parameters, by L-BFGS-B on autograd's gradient.

    Returns the parameters, and the loss after each step.
    """
    curve: list[float] = []

    def unpack(flat: torch.Tensor) -> list[torch.Tensor]:
        parts = flat.split([start.numel() for start in model.start])
        return [part.view(start.shape) for part, start in zip(parts, model.start, strict=True)]

    def evaluate(point: np.ndarray) -> tuple[float, np.ndarray]:
        with torch.enable_grad():
            flat = torch.tensor(point, requires_grad=True)
            loss = model.loss(unpack(flat))
            return loss.item(), torch.autograd.grad(loss, flat)[0].numpy()

    def record(intermediate_result: scipy.optimize.OptimizeResult) -> None:
        curve.append(float(intermediate_result.fun))

    if max_iter == 0:
        return model.start, curve
    result = scipy.optimize.minimize(
        evaluate,
        torch.cat([start.ravel() for start in model.start]).numpy(),
        jac=True,
        method="L-BFGS-B",
        bounds=scipy.optimize.Bounds(0, np.inf),
        callback=record,
        options={"maxiter": max_iter, "ftol": tol**2, "gtol": 0},
    )
    return unpack(torch.from_numpy(result.x)), curve or [float(result.fun)]


def fit_hierarchy(
    base: CP, sizes: Sequence[int], *, hierarchy: str, linkage: str, max_iter: int, tol: float
) -> tuple[list[Level], list[float]]:
    """Return the levels, coarsest first and the base last, and the loss after each training step.

    `sizes` has the number of topics of each level, from the base upwards.
    """
    factors = [normalize(factor.cpu().double(), dim=1) for factor in base.factors]
    weights, grams = base.weights.cpu().double(), cosines_between(factors)
    leaves = Level(CP(weights, factors), np.zeros(0, dtype=np.intp))
    if len(sizes) == 1:
        # A single level has nothing to train; it counts as one step with no loss, if steps are allowed.
        return [leaves], [0.0] if max_iter else []
    norm = (weights @ hadamard(grams) @ weights).sqrt()
    groups = nested_groups(weights.numpy(), grams.numpy(), sizes, linkage)
    model = (Tree if hierarchy == "tree" else PerMode)(CP(weights / norm, factors), groups)
    # On arrays this small, torch's threads and those of SciPy's BLAS would only wait for each other.
    with limit_threads(1):
        parameters, curve = train(model, max_iter, tol)
    levels = model.levels(parameters)
    for level in levels:
        level.cp = CP(level.cp.weights * norm, level.cp.factors)
    return [*reversed(levels), leaves], curve
