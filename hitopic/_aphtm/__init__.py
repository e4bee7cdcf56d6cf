"""APHTM: a Gaussian-mixture VAE guided by anchor words."""

from hitopic._aphtm.estimator import APHTM

__all__ = ["APHTM"]

# A pickle names a class by its module. With the public one, the private modules are free to move.
APHTM.__module__ = "hitopic"
