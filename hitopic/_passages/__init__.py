"""Several themes in a text: a model that is fitted to passages."""

from hitopic._passages.estimator import ByPassage

__all__ = ["ByPassage"]
