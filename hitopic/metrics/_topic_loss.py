"""The topic-modeling loss of the Neural NCPD poster."""

from typing import Any

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment

from hitopic._compute.arrays import divide
from hitopic._compute.nnls import nnls
from hitopic.metrics._scores import check_components


def topic_modeling_loss(fine: Any, coarse: Any, parents: Any) -> float:
    """Return the mean fraction of a fine topic that is explained by topics other than its true parent.

    Each fine topic is regressed on the coarse ones by nonnegative least squares, and a coarse topic's
    fraction is its part of the fitted total. The coarse topics are matched one to one with the true parents
    in the way that gives the smallest loss, so their order does not matter.

    Parameters
    ----------
    fine, coarse : CPTensor, or array-like of shape (n_topics, n_words)
        Two levels, as `cp_tensors_` or `components_` gives them. With `hierarchy="per_mode"` use
        `components_`, because the coarse `cp_tensors_` there have a component for each leaf.
    parents : array-like of shape (n_fine_topics,)
        The true parent of each fine topic. Any names or numbers will do.

    Returns
    -------
    float
        From 0, for the true tree, to 1.

    Examples
    --------
    >>> fine, coarse = [[1, 0, 0], [0, 1, 0], [0, 0, 1]], [[1, 1, 0], [0, 0, 1]]
    >>> round(topic_modeling_loss(fine, coarse, parents=[0, 0, 1]), 2)
    0.0
    """
    below, above = _profiles(fine, "fine"), _profiles(coarse, "coarse")
    shapes = [tuple(profile.shape[1] for profile in level) for level in (below, above)]
    if shapes[0] != shapes[1]:
        raise ValueError(f"fine and coarse must cover the same modes; got {shapes[0]} and {shapes[1]}.")
    if np.shape(parents) != (len(below[0]),):
        raise ValueError(
            f"parents needs one entry for each of the {len(below[0])} fine topics; "
            f"got the shape {np.shape(parents)}."
        )
    gram = np.prod([a @ a.T for a in above], axis=0)
    targets = np.prod([b @ a.T for b, a in zip(below, above, strict=True)], axis=0)
    mass = nnls(torch.from_numpy(gram), torch.from_numpy(targets)).numpy()
    shares = divide(mass, mass.sum(1, keepdims=True))
    names, truth = np.unique(parents, return_inverse=True)
    agreement = np.eye(len(names))[truth].T @ shares
    return max(0.0, float(1 - agreement[linear_sum_assignment(agreement, maximize=True)].sum() / len(truth)))


def _profiles(level: Any, name: str) -> list[np.ndarray]:
    """Return topics x positions for each mode. Rows sum to 1, or to 0 for a topic without weight."""
    alive, parts = np.array(True), [level]
    if hasattr(level, "factors"):
        alive, parts = np.asarray(level.weights)[:, None] > 0, [factor.T for factor in level.factors]
    checked = (check_components(part, name) for part in parts)
    return [divide(rows, rows.sum(1, keepdims=True)) * alive for rows in checked]
