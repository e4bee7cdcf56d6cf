"""NeuralNCPD: hierarchical nonnegative CP decomposition."""

from hitopic._ncpd.estimator import NeuralNCPD

__all__ = ["NeuralNCPD"]

# A pickle names a class by its module. With the public one, the private modules are free to move.
NeuralNCPD.__module__ = "hitopic"
