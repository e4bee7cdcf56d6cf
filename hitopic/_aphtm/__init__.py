"""APHTM: a Gaussian-mixture VAE guided by anchor words."""

from hitopic._aphtm.estimator import APHTM

__all__ = ["APHTM"]
