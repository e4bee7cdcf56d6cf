"""An edited model: the fitted state stays as it is, and a `Curation` maps it to the visible topics."""

from hitopic._curated.curation import Addition, Curation
from hitopic._curated.view import CuratedTopics

__all__ = ["Addition", "CuratedTopics", "Curation"]
