"""A topic tree as plain data: it prints, cuts, searches and serialises, and holds no model."""

from hitopic.tree._topic import Document, Topic
from hitopic.tree._tree import TopicTree

__all__ = ["Document", "Topic", "TopicTree"]
