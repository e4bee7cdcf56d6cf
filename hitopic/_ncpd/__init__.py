"""NeuralNCPD: hierarchical nonnegative CP decomposition."""

from hitopic._ncpd.estimator import NeuralNCPD

__all__ = ["NeuralNCPD"]
