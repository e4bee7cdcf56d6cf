"""The poster's baselines, and NeuralNCPD in the same form.

Each method takes a dense three-mode tensor and ranks, finest first, and returns one `Layer` a rank.
The tensor baselines start from NeuralNCPD's base decomposition, so only their hierarchies differ.
"""

import warnings
from typing import NamedTuple

import numpy as np
import torch
from sklearn.decomposition import NMF
from sklearn.exceptions import ConvergenceWarning
from tensorly import cp_to_tensor, fold, unfold
from tensorly.decomposition import non_negative_parafac_hals
from tensorly.tenalg import khatri_rao

from hitopic import NeuralNCPD
from hitopic._compute.nnls import nnls

ALL_MODES, WORD_MODE = (0, 1, 2), (2,)
TENSORLY_STARTS = 6
# Projected Adam for Neural NMF, on A matrices with unit columns.
NEURAL_NMF_STEPS, NEURAL_NMF_RATE = 100, 0.003


class Layer(NamedTuple):
    """An approximation of the tensor, and its topics as rows over the flattened `modes`."""

    approximation: np.ndarray
    topics: np.ndarray
    modes: tuple


def cp_layer(cp):
    weights, factors = cp
    return Layer(cp_to_tensor(cp), (khatri_rao(factors) * weights).T, ALL_MODES)


def ncpd(X, rank, seed):
    return NeuralNCPD(rank, random_state=seed).fit(X).cp_tensors_[0]


def nmf(X, rank, seed):
    """Return A with unit columns, and S."""
    model = NMF(rank, init="nndsvda", max_iter=500, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        A = model.fit_transform(X)
    lengths = np.linalg.norm(A, axis=0).clip(1e-12)
    return A / lengths, model.components_ * lengths[:, None]


def layered_nmf(X, ranks, seed):
    """Return the A and S of each layer, where a layer factorises the S before it."""
    layers = []
    for rank in ranks:
        layers.append(nmf(layers[-1][1] if layers else X, rank, seed))
    return layers


def products(matrices):
    """Return A0, A0 A1, A0 A1 A2, ..."""
    result = []
    for A in matrices:
        result.append(result[-1] @ A if result else A)
    return result


def neural_ncpd(X, ranks, seed, **options):
    model = NeuralNCPD(ranks, random_state=seed, **options).fit(X)
    if model.hierarchy == "tree":
        return [cp_layer(cp) for cp in reversed(model.cp_tensors_)]
    return [
        Layer(cp_to_tensor(model.cp_tensors_[level]), model.set_params(level=level).components_, WORD_MODE)
        for level in reversed(range(len(ranks)))
    ]


def standard_hncpd(X, ranks, seed):
    """NMF of each factor, layer by layer, with no backpropagation."""
    weights, factors = ncpd(X, ranks[0], seed)
    lengths = [np.linalg.norm(factor, axis=0) for factor in factors]
    weights = weights * np.prod(lengths, axis=0)
    modes = []
    for factor, length in zip(factors, lengths, strict=True):
        A, S = zip(*layered_nmf(factor / length, ranks[1:], seed), strict=True)
        modes.append([(factor / length, np.eye(ranks[0])), *zip(products(A), S, strict=True)])
    return [
        Layer(cp_to_tensor((weights, [A @ S for A, S in layer])), layer[-1][0].T, WORD_MODE)
        for layer in zip(*modes, strict=True)
    ]


def hntf(X, ranks, seed, mode):
    """Put an identity in place of one mode's factor, decompose again, and multiply that mode's factors."""
    weights, factors = ncpd(X, ranks[0], seed)
    layers = [cp_layer((weights, factors))]
    for rank in ranks[1:]:
        length = np.linalg.norm(factors[mode], axis=0)
        outer = factors[mode] / length
        core = [np.eye(len(weights)) if i == mode else factor for i, factor in enumerate(factors)]
        weights, factors = ncpd(cp_to_tensor((weights * length, core)), rank, seed)
        factors[mode] = outer @ factors[mode]
        layers.append(cp_layer((weights, factors)))
    return layers


def unfolded_layers(A, S, mode, shape):
    others = tuple(other for other in ALL_MODES if other != mode)
    return [Layer(fold(a @ s, mode, shape), s, others) for a, s in zip(products(A), S, strict=True)]


def standard_hnmf(X, ranks, seed, mode):
    """NMF of one unfolding, layer by layer."""
    return unfolded_layers(*zip(*layered_nmf(unfold(X, mode), ranks, seed), strict=True), mode, X.shape)


def neural_nmf(X, ranks, seed, mode):
    """Standard HNMF, with its A matrices then trained through NNLS on the sum of the layers' errors."""
    matrix = torch.from_numpy(unfold(X, mode).copy())
    A = [torch.tensor(a, requires_grad=True) for a, _ in layered_nmf(matrix.numpy(), ranks, seed)]
    optimizer = torch.optim.Adam(A, lr=NEURAL_NMF_RATE)

    def forward():
        S = [matrix]
        for a in A:
            S.append(nnls(a.T @ a, S[-1].T @ a).T)
        return S[1:]

    for _ in range(NEURAL_NMF_STEPS):
        optimizer.zero_grad()
        sum((matrix - a @ s).square().sum() for a, s in zip(products(A), forward(), strict=True)).backward()
        optimizer.step()
        for a in A:
            a.detach().clamp_(min=0)
    return unfolded_layers(*([m.detach().numpy() for m in ms] for ms in (A, forward())), mode, X.shape)


def tensorly_flat(X, ranks, seed):
    """The best of six random starts at each rank; the levels do not form a tree."""
    rng = np.random.RandomState(seed)
    layers = []
    for rank in ranks:
        fits = [
            non_negative_parafac_hals(X, rank, init="random", random_state=rng, return_errors=True)
            for _ in range(TENSORLY_STARTS)
        ]
        layers.append(cp_layer(min(fits, key=lambda fit: fit[1][-1])[0]))
    return layers
