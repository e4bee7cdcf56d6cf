"""The terms of APHTM's objective, with one function per equation."""

from __future__ import annotations

from torch import Tensor


def gaussian_divergence(
    mean: Tensor, log_variance: Tensor, prior_mean: Tensor, prior_log_variance: Tensor
) -> Tensor:
    """The Gaussian part of the KL term of Eq. 23, for each document."""
    log_ratio = log_variance - prior_log_variance
    distance = (mean - prior_mean).square() / prior_log_variance.exp()
    return 0.5 * (log_ratio.exp() + distance - 1 - log_ratio).sum(dim=1)
