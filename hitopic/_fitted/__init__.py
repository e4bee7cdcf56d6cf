"""What every fitted model can say about its topics."""

from hitopic._fitted.topics import FittedTopics

__all__ = ["FittedTopics"]
