"""A topic tree as plain data: it prints, cuts, searches and serialises, and holds no model."""

from hitopic.tree._topic import Document, Topic
from hitopic.tree._tree import TopicTree

__all__ = ["Document", "Topic", "TopicTree"]

# A pickle names a class by its module. With the public one, the private modules are free to move.
Topic.__module__ = TopicTree.__module__ = "hitopic"
Document.__module__ = __name__
